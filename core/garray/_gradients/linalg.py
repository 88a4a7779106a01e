"""The backward steps of the solvers and the factorisations, on stacks of matrices.

The formulas are those of Giles, "Collected matrix derivative results" (2008), with the terms for complex numbers.
"""

from __future__ import annotations

from typing import Any

import numpy as np

import garray as ga
from garray._gradients.calls import Call, NoRuleError, Rule, Shares
from garray._gradients.kernels import others, product

Array = ga.garray


def adjoint(a: Array) -> Array:
    return a.mT.conj() if a.dtype.kind == "c" else a.mT


def _identity(a: Array) -> Array:
    return ga.eye(a.shape[-1], dtype=bool, device=a.device)


def _half_lower(a: Array) -> Array:
    """The lower triangle, with half of the diagonal."""
    return ga.where(_identity(a), a * 0.5, ga.tril(a))


def _of_lower_triangle(share: Array) -> Array:
    """From the share of a Hermitian matrix, that of the triangle from which it was read."""
    return _half_lower(share + adjoint(share))


def _over_gaps(a: Array, values: Array) -> Array:
    """`a[i, j] / (values[j] - values[i])` off the diagonal. A gap of zero is harmless if its vectors are unused."""
    diagonal = _identity(a)
    gaps = ga.where(diagonal, 1, values[:, None, :] - values[:, :, None])
    return ga.where(diagonal, 0, product(a, 1 / gaps))


def _diagonal(values: Array) -> Array:
    return ga.where(_identity(values), values[:, None, :], 0)


def _total(*terms: Any) -> Array:
    first, *rest = (term for term in terms if term is not None)
    return sum(rest, first)


def _solve(call: Call, g: Array) -> Shares:
    share = ga.linalg.solve(adjoint(call.inputs[0]), g)
    return -share @ adjoint(call.outputs[0]) if call.moving[0] else None, share


def _det(call: Call, *given: Any) -> Shares:
    (a,), (value, *_) = call.inputs, call.outputs
    *adjoints, is_log = given
    if is_log:
        g_sign, g_log = adjoints
        if a.dtype.kind == "f" and g_log is None:
            return (None,)
        turning = 1j * (g_sign * value.conj()).imag if a.dtype.kind == "c" and g_sign is not None else None
        return (_total(g_log, turning)[:, None, None] * adjoint(ga.linalg.inv(a)),)
    try:
        cofactors = value.conj()[:, None, None] * adjoint(ga.linalg.inv(a))
    except np.linalg.LinAlgError:
        u, s, vh = ga.linalg.svd(a)
        rest = others(s, lambda op, x: getattr(ga, op).reduce(x, 1, keepdims=True))
        cofactors = ga.linalg.det(u @ vh).conj()[:, None, None] * (u * rest[:, None, :]) @ vh
    return (adjoints[0][:, None, None] * cofactors,)


def _cholesky(call: Call, g: Array) -> Shares:
    upper = adjoint(call.outputs[0])
    inner = ga.linalg.solve(upper, _half_lower(upper @ ga.tril(g)))
    return (_of_lower_triangle(ga.linalg.solve(upper, adjoint(inner))),)


def _eigh(call: Call, g_values: Array | None, *given: Any) -> Shares:
    values, vectors = call.outputs if given[-1] else ga.linalg.eigh(call.inputs[0])
    g_vectors = given[0] if given[-1] else None
    inner = _total(
        None if g_values is None else _diagonal(g_values),
        None if g_vectors is None else _over_gaps(adjoint(vectors) @ g_vectors, values),
    )
    return (_of_lower_triangle(vectors @ inner @ adjoint(vectors)),)


def _eig(call: Call, g_values: Array | None, *given: Any) -> Shares:
    (a,), turning = call.inputs, None
    values, vectors = call.outputs if given[-1] else ga.linalg.eig(a)
    dual = adjoint(vectors)
    if given[-1] and given[0] is not None:
        moments = dual @ given[0]
        stretching = ga.diagonal(moments, 0, 1, 2).real[:, None, :]  # which their normalisation takes out
        turning = _over_gaps(moments - dual @ vectors * stretching, values.conj())
    share = ga.linalg.solve(dual, _total(None if g_values is None else _diagonal(g_values), turning) @ dual)
    return (share if a.dtype.kind == "c" else share.real,)


def _first_columns(g: Array | None, count: int, what: str) -> Array | None:
    """A complete basis is not determined beyond the matrix's rank."""
    if g is not None and g.shape[2] > count and g[:, :, count:].any():
        raise NoRuleError(f"the vectors with which {what} completes its basis")
    return None if g is None else g[:, :, :count]


def _svd(call: Call, *given: Any) -> Shares:
    *adjoints, mode = given
    if mode == "values":
        u, s, vh = ga.linalg.svd(call.inputs[0], full_matrices=False)
        return ((u * adjoints[0][:, None, :]) @ vh,)
    (u, s, vh), (g_u, g_s, g_vh) = call.outputs, adjoints
    k = s.shape[1]
    u, v = u[:, :, :k], adjoint(vh[:, :k])
    g_u, g_v = _first_columns(g_u, k, "svd"), _first_columns(None if g_vh is None else adjoint(g_vh), k, "svd")
    return (
        _total(
            None if g_s is None else (u * g_s[:, None, :]) @ adjoint(v),
            None if g_u is None else _by_left_vectors(g_u, u, s, v),
            None if g_v is None else adjoint(_by_left_vectors(g_v, v, s, u)),
        ),
    )


def _by_left_vectors(g: Array, u: Array, s: Array, v: Array) -> Array:
    moments, scales = adjoint(u) @ g, s[:, None, :]
    turning = _over_gaps(moments, s * s)
    inner = (turning + adjoint(turning)) * scales
    if g.dtype.kind == "c":  # a pair of vectors shares one phase
        inner = inner + _diagonal(product(ga.diagonal(moments, 0, 1, 2).imag, 0.5 / s) * 1j)
    share = u @ inner
    if u.shape[1] > u.shape[2]:
        share = share + product(g - u @ moments, 1 / scales)
    return share @ adjoint(v)


def _qr(call: Call, *given: Any) -> Shares:
    (a,), (*adjoints, mode) = call.inputs, given
    (q, r), (g_q, g_r) = (ga.linalg.qr(a), (None, *adjoints)) if mode == "r" else (call.outputs, adjoints)
    k = min(a.shape[1:])
    q, r, g_q = q[:, :, :k], r[:, :k], _first_columns(g_q, k, "qr")
    g_q, g_r = ga.zeros_like(q) if g_q is None else g_q, ga.zeros_like(r) if g_r is None else ga.triu(g_r[:, :k])
    beyond = g_r[:, :, k:]  # the columns of a wide matrix that have no say in Q
    g_q, g_r, r = g_q + a[:, :, k:] @ adjoint(beyond), g_r[:, :, :k], r[:, :, :k]
    square = g_q + q @ _hermitian(r @ adjoint(g_r) - adjoint(g_q) @ q)
    return (ga.concatenate([adjoint(ga.linalg.solve(r, adjoint(square))), q @ beyond], 2),)


def _hermitian(a: Array) -> Array:
    lower = _half_lower(a)
    return lower + adjoint(lower)


RULES = {
    f"linalg.{pullback.__name__[1:]}": Rule(pullback, "inputs", keeps_outputs=True)
    for pullback in (_solve, _det, _cholesky, _eigh, _eig, _svd, _qr)
}
