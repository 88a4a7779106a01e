//: FUNCTION_lanes f
// On PoCL, one huge angle in a vector spoils the small ones beside it.
INLINE void FUNCTION_lanes_T(T* out, const T* x, int lanes) {
#if BITS == 32
  typedef float8 Vector; typedef int8 Mask;
#else
  typedef double8 Vector; typedef long8 Mask;
#endif
  for (int l = 0; l < lanes; l += 8) {
    const Vector angle = vload8(0, x + l), limit = 1 << 23;
    const Mask tame = (angle < limit) & (angle > -limit);
    Vector result = FUNCTION(tame ? angle : (Vector)0);
    if (!all(tame)) result = tame ? result : FUNCTION(angle);
    vstore8(result, 0, out + l);
  }
}
