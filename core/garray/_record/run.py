"""Run a list of tape entries: find their plan in the cache, then allocate and launch each step.

This is on the path of every read, so it trades elegance for microseconds.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` wraps it in enum conversions that cost more than a launch
import threading
from collections.abc import Callable, Collection, Sequence
from itertools import compress, count
from operator import add, itemgetter
from typing import Any, Literal

from garray._plan.form import Instruction, Limits, Need
from garray._plan.lower import FAULT_FLAG, Step
from garray._plan.planner import Plan, plan
from garray._record.faults import Faults, detached
from garray._record.select import Entry
from garray._record.storage import Memory, Receipt, Storage
from garray.backend import Buffer, Device, Launch, Routine

_MAX_PLANNED_INSTRUCTIONS = 50_000
_SMALL_BYTES = 2**22

Goal = Storage | Literal["store referenced", "keep referenced"]
"""What a run must put in memory: one storage, every referenced one, or every one that cannot stay pending."""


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


def _picker(places: tuple[int, ...]) -> Callable[[list[Any]], Sequence[Any]]:
    if len(places) > 1:
        return itemgetter(*places)
    return itemgetter(slice(places[0], places[0] + 1 or None) if places else slice(0))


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

    def set_limits(self, limits: Limits) -> None:
        self.limits = limits
        self._plans.clear()
        self._planned_instructions = 0

    def bind(self, entries: Sequence[Entry], goal: Goal, also_referenced: Collection[Storage] = ()) -> Run:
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
        key = tuple(forms), numbers, shifted, referenced, target
        found = self._plans.get(key)
        if found is None:
            needs = [Need.DEAD] * len(flat)
            for number, alive in zip(first.values(), referenced):
                if alive:
                    needs[number] = Need.WANTED if target in (number, "store referenced") else Need.REFERENCED
            found = self._remember(key, plan(_numbered(entries, numbers, starts), needs, self.limits))
        flat.append(self.faults.flag)
        run.plan, run.steps = found
        run.entries, run.storages, run.scalars, run.done = entries, flat, values, 0
        return run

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
                _deliver_interrupts(run)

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
                _hold_interrupts(run)
            launch(buffers, starts, prepared.pick_scalars(scalars))
            run.done += 1
            self.launches += 1
            for number in prepared.releases:
                storage = storages[number]
                if number in small:
                    spare[storage.nbytes] = storage.buffer, storage.receipt
                storage.release()
            if _interrupts and run.held:
                _deliver_interrupts(run)

    def _prepare(self, step: Step) -> Launch:
        if isinstance(step.op, Routine):
            prepare = self.device.prepare_procedure if step.op.name == "procedure" else self.device.prepare_routine
            return prepare(step.op)
        assert step.geometry
        return self.device.prepare(step.op, step.geometry)


def _numbered(entries: Sequence[Entry], storages: tuple[int, ...], starts: Sequence[int]) -> list[Instruction]:
    views = tuple(map(dict[tuple[int, int], int]().setdefault, zip(storages, starts), count()))
    instructions = []
    operand = scalar = 0
    for form, operands, _, scalars in entries:
        end = operand + len(operands)
        instructions.append(Instruction(form, storages[operand:end], views[operand:end], scalar))
        operand, scalar = end, scalar + len(scalars)
    return instructions


_interrupts: list[tuple[Any, ...]] = []


def _note_interrupt(*signal_and_frame: Any) -> None:
    _interrupts.append(signal_and_frame)


def _hold_interrupts(run: Run) -> None:
    """Only the main thread ever runs a signal's handler."""
    if threading.current_thread() is threading.main_thread() and callable(handler := _signal.getsignal(_signal.SIGINT)):
        run.held = handler
        _signal.signal(_signal.SIGINT, _note_interrupt)


def _deliver_interrupts(run: Run) -> None:
    handler = run.held
    _signal.signal(_signal.SIGINT, handler)
    run.held = None
    if _interrupts:
        signal_and_frame = _interrupts[-1]
        _interrupts.clear()
        handler(*signal_and_frame)
