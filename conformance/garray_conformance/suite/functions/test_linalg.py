"""`garray.linalg`. A factorisation is not unique, so it is tested by what its factors must satisfy."""

import numpy as np
import pytest

import garray as ga
from garray_conformance.oracle import agree, require

pytestmark = pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")
thorough = pytest.mark.thorough

DTYPES = [np.float32, *(pytest.param(dtype, marks=thorough) for dtype in (np.complex64, np.float64, np.complex128))]
BATCHES = [(), (2, 3)]
SHAPES = [(5, 3), (3, 5), (2, 4, 3), *(pytest.param(shape, marks=thorough) for shape in ((2, 3, 4), (2, 40, 35)))]


def normal(shape, dtype=np.float32):
    real, imag = np.random.default_rng(shape).standard_normal((2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


def regular(batch, dtype=np.float32):
    return normal((*batch, 4, 4), dtype) + np.diag([6, -6, 6, 6]).astype(dtype)


def close(program, *inputs):
    double = any(x.dtype in (np.float64, np.complex128) for x in inputs)
    agree(program, *inputs, rtol=1e-11 if double else 5e-5, atol=1e-11 if double else 5e-5)


def on_host(*factors):
    return [ga.asnumpy(factor) for factor in factors]


def adjoint(a):
    return a.conj().mT


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("batch", BATCHES)
def test_solve_inv_and_determinants(batch, dtype):
    def program(xp, a, b):
        la = xp.linalg
        return la.solve(a, b), la.solve(a, b[:, 0]), la.inv(a), la.det(a), la.slogdet(a)

    close(program, regular(batch, dtype), normal((4, 2), dtype))


def test_one_matrix_solves_a_stack_and_integers_become_floats():
    close(lambda xp, a, b: xp.linalg.solve(a.T, b), regular(()), normal((3, 4, 2)))
    close(lambda xp, a: (xp.linalg.inv(a), xp.linalg.det(a)), np.array([[1, 2], [3, 4]]))


def test_singular_matrices_have_determinant_zero():
    agree(lambda xp, a: (xp.linalg.det(a), xp.linalg.slogdet(a)), np.float32([[1, 2], [2, 4]]))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("batch", BATCHES)
def test_cholesky_and_eigh_read_one_triangle(batch, dtype):
    a = normal((*batch, 4, 4), dtype) * (1 - np.eye(4, dtype=dtype)) + np.diag([9, 12, 15, 18]).astype(dtype)

    def program(xp, a):
        la = xp.linalg
        return la.cholesky(a), la.cholesky(a, upper=True), la.eigvalsh(a), la.eigvalsh(a, "U")

    def rebuilt(xp, a):
        parts = [on_host(*xp.linalg.eigh(a, triangle)) for triangle in "LU"]
        return [xp.asarray(x) for w, v in parts for x in (w, (v * w[..., None, :]) @ adjoint(v))]

    close(program, a)
    close(rebuilt, a)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_qr(shape, mode, dtype):
    def program(xp, a):
        q, r, alone = on_host(*xp.linalg.qr(a, mode), xp.linalg.qr(a, "r"))
        return [xp.asarray(x) for x in (q @ r, adjoint(q) @ q, abs(r), abs(alone))]

    close(program, normal(shape, dtype))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("full", [False, True])
def test_svd(shape, full, dtype):
    def program(xp, a):
        u, s, vh = on_host(*xp.linalg.svd(a, full))
        k = s.shape[-1]
        checks = (u[..., :k] * s[..., None, :]) @ vh[..., :k, :], adjoint(u) @ u, vh @ adjoint(vh), s
        return [*map(xp.asarray, checks), xp.linalg.svdvals(a)]

    close(program, normal(shape, dtype))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("batch", BATCHES)
@pytest.mark.parametrize("symmetric", [False, True])
def test_eig(batch, symmetric, dtype):
    host = normal((*batch, 4, 4), dtype)
    host = host + adjoint(host) if symmetric else host

    def program(xp, a):
        w, v, alone = on_host(*xp.linalg.eig(a), xp.linalg.eigvals(a))
        checks = host @ v - v * w[..., None, :], np.linalg.norm(v, axis=-2), np.sort(w.real), np.sort(alone.imag)
        return [xp.asarray(x) for x in checks]

    close(program, host)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(6, 3), (3, 6)])
def test_least_squares(shape, dtype):
    def program(xp, a, b):
        la = xp.linalg
        return la.lstsq(a, b), la.lstsq(a, b[:, 0]), la.pinv(a), la.pinv(a, rtol=0.6), la.matrix_rank(a), la.cond(a)

    close(program, normal(shape, dtype), normal((shape[0], 2), dtype))


@pytest.mark.parametrize(
    "dtype", ["float32", *(pytest.param(name, marks=thorough) for name in ("float64", "complex64"))]
)
def test_least_squares_of_many_rows(dtype):
    a, b = normal((2**14, 3), dtype), normal((2**14, 5), dtype)[:, 3:]
    close(lambda xp, a, b: xp.linalg.lstsq(a, b), a, b)
    a[:, 1], a[:, 2] = 0, a[:, 0]
    close(lambda xp, a, b: xp.linalg.lstsq(a, b), a, b)


@thorough
@pytest.mark.parametrize("scale", [1, 1e200, 1e-200])
def test_least_squares_of_many_rows_is_as_accurate_as_its_condition_allows(scale):
    """The condition number is 1e8, so the normal equations would leave no digit."""
    require("float64")
    a = np.vander(np.linspace(0, 1, 2**14), 12) * scale
    x = ga.linalg.lstsq(ga.asarray(a), ga.asarray(a.sum(1)))[0]
    np.testing.assert_allclose(x.get(), 1, atol=1e-6)


