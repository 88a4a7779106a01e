"""A mask is a predicate: what it selects stays at full size, and is packed only when its length is needed.

So `a[m] = f(a[m], b[m])` and `a[m].sum()` are plain maps and folds, which fuse and read nothing. A selection from
a selection is one by both masks. This is the hot path, and is compiled.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any
from weakref import ref

from garray._array.array import array_on, garray, new_array
from garray._array.copies import copy_as
from garray._array.dtypes import DType, scalar_kind
from garray._array.elementwise import CHOOSE
from garray._array.folds import fold
from garray._array.instructions import common_tape, counter
from garray._array.ranking import Ranks
from garray._array.views import reshaped
from garray._record.layout import Layout, new_layout
from garray._record.program import INT64
from garray._run.entries import new_storage

_MOST_UNSETTLED = 8
"""Each can hold as much memory as what it was selected from."""
_DEEPEST = 48
"""After so many operations on every element, it is cheaper to go on with the selected ones alone."""
_LAUNCHES_A_READ = 32, 512
"""What packing costs at the least, in the host's memory and in another, whose count has to be waited for."""
_PACKING, _MOVING = 100, 4
"""In the units of `ScalarOp.cost`: packing for each element of the mask, and loading and storing a value."""
_LARGEST_NARROWED = 2**20
"""Beside the work on more elements than this, the read that a second mask would save is nothing."""


class Predicate:
    """Stands for the contents of a mask. It finds each true element's rank at most once."""

    __slots__ = ("_ranks", "_within", "indices", "may_narrow", "stamp")

    def __init__(self, stamp: object, within: Predicate | None = None) -> None:
        self.stamp, self._within = stamp, within
        self.may_narrow = True
        """False once a narrower one has been counted: a program that needs lengths is quicker on packed arrays."""
        self._ranks: Ranks | None = None
        self.indices: list[garray] | None = None

    def packed(self, mask: garray, values: garray) -> garray:
        """The values where the mask is true. Its axes are the first of theirs. Their number is read."""
        if not mask.size:
            return new_array(mask._tape, new_layout((0, *values.shape[mask.ndim :]), values.dtype))
        if self._ranks is None:
            self._ranks = Ranks(mask)
            if self._within is not None:
                self._within.may_narrow, self._within = False, None
        return self._ranks.packed(mask, values)


def _predicate_of(mask: garray) -> Predicate:
    storage = mask._storage
    stamp = storage.writes, mask._layout
    if mask._predicate is None or mask._predicate.stamp != stamp or storage.span is not None:
        mask._predicate = Predicate(stamp)
    return mask._predicate


def packed(mask: garray, values: garray) -> garray:
    """`values[mask]`, settled."""
    return _predicate_of(mask).packed(mask, values)


def flat_nonzero(mask: garray) -> garray:
    """The flat places of a bool array's true elements."""
    mask = mask if mask.ndim else reshaped(mask, (1,))
    return packed(mask, counter(mask._tape, mask.shape))


def nonzero(mask: garray) -> list[garray]:
    places, indices = flat_nonzero(mask), []
    for n in reversed(mask.shape[1:]):
        indices.append(places % n)
        places = places // n
    return [places, *reversed(indices)]


def indices_of(mask: garray) -> list[garray]:
    """`nonzero`, for indexing. A sparse mask keeps them, so they must not be written."""
    predicate = _predicate_of(mask)
    found = predicate.indices or nonzero(mask)
    predicate.indices = found if len(found) * found[0].nbytes <= mask.nbytes else None
    return found


