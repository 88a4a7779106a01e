"""Triangular systems, and the LU and Cholesky factors. They go by blocks, so that most work is products."""

from __future__ import annotations

from typing import Any

import numpy as np

import garray as ga
from garray.scipy._arguments import array, on_host, result_dtype
from garray.scipy._core import pick
from garray.scipy._host import accept, or_scipy
from garray.scipy._stencils import cast

__all__ = ["solve_triangular", "cholesky", "cho_factor", "cho_solve", "lu", "lu_factor", "lu_solve"]

Array = ga.garray
_BLOCK, _PANEL = 256, 32
_TRANSPOSITIONS = {0: 0, "N": 0, 1: 1, "T": 1, 2: 2, "C": 2}


def _operands(a: Any, b: Any = None, *, check_finite: bool, square: bool = True) -> list[Array]:
    """A matrix and any right-hand side, in the dtype of the LAPACK routine that SciPy would choose."""
    arrays = [array(x) for x in ([a] if b is None else [a, b])]
    matrix = arrays[0]
    accept(matrix.ndim == 2 and (not square or matrix.shape[0] == matrix.shape[1]), "a matrix of that shape")
    accept(b is None or (arrays[1].ndim in (1, 2) and len(arrays[1]) == len(matrix)), "a right-hand side of that shape")
    if check_finite and not all(ga.isfinite(x).all() for x in arrays):
        raise ValueError("array must not contain infs or NaNs")
    dtype = result_dtype(np.result_type(*(x.dtype for x in arrays), np.float32), *arrays)
    return [cast(x, dtype) for x in arrays]


def _substituted(a: Array, b: Array, lower: bool, unit: bool = False, trans: int = 0) -> Array:
    """The solution for one triangle of `a`. `solve` exchanges no rows of an upper triangle, so it only substitutes."""
    if trans:
        a, lower = a.T.conj() if trans == 2 else a.T, not lower
    x = b.copy()
    for start in range(0, len(a), _BLOCK)[:: 1 if lower else -1] if x.size else ():
        here = slice(start, start + _BLOCK)
        done, way = (slice(start), slice(None, None, -1)) if lower else (slice(start + _BLOCK, None), slice(None))
        block = ga.triu(a[here, here][way, way], int(unit))
        block = block + ga.eye(len(block), dtype=a.dtype) if unit else block
        rest = x[here] - a[here, done] @ x[done] if len(x[done]) else x[here]
        x[here] = ga.linalg.solve(block, rest[way])[way]
    return x


