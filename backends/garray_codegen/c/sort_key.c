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

// A radix sort takes a byte of the key at a time, and a group takes one tile of a row.
#define DIGITS 256
#define DIGIT(bits) ((int)(key_of(bits) >> (int)a.shift) & (DIGITS - 1))
#define TILE (GROUP * PER_ITEM)

