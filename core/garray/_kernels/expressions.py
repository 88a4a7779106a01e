"""Translate a kernel's expressions."""

from __future__ import annotations

import ast
import contextlib
import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from garray._array.dtypes import DType, Kind, as_dtype, scalar_kind
from garray._kernels.numbers import BOOL, Builder, Number, Refusal, is_python, join, letter, literal
from garray._kernels.source import Source
from garray._record.program import INT64, Value
from garray.backend import DTYPES, SCALAR_OPS

OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.Pow: "power",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.LShift: "left_shift",
    ast.RShift: "right_shift",
    ast.BitAnd: "bitwise_and",
    ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor",
    ast.USub: "negative",
    ast.Invert: "invert",
}
_COMPARISONS: dict[type, str] = {
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
}
_MATH = {
    **{name: name for name in SCALAR_OPS if hasattr(math, name) and name not in ("gcd", "remainder")},
    **{f"a{name[3:]}": name for name in SCALAR_OPS if name.startswith("arc")},
    "fabs": "absolute",
    "pow": "power",
}
_FUNCTIONS = {getattr(math, name): op for name, op in _MATH.items()} | {round: "rint"}
_TYPES = (bool, int, float, complex, *(dtype.type for dtype in DTYPES))


class ArrayType(NamedTuple):
    dtype: DType
    rank: int


@dataclass
class Knowledge:
    """What a pass over the function finds that the code before it needed. Passes repeat until one learns nothing."""

    real: DType
    kinds: dict[Hashable, Kind] = field(default_factory=dict)
    """Of each local, and each expression that takes a branch."""
    annotated: set[str] = field(default_factory=set)
    doubtful: set[str] = field(default_factory=set)
    """The locals that may be read before they are set."""
    written: set[str] = field(default_factory=set)
    captured: dict[str, Kind] = field(default_factory=dict)
    """The numbers from outside the function. They are read at each call, like arguments."""


def kind_of(value: object) -> Kind | None:
    return bool if isinstance(value, bool) else scalar_kind(value)


