"""The host's sorts are quick ones, mended. They must equal NumPy's stable sort, bit for bit."""

import tracemalloc

import numpy as np
import pytest

from garray_numpy import _sorts


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i8", "u4"])
@pytest.mark.parametrize("shape", [(1, 3000), (3, 700), (400, 5), (2, 20_000)])
@pytest.mark.parametrize("ties", [[], [1, 2, 3], [0.0, -0.0], [np.nan, -np.nan, np.inf], [-0.0, 0.0, np.nan, -np.nan]])
def test_sorts_are_stable(dtype, shape, ties):
    rng = np.random.default_rng(0)
    x = rng.permutation(np.prod(shape)).reshape(shape) - 999.5
    if ties:
        x = np.where(rng.random(shape) < 0.3, rng.choice(ties, shape), x)
    with np.errstate(invalid="ignore"):
        x = x.astype(dtype)
    ordered, places = np.empty_like(x), np.empty(shape, np.int64)
    _sorts.sort(ordered, x)
    _sorts.argsort(places, x)
    np.testing.assert_array_equal(places, np.argsort(x, stable=True))
    assert ordered.tobytes() == np.take_along_axis(x, places, 1).tobytes()


@pytest.mark.parametrize("dtype", ["i4", "i8", "u8", "f8"])
def test_argsort_tells_neighbours_apart_beside_the_extremes(dtype):
    info = np.finfo(dtype) if dtype == "f8" else np.iinfo(dtype)
    steps = np.random.default_rng(0).integers(0, 900, (1, 30_000)).astype(dtype)
    x = 1 + steps * info.eps if dtype == "f8" else steps
    x[0, 7], x[0, 9] = info.max, info.min
    places = np.empty(x.shape, np.int64)
    _sorts.argsort(places, x)
    np.testing.assert_array_equal(places, np.argsort(x, stable=True))


@pytest.mark.parametrize("place", [0, 30_000, 69_999])
@pytest.mark.parametrize("ties", [[np.nan], [0.0, -0.0], [-np.inf]])
def test_argpartition_of_a_long_row(place, ties):
    rng, places = np.random.default_rng(0), np.empty((1, 70_000), np.int64)
    x = np.where(rng.random(places.shape) < 0.3, rng.choice(ties, places.shape), rng.normal(size=places.shape))
    _sorts.argpartition(places, x, np.array([place]))
    np.testing.assert_array_equal(np.sort(places[0]), np.arange(x.size))
    sides = np.split(x[0, places[0]], [place, place + 1])
    np.testing.assert_array_equal(np.hstack([*map(np.sort, sides)]), np.sort(x[0]))


def test_long_sorts_need_little_memory_beside_their_results():
    x = np.random.default_rng(0).normal(size=(1, 10**6))
    x[0, ::9], x[0, ::10] = np.nan, -0.0
    ordered, places = np.empty_like(x), np.empty(x.shape, np.int64)
    single = x.astype(np.float32)
    tracemalloc.start()
    try:
        _sorts.sort(ordered, x)
        _sorts.argsort(places, single)
        _sorts.argpartition(places, x, np.array([5]))
        assert tracemalloc.get_traced_memory()[1] < x.nbytes // 16
    finally:
        tracemalloc.stop()
