"""Double buffering: update most of a large array from its own neighbours in one pass, not two.

`u[1:-1] += u[:-2] + u[2:]` cannot be one kernel in place, so it is a kernel that fills a temporary and one that copies
it back. A *renewal* instead writes into new memory, copies the thin margins across, and gives the array that memory.
"""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from garray._plan.axes import may_repeat, merge_axes, pad
from garray._plan.form import Instruction, Limits, Shape, Strides
from garray._plan.group import NO_VIEW, Group, Touch
from garray._plan.lower import Step, lower
from garray.backend import Geometry, Kernel, Load, Operand, Store


@dataclass(frozen=True)
class Renewal:
    """One step that can stand for two of a plan's. Whether it pays depends on the storage, which no plan knows."""

    first: int
    """The number of the first of the two."""
    step: Step
    written: Touch
    spare: int
    """The storage that holds the new memory until the step is done."""
    shape: Shape
    strides: Strides
    """The written view's axes, outermost first and walked upward."""
    shift: int
    """From the view's offset to its lowest element."""

    def pays(self, nbytes: int) -> bool:
        size, odd_bytes = divmod(nbytes, self.written.dtype.itemsize)
        return not odd_bytes and 3 * math.prod(self.shape) >= 2 * size

    def steps(self, offset: int, nbytes: int) -> list[Step]:
        dtype, old = self.written.dtype, self.written.storage
        copy = Kernel((Operand(0, dtype), Operand(1, dtype)), (Load(dtype, 1),), (Store(0, (0,)),))
        steps = []
        for start, shape, strides in _margins(self.shape, self.strides, offset + self.shift, nbytes // dtype.itemsize):
            if math.prod(shape):
                sizes, (walk,) = merge_axes(shape, [strides])
                steps.append(
                    Step(
                        op=copy,
                        geometry=Geometry(sizes or (1,), (walk or (0,),) * 2),
                        storages=(self.spare, old),
                        views=(NO_VIEW, NO_VIEW),
                        displacements=(start, start),
                        scalars=(),
                        reads=frozenset([old]),
                        writes=frozenset([self.spare]),
                        instructions=self.step.instructions[-1:],
                        repeatable=True,
                    )
                )
        return [*steps, self.step]


def _margins(shape: Shape, strides: Strides, start: int, size: int) -> Iterator[tuple[int, Shape, Strides]]:
    """Views that cover what one view leaves of a storage: the gaps along each of its axes, and the two ends."""
    span = 1
    for axis in reversed(range(len(shape))):
        yield start + span, (*shape[:axis], shape[axis] - 1, strides[axis] - span), (*strides[: axis + 1], 1)
        span += (shape[axis] - 1) * strides[axis]
    end = start + span
    if start == size - end:
        yield 0, (2, start), (end, 1)
    else:
        yield 0, (start,), (1,)
        yield end, (size - end,), (1,)


def find_renewals(
    groups: Sequence[Group],
    releases: Sequence[Sequence[int]],
    instructions: Sequence[Instruction],
    storages: int,
    limits: Limits,
) -> tuple[Renewal, ...]:
    """The spares are numbered from `storages`, which is how many the plan has of its own."""
    found: list[Renewal] = []
    for first, (maker, writer) in enumerate(itertools.pairwise(groups)):
        both = _as_one(maker, writer, instructions, limits)
        if not both or not set(maker.stores) <= set(releases[first + 1]) or (found and found[-1].first == first - 1):
            continue
        (written,) = writer.stores.values()
        moves = list(zip(pad(written.walk.strides, len(both.shape)), both.shape))
        strides, shape = zip(*sorted(((abs(stride), n) for stride, n in moves), reverse=True))
        if not may_repeat(shape, strides):  # so each axis steps over all that the later ones span
            spare = storages + len(found)
            step = dataclasses.replace(lower(both, instructions, spare), renews=(written.storage, spare))
            shift = written.walk.shift + sum(stride * (n - 1) for stride, n in moves if stride < 0)
            found.append(Renewal(first, step, written, spare, shape, strides, shift))
    return tuple(found)


def _as_one(maker: Group, writer: Group, instructions: Sequence[Instruction], limits: Limits) -> Group | None:
    """One group for two maps, if the first makes a temporary from a storage and the second writes it back."""
    for group in (maker, writer):
        if group.sealed or group.reduced or group.scatters or len(group.stores) != 1:
            return None
    if maker.shape != writer.shape or not maker.shape or math.prod(maker.shape) < limits.renewal:
        return None
    (made,), (written,) = maker.stores.values(), writer.stores.values()
    carried = {touch for touch in writer.loads if touch.storage == made.storage}
    if carried != {made} or made.storage == written.storage or written.storage not in {t.storage for t in maker.loads}:
        return None
    filling = [instructions[placement.number].form for placement in maker.placements if placement.stored]
    # A value that only one of them computes on the way must not be taken for what the other reads from memory.
    inlined = {p.touches[0].storage for p in (*maker.placements, *writer.placements) if not p.stored}
    loads = maker.loads | (writer.loads - carried)
    if not all(form.whole for form in filling) or not inlined.isdisjoint(t.storage for t in (written, *loads)):
        return None
    # The temporary stays among the stores, since the spare takes its arguments.
    unstored = dataclasses.replace(maker, placements=[p._replace(stored=False) for p in maker.placements])
    both = dataclasses.replace(unstored.joined(writer), loads=loads)
    return both if both.fits(limits) else None
