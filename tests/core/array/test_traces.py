"""A call that is replayed from its trace gives what the function would."""

import operator
import sys
import warnings

import numpy as np
import pytest

import garray as ga
from garray._array.traces import Traced
from garray._record.tapes import tape_of
from garray_conformance.bench.sweep import SWEEP

pytestmark = pytest.mark.usefixtures("simulation")
SMALL = [name for name, row in SWEEP.items() if name.startswith("1e3") and not row.digest]


def python_calls(function):
    """The names of the functions of `garray._functions` that run, apart from the rule's."""
    names = []
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code))
    try:
        function()
    finally:
        sys.setprofile(None)
    return [code.co_name for code in names if "_functions" in code.co_filename and "front" not in code.co_filename]


def start_afresh(function):
    """Outlast any rest that earlier calls have earned what `function` calls, and drop the traces."""
    for _ in range(1024):
        function()
    ga.flush()
    tape_of(None).recipes.calls.clear()


def shifted(host, by):
    """The array on the device, some way into a larger storage."""
    return ga.asarray(np.concatenate([np.zeros(by, host.dtype), host.ravel()]))[by:].reshape(host.shape)


def test_third_call_runs_none_of_the_function():
    x = ga.asarray(np.arange(700.0).reshape(7, 100))
    start_afresh(lambda: ga.std(x, axis=1))
    counts = [len(python_calls(lambda: ga.std(x, axis=1))) for _ in range(4)]
    assert min(counts[:2]) > 0
    assert counts[2:] == [0, 0]


def test_function_given_ever_new_arguments_is_not_looked_up_for_a_while():
    x = ga.asarray(np.arange(700.0))
    start_afresh(lambda: ga.std(x))
    for n in range(100, 140):
        ga.std(x[:n])
    counts = [len(python_calls(lambda: ga.std(x))) for _ in range(1024)]
    assert min(counts[:900]) > 0
    assert counts[-1] == 0


@pytest.mark.parametrize("name", SMALL)
def test_replay_on_other_contents_and_offsets_equals_the_function(name):
    row, recipes = SWEEP[name], tape_of(None).recipes
    for seed in range(3):
        inputs = row.inputs(np.random.default_rng(seed), 1)
        replayed = [ga.asnumpy(x) for x in row.run(ga, *(shifted(x, 3 * seed + 1) for x in inputs))]
    recipes.calls.clear()
    for one, other in zip(replayed, row.run(ga, *map(ga.asarray, inputs)), strict=True):
        np.testing.assert_array_equal(one, ga.asnumpy(other), strict=True)


def test_constants_that_are_equal_but_not_alike_have_their_own_traces():
    host = np.arange(100, dtype=np.int8)
    x = ga.asarray(host)
    for value in [1, 1, 1, True, True, True, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0, -0.0, np.float64(0)]:
        expected, actual = np.where(host > 5, host, value), ga.where(x > 5, x, value).get()
        assert actual.dtype.kind == expected.dtype.kind
        np.testing.assert_array_equal(np.signbit(actual), np.signbit(expected))


def test_replayed_view_shares_memory_and_keeps_its_base():
    for n in range(4):
        whole = ga.asarray(np.zeros(300))
        flipped = ga.flip(whole[n : n + 200])
        flipped[0] = 7
        assert flipped.base is whole
        assert np.flatnonzero(whole.get()).tolist() == [n + 199]


def test_arguments_that_shared_a_storage_may_later_not():
    a, b = ga.asarray(np.arange(200.0)), ga.asarray(-np.arange(200.0))
    for first, second in [(a, a)] * 4 + [(a, b)] * 4 + [(b, b)]:
        np.testing.assert_array_equal(ga.hstack([first, second]).get(), np.hstack([first.get(), second.get()]))


def test_call_that_reads_is_never_replayed_even_from_a_mask_already_counted():
    for count in [0, 0, 0, 3, 3, 3, 3, 5]:
        mask = ga.asarray(np.arange(100) < count)
        assert [len(ga.flatnonzero(mask)) for _ in range(3)] == [count] * 3


def test_every_call_warns_and_checks():
    z, index = ga.asarray(np.ones(100, np.complex64)), ga.asarray(np.arange(100) + 1)
    for _ in range(4):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            z.astype(np.float32)
        assert [warning.category for warning in caught] == [np.exceptions.ComplexWarning]
        with pytest.raises(IndexError):
            ga.take(z, index).get()


