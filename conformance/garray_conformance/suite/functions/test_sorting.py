"""Sorting, searching, selecting by index and sets."""

import numpy as np
import pytest

import garray as ga
from garray_conformance.oracle import agree
from garray_conformance.suite.functions.cases import INPUTS, each, same_effect, same_error, same_result


@each(
    lambda xp, nans, m: (xp.sort(nans), xp.sort(m), xp.sort(m, 0), xp.sort(m, None)),
    lambda xp, nans, m: (xp.argsort(nans, stable=True), m.argsort(0, "stable")),
    lambda xp, none, zero_d: (xp.sort(none), xp.argsort(none, 0), xp.argsort(zero_d)),
    lambda xp, v, i: (xp.sort_complex(v), xp.sort_complex(i.astype(xp.int8))),
    lambda xp, v: xp.lexsort((-v, v % 3)),
    lambda xp, v: (xp.partition(v, 2)[2], v[xp.argpartition(v, [1, -1])][[1, -1]]),
    lambda xp, nans, v: [xp.searchsorted(xp.sort(nans), x, side) for side in ("left", "right") for x in (nans, v, 1)],
    lambda xp, v: (v.searchsorted(v, sorter=v.argsort()), xp.searchsorted(v[:0], v)),
    lambda xp, m, nans, none: (xp.nonzero(m), nans.nonzero(), xp.flatnonzero(m), xp.nonzero(none)),
    lambda xp, m, zero_d: (xp.argwhere(m), xp.argwhere(zero_d)),
    lambda xp, m, i: (xp.take(m, i), m.take(i, 0), xp.take(m, [[-1]], 1), xp.take(m, 5), xp.take(m, [])),
    lambda xp, v, i: (v.take(i * 9 - 3, mode="wrap"), v.take(i * 9 - 3, mode="clip")),
    lambda xp, m: (xp.take_along_axis(m, m.argsort(1), 1), xp.take_along_axis(m, np.array([[-1]]), 0)),
    lambda xp, m: (xp.compress([0, 1], m, 0), m.compress(m[0] > 0, 1), xp.extract(m > 1, m)),
    lambda xp, i, v: (xp.choose(i, [v, -v, 9]), i.choose([v, -v], mode="wrap"), xp.choose([1, 0], v)),
    lambda xp, v: xp.select([v > 2, v > -1], [v, -v], 42),
    lambda xp, nans: (xp.unique(nans), xp.unique(nans, True, True, True), xp.unique(nans, equal_nan=False)),
    lambda xp, m, none, zero_d: [xp.unique(x, True, True, True) for x in (m, none, zero_d)],
    lambda xp, i: (xp.unique(i.reshape(3, 2) // 2, True, True, True, 0), xp.unique(i.reshape(2, 3), axis=1)),
    lambda xp, v: (xp.unique_all(v), xp.unique_counts(v), xp.unique_inverse(v), xp.sort(xp.unique_values(v))),
    lambda xp, m, nans: (xp.isin(m, [1, 7]), xp.isin(nans, nans, invert=True), xp.isin(m, m[:0]), xp.isin(5, m)),
    lambda xp, m, nans: (xp.isin(m, xp.tile(nans, 6)), xp.isin(nans, xp.tile(m, 3))),
    lambda xp, v, m: (xp.intersect1d(v, m), xp.intersect1d(v, m, return_indices=True), xp.union1d(v, m)),
    lambda xp, v, m: (xp.setdiff1d(v, m), xp.setxor1d(v, m)),
)
def test_result(program):
    same_result(program)


@each(
    lambda xp, m: m.sort(0),
    lambda xp, v, i: xp.put(v, i, [10, 20, 30, 40]),
    lambda xp, m: m.T.put([1, -1], 50),
    lambda xp, v: xp.put(v, [9, -9], [1, 2], mode="clip"),
    lambda xp, m: xp.put_along_axis(m, m.argmax(1, keepdims=True), 99, 1),
    lambda xp, m: xp.putmask(m, m > 1, [10, 20, 30, 40, 50]),
    lambda xp, m: xp.place(m, m > 1, [10, 20]),
    lambda xp, m: xp.copyto(m, m[0], where=m > 1),
    lambda xp, v: xp.copyto(v[1:], v[:-1]),
    lambda xp, i: xp.copyto(i, 2.5, "unsafe"),
)
def test_effect(program):
    same_effect(program)


@each(
    lambda xp, v: xp.sort(v, 1),
    lambda xp, v: xp.sort(v, kind="bogo"),
    lambda xp, v: xp.partition(v, 6),
    lambda xp, v: xp.searchsorted(v, 1, "middle"),
    lambda xp, zero_d: xp.nonzero(zero_d),
    lambda xp, v: xp.take(v, [6]),
    lambda xp, v, i: xp.take(v, i + 5).tolist(),
    lambda xp, v: xp.take(v, v),
    lambda xp, m, i: xp.take_along_axis(m, i, 0),
    lambda xp, v: xp.put(v, [6], 0),
    lambda xp, i, v: xp.choose(i, [v, v]).tolist(),
    lambda xp, v: xp.select([v], [v]),
    lambda xp, i, v: xp.copyto(i, v),
    lambda xp, i: xp.copyto(i, 2.5),
    lambda xp, v: xp.place(v, v > 0, []),
    lambda xp, v: xp.putmask(v, [True], 0),
)
def test_error(program):
    same_error(program)


def test_descending_sort_is_stable_with_nan_last():
    x = ga.asarray(INPUTS["nans"])
    assert ga.argsort(x, descending=True).tolist() == [0, 3, 5, 2, 1, 4]
    np.testing.assert_array_equal(ga.sort(x, descending=True).get(), [1, 1, 0, -np.inf, np.nan, np.nan])


@pytest.mark.parametrize("side", ["left", "right"])
def test_search_between_integers_and_floats_is_exact(side):
    integers = 2**24 + np.arange(-2, 5)
    floats = np.array([-np.inf, 0.5, 2**24, 2**24 + 2, 2**24 + 4, 1e30, np.nan], np.float32)
    agree(lambda xp, a, b: (xp.searchsorted(a, b, side), xp.searchsorted(b, a, side)), integers, floats)
    agree(lambda xp, a: xp.searchsorted(a, 2**24 + 1.5, side), integers)


@pytest.mark.parametrize("axis", [0, 1, None])
def test_partition_of_long_lines(axis):
    x = np.random.default_rng(0).permutation(300 * 270).reshape(300, 270).astype(np.float32)

    def program(xp, x):
        values = xp.partition(x, [-1, 100], axis), xp.take_along_axis(x, xp.argpartition(x, 100, axis), axis)
        return [xp.sort(side, axis or 0) for each in values for side in xp.split(each, [100, 101], axis or 0)]

    agree(program, x)
