"""Small arrays that the host knows are read without touching a device."""

import numpy as np
from numpy.testing import assert_array_equal as same

import garray as ga


def traffic():
    now = ga.stats()
    return now.launches, now.bytes_uploaded, now.bytes_downloaded


def test_constants_and_functions_of_numbers_never_reach_the_device(device):
    before = traffic()
    weights = ga.array([0.125, 0.25, 0.625])
    assert [float(w) for w in weights] == [0.125, 0.25, 0.625]
    assert (float(ga.sqrt(2.5)), int(ga.sum([1, 2, 5])), ga.arange(4)[::-1].tolist()) == (2.5**0.5, 8, [3, 2, 1, 0])
    ga.flush()
    assert traffic() == before


def test_known_element_is_a_kernels_scalar(device):
    x, weights = ga.asarray(np.arange(100)), ga.array([1, 2, 5])
    launches, uploaded, _ = traffic()
    same(sum(w * x for w in weights).get(), 8 * np.arange(100))
    assert traffic()[:2] == (launches + 1, uploaded)


def test_pending_work_sees_a_known_array_as_it_was(device):
    x, small = ga.asarray(np.ones((100, 3), np.int64)), ga.array([1, 2, 5])
    first = x * small
    small += 1
    second = x * small
    small[0] = x.sum()
    assert (first.get()[0].tolist(), second.get()[0].tolist(), small.tolist()) == ([1, 2, 5], [2, 3, 6], [300, 3, 6])


def test_long_list_with_one_garray_is_one_upload(device):
    last = ga.asarray(np.arange(100.0, dtype=np.float32)).sum()
    ga.flush()
    made = ga.array([*[0.5] * 5000, last])
    assert ga.stats().pending < 5
    assert made.tolist() == [*[0.5] * 5000, 4950]
