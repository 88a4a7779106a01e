// Scalar operations on complex numbers. _library.py explains the notation.

//: make c
INLINE T make_T(R re, R im) {
  T z;
  z.re = re;
  z.im = im;
  return z;
}

//: add c
INLINE T add_T(T a, T b) { return make_T(a.re + b.re, a.im + b.im); }

//: add_compensated c
INLINE void add_compensated_T(PRIVATE T* total, PRIVATE T* carry, T term) {
  R re = (*total).re, im = (*total).im, carry_re = (*carry).re, carry_im = (*carry).im;
  add_compensated_R(&re, &carry_re, term.re);
  add_compensated_R(&im, &carry_im, term.im);
  *total = make_T(re, im);
  *carry = make_T(carry_re, carry_im);
}

//: subtract c
INLINE T subtract_T(T a, T b) { return make_T(a.re - b.re, a.im - b.im); }

//: negative c
INLINE T negative_T(T z) { return make_T(-z.re, -z.im); }

//: multiply c
INLINE T multiply_T(T a, T b) { return make_T(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re); }

//: scaled c
INLINE T scaled_T(T z, R factor) { return make_T(z.re * factor, z.im * factor); }

//: divide c
// Smith's method, as in NumPy: dividing through by the divisor's larger part squares nothing.
INLINE T divide_T(T a, T b) {
  if (b.re == 0.0 && b.im == 0.0) return make_T(a.re / fabs(b.re), a.im / fabs(b.re));
  if (fabs(b.re) >= fabs(b.im)) {
    const R ratio = b.im / b.re;
    return scaled_T(make_T(a.re + a.im * ratio, a.im - a.re * ratio), 1.0 / (b.re + b.im * ratio));
  }
  const R ratio = b.re / b.im;
  return scaled_T(make_T(a.re * ratio + a.im, a.im * ratio - a.re), 1.0 / (b.im + b.re * ratio));
}

//: isnan c
INLINE b8 isnan_T(T z) { return z.re != z.re || z.im != z.im; }

//: isinf c
INLINE b8 isinf_T(T z) { return fabs(z.re) == INFINITY || fabs(z.im) == INFINITY; }

//: isfinite c
INLINE b8 isfinite_T(T z) { return fabs(z.re) < INFINITY && fabs(z.im) < INFINITY; }

//: equal c
INLINE b8 equal_T(T a, T b) { return a.re == b.re && a.im == b.im; }

//: not_equal c
INLINE b8 not_equal_T(T a, T b) { return !equal_T(a, b); }

//: less c
INLINE b8 less_T(T a, T b) { return a.re == b.re ? a.im < b.im : a.re < b.re && a.im == a.im && b.im == b.im; }

//: less_equal c
INLINE b8 less_equal_T(T a, T b) { return less_T(a, b) || equal_T(a, b); }

//: minimum c
INLINE T minimum_T(T a, T b) { return isnan_T(a) || less_equal_T(a, b) ? a : b; }

//: maximum c
INLINE T maximum_T(T a, T b) { return isnan_T(a) || less_equal_T(b, a) ? a : b; }

//: fmin c
INLINE T fmin_T(T a, T b) { return isnan_T(b) || less_equal_T(a, b) ? a : b; }

//: fmax c
INLINE T fmax_T(T a, T b) { return isnan_T(b) || less_equal_T(b, a) ? a : b; }

//: sorts_before c
// Numbers come first, then those whose imaginary part is NaN, whose real part is, and whose both are.
INLINE b8 sorts_before_T(T a, T b) {
  const int a_class = 2 * (a.re != a.re) + (a.im != a.im), b_class = 2 * (b.re != b.re) + (b.im != b.im);
  if (a_class != b_class) return a_class < b_class;
  return a.re < b.re || (!(b.re < a.re) && a.im < b.im);
}

//: balance c
// A power of four that takes z far enough from overflow and underflow for its parts to be squared.
INLINE R balance_T(T z) {
#if BITS == 32
  const R limit = 0x1p50, step = 0x1p90;
#else
  const R limit = 0x1p450, step = 0x1p700;
#endif
  const R size = fmax(fabs(z.re), fabs(z.im));
  return size > limit ? 1.0 / step : size < 1.0 / limit ? step : 1.0;
}

//: balanced_absolute c
INLINE R balanced_absolute_T(T z) { return isinf_T(z) ? INFINITY : sqrt(z.re * z.re + z.im * z.im); }

//: absolute c
INLINE R absolute_T(T z) {
  const R scale = balance_T(z);
  return balanced_absolute_T(scaled_T(z, scale)) * (1.0 / scale);
}

//: sign c
INLINE T sign_T(T z) {
  if (fabs(z.re) == INFINITY) return fabs(z.im) == INFINITY ? make_T(NAN, NAN) : make_T(copysign(1.0, z.re), 0.0);
  if (fabs(z.im) == INFINITY) return make_T(0.0, copysign(1.0, z.im));
  const T w = scaled_T(z, balance_T(z));
  const R size = balanced_absolute_T(w);
  return size == 0.0 ? make_T(0.0, 0.0) : make_T(w.re / size, w.im / size);
}

