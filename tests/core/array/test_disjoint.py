"""A write from another part of the same array takes no copy, if the two plainly share nothing."""

import dataclasses

import numpy as np
import pytest

import garray as ga
from garray._run.aliases import are_disjoint
from garray_conformance.suite.programs.harness import conditions

BORDERS = ["u[0] = u[1]", "u[:, -1] = u[:, 0]", "u[..., 1] += u[..., 2]", "u[:, :2] = u[:, -2:]", "u[::2] -= u[1::2]"]
STEPS = [
    "u[3] = u[2] * 2 + u[1]",
    "u[:, 0] = 2 * u[:, 1] - u[:, 2]",
    "u[4] -= u[4 - 1, 0, 0] * u[2]",
    "u[1, 1, 7] = (1 - (u[1, 1, :7] * u[0, 0, :7]).sum()) / 4",
]


def launches(statement):
    host = np.arange(6 * 7 * 8.0).reshape(6, 7, 8)
    u, before = ga.asarray(host), ga.stats().launches
    for array in (u, host):
        exec(statement, {"u": array})
    np.testing.assert_array_equal(u.get(), host)
    return ga.stats().launches - before


@pytest.mark.parametrize("statement", BORDERS + STEPS)
def test_write_is_one_launch(device, statement):
    assert [launches(statement), launches(statement)] == [1, 1]


def test_one_list_of_operations_may_overlap_at_one_run_and_not_at_the_next(device):
    counts = [launches(f"u[{k} : {k} + 2] = u[1:3] * 2 + 1") for k in (3, 2, 4, 2, 3)]
    assert counts == [1, 2, 1, 2, 1]


def test_device_that_does_not_declare_it_gets_a_copy(simulation, monkeypatch):
    device = ga.zeros(1)._tape.device
    monkeypatch.setattr(device, "info", dataclasses.replace(device.info, disjoint_views=False))
    with conditions(disjoint_views=False):
        assert min(map(launches, BORDERS + STEPS)) == 2


def test_views_that_share_an_element_are_never_taken_for_disjoint(simulation):
    random, places = np.random.default_rng(0), np.arange(120)
    x, verdicts = ga.asarray(places), []

    def view():
        shape = [(120,), (10, 12), (4, 5, 6), (5, 24)][random.integers(4)]
        key = tuple(slice(*random.integers(-n, n, 2).tolist(), int(random.choice([1, 1, 2, 3, -1, -2]))) for n in shape)
        return (x.reshape(shape)[key].T, places.reshape(shape)[key]) if places.reshape(shape)[key].size else view()

    for _ in range(3000):
        (a, one), (b, other) = view(), view()
        apart = are_disjoint(a.shape, a._layout.strides, b.shape, b._layout.strides, b._offset - a._offset)
        verdicts.append((apart, np.shares_memory(one, other)))
    assert set(verdicts) == {(True, False), (False, True), (False, False)}
