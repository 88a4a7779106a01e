"""Sorting and searching."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from garray._array import masks, routines
from garray._array.array import garray
from garray._array.coercion import as_arrays, asarray
from garray._array.copies import copy_as
from garray._array.dtypes import DType, narrowed, promote
from garray._array.indexed import Selection, gather, search
from garray._array.instructions import emit, recipe_for
from garray._array.views import contiguous, reshaped
from garray._functions.arguments import BOOL, as_keys, beside_integers
from garray._functions.conventions import as_integers, beside, flat_or_along, listed, ordered_like, places, true_places
from garray._functions.creation.arrays import zeros_like
from garray._functions.indexing.selecting import take
from garray._functions.manipulation.joining import concatenate
from garray._functions.manipulation.reshaping import moveaxis, shape, with_rank
from garray._functions.mathematical.arithmetic import where
from garray._functions.mathematical.floating import ceil, floor
from garray._record.layout import Layout, new_layout
from garray._record.program import INT64, Program
from garray._record.recipes import Recipe
from garray._record.tapes import precision

__all__ = [
    "sort",
    "argsort",
    "sort_complex",
    "lexsort",
    "partition",
    "argpartition",
    "searchsorted",
    "nonzero",
    "flatnonzero",
    "argwhere",
]

Side = Literal["left", "right"]

_SHORT = 256
_SMALL = 2048
_FEW_PLACES = 32
"""A row or an array that is no longer, or that has more places to be put in order, may as well be sorted."""


def _check_options(kind: str | None, order: None, stable: bool | None) -> None:
    """One stable sort serves for every `kind`."""
    if order is not None:
        raise ValueError("Cannot specify order when the array has no fields.")
    if kind is not None and stable is not None:
        raise ValueError("`kind` and `stable` parameters can't be provided at the same time. Use only one of them.")
    if kind is not None and kind[:1].lower() not in ("q", "h", "m", "s"):
        raise ValueError(f"sort kind must be one of 'quick', 'heap', or 'stable' (got {kind!r})")


def _mirrored(x: garray) -> garray:
    """Values in the opposite order. Doing it twice gives them back."""
    return -x if x.dtype.kind in "fc" else ~x


def sort(
    a: Any,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> garray:
    """A sorted copy. The sort is always stable, with NaN last."""
    _check_options(kind, order, stable)
    x, axis = flat_or_along(asarray(a), axis)
    ordered = _mirrored(routines.sort("sort", _mirrored(x), axis)) if descending else routines.sort("sort", x, axis)
    return ordered_like(x, ordered)


def argsort(
    a: Any,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> garray:
    """The indices that would sort the array. The sort is always stable, with NaN last."""
    _check_options(kind, order, stable)
    x, axis = flat_or_along(with_rank(asarray(a), 1), axis)
    return asarray(routines.sort("argsort", _mirrored(x) if descending else x, axis), order="C")


def sort_complex(a: Any) -> garray:
    """A sorted copy, as complex numbers."""
    x = sort(a)
    if x.dtype.kind == "c":
        return x
    small = x.dtype.kind in "iu" and x.itemsize <= 2
    return copy_as(x, np.dtype(np.complex64) if small else narrowed(np.dtype(np.complex128), [x.dtype]))


def lexsort(keys: Any, axis: int = -1) -> garray:
    """The indices that sort by the last key, then by the one before it, and so on."""
    if not len(keys):
        raise TypeError("need sequence of keys with len > 0 in lexsort")
    first, *others = as_arrays(*keys)
    if any(key.shape != first.shape for key in others):
        raise ValueError("all keys need to be the same shape")
    if not first.ndim:
        return zeros_like(first, INT64)[()]
    axis = normalize_axis_index(axis, first.ndim)
    lines = [places(first, first.shape, other) for other in range(first.ndim) if other != axis]

    def in_order(x: garray, order: garray) -> garray:
        return gather(Selection(x, tuple(range(x.ndim)), [*lines[:axis], order, *lines[axis:]], 0))

    order = routines.sort("argsort", first, axis)
    for key in others:
        order = in_order(order, routines.sort("argsort", in_order(key, order), axis))
    return asarray(order, order="C")


def partitioned(name: Literal["partition", "argpartition"], x: garray, axis: int, wanted: Sequence[Any]) -> garray:
    """`x`, or its indices, in order at least at these places along an axis.

    The places are not negative. They come as integers, and as arrays of int64 on the host or the device.
    """
    n = x.shape[axis]
    worthwhile = n > _SHORT and x.size > _SMALL and x.dtype != np.float16 and routines.has_routine(name, x)
    if not (worthwhile and 0 < sum(math.prod(shape(part)) for part in wanted) <= _FEW_PLACES):
        return routines.sort("sort" if name == "partition" else "argsort", x, axis)
    moved = moveaxis(x, axis, -1)
    rows = reshaped(contiguous(moved), (x.size // n, n))
    parts = [part for part in wanted if isinstance(part, garray)]
    if known := {k for part in wanted if not isinstance(part, garray) for k in np.ravel(part).tolist()}:
        parts.append(listed(x._tape, np.array(sorted(known), INT64)))
    joined = concatenate(parts, axis=None) if parts[1:] else contiguous(reshaped(parts[0], (parts[0].size,)))
    (done,) = routines.call_routine(name, [rows, joined], ((rows.shape, x.dtype if name == "partition" else INT64),))
    return moveaxis(reshaped(done, moved.shape), -1, axis)


def _places_of(kth: Any, x: garray, axis: int, kind: str, order: None) -> list[Any]:
    _check_options(None, order, None)
    if kind != "introselect":
        raise ValueError(f"select kind must be 'introselect' (got {kind!r})")
    n, wanted = x.shape[axis], as_integers(kth)
    for k in wanted:
        if x.size and not -n <= k < n:
            raise ValueError(f"kth(={k}) out of bounds ({n})")
    return [np.array([k % n for k in wanted if x.size], INT64)]


def partition(a: Any, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None) -> garray:
    """A copy with element `kth` in its sorted place, none greater before it, and none less after it."""
    x, axis = flat_or_along(asarray(a), axis)
    return ordered_like(x, partitioned("partition", x, axis, _places_of(kth, x, axis, kind, order)))


def argpartition(a: Any, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None) -> garray:
    """The indices that would partition the array."""
    x, axis = flat_or_along(with_rank(asarray(a), 1), axis)
    return asarray(partitioned("argpartition", x, axis, _places_of(kth, x, axis, kind, order)), order="C")


def searchsorted(a: Any, v: Any, side: Side = "left", sorter: Any = None) -> garray:
    """Where each of `v` would go in the sorted vector `a`."""
    if side not in ("left", "right"):
        raise ValueError(f"search side must be 'left' or 'right' (got {side!r})")
    x, values = (as_keys if type(a) is garray else beside_integers)(a, v, beside=[sorter])
    if x.ndim != 1:
        raise ValueError(f"searchsorted needs a sorted array of one dimension, not of {x.ndim}")
    if sorter is not None:
        if shape(sorter) != x.shape:
            raise ValueError("sorter.size must equal a.size")
        x = take(x, sorter)
    if x.dtype is values.dtype:
        return _search(x, values, side)
    dtype = promote(x.dtype, values.dtype)
    if dtype.kind == "f" and precision() == 32:
        if x.dtype.kind in "iu" and values.dtype.kind == "f":
            return _floats_among_integers(x, values if isinstance(v, garray) else np.asarray(v, np.float64), side)
        if values.dtype.kind in "iu" and x.dtype.kind == "f" and values.itemsize >= dtype.itemsize:
            return _integers_among_floats(x, values, dtype, side)
    return _search(x, asarray(values, dtype), side)


def _search(x: garray, values: garray, side: Side) -> garray:
    if not x.size:
        return copy_as(zeros_like(values, INT64), scalar=True)
    return search(x, values, side)


def _floats_among_integers(x: garray, values: Any, side: Side) -> garray:
    """Search for the integer that has the same place, since float32 cannot hold every integer."""
    steps: Any = (ceil, floor, where) if isinstance(values, garray) else (np.ceil, np.floor, np.where)
    up, down, choose = steps
    whole = (up if side == "left" else down)(values.astype(promote(values.dtype, np.dtype(np.float32))))
    limits = np.iinfo(x.dtype)
    below, above = whole < float(limits.min), ~(whole < float(limits.max + 1))
    found = _search(x, beside(x, choose(below | above, 0, whole).astype(x.dtype)), side)
    return where(above, x.size, where(below, 0, found))


def _integers_among_floats(x: garray, values: garray, dtype: DType, side: Side) -> garray:
    """No float lies between an integer and its rounding, so the direction of rounding picks the side."""
    rounded = copy_as(values, dtype)
    after = rounded < values if side == "left" else rounded <= values
    return where(after, _search(x, rounded, "right"), _search(x, rounded, "left"))


def nonzero(a: Any) -> tuple[garray, ...]:
    """The indices of the elements that are not zero, an array for each axis. Reads their number."""
    return true_places(a)


def flatnonzero(a: Any) -> garray:
    """The flat indices of the elements that are not zero. Reads their number."""
    return masks.flat_nonzero(asarray(a, BOOL))


def argwhere(a: Any) -> garray:
    """The indices of the elements that are not zero, a row for each element. Reads their number."""
    x = asarray(a)
    flat = flatnonzero(x)
    if x.ndim < 2:
        return reshaped(flat, (flat.size, 1))[:, : x.ndim]
    return emit(x._tape, recipe_for(x._tape, _subscripts, flat._layout, x.ndim), [flat], x.shape[:0:-1])


def _subscripts(flat: Layout, rank: int) -> Recipe:
    """The scalars are the sizes of all axes but the first, from the last."""
    program = Program("argwhere", (*flat.shape, rank))
    rest, column = program.walk(INT64, (1, 0)), program.counter((0, 1))
    found = program.constant(0, INT64)
    for axis in range(rank - 1, 0, -1):
        size = program.scalar(INT64)
        whole = rest.apply("floor_divide", size)
        found, rest = column.apply("equal", axis).where(rest - whole * size, found), whole
    return program.store(column.apply("equal", 0).where(rest, found), new_layout(program.shape, INT64))
