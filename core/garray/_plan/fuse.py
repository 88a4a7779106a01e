"""Decide which instructions share a kernel.

Instructions are taken last first, so that when one is placed, everything that reads its result or overwrites
its inputs already has been, and the decision is local. An instruction is either *inlined*, that is computed
inside each kernel that reads it, or *stored* by exactly one kernel.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence, Set
from typing import NamedTuple

from garray._plan.axes import Substitution, Walk, pad, permute, trim
from garray._plan.budget import Budget
from garray._plan.cones import find_cones, find_deferrable, fits_on_chip
from garray._plan.form import LONGEST_CHAIN, Form, Instruction, Limits, Need, NoAlias
from garray._plan.group import COUNTER, Group, Placement, Touch, scalar_bytes, touches_of
from garray.backend import Fold

_ALWAYS_UNROLL = 4
_NEARLY_FREE = 2
"""The cost up to which a broadcast operand is recomputed for every element, however many."""
_HOISTED = 2**21
"""In place of `Limits.recompute`, for one number: a loop computes that once."""
_SIBLING_REACH = 8
"""How many groups back an instruction looks for related work."""


class Use(NamedTuple):
    group: Group
    touch: Touch


class Spot(NamedTuple):
    """A placement that has been checked but not made, with the group's axes once it is."""

    group: Group
    placement: Placement
    shape: list[int]
    reduced: tuple[int, ...]

    @property
    def reads(self) -> tuple[Touch, ...]:
        return self.placement.unrolled or self.placement.touches[1:]


