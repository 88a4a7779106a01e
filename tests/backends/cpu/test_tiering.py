"""Tiered compilation: NumPy runs a kernel until it is worth compiling, and nobody can tell from the values."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal as same

import garray as ga
from garray_conformance.suite.programs.harness import conditions

pytestmark = pytest.mark.parametrize("cold_device", ["cpu"], indirect=True)
HOST = np.random.default_rng(0).normal(size=1000)


def compilations(function, earned):
    before = ga.stats().compilations
    with conditions(earned=earned):
        return function().get(), ga.stats().compilations - before


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_short_work_compiles_nothing_and_has_the_compiled_bits(cold_device, dtype):
    x = ga.asarray(HOST.astype(dtype))
    early, count = compilations(lambda: ga.sqrt(abs(x)) * 3 / (x + 0.1), 10**9)
    late, later_count = compilations(lambda: ga.sqrt(abs(x)) * 3 / (x + 0.1), 0)
    assert (count, later_count) == (0, 1)
    same(early, late)


@pytest.mark.parametrize("function", [ga.sum, ga.exp, ga.tanh, ga.log, ga.sin, lambda x: x**x])
def test_what_rounds_by_its_code_has_the_same_bits_early_and_late(cold_device, function):
    x = ga.asarray(abs(HOST))
    same(compilations(lambda: function(x), 10**9)[0], compilations(lambda: function(x), 0)[0])


def extremes(dtype):
    """Every pair of awkward numbers. The count is odd, so that loops have a vector part and a tail."""
    sizes = [0, 0.5, 1, 3, 200, 300, 7e4, 2.0**31, 3e9, 5e9, 2.0**63, 1e19, 2.0**64, 1e30, 1e-42, np.inf]
    with np.errstate(all="ignore"):
        values = np.array([*sizes, *np.negative(sizes), np.nan]).astype(dtype)
    return [ga.asarray(side.ravel()) for side in np.meshgrid(values, values)]


def assert_same_early_and_late(function):
    def results(earned):
        with conditions(earned=earned):
            arrays = function()
            ga.flush()
            return [(x[x == x].tobytes(), (x == x).tobytes()) for x in map(ga.asnumpy, arrays)]  # any NaN will do

    assert results(10**12) == results(0)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_cast_out_of_range_has_the_same_bits_early_and_late(cold_device, dtype):
    x, _ = extremes(dtype)
    assert_same_early_and_late(lambda: [x.astype(target) for target in ("i1", "i2", "i4", "i8", "u1", "u2", "u4")])
    assert_same_early_and_late(lambda: [x.astype("u8")])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_choice_between_zeros_is_the_same_early_and_late(cold_device, dtype):
    x, y = extremes(dtype)
    zeros = ga.asarray(np.copysign(0, HOST).astype(dtype).reshape(10, 100))
    assert_same_early_and_late(lambda: [f(x, y) for f in (ga.minimum, ga.maximum, ga.fmin, ga.fmax)])
    assert_same_early_and_late(lambda: [zeros.max(1), zeros.min(1)])


def test_kernel_on_disk_is_taken_up_long_before_it_would_be_compiled(cold_device):
    x = ga.asarray(HOST)
    device = x._tape.device
    compilations(lambda: x * 3 + 1, 0)
    device._handles.clear()
    device._tiers._spent.clear()
    before, loaded = ga.stats().compilations, []
    with conditions(earned=10**7):
        for _ in range(50):
            same((x * 3 + 1).get(), HOST * 3 + 1)
            loaded.append(len(device._handles))
    assert (loaded[0], loaded[-1], ga.stats().compilations) == (0, 1, before)
