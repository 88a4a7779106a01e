"""Linear systems, inverses and determinants."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.linalg import LinAlgError

from garray._array.array import garray
from garray._array.coercion import as_arrays, asarray
from garray._array.copies import filled
from garray._array.dtypes import DType
from garray._array.views import broadcast, permuted, reshaped
from garray._functions.creation.arrays import empty
from garray._functions.manipulation.reshaping import moveaxis
from garray._functions.mathematical import reductions
from garray._functions.mathematical.arithmetic import square, where
from garray._record.layout import broadcast_shapes, new_layout
from garray.linalg._factors import svd
from garray.linalg._routines import adjoint, floats, identities, matrices, real_dtype, require_matrices, run
from garray.linalg._tall import is_tall, squared_off

_UNSET: Any = object()


class SlogdetResult(NamedTuple):
    sign: garray
    logabsdet: garray


def solve(a: Any, b: Any) -> garray:
    """The `x` with `a @ x == b`. `b` is one vector, or a stack of matrices."""
    a, b = floats(a, b)
    require_matrices(a, square=True)
    columns = b[:, None] if b.ndim == 1 else b
    if not b.ndim or columns.shape[-2] != a.shape[-1]:
        raise ValueError(f"solve: b of shape {b.shape} does not fit a of shape {a.shape}")
    if a.ndim == 2 and columns.ndim > 2:  # one factorisation serves them all
        joined = moveaxis(columns, -2, 0)
        x = solve(a, reshaped(joined, (len(a), math.prod(joined.shape[1:]))))
        return moveaxis(reshaped(x, joined.shape), 0, -2)
    stacks = [a, columns]
    if a.shape[:-2] != columns.shape[:-2]:
        batch = broadcast_shapes(a.shape[:-2], columns.shape[:-2])
        stacks = [broadcast(x, batch + x.shape[-2:]) for x in stacks]
    (x,) = run("solve", stacks, [(columns.shape[-2:], a.dtype)])
    return x[..., 0] if b.ndim == 1 else x


def inv(a: Any) -> garray:
    """The inverse of each matrix."""
    a = matrices(a, square=True)
    return solve(a, identities(a, a.shape[-1]))


def det(a: Any) -> garray:
    """The determinant of each matrix."""
    a = matrices(a, square=True)
    return run("det", [a], [((), a.dtype)], False)[0] if a.size else _for_each(a, 1, a.dtype)


def slogdet(a: Any) -> SlogdetResult:
    """Each determinant's sign and the logarithm of its size, which do not overflow."""
    a = matrices(a, square=True)
    if not a.size:
        return SlogdetResult(_for_each(a, 1, a.dtype), _for_each(a, 0, real_dtype(a)))
    return SlogdetResult(*run("det", [a], [((), a.dtype), ((), real_dtype(a))], True))


def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = _UNSET) -> garray:
    """The Moore-Penrose inverse. Singular values up to `rcond` times the largest count as zero."""
    a = matrices(a)
    if rcond is not None and rtol is not _UNSET:
        raise ValueError("`rtol` and `rcond` can't be both set.")
    if rcond is None:
        rcond = 1e-15 if rtol is _UNSET else default_rtol(a) if rtol is None else rtol
    u, s, vh = svd(a, full_matrices=False, hermitian=hermitian)
    kept = s > per_matrix(rcond, s) * s[..., :1]
    return adjoint(vh) @ (where(kept, 1 / s, 0)[..., None] * adjoint(u))


def lstsq(a: Any, b: Any, rcond: float | None = None) -> tuple[garray, garray, garray, garray]:
    """The least `x` that minimises `|a @ x - b|`, the squared residuals, and the rank and singular values of `a`."""
    a, b = floats(a, b)
    columns = b[:, None] if b.ndim == 1 else b
    if a.ndim != 2 or columns.ndim != 2:
        raise LinAlgError(f"lstsq takes a matrix, and a vector or a matrix, not shapes {a.shape} and {b.shape}")
    if len(a) != len(b):
        raise LinAlgError("Incompatible dimensions")
    (m, n), dtype, real = a.shape, a.dtype, real_dtype(a)
    beyond: garray | int = 0
    if is_tall(a, columns):
        a, columns, beyond = squared_off(a, columns)
    eps = float(np.finfo(np.float64).eps)  # for float32 too, as in NumPy
    u, s, vh = svd(a, full_matrices=False)
    kept = s > (eps * max(m, n) if rcond is None else rcond if 0 < rcond < 1 else eps / 2) * s[:1]
    projected = adjoint(u) @ columns
    x = asarray(adjoint(vh) @ (where(kept, 1 / s, 0)[:, None] * projected), dtype)
    rank = reductions.sum(kept, dtype=np.int32)
    if m > n and int(rank) == n:
        residuals = asarray(reductions.sum(square(abs(columns - u @ projected)), 0) + beyond, real)
    else:
        residuals = empty(0, real, device=a.device)
    return x[:, 0] if b.ndim == 1 else x, residuals, rank, asarray(s, real)


def tensorsolve(a: Any, b: Any, axes: Sequence[int] | None = None) -> garray:
    """The `x` with `tensordot(a, x, x.ndim) == b`, after moving `axes` of `a` to the end."""
    a, b = as_arrays(a, b)
    last = normalize_axis_tuple(() if axes is None else tuple(axes), a.ndim)
    a = permuted(a, [*(axis for axis in range(a.ndim) if axis not in last), *last])
    shape = a.shape[b.ndim :]
    n = math.prod(shape)
    if a.size != n * n:
        raise LinAlgError("Input arrays must satisfy prod(a.shape[b.ndim:]) == prod(a.shape[:b.ndim])")
    return reshaped(solve(reshaped(a, (n, n)), reshaped(b, (b.size,))), shape)


def tensorinv(a: Any, ind: int = 2) -> garray:
    """The inverse of `a` under `tensordot(..., ind)`."""
    a = asarray(a)
    if ind <= 0:
        raise ValueError("Invalid ind argument.")
    rows, columns = a.shape[:ind], a.shape[ind:]
    return reshaped(inv(reshaped(a, (math.prod(rows), math.prod(columns)))), columns + rows)


def default_rtol(a: garray) -> float:
    return max(a.shape[-2:]) * float(np.finfo(a.dtype).eps)


def per_matrix(tolerance: Any, s: garray) -> Any:
    """A number, or one for each matrix, ready to broadcast against the singular values `s`."""
    return tolerance if isinstance(tolerance, int | float) else as_arrays(tolerance, s)[0][..., None]


def _for_each(a: garray, value: int, dtype: DType) -> garray:
    return filled(a._storage.tape, new_layout(a.shape[:-2], dtype, scalar=True), value)
