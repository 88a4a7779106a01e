"""Reads and writes at computed indices: gather, scatter and binary search."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

import garray as ga
from garray._array.array import garray, new_array
from garray._array.dtypes import DType
from garray._array.folds import fold
from garray._array.instructions import (
    apart_from,
    broadcast_shapes,
    common_tape,
    copy_as,
    counter,
    emit,
    emit_into,
    filled,
    recipe_for,
    require_writeable,
    stretch,
)
from garray._array.views import contiguous, reshaped
from garray._plan.form import Shape, Strides
from garray._record.layout import Layout, new_layout
from garray._record.program import INT64, Program, Recipe, Value

ScatterOp = Literal["write", "add", "multiply", "minimum", "maximum"]

_CONTENDED = 2**16
_COPIED_ELEMENTS = 2**20


class Selection(NamedTuple):
    """Elements of `array`, picked by one integer array for each of `axes`. Negative indices count from the end.

    The indices broadcast to one shape, which goes at `place` among the array's other axes. If `operation` is
    given, an index out of range raises an `IndexError` that names it, at the next read. Either way it is skipped.
    """

    array: garray
    axes: tuple[int, ...]
    indices: Sequence[garray]
    place: int
    operation: str | None = None

    @property
    def shape(self) -> Shape:
        return _Space(*self._key()).shape

    def _key(self) -> tuple[Any, ...]:
        return self.array._layout, self.axes, tuple([x._layout for x in self.indices]), self.place, bool(self.operation)

    def _scalars(self) -> tuple[int, ...]:
        layout = self.array._layout
        scalars = [n for axis in self.axes for n in (layout.shape[axis], layout.strides[axis])]
        if self.operation:
            sizes = " and ".join(map(str, scalars[::2]))
            axes = "axes" if self.axes[1:] else "an axis"
            message = f"{self.operation}: an index is out of bounds for {axes} of size {sizes}"
            scalars.append(self.array._storage.tape.faults.code(IndexError, message))
        return tuple(scalars)


class _Space:
    """The space of a selection's elements, and how each operand walks it."""

    def __init__(
        self, array: Layout, axes: tuple[int, ...], indices: tuple[Layout, ...], place: int, checked: bool
    ) -> None:
        try:
            self.picked = broadcast_shapes(*(index.shape for index in indices))
        except ValueError:
            shapes = " ".join(str(index.shape) for index in indices)
            raise IndexError(
                f"shape mismatch: indexing arrays could not be broadcast together with shapes {shapes}"
            ) from None
        if math.prod(self.picked) and any(not array.shape[axis] for axis in axes):
            raise IndexError("an index is out of bounds for an axis of size 0")
        others = [axis for axis in range(len(array.shape)) if axis not in axes]
        self.indices, self.checked, self.before, self.after = indices, checked, others[:place], others[place:]
        self.shape = self._around(array.shape, self.picked)
        self.strides = self._around(array.strides, (0,) * len(self.picked))

    def _around(self, values: Sequence[int], middle: tuple[int, ...]) -> tuple[int, ...]:
        return (*(values[axis] for axis in self.before), *middle, *(values[axis] for axis in self.after))

    def along_indices(self, layout: Layout) -> Strides:
        return (0,) * len(self.before) + layout.strides_in(self.picked) + (0,) * len(self.after)

    def locate(self, program: Program) -> tuple[Value, Value]:
        """The jump to each element, and whether its indices are in range."""
        jumps, valids = [], []
        for layout in self.indices:
            index = program.walk(layout.dtype, self.along_indices(layout)).astype(INT64)
            size, stride = program.scalar(INT64), program.scalar(INT64)
            if layout.dtype.kind == "i":
                index = (index < 0).where(index + size, index)
            valids.append(index.astype(np.uint64) < size.astype(np.uint64))
            jumps.append(index * stride)
        jump, valid = sum(jumps[1:], jumps[0]), valids[0]
        for other in valids[1:]:
            valid &= other
        if self.checked:
            program.check(valid)
        return jump, valid


def gather(selection: Selection) -> garray:
    """The selected elements, as a new array. Those out of range are zero."""
    operands = (*selection.indices, selection.array)
    tape = common_tape(operands)
    return emit(tape, recipe_for(tape, _gather, *selection._key()), operands, selection._scalars())


def _gather(array: Layout, *key: Any) -> Recipe:
    space = _Space(array, *key)
    program = Program("gather", space.shape)
    jump, valid = space.locate(program)
    value = program.gather(array.dtype, space.strides, jump, valid)
    return program.store(value, new_layout(space.shape, array.dtype, scalar=True))


