"""Factorisations and eigenvalues."""

from __future__ import annotations

import functools
from typing import Any, Literal, NamedTuple, overload

import numpy as np
from numpy.linalg import LinAlgError

from garray._array.array import garray
from garray._array.copies import copy_as
from garray._array.dtypes import NotOursError
from garray._functions.creation.matrices import tril
from garray._functions.logic.truth import isfinite
from garray._functions.mathematical import reductions
from garray._functions.mathematical.complex_numbers import imag, real
from garray.linalg._routines import adjoint, identities, matrices, real_dtype, run


class QRResult(NamedTuple):
    Q: garray
    R: garray


class SVDResult(NamedTuple):
    U: garray
    S: garray
    Vh: garray


class EigResult(NamedTuple):
    eigenvalues: garray
    eigenvectors: garray


class EighResult(NamedTuple):
    eigenvalues: garray
    eigenvectors: garray


def cholesky(a: Any, /, *, upper: bool = False) -> garray:
    """The lower triangular `L` with `L @ L.conj().T == a`, or with `upper` its conjugate transpose."""
    a = matrices(a, square=True)
    (lower,) = run("cholesky", [adjoint(a) if upper else a], [(a.shape[-2:], a.dtype)])
    return copy_as(adjoint(lower), order="C") if upper else lower


def qr(a: Any, mode: str = "reduced") -> Any:
    """Orthonormal `Q` and upper triangular `R` with `Q @ R == a`; in mode "r", `R` alone."""
    if mode not in ("reduced", "complete", "r"):
        raise NotOursError(f"qr has the modes 'reduced', 'complete' and 'r', not {mode!r}")
    a = matrices(a)
    m, n = a.shape[-2:]
    k = m if mode == "complete" else min(m, n)
    if mode == "r":
        return run("qr", [a], [((k, n), a.dtype)], mode)[0]
    q, r = run("qr", [a], [((m, k), a.dtype), ((k, n), a.dtype)], mode)
    return QRResult(_or_identities(q, a), r)


@overload
def svd(a: Any, full_matrices: bool = ..., compute_uv: Literal[True] = ..., hermitian: bool = ...) -> SVDResult: ...
@overload
def svd(a: Any, full_matrices: bool = ..., *, compute_uv: Literal[False], hermitian: bool = ...) -> garray: ...
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> SVDResult | garray:
    """The singular value decomposition `(U * S) @ Vh`, with `S` descending."""
    a = matrices(a, square=hermitian)
    if hermitian:
        a = tril(a) + adjoint(tril(a, -1))
    if not reductions.all(isfinite(a)):  # on which solvers differ, and some never end
        raise LinAlgError("SVD did not converge: the array holds infs or NaNs")
    m, n = a.shape[-2:]
    k = min(m, n)
    values = ((k,), real_dtype(a))
    if not compute_uv:
        return run("svd", [a], [values], "values")[0]
    left, right, mode = ((m, m), (n, n), "full") if full_matrices else ((m, k), (k, n), "reduced")
    u, s, vh = run("svd", [a], [(left, a.dtype), values, (right, a.dtype)], mode)
    return SVDResult(_or_identities(u, a), s, _or_identities(vh, a))


def svdvals(x: Any, /) -> garray:
    """The singular values, descending."""
    return svd(x, compute_uv=False)


def eigh(a: Any, UPLO: str = "L") -> EighResult:
    """The ascending eigenvalues, and the eigenvectors as columns, of the Hermitian matrix in one triangle of `a`."""
    a = _in_lower_triangle(a, UPLO)
    return EighResult(*run("eigh", [a], [(a.shape[-1:], real_dtype(a)), (a.shape[-2:], a.dtype)], True))


def eigvalsh(a: Any, UPLO: str = "L") -> garray:
    """The ascending eigenvalues of the Hermitian matrix in one triangle of `a`."""
    a = _in_lower_triangle(a, UPLO)
    return run("eigh", [a], [(a.shape[-1:], real_dtype(a))], False)[0]


def eig(a: Any) -> EigResult:
    """The eigenvalues, in no set order, and the right eigenvectors as columns."""
    return EigResult(*_eig(a, vectors=True))


def eigvals(a: Any) -> garray:
    """The eigenvalues, in no set order."""
    return _eig(a, vectors=False)[0]


def _eig(a: Any, vectors: bool) -> list[garray]:
    a = matrices(a, square=True)
    if not reductions.all(isfinite(a)):
        raise LinAlgError("Array must not contain infs or NaNs")
    dtype = np.result_type(a.dtype, np.complex64)
    results = run("eig", [a], [(a.shape[-1:], dtype), (a.shape[-2:], dtype)][: 1 + vectors], vectors)
    if a.dtype.kind == "f" and _numpy_keeps_eigenvalues_real() and not reductions.any(imag(results[0])):
        return [copy_as(real(x)) for x in results]
    return results


@functools.cache
def _numpy_keeps_eigenvalues_real() -> bool:
    """The Array API wants them always complex. We give what the installed NumPy gives."""
    return np.linalg.eigvals(np.ones((1, 1))).dtype.kind == "f"


def _in_lower_triangle(a: Any, triangle: str) -> garray:
    if triangle.upper() not in ("L", "U"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    a = matrices(a, square=True)
    return a if triangle.upper() == "L" else adjoint(a)


def _or_identities(factor: garray, a: garray) -> garray:
    """The full orthonormal factor of an empty matrix is the identity."""
    return factor if a.size or not factor.size else copy_as(identities(a, factor.shape[-1]), order="C")
