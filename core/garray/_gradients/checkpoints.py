"""A stretch of a recording that keeps only what it starts from, and is run again for its residuals.

What runs again is the entries, and not the user's function. So random draws, Python's state and the arrays that the
function closes over or writes are all as they were the first time.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import ref

import numpy as np

import garray as ga
from garray._gradients import engine
from garray._gradients.adjoints import Adjoints
from garray._gradients.engine import DType, Layout, Recipe, Storage
from garray._gradients.residuals import Keeper, Residual, Store

Array = ga.garray


class _Entry(NamedTuple):
    recipe: Recipe
    operands: tuple[int, ...]
    offsets: tuple[int, ...]
    scalars: tuple[Any, ...]


class _Wanted(NamedTuple):
    residual: ref[Residual]
    operands: tuple[int]
    layout: Layout
    offset: int
    reaches_all: bool


def _blank_like(storage: Storage) -> Callable[[], Array]:
    return functools.partial(engine.full, storage.tape, (storage.nbytes,), np.dtype(np.uint8), None)


class Checkpoint:
    """It numbers the storages that it meets. `outer` keeps those that already had contents."""

    def __init__(self, outer: Keeper) -> None:
        self.outer = outer
        self._numbers: dict[ref[Storage], int] = {}
        self._starts: list[Residual | Callable[[], Array] | None] = []
        """For each number, its first contents or the way to make its storage; None if it is not needed."""
        self._log: list[_Entry | _Wanted] = []
        self._last_uses: dict[int, int] = {}
        self._written: set[int] = set()

    def keep(self, x: Array, reaches_all: bool = False) -> Residual:
        storage, layout, offset = engine.locate(x)
        residual = Residual()
        self._log.append(_Wanted(ref(residual), (self._number(storage, x.dtype),), layout, offset, reaches_all))
        return residual

    def before(
        self, recipe: Recipe, storages: tuple[Storage, ...], offsets: tuple[int, ...], scalars: tuple[Any, ...]
    ) -> None:
        form, count = engine.outline_of(recipe), recipe.outputs
        inputs = [self._number(storage, x.dtype) for storage, x in zip(storages[count:], form.accesses[count:])]
        outputs = [
            self._renumbered(storage, _blank_like(storage))
            if form.whole and storage not in storages[count:]
            else self._number(storage, access.dtype)
            for storage, access in zip(storages[:count], form.accesses)
        ]
        self.outer.before(recipe, storages, offsets, scalars)
        self._log.append(_Entry(recipe, (*outputs, *inputs), offsets, scalars))

    def _number(self, storage: Storage, dtype: DType) -> int:
        number = self._numbers.get(ref(storage))
        if number is not None and not engine.is_shared(storage):
            return number
        if engine.is_blank(storage):
            return self._renumbered(storage, _blank_like(storage))
        return self._renumbered(storage, self.outer.keep(engine.flat(storage, dtype), True))

    def _renumbered(self, storage: Storage, start: Residual | Callable[[], Array]) -> int:
        self._starts.append(start)
        number = self._numbers[ref(storage)] = len(self._starts) - 1
        return number

    def close(self) -> None:
        """Drop the entries and the first contents that no residual depends on."""
        log: list[_Entry | _Wanted] = []
        for event in reversed(self._log):
            if isinstance(event, _Wanted):
                if event.residual() is None:
                    continue
            elif self._last_uses.keys().isdisjoint(outputs := event.operands[: event.recipe.outputs]):
                continue
            else:
                self._written.update(outputs)
            for number in event.operands:
                self._last_uses.setdefault(number, len(log))
            log.append(event)
        self._log = log
        self._starts = [start if number in self._last_uses else None for number, start in enumerate(self._starts)]
        self._numbers.clear()

    def run_again(self, adjoints: Adjoints) -> None:
        """The backward pass comes to this step before those of the checkpoint's entries."""
        store = Store()
        arrays: dict[int, Array] = {}
        for left in reversed(range(len(self._log))):
            event = self._log[left]
            for number in event.operands:
                if number not in arrays:
                    arrays[number] = self._start(number)
            if isinstance(event, _Entry):
                storages = tuple([engine.locate(arrays[number])[0] for number in event.operands])
                store.before(event.recipe, storages, event.offsets, event.scalars)
                engine.record_again(event.recipe, [arrays[n] for n in event.operands], event.offsets, event.scalars)
            elif (residual := event.residual()) is not None:
                storage = engine.locate(arrays[event.operands[0]])[0]
                store.fill(residual, engine.view(storage, event.layout, event.offset), event.reaches_all)
            for number in event.operands:
                if self._last_uses[number] == left:  # a temporary that nothing holds can be fused away
                    arrays.pop(number, None)

    def _start(self, number: int) -> Array:
        start = self._starts[number]
        if isinstance(start, Residual):
            return start.array.copy() if number in self._written else start.array
        assert start is not None
        return start()

    def forget(self, adjoints: Adjoints) -> None:
        """And it comes to this one after them."""
        for event in self._log:
            if isinstance(event, _Wanted) and (residual := event.residual()) is not None:
                del residual.array
