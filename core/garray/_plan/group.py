"""A kernel in the making: instructions placed in one space, and the memory that they touch."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from garray._plan.axes import Walk
from garray._plan.form import Form, Instruction, Limits
from garray.backend import Scalar


class Touch(NamedTuple):
    """One way in which a group touches a storage. Equal touches meet the same element at every index."""

    storage: int
    view: int
    dtype: np.dtype[Any]
    walk: Walk
    scattered: bool = False

    def shifted(self, by: int) -> Touch:
        return Touch(self.storage, self.view, self.dtype, Walk(self.walk.strides, self.walk.shift + by), self.scattered)


class Placement(NamedTuple):
    """An instruction in a group, with a touch for each of its accesses."""

    number: int
    touches: tuple[Touch, ...]
    stored: bool
    unrolled: tuple[Touch, ...] = ()
    """For a short reduction written out as a chain, the touch of its input at each step."""


COUNTER = -2
"""The storage of a touch that has none."""
NO_VIEW = -1
"""The view of a touch that starts at zero."""


def touches_of(instruction: Instruction, walks: Sequence[Walk]) -> tuple[Touch, ...]:
    form, storages, views, _ = instruction
    return tuple(
        Touch(storages[k], views[k], access.dtype, walk, access.scattered)
        if k < form.arrays
        else Touch(COUNTER, NO_VIEW, access.dtype, walk)
        for k, (access, walk) in enumerate(zip(form.accesses, walks))
    )


@dataclass(eq=False)
class Group:
    """Groups are made last first: a group with a higher `rank` runs earlier."""

    rank: int
    shape: list[int]
    reduced: tuple[int, ...] = ()
    sealed: bool = False
    """A routine's group takes nothing else."""
    scatters: bool = False
    placements: list[Placement] = field(default_factory=list)
    loads: set[Touch] = field(default_factory=set)
    along_row: set[Touch] = field(default_factory=set)
    """The reads that are used at each element of a row, not just once for it."""
    stores: dict[int, Touch] = field(default_factory=dict)
    no_alias: dict[int, frozenset[int]] = field(default_factory=dict)
    """For each of the `stores`, the instructions that may read other views of it. See `NoAlias`."""
    sources: set[int] = field(default_factory=set)
    """The storages that its values come from, to tell related work from unrelated."""
    scalars: dict[int, int] = field(default_factory=dict)
    """Bytes of scalars, by instruction."""
    checked: set[int] = field(default_factory=set)
    """The instructions with checks, each of which has an operand for its flag."""
    nodes: int = 0

    def has_room(self, form: Form, touches: Iterable[Touch], nodes: int, gone: Iterable[Touch], limits: Limits) -> bool:
        """Whether the kernel keeps within its limits with these touches added and the loads `gone` forwarded."""
        if self.sealed or self.nodes + nodes > limits.nodes:
            return False
        memory = self.loads.difference(gone).union(touches, self.stores.values())
        return self._takes_arguments(memory, len(form.reduced), scalar_bytes(form), limits)

    def joined(self, other: Group) -> Group:
        """The work of two groups that have one space. The caller has made sure that they can share a kernel."""
        return replace(
            self,
            # An update in place that both have inlined must not be made twice.
            placements=list(dict.fromkeys(self.placements + other.placements)),
            loads=self.loads | other.loads,
            stores=self.stores | other.stores,
            scalars=self.scalars | other.scalars,
            checked=self.checked | other.checked,
            nodes=self.nodes + other.nodes,
        )

    def fits(self, limits: Limits) -> bool:
        return self.nodes <= limits.nodes and self._takes_arguments(
            self.loads.union(self.stores.values()), 0, 0, limits
        )

    def _takes_arguments(self, memory: set[Touch], more_axes: int, more_bytes: int, limits: Limits) -> bool:
        operands = len(memory)
        if any(touch.walk.shift for touch in memory):  # loads one element apart share one; see `lower._operand_of`
            operands = sum(t.scattered or t.storage == COUNTER or t.shifted(-1) not in memory for t in memory)
        operands += len(self.checked)
        rank = max(1, len(self.shape) + more_axes)
        buffers = len({touch.storage for touch in memory})
        # The spare operand is for a new check, and the spare words for a backend's own arguments.
        words = buffers + 1 + (operands + 1) * (1 + rank) + 2 * rank + _SPARE_WORDS
        arguments = 8 * words + sum(self.scalars.values()) + more_bytes
        return operands <= limits.operands and arguments <= limits.argument_bytes

    def may_load(self, touches: Iterable[Touch]) -> bool:
        """Whether these reads see no write of the group's but the one at their own index."""
        return all(t.storage not in self.stores or (self.stores[t.storage] == t and not t.scattered) for t in touches)

    def may_store(self, touch: Touch) -> bool:
        """Whether the group meets the written storage in no other way."""
        others = (t for t in (*self.loads, *self.stores.values()) if t.storage == touch.storage)
        return all(other == touch and not other.scattered for other in others)


_SPARE_WORDS = 8


def scalar_bytes(form: Form) -> int:
    return sum(max(8, node.dtype.itemsize) for node in form.nodes if isinstance(node, Scalar))
