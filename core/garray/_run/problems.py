"""A list of entries as the planner is asked about it."""

from __future__ import annotations

from collections.abc import Collection
from itertools import count
from typing import Any

from garray._plan.families import Family
from garray._plan.form import Instruction, Limits, Need
from garray._plan.planner import Plan, plan
from garray._plan.sizes import Listing, traced
from garray._run.aliases import alias_queries
from garray._run.entries import Storage
from garray._run.keys import Goal
from garray._run.stages import Run, Staged, staged_of
from garray._runtime.cache import Cache

_MAX_BOUND = 8


class Problem:
    """A list of patterns, with one way of sharing storages and one goal. It keeps its plans, for all sizes."""

    def __init__(self, key: bytes, run: Run, goal: Goal, referenced: Collection[Storage], limits: Limits) -> None:
        self.key, self.limits = key, limits
        self.plans = Family()
        self.bound = Cache(_MAX_BOUND)
        """Plans with their sizes, by the entries' sizes and then the answers to the `alias_queries`."""
        self.spent = 0
        """What running the entries one by one has cost since their last plan."""
        numbers = [*map(dict[Storage, int]().setdefault, run.storages, count())]
        views = [*map(dict[tuple[int, int], int]().setdefault, zip(numbers, run.offsets), count())]
        self.needs = [Need.DEAD] * len(numbers)
        for storage, number in zip(run.storages, numbers):
            if storage in referenced:
                self.needs[number] = Need.WANTED if goal in (storage, "store referenced") else Need.REFERENCED
        self.superseded = sorted({n for one, n in zip(run.storages, numbers) if one.was_kept and not self.needs[n]})
        self.patterns = [entry.operation.pattern for entry in run.entries]
        self.instructions: list[Instruction] = []
        """Their forms are blank."""
        operand = scalar = 0
        for entry, pattern in zip(run.entries, self.patterns):
            own = slice(operand, operand + len(entry.storages))
            self.instructions.append(Instruction(pattern.blank, tuple(numbers[own]), tuple(views[own]), scalar))
            operand, scalar = own.stop, scalar + len(entry.scalars)
        counts = [len(entry.operation.numbers) for entry in run.entries]
        self.alias_queries = alias_queries(self.instructions, counts) if limits.disjoint_views else []

    def facts(self) -> object:
        """All that a plan depends on, beside the patterns and the sizes."""
        queries = [(query.write, sorted(query.feeders)) for query in self.alias_queries]
        return [instruction[1:] for instruction in self.instructions], self.needs, self.superseded, queries, self.limits

    def plan(self, sizes: list[Any]) -> Plan:
        numbers = iter(sizes)
        sized = [Instruction(pattern.form(numbers), *one[1:]) for pattern, one in zip(self.patterns, self.instructions)]
        answered = zip(self.alias_queries, numbers, strict=True)
        no_alias = {query.write: query.feeders for query, is_disjoint in answered if is_disjoint == 1}
        return plan(sized, self.needs, self.limits, no_alias, frozenset(self.superseded))

    def solve(self, sizes: list[int], classes: list[Any]) -> tuple[tuple[Staged, Plan | None], Listing]:
        """A plan's stages, for symbolic sizes. If none is symbolic and it has renewals, the plan itself comes too."""

        def staged(symbolic: list[Any]) -> tuple[tuple[Staged, Plan | None], list[Any]]:
            made, numbers = self.plan(symbolic), list[Any]()
            is_exact = made.renewals and set(map(type, symbolic)) <= {int}
            return (staged_of(made, numbers), made if is_exact else None), numbers

        return traced(staged, sizes, classes)
