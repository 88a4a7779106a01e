"""Functions composed from the primitives stay on the device, and fuse."""

import dataclasses

import numpy as np
import pytest

import garray as ga
from garray._record.tapes import tape_of

HOST = np.linspace(-2, 2, 60, dtype=np.float32).reshape(6, 10)


def spent(function):
    """What `function` of a resident array adds to the counters, by name."""
    x = ga.asarray(HOST)
    ga.synchronize()
    before = ga.stats()
    result = function(x)
    ga.synchronize()
    after = ga.stats()
    del result
    return {name: getattr(after, name) - getattr(before, name) for name in ("launches", "bytes_downloaded")}


@pytest.mark.parametrize(
    "function",
    [
        lambda x: ga.logistic(ga.clip(x, -1, 1)) * ga.round(x, 2),
        lambda x: ga.sum(ga.where(x > 0, x**2, ga.logaddexp(x, 0)), axis=1),
        lambda x: ga.mean(ga.square(x), axis=1),
        lambda x: ga.nansum(x, axis=1),
        lambda x: ga.convolve(x[0], x[1, :3], "valid"),
    ],
)
def test_one_launch(simulation, function):
    assert spent(function)["launches"] == 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x: ga.nanquantile(x, [0.1, 0.5], axis=1),
        lambda x: ga.median(x),
        lambda x: ga.histogram(x, weights=x),
        lambda x: ga.corrcoef(x),
        lambda x: ga.interp(x, x[0], x[1]),
        lambda x: ga.gradient(x, x[:, 0], x[0]),
        lambda x: ga.hypot.reduce(x),
    ],
)
def test_nothing_is_read(simulation, function):
    assert spent(function)["bytes_downloaded"] == 0


def test_a_quantile_finds_its_element_in_a_row_longer_than_float32_counts(simulation):
    n = 2**24 + 4
    x = ga.where(ga.arange(n) < n - 3, 0.0, 1.0)
    q = (n - 3.25) / (n - 1)
    assert float(ga.nanquantile(x, q)) == pytest.approx(0.75, abs=1e-6)


@pytest.fixture
def without_doubles(simulation, monkeypatch):
    device = simulation._implementation
    doubles = {np.dtype(np.float64), np.dtype(np.complex128)}
    monkeypatch.setattr(device, "info", dataclasses.replace(device.info, dtypes=device.info.dtypes - doubles))


@pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")
@pytest.mark.parametrize(
    "program",
    [
        lambda xp: xp.percentile(xp.arange(101), xp.arange(101), method="lower"),
        lambda xp: xp.nanpercentile(xp.arange(101.0), xp.array([25, 50])),
        lambda xp: xp.interp(1700000007.5, xp.array([1700000000, 1700000060]), xp.array([0, 1])),
        lambda xp: xp.interp(0.25, xp.arange(2), [0, 1]),
        lambda xp: xp.isin(xp.array([2**24, 2**24 + 1]), [2**24 + 1, 0.5]),
        lambda xp: xp.searchsorted(xp.array([1700000000, 1700000060]), [1700000007.5, 1700000060.5]),
        lambda xp: xp.array([1700000000, 1700000060]) < [1700000000.5, 1700000059.5],
        lambda xp: xp.median(xp.array([2**23, 2**23 - 1])),
        lambda xp: xp.array([2**24, 2**24 + 1]) < np.float64(2**24 + 0.5),
    ],
)
def test_integer_work_keeps_its_digits_without_float64(without_doubles, program):
    np.testing.assert_array_equal(ga.asnumpy(program(ga)), program(np))


@pytest.mark.parametrize(
    "program",
    [
        lambda: ga.loadtxt(["20240305"]),
        lambda: ga.median(ga.arange(100) + 1700000001),
        lambda: ga.percentile(ga.array([1700000001, 1700000003]), [10, 50]),
        lambda: ga.ones(100) * np.float64(2),
        lambda: ga.array([1e300]),
        lambda: ga.array([20240305.0]),
    ],
)
def test_digits_that_need_float64_are_refused_without_it(without_doubles, program):
    tape_of(None).recipes.clear()  # they were made while the device had it
    with pytest.raises(TypeError, match="float64"):
        program().get()


@pytest.mark.parametrize(
    ("program", "routines"),
    [
        (ga.median, {"partition"}),
        (lambda x: ga.argpartition(x, 7), {"argpartition"}),
        (lambda x: ga.histogram(x, weights=x), set()),
        (lambda x: ga.correlate(x, x, "full"), {"convolve"}),
        (lambda x: ga.polyfit(x, x, 1), {"linalg.svd", "matmul"}),
    ],
)
def test_no_sort_and_no_host_where_less_will_do(simulation, program, routines):
    x, fallbacks = ga.asarray(np.linspace(0, 1, 3000)), ga.stats().host_fallbacks
    with ga.profile() as profile:
        result = program(x)
    del result
    assert {kernel.kind for kernel in profile.kernels} - {"map", "reduce", "scatter"} == routines
    assert ga.stats().host_fallbacks == fallbacks
