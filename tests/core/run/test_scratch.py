"""Every byte that a launch uses is counted and limited, and grows with the work, not with its operands."""

import contextlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal as same

import garray as ga


@contextlib.contextmanager
def room_for(device, nbytes):
    memory = device._start().memory
    usual, memory.limit = memory.limit, memory.in_use + nbytes
    try:
        yield
    finally:
        memory.limit = usual


@pytest.mark.parametrize("make", [np.array, lambda places: ga.asarray(np.array(places)) + 0])
def test_two_elements_are_written_with_little_scratch(device, make):
    x = ga.asarray(np.zeros((2000, 2000), np.uint8))
    with room_for(device, 2**16):
        x[make([1, 1999, 1]), make([2, 3, 2])] = ga.asarray(np.array([5, 6, 7], np.uint8))
        ga.flush()
    assert (int(x[1, 2]), int(x[1999, 3]), int(x.sum())) == (7, 6, 13)


def test_write_that_fails_before_it_starts_keeps_the_data(device):
    host = np.arange(100_000, dtype=np.float32)
    x = ga.asarray(host)
    with room_for(device, 1000):
        x += x[::-1]
        with pytest.raises(MemoryError):
            x.get()
    same(x.get(), host + host[::-1])


def test_searchsorted_copies_no_strided_table(device):
    table, wanted = ga.asarray(np.arange(400_000.0).reshape(-1, 2)), ga.asarray(np.array([5.0, 9.5]))
    with room_for(device, 2**12):
        assert ga.searchsorted(table[:, 1], wanted).tolist() == [2, 5]


@pytest.mark.parametrize("shape", [(200_000,), (20, 10_000)])
@pytest.mark.parametrize("function", [ga.argsort, ga.sort, ga.cumsum])
def test_routine_allocates_nothing_that_is_not_counted(device, monkeypatch, function, shape):
    claim, asked = device._start(), []
    x = ga.asarray(np.random.default_rng(0).random(shape, np.float32))
    allocate, before = claim.device.allocate, claim.memory.allocated
    monkeypatch.setattr(claim.device, "allocate", lambda nbytes: asked.append(nbytes) or allocate(nbytes))
    result = function(x, axis=-1).get()
    assert result.nbytes <= sum(asked) == claim.memory.allocated - before
