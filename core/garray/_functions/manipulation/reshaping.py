"""Views that rearrange an array's axes."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from garray._array.array import garray, viewed
from garray._array.coercion import as_arrays, asarray
from garray._array.copies import copy_as
from garray._array.folds import Axes, axes_of
from garray._array.views import broadcast, contiguous, permuted, reshaped, reshaped_layout
from garray._functions.conventions import ShapeLike, as_integers, as_shape, whole
from garray._plan.form import Shape
from garray._record.layout import Layout, axis_order, broadcast_shapes as common_shape, layout_of

__all__ = [
    "shape",
    "ndim",
    "size",
    "reshape",
    "ravel",
    "transpose",
    "permute_dims",
    "matrix_transpose",
    "swapaxes",
    "moveaxis",
    "rollaxis",
    "expand_dims",
    "squeeze",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_to",
    "broadcast_arrays",
    "broadcast_shapes",
    "flip",
    "fliplr",
    "flipud",
    "rot90",
]


def shape(a: Any) -> Shape:
    """The sizes of an array's axes."""
    return a.shape if isinstance(a, garray) else np.shape(a)


def ndim(a: Any) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: Any, axis: Axes = None) -> int:
    """The number of elements, in all or along some axes."""
    sizes = shape(a)
    return math.prod(sizes[one] for one in axes_of(axis, len(sizes)))


def reshape(a: Any, /, shape: ShapeLike, order: str | None = "C", *, copy: bool | None = None) -> garray:
    """The same elements in another shape: a view where strides allow it."""
    x = asarray(a)
    sizes = _resolved(as_integers(shape), x._layout.size)
    if order != "C" and order is not None:
        if order in ("K", "k"):
            raise ValueError("order 'K' is not permitted for reshaping")
        axes = axis_order(x._layout, order)
        if order in ("F", "f") or axes != sorted(axes):
            return transpose(reshape(transpose(x), sizes[::-1], copy=copy))
    if copy:
        x = copy_as(x, order="C")
    elif copy is not None and reshaped_layout(x._layout, sizes) is None:
        raise ValueError("Unable to avoid creating a copy while reshaping.")
    return reshaped(x, sizes)