def test_rank_deficient_least_squares():
    a = np.float32([[1, 2, 3], [4, 5, 9], [7, 8, 15], [1, 0, 1], [2, 1, 3]])

    def program(xp, a, b):
        la = xp.linalg
        return la.lstsq(a, b), la.pinv(a), la.matrix_rank(a), la.matrix_rank(a, 5.0), la.matrix_rank(b)

    close(program, a, normal((5,)))


@thorough
def test_hermitian_options_and_tolerances_for_each_matrix():
    def program(xp, a, rtol):
        la = xp.linalg
        return la.pinv(a, hermitian=True), la.svd(a, compute_uv=False, hermitian=True), la.matrix_rank(a, rtol=rtol)

    close(program, regular((2,)), np.float32([0.1, 0.9]))


@pytest.mark.parametrize(
    "order", [None, 1, np.inf, *(pytest.param(order, marks=thorough) for order in (0, 2, 3, -1, 0.5, -np.inf))]
)
def test_vector_norms(order):
    def program(xp, a):
        return xp.linalg.norm(a[0], order), xp.linalg.norm(a, order, 0, True), xp.linalg.vector_norm(a, ord=order or 2)

    close(program, normal((3, 4)))


@pytest.mark.parametrize(
    "order", ["fro", 1, 2, *(pytest.param(order, marks=thorough) for order in ("nuc", -1, -2, np.inf, -np.inf))]
)
def test_matrix_norms_and_cond(order):
    def program(xp, a):
        la = xp.linalg
        return la.matrix_norm(a, ord=order), la.norm(a, order, (2, 0), True), la.cond(a, order)

    close(program, regular((2,)))


@thorough
@pytest.mark.parametrize("a", [normal((3, 4), np.complex64), np.arange(6).reshape(2, 3), np.float32([[np.nan, 1]])])
def test_norms_of_other_values(a):
    close(lambda xp, a: (xp.linalg.norm(a), xp.linalg.norm(a, np.inf), xp.linalg.norm(a[0, 0])), a)


@thorough
def test_cond_of_singular_matrices():
    close(lambda xp, a: (xp.linalg.cond(a, 1), xp.linalg.cond(a)), np.float32([[[0, 0], [0, 0]], [[2, 0], [0, 1]]]))


@pytest.mark.parametrize("power", [0, 1, 6, -3])
def test_matrix_power(power):
    close(lambda xp, a: xp.linalg.matrix_power(a, power), regular((2,)) / 6)


def test_products():
    def program(xp, a, b, v):
        la = xp.linalg
        chains = [la.multi_dot(chain) for chain in ([a, b], [a, b, a, b], [v, b, a], [v, b, a, v])]
        pairs = la.outer(v, v), la.cross(b, b[::-1]), la.vecdot(a, v), la.tensordot(a, b, axes=1), la.matmul(a, b)
        return chains, pairs, la.trace(a), la.diagonal(a, offset=1), la.matrix_transpose(a)

    close(program, normal((3, 4)), normal((4, 3)), normal((4,)))


def test_tensorsolve_and_tensorinv():
    def program(xp, a, b):
        return xp.linalg.tensorsolve(a, b), xp.linalg.tensorsolve(a.T, b, axes=(0,)), xp.linalg.tensorinv(a)

    close(program, regular(()).reshape(2, 2, 4), normal((2, 2)))


@pytest.mark.parametrize("shape", [(0, 0), (2, 0, 0), (0, 3, 3)])
def test_empty_square_matrices(shape):
    names = "inv det slogdet cholesky eigh eigvalsh eig svd qr pinv norm matrix_norm"
    agree(lambda xp, a: [getattr(xp.linalg, name)(a) for name in names.split()], normal(shape))


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_empty_oblong_matrices(shape):
    def program(xp, a, b):
        la = xp.linalg
        return la.qr(a, "complete"), la.svd(a), la.pinv(a), la.lstsq(a, b)[0], la.norm(a, 2), la.norm(a, np.inf)

    agree(program, normal(shape), normal(shape[:1]))


@pytest.mark.parametrize(
    ("error", "program"),
    [
        (np.linalg.LinAlgError, lambda la, a: la.inv(a[1])),
        (np.linalg.LinAlgError, lambda la, a: la.solve(a, a)),
        (np.linalg.LinAlgError, lambda la, a: la.cholesky(a)),
        (np.linalg.LinAlgError, lambda la, a: la.cholesky(a[1])),
        (np.linalg.LinAlgError, lambda la, a: la.svd(a * np.nan)),
        (np.linalg.LinAlgError, lambda la, a: la.eig(a * np.nan)),
        (np.linalg.LinAlgError, lambda la, a: la.det(a[0, 0])),
        (np.linalg.LinAlgError, lambda la, a: la.eigh(a[0, :1])),
        (np.linalg.LinAlgError, lambda la, a: la.lstsq(a[0], a[0, :1])),
        (ValueError, lambda la, a: la.solve(a[0], a[0, :1])),
        (ValueError, lambda la, a: la.norm(a, 1)),
        (ValueError, lambda la, a: la.norm(a[0], 3)),
        (ValueError, lambda la, a: la.norm(a[0, 0], "fro")),
        (ValueError, lambda la, a: la.qr(a, "sideways")),
        (ValueError, lambda la, a: la.eigh(a, "X")),
        (TypeError, lambda la, a: la.matrix_power(a, 0.5)),
    ],
)
def test_errors_raise_on_their_own_line(error, program):
    for xp in (np, ga):
        a = xp.asarray(np.float32([[[2, 0], [0, 2]], [[1, 2], [2, 4]]]))
        with pytest.raises(error):
            program(xp.linalg, a)
    close(lambda xp, a: xp.linalg.inv(a), regular(()))
