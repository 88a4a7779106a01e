"""The kernel that extends an array, against `numpy.pad`."""

import numpy as np
import pytest

import garray as ga
from garray.scipy._margins import extended

NUMPYS = {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge", "wrap": "wrap", "constant": "constant"}


@pytest.mark.parametrize("mode", NUMPYS)
@pytest.mark.parametrize(
    ("shape", "widths"),
    [((7, 1100), [(6, 2), (1099, 3)]), ((3, 4), [(3, 11), (9, 4)]), ((1, 2), [(2, 2), (1, 1)])],
    ids=["within one period", "several periods", "one row"],
)
def test_margins_are_numpys(device, mode, shape, widths):
    host = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    expected = np.pad(host[::-1], widths, NUMPYS[mode], **({"constant_values": -1} if mode == "constant" else {}))
    np.testing.assert_array_equal(extended(ga.asarray(host)[::-1], widths, mode, -1).get(), expected)
