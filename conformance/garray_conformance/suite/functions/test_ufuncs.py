"""Ufuncs: the values of those composed from several scalar operations, and the calling conventions of all."""

import math
import pickle

import numpy as np
import pytest

import garray as ga
from garray.backend import settings
from garray_conformance.oracle import agree, require

pytestmark = pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")
thorough = pytest.mark.thorough

X = np.array([[1.5, -2.25, 3, 0.5], [-4, 5.5, 0, 7], [8, -0.75, 2.5, -1]], np.float32)
N = np.array([[6, -4, 9, 1], [12, 7, 0, -3], [5, 10, 3, 2]], np.int32)
M = X > 1
Z = (X + 1j * X[::-1]).astype(np.complex64)

ELEMENTWISE = sorted({f.__name__ for f in vars(np).values() if isinstance(f, np.ufunc) and not f.signature} - {"isnat"})
INEXACT = ("arc", "cbrt", "cos", "exp", "float_power", "hypot", "log1", "log2", "logadd", "power", "sin", "tan")
DTYPES = ["bool", "int8", "uint8", "int32", "int64", "uint64", "float16", "float32", "float64", "complex64"]


def awkward(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        return np.array([0, 1, 2, 6, 15, 100, info.max, *([-1, -4, -9, info.min] if info.min else [])], dtype)
    if dtype.kind == "c":
        return np.array([1 + 2j, -0.5 + 0.25j, 2.5 - 1.5j, -3 - 1j], dtype)
    info = np.finfo(dtype)
    sizes = [0, 0.3, 0.5, 1, 2, 2.5, 7.75, info.tiny, info.max, np.inf, np.nextafter(dtype.type(4), dtype.type(0))]
    sizes += [info.smallest_subnormal, info.tiny / 3] if ga.device().info.subnormals else []
    return np.array([*sizes, *(-s for s in map(float, sizes)), np.nan], dtype)


def check_ufunc(name, dtype):
    require(dtype)
    model, x = getattr(np, name), awkward(dtype)
    if name in ("nextafter", "spacing") and not ga.device().info.subnormals:
        x = x[~(abs(x) < np.float64(1e-30))]  # their neighbours, or the steps to them, are subnormal
    inputs = [x] if model.nin == 1 else [x[:, None], x]
    if name == "ldexp":
        inputs[1] = np.array(
            [0, 1, -1, 24, -24, -127, -149, 128, 276, -277, -1074, 2097, 2**31 - 1, -(2**31)], np.int32
        )
    elif name in ("power", "float_power") and x.dtype.kind in "iu":
        inputs = [x[(x >= 0) & (x < 7), None]] * 2 if name == "float_power" else [x[:, None], x[x >= 0]]
    elif name == "reciprocal" and x.dtype.kind in "biu":
        inputs = [x[x != 0]]
    try:
        with np.errstate(all="ignore"):
            result = model(*inputs)
    except TypeError:
        with pytest.raises(TypeError):
            getattr(ga, name)(*map(ga.asarray, inputs))
        return
    bounds, parts = {}, result if model.nout > 1 else [result]
    if (
        model.nout == 1
        and result.dtype.kind in "fc"
        and (name.startswith(INEXACT) or name == "log" or x.dtype.kind == "c")
    ):
        info = np.finfo(getattr(ga, name)(*map(ga.asarray, inputs)).dtype)
        eps = float(info.eps) * (1 if info.bits == 16 else 64 if x.dtype.kind == "c" else 16)
        bounds = {"rtol": eps, "atol": eps if name.startswith("logadd") else 4 * float(info.smallest_subnormal)}
    # At precision 32, integers that NumPy would take as float64 are taken as float32.
    narrow = settings().precision == 32 and x.dtype.kind in "biu" and parts[0].dtype == np.float64

    def program(xp, first, *others):
        if narrow and xp is np:
            first, others = first.astype(np.float32), [y if name == "ldexp" else y.astype(np.float32) for y in others]
        return getattr(xp, name)(first, *others)

    agree(program, *inputs, **bounds)


COMPOSED = {
    "float32": "square reciprocal logaddexp logaddexp2 heaviside divmod modf frexp ldexp spacing deg2rad rad2deg fabs",
    "float16": "nextafter spacing",
    "int32": "lcm bitwise_count reciprocal floor isnan isfinite logical_xor logical_not",
    "complex64": "conjugate rint",
}


@pytest.mark.parametrize(("name", "dtype"), [(n, dtype) for dtype, names in COMPOSED.items() for n in names.split()])
def test_composed_ufunc(name, dtype):
    check_ufunc(name, dtype)


@thorough
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ELEMENTWISE)
def test_every_ufunc_on_every_kind(name, dtype):
    check_ufunc(name, dtype)


