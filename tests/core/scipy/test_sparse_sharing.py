"""A write to a sparse matrix reaches what it would reach in SciPy, and nothing else."""

import copy

import numpy as np
import pytest
import scipy.sparse
from sklearn.preprocessing import normalize

import garray as ga
from garray.scipy import sparse

pytestmark = pytest.mark.filterwarnings(
    "ignore::garray.HostFallbackWarning", "ignore::scipy.sparse.SparseEfficiencyWarning"
)

STRUCTURES = {
    "canonical": ([0, 2, 1, 0, 2], [0, 2, 3, 5]),
    "unsorted": ([2, 0, 1, 2, 0], [0, 2, 3, 5]),
    "repeated": ([0, 0, 1, 2, 0], [0, 2, 3, 5]),
}
CHANGES = {
    "element": lambda a: a.__setitem__((-2, 1), 9),
    "first element": lambda a: a.__setitem__((0, 0), 9),
    "new element": lambda a: a.__setitem__((0, 1), 9),
    "old and new elements": lambda a: a.__setitem__(([1, 1], [1, 2]), [8, 9]),
    "setdiag": lambda a: a.setdiag([7, 8]),
    "sort_indices": lambda a: a.sort_indices(),
    "sum_duplicates": lambda a: a.sum_duplicates(),
    "eliminate_zeros": lambda a: a.eliminate_zeros(),
    "prune": lambda a: a.prune(),
    "grow": lambda a: a.resize(4, 5),
    "scale": lambda a: a.__imul__(3),
}


def agree(program):
    """The program yields arrays and matrices, which are compared at that moment."""
    for ours, theirs in zip(program(ga, sparse), program(np, scipy.sparse), strict=True):
        for a, b in zip(ours, theirs, strict=True):
            if isinstance(b, np.ndarray):
                np.testing.assert_array_equal(ga.asnumpy(a), b)
            else:
                x = np.arange(1.0, b.shape[1] + 1)
                np.testing.assert_array_equal(ga.asnumpy(a.toarray()), b.toarray())
                np.testing.assert_array_equal(ga.asnumpy(a @ x), b @ x)


def parts(xp, structure):
    return xp.asarray(np.array([1.0, 2, 3, 0, 5])), *(xp.asarray(x, np.int32) for x in STRUCTURES[structure])


@pytest.mark.usefixtures("simulation")
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("name", ["csr_array", "csc_matrix"])
@pytest.mark.parametrize("given", [False, True])
def test_change_reaches_transposes_and_arrays(given, name, structure, change):
    def program(xp, module):
        kind, arrays = getattr(module, name), parts(xp, structure)
        a = kind(arrays, copy=not given)
        seen = [a, a.T, kind(a), a.copy(), a * 2, *([*arrays, kind(arrays), a.indices, a.indptr] if given else [])]
        yield seen
        CHANGES[change](a)
        yield seen
        seen[0 if given else 1] *= 2
        yield seen
        arrays[0][...] += 1
        a.data[0] = 11
        yield seen

    agree(program)


def test_data_and_transposes_follow_on_every_device(device):
    def program(xp, module):
        a = module.csr_array(xp.asarray(np.eye(3, dtype=np.float32)))
        flipped, values = a.T, a.data
        a[0, 0] = 5
        values *= 2
        yield a, flipped, values
        flipped.setdiag(xp.asarray([3, 0, 4]))
        a.eliminate_zeros()
        values += 1
        yield a, flipped, values

    agree(program)


@pytest.mark.usefixtures("simulation")
def test_coordinates_and_diagonals():
    def program(xp, module):
        values = xp.asarray(np.array([1.0, 0, 3]))
        a = module.coo_array((values, ([0, 1, 0], [1, 1, 1])), (2, 2))
        d = module.diags_array([1.0, 2])
        seen = [values, a, a.T, a.tocoo(), a.tocoo(copy=True), d, d.T, module.dia_array(d)]
        yield seen
        a *= 2
        d *= 2
        yield seen
        a.sum_duplicates()
        d.setdiag([5, 6])
        values += 1
        yield seen
        d.data = d.data * 3
        yield seen

    agree(program)


@pytest.mark.usefixtures("simulation")
def test_sharing_outlasts_a_visit_to_another_library():
    def program(xp, module):
        values, *structure = parts(xp, "canonical")
        a = module.csr_array((values, *structure))
        seen = [values, a, a.T]
        assert scipy.sparse.issparse(a)
        values *= 2
        yield seen
        a[0, 0] = 7
        a *= 3
        yield seen

    agree(program)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_reshapes_parts_and_coordinates_share_as_in_scipy(simulation, format, dtype):
    def program(xp, module):
        values = np.array([[1, 0, 2 + 1j], [0, 3, 4 - 2j]], np.complex64)
        a = getattr(module, f"{format}_array")(xp.asarray(values if dtype == "complex64" else values.real))
        seen = [a, a.real, a.tocoo(), a.reshape(2, -1), a.reshape((3, 2)), a.reshape(-1, 1, order="F")]
        seen += [a.reshape(1, 6, copy=True), a.imag]
        for place in range(len(seen) - (dtype == "float32")):
            seen[place] *= 2
            yield seen

    agree(program)


@pytest.mark.usefixtures("simulation")
def test_coordinates_take_their_source_along_on_a_visit():
    def program(xp, module):
        a = module.csr_array(parts(xp, "canonical"), copy=True)
        seen = [a.tocoo(), a.T, a]
        assert scipy.sparse.issparse(seen[0])
        seen[0] *= 2
        yield seen

    agree(program)


AFTER_A_VISIT = {
    **CHANGES,
    "data": lambda a: a.data.__setitem__(slice(None), 4),
    "transpose": lambda a: a.T.__imul__(2),
    "scikit-learn": lambda a: normalize(a if a.format == "csr" else a.T, copy=False),
}


@pytest.mark.usefixtures("apart_or_not")
@pytest.mark.parametrize("change", AFTER_A_VISIT)
@pytest.mark.parametrize(("name", "structure"), [("csr_array", "unsorted"), ("csc_matrix", "repeated")])
def test_arrays_taken_before_a_visit_stay_shared(name, structure, change):
    def program(xp, module):
        a = getattr(module, name)(parts(xp, structure), copy=True)
        values, indices, flipped = a.data, a.indices, a.T
        assert scipy.sparse.issparse(a)
        seen = [values, indices, a, flipped, a.T, a.data]
        values[0] = 6
        yield seen[::-1]
        AFTER_A_VISIT[change](a)
        yield seen
        values[1:] += 1
        yield seen[::-1]

    agree(program)


@pytest.mark.usefixtures("simulation")
def test_copies_of_a_matrix_and_of_its_transpose():
    def program(xp, module):
        a = module.csr_array(parts(xp, "unsorted"), copy=True)
        seen = [a, a.T, copy.copy(a), copy.deepcopy(a)]
        a.sort_indices()
        a[0, 0] = xp.asarray(np.float64(6))
        yield seen

    agree(program)


@pytest.mark.usefixtures("simulation")
def test_loop_of_writes_to_shared_elements_takes_no_trip():
    a = sparse.eye_array(50, format="csr")
    values, before = a.data, ga.stats().host_fallbacks
    for k in range(50):
        a[k, k] = k
    assert values.tolist() == list(range(50))
    assert ga.stats().host_fallbacks == before
