"""Joining arrays, and splitting them into views."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from garray._array.array import garray, new_array
from garray._array.coercion import as_arrays, asarray
from garray._array.copies import assign, copy_as, joined
from garray._array.dtypes import as_dtype, promote
from garray._array.instructions import emit, recipe_for
from garray._array.views import reshaped
from garray._functions.conventions import along, as_integers, require_array, require_cast, resized
from garray._functions.manipulation.reshaping import moveaxis, ndim, with_depth, with_rank
from garray._record.layout import Layout, memory_order, new_layout
from garray._record.program import Program
from garray._record.recipes import Recipe

__all__ = [
    "concatenate",
    "concat",
    "stack",
    "vstack",
    "hstack",
    "dstack",
    "column_stack",
    "block",
    "append",
    "unstack",
    "split",
    "array_split",
    "hsplit",
    "vsplit",
    "dsplit",
]

_SHORT_RUN, _UNCACHED = 16, 2**24  # bytes
_FEW = 4


def _parts(arrays: Any, out: Any = None, dtype: DTypeLike | None = None) -> list[garray]:
    if not hasattr(arrays, "__getitem__") or isinstance(arrays, dict):
        raise TypeError('arrays to join must be passed as a "sequence" type such as list or tuple.')
    if not len(arrays):
        raise ValueError("need at least one array to join")
    return as_arrays(*arrays, beside=[out], dtype=dtype)


def concatenate(
    arrays: Any,
    /,
    axis: int | None = 0,
    out: garray | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> garray:
    """Join arrays along an axis that they have."""
    plain = type(arrays) in (list, tuple) and arrays and type(axis) is int and out is None and dtype is None
    if plain and (result := joined(arrays, axis or 0)) is not None:
        return result
    parts = _parts(arrays, out, dtype)
    if axis is None:
        parts, axis = [reshaped(x, (x.size,)) for x in parts], 0
    first = parts[0]
    if not first.ndim:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    axis = normalize_axis_index(axis, first.ndim)
    for place, x in enumerate(parts):
        if x.ndim != first.ndim or resized(x.shape, axis) != resized(first.shape, axis):
            raise ValueError(
                f"all the input array dimensions except for the concatenation axis must match exactly, but the "
                f"array at index 0 has shape {first.shape} and the array at index {place} has shape {x.shape}"
            )
    shape = resized(first.shape, axis, sum(x.shape[axis] for x in parts))
    dtypes = {x.dtype for x in parts}
    if out is None:
        order = memory_order(shape, [x._layout.strides_in(x.shape) for x in parts])
        chosen = promote(*dtypes) if dtype is None else as_dtype(dtype)
        out = new_array(first._storage.tape, new_layout(shape, chosen, order))
        interleaves = _interleaves(out, axis, len(parts))
        if interleaves and len(parts) <= _FEW and dtypes == {chosen} and all(x.shape[axis] == 1 for x in parts):
            recipe = recipe_for(out._tape, _side_by_side, out._layout, axis, tuple([x._layout for x in parts]))
            return emit(out._tape, recipe, parts)
        if interleaves and len(parts) > 2:
            order.remove(axis)
            planes = new_array(first._storage.tape, new_layout(shape, chosen, [axis, *order]))
            assign(out, concatenate(parts, axis, planes, casting=casting))
            return out
    else:
        require_array(out, "out")
        if dtype is not None:
            raise TypeError("concatenate() only takes `out` or `dtype` as an argument, but both were provided.")
        if out.shape != shape:
            raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
        parts = [copy_as(x) if x._storage.overlaps(out._storage) else x for x in parts]
    for source in dtypes:
        require_cast(source, out.dtype, casting)
    start, strides = 0, out._layout.strides
    for x in parts:
        if x.size:
            assign(out._view(x.shape, strides, start * strides[axis]), x)
        start += x.shape[axis]
    return out


concat = concatenate


def _interleaves(out: garray, axis: int, parts: int) -> bool:
    """Whether each part would be written a few bytes at a time, all through a result that no cache holds.

    Every part would then cost a pass over the whole result. It is quicker to choose among a few parts in one pass,
    and to join more as planes, and transpose.
    """
    run = out.shape[axis] * out._layout.strides[axis] * out.itemsize // parts
    return run <= _SHORT_RUN and out.nbytes >= _UNCACHED


def _side_by_side(out: Layout, axis: int, parts: tuple[Layout, ...]) -> Recipe:
    program = Program("join", out.shape)
    place = program.counter(tuple(int(other == axis) for other in range(len(out.shape))))
    value = program.load(parts[0])
    for number in range(1, len(parts)):
        value = place.apply("equal", number).where(program.load(parts[number]), value)
    return program.store(value, out)


def stack(
    arrays: Any, axis: int = 0, out: garray | None = None, *, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> garray:
    """Join arrays of one shape along a new axis."""
    parts = _parts(arrays, out, dtype)
    if any(x.shape != parts[0].shape for x in parts):
        raise ValueError("all input arrays must have the same shape")
    axis = normalize_axis_index(axis, parts[0].ndim + 1)
    return concatenate([x[along(axis, None)] for x in parts], axis, out, dtype=dtype, casting=casting)


def vstack(tup: Any, *, dtype: DTypeLike | None = None, casting: str = "same_kind") -> garray:
    """Join arrays as rows."""
    return concatenate([with_rank(x, 2) for x in _parts(tup, None, dtype)], 0, dtype=dtype, casting=casting)


def hstack(tup: Any, *, dtype: DTypeLike | None = None, casting: str = "same_kind") -> garray:
    """Join arrays side by side."""
    parts = [with_rank(x, 1) for x in _parts(tup, None, dtype)]
    return concatenate(parts, int(parts[0].ndim > 1), dtype=dtype, casting=casting)


def dstack(tup: Any) -> garray:
    """Join arrays along the third axis."""
    return concatenate([with_depth(x) for x in _parts(tup)], 2)


def column_stack(tup: Any) -> garray:
    """Join arrays side by side, with vectors as columns."""
    return concatenate([x if x.ndim > 1 else reshaped(x, (x.size, 1)) for x in _parts(tup)], 1)


def block(arrays: Any) -> garray:
    """Assemble an array from nested lists of blocks."""
    leaves, depth = [arrays], 0
    while any(isinstance(item, list | tuple) for item in leaves):
        if any(isinstance(item, tuple) for item in leaves):
            raise TypeError("block takes nested lists, not tuples")
        if not all(isinstance(item, list) and item for item in leaves):
            raise ValueError("block needs lists that are not empty, and every block at the same depth")
        leaves, depth = [item for row in leaves for item in row], depth + 1
    blocks = as_arrays(*leaves)
    rank = max(depth, *(x.ndim for x in blocks))
    return _assembled(arrays, depth, (with_rank(x, rank) for x in blocks)) if depth else copy_as(blocks[0])


def _assembled(nest: Any, depth: int, blocks: Iterator[garray]) -> garray:
    """Not a closure, since one that calls itself would keep the blocks until the collector came."""
    return concatenate([_assembled(item, depth - 1, blocks) for item in nest], -depth) if depth else next(blocks)


def append(arr: Any, values: Any, axis: int | None = None) -> garray:
    """A copy with `values` added at the end."""
    return concatenate((arr, values), axis)


def unstack(x: Any, /, *, axis: int = 0) -> tuple[garray, ...]:
    """The views along an axis."""
    x = asarray(x)
    if not x.ndim:
        raise ValueError("Input array must be at least 1-d.")
    return tuple(moveaxis(x, axis, 0))


def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[garray]:
    """Views of nearly equal length, or cut at the given indices."""
    x = asarray(ary)
    axis = normalize_axis_index(axis, x.ndim)
    cuts: Sequence[int | None]
    if ndim(indices_or_sections):
        cuts = [0, *as_integers(indices_or_sections), None]
    else:
        count = int(indices_or_sections)
        if count <= 0:
            raise ValueError("number sections must be larger than 0.")
        each, longer = divmod(x.shape[axis], count)
        cuts = [i * each + min(i, longer) for i in range(count + 1)]
    return [x[along(axis, slice(start, stop))] for start, stop in itertools.pairwise(cuts)]


def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[garray]:
    """Views of equal length, or cut at the given indices."""
    x = asarray(ary)
    if not ndim(indices_or_sections) and x.shape[axis] % int(indices_or_sections):
        raise ValueError("array split does not result in an equal division")
    return array_split(x, indices_or_sections, axis)


def _of_rank(ary: Any, rank: int, name: str) -> garray:
    x = asarray(ary)
    if x.ndim < rank:
        raise ValueError(f"{name} only works on arrays of {rank} or more dimensions")
    return x


def hsplit(ary: Any, indices_or_sections: Any) -> list[garray]:
    """`split` into groups of columns."""
    x = _of_rank(ary, 1, "hsplit")
    return split(x, indices_or_sections, int(x.ndim > 1))


def vsplit(ary: Any, indices_or_sections: Any) -> list[garray]:
    """`split` into groups of rows."""
    return split(_of_rank(ary, 2, "vsplit"), indices_or_sections, 0)


def dsplit(ary: Any, indices_or_sections: Any) -> list[garray]:
    """`split` along the third axis."""
    return split(_of_rank(ary, 3, "dsplit"), indices_or_sections, 2)
