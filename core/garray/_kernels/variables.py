"""Where a local, a helper's result or the result of a branch is kept. Each has one type, which holds all its values."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from garray._array.dtypes import DType, Kind
from garray._kernels.arrays import Arrays, grid
from garray._kernels.numbers import BOOL, Number, Refusal, literal
from garray._kernels.values import Argument, Array, Cells, Items, Known, Stream, Term, described
from garray._plan.form import Shape
from garray._record.program import INT64, Value


class _Tuple(NamedTuple):
    length: int


class _View(NamedTuple):
    """Of one argument, at places that are kept in variables. Each of those axes is `int`."""

    memory: Argument
    axes: tuple[Any, ...]


class _Small(NamedTuple):
    dtype: DType
    shape: Shape


class Variables:
    def __init__(self, arrays: Arrays) -> None:
        self.arrays, self.out, self.known, self.flow = arrays, arrays.out, arrays.known, arrays.flow
        self.slots: dict[Hashable, Value] = {}
        self._pins: dict[Hashable, Callable[[], int]] = {}

    def _slot(self, key: Hashable, dtype: DType) -> Value:
        if key not in self.slots or self.slots[key].dtype != dtype:  # it changes only in a pass that is not the last
            self.slots[key] = self.out.variable(dtype)
        return self.slots[key]

    def get(self, key: Hashable, name: str) -> Term:
        match found := self.known.types[key]:
            case _Tuple():
                return Items(tuple, tuple(self.get((key, k), f"{name}[{k}]") for k in range(found.length)))
            case _View():
                axes = [Number(int, self._slot((key, k), INT64)) if x is int else x for k, x in enumerate(found.axes)]
                return Array(found.memory, tuple(axes))
            case _Small():
                return Array.whole(Cells(name, found.dtype, self._cells(key, found), key))
            case Known() | Stream():
                return found
        return Number(found, self._slot(key, self.out.dtype_of(found)), pin=self._pins.get(key))

    def _cells(self, key: Hashable, small: _Small) -> Any:
        return grid((self._slot((key, index), small.dtype) for index in np.ndindex(small.shape)), small.shape)

    def set(self, key: Hashable, name: str, term: Term, once: bool = False) -> None:
        """With `once`, no other line sets it, so a length stays one that is known beforehand."""
        is_tuple = isinstance(term, Items) and not term.is_index
        self._set(key, name, self.arrays.held(term) if is_tuple else term, once)  # as in `t = t[1], t[0]`

    def _set(self, key: Hashable, name: str, term: Term, once: bool) -> None:
        out, types = self.out, self.known.types
        term = self.arrays.number(term) if key in self.known.annotated else self.arrays.simplest(term)
        if key not in self.known.annotated:
            types[key] = self._joined(name, types[key], term) if key in types else self._type_of(term)
        match term, types[key]:
            case Number() as number, kind:
                out.overwrite(self._slot(key, out.dtype_of(kind)), out.convert(number, kind))
                if once and kind is int and number.can_be_pinned:
                    self._pins[key] = number.pinned
            case Items(items=items), _:
                for place, item in enumerate(items):
                    self._set((key, place), f"{name}[{place}]", item, once)
            case Array(axes=axes), _View():
                for axis, taken in enumerate(axes):
                    if isinstance(taken, Number):
                        out.overwrite(self._slot((key, axis), INT64), out.convert(taken, int))
            case Array() as array, _Small() as small:
                for variable, number in zip(self._cells(key, small).flat, self.arrays.grid(array).flat):
                    out.overwrite(variable, out.convert(number, small.dtype))
                self.flow.renew(key, array.memory)

    def _type_of(self, term: Term) -> Any:
        match term:
            case Number():
                return term.kind
            case Items() if term.kind is tuple:
                return _Tuple(len(term.items))
            case Array(memory=Argument() as memory):
                return _View(memory, tuple(int if isinstance(taken, Number) else taken for taken in term.axes))
            case Array():
                return _Small(term.dtype, self.arrays.shape(term))
            case Known() | Stream():
                return term
        raise Refusal(f"a variable that holds {described(term)} is not in the subset that kernels take", SyntaxError)

    def _joined(self, name: str, old: Any, term: Term) -> Any:
        new = self._type_of(term)
        if isinstance(term, Number) and isinstance(old, np.dtype | type):
            return self.out.join(old, new)
        if isinstance(old, Known) and isinstance(new, Known) and old.value is new.value and old.path == new.path:
            return old
        if type(old) is type(new) and old == new:
            return old
        earlier = self._sample(old)
        if not (isinstance(earlier, Array) and isinstance(term, Array)):
            raise Refusal(f"{name} cannot be both {described(earlier)} and {described(term)}; it must have one type")
        try:
            shape, other = map(self.arrays.shape, (earlier, term))
        except Refusal:
            raise Refusal(f"{name} cannot stand for two different arrays unless they are small") from None
        if shape != other:
            raise Refusal(f"{name} cannot have both the shapes {shape} and {other}; it must have one type")
        return _Small(self.out.dtype_of(self.out.join(earlier.dtype, term.dtype)), shape)

    def _sample(self, found: Any) -> Term:
        """A term of this type, with no contents."""
        match found:
            case _Tuple():
                return Items(tuple, (literal(0),) * found.length)
            case _View():
                return Array(found.memory, tuple(literal(0) if x is int else x for x in found.axes))
            case _Small():
                return Array.whole(Cells("", found.dtype, np.empty(found.shape, object), None))
            case Known() | Stream():
                return found
        return literal(0)

    # Locals, which may be unset, and may be annotated

    def declare(self, keys: list[Hashable]) -> None:
        self.flow.unset(keys)
        for key in keys:
            self._note(key, is_set=False)

    def bind(self, key: Hashable, name: str, term: Term, once: bool) -> None:
        self.set(key, f"`{name}`", term, once)
        self.flow.set(key)
        self._note(key, is_set=True)

    def _note(self, key: Hashable, is_set: bool) -> None:
        if key in self.known.doubtful:
            self.out.overwrite(self._slot((key, "set"), BOOL), self.out.constant(is_set, BOOL))

    def read(self, key: Hashable, name: str) -> Term:
        if key not in self.known.types:
            raise Refusal(f"`{name}` is read above the first line that sets it", UnboundLocalError)
        if key in self.flow.now.unset:
            self.known.doubtful.add(key)
            self.out.require(self._slot((key, "set"), BOOL), UnboundLocalError, f"`{name}` has not been set")
        return self.get(key, name)

    def annotate(self, key: Hashable, name: str, kind: Kind) -> None:
        if key in self.known.annotated and repr(self.known.types[key]) != repr(kind):
            raise Refusal(f"`{name}` is annotated with two types")
        self.known.types[key] = kind
        self.known.annotated.add(key)
