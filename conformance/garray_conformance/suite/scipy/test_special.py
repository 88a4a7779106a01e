"""`garray.scipy.special`. The oracle is SciPy in double precision, at the same points."""

import numpy as np
import pytest
from scipy import special

import garray as ga
from garray_conformance.oracle import require
from garray_conformance.suite.scipy.bounds import BOUNDS
from garray_conformance.suite.scipy.compare import both, same, sample

EDGES = [-np.inf, -3, -2, -1, -0.5, -0.0, 0, 0.5, 1, 2, 3, np.inf, np.nan]


def points(bound, dtype):
    rng, columns = np.random.default_rng(0), []
    for low, high in bound.ranges:
        decades = np.sign(rng.uniform(low, high, 1000)) * np.exp(rng.uniform(-20, 0, 1000)) * max(-low, high)
        near_the_top = high - (high - low) * np.exp(rng.uniform(-12, 0, 1000))
        columns.append(rng.permutation(np.r_[rng.uniform(low, high, 2000), decades, near_the_top].clip(low, high)))
    return [column.astype(dtype) for column in columns]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", BOUNDS)
def test_error_is_within_its_bound(name, dtype, record_property):
    bound, info = BOUNDS[name], np.finfo(dtype)
    inputs = points(bound, dtype)
    if dtype == "float32" and "inc" in name:
        require(np.float64)  # the bound is that of working in it
    actual = ga.asnumpy(both("special", lambda module, *x: getattr(module, name)(*x), *inputs)[0])
    assert actual.dtype == dtype
    wide = [x.astype(np.float64) for x in inputs]
    with np.errstate(all="ignore"):
        exact = getattr(special, name)(*wide)
        in_range = (abs(exact) < info.max / 4) & ((abs(exact) > info.tiny / info.eps) | (exact == 0))
        errors = abs(actual - exact) / (info.eps * np.maximum(bound.scale(abs(exact), *wide), info.tiny / info.eps))
    worst = float(errors[in_range].max())
    record_property("ulp", worst)
    assert in_range.mean() > 0.3
    assert worst <= bound.ulp, [x[in_range][errors[in_range].argmax()] for x in inputs]
    np.testing.assert_array_equal(np.isnan(actual), np.isnan(exact))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", BOUNDS)
def test_poles_ends_and_nan(name, dtype):
    edges = [x for x in EDGES if np.isfinite(x) or name not in ("beta", "betaln")]
    grid = [x.ravel().astype(dtype) for x in np.meshgrid(*[edges] * len(BOUNDS[name].ranges))]
    same("special", lambda module, *x: getattr(module, name)(*x), *grid, eps=BOUNDS[name].ulp)


def test_factorials_are_exact():
    for dtype, count in (("float32", 14), ("float64", 23)):
        same("special", lambda module, n: module.gamma(n), np.arange(1, count + 1, dtype=dtype), eps=0)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "int64", "float16", "float32"])
def test_dtypes(dtype):
    def program(module, x):
        pairs = module.xlogy(x, 2), module.rel_entr(x, 2.0), module.rel_entr(2, x)
        return module.erf(x), module.entr(x), module.logit(x * 0), *pairs

    same("special", program, abs(sample(5, dtype)) if dtype != "bool" else sample(5, dtype))


def test_views_empty_input_and_out():
    def program(module, x, out):
        returned = module.expit(x[::-1, ::2].T, out=out[:3])
        module.gammainc(2, abs(x[:, 0]), out[3])
        module.entr(abs(x[:, 1]), out=out[4], where=x[:, 1] > 0)
        return returned, out, module.ndtr(x[:0]), module.betainc(1, 2, x[:0]), module.xlogy(x[:, :1], abs(x[0]))

    same("special", program, sample((4, 6)), np.zeros((5, 4), np.float32))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2)])
def test_sums_of_exponentials(axis, dtype):
    def program(module, x, b):
        return (
            module.softmax(x, axis),
            module.log_softmax(x, axis),
            module.logsumexp(x * 50, axis),
            module.logsumexp(x, axis, b, keepdims=True, return_sign=True),
            module.logsumexp(x, axis, b),
        )

    same("special", program, sample((3, 4, 5), dtype), sample(5, dtype, seed=1))


def test_logsumexp_of_infinities_of_nothing_and_near_zero():
    def program(module, x):
        rows = module.logsumexp(x, 1), module.logsumexp(x, 1, return_sign=True), module.logsumexp(x, 1, x * 0 + 2)[3:]
        return *rows, module.logsumexp(x[:0], 0), module.logsumexp(x[3]), module.logsumexp(x[3, 1])

    same("special", program, np.array([[-np.inf, -np.inf], [np.inf, 1], [np.nan, 1], [0, -40]], np.float32))


def test_at_a_glance():
    same("special", lambda module, x: module.ndtri(module.expit(x)) + module.j0(x), sample(9))
