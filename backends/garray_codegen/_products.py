"""Matrix products as generated sums, for the shapes that would leave a tiled kernel's tiles nearly empty."""

from __future__ import annotations

from garray.backend import Apply, Device, Fold, Geometry, Kernel, Launch, Load, Operand, Store, Tensor

_TINY = 8


def is_tiny(out: Tensor, a: Tensor) -> bool:
    """Whether two of the three sides are a few elements, as in rotating points or composing small transforms."""
    return a.shape[2] <= (_TINY if out.shape[0] > 1 else _TINY // 2) and min(out.shape[1:]) <= _TINY


def prepare_summed_product(device: Device, out: Tensor, a: Tensor, b: Tensor) -> Launch:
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
    return device.prepare(kernel, Geometry(shape, tuple(strides), 1))


def prepare_sum_of_slices(device: Device, out: Tensor, slices: int) -> Launch:
    """Add up partial products, laid out as `(batch, slices, m, n)`. The buffers are the result's and theirs."""
    dtype, (batch, m, n) = out.dtype, out.shape
    nodes = (Load(dtype, 1), Fold(dtype, "sum", (0,)))
    kernel = Kernel((Operand(0, dtype), Operand(1, dtype)), nodes, (Store(0, (1,)),))
    return device.prepare(kernel, Geometry((batch, m * n, slices), ((m * n, 1, 0), (slices * m * n, 1, m * n)), 1))