class Fuser:
    """After `run`, `groups` holds the kernels in order and `kept` the instructions that stay pending."""

    def __init__(
        self,
        instructions: Sequence[Instruction],
        needs: Sequence[Need],
        limits: Limits,
        no_alias: NoAlias,
        superseded: Set[int],
    ) -> None:
        self.instructions, self.limits, self.no_alias = instructions, limits, no_alias
        self.cones = find_cones(instructions, limits)
        self.deferrable = find_deferrable(instructions, self.cones, needs, limits, superseded)
        self.budget = Budget(instructions, needs, limits.live_bytes)
        self.groups: list[Group] = []
        self.kept: set[int] = set()
        # These describe each storage at the point that the backward pass has reached.
        self.needed = {storage for storage, need in enumerate(needs) if need}
        self.uses: defaultdict[int, dict[Use, None]] = defaultdict(dict)
        self.next_writer: dict[int, Group] = {}

    def run(self) -> None:
        for number in reversed(range(len(self.instructions))):
            form, storages, _, _ = self.instructions[number]
            if not any(storage in self.needed or self.uses[storage] for storage in storages[: form.outputs]):
                continue
            if form.routine:
                self._place_routine(number)
            else:
                self._place(number)
            self.budget.note_reads(storages[form.outputs :], len(self.groups))
        self.groups.reverse()

    def _place(self, number: int) -> None:
        form, storages, _, _ = self.instructions[number]
        out = storages[0]
        may_stay = number in self.deferrable
        if form.whole and (may_stay or out not in self.needed):
            spots = self._inline(number)
            if spots is not None:
                stays = out in self.needed
                self._forget(out)
                for spot in spots:
                    self._commit(spot)
                if stays:
                    self.kept.add(number)
                    self.needed.update(storages[1:])
                return
        spot = self._join(number) or self._alone(number)
        if form.whole:
            self._charge(out)
            self._forget(out, only_in=spot.group)
        else:
            self.needed.add(out)
            self.uses[out].pop(Use(spot.group, spot.placement.touches[0]), None)
            spot.group.loads.discard(spot.placement.touches[0])
        self._commit(spot)

    def _place_routine(self, number: int) -> None:
        instruction = self.instructions[number]
        form = instruction.form
        group = self._new_group([])
        group.sealed = True
        touches = touches_of(instruction, [Walk(())] * form.arrays)
        group.placements.append(Placement(number, touches, stored=True))
        for touch in touches[: form.outputs]:
            if form.whole:
                self._charge(touch.storage)
                self._forget(touch.storage, only_in=group)
            self.next_writer[touch.storage] = group
        for touch in touches[form.outputs if form.whole else 0 :]:
            self.uses[touch.storage][Use(group, touch)] = None

    def _charge(self, storage: int) -> None:
        """The storage is to be stored, and so takes memory until the last kernel that reads it."""
        if self.uses[storage]:
            self.budget.charge(storage, min(use.group.rank for use in self.uses[storage]))

    def _forget(self, storage: int, only_in: Group | None = None) -> None:
        """The storage's value is made here, so its readers are served and its earlier contents do not matter."""
        self.needed.discard(storage)
        for group, touch in self.uses.pop(storage, ()):
            if only_in is None or group is only_in:
                group.loads.discard(touch)

    def _commit(self, spot: Spot) -> None:
        group, placement = spot.group, spot.placement
        form = self.instructions[placement.number].form
        result = placement.touches[0]
        if spot.reduced != group.reduced and spot.shape == group.shape:  # its space has just been divided into rows
            group.along_row.update(group.loads)
        group.shape, group.reduced = spot.shape, spot.reduced
        moves = any(permute(pad(result.walk.strides, len(group.shape)), group.reduced))
        if moves or result in group.along_row or (form.reduced and not placement.unrolled):
            group.along_row.update(spot.reads)
        group.placements.append(placement)
        group.nodes += _weight(form, placement)
        group.scalars[placement.number] = scalar_bytes(form)
        group.scatters |= form.scatters
        if form.effects[1:]:
            group.checked.add(placement.number)
        group.sources.update(storage for storage, _ in self.cones[placement.number].leaves)
        if placement.stored:
            group.stores[result.storage] = result
            group.no_alias[result.storage] = self.no_alias.get(placement.number, frozenset())
            self.next_writer[result.storage] = group
        for touch in spot.reads:
            group.loads.add(touch)
            if touch.storage != COUNTER:
                self.uses[touch.storage][Use(group, touch)] = None

    # Inlining

    def _inline(self, number: int) -> list[Spot] | None:
        """A spot for every use of the result, or None if it has to be stored."""
        form, storages, _, _ = self.instructions[number]
        uses = list(self.uses[storages[0]])
        if not self._worth_inlining(number, uses):
            return None
        floor = self._hazard_floor(number)
        spots = []
        for use in uses:
            spot = self._through(number, use, stored=False) if use.group.rank >= floor else None
            if spot is None or not self._sees_old_values(number, spot):
                return None
            spots.append(spot)
        folding = [spot for spot in spots if form.reduced and not spot.placement.unrolled]
        if folding and len(spots) > 1:
            return None
        for group in {use.group for use in uses}:
            mine = [spot for spot in spots if spot.group is group]
            reads = [touch for spot in mine for touch in spot.reads]
            weight = sum(_weight(form, spot.placement) for spot in mine)
            if not group.has_room(form, reads, weight, (use.touch for use in uses), self.limits):
                return None
        return spots

    def _worth_inlining(self, number: int, uses: Sequence[Use]) -> bool:
        form, cone = self.instructions[number].form, self.cones[number]
        if number in self.deferrable and not uses:
            return True
        broadcast = cone.is_broadcast(form)
        ways = len({(use.group, use.touch.walk.strides) for use in uses})
        if ways > 1 and (len(form.effects) > 1 or not (broadcast or cone.beats_storing(form))):
            return False
        costly = len({use.group for use in uses}) > 1 and cone.cost > self.limits.costly
        if costly and form.bytes_walked(form.accesses[0]) <= self.limits.cached_bytes:
            return False
        if form.reduced or (broadcast and form.size >= self.limits.broadcast):
            return True
        for group in {use.group for use in uses}:
            elements = math.prod(group.shape)
            once_a_row = elements in cone.rows or (
                group.reduced and elements == form.size * math.prod(permute(group.shape, group.reduced))
            )
            repeated = elements > form.size and not once_a_row
            most = self.limits.recompute if form.size > 1 else _HOISTED
            if repeated and cone.cost > _NEARLY_FREE and cone.cost * elements > most:
                return False
        return True

    def _sees_old_values(self, number: int, spot: Spot) -> bool:
        """Whether the group overwrites nothing that feeds the instruction, except at the very index read.

        Looking through the whole cone, not only at direct inputs, puts a stencil's one temporary at its end. A
        broadcast's temporaries are smaller at its start.
        """
        stores, cone = spot.group.stores, self.cones[number]
        unaliased = {storage for storage, feeders in spot.group.no_alias.items() if number in feeders}
        crossing = any(s in stores and stores[s].view != view and s not in unaliased for s, view in cone.leaves)
        if crossing and not cone.is_broadcast(self.instructions[number].form):
            return False
        return spot.group.may_load(
            t for t in spot.reads if t.storage not in unaliased or t.view == stores[t.storage].view
        )

    def _hazard_floor(self, number: int) -> int:
        """The rank of the first group to overwrite an operand or to be over budget. It cannot run after that."""
        writers = (self.next_writer.get(storage) for storage in self.instructions[number].storages)
        return max([self.budget.floor, *(group.rank for group in writers if group)])

    def _through(self, number: int, use: Use, stored: bool) -> Spot | None:
        """Place the instruction so that it makes, at each index of a reader's group, the element read there."""
        instruction = self.instructions[number]
        form = instruction.form
        group, touch = use
        same_start = touch.view == instruction.views[0] and touch.dtype == form.accesses[0].dtype
        if group.sealed or form.scatters or touch.scattered or not same_start:
            return None
        kept = [axis for axis in range(len(form.shape)) if axis not in form.reduced]
        substitution = Substitution(permute(form.shape, kept), [permute(a.strides, kept) for a in form.accesses])
        walks = substitution.through(group.shape, touch.walk)
        if walks is None:
            return None
        still = tuple(axis for axis, step in enumerate(pad(touch.walk.strides, len(group.shape))) if not step)
        once = substitution.covered_once(group.shape, touch.walk)
        if form.reduced and not (still in ((), group.reduced) and self._unrolls(number, group)):
            return self._fold_into(number, use, walks, still, stored) if once else None
        if stored and not (once and still in ((), group.reduced)):
            return None
        if form.effects[1:] and not once:
            return None  # the checks of the elements left out would never run
        return self._spot(number, group, walks, stored)

    def _spot(self, number: int, group: Group, walks: Sequence[Walk], stored: bool) -> Spot:
        """A spot for a map, or for a reduction written out as a chain."""
        instruction = self.instructions[number]
        form = instruction.form
        touches = touches_of(instruction, walks)
        unrolled: tuple[Touch, ...] = ()
        if form.reduced:
            step = form.accesses[1].strides[form.reduced[0]]
            unrolled = tuple(touches[1].shifted(k * step) for k in range(form.row_length))
        return Spot(group, Placement(number, touches, stored, unrolled), group.shape, group.reduced)

    # Reductions

    def _unrolls(self, number: int, group: Group) -> bool:
        """Whether to write a reduction out as a chain, which makes it a map that can feed another reduction."""
        form, cone = self.instructions[number].form, self.cones[number]
        if len(form.reduced) > 1 or any(isinstance(node, Fold) and node.op.startswith("arg") for node in form.nodes):
            return False
        if form.row_length <= _ALWAYS_UNROLL:
            return True
        # If the kernel filled up half way through the chain, the broadcast that feeds it would be stored.
        fits = group.nodes + form.row_length * cone.nodes <= self.limits.nodes
        return fits and form.row_length <= LONGEST_CHAIN and cone.is_broadcast(form)

    def _fold_into(
        self, number: int, use: Use, walks: Sequence[Walk], still: tuple[int, ...], stored: bool
    ) -> Spot | None:
        """Fold inside a group that reads the result. `still` are the group's axes along which it stays the same."""
        instruction = self.instructions[number]
        form, group = instruction.form, use.group
        if group.scatters or not self.limits.row_length:
            return None
        row = list(permute(form.shape, form.reduced))
        shape = group.shape
        if not still and not group.reduced:  # the group is an epilogue: it gains the reduced axes
            shape, still = shape + row, tuple(range(len(shape), len(shape) + len(row)))
        elif group.reduced not in ((), still) or [shape[axis] for axis in still] != row:
            return None
        elif (not group.reduced or use.touch in group.along_row) and not fits_on_chip(form, self.limits):
            return None  # it would be a row program
        folded = []
        for access, walk in zip(form.accesses, walks):
            strides = list(pad(walk.strides, len(shape)))
            for axis, own in zip(still, form.reduced):
                strides[axis] = access.strides[own]
            folded.append(Walk(trim(strides), walk.shift))
        return Spot(group, Placement(number, touches_of(instruction, folded), stored), shape, still)

    # Storing

    def _join(self, number: int) -> Spot | None:
        """A spot in an existing group that can store the result: its first reader's, or one with related work."""
        form, storages, _, _ = self.instructions[number]
        uses = self.uses[storages[0]]
        floor = max([self._hazard_floor(number), *(use.group.rank for use in uses)])
        spots = [self._through(number, use, stored=True) for use in uses if use.group.rank == floor][:1]
        sources = {storage for storage, _ in self.cones[number].leaves}
        for group in self.groups[max(floor, len(self.groups) - _SIBLING_REACH, 0) :]:
            if group.sources & sources or group.rank == floor:
                spots.append(self._beside(number, group))
        for spot in spots:
            if spot is None:
                continue
            group, written = spot.group, spot.placement.touches[0]
            safe = group.may_store(written) and self._sees_old_values(number, spot)
            if safe and group.has_room(form, (written, *spot.reads), _weight(form, spot.placement), (), self.limits):
                return spot
        return None

    def _beside(self, number: int, group: Group) -> Spot | None:
        """A spot in a group whose space is the instruction's own."""
        form = self.instructions[number].form
        shape, reduced, walks = _own_space(form)
        if group.sealed or group.shape != shape or form.scatters or (reduced and group.scatters):
            return None
        out = self.instructions[number].storages[0]
        if reduced and (group.reduced not in ((), reduced) or any(touch.storage == out for touch in group.loads)):
            return None  # only `_fold_into` may put a reduction with its readers
        placement = Placement(number, touches_of(self.instructions[number], walks), stored=True)
        return Spot(group, placement, shape, reduced or group.reduced)

    def _alone(self, number: int) -> Spot:
        form = self.instructions[number].form
        shape, reduced, walks = _own_space(form)
        group = self._new_group(shape)
        return Spot(group, Placement(number, touches_of(self.instructions[number], walks), True), shape, reduced)

    def _new_group(self, shape: list[int]) -> Group:
        self.groups.append(Group(len(self.groups), shape))
        return self.groups[-1]


def _own_space(form: Form) -> tuple[list[int], tuple[int, ...], list[Walk]]:
    """A form's shape, reduced axes and walks, without its axes of one element."""
    axes = [axis for axis, n in enumerate(form.shape) if n != 1]
    walks = [Walk(trim(permute(access.strides, axes))) for access in form.accesses]
    return list(permute(form.shape, axes)), tuple(axes.index(axis) for axis in form.reduced), walks


def _weight(form: Form, placement: Placement) -> int:
    return form.weight * max(1, len(placement.unrolled))
