"""`garray.scipy.sparse`, and its solvers."""

import importlib
import itertools

import numpy as np
import pytest

from garray_conformance.suite.scipy.compare import same, sample

FORMATS = ["csr", "csc", "coo"]
CLASSES = [f"{format}_{kind}" for format in FORMATS for kind in ("array", "matrix")]


def scattered(shape, dtype=np.float32, seed=0):
    return sample(shape, dtype, seed) * (sample(shape, seed=seed + 9) > 0.4)


def seen(*results):
    """What a program can tell of each result."""
    return [
        (type(x).__name__, x.shape, x.nnz, x.toarray())
        if hasattr(x, "nnz")
        else ("matrix", x.shape, *x.ravel().tolist()[0])
        if isinstance(x, np.matrix)
        else x
        for x in results
    ]


def solvers(module):
    return importlib.import_module(f"{module.__name__}.linalg")


@pytest.mark.parametrize("name", CLASSES)
def test_construction_and_conversion(name):
    def program(m, dense, data, rows, columns):
        make = getattr(m, name)
        a = make((data, (rows, columns)), shape=(5, 6))
        csr, csc = a.tocsr(), a.tocsc()
        made = make(dense), make(dense.T), make((3, 0)), make(csc), make((data, (rows, columns))), make(dense * 0)
        again = (
            m.csr_array((csr.data, csr.indices, csr.indptr)),
            m.csc_matrix((csc.data, csc.indices, csc.indptr), (5, 6)),
        )
        parts = csr.data, csr.indices, csr.indptr, csc.indices, csc.indptr, csr.tocoo().row
        return seen(a, a.T, a.copy(), a.tocoo(), csr, csc, a.astype(np.int32), a.todense(), *made, *again, *parts)

    rows, columns = np.array([[3, 0, 3, 1, 3, 0], [2, 4, 2, 0, 1, 1]], np.int32)  # one place twice
    same("sparse", program, scattered((4, 7)), np.array([1, 2, 3.5, 0, 5, -6], np.float32), rows, columns)


@pytest.mark.parametrize("name", CLASSES)
def test_arithmetic(name):
    def program(m, dense, other):
        a = getattr(m, name)(dense)
        sums = a.sum(), a.sum(0), a.sum(1), a.mean(), a.mean(-1), a.diagonal(), a.diagonal(-1), a.trace(2)
        scaled = -a, abs(a), a * 2, 0.5 * a, a / 4, a.conj(), a.multiply(other), a.multiply(other[0])
        return seen(*sums, *scaled, a + other, other - a, a + 0, a - a, a * (other.T if "matrix" in name else other))

    same("sparse", program, scattered((4, 7)), sample((4, 7)))


@pytest.mark.parametrize(("first", "second"), list(itertools.product([*FORMATS, "dia"], repeat=2)))
def test_pairs_of_formats(first, second):
    def program(m, dense, line):
        a, b = (
            m.diags_array([line, line[1:] * k], offsets=[0, k]) if format == "dia" else getattr(m, f"{format}_array")(x)
            for format, x, k in ((first, dense, 1), (second, dense.T, -1))
        )
        return seen(a + b, a - b, a @ b, m.kron(a, b), m.kron(a, b, "csc"))

    same("sparse", program, scattered((6, 6)), sample(6))


@pytest.mark.parametrize("dtype", ["bool", "int32", "float32", "float64", "complex64"])
@pytest.mark.parametrize("name", ["csr_array", "coo_matrix"])
def test_products_with_dense_arrays(name, dtype):
    def program(m, dense, x):
        a = getattr(m, name)(dense)
        return a @ x[:, 0], a @ x, a.dot(x[::-1, 1]), x.T @ a.T, x[:9, 2] @ a, a @ x[:, :0], (a * 1).sum()

    same("sparse", program, scattered((9, 12), dtype), sample((12, 3), dtype))


@pytest.mark.parametrize("format", FORMATS)
def test_product_of_rows_of_very_different_lengths(format):
    rng = np.random.default_rng(0)
    rows, columns = (3000 * rng.random((2, 40_000)) ** [[6], [1]]).astype(np.int32)
    x = sample((3000, 2))
    x[-1] = np.inf  # it must reach only the rows that use it

    def program(m, data, rows, columns, x):
        a = m.coo_array((data, (rows, columns)), (3000, 3000)).asformat(format)
        return a @ x[:, 0], a.T @ x[:, 1], a @ x

    same("sparse", program, abs(sample(40_000)), rows, columns, x, eps=128)


