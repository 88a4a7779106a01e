"""gnumpy programs: pickles, aliasing, a gradient check and an RBM."""

import operator
import os
import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import garray as ga
import gnumpy as g
from garray._record.tapes import tape_of

PICKLES = Path(__file__).parent / "data" / "pickles"
RBM = Path(__file__).parents[3] / "docs" / "examples" / "gnumpy_rbm.py"
A = np.arange(12.0).reshape(3, 4)
PICKLED = {
    "0d": np.array(7.0),
    "1d": np.arange(5.0),
    "2d": A,
    "2d_T": A.T,
    "2d_float64": A,
    "3d": np.arange(24.0).reshape(2, 3, 4),
    "dict": {"W": A, "b": np.arange(4.0)},
    "empty": np.zeros((0, 3)),
    "rowslice": A[1:],
}


def assert_holds(array, expected):
    assert type(array) is g.garray
    np.testing.assert_array_equal(array.as_numpy_array(), np.asarray(expected, float), strict=True)


@pytest.mark.filterwarnings("ignore:numpy.core:DeprecationWarning")
@pytest.mark.parametrize("protocol", [0, 2])
@pytest.mark.parametrize("name", PICKLED)
def test_python_2_pickles_load(device, name, protocol):
    loaded, expected = (
        pickle.loads((PICKLES / f"{name}_p{protocol}.pkl").read_bytes(), encoding="latin1"),
        PICKLED[name],
    )
    if name != "dict":
        loaded, expected = {name: loaded}, {name: expected}
    assert loaded.keys() == expected.keys()
    for key, array in loaded.items():
        assert_holds(array, expected[key])
        assert array.dtype == np.float32


@pytest.mark.parametrize("protocol", [0, 2, pickle.HIGHEST_PROTOCOL])
def test_pickles_move_between_backends(device, protocol):
    saved = pickle.dumps(g.garray(A).T, protocol)
    with ga.device("numpy"):
        simulated = pickle.loads(saved)
        assert_holds(simulated + g.zeros(3), A.T)
    assert_holds(pickle.loads(pickle.dumps(simulated, protocol)) + g.zeros(3), A.T)


def test_pickles_keep_the_original_format(simulation):
    for array, column in (g.garray(A).T, A.T.reshape(12, 1)), (g.zeros((0, 3)), [[0]]):
        stream = pickle.dumps(array, 2)
        assert b"cgnumpy\ngarray\n" in stream
        shape, stored = array.__reduce_ex__(2)[2]
        assert shape == array.shape
        np.testing.assert_array_equal(stored, np.float32(column), strict=True)


def test_every_name_of_the_original_is_offered():
    module = """garray as_garray as_garray_or_scalar as_numpy_array is_garray is_array newaxis empty zeros ones eye
        diagflat tile concatenate rand randn seed_rand dot outer tensordot where nonzero all any sum mean max min prod
        std abs exp log log2 log10 log_1_plus_exp logistic negative sign sqrt tanh sin cos isinf isnan status usingGpu
        free_reuse_cache memory_in_use memory_available memory_allocators GnumpyGpuUnavailableException
        GnumpyNumberTypeException argmax sigmoid"""
    imported = {}
    exec("from gnumpy import *", imported)
    assert set(module.split()) <= set(imported)


ELEMENTWISE = {
    **{name: getattr(np, name) for name in ("abs", "exp", "log", "log2", "log10", "negative", "sign", "sqrt")},
    **{name: getattr(np, name) for name in ("tanh", "sin", "cos", "isinf", "isnan")},
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "log_1_plus_exp": lambda x: np.log1p(np.exp(x)),
}


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_elementwise_functions_keep_the_kind_of_their_argument(simulation, name):
    function, values = getattr(g, name), np.array([0.5, 2.0, -3.0, np.inf, np.nan])
    with np.errstate(invalid="ignore"):
        expected, on_host, number = ELEMENTWISE[name](values), function(values), function(2)
    assert (type(on_host), type(number)) == (np.ndarray, float)
    np.testing.assert_allclose(number, expected[1])
    x = g.garray(values)
    for result in on_host, function(x).asarray(), getattr(g.garray, name, function)(x).asarray():
        np.testing.assert_allclose(result, expected, rtol=1e-6)


