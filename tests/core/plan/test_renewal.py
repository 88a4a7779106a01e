"""A stencil that updates most of a large array makes one pass over it, into new memory."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal as same

import garray as ga
from garray_conformance.suite.programs.harness import conditions, run

PLATE = "u = xp.asarray(data((2048, 1100), 'float32', 0))\nv = u[5:9]"


def elements_written(*lines):
    written = []
    run([PLATE, *lines, "read(u)"], lambda step: written.append(np.prod(step.geometry.shape)))
    return sum(written)


@pytest.mark.parametrize(
    "line",
    [
        "u[1:-1, 1:-1] += u[2:, 1:-1] - u[1:-1, :-2]",
        "u[1:, :-3] = u[:-1, 3:] * 2",
        "u[:0:-1] = u[:-1]",
        "u += u[::-1]",
    ],
)
def test_each_step_writes_each_element_once(simulation, line):
    assert elements_written(line, line) == 2 * 2048 * 1100


def test_update_of_a_small_part_of_an_array_stays_in_place(simulation):
    with conditions(renewal=1):
        assert elements_written("u[:500] += u[1:501] * 2") == 2 * 500 * 1100


def test_views_follow_the_array_and_the_old_memory_is_freed(device):
    def program(u):
        edge, flat = u[:, 0], u.reshape(-1)
        for shift in (0, 1, 1, 2):
            u[shift : shift + 28, 1:] -= u[1:-1, :-1]
            ga.flush()
        return u, edge, flat

    host = np.arange(600, dtype=np.float32).reshape(30, 20)
    u = ga.asarray(host)
    buffer, in_use = u._storage.buffer, ga.stats().bytes_in_use
    with conditions(renewal=1):
        results = program(u)
    assert ga.stats().bytes_in_use == in_use
    assert u._storage.buffer is not buffer
    for result, expected in zip(results, program(host)):
        same(result.get(), expected)


def test_memory_that_another_library_has_seen_does_not_move(simulation):
    u = ga.arange(100.0)
    address = np.from_dlpack(u).ctypes.data
    with conditions(renewal=1):
        u[1:] += u[:-1]
        same(u.get()[1:], np.arange(1, 199, 2))
    assert np.from_dlpack(u).ctypes.data == address
