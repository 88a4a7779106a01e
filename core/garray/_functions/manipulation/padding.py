"""`pad`, in each of NumPy's modes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.coercion import asarray, asnumpy
from garray._array.copies import assign, copy_as
from garray._array.indexed import Selection, gather
from garray._array.views import broadcast
from garray._functions.conventions import along, beside, places, resized
from garray._functions.creation.arrays import empty
from garray._functions.creation.ranges import linspace
from garray._functions.manipulation.joining import concatenate
from garray._functions.manipulation.repeating import repeat
from garray._functions.manipulation.reshaping import expand_dims, flip, moveaxis, ndim
from garray._functions.mathematical import floating, reductions
from garray._functions.mathematical.arithmetic import clip, minimum
from garray._functions.statistics.quantiles import median
from garray._record.program import INT64
from garray._record.tapes import precision

__all__ = ["pad"]

Pair = Sequence[Any]
"""Something for the start of an axis and something for its end."""

_STATISTICS: dict[str, Callable[..., garray]] = {
    "maximum": reductions.max,
    "minimum": reductions.min,
    "mean": reductions.mean,
    "median": median,
}
_OPTIONS: dict[str, dict[str, Any]] = {
    "constant": {"constant_values": 0},
    "linear_ramp": {"end_values": 0},
    **{mode: {} for mode in ("empty", "edge", "wrap")},
    **{mode: {"reflect_type": "even"} for mode in ("reflect", "symmetric")},
    **{mode: {"stat_length": None} for mode in _STATISTICS},
}


def pad(array: Any, pad_width: Any, mode: str | Callable[..., Any] = "constant", **kwargs: Any) -> garray:
    """A copy with elements added at both ends of each axis."""
    x = asarray(array)
    widths = _widths(pad_width, x.ndim)
    if callable(mode):
        return _by_function(x, widths, mode, kwargs)
    if mode not in _OPTIONS:
        raise ValueError(f"mode {mode!r} is not supported")
    if unknown := kwargs.keys() - _OPTIONS[mode].keys():
        raise ValueError(f"unsupported keyword arguments for mode {mode!r}: {unknown}")
    option = next(iter((_OPTIONS[mode] | kwargs).values()), None)
    if mode in ("constant", "empty"):
        return _constant(x, widths, 0 if mode == "empty" else option)
    if not x.size or not any(map(any, widths)):
        if any(any(width) and not n for width, n in zip(widths, x.shape)):
            raise ValueError("can't extend an empty axis using modes other than 'constant' or 'empty'")
        return _constant(x, widths, 0)
    if mode in ("edge", "wrap") or (mode in ("reflect", "symmetric") and option != "odd"):
        ones = (1,) * x.ndim
        indices = [
            _source(places(x, resized(ones, axis, n + sum(width)), axis) - width[0], n, mode)
            for axis, (n, width) in enumerate(zip(x.shape, widths))
        ]
        return gather(Selection(x, tuple(range(x.ndim)), indices, 0))
    for axis, (width, pair) in enumerate(zip(widths, _pairs(option, x.ndim))):
        if mode in ("reflect", "symmetric"):
            x = _odd_reflection(x, axis, width, skipped=int(mode == "reflect"))
        elif any(width):
            margins = _ramps(x, axis, width, pair) if mode == "linear_ramp" else _statistics(x, axis, width, pair, mode)
            x = concatenate([margins[0], x, margins[1]], axis)
    return x


def _pairs(values: Any, rank: int) -> list[Pair]:
    if isinstance(values, garray):
        return [tuple(pair) for pair in broadcast(values, (rank, 2))]
    return np.broadcast_to(values, (rank, 2)).tolist()


def _widths(pad_width: Any, rank: int) -> list[Pair]:
    if isinstance(pad_width, dict):
        given, pad_width = pad_width, np.zeros((rank, 2), int)
        for axis, width in given.items():
            pad_width[axis] = width
    widths = asnumpy(pad_width)
    if widths.dtype.kind != "i":
        raise TypeError("`pad_width` must be of integral type.")
    if (widths < 0).any():
        raise ValueError("index can't contain negative values")
    return _pairs(widths, rank)


def _constant(x: garray, widths: list[Pair], values: Any) -> garray:
    shape = tuple(n + sum(width) for n, width in zip(x.shape, widths))
    out = empty(shape, x.dtype, "F" if x.flags.fnc else "C", device=x.device)
    if ndim(values):
        for axis, ((before, after), (first, last)) in enumerate(zip(widths, _pairs(values, x.ndim))):
            out[along(axis, slice(before))] = first
            out[along(axis, slice(shape[axis] - after, None))] = last
    else:
        out[...] = values
    assign(out[(*(slice(before, before + n) for n, (before, _) in zip(x.shape, widths)), ...)], x)
    return out


def _source(i: garray, n: int, mode: str) -> garray:
    """The index that stands for `i`, which may lie beyond either end."""
    if mode == "edge" or n == 1:
        return clip(i, 0, n - 1)
    if mode == "wrap":
        return i % n
    shift = int(mode == "symmetric")
    period = 2 * (n - 1 + shift)
    return minimum(i % period, period - shift - i % period)


def _odd_reflection(x: garray, axis: int, width: Pair, skipped: int) -> garray:
    """Each round reflects as many whole periods as there are so far. `skipped` is 1 if the edge is not repeated."""
    period, (before, after) = x.shape[axis] - skipped, width
    if x.shape[axis] == 1:
        return repeat(x, 1 + before + after, axis)
    while before or after:
        reach = (x.shape[axis] - skipped) // period * period
        margins = [
            asarray(
                2 * side[along(axis, slice(1))] - side[along(axis, slice(skipped, skipped + min(n, reach)))], x.dtype
            )
            for side, n in ((x, before), (flip(x, axis), after))
        ]
        x = concatenate([flip(margins[0], axis), x, margins[1]], axis)
        before, after = max(before - reach, 0), max(after - reach, 0)
    return x


def _ramps(x: garray, axis: int, width: Pair, ends: Pair) -> list[garray]:
    ramps = []
    for index, n, end in zip((0, -1), width, ends):
        edge = x[along(axis, index)]
        if x.dtype.kind in "iu" and isinstance(end, int) and precision() == 32:
            # Whole numbers, since flooring a float32 would often be out by one.
            steps = places(x, resized(x.shape, axis, n), axis)
            ramp = copy_as(steps * (copy_as(expand_dims(edge, axis), INT64) - end) // max(n, 1) + end, x.dtype)
        else:
            ramp = linspace(end, edge, n, endpoint=False, dtype=x.dtype, axis=axis)
        ramps.append(flip(ramp, axis) if index else ramp)
    return ramps


def _statistics(x: garray, axis: int, width: Pair, lengths: Pair, mode: str) -> list[garray]:
    margins = []
    for side, n, length in zip((x, flip(x, axis)), width, lengths):
        if length is not None and length < 0:
            raise ValueError("index can't contain negative values")
        sample = side[along(axis, slice(None if length is None else round(length)))]
        value = _STATISTICS[mode](sample, axis, keepdims=True)
        value = floating.round(value) if x.dtype.kind in "iu" else value
        margins.append(broadcast(beside(x, value, x.dtype), resized(x.shape, axis, n)))
    return margins


def _by_function(x: garray, widths: list[Pair], function: Callable[..., Any], options: dict[str, Any]) -> garray:
    out = _constant(x, widths, 0)
    for axis, width in enumerate(widths):
        lines = moveaxis(out, axis, -1)
        for index in np.ndindex(lines.shape[:-1]):
            function(lines[index], tuple(width), axis, options)
    return out
