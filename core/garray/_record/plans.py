"""Find the plan for a list of tape entries in a device's cache, and bind it to their storages and scalars.

This is on the path of every read, so it trades elegance for microseconds.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import compress, count
from typing import Any, Literal, NamedTuple

from garray._plan.form import Instruction, Limits, Need
from garray._plan.planner import Plan, plan
from garray._record.run import Picker, Prepared, Run, picker
from garray._record.select import Entry, select
from garray._record.storage import Storage

_MAX_PLANNED_INSTRUCTIONS = 50_000

Goal = Storage | Literal["store referenced", "keep referenced"]
"""What a run must put in memory: one storage, every referenced one, or every one that cannot stay pending."""


class _Cached:
    """A plan with its steps' launches, and the form that its renewals last gave it."""

    __slots__ = ("places", "plan", "renewed", "steps")

    def __init__(self, made: Plan) -> None:
        self.plan, self.steps = made, [Prepared(*pair) for pair in zip(made.steps, made.releases)]
        self.places: list[tuple[int, int] | None] = []
        self.renewed: _Cached | None = None

    def for_storages_of(self, run: Run) -> _Cached:
        """Make the renewals that pay, and give the run their spares."""
        places: list[tuple[int, int] | None] = []
        for renewal in self.plan.renewals:
            storage, spare = run.storages[renewal.written.storage], Storage()
            spare.nbytes = storage.nbytes
            run.storages.append(spare)
            offset = run.offsets[renewal.written.view] if run.offsets else 0
            movable = not storage.span  # memory that another library has seen stays where it is
            places.append((offset, storage.nbytes) if movable and renewal.pays(storage.nbytes) else None)
        if not any(places):
            return self
        if self.renewed is None or places != self.places:
            renewed = _Cached(self.plan.renewed(places))
            self.renewed, self.places = renewed, places
        return self.renewed


class _Part(NamedTuple):
    """Picks what a read runs out of a whole tape's entries and flat lists, and the entries that stay."""

    chosen: Picker
    rest: Picker
    operands: Picker
    scalars: Picker

    @staticmethod
    def of(tape: list[Entry], chosen: list[Entry], rest: list[Entry]) -> _Part | None:
        """None if the read runs it all."""
        if len(chosen) == len(tape):
            return None
        runs, stays = ([id(entry) in ids for entry in tape] for ids in (set(map(id, chosen)), set(map(id, rest))))
        operands = [flag for flag, entry in zip(runs, tape) for _ in entry[1]]
        scalars = [flag for flag, entry in zip(runs, tape) for _ in entry[3]]
        return _Part(*(picker(tuple(compress(count(), flags))) for flags in (runs, stays, operands, scalars)))


