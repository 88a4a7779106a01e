"""Matrix products as generated sums, for the shapes that would leave a tiled kernel's tiles nearly empty."""

from __future__ import annotations

from garray.backend import Apply, Fold, Geometry, Kernel, Load, Operand, Store, Tensor
from garray_codegen._calls import Calls, Offset
from garray_codegen._dialect import Dialect
from garray_codegen._generated import add_simple

_TINY = 8


def is_thin(out: Tensor, a: Tensor) -> bool:
    """Whether a factor is a vector, or two of the three sides are a few elements, as in rotating points."""
    tiny = a.shape[2] <= (_TINY if out.shape[0] > 1 else _TINY // 2) and min(out.shape[1:]) <= _TINY
    return 1 in out.shape[1:] or tiny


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
    add_simple(calls, dialect, kernel, Geometry(shape, tuple(strides), 1), [(k, Offset(k)) for k in range(3)], aligned)


def add_sum_of_slices(calls: Calls, dialect: Dialect, out: Tensor, partials: int, slices: int, aligned: bool) -> None:
    """Add up the partial products in a buffer, laid out as `(batch, slices, m, n)`, into the job's first operand."""
    dtype, (batch, m, n) = out.dtype, out.shape
    nodes = (Load(dtype, 1), Fold(dtype, "sum", (0,)))
    kernel = Kernel((Operand(0, dtype), Operand(1, dtype)), nodes, (Store(0, (1,)),))
    geometry = Geometry((batch, m * n, slices), ((m * n, 1, 0), (slices * m * n, 1, m * n)), 1)
    add_simple(calls, dialect, kernel, geometry, [(0, Offset(0)), (partials, 0)], aligned)
