"""Stable sorts, and partitions, of real keys on a GPU."""

from __future__ import annotations

from typing import Any

import numpy as np

from garray.backend import Geometry, Kernel, Operand, Routine, Scalar, Store, Tensor
from garray_codegen._calls import Calls, Offset
from garray_codegen._dialect import Dialect
from garray_codegen._fixed import FixedKernel, ceil_div
from garray_codegen._generated import add_kernel
from garray_codegen._library import read, type_name
from garray_codegen._scan import add_scan

ROUTINES = ("sort", "argsort", "partition", "argpartition")

_MERGED_PER_ITEM = 8
_DIGITS = 256
_MOST_PER_ITEM = 15
_BYTES_PER_ITEM = 78
"""A work item's share of a tile, so that 32 KiB of local memory hold it. The count is odd, to spread over the banks."""
_MOST_PIVOTS = 15
_SELECTED_BYTES = 64
"""What a work item of a selection reads at a time."""
_TILES_ALONE = 4
"""One group counts this many tiles in less time than it takes to launch several groups."""
_GROUPS_PER_UNIT = 4
_INT64 = np.dtype(np.int64)


def add_sort(calls: Calls, dialect: Dialect, routine: Routine) -> None:
    """Add the calls for any of `ROUTINES`."""
    keys, places = routine.inputs[0], routine.name.startswith("arg")
    if fits_a_group(dialect, keys):
        _by_merging(calls, dialect, keys, places)
    elif selects(dialect, routine):
        _by_selection(calls, dialect, keys, int(routine.inputs[1].shape[0]), places)
    else:
        _by_radix(calls, dialect, keys, places)


def fits_a_group(dialect: Dialect, keys: Tensor) -> bool:
    return keys.shape[1] <= _MERGED_PER_ITEM * dialect.group_size


def selects(dialect: Dialect, routine: Routine) -> bool:
    """Whether it is a partition that a selection does sooner than a sort would.

    A sort of bytes takes only one pass. A selection adds up its counts with 32-bit atomics.
    """
    keys, *wanted = routine.inputs
    if not (wanted and dialect.atomic_bytes):
        return False
    return wanted[0].shape[0] <= _MOST_PIVOTS and keys.dtype.itemsize > 1 and keys.shape[1] < 2**32


def _kernel(dialect: Dialect, name: str, dtype: np.dtype[Any], buffers: int, **macros: object) -> FixedKernel:
    macros = {"PIVOTS": 0, **macros, "FLOATING": int(dtype.kind == "f"), "SIGNED": int(dtype.kind == "i")}
    return FixedKernel(read("sort_key.c") + read(name), dtype, macros, buffers, dialect.group_size)


def _by_merging(calls: Calls, dialect: Dialect, keys: Tensor, places: bool) -> None:
    rows, n = keys.shape
    kernel = _kernel(dialect, "sort_merge.c", keys.dtype, 2, PER_ITEM=_MERGED_PER_ITEM)
    together = _MERGED_PER_ITEM * kernel.group_size // n
    numbers = {"n": n, "size": rows * n, "span": together * n, "places": int(places)}
    kernel.add(calls, dialect, ceil_div(rows, together), (0, 1), {**numbers, "to": Offset(0), "from": Offset(1)})


