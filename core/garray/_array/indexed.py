"""Reads and writes at computed indices: gather, scatter and binary search."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from garray._array.array import garray
from garray._array.copies import apart_from, copy_as, stretch
from garray._array.dtypes import DType
from garray._array.instructions import common_tape, emit, emit_into, recipe_for, record
from garray._array.views import contiguous, reshaped
from garray._plan.form import Shape, Strides
from garray._record.layout import Layout, broadcast_shapes, new_layout
from garray._record.program import INT64, Program, Value, require_writeable
from garray._record.recipes import Recipe

ScatterOp = Literal["write", "add", "multiply", "minimum", "maximum"]
Side = Literal["left", "right"]


class Selection(NamedTuple):
    """Elements of `array`, picked by one integer array for each of `axes`. Negative indices count from the end.

    The indices broadcast to one shape, which goes at `place` among the array's other axes. If `operation` is
    given, an index out of range raises an `IndexError` that names it, when what it made or wrote is read. Either way it
    is skipped.
    """

    array: garray
    axes: tuple[int, ...]
    indices: Sequence[garray]
    place: int
    operation: str | None = None

    @property
    def shape(self) -> Shape:
        return _space(*self._key()).shape

    @property
    def picked(self) -> Shape:
        """The shape that the indices broadcast to."""
        return _space(*self._key()).picked

    def _key(self) -> tuple[Any, ...]:
        return self.array._layout, self.axes, tuple([x._layout for x in self.indices]), self.place, bool(self.operation)

    def _scalars(self, is_of_write: bool = False) -> tuple[int, ...]:
        layout = self.array._layout
        scalars = [n for axis in self.axes for n in (layout.shape[axis], layout.strides[axis])]
        if self.operation:
            message = _out_of_bounds(self.operation, *scalars[::2])
            scalars.append(self.array._tape.faults.code(IndexError, message, "", is_of_write))
        return tuple(scalars)


@functools.lru_cache(maxsize=256)
def _out_of_bounds(operation: str, *sizes: int) -> str:
    axes = "axes" if sizes[1:] else "an axis"
    return f"{operation}: an index is out of bounds for {axes} of size {' and '.join(map(str, sizes))}"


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


_space = functools.lru_cache(maxsize=256)(_Space)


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


def rolled(x: garray, shifts: dict[int, int]) -> garray:
    """An array that is not empty, shifted round along these axes. As a gather it fuses into a stencil that uses it."""
    layout, scalars = x._layout, list[int]()
    for axis, shift in shifts.items():
        n = layout.shape[axis]
        scalars += (shift % n, n * layout.strides[axis], layout.strides[axis])
    recipe = recipe_for(x._tape, _roll, layout, tuple(shifts))
    return record(x._tape, recipe, (x._storage,), (0, x._offset), tuple(scalars))


def _roll(layout: Layout, axes: tuple[int, ...]) -> Recipe:
    program = Program("roll", layout.shape)
    jump = program.constant(0, INT64)
    for axis in axes:
        index = program.counter(tuple(int(other == axis) for other in range(len(layout.shape))))
        shift, span, stride = (program.scalar(INT64) for _ in range(3))
        jump += (index < shift).where(span, 0) - shift * stride
    value = program.gather(layout.dtype, layout.strides, jump, program.constant(True, bool))
    return program.store(value, new_layout(layout.shape, layout.dtype))


def jumps(selection: Selection) -> garray:
    """How far each selected element lies from the array's first, or -1 if it is out of range. Every axis is indexed."""
    tape = selection.array._tape
    return emit(tape, recipe_for(tape, _jumps, *selection._key()), selection.indices, selection._scalars(True))


def _jumps(*key: Any) -> Recipe:
    space = _Space(*key)
    program = Program("jumps", space.shape)
    jump, valid = space.locate(program)
    return program.store(valid.where(jump, -1), new_layout(space.shape, INT64))


