"""The trace cache: a repeated call appends the entries that its function recorded before, and runs none of its code.

A trace is taken by calling the function on placeholders, which have its arguments' layouts and nothing else, on a draft
tape, which cannot run. So a function that would read contents, upload or warn is stopped there, and is never traced.

This is the hot path: it is compiled, and trades elegance for microseconds.
"""

from __future__ import annotations

import contextvars
import sys
from math import copysign
from typing import Any

import numpy as np

from garray._array.array import array_on, garray, viewed
from garray._array.known import MOST_KNOWN
from garray._record.tape import Tape
from garray._record.tapes import tape_of
from garray._run.entries import Storage, new_entry, new_storage
from garray._runtime import site
from garray.backend import DTYPES

_garray = garray  # a C variable, once compiled
_CONSTANTS = frozenset([int, str, object, type(None), type(...), *map(type, DTYPES)])
_NAMES_OF_DTYPES = frozenset([bool, int, float, complex, *[dtype.type for dtype in DTYPES]])
_REALS = frozenset([bool, float, np.int64, np.float32, np.float64])
_TUPLE, _LIST, _SLICE, _AGAIN, _SEEN, _NEVER = [object() for _ in range(6)]
_LONGEST_SEQUENCE, _LONGEST_TRACE = 16, 64
_PATIENCE, _REST = 32, 1024
"""After so many calls in a row with new arguments, a function is not looked up for so many."""


class Traced:
    """A function's traces. The second call with the same layouts and constants is traced."""

    def __init__(self, function: Any, writes: bool = False) -> None:
        """One that `writes` returns None, changes its first argument alone, and is called under `atomically`."""
        self._function, self._writes, self._misses = function, writes, 0

    def call(self, *args: Any) -> Any:
        result = self._replayed(args)
        return self._function(*args) if result is NotImplemented else result

    def replay(self, *args: Any) -> Any:
        """The call's result; or `NotImplemented`, if the function has to be called."""
        return self._replayed(args)

    def _replayed(self, args: tuple[Any, ...]) -> Any:
        if self._misses >= _PATIENCE:
            self._misses = (self._misses + 1) % _REST
            return NotImplemented
        parts: list[Any] = [self]
        arrays: list[garray] = []
        for value in args:
            if not _describe(value, parts, arrays):
                return NotImplemented
        tape = _tape_of(arrays, self._writes)
        if tape is None:
            return NotImplemented
        if self._writes:  # what a write records depends on whether it fills its storage
            parts.append(args[0]._storage.nbytes)
        key = tuple(parts)
        found = tape.recipes.calls.get(key)
        self._misses = self._misses + 1 if found is None else 0
        if found is None:
            tape.recipes.calls.put(key, _SEEN)
        elif found is _SEEN and sys.gettrace() is None:  # a debugger's own arrays must not land on the draft
            found = tape.atomically(contextvars.copy_context().run, self._trace, tape, args, arrays)
            tape.recipes.calls.put(key, found)
        if type(found) is not _Trace:
            return NotImplemented
        trace = found
        return trace.replay(tape, arrays)

    def _trace(self, tape: Tape, args: tuple[Any, ...], arrays: list[garray]) -> object:
        draft = Tape(tape.claim, tape)
        site.draft.set(draft)
        np.seterr(all="raise")
        placeholders = {id(x): array_on(new_storage(draft, 0), x._layout, 0, None) for x in arrays}
        if self._writes:
            placeholders[id(args[0])]._storage.nbytes = args[0]._storage.nbytes
        try:
            result = self._function(*_substituted(args, placeholders))
            return _Trace(draft, [*placeholders.values()], result, self._writes)
        except (Exception, site.Untraceable):  # the real call raises it too, if it is the program's fault
            return _NEVER


def _describe(value: Any, parts: list[Any], arrays: list[garray]) -> bool:
    """Add a value to a key, with layouts for arrays. False if it is not one that a trace can stand for."""
    kind = type(value)
    if kind is _garray:
        x = value
        if x._selected is not None or x._get_storage().known is not None or x._get_storage().loan is not None:
            return False
        for place in range(len(arrays)):
            if arrays[place] is x:
                parts += (_AGAIN, place)
                return True
        parts.append(x._get_layout())
        arrays.append(x)
    elif value is None or kind in _CONSTANTS or (kind is type and value in _NAMES_OF_DTYPES):
        parts.append(value)
    elif kind is tuple or kind is list:
        parts += (_TUPLE if kind is tuple else _LIST, len(value))
        for item in value:
            if len(value) > _LONGEST_SEQUENCE or not _describe(item, parts, arrays):
                return False
    elif kind is slice:
        parts += (_SLICE, value.start, value.stop, value.step)
        return {type(value.start), type(value.stop), type(value.step)} <= _CONSTANTS
    elif kind is np.ndarray and value.size <= MOST_KNOWN and value.dtype in DTYPES:  # such as a filter's weights
        parts.append((value.dtype, value.shape, value.strides, value.tobytes()))
    elif kind in _REALS:
        parts.append((kind, value, value == 0 and copysign(1, value)))
    else:
        return False
    return True


