"""`garray.random`: the bits against the scalar table's Philox, and each distribution against NumPy's samples."""

import itertools
import math

import numpy as np
import pytest

import garray as ga
from garray._record.tapes import tape_of
from garray.backend import SCALAR_OPS, settings
from garray_conformance.oracle import require

COUNT = 20_000
thorough = pytest.mark.thorough


def same_law(actual, expected):
    """Kolmogorov and Smirnov's test of two samples, which a right sampler fails for one seed in 10,000."""
    actual, expected = np.sort(ga.asnumpy(actual), None), np.sort(expected, None)
    expected = expected.astype(actual.dtype)
    if actual.dtype == np.float32 and not ga.device().info.subnormals:
        actual, expected = (np.where(abs(x) < np.finfo(x.dtype).smallest_normal, 0, x) for x in (actual, expected))
    points = np.concatenate([actual, expected])
    ours, theirs = (np.searchsorted(x, points, "right") / x.size for x in (actual, expected))
    assert abs(ours - theirs).max() < 2.23 * math.sqrt(1 / actual.size + 1 / expected.size)


def generators():
    return ga.random.default_rng(7), np.random.default_rng(7)


@pytest.fixture
def forget():
    """Makes the device work out anew how to draw: now, when it is called, and after the test."""
    clear = tape_of(None).recipes.calls.clear
    clear()
    yield clear
    clear()


def wider(*cases):
    return [pytest.param(*case, marks=thorough) for case in cases]


def test_philox_gives_the_published_answer():
    """Random123's vector for Philox4x32-10 at counter 0 and key 0 is 6627e8d5 e169c58d bc57ac4c 9b00dbd8."""
    state = ga.random.RandomState()
    state.set_state(("Philox4x32-10", 0, 0))
    assert np.frombuffer(state.bytes(8), "<u4").tolist() == [0x6627E8D5, 0xE169C58D]


def test_random_integers_includes_both_ends():
    same_law(ga.random.RandomState(7).random_integers(6, size=COUNT), np.random.default_rng(7).integers(1, 7, COUNT))


def test_one_seed_gives_one_stream_on_every_backend():
    key, start = np.random.SeedSequence(7).generate_state(2, np.uint64)[:, None]
    bits = SCALAR_OPS["philox"].meaning(start + np.arange(200, dtype=np.uint64), key)
    rng, _ = generators()
    np.testing.assert_array_equal(rng.random((10, 10), np.float32).get().ravel(), (bits[:100] % 2**32 >> 8) / 2**24)
    assert rng.integers(-5, 1000, 100).tolist() == [(int(word) * 1005 >> 64) - 5 for word in bits[100:]]


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        *[("random", ()), ("standard_normal", ()), ("uniform", (-2, 3)), ("normal", (1, 2)), ("exponential", (2,))],
        *[("lognormal", (1, 0.5)), ("laplace", (1, 2)), ("logistic", (1, 2)), ("gumbel", (1, 2)), ("rayleigh", (2,))],
        *[("gamma", (0.3, 2)), ("gamma", (4, 2)), ("gamma", (1e8, 1)), ("geometric", (0.2,)), ("integers", (-3, 17))],
        *[("poisson", (0.3,)), ("poisson", (9.9,)), ("poisson", (10,)), ("poisson", (1e9,))],
        *[("binomial", (1, 0.3)), ("binomial", (30, 0.8)), ("binomial", (25, 0.45)), ("binomial", (10**9, 0.7))],
        *wider(("beta", (2, 5)), ("beta", (0.01, 0.02)), ("chisquare", (3,)), ("standard_t", (3,))),
        *wider(("standard_exponential", ()), ("standard_cauchy", ()), ("standard_gamma", (1,)), ("weibull", (1.5,))),
        *wider(("pareto", (3,)), ("power", (3,)), ("triangular", (1, 2, 5)), ("wald", (2, 3)), ("f", (3, 7))),
        *wider(("vonmises", (1, 0)), ("vonmises", (3, 2)), ("vonmises", (0, 1e5)), ("noncentral_f", (3, 7, 2))),
        *wider(("noncentral_chisquare", (0.5, 30)), ("negative_binomial", (4, 0.3)), ("logseries", (0.9,))),
        *[("hypergeometric", (30, 20, 10)), ("geometric", (1e-9,))],
        *wider(("zipf", (2,)), ("zipf", (1.3,)), ("integers", (-(2**63), 2**63)), ("integers", (0, 3 * 2**61))),
    ],
)
def test_distribution(name, parameters):
    ours, theirs = (getattr(rng, name)(*parameters, size=n) for rng, n in zip(generators(), (COUNT, 10 * COUNT)))
    single = theirs.dtype == np.float64 and settings().precision == 32
    assert (ours.shape, ours.dtype) == ((COUNT,), np.float32 if single else theirs.dtype)
    same_law(ours, theirs)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("normal", ([0, 5], 2)),
        ("integers", ([0, -(2**40)], [3, 2**40])),
        *wider(("poisson", ([2, 50],)), ("binomial", ([5, 200], [0.9, 0.4])), ("beta", (2, [1, 9]))),
    ],
)
@pytest.mark.parametrize("place", [list, ga.asarray])
def test_parameters_broadcast(name, parameters, place):
    ours, theirs = generators()
    placed = [place(x) if isinstance(x, list) else x for x in parameters]
    actual, expected = getattr(ours, name)(*placed, size=(COUNT, 2)), getattr(theirs, name)(*parameters, (COUNT, 2))
    for one, other in zip(actual.get().T, expected.T, strict=True):
        same_law(one, other)


