"""Arithmetic in a kernel: NumPy's promotion, written out as statements over the scalar table.

Problems are raised as `Refusal`, to which the translator adds the line.
"""

from __future__ import annotations

import contextlib
import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from garray._array.dtypes import DType, Kind, promote, scalar_kind
from garray._array.elementwise import Signature, loops_of
from garray._functions.logic.comparisons import _compare, _signature
from garray._functions.mathematical.arithmetic import _FIXED_POWERS, _NEGATIVE_POWER
from garray._kernels.source import Source
from garray._record.program import INT64, Program, Value
from garray.backend import Apply, Constant, Node, Scalar, Statement

BOOL, DOUBLE = np.dtype(bool), np.dtype(np.float64)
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
_PINNED = ("add", "subtract", "multiply", "floor_divide", "negative")


class Refusal(Exception):
    def __init__(self, problem: str, kind: type[Exception] = TypeError) -> None:
        self.problem, self.kind = problem, kind


class Fault(NamedTuple):
    """An error that only running can find."""

    kind: type[Exception]
    problem: str
    source: Source
    line: int


@dataclass(frozen=True, eq=False)
class Number:
    """A value in a kernel. Its kind is a dtype, or the type of a Python number, which yields to any dtype."""

    kind: Kind
    value: Value | None
    literal: Any = None
    """A number in the source has no value until it is known which dtype it is wanted in."""
    pin: Callable[[], int] | None = None
    """Of an integer that is known at the call, such as a length: gives it, and ties the translation to that value."""

    @property
    def can_be_pinned(self) -> bool:
        return self.pin is not None or type(self.literal) is int

    def pinned(self) -> int:
        return self.pin() if self.pin else int(self.literal)


def kind_of(value: object) -> Kind | None:
    return bool if isinstance(value, bool) else scalar_kind(value)


def literal(number: Any) -> Number:
    return Number(next(kind for kind in _PYTHON if isinstance(number, kind)), None, number)


def is_python(kind: Kind) -> bool:
    return not isinstance(kind, np.dtype)


def letter(kind: Kind) -> str:
    return np.dtype(kind).kind


class Builder(Program):
    """A `Program` whose nodes become statements, in nested blocks."""

    def __init__(self, source: Source, real: DType) -> None:
        super().__init__(source.name, ())
        self.real = real
        """The dtype of Python's floats."""
        self.variables: list[DType] = []
        self.scalars: list[DType] = []
        self.faults: dict[Fault, int] = {}
        """The scalar that holds each one's code."""
        self.statements: list[Statement] = []
        self.line = source.tree.lineno
        """In the kernel itself. Within a helper it is the line of the call."""
        self.place = source, self.line
        """The function and the line that a fault names."""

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

    def overwrite(self, variable: Value, value: Value) -> None:
        self.emit("copy", value, target=variable.number)

    def copy(self, value: Value) -> Value:
        """A new variable, which may be overwritten, and read outside the present block."""
        return self.define(value.dtype, "copy", value)

    def held(self, number: Number) -> Number:
        return replace(number, value=number.value and self.copy(number.value))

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
        outer, self.statements = self.statements, []
        yield self.statements
        self.statements = outer

    def unless(self, ok: Value, op: str, **fields: Any) -> None:
        self.emit("if", ~ok, body=(Statement(op, line=self.line, **fields),))

    def code(self, kind: type[Exception], problem: str) -> int:
        fault = Fault(kind, problem, *self.place)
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

    def join(self, *kinds: Kind) -> Kind:
        """The kind that holds all of these."""
        if all(map(is_python, kinds)):
            return max(kinds, key=_PYTHON.index)
        if self.real == DOUBLE:
            return np.result_type(*(kind if isinstance(kind, np.dtype) else kind(0) for kind in kinds))
        return promote(*(BOOL if kind is bool else kind for kind in kinds))

    def cast(self, number: Number, kind: Kind) -> Number:
        return Number(kind, self.convert(number, kind, checked=False))

    def typed(self, number: Number) -> Number:
        """As NumPy's scalar, which no longer yields to other dtypes."""
        return self.cast(number, self.dtype_of(number.kind))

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
            common = self.join(*kinds, bool if name.startswith("bitwise") else least)
            kinds = [self.dtype_of(common)] * len(kinds)
        first, *others = map(self.convert, operands, self.loop_for(name, kinds))
        if exponent in _FIXED_POWERS and (first.dtype.kind in "fc" or exponent >= 0):
            result = _FIXED_POWERS[exponent].compute(first)
        else:
            if name == "power" and first.dtype.kind == "i":
                self.require(others[0] >= 0, ValueError, _NEGATIVE_POWER.rstrip("."))
            result = first if name == "absolute" and first.dtype == BOOL else first.apply(name, *others)
        kind = _PYTHON["bifc".index(result.dtype.kind)] if python else result.dtype
        if kind is int and name in _PINNED and all(operand.can_be_pinned for operand in operands):
            return Number(int, result, pin=functools.partial(_pinned_result, name, operands))
        return Number(kind, result)

    def loop_for(self, name: str, kinds: Sequence[Kind], signature: Signature | None = None) -> Sequence[DType]:
        """The dtypes that a ufunc takes its operands in. Integers become doubles only in a kernel that has doubles."""
        ufunc, kinds = getattr(np, name), [BOOL if kind is bool else kind for kind in kinds]
        try:
            loop = (signature or loops_of(ufunc))(kinds, None)
        except TypeError:
            raise Refusal(f"{name} does not take {' and '.join(str(self.dtype_of(k)) for k in kinds)}") from None
        if self.real != DOUBLE or not any(dtype.char in "fF" for dtype in loop):
            return loop
        numpys = ufunc.resolve_dtypes((*kinds, None))
        return [wide if wide.kind == dtype.kind else dtype for dtype, wide in zip(loop, numpys)]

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
        yields = number.kind is not bool and not is_python(other) and (number.kind is int or letter(other) in "fc")
        return number.kind if yields else self.dtype_of(number.kind)

    def extreme(self, name: str, numbers: Sequence[Number]) -> Number:
        """Python's `min` or `max`, which keep the first of two unless the second beats it."""

        def of_two(a: Number, b: Number) -> Number:
            kind = self.join(a.kind, b.kind)
            beaten = self.truth(self.compare("less" if name == "min" else "greater", b, a))
            # The loser need not fit the result's dtype.
            for number, wins in ((a, ~beaten), (b, beaten)):
                if number.kind is int and number.value and letter(kind) in "iu" and not is_python(kind):
                    self.convert(Number(int, wins.where(number.value, 0)), kind)
            return Number(kind, beaten.where(self.convert(b, kind, False), self.convert(a, kind, False)))

        return functools.reduce(of_two, numbers)


def _pinned_result(name: str, operands: Sequence[Number]) -> int:
    with np.errstate(all="ignore"):
        return int(getattr(np, name)(*(operand.pinned() for operand in operands)))
