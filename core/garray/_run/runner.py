"""Run a plan: have the device describe each step as a job, and then compile, allocate, launch and commit it.

This is the hot path: it is compiled, and trades elegance for microseconds.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garray._plan.families import Family
from garray._plan.lower import Step
from garray._run.entries import Storage
from garray._run.faults import Faults, detached, joined
from garray._run.interrupts import hold
from garray._run.stages import Bound, Run, Stage
from garray._runtime.cache import Cache
from garray._runtime.memory import Allocation, Memory
from garray.backend import Device, Job, Launch, Routine

_SMALL_BYTES, _MOST_SPARE = 2**22, 3
_MAX_OUTLINES = 4096
_LONG = 2**24
"""Ctrl-C may have to break into a kernel of so many indices."""


class _Code:
    """The part of a job that holds for many sizes."""

    def __init__(self, job: Job) -> None:
        self.load, self.begin = job.load, job.begin
        self.start: Launch | None = None
        self.numbers, self.scratch = len(job.numbers), len(job.scratch)
        self.packed, self.mask = tuple(job.packed), job.alignment - 1


class _Launch:
    """A job for one set of sizes."""

    __slots__ = ("code", "is_long", "numbers", "scratch")

    code: _Code
    is_long: bool
    numbers: list[int]
    scratch: list[int] | None


class Runner:
    """All that one device is asked to do: launches and transfers."""

    def __init__(self, device: Device, memory: Memory, faults: Faults) -> None:
        self.device, self.memory, self.faults = device, memory, faults
        self.launches = self.jobs_described = self.bytes_uploaded = self.bytes_downloaded = 0
        self.wrap_launch: Callable[[Run, Step, Launch], Launch] | None = None
        self.wrap_transfer: Callable[[str, Callable[..., None]], Callable[..., None]] | None = None
        """These two are set by a profiler."""
        self.jobs = Cache(_MAX_OUTLINES)
        """For each outline of a stage, two `Family`s of jobs: for aligned offsets, and for others."""

    def execute(self, run: Run) -> None:
        bound = run.bound
        stages = bound.staged.stages
        if bound.launches is None:
            bound.launches = [None] * (2 * len(stages))
            if len(stages) > 1:
                self._begin_compiling(run)
        # A small temporary hands its memory straight to the next of its size, which skips the pool and the accounts.
        spare: dict[int, Allocation] = {}
        for place in range(len(stages)):
            stage = stages[place]
            offsets = _offsets(run, stage)
            if stage.checks:
                self._cast_doubt(run, stage, offsets)
            launch = self._launch(bound, place, offsets)
            code = launch.code
            if code.start is None:
                code.start = code.load()
            buffers = []
            for number in stage.storages:
                storage = run.storages[number]
                if storage.buffer is None:
                    if storage.error is not None and number in stage.step.reads:
                        raise detached(storage.error)
                    if storage.nbytes not in spare and len(spare) >= _MOST_SPARE:  # sizes are drifting
                        spare.clear()
                    self.provide(storage, spare.pop(storage.nbytes, None))
                buffers.append(storage.buffer)
            scratch = None
            if launch.scratch is not None:
                scratch = [self.memory.allocate(nbytes) for nbytes in launch.scratch]
                buffers += [allocation.buffer for allocation in scratch]
            start = code.start
            if self.wrap_launch is not None:
                start = self.wrap_launch(run, bound.step(stage), start)
            if not stage.repeatable:  # else Ctrl-C may come between launch and commit
                hold.ctrl_c()
            elif launch.is_long and hold.held:
                hold.stop_holding_ctrl_c()
            start(buffers, offsets, [run.scalars[number] for number in stage.scalars], launch.numbers)
            if stage.renews is not None:
                run.storages[stage.renews[0]].exchange(run.storages[stage.renews[1]])
            run.done += 1
            self.launches += 1
            for number in stage.writes:
                storage = run.storages[number]
                storage.has_contents = True
            for number in stage.releases:
                storage = run.storages[number]
                small = storage.nbytes <= _SMALL_BYTES and self.memory.limit is None
                if small and storage.span is None and storage.allocation is not None:
                    spare[storage.nbytes] = storage.allocation
                storage.release()
            buffers = scratch = None  # type: ignore[assignment]
            if hold.waiting:
                hold.let_ctrl_c_through()

    def _cast_doubt(self, run: Run, stage: Stage, offsets: list[int]) -> None:
        """Give each of a launch's checks a slot of its own in the flags."""
        if run.doubts is None:
            run.doubts = {}
        if not stage.step.checks:
            storages = [run.storages[number] for number in stage.storages[:-1]]
            run.doubts[stage.step.instructions[0]] = self.faults.doubt(self.faults.take_procedures_slot(storages))
            return
        slot = self.faults.take_slots(len(stage.step.checks))
        for operand, number in stage.step.checks:
            offsets[operand] = slot
            run.doubts[number] = joined(run.doubts.get(number), self.faults.doubt(slot))
            slot += 1

    def _begin_compiling(self, run: Run) -> None:
        """So that a plan's kernels are compiled side by side."""
        for place in range(len(run.bound.staged.stages)):
            code = self._launch(run.bound, place, _offsets(run, run.bound.staged.stages[place])).code
            if code.start is None and code.begin is not None:
                code.begin()

    def _launch(self, bound: Bound, place: int, offsets: list[int]) -> _Launch:
        assert bound.launches is not None
        launch = bound.launches[2 * place]
        if launch is None:
            launch = bound.launches[2 * place] = self._describe(bound, bound.staged.stages[place], True)
        for operand in launch.code.packed:
            offset = offsets[operand]
            if offset & launch.code.mask:
                if bound.launches[2 * place + 1] is None:
                    bound.launches[2 * place + 1] = self._describe(bound, bound.staged.stages[place], False)
                return bound.launches[2 * place + 1]
        return launch

    def _describe(self, bound: Bound, stage: Stage, aligned: bool) -> _Launch:
        if stage.jobs is None:
            stage.jobs = self.jobs.get(stage.outline) or self.jobs.put(stage.outline, (Family(), Family()))
        family, sizes = stage.jobs[not aligned], bound.numbers[stage.start : stage.stop]
        found = family.find(sizes) or self._learn(family, stage, sizes, aligned)
        launch = _Launch.__new__(_Launch)
        launch.code, launch.numbers, launch.scratch = found[0], found[1], None
        if launch.code.scratch:
            launch.scratch = launch.numbers[launch.code.numbers :]
            del launch.numbers[launch.code.numbers :]
        indices = 1
        for place in range(stage.axes):
            indices *= sizes[place]
        launch.is_long = indices >= _LONG
        return launch

    def _learn(self, family: Family, stage: Stage, sizes: list[int], aligned: bool) -> tuple[Any, list[int]]:
        def make(traced: list[Any]) -> tuple[_Code, list[Any]]:
            op, geometry = stage.sized(traced)
            if isinstance(op, Routine):
                job = self.device.prepare_routine(op, aligned)
            else:
                assert geometry is not None
                job = self.device.prepare(op, geometry, aligned)
            return _Code(job), [*job.numbers, *job.scratch]

        self.jobs_described += 1
        return family.learn(sizes, make)

    def provide(self, storage: Storage, allocation: Allocation | None) -> None:
        """Give a storage a buffer, new unless one is offered, with any contents that the host has for it."""
        if allocation is None:
            allocation = self.memory.allocate(storage.nbytes)
        if storage.initial is not None:
            self.upload(allocation, np.frombuffer(storage.initial, np.uint8))
        storage.take(allocation)
        storage.initial = None

    def upload(self, allocation: Allocation, host: NDArray[np.uint8]) -> None:
        copy = self.device.upload if self.wrap_transfer is None else self.wrap_transfer("upload", self.device.upload)
        copy(allocation.buffer, host)
        self.bytes_uploaded += len(host)

    def download(self, storage: Storage, start: int, host: NDArray[np.uint8]) -> None:
        copy = self.device.download
        if self.wrap_transfer is not None:
            copy = self.wrap_transfer("download", copy)
        copy(storage.buffer, start, host)
        self.bytes_downloaded += len(host)


def _offsets(run: Run, stage: Stage) -> list[int]:
    offsets = [run.offsets[view] for view in stage.views]
    if stage.displaced:
        for k in range(len(offsets)):
            offsets[k] += run.bound.numbers[stage.stop + k]
    return offsets
