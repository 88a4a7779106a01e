"""Norms, and the numbers that tell how near a matrix is to singular."""

from __future__ import annotations

import math
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple
from numpy.linalg import LinAlgError

from garray._array.array import garray
from garray._array.coercion import asarray
from garray._array.copies import copy_as
from garray._array.dtypes import inexact
from garray._array.folds import Axes, axes_of, fold
from garray._array.views import reshaped
from garray._functions.conventions import whole
from garray._functions.manipulation.reshaping import moveaxis
from garray._functions.mathematical import reductions
from garray._functions.mathematical.arithmetic import square, where
from garray._functions.mathematical.complex_numbers import imag, real
from garray._functions.mathematical.elementary import sqrt
from garray.linalg._factors import svd, svdvals
from garray.linalg._routines import identities, matrices
from garray.linalg._solving import default_rtol, inv, per_matrix, slogdet

Order = float | str | None


def norm(x: Any, ord: Order = None, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> garray:
    """A vector norm along one axis, or a matrix norm over two. By default, the 2-norm of all the elements."""
    x = _inexact(x)
    if axis is None and ord is None:
        return _vector_norm(x, 2, None, keepdims)
    axes = tuple(range(x.ndim)) if axis is None else axis if isinstance(axis, tuple) else (whole(axis),)
    if len(axes) not in (1, 2):
        raise ValueError("Improper number of dimensions to norm.")
    axes = normalize_axis_tuple(axes, x.ndim)
    return _vector_norm(x, ord, axes, keepdims) if len(axes) == 1 else _matrix_norm(x, ord, axes, keepdims)


def vector_norm(x: Any, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> garray:
    """The norm of the vectors that lie along `axis`, by default all the axes."""
    return _vector_norm(_inexact(x), ord, axis, keepdims)


def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Order = "fro") -> garray:
    """The norm of each matrix."""
    return norm(x, ord, (-2, -1), keepdims)


def cond(x: Any, p: Order = None) -> garray:
    """The condition number of each matrix in the norm `p`; infinite for a singular one."""
    x = matrices(x, square=p not in (None, 2, -2))
    if not math.prod(x.shape[-2:]):
        raise LinAlgError("cond is not defined on empty arrays")
    if p in (None, 2, -2):
        s = svdvals(x)
        ratio = s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
        undefined = s[..., 0] == 0
    else:
        undefined = slogdet(x).sign == 0
        regular = where(undefined[..., None, None], identities(x, x.shape[-1]), x)
        ratio = matrix_norm(x, ord=p) * matrix_norm(inv(regular), ord=p)
    return copy_as(where(undefined, math.inf, ratio), scalar=True)


def matrix_rank(A: Any, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> garray:
    """How many singular values of each matrix exceed `tol`, or `rtol` times the largest."""
    if tol is not None and rtol is not None:
        raise ValueError("`tol` and `rtol` can't be both set.")
    a = asarray(A)
    if a.ndim < 2:
        return reductions.sum(reductions.any(a))
    a = matrices(a)
    s = svd(a, compute_uv=False, hermitian=hermitian)
    if tol is not None:
        return reductions.sum(s > per_matrix(tol, s), -1)
    return reductions.sum(s > per_matrix(default_rtol(a) if rtol is None else rtol, s) * s[..., :1], -1)


def _inexact(value: Any) -> garray:
    x = asarray(value)
    return x if x.dtype.kind in "fc" else copy_as(x, inexact(x.dtype))


def _vector_norm(x: garray, order: Order, axis: Axes, keepdims: bool) -> garray:
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order {order!r} for vectors")
    if order is None or order == 2:
        squares = square(real(x)) + square(imag(x)) if x.dtype.kind == "c" else x * x
        return sqrt(fold("sum", squares, axis, keepdims))
    sizes, order = abs(x), float(order)
    if order == math.inf:
        empty = not math.prod(x.shape[one] for one in axes_of(axis, x.ndim))
        return fold("sum" if empty else "max", sizes, axis, keepdims)
    if order == -math.inf:
        return fold("min", sizes, axis, keepdims)
    if order == 0:
        return fold("sum", x != 0, axis, keepdims, sizes.dtype)
    if order == 1:
        return fold("sum", sizes, axis, keepdims)
    return fold("sum", sizes**order, axis, keepdims) ** (1 / order)


def _matrix_norm(x: garray, order: Order, axes: tuple[int, ...], keepdims: bool) -> garray:
    if order is None or order in ("fro", "f"):
        return _vector_norm(x, 2, axes, keepdims)
    if order in (2, -2, "nuc"):
        parts, across = svdvals(moveaxis(x, axes, (-2, -1))), -1
    elif order in (1, -1, math.inf, -math.inf):
        summed, across = axes if order in (1, -1) else axes[::-1]
        parts, across = fold("sum", abs(x), summed), across - (across > summed)
    else:
        raise ValueError("Invalid norm order for matrices.")
    result = _vector_norm(parts, 1 if isinstance(order, str) else order * math.inf, across, False)
    return reshaped(result, tuple(1 if axis in axes else n for axis, n in enumerate(x.shape))) if keepdims else result
