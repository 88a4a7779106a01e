"""`garray.scipy.linalg` and `garray.scipy.spatial.distance`."""

import numpy as np
import pytest

from garray_conformance.suite.scipy.compare import same, sample

DTYPES = ["float32", "float64", "complex64"]
METRICS = ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "hamming", "braycurtis", "canberra", "cosine"]


def dominant(n, dtype):
    return sample((n, n), dtype) / max(n, 1) + 2 * np.eye(n, dtype=dtype)


@pytest.mark.parametrize(("n", "dtype"), [*((6, dtype) for dtype in DTYPES), (0, "float32"), (300, "float32")])
def test_triangular_and_cholesky(n, dtype):
    def program(m, a, b):
        results = [
            m.solve_triangular(a, b),
            m.solve_triangular(a, b[:, 0], "C", True),
            m.solve_triangular(a.T, b, 1, False, True),
        ]
        for lower in (False, True):  # `a` is not symmetric, so the wrong triangle would show
            factor = m.cho_factor(a, lower)
            used = (np.tril if lower else np.triu)(factor[0])  # SciPy's docs say that the rest is random
            results += [m.cholesky(a, lower), used, bool(factor[1]), m.cho_solve(factor, b)]
        return results

    a = dominant(n, dtype)
    np.fill_diagonal(a, a.diagonal().real)
    same("linalg", program, a, sample((n, 2), dtype))


@pytest.mark.parametrize(("n", "dtype"), [*((6, dtype) for dtype in DTYPES), (40, "float32")])
def test_lu(n, dtype):
    def program(m, a, b):
        factors = m.lu_factor(a)
        return factors, [m.lu_solve(factors, b, trans) for trans in range(3)], m.lu(a)

    same("linalg", program, dominant(n, dtype)[np.random.default_rng(0).permutation(n)], sample(n, dtype))


def test_lu_of_oblong_singular_and_empty_matrices():
    def program(m, a):
        return (
            m.lu(a, permute_l=True),
            m.lu(a.T, p_indices=True),
            m.lu(a[:, :4] * (a[0, :4] > 0)),
            m.lu_factor(a[:0, :0]),
        )

    same("linalg", program, sample((4, 6)))


@pytest.mark.parametrize("dtype", DTYPES)
def test_expm(dtype):
    """The tolerance is for SciPy, which in double precision is up to 780 roundings from the truth here."""
    stack = sample((3, 5, 5), dtype) * np.array([0.01, 1, 4], np.float32)[:, None, None]
    same(
        "linalg", lambda m, a: (*m.expm(a), m.expm(a[1].T), m.expm(a[0, :1, :1]), m.expm(a[0, :0, :0])), stack, eps=1024
    )


def test_expm_does_not_square_a_large_corner_needlessly():
    same("linalg", lambda m, a: m.expm(a).diagonal(), np.array([[1, 1e8], [0, -1]]))


@pytest.mark.parametrize("metric", [*METRICS, "correlation", "minkowski"])
def test_distances(metric):
    options = {"p": 3} if metric == "minkowski" else {}

    def program(m, a, b):
        return m.cdist(a, b.T, metric, **options), m.pdist(a, metric, **options), m.cdist(a[:0], a, metric, **options)

    same("spatial.distance", program, sample((7, 5)).round(), sample((5, 4), seed=1).round())


@pytest.mark.parametrize("dtype", ["uint8", "float64"])
def test_distances_of_other_dtypes_and_their_matrix(dtype):
    def program(m, a):
        matrix = m.squareform(m.pdist(a))
        return m.cdist(a, a[::2]), matrix, m.squareform(matrix), m.pdist(a[:1])

    same("spatial.distance", program, sample((7, 40), dtype))
