"""Quantiles, weighted moments and histograms."""

import dataclasses

import numpy as np
import pytest

import garray as ga
from garray_conformance.oracle import agree

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
thorough = pytest.mark.thorough

RNG = np.random.default_rng(4)
X = RNG.normal(size=(4, 11)).astype(np.float32)
W = RNG.uniform(0.5, 2, size=(4, 11)).astype(np.float32)
N = RNG.integers(0, 30, size=(4, 11))
GAPS = np.where(np.arange(11) < np.array([[11], [6], [1], [0]]), X, np.nan)
Q = [0, 0.05, 0.1, 0.25, 0.3, 0.5, 0.75, 0.95, 1]
CLOSE = {"rtol": 1e-5, "atol": 1e-6}

METHODS = [
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "linear",
    "median_unbiased",
    "normal_unbiased",
    "lower",
    "higher",
    "midpoint",
    "nearest",
]


def test_median():
    agree(lambda xp, x: (xp.median(x, 1), xp.median(x[:, 1:], 1), xp.nanmedian(x, 1), xp.median(x[:, :0], 1)), GAPS)


@pytest.mark.parametrize("method", METHODS)
def test_quantile_methods(method):
    agree(lambda xp, x: [xp.quantile(row, Q, 1, method=method) for row in (x, x[:, 1:])], X, **CLOSE)


def test_percentiles_beside_nan():
    agree(lambda xp, x: (xp.percentile(x, 30, 1), xp.nanpercentile(x, [10, 50, 100], 1)), GAPS, **CLOSE)


@thorough
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("method", METHODS)
def test_quantile_methods_with_places_found_on_the_device(method, dtype):
    agree(lambda xp, x: xp.nanquantile(x, Q, 1, method=method), GAPS.astype(dtype), **CLOSE)
    agree(lambda xp, x, q: xp.quantile(x, q, 1, method=method), X, (np.arange(9) / 8).astype(dtype), **CLOSE)


@thorough
@pytest.mark.parametrize("dtype", ["int8", "int64", "float16", "float32", "float64"])
def test_quantile_dtypes_and_shapes(dtype):
    def program(xp, x):
        cube = x.reshape(2, 2, 11)
        return (
            xp.median(x),
            xp.median(cube, (0, 2), keepdims=True),
            xp.median(x[0, 0]),
            xp.nanmedian(x, 0),
            xp.quantile(x, 0.3),
            xp.quantile(x, 1),
            xp.quantile(x, 0.3, method="lower"),
            xp.percentile(cube, [[10, 20]], (2, 1), keepdims=True),
            xp.percentile(x.T, 50, 0, out=xp.zeros(4, np.float32)),
            xp.nanquantile(x, 0.3, 0),
        )

    agree(program, N.astype(dtype), rtol=2e-3 if dtype == "float16" else 1e-6, double=dtype == "int64")


@thorough
def test_weighted_quantiles():
    def program(xp, x, gaps, w):
        return (
            xp.quantile(x, Q, 1, method="inverted_cdf", weights=w),
            xp.percentile(x, 50, 1, method="inverted_cdf", weights=[0, 0, 1, 2, 3, 0, 1, 1, 1, 1, 0]),
            xp.nanquantile(gaps, Q, 1, method="inverted_cdf", weights=w),
        )

    agree(program, X, GAPS, W)


def test_average():
    agree(
        lambda xp, x, w: (xp.average(x, 1, w), xp.average(x, 1, w[0], True), xp.average(x, 1, None, True)),
        X,
        W,
        **CLOSE,
    )


def test_covariance_and_correlation():
    agree(lambda xp, x: (xp.cov(x), xp.corrcoef(x)), X, **CLOSE)


