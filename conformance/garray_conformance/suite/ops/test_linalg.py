"""The `linalg` routines. A factorisation is not unique, so it is judged by what its factors must satisfy."""

import numpy as np
import pytest

from garray_conformance.suite.ops.expected import Within
from garray_conformance.suite.ops.samples import INEXACT, ordinary, param

BOOL = np.dtype(bool)
# How many matrices, and their side. Libraries have other solvers for stacks, up to 32 a side, and above a block or two.
STACKS = {"small": [(1, 1), (3, 2), (1, 7), (5, 31), (2, 37), (1, 257)], "wide": [(301, 3), (3, 32), (2, 67), (1, 131)]}


def cases(op):
    return pytest.mark.parametrize(
        ("op", "dtype", "stacks"),
        [param(op, name, stacks, quick=stacks == "small") for name in INEXACT for stacks in STACKS],
        indirect=["dtype"],
    )


def double(x):
    return x.astype(np.result_type(x.dtype, np.float64))


def real(dtype):
    return np.finfo(dtype).dtype


def regular(dtype, batch, rows, columns=None, seed=0):
    """Matrices whose singular values are near 1, with their rows out of order so that a solver must pivot."""
    shape = (batch, rows, columns or rows)
    noise = ordinary(dtype, shape, seed) / (6 * max(shape[1:]) ** 0.5)
    return np.roll(np.eye(*shape[1:], dtype=dtype) + noise, 1, axis=1)


def hermitian(dtype, batch, n):
    """Positive definite matrices, and the same with an upper triangle that must not be read."""
    root = double(regular(dtype, batch, n))
    product = root @ root.mT.conj()
    a = ((product + product.mT.conj()) / 2).astype(dtype)
    return double(a), np.tril(a) + np.triu(np.full_like(a, 7), 1)


def rectangles(stacks):
    for batch, n in STACKS[stacks]:
        yield from [(batch, n + 3, n), (batch, n, n + 2), (batch, n, n)][: 1 if n > 200 else 3]


class Solver:
    def __init__(self, routines, op, dtype):
        self.routines, self.op, self.eps = routines, op, np.finfo(dtype).eps

    def __call__(self, inputs, outputs, *options, fails=False):
        *results, failed = self.routines.run(self.op, inputs, [*outputs, ((1,), BOOL)], *options)
        self.routines.judge("whether it failed", failed, np.array([fails]))
        self.side = max(inputs[0].shape[1:])
        return [double(x) for x in results]

    def near(self, what, actual, truth, size=1):
        """The matrices' norms and condition numbers are all near 1."""
        truth = np.broadcast_to(truth, actual.shape).astype(actual.dtype)
        self.routines.judge(
            what, actual + 0.0, Within(truth + 0.0, 32 * max(self.side, 8), np.asarray(size * self.eps))
        )

    def orthonormal(self, what, columns):
        self.near(f"{what}'s products with itself", columns.mT.conj() @ columns, np.eye(columns.shape[2]))

    def zero(self, what, actual):
        self.routines.judge(what, actual == 0, np.ones(actual.shape, bool))


@pytest.fixture
def solver(routines, op, dtype):
    return Solver(routines, op, dtype)


