"""Making arrays, ranges, patterned matrices and grids."""

import numpy as np
import pytest

import garray as ga
from garray_conformance.oracle import agree, require
from garray_conformance.suite.functions.cases import each, same_effect, same_error, same_result, same_view


@each(
    lambda xp: xp.array([[1, 2.5]], ndmin=3),
    lambda xp, v: xp.array([v, v + 1]),
    lambda xp: xp.asarray([1, 2], xp.int8),
    lambda xp: (xp.zeros((2, 3)), xp.ones(4), xp.zeros(()), xp.ones((0, 2), bool), xp.empty((2, 0))),
    lambda xp: (xp.full(3, 7), xp.full(3, 2.5), xp.full(3, True), xp.full(3, 2.5, int)),
    lambda xp, v: (xp.full((2, 6), v), xp.full((2, 2), [1, 2])),
    lambda xp, m: (xp.zeros_like(m), xp.ones_like(m, int, shape=5), xp.full_like(m, 3), xp.zeros_like([1, 2])),
    lambda xp, m: [xp.empty_like(m.T, order=order).strides for order in "CFAK"],
    lambda xp, m: (xp.empty((2, 3), xp.int8, "F").strides, xp.zeros_like(m.T, shape=(2, 3, 4)).strides),
    lambda xp, m: (xp.ndarray((2, 3), xp.int8).shape, xp.asfortranarray(m).strides, xp.copy(m.T).strides),
    lambda xp, zero_d: xp.ascontiguousarray(zero_d),
    lambda xp, v: xp.asarray_chkfinite(v),
    lambda xp: (xp.frombuffer(b"abc", xp.uint8), xp.fromiter(range(3), int)),
    lambda xp: (xp.arange(5), xp.arange(7, -3, -2), xp.arange(3, 3), xp.arange(stop=2), xp.arange(5, 1)),
    lambda xp: (xp.arange(3.0), xp.arange(0.1, 5, 0.3, xp.float32), xp.arange(0.5, 5, 1.5, int)),
    lambda xp, i: xp.arange(i.max()),
    lambda xp: (xp.linspace(0, 1, 11), xp.linspace(-1, 1, 11), xp.linspace(2, 3, 4, False, True)),
    lambda xp: (xp.linspace(1, 2, 1), xp.linspace(1, 2, 0), xp.linspace(1e-30, 1, 3), xp.linspace(0, 0, 3)),
    lambda xp: xp.linspace(-7, 10, 18, dtype=int),
    lambda xp: xp.linspace(1j, 2, 4),
    lambda xp: (xp.logspace(-3, 9, 7), xp.geomspace(1, 1000, 4), xp.logspace(0, 3, 4, base=2, dtype=int)),
    lambda xp: (xp.eye(3), xp.eye(2, 4, 1), xp.eye(3, k=-5), xp.identity(2), xp.eye(0)),
    lambda xp: (xp.tri(3), xp.tri(2, 4, 1)),
    lambda xp, m, v: (xp.tril(m), xp.triu(m, 1), xp.tril(m, -1), xp.triu(v)),
    lambda xp, v, m: (xp.diag(v), xp.diag(v, -2), xp.diagflat(m[:2, :2], 1)),
    lambda xp: (xp.tril_indices(3), xp.triu_indices(3, 1, 4), xp.diag_indices(2, 3), xp.mask_indices(3, xp.triu, 1)),
    lambda xp, m: (xp.tril_indices_from(m), xp.triu_indices_from(m, 2), xp.diag_indices_from(m[:, :3])),
    lambda xp, i: (xp.vander(i), xp.vander(i, 3, increasing=True), xp.vander(i, 0)),
    lambda xp, v, i: (xp.meshgrid(v, i[:2]), xp.meshgrid(v, v[:2], sparse=True, indexing="ij"), xp.meshgrid()),
    lambda xp: (xp.mgrid[1:4], xp.mgrid[0:1:5j], xp.mgrid[:2, 1:7:2], xp.mgrid[-1:1:3j, 0:2], xp.ogrid[:2, 0:1:0.25]),
    lambda xp: (xp.indices((2, 3)), xp.indices((2, 3), sparse=True), xp.indices(())),
    lambda xp: (xp.fromfunction(lambda a, b: a * 10 + b, (2, 3)), xp.fromfunction(lambda a, b: b, (2, 3), dtype=int)),
    lambda xp, m: (m[xp.ix_([0, 2], m[0] > 0)], xp.ix_([])),
    lambda xp, v: (xp.r_[v, 0, 1:3], xp.r_[0:1:3j, 5], xp.r_["0,2", v, v], xp.r_["1,2,0", v, v], xp.c_[v, v, 0:6]),
    lambda xp, m, i: (xp.unravel_index(m.argmax(), m.shape), xp.unravel_index(i * 5, (3, 4), "F")),
    lambda xp: (xp.unravel_index([5, 7], (3, 4)), xp.ravel_multi_index((1, 2), (3, 4))),
    lambda xp, i: (xp.ravel_multi_index((i, 1), (3, 4)), xp.ravel_multi_index((i, -i), (2, 4), ("clip", "wrap"), "F")),
)
def test_result(program):
    same_result(program)