//: sqrt c
// The larger part of the root is found with no cancellation, and the other from their product, im / 2.
INLINE T sqrt_T(T z) {
  if (fabs(z.im) == INFINITY) return make_T(INFINITY, z.im);
  if (z.re == 0.0 && z.im == 0.0) return make_T(0.0, z.im);
  const R scale = balance_T(z);
  const T w = scaled_T(z, scale);
  const R larger = sqrt(0.5 * (fabs(w.re) + balanced_absolute_T(w))) / sqrt(scale);
  const R smaller = fabs(z.im) / (2.0 * larger);
  return z.re >= 0.0 ? make_T(larger, copysign(smaller, z.im)) : make_T(smaller, copysign(larger, z.im));
}

//: power c
// Small whole exponents multiply, as in NumPy, so that the square of i is exactly -1.
INLINE T power_T(T base, T exponent) {
  const T one = make_T(1.0, 0.0);
  if (exponent.re == 0.0 && exponent.im == 0.0) return one;
  if (base.re == 0.0 && base.im == 0.0) return exponent.re > 0.0 ? make_T(0.0, 0.0) : make_T(NAN, NAN);
  if (exponent.im != 0.0 || !(fabs(exponent.re) < 100.0) || exponent.re != trunc(exponent.re)) {
    return exp_T(multiply_T(exponent, log_T(base)));
  }
  if (exponent.re == 1.0) return base;
  if (exponent.re == 2.0) return multiply_T(base, base);
  if (exponent.re == 3.0) return multiply_T(base, multiply_T(base, base));
  T result = one;
  for (int rest = (int)fabs(exponent.re); rest; rest >>= 1, base = multiply_T(base, base)) {
    if (rest & 1) result = multiply_T(result, base);
  }
  return exponent.re < 0.0 ? divide_T(one, result) : result;
}

//: exp c
INLINE T exp_T(T z) {
  if (z.im == 0.0) return make_T(exp(z.re), z.im);
  if (fabs(z.re) == INFINITY && !(fabs(z.im) < INFINITY)) {
    return z.re < 0.0 ? make_T(0.0, copysign(0.0, z.im)) : make_T(INFINITY, NAN);
  }
  // In two halves if it is large, since the magnitude can overflow when neither part does.
  const R size = exp(z.re > 80.0 ? 0.5 * z.re : z.re);
  return scaled_T(scaled_T(make_T(cos(z.im), sin(z.im)), size), z.re > 80.0 ? size : 1.0);
}

//: exp2 c
INLINE T exp2_T(T z) {
  const R ln2 = 0.693147180559945309417, whole = fabs(z.re) < (BITS == 32 ? 120.0 : 1000.0) ? rint(z.re) : 0.0;
  const T rest = exp_T(make_T((z.re - whole) * ln2, z.im * ln2));
  return make_T(ldexp(rest.re, (int)whole), ldexp(rest.im, (int)whole));
}

//: expm1 c
INLINE T expm1_T(T z) {
  if (z.re > 80.0 && isfinite_T(z)) return exp_T(z);
  const R half_sine = sin(0.5 * z.im);
  return make_T(expm1(z.re) * cos(z.im) - 2.0 * half_sine * half_sine, exp(z.re) * sin(z.im));
}

//: log_absolute c
INLINE R log_absolute_T(T z) {
  const R larger = fmax(fabs(z.re), fabs(z.im)), smaller = fmin(fabs(z.re), fabs(z.im)), scale = balance_T(z);
  if (larger > 0.7 && larger < 2.0 && !isnan_T(z)) {
    return 0.5 * log1p((larger - 1.0) * (larger + 1.0) + smaller * smaller);
  }
  return log(balanced_absolute_T(scaled_T(z, scale))) - log(scale);
}

//: log c
INLINE T log_T(T z) { return make_T(log_absolute_T(z), atan2(z.im, z.re)); }

//: log2 c
INLINE T log2_T(T z) { return scaled_T(log_T(z), 1.44269504088896340736); }

//: log10 c
INLINE T log10_T(T z) { return scaled_T(log_T(z), 0.434294481903251827651); }

//: log1p c
INLINE T log1p_T(T z) {
  const R x = z.re, y = z.im;
  const R size = fabs(x) < 0.5 && fabs(y) < 0.5 ? 0.5 * log1p(x * (2.0 + x) + y * y) : log_absolute_T(make_T(1.0 + x, y));
  return make_T(size, atan2(y, 1.0 + x));
}

//: hyperbolic c
// (cosh(x) * a, sinh(x) * b), finite wherever those products are.
INLINE T hyperbolic_T(R x, R a, R b) {
  if (!(fabs(x) > 80.0)) return make_T(cosh(x) * a, sinh(x) * b);
  const R root = exp(0.5 * fabs(x));
  return make_T(0.5 * root * a * root, copysign(0.5, x) * root * b * root);
}

