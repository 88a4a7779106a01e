"""An array that is replaced by a slightly longer one gives that its memory."""

import numpy as np

import garray as ga


def appended(xp, rows, flush):
    history = rows[:40].copy()
    for row in rows[40:]:
        history = xp.concatenate([history, row[None] + history[-1]])
        flush()
    return history


def test_appending_allocates_in_proportion_to_the_final_size(device):
    host = np.random.default_rng(0).integers(0, 9, (300, 50))
    rows = ga.asarray(host)
    before = rows._tape.memory.allocated
    np.testing.assert_array_equal(appended(ga, rows, ga.flush).get(), appended(np, host, int))
    assert rows._tape.memory.allocated - before < 10 * host.nbytes  # copies would take 150 times


def test_shorter_array_that_is_kept_stays_its_own(simulation):
    grown, kept = ga.asarray(np.arange(1000)), []
    for step in range(12):
        kept += [grown[::2]] * (step % 3 == 2)
        grown = ga.concatenate([grown, grown[:1]])
        grown[:5] += 1
        ga.flush()
    assert [int(view[0]) for view in kept] == [2, 5, 8, 11]
