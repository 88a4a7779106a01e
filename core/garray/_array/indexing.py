"""NumPy's advanced indexing, read and write: parse a key into a view and a selection from it."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np

from garray._array import masks
from garray._array.array import array_on, garray
from garray._array.coercion import asarray, first_array_in, from_host
from garray._array.copies import assign, copy_as, fill, filled
from garray._array.dtypes import scalar_kind
from garray._array.indexed import Selection, gather
from garray._array.instructions import common_tape, counter
from garray._array.known import unwrapped
from garray._array.scattering import scatter
from garray._array.transfer import upload
from garray._array.views import basic_view
from garray._record.layout import new_layout

_BASIC = frozenset((int, slice, type(None), type(...)))
_NOT_AN_INDEX = (
    "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) "
    "and integer or boolean arrays are valid indices"
)


class Parsed(NamedTuple):
    selection: Selection
    distinct: bool
    """Whether it is known that no element is selected twice."""


def get_advanced(x: garray, items: tuple[Any, ...]) -> garray:
    items = tuple([_normalized(item) for item in items])
    if len(items) == 1 and isinstance(items[0], garray) and _is_mask(items[0]):
        if (selected := masks.select(x, items[0])) is not None:
            return selected
    elif 0 < len(items) <= x.ndim and all(map(_is_array_of_integers, items)):  # the commonest, with no parsing
        return gather(Selection(x, tuple(range(len(items))), items, 0, "indexing"))
    elif any(_stands_for_integer(item) for item in items) and _would_be_a_view(x, items):
        items = tuple(operator.index(item) if _stands_for_integer(item) else item for item in items)
    view = basic_view(x, items)
    if view is None:
        return gather(parse(x, items, "indexing").selection)
    return view if view.ndim or ... in items else copy_as(view, scalar=True)


def set_advanced(x: garray, items: tuple[Any, ...], value: Any) -> None:
    if x._is_scalar:
        if not (len(items) == 1 and isinstance(items[0], garray) and items[0].dtype == np.bool):
            raise TypeError("this 0-d array stands for a NumPy scalar, which does not support item assignment")
        # The Array API has no scalars, so code written for it, such as SciPy's, masks any result.
        x._number = None
        x = array_on(x._storage, new_layout((), x.dtype), x._offset, x)
    items = tuple([_normalized(item) for item in items])
    if (view := basic_view(x, items)) is not None:
        if not isinstance(value, garray) and scalar_kind(value) is not None:
            fill(view, value)
        else:
            assign(view, as_values(value, x))
        return
    values = as_values(value, x)
    if len(items) == 1 and _is_mask(mask := items[0]):
        if mask.ndim == x.ndim and values.ndim > 1:
            raise TypeError(f"assignment by a boolean array takes values of 0 or 1 dimensions, not {values.ndim}")
        if not isinstance(mask, garray) and values.size == 1:
            mask = upload(mask, x._tape)
        if isinstance(mask, garray) and masks.assign_selected(x, mask, values):
            return
    selection, distinct = parse(x, items, "assignment by index")
    scatter("write", selection, values, distinct=distinct)


def as_values(value: Any, target: garray) -> garray:
    """What is assigned into `target`, as an array on its device."""
    value = unwrapped(value)
    if isinstance(value, garray):
        return value
    tape = target._tape
    if scalar_kind(value) is not None:
        return filled(tape, new_layout((), target.dtype), value)
    return from_host(value, target.dtype, tape)


def selection_for(x: garray, key: Any, operation: str) -> Selection | garray:
    """What `x[key]` names, without reading it: a selection, or a view if the key holds no array."""
    items = tuple(_normalized(item) for item in (key if type(key) is tuple else (key,)))
    view = basic_view(x, items)
    return parse(x, items, operation).selection if view is None else view


def _normalized(item: Any) -> Any:
    """An index as a basic one, a `range`, or a host or device array of integers or bools."""
    if type(item) in _BASIC or isinstance(item, range):
        return item
    if _stands_for_integer(item) and item.dtype.kind in "iu" and item._is_known:
        return operator.index(item)
    if not isinstance(item, garray | np.ndarray):
        if hasattr(item, "__index__") and not isinstance(item, bool | np.bool):
            return operator.index(item)
        if not isinstance(item, list | tuple | bool | np.bool) and not hasattr(item, "__array__"):
            raise IndexError(_NOT_AN_INDEX)
        item = np.asarray(item) if first_array_in(item) is None else asarray(item)
        item = item if item.size else item.astype(np.int64)
    if item.dtype.kind not in "biu":
        raise IndexError("arrays used as indices must be of integer (or boolean) type")
    return item


def _is_mask(item: Any) -> bool:
    return isinstance(item, garray | np.ndarray) and item.dtype.kind == "b"


def _is_array_of_integers(item: Any) -> bool:
    return type(item) is garray and item.ndim > 0 and item.dtype.kind != "b"


def _stands_for_integer(item: Any) -> bool:
    return isinstance(item, garray) and item._is_scalar and item.dtype.kind != "b"


def _would_be_a_view(x: garray, items: tuple[Any, ...]) -> bool:
    """Whether NumPy, given scalars for the 0-d arrays that stand for them, would alias `x`. So must we."""
    integers = sum(type(item) is int or _stands_for_integer(item) for item in items)
    basic = all(type(item) in _BASIC or _stands_for_integer(item) for item in items)
    return basic and not integers == len(items) == x.ndim


def _require_mask_shape(mask: Any, sizes: tuple[int, ...], axis: int) -> None:
    if any(n and n != size for n, size in zip(mask.shape, sizes[axis:])):  # NumPy lets an empty axis pass
        raise IndexError(
            f"boolean index of shape {mask.shape} did not match indexed array of shape {sizes} at axis {axis}"
        )


def parse(x: garray, items: tuple[Any, ...], operation: str) -> Parsed:
    """Resolve a normalized key that holds at least one array."""
    tape = common_tape([x, *(item for item in items if isinstance(item, garray))])
    widths = [item.ndim if _is_mask(item) else int(item is not None and item is not ...) for item in items]
    if sum(widths) > x.ndim:
        raise IndexError(f"too many indices for array: array is {x.ndim}-dimensional, but {sum(widths)} were indexed")
    basic: list[Any] = []
    picks: dict[int, Any] = {}  # by axis of the view that `basic` makes
    sources: dict[int, int] = {}
    advanced: list[int] = []
    axis = view_axis = place = 0
    for position, (item, width) in enumerate(zip(items, widths)):
        if item is ...:
            width = x.ndim - sum(widths)
        if type(item) in _BASIC and type(item) is not int:
            basic.append(item)
            view_axis += width if item is ... else 1
        else:
            place = place if advanced else view_axis
            advanced.append(position)
            if type(item) is int:
                basic.append(item)
            else:
                for step, index in enumerate(_as_indices(item, x.shape, axis)):
                    basic.append(slice(None) if width else None)
                    picks[view_axis], sources[view_axis] = index, axis + step
                    view_axis += 1
        axis += width
    view = basic_view(x, tuple(basic))
    assert view is not None
    if advanced[-1] - advanced[0] >= len(advanced):  # split by a slice: the picked axes go first
        place = 0

    masks_only = all(_is_mask(items[position]) or type(items[position]) is int for position in advanced)
    on_device = any(isinstance(items[p], garray) and not _is_mask(items[p]) for p in advanced)
    indices = []
    for view_axis, index in picks.items():
        if not isinstance(index, garray):
            _require_in_range(index, view.shape[view_axis], sources[view_axis])
            index = (
                counter(tape, (len(index),)) * index.step + index.start
                if isinstance(index, range)
                else upload(index, tape)
            )
        indices.append(index)
    selection = Selection(view, tuple(picks), indices, place, operation if on_device else None)
    return Parsed(selection, masks_only or any(_never_repeats(index, indices) for index in picks.values()))


def _never_repeats(index: Any, indices: list[garray]) -> bool:
    """Whether it is a range that names a new element at each place. One that changes sign may come round again."""
    if not isinstance(index, range) or len(index) < 2 or (index[0] < 0) != (index[-1] < 0):
        return False
    return all(other.shape in ((), (1,), (len(index),)) for other in indices)


def _as_indices(item: Any, sizes: tuple[int, ...], axis: int) -> list[Any]:
    """One index for each axis that an item covers. A 0-d mask covers a new axis of one element."""
    if not _is_mask(item):
        return [item]
    _require_mask_shape(item, sizes, axis)
    if isinstance(item, garray):
        return masks.indices_of(item)
    return list(np.nonzero(np.atleast_1d(item)))


def _require_in_range(index: Any, size: int, axis: int) -> None:
    if isinstance(index, range):
        extremes = [index[0], index[-1]] if index else []
    else:
        extremes = [index.min().item(), index.max().item()] if index.size else []
    for extreme in extremes:
        if not -size <= extreme < size:
            raise IndexError(f"index {extreme} is out of bounds for axis {axis} with size {size}")
