"""Long convolutions by matrix products."""

import numpy as np
import pytest

from garray_numpy._convolution import convolve


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize(("n", "m"), [(40_000, 64), (70_001, 65), (35_000, 130), (36_000, 2047)])
@pytest.mark.parametrize("spoilt", [None, 0, 1])
def test_whole_numbers_are_exact_and_infinity_spreads_no_further_than_the_taps(n, m, mode, spoilt):
    inputs = [np.random.default_rng(size).integers(1, 9, size).astype(np.float32) for size in (n, m)]
    if spoilt is not None:
        inputs[spoilt][40] = np.inf
    expected = np.convolve(*inputs, mode)
    convolve(actual := np.empty_like(expected), *inputs, mode)
    np.testing.assert_array_equal(actual, expected)
