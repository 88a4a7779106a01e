"""What a mask selects and what sets hold, at the sizes where the method changes."""

import numpy as np
import pytest

import garray as ga
from garray_conformance.oracle import agree

WORDS = 2**16
"""From this size on, a mask is kept as bits."""


def chances(shape):
    return np.random.default_rng(0).random(shape, np.float32)


@pytest.mark.parametrize("size", [WORDS + 33, WORDS - 1, WORDS])
def test_long_mask_packs_in_order(size):
    def program(xp, x):
        masks = x < 0.4, x < 0, x >= 0, (x < 0.001)[::-1]
        return [(x[mask], xp.flatnonzero(mask), xp.compress(mask, x[::-1])) for mask in masks]

    agree(program, chances(size))


def test_long_mask_packs_rows_and_other_orders():
    def program(xp, x):
        rows, turned = x[:, 0] < 0.3, x.T < 0.3
        return x[rows], xp.delete(x, rows, 0), x.T[turned], xp.argwhere(turned), xp.count_nonzero(turned, axis=1)

    agree(program, chances((WORDS + 5, 3)))


def test_argwhere_of_several_axes():
    agree(lambda xp, x: [xp.argwhere(y < 0.5) for y in (x, x[:, :1], x[0, 0], x[:0], x + 1)], chances((3, 4, 5)))


def test_delete_of_any_slice():
    slices = [slice(*ends, step) for ends in ((None, None), (2, 9), (9, 2), (-1, 99)) for step in (1, 2, 5, -1, -3, 99)]
    agree(lambda xp, x: [(xp.delete(x, gone, 1), xp.delete(x, gone)) for gone in slices], chances((2, 11)))


@pytest.mark.parametrize(("dtype", "least"), [("i8", -(2**63)), ("i2", -300), ("u4", 2**32 - 9000), ("i8", 2**62)])
def test_isin_among_integers_of_a_narrow_range(dtype, least):
    rng, info = np.random.default_rng(0), np.iinfo(dtype)
    x = rng.integers(least, least + 9000, 2**18, dtype)
    candidates = x[(x > least + 10) & (x < least + 8000)][:5000]
    x[:2] = info.min, info.max
    agree(lambda xp, x, some: (xp.isin(x, some), xp.isin(x[::-1], some, invert=True), xp.isin(x, x)), x, candidates)


def test_sets_of_long_arrays():
    x = np.floor(chances(WORDS + 7) * 40_000)
    x[::1000] = np.nan
    agree(lambda xp, x: (xp.unique(x, True, True, True), xp.intersect1d(x, x[::3]), xp.setdiff1d(x, x[::3])), x)


@pytest.mark.thorough
@pytest.mark.parametrize("parts", [2, 3, 5])
def test_columns_of_a_result_that_no_cache_holds(parts):
    x = chances(2**22 // parts + 1)
    agree(lambda xp, x: xp.column_stack([x, x[::-1], x + 1, -x, x][:parts]), x)


@pytest.mark.parametrize("name", ["add", "maximum", "multiply", "logical_or"])
@pytest.mark.parametrize(("shape", "axis"), [((9000,), 0), ((2, 4200, 3), 1)])
def test_reduceat_of_slices_of_every_length(name, shape, axis):
    x = np.random.default_rng(0).integers(-(2**20), 2**20, shape) | 1
    x = x > 2**20 - 2000 if name == "logical_or" else x
    starts = np.array([0, 1, 64, 65, 65, 192, 130, 4199, 0, 4097, 63, 128, 127, 4160, 5])
    agree(lambda xp, x, starts: getattr(xp, name).reduceat(x, starts, axis), x, starts)


@pytest.mark.parametrize("start", [-1, 100])
def test_reduceat_refuses_a_start_on_the_device_that_is_out_of_range(start):
    sums = ga.add.reduceat(ga.asarray(chances(100)), ga.asarray(np.r_[np.arange(70), start, 3]))
    with pytest.raises(IndexError, match="reduceat"):
        sums.get()
