"""Adding up the adjoint of a storage from the shares of those who read it, through any views."""

from __future__ import annotations

import functools

import numpy as np

import garray as ga
from garray._gradients import engine, stencils
from garray._gradients.engine import DType, Layout, Storage
from garray._gradients.slopes import adjoint_dtype
from garray._gradients.stencils import Place

Array = ga.garray

_MOST_WAITING = 12
_KINDS = {np.dtype(code): (code.lower(), adjoint_dtype(np.dtype(code)), 2 if code == "e" else 1) for code in "efdFD"}
"""For each dtype: the code of its real parts, its adjoint's dtype, and how many times wider that is."""


class Variable:
    """The contents of a storage that depend on the arguments, until all of it is written again."""

    __slots__ = ("dtype", "nbytes", "part", "tape")

    def __init__(self, storage: Storage, dtype: DType) -> None:
        self.part, self.dtype, widening = _KINDS[dtype]
        self.nbytes, self.tape = storage.nbytes * widening, storage.tape
        """The dtype and the bytes are the adjoint's, whose elements lie as the storage's do."""


class Adjoint:
    """The sum of a `total`, a `memory` and some `waiting` shares, any of which may be missing.

    Shares of the whole storage are added as new arrays, which fuse. Only a share of a part needs memory to be added to.
    """

    __slots__ = ("_cover", "_memory", "_taken", "_total", "_waiting", "variable")

    def __init__(self, variable: Variable) -> None:
        self.variable = variable
        self._total: Array | None = None
        self._cover: Layout
        """The view that `_total` is the adjoint of."""
        self._memory: Array | None = None
        self._waiting: dict[Place, Array] = {}
        self._taken: Place | None = None
        """A part of the memory that counts as zero, though that has not been written yet."""

    def add(self, layout: Layout, offset: int, share: Array) -> None:
        """The share has the view's shape. It is never written, so it may be any view of anything."""
        if layout.nbytes == self.variable.nbytes and layout.dense:
            if self._total is None:
                self._total, self._cover = share, layout
                return
            if layout.dtype is self._cover.dtype:
                self._total = self._total + rearranged(share, layout, self._cover)
                return
        earlier = self._waiting.get((layout, offset))
        self._waiting[layout, offset] = share if earlier is None else earlier + share
        if len(self._waiting) > _MOST_WAITING:
            self.memory(layout.dtype)

    def read(self, layout: Layout, offset: int, is_last: bool = True) -> Array:
        """The adjoint of a view. Unless this `is_last`, it does not change with what is added later."""
        if len(self._waiting) > 1:
            self._sum_stencil()
        total = self._total
        if total is None or self._memory is not None or self._waiting or layout.dtype is not total.dtype:
            part = self._view(self.memory(layout.dtype), (layout, offset))
            return part if is_last else part.copy("K")
        if layout is self._cover:
            return total
        if self._covers(layout):
            return rearranged(total, self._cover, layout)
        total = self._total = laid_out(total, self._cover)
        storage, _, start = engine.locate(total)
        return engine.view(storage, layout, start + offset)

    def take(self, layout: Layout, offset: int) -> Array:
        """The adjoint of a view that was written. What was there before had no effect, so that part becomes zero."""
        taken = self.read(layout, offset, is_last=False)
        self.memory(layout.dtype)
        self._taken = layout, offset
        return taken

    def _sum_stencil(self) -> None:
        shares = {place: share for place, share in self._waiting.items() if place != self._taken}
        if stencils.is_stencil(shares, self.variable.nbytes):
            self._waiting = {place: share for place, share in self._waiting.items() if place not in shares}
            for layout, term in stencils.terms(shares, self.variable.nbytes, self.variable.tape):
                self.add(layout, 0, term)

    def memory(self, dtype: DType) -> Array:
        """The whole adjoint as a vector, which the caller may change."""
        if len(self._waiting) > 1:
            self._sum_stencil()
        waiting, self._waiting = self._waiting, {}
        if self._taken is not None:
            assert self._memory is not None
            self._view(self._memory, self._taken)[...] = waiting.pop(self._taken, 0)
            self._taken = None
        if self._total is not None:
            waiting[self._cover, 0], self._total = self._total, None
        if self._memory is None:
            size, own = self.variable.nbytes // self.variable.dtype.itemsize, self.variable.dtype
            first = next((place for place in waiting if self._covers(place[0])), None)
            self._memory = engine.full(self.variable.tape, (size,), own, 0.0 if first is None else None)
            if first is not None:
                self._view(self._memory, first)[...] = waiting.pop(first)
        for place, share in waiting.items():
            part = self._view(self._memory, place)
            part += share
        return self._memory if dtype is self._memory.dtype else engine.flat(engine.locate(self._memory)[0], dtype)

    def _covers(self, layout: Layout) -> bool:
        return layout.dense and layout.nbytes == self.variable.nbytes

    @staticmethod
    def _view(memory: Array, place: Place) -> Array:
        return engine.view(engine.locate(memory)[0], *place)


