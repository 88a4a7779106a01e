typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned int u32; typedef unsigned long long u64;
typedef float f32; typedef double f64;
typedef char2 i8x2; typedef char4 i8x4; typedef uchar2 u8x2; typedef uchar4 u8x4;
typedef short2 i16x2; typedef short4 i16x4; typedef ushort2 u16x2; typedef ushort4 u16x4;
typedef int2 i32x2; typedef int4 i32x4; typedef uint2 u32x2; typedef uint4 u32x4;
typedef float2 f32x2; typedef float4 f32x4;
typedef longlong2 i64x2; typedef ulonglong2 u64x2; typedef double2 f64x2;
#define INFINITY __int_as_float(0x7F800000)
#define NAN __int_as_float(0x7FC00000)
#define INLINE static __device__ inline
#define OUT_OF_LINE static __device__ __noinline__
#define GLOBAL
#define PRIVATE
#define LOCAL __shared__
#define BARRIER() __syncthreads()
#define UNROLL _Pragma("unroll")
#define UNROLL_A_LITTLE _Pragma("unroll 4")
#define NO_UNROLL _Pragma("unroll 1")
#define LANE_LOOP UNROLL
#define CAS32(pointer, expected, desired) atomicCAS(pointer, expected, desired)
#define CAS64(pointer, expected, desired) atomicCAS(pointer, expected, desired)
#define INCREMENT_LOCAL(pointer) atomicAdd(pointer, 1u)
template <typename T> INLINE T SHUFFLE(T value, int item) {
  u32 words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof(T));
  UNROLL for (u32& word : words) word = __shfl_sync(0xFFFFFFFFu, word, item);
  memcpy(&value, words, sizeof(T));
  return value;
}
