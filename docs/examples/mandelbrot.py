"""Draw the Mandelbrot set with a kernel. On a CUDA device, race the same loop written in C as a CuPy RawKernel.

Both use float32, 64-bit counters, and no fused multiply-add unless GARRAY_FAST_MATH=1. Only garray's checks bounds.
"""

import argparse
import timeit

import numpy as np

import garray as ga
from garray.backend import settings


@ga.kernel
def mandelbrot(at, counts, left, top, step, limit):
    row, column = at
    cx, cy = left + column * step, top + row * step
    x, y, n = 0.0, 0.0, 0
    while n < limit and x * x + y * y <= 4:
        x, y = x * x - y * y + cx, 2 * x * y + cy
        n += 1
    counts[row, column] = n


IN_C = """
extern "C" __global__ void mandelbrot(int* counts, int size, float left, float top, float step, long long limit) {
  const int t = blockIdx.x * blockDim.x + threadIdx.x, row = t / size, column = t % size;
  if (row >= size) return;
  const float cx = left + column * step, cy = top + row * step;
  float x = 0, y = 0;
  long long n = 0;
  while (n < limit && x * x + y * y <= 4) {
    const float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
    n++;
  }
  counts[t] = n;
}
"""


def best_time(run, wait):
    return min(timeit.repeat(lambda: (run(), wait()), number=1, repeat=7))


def race(counts, seconds, window, limit):
    import cupy

    size, theirs = len(counts), cupy.empty(counts.shape, cupy.int32)
    for counter, integer in (("long long", np.int64), ("int", np.int32)):
        options = (f"-fmad={str(settings().fast_math).lower()}",)
        raw = cupy.RawKernel(IN_C.replace("long long", counter), "mandelbrot", options)
        args = (theirs, np.int32(size), *map(np.float32, window), integer(limit))
        rival = best_time(
            lambda raw=raw, args=args: raw((-(-size * size // 256),), (256,), args), cupy.cuda.Device().synchronize
        )
        print(
            f"RawKernel, counting in {np.dtype(integer)}: {rival * 1e3:.3f} ms; garray takes "
            f"{seconds / rival:.2f} times as long, and {np.count_nonzero(theirs.get() != counts.get())} pixels differ"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=4096, help="the simulation needs one of 100 or less")
    parser.add_argument("--limit", type=int, default=1000)
    parser.add_argument("--picture", help="a file to draw it in, with Matplotlib")
    args = parser.parse_args()

    counts, window = ga.empty((args.size, args.size), ga.int32), (-2.25, -1.5, 3 / args.size)
    seconds = best_time(lambda: mandelbrot(counts, *window, args.limit, over=counts.shape), ga.synchronize)
    print(f"{counts.device}: {seconds * 1e3:.3f} ms; the area is about {9 * float(ga.mean(counts == args.limit)):.3f}")
    if str(counts.device).startswith("cuda"):
        race(counts, seconds, window, args.limit)
    if args.picture:
        from matplotlib.image import imsave

        imsave(args.picture, ga.log(counts + 1).get(), cmap="magma")


if __name__ == "__main__":
    main()
