"""Matrix products on a GPU: CLBlast's, or a tiled kernel of ours."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pyopencl.array import Array

from garray.backend import Buffer, Launch, Tensor
from garray_codegen._fixed import FixedKernel, ceil_div
from garray_opencl._dialect import read

if TYPE_CHECKING:
    from garray_opencl._device import OpenCLDevice

_SIDE = 16
_DEPTH = 8
_BLOCKS = {4: (8, 4, 2), 8: (4, 2), 16: (2,)}
"""The sides of a work item's share, by itemsize. The largest takes 18 KiB of local memory; OpenCL promises 32."""


def prepare_tiled(device: OpenCLDevice, out: Tensor, a: Tensor, b: Tensor) -> Launch:
    (batch, m, n), k = out.shape, a.shape[2]
    side = min(_SIDE, 1 << (device.dialect.group_size.bit_length() - 1) // 2)
    for block in _BLOCKS[out.dtype.itemsize]:  # the largest that the matrices fill, and that fills the device
        down, across = ceil_div(m, side * block), ceil_div(n, side * block)
        if 2 * min(m, n) > side * block and batch * down * across >= device.dialect.units:
            break
    macros = {
        "SIDE": side,
        "BLOCK": block,
        "DEPTH": min(_DEPTH, side * side),
        "COMPLEX": int(out.dtype.kind == "c"),
        "LEFT_BY_DEPTH": int(a.strides[2] == 1),
        "RIGHT_BY_DEPTH": int(b.strides[2] != 1),
    }
    numbers = {
        "m": m,
        "n": n,
        "k": k,
        "tiles_down": down,
        "tiles_across": across,
        **dict(zip(("left_batch", "left_across", "left_deep"), a.strides)),
        **dict(zip(("right_batch", "right_deep", "right_across"), b.strides)),
    }
    kernel = FixedKernel(read("matmul.cl"), out.dtype, macros, 3, side * side)
    run = kernel.prepare(device, batch * down * across, numbers, ("out_offset", "left_offset", "right_offset"))
    return lambda buffers, offsets, scalars: run(buffers, *offsets)


def suits_clblast(out: Tensor, a: Tensor, b: Tensor) -> bool:
    """One product, whose operands CLBlast's 32-bit indices can span."""
    spans = (max(x.shape[1] * x.strides[1], x.shape[2] * x.strides[2]) for x in (out, a, b))
    return out.shape[0] == 1 and max(spans) < _CLBLAST_REACH


_CLBLAST_REACH = 2**30
"""Half of what its indices reach. The other half is for an offset."""


def prepare_clblast(device: OpenCLDevice, out: Tensor, a: Tensor, b: Tensor) -> Launch:
    import pyclblast

    (_, m, n), k = out.shape, a.shape[2]
    (a_flipped, a_leading), (b_flipped, b_leading) = map(_as_row_major, (a, b))

    def launch(leases: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any]) -> None:
        if max(offsets) >= _CLBLAST_REACH:
            prepare_tiled(device, out, a, b)(leases, offsets, scalars)
            return
        # pyclblast takes only the buffer and the dtype from an array, but insists on two axes.
        product, left, right = (Array(device.queue, (1, 1), out.dtype, data=lease.memory) for lease in leases)
        pyclblast.gemm(
            *(device.queue, m, n, k, left, right, product, a_leading, b_leading, n),
            a_transp=a_flipped,
            b_transp=b_flipped,
            **dict(zip(("c_offset", "a_offset", "b_offset"), offsets)),
        )

    return launch


def _as_row_major(matrix: Tensor) -> tuple[bool, int]:
    """Whether it is transposed, and its leading dimension."""
    _, rows, columns = matrix.strides
    return (False, rows) if columns == 1 and rows >= matrix.shape[2] else (True, columns)
