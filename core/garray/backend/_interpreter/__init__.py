"""Run a kernel with NumPy, a block at a time, so that its temporaries stay small and in the cache."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

from garray.backend._device import Buffer, Job, Launch
from garray.backend._interpreter.folds import RowFold
from garray.backend._interpreter.translation import Meaning, Moves, dependence, numpy_meaning, translated
from garray.backend._kernel import Fold, Geometry, Kernel

_BLOCK = 2**16
_LARGE_BLOCK = 2**21
"""For kernels of one operation, which have no temporaries to keep in the cache."""


def interpreted(kernel: Kernel, geometry: Geometry, meaning: Meaning = numpy_meaning) -> Job:
    """A job that runs a kernel with NumPy, on buffers that are contiguous NumPy arrays.

    `meaning(op, dtype)` gives the function for a scalar op on arguments of that dtype; by default it is the table's.
    The job's numbers are the shape and then each operand's strides. Its launch serves all numbers whose strides are
    zero in the same places, though it works in blocks only if this geometry is large.
    """
    moves, kept = tuple(tuple(map(bool, strides)) for strides in geometry.strides), geometry.kept
    room = _BLOCK if sum(bool(node.args) for node in kernel.nodes) > 1 else _LARGE_BLOCK
    fits = math.prod(geometry.shape) <= room

    def load() -> Launch:
        if fits:
            return translated(kernel, moves, kept, "whole", meaning)
        return functools.partial(_in_blocks, kernel, moves, kept, meaning, room)

    return Job(load, [*geometry.shape, *itertools.chain(*geometry.strides)])


@functools.lru_cache(maxsize=256)
def _is_row_program(kernel: Kernel, moves: Moves, kept: int) -> bool:
    varies, follows = dependence(kernel, moves, kept)
    return any(
        follows[arg] and (isinstance(node, Fold) or varies[number])
        for number, node in enumerate(kernel.nodes)
        for arg in node.args
    ) or any(follows[effect.args[0]] and any(moves[effect.operand][kept:]) for effect in kernel.effects)


def _block_shape(shape: Sequence[int], strides: Sequence[Sequence[int]], kept: int, room: int, rows: bool) -> list[int]:
    """With `rows`, a block takes whole rows."""
    order = list(range(len(shape)))
    full = next((s for s in strides if all(s)), None)
    if rows:
        room = max(room, math.prod(shape[kept:]))
    elif full and abs(full[kept - 1]) < abs(full[-1]):
        order = order[kept:] + order[:kept]  # columns: a block takes whole lines of memory
    block = list(shape)
    for axis in reversed(order):
        block[axis] = min(shape[axis], room)
        room = room // shape[axis] or 1
    return block


def _in_blocks(
    kernel: Kernel,
    moves: Moves,
    kept: int,
    meaning: Meaning,
    room: int,
    buffers: Sequence[Buffer],
    offsets: Sequence[int],
    scalars: Sequence[Any],
    numbers: Sequence[int],
) -> None:
    rank = len(moves[0])
    shape, *strides = (numbers[start : start + rank] for start in range(0, len(numbers), rank))
    block = _block_shape(shape, strides, kept, room, _is_row_program(kernel, moves, kept))
    corners = [range(0, n, step) for n, step in zip(shape, block)]

    def run(part: Any, corner: tuple[int, ...], folds: dict[int, RowFold]) -> None:
        starts = [offset + sum(map(int.__mul__, corner, steps)) for offset, steps in zip(offsets, strides)]
        sizes = [min(step, n - first) for first, step, n in zip(corner, block, shape)]
        translated(kernel, moves, kept, part, meaning)(buffers, starts, scalars, [*sizes, *numbers[rank:]], folds)

    for rows in itertools.product(*corners[:kept]):
        parts = [rows + part for part in itertools.product(*corners[kept:])]
        if len(parts) == 1:
            run("whole", parts[0], {})
            continue
        folds = {n: RowFold(node.op, kept) for n, node in enumerate(kernel.nodes) if isinstance(node, Fold)}
        for corner in parts:
            run("along rows", corner, folds)
        run("after rows", parts[0], folds)
