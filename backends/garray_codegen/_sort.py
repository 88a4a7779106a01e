"""Stable sorts of real keys on a GPU."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from garray.backend import Buffer, Launch, Tensor
from garray_codegen._fixed import FixedKernel, ceil_div, scratch
from garray_codegen._library import read
from garray_codegen._scan import prepare_scan

if TYPE_CHECKING:
    from garray_codegen._device import CompiledDevice

_MERGED_PER_ITEM = 8
_DIGIT_BITS = 4
_PER_ITEM = {1: 11, 2: 11, 4: 11, 8: 7}
"""A work item's share of a tile, by itemsize. It must fit 32 KiB of local memory."""
_INT64 = np.dtype(np.int64)


def prepare_sort(device: CompiledDevice, keys: Tensor, places: bool) -> Launch:
    """With `places`, argsort."""
    fits_a_group = keys.shape[1] <= _MERGED_PER_ITEM * device.dialect.group_size
    return (_by_merging if fits_a_group else _by_radix)(device, keys, places)


def _kernel(device: CompiledDevice, name: str, dtype: np.dtype[Any], buffers: int, **macros: int) -> FixedKernel:
    macros |= {"FLOATING": int(dtype.kind == "f"), "SIGNED": int(dtype.kind == "i")}
    return FixedKernel(read("sort_key.c") + read(name), dtype, macros, buffers, device.dialect.group_size)


def _by_merging(device: CompiledDevice, keys: Tensor, places: bool) -> Launch:
    rows, n = keys.shape
    kernel = _kernel(device, "sort_merge.c", keys.dtype, 2, PER_ITEM=_MERGED_PER_ITEM)
    together = _MERGED_PER_ITEM * kernel.group_size // n
    numbers = {"n": n, "size": rows * n, "span": together * n, "places": places}
    run = kernel.prepare(device, ceil_div(rows, together), numbers, ("to", "from"))
    return lambda buffers, offsets, scalars: run(buffers, *offsets)


def _by_radix(device: CompiledDevice, keys: Tensor, places: bool) -> Launch:
    (rows, n), dtype, radix = keys.shape, keys.dtype, 1 << _DIGIT_BITS
    per_item, shifts = _PER_ITEM[dtype.itemsize], range(0, 8 * dtype.itemsize, _DIGIT_BITS)
    kernel = _kernel(device, "sort_radix.c", dtype, 5, PER_ITEM=per_item, RADIX=radix)
    tiles = ceil_div(n, per_item * kernel.group_size)
    numbers = {"n": n, "tiles": tiles, "places": places}
    run = kernel.prepare(device, rows * tiles, numbers, ("from", "shift", "counting"))
    scan = prepare_scan(device, "sum", _INT64, (rows, radix * tiles, 1))

    def launch(buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any]) -> None:
        (out, values), start = buffers, offsets[1]
        counts, ends = (scratch(device, rows * radix * tiles, _INT64) for _ in range(2))
        order = values  # not read in the first pass
        for shift in shifts:
            last = shift == shifts[-1]
            moved = out if last and not places else scratch(device, rows * n, dtype)
            moved_order = moved if not places else out if last else scratch(device, rows * n, _INT64)
            run([moved, moved_order, values, order, counts], start, shift, True)
            scan([ends, counts], (0, 0), ())
            run([moved, moved_order, values, order, ends], start, shift, False)
            values, order, start = moved, moved_order, 0

    return launch
