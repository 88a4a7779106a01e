"""Run a list of tape entries: find their plan in the cache, then allocate and launch each step.

This is on the path of every read, so it trades elegance for microseconds.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from itertools import compress, count
from operator import add, itemgetter
from typing import Any, Literal, NamedTuple

from garray._plan.form import Instruction, Limits, Need
from garray._plan.lower import FAULT_FLAG, Step
from garray._plan.planner import Plan, plan
from garray._record import interrupts
from garray._record.faults import Faults, detached
from garray._record.select import Entry, select
from garray._record.storage import Memory, Receipt, Storage
from garray.backend import Buffer, Device, Launch, Routine

_MAX_PLANNED_INSTRUCTIONS = 50_000
_SMALL_BYTES = 2**22

Goal = Storage | Literal["store referenced", "keep referenced"]
"""What a run must put in memory: one storage, every referenced one, or every one that cannot stay pending."""
_Picker = Callable[[list[Any]], Sequence[Any]]


class Prepared:
    """A step of a cached plan, with its launch once the backend has made it."""

    __slots__ = ("checks", "displaced", "in_place", "launch", "pick_offsets", "pick_scalars", "releases", "step")

    def __init__(self, step: Step, releases: tuple[int, ...]) -> None:
        self.step, self.releases = step, releases
        self.launch: Launch | None = None
        self.pick_offsets, self.pick_scalars = _picker(step.views), _picker(step.scalars)
        self.checks = FAULT_FLAG in step.storages
        self.displaced = any(step.displacements)
        self.in_place = not step.reads.isdisjoint(step.writes)


def _picker(places: tuple[int, ...]) -> _Picker:
    if len(places) > 1:
        return itemgetter(*places)
    return itemgetter(slice(places[0], places[0] + 1 or None) if places else slice(0))


class _Part(NamedTuple):
    """Picks what a read runs out of a whole tape's entries and flat lists, and the entries that stay."""

    chosen: _Picker
    rest: _Picker
    operands: _Picker
    scalars: _Picker

    @staticmethod
    def of(tape: list[Entry], chosen: list[Entry], rest: list[Entry]) -> _Part | None:
        """None if the read runs it all."""
        if len(chosen) == len(tape):
            return None
        runs, stays = ([id(entry) in ids for entry in tape] for ids in (set(map(id, chosen)), set(map(id, rest))))
        operands = [flag for flag, entry in zip(runs, tape) for _ in entry[1]]
        scalars = [flag for flag, entry in zip(runs, tape) for _ in entry[3]]
        return _Part(*(_picker(tuple(compress(count(), flags))) for flags in (runs, stays, operands, scalars)))


class Run:
    """A plan bound to entries, and how far it has got."""

    __slots__ = ("done", "entries", "held", "offsets", "plan", "scalars", "steps", "storages")

    entries: Sequence[Entry]
    plan: Plan
    steps: list[Prepared]
    storages: list[Storage]
    offsets: list[int] | None
    """None when all are zero."""
    scalars: list[Any]
    done: int
    held: Any
    """Python's handler for Ctrl-C, while it is put off. Swapping it takes a system call, so a run does that once."""

    def finished(self) -> set[int]:
        """The identities of the entries that are no longer pending."""
        unfinished = self.plan.unfinished(self.done)
        return {id(entry) for number, entry in enumerate(self.entries) if number not in unfinished}


