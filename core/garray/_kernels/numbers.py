"""Arithmetic in a kernel: NumPy's promotion, written out as statements over the scalar table.

Problems are raised as `Refusal`, to which the translator adds the line.
"""

from __future__ import annotations

import contextlib
import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from garray._array.dtypes import DType, Kind, promote
from garray._array.elementwise import loops_of
from garray._functions.logic.comparisons import _compare, _signature
from garray._functions.mathematical.arithmetic import _FIXED_POWERS, _NEGATIVE_POWER
from garray._record.program import INT64, Program, Value
from garray.backend import Apply, Constant, Node, Scalar, Statement

BOOL = np.dtype(bool)
_PYTHON = (bool, int, float, complex)
_FOLDED: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "power": operator.pow,
    "left_shift": operator.lshift,
    "negative": operator.neg,
    "invert": operator.invert,
}


class Refusal(Exception):
    def __init__(self, problem: str, kind: type[Exception] = TypeError) -> None:
        self.problem, self.kind = problem, kind


class Fault(NamedTuple):
    """An error that only running can find."""

    kind: type[Exception]
    problem: str
    line: int


class Number(NamedTuple):
    """A value in a kernel. Its kind is a dtype, or the type of a Python number, which yields to any dtype."""

    kind: Kind
    value: Value | None
    literal: Any = None
    """A number in the source has no value until it is known which dtype it is wanted in."""


def literal(number: Any) -> Number:
    return Number(next(kind for kind in _PYTHON if isinstance(number, kind)), None, number)


def is_python(kind: Kind) -> bool:
    return not isinstance(kind, np.dtype)


def letter(kind: Kind) -> str:
    return np.dtype(kind).kind


def join(*kinds: Kind) -> Kind:
    """The kind that holds all of these."""
    if all(map(is_python, kinds)):
        return max(kinds, key=_PYTHON.index)
    return promote(*(BOOL if kind is bool else kind for kind in kinds))


