typedef char i8; typedef short i16; typedef int i32; typedef long i64;
typedef uchar u8; typedef ushort u16; typedef uint u32; typedef ulong u64;
typedef float f32;
#ifdef RUSTICL  // Mesa 25.0 can lose a struct that a function returns into an array, but not a vector
typedef float2 __attribute__((aligned(4))) pair_of_floats;
#define c64 pair_of_floats
#define re s0
#define im s1
#endif
#define INLINE static inline __attribute__((always_inline))
#define GLOBAL __global
#define PRIVATE
#define LOCAL __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define UNROLL _Pragma("unroll")
#define UNROLL_A_LITTLE _Pragma("unroll 4")
#define NO_UNROLL _Pragma("unroll 1")
#define CAS32(pointer, expected, desired) atomic_cmpxchg(pointer, expected, desired)
#define CAS64(pointer, expected, desired) atom_cmpxchg(pointer, expected, desired)
#define INCREMENT_LOCAL(pointer) atomic_inc(pointer)
#define i8x2 char2
#define i8x4 char4
#define u8x2 uchar2
#define u8x4 uchar4
#define i16x2 short2
#define i16x4 short4
#define u16x2 ushort2
#define u16x4 ushort4
#define i32x2 int2
#define i32x4 int4
#define u32x2 uint2
#define u32x4 uint4
#define f32x2 float2
#define f32x4 float4
#define i64x2 long2
#define i64x4 long4
#define u64x2 ulong2
#define u64x4 ulong4