class Expressions:
    def __init__(self, source: Source, types: Mapping[str, ArrayType | Kind], known: Knowledge) -> None:
        self.source, self.known, self.out = source, known, Builder(source.name, known.real)
        arrays = {name: found for name, found in types.items() if isinstance(found, ArrayType)}
        self.arrays = {name: arrays[name] for name in sorted(arrays, key=lambda name: name not in known.written)}
        """Those that are written come first."""
        self.index: list[Number] = []
        self.captured: dict[str, Number] = {}
        self.slots: dict[Hashable, Value] = {}
        self.bound: set[str] = set()
        """The locals that are certainly set at this point."""

    @contextlib.contextmanager
    def at(self, node: Any) -> Iterator[None]:
        line, self.out.line = self.out.line, node.lineno
        try:
            yield
        except Refusal as refusal:
            raise self.source.error(node, refusal.problem, refusal.kind) from None
        self.out.line = line

    # Variables

    def slot(self, key: Hashable, kind: Kind) -> Value:
        dtype = self.out.dtype_of(kind)
        if key not in self.slots or self.slots[key].dtype != dtype:  # it changes only in a pass that is not the last
            self.slots[key] = self.out.variable(dtype)
        return self.slots[key]

    def set(self, key: Hashable, number: Number) -> None:
        kinds = self.known.kinds
        if key not in self.known.annotated:
            kinds[key] = join(kinds[key], number.kind) if key in kinds else number.kind
        self.out.emit("copy", self.out.convert(number, kinds[key]), target=self.slot(key, kinds[key]).number)

    def get(self, key: Hashable) -> Number:
        kind = self.known.kinds[key]
        return Number(kind, self.slot(key, kind))

    def _name(self, name: str) -> Number:
        if name in self.source.assigned or name in self.source.parameters:
            if name not in self.known.kinds:
                raise Refusal(f"`{name}` is read above the first line that sets it", UnboundLocalError)
            if name not in self.bound:
                self.known.doubtful.add(name)
                self.out.require(self.slot((name, "set"), BOOL), UnboundLocalError, f"`{name}` has not been set")
            return self.get(name)
        kind = kind_of(self.outer(ast.Name(name)))
        if kind is None:
            raise Refusal(f"`{name}` is not a number; an array must be passed as an argument")
        self.known.captured[name] = kind
        return self.captured.get(name) or Number(kind, self.out.variable(self.out.dtype_of(kind)))

    def outer(self, node: ast.expr) -> Any:
        """What a name from outside the function, or a module's attribute, stands for. None for anything else."""
        source = self.source
        try:
            if isinstance(node, ast.Name) and node.id not in (*source.assigned, *source.parameters, source.index):
                return source.outer(node.id)
            if isinstance(node, ast.Attribute) and isinstance(module := self.outer(node.value), ModuleType):
                return getattr(module, node.attr)
        except (KeyError, AttributeError):
            raise Refusal(f"`{ast.unparse(node)}` is not defined", NameError) from None
        return None

    def named_type(self, node: ast.expr) -> Kind | None:
        found = self.outer(node)
        if not any(found is kind for kind in _TYPES):
            return None
        if found in (np.float64, np.complex128):
            self.known.real = np.dtype(np.float64)
        return as_dtype(found) if issubclass(found, np.generic) else found

    # Arrays and tuples

    def array(self, node: ast.expr) -> str | None:
        return node.id if isinstance(node, ast.Name) and node.id in self.arrays else None

    def place(self, node: ast.expr, subscripts: Sequence[Number]) -> tuple[list[Value], dict[str, int]]:
        """An element's subscripts, and the other fields of a statement that touches it."""
        name = self.array(node)
        if name is None:
            raise Refusal(f"`{ast.unparse(node)}` is not one of the kernel's arrays")
        rank = self.arrays[name].rank
        if len(subscripts) != rank:
            raise Refusal(f"`{name}` is {rank}-d, so it takes {rank} indices, not {len(subscripts)}", IndexError)
        code = self.out.code(IndexError, f"an index is out of bounds for `{name}`")
        return [*map(self.out.subscript, subscripts)], {"array": [*self.arrays].index(name), "value": code}

    def load(self, node: ast.expr, subscripts: Sequence[Number]) -> Number:
        indices, fields = self.place(node, subscripts)
        dtype = self.arrays[ast.unparse(node)].dtype
        return Number(dtype, self.out.define(dtype, "load", *indices, **fields))

    def _shape(self, name: str) -> list[Number]:
        array, axes = [*self.arrays].index(name), range(self.arrays[name].rank)
        return [Number(int, self.out.define(INT64, "size", array=array, value=axis)) for axis in axes]

    def tuple_of(self, node: ast.expr) -> list[Number] | None:
        match node:
            case ast.Tuple(elts=items):
                return [*map(self.number, items)]
            case ast.Name(id=self.source.index):
                return self.index
            case ast.Attribute(value=value, attr="shape") if name := self.array(value):
                return self._shape(name)
        return None

    def subscripts(self, node: ast.expr) -> list[Number]:
        items = self.tuple_of(node)
        return [self.number(node)] if items is None else items

    # Numbers

    def number(self, node: ast.expr) -> Number:
        with self.at(node):
            return self._number(node)

    def _number(self, node: ast.expr) -> Number:
        out = self.out
        match node:
            case ast.Constant(value=int() | float() | complex() as value):
                return literal(value)
            case ast.Name(id=self.source.index):
                if len(self.index) != 1:
                    raise Refusal(f"`{node.id}` is a tuple of {len(self.index)} indices, not a number")
                return self.index[0]
            case ast.Name(id=name):
                return self.load(node, ()) if name in self.arrays else self._name(name)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATORS:
                return out.operate(OPERATORS[type(op)], self.number(left), self.number(right))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return Number(bool, ~self.test(operand))
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self.number(operand)
            case ast.UnaryOp(op=op, operand=operand):
                return out.operate(OPERATORS[type(op)], self.number(operand))
            case ast.BoolOp(op=op, values=values):
                return self._either(node, isinstance(op, ast.And), self.number, values)
            case ast.Compare() if all(type(op) in _COMPARISONS for op in node.ops):
                return self._comparison(node)
            case ast.IfExp(test=test, body=body, orelse=orelse):
                condition = self.test(test)
                with out.block() as chosen:
                    self.set(node, self.number(body))
                with out.block() as otherwise:
                    self.set(node, self.number(orelse))
                out.emit("if", condition, body=tuple(chosen), otherwise=tuple(otherwise))
                return self.get(node)
            case ast.Subscript(value=value, slice=key):
                items = self.tuple_of(value)
                if items is None:
                    return self.load(value, self.subscripts(key))
                place = self.number(key).literal
                if not isinstance(place, int) or not -len(items) <= place < len(items):
                    raise Refusal(f"a tuple of {len(items)} takes a literal index within its range", IndexError)
                return items[place]
            case ast.Attribute():
                return self._attribute(node)
            case ast.Call(keywords=[]):
                return self._call(node)
        raise Refusal(f"`{ast.unparse(node)}` is not a number in the subset that kernels take", SyntaxError)

    def test(self, node: ast.expr) -> Value:
        """The truth of an expression. The operands of `and` and `or` then need no common dtype."""
        if not isinstance(node, ast.BoolOp):
            return self.out.truth(self.number(node))
        both = isinstance(node.op, ast.And)
        return self.out.truth(self._either(node, both, lambda part: Number(bool, self.test(part)), node.values))

    def _either(self, key: ast.expr, both: bool, evaluate: Callable[[Any], Number], parts: Sequence[Any]) -> Number:
        """`and` or `or`, which evaluates no more parts than it must."""
        first = evaluate(parts[0])
        self.set(key, first)
        if parts[1:]:
            truth = self.out.truth(first)
            with self.out.block() as rest:
                self._either(key, both, evaluate, parts[1:])
            self.out.emit("if", truth if both else ~truth, body=tuple(rest))
        return self.get(key)

    def _comparison(self, node: ast.Compare) -> Number:
        operands = [self.number(node.left)]

        def link(place: int) -> Number:
            operands.append(self.number(node.comparators[place]))
            return self.out.compare(_COMPARISONS[type(node.ops[place])], *operands[-2:])

        return self._either(node, True, link, range(len(node.ops))) if node.ops[1:] else link(0)

    def _attribute(self, node: ast.Attribute) -> Number:
        name, module = self.array(node.value), self.outer(node.value)
        if name and node.attr == "ndim":
            return literal(self.arrays[name].rank)
        if name and node.attr == "size":
            size = literal(1)
            for length in self._shape(name):
                size = self.out.operate("multiply", size, length)
            return size
        constant = isinstance(module, ModuleType) and module.__name__ in ("math", "numpy", "garray")
        if constant and isinstance(found := self.outer(node), float):
            return literal(found)
        if node.attr not in ("real", "imag"):
            raise Refusal(f"`{ast.unparse(node)}` is not a number in the subset that kernels take", SyntaxError)
        whole = self.number(node.value)
        if letter(whole.kind) != "c":
            return whole if node.attr == "real" else Number(whole.kind, self.out.convert(literal(0), whole.kind))
        part = self.out.convert(whole, whole.kind).apply(node.attr)
        return Number(float if is_python(whole.kind) else part.dtype, part)

    def _call(self, node: ast.Call) -> Number:
        out, function, kind = self.out, self.outer(node.func), self.named_type(node.func)
        op = next((op for known, op in _FUNCTIONS.items() if known is function), None)
        if function is len and len(node.args) == 1:
            if (items := self.tuple_of(node.args[0])) is not None:
                return literal(len(items))
            if (name := self.array(node.args[0])) and self.arrays[name].rank:
                return self._shape(name)[0]
        elif kind is not None or op or function is abs or function is min or function is max:
            numbers = [*map(self.number, node.args)]
            if op and len(numbers) == SCALAR_OPS[op].arity:
                return self._mathematics(op, numbers)
            if kind is not None and len(numbers) == 1:
                return Number(kind, out.convert(numbers[0], kind, checked=False))
            if kind is complex and len(numbers) == 2:
                return Number(complex, out.apply("complex", *(out.convert(part, float) for part in numbers)))
            if function is abs and len(numbers) == 1:
                return out.operate("absolute", *numbers)
            if function in (min, max) and len(numbers) > 1:
                return out.extreme(function.__name__, numbers)
            raise Refusal(f"in a kernel, `{ast.unparse(node.func)}` does not take {len(numbers)} arguments")
        raise Refusal(
            f"a kernel cannot call `{ast.unparse(node.func)}` here; "
            "it has most of `math`, and abs, min, max, round, len and the number types",
            SyntaxError,
        )

    def _mathematics(self, op: str, numbers: Sequence[Number]) -> Number:
        """As in Python, these take any real number, and give a Python number."""
        rounds = op in ("floor", "ceil", "trunc", "rint")
        if rounds and letter(numbers[0].kind) in "biu":
            return Number(int, self.out.convert(numbers[0], int))
        result = self.out.apply(op, *(self.out.convert(number, float) for number in numbers))
        return Number(int, result.astype(INT64)) if rounds else Number(bool if result.dtype == BOOL else float, result)
