"""Twins: the engine's storages for memory that NumPy's arrays own.

Where the device works in the host's memory, a large array and its twin are the same bytes. Otherwise the twin is a
copy. A twin is *stale* if the engine has been told to write it, so that the host's bytes are not there yet.

Twins hold their arrays, and all go when the accelerator settles. An array that nothing else holds is dead: its twin
goes at once, and the work that would have made it fuses away. This is the hot path, and is compiled.
"""

from __future__ import annotations

from collections.abc import Iterable
from math import gcd
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garray._array.array import array_on, garray, new_array
from garray._array.transfer import upload
from garray._record.layout import Layout, layout_of
from garray._record.tape import Tape
from garray.backend import DTYPES
from garray_run._native import (
    address_of,
    base_of,
    id_of,
    is_writeable,
    itemsize_of,
    kind_of,
    owns_data,
    references_to,
    size_of,
    walk_of,
)

_ndarray, _empty, _BYTE = np.ndarray, np.empty, np.dtype(np.uint8)
_HELD: dict[Any, Any] = {dtype: dtype for dtype in DTYPES if dtype != np.float16}
_NARROWED = _HELD | {np.dtype("f8"): _HELD[np.dtype("f4")], np.dtype("c16"): _HELD[np.dtype("c8")]}
_SMALLEST_SHARED = 2**15
"""In bytes. A copy of a smaller array lets NumPy write to that without waiting for the work that reads it."""
_FLOAT, _COMPLEX = b"fc"
_GRAIN = 16
_PART, _RENT = 8, 3
"""A view of under one part in so many of an array is copied alone, until that has cost so many times the whole."""
_MOST_PINNED = 2**25
"""The bytes of dead arrays that pending work may keep."""
_MOST_LAYOUTS = 4096
_FEW, _MOST_SPARE = 4, 8


class DeclinedError(Exception):
    """The engine cannot do this exactly as NumPy does."""


class Twin:
    __slots__ = ("address", "array", "extremes", "is_kept", "is_stale", "made_as", "owner")

    owner: Any
    array: Any
    """With the owner's layout, over the whole storage."""
    address: int
    """The owner's, or 0 until that is needed."""
    is_stale: bool
    is_kept: bool
    """Whether it stays though its owner is dead."""
    made_as: Layout | None
    """For a result, NumPy's layout of it, by which its owner is found for another result once it is dead."""
    extremes: tuple[int, int] | None
    """The least and the greatest element of an index, while they are known."""

    def holders(self) -> int:
        return references_to(self.owner)

    def is_held(self) -> bool:
        """Whether the program can still reach the owner."""
        return self.holders() > _NO_HOLDERS

    def note_write(self) -> None:
        """For a write that is not on the tape."""
        self.is_stale, self.extremes = True, None
        self.array._storage.writes += 1

    def start(self) -> int:
        if not self.address:
            self.address = address_of(self.owner)
        return self.address


def _new_twin(owner: Any, array: Any, is_stale: bool) -> Twin:
    twin = Twin.__new__(Twin)
    twin.owner, twin.array, twin.is_stale, twin.address, twin.extremes = owner, array, is_stale, 0, None
    twin.made_as, twin.is_kept = None, False
    return twin


def _no_holders() -> int:
    twin = _new_twin(np.empty(1), None, False)
    return twin.holders()


_NO_HOLDERS = _no_holders()


def owner_of(array: Any) -> Any:
    """The array that owns an array's memory. None if the chain of bases ends in something else, such as a file."""
    base = base_of(array)
    while base is not None:
        if not isinstance(base, _ndarray):
            return None
        array, base = base, base_of(base)
    return array if owns_data(array) else None


def _is_alike(view: Any, owner: Any, layout: Layout, whole: Layout) -> bool:
    """Whether a view has its owner's dtype, or that of its owner's real and imaginary parts."""
    if itemsize_of(view) == itemsize_of(owner):
        return layout.dtype is whole.dtype
    return kind_of(view) == _FLOAT and kind_of(owner) == _COMPLEX and 2 * itemsize_of(view) == itemsize_of(owner)


