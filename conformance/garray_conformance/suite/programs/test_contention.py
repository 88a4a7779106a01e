"""Many additions to few elements, which a device may spread over copies of the array."""

import numpy as np
import pytest

import garray as ga
from garray_conformance.oracle import agree


@pytest.mark.parametrize("dtype", ["int64", "float32"])
def test_many_additions_to_a_small_view_all_count(dtype):
    def program(xp, table, labels, rows):
        xp.add.at(table[::-1, 1:], labels, rows)
        return table

    random = np.random.default_rng(0)
    rows = random.integers(-3, 4, (100_000, 3)).astype(dtype)
    agree(program, np.arange(40, dtype=dtype).reshape(10, 4), random.integers(-10, 10, 100_000), rows)


def test_element_that_nothing_is_added_to_keeps_its_sign():
    table = ga.asarray(np.array([0, -0.0], np.float32))
    ga.add.at(table, ga.zeros(100_000, ga.int64), 1)
    assert ga.asnumpy(table).tobytes() == np.array([100_000, -0.0], np.float32).tobytes()


def test_index_out_of_range_among_many_is_skipped_and_raises():
    table, labels = ga.zeros(4, ga.int64), ga.arange(100_000) % 5
    ga.add.at(table, labels, 1)
    with pytest.raises(IndexError, match="size 4"):
        ga.synchronize()
    assert table.tolist() == [20_000] * 4
