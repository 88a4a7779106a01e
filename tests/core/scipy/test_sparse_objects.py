"""Sparse matrices beside SciPy's: what passes between them, and what SciPy does for ours."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg

import garray as ga
from garray.scipy import sparse

pytestmark = [pytest.mark.usefixtures("simulation"), pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")]

DENSE = np.array([[4.0, 0, 1], [0, 5, 0], [2, 0, 6]])
X = np.array([1.0, 2, 3])
CLASSES = ["csr_array", "csc_array", "coo_array", "dia_array", "csr_matrix", "csc_matrix", "coo_matrix", "dia_matrix"]


def made(name):
    if not name.startswith("dia"):
        return getattr(sparse, name)(ga.asarray(DENSE))
    diagonals = [DENSE.diagonal(k) for k in (-2, 0, 2)]
    return (sparse.diags if "matrix" in name else sparse.diags_array)(diagonals, offsets=[-2, 0, 2])


def assert_is(matrix, dense):
    assert type(matrix).__module__ == "garray.scipy.sparse"
    np.testing.assert_array_equal(ga.asnumpy(matrix.toarray()), dense)
    np.testing.assert_array_equal(ga.asnumpy(matrix @ np.ones(dense.shape[1])), dense.sum(1))


@pytest.mark.parametrize("name", CLASSES)
def test_to_and_from_scipys(name):
    ours, before = made(name), ga.stats().host_fallbacks
    theirs = ours.to_scipy()
    assert type(theirs) is getattr(scipy.sparse, name)
    np.testing.assert_array_equal(theirs.toarray(), DENSE)
    for twin in (sparse.csc_array(theirs), pickle.loads(pickle.dumps(ours)), copy.deepcopy(ours)):
        assert_is(twin, DENSE)
    assert_is(ours @ theirs + theirs, DENSE @ DENSE + DENSE)
    assert ga.stats().host_fallbacks == before


@pytest.mark.parametrize("name", CLASSES)
def test_ours_and_scipys_answer_alike_about_their_class(name):
    theirs = getattr(scipy.sparse, name)(DENSE)
    questions = ["issparse", "isspmatrix", "isspmatrix_csr", "isspmatrix_csc", "isspmatrix_coo", "isspmatrix_dia"]

    def answers(module, x):
        kinds = [getattr(module, kind) for kind in [*CLASSES, "sparray", "spmatrix"]]
        return [getattr(module, question)(x) for question in questions] + [isinstance(x, kind) for kind in kinds]

    assert answers(sparse, made(name)) == answers(sparse, theirs) == answers(scipy.sparse, theirs)
    assert not any(answers(sparse, ga.asarray(DENSE)))


def test_what_only_scipy_has_takes_a_trip_and_comes_back():
    a, before = made("csr_array"), ga.stats().host_fallbacks
    assert_is(a[1:, :2], DENSE[1:, :2])
    assert_is(a.power(2), DENSE**2)
    assert_is(sparse.vstack([a, a]), np.vstack([DENSE, DENSE]))
    np.testing.assert_allclose(ga.asnumpy(sparse.linalg.spsolve(a, ga.asarray(X))), np.linalg.solve(DENSE, X))
    assert ga.stats().host_fallbacks == before + 4
    assert type(a.tolil()) is scipy.sparse.lil_array
    assert type(sparse.coo_array(ga.asarray(X))) is scipy.sparse.coo_array
    assert [row.sum() for row in a] == list(DENSE.sum(1))


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_changes_on_either_side_are_seen_by_the_other():
    a, dense = made("csr_array"), DENSE.copy()
    assert_is(a, dense)
    a[0, 1] = dense[0, 1] = 7
    assert_is(a, dense)
    flipped = a.T
    assert a[0, 1] == 7
    flipped *= 2
    assert a[0, 1] == 14
    a.data[:] = 1
    assert a[0, 1] == 1
    a.setdiag(0)
    a.eliminate_zeros()
    assert_is(a, (dense != 0) & ~np.eye(3, dtype=bool))
    assert a.nnz == 3


def test_loop_over_elements_downloads_once():
    a = made("csr_array")
    assert a[0, 0] == 4
    before = ga.stats().launches
    assert [a[k, k] for k in range(3)] == [4, 5, 6]
    assert ga.stats().launches == before


def test_write_that_would_be_lost_raises():
    for array in (made("csr_array").indices, made("coo_array").row, made("dia_array").data):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1


@pytest.mark.parametrize("name", ["csr_matrix", "coo_array"])
def test_another_library_gets_scipys_own_matrix(name):
    from sklearn.neighbors import NearestNeighbors

    a, before = made(name), ga.stats().host_fallbacks
    assert NearestNeighbors(n_neighbors=1).fit(a).kneighbors(DENSE[::-1])[1].ravel().tolist() == [2, 1, 0]
    assert isinstance(a, getattr(scipy.sparse, name))
    assert isinstance(a, getattr(sparse, name))
    a.data = a.data * 2
    np.testing.assert_array_equal((a - a.T) @ ga.asarray(X), 2 * (DENSE - DENSE.T) @ X)
    assert_is(sparse.csr_array(pickle.loads(pickle.dumps(a))), 2 * DENSE)
    assert ga.stats().host_fallbacks == before + 1


def test_sparse_factors_solve_for_a_garray():
    for solve in (sparse.linalg.splu(made("csc_array")).solve, sparse.linalg.factorized(made("csc_array").to_scipy())):
        np.testing.assert_allclose(ga.asnumpy(solve(ga.asarray(X))), np.linalg.solve(DENSE, X))


def test_scipys_solvers_take_our_operators_and_ours_take_its():
    a = DENSE + DENSE.T
    ours = sparse.linalg.LinearOperator((3, 3), lambda v: ga.asarray(a) @ v, dtype=float)
    np.testing.assert_allclose(ga.asnumpy(sparse.linalg.eigsh(ours, 1)[0]), np.linalg.eigvalsh(a)[-1:], rtol=1e-6)
    for theirs in (scipy.sparse.lil_array(a), scipy.sparse.linalg.aslinearoperator(a)):
        np.testing.assert_allclose(ga.asnumpy(sparse.linalg.cg(theirs, ga.asarray(X))[0]), np.linalg.solve(a, X))
