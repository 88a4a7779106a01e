"""Windows that slide over an array: extend it past its ends, then combine shifted views, which fuse into one kernel."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import garray as ga
from garray.scipy._arguments import along, constant
from garray.scipy._core import pick

Array = ga.garray
Widths = Sequence[tuple[int, int]]

MOST_UNROLLED = 29
"""Up to this many taps are written out. More become a reduction, whose kernel is the same for any number."""
_LONGEST_GATHERED = 2**14


def source_of(index: NDArray[Any], n: int, mode: str) -> NDArray[Any]:
    """The index that stands for each one beyond the ends, in `ndimage`'s terms. For "constant" it is `n`."""
    if mode == "constant":
        return np.where((index >= 0) & (index < n), index, n)
    if mode == "nearest" or n == 1:
        return index.clip(0, n - 1)
    if mode == "wrap":
        return index % n
    period = 2 * n if mode == "reflect" else 2 * n - 2
    return np.minimum(index % period, period - (mode == "reflect") - index % period)


def extended(x: Array, widths: Widths, mode: str | Sequence[str], cval: complex = 0) -> Array:
    """`x` with margins before and after each axis. `cval` must be a value of its dtype."""
    modes = [mode] * x.ndim if isinstance(mode, str) else mode
    axes = [axis for axis, width in enumerate(widths) if any(width)]
    if not axes:
        return x
    for axis in axes:
        if (n := x.shape[axis]) > _LONGEST_GATHERED:  # its indices would be as large as the data
            ends = np.arange(-widths[axis][0], 0), np.arange(n, n + widths[axis][1])
            before, after = (_gathered(x, [source_of(end, n, modes[axis])], axis, cval) for end in ends)
            rest = [(0, 0) if other == axis else width for other, width in enumerate(widths)]
            return extended(ga.concatenate([before, x, after], axis), rest, modes, cval)
    span = range(axes[0], axes[-1] + 1)
    sources = [_sources(x.shape[axis], *widths[axis], modes[axis]) for axis in span]
    return _gathered(x, sources, axes[0], cval)


@functools.lru_cache(maxsize=64)
def _sources(n: int, before: int, after: int, mode: str) -> NDArray[Any]:
    return source_of(np.arange(-before, n + after), n, mode).astype(np.uint32)


def _gathered(x: Array, sources: Sequence[NDArray[Any]], axis: int, cval: complex) -> Array:
    kind = np.uint32 if max(x.shape) < 2**32 else np.uint64
    indices = [constant(source.reshape(-1, *[1] * (len(sources) - 1 - k)), kind) for k, source in enumerate(sources)]
    result = pick(x, *indices, axis=axis)
    if cval:
        inside = functools.reduce(ga.logical_and, [index < n for index, n in zip(indices, x.shape[axis:])])
        result = ga.where(inside[(..., *[None] * (x.ndim - axis - len(sources)))], result, x.dtype.type(cval).item())
    return result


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