@functools.lru_cache(maxsize=1024)
def _resolved(sizes: Shape, total: int) -> Shape:
    unknown = sum(n < 0 for n in sizes)
    if unknown > 1:
        raise ValueError("can only specify one unknown dimension")
    known = math.prod(n for n in sizes if n >= 0)
    if unknown and (not known or total % known):
        raise ValueError(f"cannot reshape array of size {total} into shape {sizes}")
    return tuple(total // known if n < 0 else n for n in sizes)


def ravel(a: Any, order: str | None = "C") -> garray:
    """The elements in one contiguous line: a view if they lie so already."""
    x = asarray(a)
    if order != "C" and order is not None:
        x = permuted(x, axis_order(x._layout, order))
    return reshaped(contiguous(x), (x.size,))


def transpose(a: Any, axes: Sequence[int] | None = None) -> garray:
    """A view with the axes in another order; by default, reversed."""
    x = asarray(a)
    return viewed(x, transposed_layout(x._layout, None if axes is None else as_integers(axes)), 0)


permute_dims = transpose


@functools.lru_cache(maxsize=1024)
def transposed_layout(layout: Layout, axes: tuple[int, ...] | None) -> Layout:
    rank = len(layout.shape)
    if axes is not None and len(axes) != rank:
        raise ValueError("axes don't match array")
    order = range(rank)[::-1] if axes is None else normalize_axis_tuple(axes, rank)
    sizes, strides = (tuple(values[axis] for axis in order) for values in (layout.shape, layout.strides))
    return layout_of(sizes, strides, layout.dtype, layout.writeable, False)


def matrix_transpose(x: Any, /) -> garray:
    """A view with the last two axes swapped."""
    x = asarray(x)
    if x.ndim < 2:
        raise ValueError(f"Input array must be at least 2-dimensional, but it is {x.ndim}")
    return swapaxes(x, -1, -2)


def swapaxes(a: Any, axis1: int, axis2: int) -> garray:
    """A view with two axes swapped."""
    x = asarray(a)
    order = list(range(x.ndim))
    one, other = normalize_axis_index(axis1, x.ndim, "axis1"), normalize_axis_index(axis2, x.ndim, "axis2")
    order[one], order[other] = other, one
    return transpose(x, order)


def moveaxis(a: Any, source: int | Sequence[int], destination: int | Sequence[int]) -> garray:
    """A view with some axes moved, and the others in their order."""
    x = asarray(a)
    sources = normalize_axis_tuple(as_integers(source), x.ndim, "source")
    destinations = normalize_axis_tuple(as_integers(destination), x.ndim, "destination")
    if len(sources) != len(destinations):
        raise ValueError("`source` and `destination` arguments must have the same number of elements")
    moved, others = dict(zip(destinations, sources)), (axis for axis in range(x.ndim) if axis not in sources)
    return transpose(x, [moved[axis] if axis in moved else next(others) for axis in range(x.ndim)])


def rollaxis(a: Any, axis: int, start: int = 0) -> garray:
    """A view with an axis moved to lie before axis `start`."""
    x = asarray(a)
    axis = normalize_axis_index(axis, x.ndim)
    start = x.ndim if start == x.ndim else normalize_axis_index(whole(start), x.ndim, "start")
    return moveaxis(x, axis, start - (axis < start))


def expand_dims(a: Any, axis: int | Sequence[int]) -> garray:
    """A view with new axes of one element."""
    x, axes = asarray(a), as_integers(axis)
    rank = x.ndim + len(axes)
    added, sizes = normalize_axis_tuple(axes, rank), iter(x.shape)
    return reshaped(x, tuple(1 if one in added else next(sizes) for one in range(rank)))


def squeeze(a: Any, axis: Axes = None) -> garray:
    """A view without axes of one element."""
    x = asarray(a)
    dropped = [one for one in axes_of(axis, x.ndim) if axis is not None or x.shape[one] == 1]
    if any(x.shape[one] != 1 for one in dropped):
        raise ValueError("cannot select an axis to squeeze out which has size not equal to one")
    return reshaped(x, tuple(n for one, n in enumerate(x.shape) if one not in dropped))


def with_rank(x: garray, rank: int) -> garray:
    """`x` with leading axes of one, if it has fewer than `rank`."""
    return asarray(x) if x.ndim >= rank else reshaped(x, (1,) * (rank - x.ndim) + x.shape)


def with_depth(x: garray) -> garray:
    return x if x.ndim >= 3 else with_rank(x, 2)[..., None]


def _one_or_all(arrays: list[garray]) -> Any:
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


def atleast_1d(*arys: Any) -> Any:
    """Each array with at least one axis."""
    return _one_or_all([with_rank(asarray(x), 1) for x in arys])


def atleast_2d(*arys: Any) -> Any:
    """Each array with at least two axes."""
    return _one_or_all([with_rank(asarray(x), 2) for x in arys])


def atleast_3d(*arys: Any) -> Any:
    """Each array with at least three axes."""
    return _one_or_all([with_depth(asarray(x)) for x in arys])


def broadcast_to(array: Any, shape: ShapeLike, subok: bool = False) -> garray:
    """A read-only view in a larger shape."""
    return broadcast(asarray(array), as_shape(shape))


def broadcast_shapes(*args: ShapeLike) -> Shape:
    """The shape that arrays of these shapes broadcast to."""
    return common_shape(*map(as_shape, args))


def broadcast_arrays(*args: Any, subok: bool = False) -> tuple[garray, ...]:
    """Views in one shape. Those that had to be stretched are read-only."""
    arrays = as_arrays(*args)
    common = common_shape(*(x.shape for x in arrays))
    return tuple(asarray(x) if x.shape == common else broadcast(x, common) for x in arrays)


def flip(m: Any, axis: Axes = None) -> garray:
    """A view with the elements reversed along some axes; by default, all."""
    x = asarray(m)
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(as_integers(axis), x.ndim)
    return x[tuple(slice(None, None, -1 if one in axes else 1) for one in range(x.ndim))]


def fliplr(m: Any) -> garray:
    """A view with the columns reversed."""
    return flip(m, 1)


def flipud(m: Any) -> garray:
    """A view with the rows reversed."""
    return flip(m, 0)


def rot90(m: Any, k: int = 1, axes: Sequence[int] = (0, 1)) -> garray:
    """A view turned by `k` quarters, from the first of `axes` towards the second."""
    x = asarray(m)
    if len(axes) != 2:
        raise ValueError("len(axes) must be 2.")
    one, other = normalize_axis_tuple(tuple(axes), x.ndim, "axes")
    turns = whole(k) % 4
    flipped = flip(x, [(), (other,), (one, other), (one,)][turns])
    return swapaxes(flipped, one, other) if turns % 2 else flipped
