// Python's and NumPy's arithmetic, where C's differs. It follows `machine.h`.

// Even with -ffp-contract=off, GCC 12 fuses products that are added and subtracted in turn, as complex ones are. So it
// is not told of the instructions for that. Rows are short and seldom aligned, so they gain little from AVX-512 anyway.
#if defined(__FMA__) && defined(__x86_64__)
#define FMA(a, b, c) ({ double sum = (c); __asm__("vfmadd231sd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b)); sum; })
#ifndef __clang__
#pragma GCC target("no-fma,no-avx512f")
#endif
#elif defined(__aarch64__)
#define FMA __builtin_fma
#endif

typedef _Bool b8;
typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;
typedef float f32; typedef double f64;
typedef void* object;
typedef char* address;
typedef __PTRDIFF_TYPE__ isize;

#define INLINE static inline __attribute__((always_inline))
#define RARELY(x) __builtin_expect(!!(x), 0)
#define FINITE(x) __builtin_isfinite(x)
#define LEAST (-0x7fffffffffffffffLL - 1)
#define IS_EXACT(n) ((u64)(n) + (1ULL << 53) <= 1ULL << 54)  // as a double
#define IS_SHORT(n) ((u64)(n) + (1ULL << 31) <= 1ULL << 32)
#define ABS(n) ((n) < 0 ? -(n) : (n))
#define LENGTH(sequence) ((i64)*(isize*)((address)(sequence) + LENGTH_AT))
#define TYPE_OF(x) (*(object*)((address)(x) + TYPE_AT))
// An `int` of one digit at most. From Python 3.12 its size has flags below it, of which the lowest two are its sign.
#define SIZE_OF(x) (*(isize*)((address)(x) + SIZE_AT))
#define IS_SMALL(x) (DIGIT_BYTES == 4 && (FLAG_BITS ? SIZE_OF(x) >> FLAG_BITS < 2 : (u64)SIZE_OF(x) + 1 < 3))
#define SMALL_INTEGER(x) ((FLAG_BITS ? 1 - (SIZE_OF(x) & 3) : SIZE_OF(x)) * (i64)*(u32*)((address)(x) + DIGIT_AT))
#define UNVECTORISED __asm__ volatile("")
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif
#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT
#endif

// Returns the end of the copy.
INLINE Word* moved(Word* to, const Word* from, int count) {
  _Pragma("GCC unroll 16") for (int i = 0; i < count; i++) { to[i] = from[i]; UNVECTORISED; }
  return to + count;
}

// Integers. These give NumPy's answer for a divisor of zero; Python's callers have ruled that out.

INLINE i64 floor_quotient(i64 a, i64 b) {
  if (RARELY(b == 0 || b == -1)) return b ? -(u64)a : 0;
  return a / b - (a % b != 0 && (a ^ b) < 0);
}

INLINE i64 floor_remainder(i64 a, i64 b) {
  if (__builtin_constant_p(b) && b > 0 && !(b & (b - 1))) return a & (b - 1);
  if (!__builtin_constant_p(b) && b > 0 && (u64)a < (u64)b) return a;  // as in (i + 1) % n
  if (RARELY(b == 0 || b == -1)) return 0;
  const i64 r = a % b;
  return r != 0 && (r ^ b) < 0 ? r + b : r;
}

// Returns whether it overflowed. The result has then wrapped.
INLINE b8 power_overflows(i64 base, u64 exponent, i64* result) {
  i64 product = 1;
  b8 overflows = 0;
  for (; exponent; exponent >>= 1) {
    if (exponent & 1) overflows |= __builtin_mul_overflow(product, base, &product);
    if (exponent > 1) overflows |= __builtin_mul_overflow(base, base, &base);
  }
  *result = product;
  return overflows;
}

INLINE i64 wrapped_power(i64 base, u64 exponent) { return power_overflows(base, exponent, &base), base; }

INLINE i64 least(i64 a, i64 b) { return a < b ? a : b; }

INLINE i64 range_length(i64 start, i64 stop, i64 step) {
  if (step > 0) return start < stop ? ((u64)stop - start - 1) / step + 1 : 0;
  return start > stop && step ? ((u64)start - stop - 1) / -(u64)step + 1 : 0;
}

INLINE i64 turns_within(i64 first, i64 slope, i64 length) {
  if (first < 0 || first >= length) return 0;
  return slope > 0 ? (length - 1 - first) / slope + 1 : slope < 0 ? first / -slope + 1 : 1LL << 62;
}

INLINE i64 slice_bound(i64 at, i64 length, i64 step) {
  if (at < 0) return at + length < 0 ? -(step < 0) : at + length;
  return at >= length ? length - (step < 0) : at;
}

