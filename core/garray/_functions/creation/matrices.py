"""Diagonals, triangles and other patterned matrices."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from garray._array.array import garray
from garray._array.coercion import asarray, tape_of
from garray._array.copies import assign, copy_as
from garray._array.dtypes import as_dtype, promote
from garray._array.indexing import as_values
from garray._array.instructions import counter
from garray._array.routines import scan
from garray._functions.conventions import DeviceLike, as_shape, places, require_array, whole
from garray._functions.creation.arrays import ones, zeros
from garray._functions.creation.ranges import arange
from garray._functions.indexing.selecting import put
from garray._functions.manipulation.repeating import resize
from garray._functions.manipulation.reshaping import ravel
from garray._functions.mathematical.arithmetic import where
from garray._functions.sorting import nonzero
from garray._record.program import INT64

__all__ = [
    "eye",
    "identity",
    "diagonal",
    "diag",
    "diagflat",
    "fill_diagonal",
    "diag_indices",
    "diag_indices_from",
    "tri",
    "tril",
    "triu",
    "tril_indices",
    "triu_indices",
    "tril_indices_from",
    "triu_indices_from",
    "mask_indices",
    "vander",
]


def _diagonal_numbers(rows: int, columns: int | None, device: DeviceLike) -> garray:
    """Each element's column less its row."""
    tape, shape = tape_of(device), as_shape((rows, rows if columns is None else columns))
    return counter(tape, shape, (0, 1)) - counter(tape, shape, (1, 0))


def _numbers_for(rows: Any, columns: Any) -> garray:
    """`_diagonal_numbers`, for sizes as `tri` takes them."""
    return _diagonal_numbers(max(whole(rows), 0), None if columns is None else max(whole(columns), 0), None)


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    *,
    device: DeviceLike = None,
) -> garray:
    """A matrix with ones on diagonal `k` and zeros elsewhere."""
    return copy_as(_diagonal_numbers(N, M, device) == operator.index(k), as_dtype(dtype), order or "C")


def identity(n: int, dtype: DTypeLike | None = None) -> garray:
    """The identity matrix."""
    return eye(n, dtype=dtype)


def _diagonal(x: garray, offset: int, axis1: int, axis2: int, writeable: bool) -> garray:
    if x.ndim < 2:
        raise ValueError("diag requires an array of at least two dimensions")
    down, across = normalize_axis_tuple((axis1, axis2), x.ndim)
    sizes, strides = x.shape, x._layout.strides
    row, column = max(-offset, 0), max(offset, 0)
    n = max(min(sizes[down] - row, sizes[across] - column), 0)
    others = [axis for axis in range(x.ndim) if axis not in (down, across)]
    return x._view(
        (*(sizes[axis] for axis in others), n),
        (*(strides[axis] for axis in others), strides[down] + strides[across]),
        row * strides[down] + column * strides[across] if n else 0,
        writeable,
    )


def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> garray:
    """A read-only view of a diagonal, as the last axis."""
    return _diagonal(asarray(a), operator.index(offset), axis1, axis2, writeable=False)


def diag(v: Any, k: int = 0) -> garray:
    """A matrix's diagonal, or the matrix with a vector as its diagonal."""
    x, k = asarray(v), operator.index(k)
    if x.ndim == 2:
        return diagonal(x, k)
    if x.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    out = zeros((x.size + abs(k),) * 2, x.dtype, device=x.device)
    assign(_diagonal(out, k, 0, 1, writeable=True), x)
    return out


def diagflat(v: Any, k: int = 0) -> garray:
    """The matrix with the flattened input as its diagonal."""
    return diag(ravel(v), k)


def _require_cube(x: garray) -> None:
    if x.ndim < 2:
        raise ValueError("array must be at least 2-d")
    if len(set(x.shape)) > 1:
        raise ValueError("All dimensions of input must be of equal length")


def fill_diagonal(a: garray, val: Any, wrap: bool = False) -> None:
    """Set the main diagonal, repeating `val` as needed. With `wrap`, a tall matrix has more below it."""
    require_array(a, "a")
    if a.ndim != 2:
        _require_cube(a)
    values = as_values(val, a)
    if not values.size:
        return
    if wrap and a.ndim == 2:
        put(a, arange(0, a.size, a.shape[1] + 1, device=a.device), values)
    else:
        line = a._view((min(a.shape),), (sum(a._layout.strides),))
        assign(line, resize(values, line.shape))


def diag_indices(n: int, ndim: int = 2) -> tuple[garray, ...]:
    """The indices of the main diagonal."""
    return (arange(n),) * operator.index(ndim)


def diag_indices_from(arr: Any) -> tuple[garray, ...]:
    """The indices of an array's main diagonal."""
    x = asarray(arr)
    _require_cube(x)
    return (places(x, x.shape[:1]),) * x.ndim


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike | None = None) -> garray:
    """A matrix with ones at and below diagonal `k`."""
    return copy_as(_numbers_for(N, M) <= k, as_dtype(dtype))


def _triangle(m: Any, keep: Callable[[garray], garray]) -> garray:
    x = asarray(m)
    if not x.ndim:
        raise TypeError("a triangle needs an array of at least one dimension")
    rows, columns = (x.shape * 2)[-2:]
    return where(keep(_diagonal_numbers(rows, columns, x.device)), x, False)


def tril(m: Any, k: int = 0) -> garray:
    """A copy with zeros above diagonal `k`."""
    return _triangle(m, lambda number: number <= k)


def triu(m: Any, k: int = 0) -> garray:
    """A copy with zeros below diagonal `k`."""
    return _triangle(m, lambda number: number >= k)


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[garray, ...]:
    """The indices of the lower triangle."""
    return nonzero(_numbers_for(n, m) <= k)


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[garray, ...]:
    """The indices of the upper triangle."""
    return nonzero(_numbers_for(n, m) >= k)


def _numbers_of(arr: Any) -> garray:
    x = asarray(arr)
    if x.ndim != 2:
        raise ValueError("input array must be 2-d")
    return _diagonal_numbers(x.shape[0], x.shape[1], x.device)


def tril_indices_from(arr: Any, k: int = 0) -> tuple[garray, ...]:
    """The indices of a matrix's lower triangle."""
    return nonzero(_numbers_of(arr) <= k)


def triu_indices_from(arr: Any, k: int = 0) -> tuple[garray, ...]:
    """The indices of a matrix's upper triangle."""
    return nonzero(_numbers_of(arr) >= k)


def mask_indices(n: int, mask_func: Callable[[garray, int], Any], k: int = 0) -> tuple[garray, ...]:
    """The indices that a function such as `triu` keeps."""
    return nonzero(mask_func(ones((n, n), INT64), k))


def vander(x: Any, N: int | None = None, increasing: bool = False) -> garray:
    """The matrix whose columns are powers of a vector."""
    base = asarray(x)
    if base.ndim != 1:
        raise ValueError("x must be a one-dimensional array or sequence.")
    shape = as_shape((base.size, base.size if N is None else N))
    factors = where(places(base, shape, 1) == 0, 1, asarray(base, promote(base.dtype, INT64))[:, None])
    powers = scan("prod", factors, 1)
    return powers if increasing else copy_as(powers[:, ::-1])
