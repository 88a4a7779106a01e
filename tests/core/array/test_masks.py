"""A mask is a predicate: selecting by it reads nothing until the count is needed, and then reads it once."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal as same

import garray as ga

HOST = np.arange(-100, 100)


def counted(function):
    """The launches that a function causes, and the bytes that it downloads."""
    ga.flush()
    before, kept = ga.stats(), function()
    ga.flush()
    del kept
    return ga.stats().launches - before.launches, ga.stats().bytes_downloaded - before.bytes_downloaded


def test_masked_update_is_one_kernel_and_no_read(device):
    x, y = ga.asarray(HOST), ga.asarray(HOST * 3)

    def update():
        mask = x > 0
        x[mask] = x[mask] * 2 + y[mask]
        x[x < -50] += 1

    assert counted(update) == (1, 0)
    same(x.get(), np.where(HOST > 0, HOST * 5, HOST + (HOST < -50)))


def test_sum_of_a_selection_reads_no_count(device):
    x = ga.asarray(HOST)
    assert counted(lambda: x[x > 0].sum())[1] == 0
    assert int(x[x > 0].sum()) == HOST[HOST > 0].sum()


def test_one_mask_is_counted_once_until_it_is_written(device):
    x = ga.asarray(HOST)
    mask = x > 0
    assert counted(lambda: [len(x[mask]), len((x + 1)[mask]), mask.nonzero()])[1] == 4
    mask[:10] = True
    assert len(x[mask]) == 109


def test_selection_keeps_the_values_and_the_mask_of_its_moment(device):
    x = ga.asarray(HOST)
    mask = x > 90
    chosen = x[mask]
    x += 1000
    mask[:] = False
    chosen[0] = 7
    assert chosen.tolist() == [7, *range(92, 100)]


def test_elements_that_are_left_out_raise_nothing(device):
    x = ga.asarray(HOST % 7 - 3)
    same((2 ** x[x >= 0]).get(), 2 ** (HOST % 7 - 3)[HOST % 7 >= 3])


def test_values_of_another_length_are_refused(device):
    x = ga.asarray(HOST)
    with pytest.raises(ValueError, match=r"99|shape"):
        x[x > 0] = x[x > 50]


def test_many_selections_hold_little_more_than_they_select(simulation):
    x = ga.asarray(np.arange(100_000))
    before, kept = ga.stats().bytes_in_use, []
    for n in range(40):
        kept.append(x[x == n])
        x += 0
        int(x[0])
    assert ga.stats().bytes_in_use - before < 20 * x.nbytes
    assert [int(one[0]) for one in kept] == list(range(40))


def test_selection_from_a_selection_reads_no_count(device):
    def filtered(xp):
        x, y, totals = xp.asarray(HOST), xp.asarray(np.arange(400).reshape(200, 2)), []
        for step in (2, 3, 5):
            kept = x % step > 0
            x, y = x[kept] + 1, y[kept]
            totals += [x.sum(), y.sum()]
        return totals

    assert counted(lambda: filtered(ga))[1] == 0
    assert [int(total) for total in filtered(ga)] == filtered(np)


def test_mask_that_is_a_selection_is_read_as_it_is_now(device):
    def selections(xp):
        x = xp.asarray(HOST)
        x = x[x > 0]
        mask = x < 10
        first = x[mask]
        xp.logical_not(mask, out=mask)
        x += 1000
        return first.tolist(), x[mask].tolist()

    assert selections(ga) == selections(np)


def test_empty_mask_fits_any_length_as_in_numpy(device):
    nothing = np.zeros(0, bool)
    same(ga.asarray(HOST)[ga.asarray(nothing)].get(), HOST[nothing], strict=True)
