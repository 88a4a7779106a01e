"""Deferral is invisible: random programs give NumPy's results exactly, fused or not."""

import pytest

from garray_conformance.suite.programs.harness import check


@pytest.mark.parametrize("seed", range(4))
def test_fused(seed):
    check(seed, unfused=False)


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(4, 19))
def test_fused_and_unfused(seed):
    check(seed)
