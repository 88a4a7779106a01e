//: wrap iu
// NVIDIA's assembler forgets to wrap the 16-bit negation and absolute value of -32768. Hiding the wide value from
// the front of the compiler keeps the arithmetic in 32 bits.
INLINE T wrap_T(u64 wide) {
#if BITS == 16 && defined(__NV_CL_C_VERSION)
  u32 word = (u32)wide;
  asm("" : "+r"(word));
  return (T)word;
#else
  return (T)wide;
#endif
}

//: fetch_add u
INLINE T fetch_add_T(GLOBAL T* p, T value) { return atomic_add(p, value); }

//: add_natively iu
INLINE int add_natively_T(GLOBAL T* p, T value) {
#if BITS == 32
  atomic_add(p, value);
#elif BITS == 64
  atom_add(p, value);
#endif
  return BITS >= 32;
}

//: add_locally u
INLINE T add_locally_T(LOCAL T* p, T value) { return atomic_add(p, value); }
