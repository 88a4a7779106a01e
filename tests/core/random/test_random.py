"""What `garray.random` promises on the host's side: shapes, errors, state, threads and forks."""

import copy
import inspect
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import garray as ga
from garray._record.tapes import tape_of

pytestmark = pytest.mark.usefixtures("simulation")


@pytest.mark.parametrize("kind", ["Generator", "RandomState"])
def test_methods_take_numpys_arguments(kind):
    ours, theirs = getattr(ga.random, kind), getattr(np.random, kind)
    for name in dir(theirs):
        if not name.startswith("_") and name != "bit_generator":
            one, other = (list(inspect.signature(getattr(cls, name)).parameters) for cls in (ours, theirs))
            assert one == other, name


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.random(),
        lambda rng: rng.random((2, 0)),
        lambda rng: rng.normal([[1], [2]], [1, 2, 3]),
        lambda rng: rng.gamma(2),
        lambda rng: rng.gamma(2, size=0),
        lambda rng: rng.beta([1, 2], 3),
        lambda rng: rng.standard_t([1, 2], (3, 2)),
        lambda rng: rng.poisson(),
        lambda rng: rng.poisson([]),
        lambda rng: rng.binomial(10.0, 0.5),
        lambda rng: rng.negative_binomial(3, 0.5),
        lambda rng: rng.integers(1e3),
        lambda rng: rng.integers([3, 4]),
        lambda rng: rng.integers(0, size=0),
        lambda rng: rng.choice(5),
        lambda rng: rng.choice(1, 3, p=[1]),
        lambda rng: rng.choice(5, replace=False),
        lambda rng: rng.choice(2, p=[0.5, 0.5]),
        lambda rng: rng.choice([], 0),
        lambda rng: rng.choice(np.ones((3, 4), np.int8), (2, 5), axis=1),
        lambda rng: rng.permutation(0),
        lambda rng: rng.hypergeometric([5, 9], 4, 3),
        lambda rng: rng.multivariate_hypergeometric([5, 9], 4, 3),
        lambda rng: rng.permuted([[1, 2], [3, 4]]),
        lambda rng: rng.multinomial(5, [1]),
        lambda rng: rng.multinomial([[5], [6]], [[0.5, 0.5]] * 3),
        lambda rng: rng.dirichlet([1, 2]),
        lambda rng: rng.multivariate_normal([0, 0], [[1, 0], [0, 1]], (3, 4), method="cholesky"),
        lambda rng: rng.multivariate_normal([0, 0], [[1, 1], [1, 1]], method="eigh"),
    ],
)
def test_shapes_and_kinds_are_numpys(draw):
    ours, theirs = draw(ga.random.default_rng(0)).get(), np.asarray(draw(np.random.default_rng(0)))
    assert (ours.shape, ours.dtype.kind) == (theirs.shape, theirs.dtype.kind)


@pytest.mark.parametrize(
    ("error", "draw"),
    [
        (ValueError, lambda rng: rng.random(-1)),
        (TypeError, lambda rng: rng.random(2.0)),
        (TypeError, lambda rng: rng.random(2, np.int32)),
        (ValueError, lambda rng: rng.normal(0, -1)),
        (ValueError, lambda rng: rng.normal(0, [1, -1])),
        (ValueError, lambda rng: rng.normal([1, 2], 1, 3)),
        (ValueError, lambda rng: rng.normal([1, 2], 1, 1)),
        (ValueError, lambda rng: rng.uniform(1, 0)),
        (ValueError, lambda rng: rng.beta(1, 0)),
        (ValueError, lambda rng: rng.poisson(-1)),
        (ValueError, lambda rng: rng.binomial(3, 1.5)),
        (ValueError, lambda rng: rng.integers(3, 3)),
        (ValueError, lambda rng: rng.integers(0, [1, 0])),
        (ValueError, lambda rng: rng.integers(257, dtype=np.uint8)),
        (ValueError, lambda rng: rng.integers(2**63 + 1)),
        (TypeError, lambda rng: rng.integers(3, dtype=np.float32)),
        (ValueError, lambda rng: rng.choice(0)),
        (ValueError, lambda rng: rng.choice(3, 4, replace=False)),
        (ValueError, lambda rng: rng.choice(2, p=[0.5, 0.6])),
        (ValueError, lambda rng: rng.choice(2, p=[1.5, -0.5])),
        (ValueError, lambda rng: rng.choice(2, p=[1])),
        (ValueError, lambda rng: rng.choice(2, 2, replace=False, p=[1, 0])),
        (ValueError, lambda rng: rng.multinomial(3, [0.7, 0.7, 0])),
        (ValueError, lambda rng: rng.multinomial(-1, [1])),
        (ValueError, lambda rng: rng.multivariate_normal([0, 0], [[1, 2], [2, 1]], check_valid="raise")),
        (TypeError, lambda rng: rng.shuffle((1, 2))),
    ],
)
def test_errors_are_numpys(error, draw):
    for xp in (np, ga):
        with pytest.raises(error):
            draw(xp.random.default_rng(0))


