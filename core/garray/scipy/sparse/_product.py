"""A sparse matrix times a dense one, in forms that need no atomic additions and fuse with what follows.

A matrix of a few diagonals becomes a stencil. In any other, rows of like length are padded to one width (the sliced
ELLPACK form of Monakov and others, 2010), so that a product is a gather and a reduction.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import garray as ga
from garray.scipy._core import DType, combine_at, pick
from garray.scipy._stencils import cast

Array = ga.garray
Product = Callable[[Array, DType], Array]

_NARROW = 32
"""Up to this width, neighbouring rows lie side by side in memory. Beyond it, each row lies along it."""
_MOST_DIAGONALS = 13
_SMALL = 2**12
"""A kernel costs about as much to start as this many entries do to multiply."""


def order_of(keys: Array, bound: int) -> Array:
    """The stable order of integers from 0 to `bound`. With its place in each key's low bits, any sort is stable."""
    bits = len(keys).bit_length()
    if bound.bit_length() + bits > 63:
        return ga.argsort(keys)
    return ga.sort(keys.astype(np.int64) << bits | ga.arange(len(keys))) & (1 << bits) - 1


def counts_of(places: Array, size: int) -> Array:
    counts = ga.zeros(size, places.dtype)
    if size:
        combine_at("add", counts, places, ga.ones((), places.dtype), None)
    return counts


def product_for(
    shape: tuple[int, int], rows: Array, columns: Array, data: Array, in_order: bool, live: bool
) -> Product:
    """With `live`, each product reads `data` afresh."""
    product: Product | None = None
    if not live and _SMALL <= data.size <= _MOST_DIAGONALS * shape[0] and shape[1] <= 2 * data.size:
        diagonal = columns.astype(np.int64) - rows + shape[0]
        used = ga.zeros(sum(shape), bool)
        used[diagonal] = True
        count = int(used.sum())
        if count <= _MOST_DIAGONALS and count * shape[0] <= 2 * data.size and data.all():
            table = ga.zeros((count, shape[0]), data.dtype)
            ga.add.at(table, (pick(ga.cumsum(used) - 1, diagonal), rows), data)
            product = functools.partial(_banded, table, (ga.flatnonzero(used) - shape[0]).tolist())
    product = product or _Sliced(shape, rows, columns, data, in_order, live)
    ga.flush()  # or else the tables, which look like cheap broadcasts, might be computed again in each product
    return product


def _banded(table: Array, offsets: list[int], x: Array, dtype: DType) -> Array:
    """A zero in the table is no entry, so it must not turn infinity into NaN."""
    n, before = table.shape[1], max(-offsets[0], 0)
    padded = ga.empty((before + max(len(x), n + offsets[-1]), *x.shape[1:]), dtype)
    padded[:before], padded[before + len(x) :], padded[before : before + len(x)] = 0, 0, x
    terms = (
        ga.where(values != 0, cast(values, dtype) * padded[before + k : before + k + n], dtype.type(0))
        for values, k in zip(table if x.ndim == 1 else table[..., None], offsets)
    )
    return functools.reduce(ga.add, terms)


class _Slice(NamedTuple):
    columns: Array
    """Padding is past the end, where it reads zero."""
    values: Array
    """Or, for data that may change, their places in it."""
    axis: int


def _widths(counts: NDArray[Any], entries: int) -> list[int]:
    """The widths that waste least, given how many rows have each length. A slice costs as much as some padding."""
    lengths = np.flatnonzero(counts[1:]) + 1
    below, overhead = np.r_[0, counts[lengths].cumsum()], max(_SMALL, entries // 16)
    costs, cuts = np.zeros(len(lengths) + 1), np.zeros(len(lengths) + 1, int)
    for end, width in enumerate(lengths, 1):
        options = costs[:end] + (below[end] - below[:end]) * width + overhead
        cuts[end], costs[end] = options.argmin(), options.min()
    widths, end = [], len(lengths)
    while end:
        widths.append(int(lengths[end - 1]))
        end = cuts[end]
    # One slice of all the rows, in their own order, saves putting the results back.
    is_enough = counts.sum() * (widths[0] - 2) + overhead <= costs[-1] and counts[0] <= below[-1]
    return widths[:1] if is_enough else [0, *widths[::-1]]


class _Sliced:
    def __init__(
        self, shape: tuple[int, int], rows: Array, columns: Array, data: Array, in_order: bool, live: bool
    ) -> None:
        self._data = data if live else None
        self._places: Array | None = None
        kind = np.uint32 if max(*shape, data.size) < 2**32 else np.uint64
        order, lengths = None if in_order else order_of(rows, shape[0]), counts_of(rows, shape[0])
        starts, counts = ga.cumsum(lengths) - lengths, ga.asnumpy(ga.bincount(lengths))
        widths = _widths(counts, data.size)

        def sliced(starts: Array, lengths: Array, width: int) -> _Slice:
            axis = int(width > _NARROW)
            steps, across = ga.expand_dims(ga.arange(width), 1 - axis), (slice(None), None) if axis else ...
            used, places = steps < lengths[across], starts[across] + steps
            places = ga.where(used, places if order is None else pick(order, places), data.size)
            values = places.astype(kind) if live else pick(data, places)
            return _Slice(ga.where(used, pick(columns, places).astype(kind), shape[1]), values, axis)

        if len(widths) == 1:
            self._slices = [sliced(starts, lengths, widths[0])]
            return
        # In order of length, so that a processor can predict where the padding begins. Empty rows are in no slice.
        ranked, ends = order_of(lengths, len(counts))[counts[0] :], (counts.cumsum() - counts[0])[widths].tolist()
        starts, lengths = pick(starts, ranked), pick(lengths, ranked)
        self._slices = [sliced(starts[a:b], lengths[a:b], n) for (a, b), n in zip(itertools.pairwise(ends), widths[1:])]
        self._places = ga.full(shape[0], len(ranked), kind)
        combine_at("minimum", self._places, ranked, ga.arange(len(ranked), dtype=kind), None)

    def __call__(self, x: Array, dtype: DType) -> Array:
        parts, across = [], (..., *[None] * (x.ndim - 1))
        for columns, values, axis in self._slices:
            values = values if self._data is None else pick(self._data, values)
            parts.append((cast(values, dtype)[across] * cast(pick(x, columns), dtype)).sum(axis, dtype))
        return parts[0] if self._places is None else pick(ga.concatenate(parts), self._places)
