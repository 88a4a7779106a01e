"""The key of a run's plans: all that they can depend on, but for sizes.

This is the hot path: it is compiled, and trades elegance for microseconds.
"""

from __future__ import annotations

from collections.abc import Collection
from itertools import count
from typing import Literal

from garray._run.entries import Storage
from garray._run.stages import Run

Goal = Storage | Literal["store referenced", "keep referenced"]
"""What a run must put in memory: one storage, every referenced one, or every one that cannot stay pending."""

_DEAD, _REFERENCED, _GOAL, _SUPERSEDED, _FIRST_PLACE = 0, 1, 2, 4, 8
_serials = count(1)


class Keys:
    """One device's room to write keys in."""

    def __init__(self) -> None:
        self._make_room(1024)

    def _make_room(self, cells: int) -> None:
        self._raw = bytearray(8 * cells)
        self._cells = memoryview(self._raw).cast("q")
        self._views = memoryview(bytearray(8 * cells)).cast("q")

    def key(self, run: Run, goal: Goal, also_referenced: Collection[Storage], referenced: list[Storage]) -> bytes:
        """A cell for each entry and each operand. The storages that must outlive the run are added to `referenced`.

        An operand is known by the place of the first with its storage; if it has an offset, of the first with that too.
        """
        entries, operands = len(run.entries), len(run.storages)
        if len(self._cells) < entries + 2 * operands + 2:
            self._make_room(2 * (entries + 2 * operands + 2))
        self._cells[0] = 3 * entries + (2 if type(goal) is not str else 1 if goal == "store referenced" else 0)
        for place in range(entries):
            entry = run.entries[place]
            self._cells[1 + place] = entry.operation.serial
        serial, slots = next(_serials), 0
        for place in range(operands):
            storage = run.storages[place]
            if storage.run == serial:
                cell = _FIRST_PLACE + storage.number
            else:
                storage.run, storage.number, cell = serial, place, _DEAD
                if storage.is_referenced() or (also_referenced and storage in also_referenced):
                    referenced.append(storage)
                    cell = _REFERENCED
                elif storage.was_kept:
                    cell = _SUPERSEDED
                if storage is goal:
                    cell += _GOAL
            offset = run.offsets[place]
            if offset:
                if not slots:
                    slots = 2 * operands + 1
                    for slot in range(slots):
                        self._views[slot] = -1
                cell += (1 + self._first_with(run, place, offset, slots)) << 32
            self._cells[1 + entries + place] = cell
        raw = self._raw
        return bytes(raw[: 8 * (1 + entries + operands)])

    def _first_with(self, run: Run, place: int, offset: int, slots: int) -> int:
        """The first operand with this one's storage and offset, by a hash table of places."""
        storage = run.storages[place]
        slot = (storage.number * 40503 + (offset & 0x7FFFFFFF) * 7919) % slots
        while (earlier := self._views[slot]) >= 0:
            if run.storages[earlier] is storage and run.offsets[earlier] == run.offsets[place]:
                return earlier
            slot = (slot + 1) % slots
        self._views[slot] = place
        return place
