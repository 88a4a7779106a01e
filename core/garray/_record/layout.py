"""Layouts: everything about a view but its storage and offset."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from garray._plan.form import Shape, Strides

MAX_RANK = 64


class Layout:
    """Strides are in elements. Equal layouts are usually one object, so caches key on identity, which is fast."""

    __slots__ = ("c_contiguous", "dense", "dtype", "is_scalar", "nbytes", "shape", "size", "strides", "writeable")

    def __init__(self, shape: Shape, strides: Strides, dtype: np.dtype[Any], writeable: bool, is_scalar: bool) -> None:
        if len(shape) > MAX_RANK:
            raise ValueError(f"an array can have at most {MAX_RANK} dimensions, not {len(shape)}")
        if math.prod(filter(None, shape)) * dtype.itemsize >= 2**63:
            raise ValueError(f"array is too big: shape {shape} of {dtype} is more bytes than can be addressed")
        self.shape, self.strides, self.dtype, self.writeable = shape, strides, dtype, writeable
        self.is_scalar = is_scalar
        """Whether it stands for a NumPy scalar, which is never written or viewed."""
        self.size = math.prod(shape)
        self.nbytes = self.size * dtype.itemsize
        self.c_contiguous = self.follows(range(len(shape)))
        self.dense = self.c_contiguous or self.follows(memory_order(shape, [strides]))
        """Whether it covers one unbroken run of memory, upward from its offset, in some order of axes."""

    def follows(self, order: Sequence[int]) -> bool:
        """Whether it is contiguous with its axes in this order, outermost first."""
        expected = dense_strides(self.shape, order)
        return not self.size or all(n == 1 or a == b for n, a, b in zip(self.shape, self.strides, expected))

    @property
    def f_contiguous(self) -> bool:
        return self.dense and self.follows(range(len(self.shape))[::-1])

    def strides_in(self, shape: Shape) -> Strides:
        """The strides that broadcast it to `shape`, zero wherever it does not move."""
        own = tuple(stride if n != 1 else 0 for n, stride in zip(self.shape, self.strides))
        return (0,) * (len(shape) - len(own)) + own


@functools.lru_cache(maxsize=4096)
def layout_of(shape: Shape, strides: Strides, dtype: np.dtype[Any], writeable: bool, is_scalar: bool, /) -> Layout:
    return Layout(shape, strides, dtype, writeable, is_scalar)


def new_layout(shape: Shape, dtype: np.dtype[Any], order: Sequence[int] | None = None, scalar: bool = False) -> Layout:
    """The layout of a new array. With `scalar`, a 0-d one stands for a NumPy scalar."""
    strides = dense_strides(shape, range(len(shape)) if order is None else order)
    return layout_of(shape, strides, dtype, True, scalar and not shape)


def dense_strides(shape: Shape, order: Sequence[int]) -> Strides:
    strides = [0] * len(shape)
    step = 1
    for axis in reversed(order):
        strides[axis] = step
        step *= shape[axis] or 1
    return tuple(strides)


def memory_order(shape: Shape, strides: Sequence[Strides]) -> list[int]:
    """NumPy's order "K": the axes, outermost first, as the operands have them; C order where they disagree."""
    inner_first: list[int] = []
    for axis in reversed(range(len(shape))):
        place = len(inner_first)
        for earlier in reversed(range(place)):
            other = inner_first[earlier]
            if shape[axis] == 1 or shape[other] == 1:
                continue
            votes = [abs(s[axis]) < abs(s[other]) for s in strides if s[axis] and s[other]]
            if not all(votes):
                break
            if votes:
                place = earlier
        inner_first.insert(place, axis)
    return inner_first[::-1]