@thorough
def test_float16_neighbours_of_every_number():
    every = np.arange(2**16, dtype=np.uint16).view(np.float16)
    agree(lambda xp, x: (xp.nextafter(x, np.inf), xp.nextafter(x, -np.inf), xp.spacing(x), *xp.frexp(x)), every)


def test_every_name_of_a_ufunc_is_the_same_object():
    for name, model in vars(np).items():
        if isinstance(model, np.ufunc) and model.__name__ in ELEMENTWISE:
            f = getattr(ga, name)
            assert f is getattr(ga, model.__name__)
            assert (f.__name__, f.nin, f.nout, f.nargs) == (model.__name__, model.nin, model.nout, model.nargs)
            assert (repr(f), f.identity) == (repr(model), model.identity)
            assert pickle.loads(pickle.dumps(f)) is f


def test_signs_of_zero():
    zeros = np.array([0.0, -0.0, 1e-30, -1e-30, -2, np.inf, -np.inf], np.float32)
    agree(lambda xp, x: [xp.signbit(y) for y in (*xp.modf(x), xp.frexp(x)[0], xp.ldexp(x, -200))], zeros)


def test_out_where_and_dtype():
    def program(xp, x, m):
        a, b, c = xp.zeros_like(x), xp.ones_like(x), x.copy()
        assert xp.add(x, 1, a) is a
        assert xp.multiply(x, x[0], out=(b,), where=m) is b
        xp.negative(c[::-1], out=c, where=m[0])
        return a, b, c, xp.add(m, m, dtype=np.int32), xp.add(x, 0.5, out=xp.zeros(x.shape, np.int32), casting="unsafe")

    agree(program, X, M)


def test_a_repeated_call_sees_new_numbers_and_new_overlaps():
    def program(xp, x, n):
        other = x.copy()
        for source, number in ((other, 1), (other, np.inf), (x, 2), (other, 1e39), (x, 3)):
            xp.minimum(source[0, :-1], number, out=x[0, 1:])
            xp.add(x, x, out=x)
        xp.add(n, 1, out=n)
        for error, number in ((OverflowError, 2**31), (TypeError, np.inf)):
            with pytest.raises(error):
                xp.add(n, number, out=n)
        return x, n

    agree(program, X, N)


def test_two_outputs_may_be_the_inputs():
    def program(xp, n):
        d = xp.full_like(n, 4)
        return xp.divmod(n, d, out=(n, d)), xp.divmod(n, 2, None, d)

    agree(program, N)


def test_where_hides_a_negative_exponent():
    agree(lambda xp, n: xp.power(n, n, out=xp.zeros_like(n), where=n >= 0), N)


def test_order_and_host_operands():
    agree(lambda xp, x: xp.add(x, 1, order="F").strides, X)
    agree(lambda xp, x: (xp.add([1, 2, 3, 4], x), xp.add(X, x), xp.add(1, 2), xp.exp(x[:0]), xp.sqrt(x[1, 3] - 3)), X)


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (TypeError, lambda xp, x: xp.add(x)),
        (TypeError, lambda xp, x: xp.add(x, x, x, x)),
        (TypeError, lambda xp, x: xp.add(x, x, x, out=x)),
        (TypeError, lambda xp, x: xp.add(x, x, axis=0)),
        (TypeError, lambda xp, x: xp.add(x, x, out=[0])),
        (TypeError, lambda xp, x: xp.add(x, x, out=x, where=x)),
        (TypeError, lambda xp, x: xp.add(x, x, out=xp.zeros(x.shape, np.int32))),
        (TypeError, lambda xp, x: xp.add(x, x, out=xp.zeros(x.shape, np.int32), where=x > 0)),
        (TypeError, lambda xp, x: xp.add(x, x, dtype=np.int32)),
        (TypeError, lambda xp, x: xp.modf(x, out=x)),
        (TypeError, lambda xp, x: xp.ldexp(x, x)),
        (ValueError, lambda xp, x: xp.add(x, x, out=(x, x))),
        (ValueError, lambda xp, x: xp.add(x, x, out=x[0])),
        (ValueError, lambda xp, x: xp.add(x[0], 1, out=x[0], where=x > 0)),
        (ValueError, lambda xp, x: xp.power(x.astype(np.int32), -1)),
        (ValueError, lambda xp, x: xp.power(x.astype(np.int32), -1, dtype=np.int64)),
        (ValueError, lambda xp, x: xp.where(x, x)),
        (ValueError, lambda xp, x: xp.exp.reduce(x)),
        (ValueError, lambda xp, x: xp.fmax.reduce(x[:0])),
        (ValueError, lambda xp, x: xp.subtract.reduce(x, axis=(0, 1))),
        (ValueError, lambda xp, x: xp.add.accumulate(x, axis=None)),
        (ValueError, lambda xp, x: xp.add.at(x, [0])),
        (ValueError, lambda xp, x: xp.add.at(x, [0, 1], x)),
        (IndexError, lambda xp, x: xp.add.at(x, [3], 1)),
        (IndexError, lambda xp, x: xp.add.reduceat(x, [0, 3])),
    ],
)
def test_errors(error, call):
    for xp in (np, ga):
        with pytest.raises(error):
            call(xp, xp.array(X))


