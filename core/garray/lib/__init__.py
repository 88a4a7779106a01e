"""The part of `numpy.lib` that garray has."""

from garray.lib import stride_tricks

__all__ = ["stride_tricks"]