def test_view_past_the_end_is_refused_after_like_ones_that_fitted():
    x, as_strided = ga.asarray(np.arange(200.0)), ga.lib.stride_tricks.as_strided
    for start in range(4):
        as_strided(x[start : start + 100], (150,), (8,))
    with pytest.raises(ValueError, match=r"outside|bounds|past"):
        as_strided(x[100:], (150,), (8,))


@pytest.mark.parametrize(
    "look",
    [float, bool, ga.asnumpy, lambda x: ga.flush() or x.item(), lambda x: ga.flatnonzero(x[None] > 2).size],
    ids=["float", "bool", "asnumpy", "flush", "count"],
)
def test_function_that_looks_at_contents_needs_no_mark_to_stay_untraced(look):
    def scaled(x):
        try:
            return x * float(look(x.max()))
        except Exception:
            return x * 0

    traced = Traced(scaled).call
    for value in range(5):
        x = ga.asarray(np.full(100, float(value)))
        np.testing.assert_array_equal(traced(x).get(), scaled(x).get())


def test_function_that_makes_an_array_on_another_device_is_not_traced():
    for _ in range(4):
        assert ga.ones(100, device="cpu").device == ga.device("cpu")
        assert ga.ones(100, device="numpy").device == ga.device("numpy")


def test_tracing_leaves_nothing_on_the_tape():
    x = ga.asarray(np.arange(700.0))
    start_afresh(lambda: ga.var(x))
    pending = []
    for _ in range(3):
        ga.flush()
        result = ga.var(x)
        pending.append(ga.stats().pending)
        assert float(result) == np.arange(700.0).var()
    assert pending == pending[:1] * 3


@pytest.mark.parametrize(
    "key",
    [lambda i: i, lambda i: (i, -1 - i), lambda i: (slice(1, None, 2), i), lambda i: (..., i, None), lambda i: (3, i)],
)
def test_indexing_is_replayed_on_other_contents_and_offsets(key, monkeypatch):
    x, index = ga.asarray(np.zeros(100)), ga.asarray(np.arange(100))
    start_afresh(lambda: operator.setitem(x, index, x[index]))
    for seed in range(5):
        random = np.random.default_rng(seed)
        host, places = random.random((20, 20)), random.integers(-20, 20, 70)
        values = random.random(host[key(places)].shape)
        x, index = shifted(np.append(host, np.zeros(5 - seed)), seed)[:400].reshape(20, 20), shifted(places, seed)
        if seed == 3:
            monkeypatch.setattr("garray._array.indexing._normalized", None)
        np.testing.assert_array_equal(x[key(index)].get(), host[key(places)])
        x[key(index)], host[key(places)] = shifted(values, seed), values
        np.testing.assert_array_equal(x.get(), host)


def test_replayed_write_may_later_overlap_its_values_or_leave_part_of_its_storage():
    order, mask = np.random.default_rng(0).permutation(100), np.arange(100) % 3 == 0

    def program(xp):
        index, chosen, results = xp.asarray(order), xp.asarray(mask), []
        for turn in range(6):
            x, longer = xp.asarray(np.arange(100.0)), xp.asarray(np.arange(150.0))
            x[index] = x if turn == 5 else x + 1
            (longer[:100] if turn == 5 else x)[chosen] = -1.0
            results += [x, longer]
        return np.concatenate([ga.asnumpy(result) for result in results])

    np.testing.assert_array_equal(program(ga), program(np))


def test_replayed_check_names_its_own_line():
    x, good, bad = ga.asarray(np.arange(100.0)), ga.asarray(np.arange(100)), ga.asarray(np.arange(100) + 1)
    for _ in range(4):
        x[good] = x[good] + 1
    x.get()
    read, line = x[bad], sys._getframe().f_lineno
    with pytest.raises(IndexError, match=rf"test_traces.py:{line}\)"):
        read.get()
    x[bad], line = x + 1, sys._getframe().f_lineno
    with pytest.raises(IndexError, match=rf"assignment.*test_traces.py:{line}\)"):
        x.get()


def test_call_with_one_array_twice_is_replayed_apart_from_one_with_two():
    a, b = ga.asarray(np.arange(200.0)), ga.asarray(-np.arange(200.0))
    start_afresh(lambda: ga.vstack([a, a]))
    counts = [len(python_calls(lambda: ga.vstack([a, a]))) for _ in range(3)]
    assert (counts[0] > 0, counts[2]) == (True, 0)
    np.testing.assert_array_equal(ga.vstack([a, b]).get(), [a.get(), b.get()])
