//: add_natively iu
INLINE int add_natively_T(T* p, T value) {
#if BITS >= 32
  atomicAdd((U*)p, (U)value);
#endif
  return BITS >= 32;
}

//: add_natively f
// The float32 instruction flushes subnormals. Beside a term this large none can matter, or come of cancellation.
INLINE int add_natively_T(T* p, T value) {
#if BITS == 64 && __CUDA_ARCH__ < 600  // no such instruction
  return 0;
#else
  if (BITS == 32 && fabs(value) < 0x1p-100) return 0;
  atomicAdd(p, value);
  return 1;
#endif
}

//: add_locally u
INLINE T add_locally_T(T* p, T value) { return atomicAdd(p, value); }

//: wrap iu
// ptxas 13.0 forgets to wrap the 16-bit negation and absolute value of -32768. Hiding the wide value from the front
// of the compiler keeps the arithmetic in 32 bits.
INLINE T wrap_T(u64 wide) {
#if BITS == 16
  u32 word = (u32)wide;
  asm("" : "+r"(word));
  return (T)word;
#else
  return (T)wide;
#endif
}

//: widen h
INLINE f32 widen_T(T h) {
  f32 x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h));
  return x;
}
