"""Calls of Python's and NumPy's functions and methods: in C where there is a form for them, else boxed."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from types import BuiltinFunctionType
from typing import Any

import numpy as np

from garray_run import _callees
from garray_run._calls import is_global
from garray_run._loops import arrays, boxed, draws, elementwise, folds, numbers, objects, operations, sequences
from garray_run._loops.code import AnyValue, Code
from garray_run._loops.values import (
    ARRAY,
    COMPLEX,
    FLOAT,
    INT,
    KNOWN,
    NONE,
    NUMBER,
    NUMBERS,
    OBJECT,
    RECORD,
    SOURCE,
    Record,
    Type,
    Unsupported,
    Value,
    literal,
)

Keywords = Mapping[str, Value]
_CALL = 40
"""The nanoseconds that Python takes."""
_REDUCTIONS = "sum", "mean", "prod", "max", "min", "argmax", "argmin", "any", "all"
_WRITTEN_OR_CALLED = {"out", "output", "key", "overwrite_input", "overwrite_x"}


class Library:
    """One call. Each method named for a function gives None if it has no C for these arguments."""

    def __init__(self, code: Code, args: Sequence[Value], keywords: Keywords) -> None:
        self.code, self.args, self.keywords = code, args, keywords
        self.function: Any = None

    def call(self, function: Any) -> AnyValue:
        self.function = function
        self.code.saves(_CALL)
        found = self._native() if self.args else None
        return found or self._boxed(_callees.callee_of(function) if is_global(function) else None)

    def method(self, owner: Value, name: str) -> AnyValue:
        code, kind = (
            self.code,
            np.ndarray if owner.is_a(ARRAY) else type(owner.literal) if owner.is_a(KNOWN) else owner.type.of,
        )
        if not hasattr(kind, name):
            code.fail()
        args, self.args, self.function = self.args, [owner, *self.args], getattr(kind, name)
        code.saves(_CALL)
        if owner.is_a(SOURCE):
            is_listed = name in (draws.OF_PYTHON if kind.__name__ == "Random" else _callees.DRAWS)
            found: AnyValue | None = draws.draw(code, owner, name, args, self.keywords)
            return found or self._boxed(_callees.DRAWS["choice"] if is_listed else None)
        if kind is np.ndarray:
            found = self._array_method(name) if owner.is_a(ARRAY) else None
            return found or self._boxed(_callees.ARRAY_METHODS.get(name))
        if kind is list and name == "append" and len(args) == 1 and not self.keywords:
            objects.add_item(code, owner, args[0])
            code.act()
            return literal(None)
        if kind is list and name == "pop" and not self.keywords:
            return boxed.call(
                code, list.pop, self.args, does=boxed.ACTS, results=boxed.some_of(owner.sample), opaque=[0]
            )
        if kind is dict and name == "get" and args and not self.keywords:
            return objects.looked_up(code, dict.get, owner, args, [*map(objects.sample_of, args[1:])] or [None])
        return self._boxed(None if kind in (list, dict) else _callees.OF_SCALARS)

    def _boxed(self, callee: _callees.Callee | None) -> AnyValue:
        name = getattr(self.function, "__name__", type(self.function).__name__)
        is_listed = callee is not None and callee.kind not in (_callees.PRINTS, _callees.LOOKS) and name != "id"
        if (
            not (callee and is_listed)
            or len(self.args) > callee.most
            or not _WRITTEN_OR_CALLED.isdisjoint(self.keywords)
        ):
            raise Unsupported(f"a call of {name}")
        writes = (
            callee.writes or len(self.args) > getattr(self.function, "nin", len(self.args)) or "copy" in self.keywords
        )
        does = boxed.ACTS if writes or not callee.is_pure else boxed.READS
        return boxed.call(self.code, self.function, self.args, self.keywords, does=does)

    def _again(self, *args: Value) -> AnyValue:
        """The same call, boxed, with these in place of its first arguments."""
        return boxed.call(self.code, self.function, [*args, *self.args[len(args) :]], self.keywords)

    def _given(self, *names: str) -> list[Value | None] | None:
        """The arguments after the first, by these names."""
        rest = self.args[1:]
        if len(rest) > len(names) or not set(self.keywords) <= set(names[len(rest) :]):
            return None
        found = [*rest, *map(self.keywords.get, names[len(rest) :])]
        return [None if x is None or x.type == NONE else x for x in found]

    def _native(self) -> AnyValue | None:
        function, args = self.function, self.args
        name = getattr(function, "__name__", None)
        are_numbers = not self.keywords and all(x.is_a(NUMBER) for x in args)
        if write := _BY_FUNCTION.get(id(function)):
            return write(self)
        if type(function) is np.ufunc and len(args) == function.nin and function.nout == 1 and not self.keywords:
            if not are_numbers:
                return None if function.signature else elementwise.apply(self.code, function, args)
            self.code.saves(600)
            result = NUMBERS.get(type(boxed.tried(function, args))) if _callees.callee_of(function) else None
            return numbers.apply(self.code, function, args, result) if result else None
        if type(function) is BuiltinFunctionType and function.__self__ is math and are_numbers:
            return numbers.of_math(self.code, str(name), args)
        if type(function) is type and function in NUMBERS and are_numbers:
            return self._conversion(NUMBERS[function])
        return None

    def _array_method(self, name: str) -> AnyValue | None:
        if name in _REDUCTIONS:
            return self._reduction(name)
        if name == "copy" and self._given() == []:
            x = elementwise.as_expression(self.code, self.args[0])
            return elementwise.filled(self.code, NUMBERS[x.type.of], x.shape, x)
        write = {"dot": Library._dot, "astype": Library._array, "conj": Library._conjugate, "fill": Library._fill}.get(
            name
        )
        return write(self) if write and (name != "astype" or len(self.args) + len(self.keywords) == 2) else None

    # Builtins

    def _conversion(self, to: Type) -> Value | None:
        code, (x, *rest) = self.code, self.args
        if to == COMPLEX and len(rest) == 1 and all(part.type.letter != "c" for part in self.args):
            return Value(COMPLEX, *[numbers.cast(code, part, FLOAT).word for part in self.args])
        return None if rest or (x.type.letter == "c" and to.letter not in "bc") else numbers.stored(code, x, to)

    def _len(self) -> AnyValue | None:
        x = self.args[0]
        if self._given() is None:
            return None
        if x.is_a(RECORD, tuple, list):
            return literal(len(x.type.parts))
        if x.is_a(ARRAY) or x.is_a(OBJECT, str) or operations.is_sequence(x):
            return self.code.value(INT, sequences.length_of(x))
        return boxed.call(self.code, len, [x], results=[0], opaque=[0] * x.is_a(OBJECT, dict, set))

    def _abs(self) -> AnyValue | None:
        return None if self._given() is None else operations.operate(self.code, "abs", self.args[0])

    def _extreme(self) -> Any:
        items = self.args[0].parts if len(self.args) == 1 and self.args[0].is_a(RECORD, tuple, list) else self.args
        if self.keywords or len(items) < 2 or not all(x.is_a(NUMBER) for x in items):
            return None
        return functools.reduce(functools.partial(better, self.code, self.function), items)

    def _round(self) -> Value | None:
        is_float = self._given() == [] and self.args[0].is_a(NUMBER) and self.args[0].type.letter == "f"
        return numbers.of_math(self.code, "rint", self.args) if is_float else None

    def _divmod(self) -> Value | None:
        if len(self.args) != 2 or self.keywords or not all(x.type in (INT, FLOAT) for x in self.args):
            return None
        parts: list[Any] = [operations.operate(self.code, name, *self.args) for name in ("floordiv", "mod")]
        return Record(tuple, parts) if all(part.is_a(NUMBER) for part in parts) else None

    def _isinstance(self) -> Value | None:
        x, asked = self.args[0].type, self.args[-1]
        classes = [one.literal for one in (asked.parts if asked.is_a(RECORD, tuple) else [asked])]
        kind = np.ndarray if x.kind == ARRAY else type(x.of) if x.kind == KNOWN else x.of
        is_plain = len(self.args) == 2 and not self.keywords and all(type(one) is type for one in (kind, *classes))
        return literal(issubclass(kind, (*classes,))) if is_plain else None

    def _tuple(self) -> Value | None:
        x = self.args[0]
        if self._given() != [] or not x.is_a(RECORD, tuple, list):
            return None
        return x if x.type.of is tuple else Record(tuple, x.parts)

    def _range(self) -> Value | None:
        if self.keywords or len(self.args) > 3 or not all(map(arrays.is_integer, self.args)):
            return None
        bounds = [numbers.stored(self.code, x, INT) for x in self.args]
        start, stop, step = [*[literal(0)] * (len(bounds) == 1), *bounds, literal(1)][:3]
        self.code.fail_if(f"{step.word} == 0")
        return Record(range, [start, stop, step])

    def _enumerate(self) -> Value | None:
        given = self._given("start")
        if given is None or len(self.args) + len(self.keywords) > 1 + bool(given[0] and given[0].type == INT):
            return None
        return Record(sequences.Enumerated, [sequences.sequence_of(self.code, self.args[0]), given[0] or literal(0)])

    def _zip(self) -> Value | None:
        return (
            None
            if self.keywords
            else Record(sequences.Zipped, [sequences.sequence_of(self.code, x) for x in self.args])
        )

    def _reversed(self) -> Value | None:
        return None if self._given() is None else sequences.backwards(self.code, self.args[0])

    def _ndindex(self) -> Value | None:
        shape = arrays.integers_in(self.code, Record(tuple, self.args) if self.args[1:] else self.args[0])
        if not shape or self.keywords:
            return None
        self.code.fail_if(" || ".join(f"(u64){length} >> {62 // len(shape)}" for length in shape))
        return Record(sequences.Indices, [Value(INT, length) for length in shape])

    # NumPy's

    def _element(self, dtype: Value | None, default: Type) -> Type | None:
        if dtype is None:
            return default
        is_named = dtype.is_a(KNOWN) and isinstance(found := boxed.tried(np.dtype, [dtype]), np.dtype)
        return NUMBERS.get(found.type) if is_named and found.isnative else None

    def _new(self) -> Value | None:
        """`zeros`, `full_like` and their kin."""
        code, name, first = self.code, self.function.__name__, self.args[0]
        given = self._given(*["fill_value"] * name.startswith("full"), "dtype")
        if given is None or not all(x and x.is_a(NUMBER) for x in given[:-1]):
            return None
        fill = given[0] if name.startswith("full") else literal(1) if name.startswith("ones") else None
        if name.endswith("like") and first.is_a(ARRAY):
            x = arrays.memory_of(code, first)
            arrays.require_like_new(code, x)
            shape, default = [*x.shape], x.element
        else:
            shape = [] if name.endswith("like") else arrays.integers_in(code, first) or []
            default = NUMBERS[(fill.type.dtype if fill and name == "full" else np.dtype(float)).type]
        if not shape or not (element := self._element(given[-1], default)):
            return None
        code.saves(300)
        if fill:
            return elementwise.filled(code, element, shape, numbers.stored(code, fill, element))
        return arrays.fresh(code, element, shape, name.startswith("zeros")).value()

    def _array(self) -> Value | None:
        """`array`, `asarray`, `copy` and `astype`."""
        x, given = self.args[0], self._given(*["dtype"] * (self.function is not np.copy))
        if given is None or x.type.kind not in (ARRAY, RECORD) or (self.function is np.ndarray.astype and not given[0]):
            return None
        element = self._element(given[0], FLOAT) if given and given[0] else None
        if given and given[0] and not element:
            return None
        if x.is_a(RECORD):
            return arrays.from_items(self.code, x, element)
        if self.function is np.asarray and element in (None, NUMBERS[x.type.of]):
            return x
        is_alike = self.function is np.asarray and element and element.dtype == x.type.dtype
        return None if is_alike else elementwise.converted(self.code, x, element or NUMBERS[x.type.of])

    def _reduction(self, name: str | None = None) -> AnyValue | None:
        given, operands = self._given("axis"), elementwise.as_operands(self.code, self.args[:1])
        if given is None or not operands or (given[0] and type(given[0].literal) is not int):
            return None
        name = name or self.function.__name__.removeprefix("a" if self.function in (np.amax, np.amin) else "")
        return folds.reduce(self.code, name, operands[0], given[0].literal if given[0] else None, self._again)

    def _dot(self) -> AnyValue | None:
        is_plain = len(self.args) == 2 and not self.keywords
        return folds.product(self.code, self.args[0], self.args[1], self._again) if is_plain else None

    def _norm(self) -> AnyValue | None:
        operands = elementwise.as_operands(self.code, self.args) if self._given() == [] else None
        return folds.norm(self.code, operands[0], self._again) if operands else None

    def _roll(self) -> Value | None:
        given, x = self._given("shift", "axis"), self.args[0]
        if not (given and given[0] and x.is_a(ARRAY) and given[0].type == INT):
            return None
        axis = given[1].literal if given[1] else 0 if x.type.rank == 1 else None
        if type(axis) is not int or not -x.type.rank <= axis < x.type.rank:
            return None
        made = elementwise.rolled(self.code, arrays.memory_of(self.code, x), given[0].word, axis % x.type.rank)
        return made.value() if given[1] else made.view()

    def _where(self) -> Value | None:
        return elementwise.where(self.code, self.args) if len(self.args) == 3 and not self.keywords else None

    def _conjugate(self) -> Value | None:
        is_complex = self._given() == [] and self.args[0].type.letter == "c"
        return elementwise.apply(self.code, np.conjugate, self.args) if is_complex else None

    def _fill(self) -> Value | None:
        is_number = len(self.args) == 2 and not self.keywords and self.args[1].is_a(NUMBER)
        is_done = is_number and elementwise.assign(self.code, arrays.memory_of(self.code, self.args[0]), self.args[1])
        return literal(None) if is_done else None


def better(code: Code, function: Any, best: AnyValue, other: AnyValue) -> Any:
    """One step of Python's `min` or `max`, which keeps the first of two unless the second beats it."""

    def of_two(best: Value, other: Value) -> Any:
        beats = operations.operate(code, operator.lt.__name__ if function is min else operator.gt.__name__, other, best)
        return code.choose(
            code.cases(functools.partial(operations.truth, code), beats).word, lambda: other, lambda: best
        )

    return code.cases(of_two, best, other)


_NEW = [getattr(np, name + like) for name in ("zeros", "ones", "empty", "full") for like in ("", "_like")]
_WRITERS: list[tuple[Callable[[Library], Any], Sequence[Any]]] = [
    *[(getattr(Library, f"_{f.__name__}"), [f]) for f in (len, abs, round, divmod, isinstance, tuple, range)],
    *[
        (getattr(Library, f"_{f.__name__}"), [f])
        for f in (enumerate, zip, reversed, np.ndindex, np.linalg.norm, np.roll, np.where)
    ],
    (Library._extreme, [min, max]),
    (Library._new, _NEW),
    (Library._array, [np.array, np.asarray, np.copy]),
    (Library._reduction, [*[getattr(np, name) for name in _REDUCTIONS], np.amax, np.amin]),
    (Library._dot, [np.dot, np.matmul]),
]
_BY_FUNCTION = {id(function): write for write, functions in _WRITERS for function in functions}