class _Split:
    """Stable splits of each row by a digit: count it in each tile, scan the counts, and move the elements."""

    def __init__(self, calls: Calls, dialect: Dialect, keys: Tensor, places: bool, pivots: int = 0) -> None:
        self.calls, self.dialect, (self.rows, self.n), dtype = calls, dialect, keys.shape, keys.dtype
        per_item = (min(_MOST_PER_ITEM, _BYTES_PER_ITEM // (dtype.itemsize + 2 * places)) - 1) | 1
        self.count_dtype = np.dtype(np.int32) if self.n < 2**31 else _INT64
        macros = {"PER_ITEM": per_item, "PIVOTS": pivots, "COUNT": type_name(self.count_dtype)}
        self.count = _kernel(dialect, "sort_count.c", dtype, 3, **macros)
        self.move = _kernel(dialect, "sort_radix.c", dtype, 5, **macros, PLACES=int(places))
        self.tiles = ceil_div(self.n, per_item * dialect.group_size)
        self.width = (2 * pivots + 2 if pivots else _DIGITS) * self.tiles
        self.counts, self.ends = (calls.scratch(self.rows * self.width, self.count_dtype) for _ in range(2))

    def add(self, to: tuple[int, int], source: tuple[int, int], turn: int, keeps_elements: bool) -> None:
        """Each side is a buffer of elements and one of their order. The first turn reads pivots in place of order."""
        calls, dialect, groups = self.calls, self.dialect, self.rows * self.tiles
        numbers = {"n": self.n, "tiles": self.tiles, "from": 0 if turn else Offset(1), "shift": 8 * turn}
        self.count.add(calls, dialect, groups, (self.counts, *source), numbers)
        add_scan(calls, dialect, "sum", self.count_dtype, (self.rows, self.width, 1), (self.ends, 0), (self.counts, 0))
        numbers["keeps_elements"] = int(keeps_elements)
        self.move.add(calls, dialect, groups, (*to, *source, self.ends), numbers)


def _by_radix(calls: Calls, dialect: Dialect, keys: Tensor, places: bool) -> None:
    """The passes go to and fro between two buffers, of which the result's is the last to be written."""
    split, passes = _Split(calls, dialect, keys, places), keys.dtype.itemsize

    def spare(dtype: np.dtype[Any]) -> int:
        return calls.scratch(split.rows * split.n, dtype) if passes > 1 else 0

    moved = [spare(keys.dtype) if places else 0, spare(keys.dtype)]
    moved_order = [0, spare(_INT64)] if places else moved
    source = 1, 1
    for turn in range(passes):
        later = passes - 1 - turn
        to = moved[later % 2], moved_order[later % 2]
        split.add(to, source, turn, keeps_elements=later > 0 or not places)
        source = to


def _by_selection(calls: Calls, dialect: Dialect, keys: Tensor, wanted: int, places: bool) -> None:
    """Find the keys that belong at the wanted places, and then split each row about them in one pass."""
    (rows, n), turns, room = keys.shape, keys.dtype.itemsize, (1 << max(2, wanted.bit_length())) - 1
    per_item, pivots = _SELECTED_BYTES // max(4, turns), calls.scratch(rows * room, keys.dtype)
    tiles = ceil_div(n, per_item * dialect.group_size)
    parts = min(tiles, dialect.units * _GROUPS_PER_UNIT // rows) if tiles > _TILES_ALONE else 1
    shared = bool(parts > 1)
    kernel = _kernel(dialect, "sort_select.c", keys.dtype, 5, PER_ITEM=per_item, PIVOTS=room, SHARED=int(shared))
    totals = state = pivots  # not used
    if shared:
        totals, state = _zeros(calls, dialect, rows * turns * room * _DIGITS), calls.scratch(4 * rows * room, _INT64)
    for turn in range(turns + 1 if shared else 1):
        sharing = parts if shared and turn < turns else 1
        numbers: dict[str, Any] = {"n": n, "parts": sharing, "pivots": wanted, "turn": turn, "from": Offset(1)}
        kernel.add(calls, dialect, rows * sharing, (pivots, 1, 2, totals, state), {**numbers, "places_from": Offset(2)})
    _Split(calls, dialect, keys, places, room).add((0, 0), (1, pivots), 0, keeps_elements=not places)


def _zeros(calls: Calls, dialect: Dialect, count: int) -> int:
    word = np.dtype(np.uint32)
    buffer, fill = calls.scratch(count, word), Kernel((Operand(0, word),), (Scalar(word, 0),), (Store(0, (0,)),))
    calls.scalars = (0,)
    add_kernel(calls, dialect, fill, Geometry((count,), ((1,),)), [(buffer, 0)], aligned=False)
    return buffer
