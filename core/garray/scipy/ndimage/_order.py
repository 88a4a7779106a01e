"""Filters that choose an element of each window by its rank."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import garray as ga
from garray.scipy._arguments import axes_of, axis_of, constant, integer, number, on_host
from garray.scipy._core import Elementwise, Value, orders_of
from garray.scipy._host import accept, or_scipy
from garray.scipy._margins import extended
from garray.scipy._stencils import fold_runs, shifted, windows
from garray.scipy.ndimage._conventions import (
    Array,
    Output,
    Pass,
    fill_value,
    holds,
    image,
    in_passes,
    margins,
    mirrored,
    mode_of,
    one_each,
    placed,
)

__all__ = [
    *("minimum_filter", "maximum_filter", "minimum_filter1d", "maximum_filter1d"),
    *("median_filter", "rank_filter", "percentile_filter"),
]

_MOST_OPERANDS = 27


def extreme_of(op: Any, x: Array, footprint: NDArray[Any], heights: NDArray[Any] | None = None) -> Array:
    """`op`, which is `minimum` or `maximum`, over the footprint of each window, after adding any heights."""
    if heights is None and footprint.all() and footprint.size > _MOST_OPERANDS:
        for axis, size in enumerate(footprint.shape):
            x = fold_runs(op, x, size, axis, x.dtype)
        return x
    if heights is None and footprint.sum() <= _MOST_OPERANDS:
        return functools.reduce(op, (shifted(x, footprint.shape, at) for at in np.argwhere(footprint).tolist())).copy()
    views, axes = windows(x, footprint.shape)
    views = views if heights is None else views + constant(heights, x.dtype)
    return op.reduce(ga.where(constant(footprint, bool), views, neutral(op, x.dtype)), axes)


def neutral(op: Any, dtype: np.dtype[Any]) -> Any:
    """The value that `minimum` or `maximum` never prefers."""
    if dtype.kind in "iu":
        return np.iinfo(dtype).max if op is ga.minimum else np.iinfo(dtype).min
    return op is ga.minimum if dtype.kind == "b" else np.inf if op is ga.minimum else -np.inf


def ordered(input: Any) -> Array:
    """An image with no NaN. What SciPy chooses from a window with one rests on the order of its comparisons."""
    x = image(input)
    accept(x.dtype.kind != "f" or not ga.isnan(x).any(), "NaN")
    return x


def _start(x: Array, output: Any, cval: Any, mode: Any) -> tuple[Output, complex]:
    fill = fill_value(cval, x) if "constant" in (mode if isinstance(mode, list | tuple) else [mode]) else 0
    out = Output(output, x.dtype, x.shape, "biuf" if x.dtype.kind == "b" else "iuf")
    accept(holds(x.dtype, fill) and holds(out.dtype, fill), "a cval that the dtype cannot hold")
    accept(not np.isnan(fill), "NaN")
    return out, fill


def _run(op: Any, axis: int, size: int, mode: Any, origin: Any, mirror: bool = False) -> Pass:
    widths = margins(size, origin)
    return Pass(
        axis, widths[::-1] if mirror else widths, mode_of(mode), lambda x: fold_runs(op, x, size, axis, x.dtype)
    )


def extreme_filter(
    op: Any,
    x: Array,
    size: Any,
    footprint: Any,
    structure: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
    mirror: bool = False,
) -> Array:
    """A minimum or a maximum filter. With `mirror` and any `structure`, the latter is a dilation."""
    out, fill = _start(x, output, cval, mode)
    chosen = axes_of(axes, x.ndim)
    accept(size is None or footprint is None, "both a size and a footprint")
    heights = None if structure is None else on_host(structure, float)
    mask = None if heights is None else np.ones(heights.shape, bool)
    mask = mask if footprint is None else on_host(footprint, bool)
    if mask is None or (heights is None and mask.size and mask.all()):
        accept(size is not None or mask is not None, "no size")
        each = zip(chosen, *(one_each(v, len(chosen)) for v in (size if mask is None else mask.shape, mode, origin)))
        passes = [_run(op, axis, integer(n), m, o, mirror) for axis, n, m, o in each if n > 1]
        return out.deliver(in_passes(x, passes, fill, out, x.dtype), x)
    accept(mask.any(), "an empty footprint")
    if heights is not None:
        accept(heights.shape == mask.shape and len(chosen) == x.ndim, "a structure of that shape")
        accept(np.isfinite(heights).all(), "a structure with NaN or infinity")
        is_wide = x.dtype.kind == "i" and x.itemsize >= 4 and (heights == heights.round()).all()
        accept(x.dtype.kind == "f" or is_wide, f"a structure and dtype {x.dtype}")
        heights = np.flip(heights) if mirror else -heights
    mask, widths = placed(mask, origin, chosen, x.ndim)
    mask, widths = mirrored(mask, widths) if mirror else (mask, widths)
    mode = mode_of(mode)
    return out.deliver(extreme_of(op, extended(x, widths, mode, fill), mask, heights) if x.size else x, x)


def _exchanges(count: int) -> Iterator[tuple[int, int]]:
    """Batcher's merge exchange (Knuth, The Art of Computer Programming, 5.2.2, Algorithm M)."""
    top = p = 1 << (count - 1).bit_length() - 1
    while p:
        q, r, d = top, 0, p
        while d:
            yield from ((i, i + d) for i in range(count - d) if i & p == r)
            q, r, d = q // 2, p, q - p
        p //= 2