def combine(op: ScatterOp, selection: Selection, values: garray, when: garray | None = None, copies: int = 1) -> None:
    """One scatter. A write may repeat an index only with equal values, and no index may share the array's storage.

    With `copies`, the array is the first of so many, and neighbouring indices take different ones.
    """
    array = selection.array
    extras = [apart_from(array, x, scattered=True) for x in (values, when) if x is not None]
    recipe = recipe_for(array._tape, _scatter, op, copies > 1, tuple([x._layout for x in extras]), *selection._key())
    scalars = selection._scalars(True) + ((copies - 1, array.size) if copies > 1 else ())
    emit_into(array, recipe, (*selection.indices, *extras), scalars)


def _scatter(op: ScatterOp, spread: bool, extras: tuple[Layout, ...], array: Layout, *key: Any) -> Recipe:
    require_writeable(array)
    space = _Space(array, *key)
    program = Program("scatter", space.shape)
    jump, valid = space.locate(program)
    if spread:
        position = program.counter(space.along_indices(new_layout(space.picked, INT64)))
        jump += (position & program.scalar(INT64)) * program.scalar(INT64)
    value = program.walk(extras[0].dtype, stretch(extras[0], space.shape))
    for when in extras[1:]:
        valid &= program.walk(when.dtype, space.along_indices(when))
    return program.scatter(op, array, space.strides, value, jump, valid)


def varies_with_indices(selection: Selection, values: garray) -> bool:
    """Whether two indices could carry different values."""
    space = _space(*selection._key())
    strides = stretch(values._layout, space.shape)[len(space.before) :]
    return any(strides[: len(space.picked)])


def search(table: garray, values: garray, side: Side) -> garray:
    """Where each value belongs in a sorted vector that is not empty, once that is cast to the values' dtype."""
    tape, steps = common_tape((table, values)), table.size.bit_length()
    as_it_lies = table._layout.c_contiguous and table.dtype == values.dtype
    if not as_it_lies and values.size * steps < table.size and values.dtype.kind != "c":  # a copy would cost more
        recipe = recipe_for(tape, _bisection, side, steps, table.dtype, values._layout)
        return emit(tape, recipe, (values, table), (table.size, table._layout.strides[0]))
    if values.dtype == np.float16:
        table, values = (copy_as(x, np.dtype(np.float32)) for x in (copy_as(table, values.dtype), values))
    elif not as_it_lies:
        table = copy_as(table, values.dtype, "C")
    return emit(tape, recipe_for(tape, _whole_search, side, values._layout), (values, table), (table.size,))


def _whole_search(side: Side, layout: Layout) -> Recipe:
    program = Program("search", layout.shape)
    found = program.search(side, program.load(layout), program.constant(0, INT64), program.scalar(INT64))
    return program.store(found, new_layout(layout.shape, INT64, scalar=True))


def _bisection(side: Side, steps: int, dtype: DType, layout: Layout) -> Recipe:
    program = Program("search", layout.shape)
    value, size, stride = program.load(layout), program.scalar(INT64), program.scalar(INT64)
    passed, probe = program.constant(0, INT64), None
    for step in reversed(range(steps)):
        further = passed + (1 << step)
        place = (further - 1) * stride, further <= size
        probe = (
            program.gather_again(probe, *place) if probe else program.gather(dtype, (0,) * len(layout.shape), *place)
        )
        low, high = (probe.astype(layout.dtype), value)[:: 1 if side == "left" else -1]
        before = low < high
        if layout.dtype.kind == "f":
            before |= high.apply("isnan") & ~low.apply("isnan")
        passed = (place[1] & (before if side == "left" else ~before)).where(further, passed)
    return program.store(passed, new_layout(layout.shape, INT64, scalar=True))


def search_runs(sorted_values: garray, values: garray, side: Side, start: garray, count: garray) -> garray:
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


def _search(side: Side, dtype: DType, *layouts: Layout) -> Recipe:
    assert layouts[0].dtype == dtype
    program = Program("search", broadcast_shapes(*(layout.shape for layout in layouts)))
    value, start, count = map(program.load, layouts)
    return program.store(program.search(side, value, start, count), new_layout(program.shape, INT64, scalar=True))
