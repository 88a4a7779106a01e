"""Errors that are raised later than they happen.

Only the device can see that an index in an array is out of range. So each such check of a launch has a slot in the
device's flags, to write a code to, and what the launch makes is *in doubt* until the flags are read. So is all that is
made from that. A read of a storage in doubt reads the flags, and raises if one of its own slots has a code.
"""

from __future__ import annotations

import threading
import traceback
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np

from garray._plan.form import Form
from garray._run.entries import Storage, new_storage
from garray._runtime.memory import Memory
from garray._runtime.site import user_line
from garray.backend import CompilationError

_MAX_CODES = 4096
_SLOTS = 256
"""When all are taken, the flags are read. Users' kernels are given no offset, so they all write to the first."""


def detached(error: Exception) -> Exception:
    """A copy of an error, to keep or to raise again. A traceback would pin the arrays of every frame that it passed."""
    copy = type(error).__new__(type(error), *error.args)
    copy.args = error.args
    vars(copy).update(vars(error))
    if error.__traceback__ and not isinstance(error, MemoryError | CompilationError) and not hasattr(copy, "__notes__"):
        copy.add_note("First raised at:\n" + "".join(traceback.format_tb(error.__traceback__)))
    return copy


class Meaning(NamedTuple):
    """What a code stands for."""

    kind: type[Exception]
    message: str
    line: str
    is_of_write: bool
    """A write that is skipped leaves its array sound, so it raises once. A bad result raises at every read."""
    owner: object
    """Stands for the thread that recorded the operation."""


class _Local(threading.local):
    def __init__(self) -> None:
        self.owner = object()


_local, _ANY_THREAD = _Local(), object()


class Fault:
    """A check that has failed."""

    def __init__(self, meaning: Meaning) -> None:
        self.meaning, self.is_raised = meaning, False

    def error(self) -> Exception:
        self.is_raised = True
        kind, message, line = self.meaning[:3]
        return kind(f"{message} (at {line})" if line else message)


class Round:
    """The launches between two readings of the flags."""

    def __init__(self) -> None:
        self.taken = 1
        self.procedures: list[int] = []
        """The slots of users' kernels, which stand for the first."""
        self.their_storages: WeakSet[Storage] = WeakSet()
        self.faults: dict[int, Fault] | None = None
        """By slot, once the flags have been read."""


class Doubt(NamedTuple):
    """The checks that a storage's contents depend on: some slots of one round, as bits."""

    round: Round
    slots: int

    def faults(self) -> list[Fault]:
        """Those that a read has to raise."""
        found = [fault for slot, fault in (self.round.faults or {}).items() if self.slots >> slot & 1]
        return [fault for fault in found if not (fault.is_raised and fault.meaning.is_of_write)]


def joined(one: Doubt | None, other: Doubt | None) -> Doubt | None:
    """The doubt of what is made from two storages."""
    if one is other or other is None or (other.round.faults is not None and not other.faults()):
        return one
    if one is None or (one.round.faults is not None and not one.faults()):
        return other
    if one.round is other.round:
        return Doubt(one.round, one.slots | other.slots)
    return max(one, other, key=lambda doubt: [not fault.meaning.is_of_write for fault in doubt.faults()])


