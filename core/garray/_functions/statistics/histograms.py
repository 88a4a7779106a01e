"""Counting values into bins."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.coercion import as_arrays, asarray, dtypes_among
from garray._array.dtypes import DType, default_float, narrowed, promote
from garray._array.instructions import counter, emit, recipe_for
from garray._array.known import MOST_KNOWN
from garray._array.transfer import through_host
from garray._array.views import reshaped
from garray._functions.arguments import BOOL, DOUBLE, cast, float_holding, guard, operand
from garray._functions.creation.ranges import linspace
from garray._functions.folding import accumulator
from garray._functions.logic.truth import isfinite
from garray._functions.manipulation.joining import stack
from garray._functions.mathematical import reductions
from garray._functions.mathematical.arithmetic import clip, where
from garray._functions.mathematical.floating import ceil, floor
from garray._functions.sorting import searchsorted
from garray._functions.statistics.totals import totals_of
from garray._plan.form import Shape
from garray._record.layout import Layout, new_layout
from garray._record.program import INT64, Program, Value
from garray._record.recipes import Recipe, Sizes
from garray.backend import settings

__all__ = ["bincount", "digitize", "histogram", "histogram2d", "histogramdd", "histogram_bin_edges"]

_FINITE_RANGE = guard(ValueError, "the autodetected range of a histogram is not finite")
_DISTINCT = guard(ValueError, "Too many bins for data range. Cannot create finite-sized bins.")
_NOT_MONOTONIC = "bins must be monotonic, and for a histogram increasing"
_MONOTONIC = guard(ValueError, _NOT_MONOTONIC)


def _flat(x: garray) -> garray:
    return reshaped(x, (x.size,))


def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> garray:
    """How often each non-negative integer occurs. The greatest is read, to give the result its shape."""
    values, *others = as_arrays(x) if weights is None else as_arrays(x, weights)
    if values.ndim != 1:
        raise ValueError(f"bincount takes a one-dimensional array, not one of shape {values.shape}")
    if values.dtype.kind not in "biu" and (values.size or isinstance(x, garray | np.ndarray)):
        raise TypeError(f"Cannot cast array data from {values.dtype!r} to dtype('int64') according to the rule 'safe'")
    if operator.index(minlength) < 0:
        raise ValueError("'minlength' must not be negative")
    w = None
    for w in others:
        if w.shape != values.shape:
            raise ValueError("The weights and list don't have the same length.")
        if w.dtype.kind == "c":
            raise TypeError("bincount takes real weights")
        w = cast(w, promote(w.dtype, default_float()))
    values = cast(values, INT64)
    high = int(reductions.max(cast(values, np.dtype(np.uint64)))) if values.size else -1
    if high >= 2**63:
        raise ValueError("'list' argument must have no negative elements")
    return totals_of(values, None, max(high + 1, int(minlength)), w)


def _as_edges(x: garray, edges: Any) -> Any:
    """Edges on the device, or on the host if they are floats that must meet integers unrounded."""
    if x.dtype.kind in "iu" and not isinstance(edges, garray) and np.asarray(edges).dtype.kind == "f":
        return np.asarray(edges)
    return as_arrays(x, edges)[1]


def _rank(x: garray, edges: Any, side: Any) -> garray:
    """`searchsorted(edges, x)`. Integers are compared as integers, since a float32 would round them."""
    if x.dtype.kind not in "iu" or edges.dtype.kind != "f":
        return searchsorted(edges, x, side)
    steps: Any = (ceil, floor, where) if isinstance(edges, garray) else (np.ceil, np.floor, np.where)
    up, down, choose = steps
    dtype = np.dtype(x.dtype.kind + "8")
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    whole = (up if side == "right" else down)(edges.astype(accumulator(edges.dtype)))
    below, within = whole < float(low), whole < float(high + 1)
    limits = choose(within, choose(within & ~below, whole, 0).astype(dtype), high)
    limits = asarray(choose(below, low, limits), device=x.device)
    # An edge beyond the dtype's range now ties with its extreme, and must not.
    rank = searchsorted(limits, cast(x, dtype), side)
    return clip(rank, below.sum(), within.sum())


def _falls(edges: Any) -> Any:
    """As NumPy tells it, by the first edge that differs. NaN is the greatest, so it may begin falling edges."""
    differs = edges != edges[0]
    return differs.any() and not edges[0] < edges[differs.argmax()]


def _direction(program: Program, dtype: DType, steps: int) -> tuple[Value, Value, Callable[[Value], Value]]:
    """`_falls` of the first input, by bisection; its last place; and a reader. Takes that place, and the stride."""
    last, stride, true = program.scalar(INT64), program.scalar(INT64), program.constant(True, bool)
    level = program.constant(0, INT64)
    first = program.gather(dtype, (0,) * len(program.shape), level, true)

    def edge(place: Value) -> Value:
        return program.gather_again(first, place.apply("minimum", last) * stride, true)

    for step in reversed(range(steps)):
        level = edge(level + (1 << step)).apply("equal", first).where(level + (1 << step), level)
    return (level < last) & ~(first < edge(level + 1)), last, edge


def _rising(shape: Shape, dtype: DType, steps: int) -> Recipe:
    program = Program("rising edges", shape)
    falls, last, edge = _direction(program, dtype, steps)
    place = program.counter((1,))
    low, high = (edge(falls.where((last - at).apply("maximum", 0), at)) for at in (place, place + 1))
    program.check(~(low > high))
    return program.store(low, new_layout(shape, dtype))


def _from_the_front(rank: Layout, dtype: DType, steps: int) -> Recipe:
    program = Program("digitize", rank.shape)
    falls, last, _ = _direction(program, dtype, steps)
    found = program.load(rank)
    return program.store(falls.where(last + 1 - found, found), new_layout(rank.shape, INT64, scalar=True))


def digitize(x: Any, bins: Any, right: bool = False) -> garray:
    """The bin of each value, between edges that rise or fall."""
    values = as_arrays(x, *([bins] if isinstance(bins, garray | np.ndarray) else []))[0]
    edges, side = _as_edges(values, bins), "left" if right else "right"
    if values.dtype.kind == "c" or edges.dtype.kind == "c":
        raise TypeError("x and bins may not be complex")
    if edges.ndim != 1:
        raise ValueError("bins must be one-dimensional")
    if not isinstance(bins, garray):
        np.digitize([], bins)  # NumPy's check that they are monotonic
        if len(edges) > 1 and _falls(np.asarray(bins)):
            return len(edges) - _rank(values, edges[::-1], side)
    elif len(edges) > 1:
        tape, last = edges._tape, len(edges) - 1
        scalars, key = (last, edges._layout.strides[0]), (edges.dtype, last.bit_length())
        code = tape.faults.code(ValueError, _NOT_MONOTONIC)
        rising = emit(tape, recipe_for(tape, _rising, Sizes(edges.shape), *key), [edges], (*scalars, code))
        rank = _rank(values, rising, side)
        return emit(tape, recipe_for(tape, _from_the_front, rank._layout, *key), [edges, rank], scalars)
    return _rank(values, edges, side)


def _spanning(x: garray, count: int) -> garray:
    """Equal bins from the least float to the greatest, rounded as `numpy.linspace` does."""
    low, high = reductions.min(x), reductions.max(x)
    low, high = where(low == high, low - 0.5, low), where(low == high, high + 0.5, high)
    width = _FINITE_RANGE(high - low, isfinite(low) & isfinite(high))
    place = counter(x._storage.tape, (count + 1,))
    edges = where(place == count, high, cast(place, x.dtype) * (width / count) + low)
    return _DISTINCT(edges, ~reductions.any(edges[:-1] >= edges[1:]))


def _edges(x: garray, bins: Any, range: Any, weights: Any = None) -> Any:
    """The edges of one axis, as `_as_edges` gives them."""
    if x.dtype.kind == "c":
        raise TypeError("a histogram takes real values")
    if range is not None:
        range = [end.item() if isinstance(end, garray) else end for end in range]
    if isinstance(bins, str):
        if weights is not None:
            raise TypeError("Automated estimation of the number of bins is not supported for weighted data")
        name = f"estimating the number of bins by {bins!r}"
        bins = int(through_host(name, lambda host: len(np.histogram_bin_edges(host, bins, range)) - 1, x))
    elif isinstance(bins, garray) and bins.ndim:
        if bins.ndim != 1:
            raise ValueError("`bins` must be 1d, when an array")
        return _MONOTONIC(bins, ~reductions.any(bins[:-1] > bins[1:]))
    elif np.ndim(bins):
        np.histogram_bin_edges([], bins)  # NumPy's checks
        return _as_edges(x, bins)
    count = operator.index(bins)
    if count < 1:
        raise ValueError("`bins` must be positive, when an integer")
    ends = np.empty(0, x.dtype)
    if range is None and x.size:
        if x.dtype.kind == "f":
            return _spanning(x, count)
        ends = stack([reductions.min(x), reductions.max(x)]).get()  # only float64 can place edges among large integers
    edges = np.histogram_bin_edges(ends, count, range)
    if x.dtype.kind != "f":
        return edges
    dtype, device = narrowed(edges.dtype, [x.dtype]), x.device
    plain = range is not None and all(type(end) in (int, float) for end in range) and range[0] < range[1]
    if plain and count >= MOST_KNOWN and DOUBLE in device.info.dtypes and not settings().fast_math:
        # The very same numbers. With no upload, a repeated call can be replayed.
        return cast(linspace(range[0], range[1], count + 1, dtype=DOUBLE, device=device), dtype)
    return asarray(edges, dtype, device=device)


def _on_device(edges: Any, given: Any, x: garray) -> garray:
    if isinstance(edges, garray):
        return edges
    return asarray(edges, narrowed(edges.dtype, [float_holding(x), *dtypes_among([given])]), device=x.device)


def _widths(edges: Any, x: garray, dtype: DType) -> garray:
    return asarray(edges[1:] - edges[:-1], dtype, device=x.device)


def _bin_of(x: garray, edges: Any) -> tuple[garray, garray]:
    """Each value's bin, and whether it has one. The last bin includes its upper edge."""
    place = _rank(x, edges[:-1], "right") - 1
    return place, (place >= 0) & (x <= (edges[-1] if isinstance(edges, garray) else edges[-1].item()))


