"""`stop_gradient`, `custom_vjp` and `checkpoint`, and what a gradient costs."""

import functools
import math

import numpy as np
import pytest

import garray as ga
from garray_conformance.bench.catalogue import CATALOGUE
from garray_conformance.bench.libraries import Garray, Library
from garray_conformance.bench.reference import disagreement, expected_results, make_inputs

pytestmark = pytest.mark.usefixtures("simulation")
equal, close = np.testing.assert_array_equal, np.testing.assert_allclose


def test_stop_gradient_holds_at_every_order_and_takes_trees():
    def f(x):
        return x * x * ga.stop_gradient({"x": [x], "other": "text"})["x"][0]

    assert (f(3.0), ga.grad(f)(3.0), ga.grad(ga.grad(f))(3.0)) == (27, 18, 6)


@ga.custom_vjp
def sine_on_the_host(x):
    return ga.asarray(np.sin(x.get()))


sine_on_the_host.defvjp(lambda x: (sine_on_the_host(x), x), lambda x, g: (g * ga.cos(x),))


def test_custom_rule_serves_at_every_order_and_inside_a_checkpoint():
    def f(x):
        y = sine_on_the_host(x * 2)
        return (y * y).sum()

    x = np.array([0.3, 0.4])
    for function in (f, ga.checkpoint(f)):
        close(ga.grad(function)(x), 2 * np.sin(4 * x))
        close(ga.grad(lambda x, f=function: ga.grad(f)(x).sum())(x), 8 * np.cos(4 * x))


@ga.kernel
def scale(i, x, factor, out):
    out[i] = factor * x[i]


def test_custom_rule_serves_for_a_kernel(device):
    @functools.partial(ga.custom_vjp, nondiff_argnums=(1,))
    def scaled(x, factor=3.0):
        out = ga.empty_like(x)
        scale(x, factor, out, over=len(x))
        return out

    scaled.defvjp(lambda x, factor: (scaled(x, factor), None), lambda factor, _, g: (scaled(g, factor),))
    equal(ga.vjp(scaled, ga.ones(2))[1](ga.asarray([1.0, 2.0]))[0], [3, 6])


def test_custom_rule_takes_trees_and_views_and_keeps_its_residuals_from_writes():
    both = ga.custom_vjp(lambda p, c: (p["a"] * c, p["a"] + p["b"]))
    both.defvjp(lambda p, c: (both(p, c), c), lambda c, g: ({"b": None, "a": g[0] * c + g[1]}, None))

    def f(x):
        c = ga.full((2, 2), 3.0)
        product, _ = both({"a": ga.broadcast_to(x[::-1], (2, 2)), "b": x}, c)
        c[...] = 0
        return product[:, 0].sum()

    equal(ga.grad(f)(ga.ones(2)), [0, 6])


@pytest.mark.parametrize(
    ("forward", "backward", "message"),
    [
        (lambda x, outer: (x * outer, None), lambda _, g: (g,), "not among its arguments"),
        (lambda x, outer: (ga.negative(x, out=x), None), lambda _, g: (g,), "write to no argument"),
        (lambda x, outer: (x, None), lambda _, g: g, "must have a tuple of 1"),
        (lambda x, outer: (x, None), lambda _, g: (g[:1],), "shape"),
    ],
)
def test_wrong_custom_rule_is_explained(forward, backward, message):
    def f(outer):
        function = ga.custom_vjp(lambda x: x)
        function.defvjp(lambda x: forward(x, outer), backward)
        return function(outer).sum()

    with pytest.raises((TypeError, ValueError), match=message):
        ga.grad(f)(ga.ones(2))


def test_checkpoint_calls_its_function_once_and_draws_the_same_numbers():
    rng, draws = ga.random.default_rng(0), []

    @ga.checkpoint
    def noisy(x):
        noise = rng.standard_normal(5)
        draws.append(noise.get())
        return x * noise * ga.stop_gradient(x)

    _, pullback = ga.vjp(lambda x: noisy(ga.checkpoint(noisy)(x)), ga.ones(5))
    for _ in range(2):
        close(pullback(ga.ones(5))[0], draws[0] ** 2 * draws[1], 1e-6)
    assert len(draws) == 2