//: sinh c
INLINE T sinh_T(T z) {
  if ((z.re == 0.0 || fabs(z.re) == INFINITY) && !(fabs(z.im) < INFINITY)) return make_T(z.re, NAN);
  const T w = hyperbolic_T(z.re, sin(z.im), cos(z.im));
  return make_T(w.im, z.im == 0.0 ? z.im : w.re);
}

//: cosh c
INLINE T cosh_T(T z) {
  if (z.re == 0.0 && !(fabs(z.im) < INFINITY)) return make_T(NAN, 0.0);
  if (fabs(z.re) == INFINITY && !(fabs(z.im) < INFINITY)) return make_T(INFINITY, NAN);
  const T w = hyperbolic_T(z.re, cos(z.im), sin(z.im));
  return make_T(w.re, z.im == 0.0 ? copysign(0.0, z.re) * z.im : w.im);
}

//: tanh c
// Kahan's form, whose terms are all positive.
INLINE T tanh_T(T z) {
  if (z.re != z.re) return make_T(NAN, z.im == 0.0 ? z.im : NAN);
  if (!(fabs(z.im) < INFINITY)) {
    if (fabs(z.re) == INFINITY) return make_T(copysign(1.0, z.re), copysign(0.0, z.im));
    return make_T(z.re == 0.0 ? z.re : NAN, NAN);
  }
  const R t = tan(z.im), secant2 = 1.0 + t * t;
  if (fabs(z.re) > (BITS == 32 ? 10.0 : 22.0)) {
    return make_T(copysign(1.0, z.re), 4.0 * t / secant2 * exp(-2.0 * fabs(z.re)));
  }
  const R s = sinh(z.re), divisor = 1.0 + secant2 * s * s;
  return make_T(secant2 * sqrt(1.0 + s * s) * s / divisor, t / divisor);
}

//: swapped c
// i * conj(z). It turns each odd hyperbolic function into its circular twin, with the signs of zeros right.
INLINE T swapped_T(T z) { return make_T(z.im, z.re); }

//: sin c
INLINE T sin_T(T z) { return swapped_T(sinh_T(swapped_T(z))); }

//: cos c
INLINE T cos_T(T z) { return cosh_T(make_T(-z.im, z.re)); }

//: tan c
INLINE T tan_T(T z) { return swapped_T(tanh_T(swapped_T(z))); }

//: dwarfs_one c
INLINE b8 dwarfs_one_T(T z) { return fabs(z.re) > 0x1p30 || fabs(z.im) > 0x1p30; }

//: inverse_sine c
// arcsin(z), but with the real part of arccos(z) if `complement`. Products of the roots of 1 - z and 1 + z put the
// branch cuts in their places and cancel nothing (Kahan, "Branch cuts for complex elementary functions").
INLINE T inverse_sine_T(T z, int complement) {
  R opposite = z.re, adjacent = fabs(z.im), height;
  if (dwarfs_one_T(z)) {
    height = log_absolute_T(z) + 0.693147180559945309417;
  } else {
    const T below = sqrt_T(make_T(1.0 - z.re, -adjacent)), above = sqrt_T(make_T(1.0 + z.re, adjacent));
    adjacent = z.re == 0.0 ? 1.0 : below.re * above.re - below.im * above.im;
    height = asinh(below.re * above.im - below.im * above.re);
  }
  return make_T(complement ? atan2(adjacent, opposite) : atan2(opposite, adjacent), copysign(height, z.im));
}

//: arcsin c
INLINE T arcsin_T(T z) { return inverse_sine_T(z, 0); }

//: arccos c
INLINE T arccos_T(T z) {
  const T w = inverse_sine_T(z, 1);
  return make_T(w.re, -w.im);
}

//: arcsinh c
INLINE T arcsinh_T(T z) { return swapped_T(arcsin_T(swapped_T(z))); }

//: arccosh c
INLINE T arccosh_T(T z) {
  const T w = inverse_sine_T(z, 1);
  return make_T(fabs(w.im), copysign(w.re, z.im));
}

//: arctanh c
INLINE T arctanh_T(T z) {
  const R x = fabs(z.re), y = fabs(z.im), right_angle = 1.57079632679489661923;
  R re, im = 0.5 * atan2(2.0 * y, (1.0 - x) * (1.0 + x) - y * y);
  if (dwarfs_one_T(z)) {
    const R half_size = absolute_T(scaled_T(z, 0.5));
    re = isinf_T(z) ? 0.0 : 0.25 * x / half_size / half_size;
    im = y == INFINITY || (y == y && x == x) ? right_angle - (isinf_T(z) ? 0.0 : 0.25 * y / half_size / half_size) : NAN;
  } else if (x == 1.0 && y < 0x1p-30) {
    re = 0.5 * (0.693147180559945309417 - log(y));
  } else {
    re = x == 0.0 ? 0.0 : 0.25 * log1p(4.0 * x / ((1.0 - x) * (1.0 - x) + y * y));
  }
  return make_T(copysign(re, z.re), copysign(im, z.im));
}

//: arctan c
INLINE T arctan_T(T z) { return swapped_T(arctanh_T(swapped_T(z))); }
