"""Stable sorts of rows, by NumPy's quickest sorts, which are not stable; and partitions."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_SHORT = 512
"""Up to this many elements, a stable sort costs less than mending a quick one."""


def sort(out: Array, x: Array) -> None:
    out[...] = x
    kind = x.dtype.kind
    if kind == "c" or (kind == "f" and x.size <= _SHORT):
        out.sort(axis=1, stable=True)
        return
    out.sort(axis=1)
    if kind != "f":
        return
    # Ties can be told apart only among NaNs and among zeros. Each row has as many of them as before.
    if np.isnan(out[:, -1]).any():
        out[np.isnan(out)] = x[np.isnan(x)]
    if _may_hold_negative_zero(out, x):
        out[out == 0] = x[x == 0]


def _may_hold_negative_zero(ordered: Array, x: Array) -> bool:
    if len(ordered) == 1:
        place = ordered[0].searchsorted(x.dtype.type(0))
        if place == x.size or ordered[0, place] != 0:
            return False
    bits = x.view(f"i{x.itemsize}")
    return bool(bits.min() == np.iinfo(bits.dtype).min)


def argsort(out: Array, x: Array) -> None:
    rows, n = x.shape
    # NumPy's stable sort of narrow integers is a radix sort, which nothing beats.
    if x.itemsize < 4 or x.dtype.kind == "c" or not _SHORT < n < 2**31:
        out[...] = x.argsort(axis=1, stable=True)
        return
    for row in range(rows):
        _argsort_row(out[row], x[row])


def _argsort_row(out: Array, x: Array) -> None:
    out[...] = x.argsort()
    ordered = x.take(out)
    rises = (ordered[1:] != ordered[:-1]) & (ordered[:-1] == ordered[:-1])
    del ordered
    if not rises.all():  # put each run of ties in order, by sorting on the run's number and then on the place
        runs = np.cumsum(rises, dtype=np.int64)
        runs <<= 32
        out[1:] |= runs
        out.sort()
        out &= 2**32 - 1


def partition(out: Array, x: Array, places: Array) -> None:
    out[...] = x
    _split(out, sorted(set(places.tolist())))


def _split(rows: Array, places: list[int]) -> None:
    """One place at a time, since only then does NumPy use vector instructions."""
    if places:
        middle = len(places) // 2
        place = places[middle]
        rows.partition(place, axis=1)
        _split(rows[:, :place], places[:middle])
        _split(rows[:, place + 1 :], [later - place - 1 for later in places[middle + 1 :]])


def argpartition(out: Array, x: Array, places: Array) -> None:
    out[...] = x.argpartition(places, axis=1)