class Builder(Program):
    """A `Program` whose nodes become statements, in nested blocks."""

    def __init__(self, name: str, real: DType) -> None:
        super().__init__(name, ())
        self.real = real
        """The dtype of Python's floats."""
        self.variables: list[DType] = []
        self.scalars: list[DType] = []
        self.faults: dict[Fault, int] = {}
        """The scalar that holds each one's code."""
        self.statements: list[Statement] = []
        self.line = 0

    # Statements

    def emit(self, op: str, *args: Value, target: int = -1, **fields: Any) -> None:
        self.statements.append(Statement(op, target, tuple(arg.number for arg in args), line=self.line, **fields))

    def variable(self, dtype: DType) -> Value:
        self.variables.append(dtype)
        return Value(self, len(self.variables) - 1, dtype)

    def define(self, dtype: DType, op: str, *args: Value, **fields: Any) -> Value:
        result = self.variable(dtype)
        self.emit(op, *args, target=result.number, **fields)
        return result

    def add(self, node: Node) -> Value:
        if isinstance(node, Scalar):
            self.scalars.append(node.dtype)
            return self.define(node.dtype, "scalar", value=len(self.scalars) - 1)
        if isinstance(node, Constant):
            return self.define(node.dtype, "constant", value=node.value)
        assert isinstance(node, Apply)
        return self.define(node.dtype, node.op, *(Value(self, arg, self.variables[arg]) for arg in node.args))

    @contextlib.contextmanager
    def block(self) -> Iterator[list[Statement]]:
        outer, line, self.statements = self.statements, self.line, []
        yield self.statements
        self.statements, self.line = outer, line

    def unless(self, ok: Value, op: str, **fields: Any) -> None:
        self.emit("if", ~ok, body=(Statement(op, line=self.line, **fields),))

    def code(self, kind: type[Exception], problem: str) -> int:
        fault = Fault(kind, problem, self.line)
        if fault not in self.faults:
            self.faults[fault] = len(self.scalars)
            self.scalars.append(np.dtype(np.int32))
        return self.faults[fault]

    def require(self, ok: Value, kind: type[Exception], problem: str) -> None:
        self.unless(ok, "fault", value=self.code(kind, problem))

    # Conversions

    def dtype_of(self, kind: Kind) -> DType:
        if isinstance(kind, np.dtype):
            return kind
        return {bool: BOOL, int: INT64, float: self.real, complex: np.result_type(self.real, np.complex64)}[kind]

    def convert(self, number: Number, kind: Kind, checked: bool = True) -> Value:
        """As NumPy does, this refuses a Python integer that does not fit, where a dtype's would wrap."""
        dtype, value = self.dtype_of(kind), number.value
        if letter(number.kind) == "c" and dtype.kind not in "cb":
            raise Refusal(f"a complex number cannot become {dtype}; take its `.real` or its `abs`")
        if value is None:
            return self._literal(number.literal, dtype)
        if checked and number.kind is int and dtype.kind in "iu" and dtype != INT64:
            fits = value >= 0 if dtype == np.uint64 else value.astype(dtype).astype(INT64).apply("equal", value)
            self.require(fits, OverflowError, f"a Python integer is out of bounds for {dtype}")
        return value.astype(dtype)

    def _literal(self, number: Any, dtype: DType) -> Value:
        try:
            with np.errstate(over="ignore"):
                exact = np.array(number, dtype)
        except (OverflowError, ValueError):
            raise Refusal(f"{number} is out of bounds for {dtype}", OverflowError) from None
        if dtype.kind == "c":
            real, imag = (self._literal(part.item(), part.dtype) for part in (exact.real, exact.imag))
            return real.apply("complex", imag)
        if dtype.kind == "f" and np.isnan(exact):
            return self.constant(math.inf, dtype) - math.inf
        if dtype.kind == "f" and exact == 0 and np.signbit(exact):
            return -self.constant(0, dtype)
        return self.constant(exact.item(), dtype)

    def truth(self, number: Number) -> Value:
        return self.convert(number, BOOL)

    def subscript(self, number: Number) -> Value:
        if letter(number.kind) not in "iu":
            raise Refusal(f"an integer is needed here, not a {self.dtype_of(number.kind)}")
        if number.value and number.value.dtype == np.uint64:  # a huge one must not wrap, and count from the end
            return number.value.apply("minimum", 2**63 - 1).astype(INT64)
        return self.convert(number, INT64)

    # Operations

    def operate(self, name: str, *operands: Number) -> Number:
        """NumPy's ufunc of this name. Python numbers alone give a Python number."""
        if name in _FOLDED and all(operand.value is None for operand in operands):
            with contextlib.suppress(ArithmeticError, ValueError, TypeError):
                return literal(_FOLDED[name](*(operand.literal for operand in operands)))
        kinds = [operand.kind for operand in operands]
        exponent = operands[-1].literal if name == "power" else None
        python = all(map(is_python, kinds))
        if python:
            least = float if name == "divide" or (isinstance(exponent, int) and exponent < 0) else int
            common = join(*kinds, bool if name.startswith("bitwise") else least)
            kinds = [self.dtype_of(common)] * len(kinds)
        first, *others = map(self.convert, operands, self._loop(name, kinds))
        if exponent in _FIXED_POWERS and (first.dtype.kind in "fc" or exponent >= 0):
            result = _FIXED_POWERS[exponent].compute(first)
        else:
            if name == "power" and first.dtype.kind == "i":
                self.require(others[0] >= 0, ValueError, _NEGATIVE_POWER.rstrip("."))
            result = first if name == "absolute" and first.dtype == BOOL else first.apply(name, *others)
        return Number(_PYTHON["bifc".index(result.dtype.kind)] if python else result.dtype, result)

    def _loop(self, name: str, kinds: Sequence[Kind]) -> Sequence[DType]:
        try:
            return loops_of(getattr(np, name))([BOOL if kind is bool else kind for kind in kinds], None)
        except TypeError:
            raise Refusal(f"{name} does not take {' and '.join(str(self.dtype_of(k)) for k in kinds)}") from None

    def compare(self, name: str, a: Number, b: Number) -> Number:
        python = is_python(a.kind) and is_python(b.kind)
        kinds = [self._compared_as(a, b.kind), self._compared_as(b, a.kind)]
        result = _compare(name, *map(self.convert, (a, b), _signature(name, kinds, None)))
        return Number(bool if python else BOOL, result)

    def _compared_as(self, number: Number, other: Kind) -> Kind:
        """A Python integer is compared at its full width, unless it is known to fit the other's dtype."""
        if number.kind is int and not is_python(other) and letter(other) in "iu":
            limits = np.iinfo(self.dtype_of(other))
            return other if number.value is None and limits.min <= number.literal <= limits.max else INT64
        if number.kind is int and other is float and number.value is None and abs(number.literal) <= 2**24:
            return self.real
        return self.dtype_of(number.kind) if number.kind is bool or is_python(other) else number.kind

    def extreme(self, name: str, numbers: Sequence[Number]) -> Number:
        """Python's `min` or `max`, which keep the first of two unless the second beats it."""

        def of_two(a: Number, b: Number) -> Number:
            kind = join(a.kind, b.kind)
            beaten = self.truth(self.compare("less" if name == "min" else "greater", b, a))
            # The loser need not fit the result's dtype.
            for number, wins in ((a, ~beaten), (b, beaten)):
                if number.kind is int and number.value and letter(kind) in "iu" and not is_python(kind):
                    self.convert(Number(int, wins.where(number.value, 0)), kind)
            return Number(kind, beaten.where(self.convert(b, kind, False), self.convert(a, kind, False)))

        return functools.reduce(of_two, numbers)
