"""Values as the translator sees them: a type that is known beforehand, and C expressions for its words."""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Sequence
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from garray_run import _ownership
from garray_run._functions import functions
from garray_run._values import kinds

NUMBER, KNOWN, ARRAY, OBJECT, ANYTHING, FUNCTION, SOURCE, RECORD = range(8)
"""The kinds of type, with what a type is `of`, and then its words:

NUMBER    Python's or NumPy's class; its value, or its real and imaginary parts. An `int` that is too large is an
          `OBJECT`, and so is a `float` from Python that is NaN, since `is` and `in` tell one from another
KNOWN     one object, such as None or `np.sin`; none
ARRAY     the class of an element; see `arrays.py`
OBJECT    its exact class; its address
ANYTHING  nothing; its address. Compiled code can pass it on, but not use it
FUNCTION  the code, globals and defaults of a function of the user's; its address, and those of its cells
SOURCE    a class of random generator; its address, and that of its `Bits`
RECORD    what builds it from its `parts`, such as `tuple`, `range`, or `getattr` for a builtin method; those of its
parts
"""

ANONYMOUS = "0"
"""The identity of a view or a tuple that no variable has held."""
PYTHON = bool, int, float, complex
_NUMBERS = {*PYTHON, *[np.dtype(code).type for code in "?bBhHiIlLqQfdFD"]}
_MOST_AXES, _MOST_PARTS, _MOST_WORDS = 6, 16, 64
MISSING: Any = type("Missing", (), {})()
"""What a variable holds when it is unbound, and what stands for a sample or a literal that there is not."""


class Unsupported(Exception):
    """There is no compiled form of this. Its argument names the construct."""


class Type:
    __slots__ = "_hash", "_key", "dtype", "fields", "is_python", "kind", "letter", "of", "parts", "rank"

    def __init__(self, kind: int, of: Any = None, rank: int = 0, parts: tuple[Type, ...] = ()) -> None:
        self.kind, self.of, self.rank, self.parts = kind, of, rank, parts
        self._key = kind, (*map(id, of),) if kind == FUNCTION else id(of), rank, parts
        self._hash = hash(self._key)
        self.dtype: Any = np.dtype(of) if kind in (NUMBER, ARRAY) else None
        self.letter = " " if self.dtype is None else self.dtype.kind
        self.is_python = kind == NUMBER and of in PYTHON
        self.fields = self._fields()
        """The C types of its words."""

    def _fields(self) -> tuple[str, ...]:
        if self.kind == NUMBER:
            dtype = self.dtype
            return (f"f{4 * dtype.itemsize}",) * 2 if dtype.kind == "c" else (f"{dtype.kind}{8 * dtype.itemsize}",)
        if self.kind == ARRAY:
            return "object", "object", "address", "b8", *["i64"] * (2 * self.rank)
        if self.kind == RECORD:
            return (*[field for part in self.parts for field in part.fields], *["object"] * (self.of is tuple))
        cells = len(self.of[0].co_freevars) if self.kind == FUNCTION else 0
        return ("object",) * (cells + {KNOWN: 0, SOURCE: 2}.get(self.kind, 1))

    @property
    def pointers(self) -> list[int]:
        """The places of the words that must keep an object alive."""
        if self.kind != RECORD:
            return [*range({NUMBER: 0, KNOWN: 0, ARRAY: 2}.get(self.kind, 1))]
        starts = itertools.accumulate([len(part.fields) for part in self.parts], initial=0)
        own = [len(self.fields) - 1] * (self.of is tuple)
        return [start + place for start, part in zip(starts, self.parts) for place in part.pointers] + own

    def __eq__(self, other: object) -> bool:
        return self is other or (type(other) is Type and self._key == other._key)

    def __hash__(self) -> int:
        return self._hash

    def __str__(self) -> str:
        if self.kind == KNOWN:
            return str(getattr(self.of, "__name__", type(self.of).__name__))
        return {ARRAY: "an array", ANYTHING: "an object", FUNCTION: "a function"}.get(self.kind) or self.of.__name__


NUMBERS = {kind: Type(NUMBER, kind) for kind in _NUMBERS}
BOOL, INT, FLOAT, COMPLEX = (NUMBERS[kind] for kind in PYTHON)
UNBOUND, NONE, ANY = Type(KNOWN, MISSING), Type(KNOWN, None), Type(ANYTHING)


class Value:
    """`literal` is what it is, if known. `sample` is an object that it once was, which suggests its contents."""

    def __init__(self, type: Type, *words: str, literal: Any = MISSING, sample: Any = MISSING) -> None:
        self.type, self.words, self.sample = type, words, sample
        self.literal = type.of if type.kind == KNOWN else literal

    @property
    def word(self) -> str:
        return self.words[0]

    @property
    def parts(self) -> list[Value]:
        parts, start = [], 0
        samples = () if self.sample is MISSING else parts_of(self.sample)
        for place, part in enumerate(self.type.parts):
            words = self.words[start : (start := start + len(part.fields))]
            parts.append(Value(part, *words, sample=samples[place] if samples else MISSING))
        return parts

    def with_parts(self, parts: Sequence[Value]) -> Value:
        """The same record, by its identity."""
        return Record(self.type.of, parts, *self.words[-1:] * (self.type.of is tuple))

    def computed(self, code: Any) -> Value:
        """With all its words, which an array that is still an expression lacks."""
        return self

    def is_a(self, kind: int, *classes: Any) -> bool:
        return self.type.kind == kind and (not classes or any(self.type.of is one for one in classes))


