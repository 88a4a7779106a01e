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

//: fold_min f
INLINE T fold_min_T(T a, T b) {
#if BITS == 32 && __CUDA_ARCH__ >= 800
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return (a < b) | (a != a) ? a : b;
#endif
}

//: fold_max f
INLINE T fold_max_T(T a, T b) {
#if BITS == 32 && __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return (a > b) | (a != a) ? a : b;
#endif
}

//: arrives_last u
// Whether this group is the last of `groups` to call with this counter; it then sees all that the others wrote before.
// The last sets the counter back to 0, and launches of one kernel never overlap, since they share a stream.
__device__ T arrivals[1024];
INLINE bool arrives_last_T(T counter, T groups) {
  bool last = false;
  BARRIER();
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(arrivals + counter, groups - 1) == groups - 1;
    __threadfence();
  }
  return __syncthreads_or(last);
}
