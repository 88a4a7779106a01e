"""A sparse matrix times a dense one, as gathers and reductions.

Rows of like length are padded to one width (the sliced ELLPACK form of Monakov and others, 2010), so that a product is
a plain reduction: it needs no atomic additions, gives the same bits each time, and fuses with what follows.
"""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import garray as ga
from garray.scipy._core import DType, pick
from garray.scipy._stencils import cast

Array = ga.garray
_NARROW = 32
"""Up to this width, neighbouring rows lie side by side in memory. Beyond it, each row lies along it."""


class _Slice(NamedTuple):
    columns: Array
    """Padding is past the end, where it reads zero."""
    values: Array
    """Or, for data that may change, their places in it."""
    axis: int


def _widths(counts: NDArray[Any], entries: int) -> list[int]:
    """The widths that waste least, given how many rows have each length. A slice costs as much as some padding."""
    lengths = np.flatnonzero(counts[1:]) + 1
    below, overhead = np.r_[0, counts[lengths].cumsum()], max(2**12, entries // 16)
    costs, cuts = np.zeros(len(lengths) + 1), np.zeros(len(lengths) + 1, int)
    for end, width in enumerate(lengths, 1):
        options = costs[:end] + (below[end] - below[:end]) * width + overhead
        cuts[end], costs[end] = options.argmin(), options.min()
    widths, end = [], len(lengths)
    while end:
        widths.append(int(lengths[end - 1]))
        end = cuts[end]
    # One slice of all the rows, in their own order, saves putting the results back.
    return (
        [widths[0]]
        if counts.sum() * (widths[0] - 2) + overhead <= costs[-1] and counts[0] <= below[-1]
        else [0, *widths[::-1]]
    )


class Product:
    def __init__(
        self, shape: tuple[int, int], rows: Array, columns: Array, data: Array, in_order: bool, live: bool
    ) -> None:
        """With `live`, each product reads `data` afresh."""
        self._data = data if live else None
        self._places: Array | None = None
        kind = np.uint32 if max(*shape, data.size) < 2**32 else np.uint64
        order = None if in_order else ga.argsort(rows)
        pointers = ga.searchsorted(
            rows if order is None else pick(rows, order), ga.arange(shape[0] + 1, dtype=rows.dtype)
        )
        starts, lengths = pointers[:-1], pointers[1:] - pointers[:-1]
        widths = _widths(ga.asnumpy(ga.bincount(lengths)), data.size)

        def sliced(starts: Array, lengths: Array, width: int) -> _Slice:
            axis = int(width > _NARROW)
            steps, across = ga.expand_dims(ga.arange(width), 1 - axis), (slice(None), None) if axis else ...
            used, places = steps < lengths[across], starts[across] + steps
            places = ga.where(used, places if order is None else pick(order, places), data.size)
            values = places.astype(kind) if live else pick(data, places)
            return _Slice(ga.where(used, pick(columns, places).astype(kind), shape[1]), values, axis)

        if len(widths) == 1:
            self._slices = [sliced(starts, lengths, widths[0])]
        else:
            self._slices, self._places, done = [], ga.full(shape[0], shape[0], kind), 0
            for shorter, width in itertools.pairwise(widths):
                members = ga.flatnonzero((lengths > shorter) & (lengths <= width))
                self._slices.append(sliced(pick(starts, members), pick(lengths, members), width))
                self._places[members] = ga.arange(done, done + len(members), dtype=kind)
                done += len(members)
        ga.flush()  # or else the tables, which look like cheap broadcasts, might be computed again in each product

    def __call__(self, x: Array, dtype: DType) -> Array:
        parts, across = [], (..., *[None] * (x.ndim - 1))
        for columns, values, axis in self._slices:
            values = values if self._data is None else pick(self._data, values)
            parts.append((cast(values, dtype)[across] * cast(pick(x, columns), dtype)).sum(axis, dtype))
        return parts[0] if self._places is None else pick(ga.concatenate(parts), self._places)
