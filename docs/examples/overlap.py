"""Time a loop that uploads a batch and computes on it, against its uploads alone and its computing alone."""

import argparse
import time
from collections.abc import Callable

import numpy as np

import garray as ga


def seconds_a_step(step: Callable[[], object], steps: int) -> float:
    """The best of three runs, after one that compiles and fills the pools."""
    times = []
    for _ in range(4):
        ga.synchronize()
        start = time.perf_counter()
        for _ in range(steps):
            step()
            ga.flush()
        ga.synchronize()
        times.append((time.perf_counter() - start) / steps)
    return min(times[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=16384, help="of 4 kB each, in a batch")
    parser.add_argument("--steps", type=int, default=30)
    options = parser.parse_args()

    rng = np.random.default_rng(0)
    batch = rng.standard_normal((options.rows, 1024), np.float32)
    weights = ga.asarray(rng.standard_normal((1024, 1024), np.float32) / 32)
    resident, total = ga.asarray(batch), ga.zeros(1024)

    def compute(x: ga.garray, layers: int) -> None:
        for _ in range(layers):
            x = ga.tanh(x @ weights)
        total[...] += x.sum(axis=0)

    upload = seconds_a_step(lambda: ga.asarray(batch), options.steps)
    layer = seconds_a_step(lambda: compute(resident, 4), options.steps) / 4
    layers = max(1, round(upload / layer))
    total[...] = 0
    alone = seconds_a_step(lambda: compute(resident, layers), options.steps)
    expected = total.get()
    total[...] = 0
    both = seconds_a_step(lambda: compute(ga.asarray(batch), layers), options.steps)
    np.testing.assert_array_equal(total.get(), expected)

    print(f"{ga.device()} ({ga.device().info.name}), batches of {batch.nbytes / 2**20:g} MiB, {layers} layers")
    print(f"upload {upload * 1e3:.2f} ms, compute {alone * 1e3:.2f} ms, both {both * 1e3:.2f} ms")
    print(f"both / the longer alone = {both / max(upload, alone):.2f}")


if __name__ == "__main__":
    main()
