"""gnumpy's indices as NumPy's, and which of them alias."""

from __future__ import annotations

from typing import Any

import numpy as np

import garray as ga
from gnumpy._convert import first_array_in, integer, on_device
from gnumpy._handle import Handle

_ALL = slice(None)


def as_key(key: Any, masks: bool = False) -> tuple[Any, ...]:
    """Floats become integers. With `masks`, the result of a comparison selects where it is true."""
    return tuple([_index(item, masks) for item in (key if isinstance(key, tuple) else (key,))])


def _index(item: Any, masks: bool) -> Any:
    if type(item) is int or item is None or item is ...:
        return item
    if isinstance(item, slice):
        return slice(*[n if n is None or type(n) is int else integer(n) for n in (item.start, item.stop, item.step)])
    if isinstance(item, float | np.floating | np.integer):
        return int(item)
    if isinstance(item, Handle) and masks and item._is_truth:
        return item._x != 0
    if isinstance(item, Handle) or first_array_in(item):
        return ga.asarray(on_device(item), np.int64)
    if isinstance(item, list | tuple | np.ndarray):
        host = np.asarray(item)
        return host.astype(np.int64) if host.dtype.kind == "f" else host
    return item


def is_basic(key: tuple[Any, ...]) -> bool:
    return all(item is None or item is ... or type(item) in (int, slice) for item in key)


def is_whole(key: tuple[Any, ...]) -> bool:
    """Of a basic key: whether it leaves the array as it is."""
    return all(item is ... or item == _ALL for item in key)


def is_first_axis_slice(key: tuple[Any, ...], ndim: int) -> bool:
    """Of a basic key: whether it is integers and then at most one range of rows, with no other axis cut."""
    cuts = [item for item in key if item is not None]
    if ... in cuts:
        place = cuts.index(...)
        cuts[place : place + 1] = [_ALL] * (ndim - len(cuts) + 1)
    while cuts and cuts[-1] == _ALL:
        cuts.pop()
    if cuts and type(cuts[-1]) is slice and cuts[-1].step in (None, 1):
        cuts.pop()
    return all(type(item) is int for item in cuts)
