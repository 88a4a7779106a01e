"""Functions composed from the primitives stay on the device, and fuse."""

import numpy as np
import pytest

import garray as ga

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
