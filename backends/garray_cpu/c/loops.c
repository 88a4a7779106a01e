// Loops with the signature of NumPy's, over contiguous arrays, for functions that come from elsewhere.

// A function of one or two vectors; of one, if there is no third array. The last vector is filled out with a live
// value, so that the tail meets the same code as the rest.
#define ON_VECTORS(T, BYTES) \
  EXPORT void on_##BYTES##_bytes_##T(T** arrays, const size_t* count, const size_t* steps, void* data) { \
    typedef T Vector __attribute__((vector_size(BYTES))); \
    typedef T Unaligned __attribute__((vector_size(BYTES), aligned(1))); \
    Vector (*function)(Vector, Vector) = data; \
    const T *x = arrays[0], *y = arrays[2] ? arrays[1] : x; \
    T* out = arrays[2] ? arrays[2] : arrays[1]; \
    const size_t n = *count, width = BYTES / sizeof(T); \
    size_t i = 0; \
    for (; i + width <= n; i += width) { \
      *(Unaligned*)(out + i) = function(*(const Unaligned*)(x + i), *(const Unaligned*)(y + i)); \
    } \
    if (i == n) return; \
    Vector a = x[i] - (Vector){0}, b = y[i] - (Vector){0}; \
    if (i + 1 == n) { out[i] = function(a, b)[0]; return; } \
    for (size_t k = 1; i + k < n; k++) a[k] = x[i + k], b[k] = y[i + k]; \
    a = function(a, b); \
    for (size_t k = 0; i + k < n; k++) out[i + k] = a[k]; \
  }

#if defined(__linux__) && defined(__AVX512DQ__)
ON_VECTORS(f32, 64)
ON_VECTORS(f64, 64)
#endif
#if defined(__linux__) && defined(__AVX2__) && defined(__FMA__)
ON_VECTORS(f32, 32)
ON_VECTORS(f64, 32)
#elif defined(__linux__)
ON_VECTORS(f32, 16)
ON_VECTORS(f64, 16)
#endif

#define EACH(T, name) \
  EXPORT void each_##name(T** arrays, const size_t* count, const size_t* steps, void* data) { \
    for (size_t i = 0; i < *count; i++) arrays[1][i] = __builtin_##name(arrays[0][i]); \
  }
EACH(f32, erff)
EACH(f64, erf)
EACH(f32, erfcf)
EACH(f64, erfc)