@pytest.mark.parametrize("shape", [(2000, 2000), (1900, 2500), (2500, 1900)])
def test_product_of_a_banded_matrix(shape):
    x = sample((2500, 2))
    x[1000] = np.inf

    def program(m, line, x):
        a = m.diags_array(
            [line, 2, line * (line > 0)], offsets=[-30, 0, 700], shape=shape, dtype=line.dtype, format="csr"
        )
        return a @ x[: shape[1], 0], a.T @ x[: shape[0]], a.sum(1)

    same("sparse", program, sample(2500), x)


def test_product_sees_writes_to_the_data():
    def program(m, dense, x):
        a = m.csr_array(dense)
        flipped, results = a.T, [a @ x]
        a *= 2
        results += [a @ x, flipped @ x]
        data = a.data
        results += [a @ x]
        data[::2] = 7
        results += [a @ x, flipped @ x]
        b = m.csr_array((data, a.indices, a.indptr), a.shape)
        results += [b @ x]
        data += 1
        a.data = a.data * 3
        return *results, a @ x, b @ x

    same("sparse", program, scattered((6, 6)), sample(6))


@pytest.mark.parametrize("format", [None, *FORMATS])
def test_diagonals_and_identities(format):
    def program(m, line):
        return seen(
            m.diags([1.0, -2, 0], [-1, 0, 2], (4, 6), format),
            m.diags_array([line, line[:4]], offsets=[1, -2], format=format),
            m.diags(line, format=format).T * 2,
            m.eye(3, format=format),
            m.eye_array(3, 5, k=1, dtype=np.int32, format=format),
            m.identity(2, format=format),
            m.kron(m.eye(3), m.diags(line), format) @ line[:, None].repeat(3, 0),
        )

    same("sparse", program, sample(5))


def test_memory_follows_the_entries_and_not_the_shape():
    def program(m, data, places):
        a = m.coo_array((data, (places, places[::-1])), (2**40, 2**40))
        b = (a.T * 2).copy()
        return b.shape, b.nnz, b.row, b.data, abs(b).sum()

    same("sparse", program, sample(3), np.array([5, 2**39, 7]))


def poisson(m, n, dtype):
    line = m.diags_array([-1, 2, -1], offsets=[-1, 0, 1], shape=(n, n), dtype=dtype)
    return m.kron(line, m.eye_array(n, dtype=dtype), "csr") + m.kron(m.eye_array(n, dtype=dtype), line, "csr")


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
@pytest.mark.parametrize("name", ["cg", "gmres"])
def test_solver(name, dtype):
    """With a loose tolerance, equal results mean that it stopped at the same step."""

    def program(m, b):
        solve, a, steps = getattr(solvers(m), name), poisson(m, 7, dtype), []
        jacobi = solvers(m).LinearOperator(a.shape, lambda v: v / (a.diagonal() + abs(b)), dtype=dtype)
        options = {"callback_type": "pr_norm", "restart": 4} if name == "gmres" else {}
        return (
            solve(a, b, rtol=1e-2),
            solve(a.toarray(), b[:, None], b, rtol=0, atol=0.1),
            solve(a, b, rtol=1e-2, M=jacobi, callback=steps.append, **options),
            len(steps),
            solve(a, b, rtol=0, maxiter=3, **options),
            solve(a, b * 0),
        )

    same("sparse", program, sample(49, dtype), eps=256)


def test_linear_operators():
    def program(m, dense, x):
        base = solvers(m).LinearOperator

        class Twice(base):
            def __init__(self):
                super().__init__(np.complex128, (6, 6))

            def _matvec(self, v):
                return 2j * v

            def _rmatvec(self, v):
                return -2j * v

        a, b = solvers(m).aslinearoperator(m.csr_array(dense)), Twice()
        c = base((6, 6), dense.__matmul__, lambda v: dense.conj().T @ v)
        operators = a, b, c, a.T, b.H, c.T, a @ b - c, (a + b).H, b**2, -a
        return [(each.shape, each @ x, each.matvec(x[:, 0]), each.rmatvec(x[:, :1]), x.T @ each) for each in operators]

    same("sparse", program, scattered((6, 6), np.complex128), sample((6, 2), np.complex128))
