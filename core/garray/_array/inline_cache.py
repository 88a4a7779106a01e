"""The quick way to record an elementwise function: look its recipe up by its operands' layouts, and append it.

Each function here returns None if that is not enough, and `elementwise.py` then does the work and fills the cache.
This is the hot path: it is compiled, and trades elegance for microseconds.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from garray._array.array import Fields, array_on, garray
from garray._array.instructions import lies_apart, record
from garray._array.known import of_numbers, unwrapped
from garray._record.recipes import Recipe
from garray._run.entries import Storage, new_storage

_garray, _float64, _int64 = garray, np.float64, np.int64  # C variables, once compiled
_REAL_SCALARS = frozenset([np.dtype(code).type for code in "?bhilqBHILQefd"])
_INFINITIES, _LARGEST_INTEGER = (np.inf, -np.inf), 2**64


class Ufunc:
    """The common calls of a ufunc. A subclass has the rest, in `_call`."""

    def __init__(self, name: str, operands: int, model: Any) -> None:
        """`operands` is -1 if it has several outputs."""
        self._name, self._operands, self._model = name, operands, model

    def __call__(self, *args: Any, **options: Any) -> Any:
        result = None
        if len(args) == self._operands:
            if not options:
                if (result := try_elementwise(self._name, args)) is None and self._model is not None:
                    result = of_numbers(self._model, args)
            elif len(options) == 1 and type(options.get("out")) is _garray:
                result = try_elementwise(self._name, args, options["out"])
        return self._call(args, options) if result is None else result  # type: ignore[attr-defined]


def elementwise_key(name: str, operands: Sequence[Any], out: Any) -> tuple[Any, ...]:
    """What an elementwise recipe is cached under: each array's layout and each scalar's type, and then the output's."""
    key: list[Any] = [name]
    for operand in operands:
        if isinstance(operand, Fields):
            x = operand
            key.append(x._get_layout())
        else:
            key.append(type(operand))
    if out is not None:
        x = out
        key.append(x._get_layout())
        key.append(x._get_layout().nbytes == x._get_storage().nbytes)
    return tuple(key)


def try_elementwise(name: str, operands: tuple[Any, ...], out: Any = None) -> garray | None:
    if out is None and len(operands) == 2 and (result := try_binary(name, operands[0], operands[1])) is not None:
        return result
    tape = target = None
    storages: tuple[Storage, ...] = ()
    offsets: tuple[int, ...] = (0,)
    numbers: tuple[Any, ...] = ()
    if out is not None:
        x = out
        if x._selected is not None:
            return x._selected.apply(try_elementwise, name, operands, out)
        target, offsets = x._get_storage(), (x._offset,)
        tape = target.tape
    for operand in operands:
        if type(operand) is _garray:
            x = operand
            if x._number is not None:
                return try_elementwise(name, tuple([unwrapped(one) for one in operands]), out)
            if x._selected is not None:
                return x._selected.apply(try_elementwise, name, operands, out)
            storage = x._get_storage()
            if tape is not None and storage.tape is not tape:
                return None
            if storage is target and x is not out and not lies_apart(out, x):
                return storage.tape.atomically(_try_on_copies, name, operands, out)
            tape = storage.tape
            storages += (storage,)
            offsets += (x._offset,)
        elif type(operand) is float or type(operand) is int or type(operand) is bool:
            numbers += (operand,)
        elif type(operand) in _REAL_SCALARS:
            numbers += (float(operand) if isinstance(operand, float) else operand.item(),)
        else:
            return None
    if tape is None or not storages:
        return None
    recipe = tape.recipes.find(elementwise_key(name, operands, out))
    if recipe is None or recipe.checks:
        return None
    for number in numbers:
        if not needs_no_conversion(recipe, number):
            return None
    if target is None:
        return record(tape, recipe, storages, offsets, numbers)
    tape.append(recipe, (target,) + storages, offsets, numbers)  # noqa: RUF005
    return out


def _try_on_copies(name: str, operands: tuple[Any, ...], out: garray) -> garray | None:
    """With copies of the operands that share the output's storage."""
    shared = [
        type(x) is garray and x is not out and x._selected is None and x._storage is out._storage for x in operands
    ]
    return try_elementwise(name, tuple([x.copy("K") if copy else x for x, copy in zip(operands, shared)]), out)


def try_binary(name: str, a: Any, b: Any) -> garray | None:
    """`try_elementwise` written out for the commonest case: two arrays, or an array and a real number."""
    a, b = unwrapped(a), unwrapped(b)
    if type(a) is not _garray and type(b) is not _garray:
        return None
    x, other = (a, b) if type(a) is _garray else (b, a)
    y = other if type(other) is _garray else None
    if x._selected is not None or (y is not None and y._selected is not None):
        return None
    source, layout, kind = x._get_storage(), x._get_layout(), type(other)
    tape = source.tape
    if y is not None and y._get_storage().tape is tape:
        recipe = tape.recipes.find((name, layout, y._get_layout()))
    elif kind is float or kind is int or kind is _float64 or kind is _int64:
        recipe = tape.recipes.find((name, layout, kind) if x is a else (name, kind, layout))
        other = float(other) if kind is _float64 else int(other) if kind is _int64 else other
    else:
        return None
    if recipe is None or recipe.checks or (y is None and not needs_no_conversion(recipe, other)):
        return None
    storage = new_storage(tape, recipe.layout.nbytes)
    result = array_on(storage, recipe.layout, 0, None)
    if y is None:
        tape.append(recipe, (storage, source), (0, 0) if x._offset == 0 else (0, x._offset), (other,))
    else:
        offsets = (0, 0, 0) if x._offset == 0 and y._offset == 0 else (0, x._offset, y._offset)
        tape.append(recipe, (storage, source, y._get_storage()), offsets, ())
    return result


def needs_no_conversion(recipe: Recipe, number: float) -> bool:
    if recipe.low <= number <= recipe.high:
        return number >= recipe.tiny or number == 0 or -number >= recipe.tiny
    return number in _INFINITIES and recipe.high > _LARGEST_INTEGER
