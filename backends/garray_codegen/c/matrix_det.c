// A product of pivots, as sign * size * 2^exponent with a size from 1 to 2, so that only the result can overflow.
typedef struct { T sign; R size; int exponent, singular; } Product;

INLINE void begin_product(PRIVATE Product* p) {
  p->sign = ONE;
  p->size = 1.0;
  p->exponent = p->singular = 0;
}

INLINE R without_exponent(R size, PRIVATE Product* p) {
  const int exponent = size > 0.0 && size < INFINITY ? ilogb(size) : 0;
  p->exponent += exponent;
  return ldexp(size, -exponent);
}

INLINE void include_pivot(PRIVATE Product* p, T pivot, int swapped) {
  const R size = ABSOLUTE(pivot), signed_size = swapped ? -size : size;
#if COMPLEX
  p->sign = TIMES(p->sign, OVER_REAL(pivot, signed_size));
#else
  if ((pivot < 0.0) != (signed_size < 0.0)) p->sign = -p->sign;
#endif
  p->singular |= size == 0.0;
  p->size = without_exponent(p->size * without_exponent(size, p), p);
}

// The determinant; or with `logarithms`, its sign and the logarithm of its size.
INLINE void write_product(PRIVATE Product* p, GLOBAL char* first, GLOBAL char* second, i64 matrix, int logarithms) {
  const T sign = p->singular ? ZERO : p->sign;
  const R size = p->singular ? 0.0 : p->size, factor = logarithms ? 1.0 : ldexp(size, p->exponent);
  GLOBAL GIVEN_PART* parts = (GLOBAL GIVEN_PART*)((GLOBAL GIVEN*)first + matrix);
  parts[0] = (GIVEN_PART)(REAL_PART(sign) * factor);
  if (COMPLEX) parts[1] = (GIVEN_PART)(IMAGINARY_PART(sign) * factor);
  if (logarithms) ((GLOBAL GIVEN_PART*)second)[matrix] = (GIVEN_PART)fma((R)p->exponent, 0.6931471805599453, log(size));
}