class Record(Value):
    """One that compiled code has put together, and so knows the parts of."""

    def __init__(self, builder: Any, parts: Sequence[Value], identity: str = ANONYMOUS) -> None:
        self._parts = list(parts)
        words = [word for part in parts for word in part.words] + [identity] * (builder is tuple)
        super().__init__(Type(RECORD, builder, parts=tuple(part.type for part in parts)), *words)
        if len(self.type.fields) > _MOST_WORDS or _depth(self.type) > 4:
            raise Unsupported("a long or deeply nested tuple")

    @property
    def parts(self) -> list[Value]:
        return self._parts

    def computed(self, code: Any) -> Value:
        return self.with_parts([part.computed(code) for part in self._parts])


def _depth(of: Type) -> int:
    return 1 + max(map(_depth, of.parts), default=0)


class Either(NamedTuple):
    """A value of one of several types, which `tag` tells apart as the code runs."""

    tag: str
    options: tuple[Value, ...]


class Parts(tuple[Any, ...]):
    """The base of the records that only garray makes."""


def parts_of(x: Any) -> tuple[Any, ...]:
    if type(x) is range or type(x) is slice:
        return x.start, x.stop, x.step
    if _is_builtin_method(x):
        return x.__self__, sys.intern(x.__name__)
    return (x.__func__, x.__self__) if type(x) is MethodType else x


def _is_builtin_method(x: Any) -> bool:
    if type(x) is MethodType:
        owner = type(x.__self__)
        return _is_source(owner) and getattr(owner, getattr(x.__func__, "__name__", ""), None) is x.__func__
    return type(x) is BuiltinFunctionType and (type(x.__self__) in (list, dict) or _is_source(type(x.__self__)))


def _is_source(kind: type) -> bool:
    return kinds.is_generator(kind) or kind is getattr(sys.modules.get("random"), "Random", None)


def array_type(element: Any, rank: int) -> Type:
    if element not in NUMBERS or not 0 < rank <= _MOST_AXES:
        raise Unsupported(f"a {rank}-d array of {np.dtype(element).name}")
    return Type(ARRAY, element, rank)


def type_of(x: Any, depth: int = 0) -> Type:
    kind = type(x)
    if kind in NUMBERS and (-(2**63) <= x < 2**63 if kind is int else kind is not float or x == x):
        return NUMBERS[kind]
    if kind is np.ndarray and x.dtype.type in NUMBERS and x.dtype.isnative and x.flags.aligned:
        return Type(ARRAY, x.dtype.type, x.ndim) if 0 < x.ndim <= _MOST_AXES else Type(OBJECT, kind)
    if _is_builtin_method(x):
        return Type(RECORD, getattr, parts=(type_of(x.__self__), Type(KNOWN, parts_of(x)[1])))
    is_record = kind in (tuple, range, slice, MethodType) or issubclass(kind, Parts)
    if is_record and depth < 3 and len(parts := parts_of(x)) <= _MOST_PARTS:
        found = Type(RECORD, kind, parts=tuple(type_of(part, depth + 1) for part in parts))
        if len(found.fields) <= _MOST_WORDS and (kind is not range or found.parts == (INT,) * 3):
            return found
    if kind is FunctionType and _ownership.is_users(x.__globals__):
        return Type(FUNCTION, (functions.code_of(x), x.__globals__, x.__defaults__))
    if _is_source(kind):
        return Type(SOURCE, kind)
    is_named = kind in (ModuleType, FunctionType, BuiltinFunctionType, *kinds.library_functions)
    if is_named or x is None or x is ... or x is MISSING or issubclass(kind, type | np.dtype):
        return Type(KNOWN, x)
    return Type(OBJECT, kind)


def literal(x: Any) -> Value:
    if type(x) is tuple:
        return Record(tuple, [*map(literal, x)])
    found = FLOAT if type(x) is float else type_of(x)
    if found.is_python:
        return Value(found, *map(_in_c, (x.real, x.imag) if type(x) is complex else (x,)), literal=x)
    return Value(Type(KNOWN, sys.intern(x) if type(x) is str else x))


def _in_c(x: float) -> str:
    if isinstance(x, int):
        return "LEAST" if x == -(2**63) else f"({x}LL)" if x < 0 else f"{int(x)}LL"
    text = "__builtin_inf()" if math.isinf(x) else '__builtin_nan("")' if math.isnan(x) else abs(x).hex()
    return f"(-{text})" if math.copysign(1, x) < 0 else text


ZERO, ONE = literal(0).word, literal(1).word
