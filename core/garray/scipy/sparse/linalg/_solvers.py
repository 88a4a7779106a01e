"""Krylov solvers, after Saad (Iterative Methods for Sparse Linear Systems, 2003), with SciPy's rules for stopping."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import garray as ga
from garray.scipy._arguments import DOUBLE, array, integer, number, result_dtype
from garray.scipy._host import accept, or_scipy
from garray.scipy.sparse.linalg._operators import Matrix, operator_of

__all__ = ["cg", "gmres"]

Array = ga.garray
_STEPS_A_CHECK = 8


def _dot(a: Array, b: Array) -> Array:
    return ((a.conj() if a.dtype.kind == "c" else a) * b).sum()


def _norm(x: Array) -> float:
    return math.sqrt(_dot(x, x).item().real)


class _System:
    def __init__(self, A: Any, b: Any, x0: Any, M: Any, rtol: float, atol: float, maxiter: Any) -> None:
        accept(not hasattr(type(A), "psolve") and not isinstance(x0, str), "a psolve method, or that x0")
        self.A, self.M, rhs = operator_of(A), None if M is None else operator_of(M), array(b)
        n, start = self.A.shape[0], None if x0 is None else array(x0)
        square = all(each.shape == (n, n) for each in (self.A, self.M or self.A))
        accept(square and all(x.shape in ((n,), (n, 1)) for x in (rhs, start) if x is not None), "those shapes")
        accept(self.A.dtype is not None and atol is not None and number(atol) >= 0, "no dtype, or that atol")
        dtypes = [dtype if dtype.char in "fdFD" else DOUBLE for dtype in (self.A.dtype, rhs.dtype)]
        self.dtype = result_dtype(np.result_type(*dtypes), rhs, np.empty(0, self.A.dtype))
        self.b = rhs.astype(self.dtype).ravel()
        self.x = ga.zeros(n, self.dtype) if start is None else start.astype(self.dtype).ravel()
        self.size = _norm(self.b)
        self.tolerance = max(number(atol), number(rtol) * self.size)
        self.limit = 10 * n if maxiter is None else integer(maxiter)
        self.residual = self.b if start is None else self.b - self.times(self.x)

    def times(self, x: Array) -> Array:
        return self.A.A @ x if isinstance(self.A, Matrix) else ga.asarray(self.A.matvec(x), self.dtype)

    def preconditioned(self, x: Array) -> Array:
        return x if self.M is None else ga.asarray(self.M.matvec(x), self.dtype)


@or_scipy
def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: Any = None,
    M: Any = None,
    callback: Any = None,
) -> tuple[Array, int]:
    """Conjugate gradients, for a positive definite `A`. Returns the solution, and 0 if it converged."""
    system = _System(A, b, x0, M, rtol, atol, maxiter)
    if not system.size:
        return system.b, 0
    # Once it has converged, a step changes nothing. So if nobody is watching, the host need not ask at each one.
    unseen = callback is None and all(each is None or isinstance(each, Matrix) for each in (system.A, system.M))
    x, r, p, before = system.x, system.residual, ga.zeros_like(system.x), ga.ones((), system.dtype)
    for step in range(system.limit):
        squares = _dot(r, r)
        done = ga.sqrt(squares.real) < system.tolerance
        if (not unseen or not step % _STEPS_A_CHECK or step == system.limit - 1) and done:
            return x, 0
        z = system.preconditioned(r)
        rho = squares if z is r else _dot(r, z)
        p = z + ga.where(done, 0, rho / before) * p
        q = system.times(p)
        alpha = ga.where(done, 0, rho / _dot(p, q))
        x, r, before = x + alpha * p, r - alpha * q, rho
        if callback:
            callback(x)
    return x, system.limit


class _Cycle:
    """An orthonormal basis on the device, and on the host the small least-squares problem, kept triangular."""

    def __init__(self, system: _System, first: Array, length: int) -> None:
        self._system, self.steps, self.exhausted = system, 0, False
        self._basis = ga.empty((length + 1, len(first)), system.dtype)
        self._triangle = np.zeros((length + 1, length + 1), np.result_type(system.dtype, DOUBLE))
        self._triangle[0, -1] = size = _norm(first)  # the last column is the right-hand side
        self._turns = np.eye(length + 1, dtype=self._triangle.dtype)
        self._basis[0] = first / size

    def step(self) -> float:
        """Add a direction, by classical Gram-Schmidt done twice. Returns the preconditioned residual's norm."""
        k, system = self.steps, self._system
        basis, w = self._basis[: k + 1], system.preconditioned(system.times(self._basis[k]))
        whole, parts = _dot(w, w), ga.zeros(k + 1, system.dtype)
        for _ in range(2):
            part = (basis @ w.conj()).conj()
            w, parts = w - part @ basis, parts + part
        *column, rest, whole = ga.concatenate([parts, ga.sqrt(ga.stack([_dot(w, w), whole]))]).tolist()
        self.exhausted = abs(rest) <= np.finfo(system.dtype).eps * abs(whole)
        if not self.exhausted:
            self._basis[k + 1] = w / abs(rest)
        self._triangle[: k + 2, k] = self._turns[: k + 2, : k + 2] @ [*column, 0 if self.exhausted else rest]
        a, b = self._triangle[k : k + 2, k]
        turn = (
            np.array([[a.conjugate(), b.conjugate()], [-b, a]]) / size
            if (size := math.hypot(abs(a), abs(b)))
            else np.eye(2)
        )
        for rows in (self._triangle, self._turns):
            rows[k : k + 2] = turn @ rows[k : k + 2]
        self.steps += 1
        return float(abs(self._triangle[k + 1, -1]))

    def correction(self) -> Array:
        k = self.steps - (self._triangle[self.steps - 1, self.steps - 1] == 0)
        weights = np.linalg.solve(np.triu(self._triangle[:k, :k]), self._triangle[:k, -1])
        return ga.asarray(weights, self._system.dtype) @ self._basis[:k]


@or_scipy
def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: Any = None,
    maxiter: Any = None,
    M: Any = None,
    callback: Any = None,
    callback_type: Any = None,
) -> tuple[Array, int]:
    """Restarted GMRES, preconditioned on the left. Returns the solution, and 0 if it converged."""
    accept(
        callback_type in ("x", "pr_norm") or (callback is None and callback_type in (None, "legacy")),
        "that callback_type",
    )
    system = _System(A, b, x0, M, rtol, atol, maxiter)
    x, r, length = system.x, system.residual, min(20 if restart is None else integer(restart), len(system.b))
    if not system.size:
        return system.b, 0
    accept(length > 0 and system.limit > 0, "no steps")
    if (size := _norm(r)) < system.tolerance or not size:
        return x, 0
    # A cycle sees only the preconditioned residual, so its goal is corrected by how the true one turned out.
    goal, caution = _norm(system.preconditioned(system.b)) * min(1, system.tolerance / system.size), 1.0
    for _ in range(system.limit):
        cycle = _Cycle(system, system.preconditioned(r), length)
        for _ in range(length):
            seen = cycle.step()
            if callback and callback_type == "pr_norm":
                callback(seen / system.size)
            if seen <= goal or cycle.exhausted:
                break
        x = x + cycle.correction()
        r = system.b - system.times(x)
        size = _norm(r)
        if callback and callback_type == "x":
            callback(x)
        if size <= system.tolerance or cycle.exhausted:
            break
        caution = max(float(np.finfo(system.dtype).eps), caution / 4) if seen <= goal else min(1, caution * 1.5)
        goal = seen * min(caution, system.tolerance / size)
    return x, 0 if size <= system.tolerance else system.limit
