"""After a device has failed, make the referenced results one at a time, so that only the culprit is affected."""

from __future__ import annotations

import warnings
from collections.abc import Collection
from typing import Protocol

from garray._run.entries import Entry, Storage
from garray._run.faults import detached
from garray._run.keys import Goal
from garray._run.plans import Plans
from garray._run.select import split, without_dead
from garray._run.stages import Run
from garray._runtime.site import user_stacklevel


class Pending(Protocol):
    """What recovery needs of a backlog."""

    entries: list[Entry]
    plans: Plans

    def run(self, run: Run, replaced: int, rest: list[Entry] | None) -> Exception | None: ...

    def remove(self, entries: Collection[Entry]) -> None: ...

    def drop_dead(self) -> None: ...


def isolate(pending: Pending, goal: Goal, cause: Exception, give_up: bool) -> Exception | None:
    """Return the first failure that remains. If the one storage that was asked for fails, raise; it stays pending."""
    todo = pending.entries[:] if isinstance(goal, str) else split(pending.entries[:], (goal,))[0]
    errors = []

    def fail(entry: Entry, error: Exception) -> None:
        errors.append(error)
        if give_up or not _would_cost_data(pending.entries[:], entry):
            _abandon(pending, entry, error)

    for place, entry in enumerate(todo):
        outputs = entry.outputs
        if not any(storage.is_referenced() for storage in outputs):
            continue
        aim: Goal = goal if isinstance(goal, str) or goal in outputs else "keep referenced"
        error = _attempt(pending, entry, aim)
        if error and (readers := [early for early in todo[:place] if not set(outputs).isdisjoint(early.storages[1:])]):
            for reader in readers:  # the culprit may be one that only reads what this overwrites
                if lost := _attempt(pending, reader, reader.storages[0]):
                    fail(reader, lost)
            error = _attempt(pending, entry, aim)
        if error:
            if goal in outputs and entry is todo[-1]:
                raise detached(error)
            fail(entry, error)
    pending.drop_dead()
    if not errors and not isinstance(cause, MemoryError):
        message = f"A launch failed, and its work was done in smaller pieces, which is slower. It failed with {cause!r}"
        warnings.warn(message, RuntimeWarning, stacklevel=user_stacklevel())
    return errors[0] if errors else None


def _attempt(pending: Pending, entry: Entry, goal: Goal) -> Exception | None:
    """Run one entry, if it is still pending, with the earlier ones that it needs."""
    tape = pending.entries[:]
    if entry not in tape:
        return None
    place = tape.index(entry)
    chosen, others = split(tape[: place + 1], entry.outputs)
    error = pending.run(pending.plans.bind(chosen, goal, without_dead(others + tape[place + 1 :])[1]), 0, None)
    return error if entry in pending.entries else None  # the failure may have come after it had run


def _would_cost_data(tape: list[Entry], entry: Entry) -> bool:
    """Whether to give an entry up would lose an array that has contents, where a later attempt might yet succeed."""
    place = tape.index(entry) if entry in tape else 0
    made: set[Storage] = set()
    for earlier in split(tape[: place + 1], entry.outputs)[0]:
        read = earlier.inputs if earlier.operation.pattern.blank.whole else earlier.storages
        if any(storage.error is not None and storage not in made for storage in read):
            return False
        made.update(earlier.outputs)
    lost = set(entry.outputs)
    for later in tape[place + 1 :]:
        if not lost.isdisjoint(later.storages):
            lost.update(later.outputs)
    return any(storage.is_referenced() and storage.has_contents for storage in lost)


def _abandon(pending: Pending, entry: Entry, error: Exception) -> None:
    """Leave an entry's results with the error in place of a value.

    Earlier writes to them that are still pending go too, or they would bring back a stale value.
    """
    tape = pending.entries[:]
    lost, gone = set(entry.outputs), set()
    for earlier in reversed(tape[: tape.index(entry) + 1] if entry in tape else []):
        if not lost.isdisjoint(earlier.outputs):
            lost.update(earlier.outputs)
            gone.add(earlier)
    for storage in lost:
        storage.release()
        storage.error, storage.has_contents = error, False
    pending.remove(gone)
