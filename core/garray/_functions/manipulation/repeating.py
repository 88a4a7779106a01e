"""Copies that repeat, shift, add or drop elements."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from garray._array.array import garray
from garray._array.coercion import as_arrays, asarray, asnumpy
from garray._array.copies import copy_as
from garray._array.elementwise import Elementwise
from garray._array.folds import Axes, axes_of, fold
from garray._array.indexed import Selection, gather, rolled
from garray._array.indexing import as_values
from garray._array.masks import packed
from garray._array.routines import scan
from garray._array.views import broadcast, reshaped
from garray._functions.arguments import BOOL
from garray._functions.conventions import (
    ShapeLike,
    along,
    as_integers,
    as_shape,
    beside,
    cycled,
    flat_or_along,
    places,
    require_cast,
    resized,
)
from garray._functions.creation import arrays
from garray._functions.manipulation.joining import concatenate, split
from garray._functions.manipulation.reshaping import moveaxis, ravel, with_rank
from garray._functions.sorting import flatnonzero, searchsorted
from garray._record.program import INT64, Value

__all__ = ["tile", "repeat", "resize", "roll", "insert", "delete", "trim_zeros"]


def tile(A: Any, reps: ShapeLike) -> garray:
    """The whole array repeated along each axis."""
    counts = as_shape(reps)
    x = with_rank(asarray(A), len(counts))
    counts = (1,) * (x.ndim - len(counts)) + counts
    steps = [step for stride, n, count in zip(x._layout.strides, x.shape, counts) for step in ((count, 0), (n, stride))]
    steps = [step for step in steps if step[0] != 1]
    stretched = x._view(tuple(n for n, _ in steps), tuple(stride for _, stride in steps), writeable=False)
    return reshaped(copy_as(stretched, order="C"), tuple(map(operator.mul, x.shape, counts)))


def repeat(a: Any, repeats: Any, axis: int | None = None) -> garray:
    """Each element repeated. If `repeats` is on the device, its total is read."""
    x = as_arrays(a, repeats)[0] if isinstance(repeats, garray) else asarray(a)
    x, axis = flat_or_along(with_rank(x, 1), axis)
    n = x.shape[axis]
    counts = repeats if isinstance(repeats, garray | np.ndarray) else np.asarray(repeats, INT64)
    require_cast(counts.dtype, INT64, "same_kind")
    if counts.ndim > 1 or counts.size not in (1, n):
        raise ValueError(f"operands could not be broadcast together with shape ({n},) {counts.shape}")
    if counts.size and counts.min() < 0:
        raise ValueError("repeats may not contain negative values.")
    if counts.size == 1:
        count = int(counts.item())
        stretched = broadcast(x[along(axis + 1, None)], resized(x.shape, axis, n, count))
        return reshaped(copy_as(stretched, order="C"), resized(x.shape, axis, n * count))
    ends = scan("sum", beside(x, counts, INT64), 0)
    sources = searchsorted(ends, places(x, (int(counts.sum()),)), "right")
    return gather(Selection(x, (axis,), [sources], axis))


def resize(a: Any, new_shape: ShapeLike) -> garray:
    """A new array filled with as many copies of the flattened `a` as it takes."""
    flat, shape = ravel(a), as_shape(new_shape)
    return cycled(flat, shape) if flat.size else arrays.zeros_like(flat, shape=shape)


def roll(a: Any, shift: Any, axis: Axes = None) -> garray:
    """The elements shifted along axes, those that leave one end coming in at the other."""
    x = asarray(a)
    if type(shift) is int and x.size and (type(axis) is int or (axis is None and x.ndim == 1)):
        return rolled(x, {normalize_axis_index(axis or 0, x.ndim): shift})
    if axis is None:
        return reshaped(roll(reshaped(x, (x.size,)), shift, 0), x.shape)
    axes = normalize_axis_tuple(as_integers(axis), x.ndim, allow_duplicate=True)
    steps = asnumpy(shift)
    if steps.ndim > 1:
        raise ValueError("'shift' and 'axis' should be scalars or 1D sequences of one length")
    shifts = tuple(map(int, steps.flat))  # NumPy truncates a float
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValueError("'shift' and 'axis' should be scalars or 1D sequences of one length")
    totals = dict.fromkeys(axes, 0)
    for step, one in zip(shifts * len(axes) if len(shifts) == 1 else shifts, axes * len(shifts)):
        totals[one] += step
    totals = {one: step for one, step in totals.items() if step}  # along the others, loads stay contiguous
    return rolled(x, totals) if x.size and totals else copy_as(x)


def _host_indices(obj: Any, n: int) -> Any:
    """`obj` as a host array: its values decide the shape of the result, or where each element goes."""
    if isinstance(obj, slice):
        return np.arange(*obj.indices(n))
    found = asnumpy(obj)
    found = found if found.size or isinstance(obj, garray | np.ndarray) else found.astype(INT64)
    if found.dtype.kind not in "biu":
        raise IndexError("arrays used as indices must be of integer (or boolean) type")
    return found


def _past_gaps(place: Value, first: Value, between: Value, count: Value) -> Value:
    """A place, moved on by the gaps up to it. There are `count` from `first` on, with so many elements `between`."""
    passed = (between > 0).where((place - first).apply("floor_divide", between) + 1, count)
    return place + (place < first).where(0, passed.apply("minimum", count))


_PAST_GAPS = Elementwise("past gaps", _past_gaps)


def delete(arr: Any, obj: Any, axis: int | None = None) -> garray:
    """A copy without the slices that `obj` names along an axis."""
    x, axis = flat_or_along(as_arrays(arr, beside=[obj])[0], axis)
    n = x.shape[axis]
    if isinstance(obj, int | np.integer) and not isinstance(obj, bool):
        obj = int(obj)
        if not -n <= obj < n:
            raise IndexError(f"index {obj} is out of bounds for axis {axis} with size {n}")
        return concatenate([x[along(axis, slice(obj % n))], x[along(axis, slice(obj % n + 1, None))]], axis)
    if isinstance(obj, slice):
        return _without(x, axis, range(*obj.indices(n)))
    key = obj if isinstance(obj, garray) else _host_indices(obj, n)
    if key.dtype == BOOL and key.shape != (n,):
        raise ValueError(f"boolean array argument obj to delete must be one dimensional and of the axis length, {n}")
    keep = arrays.ones(n, BOOL, device=x.device)
    keep[key] = False
    return gather(Selection(x, (axis,), [flatnonzero(keep)], axis)) if axis else packed(keep, x)


def _without(x: garray, axis: int, gone: range) -> garray:
    gone, kept = gone[::-1] if gone.step < 0 else gone, places(x, (x.shape[axis] - len(gone),))
    sources = _PAST_GAPS(kept, gone.start, gone.step - 1 if gone[1:] else 0, len(gone))
    return gather(Selection(x, (axis,), [sources], axis))


def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> garray:
    """A copy with `values` put before the indices `obj`, which are read, along an axis."""
    x, axis = flat_or_along(as_arrays(arr, beside=(obj, values))[0], axis)
    n, new = x.shape[axis], as_values(values, x)
    indices = _host_indices(obj, n)
    if indices.ndim > 1 or (indices.dtype == BOOL and not indices.ndim):
        raise ValueError("index array argument obj to insert must be one dimensional or scalar")
    indices = np.flatnonzero(indices) if indices.dtype == BOOL else indices.astype(INT64)
    if indices.size and not -n <= indices.min() <= indices.max() <= n:
        raise IndexError(f"index {obj} is out of bounds for axis {axis} with size {n}")
    starts = np.where(indices < 0, indices + n, indices).reshape(-1)
    if starts.size == 1:
        new = with_rank(new, x.ndim)
        new = new if indices.ndim else moveaxis(new, 0, axis)
        middle = arrays.empty_like(x, shape=resized(x.shape, axis, new.shape[axis]))
        middle[...] = new
        before, after = split(x, starts, axis)
        return concatenate([before, middle, after], axis)
    out = arrays.empty_like(x, shape=resized(x.shape, axis, n + starts.size))
    order, old = starts.argsort(kind="stable"), places(x, (n,))
    out[along(axis, old + searchsorted(beside(x, starts[order]), old, "right"))] = x
    starts[order] += np.arange(starts.size)
    out[along(axis, starts)] = new
    return out


def trim_zeros(filt: Any, trim: str = "fb", axis: Axes = None) -> garray:
    """A view without the zeros at the front (`f`) or back (`b`). Reads where they end."""
    x, trim = asarray(filt), trim.lower()
    if trim not in ("fb", "bf", "f", "b"):
        raise ValueError(f"unexpected character(s) in `trim`: {trim!r}")
    key = [slice(None)] * x.ndim
    for one in axes_of(axis, x.ndim):
        used = flatnonzero(fold("sum", x, [other for other in range(x.ndim) if other != one], dtype=BOOL))
        if used.size:
            key[one] = slice(int(used[0]) if "f" in trim else None, int(used[-1]) + 1 if "b" in trim else None)
        else:
            key[one] = slice(0)
    return x[(*key, ...)]
