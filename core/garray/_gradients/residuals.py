"""Keeping the values that the backward pass will need, though the program goes on to overwrite them."""

from __future__ import annotations

from typing import Any, Protocol
from weakref import ref

import garray as ga
from garray._gradients import engine
from garray._gradients.engine import Recipe, Storage

Array = ga.garray


class Residual:
    """An array as it was when it was kept. Inside a checkpoint it has none until that is run again."""

    __slots__ = ("__weakref__", "array", "reaches_all")

    array: Array
    reaches_all: bool
    """Whether it is gathered from, so that any element of its storage may be read."""


class Keeper(Protocol):
    def keep(self, x: Array, reaches_all: bool = False) -> Residual: ...

    def before(
        self, recipe: Recipe, storages: tuple[Storage, ...], offsets: tuple[int, ...], scalars: tuple[Any, ...]
    ) -> None:
        """An entry is about to be recorded."""


class Store:
    """Keeps an array by holding on to it, and copies it only if its storage is about to be written."""

    def __init__(self) -> None:
        self._uncopied: dict[ref[Storage], list[ref[Residual]]] = {}
        self.is_copying = False

    def keep(self, x: Array, reaches_all: bool = False) -> Residual:
        return self.fill(Residual(), x, reaches_all)

    def fill(self, residual: Residual, x: Array, reaches_all: bool) -> Residual:
        residual.array, residual.reaches_all = x, reaches_all
        storage = engine.locate(x)[0]
        self._uncopied.setdefault(ref(storage), []).append(ref(residual))
        if engine.is_shared(storage):  # another library's writes are not seen
            self.copy_from(storage)
        return residual

    def before(
        self, recipe: Recipe, storages: tuple[Storage, ...], offsets: tuple[int, ...], scalars: tuple[Any, ...]
    ) -> None:
        for storage in storages[: recipe.outputs]:
            if ref(storage) in self._uncopied:
                self.copy_from(storage)

    def copy_all(self) -> None:
        for weak in list(self._uncopied):
            if (storage := weak()) is not None:
                self.copy_from(storage)

    def copy_from(self, storage: Storage) -> None:
        """Small views are copied one by one, so that a loop of `y[n + 1] = f(y[n])` does not copy `y` at each step."""
        residuals = [residual for weak in self._uncopied.pop(ref(storage), ()) if (residual := weak()) is not None]
        if not residuals:
            return
        views = {engine.locate(residual.array)[1:]: residual.array for residual in residuals}
        try:
            self.is_copying = True
            if any(one.reaches_all for one in residuals) or sum([x.nbytes for x in views.values()]) >= storage.nbytes:
                whole = engine.flat(storage, residuals[0].array.dtype).copy()
                copies = {place: engine.view(engine.locate(whole)[0], *place) for place in views}
            else:
                copies = {place: x.copy("K") for place, x in views.items()}
        finally:
            self.is_copying = False
        for residual in residuals:
            residual.array = copies[engine.locate(residual.array)[1:]]
