"""DLPack, as far as every device has it."""

import numpy as np
import pytest

import garray as ga

HOST = np.arange(12, dtype=np.float32).reshape(3, 4)


def test_from_dlpack_of_a_garray_is_a_view():
    x = ga.asarray(HOST)
    ga.from_dlpack(x)[0] = 7
    ga.from_dlpack(x, copy=True)[1] = 7
    assert x[:, 0].tolist() == [7, 4, 8]


def test_copies_to_and_from_the_host():
    x = ga.from_dlpack(HOST.T, device=ga.device(), copy=True)
    assert x.device == ga.device()
    np.testing.assert_array_equal(np.from_dlpack(x, device="cpu", copy=True), HOST.T, strict=True)


def test_a_device_that_claims_the_hosts_memory_shares_it():
    x = ga.asarray(HOST)
    if x.__dlpack_device__() != (1, 0):
        pytest.skip("not supported: the device's memory is not the host's")
    exported, host = np.from_dlpack(x), HOST.copy()
    imported = ga.from_dlpack(host[1:, 1:])
    exported[0, 0] = host[1, 1] = -1
    x += 1
    imported += 1
    assert (exported[0, :2].tolist(), host[1, :3].tolist()) == ([0, 2], [4, 0, 7])
