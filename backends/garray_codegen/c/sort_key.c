// Elements move as their bits, and are ordered by this: both zeros alike, and every NaN last.
INLINE U key_of(U bits) {
  const U sign = (U)1 << (BITS - 1);
#if FLOATING
  const U size = bits & ~sign;
  return size > (U)(BITS == 32 ? 0x7F800000 : 0x7FF0000000000000) ? ~(U)0 : bits & sign ? sign - size : sign + size;
#else
  return SIGNED ? bits ^ sign : bits;
#endif
}

// A group takes one tile of a row. A radix sort's digit is a byte of the key. A partition's says which of the row's
// PIVOTS, in any order, the key is above and which it equals.
#define TILE (GROUP * PER_ITEM)
#if PIVOTS
#define DIGITS (2 * PIVOTS + 2)
#define DIGIT(bits) among(key_of(bits), pivots)
#define READ_PIVOTS(buffer) \
  U pivots[PIVOTS];         \
  UNROLL for (int p = 0; p < PIVOTS; p++) pivots[p] = ((GLOBAL const U*)buffer)[row * PIVOTS + p]
INLINE int among(U key, PRIVATE const U* pivots) {
  int digit = 0;
  UNROLL for (int p = 0; p < PIVOTS; p++) digit += (key > pivots[p]) + (key >= pivots[p]);
  return digit;
}
#else
#define DIGITS 256
#define DIGIT(bits) ((int)(key_of(bits) >> (int)a.shift) & (DIGITS - 1))
#define READ_PIVOTS(buffer)
#endif

