"""Reading and writing elements by index or by condition."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.coercion import as_arrays, asarray, tape_among
from garray._array.copies import assign, copy_as, stretch
from garray._array.dtypes import promote, scalar_kind
from garray._array.elementwise import Elementwise
from garray._array.indexed import Selection, gather
from garray._array.indexing import as_values
from garray._array.masks import flat_nonzero, packed
from garray._array.routines import scan
from garray._array.scattering import scatter
from garray._array.views import broadcast, reshaped, reshaped_layout
from garray._functions.arguments import BOOL, deliver
from garray._functions.conventions import (
    as_indices,
    beside,
    cycled,
    flat_or_along,
    places,
    require_array,
    require_cast,
    resized,
)
from garray._functions.manipulation.reshaping import ndim, ravel, shape, with_rank
from garray._functions.mathematical import arithmetic, reductions
from garray._record.layout import broadcast_shapes
from garray._record.program import INT64, Value, require_writeable
from garray._runtime.devices import started

__all__ = [
    "take",
    "take_along_axis",
    "compress",
    "extract",
    "choose",
    "select",
    "put",
    "put_along_axis",
    "putmask",
    "place",
    "copyto",
]


def _unchecked(name: str, indices: Any, mode: str = "raise") -> str | None:
    """The operation's name, if its indices can only be checked on the device."""
    return name if isinstance(indices, garray) and mode == "raise" else None


def take(a: Any, indices: Any, axis: int | None = None, out: garray | None = None, mode: str = "raise") -> garray:
    """The elements at `indices` along an axis."""
    plain = type(a) is type(indices) is garray and axis is None and out is None and mode == "raise"
    if plain and a.ndim == 1 and indices.ndim and indices.dtype.kind in "iu":
        return gather(Selection(a, (0,), [indices], 0, "take"))
    x = as_arrays(a, indices)[0] if isinstance(indices, garray) else asarray(a)
    x, axis = flat_or_along(with_rank(x, 1), axis)
    found = as_indices(x, indices, x.shape[axis], mode, axis)
    return deliver(gather(Selection(x, (axis,), [found], axis, _unchecked("take", indices, mode))), out)


def _lines(x: garray, indices: Any, axis: int, name: str) -> Selection:
    """One element of each line along `axis` for each index."""
    given = indices if isinstance(indices, garray) else np.asarray(indices)
    if given.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if given.ndim != x.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    ones = (1,) * x.ndim
    picks = [
        as_indices(x, given, n, axis=axis) if other == axis else places(x, resized(ones, other, n), other)
        for other, n in enumerate(x.shape)
    ]
    return Selection(x, tuple(range(x.ndim)), picks, 0, _unchecked(name, indices))


def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> garray:
    """From each line along an axis, the elements that the matching line of `indices` names."""
    x, axis = flat_or_along(as_arrays(arr, indices)[0] if isinstance(indices, garray) else asarray(arr), axis)
    return gather(_lines(x, indices, axis, "take_along_axis"))


def put_along_axis(arr: garray, indices: Any, values: Any, axis: int | None) -> None:
    """In each line along an axis, set the elements that the matching line of `indices` names."""
    require_array(arr, "arr")
    if axis is None:
        if ndim(indices) != 1:
            raise ValueError("when axis=None, `indices` must have a single dimension.")
        put(arr, indices, broadcast(as_values(values, arr), shape(indices)))
    else:
        scatter("write", _lines(arr, indices, flat_or_along(arr, axis)[1], "put_along_axis"), as_values(values, arr))


def compress(condition: Any, a: Any, axis: int | None = None, out: garray | None = None) -> garray:
    """The slices along an axis where `condition` holds."""
    if ndim(condition) != 1:
        raise ValueError("condition must be a 1-d array")
    if type(a) is type(condition) is garray and axis in (None, 0) and a._tape is condition._tape:
        x = flat_or_along(with_rank(a, 1), axis)[0]
        if len(x) == len(condition):
            return deliver(packed(asarray(condition, BOOL), x), out)
    chosen = flat_nonzero(asarray(condition, BOOL)) if isinstance(condition, garray) else np.flatnonzero(condition)
    return take(a, chosen, axis, out)


def extract(condition: Any, arr: Any) -> garray:
    """The elements where `condition` holds, both flattened."""
    return compress(ravel(condition) if isinstance(condition, garray) else np.ravel(condition), arr)


def _within(index: Value, size: Value) -> Value:
    index.program.check((index >= 0) & (index < size))
    return index


def range_check(name: str, message: str) -> Elementwise:
    """`check(indices, size)` gives int64 indices back, and raises at the next read if one is not in `range(size)`."""
    return Elementwise(name, _within, lambda kinds, dtype: [INT64] * 2, fault=(ValueError, message))


_BAD_CHOICE = "invalid entry in choice array"
_CHECK_CHOICE = range_check("choose", _BAD_CHOICE)


