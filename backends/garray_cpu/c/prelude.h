#define GLOBAL
#define PRIVATE
#define UNROLL
#ifdef __clang__
#define LANE_LOOP _Pragma("clang loop vectorize(assume_safety) interleave_count(1) unroll(disable)")
#else
#define LANE_LOOP _Pragma("GCC ivdep")
#endif
#define CHECKPOINT if (garray_stop) return
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")

#define BUILTIN(name, x) __builtin_choose_expr(sizeof(x) == 4, __builtin_##name##f(x), __builtin_##name(x))
#define BUILTIN2(name, x, y) \
  __builtin_choose_expr(sizeof((x) + (y)) == 4, __builtin_##name##f(x, y), __builtin_##name(x, y))
#define fabs(x) BUILTIN(fabs, x)
#define sqrt(x) BUILTIN(sqrt, x)
#define floor(x) BUILTIN(floor, x)
#define ceil(x) BUILTIN(ceil, x)
#define trunc(x) BUILTIN(trunc, x)
#define rint(x) BUILTIN(rint, x)
#define lgamma(x) BUILTIN(lgamma, x)
#define copysign(x, y) BUILTIN2(copysign, x, y)
#define nextafter(x, y) BUILTIN2(nextafter, x, y)
#define fma(x, y, z) __builtin_choose_expr(sizeof(x) == 4, __builtin_fmaf(x, y, z), __builtin_fma(x, y, z))
#define fmin(x, y) BUILTIN2(fmin, x, y)
#define fmax(x, y) BUILTIN2(fmax, x, y)
#define ldexp(x, n) BUILTIN2(ldexp, x, n)

// The C library finds a remainder bit by bit. With FMA, that of any moderate quotient is exact in one step.
#if defined(__FMA__) || defined(__aarch64__)
#define fmod(x, y) ({ \
  const __typeof__((x) + (y)) a_ = (x), b_ = (y), n_ = fabs(a_), d_ = fabs(b_), q_ = trunc(n_ / d_), r_ = fma(-q_, d_, n_); \
  q_ < (sizeof q_ == 4 ? 0x1p23f : 0x1p52f) && d_ < INFINITY ? copysign(r_ < 0 ? r_ + d_ : r_, a_) : BUILTIN2(fmod, a_, b_); })
#else
#define fmod(x, y) BUILTIN2(fmod, x, y)
#endif

// The other functions are loops like NumPy's, in a table that is set when the kernel is loaded.
typedef struct { void (*loop)(const void**, const size_t*, const size_t*, void*); void* data; } Function;
EXPORT const Function* functions = 0;

static __attribute__((noinline)) void elementary(int place, size_t size, void* out, const void* x, const void* y, size_t n) {
  const Function* function = functions + 2 * place + (size == 8);
  const void* arrays[] = {x, y ? y : out, y ? out : 0};
  const size_t steps[] = {size, size, size};
  function->loop(arrays, &n, steps, function->data);
}
// The arrays are set apart, since NumPy takes another path for those that touch.
#define ELEMENTARY(place, x, y, arity) ({ \
  __typeof__((x) + (y)) values[3][2]; values[0][0] = (x); if (arity == 2) values[1][0] = (y); \
  elementary(place, sizeof values[0][0], values[2], values[0], arity == 2 ? values[1] : 0, 1); values[2][0]; })
