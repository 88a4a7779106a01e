"""Run a plan: allocate and launch each step.

This is on the path of every read, so it trades elegance for microseconds.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import add, itemgetter
from typing import Any

from garray._plan.lower import FAULT_FLAG, Step
from garray._plan.planner import Plan
from garray._record import interrupts
from garray._record.faults import Faults, detached
from garray._record.select import Entry
from garray._record.storage import Memory, Receipt, Storage
from garray.backend import Buffer, Device, Launch, Routine

_SMALL_BYTES = 2**22

Picker = Callable[[list[Any]], Sequence[Any]]


class Prepared:
    """A step of a cached plan, with its launch once the backend has made it."""

    __slots__ = ("checks", "displaced", "in_place", "launch", "pick_offsets", "pick_scalars", "releases", "step")

    def __init__(self, step: Step, releases: tuple[int, ...]) -> None:
        self.step, self.releases = step, releases
        self.launch: Launch | None = None
        self.pick_offsets, self.pick_scalars = picker(step.views), picker(step.scalars)
        self.checks = FAULT_FLAG in step.storages
        self.displaced = any(step.displacements)
        self.in_place = bool(step.renews) or not step.reads.isdisjoint(step.writes)


def picker(places: tuple[int, ...]) -> Picker:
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
    """One device's launch loop."""

    def __init__(self, device: Device, memory: Memory, faults: Faults) -> None:
        self.device, self.memory, self.faults = device, memory, faults
        self.launches = 0
        self.wrap_launch: Callable[[Run, Step, Launch], Launch] | None = None
        """Set by a profiler."""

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
            if step.renews:
                storages[step.renews[0]].exchange(storages[step.renews[1]])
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
