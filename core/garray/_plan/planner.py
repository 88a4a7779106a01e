"""The planner's one entry point."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass

from garray._plan.form import Instruction, Limits, Need, NoAlias
from garray._plan.fuse import Fuser
from garray._plan.lower import Step, lower
from garray._plan.renewal import Renewal, find_renewals


@dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...]
    releases: tuple[tuple[int, ...], ...]
    """For each step, the storages that nothing needs after it."""
    kept: frozenset[int]
    """The instructions that stay pending, because their results are large and can be made again."""
    renewals: tuple[Renewal, ...] = ()

    def renewed(self, places: Sequence[tuple[int, int] | None]) -> Plan:
        """The plan with each renewal made that is given its view's offset and its storage's size in bytes."""
        steps, releases = list(self.steps), list(self.releases)
        for renewal, place in zip(reversed(self.renewals), reversed(places), strict=True):
            if place:
                pair, fresh = slice(renewal.first, renewal.first + 2), renewal.steps(*place)
                one, other = releases[pair]
                steps[pair], releases[pair] = fresh, [*[()] * (len(fresh) - 1), (*one, *other, renewal.spare)]
        return Plan(tuple(steps), tuple(releases), self.kept)


def plan(
    instructions: Sequence[Instruction],
    needs: Sequence[Need],
    limits: Limits,
    no_alias: NoAlias,
    superseded: Set[int] = frozenset(),
) -> Plan:
    """Find launches that leave each storage as `needs` asks, with the values that program order gives.

    `superseded` are the dead storages that an earlier plan left pending for the program.
    """
    fuser = Fuser(instructions, needs, limits, no_alias, superseded)
    fuser.run()
    steps = tuple(lower(group, instructions) for group in fuser.groups)
    pinned = {storage for number in fuser.kept for storage in instructions[number].storages}
    last_use = {storage: number for number, step in enumerate(steps) for storage in step.storages}
    releases: list[list[int]] = [[] for _ in steps]
    for storage, number in last_use.items():
        if storage >= 0 and not needs[storage] and storage not in pinned:
            releases[number].append(storage)
    renewals = find_renewals(fuser.groups, releases, instructions, len(needs), limits)
    return Plan(steps, tuple(map(tuple, releases)), frozenset(fuser.kept), renewals)
