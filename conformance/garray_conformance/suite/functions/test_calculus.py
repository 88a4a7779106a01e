"""Differences, integrals, interpolation, convolution and windows."""

import numpy as np
import pytest

import garray as ga
from garray_conformance.oracle import agree

thorough = pytest.mark.thorough

RNG = np.random.default_rng(5)
X = RNG.normal(size=(4, 7)).astype(np.float32)
T = np.array([0, 0.5, 0.75, 2, 3, 3.5, 5], np.float32)
N = RNG.integers(-20, 20, size=(4, 7))
MODES = ["full", "same", "valid"]
CLOSE = {"rtol": 1e-5, "atol": 1e-5}


def test_differences():
    agree(lambda xp, x: (xp.diff(x), xp.diff(x, 0), xp.diff(x, 2, 0), xp.diff(x, prepend=0), xp.diff(x[:1], 2, 0)), X)
    agree(lambda xp, x: (xp.diff(x > 0), xp.ediff1d(x), xp.ediff1d(x, [1, 2], 3)), X)


def test_gradient():
    agree(lambda xp, x, t: (xp.gradient(x[0], 0.5), xp.gradient(x[0], t, edge_order=2)), X, T, **CLOSE)


@thorough
@pytest.mark.parametrize("edge_order", [1, 2])
@pytest.mark.parametrize("x", [X, N, X.astype(np.float64), X + 1j * X[::-1]], ids=range(4))
def test_gradient_arguments(x, edge_order):
    def program(xp, x, t):
        return (
            xp.gradient(x, edge_order=edge_order),
            xp.gradient(x, 2, t, edge_order=edge_order),
            xp.gradient(x.T, [0, 1, 3, 4], axis=-1, edge_order=edge_order),
            xp.gradient(x, t[1], axis=(1, 0), edge_order=edge_order),
        )

    agree(program, x, T, **CLOSE)


def test_trapezoid():
    agree(
        lambda xp, x, t: (xp.trapezoid(x, dx=0.5), xp.trapezoid(x.T, t, axis=0), xp.trapezoid(x[:, :0])), X, T, **CLOSE
    )


def test_interp():
    at = np.array([-1, 0, 0.6, 2, 4.5, 5, 6, np.nan, np.inf], np.float32)
    samples = np.array([1, np.inf, np.inf, 2, np.nan, 3, 4], np.float32)
    agree(lambda xp, x, t, y: (xp.interp(x, t, y), xp.interp(x, t, y, -7, 7)), at, T, X[0], **CLOSE)
    agree(lambda xp, x, t, y: xp.interp(x, t, y), at, T, samples, **CLOSE)


def test_interp_among_unsigned_integers_of_any_size():
    x, places = np.array([0, 5, 2**62, 3 * 2**62, 2**64 - 1], np.uint64), np.array([4, 8, 2**63, 7 * 2**61], np.uint64)
    agree(lambda xp, x, t, y: xp.interp(x, t, y), x, places, np.array([1, 2, 4, 8], np.float32), **CLOSE)


@thorough
def test_interp_arguments():
    def program(xp, x, t, n):
        return (
            xp.interp(x * 9, t, x[0], period=5.5),
            xp.interp(x, t, x[0] + 1j * x[1]),
            xp.interp(1.25, t, n[0]),
            xp.interp(x, [0], [3], left=1),
            xp.interp(n + 10**10, [10**10 - 9, 10**10 + 9], [0, 1]),
        )

    agree(program, X, T, N, rtol=1e-4, atol=1e-5)


def test_unwrap_and_polyval():
    agree(lambda xp, x: (xp.unwrap(x * 4), xp.polyval(x[0, :3], x)), X, **CLOSE)


@thorough
def test_unwrap_and_polyval_of_integers():
    agree(lambda xp, n: (xp.unwrap(n, period=6), xp.unwrap(n, 9, 0, period=5), xp.polyval([2, 0, 1], n)), N)


@pytest.mark.parametrize("name", ["convolve", "correlate"])
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_sliding_products(name, mode):
    agree(lambda xp, x: getattr(xp, name)(x[0], x[1, :4], mode), X, **CLOSE)


@thorough
@pytest.mark.parametrize("name", ["convolve", "correlate"])
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize("x", [N, N > 0, X + 1j * X[::-1], np.where(N > 10, np.inf, X)], ids=range(4))
def test_sliding_products_of_every_length(name, mode, x):
    sizes = [(7, 1), (7, 3), (6, 6), (3, 7), (4, 7), (4, 6)]
    agree(lambda xp, x: [getattr(xp, name)(x[0, :n], x[1, ::-1][:m], mode) for n, m in sizes], x, **CLOSE)


