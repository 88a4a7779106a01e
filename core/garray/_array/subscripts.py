"""`x[key]`, read and written. Views are the hot path, and this is compiled; other keys go to `indexing.py`."""

from __future__ import annotations

from typing import Any

from garray._array import indexing
from garray._array.array import garray
from garray._array.instructions import assign, copy_as, fill
from garray._array.views import basic_view


def get_item(x: garray, key: Any) -> garray:
    items = key if type(key) is tuple else (key,)
    view = basic_view(x, items)
    if view is None:
        return indexing.get_advanced(x, items)
    return view if view._raw_layout.shape or ... in items else copy_as(view, None, "K", True)


def set_item(x: garray, key: Any, value: Any) -> None:
    items = key if type(key) is tuple else (key,)
    view = None if x._raw_layout.is_scalar else basic_view(x, items)
    if view is not None and type(value) is garray:
        assign(view, value)
    elif view is not None and (type(value) is float or type(value) is int):
        fill(view, value)
    else:
        x._tape.atomically(indexing.set_advanced, x, items, value)
