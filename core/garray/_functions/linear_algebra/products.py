"""Products of vectors, matrices and tensors."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import DTypeLike

from garray._array import folds
from garray._array.array import garray, viewed
from garray._array.coercion import as_arrays, asarray
from garray._array.copies import assign, copy_as
from garray._array.dtypes import DType, NotOursError, as_dtype, promote
from garray._array.routines import batched_product
from garray._array.views import broadcast, permuted, reshaped, reshaped_layout
from garray._functions.arguments import operand
from garray._functions.conventions import as_integers
from garray._functions.creation.arrays import empty
from garray._functions.creation.matrices import diagonal
from garray._functions.manipulation.reshaping import expand_dims, moveaxis, ndim
from garray._functions.mathematical import reductions
from garray._functions.mathematical.arithmetic import multiply
from garray._functions.mathematical.complex_numbers import conjugate
from garray._record.layout import broadcast_shapes

__all__ = [
    "matmul", "matvec", "vecmat", "vecdot", "dot", "vdot", "inner", "outer", "tensordot", "kron", "trace", "cross",
]  # fmt: skip

Out = garray | tuple[garray] | None

_HALF, _SINGLE = np.dtype(np.float16), np.dtype(np.float32)


def matmul(
    x1: Any,
    x2: Any,
    /,
    out: Out = None,
    *,
    axes: Any = None,
    casting: Any = "same_kind",
    dtype: DTypeLike | None = None,
) -> garray:
    """The matrix product, over any leading axes."""
    if axes is not None:
        return _along(matmul, (min(ndim(x1), 2), min(ndim(x2), 2)), x1, x2, out, axes, casting, dtype)
    if type(x1) is garray and type(x2) is garray and out is None and dtype is None:
        one, other = x1._layout, x2._layout
        plain = len(one.shape) > 0 and 0 < len(other.shape) <= 2 and one.dtype is other.dtype
        if plain and one.shape[-1] == other.shape[0] and (len(one.shape) <= 2 or one.c_contiguous):
            return _unstacked_product(x1, x2)
    a, b = _operands("matmul", x1, x2, (1, 1), dtype, casting, out)
    _require_match("matmul", a, -1, b, -min(b.ndim, 2))
    if a.ndim <= 2 and b.ndim <= 2:
        return deliver("matmul", _unstacked_product(a, b), out, casting)
    product = _stacked_product(a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b)
    if a.ndim == 1 or b.ndim == 1:
        product = product[..., 0, :] if a.ndim == 1 else product[..., 0]
    return deliver("matmul", product, out, casting)


def matvec(
    x1: Any,
    x2: Any,
    /,
    out: Out = None,
    *,
    axes: Any = None,
    casting: Any = "same_kind",
    dtype: DTypeLike | None = None,
) -> garray:
    """Each matrix times its vector."""
    if axes is not None:
        return _along(matvec, (2, 1), x1, x2, out, axes, casting, dtype)
    a, v = _operands("matvec", x1, x2, (2, 1), dtype, casting, out)
    _require_match("matvec", a, -1, v, -1)
    return deliver("matvec", _stacked_product(v[..., None, :], transposed(a))[..., 0, :], out, casting)


def vecmat(
    x1: Any,
    x2: Any,
    /,
    out: Out = None,
    *,
    axes: Any = None,
    casting: Any = "same_kind",
    dtype: DTypeLike | None = None,
) -> garray:
    """Each vector, conjugated, times its matrix."""
    if axes is not None:
        return _along(vecmat, (1, 2), x1, x2, out, axes, casting, dtype)
    v, a = _operands("vecmat", x1, x2, (1, 2), dtype, casting, out)
    _require_match("vecmat", v, -1, a, -2)
    return deliver("vecmat", _stacked_product(conjugated(v)[..., None, :], a)[..., 0, :], out, casting)


def vecdot(
    x1: Any,
    x2: Any,
    /,
    out: Out = None,
    *,
    axes: Any = None,
    axis: int = -1,
    keepdims: bool = False,
    casting: Any = "same_kind",
    dtype: DTypeLike | None = None,
) -> garray:
    """The dot products of the vectors along an axis, the first conjugated."""
    if axes is not None and (keepdims or axis != -1):
        raise NotOursError("vecdot takes axes= only by itself")
    if axes is not None:
        return _along(vecdot, (1, 1), x1, x2, out, axes, casting, dtype)
    a, b = (_moved_last(x, axis) for x in _operands("vecdot", x1, x2, (1, 1), dtype, casting, out))
    _require_match("vecdot", a, -1, b, -1)
    product = _summed_product(conjugated(a), b)
    return deliver("vecdot", expand_dims(product, axis) if keepdims else product, out, casting)


def _along(
    product: Callable[..., garray],
    ranks: tuple[int, int],
    x1: Any,
    x2: Any,
    out: Out,
    axes: Any,
    casting: Any,
    dtype: Any,
) -> garray:
    """A product whose vectors and matrices lie along `axes`: those of each operand, then those of the result."""
    name, ranks_with_result = product.__name__, (*ranks, sum(ranks) - 2)
    if not isinstance(axes, list):
        raise TypeError("axes should be a list.")
    cores = [as_integers(core) for core in axes] + [()] * (len(axes) == 2)
    if tuple(map(len, cores)) != ranks_with_result:
        error = np.exceptions.AxisError if len(axes) == 3 else ValueError
        raise error(f"{name}: axes must have entries of {ranks_with_result} axes, for the operands and the result")
    operands = as_arrays(x1, x2, beside=[out], dtype=dtype)
    a, b = (moveaxis(x, core, range(-len(core), 0)) for x, core in zip(operands, cores))
    result = product(a, b, casting=casting, dtype=dtype)
    return deliver(name, moveaxis(result, range(-len(cores[2]), 0), cores[2]) if cores[2] else result, out, casting)


def dot(a: Any, b: Any, out: garray | None = None) -> garray:
    """The sum of products over the last axis of `a` and the last but one of `b`."""
    if type(a) is garray is type(b) and out is None and 0 < a.ndim <= 2 and 0 < b.ndim <= 2:
        return a @ b
    a, b = _alike(a, b, out)
    if not a.ndim or not b.ndim:
        product = a * b
    else:
        _require_match("dot", a, -1, b, -min(b.ndim, 2))
        product = matmul(a, b) if b.ndim <= 2 else tensordot(a, b, (-1, -2))
    if out is not None and (out.dtype, out.shape) != (product.dtype, product.shape):
        raise ValueError(f"dot: out must be {product.dtype} of shape {product.shape}, not {out.dtype} of {out.shape}")
    return deliver("dot", product, out)


def vdot(a: Any, b: Any, /) -> garray:
    """The dot product of two arrays flattened, the first conjugated."""
    a, b = _alike(a, b)
    return _summed_product(conjugated(reshaped(a, (a.size,))), reshaped(b, (a.size,)))


def inner(a: Any, b: Any, /) -> garray:
    """The sum of products over the last axis of each."""
    a, b = _alike(a, b)
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


def outer(a: Any, b: Any, out: garray | None = None) -> garray:
    """Every element of `a` times every element of `b`, as a matrix."""
    if type(a) is garray is type(b) and a.ndim == 1 == b.ndim and out is None:
        return a[:, None] * b
    a, b = as_arrays(a, b, beside=[out])
    return multiply(reshaped(a, (a.size, 1)), reshaped(b, (1, b.size)), out=out)


def tensordot(a: Any, b: Any, axes: int | Sequence[int | Sequence[int]] = 2) -> garray:
    """The sum of products over pairs of axes: the last `axes` of `a` with the first of `b`, or those listed."""
    a, b = _alike(a, b)
    pairs: Any = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    left, right = (normalize_axis_tuple(listed, x.ndim) for listed, x in zip(pairs, (a, b), strict=True))
    if [a.shape[axis] for axis in left] != [b.shape[axis] for axis in right]:
        raise ValueError(f"shape-mismatch for sum: axes {left} of {a.shape} and axes {right} of {b.shape}")
    rows = [axis for axis in range(a.ndim) if axis not in left]
    columns = [axis for axis in range(b.ndim) if axis not in right]
    shape = (*(a.shape[axis] for axis in rows), *(b.shape[axis] for axis in columns))
    if not shape:
        return _summed_product(grouped(a, left), grouped(b, right))
    return reshaped(batched_product(grouped(a, rows, left), grouped(b, right, columns)), shape)


def kron(a: Any, b: Any) -> garray:
    """The Kronecker product: a copy of `b`, scaled, in the place of each element of `a`."""
    a, b = as_arrays(a, b)
    rank = max(a.ndim, b.ndim)
    if not rank:
        return a * b
    outer_shape, inner_shape = ((1,) * (rank - x.ndim) + x.shape for x in (a, b))
    blocks = reshaped(a, tuple(size for n in outer_shape for size in (n, 1)))
    within = reshaped(b, tuple(size for n in inner_shape for size in (1, n)))
    return reshaped(blocks * within, tuple(map(operator.mul, outer_shape, inner_shape)))


def trace(
    a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None, out: garray | None = None
) -> garray:
    """The sum along a diagonal."""
    return reductions.sum(diagonal(operand(a, out, dtype=dtype), offset, axis1, axis2), -1, dtype, out)


def cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> garray:
    """The cross products of vectors of three elements."""
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = _alike(a, b)
    if not a.ndim or not b.ndim:
        raise ValueError("cross: at least one array has zero dimension")
    a, b = _moved_last(a, axisa), _moved_last(b, axisb)
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise NotOursError(f"cross takes 3-dimensional vectors, not {a.shape[-1]} and {b.shape[-1]} dimensional ones")
    result = empty(broadcast_shapes(a.shape, b.shape), a.dtype, device=a.device)
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        assign(result[..., i], a[..., j] * b[..., k] - a[..., k] * b[..., j])
    order = list(range(result.ndim - 1))
    order.insert(normalize_axis_index(axisc, result.ndim), result.ndim - 1)
    return permuted(result, order)


def conjugated(x: garray) -> garray:
    return conjugate(x) if x.dtype.kind == "c" else x


def transposed(x: garray) -> garray:
    """A view with the last two axes swapped."""
    return permuted(x, (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2))


def grouped(x: garray, *groups: Sequence[int]) -> garray:
    """`x` with each group of axes joined into one."""
    shape = tuple(math.prod(x.shape[axis] for axis in group) for group in groups)
    return reshaped(permuted(x, [axis for group in groups for axis in group]), shape)


def deliver(name: str, result: garray, out: Out, casting: Any = "same_kind") -> garray:
    """`result`, or `out` with the result written to it."""
    if isinstance(out, tuple):
        (out,) = out
    if out is None:
        return result
    if not isinstance(out, garray):
        raise TypeError(f"{name}: out must be a garray, not {type(out).__name__}")
    if out.shape[max(out.ndim - result.ndim, 0) :] != result.shape:
        raise ValueError(f"{name}: the result has shape {result.shape}, but out has shape {out.shape}")
    require_cast(name, result.dtype, out.dtype, casting)
    assign(out, result)
    return out


def require_cast(name: str, source: DType, target: DType, casting: Any) -> None:
    if not np.can_cast(source, target, casting):
        raise TypeError(f"{name}: cannot cast from {source!r} to {target!r} with casting rule {casting!r}")


def _alike(a: Any, b: Any, out: Out = None) -> tuple[garray, garray]:
    """Both as arrays of their common dtype."""
    if type(a) is garray and type(b) is garray and a.dtype is b.dtype:
        return a, b
    a, b = as_arrays(a, b, beside=[out])
    dtype = promote(a.dtype, b.dtype)
    return asarray(a, dtype), asarray(b, dtype)


def _operands(
    name: str, x1: Any, x2: Any, ranks: tuple[int, int], dtype: DTypeLike | None, casting: Any, out: Out
) -> list[garray]:
    arrays = as_arrays(x1, x2, beside=[out], dtype=dtype)
    common = promote(*(x.dtype for x in arrays)) if dtype is None else as_dtype(dtype)
    for place, (x, rank) in enumerate(zip(arrays, ranks)):
        if x.ndim < rank:
            raise ValueError(f"{name}: input operand {place} does not have enough dimensions ({x.ndim}; needs {rank})")
        require_cast(name, x.dtype, common, casting)
    return [x if x.dtype == common else copy_as(x, common) for x in arrays]


def _require_match(name: str, a: garray, left: int, b: garray, right: int) -> None:
    if a.shape[left] != b.shape[right]:
        raise ValueError(
            f"{name}: shapes {a.shape} and {b.shape} not aligned: "
            f"{a.shape[left]} (dim {left % a.ndim}) != {b.shape[right]} (dim {right % b.ndim})"
        )


def _moved_last(x: garray, axis: int) -> garray:
    axis = normalize_axis_index(axis, x.ndim)
    return permuted(x, [*(other for other in range(x.ndim) if other != axis), axis])


def _summed_product(a: garray, b: garray) -> garray:
    """Over the last axis, as a kernel of ours, so that it fuses with what made the vectors."""
    if a.dtype == _HALF:
        return copy_as(_summed_product(copy_as(a, _SINGLE), copy_as(b, _SINGLE)), _HALF, scalar=True)
    if a.ndim == 1 and a.shape == b.shape and a.dtype is b.dtype:
        return batched_product(a, b)
    return folds.fold("sum", a * b, -1)


def _unstacked_product(a: garray, b: garray) -> garray:
    """Each is a vector or a matrix, or `a` is any stack of them in C order."""
    return _summed_product(a, b) if a.ndim == b.ndim == 1 else batched_product(a, b)


def _stacked_product(a: garray, b: garray) -> garray:
    """`(..., m, k)` by `(..., k, n)`."""
    if a.ndim == b.ndim == 2:
        return batched_product(a, b)
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    (m, k), n, count = a.shape[-2:], b.shape[-1], math.prod(batch)
    if math.prod(b.shape[:-2]) == 1 and (rows := reshaped_layout(a._layout, (count * m, k))):
        product = batched_product(viewed(a, rows, 0), reshaped(b, (k, n)))
    else:
        a, b = broadcast(a, (*batch, m, k)), broadcast(b, (*batch, k, n))
        product = batched_product(reshaped(a, (count, m, k)), reshaped(b, (count, k, n)))
    return reshaped(product, (*batch, m, n))