class Selected:
    """Elements of `values` where `mask` is true. Nothing else refers to either array."""

    __slots__ = ("__weakref__", "cost", "depth", "mask", "narrower", "predicate", "result", "values")

    def __init__(self, values: garray, mask: garray, predicate: Predicate, depth: int, cost: int) -> None:
        self.values, self.mask, self.predicate, self.depth = values, mask, predicate, depth
        self.cost = cost
        """Of the work so far, for each of the values."""
        self.result: garray | None = None
        self.narrower: tuple[garray, Predicate] | None = None
        """If it has been used as a mask: where both it and its own mask are true."""

    def array(self) -> garray:
        tape = self.values._raw_storage.tape
        with tape.lock:
            tape.postponed.append(ref(self))
            if len(tape.postponed) > _MOST_UNSETTLED:
                tape.postponed[:] = [weak for weak in tape.postponed if weak() is not None]
            oldest = tape.postponed.pop(0)() if len(tape.postponed) > _MOST_UNSETTLED else None
        if isinstance(oldest, Selected) and (packed := oldest.settle()).size:
            tape.realize(packed._storage)  # until then, the tape holds all that it was selected from
        array = array_on(new_storage(tape, 0), _unknown(self.values._raw_layout.dtype, self.rank), 0, None)
        array._selected = self
        return array

    @property
    def rank(self) -> int:
        return len(self.values._raw_layout.shape) - len(self.mask._raw_layout.shape) + 1

    def settle(self) -> garray:
        if self.result is None:
            self.values._tape.atomically(self._pack)
        assert self.result is not None
        return self.result

    def _pack(self) -> None:
        if self.result is None:
            self.result = self.values = self.mask = self.predicate.packed(self.mask, self.values)
            self.predicate, self.narrower = _SETTLED, None
            postponed = self.result._tape.postponed
            postponed[:] = [weak for weak in postponed if weak() is not self]

    def apply(self, function: Callable[..., Any], how: Any, operands: Sequence[Any], out: Any) -> garray | None:
        """`function(how, operands, out)`, on every element; None unless the operands are selected alike, or scalars."""
        tape = self.values._raw_storage.tape
        if out is not None:
            return tape.atomically(self._apply, function, how, (*operands, out), out)
        with tape.lock:
            return self._apply(function, how, operands, None)

    def _apply(self, function: Callable[..., Any], how: Any, operands: Sequence[Any], out: Any) -> garray | None:
        """A finalizer may settle any selection at any line, so its arrays are read first, and its predicate after."""
        mask, values, predicate = self.mask, self.values, self.predicate
        shape = values.shape
        depth, cost, whole = 0, 0, []
        for x in operands:
            other = _open(x)
            if other is not None:
                values = other.values
                if other.predicate is not predicate or predicate is _SETTLED or values.shape != shape:
                    return None
                depth, cost = max(depth, other.depth + 1), max(cost, other.cost)
                whole.append(values)
            elif x is not out and (not x.ndim if type(x) is garray else scalar_kind(x) is not None):
                whole.append(x)
            else:
                return None
        into = None if out is None else whole.pop()
        if depth > _DEEPEST or not _is_cheap(cost, values, mask):
            return None
        result = function(how, tuple(whole), into)
        if result is None:
            return None
        entries = values._raw_storage.tape.entries
        cost += entries[-1].operation.pattern.blank.cost if entries else 0
        if out is None:  # work that proves too dear is dropped before it has run
            return Selected(result, mask, predicate, depth, cost).array() if _is_cheap(cost, values, mask) else None
        other = out._selected
        other.depth, other.cost, other.narrower = depth, cost, None
        return out

    def narrowed(self, by: Selected) -> garray | None:
        """`self[by]`; None unless the two were selected alike."""
        depth = max(self.depth, by.depth) + 1
        alike = self.result is None and by.predicate is self.predicate and by.rank == 1
        if not (alike and by.predicate.may_narrow and depth <= _DEEPEST and self.values.size <= _LARGEST_NARROWED):
            return None
        if by.narrower is None:
            by.narrower = by.mask & by.values, Predicate(None, by.predicate)
        return Selected(copy_as(self.values), by.narrower[0], by.narrower[1], depth, self.cost).array()

    def size(self) -> garray | int:
        with self.values._tape.lock:
            mask, whole = self.mask, self.values.size
            return fold("sum", mask, dtype=INT64) * (whole // mask.size) if self.result is None else self.result.size

    def padded(self, value: int) -> garray:
        """All the selected elements, among any number of copies of `value`."""
        with self.values._tape.lock:
            mask, values = self.mask, self.values
            if self.result is not None:
                return self.result
            return CHOOSE(_stretched(mask, values), values, values.dtype.type(value))


_SETTLED = Predicate(None)


@functools.cache
def _unknown(dtype: DType, rank: int) -> Layout:
    return Layout((0,) * rank, (1,) * rank, dtype, True, False)


def _open(x: Any) -> Selected | None:
    if type(x) is not garray:
        return None
    array = x
    selected: Any = array._selected
    return selected if selected is not None and selected.result is None else None


def _stretched(mask: garray, x: garray) -> garray:
    return mask if mask.ndim == x.ndim else mask[(..., *(None,) * (x.ndim - mask.ndim))]


def _is_cheap(cost: int, values: garray, mask: garray) -> bool:
    """Whether work of this cost on every element is no dearer than finding the selected ones, however few they are."""
    size = values._raw_layout.size
    spare = cost * (size // mask._raw_layout.size) - _PACKING  # for each element of the mask, which may pick a row
    if spare <= 0:
        return True
    device = values._raw_storage.tape.device
    return spare * size <= _LAUNCHES_A_READ[device.dlpack_device() != (1, 0)] * device.info.launch_cost


def _can_wait(x: garray, mask: garray) -> bool:
    """Whether `x[mask]` can stay at full size. Watchers would see the elements that are left out."""
    tape = x._raw_storage.tape if x._raw_storage.tape is mask._raw_storage.tape else common_tape((x, mask))
    shape = mask.shape
    fits = x.size > 0 and len(shape) > 0 and shape == x.shape[: len(shape)]
    return fits and not tape.watchers and x._raw_storage.loan is None and _is_cheap(_MOVING, x, mask)


def select(x: garray, mask: garray) -> garray | None:
    """`x[mask]`, unsettled; or None."""
    with x._tape.lock:
        whole, by = _open(x), _open(mask)
        if whole is not None and by is not None and (result := x._tape.atomically(whole.narrowed, by)) is not None:
            return result
        return (
            Selected(copy_as(x), copy_as(mask), _predicate_of(mask), 0, _MOVING).array() if _can_wait(x, mask) else None
        )


def assign_selected(x: garray, mask: garray, values: garray) -> bool:
    """Do `x[mask] = values`, if they are one number or were selected by the same mask."""
    selected = _open(values)
    if selected is not None:
        values = selected.values
        if not (_can_wait(x, mask) and selected.predicate is _predicate_of(mask) and values.shape == x.shape):
            return False
    elif values.size == 1 and values.ndim <= 1 and mask.ndim and mask.shape == x.shape[: mask.ndim]:
        if x.size and not _is_cheap(_MOVING, x, mask):
            return False
        values = values[0] if values.ndim else values
    else:
        return False
    CHOOSE(_stretched(mask, x), values if values.dtype == x.dtype else copy_as(values, x.dtype), x, out=x)
    return True