class Runner:
    """One device's plan cache and launch loop."""

    def __init__(self, device: Device, memory: Memory, faults: Faults) -> None:
        self.device, self.memory, self.faults = device, memory, faults
        self.limits = Limits(device.info.max_argument_bytes, device.info.max_row_length)
        self.launches = 0
        self.plans_made = 0
        self.wrap_launch: Callable[[Run, Step, Launch], Launch] | None = None
        """Set by a profiler."""
        self._plans: dict[object, tuple[Plan, list[Prepared]]] = {}
        self._planned_instructions = 0
        self._reads: dict[object, tuple[Plan, list[Prepared], _Part | None]] = {}
        self._remembered_entries = 0

    def set_limits(self, limits: Limits) -> None:
        self.limits = limits
        self._plans.clear()
        self._reads.clear()
        self._planned_instructions = 0

    def bind(self, entries: Sequence[Entry], goal: Goal, also_referenced: Collection[Storage] = ()) -> Run:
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
        run.storages.append(self.faults.flag)
        run.plan, run.steps = found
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
            part = self.bind(chosen, wanted, touched)
            # Another thread or the collector may have dropped an array since the key was made.
            if key[3] == tuple([storage.owner() is not None for storage in dict.fromkeys(run.storages)]):
                self._remembered_entries += len(tape)
                if self._remembered_entries > _MAX_PLANNED_INSTRUCTIONS // 10:
                    self._reads.clear()
                    self._remembered_entries = len(tape)
                self._reads[key] = part.plan, part.steps, _Part.of(tape, chosen, rest)
            return part, rest
        run.plan, run.steps, pick = known
        rest = []
        if pick:
            run.entries, rest = pick.chosen(tape), [*pick.rest(tape)]
            run.storages, run.scalars = [*pick.operands(run.storages)], [*pick.scalars(run.scalars)]
            run.offsets = run.offsets and [*pick.operands(run.offsets), 0]
        run.storages.append(self.faults.flag)
        return run, rest

    def _remember(self, key: tuple[Any, ...], made: Plan) -> tuple[Plan, list[Prepared]]:
        self.plans_made += 1
        self._planned_instructions += len(key[0]) + 10 * len(made.steps)
        if self._planned_instructions > _MAX_PLANNED_INSTRUCTIONS:
            self.set_limits(self.limits)
        found = self._plans[key] = made, [Prepared(*pair) for pair in zip(made.steps, made.releases)]
        return found

    def execute(self, run: Run) -> None:
        try:
            self._launch_steps(run)
        finally:
            if run.held:
                interrupts.deliver(run)

    def _launch_steps(self, run: Run) -> None:
        storages, offsets, scalars = run.storages, run.offsets, run.scalars
        # A small temporary hands its memory straight to the next of its size, which skips the pool and the accounts.
        small: set[int] = set()
        spare: dict[int, tuple[Buffer, Receipt | None]] = {}
        for prepared in run.steps:
            step = prepared.step
            launch = prepared.launch
            if launch is None:
                launch = prepared.launch = self._prepare(step)
            if prepared.checks:
                self.faults.arm()
            buffers = []
            for number in step.storages:
                storage = storages[number]
                if storage.buffer is None:
                    if storage.error is not None and number in step.reads:
                        raise detached(storage.error)
                    if storage.nbytes in spare:
                        storage.buffer, storage.receipt, storage.error = *spare.pop(storage.nbytes), None
                    else:
                        self.memory.allocate(storage)
                    if storage.nbytes <= _SMALL_BYTES and self.memory.limit is None:
                        small.add(number)
                buffers.append(storage.buffer)
            starts: Sequence[int] = step.displacements
            if offsets:
                starts = prepared.pick_offsets(offsets)
                if prepared.displaced:
                    starts = [*map(add, starts, step.displacements)]
            if self.wrap_launch:
                launch = self.wrap_launch(run, step, launch)
            # Any other step that Ctrl-C catches between launch and commit can be launched again unnoticed.
            if prepared.in_place and not run.held:
                interrupts.hold(run)
            launch(buffers, starts, prepared.pick_scalars(scalars))
            run.done += 1
            self.launches += 1
            for number in prepared.releases:
                storage = storages[number]
                if number in small:
                    spare[storage.nbytes] = storage.buffer, storage.receipt
                storage.release()
            if run.held and interrupts.waiting:
                interrupts.deliver(run)

    def _prepare(self, step: Step) -> Launch:
        if isinstance(step.op, Routine):
            prepare = self.device.prepare_procedure if step.op.name == "procedure" else self.device.prepare_routine
            return prepare(step.op)
        assert step.geometry
        return self.device.prepare(step.op, step.geometry)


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
