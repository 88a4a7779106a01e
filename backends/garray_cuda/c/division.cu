// Correctly rounded division and square root, by Newton's steps from the hardware's estimates. The compiler's own
// branch for each element, are slow on zeros, and work out a reciprocal again though the divisor is the same.
//
// For each op, `_quickly` is right wherever `_is_sure` says so of its result, and `_mended` makes that right anywhere.

//: reciprocal f
INLINE T reciprocal_T(T x) {
  T r;
#if BITS == 32
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(x));
#else
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(r) : "d"(x));
  r = __hiloint2double(__double2hiint(r), 1);
  const T error = fma(-x, r, 1.0);
  r = fma(r, fma(error, error, error), r);
#endif
  return fma(r, fma(-x, r, 1.0), r);
}

//: divide_quickly f
// r is b's reciprocal. If either is not a normal number, or a step overflows, this gives zero or NaN.
INLINE T divide_quickly_T(T a, T b, T r) {
  const T guess = a * r;
  return fma(r, fma(-b, guess, a), guess);
}

//: divide_is_sure f
// The quotient must be normal, and a so large that the remainder is exact.
INLINE bool divide_is_sure_T(T a, T b, T q) {
#if BITS == 32
  return (fabs(a) >= 0x1p-100) & (fabs(q) >= 0x1p-100);
#else
  // High words are compared as float32, which is quicker. Those of huge numbers are then no numbers.
  const f32 a_high = __int_as_float(__double2hiint(a)), b_high = __int_as_float(__double2hiint(b));
  const f32 q_high = __int_as_float(__double2hiint(q));
  return (fabs(a_high) >= 0x1p-119f) & (fabs(fma(0.0f, b_high, q_high)) >= 0x1p-119f);
#endif
}

//: divide_slowly f
OUT_OF_LINE T divide_slowly_T(T a, T b) { return a / b; }

//: divide_mended f
INLINE T divide_mended_T(T a, T b, T q) {
  const bool zero = (a == 0.0) & (q == 0.0);
  if (!(zero | divide_is_sure_T(a, b, q))) return divide_slowly_T(a, b);
  return zero ? a * b : q;
}

//: sqrt_quickly f
// Zero, a subnormal, a negative number and infinity all give NaN or minus infinity.
INLINE T sqrt_quickly_T(T x) {
#if BITS == 32
  T r;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(x));
  const T guess = x * r;
  return fma(fma(-guess, guess, x), fabs(r) * 0.5, guess);
#else
  return sqrt(x);
#endif
}

//: sqrt_is_sure f
INLINE bool sqrt_is_sure_T(T x, T root) { return BITS == 64 || root >= 0x1p-50; }

//: sqrt_slowly f
OUT_OF_LINE T sqrt_slowly_T(T x) { return sqrt(x); }

//: sqrt_mended f
INLINE T sqrt_mended_T(T x, T root) {
  if (!((x == 0.0) | sqrt_is_sure_T(x, root))) return sqrt_slowly_T(x);
  return x == 0.0 ? x : root;
}
