"""The elementary functions, from libmvec and from NumPy's loops, and the helpers that trade branches for arithmetic."""

import math

import numpy as np
import pytest

import garray as ga
from garray.backend import SCALAR_OPS, Apply, Geometry, Kernel, Load, Operand, Store
from garray_conformance.suite.ops.launching import Prepared
from garray_cpu import _mathematics
from garray_cpu._device import CpuDevice

OPS = list(_mathematics.FUNCTIONS)
FLOATS = [np.dtype("f4"), np.dtype("f8")]


@pytest.fixture(scope="module", params=["libmvec", "numpy's loops"])
def backend(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param != "libmvec":
            patch.setattr(_mathematics, "find_libmvec", lambda: None)
        device = CpuDevice()
        device.start()
    return device


def apply(backend, ops, x, y=None, dtype=None, one_by_one=False):
    """Each op of `x`, and of `y` if it takes two. `one_by_one` puts the values where lanes share them."""
    y, dtype = x if y is None else y, np.dtype(dtype or x.dtype)
    nodes = [Load(x.dtype, 0), Load(x.dtype, 1), *(Apply(dtype, op, (0, 1)[: SCALAR_OPS[op].arity]) for op in ops)]
    operands = [Operand(n, x.dtype if n < 2 else dtype) for n in range(len(nodes))]
    kernel = Kernel(tuple(operands), tuple(nodes), tuple(Store(n, (n,)) for n in range(2, len(nodes))))
    results = np.empty((len(ops), len(x), 16 if one_by_one else 1), dtype)
    if one_by_one:
        geometry = Geometry((len(x), 16), ((1, 0), (1, 0), *[(16, 1)] * len(ops)))
    else:
        geometry = Geometry((len(x),), ((1,),) * len(nodes))
    buffers = [np.ascontiguousarray(array).reshape(-1).view(np.uint8) for array in (x, y, *results)]
    Prepared(backend, kernel, geometry)(buffers, [0] * len(nodes), ())
    return dict(zip(ops, results[:, :, 0]))


def values(dtype, count, seed=0):
    """Of every size, with the special ones mixed in."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(count) * 10.0 ** rng.choice([-30, -3, 0, 0, 0, 1, 1, 2, 3, 9, 30], count)
    x[::17] = rng.choice([0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 1e-42, -720, 705], len(x[::17]))
    return x.astype(dtype)


def assert_same_bits(actual, expected, what=""):
    np.testing.assert_array_equal(actual, expected, what)
    np.testing.assert_array_equal(np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0]), what)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_function_gives_the_same_bits_in_every_lane_in_the_tail_and_alone(backend, dtype):
    x, y = values(dtype, 2048), values(dtype, 2048, seed=1)
    whole = apply(backend, OPS, x, y)
    order = np.random.default_rng(2).permutation(len(x))
    for part, one_by_one in [(order, False), (order, True), *((order[n : 2 * n], False) for n in range(1, 40))]:
        for op, result in apply(backend, OPS, x[part], y[part], one_by_one=one_by_one).items():
            assert_same_bits(result, whole[op][part], op)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_functions_keep_the_tables_bounds(backend, dtype):
    rng = np.random.default_rng(3)
    x = np.concatenate([values(dtype, 20_000), rng.uniform(-1, 1, 60_000), rng.uniform(-750, 750, 20_000)], dtype=dtype)
    y = rng.permutation(x)
    wide = np.float64 if dtype == np.float32 else np.longdouble
    for op, result in apply(backend, OPS, x, y).items():
        table = SCALAR_OPS[op]
        with np.errstate(all="ignore"):
            exact = table.meaning(
                *(v.astype(np.float64 if op.startswith("erf") else wide) for v in (x, y)[: table.arity])
            )
            rounded = exact.astype(dtype)
            finite = np.isfinite(rounded)
            assert (abs(result - exact) / abs(np.spacing(rounded)))[finite].max() <= table.ulp, op
        np.testing.assert_array_equal(result[~finite], rounded[~finite], op)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_sine_and_cosine_never_pass_one(backend, dtype):
    rng = np.random.default_rng(4)
    near = rng.standard_normal(50_000) * 10.0 ** rng.integers(-9, -1, 50_000)
    results = apply(backend, OPS, (rng.integers(-4, 5, 50_000) * math.pi / 2 + near).astype(dtype))
    assert abs(results["sin"]).max() == abs(results["cos"]).max() == 1


def test_results_that_programs_count_on_are_exact(backend):
    k = np.arange(-20.0, 21)
    tens, twos = np.array([float(f"1e{n:.0f}") for n in k]), np.ldexp(1.0, k.astype(int))
    for op, arguments, expected in [
        ("log10", [tens], k),
        ("log2", [twos], k),
        ("exp2", [k], twos),
        ("power", [k * 0 + 10, k], np.power(k * 0 + 10, k)),
        ("cbrt", [k**3], np.cbrt(k**3)),
        ("hypot", [3 * k, 4 * k], 5 * abs(k)),
        ("exp", [k * 0], 1),
        ("cos", [k * 0], 1),
        ("log", [k * 0 + 1], 0),
    ]:
        np.testing.assert_array_equal(apply(backend, OPS, *arguments)[op], expected, op)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_remainders_have_numpys_bits_where_the_quotient_rounds_to_a_whole_number(backend, dtype):
    rng = np.random.default_rng(5)
    y = values(dtype, 60_000)
    with np.errstate(all="ignore"):
        x = y * np.rint(2 ** rng.uniform(0, 60, len(y))).astype(dtype) * rng.choice([-1, 1], len(y)).astype(dtype)
        x = np.concatenate([x, np.nextafter(x, 0), np.nextafter(x, np.inf), values(dtype, len(y), seed=6)])
        y = np.tile(y, 4)
        for op, result in apply(backend, ["fmod", "remainder", "floor_divide"], x, y).items():
            assert_same_bits(result, getattr(np, op)(x, y), op)


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_long_integers_are_rounded_once(backend, dtype):
    rng = np.random.default_rng(7)
    x = rng.integers(0, 2**64, 50_000, np.uint64) >> rng.integers(0, 64, 50_000, np.uint64)
    x = np.concatenate([x, ~x, x & ~np.uint64(0x3FF), x | np.uint64(0x400)]).view(dtype)
    assert_same_bits(apply(backend, ["cast"], x, dtype="f8")["cast"], x.astype("f8"))


@ga.kernel
def waves(i, out, x):
    out[i] = math.exp(x[i]) * math.sin(x[i])


def test_users_kernel_gets_the_bits_that_arrays_get():
    x = ga.asarray(np.random.default_rng(8).uniform(-9, 9, 100_001), device="cpu")
    out = ga.empty_like(x)
    waves(out, x, over=len(x))
    assert_same_bits(ga.asnumpy(out), ga.asnumpy(ga.exp(x) * ga.sin(x)))
