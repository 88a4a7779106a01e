"""Gradients agree with finite differences, and nothing public lacks both a gradient and a reason."""

import contextlib
import importlib
import re

import differences
import likeness
import numpy as np
import programs
import pytest
import sweep

import garray as ga
from garray._gradients import slopes
from garray.backend import SCALAR_OPS

WITHOUT_GRADIENT = {
    "its results are bools, integers or places": """
        all allclose any argmax argmin argpartition argsort argwhere array_equal array_equiv count_nonzero digitize
        flatnonzero greater greater_equal isclose iscomplex isfinite isin isinf isnan isneginf isposinf isreal less
        less_equal lexsort logical_and logical_not logical_or logical_xor nanargmax nanargmin nonzero not_equal
        equal searchsorted signbit linalg.matrix_rank ndimage.label ndimage.find_objects ndimage.minimum_position
        ndimage.maximum_position ndimage.binary_erosion ndimage.binary_dilation ndimage.binary_opening
        ndimage.binary_closing ndimage.binary_propagation ndimage.binary_fill_holes ndimage.binary_hit_or_miss
    """,
    "it is constant between steps": "around ceil fix floor_divide rint spacing trunc special.gammasgn",
    "it takes integers": """
        base_repr binary_repr bitwise_and bitwise_count bitwise_invert bitwise_left_shift bitwise_not bitwise_or
        bitwise_right_shift bitwise_xor gcd invert lcm left_shift right_shift packbits unpackbits ravel_multi_index
        unravel_index ix_
    """,
    "it makes an array from sizes, text or files": """
        bartlett blackman hamming hanning diag_indices diag_indices_from empty empty_like identity indices mask_indices
        ones_like tri tril_indices tril_indices_from triu_indices triu_indices_from zeros zeros_like frombuffer fromfile
        fromstring genfromtxt load loadtxt ndimage.generate_binary_structure
    """,
    "it describes or prints an array": """
        array2string array_repr array_str broadcast_shapes can_cast common_type einsum_path finfo
        format_float_positional format_float_scientific iinfo iscomplexobj isdtype isfortran isrealobj isscalar
        issubdtype iterable may_share_memory min_scalar_type ndenumerate ndim promote_types result_type shape
        shares_memory size sparse.issparse sparse.isspmatrix sparse.isspmatrix_csr sparse.isspmatrix_csc
        sparse.isspmatrix_coo sparse.isspmatrix_dia
    """,
    "it controls garray": """
        check_numbers device devices errstate flush free_cache get_printoptions geterr implicit_conversion
        memory_holders printoptions set_device set_memory_limit set_number_check set_printoptions seterr stats status
        synchronize track_memory
    """,
}
OWN_PATHS = r"bincount|histogram|\.at\(w, \[0, |np\.prod|partition|lstsq|np\.convolve\(z"
REFUSED = [
    *("np.asnumpy(v)", "np.as_native(v)", "np.fromiter(v, float)", "np.arange(0, 9, x[0, 0])"),
    *(f"np.{name}(io.BytesIO(), v)" for name in ("save", "savez", "savez_compressed", "savetxt")),
    *("np.roots(v).real", "np.poly(v)", "np.polydiv(w, v)[0]", "np.vectorize(abs)(v)", "np.kaiser(5, v[0])"),
    *("np.subtract.reduce(v)", "np.bmat([[s]])", "v.view(int) * 1.0", "v.byteswap()"),
    *("v.view('f').sum()", "np.linalg.svd(s)[2]", "np.linalg.qr(s.T, 'complete')[0]"),
    *("special.gammainc(x, 1.0)", "special.betainc(1.0, x, 0.5)", "special.jv(2, v)"),
    *("ndimage.center_of_mass(m)",),
    *("solvers.cg(a, v)[0]", "solvers.gmres(a, v)[0]", "sparse.kron(sparse.csr_array(s), sparse.eye(2)).toarray()"),
    *("np.random.default_rng(0).gamma(x)", "np.random.default_rng(0).beta(x, 1)"),
]


@pytest.mark.parametrize("case", sweep.CASES)
def test_function(simulation, case):
    sweep.check(case)


@pytest.mark.parametrize("case", sweep.CASES[::16])
def test_second_derivative_of_function(simulation, case):
    sweep.check(case, second=True)


@pytest.mark.parametrize("word", ["np.fft.rfftn(", "np.fft.irfftn(", "np.fft.hfft(", "np.linalg.solve(", "eigvalsh"])
def test_function_that_a_device_leaves_to_the_host(simulation, monkeypatch, word):
    monkeypatch.setattr(type(simulation._implementation), "has_routine", lambda *arguments: False)
    sweep.check(next(case for case in sweep.CASES if word in case))


@pytest.mark.parametrize("gpu", likeness.GPUS)
@pytest.mark.parametrize("case", [case for case in sweep.CASES if re.search(OWN_PATHS, case)])
def test_function_on_the_path_that_a_gpu_takes(case, gpu):
    sweep.check(case, like=gpu)


def test_repeated_histogram_of_many_weights_keeps_its_gradient(device):
    """A GPU adds these as integers, and the third call comes from a trace."""
    rng, dtype = np.random.default_rng(0), np.float32
    bins, factors = rng.integers(0, 1100, 5000), rng.uniform(1, 2, 1024).astype(dtype)
    with likeness.of("cuda") if device.backend == "numpy" else contextlib.nullcontext():
        x, weights, scale = map(ga.asarray, (bins.astype(dtype) + 0.5, np.zeros(5000, dtype), factors))
        for _ in range(3):
            found = ga.grad(lambda w: (ga.histogram(x, 1024, (0, 1024), weights=w)[0] * scale).sum())(weights)
            np.testing.assert_array_equal(found.get(), np.pad(factors, (0, 76))[bins])


