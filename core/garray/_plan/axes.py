"""Arithmetic on shapes and strides."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from garray._plan.form import Shape, Strides


def merge_axes(shape: Shape, strides: Sequence[Strides]) -> tuple[Shape, list[Strides]]:
    """Join neighbouring axes that every operand walks as one, so kernels divide less. Axes of one element go."""
    sizes: list[int] = []
    columns: list[list[int]] = []
    for axis, n in enumerate(shape):
        if n == 1:
            continue
        column = [operand[axis] for operand in strides]
        if sizes and all(outer == inner * n for outer, inner in zip(columns[-1], column)):
            sizes[-1] *= n
            columns[-1] = column
        else:
            sizes.append(n)
            columns.append(column)
    return tuple(sizes), [tuple(column[k] for column in columns) for k in range(len(strides))]


def may_repeat(shape: Shape, strides: Strides) -> bool:
    """Whether two indices might name one element, so that a parallel write would race."""
    reach = 0
    for stride, n in sorted((abs(stride), n) for stride, n in zip(strides, shape) if n > 1):
        if stride <= reach:
            return all(shape)
        reach += stride * (n - 1)
    return False


def permute(values: Sequence[int], order: Sequence[int]) -> tuple[int, ...]:
    return tuple(values[axis] for axis in order)


def trim(strides: Sequence[int]) -> Strides:
    """Drop trailing zeros, so that a walk stays the same when its space gains axes."""
    end = len(strides)
    while end and not strides[end - 1]:
        end -= 1
    return tuple(strides[:end])


def pad(strides: Strides, rank: int) -> Strides:
    return strides + (0,) * (rank - len(strides))


class Walk(NamedTuple):
    """A way through a storage from some view's start: trimmed strides along a space, after a fixed shift."""

    strides: Strides
    shift: int = 0


class Substitution:
    """Rewrites walks over an instruction's own axes as walks over the space of a kernel that reads its result."""

    def __init__(self, shape: Shape, strides: Sequence[Strides]) -> None:
        """`strides[0]` is the result's."""
        order = sorted(range(len(shape)), key=lambda axis: -abs(strides[0][axis]))
        self._sizes, self._strides = merge_axes(permute(shape, order), [permute(s, order) for s in strides])

    def through(self, space: Sequence[int], reader: Walk) -> list[Walk] | None:
        """Each operand's walk when the result is read by `reader`, or None if strides cannot say it."""
        result = self._strides[0]
        start = []
        rest = reader.shift
        for stride in result:
            start.append(rest // stride if stride > 0 else 0)
            rest -= start[-1] * stride
        if rest or any(first < 0 for first in start):
            return None
        reach = list(start)
        moves: list[tuple[int, int] | None] = []
        for n, step in zip(space, reader.strides):
            if not step:
                moves.append(None)
                continue
            axis = next((k for k, stride in enumerate(result) if step % stride == 0 and step // stride > 0), None)
            if axis is None:
                return None
            moves.append((axis, step // result[axis]))
            reach[axis] += (n - 1) * (step // result[axis])
        if any(last >= n for last, n in zip(reach, self._sizes)):
            return None
        return [
            Walk(
                trim([strides[move[0]] * move[1] if move else 0 for move in moves]),
                sum(first * stride for first, stride in zip(start, strides)),
            )
            for strides in self._strides
        ]

    def covered_once(self, space: Sequence[int], reader: Walk) -> bool:
        """Whether a reader that `through` accepts meets each element once, along the axes on which it moves."""
        moving = sorted((abs(step), n) for n, step in zip(space, reader.strides) if step)
        reach = 0
        for step, n in moving:
            if step <= reach:
                return False
            reach += step * (n - 1)
        return math.prod(n for _, n in moving) == math.prod(self._sizes)
