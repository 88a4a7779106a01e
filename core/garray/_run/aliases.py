"""Alias analysis: whether a write is disjoint from the parts of its array that feed it, as in `y[n + 1] = f(y[n])`.

If so, one kernel can do it all. That depends on offsets, which no plan knows, so it is asked at every run. This is
the hot path, and is compiled.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate, count
from typing import Any

from garray._plan.families import restored
from garray._plan.form import Form, Instruction

_MOST_FEEDERS = 32

Region = tuple[int, tuple[int, ...], tuple[int, ...]]
"""The places in a run of an operand's offset, its sizes and its strides. A stride of 1 has the place -1."""


class AliasQuery:
    """A write to part of a storage, and the reads of that storage, since the last write, that feed it."""

    def __init__(self, write: int, feeders: frozenset[int], written: Region, read: list[Region]) -> None:
        self.write, self.feeders, self.written, self.read = write, feeders, written, read

    def is_disjoint(self, sizes: list[int], offsets: list[int]) -> bool:
        shape, strides = _at(self.written[1], sizes), _at(self.written[2], sizes)
        for region in self.read:
            gap = offsets[region[0]] - offsets[self.written[0]]
            if not are_disjoint(shape, strides, _at(region[1], sizes), _at(region[2], sizes), gap):
                return False
        return True


def _at(places: tuple[int, ...], sizes: list[int]) -> tuple[int, ...]:
    return tuple([1 if place < 0 else sizes[place] for place in places])


def alias_queries(instructions: Sequence[Instruction], counts: Sequence[int]) -> list[AliasQuery]:
    """The instructions' forms are blank, and `counts` has how many sizes each leaves out."""
    first_size = [*accumulate(counts, initial=0)]
    first_operand = [*accumulate([len(instruction.storages) for instruction in instructions], initial=0)]
    writer: dict[int, int] = {}
    sources: list[list[int]] = []
    found = []
    for number, (form, storages, _, _) in enumerate(instructions):
        sources.append([writer.get(storage, -1) for storage in storages])
        if form.is_map and not form.whole:
            feeders, reads = _feeding(number, instructions, sources)
            regions = [
                _region(instructions[entry].form, k, first_operand[entry], count(first_size[entry]))
                for entry, k in ((number, 0), *reads)
            ]
            if reads:
                found.append(AliasQuery(number, frozenset(feeders), regions[0], regions[1:]))
        for storage in storages[: form.outputs]:
            writer[storage] = number
    return found


def _feeding(
    write: int, instructions: Sequence[Instruction], sources: list[list[int]]
) -> tuple[list[int], list[tuple[int, int]]]:
    """The nearest entries that feed a write, and those of their operands that are other views of its storage."""
    written, (target, *_), (view, *_), _ = instructions[write]
    dtype, since = written.accesses[0].dtype, sources[write][0]
    entries, reads = [write], []
    for entry in entries:
        form, storages, views, _ = instructions[entry]
        for k in range(1, len(storages)):
            source, access = sources[entry][k], form.accesses[k]
            if storages[k] != target:
                made = instructions[source].form
                plain = source > since and made.whole and not made.routine
                if plain and source not in entries and len(entries) <= _MOST_FEEDERS:
                    entries.append(source)
            elif access.scattered or access.dtype != dtype:
                return [], []
            elif entry != write and views[k] != view:
                reads.append((entry, k))
    return entries[1:], reads


def _region(blank: Form, operand: int, first_operand: int, places: Iterator[int]) -> Region:
    """A pattern's sizes come in this order. They are counted from 2 here, to tell them from a class of 0 or 1."""
    later = (place + 2 for place in places)
    shape, *strides = [restored(classes, later) for classes in (blank.shape, *[a.strides for a in blank.accesses])]
    axes = [(n - 2, stride - 2) for n, stride in zip(shape, strides[operand]) if n > 1 and stride]
    return first_operand + operand, tuple([n for n, _ in axes]), tuple([stride for _, stride in axes])


def are_disjoint(shape: Any, strides: Any, other_shape: Any, other_strides: Any, gap: int) -> bool:
    """Whether two views of one dtype, the second `gap` elements further on, plainly share no element.

    Either one ends before the other begins, or that is so of the remainders of their places by one of the strides.
    """
    for axis in range(-1, len(shape)):
        period = 0 if axis < 0 else strides[axis]
        period = abs(period)
        low, other_low = _reach(shape, strides, period, -1), _reach(other_shape, other_strides, period, -1)
        width = _reach(shape, strides, period, 1) - low
        start, other_width = gap + other_low - low, _reach(other_shape, other_strides, period, 1) - other_low
        if period == 0:
            if start > width or start + other_width < 0:
                return True
        elif width < start % period < period - other_width:
            return True
    return False


def _reach(shape: Any, strides: Any, period: int, way: int) -> int:
    """How far a view goes up or down from its offset, along the axes whose strides are no multiples of `period`."""
    reach = 0
    for axis in range(len(shape)):
        n, stride = shape[axis], strides[axis]
        if n > 1 and stride * way > 0 and (period == 0 or stride % period != 0):
            reach += (n - 1) * stride
    return reach
