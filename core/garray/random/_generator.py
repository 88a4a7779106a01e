"""Generators."""

from __future__ import annotations

from typing import Any

from garray._array.array import garray
from garray._array.dtypes import as_dtype
from garray.random import _continuous as continuous
from garray.random._sampler import Size
from garray.random._stream import Stream


class Generator:
    def __init__(self, seed: Any = None) -> None:
        self._stream = Stream(seed)

    def seed(self, seed: Any = None) -> None:
        self._stream = Stream(seed)

    def random(self, size: Size = None, dtype: Any = None) -> garray:
        return continuous.RANDOM.draw(self._stream, size, dtype=as_dtype(dtype))

    def standard_normal(self, size: Size = None, dtype: Any = None) -> garray:
        return continuous.STANDARD_NORMAL.draw(self._stream, size, dtype=as_dtype(dtype))

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Size = None) -> garray:
        return continuous.UNIFORM.draw(self._stream, size, low, high)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> garray:
        return continuous.NORMAL.draw(self._stream, size, loc, scale)

    def rand(self, *shape: int) -> garray:
        return self.random(shape or None)

    def randn(self, *shape: int) -> garray:
        return self.standard_normal(shape or None)