@pytest.mark.parametrize(
    "dtype", ["float32", *(pytest.param(name, marks=thorough) for name in ("float16", "complex64"))]
)
@pytest.mark.parametrize("name", ["convolve", "correlate"])
def test_long_sliding_products(name, dtype):
    real, imag = np.random.default_rng(0).integers(-3, 4, (2, 2, 200))
    x = (real + 1j * imag if dtype == "complex64" else real).astype(dtype)
    cases = [(n, m, mode) for n, m in [(200, 21), (200, 20), (20, 200), (21, 200), (90, 90)] for mode in MODES]
    agree(lambda xp, x: [getattr(xp, name)(x[0, :n], x[1, ::-1][:m], mode) for n, m, mode in cases], x)


@pytest.mark.parametrize("name", ["bartlett", "blackman", "hamming", "hanning"])
def test_window(name):
    agree(lambda xp: [getattr(xp, name)(size) for size in (0, 1, 8, 9)], atol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", pytest.param("float64", marks=thorough)])
def test_bessel_function(dtype):
    agree(lambda xp, x: xp.i0(x), np.linspace(-30, 80, 441).astype(dtype), rtol=16 * np.finfo(dtype).eps)


@thorough
def test_kaiser_window():
    agree(lambda xp: [xp.kaiser(size, 14) for size in (1, 12)], rtol=1e-5)


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda xp, x: xp.diff(x, -1)),
        (ValueError, lambda xp, x: xp.diff(x[0, 0])),
        (TypeError, lambda xp, x: xp.ediff1d(x.astype(np.int32), 0.5)),
        (TypeError, lambda xp, x: xp.gradient(x, 1, 2, 3)),
        (ValueError, lambda xp, x: xp.gradient(x[:1])),
        (ValueError, lambda xp, x: xp.gradient(x[0], [1, 2])),
        (ValueError, lambda xp, x: xp.interp(x, [0, 1], [0])),
        (ValueError, lambda xp, x: xp.interp(x, [], [])),
        (ValueError, lambda xp, x: xp.convolve(x[0], [])),
        (ValueError, lambda xp, x: xp.convolve(x, x)),
        (ValueError, lambda xp, x: xp.correlate(x[0], x[0], "most")),
    ],
)
def test_errors(error, call):
    for xp in (np, ga):
        with pytest.raises(error):
            call(xp, xp.array(X))


@thorough
@pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")
@pytest.mark.parametrize("points", [20, 2**14])
@pytest.mark.parametrize("options", [{}, {"full": True}, {"cov": True}, {"cov": "unscaled"}, {"rcond": 1e-9}], ids=str)
def test_polyfit(points, options):
    x, w, *ys = np.random.default_rng(0).uniform(1, 2, (4, points))

    def program(xp, x, y, w):
        fits = xp.polyfit(x, y[:, 0], 3, **options), xp.polyfit(x, y, 2, w=w, **options), xp.polyfit(x, y * 1j, 0)
        return [[xp.asarray(part) for part in fit] if isinstance(fit, tuple) else fit for fit in fits]

    agree(program, x, np.transpose(ys), w, rtol=1e-8)


@thorough
@pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")
def test_polyfit_warns_of_too_few_points():
    with pytest.warns(np.exceptions.RankWarning):
        fitted = ga.polyfit([1.0, 2.0], [3.0, 5.0], 2)
    np.testing.assert_allclose(np.polyval(fitted.get(), [1, 2]), [3, 5], rtol=1e-6)


@thorough
@pytest.mark.parametrize("x", [X, N, X.astype(np.float64)], ids=range(3))
def test_arithmetic_of_polynomials(x):
    def program(xp, x):
        p, q = x[0], x[1, :3]
        sums = xp.polyadd(p, q), xp.polysub(q, p), xp.polymul(p, [0, 2, 1]), xp.polymul(q * 0, q)
        return sums, xp.polyder(p, 2), xp.polyder(q, 4), xp.polyint(q), xp.polyint(q, 2, [3, 4])

    agree(program, x, **CLOSE)


@pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")
def test_fit_and_roots():
    agree(lambda xp, t, x: (xp.polyfit(t, x[0], 2), xp.polyfit(t, x.T, 1, w=t, cov=True)), T, X, **CLOSE)
    agree(lambda xp: (xp.roots([1, -3, 2]), xp.roots([1, 0, 4])), **CLOSE)
