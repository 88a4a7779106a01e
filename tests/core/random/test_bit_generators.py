"""A named bit generator gives NumPy's numbers, and what no device holds is drawn on the host."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import garray as ga

pytestmark = pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")


def test_every_name_of_numpys_resolves():
    assert {name for name in dir(np.random) if name[0] != "_" and name != "test"} <= set(ga.random.__all__)


def draws(xp, rng):
    x = xp.arange(9)
    rng.shuffle(x[1:])
    return [x, rng.normal(xp.arange(3), 2), rng.choice(x, 4), rng.binomial(x, 0.5), rng.permutation(5), rng.random(2)]


@pytest.mark.parametrize("kind", ["Generator", "RandomState"])
@pytest.mark.parametrize("bits", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
def test_named_bit_generator_gives_numpys_numbers(device, kind, bits):
    ours, numpys = (getattr(xp.random, kind)(getattr(xp.random, bits)(1)) for xp in (ga, np))
    for got, expected in zip(draws(ga, ours), draws(np, numpys), strict=True):
        assert (type(got), got.device) == (ga.garray, device)
        assert_array_equal(got.get(), expected.astype(ga.asarray(expected.tolist()).dtype), strict=True)
    resumed = pickle.loads(pickle.dumps(ours)), copy.deepcopy(ours), ours
    assert [rng.standard_normal() for rng in resumed] == [numpys.standard_normal()] * 3
    assert repr(ours) == str(numpys)


@pytest.mark.usefixtures("simulation")
def test_default_rng_goes_on_with_a_stream_of_numpys():
    ours, numpys = ga.random.default_rng(np.random.default_rng(2)), np.random.default_rng(2)
    out = ga.zeros(3, np.float64)
    assert ours.random(out=out) is out
    assert_array_equal(out.get(), numpys.random(3))
    assert_array_equal(ours.random(3, np.float64).get(), numpys.random(3))
    assert_array_equal(ours.spawn(2)[1].integers(99, size=3).get(), numpys.spawn(2)[1].integers(99, size=3))
    assert ours.bit_generator.state == numpys.bit_generator.state


@pytest.mark.usefixtures("simulation")
def test_module_functions_take_a_bit_generator_and_give_it_up():
    ga.random.seed(1)
    own = ga.random.get_bit_generator()
    ga.random.set_bit_generator(ga.random.MT19937())
    try:
        ga.random.seed(4)
        assert ga.random.randint(99, size=5).tolist() == np.random.RandomState(4).randint(99, size=5).tolist()
    finally:
        ga.random.set_bit_generator(own)
    assert ga.random.rand(2).tolist() == ga.random.RandomState(1).rand(2).tolist()


@pytest.mark.usefixtures("simulation")
def test_state_of_our_own_stream_can_be_assigned():
    rng = ga.random.default_rng()
    state, first = rng.bit_generator.state, rng.random(3).tolist()
    rng.bit_generator.state = state
    assert rng.random(3).tolist() == first
    with pytest.raises(ValueError, match="state must be for"):
        rng.bit_generator.state = np.random.PCG64().state


@pytest.mark.usefixtures("simulation")
def test_strings_are_chosen_as_their_places_would_be():
    names = np.array(list("abcde"))
    for draw in (lambda rng, x: rng.choice(x, 4, p=[0.2] * 5), ga.random.Generator.permutation):
        places = draw(ga.random.default_rng(0), ga.arange(5)).get()
        assert_array_equal(draw(ga.random.default_rng(0), names.tolist()), names[places], strict=True)
    assert isinstance(ga.random.choice(names), str)
    assert sorted(ga.random.default_rng(0).permuted(names)) == list(names)


@pytest.mark.usefixtures("simulation")
def test_tomaxint_spans_the_positive_integers():
    assert 0.45 < ga.random.RandomState(0).tomaxint(2000).get().mean() / 2**63 < 0.55
