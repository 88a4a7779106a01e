// In place of the generator's helpers, whose _library.py explains the notation. Most trade branches for arithmetic.

//: hypot f
INLINE T hypot_T(T a, T b) { return hypot(a, b); }

//: to_double iu
// Before AVX-512, x86 cannot convert a vector of these. Each half is put into the digits of a double, exactly, so
// only their sum is rounded.
INLINE f64 to_double_T(T x) {
#if defined(__x86_64__) && !defined(__AVX512DQ__)
  const int is_signed = (T)-1 < 0;
  const f64 high = from_bits_f64((u64)x >> 32 ^ (is_signed ? 0x4530000080000000 : 0x4530000000000000));
  const f64 low = from_bits_f64((u64)x & 0xFFFFFFFF | 0x4330000000000000);
  return (high - from_bits_f64(is_signed ? 0x4530000080100000 : 0x4530000000100000)) + low;
#else
  return (f64)x;
#endif
}

//: floor_divide_lanes i
// No processor divides vectors of integers. Doubles give the same quotients while the numbers are small enough, and
// adding `shift` to such a number puts it into a double's digits, with no conversion.
INLINE void floor_divide_lanes_T(T* out, const T* x, const T* y, int lanes) {
  const f64 shift = from_bits_f64(0x4338000000000000);
  const u64 bias = (u64)1 << 50;
  u64 unfit = 0;
  for (int l = 0; l < lanes; l++) {
    unfit |= (((u64)x[l] + bias) | ((u64)y[l] + bias)) >> 51 | (y[l] == 0);
    const f64 a = from_bits_f64(0x4338000000000000 + (u64)x[l]) - shift;
    const f64 b = from_bits_f64(0x4338000000000000 + (u64)y[l]) - shift;
    const f64 quotient = a / b, rounded = quotient + shift;
    out[l] = (T)(bits_f64(rounded) - 0x4338000000000000 - (rounded - shift > quotient));
  }
  for (int l = 0; unfit && l < lanes; l++) out[l] = floor_divide_T(x[l], y[l]);
}

//: remainder_lanes i
INLINE void remainder_lanes_T(T* out, const T* x, const T* y, int lanes) {
  floor_divide_lanes_T(out, x, y, lanes);
  for (int l = 0; l < lanes; l++) out[l] = y[l] ? (T)((u64)x[l] - (u64)out[l] * (u64)y[l]) : 0;
}

//: write_if biuhfc
INLINE void write_if_T(b8 valid, T* array, i64 place, T value) {
  T nowhere;
  const size_t mask = -(size_t)(valid != 0);
  *(T*)((size_t)array + place * sizeof(T) & mask | (size_t)&nowhere & ~mask) = value;
}

//: sorts_before f
INLINE b8 sorts_before_T(T a, T b) { return !(b <= a) & (a == a); }

//: search biufc
INLINE i64 search_T(const T* run, i64 count, T value, int after_equals) {
  i64 low = 0;
  for (; count > 0; count >>= 1) {
    const T probe = run[low + (count >> 1)];
    const i64 past = after_equals ? !sorts_before_T(value, probe) : sorts_before_T(probe, value);
    low += -past & (count + 1) >> 1;
  }
  return low;
}

//: absolute_lanes c
INLINE void absolute_lanes_T(R* out, const T* z, int lanes) {
  R re[lanes], im[lanes];
  LANE_LOOP for (int l = 0; l < lanes; l++) re[l] = z[l].re, im[l] = z[l].im;
  hypot_lanes_R(out, re, im, lanes);
}

//: absolute c
INLINE R absolute_T(T z) { return hypot(z.re, z.im); }

//: exp_lanes c
// As exp_T computes it, which is left the rare cases.
INLINE void exp_lanes_T(T* out, const T* z, int lanes) {
  R re[lanes], im[lanes], size[lanes], cosine[lanes], sine[lanes];
  LANE_LOOP for (int l = 0; l < lanes; l++) re[l] = z[l].re, im[l] = z[l].im;
  exp_lanes_R(size, re, lanes);
  cos_lanes_R(cosine, im, lanes);
  sin_lanes_R(sine, im, lanes);
  for (int l = 0; l < lanes; l++) {
    out[l] = fabs(re[l]) < 80.0 && im[l] != 0.0 ? make_T(size[l] * cosine[l], size[l] * sine[l]) : exp_T(z[l]);
  }
}

//: philox_lanes u
// The rounds are the outer loop, so that the inner one is short and is vectorised.
INLINE void philox_lanes_T(T* out, const T* counter, const T* key, int lanes) {
  u32 c0[lanes], c1[lanes], c2[lanes], c3[lanes], k0[lanes], k1[lanes];
  LANE_LOOP for (int l = 0; l < lanes; l++) {
    c0[l] = counter[l], c1[l] = counter[l] >> 32, c2[l] = c3[l] = 0, k0[l] = key[l], k1[l] = key[l] >> 32;
  }
  for (u32 turn = 0; turn < 10; turn++) {
    LANE_LOOP for (int l = 0; l < lanes; l++) {
      const u32 a = c0[l], b = c2[l];
      c0[l] = (u32)((u64)b * 0xCD9E8D57u >> 32) ^ c1[l] ^ (k0[l] + turn * 0x9E3779B9u);
      c2[l] = (u32)((u64)a * 0xD2511F53u >> 32) ^ c3[l] ^ (k1[l] + turn * 0xBB67AE85u);
      c1[l] = b * 0xCD9E8D57u;
      c3[l] = a * 0xD2511F53u;
    }
  }
  LANE_LOOP for (int l = 0; l < lanes; l++) out[l] = c0[l] | (T)c1[l] << 32;
}


//: read_ahead f
// Ask for the memory that lies 2 KiB after these elements. The processor's own prefetcher stops at the end of each page.
INLINE void read_ahead_T(const T* x, int count) {
  for (int byte = 0; byte < count * (int)sizeof(T); byte += 64) __builtin_prefetch((const char*)x + 2048 + byte);
}
