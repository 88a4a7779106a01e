"""`numpy.lib`: our `stride_tricks`, and the rest NumPy's own."""

import typing as _typing

from numpy import lib as _numpys

from garray.lib import stride_tricks

__all__ = ["stride_tricks"]


def __getattr__(name: str) -> _typing.Any:
    return getattr(_numpys, name)
