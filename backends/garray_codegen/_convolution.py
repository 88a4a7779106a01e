"""The `convolve` routine on a GPU, for real floats."""

from __future__ import annotations

from garray.backend import Routine, Tensor
from garray_codegen._calls import Calls, Offset
from garray_codegen._dialect import Dialect
from garray_codegen._fixed import FixedKernel, ceil_div
from garray_codegen._library import read
from garray_codegen._products import add_sum_of_slices

_PER_ITEM = 9
"""Odd, so that neighbouring items use different banks of local memory."""
_GROUPS_PER_UNIT = 4
_SHORTEST_SLICE = 512


def add_convolution(calls: Calls, dialect: Dialect, routine: Routine, aligned: bool) -> None:
    """If the results are too few to fill the device, slices of the taps go to different groups."""
    (out,), (x, taps) = routine.outputs, routine.inputs
    (count,), (n,), (m,) = out.shape, x.shape, taps.shape
    tiles = ceil_div(count, _PER_ITEM * dialect.group_size)
    each = max(_SHORTEST_SLICE, ceil_div(m, ceil_div(dialect.units * _GROUPS_PER_UNIT, tiles)))
    slices = ceil_div(m, each)
    sums = calls.scratch(slices * count, out.dtype) if slices > 1 else 0
    kernel = FixedKernel(read("convolve.c"), out.dtype, {"PER_ITEM": _PER_ITEM}, 3, dialect.group_size)
    sizes = {"count": count, "n": n, "m": m, "left_out": (n + m - 1 - count) // 2, "tiles": tiles, "each": each}
    places = {"to": 0 if sums else Offset(0), "from": Offset(1), "taps": Offset(2)}
    kernel.add(calls, dialect, tiles * slices, (sums, 1, 2), {**sizes, **places})
    if sums:
        add_sum_of_slices(calls, dialect, Tensor(out.dtype, (1, 1, count), (0, 0, 1)), sums, slices, aligned)
