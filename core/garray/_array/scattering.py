"""Writes at indices that may repeat. Scratch memory grows with the number of indices, never with the array alone."""

from __future__ import annotations

import math

import numpy as np

from garray._array.array import garray, new_array
from garray._array.elementwise import CHOOSE
from garray._array.folds import fold
from garray._array.indexed import ScatterOp, Selection, combine, gather, jumps, search, varies_with_indices
from garray._array.instructions import apart_from, assign, common_tape, copy_as, counter, filled
from garray._array.routines import sort
from garray._array.views import broadcast, reshaped
from garray._record.layout import new_layout
from garray._record.program import INT64

_CONTENDED = 2**16
_COPIED_ELEMENTS = 2**20
_SMALL = 2**14
_SPARSE = 8
"""With more elements than this for each index, and more than a few, a table of them all would outgrow the work."""
_PAIRWISE = 1024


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
    if op == "write" and not distinct and varies_with_indices(selection, values):
        last = _last_with_same_index(selection, when) == counter(array._tape, selection.picked)
        when = last if when is None else last & when
    copies = _copies_for(op, selection)
    if copies == 1:
        combine(op, selection, values, when)
    elif op == "add":
        tables = filled(array._tape, new_layout((copies, *array.shape), array.dtype), 0)
        combine(op, selection._replace(array=tables[0]), values, when, copies)
        total = fold("sum", tables, 0)
        CHOOSE(total, array + total, array, out=array)  # adding nothing must not change -0.0
    else:
        tables = copy_as(broadcast(array, (copies, *array.shape)), order="C")
        combine(op, selection._replace(array=tables[0]), values, when, copies)
        assign(array, fold("min" if op == "minimum" else "max", tables, 0))


def _in_single(op: ScatterOp, selection: Selection, values: garray, when: garray | None) -> None:
    """Devices only move float16. The selected elements are combined in float32, each in the place of its last index."""
    place, count = selection.place, math.prod(selection.picked)
    wide = copy_as(gather(selection), np.dtype(np.float32), "C")
    shape = (*wide.shape[:place], count, *wide.shape[place + len(selection.picked) :])
    if count:
        slots = Selection(reshaped(wide, shape), (place,), [_last_with_same_index(selection, None)], place)
        scatter(op, slots, values, when)
        combine("write", selection._replace(operation=None), gather(slots))
    else:
        assign(wide, values)  # for its check of the shapes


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
