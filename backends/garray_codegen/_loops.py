"""Sort the values that differ between lanes into as few loops as their kinds allow.

A function that takes all the lanes at a time is called between two loops. A CPU's compiler vectorises all of a loop
or none of it, so there what cannot be vectorised gets a loop of its own, unless the rest is too little for another.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from enum import IntEnum

from garray.backend import SCALAR_OPS, Apply, Gather, Kernel, Node, Scatter, Search

_DIVISIONS = ("floor_divide", "remainder", "fmod")
_ONE_BY_ONE = (*_DIVISIONS, "power", "gcd", "lgamma", "nextafter")
_WORTH_A_LOOP = 12
"""Arithmetic gets a vectorised loop of its own if it has this many instructions for each element."""


class Kind(IntEnum):
    """The kinds of loop over lanes. A kernel's loops cycle through them in this order."""

    SCALAR = 0
    VECTOR = 1
    CALL = 2


def kinds(kernel: Kernel, laned: Collection[int], calls: Collection[int], on_cpu: bool) -> dict[int, Kind]:
    """For each node that differs between lanes, the kind of loop that it belongs in."""
    found = {number: Kind.CALL if number in calls else Kind.VECTOR for number in laned}
    if not on_cpu:
        return found
    # The integers that compute a gather's or a scatter's index join its loop. Vectors gain nothing on 64-bit indices.
    leading = {arg for effect in kernel.effects if isinstance(effect, Scatter) for arg in effect.args[1:2]}
    for number in sorted(set(laned).difference(calls), reverse=True):
        node = kernel.nodes[number]
        jumps = isinstance(node, Search) or (isinstance(node, Gather) and node.args[0] in laned)
        leads = number in leading and node.dtype.kind in "biu"
        if jumps or leads:
            leading.update(node.args)
        if jumps or leads or (isinstance(node, Apply) and node.op in _ONE_BY_ONE):
            found[number] = Kind.SCALAR
    vectors = [number for number, kind in found.items() if kind == Kind.VECTOR]
    if Kind.SCALAR in found.values() and sum(_float_cost(kernel.nodes[n]) for n in vectors) < _WORTH_A_LOOP:
        found.update(dict.fromkeys(vectors, Kind.SCALAR))
    return found


def _float_cost(node: Node) -> int:
    return SCALAR_OPS[node.op].cost if isinstance(node, Apply) and node.dtype.kind in "fc" else 0


def loops(kernel: Kernel, numbers: Sequence[int], kind_of: dict[int, Kind]) -> list[tuple[Kind, list[int]]]:
    """Group these nodes into loops, in the order in which they run. Each call of a lane function is a group of one."""
    turns, stage = len(Kind), dict[int, int]()
    for number in numbers:  # as early as can be
        ready = max((stage.get(arg, 0) for arg in kernel.nodes[number].args), default=0)
        stage[number] = ready + (kind_of[number] - ready) % turns
    # Then arithmetic moves as late as can be, where it joins other arithmetic and the effects.
    last = max(stage.values(), default=0)
    needed_by = dict.fromkeys(numbers, last + (Kind.VECTOR - last) % turns)
    for number in reversed(numbers):
        if kind_of[number] == Kind.VECTOR:
            stage[number] = needed_by[number] - (needed_by[number] - Kind.VECTOR) % turns
        for arg in kernel.nodes[number].args:
            needed_by[arg] = min(needed_by.get(arg, stage[number]), stage[number])
    members = defaultdict(list)
    for number in numbers:
        members[stage[number], number if kind_of[number] == Kind.CALL else -1].append(number)
    return [(Kind(key[0] % turns), members[key]) for key in sorted(members)]