@functools.lru_cache(maxsize=64)
def _network(count: int, rank: int) -> Elementwise:
    """A sorting network. The exchanges that the rank does not depend on are dropped with their unused values."""

    def select(*given: Value) -> Value:
        values = list(given)
        for i, j in _exchanges(count):
            a, b = values[i], values[j]
            values[i], values[j] = (a < b).where(a, b), (b < a).where(a, b)
        return values[rank]

    return Elementwise(f"rank {rank} of {count}", select)


def _by_bisection(x: Array, footprint: NDArray[Any], rank: int) -> Array:
    """Find the answer's bits from the top, by counting the elements below each guess. No window is ever stored."""
    if orders_of(x):  # bits have no gradient, so take the answer from the elements that equal it
        views, axes = windows(x, footprint.shape)
        found = _by_bisection(ga.stop_gradient(x), footprint, rank)[(..., *[None] * x.ndim)]
        return ga.where((views == found) & constant(footprint, bool), views, -np.inf).max(axes)
    signed, unsigned = np.dtype(f"i{x.itemsize}"), np.dtype(f"u{x.itemsize}")
    bits = 1 if x.dtype.kind == "b" else 8 * x.itemsize
    top = 1 << bits - 1 if x.dtype.kind in "if" else 0

    def reordered(raw: Array) -> Array:
        """Between a float's bits and a signed integer in the same order, either way."""
        return ga.where(raw < 0, raw ^ (top - 1), raw) if x.dtype.kind == "f" else raw

    views, axes = windows(reordered(x.view(signed)).view(unsigned) ^ top, footprint.shape)
    found = ga.zeros(views.shape[: x.ndim], unsigned)
    for bit in reversed(range(bits)):
        guess = found | 1 << bit
        below = (views < guess[(..., *[None] * x.ndim)]) & constant(footprint, bool)
        found = ga.where(below.sum(axes, np.int32) <= rank, guess, found)
    return reordered((found ^ top).view(signed)).view(x.dtype)


def _ranked(
    choose: Any, input: Any, size: Any, footprint: Any, output: Any, mode: Any, cval: Any, origin: Any, axes: Any
) -> Array:
    """`choose` gives the rank from the number of elements in the footprint."""
    mode = mode_of(mode.removeprefix("grid-") if mode in ("grid-wrap", "grid-constant") else mode)
    x = ordered(input)
    out, fill = _start(x, output, cval, mode)
    chosen = axes_of(axes, x.ndim)
    accept((size is None) != (footprint is None), "both a size and a footprint, or neither")
    sizes = [] if size is None else [integer(n) for n in one_each(size, len(chosen))]
    mask = np.ones(sizes, bool) if footprint is None else on_host(footprint, bool)
    mask, widths = placed(mask, origin, chosen, x.ndim)
    # In one dimension SciPy has other code, which ignores gaps and has its own idea of a far margin.
    accept(x.ndim > 1 or (mask.all() and not 0 < x.size < mask.size), "that footprint in one dimension")
    count = int(mask.sum())
    accept(-count <= choose(count) < count, "that rank")
    rank = choose(count) % count
    if not x.size:
        return out.deliver(x, x)
    padded = extended(x, widths, mode, fill)
    if rank in (0, count - 1):
        return out.deliver(extreme_of(ga.maximum if rank else ga.minimum, padded, mask))
    if count > _MOST_OPERANDS:
        return out.deliver(_by_bisection(padded, mask, rank))
    return out.deliver(_network(count, rank)(*(shifted(padded, mask.shape, at) for at in np.argwhere(mask).tolist())))


@or_scipy
def minimum_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The least element of each window."""
    return extreme_filter(ga.minimum, ordered(input), size, footprint, None, output, mode, cval, origin, axes)


@or_scipy
def maximum_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The greatest element of each window."""
    return extreme_filter(ga.maximum, ordered(input), size, footprint, None, output, mode, cval, origin, axes)


def _one_axis(op: Any, input: Any, size: int, axis: int, output: Any, mode: Any, cval: Any, origin: int) -> Array:
    x = ordered(input)
    out, fill = _start(x, output, cval, mode)
    passes = [_run(op, axis_of(axis, x.ndim), integer(size), mode, origin)]
    return out.deliver(in_passes(x, passes if size > 1 else [], fill, out, x.dtype), x)


@or_scipy
def minimum_filter1d(
    input: Any, size: int, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, origin: int = 0
) -> Array:
    """The least element of each run along one axis."""
    return _one_axis(ga.minimum, input, size, axis, output, mode, cval, origin)


@or_scipy
def maximum_filter1d(
    input: Any, size: int, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, origin: int = 0
) -> Array:
    """The greatest element of each run along one axis."""
    return _one_axis(ga.maximum, input, size, axis, output, mode, cval, origin)


@or_scipy
def median_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The middle element of each window, or the higher of the two."""
    return _ranked(lambda count: count // 2, input, size, footprint, output, mode, cval, origin, axes)


@or_scipy
def rank_filter(
    input: Any,
    rank: int,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The element of each window that would be at index `rank` if it were sorted."""
    return _ranked(lambda _: integer(rank), input, size, footprint, output, mode, cval, origin, axes)


@or_scipy
def percentile_filter(
    input: Any,
    percentile: float,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The element at a percentile of each window."""
    share = number(percentile)
    accept(-100 <= share <= 100, "that percentile")
    share += 100 * (share < 0)
    return _ranked(lambda n: min(int(n * share / 100), n - 1), input, size, footprint, output, mode, cval, origin, axes)
