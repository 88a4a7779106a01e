"""A plan made ready to run: its steps apart from their sizes, and bound to one set of sizes.

This is the hot path, and is compiled.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from garray._plan.families import classified, restored
from garray._plan.lower import FAULT_FLAG, Step
from garray._plan.planner import Plan
from garray._run.entries import Entry, Storage, new_storage
from garray.backend import Geometry, Kernel, Routine
from garray.backend._device import resized_routine


class Stage:
    """A step of a plan. Its sizes lie among the plan's numbers from `start` to `stop`, and then its displacements."""

    def __init__(self, step: Step, releases: tuple[int, ...], start: int, stop: int, displaced: bool) -> None:
        """`step` has the outline for its op and geometry."""
        self.step, self.start, self.stop, self.displaced = step, start, stop, displaced
        op, geometry = step.op, step.geometry
        self.outline = op, geometry
        """With each size and stride but 0 and 1 as 2. Steps with one outline share their jobs."""
        self.axes = 0 if geometry is None else geometry.shape.count(2)
        """How many of its first sizes are those of its space."""
        self.jobs: Any = None
        """The runner's jobs for the outline, once it has looked them up."""
        self.storages, self.views, self.scalars, self.renews = step.storages, step.views, step.scalars, step.renews
        self.releases, self.writes = releases, tuple(step.writes)
        self.checks = FAULT_FLAG in step.storages
        self.repeatable = step.repeatable

    def __reduce__(self) -> tuple[Any, ...]:
        return Stage, (self.step, self.releases, self.start, self.stop, self.displaced)

    def sized(self, numbers: Sequence[Any]) -> tuple[Kernel | Routine, Geometry | None]:
        """The op and its geometry, with these sizes."""
        others: Iterator[Any] = iter(numbers)
        return _resized(*self.outline, lambda classes: restored(classes, others))


def _resized(op: Kernel | Routine, geometry: Geometry | None, resize: Any) -> tuple[Kernel | Routine, Geometry | None]:
    if geometry is None:
        assert isinstance(op, Routine)
        return resized_routine(op, resize), None
    return op, Geometry(resize(geometry.shape), tuple([resize(s) for s in geometry.strides]), geometry.reduced)


class Staged:
    """A plan's stages."""

    def __init__(self, stages: list[Stage], kept: frozenset[int], renewable: bool) -> None:
        self.stages, self.kept, self.renewable = stages, kept, renewable

    def __reduce__(self) -> tuple[Any, ...]:
        return Staged, (self.stages, self.kept, self.renewable)


def staged_of(plan: Plan, numbers: list[Any]) -> Staged:
    """It adds the stages' sizes to `numbers`."""
    stages = []
    for step, releases in zip(plan.steps, plan.releases):
        start, displaced = len(numbers), any(step.displacements)
        op, geometry = _resized(step.op, step.geometry, lambda sizes: classified(sizes, numbers))
        outlined = dataclasses.replace(step, op=op, geometry=geometry, displacements=(0,) * len(step.views))
        stages.append(Stage(outlined, releases, start, len(numbers), displaced))
        numbers.extend(step.displacements if displaced else ())
    return Staged(stages, plan.kept, bool(plan.renewals))


class Bound:
    """Stages with their sizes, and their launches once the device has described them."""

    def __init__(self, staged: Staged, numbers: list[int]) -> None:
        self.staged, self.numbers = staged, numbers
        self.launches: list[Any] | None = None
        """Two places for each stage: the second is for offsets that are not aligned."""
        self.plan: Plan | None = None
        """Only if it has renewals, and was made for these very sizes."""
        self.places: list[tuple[int, int] | None] | None = None
        self.renewed: Bound | None = None
        """The stages with the renewals made, for these `places` of the written views in their storages."""

    def step(self, stage: Stage) -> Step:
        """For those who watch launches."""
        op, geometry = stage.sized(self.numbers[stage.start : stage.stop])
        return dataclasses.replace(stage.step, op=op, geometry=geometry)


class Run:
    """Entries with their operands in flat lists, the stages that do their work, and how many of those are done."""

    __slots__ = ("bound", "done", "doubts", "entries", "offsets", "scalars", "storages")

    entries: list[Entry]
    bound: Bound
    storages: list[Storage]
    offsets: list[int]
    scalars: list[Any]
    done: int
    doubts: dict[int, Any] | None
    """For each entry with a check, by its place, the doubt that its launch has cast."""

    def finished(self) -> set[Entry]:
        """The entries that are no longer pending."""
        unfinished = set(self.bound.staged.kept)
        for stage in self.bound.staged.stages[self.done :]:
            unfinished.update(stage.step.instructions)
        return {entry for number, entry in enumerate(self.entries) if number not in unfinished}


def run_of(entries: list[Entry]) -> Run:
    """A run with no plan yet. Its last offset is the zero of operands that have none."""
    run = Run.__new__(Run)
    run.entries, run.storages, run.offsets, run.scalars, run.done = entries, [], [], [], 0
    run.bound = run.doubts = None  # type: ignore[assignment]
    for entry in entries:
        for place in range(len(entry.storages)):
            run.storages.append(entry.storages[place])
            run.offsets.append(entry.offsets[place])
        for scalar in entry.scalars:
            run.scalars.append(scalar)
    run.offsets.append(0)
    return run


def double_buffered(bound: Bound, run: Run) -> Bound:
    """Make the renewals that pay, and give the run a spare storage for each. See `_plan/renewal.py`."""
    assert bound.plan is not None
    places: list[tuple[int, int] | None] = []
    for renewal in bound.plan.renewals:
        storage = run.storages[renewal.written.storage]
        run.storages.append(new_storage(None, storage.nbytes))
        pays = storage.span is None and renewal.pays(storage.nbytes)  # memory that another library has seen stays put
        places.append((run.offsets[renewal.written.view], storage.nbytes) if pays else None)
    if not any(places):
        return bound
    if bound.renewed is None or places != bound.places:
        numbers: list[int] = []
        bound.renewed, bound.places = Bound(staged_of(bound.plan.renewed(places), numbers), numbers), places
    return bound.renewed
