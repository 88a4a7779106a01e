//: add_natively iu
INLINE int add_natively_T(GLOBAL T* p, T value) {
#if BITS == 32
  atomic_add(p, value);
#elif BITS == 64
  atom_add(p, value);
#endif
  return BITS >= 32;
}
