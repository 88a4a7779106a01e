"""Stable sorts of rows, by NumPy's quickest sorts, which are not stable; and partitions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Admit = Callable[[int], object]
"""Is told of a large temporary's bytes beforehand, and may refuse them."""
_SHORT = 512
"""Up to this many elements, a stable sort costs less than mending a quick one."""
_LONG = 2**16
_STRETCH = 2**13
"""How many elements NumPy's temporaries have, so that a large sort needs little memory beside its result."""


def _unlimited(nbytes: int) -> None:
    pass


def _stretches(n: int) -> list[slice]:
    return [slice(start, start + _STRETCH) for start in range(0, n, _STRETCH)]


def _blocks(x: Array) -> list[slice]:
    together = max(1, _STRETCH // x.shape[1])
    return [slice(start, start + together) for start in range(0, len(x), together)]


def sort(out: Array, x: Array, admit: Admit = _unlimited) -> None:
    out[...] = x
    kind = x.dtype.kind
    if kind == "c" or (kind == "f" and x.size <= _SHORT):
        admit(out[0].nbytes // 2)
        out.sort(axis=1, stable=True)
        return
    out.sort(axis=1)
    if kind != "f":
        return
    # That sort is not stable, which shows only among NaNs and among signed zeros. Put those back in their first order.
    if np.isnan(out[:, -1]).any():
        _restore(out, x, np.isnan)
    if _may_hold_negative_zero(out, x):
        _restore(out, x, np.logical_not)


def _restore(out: Array, x: Array, is_tie: Callable[[Array], Array]) -> None:
    """Put one kind of tie back in the order that it came in."""
    if x.shape[1] <= _STRETCH:
        for rows in _blocks(x):
            out[rows][is_tie(out[rows])] = x[rows][is_tie(x[rows])]
        return
    for ordered, row in zip(out, x):
        place = ordered.searchsorted(x.dtype.type(np.nan if is_tie is np.isnan else 0))
        for stretch in _stretches(len(row)):
            ties = row[stretch][is_tie(row[stretch])]
            ordered[place : place + len(ties)] = ties
            place += len(ties)


def _may_hold_negative_zero(ordered: Array, x: Array) -> bool:
    if len(ordered) == 1:
        place = ordered[0].searchsorted(x.dtype.type(0))
        if place == x.size or ordered[0, place] != 0:
            return False
    bits = x.view(f"i{x.itemsize}")
    return bool(bits.min() == np.iinfo(bits.dtype).min)


def argsort(out: Array, x: Array, admit: Admit = _unlimited) -> None:
    n = x.shape[1]
    # NumPy's stable sort of narrow integers is a radix sort, which nothing beats.
    if x.itemsize < 4 or x.dtype.kind == "c" or not _SHORT < n < 2**31:
        admit(2 * max(out[0].nbytes, _STRETCH))
        for rows in _blocks(x):
            out[rows] = x[rows].argsort(axis=1, stable=True)
        return
    for places, row in zip(out, x):
        _argsort_row(places, row, admit)


def _argsort_row(out: Array, x: Array, admit: Admit) -> None:
    """Sort integers that hold a key's high bits above its index. Then sort again where those bits tie."""
    words, place_bits = out.view(np.uint64), (len(x) - 1).bit_length()
    stretches = _stretches(len(x))
    for stretch in stretches:
        np.copyto(out[stretch], _integer_keys(x[stretch]), casting="unsafe")
    words -= words.min() if x.dtype.kind == "u" else out.min().view(np.uint64)
    lost = max(0, int(words.max()).bit_length() + place_bits - 64)
    words >>= lost
    words <<= place_bits
    for stretch in stretches:
        words[stretch] |= np.arange(*stretch.indices(len(x)), dtype=np.uint64)
    words.sort()
    start = 0
    while lost and start < len(x):
        # A stretch ends where a run of ties does.
        last = words[min(start + _STRETCH, len(x)) - 1] | np.uint64((1 << place_bits) - 1)
        stop = start + int(words[start:].searchsorted(last, "right"))
        if stop - start > 2 * _STRETCH:
            admit(4 * words[start:stop].nbytes)
        _mend(words[start:stop], x, place_bits)
        start = stop
    words &= (1 << place_bits) - 1


def _mend(words: Array, x: Array, place_bits: int) -> None:
    tied = np.zeros(len(words), bool)
    tied[1:] = words[1:] ^ words[:-1] < 1 << place_bits
    tied[:-1] |= tied[1:]
    if tied.any():
        ties = words[tied]
        words[tied] = ties[x[ties & (1 << place_bits) - 1].argsort(stable=True)]


def _integer_keys(x: Array) -> Array:
    """Integers that sort as `x` does. Floats that tie, such as 0.0 and -0.0, get equal integers."""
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
    """Partition the rows at one place at a time, since only then does NumPy use vector instructions."""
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


def argpartition(out: Array, x: Array, places: Array, admit: Admit = _unlimited) -> None:
    if x.shape[1] < _LONG or len(places) > 1 or x.dtype.kind == "c":
        admit(max(out[0].nbytes, _STRETCH))
        for rows in _blocks(x):
            out[rows] = x[rows].argpartition(places, axis=1)
        return
    for order, row in zip(out, x):
        _argpartition_row(order, row, int(places[0]))


def _argpartition_row(out: Array, x: Array, place: int) -> None:
    """Find the pivot in the result's own memory. Then the lesser go to the front, and the rest to the back."""
    values = out.view(x.dtype)[: len(x)]
    values[...] = x
    values.partition(place)
    pivot, front, back, middle = values[place], 0, len(x), -1
    stretches, is_nan = _stretches(len(x)), pivot != pivot
    spare = place + 1 - sum(np.count_nonzero(_less(values[: place + 1][part], pivot)) for part in stretches)
    for stretch in stretches:
        part = x[stretch]
        first = _less(part, pivot)
        if spare and len(ties := np.flatnonzero(part != part if is_nan else part == pivot)[:spare]):
            first[ties], spare, middle = True, spare - len(ties), stretch.start + ties[-1]
        lesser, greater = np.flatnonzero(first), np.flatnonzero(~first)
        np.add(lesser, stretch.start, out=out[front : front + len(lesser)])
        np.add(greater, stretch.start, out=out[back - len(greater) : back])
        front, back = front + len(lesser), back - len(greater)
    found = int(out[:front].searchsorted(middle))
    out[[found, place]] = out[[place, found]]


def _less(x: Array, pivot: Any) -> Array:
    return x < pivot if pivot == pivot else x == x
