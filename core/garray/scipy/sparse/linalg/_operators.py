"""Matrices that are known only by their products."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import garray as ga
from garray.scipy._arguments import array
from garray.scipy._host import Twin, accept, or_scipy, scipy_function
from garray.scipy.sparse._base import adopted, is_scipys
from garray.scipy.sparse._operations import Sparse, is_sparse

__all__ = ["LinearOperator", "aslinearoperator"]

Array = ga.garray
_Function = Callable[[Array], Any] | None


class LinearOperator(Twin):
    """Give it functions, or subclass it with `_matvec` or `_matmat`, and perhaps `_rmatvec`, `_rmatmat` or `_adjoint`.

    The functions are called with garrays.
    """

    __module__ = "garray.scipy.sparse.linalg"
    __array_ufunc__ = None
    ndim = 2

    def __new__(cls, *args: Any, **options: Any) -> Any:
        return object.__new__(_Functions if cls is LinearOperator else cls)

    def __init__(self, dtype: Any, shape: Any) -> None:
        if len(shape) != 2:
            raise ValueError(f"invalid shape {shape!r} (must be 2-d)")
        self.dtype: Any = None if dtype is None else np.dtype(dtype)
        self.shape = int(shape[0]), int(shape[1])

    def _overrides(self, name: str) -> bool:
        return getattr(type(self), name) is not getattr(LinearOperator, name)

    def _matvec(self, x: Array) -> Any:
        if not self._overrides("_matmat"):
            raise NotImplementedError("a LinearOperator needs _matvec or _matmat")
        return self.matmat(x.reshape(-1, 1))

    def _matmat(self, x: Array) -> Any:
        return ga.hstack([self.matvec(column.reshape(-1, 1)) for column in x.T])

    def _rmatvec(self, x: Array) -> Any:
        if self._overrides("_adjoint"):
            return self.H.matvec(x)
        if not self._overrides("_rmatmat"):
            raise NotImplementedError("rmatvec is not defined")
        return self._rmatmat(x.reshape(-1, 1))

    def _rmatmat(self, x: Array) -> Any:
        return ga.hstack([self.rmatvec(column.reshape(-1, 1)) for column in x.T])

    def _adjoint(self) -> LinearOperator:
        return _Functions(self.shape[::-1], self.rmatvec, self.matvec, self.rmatmat, self.dtype, self.matmat)

    def _apply(self, function: Callable[[Array], Any], x: Any, shape: tuple[int, ...], vector: bool) -> Array:
        x = ga.asarray(x)
        if x.shape not in ([shape[1:], (shape[1], 1)] if vector else [(shape[1], *x.shape[-1:])]):
            raise ValueError(f"dimension mismatch: {shape}, {x.shape}")
        return ga.asarray(function(x), device=x.device).reshape(shape[0], *x.shape[1:])

    def matvec(self, x: Any) -> Array:
        return self._apply(self._matvec, x, self.shape, vector=True)

    def rmatvec(self, x: Any) -> Array:
        """The product with the conjugate transpose."""
        return self._apply(self._rmatvec, x, self.shape[::-1], vector=True)

    def matmat(self, X: Any) -> Array:
        return self._apply(self._matmat, X, self.shape, vector=False)

    def rmatmat(self, X: Any) -> Array:
        return self._apply(self._rmatmat, X, self.shape[::-1], vector=False)

    def adjoint(self) -> LinearOperator:
        return self._adjoint()

    def transpose(self) -> LinearOperator:
        adjoint = self.H
        return _whole(
            self.shape[::-1], lambda x: (adjoint @ x.conj()).conj(), lambda x: (self @ x.conj()).conj(), self.dtype
        )

    H, T = property(adjoint), property(transpose)

    def dot(self, x: Any) -> Any:
        """The product with an array, a number or another operator."""
        if isinstance(x, LinearOperator):
            if self.shape[1] != x.shape[0]:
                raise ValueError(f"cannot multiply {self} and {x}: shape mismatch")
            dtype = np.result_type(self.dtype, x.dtype)
            return _whole((self.shape[0], x.shape[1]), lambda v: self @ (x @ v), lambda v: x.H @ (self.H @ v), dtype)
        if ga.isscalar(x):
            factor = x.item() if isinstance(x, ga.garray) else x
            dtype = np.result_type(self.dtype, factor)
            return _whole(self.shape, lambda v: factor * (self @ v), lambda v: factor.conjugate() * (self.H @ v), dtype)
        x = ga.asarray(x)
        return self.matvec(x) if x.shape[1:] in ((), (1,)) else self.matmat(x)

    __call__ = __mul__ = dot

    def __matmul__(self, x: Any) -> Any:
        if ga.isscalar(x):
            raise ValueError("Scalar operands are not allowed, use '*' instead")
        return self.dot(x)

    def __rmatmul__(self, x: Any) -> Any:
        return (self.T @ ga.asarray(x).T).T

    def __rmul__(self, x: Any) -> Any:
        return self.dot(x) if ga.isscalar(x) else x @ self

    def __truediv__(self, x: Any) -> Any:
        if not ga.isscalar(x):
            raise ValueError("Can only divide a linear operator by a scalar.")
        return self.dot(1 / x)

    def __neg__(self) -> Any:
        return self.dot(-1)

    def __add__(self, x: Any) -> Any:
        if not isinstance(x, LinearOperator):
            return NotImplemented
        if x.shape != self.shape:
            raise ValueError(f"cannot add {self} and {x}: shape mismatch")
        dtype = np.result_type(self.dtype, x.dtype)
        return _whole(self.shape, lambda v: self @ v + x @ v, lambda v: self.H @ v + x.H @ v, dtype)

    def __sub__(self, x: Any) -> Any:
        return self.__add__(-x)

    def __pow__(self, p: int) -> Any:
        if self.shape[0] != self.shape[1] or p < 0:
            raise ValueError("a power needs a square operator and a non-negative integer")

        def repeated(operator: LinearOperator, v: Array) -> Array:
            return functools.reduce(lambda v, _: operator @ v, range(p), v.copy())

        return _whole(self.shape, lambda v: repeated(self, v), lambda v: repeated(self.H, v), self.dtype)

    def __repr__(self) -> str:
        return f"<{self.shape[0]}x{self.shape[1]} garray LinearOperator with dtype={self.dtype}>"

    @property
    def device(self) -> ga.Device:
        return ga.device()

    def to_scipy(self) -> Any:
        """SciPy's own operator, each of whose products goes to the device and back."""
        matvec, rmatvec, matmat, rmatmat = (
            lambda x, product=product: ga.asnumpy(product(np.asarray(x)))
            for product in (self.matvec, self.rmatvec, self.matmat, self.rmatmat)
        )
        theirs = scipy_function("scipy.sparse.linalg.LinearOperator")
        return theirs(self.shape, matvec, rmatvec, matmat, self.dtype, rmatmat)


