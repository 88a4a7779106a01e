"""Stable sorts of real keys on a GPU."""

from __future__ import annotations

from typing import Any

import numpy as np

from garray.backend import Tensor
from garray_codegen._calls import Calls, Offset
from garray_codegen._dialect import Dialect
from garray_codegen._fixed import FixedKernel, ceil_div
from garray_codegen._library import read
from garray_codegen._scan import add_scan

_MERGED_PER_ITEM = 8
_DIGITS = 256
_MOST_PER_ITEM = 15
_BYTES_PER_ITEM = 78
"""A work item's share of a tile, so that 32 KiB of local memory hold it. The count is odd, to spread over the banks."""
_INT64 = np.dtype(np.int64)


def add_sort(calls: Calls, dialect: Dialect, keys: Tensor, places: bool) -> None:
    """From the job's second operand into its first. With `places`, argsort."""
    fits_a_group = keys.shape[1] <= _MERGED_PER_ITEM * dialect.group_size
    (_by_merging if fits_a_group else _by_radix)(calls, dialect, keys, places)


def _kernel(dialect: Dialect, name: str, dtype: np.dtype[Any], buffers: int, **macros: int) -> FixedKernel:
    macros |= {"FLOATING": int(dtype.kind == "f"), "SIGNED": int(dtype.kind == "i")}
    return FixedKernel(read("sort_key.c") + read(name), dtype, macros, buffers, dialect.group_size)


def _by_merging(calls: Calls, dialect: Dialect, keys: Tensor, places: bool) -> None:
    rows, n = keys.shape
    kernel = _kernel(dialect, "sort_merge.c", keys.dtype, 2, PER_ITEM=_MERGED_PER_ITEM)
    together = _MERGED_PER_ITEM * kernel.group_size // n
    numbers = {"n": n, "size": rows * n, "span": together * n, "places": int(places)}
    kernel.add(calls, dialect, ceil_div(rows, together), (0, 1), {**numbers, "to": Offset(0), "from": Offset(1)})


def _by_radix(calls: Calls, dialect: Dialect, keys: Tensor, places: bool) -> None:
    """The passes go to and fro between two buffers, of which the result's is the last to be written."""
    (rows, n), dtype, passes = keys.shape, keys.dtype, keys.dtype.itemsize
    per_item = (min(_MOST_PER_ITEM, _BYTES_PER_ITEM // (dtype.itemsize + 2 * places)) - 1) | 1
    count = _kernel(dialect, "sort_count.c", dtype, 2, PER_ITEM=per_item)
    move = _kernel(dialect, "sort_radix.c", dtype, 5, PER_ITEM=per_item, PLACES=int(places))
    tiles = ceil_div(n, per_item * move.group_size)
    counts, ends = (calls.scratch(rows * _DIGITS * tiles, _INT64) for _ in range(2))

    def spare(dtype: np.dtype[Any]) -> int:
        return calls.scratch(rows * n, dtype) if passes > 1 else 0

    moved = [spare(dtype) if places else 0, spare(dtype)]
    moved_order = [0, spare(_INT64)] if places else moved
    values = order = 1  # the order is not read in the first pass
    for turn in range(passes):
        later = passes - 1 - turn
        buffers = (moved[later % 2], moved_order[later % 2], values, order, ends)
        numbers = {"n": n, "tiles": tiles, "from": 0 if turn else Offset(1), "shift": 8 * turn}
        count.add(calls, dialect, rows * tiles, (counts, values), numbers)
        add_scan(calls, dialect, "sum", _INT64, (rows, _DIGITS * tiles, 1), (ends, 0), (counts, 0))
        move.add(calls, dialect, rows * tiles, buffers, {**numbers, "keeps_elements": int(later > 0 or not places)})
        values, order = buffers[:2]