@cases("linalg.solve")
def test_solve(solver, dtype, stacks):
    for batch, n in STACKS[stacks]:
        for columns in (1, 5):
            a, b = regular(dtype, batch, n), ordinary(dtype, (batch, n, columns), 1)
            solver.near("the solution", *solver([a, b], [(b.shape, dtype)]), np.linalg.solve(double(a), b), size=4)
        if n < 40:
            a[batch // 2, :, n // 2] = 0
            solver([a, b], [(b.shape, dtype)], fails=True)


@cases("linalg.det")
def test_det(solver, dtype, stacks):
    for batch, n in STACKS[stacks]:
        a, each = regular(dtype, batch, n), ((batch,), dtype)
        truth = np.linalg.det(double(a))
        solver.near("the determinant", *solver([a], [each], False), truth, size=abs(truth))
        sign, logarithm = solver([a], [each, ((batch,), real(dtype))], True)
        solver.near("the sign", sign, np.sign(truth))
        solver.near("the logarithm", logarithm, np.log(abs(truth)))


@cases("linalg.cholesky")
def test_cholesky(solver, dtype, stacks):
    for batch, n in STACKS[stacks]:
        whole, a = hermitian(dtype, batch, n)
        (lower,) = solver([a], [(a.shape, dtype)])
        solver.zero("the factor above its diagonal", np.triu(lower, 1))
        solver.near("the factor", lower, np.linalg.cholesky(whole))
        if n < 40:
            a[batch // 2, -1, -1] = -1
            solver([a], [(a.shape, dtype)], fails=True)


@cases("linalg.qr")
def test_qr(solver, dtype, stacks):
    for batch, m, n in rectangles(stacks):
        a = regular(dtype, batch, m, n)
        for mode, k in (("reduced", min(m, n)), ("complete", m)):
            q, r = solver([a], [((batch, m, k), dtype), ((batch, k, n), dtype)], mode)
            solver.zero("R below its diagonal", np.tril(r, -1))
            solver.orthonormal("Q", q)
            solver.near("Q @ R", q @ r, a)
        (r,) = solver([a], [((batch, min(m, n), n), dtype)], "r")
        solver.zero("R below its diagonal", np.tril(r, -1))
        solver.near("R's products with itself", r.mT.conj() @ r, double(a).mT.conj() @ a)


@cases("linalg.eigh")
def test_eigh(solver, dtype, stacks):
    for batch, n in STACKS[stacks]:
        whole, a = hermitian(dtype, batch, n)
        truth, each = np.linalg.eigvalsh(whole), ((batch, n), real(dtype))
        solver.near("the values", *solver([a], [each], False), truth)
        values, vectors = solver([a], [each, (a.shape, dtype)], True)
        solver.near("the values", values, truth)
        solver.orthonormal("V", vectors)
        solver.near("A @ V", whole @ vectors, vectors * values[:, None])


@cases("linalg.eig")
def test_eig(solver, dtype, stacks):
    kind = np.result_type(dtype, np.complex64)
    for batch, n in STACKS[stacks]:
        q = np.linalg.qr(double(ordinary(dtype, (min(batch, 9), n, n)))).Q
        a = (q + q @ q / 4).astype(dtype)  # normal, so rounding moves its eigenvalues little
        truth, each = np.linalg.eigvals(double(a)), (a.shape[:2], kind)
        (alone,), (values, vectors) = solver([a], [each], False), solver([a], [each, (a.shape, kind)], True)
        for found in (alone, values):
            for one, other in ((found, truth), (truth, found)):
                solver.near("the gaps to the nearest values", abs(one[:, None] - other[:, :, None]).min(1), 0)
        solver.near("the vectors' lengths", np.linalg.norm(vectors, axis=1), 1)
        solver.near("A @ V", a @ vectors, vectors * values[:, None])


@cases("linalg.svd")
def test_svd(solver, dtype, stacks):
    for batch, m, n in rectangles(stacks):
        a, k = regular(dtype, batch, m, n), min(m, n)
        truth, each = np.linalg.svdvals(double(a)), ((batch, k), real(dtype))
        solver.near("the values", *solver([a], [each], "values"), truth)
        for mode, left, right in (("reduced", k, k), ("full", m, n)):
            u, s, vh = solver([a], [((batch, m, left), dtype), each, ((batch, right, n), dtype)], mode)
            solver.near("the values", s, truth)
            solver.orthonormal("U", u)
            solver.orthonormal("V", vh.mT)
            solver.near("U @ S @ Vh", u[:, :, :k] * s[:, None] @ vh[:, :k], a)


@pytest.mark.parametrize(("op", "dtype"), [("linalg.svd", "float32"), ("linalg.svd", "complex64")], indirect=["dtype"])
def test_svd_is_computed_in_double_precision(solver, routines, dtype):
    a = np.arange(1, 36).reshape(1, 7, 5).astype(dtype)  # of rank 2
    (values,) = solver([a], [((1, 5), real(dtype))], "values")
    routines.judge(
        "the zero values", values[:, 2:] + 0.0, Within(np.zeros((1, 3)), 1, np.asarray(1e-12 * values[0, 0]))
    )
