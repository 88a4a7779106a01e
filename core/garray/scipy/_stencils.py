"""Windows that slide over an array: they are combinations of shifted views, which fuse into one kernel."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import garray as ga
from garray.scipy._arguments import along, constant

Array = ga.garray

MOST_UNROLLED = 29
"""Up to this many taps are written out. More become a reduction, whose kernel is the same for any number."""


def shifted(x: Array, window: Sequence[int], place: Sequence[int]) -> Array:
    """The element at one place in each window."""
    return x[tuple([slice(k, n - size + 1 + k) for n, size, k in zip(x.shape, window, place)])]


def windows(x: Array, window: Sequence[int]) -> tuple[Array, tuple[int, ...]]:
    """Every window, with its axes last, and which axes those are."""
    sizes = [n - size + 1 for n, size in zip(x.shape, window)]
    return ga.lib.stride_tricks.as_strided(x, (*sizes, *window), x.strides * 2), tuple(range(x.ndim, 2 * x.ndim))


def on_axis(values: NDArray[Any], axis: int, rank: int) -> NDArray[Any]:
    return values.reshape([-1 if other == axis else 1 for other in range(rank)])


def weighted_sum(
    x: Array, weights: NDArray[Any], dtype: np.dtype[Any], skip_zeros: bool = False, in_order: bool = False
) -> Array:
    """The sum in `dtype` of each window times the weights. `in_order` adds one product at a time, in C order."""
    used = weights != 0 if skip_zeros and weights.any() else np.ones(weights.shape, bool)
    if in_order or used.sum() <= MOST_UNROLLED:
        places = np.argwhere(used).tolist()
        terms = (cast(shifted(x, weights.shape, at), dtype) * w for at, w in zip(places, weights[used].tolist()))
        return functools.reduce(ga.add, terms)
    return sum_of_products(x, constant(weights, dtype), skip_zeros and not used.all())


def sum_of_products(x: Array, weights: Array, skip_zeros: bool = False) -> Array:
    """The same, for weights on the device, in their dtype. A zero that is skipped does not turn infinity into NaN."""
    views, axes = windows(x, weights.shape)
    products = cast(views, weights.dtype) * weights
    if skip_zeros and x.dtype.kind in "fc":
        products = ga.where(weights != 0, products, 0)
    return products.sum(axes, weights.dtype)


def cast(x: Array, dtype: np.dtype[Any]) -> Array:
    return x if x.dtype == dtype else x.astype(dtype)


def fold_runs(op: Callable[..., Array], x: Array, size: int, axis: int, dtype: np.dtype[Any]) -> Array:
    """Add, or take the extreme of, each run of `size` along an axis. A long run is made of shorter ones."""
    count = x.shape[axis] - size + 1
    if size > MOST_UNROLLED:
        part = math.isqrt(size)
        parts, whole = fold_runs(op, x, part, axis, dtype), size // part
        total = _fold_strided(op, parts, count, whole, part, axis, dtype)
        rest = x[along(axis, slice(whole * part, None))]
        return op(total, fold_runs(op, rest, size % part, axis, dtype)) if size % part else total
    return _fold_strided(op, x, count, size, 1, axis, dtype)


def _fold_strided(op: Any, x: Array, count: int, terms: int, step: int, axis: int, dtype: np.dtype[Any]) -> Array:
    views = (cast(x[along(axis, slice(k * step, k * step + count))], dtype) for k in range(terms))
    return functools.reduce(op, views)
