"""Writes at indices that may repeat. Scratch memory grows with the number of indices, never with the array alone."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from garray._array.array import garray, new_array
from garray._array.copies import apart_from, assign, copy_as, filled, stretch
from garray._array.elementwise import CHOOSE, Elementwise
from garray._array.folds import fold
from garray._array.indexed import ScatterOp, Selection, combine, gather, jumps, search, varies_with_indices
from garray._array.instructions import common_tape, counter
from garray._array.routines import sort
from garray._array.views import broadcast, reshaped
from garray._record.layout import new_layout
from garray._record.program import INT64, Value

_CONTENDED = 2**16
_COPIED_ELEMENTS = 2**20
_SMALL = 2**14
_SPARSE = 8
"""With more elements than this for each index, and more than a few, a table of them all would outgrow the work."""
_PAIRWISE = 1024
_WORTH_SORTING = 2**12
"""From so many updates, one work item takes longer than a sort and a launch for each doubling."""


def _joined(op: str, same: Value, earlier: Value, later: Value) -> Value:
    return same.where(earlier.apply(op, later), later)


_JOIN_WHERE = {
    op: Elementwise(f"{op} in runs", functools.partial(_joined, op), lambda kinds, _: [*map(np.dtype, kinds)])
    for op in ("add", "multiply", "minimum", "maximum")
}


def _add_total(x: Value, total: Value) -> Value:
    """Adding nothing must not change -0.0. A `where` would see to that too, but give a total of zero no slope."""
    return x - (0 - total) if x.dtype.kind in "fc" else x + total


_ADD_TOTAL = Elementwise("add", _add_total)


def scatter(
    op: ScatterOp, selection: Selection, values: garray, when: garray | None = None, distinct: bool = False
) -> None:
    """Combine `values`, cast to the array's dtype, into the selected elements.

    `when` is a bool array, shaped as the indices, that says which count. The last of repeated writes wins;
    `distinct` promises that no index repeats, which saves finding out which that is.
    """
    tape = common_tape((selection.array, *selection.indices, values))
    tape.atomically(_scatter, op, selection, values, when, distinct)


def _scatter(op: ScatterOp, selection: Selection, values: garray, when: garray | None, distinct: bool) -> None:
    array = selection.array
    selection = selection._replace(indices=[apart_from(array, index, scattered=True) for index in selection.indices])
    if array.dtype == np.float16 and op != "write":
        _in_single(op, selection, values, when)
        return
    if (op, array.dtype) in array._tape.device.info.serial_scatters and math.prod(selection.shape) >= _WORTH_SORTING:
        _by_sorting(op, selection, values, when)
        return
    if op == "write" and not distinct and varies_with_indices(selection, values):
        last = _last_with_same_index(selection, when) == counter(array._tape, selection.picked)
        when = last if when is None else last & when
    copies = _copies_for(op, selection)
    if copies == 1:
        combine(op, selection, values, when)
    elif op == "add":
        tables = filled(array._tape, new_layout((copies, *array.shape), array.dtype), 0)
        combine(op, selection._replace(array=tables[0]), values, when, copies)
        _ADD_TOTAL(array, fold("sum", tables, 0), out=array)
    else:
        tables = copy_as(broadcast(array, (copies, *array.shape)), order="C")
        combine(op, selection._replace(array=tables[0]), values, when, copies)
        assign(array, fold("min" if op == "minimum" else "max", tables, 0))


def in_slots(selection: Selection, update: Callable[[Selection], garray]) -> None:
    """Update the selected elements by way of a table with a slot for each index, in float32 if they are float16.

    `update` gets the same selection from the table, in which repeats of an index share a slot. It gives the new table.
    """
    selection = selection._replace(indices=[apart_from(selection.array, i, scattered=True) for i in selection.indices])
    dtype = np.dtype(np.float32) if selection.array.dtype == np.float16 else selection.array.dtype
    table = reshaped(copy_as(gather(selection), dtype, "C"), _with_one_index(selection))
    slots = Selection(table, (selection.place,), [_last_with_same_index(selection, None)], selection.place)
    combine("write", selection._replace(operation=None), gather(slots._replace(array=update(slots))))


def _with_one_index(selection: Selection) -> tuple[int, ...]:
    """The selection's shape, with the axes of its indices as one."""
    shape, picked, place = selection.shape, selection.picked, selection.place
    return *shape[:place], math.prod(picked), *shape[place + len(picked) :]


