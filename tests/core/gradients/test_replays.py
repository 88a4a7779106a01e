"""A backward pass that repeats an earlier one is replayed, and one that differs in any way is not mistaken for it."""

import differences
import numpy as np
import pytest

import garray as ga
from garray._gradients import kernels

pytestmark = pytest.mark.usefixtures("simulation")
rng = np.random.default_rng(0)


def test_repeated_gradient_runs_no_step_and_reads_the_new_values(monkeypatch):
    def f(w, x):
        return np.tanh(x @ w).sum()

    for call in range(4):
        if call == 2:
            monkeypatch.setattr(kernels.Step, "__call__", None)
        w, x = rng.normal(size=(3, 2)), rng.normal(size=(5, 3))
        np.testing.assert_allclose(ga.grad(f)(w, ga.asarray(x)), x.T @ (1 - np.tanh(x @ w) ** 2))


@pytest.mark.parametrize(
    "f",
    [
        lambda x, c, k: (x * x * (k + 2.0)).sum(),
        lambda x, c, k: (x[k : k + 3] * c[:3]).sum(),
        lambda x, c, k: (x[:3] * c[k : k + 3]).sum(),
        lambda x, c, k: (lambda pair: (pair[k] * pair[0]).sum())([np.sin(x), np.cos(x)]),
        lambda x, c, k: (x * c).sum() + (x * x * [c, c[::-1].copy()][k]).sum(),
        lambda x, c, k: [np.sin(x).sum(), np.cos(x).sum()][k],
        lambda x, c, k: x[[k, 2, 2]].prod(),
    ],
)
def test_calls_that_differ_in_one_detail_have_their_own_gradients(f):
    x, c = rng.normal(size=(2, 4))
    for k in (0, 0, 0, 1, 1, 1, 0):
        (expected,) = differences.gradient(lambda arrays, k=k: f(*arrays, c, k), [x])
        np.testing.assert_allclose(ga.grad(f)(x, ga.asarray(c), k), expected, 1e-6, 1e-8)


def test_divisors_of_zero_keep_their_signs():
    found = [ga.grad(lambda x, zero: (x / zero).sum())(np.ones(2), zero)[0] for zero in (0.0, 0.0, 0.0, -0.0)]
    assert found == [np.inf, np.inf, np.inf, -np.inf]


def test_replayed_pullback_takes_any_cotangent_and_gives_new_arrays():
    x = rng.normal(size=3)
    _, pullback = ga.vjp(lambda x: (np.sin(x), np.cos(x)), ga.asarray(x))
    weights = rng.normal(size=(4, 3))
    found = [pullback((ga.asarray(g), None) if k < 3 else (None, ga.asarray(g)))[0] for k, g in enumerate(weights)]
    np.testing.assert_allclose(ga.stack(found).get(), weights * [*[np.cos(x)] * 3, -np.sin(x)])


def test_replay_frees_and_fuses_as_the_steps_do():
    x, counts = ga.asarray(rng.normal(size=1000)), []
    for _ in range(4):
        before = ga.stats().launches
        ga.grad(lambda x: (np.sin(x) * np.exp(x)).sum())(x).get()
        counts.append(ga.stats().launches - before)
    assert counts == [1] * 4
