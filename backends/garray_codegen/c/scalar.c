// Scalar operations on real numbers that take more than an expression. _library.py explains the notation.

//: bits f
INLINE U bits_T(T x) {
  union { T value; U bits; } pun;
  pun.value = x;
  return pun.bits;
}

//: from_bits f
INLINE T from_bits_T(U bits) {
  union { T value; U bits; } pun;
  pun.bits = bits;
  return pun.value;
}

//: quotient u
// n / d for n below 2^31, given the multiplier and shift that the host worked out for d.
INLINE T quotient_T(T n, T magic, T shift) {
  return ((T)(((u64)n * magic) >> 32) + n) >> shift;
}

//: wrap iu
INLINE T wrap_T(u64 wide) { return (T)wide; }

//: to_double iu
INLINE f64 to_double_T(T x) { return (f64)x; }

//: write_if biuhfc
INLINE void write_if_T(b8 valid, GLOBAL T* array, i64 place, T value) {
  if (valid) array[place] = value;
}

//: floor_divide i
INLINE T floor_divide_T(T a, T b) {
  if (b == 0) return 0;
  if (b == -1) return wrap_T(0 - (u64)a);
  const T q = a / b;
  return q * b != a && (a < 0) != (b < 0) ? q - 1 : q;
}

//: remainder i
INLINE T remainder_T(T a, T b) {
  if (b == 0 || b == -1) return 0;
  const T r = a % b;
  return r != 0 && (r < 0) != (b < 0) ? r + b : r;
}

//: remainder f
INLINE T remainder_T(T a, T b) {
  const T r = fmod(a, b);
  if (r == 0.0) return copysign(0.0, b);
  return (r < 0.0) != (b < 0.0) ? r + b : r;
}

//: floor_divide f
// The quotient that goes with remainder, which floor(a / b) is not when the division rounds up to a whole number.
INLINE T floor_divide_T(T a, T b) {
  if (b == 0.0) return a / b;
  const T r = fmod(a, b);
  T q = (a - r) / b;
  if (r != 0.0 && (r < 0.0) != (b < 0.0)) q -= 1.0;
  if (q == 0.0) return copysign(0.0, a / b);
  const T whole = floor(q);
  return q - whole > 0.5 ? whole + 1.0 : whole;
}

//: hypot f
// CUDA's own can round the largest finite number up to infinity, beside a term too small to count.
INLINE T hypot_T(T a, T b) {
  const T x = fabs(a), y = fabs(b);
  return x < y * 0x1p-40 ? y : y < x * 0x1p-40 ? x : hypot(x, y);
}

//: power iu
INLINE T power_T(T base, T exponent) {
  u64 result = 1, square = (u64)base;
  for (; exponent > 0; exponent >>= 1, square *= square) {
    if (exponent & 1) result *= square;
  }
  return (T)result;
}

//: gcd iu
INLINE T gcd_T(T a, T b) {
  U x = a > 0 ? (U)a : (U)((U)0 - (U)a), y = b > 0 ? (U)b : (U)((U)0 - (U)b);
  while (y) {
    const U rest = x % y;
    x = y;
    y = rest;
  }
  return (T)x;
}

//: philox u
INLINE T philox_T(T counter, T key) {
  u32 c0 = (u32)counter, c1 = (u32)(counter >> 32), c2 = 0, c3 = 0, k0 = (u32)key, k1 = (u32)(key >> 32);
  UNROLL for (int turn = 0; turn < 10; turn++, k0 += 0x9E3779B9u, k1 += 0xBB67AE85u) {
    const u64 p0 = (u64)c0 * 0xD2511F53u, p1 = (u64)c2 * 0xCD9E8D57u;
    c0 = (u32)(p1 >> 32) ^ c1 ^ k0;
    c1 = (u32)p1;
    c2 = (u32)(p0 >> 32) ^ c3 ^ k1;
    c3 = (u32)p0;
  }
  return c0 | (T)c1 << 32;
}

//: widen h
INLINE f32 widen_T(T h) {
  const u32 sign = (u32)(h & 0x8000) << 16, rest = h & 0x7FFF;
  if (rest >= 0x7C00) return from_bits_f32(sign | 0x7F800000u | rest << 13);
  if (rest >= 0x0400) return from_bits_f32(sign | ((rest << 13) + 0x38000000u));
  return from_bits_f32(sign | bits_f32((f32)rest * 0x1p-24));
}

//: to_half f
// Rounds to nearest, ties to even, in one step from either precision.
INLINE f16 to_half_T(T x) {
  const int digits = BITS == 32 ? 23 : 52, bias = BITS == 32 ? 127 : 1023, lost = digits - 10;
  const f16 sign = (f16)(bits_T(x) >> (BITS - 16)) & 0x8000;
  const T size = fabs(x);
  if (x != x) return sign | 0x7E00;
  if (size >= 65520.0) return sign | 0x7C00;
  if (size < 0x1p-14) return sign | (f16)rint(size * 0x1p24);
  const U rebased = bits_T(size) - ((U)(bias - 15) << digits);
  return sign | (f16)((rebased + (((U)1 << (lost - 1)) - 1) + (rebased >> lost & 1)) >> lost);
}

//: add_compensated f
// Kahan's summation. The carry is dropped once the total is no longer finite, or it would turn infinity into NaN.
INLINE void add_compensated_T(PRIVATE T* total, PRIVATE T* carry, T term) {
  const T corrected = term - *carry, next = *total + corrected;
  *carry = fabs(next) < INFINITY ? (next - *total) - corrected : 0.0;
  *total = next;
}

//: sorts_before biu
INLINE b8 sorts_before_T(T a, T b) { return a < b; }

//: sorts_before f
INLINE b8 sorts_before_T(T a, T b) { return !(a >= b) & (a == a); }

//: search_step biufc
// The value belongs among `count` elements from `low`. Gives where the `count >> 1` start that it then belongs among,
// with no branch that a CPU would have to guess.
INLINE i64 search_step_T(GLOBAL const T* run, i64 low, i64 count, T value, int after_equals) {
  const T probe = run[low + (count >> 1)];
  const i64 passed = after_equals ? !sorts_before_T(value, probe) : sorts_before_T(probe, value);
  return low + (-passed & (count - (count >> 1)));
}

//: search biufc
INLINE i64 search_T(GLOBAL const T* run, i64 count, T value, int after_equals) {
  i64 low = 0;
  for (; count >> 31 > 0; count >>= 1) low = search_step_T(run, low, count, value, after_equals);
  run += low;
  u32 rest = 0;  // a GPU's 64-bit arithmetic takes twice the instructions
  for (int n = (int)count; n > 0; n >>= 1) {
    const T probe = run[rest + (n >> 1)];
    rest += (after_equals ? !sorts_before_T(value, probe) : sorts_before_T(probe, value)) ? n - (n >> 1) : 0;
  }
  return low + rest;
}

//: search_lanes biufc
// For a CPU. Each step waits for the one before, so all the lanes take it together.
INLINE void search_lanes_T(
    PRIVATE i64* low, GLOBAL const T* run, i64 count, PRIVATE const T* values, int after_equals, int lanes) {
  for (int l = 0; l < lanes; l++) low[l] = 0;
  for (; count > 0; count >>= 1) {
    for (int l = 0; l < lanes; l++) low[l] = search_step_T(run, low[l], count, values[l], after_equals);
  }
}
