"""Folds over a block, and over the blocks of a row, with the rounding error of pairwise summation."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

COMBINE: dict[str, np.ufunc] = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}
_RUN = 64
"""How many floats are added one after another. Rounding error grows with this."""


def fold_block(op: str, values: Array, kept: int) -> Array:
    """Fold over the axes from `kept` on, and leave them with one element."""
    rows = values.shape[:kept] + (1,) * (values.ndim - kept)
    if op in ("argmin", "argmax"):
        return getattr(values.reshape(*values.shape[:kept], -1), op)(axis=-1).reshape(rows)
    if op == "prod" and values.dtype.kind in "fc":  # in order
        return np.multiply.reduce(values.reshape(*values.shape[:kept], -1), axis=-1).reshape(rows)
    if op != "sum" or values.dtype.kind not in "fc":
        return COMBINE[op].reduce(values, axis=tuple(range(kept, values.ndim)), dtype=values.dtype, keepdims=True)
    for axis in reversed(range(kept, values.ndim)):
        # NumPy adds pairwise only along the axis with the smallest stride.
        step = abs(values.strides[axis])
        pairwise = step and all(
            n == 1 or not s or abs(s) > step for a, (n, s) in enumerate(zip(values.shape, values.strides)) if a != axis
        )
        values = np.moveaxis(values, axis, 0)
        while len(values) > _RUN and not pairwise:
            half = len(values) // 2
            halved = values[:half] + values[half : 2 * half]
            if len(values) % 2:
                halved[0] += values[-1]
            values = halved
        values = np.add.reduce(values, axis=0)
    return np.reshape(values, rows)


class RowFold:
    """Gathers the folds of a row's blocks, which come in order."""

    def __init__(self, op: str, kept: int) -> None:
        self.op, self.kept = op, kept
        self.seen = 0
        self.parts: list[tuple[int, Array]] = []
        self.places: Array | None = None

    def add(self, values: Array) -> None:
        if self.op == "prod" and values.dtype.kind in "fc" and self.parts:  # it goes on from the product so far
            values, first = values.copy("K"), (slice(None),) * self.kept + (slice(1),) * (values.ndim - self.kept)
            values[first] *= self.parts.pop()[1]
        folded = fold_block(self.op, values, self.kept)
        if self.op in COMBINE:
            blocks = 1
            while self.parts and self.parts[-1][0] == blocks:
                blocks, folded = 2 * blocks, COMBINE[self.op](self.parts.pop()[1], folded)
            self.parts.append((blocks, folded))
            return
        lines = values.reshape(*values.shape[: self.kept], -1)
        best = np.take_along_axis(lines, folded.reshape(*lines.shape[:-1], 1), -1).reshape(folded.shape)
        places = folded + self.seen
        if self.places is not None:
            earlier = self.parts[0][1]
            later_wins = getattr(np, self.op)(np.stack([earlier, best]), axis=0).astype(bool)
            best, places = np.where(later_wins, best, earlier), np.where(later_wins, places, self.places)
        self.parts, self.places = [(0, best)], places
        self.seen += math.prod(values.shape[self.kept :])

    def result(self) -> Array:
        if self.places is not None:
            return self.places
        folded = self.parts[-1][1]
        for _, part in self.parts[-2::-1]:
            folded = COMBINE[self.op](part, folded)
        return folded