def scatter(
    op: ScatterOp, selection: Selection, values: garray, when: garray | None = None, distinct: bool = False
) -> None:
    """Combine `values`, cast to the array's dtype, into the selected elements.

    `when` is a bool array, shaped as the indices, that says which count. The last of repeated writes wins;
    `distinct` promises that no index repeats, which saves finding out which that is.
    """
    array = selection.array
    tape = common_tape((array, *selection.indices, values))
    if array.dtype == np.float16 and op != "write":
        wide = copy_as(array, np.dtype(np.float32))
        scatter(op, selection._replace(array=wide), values, when)
        array[...] = wide
        return
    selection = selection._replace(indices=[apart_from(array, index, scattered=True) for index in selection.indices])
    if op == "write" and not distinct and _may_disagree(selection, values):
        when = _last_of_each(selection, when)
    extras = [apart_from(array, x, scattered=True) for x in (values, when) if x is not None]
    copies = _copies_for(selection) if op == "add" else 1
    if copies > 1:
        tables = filled(tape, new_layout((copies, *array.shape), array.dtype), 0)
        selection = selection._replace(array=tables[0])
    recipe = recipe_for(tape, _scatter, op, copies > 1, tuple(x._layout for x in extras), *selection._key())
    scalars = selection._scalars() + ((copies - 1, array.size) if copies > 1 else ())
    emit_into(selection.array, recipe, (*selection.indices, *extras), scalars)
    if copies > 1:
        total = fold("sum", tables, 0)
        array[...] = ga.where(total, array + total, array)  # adding nothing must not change -0.0


def _copies_for(selection: Selection) -> int:
    """How many copies of the array to spread additions over, a power of two: atomic ones to one place take turns."""
    array = selection.array
    most = array._storage.tape.device.info.scatter_copies
    if most == 1 or (additions := math.prod(selection.shape)) < _CONTENDED:
        return 1
    copies = min(most, _COPIED_ELEMENTS // array.size, additions // (16 * array.size))
    return 1 << (copies.bit_length() - 1) if copies >= 4 else 1


def _scatter(op: ScatterOp, spread: bool, extras: tuple[Layout, ...], array: Layout, *key: Any) -> Recipe:
    require_writeable(array)
    space = _Space(array, *key)
    program = Program("scatter", space.shape)
    jump, valid = space.locate(program)
    if spread:  # `array` is the first of several copies, and neighbouring indices take different ones
        position = program.counter(space.along_indices(new_layout(space.picked, INT64)))
        jump += (position & program.scalar(INT64)) * program.scalar(INT64)
    value = program.walk(extras[0].dtype, stretch(extras[0], space.shape))
    for when in extras[1:]:
        valid &= program.walk(when.dtype, space.along_indices(when))
    return program.scatter(op, array, space.strides, value, jump, valid)


def _may_disagree(selection: Selection, values: garray) -> bool:
    """Whether two indices could carry different values."""
    space = _Space(*selection._key())
    strides = stretch(values._layout, space.shape)[len(space.before) :]
    return any(strides[: len(space.picked)])


def _last_of_each(selection: Selection, when: garray | None) -> garray:
    """Which indices are the last to name their element: each bids its own position, and the highest bid wins."""
    tape = selection.array._storage.tape
    shape = _Space(*selection._key()).picked
    dtype = np.dtype(np.int32 if math.prod(shape) < 2**31 else np.int64)
    bids = new_array(tape, new_layout(tuple(selection.array.shape[axis] for axis in selection.axes), dtype))
    entries = Selection(bids, tuple(range(bids.ndim)), selection.indices, 0)
    scatter("write", entries, filled(tape, new_layout((), dtype), -1))
    scatter("maximum", entries, counter(tape, shape), when)
    return gather(entries) == counter(tape, shape)


def search(
    sorted_values: garray, values: garray, side: Literal["left", "right"], start: garray, count: garray
) -> garray:
    """Where each value belongs among the `count` sorted ones from flat place `start`. Those two are int64.

    `values` has the dtype of `sorted_values`. All three broadcast, and every run must lie within the array.
    """
    if values.dtype == np.float16:
        sorted_values, values = (copy_as(x, np.dtype(np.float32)) for x in (sorted_values, values))
    operands = (values, start, count, reshaped(contiguous(sorted_values), (sorted_values.size,)))
    tape = common_tape(operands)
    return emit(
        tape, recipe_for(tape, _search, side, sorted_values.dtype, *(x._layout for x in operands[:3])), operands
    )


def _search(side: Literal["left", "right"], dtype: DType, *layouts: Layout) -> Recipe:
    assert layouts[0].dtype == dtype
    program = Program("search", broadcast_shapes(*(layout.shape for layout in layouts)))
    value, start, count = map(program.load, layouts)
    return program.store(program.search(side, value, start, count), new_layout(program.shape, INT64, scalar=True))
