"""Train a restricted Boltzmann machine in gnumpy's style. On a CUDA GPU, race the same loop in CuPy.

python docs/examples/gnumpy_rbm.py [--visible N] [--hidden N] [--batch N] [--batches N] [--epochs N]
"""

import argparse
import statistics
import time

import numpy as np

import garray as ga
import gnumpy as gpu

RATE, MOMENTUM = 0.05, 0.9


def gnumpy_epochs(data, initial, batch):
    """One step of contrastive divergence a batch. Yields each epoch's mean squared reconstruction error."""
    data, w = gpu.garray(data), gpu.garray(initial)
    visible, hidden = w.shape
    v_bias, h_bias = gpu.zeros(visible), gpu.zeros(hidden)
    dw, dv, dh = gpu.zeros(w.shape), gpu.zeros(visible), gpu.zeros(hidden)
    while True:
        error = 0.0
        for start in range(0, len(data), batch):
            v1 = data[start : start + batch]
            h1 = (gpu.dot(v1, w) + h_bias).logistic()
            sample = h1.rand() < h1
            v2 = (gpu.dot(sample, w.T) + v_bias).logistic()
            h2 = (gpu.dot(v2, w) + h_bias).logistic()
            dw *= MOMENTUM
            dv *= MOMENTUM
            dh *= MOMENTUM
            dw += gpu.dot(v1.T, h1) - gpu.dot(v2.T, h2)
            dv += v1.sum(0) - v2.sum(0)
            dh += h1.sum(0) - h2.sum(0)
            w += dw * (RATE / batch)
            v_bias += dv * (RATE / batch)
            h_bias += dh * (RATE / batch)
            error += ((v2 - v1) ** 2).sum()
        ga.synchronize()
        yield error / data.size


def cupy_epochs(data, initial, batch):
    """The same, line for line."""
    import cupy as cp
    from cupyx.scipy.special import expit

    data, w = cp.asarray(data), cp.asarray(initial)
    visible, hidden = w.shape
    v_bias, h_bias = cp.zeros(visible, cp.float32), cp.zeros(hidden, cp.float32)
    dw, dv, dh = cp.zeros_like(w), cp.zeros_like(v_bias), cp.zeros_like(h_bias)
    while True:
        error = 0.0
        for start in range(0, len(data), batch):
            v1 = data[start : start + batch]
            h1 = expit(cp.dot(v1, w) + h_bias)
            sample = (cp.random.rand(*h1.shape, dtype=cp.float32) < h1).astype(cp.float32)
            v2 = expit(cp.dot(sample, w.T) + v_bias)
            h2 = expit(cp.dot(v2, w) + h_bias)
            dw *= MOMENTUM
            dv *= MOMENTUM
            dh *= MOMENTUM
            dw += cp.dot(v1.T, h1) - cp.dot(v2.T, h2)
            dv += v1.sum(0) - v2.sum(0)
            dh += h1.sum(0) - h2.sum(0)
            w += dw * (RATE / batch)
            v_bias += dv * (RATE / batch)
            h_bias += dh * (RATE / batch)
            error += float(((v2 - v1) ** 2).sum())
        cp.cuda.Device().synchronize()
        yield error / data.size


def noisy_prototypes(cases, visible, random):
    prototypes = random.random((10, visible)) < 0.3
    flipped = random.random((cases, visible)) < 0.02
    return (prototypes[random.integers(10, size=cases)] ^ flipped).astype(np.float32)


def measure(runners, count, batches):
    """Each runner's median time for a batch. They take turns, so that a slow spell of the host's falls on all.

    The first epoch compiles, and is not timed.
    """
    errors = {name: [next(epochs)] for name, epochs in runners.items()}
    seconds = {name: [] for name in runners}
    for _ in range(count):
        for name, epochs in runners.items():
            start = time.perf_counter()
            errors[name].append(next(epochs))
            seconds[name].append((time.perf_counter() - start) / batches)
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    for name, median in medians.items():
        print(f"{name}: error {errors[name][0]:.4f} -> {errors[name][-1]:.4f}, {median * 1e6:,.0f} us a batch")
    return medians


def main():
    on_gpu = gpu.usingGpu()
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = {"visible": (784, 64), "hidden": (1024, 32), "batch": (128, 16), "batches": (100, 20), "epochs": (25, 3)}
    for name, (large, small) in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=large if on_gpu else small)
    size = parser.parse_args()

    random = np.random.default_rng(0)
    gpu.seed_rand(0)
    data = noisy_prototypes(size.batch * size.batches, size.visible, random)
    initial = 0.01 * random.standard_normal((size.visible, size.hidden), np.float32)
    print(f"{size.visible} x {size.hidden} units, batches of {size.batch}, on {ga.device()} ({ga.device().info.name})")
    runners = {"gnumpy": gnumpy_epochs(data, initial, size.batch)}
    if ga.device().backend == "cuda":
        runners["CuPy"] = cupy_epochs(data, initial, size.batch)
    seconds = measure(runners, size.epochs, size.batches)
    if "CuPy" in seconds:
        print(f"gnumpy runs at {seconds['CuPy'] / seconds['gnumpy']:.2f} times CuPy's speed")


if __name__ == "__main__":
    main()
