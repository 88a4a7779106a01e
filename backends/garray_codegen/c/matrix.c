// Arithmetic that is the same for real and complex matrices. Operands in memory are GIVEN, which may be narrower.
#if COMPLEX
#define FROM_REAL(x) make_T(x, 0.0)
#define REAL_PART(z) (z).re
#define IMAGINARY_PART(z) (z).im
#define CONJUGATE(z) make_T((z).re, -(z).im)
#define PLUS(p, q) add_T(p, q)
#define MINUS(p, q) subtract_T(p, q)
#define TIMES(p, q) multiply_T(p, q)
#define OVER(p, q) divide_T(p, q)
#define OVER_REAL(z, x) make_T((z).re / (x), (z).im / (x))
#define ABSOLUTE(z) absolute_T(z)
#define SQUARED(z) ((z).re * (z).re + (z).im * (z).im)
INLINE T less_product(T sum, T p, T q) {
  return make_T(fma(-p.re, q.re, fma(p.im, q.im, sum.re)), fma(-p.re, q.im, fma(-p.im, q.re, sum.im)));
}
INLINE T widened(GIVEN z) { return make_T(z.re, z.im); }
#else
#define FROM_REAL(x) (x)
#define REAL_PART(z) (z)
#define IMAGINARY_PART(z) 0.0
#define CONJUGATE(z) (z)
#define PLUS(p, q) ((p) + (q))
#define MINUS(p, q) ((p) - (q))
#define TIMES(p, q) ((p) * (q))
#define OVER(p, q) ((p) / (q))
#define OVER_REAL(z, x) ((z) / (x))
#define ABSOLUTE(z) fabs(z)
#define SQUARED(z) ((z) * (z))
INLINE T less_product(T sum, T p, T q) { return fma(-p, q, sum); }
INLINE T widened(GIVEN z) { return z; }
#endif
#define ZERO FROM_REAL(0.0)
#define ONE FROM_REAL(1.0)

// What pivots are chosen by. A NaN wins, so that it reaches the result and is not taken for a singular matrix.
INLINE R size_of(T z) {
  const R size = fabs(REAL_PART(z)) + fabs(IMAGINARY_PART(z));
  return size == size ? size : (R)INFINITY;
}

