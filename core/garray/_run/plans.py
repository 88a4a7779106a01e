"""Find the plan for a list of entries in a device's cache, and bind it to their sizes.

This is the hot path: it is compiled, and trades elegance for microseconds.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from typing import NamedTuple

from garray._plan.form import Limits
from garray._run.entries import Entry, Storage
from garray._run.keys import Goal, Keys
from garray._run.problems import Problem
from garray._run.select import select
from garray._run.shelf import Shelf
from garray._run.stages import Bound, Run, double_buffered, run_of
from garray._runtime.cache import Cache

MAX_PLANNED = 50_000
"""In entries. A step of a plan counts as ten."""
_FEW_LEFT = 3
_LONGEST_UNPLANNED = 2**20
"""In elements. A larger operation is always planned, so that its temporaries need no memory."""
_LAUNCH_COST, _PLANNING_COST = 8_000, 400_000
"""Roughly the nanoseconds that an entry takes to launch alone, beside one for each element, and to plan and compile."""


class _Read(NamedTuple):
    """What `select` chose from a tape, by the entries' places."""

    problem: Problem
    chosen: list[int]
    pending: list[int]
    left_over: list[int]
    """The chosen entries whose dead results the pending ones need."""


class Plans:
    """One device's plan cache."""

    def __init__(self, limits: Limits, fault_flag: Storage) -> None:
        self.limits, self._flag = limits, fault_flag
        self._key, self.shelf = Keys().key, Shelf()
        self.made = self.operations_planned = 0
        self.met_new_sizes = False
        """Whether the last run was one of a loop whose sizes drift."""
        self.planned_at_first_sight = 0
        """In entries, since the last flush."""
        self.problems, self._reads = Cache(MAX_PLANNED), Cache(MAX_PLANNED // 10)

    def set_limits(self, limits: Limits) -> None:
        self.limits = limits
        self.problems.clear()
        self._reads.clear()

    def bind(self, entries: list[Entry], goal: Goal, also_referenced: Collection[Storage], surely: bool = True) -> Run:
        """Unless `surely`, the run has no `bound` if it is not worth a plan yet. The same goes for `bind_read`."""
        run = run_of(entries)
        return self._bound(run, self._problem(run, goal, also_referenced), surely)

    def bind_read(self, tape: list[Entry], wanted: Storage, rest: list[Entry]) -> Run | None:
        """The run that makes `wanted`, if it needs one. The entries that stay pending are added to `rest`.

        A loop that reads at every step meets the same tape each time, so what was selected from it is cached too.
        """
        run = run_of(tape)
        referenced: list[Storage] = []
        if wanted not in run.storages:
            return None
        key = self._key(run, wanted, (), referenced)
        read = self._reads.get(key) or self._select(tape, wanted, key, referenced)
        chosen, left_over = read.chosen, read.left_over
        # A read of one chain stores each step that another pending chain needs. Past the budget, both are run.
        if len(left_over) > _FEW_LEFT:
            stored = {tape[place].storages[0] for place in left_over}
            if len(stored) > _FEW_LEFT and sum([storage.nbytes for storage in stored]) > self.limits.live_bytes:
                return self.bind(tape, wanted, ())
        if len(chosen) < len(tape):
            run = run_of([tape[place] for place in chosen])
            rest += [tape[place] for place in read.pending]
        return self._bound(run, read.problem, False) if chosen else None

    def _select(self, tape: list[Entry], wanted: Storage, key: object, referenced: list[Storage]) -> _Read:
        held = [storage.token for storage in referenced]  # or another thread might drop an array, and belie the key
        chosen, pending, touched = select(tape, wanted)
        problem = self._problem(run_of(chosen), wanted, touched)
        left = [entry for entry in chosen if entry.storages[0] in touched and not entry.storages[0].is_referenced()]
        held.clear()
        places = {entry: place for place, entry in enumerate(tape)}
        read = _Read(problem, *[[places[entry] for entry in part] for part in (chosen, pending, left)])
        return self._reads.put(key, read, len(tape))

    def _problem(self, run: Run, goal: Goal, also_referenced: Collection[Storage]) -> Problem:
        referenced: list[Storage] = []
        key = self._key(run, goal, also_referenced, referenced)
        problem = self.problems.get(key)
        if problem is None:
            problem = Problem(key, run, goal, set(referenced), self.limits)
            self.problems.put(key, problem, len(run.entries))
        return problem

    def _bound(self, run: Run, problem: Problem, surely: bool) -> Run:
        sizes: list[int] = []
        for entry in run.entries:
            for n in entry.operation.numbers:
                sizes.append(n)
        for query in problem.alias_queries:
            sizes.append(1 if query.is_disjoint(sizes, run.offsets) else 0)
        key, recent = tuple(sizes), problem.bound
        bound = recent.get(key)
        self.met_new_sizes = bound is None and len(recent.values) > 0
        if bound is None:
            found = problem.plans.find(sizes)
            if found is None and not surely and not self._is_worth_planning(problem, run.entries):
                return run
            bound = recent.put(key, self._learn(problem, sizes) if found is None else Bound(found[0], found[1]))
        elif bound.staged.renewable and bound.plan is None:  # these sizes have come again, so they get their own plan
            bound.plan = problem.plan(sizes)
            self._count(problem, len(bound.plan.steps))
        run.bound = bound if bound.plan is None else double_buffered(bound, run)
        run.storages.append(self._flag)
        return run

    def _is_worth_planning(self, problem: Problem, entries: list[Entry]) -> bool:
        """The first tier of compilation: a long program that never repeats itself must not spend its time on plans.

        So past an allowance, new lists of small entries run one at a time, until that has cost as much as a plan.
        """
        allowance, operations = self.limits.allowance, [entry.operation for entry in entries]
        if len(entries) <= 1 + allowance // 64:
            return True
        if self.planned_at_first_sight < allowance:
            self.planned_at_first_sight += len(entries)
            return True
        longest = min(_LONGEST_UNPLANNED, self.limits.live_bytes // 64)
        if any(one.size > longest or one.pattern.depends_on_order for one in operations):
            return True
        problem.spent += sum([_LAUNCH_COST + one.size for one in operations])
        if problem.spent < _PLANNING_COST * len(entries):
            return False
        problem.spent = 0
        return True

    def _learn(self, problem: Problem, sizes: list[int]) -> Bound:
        classes = problem.plans.classes_for(sizes)
        solve = partial(problem.solve, sizes, classes)
        (staged, exact), listing = self.shelf.remembered(problem.patterns, (problem.facts(), sizes, classes), solve)
        self._count(problem, len(staged.stages))
        bound = Bound(*problem.plans.add(classes, staged, listing))
        bound.plan = exact
        return bound

    def _count(self, problem: Problem, steps: int) -> None:
        """A plan from the disk counts too, so that no choice depends on what is there."""
        self.made += 1
        self.operations_planned += len(problem.instructions)
        self.problems.put(problem.key, problem, 10 * steps)