@thorough
@pytest.mark.parametrize("dtype", ["int32", "float64", "complex64"])
def test_covariance_arguments(dtype):
    def program(xp, x, w, n):
        return (
            xp.cov(x[0]),
            xp.cov(x[0], x[1], bias=True),
            xp.cov(x.T, x[0], rowvar=False, ddof=2),
            xp.cov(x[:1], rowvar=False, ddof=0),
            xp.cov(x, fweights=n),
            xp.cov(x, aweights=w),
            xp.cov(x, fweights=n, aweights=w),
            xp.corrcoef(x[0]),
            xp.corrcoef(x[:2], x[2:]),
            xp.average(x.reshape(2, 2, 11), (2, 0), xp.stack([w, w + 1], 1), keepdims=True).real.astype(np.float32),
        )

    agree(program, (N + (1j * X if dtype == "complex64" else 0)).astype(dtype), W[0], N[0], rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("shape", [(1, 1000), pytest.param((3, 301), marks=thorough)], ids=["one", "several"])
@pytest.mark.parametrize("gaps", [False, True])
def test_quantiles_of_long_rows(shape, gaps):
    x = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    if gaps:
        x[0, 5:50:3] = np.nan
    agree(lambda xp, x: (xp.median(x, 1), xp.nanmedian(x, 1), xp.median(x.T, 0)), x, **CLOSE)
    agree(lambda xp, x: (xp.quantile(x, Q, 1), xp.nanpercentile(x, [90, 10], 1, method="lower")), x, **CLOSE)


def test_bincount():
    agree(lambda xp, n: (xp.bincount(n[0]), xp.bincount(n[0], minlength=40), xp.bincount(n[0, :0], minlength=2)), N)
    agree(lambda xp, n, w: xp.bincount(n[0] // 4, w[0]), N, W, **CLOSE)


@thorough
@pytest.mark.usefixtures("scatters")
def test_a_heavy_bin_does_not_swallow_light_weights():
    weights = np.ones(4097, np.float32)
    weights[0] = 2**24
    rtol = 1e-6 if np.dtype(np.float64) in ga.device().info.dtypes else 64 * 2**-23  # any float32 sum's bound
    agree(lambda xp, n, w: xp.bincount(n, w), np.zeros(4097, np.int64), weights, rtol=rtol)


@pytest.fixture(params=["as declared", "in any order", "by pairs"])
def scatters(request, monkeypatch):
    """Any device can add weights in the ways of one whose scatters are not repeatable."""
    if request.param == "in any order":
        monkeypatch.setattr("garray._functions.statistics.totals._FEW_PAIRS", 0)
    if request.param != "as declared":
        device = ga.device()._implementation
        monkeypatch.setattr(device, "info", dataclasses.replace(device.info, repeatable_scatters=False))


@pytest.mark.usefixtures("scatters")
@pytest.mark.parametrize("dtype", ["float32", pytest.param("float64", marks=thorough)])
def test_each_bin_keeps_the_digits_of_its_own_weights(dtype):
    info, random = np.finfo(dtype), np.random.default_rng(0)
    sizes = np.array([info.max / 2**20, 1, 1e-9, info.smallest_normal * 2**30, 0, 1, 1, 1, 0], dtype)
    bins = random.integers(0, 8, 70_001)
    weights = random.uniform(0.5, 1, len(bins)).astype(dtype) * sizes[bins] * (-1) ** (bins % 2).astype(dtype)
    bins[:5], weights[:5] = [5, 6, 6, 7, 8], [np.inf, np.inf, -np.inf, np.nan, info.max]
    agree(lambda xp, n, w: xp.bincount(n, w, 10), bins, weights, rtol=64 * info.eps)


@thorough
@pytest.mark.usefixtures("scatters")
@pytest.mark.parametrize("dtype", ["float16", "float32", "complex64"])
def test_weights_outside_the_range_do_not_count(dtype):
    weights = np.where(abs(X) > 1, np.nan, N * (1 - 2j if dtype == "complex64" else 1)).astype(dtype)
    agree(lambda xp, x, w: xp.histogram(x, 4, (-1, 1), weights=w), X, weights)


@pytest.mark.parametrize("name", ["minimum", "maximum"])
def test_many_extremes_scattered_to_few_places(name):
    random = np.random.default_rng(0)
    values = random.normal(size=70_001).astype(np.float32)
    places = random.integers(0, 4, len(values))
    values[np.argmax(places == 3)] = np.nan

    def program(xp, table, places, values):
        getattr(xp, name).at(table[::2], places, values)
        return table

    agree(program, np.float32([-9, 1, 9, 2, 0, 3, 0, 4, 0.5]), places, values)


def test_digitize():
    edges = np.array([-1, 0, 0, X[0, 0], 2], np.float32)
    agree(lambda xp, x, e: (xp.digitize(x, xp.sort(e)), xp.digitize(x, [1, 0, -1], True)), GAPS, edges)


def test_histogram():
    agree(lambda xp, x: (xp.histogram(x), xp.histogram(x, 4, (-1, 1)), xp.histogram(x, [-1.0, 0, 0.5])), X, **CLOSE)


def test_histogram_of_integers_too_large_for_float32():
    agree(lambda xp, n: xp.histogram(n, 7)[0], N + 10**9)


@thorough
@pytest.mark.parametrize("x", [X, X.astype(np.float64), N, N.astype(np.uint8), X * 0, X[:0]], ids=range(6))
def test_histogram_arguments(x):
    def program(xp, x, w, edges):
        return (
            xp.histogram(x, 9),
            xp.histogram(x, [1]),
            xp.histogram(x, 5, density=True),
            xp.histogram(x, 3, (0, 20), weights=w),
            xp.histogram(x, edges, weights=(w * 4).astype(np.int32)),
            xp.histogram(x, [-np.inf, -3.5, 0.5, 7, np.inf]),
            xp.histogram(x, "auto"),
            xp.histogram_bin_edges(x, "fd", (0, 3)),
            xp.digitize(x, edges[::-1], right=True),
            xp.digitize(x, [-np.inf, -1.5, 0, 2.5, 7, 300], right=True),
            xp.digitize(x, []),
        )

    agree(program, x, W[: len(x)], np.array([-1, 0, 0.5, 7, 29], np.float32), **CLOSE, double=x is N)


def test_histogram2d():
    agree(lambda xp, x: xp.histogram2d(x[0], x[1], (2, 3), [(-2, 2), (-1, 1)]), X, **CLOSE)


@thorough
def test_histograms_of_several_dimensions():
    def program(xp, x, w):
        return (
            xp.histogram2d(x[0], x[1], [-2.0, 0, 1, 2], weights=w[0])[0],
            xp.histogram2d(x[0], x[1], [3, [-2.0, 0, 2]], density=True)[0],
            xp.histogramdd(x[:3].T, (2, 3, 2), density=True)[0],
            xp.histogramdd([x[0], x[1]], 2)[0],
            xp.histogramdd(x[0], 3)[0],
        )

    agree(program, X, W, **CLOSE)


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda xp, x: xp.quantile(x, 1.5)),
        (ValueError, lambda xp, x: xp.percentile(x, 50, method="best")),
        (ValueError, lambda xp, x: xp.quantile(x, 0.5, weights=x)),
        (TypeError, lambda xp, x: xp.average(x, weights=x[0])),
        (ValueError, lambda xp, x: xp.average(x, 0, x[0])),
        (ZeroDivisionError, lambda xp, x: xp.average(x, 0, [1, -1, 0, 0])),
        (ZeroDivisionError, lambda xp, x: xp.average(x, 1, x * 0).tolist()),
        (ValueError, lambda xp, x: xp.cov(x[None])),
        (RuntimeError, lambda xp, x: xp.cov(x, aweights=[1, 2])),
        (TypeError, lambda xp, x: xp.bincount(x[0])),
        (ValueError, lambda xp, x: xp.bincount([1, -1])),
        (ValueError, lambda xp, x: xp.digitize(x, [0, 2, 1])),
        (ValueError, lambda xp, x: xp.histogram(x, 0)),
        (ValueError, lambda xp, x: xp.histogram(x, [1, 0])),
        (ValueError, lambda xp, x: xp.histogram(x, 3, (1, 0))),
        (ValueError, lambda xp, x: xp.histogram(x * np.nan)[0].tolist()),
    ],
)
def test_errors(error, call):
    for xp in (np, ga):
        with pytest.raises(error):
            call(xp, xp.array(X))


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_many_equal_bins_have_numpys_edges_to_the_last_bit(dtype):
    x = np.linspace(-0.3, 7.1, 778).astype(dtype)
    for _ in range(3):  # by the third time, the call is replayed
        agree(
            lambda xp, x: (xp.histogram(x, 777, (-0.3, 7.1)), xp.histogram(x, 70, (0, 3)), xp.histogram(x, 70, (1, 1))),
            x,
        )
