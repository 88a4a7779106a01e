"""Matrix products on a GPU: CLBlast's, a tiled kernel of ours, or a generated sum."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from pyopencl.array import Array

from garray.backend import Buffer, Tensor
from garray_codegen import Dialect
from garray_codegen._calls import Calls, Offset
from garray_codegen._fixed import FixedKernel, ceil_div
from garray_codegen._products import add_sum_of_slices, add_summed_product, is_thin
from garray_opencl._dialect import read

_SIDE = 16
_DEPTH = 8
_BLOCKS = {4: (8, 4, 2), 8: (4, 2), 16: (2,)}
"""The sides of a work item's share, by itemsize. The largest takes 18 KiB of local memory; OpenCL promises 32."""
_NARROW_STRIDE = 2**24
"""Below this, a place within a tile's layer fits 32 bits."""
_SLICED_DEPTH = 2048
"""From this inner size, a product with too few tiles for the device is worth a second launch to share it out."""
_THINNEST_SLICE = 256
_SLICES_PER_UNIT = 4


def add_matmul(calls: Calls, dialect: Dialect, queue: Any, out: Tensor, a: Tensor, b: Tensor, aligned: bool) -> None:
    # CLBlast shares out only the result, so a small one with a long inner axis would leave most of the device idle.
    deep = a.shape[2] >= max(_SLICED_DEPTH, 4 * max(out.shape[1:]))
    if is_thin(out, a):
        add_summed_product(calls, dialect, out, a, b, aligned)
    elif not deep and _suits_clblast(out, a, b) and find_spec("pyclblast"):
        add_clblast(calls, queue, out, a, b)
    else:
        add_tiled(calls, dialect, out, a, b, aligned)


def add_tiled(calls: Calls, dialect: Dialect, out: Tensor, a: Tensor, b: Tensor, aligned: bool) -> None:
    (batch, m, n), k, units = out.shape, a.shape[2], dialect.units
    side = min(_SIDE, 1 << (dialect.group_size.bit_length() - 1) // 2)
    most_slices = k // _THINNEST_SLICE if k >= _SLICED_DEPTH else 1
    for block in _BLOCKS[out.dtype.itemsize]:  # the largest that the matrices fill, and that fills the device
        down, across = ceil_div(m, side * block), ceil_div(n, side * block)
        if 2 * min(m, n) > side * block and batch * down * across * most_slices >= units:
            break
    tiles = batch * down * across
    depth = ceil_div(k, min(most_slices, _SLICES_PER_UNIT * units // tiles) if tiles < units else 1)
    slices = ceil_div(k, depth)
    macros = {
        "SIDE": side,
        "BLOCK": block,
        "DEPTH": min(_DEPTH, side * side),
        "OFFSET": "u32" if max(*a.strides[1:], *b.strides[1:]) < _NARROW_STRIDE else "u64",
        "COMPLEX": int(out.dtype.kind == "c"),
        "LEFT_BY_DEPTH": int(a.strides[2] == 1),
        "RIGHT_BY_DEPTH": int(b.strides[2] != 1),
    }
    numbers = {
        "m": m,
        "n": n,
        "k": k,
        "slices": slices,
        "slice_depth": depth,
        "tiles_down": down,
        "tiles_across": across,
        **dict(zip(("left_batch", "left_across", "left_deep"), a.strides)),
        **dict(zip(("right_batch", "right_deep", "right_across"), b.strides)),
    }
    kernel = FixedKernel(read("matmul.cl"), out.dtype, macros, 3, side * side)
    to, start = (0, Offset(0)) if slices == 1 else (calls.scratch(batch * slices * m * n, out.dtype), 0)
    offsets = {"out_offset": start, "left_offset": Offset(1), "right_offset": Offset(2)}
    kernel.add(calls, dialect, tiles * slices, (to, 1, 2), {**numbers, **offsets})
    if slices > 1:
        add_sum_of_slices(calls, dialect, out, to, slices, aligned)


def _suits_clblast(out: Tensor, a: Tensor, b: Tensor) -> bool:
    """One product, whose operands CLBlast's 32-bit indices can span."""
    spans = (max(x.shape[1] * x.strides[1], x.shape[2] * x.strides[2]) for x in (out, a, b))
    return out.shape[0] == 1 and max(spans) < _CLBLAST_REACH


_CLBLAST_REACH = 2**30
"""Half of what its indices reach. The other half is for an offset."""


def add_clblast(calls: Calls, queue: Any, out: Tensor, a: Tensor, b: Tensor) -> None:
    import pyclblast

    (a_flipped, a_leading), (b_flipped, b_leading), dtype = _as_row_major(a), _as_row_major(b), out.dtype

    def multiply(leases: Sequence[Buffer], numbers: Sequence[int]) -> None:
        m, n, k, a_leading, b_leading, *offsets = numbers
        memories = [lease.memory for lease in leases]
        for place, offset in enumerate(offsets):
            if offset >= _CLBLAST_REACH:  # a sub-buffer takes up most of it
                skipped = offset - offset % _CLBLAST_REACH
                memories[place], offsets[place] = memories[place][skipped * dtype.itemsize :], offset - skipped
        # pyclblast takes only the buffer and the dtype from an array, but insists on two axes.
        product, left, right = (Array(queue, (1, 1), dtype, data=memory) for memory in memories)
        pyclblast.gemm(
            *(queue, m, n, k, left, right, product, a_leading, b_leading, n),
            a_transp=a_flipped,
            b_transp=b_flipped,
            **dict(zip(("c_offset", "a_offset", "b_offset"), offsets)),
        )

    calls.library(multiply, range(3), (*out.shape[1:], a.shape[2], a_leading, b_leading, *map(Offset, range(3))))


def _as_row_major(matrix: Tensor) -> tuple[bool, int]:
    """Whether it is transposed, and its leading dimension."""
    _, rows, columns = matrix.strides
    return (False, rows) if columns == 1 and rows >= matrix.shape[2] else (True, columns)
