// What a scatter that combines is made of. _library.py explains the notation.

//: swap biuf
// Replace the value at p if it is still *seen, and say whether it was; if not, update *seen. A narrow value is
// swapped within its 32-bit word, which is inside the buffer because buffers come in multiples of 16 bytes.
INLINE int swap_T(GLOBAL T* p, PRIVATE T* seen, T desired) {
  union { T value; U bits; } before, after;
  before.value = *seen;
  after.value = desired;
#if BITS == 64
  const U expected = before.bits;
  before.bits = CAS64((GLOBAL u64*)p, expected, after.bits);
  const int swapped = before.bits == expected;
#elif BITS == 32
  const U expected = before.bits;
  before.bits = CAS32((GLOBAL u32*)p, expected, after.bits);
  const int swapped = before.bits == expected;
#else
  const u32 byte = (u32)((size_t)p & 3), shift = 8 * byte;
  GLOBAL u32* word = (GLOBAL u32*)((GLOBAL char*)p - byte);
  const u32 others = CAS32(word, 0u, 0u) & ~((u32)(U)-1 << shift), expected = others | (u32)before.bits << shift;
  const u32 found = CAS32(word, expected, others | (u32)after.bits << shift);
  before.bits = (U)(found >> shift);
  const int swapped = found == expected;
#endif
  *seen = before.value;
  return swapped;
}

//: add_natively biuf
// A dialect overrides this where the hardware has an exact atomic addition. Says whether it was done.
INLINE int add_natively_T(GLOBAL T* p, T value) { return 0; }

//: fetch_add u
// Add to a 32-bit word, and give what it held. A dialect overrides this where the hardware has the instruction.
INLINE T fetch_add_T(GLOBAL T* p, T value) {
  T seen = 0;
  while (!swap_T(p, &seen, seen + value)) {}
  return seen;
}

//: add_in_halves iu
// A 64-bit sum from 32-bit atomics. Whichever addition wraps the low word carries, so the order does not matter.
INLINE void add_in_halves_T(GLOBAL T* p, T value) {
  const u32 low = (u32)value, before = fetch_add_u32((GLOBAL u32*)p, low);
  const u32 high = (u32)((u64)value >> 32) + (before + low < low);
  if (high) fetch_add_u32((GLOBAL u32*)p + 1, high);
}