@pytest.mark.parametrize("name", ["add", "maximum", "logical_and", "bitwise_xor", "subtract"])
def test_methods(name):
    def program(xp, n):
        f = getattr(xp, name)
        return f.reduce(n), f.accumulate(n), f.outer(n[0], n[1])

    agree(program, N)


@thorough
@pytest.mark.parametrize(
    "name",
    [
        "add",
        "multiply",
        "minimum",
        "fmax",
        "logical_or",
        "logical_xor",
        "bitwise_and",
        "bitwise_or",
        "gcd",
        "hypot",
        "logaddexp",
    ],
)
def test_methods_with_every_argument(name):
    def program(xp, x, m):
        f = getattr(xp, name)
        return (
            f.reduce(x, axis=None),
            f.reduce(x, axis=(0, 1), keepdims=True),
            f.reduce(x.T, axis=-1, initial=3),
            f.reduce(x, axis=1, where=m, initial=2),
            f.reduce(x[:0], initial=5),
            f.accumulate(x, axis=1),
            f.accumulate(x[:0]),
            f.reduceat(x, [0, 3, 1, 1], axis=1),
        )

    agree(program, X if name in ("hypot", "logaddexp", "fmax") else N, M, rtol=1e-5)


def test_reduceat():
    agree(lambda xp, n, starts: xp.add.reduceat(n.ravel(), starts), N, np.array([0, 1, 7, 7, 2, 11, 3]))


def test_at_applies_once_for_each_index():
    def program(xp, x, m, rows):
        xp.add.at(x, rows, x[0])
        xp.subtract.at(x, (rows, rows), 0.5)
        xp.maximum.at(x, rows, 1)
        xp.multiply.at(x, 1, 2)
        xp.logical_or.at(m, (rows, rows), True)
        n = x.astype(np.int32)
        xp.minimum.at(n, rows, 2)
        return x, m, n

    before = ga.stats().host_fallbacks
    agree(program, X, M, np.array([0, 2, 0, -1]))
    assert ga.stats().host_fallbacks == before


def test_at_that_no_scatter_expresses_is_a_counted_trip():
    def program(xp, n, rows):
        xp.negative.at(n, rows)
        xp.add.at(n, (rows, 1), 0.75)
        xp.floor_divide.at(n, [1, 1], 2)
        return n

    before = ga.stats().host_fallbacks
    agree(program, N, np.array([0, 2, 0]))
    assert ga.stats().host_fallbacks == before + 3


def test_powers_where_and_clip():
    agree(lambda xp, x: (x**2, x**2, x**-1, xp.abs(x) ** 0.5, x**3), X)
    agree(lambda xp, x, m: [(xp.where(m, x, 0), xp.where(m, -np.inf, x)) for _ in range(2)], X, M)
    agree(lambda xp, m: xp.where(m), M)
    agree(lambda xp, x: (xp.clip(x, 0, 2), xp.clip(x, 3, 1), xp.clip(x, min=x[0]), xp.clip(x, None, 1, out=x)), X)
    agree(lambda xp, n: (xp.clip(n, -(2**40), 5), xp.clip(n, 0.5, 5)), N)


def test_where_gives_an_array_even_of_scalars():
    def program(xp, x):
        chosen = xp.where(x[0, 0] > 0, x[0, 1], 2)
        chosen[...] += 1
        return chosen, hash(xp.nanmax(x)), hash(xp.interp(1, [0, 2], [0, 4]))

    agree(program, X)