def _substituted(value: Any, placeholders: dict[int, garray]) -> Any:
    if type(value) is tuple or type(value) is list:
        return type(value)([_substituted(item, placeholders) for item in value])
    return placeholders.get(id(value), value)


def _tape_of(arrays: list[garray], writes: bool) -> Tape | None:
    """None if there are several, if a watcher should see the function at work, or if it reads what it `writes`."""
    first = None
    for x in arrays:
        storage = x._get_storage()
        if first is None:
            first = storage
        elif storage.tape is not first.tape or (writes and storage is first):
            return None
    tape = tape_of(None) if first is None else first.tape
    return None if tape.watchers else tape


class _Trace:
    """A draft's entries. Each of their storages has a `number`: first come the arguments', and then those it makes."""

    def __init__(self, draft: Tape, placeholders: list[garray], result: Any, writes: bool) -> None:
        """It raises unless all that the call did was to make arrays from its arguments, or else to end by a write."""
        self.entries, self.placeholders, self.kind = draft.entries, placeholders, type(result)
        self.results = [] if writes else [*result] if type(result) in (tuple, list) else [result]
        _require(len(self.entries) <= _LONGEST_TRACE and bool(self.entries if writes else self.results))
        _require(all(type(x) is garray and x._selected is None and x.size for x in self.results))
        given = {x._storage: x.itemsize for x in placeholders}
        outputs = [storage for entry in self.entries for storage in entry.outputs]
        written = [place for place, storage in enumerate(outputs) if storage in given]
        _require(written == [len(outputs) - 1] * writes and (not writes or outputs[-1] is placeholders[0]._storage))
        uses = [(x._storage, x.dtype) for x in self.results]
        for entry in self.entries:
            uses += zip(entry.storages, [access.dtype for access in entry.operation.pattern.blank.accesses])
        # An argument's offset counts elements of its own size.
        _require(all(given.get(storage, dtype.itemsize) == dtype.itemsize for storage, dtype in uses))
        self.made = [*dict.fromkeys([storage for storage, _ in uses if storage not in given])]
        _require(all(one.tape is draft and one.known is None and not one.has_contents for one in self.made))
        for number, storage in enumerate([*given, *self.made]):
            storage.number = number

    def replay(self, tape: Tape, arrays: list[garray]) -> Any:
        storages, tokens = [x._get_storage() for x in arrays], []
        for storage in self.made:
            storage = new_storage(tape, storage.nbytes)
            storages.append(storage)
            tokens.append(storage.token)  # or a run in between would take it for dead
        for entry in self.entries:
            operands, offsets, scalars, recipe = [], entry.offsets, entry.scalars, entry.operation
            for place in range(len(entry.storages)):
                storage = entry.storages[place]
                operands.append(storages[storage.number])
                if storage.number < len(arrays):
                    x = arrays[storage.number]
                    if x._offset != 0:
                        offsets = (*offsets[:place], offsets[place] + x._offset, *offsets[place + 1 :])
            if recipe.checks:  # type: ignore[attr-defined]
                scalars = tape.faults.at_this_line(recipe.pattern.blank, scalars)
            tape.add(new_entry(recipe, tuple(operands), offsets, scalars))
        results = [self._actual(x, storages, arrays) for x in self.results]
        tokens = None  # type: ignore[assignment]
        tape.cut_if_due()
        return results[0] if self.kind is _garray else self.kind(results) if results else None

    def _actual(self, x: garray, storages: list[Storage], arrays: list[garray]) -> garray:
        number = x._get_storage().number
        if number >= len(arrays):
            base = None if x._base is None else array_on(storages[number], x._base._layout, 0, None)
            return array_on(storages[number], x._get_layout(), x._offset, base)
        return arrays[number] if x is self.placeholders[number] else viewed(arrays[number], x._get_layout(), x._offset)


def _require(holds: bool) -> None:
    if not holds:
        raise site.Untraceable
