"""Keys. The engine would find an index out of range late, and NumPy does at once, so each is checked first."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from garray._offload.twins import DeclinedError

_FEW_PARTS = 4
_NUMBERS = (bool, int, float, np.bool, np.integer, np.floating)


def checked(engine: Any, array: Any, key: Any, *value: Any) -> tuple[Any, ...]:
    """The key as a tuple, with arrays for its lists. Raises `DeclinedError` unless the engine does as NumPy."""
    items = key if type(key) is tuple else (key,)
    is_basic = True
    for item in items:
        is_basic = is_basic and type(item) is not np.ndarray and type(item) is not list
    if value:
        _require_plain_assignment(engine, array, items, value[0], is_basic)
    if is_basic:
        return items
    items = tuple([_as_index(tuple(item)) if type(item) is list else item for item in items])
    widths = [item.ndim if _is_mask(item) else int(item is not None and item is not ...) for item in items]
    axis = 0
    for item, width in zip(items, widths):
        if type(item) is np.ndarray and not _is_mask(item) and not _is_in_range(engine, item, array.shape[axis]):
            raise DeclinedError("an index is out of range")
        axis += array.ndim - sum(widths) if item is ... else width
    return items


def _is_mask(item: Any) -> bool:
    return type(item) is np.ndarray and item.dtype.kind == "b"


@functools.lru_cache(maxsize=64)
def _as_index(items: tuple[int, ...]) -> Any:
    """One array for equal lists, so that a device keeps its copy."""
    return np.array(items, np.intp)


def _is_in_range(engine: Any, index: Any, size: int) -> bool:
    """The extremes of a whole array are kept, and serve for its large views too, as in `table[both[0], both[1]]`."""
    engine.twins.view(index, False)
    twin = engine.twins.find(index)
    if twin is not None and twin.owner.dtype == index.dtype and twin.owner.size <= _FEW_PARTS * index.size:
        twin.extremes = twin.extremes or _extremes(engine, twin.owner)
        least, greatest = twin.extremes
        if twin.owner is index or -size <= least <= greatest < size:
            return -size <= least <= greatest < size
    least, greatest = _extremes(engine, index)
    return -size <= least <= greatest < size


def _extremes(engine: Any, index: Any) -> tuple[int, int]:
    twin = engine.twins.find(index)
    if twin is not None and twin.is_stale and not engine.shares_memory:
        there = engine.twins.view(index, False)
        least, greatest = (int(engine.value_of(x)) for x in (there.min(), there.max()))
    else:
        engine.reveal(index, False)
        least, greatest = int(index.min()), int(index.max())
    if engine.failure is not None:
        raise DeclinedError(engine.failure)
    return least, greatest


def _require_plain_assignment(engine: Any, array: Any, items: tuple[Any, ...], value: Any, is_basic: bool) -> None:
    if type(value) is not np.ndarray:
        if not isinstance(value, _NUMBERS) and not (
            isinstance(value, complex | np.complexfloating) and array.dtype.kind == "c"
        ):
            raise DeclinedError("the value is no array or number")
        if isinstance(value, np.generic) and not np.can_cast(value.dtype, array.dtype) and array.dtype.kind in "iu":
            raise DeclinedError("the value may not fit")
        return
    if value.dtype.kind == "c" and array.dtype.kind != "c":
        raise DeclinedError("the imaginary part is lost")
    view = array[items] if is_basic else None
    if view is not None and type(view) is not np.ndarray:
        raise DeclinedError("an array is assigned to an element")
    # NumPy reads what it has just written in `x[::2] = x[:3]`, and where an index is the array itself.
    if view is None:
        overlaps = any(type(x) is np.ndarray and np.may_share_memory(x, array) for x in (value, *items))
    else:
        overlaps = view.ndim == 1 and view.strides != value.strides and np.may_share_memory(view, value)
    if overlaps:
        raise DeclinedError("the assignment overlaps its source")
