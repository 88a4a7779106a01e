"""Indexing a large result that is still pending: pick from what it is made of, and compute only those elements."""

from __future__ import annotations

import dataclasses
import functools
import math
from typing import Any, NamedTuple

from garray._array.array import array_on, garray
from garray._array.indexed import Selection, checked, gather
from garray._array.instructions import emit, recipe_for
from garray._plan.form import Access, Form, Shape
from garray._plan.pattern import Pattern
from garray._record.layout import layout_of, new_layout
from garray._record.recipes import Recipe, Sizes, recipe_of
from garray._record.tape import Storage, Tape

_FEWEST, _SPARSEST = 2**16, 8
"""It pays for an array of so many elements, if at most one in so many is picked."""
_REACH = 64
"""How many entries back it looks."""
_MOST_STEPS = 24


class _Map(NamedTuple):
    pattern: Pattern
    operands: list[_Map | garray]
    scalars: tuple[Any, ...]


def pick(selection: Selection) -> garray:
    """`gather`."""
    x = selection.array
    if x.size >= _FEWEST and not x._storage.has_contents and 0 < _SPARSEST * math.prod(selection.shape) <= x.size:
        return x._tape.atomically(_pick, selection)
    return gather(selection)


def _pick(selection: Selection) -> garray:
    x, tape = selection.array, selection.array._tape
    tape.sights += 1
    before = tape.sights, len(tape.entries)
    made = None
    if not (tape.watchers or tape.backlog.running):
        made = _Sources(tape, x.shape).of(x._storage, x._offset, Access(x.dtype, x._layout.strides_in(x.shape)))
    if not isinstance(made, _Map) or before != (tape.sights, len(tape.entries)):
        return gather(selection)
    return checked(selection, _picked(made, selection._replace(operation=None), Sizes(selection.shape)))


def _picked(source: _Map | garray, selection: Selection, shape: Sizes) -> garray:
    if not isinstance(source, _Map):
        return gather(selection._replace(array=source))
    tape, operands = selection.array._tape, [_picked(operand, selection, shape) for operand in source.operands]
    return emit(tape, recipe_for(tape, _on_picks, source.pattern, shape), operands, source.scalars)


class _Sources:
    """Follows an array back through the pending maps that make it."""

    def __init__(self, tape: Tape, shape: Shape) -> None:
        self._entries, self._shape, self._steps = tape.entries[-_REACH:], shape, 0
        self._last_write = {s: n for n, entry in enumerate(self._entries) for s in entry[1][: entry[0].outputs]}

    def of(self, storage: Storage, offset: int, access: Access) -> _Map | garray | None:
        """None if that would take storing something as large as the array itself."""
        self._steps += 1
        number = self._last_write.get(storage)
        view = array_on(storage, layout_of(self._shape, access.strides, access.dtype, False, False), offset, None)
        if number is None:
            return view
        recipe, storages, offsets, scalars = self._entries[number]
        form = _form_of(recipe)
        if not (form.is_map and form.whole) or _SPARSEST * form.size <= math.prod(self._shape):
            return view
        alike = form.shape == self._shape and (offsets[0], form.accesses[0]) == (offset, access)
        unchanged = all(self._last_write.get(source, -1) < number for source in storages[1:])
        if not (alike and unchanged and _is_pointwise(form) and self._steps < _MOST_STEPS):
            return None
        operands = [*map(self.of, storages[1:], offsets[1:], form.accesses[1:])]
        known = [operand for operand in operands if operand is not None]
        return _Map(recipe.pattern, known, scalars) if len(known) == len(operands) else None


@functools.lru_cache(maxsize=256)
def _form_of(recipe: Recipe) -> Form:
    return recipe.pattern.form(iter(recipe.numbers))


def _is_pointwise(form: Form) -> bool:
    """Whether each element is a function of the operands' elements at its own index alone, and cannot fail."""
    plain = not any(access.scattered for access in form.accesses)
    return plain and len(form.accesses) == form.arrays and len(form.effects) == 1


def _on_picks(pattern: Pattern, shape: Shape) -> Recipe:
    form = pattern.blank
    layout = new_layout(shape, form.accesses[0].dtype, scalar=True)
    accesses = tuple([Access(access.dtype, layout.strides_in(shape)) for access in form.accesses])
    return recipe_of(dataclasses.replace(form, shape=shape, accesses=accesses), layout)