def test_probabilities_on_the_device_are_checked_there():
    draw = ga.random.default_rng(0).choice(2, 5, p=ga.asarray([0.5, 0.6]))
    with pytest.raises(ValueError, match="do not sum to 1"):
        draw.get()


def test_choice_keeps_the_small_probabilities_of_a_long_list():
    """Each of them is less than half the spacing of float32 at the running sum."""
    p = np.full(2**20 + 1, 2.0**-26, np.float32)
    p[0] = 1 - 2.0**-6
    picked = ga.random.default_rng(0).choice(len(p), 200_000, p=p).get()
    rare = picked[picked > 0]
    assert abs(len(rare) - 3125) < 250
    assert np.bincount(rare % 4).min() > 650


def test_a_draw_fuses_with_what_uses_it_and_moves_no_data():
    rng = ga.random.default_rng(0)
    before = ga.stats()
    result = (rng.random(1000) < 0.5) * rng.normal(1, 2, 1000) + rng.integers(5, size=1000)
    ga.flush()
    after = ga.stats()
    assert (after.launches - before.launches, after.bytes_uploaded - before.bytes_uploaded) == (1, 0)
    assert result.shape == (1000,)


def test_draws_read_out_of_order_give_the_same_numbers():
    one, other = ga.random.default_rng(3), ga.random.default_rng(3)
    first, second = one.random(5), one.random(5)
    assert [second.tolist(), first.tolist()][::-1] == [other.random(5).tolist(), other.random(5).tolist()]


def test_out_is_filled():
    out = ga.zeros((2, 3), np.float32)
    assert ga.random.default_rng(0).random(out=out) is out
    assert out.tolist() == ga.random.default_rng(0).random((2, 3), np.float32).tolist()


def test_seed_and_state_repeat_the_module_functions():
    ga.random.seed(5)
    first, state, second = ga.random.rand(3).tolist(), ga.random.get_state(), ga.random.randn(3).tolist()
    ga.random.set_state(state)
    assert ga.random.randn(3).tolist() == second
    assert ga.random.RandomState(5).rand(3).tolist() == first


@pytest.mark.parametrize("seed", [None, 1])
def test_a_copy_resumes_the_stream(seed):
    rng = ga.random.default_rng(seed)
    rng.random(3)
    copies = pickle.loads(pickle.dumps(rng)), copy.deepcopy(rng)
    assert [x.random(3).tolist() for x in copies] == [rng.random(3).tolist()] * 2


def test_spawned_generators_differ_and_repeat():
    one, other = ([child.bytes(8) for child in ga.random.default_rng(1).spawn(3)] for _ in range(2))
    assert one == other
    assert len({*one, ga.random.default_rng(1).bytes(8)}) == 4


def test_threads_share_out_the_stream():
    rng = ga.random.default_rng(0)

    def draw(_):
        with ga.device("numpy"):
            return rng.bytes(8)

    with ThreadPoolExecutor(4) as pool:
        drawn = sorted(pool.map(draw, range(400)))
    whole = ga.random.default_rng(0).bytes(3200)
    assert drawn == sorted(whole[i : i + 8] for i in range(0, 3200, 8))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("seed", [None, 1])
def test_only_an_unseeded_generator_differs_after_fork(seed):
    rng = ga.random.default_rng(seed)
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            os.write(writer, rng.bytes(16))
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        theirs = pipe.read()
    os.waitpid(child, 0)
    assert len(theirs) == 16
    assert (theirs == rng.bytes(16)) == (seed is not None)


@pytest.mark.skipif(ga.backend.settings().precision == 64, reason="float64 is the default")
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.choice(2, 3, p=[0.5, 0.5]),
        lambda rng: rng.choice(3, 2, False, np.full(3, 1 / 3)),
        lambda rng: rng.binomial([5, 500], [0.5, 0.2]),
        lambda rng: rng.multinomial(9, [0.2, 0.3, 0.5]),
        lambda rng: rng.noncentral_f([1.5, 2], np.float32(3), 4),
        lambda rng: rng.multivariate_normal([0, 0], [[2, 1], [1, 2]], 7),
    ],
)
def test_parameters_in_lists_bring_no_float64_to_the_device(draw):
    with ga.device("numpy") as device:
        tape_of(device).recipes.clear()
        draw(ga.random.default_rng(0)).get()
        recipes = [recipe.pattern.blank for recipe in tape_of(device).recipes.exact.values.values()]
    assert {node.dtype.name for recipe in recipes for node in recipe.nodes} & {"float32", "float64"} == {"float32"}
