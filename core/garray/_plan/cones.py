"""A look back from each instruction: what computing its result from memory would take."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass

from garray._plan.form import Form, Instruction, Limits, Need

_BROADCAST_RATIO = 8
_CHEAP = 40
"""The cost of a few arithmetic operations and one transcendental function."""
_MANY_LEAVES = 64
_LONGEST_COLUMN = 128
"""Neighbouring work items take neighbouring columns, which leaves few of them to share the length of one."""


@dataclass(frozen=True, slots=True)
class Cone:
    """An instruction with all the elementwise instructions that feed it."""

    leaves: dict[tuple[int, int | None], int]
    """Bytes read from memory, by storage and view. A gather has no view, since it may read any element."""
    members: dict[int, Form]
    rows: frozenset[int]
    """The sizes of the spaces of the short-rowed reductions that it reads."""

    @property
    def cost(self) -> int:
        return sum(form.cost for form in self.members.values())

    @property
    def nodes(self) -> int:
        return sum(form.weight for form in self.members.values())

    @property
    def bytes_read(self) -> int:
        return sum(self.leaves.values())

    def is_broadcast(self, form: Form) -> bool:
        """Whether the instruction's space is much larger than all that it reads."""
        from_memory = bool(self.leaves) or self.cost <= _CHEAP  # random numbers are better stored than redrawn
        return from_memory and self.bytes_read * _BROADCAST_RATIO <= form.size * _widest(form)

    def beats_storing(self, form: Form) -> bool:
        """Whether computing the result twice is better than writing it and reading it back."""
        return self.cost <= _CHEAP and 4 * self.bytes_read <= 5 * form.bytes_walked(form.accesses[0])


def _widest(form: Form) -> int:
    return max(4, *(access.dtype.itemsize for access in form.accesses[: form.arrays]))


def fits_on_chip(form: Form, limits: Limits) -> bool:
    """Whether a reduction's rows are ones that a single kernel can fold and then revisit."""
    trailing = all(axis in form.reduced or n == 1 for axis, n in enumerate(form.shape) if axis > form.reduced[0])
    return form.row_length <= (limits.row_length if trailing else min(limits.row_length, _LONGEST_COLUMN))


def find_cones(instructions: Sequence[Instruction], limits: Limits) -> list[Cone]:
    cones: list[Cone] = []
    writer: dict[int, int] = {}
    for number, (form, storages, views, _) in enumerate(instructions):
        leaves: dict[tuple[int, int | None], int] = {}
        members = {number: form}
        rows: frozenset[int] = frozenset()
        for k in range(form.outputs, form.arrays):
            source = writer.get(storages[k])
            if source is not None:
                made, cone = instructions[source].form, cones[source]
                inlines = made.is_map and made.whole and instructions[source].views[0] == views[k]
                # A cone that no kernel could hold will be stored somewhere on the way.
                small = len(cone.members) <= limits.nodes and len(cone.leaves) <= _MANY_LEAVES
                if inlines and small and not form.accesses[k].scattered:
                    leaves.update(cone.leaves)
                    members.update(cone.members)
                    rows |= cone.rows
                    continue
                if made.reduced and fits_on_chip(made, limits):
                    rows |= {made.size}
            leaf = storages[k], None if form.accesses[k].scattered else views[k]
            leaves[leaf] = max(leaves.get(leaf, 0), form.bytes_walked(form.accesses[k]))
        cones.append(Cone(leaves, members, rows))
        writer.update(dict.fromkeys(storages[: form.outputs], number))
    return cones


def find_deferrable(
    instructions: Sequence[Instruction],
    cones: Sequence[Cone],
    needs: Sequence[Need],
    limits: Limits,
    superseded: Set[int],
) -> set[int]:
    """The large broadcasts that could stay pending: nothing here overwrites them or what they are made from.

    In `u = f(u)` each would stay pending on all before it, so one that is made from a `superseded` one is stored.
    If it is over the budget for live bytes, that waits for a second, since the program may not be in a loop.
    """
    last_write = {s: n for n, (form, storages, _, _) in enumerate(instructions) for s in storages[: form.outputs]}
    deferrable: set[int] = set()
    for number, ((form, storages, _, _), cone) in enumerate(zip(instructions, cones)):
        if not (form.is_map and form.whole and form.size >= limits.broadcast and cone.is_broadcast(form)):
            continue
        if needs[storages[0]] == Need.WANTED or last_write[storages[0]] != number or len(form.effects) > 1:
            continue  # an instruction with a check runs once, and in full
        earlier = sum(instructions[member].storages[0] in superseded for member in cone.members) if superseded else 0
        if earlier > 1 or (earlier and form.bytes_walked(form.accesses[0]) <= limits.live_bytes):
            continue
        if all(last_write.get(storage, -1) < number for storage in storages[1:]):
            deferrable.add(number)
    return deferrable
