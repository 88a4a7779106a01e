"""Indexing a pending result computes only what is picked."""

import numpy as np
import pytest

import garray as ga

SCORES = np.random.default_rng(0).standard_normal((512, 256)).astype(np.float32)
LABELS = np.arange(512) * 7 % 256


def log_softmax(xp, x):
    z = x - x.max(axis=1, keepdims=True)
    return z - xp.log(xp.exp(z).sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    "picked",
    [
        lambda xp, x, labels: log_softmax(xp, x)[xp.arange(len(x)), labels],
        lambda xp, x, labels: xp.take_along_axis(log_softmax(xp, x), labels[:, None], 1),
        lambda xp, x, labels: (x * x[0] + 1)[labels[:9] - 20],
    ],
)
def test_nothing_as_large_as_the_result_is_stored(device, picked):
    x, labels = ga.asarray(SCORES), ga.asarray(LABELS)
    memory = x._tape.memory
    before = memory.allocated
    np.testing.assert_allclose(picked(ga, x, labels).get(), picked(np, SCORES, LABELS), rtol=1e-5)
    assert memory.allocated - before < SCORES.nbytes // 8


def test_operand_that_was_written_since_is_not_looked_through(simulation):
    x = ga.asarray(SCORES)
    doubled = x * 2 + 1
    x[:, 3] = 0
    np.testing.assert_array_equal(doubled[ga.asarray([1, 5])].get(), (SCORES * 2 + 1)[[1, 5]])


def test_index_out_of_range_still_raises(simulation):
    picked = (ga.asarray(SCORES) + 1)[ga.asarray(LABELS[:9] + 500)]
    with pytest.raises(IndexError, match="size 512"):
        picked.get()