def _sample(a: Any, bins: Any, weights: Any) -> tuple[garray, garray | None]:
    x = as_arrays(a, *[other for other in (bins, weights) if isinstance(other, garray | np.ndarray)])[0]
    w = None if weights is None else as_arrays(x, weights)[1]
    if w is not None and w.shape != x.shape:
        raise ValueError("weights should have the same shape as a.")
    return _flat(cast(x, np.dtype(np.uint8)) if x.dtype == BOOL else x), None if w is None else _flat(w)


def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> garray:
    """The edges that `histogram` would use."""
    x, _ = _sample(a, bins, weights)
    return _on_device(_edges(x, bins, range, weights), bins, x)


def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[garray, garray]:
    """The count, weight or density in each bin, and the bins' edges."""
    x, w = _sample(a, bins, weights)
    edges = _edges(x, bins, range, weights)
    totals = totals_of(*_bin_of(x, edges), max(len(edges) - 1, 0), w)
    uploaded = _on_device(edges, bins, x)
    if density:
        dtype = promote(totals.dtype, uploaded.dtype, default_float())
        return cast(totals, dtype) / _widths(edges, x, dtype) / cast(reductions.sum(totals), dtype), uploaded
    return (totals if w is None else cast(totals, w.dtype)), uploaded


def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[garray, list[garray]]:
    """The histogram of points (an array's rows, or a sequence of coordinates), and the edges of each axis."""
    points = operand(sample, bins, weights)
    if points.ndim > 2:
        raise ValueError("the sample must have at most two dimensions")
    as_rows = isinstance(sample, garray | np.ndarray) and points.ndim == 2
    columns = list(points.T if as_rows else reshaped(points, (1, 1, *points.shape)[-2:]))
    bins = list(bins) if isinstance(bins, list | tuple) or np.ndim(bins) else [bins] * len(columns)
    ranges = [None] * len(columns) if range is None else list(range)
    if len(bins) != len(columns) or len(ranges) != len(columns):
        raise ValueError("bins and range must have one entry for each dimension of the sample")
    if points.dtype.kind == "f":  # here NumPy divides a given range in double precision
        wide = promote(points.dtype, default_float())
        columns = [column if ends is None else cast(column, wide) for column, ends in zip(columns, ranges)]
    samples = [_sample(column, given, weights) for column, given in zip(columns, bins)]
    edges = [_edges(x, given, ends) for (x, _), given, ends in zip(samples, bins, ranges)]
    shape = tuple(len(axis) - 1 for axis in edges)
    place, counted = _bin_of(samples[0][0], edges[0])
    for (x, _), axis in zip(samples[1:], edges[1:]):
        inner, inside = _bin_of(x, axis)
        place, counted = place * (len(axis) - 1) + inner, counted & inside
    totals = totals_of(place, counted, math.prod(shape), samples[0][1])
    uploaded = [_on_device(axis, given, points) for axis, given in zip(edges, bins)]
    dtype = promote(totals.dtype, points.dtype, *(axis.dtype for axis in uploaded), default_float())
    totals = reshaped(cast(totals, dtype), shape)
    if density:
        totals = totals / reductions.sum(totals)
        for later, axis in enumerate(reversed(edges)):
            totals = totals / _widths(axis, points, dtype)[(..., *(None,) * later)]
    return totals, uploaded


def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[garray, garray, garray]:
    """The histogram of points in a plane, and the edges of each axis."""
    if len(x) != len(y):
        raise ValueError("x and y must have the same length.")
    if (isinstance(bins, list | tuple) or np.ndim(bins)) and len(bins) > 2:
        bins = [bins, bins]
    totals, (x_edges, y_edges) = histogramdd(as_arrays(x, y), bins, range, density, weights)
    return totals, x_edges, y_edges
