"""What a read runs, what stays pending, where loops are cut, and that nothing grows with the length of a run."""

import gc
import sys
import weakref

import numpy as np
import pytest

import garray as ga
from garray._record import cuts
from garray._record.tapes import tape_of


def since(before):
    return ga.stats().launches - before.launches


def test_read_runs_only_what_it_depends_on(simulation):
    x, before = ga.asarray(np.arange(6.0)), ga.stats()
    wanted, other = x + 1, ga.sort(x * 2)
    assert since(before) == 0
    assert wanted.tolist() == [1, 2, 3, 4, 5, 6]
    assert (since(before), ga.stats().pending) == (1, 2)
    wanted.get()
    assert since(before) == 1
    del other
    ga.flush()
    assert (since(before), ga.stats().pending) == (1, 0)


def test_read_leaves_a_later_write_to_its_input_pending(simulation):
    x = ga.asarray(np.arange(3))
    y = x * 2
    x += 1
    assert (y.tolist(), ga.stats().pending) == ([0, 2, 4], 1)
    assert x.tolist() == [1, 2, 3]


def test_results_that_share_a_temporary_are_made_together(simulation):
    x, before = ga.asarray(np.arange(6.0)), ga.stats()
    shared = ga.exp(x)
    a, b = shared + 1, shared * 2
    del shared
    a.get(), b.get()
    assert since(before) == 1


def test_named_broadcast_stays_pending_until_it_is_read_flushed_or_its_input_is_written(simulation):
    host = np.arange(1000, dtype=np.float32)
    for force in (lambda x, d: d.get(), lambda x, d: ga.flush(), lambda x, d: ga.add(x, 1, out=x).get()):
        x = ga.asarray(host)
        d, before = x[:, None] - x, ga.stats().bytes_in_use
        assert d.max(axis=1).tolist() == host.tolist()
        assert ga.stats().bytes_in_use == before
        force(x, d)
        assert ga.stats().bytes_in_use == before + d.nbytes
        np.testing.assert_array_equal(d.get(), host[:, None] - host)
        del d


@pytest.mark.parametrize("length", [1, 3, 7, 50])
def test_loop_that_never_reads_is_cut_at_one_place(simulation, length):
    cache, x, v = tape_of(simulation).backlog.plans, ga.ones(8), ga.zeros(8)
    body = "v += x * rate\nx -= v * rate\n" + "x = ga.minimum(x, 2)\n" * length
    loop = compile("for rate in rates:\n" + "".join(f"    {line}\n" for line in body.splitlines()), "loop", "exec")
    names = {"ga": ga, "x": x, "v": v, "rates": np.linspace(0, 0.01, 3000 // length).tolist()}
    exec(loop, names)
    made = cache.made
    exec(loop, names)
    assert cache.made == made


@pytest.mark.parametrize(
    "body",
    [
        "m = label == k; X[m] = xp.sin(X[m]) ** 1.5",
        "X[1:-1] = (X[2:] + X[:-2]) * 0.5 - xp.sin(X[1:-1]) / 9",
        "X[k] = xp.sqrt(X[k - 1] * X[k - 2] + 1)",
    ],
)
def test_cut_gives_a_loop_of_writes_no_new_kernel(simulation, body):
    host, label = np.random.default_rng(0).random((400, 2000)), np.arange(400) % 200

    def run(xp, turns):
        names = {"xp": xp, "X": xp.array(host[:, : 2000 if "label" in body else 9]), "label": xp.array(label)}
        with ga.profile(quiet=True) as profile:
            exec(f"for k in range(2, {turns}): {body}", names)
            result = ga.asnumpy(names["X"])
        return result, len(profile.kernels)

    result, kernels = run(ga, 200)
    assert kernels == run(ga, 8)[1]
    np.testing.assert_allclose(result, run(np, 200)[0], rtol=1e-12)


def test_straight_line_program_meets_the_hard_bound(simulation):
    names = {"x": ga.zeros(2), "pending": [], "ga": ga}
    exec("x = x + 1; pending.append(ga.stats().pending)\n" * 2500, names)
    assert max(names["pending"]) <= 1024
    assert names["x"].tolist() == [2500, 2500]


def test_uploads_held_only_by_pending_work_are_bounded(simulation, monkeypatch):
    monkeypatch.setattr(cuts, "MAX_PINNED_BYTES", 2**20)
    total, before, most = ga.zeros(2**16, np.float32), ga.stats().bytes_in_use, 0
    for _ in range(100):
        total += np.ones(2**16, np.float32)
        most = max(most, ga.stats().bytes_in_use - before)
    assert most <= 3 * 2**20
    assert total.get()[0] == 100


def test_long_run_with_no_read_holds_no_more_as_it_goes(device):
    x, table, marks = ga.zeros(16, np.float32), ga.asarray(np.ones((8, 16), np.float32)), []
    for steps in (3000, 9000):
        for n in range(steps):
            x += table[0] * (n % 3)
        ga.flush()
        gc.collect()
        marks.append((sys.getallocatedblocks(), ga.stats().bytes_in_use))
    objects, on_device = np.subtract(marks[1], marks[0])
    assert objects < 4500  # half an object for each step; the last cut may have made a plan
    assert on_device == 0
    assert x.get()[0] == 12_000


def test_caches_are_bounded_over_many_programs(simulation, monkeypatch):
    state = tape_of(simulation)
    for cache, capacity in (
        (state.recipes.calls, 50),
        (state.recipes.families, 50),
        (state.backlog.plans.problems, 200),
    ):
        cache.clear()
        monkeypatch.setattr(cache, "capacity", capacity)
    for n in range(100, 400):
        x = ga.arange(n).reshape((n,) + (1,) * (n % 30))
        assert int((x * 2).sum()) == n * (n - 1)
        assert max(len(state.recipes.calls.values), len(state.recipes.families.values)) <= 50
        assert len(state.backlog.plans.problems.values) <= 20


def test_loop_that_reads_part_of_its_work_at_each_step_repeats_its_plans(simulation):
    def train(xp, table, steps):
        weights, moment, losses = xp.zeros(3, xp.int64), xp.zeros(3, xp.int64), []
        for step in steps:
            error = table[step % 7 + 1] - weights
            moment += error * step
            weights += moment % 5
            losses.append(int((error * (step + 2)).sum()))
        return losses, weights.tolist()

    table = np.arange(24).reshape(8, 3)
    cache = tape_of(simulation).backlog.plans
    train(ga, ga.asarray(table), range(4))
    made = cache.made
    assert train(ga, ga.asarray(table), range(60)) == train(np, table, range(60))
    assert cache.made == made


def test_update_by_a_matrixs_own_column_and_row_stores_no_product(device):
    def eliminated(a):
        for k in range(4):
            a[k + 1 :, k + 1 :] -= a[k + 1 :, k, None] * a[k, k + 1 :]
        return a

    host = np.arange(40_000).reshape(200, 200) % 3
    a, memory = ga.asarray(host), device._start().memory
    ga.flush()
    before = memory.allocated
    np.testing.assert_array_equal(eliminated(a).get(), eliminated(host))
    assert memory.allocated - before < a.nbytes // 10


@pytest.mark.parametrize("join", [ga.array, ga.stack, ga.concatenate, lambda parts: ga.array([parts, parts]), ga.block])
def test_joined_arrays_die_with_no_help_from_the_collector(simulation, join):
    gc.disable()
    try:
        parts = [ga.asarray(np.ones(100)) + 1, ga.zeros(100)]
        alive = [weakref.ref(part) for part in parts]
        join(parts)
        del parts
        assert all(part() is None for part in alive)
    finally:
        gc.enable()
