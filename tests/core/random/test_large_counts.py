"""Discrete distributions keep every digit of a count at either precision."""

import numpy as np
import pytest

import garray as ga

N = 4000
DRAWS = {
    "poisson": lambda xp, rng: rng.poisson(1e17, N),
    "poisson of integers": lambda xp, rng: rng.poisson(xp.full(N, 10**17 + 1)),
    "binomial": lambda xp, rng: rng.binomial(10**16 + 1, 0.3, N),
    "binomial of integers": lambda xp, rng: rng.binomial(xp.full(N, 10**16 + 1), 0.3),
    "binomial that seldom fails": lambda xp, rng: rng.binomial(10**9, 1 - 4e-9, N),
    "negative binomial": lambda xp, rng: rng.negative_binomial(10**16, 0.3, N),
    "negative binomial that seldom fails": lambda xp, rng: rng.negative_binomial(10**9, 1 - 4e-9, N),
    "multinomial": lambda xp, rng: rng.multinomial(10**16 + 1, [0.3, 0.6, 0.1], N)[:, 0],
    "logseries": lambda xp, rng: rng.logseries(1 - 1e-10, N),
    "geometric": lambda xp, rng: rng.geometric(1e-12, N),
    "geometric of an array": lambda xp, rng: rng.geometric(xp.full(N, 1e-9)),
    "zipf": lambda xp, rng: rng.zipf(1.05, N),
}
LIMITS = {
    "poisson": (10**17, 1e17),
    "binomial": (3 * 10**15, 2.1e15),
    "multinomial": (3 * 10**15, 2.1e15),
    "negative binomial": (7 * 10**16 // 3, 7e15 / 0.09),
}


def distance(a, b):
    """Kolmogorov and Smirnov's, on the integers themselves."""
    points = np.concatenate([a, b])
    return abs(np.searchsorted(np.sort(a), points, "right") - np.searchsorted(np.sort(b), points, "right")).max() / N


@pytest.mark.parametrize("name", DRAWS)
def test_law_is_numpys_and_the_last_digits_vary(simulation, name):
    ours, numpys = (np.asarray(DRAWS[name](xp, xp.random.default_rng(0))) for xp in (ga, np))
    if ours.min() > 2**50:  # NumPy's own rejection test has lost its digits here, so the law is the normal limit
        mean, variance = LIMITS[name.split(" of ")[0]]
        numpys = mean + np.random.default_rng(0).normal(0, variance**0.5, N).astype(np.int64)
    assert distance(ours, numpys) < 0.045
    large = ours[(ours > 2**24) & (ours < 2**52)]
    if len(large) > 500 and large.std() > 100:
        assert np.bincount(large % 4, minlength=4).min() > len(large) / 5
