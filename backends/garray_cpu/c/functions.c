//: hypot f
INLINE T hypot_T(T a, T b) { return hypot(a, b); }

