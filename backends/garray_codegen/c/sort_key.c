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

