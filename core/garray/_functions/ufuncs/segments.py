"""Folds over slices of an axis, for `reduceat`. Unlike a scatter, these combine in a fixed order.

Each level holds the folds of blocks of the level below. A slice takes its ragged ends from one level, and leaves the
whole blocks between them to the next. So no slice costs much, and a sum's error hardly grows with its length.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from garray._array.array import garray
from garray._array.copies import filled
from garray._array.elementwise import CHOOSE
from garray._array.folds import fold
from garray._array.indexed import Selection, gather
from garray._array.instructions import emit, recipe_for
from garray._array.routines import ScanOp
from garray._array.views import reshaped
from garray._functions.arguments import along
from garray._functions.conventions import resized
from garray._functions.steps import Steps, bad_index
from garray._record.layout import Layout, new_layout
from garray._record.program import Value
from garray._record.recipes import Recipe

_SHIFT, _BLOCK = 6, 64
_COMBINE = {"sum": "add", "prod": "multiply", "min": "minimum", "max": "maximum"}


def by_pairs(f: Callable[..., garray], name: str, level: garray, starts: garray, axis: int) -> garray:
    """With any function and on any device, in blocks of two."""
    n = level.shape[axis]
    result = gather(Selection(level, (axis,), [CHOOSE(starts < 0, n, starts)], axis, name))
    low, high = starts + 1, filled(level._tape, new_layout(starts.shape, starts.dtype), n)
    high[:-1] = starts[1:]
    after = (..., *(None,) * (level.ndim - axis - 1))
    while level.shape[axis]:
        for end, place in ((low, low), (high, high - 1)):
            taken = gather(Selection(level, (axis,), [place], axis))
            result = CHOOSE((((end & 1) != 0) & (low < high))[after], f(result, taken), result)
        low, high = (low + 1) >> 1, high >> 1
        level = f(level[along(axis, slice(0, -1, 2))], level[along(axis, slice(1, None, 2))])
    return result


def by_loops(op: ScanOp, name: str, x: garray, starts: garray, axis: int) -> garray:
    """On a device that runs procedures. Neither array is empty."""
    tape, n, shape = x._tape, x.shape[axis], resized(x.shape, axis, len(starts))
    outer, inner = math.prod(x.shape[:axis]), math.prod(x.shape[axis + 1 :])
    levels = [reshaped(x, (outer, n, inner))]
    while blocks := (levels[-1].shape[1] - 1) // _BLOCK:
        levels.append(fold(op, reshaped(levels[-1][:, : blocks * _BLOCK], (outer, blocks, _BLOCK, inner)), 2))
    storages = [None, starts._storage, *[level._storage for level in levels]]
    layouts, buffers = tuple([level._layout for level in levels]), tuple(map(storages.index, storages))
    recipe = recipe_for(tape, _slices, op, starts._layout, layouts, buffers)
    code = tape.faults.code(IndexError, f"{name}: an index is out of bounds for an axis of size {n}")
    return reshaped(emit(tape, recipe, [starts, *levels], (bad_index(tape), code)), shape)


def _slices(op: ScanOp, starts: Layout, levels: tuple[Layout, ...], buffers: tuple[int, ...]) -> Recipe:
    (outer, _, inner), dtype = levels[0].shape, levels[0].dtype
    out = new_layout((outer, starts.shape[0], inner), dtype)
    steps = Steps("reduceat", out.size, [out, starts, *levels])
    before, number, after = steps.subscripts(0, steps.index(), [outer > 1, True, inner > 1])
    n, first = steps.length(2, 1), steps.read(1, [number])
    steps.check((first >= 0) & (first < n))
    following = steps.read(1, [(number + 1).apply("minimum", steps.length(1, 0) - 1)])
    end = (number + 1 < steps.length(1, 0)).where(following.apply("minimum", n), n)
    combine = {"sum": "maximum", "prod": "minimum"}.get(op) if dtype.kind == "b" else None

    def take_in(total: Value, level: int, start: Value, stop: Value) -> None:
        with steps.when(start < stop):
            run, place = steps.variable(steps.read(2 + level, [before, start, after])), steps.variable(start + 1)
            with steps.loop():
                steps.leave_if(place >= stop)
                steps.set(run, run.apply(combine or _COMBINE[op], steps.read(2 + level, [before, place, after])))
                steps.set(place, place + 1)
            steps.set(total, total.apply(combine or _COMBINE[op], run))

    def climb(total: Value, level: int, low: Value, high: Value) -> None:
        if level == len(levels) - 1:
            take_in(total, level, low, high)
            return
        inner_low = (low + (_BLOCK - 1)).apply("right_shift", _SHIFT)
        inner_high = (high - 1).apply("right_shift", _SHIFT)
        climbs = inner_low < inner_high
        take_in(total, level, low, climbs.where(inner_low * _BLOCK, high))
        with steps.when(climbs):
            climb(total, level + 1, inner_low, inner_high)
            take_in(total, level, inner_high * _BLOCK, high)

    total = steps.variable(steps.read(2, [before, first, after]))
    climb(total, 0, first + 1, end.apply("maximum", first + 1))
    steps.write(total, [before, number, after])
    return steps.recipe(buffers, out)
