"""`x[key]`, read and written. Views and masks are the hot path, and are compiled; `indexing.py` has the rest."""

from __future__ import annotations

import opcode
import operator
import sys
from typing import Any

import numpy as np

from garray._array import indexing
from garray._array.array import garray, host_copy
from garray._array.copies import assign, copy_as, fill, filled
from garray._array.known import also_known
from garray._array.masks import assign_selected, select
from garray._array.traces import Traced
from garray._array.views import basic_view
from garray._record.layout import new_layout

_BOOL, _INT64, _garray = np.dtype(bool), np.int64, garray  # C variables, once compiled
_GLOBALS, _STORE_SUBSCR = globals(), opcode.opmap["STORE_SUBSCR"]
_SETTERS = frozenset(("setitem", "__setitem__"))
_get_advanced = Traced(indexing.get_advanced).call
_set_advanced = Traced(indexing.set_advanced, writes=True).call


def get_item(x: garray, key: Any) -> garray:
    if _is_mask(key) and (selected := select(x, key)) is not None:
        return selected
    items = _items(key)
    view = basic_view(x, items)
    if view is None:
        return _get_advanced(x, items)
    if view._get_layout().shape or ... in items:
        return view
    storage = view._get_storage()
    if storage.known is not None and not storage.tape.watchers:  # a kernel gets it as a scalar, with no upload
        value = host_copy(view)[()]
        return also_known(filled(storage.tape, new_layout((), value.dtype, None, True), value.item()), value)
    return copy_as(view, None, "K", True)


def set_item(x: garray, key: Any, value: Any) -> None:
    if _is_mask(key) and type(value) is _garray and value._selected is not None and _assigns(x, key, value):
        return
    items = _items(key)
    view = None if x._get_layout().is_scalar else basic_view(x, items)
    if view is not None and type(value) is _garray:
        source = value
        if source._get_storage() is view._get_storage() and type(key) is int and source._offset != view._offset:
            _refuse_shuffle()
        assign(view, value)
    elif view is not None and (type(value) is float or type(value) is int):
        fill(view, value)
    else:
        x._tape.atomically(_set_advanced, x, items, value)


def _refuse_shuffle() -> None:
    """Raise if compiled code is assigning one row of an array to another.

    NumPy's `shuffle` has no protocol for other arrays. It runs `x[i], x[j] = x[j], x[i]`, which duplicates rows since
    they are views. It has no frame either, so it shows only in that the calling Python code is making no assignment.
    """
    frame: Any = sys._getframe()
    while frame.f_globals is _GLOBALS:  # these functions have frames only when they are not compiled
        frame = frame.f_back
    code = frame.f_code
    if code.co_code[frame.f_lasti] != _STORE_SUBSCR and _SETTERS.isdisjoint(code.co_names):
        raise TypeError(
            "Compiled code is assigning one row of a garray to another, as NumPy's shuffle does, and its swaps would "
            "duplicate rows. Use garray.random.shuffle(x), or assign a copy of the row."
        )


def _assigns(x: garray, mask: garray, value: garray) -> bool:
    with x._tape.lock:
        return not x._is_scalar and value.ndim == x.ndim - mask.ndim + 1 and assign_selected(x, mask, value)


def _is_mask(key: Any) -> bool:
    return type(key) is _garray and key.dtype is _BOOL


def _items(key: Any) -> tuple[Any, ...]:
    """The parts of a key, with Python's integers for NumPy's and for those that the host knows."""
    items = key if type(key) is tuple else (key,)
    for item in items:
        if type(item) is not slice and type(item) is not int and item is not None:
            return tuple([operator.index(part) if _is_integer(part) else part for part in items])
    return items


def _is_integer(item: Any) -> bool:
    if type(item) is not _garray:
        return type(item) is _INT64
    return item._is_scalar and item._is_known and item.dtype.kind in "iu"