class Adjoints(dict[Variable, Adjoint]):
    """Those of one backward pass. A variable that is missing has had no effect on the result."""

    def __missing__(self, variable: Variable) -> Adjoint:
        adjoint = self[variable] = Adjoint(variable)
        return adjoint

    def add(self, variable: Variable, layout: Layout, offset: int, share: Array) -> None:
        """Add a share to the adjoint of any view, even one that meets an element more than once."""
        if not layout.size:
            return
        layout, repeats, overlaps = distinct_part(layout)
        if repeats:
            share = engine.fold("sum", share, repeats, True)
        if overlaps:
            places = ga.asarray(offset, device=share.device)
            for n, stride in zip(layout.shape, layout.strides):
                places = places[..., None] + ga.arange(n, device=share.device) * stride
            engine.combine_at("add", self[variable].memory(layout.dtype), places, share)
        else:
            self[variable].add(layout, offset, share)


@functools.lru_cache(4096)
def distinct_part(layout: Layout) -> tuple[Layout, tuple[int, ...], bool]:
    """The view with an adjoint's dtype and no broadcasts; the axes of those; and whether it may still overlap."""
    repeats = tuple(axis for axis, (n, stride) in enumerate(zip(layout.shape, layout.strides)) if n > 1 and not stride)
    shape = tuple(1 if axis in repeats else n for axis, n in enumerate(layout.shape))
    strides = tuple(stride if n > 1 else 0 for n, stride in zip(shape, layout.strides))
    reach, overlaps = 0, False
    for step, n in sorted((abs(stride), n) for n, stride in zip(shape, strides) if n > 1):
        overlaps |= step <= reach
        reach += step * (n - 1)
    return engine.layout(shape, strides, adjoint_dtype(layout.dtype)), repeats, overlaps


def rearranged(x: Array, source: Layout, target: Layout) -> Array:
    """From the values of one dense view of a storage, those of another that covers the same elements."""
    if source is target:
        return x
    storage, layout, offset = engine.locate(x)
    found = _rearranged(layout, source, target)
    if found is None:
        storage, _, offset = engine.locate(laid_out(x, source))
    return engine.view(storage, found or target, offset)


def laid_out(x: Array, layout: Layout) -> Array:
    """The array, or a copy, with the strides of a dense layout of its shape."""
    if distinct_part(engine.locate(x)[1])[0].strides == distinct_part(layout)[0].strides:
        return x
    in_order = x.transpose(engine.memory_order(layout.shape, [layout.strides])).copy()
    return engine.view(engine.locate(in_order)[0], engine.layout(layout.shape, layout.strides, x.dtype), 0)


@functools.lru_cache(4096)
def _rearranged(layout: Layout, source: Layout, target: Layout) -> Layout | None:
    given, wanted = (sorted(range(len(x.shape)), key=lambda axis: -x.strides[axis]) for x in (source, target))
    in_order = engine.layout(
        tuple([layout.shape[axis] for axis in given]), tuple([layout.strides[axis] for axis in given]), layout.dtype
    )
    found = engine.reshaped(in_order, tuple([target.shape[axis] for axis in wanted]))
    if found is None:
        return None
    return engine.layout(target.shape, tuple([found.strides[wanted.index(k)] for k in range(len(wanted))]), found.dtype)
