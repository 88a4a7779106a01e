"""Runs too long for CI, on the current device: `python tests/long_runs.py`. Fails if memory grows."""

import sys
from collections.abc import Iterator

import numpy as np

import garray as ga
from garray._record.tapes import tape_of

STEPS, SHAPES, MARKS = 1_000_000, 10_000, 10


def steps_with_no_read() -> Iterator[int]:
    x, table = ga.zeros(16, np.float32), ga.asarray(np.ones((4, 16), np.float32))
    for step in range(1, STEPS + 1):
        x += table[0] * (step % 4)
        yield step
    assert x.tolist() == [1.5 * STEPS] * 16


def a_new_shape_each_time() -> Iterator[int]:
    last = ga.array([-1])
    for n in range(1, SHAPES + 1):
        x = ga.arange(n) * 2
        assert int(x.sum() + x[last][0]) == (n + 2) * (n - 1)
        yield n


def watch(run: Iterator[int], length: int) -> None:
    """Print the peaks of each tenth of a run. Caches fill and are emptied, so it is peaks that must not rise."""
    print(f"{'done':>9} {'pending':>8} {'objects':>9} {'in use':>9} {'cached':>9} {'compilations':>12} {'plans':>6}")
    peaks = np.zeros((MARKS, 6), int)
    for done in run:
        row = peaks[(done - 1) * MARKS // length]
        if done % (length // 1000 + 1) == 0:
            now = ga.stats()
            sample = now.pending, sys.getallocatedblocks(), now.bytes_in_use, now.bytes_cached, now.compilations
            np.maximum(row, (*sample, tape_of(None).backlog.plans.made), out=row)
        if done % (length // MARKS) == 0:
            print("{:9,} {:8} {:9,} {:9,} {:9,} {:12} {:6}".format(done, *row), flush=True)
    assert peaks[MARKS // 2 :, 1].max() <= 1.05 * peaks[: MARKS // 2, 1].max()


if __name__ == "__main__":
    print(ga.device())
    watch(steps_with_no_read(), STEPS)
    watch(a_new_shape_each_time(), SHAPES)
