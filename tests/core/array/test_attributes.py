"""Attributes that a program assigns."""

import numpy as np
import pytest

import garray as ga


@pytest.mark.filterwarnings("ignore:.*strides:DeprecationWarning")
def test_assigning_strides_makes_a_row_the_diagonal(device):
    def cleared(xp):
        m = xp.arange(9).reshape(3, 3) + 1
        row = m[0]
        row.strides = (sum(m.strides),)
        row[:] = 0
        with pytest.raises(ValueError, match="strides"):
            row.strides = (m.nbytes,)
        return m.tolist()

    assert cleared(ga) == cleared(np)


def test_assigning_a_dtype_reads_the_same_bytes_anew(device):
    def reread(xp):
        whole = xp.arange(6, dtype=np.int32)
        tail = whole[2:]
        tail.dtype = np.uint16
        tail[0] = 9
        with pytest.raises(ValueError, match="size"):
            whole[:3].dtype = np.int64
        with pytest.raises(AttributeError):
            whole[0].dtype = np.float32
        return whole.tolist(), tail.tolist(), tail.dtype

    assert reread(ga) == reread(np)


@pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")
def test_dtype_that_no_device_holds_cannot_be_assigned(simulation):
    with pytest.raises(AttributeError, match="view"):
        ga.arange(2).dtype = "S8"
