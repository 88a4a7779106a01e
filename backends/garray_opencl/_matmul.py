"""Matrix products on a GPU: CLBlast's, a tiled kernel of ours, or a generated sum."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from pyopencl.array import Array

from garray.backend import Buffer, Launch, Tensor
from garray_codegen._fixed import FixedKernel, ceil_div, scratch
from garray_codegen._products import is_tiny, prepare_sum_of_slices, prepare_summed_product
from garray_opencl._dialect import read

if TYPE_CHECKING:
    from garray_opencl._device import OpenCLDevice

_SIDE = 16
_DEPTH = 8
_BLOCKS = {4: (8, 4, 2), 8: (4, 2), 16: (2,)}
"""The sides of a work item's share, by itemsize. The largest takes 18 KiB of local memory; OpenCL promises 32."""
_SLICED_DEPTH = 2048
"""From this inner size, a product with too few tiles for the device is worth a second launch to share it out."""
_THINNEST_SLICE = 256
_SLICES_PER_UNIT = 4


def prepare_matmul(device: OpenCLDevice, out: Tensor, a: Tensor, b: Tensor) -> Launch:
    if 1 in out.shape[1:] or is_tiny(out, a):
        return prepare_summed_product(device, out, a, b)
    # CLBlast shares out only the result, so a small one with a long inner axis would leave most of the device idle.
    deep = a.shape[2] >= max(_SLICED_DEPTH, 4 * max(out.shape[1:]))
    use_clblast = not deep and _suits_clblast(out, a, b) and find_spec("pyclblast")
    return (prepare_clblast if use_clblast else prepare_tiled)(device, out, a, b)


def prepare_tiled(device: OpenCLDevice, out: Tensor, a: Tensor, b: Tensor) -> Launch:
    (batch, m, n), k, units = out.shape, a.shape[2], device.dialect.units
    side = min(_SIDE, 1 << (device.dialect.group_size.bit_length() - 1) // 2)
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
    run = kernel.prepare(device, tiles * slices, numbers, ("out_offset", "left_offset", "right_offset"))
    if slices == 1:
        return lambda buffers, offsets, scalars: run(buffers, *offsets)
    add_up = prepare_sum_of_slices(device, out, slices)

    def launch(buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any]) -> None:
        partial = scratch(device, batch * slices * m * n, out.dtype)
        run([partial, *buffers[1:]], 0, *offsets[1:])
        add_up([buffers[0], partial], (offsets[0], 0), ())

    return launch


def _suits_clblast(out: Tensor, a: Tensor, b: Tensor) -> bool:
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
