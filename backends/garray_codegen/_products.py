"""Matrix products on a GPU: a tiled kernel, or a generated sum for shapes that would leave its tiles nearly empty."""

from __future__ import annotations

from garray.backend import Apply, Fold, Geometry, Kernel, Load, Operand, Store, Tensor
from garray_codegen._calls import Calls, Offset
from garray_codegen._dialect import Dialect
from garray_codegen._fixed import FixedKernel, ceil_div
from garray_codegen._generated import add_kernel
from garray_codegen._library import read

_TINY = 8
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


def add_product(calls: Calls, dialect: Dialect, out: Tensor, a: Tensor, b: Tensor, aligned: bool) -> None:
    (add_tiled if suits_tiles(out, a, b) else add_summed_product)(calls, dialect, out, a, b, aligned)


def suits_tiles(out: Tensor, a: Tensor, b: Tensor) -> bool:
    """Not if a factor is a vector, or two sides are tiny, as in rotating points, or a size needs more than 32 bits."""
    tiny = a.shape[2] <= (_TINY if out.shape[0] > 1 else _TINY // 2) and min(out.shape[1:]) <= _TINY
    if 1 in out.shape[1:] or tiny:
        return False
    return all(n < 2**31 for n in (*out.shape, a.shape[2], *a.strides[1:], *b.strides[1:]))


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
    kernel = FixedKernel(read("matmul.c"), out.dtype, macros, 3, side * side)
    to, start = (0, Offset(0)) if slices == 1 else (calls.scratch(batch * slices * m * n, out.dtype), 0)
    offsets = {"out_offset": start, "left_offset": Offset(1), "right_offset": Offset(2)}
    kernel.add(calls, dialect, tiles * slices, (to, 1, 2), {**numbers, **offsets})
    if slices > 1:
        add_sum_of_slices(calls, dialect, out, to, slices, aligned)


def add_summed_product(calls: Calls, dialect: Dialect, out: Tensor, a: Tensor, b: Tensor, aligned: bool) -> None:
    dtype, (batch, m, n), k = out.dtype, out.shape, a.shape[2]
    nodes = (Load(dtype, 1), Load(dtype, 2), Apply(dtype, "multiply", (0, 1)), Fold(dtype, "sum", (2,)))
    kernel = Kernel(tuple(Operand(buffer, dtype) for buffer in range(3)), nodes, (Store(0, (3,)),))
    kept = [
        (batch, m * n, a.strides[0], b.strides[0]),
        (m, n, a.strides[1], 0),
        (n, 1, 0, b.strides[2]),
    ]
    axes = [axis for axis in kept if axis[0] > 1] or [(1, 0, 0, 0)]
    shape, *strides = zip(*axes, (k, 0, a.strides[2], b.strides[1]))
    add_kernel(calls, dialect, kernel, Geometry(shape, tuple(strides), 1), [(k, Offset(k)) for k in range(3)], aligned)


def add_sum_of_slices(calls: Calls, dialect: Dialect, out: Tensor, partials: int, slices: int, aligned: bool) -> None:
    """Add up the partial products in a buffer, laid out as `(batch, slices, m, n)`, into the job's first operand."""
    dtype, (batch, m, n) = out.dtype, out.shape
    nodes = (Load(dtype, 1), Fold(dtype, "sum", (0,)))
    kernel = Kernel((Operand(0, dtype), Operand(1, dtype)), nodes, (Store(0, (1,)),))
    geometry = Geometry((batch, m * n, slices), ((m * n, 1, 0), (slices * m * n, 1, m * n)), 1)
    add_kernel(calls, dialect, kernel, geometry, [(0, Offset(0)), (partials, 0)], aligned)
