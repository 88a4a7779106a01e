"""Every row of the benchmark: the reference workloads, awkward variants of them, and probes of overheads."""

from __future__ import annotations

import math
from importlib.util import find_spec
from typing import Any

import numpy as np

from garray_conformance.bench.gradient_tasks import GRADIENT_TASKS
from garray_conformance.bench.idioms import IDIOMS
from garray_conformance.bench.library_tasks import LIBRARY_TASKS
from garray_conformance.bench.scipy_tasks import TASKS
from garray_conformance.bench.sweep import SWEEP
from garray_conformance.bench.workloads import (
    WORKLOADS,
    Array,
    Arrays,
    Workload,
    black_scholes,
    layer_norm,
    normal,
    softmax,
    uniform,
)


def unaligned_views(xp: Any, a: Array, b: Array) -> Arrays:
    return (2 * a[1:-2] + b[3:] * a[:-3],)


def standardise_columns(xp: Any, x: Array) -> Arrays:
    centred = x - xp.mean(x, axis=0, keepdims=True)
    return (centred / xp.sqrt(xp.mean(centred * centred, axis=0, keepdims=True)),)


def unit_vectors(xp: Any, x: Array) -> Arrays:
    return (x / xp.sqrt(xp.sum(x * x, axis=1, keepdims=True)),)


def laplacian_3d(xp: Any, u: Array) -> Arrays:
    i = slice(1, -1)
    return (u[:-2, i, i] + u[2:, i, i] + u[i, :-2, i] + u[i, 2:, i] + u[i, i, :-2] + u[i, i, 2:] - 6 * u[i, i, i],)


def cross_entropy(xp: Any, logits: Array, labels: Array) -> Arrays:
    shifted = logits - xp.max(logits, axis=1, keepdims=True)
    log_softmax = shifted - xp.log(xp.sum(xp.exp(shifted), axis=1, keepdims=True))
    return (-xp.mean(log_softmax[xp.arange(labels.shape[0]), labels]),)


def dense_layer(xp: Any, x: Array, weight: Array, bias: Array) -> Arrays:
    return (xp.tanh(x @ weight + bias),)


def kernel_density(xp: Any, points: Array, samples: Array) -> Arrays:
    bandwidth = 0.3
    z = (points[:, None] - samples[None, :]) / bandwidth
    return (xp.mean(xp.exp(-0.5 * z**2), axis=1) / (bandwidth * math.sqrt(2 * math.pi)),)


def logistic_loss(xp: Any, score: Array, label: Array) -> Arrays:
    p = 1 / (1 + xp.exp(-score))
    return (-xp.mean(label * xp.log(p) + (1 - label) * xp.log(1 - p)),)


def cosine_similarity(xp: Any, a: Array, b: Array) -> Arrays:
    return (xp.sum(a * b, axis=1) / xp.sqrt(xp.sum(a * a, axis=1) * xp.sum(b * b, axis=1)),)


def column_skewness(xp: Any, x: Array) -> Arrays:
    centred = x - xp.mean(x, axis=0)
    return (xp.mean(centred**3, axis=0) / xp.mean(centred**2, axis=0) ** 1.5,)


def chain_of_ten(xp: Any, x: Array, y: Array) -> Arrays:
    for _ in range(5):
        x = x * y + 0.5
    return (x,)


def _relaxation(steps: int) -> Workload:
    def run(xp: Any, x: Array, y: Array) -> Arrays:
        for step in range(steps):
            x = 0.5 * x + y * (1 + step / steps)
        return (x,)

    return Workload("growth", _small_pair, run, turns=9)


def _prefixes(sizes: int) -> Workload:
    """5,000 steps, each with a read, on so many different sizes. No cache of exact sizes holds 5,000."""

    def run(xp: Any, x: Array, y: Array) -> Arrays:
        top = -math.inf
        for step in range(5000):
            n = 5500 - step % sizes if sizes > 1 else 3000
            top = max(top, float(xp.max((x[:n] * y[:n] + 1) * x[:n] - 2)))
        return (xp.full(1, top, x.dtype),)

    return Workload("growth", lambda r, s: (uniform(r, 5500), uniform(r, 5500)), run, turns=3)


