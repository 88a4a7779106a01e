"""Join neighbouring reductions that read the same memory in the same way, so that they read it once.

The fuser puts a reduction with its readers, and so apart from one with other readers, as in `x.mean()` and `x.std()`.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from garray._plan.axes import Walk, pad, permute, trim
from garray._plan.form import Limits
from garray._plan.group import COUNTER, Group, Touch


def join_siblings(groups: Sequence[Group], limits: Limits) -> list[Group]:
    joined: list[Group] = []
    for group in groups:
        both = joined and joined[-1].reduced and group.reduced and _joined(_rows_last(joined[-1]), _rows_last(group))
        if both and both.fits(limits):
            joined[-1] = both
        else:
            joined.append(group)
    return joined


def _joined(one: Group, other: Group) -> Group | None:
    if (one.shape, one.reduced) != (other.shape, other.reduced) or _feeds(one, other) or _feeds(other, one):
        return None
    if not any(touch.storage != COUNTER and touch.walk.strides[one.reduced[0] :] for touch in one.loads & other.loads):
        return None
    return one.joined(other)


def _feeds(one: Group, other: Group) -> bool:
    """Whether `one` makes a value, stored or not, for a storage whose memory `other` reads or writes."""
    made = {placement.touches[0].storage for placement in one.placements}
    return any(touch.storage in made for touch in (*other.loads, *other.stores.values()))


def _rows_last(group: Group) -> Group:
    """The same work, with the reduced axes after the others."""
    rank = len(group.shape)
    order = [*(axis for axis in range(rank) if axis not in group.reduced), *group.reduced]

    def moved(touch: Touch) -> Touch:
        return touch._replace(walk=Walk(trim(permute(pad(touch.walk.strides, rank), order)), touch.walk.shift))

    return dataclasses.replace(
        group,
        shape=list(permute(group.shape, order)),
        reduced=tuple(range(rank - len(group.reduced), rank)),
        placements=[
            placement._replace(touches=(*map(moved, placement.touches),), unrolled=(*map(moved, placement.unrolled),))
            for placement in group.placements
        ],
        loads=set(map(moved, group.loads)),
        along_row=set(map(moved, group.along_row)),
        stores={storage: moved(touch) for storage, touch in group.stores.items()},
    )