class Plans:
    """One device's plan cache."""

    def __init__(self, limits: Limits, fault_flag: Storage) -> None:
        self.limits, self._flag = limits, fault_flag
        self.made = 0
        self._plans: dict[object, _Cached] = {}
        self._planned_instructions = 0
        self._reads: dict[object, tuple[_Cached, _Part | None]] = {}
        self._remembered_entries = 0

    def set_limits(self, limits: Limits) -> None:
        self.limits = limits
        self._plans.clear()
        self._reads.clear()
        self._planned_instructions = 0

    def bind(self, entries: Sequence[Entry], goal: Goal, also_referenced: Collection[Storage] = ()) -> Run:
        return self._completed(*self._find(entries, goal, also_referenced))

    def _find(self, entries: Sequence[Entry], goal: Goal, also_referenced: Collection[Storage]) -> tuple[Run, _Cached]:
        run, key = _flatten(entries, goal, also_referenced)
        found = self._plans.get(key)
        if found is None:
            _, numbers, _, referenced, target = key
            needs = [Need.DEAD] * len(numbers)
            for number, alive in zip(dict.fromkeys(numbers), referenced):
                if alive:
                    needs[number] = Need.WANTED if target in (number, "store referenced") else Need.REFERENCED
            instructions = _numbered(entries, numbers, run.offsets or [0] * len(numbers))
            found = self._remember(key, plan(instructions, needs, self.limits))
        return run, found

    def _completed(self, run: Run, found: _Cached) -> Run:
        if found.plan.renewals:
            found = found.for_storages_of(run)
        run.storages.append(self._flag)
        run.plan, run.steps = found.plan, found.steps
        return run

    def bind_read(self, tape: list[Entry], wanted: Storage) -> tuple[Run | None, list[Entry]]:
        """The run that makes `wanted`, if it needs one, and the entries that stay pending.

        A loop that reads at every step meets the same tape each time, so what was selected from it is cached too.
        """
        for entry in reversed(tape):
            if wanted in entry[1]:
                break
        else:
            return None, tape
        run, key = _flatten(tape[:], wanted, ())
        known = self._reads.get(key)
        if known is None:
            chosen, rest, touched = select(tape, wanted)
            if not chosen:
                return None, tape
            part, found = self._find(chosen, wanted, touched)
            # Another thread or the collector may have dropped an array since the key was made.
            if key[3] == tuple([storage.owner() is not None for storage in dict.fromkeys(run.storages)]):
                self._remembered_entries += len(tape)
                if self._remembered_entries > _MAX_PLANNED_INSTRUCTIONS // 10:
                    self._reads.clear()
                    self._remembered_entries = len(tape)
                self._reads[key] = found, _Part.of(tape, chosen, rest)
            return self._completed(part, found), rest
        found, pick = known
        rest = []
        if pick:
            run.entries, rest = pick.chosen(tape), [*pick.rest(tape)]
            run.storages, run.scalars = [*pick.operands(run.storages)], [*pick.scalars(run.scalars)]
            run.offsets = run.offsets and [*pick.operands(run.offsets), 0]
        return self._completed(run, found), rest

    def _remember(self, key: tuple[Any, ...], made: Plan) -> _Cached:
        self.made += 1
        self._planned_instructions += len(key[0]) + 10 * len(made.steps)
        if self._planned_instructions > _MAX_PLANNED_INSTRUCTIONS:
            self.set_limits(self.limits)
        found = self._plans[key] = _Cached(made)
        return found


def _flatten(entries: Sequence[Entry], goal: Goal, also_referenced: Collection[Storage]) -> tuple[Run, tuple[Any, ...]]:
    """A run with its operands in flat lists and no plan yet, and the key of all that its plan can depend on."""
    run = Run()
    forms = []
    flat: list[Storage] = []
    starts: list[int] = []
    values: list[Any] = []
    for form, operands, offsets, scalars in entries:
        forms.append(form)
        flat += operands
        starts += offsets
        values += scalars
    starts.append(0)
    # A storage is numbered by the place of the first operand to have it, and so is a view with an offset.
    first: dict[Storage, int] = {}
    numbers = tuple(map(first.setdefault, flat, count()))
    run.offsets = run.held = None
    shifted: tuple[int, ...] = ()
    if any(starts):
        run.offsets, places = starts, [*compress(count(), starts)]
        seen: dict[tuple[Storage, int], int] = {}
        shifted = (*places, *map(seen.setdefault, zip(compress(flat, starts), filter(None, starts)), places))
    if also_referenced:
        referenced = tuple([storage.owner() is not None or storage in also_referenced for storage in first])
    else:
        referenced = tuple([storage.owner() is not None for storage in first])
    target = goal if isinstance(goal, str) else first.get(goal)
    run.entries, run.storages, run.scalars, run.done = entries, flat, values, 0
    return run, (tuple(forms), numbers, shifted, referenced, target)


def _numbered(entries: Sequence[Entry], storages: tuple[int, ...], starts: Sequence[int]) -> list[Instruction]:
    views = tuple(map(dict[tuple[int, int], int]().setdefault, zip(storages, starts), count()))
    instructions = []
    operand = scalar = 0
    for form, operands, _, scalars in entries:
        end = operand + len(operands)
        instructions.append(Instruction(form, storages[operand:end], views[operand:end], scalar))
        operand, scalar = end, scalar + len(scalars)
    return instructions