def test_round():
    agree(lambda xp, x: (xp.round(x), xp.round(x * 1.01, 1), xp.around(x * 10, -1), xp.fix(x)), X)
    agree(lambda xp, n: (xp.round(n * 5, -1), xp.round(n, 2), xp.round(n, -30)), N)


def test_real_and_imag_are_writable_views():
    def program(xp, z):
        xp.real(z[1:])[0] = 9
        xp.imag(z.T)[::2] += 1
        return z, xp.real(z[2, 1]), xp.imag(xp.real(z)), xp.iscomplex(z), xp.isreal(z), xp.real_if_close(z * 0)

    agree(program, Z)
    agree(lambda xp, z, x: (xp.angle(z), xp.angle(x, deg=True)), Z, X, rtol=1e-6)


def test_special_values():
    x = awkward(np.float32)
    agree(lambda xp, x: (xp.isposinf(x), xp.isneginf(x), xp.nan_to_num(x), xp.nan_to_num(x, False, 1, 2, 3), x), x)
    agree(lambda xp, x: xp.sinc(x), X, atol=1e-6)


def test_closeness():
    x = awkward(np.float32)
    agree(lambda xp, x: (xp.isclose(x[:, None], x), xp.isclose(x[:, None], x, 0.5, 0.25, equal_nan=True)), x)
    agree(lambda xp, n: xp.isclose(n, n + 1, rtol=0), np.array([2**40, 0]))
    agree(lambda xp, x: (xp.allclose(x, x), xp.allclose(x, x, equal_nan=True), xp.allclose(1, 1 + 1e-9)), x)
    agree(lambda xp, x: (xp.array_equal(x, x), xp.array_equal(x, x, True), xp.array_equal(x, x[1:])), x)
    agree(lambda xp, x: (xp.array_equiv(x * 0, [0]), xp.array_equiv(x, [0, 1])), X)


@pytest.mark.parametrize(
    ("name", "exact"),
    [
        ("logistic", lambda x: math.exp(-np.logaddexp(0, -x))),
        ("log_1_plus_exp", lambda x: np.logaddexp(0, x)),
        ("erf", math.erf),
        ("erfc", math.erfc),
    ],
)
def test_stable_functions_keep_their_tails(name, exact):
    x = np.array([-np.inf, -1e4, -80, -20, -1, -1e-8, 0, 0.5, 8, 20, 1e4, np.inf, np.nan], np.float32)
    with np.errstate(invalid="ignore"):
        expected = [exact(float(value)) for value in x]
    np.testing.assert_allclose(getattr(ga, name)(ga.asarray(x)).get(), expected, rtol=2e-6, atol=1e-45)


def test_logsumexp():
    x = np.array([[1e4, 1e4, 0], [-1e4, -1e4, -np.inf], [-np.inf] * 3, [np.inf, 1, 2], [np.nan, 0, 0]], np.float32)
    with np.errstate(invalid="ignore"):
        expected = np.logaddexp.reduce(x, axis=1)
    np.testing.assert_allclose(ga.logsumexp(x, axis=1).get(), expected, rtol=1e-6, strict=True)
    assert ga.logsumexp(x[:, :0], 1, keepdims=True).tolist() == [[-np.inf]] * 5


def test_vectorize_is_a_counted_trip():
    def program(xp, x):
        larger = xp.vectorize(lambda a, b: (max(a, b), a > b))
        return larger(x, b=x[0]), xp.vectorize(otypes=[np.int32])(math.floor)(x), xp.vectorize(math.sqrt)([4, 9])

    before = ga.stats().host_fallbacks
    agree(program, X)
    assert ga.stats().host_fallbacks == before + 2  # the list was on the host already


def test_error_modes_that_a_device_cannot_honour_are_refused():
    with ga.errstate(divide="ignore"):
        assert ga.geterr()["divide"] == "ignore"
        assert ga.seterr(divide="warn")["divide"] == "ignore"
    with pytest.raises(NotImplementedError, match="check_numbers"):
        ga.errstate(all="raise")
    with pytest.raises(NotImplementedError, match="check_numbers"):
        ga.seterr(over="raise")


def test_other_spellings():
    names = ["acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "pow", "conj", "mod", "true_divide"]
    for name in [*names, "bitwise_invert", "bitwise_not", "bitwise_left_shift", "bitwise_right_shift"]:
        assert getattr(ga, name).__name__ == getattr(np, name).__name__
    agree(lambda xp, z: (xp.amin(z.real), xp.amax(z.real), xp.iscomplexobj(z), xp.isrealobj(z), xp.isrealobj([1])), Z)