def of_one_dtype(values: Sequence[Any], *others: Any) -> list[garray]:
    """Arrays of the common dtype, in which Python numbers count as they do in arithmetic."""
    with started[tape_among((*values, *others)).name]:
        arrays = iter(as_arrays(*(x for x in values if scalar_kind(x) is None)))
        operands = [x if scalar_kind(x) is not None else next(arrays) for x in values]
        dtype = promote(*(scalar_kind(x) or x.dtype for x in operands))
        return [asarray(x, dtype) for x in operands]


def choose(a: Any, choices: Any, out: garray | None = None, mode: str = "raise") -> garray:
    """At each place, the element of the choice that `a` names."""
    if not len(choices):
        raise ValueError("choose needs at least one choice")
    options = of_one_dtype(list(choices), a)
    if mode == "raise" and not isinstance(a, garray) and np.size(a) and not 0 <= np.min(a) <= np.max(a) < len(options):
        raise ValueError(_BAD_CHOICE)
    index = as_indices(options[0], a, len(options), mode)
    if mode == "raise" and isinstance(a, garray):
        index = _CHECK_CHOICE(index, len(options))
    result = options[0]
    for number, option in enumerate(options):
        result = arithmetic.where(index == number, option, result)
    return deliver(result, out)


def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> garray:
    """At each place, the element of the first choice whose condition holds."""
    if len(condlist) != len(choicelist):
        raise ValueError("list of cases must be same length as list of conditions")
    if not len(condlist):
        raise ValueError("select with an empty condition list is not possible")
    *options, result = of_one_dtype([*choicelist, default], *condlist)
    for number in reversed(range(len(options))):
        condition = beside(result, condlist[number])
        if condition.dtype != BOOL:
            raise TypeError(f"invalid entry {number} in condlist: should be boolean ndarray")
        result = arithmetic.where(condition, options[number], result)
    return asarray(result)


def put(a: garray, ind: Any, v: Any, mode: str = "raise") -> None:
    """Set the elements at flat indices, repeating `v` as needed."""
    require_array(a, "a")
    require_writeable(a._layout)
    found, values = ravel(as_indices(a, ind, a.size, mode)), as_values(v, a)
    if not found.size or not values.size:
        return
    flat = reshaped(a, (a.size,))
    values = reshaped(values, ()) if values.size == 1 else cycled(values, found.shape)
    scatter("write", Selection(flat, (0,), [found], 0, _unchecked("put", ind, mode)), values)
    if reshaped_layout(a._layout, flat.shape) is None:
        assign(a, reshaped(flat, a.shape))


def _mask_for(x: garray, mask: Any, name: str) -> garray:
    require_array(x, f"the first argument of {name}")
    found = beside(x, mask, BOOL)
    if found.size != x.size:
        raise ValueError(f"{name}: mask and data must be the same size")
    return reshaped(found, x.shape)


def _cast_for(values: Any, x: garray) -> garray:
    if isinstance(values, garray | np.ndarray):
        require_cast(values.dtype, x.dtype, "same_kind")
    return beside(x, values, x.dtype)


def putmask(a: garray, /, mask: Any, values: Any) -> None:
    """Where `mask` holds, set each element to the one of `values`, repeated, at the same flat index."""
    chosen, source = _mask_for(a, mask, "putmask"), _cast_for(values, a)
    if source.size:
        assign(a, arithmetic.where(chosen, cycled(source, a.shape), a))


def place(arr: garray, mask: Any, vals: Any) -> None:
    """Where `mask` holds, set the elements to `vals` in turn, repeating them as needed."""
    chosen, source = _mask_for(arr, mask, "place"), _cast_for(vals, arr)
    if source.size:
        turns = scan("sum", copy_as(ravel(chosen), INT64), 0) - 1
        assign(arr, arithmetic.where(chosen, take(source, reshaped(turns, arr.shape), mode="wrap"), arr))
    elif reductions.any(chosen):
        raise ValueError("Cannot insert from an empty array!")


def copyto(dst: garray, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    """Copy `src` into `dst` where `where` holds."""
    require_array(dst, "dst")
    kind = scalar_kind(src)
    if kind is None:
        src = src if isinstance(src, np.ndarray) else as_arrays(dst, src)[1]
        require_cast(src.dtype, dst.dtype, casting)
    else:
        require_cast(promote(dst.dtype, kind) if isinstance(kind, type) else kind, dst.dtype, casting)
    values = as_values(src, dst)
    if where is not True:
        mask = beside(dst, where, None if isinstance(where, garray | np.ndarray) else BOOL)
        require_cast(mask.dtype, BOOL, "safe")
        if broadcast_shapes(mask.shape, dst.shape) != dst.shape:
            raise ValueError(f"could not broadcast where mask from shape {mask.shape} into shape {dst.shape}")
        values = values._view(dst.shape, stretch(values._layout, dst.shape), writeable=False)
        values = arithmetic.where(mask, asarray(values, dst.dtype), dst)
    assign(dst, values)