// Whether two arrays of one shape may share memory, other than element for element.
INLINE b8 clash(int rank, const i64* shape, address a, i64 a_size, const i64* a_steps,
                address b, i64 b_size, const i64* b_steps) {
  b8 differ = a != b || a_size != b_size;
  i64 least_gap = b - a - a_size, most_gap = b - a + b_size;  // from the end of `a` to `b`, and from `a` to its end
  for (int axis = 0; axis < rank; axis++) {
    const i64 a_reach = (shape[axis] - 1) * a_steps[axis], b_reach = (shape[axis] - 1) * b_steps[axis];
    least_gap += least(b_reach, 0) + least(-a_reach, 0);
    most_gap -= least(-b_reach, 0) + least(a_reach, 0);
    differ |= a_steps[axis] != b_steps[axis];
  }
  return differ && least_gap < 0 && most_gap > 0;
}

// For several axes the call costs little, and so many inlined tests would take most of the compiler's time.
static __attribute__((noinline)) b8 clash_apart(int rank, const i64* shape, address a, i64 a_size, const i64* a_steps,
                                                address b, i64 b_size, const i64* b_steps) {
  return clash(rank, shape, a, a_size, a_steps, b, b_size, b_steps);
}

// Floats. A remainder is exact, so one of floats can be taken in doubles.

#define FLOAT_DIVISION(T, floor, copysign) \
  INLINE T remainder_##T(Machine* m, T a, T b) { \
    if (a > 0 && a < b) return a; \
    const T r = m->fmod(a, b); \
    if (b == 0) return r; \
    return r == 0 ? copysign(0, b) : (b < 0) != (r < 0) ? r + b : r; \
  } \
  INLINE T quotient_##T(Machine* m, T a, T b) { \
    if (b == 0) return a / b; \
    const T r = m->fmod(a, b), near = (a - r) / b - (T)(r != 0 && (b < 0) != (r < 0)), whole = floor(near); \
    return near == 0 ? copysign(0, a / b) : near - whole > (T)0.5 ? whole + 1 : whole; \
  }
FLOAT_DIVISION(f32, __builtin_floorf, __builtin_copysignf)
FLOAT_DIVISION(f64, __builtin_floor, __builtin_copysign)

// `x ** 3` is `pow`, which is slow, and is not x * x * x. But glibc's errs by under 0.52 ULP, so it is the double
// that is nearest to the true power, unless that is near a tie. This finds the true power as the sum `high + low`.
INLINE f64 fixed_power(Machine* m, f64 x, f64 exponent) {
#if HAS_GLIBC && defined(FMA)
  f64 high = x, low = 0;
  if (exponent == 0.5) high = __builtin_sqrt(x), low = FMA(-high, high, x) / (2 * high);
  _Pragma("GCC unroll 16") for (int done = 1; done < exponent; done++) {
    const f64 product = high * x;
    low = done > 1 ? FMA(low, x, FMA(high, x, -product)) : FMA(high, x, -product);
    high = product;
  }
  const f64 nearest = exponent > 2 ? high + low : high, rest = exponent > 2 ? low - (nearest - high) : low;
  const b8 is_normal = __builtin_fabs(exponent < 1 ? x : nearest) > 1e-270 || (x == 0 && exponent == 2);
  if (!RARELY(nearest + rest * 1.05 != nearest || !is_normal)) return nearest;
#endif
  return m->pow(x, exponent);
}

// NumPy's own loops. `loop` is a function's address, and then its last argument.

INLINE void apply(void* const* loop, address* arrays, isize* counts, isize* steps) {
  ((void (*)(address*, isize*, isize*, void*))loop[0])(arrays, counts, steps, loop[1]);
}

INLINE void fold(void* const* loop, void* total, address data, i64 count, i64 step) {
  apply(loop, (address[]){total, data, total}, (isize[]){count}, (isize[]){0, step, 0});
}

// NumPy adds fewer than eight numbers in their order. `sums` is along the middle of three axes, or else the means.
#define SUM(T) \
  INLINE T sum_##T(void* const* add, address data, i64 count, i64 step) { \
    T total = 0, many = 0; \
    if (count >= 8) return fold(add, &many, data, count, step), many; \
    for (i64 i = 0; i < count; i++) { total += *(T*)(data + i * step); UNVECTORISED; } \
    return total; \
  } \
  static void sums_##T(void* const* add, const T* x, T* restrict totals, \
                       i64 outer, i64 count, i64 inner, i64 divisor) { \
    for (; outer--; totals += inner) { \
      if (inner == 1) *totals = sum_##T(add, (address)x, count, sizeof(T)), x += count; \
      else for (i64 k = 0; k < count; k++, x += inner) for (i64 i = 0; i < inner; i++) totals[i] += x[i]; \
      for (i64 i = 0; divisor && i < inner; i++) totals[i] = (f64)totals[i] / divisor; \
    } \
  }
SUM(f32)
SUM(f64)

INLINE void dot(void* function, address a, i64 a_step, address b, i64 b_step, void* result, i64 count) {
  ((void (*)(address, isize, address, isize, void*, isize, void*))function)(a, a_step, b, b_step, result, count, 0);
}

INLINE u64 bounded(void* fill, Bits* bits, u64 low, u64 span, b8 is_masked) {
  u64 drawn;
  ((void (*)(Bits*, u64, u64, isize, b8, u64*))fill)(bits, low, span, 1, is_masked, &drawn);
  return drawn;
}