def test_gradient_inside_a_checkpoint_is_differentiated():
    step = ga.checkpoint(lambda x: x - 0.5 * ga.grad(lambda y: (y**3).sum())(x))
    close(ga.grad(lambda x: step(x).sum())(np.array([1.0, 2.0])), [-2, -5])


def simulated(rate, steps, chunk, wrap):
    u, trace = ga.sin(ga.arange(len(rate) + 2, dtype=rate.dtype)), ga.empty(steps)

    @wrap
    def advance(start):
        for step in range(start, min(steps, start + chunk)):
            u[1:-1] += rate * (u[:-2] + u[2:] - 2 * u[1:-1])
            trace[step] = u[5]

    for start in range(0, steps, chunk):
        advance(start)
    return (u * u).sum() + trace.sum()


def gradient_and_peak(*arguments):
    rate, found = ga.asarray(np.full(4000, 0.01, np.float32)), []
    peak = Garray.peak_bytes(Library(), lambda: found.append(ga.grad(simulated)(rate, *arguments).get()))
    return found[0], peak


def test_ten_times_the_steps_take_at_most_four_times_the_memory():
    (_, short), (gradient, long) = (gradient_and_peak(n, round(math.sqrt(n)), ga.checkpoint) for n in (64, 640))
    expected, whole = gradient_and_peak(640, 640, lambda f: f)
    close(gradient, expected, 1e-4, 1e-6)
    assert long <= 4 * short
    assert long <= whole / 5


def test_loop_that_fills_an_array_keeps_only_its_rows():
    def f(x):
        y = ga.zeros((100, len(x)))
        y[0] = x
        for n in range(99):
            y[n + 1] = ga.sin(y[n])
        return y[-1].sum()

    x = ga.asarray(np.ones(1000, np.float32))
    assert Garray.peak_bytes(Library(), lambda: ga.grad(f)(x).get()) < 4 * 100 * x.nbytes


def test_gradient_of_an_elementwise_loss_is_one_kernel():
    x = ga.asarray(np.linspace(0, 1, 1000))
    launches = ga.stats().launches
    ga.grad(lambda x: ga.mean(ga.log1p(ga.exp(x)) * ga.sin(x)))(x).get()
    assert ga.stats().launches == launches + 1


@pytest.mark.parametrize(
    "stencil", [lambda u: u[:-4] + u[1:-3] + u[3:-1] + u[4:], lambda u: sum(ga.roll(u, k) for k in (-2, -1, 1, 2))]
)
def test_gradient_of_a_stencil_is_a_stencil(stencil):
    value, pullback = ga.vjp(stencil, ga.asarray(np.ones(1000)))
    weights = ga.asarray(np.ones(value.shape))
    ga.flush()
    launches = ga.stats().launches
    assert pullback(weights)[0].get()[500] == 4
    assert ga.stats().launches <= launches + 3


@pytest.mark.parametrize("name", [name for name in CATALOGUE if CATALOGUE[name].group == "gradients"])
def test_task_of_the_benchmark_agrees_with_its_gradient_by_hand(name):
    workload = CATALOGUE[name]
    inputs = make_inputs(workload, 1 / 512)
    results = workload.run(ga, *map(ga.asarray, inputs))
    assert disagreement(workload, tuple(map(ga.asnumpy, results)), expected_results(workload, inputs)) is None


def test_checkpoint_keeps_a_small_array_that_the_host_knows():
    def f(x):
        k = ga.asarray([2.0, 3.0], float)
        ga.checkpoint(lambda: (k.__imul__(x), k.__imul__(k)))()
        return k.sum()

    np.testing.assert_allclose(ga.grad(f)(np.ones(2)), [8, 18])
