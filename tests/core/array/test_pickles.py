"""Pickles carry a format version and no device."""

import copy
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal as same

import garray as ga
from garray.backend import DTYPES

FORMAT_1 = Path(__file__).parents[2] / "data" / "format_1.pickle"
"""A dictionary of `sample(dtype)` by name, written on an OpenCL device. It must open for ever: never write it again."""


def sample(dtype):
    return np.array([[0, 1, 2], [3, 100, 127]]).astype(dtype)


def test_first_format_still_opens(device):
    arrays = pickle.loads(FORMAT_1.read_bytes())
    assert list(arrays) == [dtype.name for dtype in DTYPES]
    for name, x in arrays.items():
        assert x.device == device
        same(x.get(), sample(name), strict=True)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_round_trip_keeps_dtype_shape_and_order(simulation, protocol):
    for dtype in DTYPES:
        for view in (lambda x: x, lambda x: x.T, lambda x: x[:, ::-2], lambda x: x[:0], lambda x: x[1, 1, ...]):
            host = view(sample(dtype))
            x = pickle.loads(pickle.dumps(view(ga.asarray(sample(dtype))), protocol))
            same(x.get(), host, strict=True)
            assert x.flags.writeable
            assert x.flags.f_contiguous or not host.flags.f_contiguous


def test_pickle_names_no_device_and_nothing_inside_the_package(device):
    written = pickle.dumps(ga.asarray(sample(np.float32)))
    words = {argument for _, argument, _ in pickletools.genops(written) if isinstance(argument, str)}
    assert {word for word in words if word.startswith(("garray", "cuda", "opencl"))} == {"garray"}
    with ga.device("numpy"):
        assert pickle.loads(written).device == "numpy"


def test_later_format_is_refused_by_number(simulation):
    restore, (version, *state) = ga.ones(1).__reduce__()
    with pytest.raises(ValueError, match=f"format {version + 1}.*Upgrade"):
        restore(version + 1, *state, "more")


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_scalar_stays_a_scalar(simulation, duplicate):
    total = duplicate(ga.arange(4).sum())
    alias = total
    total += 1
    assert (int(total), hash(alias)) == (7, hash(6))


def test_copies_stay_on_their_device_and_keep_identity(device):
    x, before = ga.asarray(sample(np.float32)), ga.stats().bytes_downloaded
    with ga.device("numpy"):
        one, other = copy.deepcopy([x, x])
    assert (one is other, one is x, one.device, ga.stats().bytes_downloaded) == (True, False, device, before)