def test_the_rarer_methods(simulation):
    cube = np.arange(24.0).reshape(2, 3, 4)
    t, odd = g.garray(cube), g.garray([0, -2, np.inf, np.nan])
    assert_holds(t.transpose_simple(1), cube.transpose(1, 2, 0))
    assert_holds(t.transpose_simple(-1), cube.transpose(2, 0, 1))
    assert_holds(t.reshape_2d(-1), cube.reshape(6, 4))
    assert_holds(t.reshape(24 / 4, 4.0), cube.reshape(6, 4))
    assert_holds(t[0].dot(A.T), A @ A.T)
    assert_holds(odd.as_bool(), [0, 1, 1, 1])
    assert_holds(odd.isreal() + odd.isnumber(), [2, 2, 0, 0])
    assert_holds(odd.where(1, 5), [5, 1, 1, 1])
    assert not odd.all_real()
    assert not t.eq2(cube[0])
    assert g.zeros((1024, 600)).nMBytes == 2
    assert g.argmax(t[0], 1).tolist() == [3, 3, 3]
    assert g.as_garray_or_scalar(2) == 2
    assert g.as_numpy_array([t, t]).shape == (2, 2, 3, 4)
    assert repr(g.eye(2)) == "garray([[1., 0.],\n        [0., 1.]])"
    assert f"{g.std(g.garray([1, 3])):.2f}" == "1.00"


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("g.garray([1j])", TypeError),
        ("g.garray([1, None])", TypeError),
        ("g.garray(np.ma.masked_equal(A, 1))", TypeError),
        ("g.zeros(3, dtype=int)", TypeError),
        ("a + 1j", TypeError),
        ("a.rand('poisson')", ValueError),
        ("np.sum(a, 0, out=np.empty(4))", TypeError),
        ("np.exp(A, out=a)", TypeError),
        ("np.add.at(a, 0, 1)", TypeError),
        ("s = a[0].sum(0); s += a", ValueError),
    ],
)
def test_what_cannot_be_honoured_raises(simulation, statement, error):
    with pytest.raises(error):
        exec(statement, {"g": g, "np": np, "A": A, "a": g.garray(A)})


def test_a_comparison_is_a_mask_only_when_a_number_is_assigned(simulation):
    v = g.garray([5, 6, 7, 8])
    v[(v > 5) & (v < 8)] = 0
    assert_holds(v, [5, 0, 0, 8])
    places = v > 6
    v[places] = g.garray([1, 1, 1, 2])
    assert_holds(v, [1, 2, 0, 8])
    places *= 2
    v[places] = 9
    assert_holds(v, [9, 2, 9, 8])


STEPS = [  # gnumpy's expression, and NumPy's with the same aliasing
    ("x.T", "x.T.copy()"),
    ("x.T + 1", "(x.T + 1).copy()"),
    ("x.reshape(x.shape[::-1])",) * 2,
    ("x[1:]",) * 2,
    ("x[:, ::-1]", "x[:, ::-1].copy()"),
    ("G(x, copy=False)", "x.view()"),
    ("x.__iadd__(1)",) * 2,
    ("x.__setitem__(slice(1), 7) or x",) * 2,
    ("x.__isub__(x.T.reshape(x.shape))",) * 2,
    ("x.__iadd__(x.T) if x.shape[0] == x.shape[1] else x",) * 2,
]


@pytest.mark.parametrize("seed", range(40))
def test_lent_transposes_behave_as_copies(simulation, seed):
    random, start = np.random.default_rng(seed), np.arange(16.0).reshape(4, 4)
    pairs = [(g.garray(start), start)]
    for _ in range(25):
        pair, step = pairs[random.integers(len(pairs))], STEPS[random.integers(len(STEPS))]
        pairs.append(tuple(eval(text, {"x": x, "G": g.garray}) for text, x in zip(step, pair)))
        if random.random() < 0.3:
            del pairs[random.integers(len(pairs))]
    for ours, numpys in pairs:
        assert_holds(ours, numpys)


def test_dropped_transposes_are_forgotten(simulation):
    a = g.garray(A)
    for _ in range(10):
        assert a.T.shape == (4, 3)
    assert not a._loans


def test_a_product_does_not_move_a_transposed_operand(device):
    data = np.arange(48.0 * 32).reshape(48, 32) % 5
    v, h = g.garray(data), g.garray(data[:, :24])
    laid_out = g.garray(np.ascontiguousarray(data.T))
    memory, costs = device._start().memory, []
    for left in lambda: laid_out, lambda: v.T:
        launches, allocated = ga.stats().launches, memory.allocated
        assert_holds(g.dot(left(), h), data.T @ data[:, :24])
        costs.append((ga.stats().launches - launches, memory.allocated - allocated))
    assert costs[0] == costs[1]
    assert costs[1][0] == 1