class Faults:
    """One device's flags, and the meanings of the codes that kernels write to them."""

    def __init__(self, memory: Memory, lock: AbstractContextManager[object]) -> None:
        self.memory, self._lock = memory, lock
        self.flags = new_storage(None, 4 * _SLOTS)
        self.has_doubts = False
        """Whether any storage may be in doubt, or have a fault."""
        self._has_failed = False
        self._round = Round()
        self._codes: dict[Meaning, int] = {}
        self._meanings: list[Meaning] = []
        self._unraised: dict[object, Fault] = {}
        """For each `Meaning.owner`, its first fault that `synchronize` has yet to raise."""

    def code(self, kind: type[Exception], message: str, line: str = "", is_of_write: bool = False) -> int:
        """The code for this error at `line`, or the user's present one.

        A message begins with its operation. What follows a colon is detail, which is lost when the table is full.
        """
        key = kind, message, line or user_line(), is_of_write, _local.owner
        return self._codes.get(key) or self._new_code(Meaning(*key))  # type: ignore[call-overload]

    def _new_code(self, meaning: Meaning) -> int:
        with self._lock:
            if len(self._codes) >= _MAX_CODES:
                message = f"{meaning.message.partition(':')[0]}: a value is out of range"
                meaning = meaning._replace(message=message, line="", owner=_ANY_THREAD)
            if meaning not in self._codes:
                self._meanings.append(meaning)
                self._codes[meaning] = self._meanings.index(meaning) + 1
            return self._codes[meaning]

    def at_this_line(self, form: Form, scalars: tuple[Any, ...]) -> tuple[Any, ...]:
        """An earlier entry's scalars, with the codes for the same errors at the user's present line."""
        renewed = list(scalars)
        for check in form.effects[1:]:
            place = form.nodes[check.args[1]].number  # type: ignore[union-attr]
            kind, message, _, is_of_write, _ = self._meanings[scalars[place] - 1]
            renewed[place] = self.code(kind, message, "", is_of_write)
        return tuple(renewed)

    def take_slots(self, count: int) -> int:
        """The first of so many, for a launch that is about to be made. `doubt` gives what each casts on its results."""
        if self._round.taken + count > _SLOTS:
            self._read_flags()
        if self.flags.buffer is None:
            fresh = self.memory.allocate(self.flags.nbytes)
            self.memory.device.upload(fresh.buffer, np.zeros(self.flags.nbytes, np.uint8))
            self.flags.buffer = fresh.buffer  # without its allocation: users' accounts leave the flags out
        self.has_doubts = True
        self._round.taken += count
        return self._round.taken - count

    def take_procedures_slot(self, storages: list[Storage]) -> int:
        """Users' kernels all write to the first slot. So the flags are read between two with no array in common."""
        if self._round.procedures and self._round.their_storages.isdisjoint(storages):
            self._read_flags()
        slot = self.take_slots(1)
        self._round.procedures.append(slot)
        self._round.their_storages.update(storages)
        return slot

    def doubt(self, slot: int) -> Doubt:
        return Doubt(self._round, 1 << slot)

    def blame(self, storages: Iterable[Storage], code: int) -> None:
        """The host has found a fault in making these."""
        failed = Round()
        failed.faults, self.has_doubts = {0: self._fault(code)}, True
        for storage in storages:
            storage.doubt = Doubt(failed, 1)

    def _fault(self, code: int) -> Fault:
        fault, self._has_failed = Fault(self._meanings[code - 1]), True
        key = fault.meaning.owner
        if key not in self._unraised or self._unraised[key].is_raised:
            self._unraised[key] = fault
        return fault

    def _read_flags(self) -> None:
        ended, codes = self._round, np.empty(self._round.taken, np.int32)
        self.memory.device.download(self.flags.buffer, 0, codes.view(np.uint8))
        faults = {}
        if codes.any():
            self.flags.release()
            if codes[0]:  # a backend need not give the flag its offset, so it may be any launch's
                is_of_procedure = ended.procedures and self._meanings[codes[0] - 1].is_of_write
                codes[ended.procedures if is_of_procedure else slice(None)], codes[0] = codes[0], 0
            faults = {int(slot): self._fault(int(codes[slot])) for slot in np.flatnonzero(codes)}
        ended.faults, self._round = faults, Round()

    def require_sound(self, storage: Storage) -> None:
        """Raise if a check failed in the making of a storage that has been made."""
        if storage.doubt is not None:
            if storage.doubt.round is self._round:
                self._read_flags()
            if errors := [fault.error() for fault in storage.doubt.faults()]:
                raise errors[0]
            storage.doubt, self.has_doubts = None, self._has_failed or self._round.taken > 1

    def raise_this_threads(self) -> None:
        """Raise the first fault in this thread's work that has not been raised yet."""
        if self._round.taken > 1:
            self._read_flags()
        fault = self._unraised.pop(_local.owner, None) or self._unraised.pop(_ANY_THREAD, None)
        if fault is not None and not fault.is_raised:
            raise fault.error()