class _Functions(LinearOperator):
    def __init__(
        self,
        shape: Any,
        matvec: _Function,
        rmatvec: _Function = None,
        matmat: _Function = None,
        dtype: Any = None,
        rmatmat: _Function = None,
    ) -> None:
        super().__init__(dtype, shape)
        given = {"_matvec": matvec, "_rmatvec": rmatvec, "_matmat": matmat, "_rmatmat": rmatmat}
        vars(self).update({name: function for name, function in given.items() if function is not None})
        if dtype is None:
            self.dtype = self.matvec(ga.zeros(self.shape[1], np.int8)).dtype


def _whole(shape: Any, forward: Callable[[Array], Any], adjoint: Callable[[Array], Any], dtype: Any) -> LinearOperator:
    """From functions that take vectors and matrices alike."""
    return _Functions(shape, forward, adjoint, forward, dtype, adjoint)


class Matrix(_Functions):
    """An operator whose products run none of the caller's code."""

    def __init__(self, A: Array | Sparse) -> None:
        def adjoint(x: Array) -> Array:
            return (A.T @ x.conj()).conj()

        super().__init__(A.shape, A.__matmul__, adjoint, A.__matmul__, A.dtype, adjoint)
        self.A = A


def operator_of(A: Any) -> LinearOperator:
    if isinstance(A, LinearOperator):
        return A
    A = adopted(A.tocsr()) if is_scipys(A) else A
    if not is_sparse(A):
        accept(not isinstance(A, list | tuple), "a list")
        A = ga.atleast_2d(array(np.asarray(A) if isinstance(A, np.matrix) else A))
    accept(isinstance(A, Sparse | ga.garray) and A.ndim == 2, "that matrix")
    return Matrix(A)


@or_scipy
def aslinearoperator(A: Any) -> LinearOperator:
    """A dense or sparse matrix as an operator."""
    return operator_of(A)
