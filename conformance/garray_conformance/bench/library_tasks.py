"""The `libraries` group: transforms and solvers, which CUDA has from its libraries and OpenCL from our own kernels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from garray_conformance.bench.workloads import Array, Arrays, Workload, normal

_Inputs = Callable[[np.random.Generator, float], Arrays]


def _signals(*shape: int, real: bool = False) -> _Inputs:
    """The first axis is scaled."""

    def inputs(rng: np.random.Generator, scale: float) -> Arrays:
        parts = normal(rng, max(1, shape[0] * scale), *shape[1:], 2 - real)
        return ((parts if real else parts.view(np.complex64))[..., 0],)

    return inputs


def _systems(batch: float, side: int, definite: bool = False) -> _Inputs:
    """Well conditioned. A stack is scaled in number, and one matrix in its elements."""

    def inputs(rng: np.random.Generator, scale: float) -> Arrays:
        stack, n = ((max(1, batch * scale),), side) if batch > 1 else ((), int(side * scale**0.5))
        noise, identity = normal(rng, *stack, n, n) / (8 * n**0.5), np.eye(n, dtype=np.float32)
        a = identity + noise + noise.mT if definite else identity[rng.permutation(n)] + noise
        return a, normal(rng, *stack, n, 1)

    return inputs


def _transform(name: str, inputs: _Inputs) -> Workload:
    return Workload("libraries", inputs, lambda xp, x: (getattr(xp.fft, name)(x),))


def _of_matrices(name: str, inputs: _Inputs) -> Workload:
    return Workload("libraries", inputs, lambda xp, a, b: (getattr(xp.linalg, name)(a),))


def solve(xp: Any, a: Array, b: Array) -> Arrays:
    return (xp.linalg.solve(a, b),)


def qr(xp: Any, a: Array, b: Array) -> Arrays:
    """A column of Q and a row of R may both have the other sign, so their product is compared."""
    q, r = xp.linalg.qr(a)
    return (q @ (r @ b),)


def solve_in_a_loop(xp: Any, a: Array, b: Array) -> Arrays:
    for _ in range(100):
        b = xp.linalg.solve(a, b)
    return (b,)


def _rotation(rng: np.random.Generator, scale: float) -> Arrays:
    return np.linalg.qr(normal(rng, 4, 4)).Q, normal(rng, 4)


_LARGE, _TINY = _systems(1, 4096), _systems(1e6, 4)

LIBRARY_TASKS: dict[str, Workload] = {
    "fft_rows": _transform("fft", _signals(2**14, 1024)),
    "fft_rows_of_1000": _transform("fft", _signals(2**14, 1000)),
    "fft_rows_of_8192": _transform("fft", _signals(2**11, 8192)),
    "fft_prime_rows": _transform("fft", _signals(2**13, 1009)),
    "fft_long": _transform("fft", _signals(2**24)),
    "fft_2d": _transform("fft2", _signals(4096, 4096)),
    "rfft_rows": _transform("rfft", _signals(2**15, 1024, real=True)),
    "solve_large": Workload("libraries", _LARGE, solve),
    "solve_stack_of_4": Workload("libraries", _TINY, solve),
    "solve_stack_of_64": Workload("libraries", _systems(4096, 64), solve),
    "solve_in_a_loop": Workload("libraries", _rotation, solve_in_a_loop, operations=100, turns=9),
    "inv_large": _of_matrices("inv", _systems(1, 2048)),
    "det_stack_of_4": _of_matrices("det", _TINY),
    "cholesky_large": _of_matrices("cholesky", _systems(1, 4096, definite=True)),
    "qr_large": Workload("libraries", _systems(1, 1024), qr),
}