@each(
    lambda xp, v: xp.linspace(v.min(), v.max(), 7),
    lambda xp, v: xp.linspace(v, 10, 4, retstep=True, axis=1),
    lambda xp, v: xp.logspace(v[0], v[5], 4),
    lambda xp, v: xp.geomspace(v[0], v[3], 4, dtype=xp.float32),
)
def test_range_between_arrays(program):
    same_result(program, rtol=1e-5)


@each(
    lambda xp, m: (xp.array(m), xp.array(m, copy=None), xp.asanyarray(m), xp.copy(m)),
    lambda xp, m: (xp.ascontiguousarray(m), xp.ascontiguousarray(m.T), xp.asfortranarray(m.T)),
    lambda xp, m: (xp.require(m, None, "CW"), xp.require(m, None, ["F"]), xp.require(m[1:], None, "O")),
    lambda xp, m: (xp.astype(m, m.dtype), xp.astype(m, m.dtype, copy=False)),
    lambda xp, m: (xp.diagonal(m), xp.diag(m, 2), xp.diagonal(m, -1), xp.diagonal(m, 9)),
    lambda xp, t: xp.diagonal(t, 1, -1, 0),
)
def test_aliasing(program):
    same_view(program)


@each(
    lambda xp, m: xp.fill_diagonal(m, 9),
    lambda xp, m: xp.fill_diagonal(m.T, [20, 30]),
    lambda xp, m: xp.fill_diagonal(m.reshape(6, 2), [20, 30, 40], wrap=True),
    lambda xp, t: xp.fill_diagonal(t[:, :2, :2], -1),
)
def test_effect(program):
    same_effect(program)


@each(
    lambda xp: xp.zeros(-1),
    lambda xp: xp.zeros(2.0),
    lambda xp: xp.ones(2, order="K"),
    lambda xp: xp.full(2, 300, xp.int8),
    lambda xp: xp.full(2, [1, 2, 3]),
    lambda xp: xp.arange(0, 1, 0),
    lambda xp: xp.arange(0, xp.nan),
    lambda xp: xp.linspace(0, 1, -1),
    lambda xp: xp.linspace(0, 1, 2.0),
    lambda xp, v: xp.geomspace(v[2], 1),
    lambda xp, nans: xp.asarray_chkfinite(nans),
    lambda xp, t: xp.diag(t),
    lambda xp, t: xp.fill_diagonal(t, 0),
    lambda xp, m: xp.diagonal(m).fill(0),
    lambda xp, i: xp.unravel_index(i, (1, 2))[0].tolist(),
    lambda xp, i: xp.unravel_index(i, (0, 2))[0].tolist(),
    lambda xp, i: xp.ravel_multi_index((i, -i), (3, 3)).tolist(),
    lambda xp, v: xp.unravel_index(v, (3, 3)),
    lambda xp, v: xp.meshgrid(v, indexing="yx"),
)
def test_error(program):
    same_error(program)


@pytest.mark.parametrize("ends", [(0.1, 1e3), (-np.pi, np.pi), (1e6, 1e6 + 1), (3e38, -3e38), (1e-30, 7e-30)])
def test_long_ranges_are_float64_rounded_once(ends):
    """They may differ only where NumPy's own error in float64 reaches across a rounding boundary."""
    start, stop = ends
    for make in (lambda xp: xp.linspace(start, stop, 20001), lambda xp: xp.arange(start, stop, (stop - start) / 9999)):
        actual, exact = make(ga).get(), make(np)
        slack = 4 * np.spacing(max(abs(start), abs(stop)))
        assert (abs(actual - exact) <= abs(exact.astype(actual.dtype) - exact) + slack).all()


def test_ranges_in_double_precision_are_numpys():
    require(np.float64)
    agree(lambda xp, x: (xp.linspace(0.1, 7, 50, dtype=x.dtype), xp.arange(0.1, 7, 0.3, x.dtype)), np.zeros(1))


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "uint64", "float16", "complex64"])
def test_other_dtypes(dtype):
    require(dtype)
    agree(lambda xp: (xp.eye(2, dtype=dtype), xp.arange(2, dtype=dtype), xp.tril(xp.ones((2, 2), dtype))))


def test_random_arrays_from_a_shape():
    """Means and variances are held to five standard errors or more."""
    ga.random.seed(0)
    draws = ga.random.rand(100, 100), ga.random.randn(100, 100), ga.random.randint(2, 5, (100, 100))
    for draw, mean, variance in zip(draws, (0.5, 0, 3), (1 / 12, 1, 2 / 3), strict=True):
        host = draw.get()
        assert host.shape == (100, 100)
        assert abs(host.mean() - mean) < 0.05 * variance**0.5
        assert abs(host.var() - variance) < 0.08 * variance
