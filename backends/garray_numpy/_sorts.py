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
    """Sort words that hold as much of each key as fits above its place. Then mend where that was too little."""
    words, place_bits = out.view(np.uint64), (len(x) - 1).bit_length()
    np.copyto(out, _integer_keys(x), casting="unsafe")
    words -= words.min() if x.dtype.kind == "u" else out.min().view(np.uint64)
    lost = max(0, int(words.max()).bit_length() + place_bits - 64)
    words >>= lost
    words <<= place_bits
    words |= np.arange(len(x), dtype=np.uint32)
    words.sort()
    tied = np.zeros(len(x) if lost else 0, bool)
    if lost:
        tied[1:] = words[1:] ^ words[:-1] < 1 << place_bits
        tied[:-1] |= tied[1:]
    words &= (1 << place_bits) - 1
    if tied.any():
        places = out[tied]
        out[tied] = places[x[places].argsort(stable=True)]


def _integer_keys(x: Array) -> Array:
    """Integers in the same order, and equal where a sort takes floats to be."""
    if x.dtype.kind != "f":
        return x
    keys = np.abs(x).view(f"i{x.itemsize}")
    np.minimum(keys, np.array(np.inf, x.dtype).view(keys.dtype) + 1, out=keys)
    keys *= 1 - 2 * (x < 0).view(np.int8)
    return keys


def partition(out: Array, x: Array, places: Array) -> None:
    out[...] = x
    _split(out, sorted(set(places.tolist())))


def _split(rows: Array, places: list[int]) -> None:
    """One place at a time, since only then does NumPy use vector instructions."""
    while places and places[-1] == rows.shape[1] - 1 and rows.dtype.kind != "c":  # a last place takes only a scan
        greatest = np.arange(len(rows)), rows.argmax(axis=1)
        rows[:, -1], rows[greatest] = rows[greatest], rows[:, -1].copy()
        rows, places = rows[:, :-1], places[:-1]
    if places:
        middle = len(places) // 2
        middle += places[middle] + 1 in places  # so that the lower of two neighbours is left in a last place
        place = places[middle]
        rows.partition(place, axis=1)
        _split(rows[:, :place], places[:middle])
        _split(rows[:, place + 1 :], [later - place - 1 for later in places[middle + 1 :]])


def argpartition(out: Array, x: Array, places: Array) -> None:
    out[...] = x.argpartition(places, axis=1)