def test_the_rbm_learns_without_copies_or_new_kernels(device):
    example, random = runpy.run_path(str(RBM)), np.random.default_rng(0)
    g.seed_rand(0)
    data = example["noisy_prototypes"](16 * 20, 64, random)
    epochs = example["gnumpy_epochs"](data, 0.01 * random.standard_normal((64, 40)), 16)
    first, _ = next(epochs), next(epochs)
    tape, before, recorded = tape_of(device), ga.stats(), []

    def note(tape, entry):
        recorded.append(entry.operation.pattern.blank)

    tape.watch(note)
    try:
        last = [next(epochs) for _ in range(6)][-1]
    finally:
        tape.unwatch(note)
    after = ga.stats()
    assert last < 0.6 * first
    copies = [form for form in recorded if form.name == "copy" and form.accesses[0].dtype == form.accesses[1].dtype]
    assert recorded
    assert not copies
    assert (after.compilations, after.bytes_uploaded) == (before.compilations, before.bytes_uploaded)


def test_seeding_repeats_the_stream_and_leaves_numpys_alone(device):
    state = np.random.get_state()[1].copy()
    g.seed_rand(3)
    first, normal = g.rand(4000).asarray(), g.zeros(4000).rand("normal").asarray()
    g.seed_rand(3)
    assert_holds(g.rand(4000), first)
    np.testing.assert_array_equal(np.random.get_state()[1], state)
    assert 0 <= first.min() < first.max() < 1
    np.testing.assert_allclose([first.mean(), normal.mean(), normal.std()], [0.5, 0, 1], atol=0.06)


GRADIENT_CHECK = """
import numpy as np, gnumpy as g
g.seed_rand(1)
x, targets, weights = g.randn(5, 4), g.eye(3)[g.garray([0, 2, 1, 1, 0])], g.randn(4 * 6 + 6 + 6 * 3)
w1, b1, w2 = weights[:24].reshape(4, 6), weights[24:30], weights[30:].reshape(6, 3)

def forward():
    h = (g.dot(x, w1) + b1).logistic()
    z = g.dot(h, w2)
    e = (z - z.max(1)[:, g.newaxis]).exp()
    p = e / e.sum(1)[:, g.newaxis]
    return h, p, -(targets * p.log()).sum()

h, p, _ = forward()
back = g.dot(p - targets, w2.T) * h * (1 - h)
exact = g.concatenate([g.dot(x.T, back).ravel(), back.sum(0), g.dot(h.T, p - targets).ravel()]).asarray()
estimate = []
for i in range(len(weights)):
    middle = weights[i]
    weights[i] = middle + 1e-5
    above = forward()[2]
    weights[i] = middle - 1e-5
    estimate.append((above - forward()[2]) / 2e-5)
    weights[i] = middle
print(np.abs(exact - estimate).max(), np.abs(exact).max())
"""


def test_gradients_match_finite_differences_in_double_precision():
    environment = {**os.environ, "GARRAY_BACKEND": "numpy", "GNUMPY_CPU_PRECISION": "64"}
    output = subprocess.check_output([sys.executable, "-c", GRADIENT_CHECK], env=environment, text=True)
    error, scale = map(float, output.split())
    assert error < 1e-6
    assert scale > 0.1


IN_PLACE = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")},
    "and": np.logical_and,
    "or": np.logical_or,
    "xor": np.logical_xor,
}


@pytest.mark.parametrize("kind", [g.garray, np.array, np.ndarray.tolist])
@pytest.mark.parametrize(("left", "right"), [((2,), (1, 2)), ((), (1,)), ((2, 2), (1, 1, 2, 1)), ((2, 2), (2,))])
@pytest.mark.parametrize("name", IN_PLACE)
def test_in_place_operator_assigns_the_result_to_the_whole(simulation, name, left, right, kind):
    expected, b = (2.0 ** np.arange(np.prod(shape, dtype=int)).reshape(shape) for shape in (left, right))
    a, expected = g.garray(expected), np.array(expected)
    alias = a.ravel()
    expected[...] = IN_PLACE[name](expected, b)
    assert getattr(operator, f"i{name}")(a, kind(b)) is a
    assert_holds(a, expected)
    assert_holds(alias, expected.ravel())


@pytest.mark.parametrize("name", IN_PLACE)
def test_in_place_operator_refuses_a_larger_result(simulation, name):
    a = g.ones(2)
    with pytest.raises(ValueError, match="broadcast"):
        getattr(operator, f"i{name}")(a, g.ones((3, 2)))
    assert_holds(a, [1, 1])