def test_neighbours_and_successive_draws_are_independent():
    rng, _ = generators()
    first, second, other = (x.standard_normal(COUNT).get() for x in (rng, rng, ga.random.default_rng(8)))
    lines = [first[1:], first[:-1], second[1:], other[1:]]
    for values in (lines, np.square(lines)):
        assert abs(np.corrcoef(values) - np.eye(4)).max() < 4.5 / math.sqrt(COUNT)


def test_double_precision_uses_all_its_bits():
    require(np.float64)
    rng, theirs = generators()
    assert (rng.random(100, np.float64).get() * 2**52 % 1).any()
    same_law(rng.standard_normal(COUNT, np.float64), theirs.standard_normal(COUNT))


def test_uniform_never_reaches_its_upper_bound():
    assert generators()[0].uniform(2**20, 2**20 + 1, COUNT).get().max() < 2**20 + 1


@pytest.mark.parametrize("dtype", [np.int8, *wider([bool], [np.uint8], [np.uint32], [np.uint64])])
def test_integers_reach_both_ends_of_a_dtype(dtype):
    low, high = (0, 1) if dtype is bool else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    ours, theirs = (rng.integers(low, high, COUNT, dtype, endpoint=True) for rng in generators())
    assert ours.dtype == dtype
    same_law(ours, theirs)
    assert set(generators()[0].integers(high - 1, high, 50, dtype, endpoint=True).tolist()) == {high - 1, high}


@thorough
def test_degenerate_parameters():
    rng, _ = generators()
    draws = rng.poisson(0, 9), rng.binomial(0, 0.5, 9), rng.binomial(7, 0, 9), rng.gamma(0, 1, 9), rng.normal(0, 0, 9)
    assert not any(x.get().any() for x in (*draws, rng.binomial(7, 1, 9) - 7, rng.geometric(1, 9) - 1))


def test_choice_follows_its_probabilities():
    p = [0, 0.1, 0.6, 0, 0.3, 0]
    ours, theirs = (rng.choice([1, 2, 3, 5, 8, 13], COUNT, p=p) for rng in generators())
    same_law(ours, theirs)
    assert set(ours.tolist()) == {2, 3, 8}


@pytest.mark.parametrize(("n", "p"), [(40, None), *wider((10**12, None), (2000, None), (40, [0.05, 0] * 20))])
def test_choice_without_replacement_does_not_repeat(n, p):
    rng, _ = generators()
    samples = np.array([rng.choice(n, (4, 5), False, p).get().ravel() for _ in range(40)])
    assert all(len(set(sample)) == 20 for sample in samples)
    same_law(samples[:, :3], np.random.default_rng(0).choice(n, COUNT, p=p))
    assert p is None or not (samples % 2).any()


def test_every_order_is_as_likely():
    rows = generators()[0].permuted(np.tile(np.arange(4), (6000, 1)), axis=1).get()
    orders, counts = np.unique(rows, axis=0, return_counts=True)
    assert list(map(tuple, orders)) == list(itertools.permutations(range(4)))
    assert np.sum((counts - 250) ** 2 / 250) < 57  # chi-square with 23 degrees of freedom, at one in 10,000


def test_shuffle_and_permutation_move_whole_lines():
    host = np.arange(120).reshape(40, 3)
    x, listed, numpys = ga.asarray(host), host.tolist(), host.copy()
    for target in (x, listed, numpys):
        generators()[0].shuffle(target)
    order = generators()[0].permutation(40).tolist()
    assert sorted(order) == list(range(40)) != order
    assert x.tolist() == listed == numpys.tolist() == host[order].tolist()
    assert generators()[0].permutation(host.T, axis=1).tolist() == host[order].T.tolist()


@pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")
@pytest.mark.parametrize("place", [list, pytest.param(ga.asarray, marks=thorough)])
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("multivariate_normal", ([1.0, 2, 3], [[4.0, 1, -2], [1, 2, 0], [-2, 0, 3]])),
        *wider(("dirichlet", ([0.5, 2, 6],)), ("multinomial", (60, [0.1, 0.5, 0.0, 0.25, 0.15]))),
    ],
)
def test_vector_distribution(name, parameters, place):
    ours, theirs = generators()
    placed = [place(x) if isinstance(x, list) else x for x in parameters]
    actual, expected = getattr(ours, name)(*placed, COUNT).get(), getattr(theirs, name)(*parameters, COUNT)
    assert actual.shape == expected.shape
    for one, other in zip(actual.T, expected.T):
        same_law(one, other)
    same_law(actual[:, 0] - actual[:, -1], expected[:, 0] - expected[:, -1])


def test_a_bad_parameter_on_the_device_raises_at_the_next_read():
    draw = generators()[0].normal(0, ga.asarray([1.0, -1.0]))
    with pytest.raises(ValueError, match="scale < 0"):
        draw.get()


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("gamma", (np.float32([[0.3], [1], [40]]), 2.0)),
        ("poisson", (np.float32([[0.5], [10], [300]]),)),
        ("beta", (np.float64([[0.3], [1], [40]]), 2.0)),
        *wider(
            ("beta", (0.5, 2.0)),
            ("vonmises", (1.0, np.linspace(0, 9, 2000, dtype=np.float32))),
            ("binomial", (np.array([[20], [40], [10**6]]), 0.5)),
            ("zipf", (1.5,)),
        ),
    ],
)
def test_rejection_gives_the_same_values_in_a_loop_as_side_by_side(name, parameters, monkeypatch, forget):
    def draw(worth_a_loop, as_a_gpu):
        forget()
        monkeypatch.setattr("garray.random._sampler.is_gpu", lambda tape: as_a_gpu)
        monkeypatch.setattr("garray.random._sampler._WORTH_A_LOOP", worth_a_loop)
        return getattr(ga.random.default_rng(7), name)(*parameters, (3, 2000)).get()

    require(*[x.dtype for x in parameters if isinstance(x, np.ndarray)])
    monkeypatch.setattr("garray.random._sampler._ENOUGH_INDICES", 900)  # runs of 7, the last of them short
    side_by_side = draw(math.inf, False)
    for as_a_gpu in (False, True):
        np.testing.assert_allclose(draw(0, as_a_gpu), side_by_side, rtol=1e-5, atol=1e-5 * (name == "vonmises"))


@pytest.mark.parametrize("size", [5, 5000])
def test_bad_parameter_on_the_device_raises_from_a_loop(size, monkeypatch, forget):
    monkeypatch.setattr("garray.random._sampler.is_gpu", lambda tape: True)
    shapes = ga.asarray(np.r_[np.ones(size - 1), -1].astype(np.float32))
    rng, _ = generators()
    for draw in (rng.gamma, lambda x: rng.beta(x, 2), lambda x: rng.beta(abs(x), x)):
        drawn = draw(shapes)
        with pytest.raises(ValueError, match=r"shape < 0|a or b"):
            drawn.get()


def test_each_of_several_alike_draws_has_its_own_parameters():
    rng, _ = generators()
    x, y = (ga.asarray(np.full(70, value, np.float32)) for value in (1, 2))
    drawn = [rng.uniform(low, high, 70) for low, high in ((x, x), (y, y), (x, y), (3, 3), (4.0, 4.0))]
    assert [ga.unique(ga.floor(one)).tolist() for one in drawn] == [[1], [2], [1], [3], [4]]
    rng.normal(0, 1, 70)
    with pytest.raises(ValueError, match="scale < 0"):
        rng.normal(0, -1, 70)


@pytest.mark.parametrize(("as_a_gpu", "low_bits"), [(False, 10), (False, 58), (True, 32), (True, 58)])
def test_long_permutation_is_the_order_of_the_streams_keys(as_a_gpu, low_bits, monkeypatch):
    """With few bits left for the keys, most of them tie."""
    monkeypatch.setattr("garray.random._orders._LONG", 1000)
    monkeypatch.setattr("garray.random._orders._low_bits", lambda n, rides: low_bits)
    monkeypatch.setattr("garray.random._orders.is_gpu", lambda tape: as_a_gpu)
    key, start = np.random.SeedSequence(7).generate_state(2, np.uint64)[:, None]
    keys = SCALAR_OPS["philox"].meaning(start + np.arange(2000, dtype=np.uint64), key).reshape(2, 1000)
    rng, _ = generators()
    np.testing.assert_array_equal([rng.permutation(1000).get() for _ in keys], keys.argsort(stable=True))
