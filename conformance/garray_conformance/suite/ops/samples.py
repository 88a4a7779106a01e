"""Values to test with, and the parameters that tests share."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pytest

from garray.backend import DTYPES
from garray_conformance.suite.ops.expected import Array, DType

NAMES = tuple(dtype.name for dtype in DTYPES)
COMPUTED = tuple(name for name in NAMES if name != "float16")
"""The dtypes that kernels do arithmetic in."""
INEXACT = ("float32", "float64", "complex64", "complex128")
WIDEST = ("bool", "int64", "uint64", "float64", "complex128")
"""One dtype of each kind. `--quick` runs each op on these at a large size."""
STRIDED_IF_QUICK = ("bool", "int16", "uint16", "float32", "complex64")
"""One of each kind, which `--quick` runs each op on through a stride."""
LONG = 66_029
"""A prime above 2**16, where counters of 16 bits and some axes of a GPU's grid end."""


def param(*values: Any, quick: bool = True) -> Any:
    return pytest.param(*values, marks=() if quick else pytest.mark.thorough)


def dtypes(names: Iterable[str] = NAMES, quick: Sequence[str] = NAMES) -> pytest.MarkDecorator:
    return pytest.mark.parametrize("dtype", [param(name, quick=name in quick) for name in names], indirect=True)


def join(real: Array, imag: Array, dtype: DType) -> Array:
    """Complex numbers from their parts. Arithmetic would spoil infinities and signed zeros."""
    values = np.empty(np.broadcast_shapes(real.shape, imag.shape), dtype)
    values.real, values.imag = real, imag
    return values


def specials(dtype: DType) -> Array:
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits, bits = np.iinfo(dtype), 8 * dtype.itemsize
        sizes = [0, 1, 2, 3, 7, 12, bits - 1, bits, bits + 1, 31, 32, 64, 127, 255, 256, 2049, 65519, 65520, 2**24 + 1]
        # The last two round differently if they pass through a double on the way to a float.
        sizes += [2**31, 2**32, 2**32 + 1, 2**53 + 1, 2**60 + 2**36 + 1, 2**63 + 2**39 + 1]
        edges = {limits.min, limits.min + 1, limits.max - 1, limits.max, *sizes, *(-n for n in sizes)}
        return np.array(sorted(n for n in edges if limits.min <= n <= limits.max), dtype)
    facts = np.finfo(dtype)
    if dtype.kind == "c":
        parts = np.array([0, 0.5, 1, 2, facts.eps, facts.smallest_normal * 4, 100, facts.max / 4, np.inf], facts.dtype)
        parts = np.concatenate([parts, -parts, [np.nan]], dtype=facts.dtype)
        return join(parts[:, None], parts, dtype).ravel()
    small = [0, facts.smallest_subnormal, facts.smallest_normal / 2, facts.smallest_normal, facts.eps, 0.1]
    middling = [0.5 - facts.eps / 4, 0.5, 1 - facts.epsneg, 1, 1 + facts.eps, 1.5, np.pi / 2, 2, 2.5, 3, np.pi, 7, 10]
    overflow = np.log(facts.max)
    large = [overflow - 0.01, overflow + 0.5, overflow + 12, 1 / facts.eps + 1, np.sqrt(facts.max) * 2, facts.max]
    positive = np.array([*small, *middling, *large, np.inf, np.nan], dtype)
    return np.concatenate([positive, -positive])


def ordinary(dtype: DType, shape: int | tuple[int, ...], seed: int = 0) -> Array:
    """Random values: all of an integer's range, or floats near 1."""
    random = np.random.default_rng(seed)
    if dtype.kind == "b":
        return np.asarray(random.random(shape) < 0.5)
    if dtype.kind in "iu":
        return np.asarray(random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True))
    real, imag = np.asarray(random.standard_normal(shape)), np.asarray(random.standard_normal(shape))
    return join(real, imag, dtype) if dtype.kind == "c" else real.astype(dtype)


def whole(dtype: DType, shape: int | tuple[int, ...], seed: int = 0) -> Array:
    """Small whole numbers, none zero, whose sums are exact in any order. Many are equal."""
    if dtype.kind == "b":
        return ordinary(dtype, shape, seed)
    random = np.random.default_rng(seed)
    real, imag = (np.asarray(random.choice(np.array([-3, -2, -1, 1, 2, 3], np.int8), shape)) for _ in range(2))
    return join(real, imag, dtype) if dtype.kind == "c" else real.astype(dtype)


def finer(values: Array, seed: int = 0) -> Array:
    """In double precision, with parts added that a single would lose. Sums of `whole` numbers stay exact."""
    if values.dtype not in (np.float64, np.complex128):
        return values
    return values + whole(values.dtype, values.shape, seed + 7) / 2**29


def factors(dtype: DType, shape: tuple[int, ...]) -> Array:
    """Numbers whose products are exact in any order, and change if any one is left out."""
    if dtype.kind == "b":
        return np.random.default_rng(1).random(shape) < 0.9
    if dtype.kind in "iu":
        return ordinary(dtype, shape) | dtype.type(3)
    random = np.random.default_rng(1)
    values = random.choice(np.array([-1, 1j, -1j] if dtype.kind == "c" else [-1], dtype), shape)
    values.flat[random.integers(values.size, size=30)] *= random.choice([2, -0.5], 30).astype(dtype)
    if np.finfo(dtype).bits == 64:
        values.flat[0] *= 1 + 2**-40
    return values


@functools.cache
def pairs(dtype: DType) -> tuple[Array, Array]:
    """Arguments for scalar ops: special values against each other, then random ones of several sizes."""
    edge, random = specials(dtype), np.random.default_rng(2)
    if dtype.kind == "c":
        first, second = np.tile(edge, 5), np.concatenate([edge, edge.conj(), *map(random.permutation, [edge] * 3)])
    else:
        first, second = np.repeat(edge, edge.size), np.tile(edge, edge.size)
    x, y = (np.concatenate([start, _spread(dtype, seed)]) for seed, start in enumerate([first, second]))
    odd = slice(1 - x.size % 2, None)
    return x[::-1][odd][::-1], y[::-1][odd][::-1]


def _spread(dtype: DType, seed: int) -> Array:
    values, random = ordinary(dtype, (4, 256), seed), np.random.default_rng(seed + 10)
    if dtype.kind in "iu":
        values[1:3] >>= random.integers(8 * dtype.itemsize, size=(2, 256)).astype(dtype)
        values[3] %= 16
    elif dtype.kind in "fc":
        reach = np.finfo(dtype).maxexp - 4
        values[1] *= 10
        values[2] *= np.exp2(random.uniform(-12, 12, 256)).astype(dtype)
        values[3] *= np.exp2(random.uniform(-reach, reach, 256)).astype(dtype)
    return values.ravel()