def test_reduceat_on_each_device(device):
    sweep.check("np.add.reduceat(w[:2], [0])")


@pytest.mark.parametrize("seed", range(36))
def test_random_program(simulation, seed):
    programs.check(seed)


def test_each_kind_of_step_on_each_device(device):
    """A map, a stencil, a reduction, a gather, a scatter and a routine. Every kernel here costs a compilation."""
    sweep.check("u[1:-1] += u[:-2] + u[2:]; u[[0, 0]] = v[0]; u[[3, 3, 5]].max() + (a @ a).sum()")


def test_every_scalar_op_has_a_derivative_or_is_stepwise():
    assert sorted([*slopes.PULLBACKS, *slopes.STEPWISE]) == sorted(SCALAR_OPS)
    assert {name: len(slopes.PULLBACKS[name]) for name in slopes.PULLBACKS} == {
        name: SCALAR_OPS[name].arity for name in slopes.PULLBACKS
    }


@pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")
@pytest.mark.parametrize("case", REFUSED)
def test_function_with_no_gradient_raises_and_names_the_line(simulation, case):
    ours, _, arrays = sweep.functions_of(f"import io; {case}")
    with pytest.raises((TypeError, ValueError)) as caught:
        ga.grad(ours)([ga.asarray(x) for x in arrays])
    assert re.search("gradient .*at <case>:1", str(caught.value.__cause__ or caught.value))  # NumPy may wrap it


def test_every_public_function_is_checked_or_has_a_reason():
    modules = {"np": ga, "np.linalg": ga.linalg, "np.fft": ga.fft}
    modules |= {name: importlib.import_module(f"garray.scipy.{path}") for name, path in sweep.SCIPY.items()}
    public = {
        f"{prefix}.{name}"
        for prefix, module in modules.items()
        for name, value in vars(module).items()
        if not name.startswith("_") and callable(value) and not isinstance(value, type)
    }
    called = re.findall(r"(?<![\w.])((?:np\.)?\w+\.\w+|np\.\w+)\b", "\n".join([*sweep.CASES, *REFUSED]))
    called += [name.rpartition(".")[0] for name in called]  # a ufunc, for one of its methods
    excused = [
        f"{prefix}{name}" for names in WITHOUT_GRADIENT.values() for name in names.split() for prefix in ("", "np.")
    ]
    assert sorted(public.difference(called, excused)) == []


def test_smooth_draws_move_with_their_parameters(simulation):
    def total(p):
        rng = ga.random.default_rng(0)
        return rng.normal(p[0], p[1], 50).sum() + rng.logistic(p[0], 1.0, 50).sum()

    value, gradient = ga.value_and_grad(total)(np.array([0.0, 1.0]))
    np.testing.assert_allclose(gradient, [100, float(total(ga.asarray(np.array([0.0, 2.0])))) - value])


def test_determinant_of_a_singular_matrix_has_its_cofactors(simulation):
    np.testing.assert_allclose(ga.grad(np.linalg.det)(np.array([[1.0, 2], [2, 4]])), [[4, -2], [-2, 1]])


def test_equal_eigenvalues_matter_only_if_their_vectors_do(simulation):
    a = np.diag([1.0, 1, 3])
    np.testing.assert_allclose(ga.grad(lambda a: np.linalg.eigh(a)[1][:, 2] ** 2 @ np.ones(3))(a), 0, atol=1e-15)
    assert not np.isfinite(ga.grad(lambda a: np.linalg.eigh(a)[1].sum())(a)).all()


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float16, 1e-2), (np.float32, 1e-5)])
def test_narrow_floats_keep_their_dtype(simulation, dtype, tolerance):
    def f(x):
        y = np.logaddexp(x, x[::-1]) * np.tanh(x)
        np.add.at(y, [0, 0], x[2:])
        y[1:] *= x[[0, 0, 1]]
        return y.max() + y @ x + y.cumsum().mean()

    x = np.array([0.25, -0.5, 1, 0.75])
    gradient = ga.grad(f)(x.astype(dtype))
    assert gradient.dtype == dtype
    np.testing.assert_allclose(gradient, differences.gradient(lambda arrays: f(*arrays), [x])[0], tolerance)


def test_slopes_stay_finite_and_accurate_in_the_tails(simulation):
    x = np.array([-1000, -30, 30, 1000], np.float32)
    tail = np.exp(-abs(x.astype(float)))
    np.testing.assert_allclose(ga.grad(lambda x: ga.logistic(x).sum())(x), tail / (1 + tail) ** 2, 1e-5)
    np.testing.assert_allclose(ga.grad(lambda x: np.logaddexp(x, 0).sum())(x), [0, tail[1], 1, 1], 1e-5)
    np.testing.assert_allclose(ga.grad(lambda x: np.hypot(x * 1e30, 1).sum() / 1e30)(x), np.sign(x), 1e-5)
    np.testing.assert_array_equal(ga.grad(lambda x: np.logaddexp(x, -np.inf).sum())(x), 1)


def test_draw_with_no_rule_is_harmless_on_every_device_if_it_has_no_effect(device):
    def f(x):
        return (x * (ga.random.default_rng(0).gamma(x) > 0)).sum()

    np.testing.assert_array_equal(ga.grad(f)(np.full(5, 2.0)), 1)
