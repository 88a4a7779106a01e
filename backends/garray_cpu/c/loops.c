// Loops with the signature of NumPy's, over contiguous arrays, for functions that come from elsewhere.

// Find one of a ufunc's own loops, and its last argument. `nin` and `ntypes` are what Python says of the ufunc. If the
// fields disagree, NumPy has changed their layout, and this returns 0.
EXPORT int find_loop(Object* ufunc, int nin, int ntypes, int place, void** found) {
  const UfuncFields* fields = FIELDS(UfuncFields, ufunc);
  if (fields->nin != nin || fields->nout != 1 || fields->nargs != nin + 1 || fields->ntypes != ntypes) return 0;
  found[0] = fields->functions[place];
  found[1] = fields->data ? fields->data[place] : 0;
  return found[0] != 0;
}

#define LOOP(T, name) EXPORT void name##_##T(T** arrays, const size_t* count, const size_t* steps, void* data)

#define EACH(T, name, function) \
  LOOP(T, name) { for (size_t i = 0; i < *count; i++) arrays[1][i] = __builtin_##function(arrays[0][i]); }
EACH(f32, erf, erff)
EACH(f64, erf, erf)
EACH(f32, erfc, erfcf)
EACH(f64, erfc, erfc)

#if defined(__linux__) && (defined(__aarch64__) || defined(__AVX2__) && defined(__FMA__))
#ifdef __aarch64__
#define VECTOR_BYTES 16
// On Arm, libmvec's odd functions can turn -0 into 0.
#define APPLY(a, b) ({ \
  const Vector v = function(a, b); \
  arrays[2] ? v : (Vector)((Mask)v | (Mask)a & (Mask)(a == 0) & (Mask)(v == 0)); })
#else
#define VECTOR_BYTES 32
#define APPLY(a, b) function(a, b)
#endif

// `data` is a function of two vectors, or of one if there is no third array, and CALL is how to call it. The last vector
// is filled out with a live value, so that the tail meets the same code as the rest.
#define ON_VECTORS(T, name, CALL) \
  LOOP(T, name) { \
    typedef T Vector __attribute__((vector_size(VECTOR_BYTES))); \
    typedef T Unaligned __attribute__((vector_size(VECTOR_BYTES), aligned(1))); \
    typedef __typeof__((Vector){0} < 0) Mask; \
    Vector (*function)(Vector, Vector) = data; \
    const T *x = arrays[0], *y = arrays[2] ? arrays[1] : x; \
    T* out = arrays[2] ? arrays[2] : arrays[1]; \
    const size_t n = *count, width = VECTOR_BYTES / sizeof(T); \
    size_t i = 0; \
    for (; i + width <= n; i += width) { \
      const Vector a = *(const Unaligned*)(x + i), b = *(const Unaligned*)(y + i); \
      *(Unaligned*)(out + i) = CALL; \
    } \
    if (i == n) return; \
    Vector a = x[i] - (Vector){0}, b = y[i] - (Vector){0}; \
    if (i + 1 == n) { out[i] = (CALL)[0]; return; } \
    for (size_t k = 1; i + k < n; k++) a[k] = x[i + k], b[k] = y[i + k]; \
    a = CALL; \
    for (size_t k = 0; i + k < n; k++) out[i + k] = a[k]; \
  }
ON_VECTORS(f32, on_vectors, APPLY(a, b))
ON_VECTORS(f64, on_vectors, APPLY(a, b))

// libmvec's sine and cosine can pass 1 by a rounding, and then arccos of them, or sqrt(1 - c * c), is NaN. Such a value
// has the sign and the exponent of the right one, so it is enough to clear the last few bits.
#define WITHIN_ONE ({ const Vector r = APPLY(a, a); (Vector)((Mask)r & ~((Mask)(r * r > 1) & 0xFF)); })
ON_VECTORS(f32, within_one, WITHIN_ONE)
ON_VECTORS(f64, within_one, WITHIN_ONE)

// libmvec's exp takes twenty times as long where it underflows, as it does in a Gaussian's tails or a masked softmax.
ON_VECTORS(f32, vanishing, ({ const Mask live = ~(a < -104); (Vector)((Mask)function((Vector)((Mask)a & live), a) & live); }))

// libmvec's exp of a double errs by over 3 ULP, and its exp2, which is `data`, by half of that. So this is exp2 of
// x / ln 2, corrected for what the rounding of that lost. Results near the ends of the range are the C library's.
LOOP(f64, through_exp2) {
  const f64 log2e = 0x1.71547652b82fep0, log2e_rest = 0x1.777d0ffda0d24p-56, ln2 = 0x1.62e42fefa39efp-1;
  const f64 ordinary = 708, vanishing = -746;
  const f64* restrict x = arrays[0];
  f64* out = arrays[1];
  const size_t n = *count;
  for (size_t i = 0; i < n; i++) out[i] = __builtin_fabs(x[i]) < ordinary ? x[i] * log2e : 0;
  on_vectors_f64((f64*[]){out, out, 0}, count, steps, data);
  i64 extreme = 0;
  for (size_t i = 0; i < n; i++) {
    const f64 v = x[i], power = out[i], lost = __builtin_fma(v, log2e_rest, __builtin_fma(v, log2e, -(v * log2e)));
    const f64 corrected = __builtin_fma(power, lost * ln2, power);
    out[i] = v < vanishing ? 0 : corrected;
    extreme |= (v < vanishing) | (__builtin_fabs(v) < ordinary) ? 0 : 1;
  }
  for (size_t i = 0; extreme && i < n; i++) {
    if (!(x[i] < vanishing || __builtin_fabs(x[i]) < ordinary)) out[i] = __builtin_exp(x[i]);
  }
}
#endif