def _options(rng: np.random.Generator, count: float) -> Arrays:
    return 5 + 25 * uniform(rng, count), 1 + 99 * uniform(rng, count), 0.25 + 9 * uniform(rng, count)


def _small_pair(rng: np.random.Generator, scale: float) -> Arrays:
    return uniform(rng, 1000), uniform(rng, 1000)


def _odd(size: float) -> int:
    return int(size) | 1


def _doubles(*arrays: Array) -> Arrays:
    return tuple(array.astype(np.float64) for array in arrays)


CATALOGUE: dict[str, Workload] = {
    **WORKLOADS,
    **IDIOMS,
    "odd_black_scholes": Workload("variants", lambda r, s: _options(r, _odd(2e7 * s)), black_scholes),
    "odd_softmax": Workload("variants", lambda r, s: (normal(r, _odd(30_000 * s), 1001),), softmax),
    "unaligned_views": Workload("variants", lambda r, s: (normal(r, 2**25 * s), normal(r, 2**25 * s)), unaligned_views),
    "short_softmax": Workload("variants", lambda r, s: (normal(r, 3e6 * s, 10),), softmax),
    "short_layer_norm": Workload(
        "variants", lambda r, s: (normal(r, 2**19 * s, 64), normal(r, 64), normal(r, 64)), layer_norm
    ),
    "long_softmax": Workload("variants", lambda r, s: (normal(r, 64, 500_000 * s),), softmax),
    "unit_vectors": Workload("variants", lambda r, s: (normal(r, 1e7 * s, 3),), unit_vectors),
    "tall_columns": Workload("variants", lambda r, s: (uniform(r, 2**22 * s, 8),), standardise_columns, widen=True),
    "wide_columns": Workload("variants", lambda r, s: (normal(r, 8, 2**22 * s),), lambda xp, a: (xp.sum(a, axis=0),)),
    "laplacian_3d": Workload("variants", lambda r, s: (normal(r, *[322 * s ** (1 / 3)] * 3),), laplacian_3d),
    "float64_black_scholes": Workload("variants", lambda r, s: _doubles(*_options(r, 1e7 * s)), black_scholes),
    "float64_softmax": Workload("variants", lambda r, s: _doubles(normal(r, 8192 * s, 2048)), softmax),
    "cross_entropy": Workload(
        "variants", lambda r, s: (normal(r, 2**15 * s, 1000), r.integers(1000, size=int(2**15 * s))), cross_entropy
    ),
    "dense_layer": Workload(
        "variants", lambda r, s: (normal(r, 2**17 * s, 64), normal(r, 64, 256) / 8, normal(r, 256)), dense_layer
    ),
    "kernel_density": Workload(
        "variants", lambda r, s: (normal(r, 10_000 * s**0.5), normal(r, 30_000 * s**0.5)), kernel_density
    ),
    "logistic_loss": Workload(
        "variants", lambda r, s: (normal(r, 3e7 * s), uniform(r, 3e7 * s).round()), logistic_loss
    ),
    "cosine_similarity": Workload(
        "variants", lambda r, s: (normal(r, 1e6 * s, 25), normal(r, 1e6 * s, 25)), cosine_similarity
    ),
    "column_skewness": Workload("variants", lambda r, s: (uniform(r, 3e6 * s, 13) ** 2,), column_skewness, widen=True),
    "per_operation": Workload("host", _small_pair, chain_of_ten, operations=10, turns=9),
    "operation_and_read": Workload("host", _small_pair, lambda xp, x, y: (x + y,), reads=True, turns=9),
    # A short program, so that the time is the kernel's at both sizes, and not the host's.
    "elements_1x": Workload("growth", lambda r, s: (normal(r, 8192 * s, 4096),), softmax),
    "elements_10x": Workload("growth", lambda r, s: (normal(r, 81_920 * s, 4096),), softmax),
    "steps_1x": _relaxation(1_000),
    "steps_10x": _relaxation(10_000),
    "one_size": _prefixes(1),
    "new_sizes": _prefixes(5000),
    **LIBRARY_TASKS,
    **(TASKS if find_spec("scipy") else {}),
    **GRADIENT_TASKS,
    **SWEEP,
}
