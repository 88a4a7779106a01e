"""Layouts: everything about a view but its storage and offset. This is the hot path, and is compiled."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from garray._plan.families import classified, restored
from garray._plan.form import Shape, Strides
from garray._runtime.cache import Cache

MAX_RANK = 64
_TOO_MANY_BYTES = 2**63

_layouts, _outlines = Cache(2048), Cache(4096)


class Layout:
    """Strides are in elements. Equal layouts are usually one object, so caches key on identity, which is fast."""

    __slots__ = (
        "c_contiguous", "dense", "dtype", "is_scalar", "nbytes", "numbers", "outline", "shape", "size", "strides",
        "writeable",
    )  # fmt: skip

    def __init__(self, shape: Shape, strides: Strides, dtype: np.dtype[Any], writeable: bool, is_scalar: bool) -> None:
        if len(shape) > MAX_RANK:
            raise ValueError(f"an array can have at most {MAX_RANK} dimensions, not {len(shape)}")
        self.shape, self.strides, self.dtype, self.writeable = shape, strides, dtype, writeable
        self.is_scalar = is_scalar
        """Whether it stands for a NumPy scalar, which is never written or viewed."""
        size, empty, in_order = 1, False, True
        for axis in range(len(shape) - 1, -1, -1):
            n = shape[axis]
            if n == 0:
                empty = True
            elif n != 1:
                in_order = in_order and strides[axis] == size
                size = size * n
        nbytes = size * dtype.itemsize
        if nbytes >= _TOO_MANY_BYTES:
            raise ValueError(f"array is too big: shape {shape} of {dtype} is more bytes than can be addressed")
        self.size, self.nbytes = (0, 0) if empty else (size, nbytes)
        self.c_contiguous = empty or in_order
        self.dense = self.c_contiguous or _is_dense(shape, strides)
        """Whether it covers one unbroken run of memory, upward from its offset, in some order of axes."""
        self.outline: Outline | None = None
        self.numbers: list[int] | None = None
        """These two are set by `outline_of`."""

    def follows(self, order: Sequence[int]) -> bool:
        """Whether it is contiguous with its axes in this order, outermost first."""
        expected = dense_strides(self.shape, order)
        return not self.size or all(n == 1 or a == b for n, a, b in zip(self.shape, self.strides, expected))

    @property
    def f_contiguous(self) -> bool:
        return self.dense and self.follows(range(len(self.shape))[::-1])

    def strides_in(self, shape: Shape) -> Strides:
        """The strides that broadcast it to `shape`, zero wherever it does not move."""
        strides = [0] * len(shape)
        strides[max(0, len(shape) - len(self.shape)) :] = [
            0 if self.shape[axis] == 1 else self.strides[axis] for axis in range(len(self.shape))
        ]
        return tuple(strides)


def _is_dense(shape: Shape, strides: Strides) -> bool:
    left = [axis for axis in range(len(shape)) if shape[axis] != 1]
    step = 1
    while left:
        for place in range(len(left)):
            if strides[left[place]] == step:
                step = step * shape[left.pop(place)]
                break
        else:
            return False
    return True


class Outline:
    """A layout apart from its sizes and strides, except that those of 0 and 1 show. Compared by identity."""

    def __init__(self, *facts: Any) -> None:
        self.facts = facts

    def layout(self, numbers: Iterator[Any]) -> Layout:
        """The layout with the next of these numbers."""
        shape, strides, dtype, writeable, is_scalar = self.facts
        return layout_of(restored(shape, numbers), restored(strides, numbers), dtype, writeable, is_scalar)


def outline_of(layout: Layout) -> Outline:
    """It leaves the layout's other sizes and strides in its `numbers`."""
    if layout.outline is None:
        numbers: list[int] = []
        shape, strides = classified(layout.shape, numbers), classified(layout.strides, numbers)
        facts = shape, strides, layout.dtype, layout.writeable, layout.is_scalar
        layout.numbers = numbers
        layout.outline = _outlines.get(facts) or _outlines.put(facts, Outline(*facts))
    return layout.outline


def layout_of(shape: Shape, strides: Strides, dtype: np.dtype[Any], writeable: bool, is_scalar: bool) -> Layout:
    for axis in range(len(shape)):
        if type(shape[axis]) is not int or type(strides[axis]) is not int:  # a symbolic size must not be looked up
            return Layout(shape, strides, dtype, writeable, is_scalar)
    key = shape, strides, dtype, writeable, is_scalar
    layout = _layouts.get(key)
    return _layouts.put(key, Layout(shape, strides, dtype, writeable, is_scalar)) if layout is None else layout


def new_layout(shape: Shape, dtype: np.dtype[Any], order: Sequence[int] | None = None, scalar: bool = False) -> Layout:
    """The layout of a new array. With `scalar`, a 0-d one stands for a NumPy scalar."""
    strides = dense_strides(shape, range(len(shape)) if order is None else order)
    return layout_of(shape, strides, dtype, True, scalar and not shape)


def dense_strides(shape: Shape, order: Sequence[int]) -> Strides:
    strides = [0] * len(shape)
    step = 1
    for axis in reversed(order):
        strides[axis] = step
        step = step * (shape[axis] or 1)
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


def axis_order(layout: Layout, order: str) -> list[int]:
    """The axes, outermost first, of a new array like this one in NumPy's `order`."""
    order = order.upper() if isinstance(order, str) else order
    if order not in ("C", "F", "A", "K"):
        raise ValueError(f"order must be one of 'C', 'F', 'A', or 'K' (got {order!r})")
    axes = list(range(len(layout.shape)))
    if order == "K":
        return memory_order(layout.shape, [layout.strides])
    return axes[::-1] if order == "F" or (order == "A" and layout.f_contiguous and not layout.c_contiguous) else axes


def broadcast_shapes(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes), default=0)
    result = []
    for sizes in zip(*((1,) * (rank - len(shape)) + shape for shape in shapes)):
        stretched = {n for n in sizes if n != 1}
        if len(stretched) > 1:
            raise ValueError(f"operands could not be broadcast together with shapes {' '.join(map(str, shapes))}")
        result.append(stretched.pop() if stretched else 1)
    return tuple(result)
