"""The views that other primitives need. `garray._functions` has NumPy's full set.

This is the hot path, and is compiled.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from garray._array.array import garray, viewed
from garray._array.copies import copy_as
from garray._plan.axes import merge_axes
from garray._plan.form import Shape
from garray._record.layout import MAX_RANK, Layout, dense_strides, layout_of

_LEAST, _MOST = 1 - 2**63, 2**63 - 1


def permuted(x: garray, order: Sequence[int]) -> garray:
    layout = x._layout
    return x._view(tuple([layout.shape[axis] for axis in order]), tuple([layout.strides[axis] for axis in order]))


def broadcast(x: garray, shape: Shape) -> garray:
    """A read-only view of `x` in `shape`."""
    if len(shape) < x.ndim or any(n not in (1, wanted) for n, wanted in zip(reversed(x.shape), reversed(shape))):
        raise ValueError(f"an array of shape {x.shape} cannot be broadcast to shape {shape}")
    return x._view(shape, x._layout.strides_in(shape), writeable=False)


def contiguous(x: garray) -> garray:
    return x if x._layout.c_contiguous else copy_as(x, None, "C", False)


def reshaped(x: garray, shape: Shape) -> garray:
    """`x` in a shape of the same size, in C order: a view where strides can say it, else a copy."""
    layout = reshaped_layout(x._layout, shape)
    return reshaped(contiguous(x), shape) if layout is None else viewed(x, layout, 0)


@functools.lru_cache(maxsize=1024)
def reshaped_layout(layout: Layout, shape: Shape) -> Layout | None:
    if math.prod(shape) != layout.size:
        raise ValueError(f"cannot reshape array of size {layout.size} into shape {shape}")
    strides = list(dense_strides(shape, range(len(shape))))
    if not layout.c_contiguous:
        sizes, (steps,) = merge_axes(layout.shape, [layout.strides])
        runs = list(zip(sizes, steps))
        left, step = 1, 1
        for axis in reversed(range(len(shape))):
            if left == 1 and shape[axis] != 1:
                left, step = runs.pop()
            if left % shape[axis]:
                return None
            strides[axis] = step
            left, step = left // shape[axis], step * shape[axis]
    return layout_of(shape, tuple(strides), layout.dtype, layout.writeable, False)


def basic_view(x: garray, items: tuple[Any, ...]) -> garray | None:
    """The view that integers, slices, None and an ellipsis name; None if the key holds anything else."""
    indexed = ellipses = 0
    for item in items:
        if type(item) is int or type(item) is slice:
            indexed += 1
        elif item is ...:
            ellipses += 1
        elif item is not None:
            return None
    layout = x._get_layout()
    sizes, steps = layout.shape, layout.strides
    if ellipses > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if indexed > len(sizes):
        raise IndexError(f"too many indices for array: array is {len(sizes)}-dimensional, but {indexed} were indexed")
    shape: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()
    axis = shift = 0
    for item in items:
        if item is None:
            shape, strides = _with(shape, 1), _with(strides, 0)
        elif item is ...:
            shape += sizes[axis : axis + len(sizes) - indexed]
            strides += steps[axis : axis + len(sizes) - indexed]
            axis += len(sizes) - indexed
        elif type(item) is int:
            stride = steps[axis]
            shift += _position(item, sizes[axis], axis) * stride
            axis += 1
        else:
            cut, n, stride, step = item, sizes[axis], steps[axis], 1
            if cut.step is None and _is_plain_bound(cut.start) and _is_plain_bound(cut.stop):
                start = _bound(cut.start, 0, n)
                n = _bound(cut.stop, n, n) - start
            else:
                first, stop, step = cut.indices(n)
                start, n = first, -((first - stop) // step)
            shape = _with(shape, max(n, 0))
            strides = _with(strides, steps[axis] * step if step != 1 and n > 1 else steps[axis])
            if n > 0:
                shift += stride * start
            axis += 1
    while axis < len(sizes):
        shape, strides = _with(shape, sizes[axis]), _with(strides, steps[axis])
        axis += 1
    if len(shape) > MAX_RANK:
        raise IndexError(f"an array can have at most {MAX_RANK} dimensions, and this index would give more")
    return viewed(x, layout_of(shape, strides, layout.dtype, layout.writeable, False), shift)


def _position(index: int, n: int, axis: int) -> int:
    """An index into `n` elements, counted from the start."""
    if _is_plain_bound(index):
        place = index
        if -n <= place < n:
            return place + n if place < 0 else place
    raise IndexError(f"index {index} is out of bounds for axis {axis} with size {n}")


def _is_plain_bound(bound: Any) -> bool:
    """`slice.indices` takes any other, but is slow."""
    return bound is None or (type(bound) is int and _LEAST <= bound <= _MOST)


def _bound(given: Any, unset: int, n: int) -> int:
    if given is None:
        return unset
    place = given
    return max(place + n, 0) if place < 0 else min(place, n)


def _with(numbers: tuple[int, ...], n: int) -> tuple[int, ...]:
    if not numbers:
        return (n,)
    return (numbers[0], n) if len(numbers) == 1 else numbers + (n,)  # noqa: RUF005
