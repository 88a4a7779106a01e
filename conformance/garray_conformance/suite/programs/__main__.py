"""Run a range of random programs on the current device: `python -m garray_conformance.suite.programs 0 100000`."""

import argparse
import sys

import garray as ga
from garray_conformance.suite.programs.harness import check


def main() -> int:
    parser = argparse.ArgumentParser(description="Hold random programs to NumPy's results, fused and unfused.")
    parser.add_argument("start", type=int, help="the first seed")
    parser.add_argument("stop", type=int, help="one past the last seed")
    parser.add_argument("--fused-only", action="store_true", help="leave out the unfused run, and its kernels")
    parser.add_argument("--intruded", action="store_true", help="have a finalizer, a signal or a thread break in")
    options = parser.parse_args()
    failures = 0
    for done, seed in enumerate(range(options.start, options.stop), 1):
        try:
            check(seed, unfused=not options.fused_only, intruded=options.intruded)
        except AssertionError as failure:
            failures += 1
            print(failure, end="\n\n", flush=True)
        if done % 1000 == 0 or seed == options.stop - 1:
            counts = ga.stats()
            work = f"{counts.launches:,} launches, {counts.compilations:,} compilations"
            print(f"{ga.device()}: {done:,} programs, {failures} failed; {work}", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