class Twins:
    def __init__(self, tape: Tape, is_single: bool) -> None:
        self.tape, self.dtypes = tape, _NARROWED if is_single else _HELD
        self.is_on_host = tape.device.dlpack_device() == (1, 0) and tape.device.info.survives_fork
        self.by_owner: dict[int, Twin] = {}
        """By `id`."""
        self.pinned = 0
        """At least the bytes of the dead arrays that pending work keeps."""
        self._layouts: dict[object, Layout] = {}
        self._rents: dict[int, int] = {}
        self._spare: list[Twin] = []
        """Dead results whose bytes were never touched. To use one again is quicker than to make an array."""
        self._unpruned = 0
        self._kept: list[Any] | None = None

    def keep(self, twins: Iterable[Twin] | None) -> None:
        """Keep these twins, and whatever is uploaded from now on, until this is called again."""
        for kept in self._kept or ():
            if type(kept) is Twin:
                kept.is_kept = False
        self._kept = None if twins is None else [*twins]
        for kept in self._kept or ():
            kept.is_kept = True

    def layout(self, array: Any) -> Layout:
        """How the engine walks the array, in the dtype that it computes in."""
        key = walk_of(array)
        layout = self._layouts.get(key)
        if layout is None:
            dtype, itemsize = self.dtypes.get(array.dtype), array.itemsize
            if dtype is None or not array.size or gcd(itemsize, *array.strides) != itemsize:
                raise DeclinedError("an array is empty or not aligned, or its dtype is not the engine's")
            self.tape.require([dtype])
            if len(self._layouts) >= _MOST_LAYOUTS:
                self._layouts.clear()
            strides = tuple([stride // itemsize for stride in array.strides])
            layout = self._layouts[key] = layout_of(array.shape, strides, dtype, True, False)
        return layout

    def find(self, array: Any) -> Twin | None:
        twin = self.by_owner.get(id_of(array))
        return self.by_owner.get(id_of(owner_of(array))) if twin is None and base_of(array) is not None else twin

    def view(self, array: Any, writing: bool) -> garray:
        """The engine's array for NumPy's."""
        if writing and not is_writeable(array):
            raise DeclinedError("the array is read-only")
        twin = self.by_owner.get(id_of(array))
        result = self._view(array, writing) if twin is None else twin.array
        if writing:
            twin = twin or self.find(array)
            twin.is_stale, twin.extremes = True, None  # type: ignore[union-attr]
        return result

    def _view(self, array: Any, writing: bool) -> garray:
        owner, layout = owner_of(array), self.layout(array)
        if owner is None:
            raise DeclinedError("no NumPy array owns the memory")
        twin = self.by_owner.get(id_of(owner))
        if twin is None:
            if not self._shares(owner) and self._rents_part(array, owner):
                if writing:
                    raise DeclinedError("it writes a small part of an array that is on the host")
                part = upload(np.asarray(array, layout.dtype), self.tape)
                if self._kept is not None:
                    self._kept.append(part)
                return part
            twin = self._adopt(owner)
        whole = twin.array
        if array is owner:
            return whole
        if not _is_alike(array, owner, layout, whole._layout):
            raise DeclinedError("the memory is viewed as another dtype")
        offset, itemsize = address_of(array) - twin.start(), itemsize_of(array)
        offset, spare = offset // itemsize, offset % itemsize
        if spare or (writing and 0 in layout.strides and not layout.dense):
            raise DeclinedError("the view is not aligned, or overlaps itself")
        return array_on(whole._storage, layout, offset, whole)

    def _shares(self, owner: Any) -> bool:
        is_large = size_of(owner) * itemsize_of(owner) >= _SMALLEST_SHARED
        return self.is_on_host and is_large and (self.dtypes is _HELD or self.dtypes.get(owner.dtype) == owner.dtype)

    def is_written_alone(self, view: Any) -> bool:
        """Whether a write to all of a view changes no other bytes on the host."""
        owner = owner_of(view)
        if owner is None or size_of(view) * itemsize_of(view) == size_of(owner) * itemsize_of(owner):
            return True
        return self._shares(owner) and address_of(owner) % _GRAIN == 0

    def _rents_part(self, array: Any, owner: Any) -> bool:
        if owner.nbytes < _SMALLEST_SHARED or _PART * array.nbytes >= owner.nbytes:
            return False
        rent = self._rents[id_of(owner)] = self._rents.get(id_of(owner), 0) + array.nbytes + _SMALLEST_SHARED
        return rent < _RENT * owner.nbytes

    def _adopt(self, owner: Any) -> Twin:
        layout = self.layout(owner) if type(owner) is _ndarray else None
        if layout is None or not layout.dense:
            raise DeclinedError("the memory belongs to a subclass, or has gaps")
        twin = _new_twin(owner, new_array(self.tape, layout), False)
        if self._shares(owner) and self._share(twin):
            twin.array._storage.has_contents = True
        else:
            self.tape.upload(twin.array._storage, np.asarray(owner.ravel("K"), layout.dtype).view(_BYTE))
        self._add(twin)
        if self._kept is not None:
            twin.is_kept = True
            self._kept.append(twin)
        return twin

    def _share(self, twin: Twin) -> bool:
        """The buffer holds the twin, and so the bytes, for as long as pending work needs them."""
        storage, start = twin.array._storage, twin.start()
        if start % _GRAIN == 0:
            storage.buffer = self.tape.device.borrow(start, -(-storage.nbytes // _GRAIN) * _GRAIN, twin)
            storage.span = range(start, start + storage.nbytes)
        return start % _GRAIN == 0

    def add_result(self, result: garray, layout: Layout, dtype: Any, strides: Any) -> Any:
        """A new array that is to hold `result`, which has a storage of its own. `strides` is None for C order."""
        for place in range(len(self._spare) - 1, -1, -1):
            twin = self._spare[place]
            if twin.made_as is layout and self.dtypes is _HELD and twin.owner.dtype is dtype:
                del self._spare[place]
                twin.array, twin.is_stale, twin.extremes = result, True, None
                break
        else:
            owner = _empty(layout.shape, dtype) if strides is None else _ndarray(layout.shape, dtype, None, 0, strides)
            twin = _new_twin(owner, result, True)
            twin.made_as = layout
        self._add(twin)
        return twin.owner

    def _add(self, twin: Twin) -> None:
        self.by_owner[id_of(twin.owner)] = twin
        self._unpruned += _FEW

    def tidy(self) -> None:
        """Called between operations. It prunes often enough that a temporary's memory is used again at once."""
        if self._unpruned >= len(self.by_owner) + _FEW * _FEW:
            self.prune()
        if self.pinned > _MOST_PINNED:
            shared = {storage for entry in self.tape.entries for storage in entry.storages if storage.span is not None}
            self.pinned = sum([storage.nbytes for storage in shared if not storage.is_referenced()])
            if 2 * self.pinned > _MOST_PINNED:
                del shared
                self.tape.cut()
                self.pinned = 0

    def prune(self) -> None:
        self._unpruned = 0
        dead = []
        for twin in self.by_owner.values():
            if twin.holders() <= _NO_HOLDERS and not twin.is_kept:
                dead.append(twin)
        for twin in dead:
            storage = twin.array._storage
            if storage.span is not None and self.tape.entries:
                self.pinned += storage.nbytes
            elif storage.span is None and twin.made_as is not None and twin.is_stale:
                self._spare.append(twin)
            self.drop(twin)
        del self._spare[:-_MOST_SPARE]

    def before_running(self) -> None:
        """Results that are still alive will be made in their own arrays' memory."""
        self.prune()
        if self.is_on_host:
            for twin in self.by_owner.values():
                if twin.is_stale and twin.array._storage.buffer is None and self._shares(twin.owner):
                    self._share(twin)

    def drop(self, twin: Twin) -> None:
        del self.by_owner[id_of(twin.owner)]
        twin.array = None

    def drop_all(self) -> None:
        """No work is pending, so nothing needs their bytes either."""
        while self.by_owner:
            twin = self.by_owner.popitem()[1]
            twin.array._storage.release()
            twin.array = twin.owner = None
        self._rents.clear()
        self._spare.clear()


def bytes_for(twin: Twin) -> NDArray[np.uint8]:
    """Where to download a twin: its owner's own bytes, unless the dtypes differ. `arrived` comes next."""
    if twin.array.dtype == twin.owner.dtype:
        return twin.owner.ravel("K").view(_BYTE)
    return np.empty(twin.array.nbytes, _BYTE)


def arrived(twin: Twin, data: NDArray[np.uint8]) -> None:
    if twin.array.dtype != twin.owner.dtype:
        twin.owner.ravel("K")[:] = data.view(twin.array.dtype)
    twin.is_stale = False
