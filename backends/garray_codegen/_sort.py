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
_DIGIT_BITS = 4
_PER_ITEM = {1: 11, 2: 11, 4: 11, 8: 7}
"""A work item's share of a tile, by itemsize. It must fit 32 KiB of local memory."""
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
    (rows, n), dtype, radix = keys.shape, keys.dtype, 1 << _DIGIT_BITS
    per_item, shifts = _PER_ITEM[dtype.itemsize], range(0, 8 * dtype.itemsize, _DIGIT_BITS)
    kernel = _kernel(dialect, "sort_radix.c", dtype, 5, PER_ITEM=per_item, RADIX=radix)
    tiles = ceil_div(n, per_item * kernel.group_size)
    counts, ends = (calls.scratch(rows * radix * tiles, _INT64) for _ in range(2))
    moved = [calls.scratch(rows * n, dtype), calls.scratch(rows * n, dtype) if places else 0]
    moved_order = [calls.scratch(rows * n, _INT64), 0] if places else moved
    values = order = 1  # the order is not read in the first pass
    for turn, shift in enumerate(shifts):
        buffers = (moved[turn % 2], moved_order[turn % 2], values, order)
        numbers = {"n": n, "tiles": tiles, "places": int(places), "from": 0 if turn else Offset(1), "shift": shift}
        kernel.add(calls, dialect, rows * tiles, (*buffers, counts), {**numbers, "counting": 1})
        add_scan(calls, dialect, "sum", _INT64, (rows, radix * tiles, 1), (ends, 0), (counts, 0))
        kernel.add(calls, dialect, rows * tiles, (*buffers, ends), {**numbers, "counting": 0})
        values, order = buffers[:2]
