"""The views that other primitives need. `garray._functions` has NumPy's full set."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

from garray._array.array import garray
from garray._array.instructions import copy_as
from garray._plan.axes import merge_axes, permute
from garray._plan.form import Shape
from garray._record.layout import Layout, dense_strides, layout_of


def permuted(x: garray, order: Sequence[int]) -> garray:
    return x._view(permute(x._layout.shape, order), permute(x._layout.strides, order))


def broadcast(x: garray, shape: Shape) -> garray:
    """A read-only view of `x` in `shape`."""
    if len(shape) < x.ndim or any(n not in (1, wanted) for n, wanted in zip(reversed(x.shape), reversed(shape))):
        raise ValueError(f"an array of shape {x.shape} cannot be broadcast to shape {shape}")
    return x._view(shape, x._layout.strides_in(shape), writeable=False)


def contiguous(x: garray) -> garray:
    return x if x._layout.c_contiguous else copy_as(x, order="C")


def reshaped(x: garray, shape: Shape) -> garray:
    """`x` in a shape of the same size, in C order: a view where strides can say it, else a copy."""
    layout = reshaped_layout(x._layout, shape)
    return x._viewed_as(layout) if layout else reshaped(contiguous(x), shape)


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