def _in_single(op: ScatterOp, selection: Selection, values: garray, when: garray | None) -> None:
    """Devices only move float16."""

    def update(slots: Selection) -> garray:
        scatter(op, slots, values, when)
        return slots.array

    if math.prod(selection.picked):
        in_slots(selection, update)
    else:
        assign(copy_as(gather(selection), np.dtype(np.float32)), values)  # for its check of the shapes


def _by_sorting(op: ScatterOp, selection: Selection, values: garray, when: garray | None) -> None:
    """With no atomic operation: sort by index, combine each run of equal ones by doubling, and write its last."""
    array, place, picked = selection.array, selection.place, selection.picked
    count, sizes = math.prod(picked), tuple(array.shape[axis] for axis in selection.axes)
    stretch(values._layout, selection.shape)  # for its check of the shapes
    entries = new_array(array._tape, new_layout(sizes, INT64))
    keys = jumps(Selection(entries, tuple(range(len(sizes))), selection.indices, 0, selection.operation))
    keys = reshaped(keys if when is None else CHOOSE(when, keys, -1), (count,))
    order = sort("argsort", keys, 0)
    keys = gather(Selection(keys, (0,), [order], 0))
    terms = copy_as(values, array.dtype)
    terms = broadcast(reshaped(terms, terms.shape[-len(selection.shape) :]), selection.shape)
    terms = gather(Selection(reshaped(terms, _with_one_index(selection)), (place,), [order], place))
    before, after = (slice(None),) * place, (..., *[None] * (terms.ndim - place - 1))
    for reach in (1 << bit for bit in range((count - 1).bit_length())):
        earlier, later = terms[*before, :-reach], terms[*before, reach:]
        _JOIN_WHERE[op]((keys[:-reach] == keys[reach:])[after], earlier, later, out=later)
    last = keys >= 0
    last[:-1] &= keys[:-1] != keys[1:]
    indices = [keys // math.prod(sizes[axis + 1 :]) % size for axis, size in enumerate(sizes)]
    targets = Selection(array, selection.axes, indices, place)
    combine("write", targets, _JOIN_WHERE[op](last[after], gather(targets), terms), last)


def _copies_for(op: ScatterOp, selection: Selection) -> int:
    """How many copies of the array to spread updates over, a power of two: atomic ones to one place take turns."""
    array, info = selection.array, selection.array._tape.device.info
    if info.scatter_copies == 1 or op in ("write", "multiply") or (updates := math.prod(selection.shape)) < _CONTENDED:
        return 1
    integer_sum = op == "add" and array.dtype.kind in "iu" and array.itemsize >= 4
    by_element = len(selection.axes) == array.ndim and array._layout.c_contiguous
    if integer_sum and by_element and array.nbytes <= info.scatter_bytes:
        return 1
    copies = min(info.scatter_copies, _COPIED_ELEMENTS // array.size, updates // (16 * array.size))
    return 1 << (copies.bit_length() - 1) if copies >= 4 else 1


def _last_with_same_index(selection: Selection, when: garray | None) -> garray:
    """For each index that counts, the flat position of the last such index to name the same element."""
    tape, shape = selection.array._tape, selection.picked
    count, sizes = math.prod(shape), tuple(selection.array.shape[axis] for axis in selection.axes)
    dtype = np.dtype(np.int32) if count < 2**31 else INT64
    bids = new_array(tape, new_layout(sizes, dtype))
    entries = Selection(bids, tuple(range(bids.ndim)), selection.indices, 0)
    if not count or bids.size <= max(_SMALL, _SPARSE * count):  # each bids its own position, and the highest wins
        combine("write", entries, filled(tape, new_layout((), dtype), -1))
        combine("maximum", entries, counter(tape, shape), when)
        return gather(entries)
    keys = jumps(entries)
    keys = reshaped(keys if when is None else CHOOSE(when, keys, -1), (count,))
    if count <= _PAIRWISE:
        return reshaped(fold("max", CHOOSE(keys[:, None] == keys, counter(tape, (count,)), -1), 1), shape)
    order = sort("argsort", keys, 0)
    ends = search(gather(Selection(keys, (0,), [order], 0)), keys, "right")
    return reshaped(gather(Selection(order, (0,), [ends - 1], 0)), shape)
