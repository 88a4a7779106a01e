"""NumPy's assertions on arrays. They compare on the host."""

import typing as _typing

from numpy import testing as _numpys

from garray.testing._assertions import (
    assert_allclose,
    assert_almost_equal,
    assert_array_almost_equal,
    assert_array_equal,
    assert_array_less,
    assert_equal,
)

__all__ = [
    "assert_allclose",
    "assert_almost_equal",
    "assert_array_almost_equal",
    "assert_array_equal",
    "assert_array_less",
    "assert_equal",
]


def __getattr__(name: str) -> _typing.Any:
    """The rest is NumPy's own."""
    return getattr(_numpys, name)