@or_scipy
def solve_triangular(
    a: Any,
    b: Any,
    trans: Any = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """`x` such that `a @ x` is `b`, reading one triangle of `a`."""
    accept(trans in _TRANSPOSITIONS, "that trans")
    matrix, rhs = _operands(a, b, check_finite=check_finite)
    return _substituted(matrix, rhs, lower, bool(unit_diagonal), _TRANSPOSITIONS[trans])


@or_scipy
def cholesky(a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    """The triangular factor of a positive definite matrix."""
    return ga.linalg.cholesky(_operands(a, check_finite=check_finite)[0], upper=not lower)


@or_scipy
def cho_factor(a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True) -> tuple[Array, bool]:
    """The factor for `cho_solve`. The other triangle, which SciPy leaves unspecified, is zero."""
    (matrix,) = _operands(a, check_finite=check_finite)
    return ga.linalg.cholesky(matrix, upper=not lower), lower


@or_scipy
def cho_solve(c_and_lower: Any, b: Any, overwrite_b: bool = False, check_finite: bool = True) -> Array:
    """`x` such that `a @ x` is `b`, from `cho_factor(a)`."""
    (factor, x), lower = _operands(c_and_lower[0], b, check_finite=check_finite), bool(c_and_lower[1])
    accept(factor.diagonal().all(), "a singular matrix")
    for trans in (0, 2) if lower else (2, 0):
        x = _substituted(factor, x, lower, trans=trans)
    return x


def _eliminated(panel: Array, steps: int) -> tuple[Array, Array, Array]:
    """A narrow matrix's factors, the row chosen at each step, and where each row came from.

    Every step runs the same kernels on the same shapes: masks leave out what is finished.
    """
    rows, columns = ga.arange(len(panel)), ga.arange(panel.shape[1])
    chosen, origins = ga.zeros(panel.shape[1], np.int64), rows
    for k in range(steps):
        column = panel[:, k]
        size = abs(column.real) + abs(column.imag) if column.dtype.kind == "c" else abs(column)
        best = ga.where(rows >= k, size, -1).argmax()
        source = ga.where(rows == k, best, ga.where(rows == best, k, rows))
        top, moved = pick(panel, best), pick(panel, source)
        pivot = pick(column, best)
        factor = (pick(column, source) / ga.where(pivot == 0, 1, pivot))[:, None]
        updated = ga.where(columns == k, factor, moved - factor * top)
        panel = ga.where((rows[:, None] > k) & (columns >= k), updated, moved)
        chosen, origins = ga.where(columns == k, best, chosen), pick(origins, source)
    return panel, chosen[:steps], origins


def _factored(a: Array) -> tuple[Array, Array, Array]:
    """Both factors in one matrix, LAPACK's pivots, and the row of `a` that each row of the factors stands for."""
    a, steps = a.copy("C"), min(a.shape)
    pivots, order = ga.empty(steps, np.int32), ga.arange(len(a), dtype=np.int32)
    for start in range(0, steps, _PANEL):
        stop = min(start + _PANEL, steps)
        panel, chosen, origins = _eliminated(a[start:, start:stop].copy(), stop - start)
        a[start:], order[start:] = pick(a[start:], origins), pick(order[start:], origins)
        a[start:, start:stop], pivots[start:stop] = panel, chosen + start
        a[start:stop, stop:] = upper = _substituted(panel[: stop - start], a[start:stop, stop:], lower=True, unit=True)
        a[stop:, stop:] -= panel[stop - start :] @ upper
    return a, pivots, order


@or_scipy
def lu_factor(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> tuple[Array, Array]:
    """The factors and the pivots for `lu_solve`."""
    factors, pivots, _ = _factored(_operands(a, check_finite=check_finite, square=False)[0])
    accept(factors.diagonal().all(), "a singular matrix")
    return factors, pivots


@or_scipy
def lu(
    a: Any, permute_l: bool = False, overwrite_a: bool = False, check_finite: bool = True, p_indices: bool = False
) -> tuple[Array, ...]:
    """`p`, `l` and `u` whose product is `a`."""
    (matrix,) = _operands(a, check_finite=check_finite, square=False)
    accept(matrix.size > 1, "at most one element")
    (factors, _, order), steps = _factored(matrix), min(matrix.shape)
    lower = ga.tril(factors[:, :steps], -1) + ga.eye(len(matrix), steps, dtype=matrix.dtype)
    upper, places = ga.triu(factors[:steps]), ga.argsort(order).astype(np.int32)
    if permute_l:
        return pick(lower, places), upper
    exchange = (places[:, None] == ga.arange(len(matrix))).astype(np.finfo(matrix.dtype).dtype)
    return places if p_indices else exchange, lower, upper


@or_scipy
def lu_solve(lu_and_piv: Any, b: Any, trans: int = 0, overwrite_b: bool = False, check_finite: bool = True) -> Array:
    """`x` such that `a @ x` is `b`, from `lu_factor(a)`."""
    (factors, x), pivots = _operands(lu_and_piv[0], b, check_finite=False), on_host(lu_and_piv[1])
    if check_finite and not ga.isfinite(x).all():
        raise ValueError("array must not contain infs or NaNs")
    fits = pivots.shape == (len(x),) and pivots.dtype.kind == "i" and ((pivots >= 0) & (pivots < len(x))).all()
    accept(trans in (0, 1, 2) and fits, "that trans or those pivots")
    accept(factors.diagonal().all(), "a singular matrix")
    order = list(range(len(x)))
    for k, other in enumerate(pivots.tolist()):
        order[k], order[other] = order[other], order[k]
    if not trans:
        return _substituted(factors, _substituted(factors, x[np.array(order, int)], True, True), False)
    x = _substituted(factors, _substituted(factors, x, False, trans=trans), True, True, trans)
    return x[np.argsort(order)]
