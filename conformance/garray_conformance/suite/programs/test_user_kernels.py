"""`@garray.kernel`. The oracle is NumPy, or the undecorated function run on NumPy arrays."""

import itertools
import math
from statistics import NormalDist

import numpy as np
import pytest

import garray as ga
from garray.backend import settings


def agree(kernel, *args, over, rtol=0.0):
    mine = [ga.asarray(x) if isinstance(x, np.ndarray) else x for x in args]
    kernel(*mine, over=over)
    with np.errstate(all="ignore"):
        for index in itertools.product(*map(range, over)):
            kernel.__wrapped__(index, *args)
    for got, expected in zip(mine, args):
        if isinstance(expected, np.ndarray):
            np.testing.assert_allclose(got.get(), expected, rtol=rtol) if rtol else same(got, expected)


def same(got, expected):
    np.testing.assert_array_equal(got.get(), expected, strict=True)


def needs(dtype):
    if np.dtype(dtype) not in ga.device().info.dtypes:
        pytest.skip(f"not supported: {np.dtype(dtype)}")


def floats(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


@ga.kernel
def pull(at, nodes, sample, row, col, rate, width):
    x, y = at
    weight = rate * math.exp(-((x - row) ** 2 + (y - col) ** 2) / (2 * width**2))
    for k in range(nodes.shape[2]):
        nodes[x, y, k] += weight * (sample[k] - nodes[x, y, k])


def test_map_of_colours():
    agree(pull, floats(19, 23, 3), floats(3), 4, 7, 0.4, 8.0, over=(19, 23), rtol=1e-5)


def test_new_sizes_views_and_scalars_compile_nothing():
    agree(pull, floats(2, 2, 3), floats(3), 0, 1, 0.5, 1.0, over=(2, 2), rtol=1e-5)
    nodes, samples = floats(4, 9, 12), floats(5, 4)
    mine, my_samples = ga.asarray(nodes), ga.asarray(samples)
    before = ga.stats().compilations
    pull(mine.T[::-2, 1:], my_samples[3, ::-1], 2, 3, 0.1, 2.5, over=(6, 8))
    for index in np.ndindex(6, 8):
        pull.__wrapped__(index, nodes.T[::-2, 1:], samples[3, ::-1], 2, 3, 0.1, 2.5)
    np.testing.assert_allclose(mine.get(), nodes, rtol=1e-5)
    assert ga.stats().compilations == before


def test_zero_dimensional_arrays_are_numbers():
    agree(pull, floats(5, 4, 3), floats(3), np.array(2), np.array(1), 0.4, 2.0, over=(5, 4), rtol=1e-5)


@ga.kernel
def divide(at, a, b, quotient, remainder):
    quotient[at], remainder[at] = a[at] // b[at], a[at] % b[at]


@pytest.mark.parametrize(
    "dtype", ["int32", "float32", *(pytest.param(d, marks=pytest.mark.thorough) for d in ("int8", "int64", "float16"))]
)
def test_division_rounds_down(dtype):
    needs(dtype)
    a, b = (x.astype(dtype) for x in np.meshgrid([-7, -1, 0, 5, 6], [-3, -1, 0, 2]))
    agree(divide, a, b, np.zeros_like(a), np.zeros_like(a), over=a.shape)


@ga.kernel
def control(at, out, step):
    (i,) = at
    n, steps = i, 0
    if i == 3:
        return
    while n > 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
        if steps >= 50:
            break
    a, b = 0, 1
    for k in range(i, -4, step):
        if k % 3 == 0 or 5 < k <= 8:
            continue
        if not k & 1:
            a, b = b, a + b
        else:
            a -= k
        k = 100
    for j in range(9):
        if j * j > i:
            break
    out[i, 0], out[i, 1], out[i, 2], out[i, -1] = steps, a, j, (i % 4 and i % 3) + (i > 2) + (i > 4)


@pytest.mark.parametrize("step", [-1, -3, 2])
def test_branches_and_loops(step):
    agree(control, np.full((30, 4), -1), step, over=(30,))


@ga.kernel
def arithmetic(at, x, small, out, scale):
    (i,) = at
    total = 0
    for k in range(len(x)):
        total += x[k] * scale + 0.1
    out[i, 0] = total * x[i] - x[i - 1] / 3
    out[i, 1] = small[i] + 200
    out[i, 2] = small[i] < i - 5
    out[i, 3] = min(x[i], 0.5, x[-1]) + max(i, 2) + abs(-x[i])
    out[i, 4] = math.floor(-x[i] * 10) + round(i / 2) + int(-2.5 * i) + math.ceil(x[i])
    out[i, 5] = (i << 3 | 5) ^ ~i >> 1
    out[i, 6] = x.size + out.ndim + out.shape[-1] + i**3 + 2**i
    out[i, 7] = math.isnan(x[i] * math.nan) + math.isinf(-math.inf) + math.copysign(1, -0.0)


def test_arithmetic_has_numpys_bits():
    agree(arithmetic, floats(9), np.arange(9, dtype=np.uint8) * 30, np.zeros((9, 8), np.float32), 0.3, over=(9,))


@ga.kernel
def functions(at, x, out):
    v = x[at]
    out[at] = math.sin(v) + math.atan2(v, 2) + math.log1p(v) + math.sqrt(v) + math.erf(v) + v**2.5 + math.pi


@pytest.mark.parametrize(("dtype", "rtol"), [("float32", 1e-5), ("float64", 1e-14)])
def test_mathematics_keeps_the_precision_of_the_arrays(dtype, rtol):
    needs(dtype)
    agree(functions, floats(3, 2, 5).astype(dtype), np.zeros((3, 2, 5), dtype), over=(3, 2, 5), rtol=rtol)


@ga.kernel
def typed(i, out, big):
    wrapped: np.int8 = 100
    wrapped += wrapped
    whole: int = 2.75
    out[0], out[1], out[2], out[3] = wrapped, whole, np.uint8(big + 4), float(big + 1) - big


def test_annotations_casts_and_python_floats():
    out = ga.zeros(4, ga.float32)
    typed(out, 2**24, over=1)
    assert out.tolist() == [-56, 2, 4, settings().precision == 64]


@ga.kernel
def rotate(at, z, out):
    w = z[at] + complex(1, z[at].real) + 2j
    out[at] = w.imag - w.real


def test_complex_numbers():
    needs(np.complex64)
    agree(rotate, floats(6).view(np.complex64), np.zeros(3, np.float32), over=(3,))


@ga.kernel
def tally(i, labels, weights, sums):
    ga.atomic_add(sums, (labels[i], i % 2), weights[i])


@pytest.mark.parametrize(
    "dtype",
    ["int32", "float32", *(pytest.param(d, marks=pytest.mark.thorough) for d in ("int8", "uint64", "complex64"))],
)
def test_atomic_add_loses_nothing(dtype):
    needs(dtype)
    n = 5000
    labels, weights, expected = np.arange(n) % 3 - 1, (np.arange(n) % 7).astype(dtype), np.ones((3, 2), dtype)
    sums = ga.asarray(expected)
    tally(ga.asarray(labels), weights, sums, over=n)
    np.add.at(expected, (labels, np.arange(n) % 2), weights)
    same(sums, expected)


@ga.kernel
def look_up(i, table, places, out):
    out[i] = table[places[i]]


@pytest.mark.parametrize("place", [4, -5, 2**32, -(2**63)])
def test_index_out_of_bounds_names_the_kernel_the_array_and_the_line(place):
    out, line = ga.zeros(3, ga.int64), look_up.__wrapped__.__code__.co_firstlineno + 2
    look_up(ga.arange(10)[3:7], ga.asarray([-1, place, 0]), out, over=3)
    with pytest.raises(IndexError, match=rf"look_up.*`table`.*test_user_kernels.py:{line}\b"):
        out.get()
    assert out.tolist() == [6, 0, 3]


def test_write_out_of_bounds_touches_nothing():
    whole = ga.zeros(6, ga.int64)
    look_up(ga.arange(1, 7), ga.arange(6), whole[1:3], over=6)
    with pytest.raises(IndexError, match="`out`"):
        ga.synchronize()
    assert whole.tolist() == [0, 1, 2, 0, 0, 0]


def test_empty_arrays_and_spaces():
    out = ga.ones(2, ga.int64)
    look_up(ga.arange(0), ga.arange(0), out, over=0)
    assert out.tolist() == [1, 1]
    look_up(ga.arange(0), ga.arange(2), out, over=2)
    with pytest.raises(IndexError, match="`table`"):
        out.get()


@ga.kernel
def faulty(i, x, which):
    k = 0
    while which == 0 and x[k] == 0:
        k += 1
    if which == 1:
        x[0] = i + 2**31
    if which == 2:
        x[0] = 2 ** (i - 1)
    for last in range(0, 0, which - 3):  # noqa: B007
        pass
    x[0] = last


@pytest.mark.parametrize(
    ("which", "error"), list(enumerate([IndexError, OverflowError, ValueError, ValueError, NameError]))
)
def test_a_fault_stops_its_index(which, error):
    x = ga.zeros(5, ga.int32)
    faulty(x, which, over=1)
    with pytest.raises(error, match="kernel faulty"):
        x.get()
    assert not x.get().any()


@ga.kernel
def twice(i, a, b):
    a[i] += 1
    b[i] = b[i] * 2 + a[i]


def test_arguments_may_share_memory():
    x = ga.arange(6)
    twice(x, x, over=6)
    twice(x[:3], x[:2:-1], over=3)
    assert x.tolist() == [4, 7, 10, 34, 37, 40]


@pytest.mark.parametrize("order", list(itertools.permutations(range(4)))[::5])
def test_call_takes_its_place_among_other_work(order):
    def program(xp, call):
        a, b = xp.arange(4) * 3, xp.arange(4) + 1
        before = b * 10
        call(a, b)
        after = a + b
        b[1:] += 5
        call(b, a)
        return before, after, a, b

    mine = program(ga, lambda *args: twice(*args, over=4))
    expected = program(np, lambda *args: [twice.__wrapped__(i, *args) for i in range(4)])
    for place in order:
        same(mine[place], expected[place])


def test_only_a_device_that_can_do_neither_counts_a_fallback():
    device, a, b = ga.device(), ga.arange(3), ga.arange(3)
    before = ga.stats().host_fallbacks
    twice(a, b, over=3)
    assert b.tolist() == [1, 4, 7]
    assert ga.stats().host_fallbacks - before == (
        not device.info.simulated and not device._implementation.runs_procedures
    )


# Helpers, NumPy's functions and small arrays

LIMITS = 0.25, 0.75


def first_above(row, limit=LIMITS[1], start=0):
    for k in range(start, len(row)):
        while True:
            if row[k] > limit:
                return k, row[k]
            break
    return -1, 0


def bump(row, place):
    row[place] += 1
    return row[place]


def applied_twice(function, x, scale=None):
    if scale is None:
        scale = 2
    return function(function(x)) * scale


def halved(x):
    x /= 2
    return x


@ga.kernel
def searching(at, x, out):
    (i,) = at
    for turn in range(3):
        place, found = first_above(x[i], start=turn)
        out[i, turn] = place + found + first_above(x[i], LIMITS[0])[0]
    value = x[i, 0]
    out[i, 3] = applied_twice(halved, value) + applied_twice(abs, -value, scale=i) + value
    out[i, 4] = x[i, 1] - bump(x[i], 1) + (i % 2 and bump(x[i], 2))


def test_helpers_return_from_anywhere_and_keep_pythons_order():
    agree(searching, floats(40, 4), np.zeros((40, 5), np.float32), over=(40,), rtol=1e-6)


@ga.kernel
def numpys(at, x, small, out):
    (i,) = at
    out[i, 0] = np.exp(x[i]) + np.hypot(x[i], 2) + np.logaddexp(x[i], 1) + np.sqrt(2)
    out[i, 1] = np.minimum(small[i], 100) + np.square(small[i])
    out[i, 2] = np.clip(small[i], -i, 100 + 30 * i) + np.clip(x[i], 0.2, None)
    out[i, 3] = np.where(x[i] > 0.5, x[i], -1) + np.floor(x[i] * 10) + np.sign(i - 3)


def test_numpys_functions_of_numbers():
    agree(numpys, floats(9), np.arange(9, dtype=np.uint8) * 30, np.zeros((9, 4), np.float32), over=(9,), rtol=1e-5)


def doubled(v):
    v *= 2


@ga.kernel
def vectors(at, points, picks, out):
    (i,) = at
    counts = np.zeros((2, 3), np.int32)
    for k in range(picks.shape[1]):
        counts[k % 2, picks[i, k]] += 1
    doubled(counts[i % 2])
    p, turned = points[i], points[i, ::-1].copy()
    turned[1:] = turned[:-1]
    p += counts[0] - counts[-1]
    out[i, :3] = np.cross(p, turned) + np.maximum(p, [0, 1, 2])
    out[i, 3:5] = counts @ turned
    out[i, 5] = np.linalg.norm(p) + np.dot(p, turned) + counts.sum() + turned[picks[i, 0]] + (p > 1).any()


def test_small_arrays_and_rows():
    picks = np.random.default_rng(1).integers(-3, 3, (20, 7))
    agree(vectors, floats(20, 3) + 20, picks, np.zeros((20, 6), np.float32), over=(20,), rtol=1e-5)


def element(v, k):
    return v[k]


@ga.kernel
def pick(i, places, out):
    out[i] = element(np.array([10, 20, 30]), places[i])


@pytest.mark.parametrize("place", [3, -4, 2**32])
def test_index_out_of_a_local_array_names_the_helper_and_its_line(place):
    out, line = ga.zeros(3, ga.int64), element.__code__.co_firstlineno + 1
    pick(ga.asarray([-1, place, 0]), out, over=3)
    with pytest.raises(IndexError, match=rf"pick, in element.*test_user_kernels.py:{line}\b"):
        out.get()
    assert out.tolist() == [30, 0, 10]


def gravity(state):
    position, velocity = state[:2], state[2:]
    ax, ay = -position / np.linalg.norm(position) ** 3
    return np.array([*velocity, ax, ay])


def rk4(slope, y, dt):
    k1 = slope(y)
    k2 = slope(y + dt / 2 * k1)
    k3 = slope(y + dt / 2 * k2)
    k4 = slope(y + dt * k3)
    return y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


@ga.kernel
def orbit(at, states, dt, steps):
    y = states[at]
    for _ in range(steps):
        y = rk4(gravity, y, dt)
    states[at] = y


@pytest.mark.parametrize(("dtype", "rtol"), [("float32", 1e-4), ("float64", 1e-12)])
def test_particles_follow_their_orbits(dtype, rtol):
    needs(dtype)

    def circling(time):
        radius = np.linspace(1, 2, 5)
        angle, speed = time * radius**-1.5, radius**-0.5
        return np.stack(
            [radius * np.cos(angle), radius * np.sin(angle), -speed * np.sin(angle), speed * np.cos(angle)], 1
        )

    states = circling(0).astype(dtype)
    agree(orbit, states, 0.05, 20, over=(5,), rtol=rtol)
    np.testing.assert_allclose(states, circling(1), atol=1e-5)


# Random streams


@ga.kernel
def draw(at, rng, reals, wholes):
    reals[at][0] = rng.random()
    reals[at][1] = rng.normal(3, scale=2)
    reals[at][2] = rng.uniform(-1, 1 + at[0])
    reals[at][3:] = rng.exponential(0.5, size=2)
    wholes[at] = rng.integers(-5, 1000)


@pytest.mark.parametrize(("dtype", "rtol"), [("float32", 1e-5), ("float64", 1e-13)])
def test_each_index_draws_from_its_own_counter_and_successive_keys(dtype, rtol):
    needs(dtype := "float64" if settings().precision == 64 else dtype)
    shape, rng, zero = (3, 7), ga.random.default_rng(5), ga.zeros(1, dtype)
    for _ in range(2):
        start = rng.bit_generator.state

        def after(words, start=start):
            twin = ga.random.default_rng(0)
            twin.bit_generator.state = start | {"state": start["state"] | {"key": start["state"]["key"] + words}}
            return twin

        reals, wholes = ga.zeros((*shape, 5), dtype), ga.zeros(shape, ga.int64)
        draw(rng, reals, wholes, over=shape)
        used = 2 + (dtype == "float64")  # a normal takes two floats
        expected = [
            after(1).normal(zero + 3, 2, shape),
            after(used).uniform(zero - 1, ga.arange(1, 4, dtype=dtype)[:, None], shape),
            after(used + 1).exponential(zero + 0.5, shape),
            after(used + 2).exponential(zero + 0.5, shape),
        ]
        same(reals[..., 0], (twin := after(0)).random(shape, dtype).get())
        np.testing.assert_allclose(reals[..., 1:].get(), ga.stack(expected, -1).get(), rtol=rtol, atol=rtol)
        same(wholes, after(used + 3).integers(-5, 1000, shape).get())
        assert rng.bit_generator.state == twin.bit_generator.state


def growth(rng, rate, volatility, dt):
    return np.exp((rate - volatility**2 / 2) * dt + volatility * math.sqrt(dt) * rng.normal())


@ga.kernel
def paths(i, rng, prices, rate, volatility, steps):
    price = 100.0
    for _ in range(steps):
        price *= growth(rng, rate, volatility, 1 / steps)
    prices[i] = price


def test_monte_carlo_paths_give_the_price_of_black_and_scholes():
    count = 200_000 if ga.device()._implementation.runs_procedures else 1000  # otherwise each path runs as Python
    rate, volatility = 0.05, 0.2
    rng, prices = ga.random.default_rng(0), ga.zeros((2, count), ga.float32)
    for half in prices:
        paths(rng, half, rate, volatility, 4, over=count)
    d1, phi = rate / volatility + volatility / 2, NormalDist().cdf
    exact = 100 * (phi(d1) - math.exp(-rate) * phi(d1 - volatility))
    ends = prices.get().astype(float)
    payoffs, logs = math.exp(-rate) * np.maximum(ends - 100, 0), np.log(ends)
    assert abs(payoffs.mean() - exact) < 4 * payoffs.std() / math.sqrt(payoffs.size)
    assert abs(logs.std() / volatility - 1) < 4 / math.sqrt(2 * logs.size)  # the steps are independent
    for a, b in ((logs[0], logs[1]), (logs[0, 1:], logs[0, :-1])):  # and so are the calls, and the indices
        assert abs(np.corrcoef(a, b)[0, 1]) < 4 / math.sqrt(count)
