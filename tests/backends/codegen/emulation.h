// As much of CUDA C++ as generated kernels use. A group's threads take turns on one core, each until it has to wait.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#undef INFINITY
#undef NAN
#define __device__
#define __global__
#define __noinline__
#define __launch_bounds__(threads)
#define __shared__ static
#define VECTORS(name, T) \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; }; \
  struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; };
VECTORS(char, signed char) VECTORS(uchar, unsigned char) VECTORS(short, short) VECTORS(ushort, unsigned short)
VECTORS(int, int) VECTORS(uint, unsigned) VECTORS(float, float) VECTORS(double, double)
VECTORS(longlong, long long) VECTORS(ulonglong, unsigned long long)

template <typename T> static T min(T a, T b) { return b < a ? b : a; }

static struct { unsigned x; } blockIdx, threadIdx;
static struct Thread { ucontext_t context; char stack[1 << 15]; bool done; unsigned word; } threads[256];
static ucontext_t scheduler;
static unsigned group_size;
static char* given;  // the kernel's arguments

struct Meeting { unsigned waiting, round; };
static Meeting of_group, of_warp[8];

static void meet(Meeting& meeting, unsigned count) {
  const unsigned round = meeting.round;
  if (++meeting.waiting == count) meeting = {0, round + 1};
  while (meeting.round == round) swapcontext(&threads[threadIdx.x].context, &scheduler);
}

static void __syncthreads() { meet(of_group, group_size); }
static void __threadfence() {}

static bool __syncthreads_or(bool mine) {
  static bool any;
  any |= mine;
  __syncthreads();
  const bool result = any;
  __syncthreads();
  any = false;
  return result;
}

static unsigned __shfl_sync(unsigned, unsigned word, int lane) {
  const unsigned warp = threadIdx.x / 32;
  threads[threadIdx.x].word = word;
  meet(of_warp[warp], 32);
  word = threads[warp * 32 + (lane & 31)].word;
  meet(of_warp[warp], 32);
  return word;
}

template <typename T> T atomicAdd(T* p, T value) { const T old = *p; *p += value; return old; }
template <typename T> T atomicCAS(T* p, T expected, T desired) { const T old = *p; if (old == expected) *p = desired; return old; }
static unsigned atomicInc(unsigned* p, unsigned top) { const unsigned old = *p; *p = old >= top ? 0 : old + 1; return old; }

template <typename To, typename From> To pun(From x) { To y; memcpy(&y, &x, sizeof y); return y; }
static float __int_as_float(int bits) { return pun<float>(bits); }
static int __double2hiint(double x) { return pun<long long>(x) >> 32; }
static double __hiloint2double(int high, int low) { return pun<double>((unsigned long long)high << 32 | (unsigned)low); }

// The instructions that estimate, which take subnormals for zeros.
template <typename T> T flushed(T x) { return isnormal(x) || !isfinite(x) ? x : x * 0; }
template <typename T> T rcp(T x) { return flushed(1 / flushed(x)); }
static float rsqrt(float x) { return 1 / sqrt((double)flushed(x)); }

// Groups go in a scrambled order. Within one, each warp gets as far as it can before the next, so a missing barrier shows.
static void launch(void (*kernel)(), unsigned groups, unsigned size) {
  static void (*body)();
  body = kernel, group_size = size;
  for (unsigned long long turn = 0; turn < groups; turn++) {
    blockIdx.x = (turn * 2147483647 + groups / 2) % groups;
    for (unsigned t = 0; t < size; t++) {
      ucontext_t& context = threads[t].context;
      getcontext(&context);
      context.uc_stack = {threads[t].stack, 0, sizeof threads[t].stack};
      context.uc_link = &scheduler;
      makecontext(&context, [] { body(); threads[threadIdx.x].done = true; }, 0);
      threads[t].done = false;
    }
    for (unsigned left = size; left;) {
      for (unsigned warp = 0, round; warp * 32 < size; warp += of_warp[warp].round == round) {
        round = of_warp[warp].round;
        for (unsigned t = warp * 32; t < size && t < warp * 32 + 32; t++) {
          if (threads[t].done) continue;
          threadIdx.x = t;
          swapcontext(&scheduler, &threads[t].context);
          left -= threads[t].done;
        }
      }
    }
  }
}
