"""Translate a kernel's statements, for arguments of given types, to a `Procedure`."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from garray._array.dtypes import Kind, default_float
from garray._kernels.expressions import OPERATORS, ArrayType, Expressions, Knowledge
from garray._kernels.numbers import BOOL, Fault, Number, Refusal, letter, literal
from garray._kernels.source import Source, is_debugging
from garray._record.program import INT64
from garray.backend import Procedure, Statement


def atomic_add(array: Any, index: Any, value: Any) -> None:
    """In a kernel, `array[index] += value` where other indices may be adding to the same element."""
    raise TypeError("atomic_add works only inside a kernel. On whole arrays, use garray.add.at(array, index, value).")


@dataclass(frozen=True, eq=False)
class Translation:
    """A procedure, and what the names in the source have become."""

    source: Source
    procedure: Procedure
    arrays: tuple[str, ...]
    outputs: int
    """How many of the arrays, from the first, are written."""
    numbers: tuple[str, ...]
    """The parameters that are the first scalars. `captured` are the next, and the codes of `faults` the rest."""
    captured: Mapping[str, Kind]
    faults: tuple[Fault, ...]
    names: Mapping[int, str]
    """Of the variables that are the user's locals."""


def translate(source: Source, rank: int, types: Mapping[str, ArrayType | Kind], debugging: bool) -> Translation:
    """With `debugging`, `print` and its kin become statements with the op `python`, which no device is given."""
    dtypes = [found.dtype if isinstance(found, ArrayType) else found for found in types.values()]
    doubles = any(isinstance(dtype, np.dtype) and dtype in (np.float64, np.complex128) for dtype in dtypes)
    known = Knowledge(np.dtype(np.float64) if doubles else default_float())
    while True:
        before = _summary(known)
        translation = _Translator(source, types, known, debugging).run(rank, types)
        if _summary(known) == before:
            return translation


def _summary(known: Knowledge) -> object:
    kinds = [*map(repr, known.kinds.values())]  # a dtype compares equal to the Python type that it resembles
    return known.real, kinds, len(known.annotated), len(known.doubtful), len(known.written), len(known.captured)


class _Translator(Expressions):
    def __init__(
        self, source: Source, types: Mapping[str, ArrayType | Kind], known: Knowledge, debugging: bool
    ) -> None:
        super().__init__(source, types, known)
        self.debugging = debugging

    def run(self, rank: int, types: Mapping[str, ArrayType | Kind]) -> Translation:
        out, known = self.out, self.known
        numbers = {name: kind for name, kind in types.items() if not isinstance(kind, ArrayType)}
        with self.at(self.source.tree):
            self.index = [Number(int, out.define(INT64, "index", value=axis)) for axis in range(rank)]
            given = {name: Number(kind, out.scalar(out.dtype_of(kind))) for name, kind in numbers.items()}
            self.captured = {
                name: Number(kind, out.scalar(out.dtype_of(kind))) for name, kind in known.captured.items()
            }
            for name in sorted(known.doubtful):
                self.set((name, "set"), literal(False))
            for name, number in given.items():
                self._bind(name, number)
        body = self._block(self.source.tree.body)
        procedure = Procedure(tuple(out.variables), tuple(out.scalars), (*out.statements, *body))
        names = {slot.number: key for key, slot in self.slots.items() if isinstance(key, str)}
        arrays, outputs = tuple(self.arrays), len(known.written)
        return Translation(self.source, procedure, arrays, outputs, (*numbers,), known.captured, (*out.faults,), names)

    def _block(self, nodes: Sequence[ast.stmt]) -> tuple[Statement, ...]:
        with self.out.block() as statements:
            for node in nodes:
                with self.at(node):
                    self._statement(node)
        return tuple(statements)

    def _statement(self, node: ast.stmt) -> None:
        out = self.out
        match node:
            case ast.Pass() | ast.Expr(value=ast.Constant()):
                pass
            case ast.Expr() if is_debugging(node):
                if self.debugging:
                    out.emit("python", value=ast.unparse(node))
            case ast.Expr(value=ast.Call(func=function, args=args, keywords=[])) if self.outer(function) is atomic_add:
                if len(args) != 3:
                    raise Refusal("atomic_add takes an array, an index and a number")
                self._write("atomic_add", args[0], self.subscripts(args[1]), self.number(args[2]))
            case ast.Expr(value=value):
                self.number(value)
            case ast.Assign(targets=targets, value=value):
                self._assign(targets, value)
            case ast.AugAssign(op=op) if type(op) in OPERATORS:
                self._update(node)
            case ast.AnnAssign(target=ast.Name(id=name)):
                self._annotate(name, node.annotation)
                if node.value:
                    self._bind(name, self.number(node.value))
            case ast.If():
                self._branch(node)
            case ast.For(orelse=[]):
                self._count(node)
            case ast.While(orelse=[]):
                with out.block() as head:
                    out.unless(self.test(node.test), "break")
                before = set(self.bound)
                out.emit("loop", body=(*head, *self._block(node.body)))
                self.bound = before
            case ast.Break() | ast.Continue() | ast.Return(value=None | ast.Constant(value=None)):
                out.emit(type(node).__name__.lower())
                self.bound |= self.source.assigned  # nothing is read on the way on from here
            case ast.Return():
                raise Refusal("a kernel returns nothing; write the result to an array", SyntaxError)
            case ast.For() | ast.While():
                raise Refusal("a loop in a kernel cannot have an `else`", SyntaxError)
            case _:
                raise Refusal(f"`{ast.unparse(node)}` is not in the subset that kernels take", SyntaxError)

    # Assignment

    def _assign(self, targets: Sequence[ast.expr], value: ast.expr) -> None:
        unpacks = any(isinstance(target, ast.Tuple) for target in targets)
        numbers = self.tuple_of(value) if unpacks else [self.number(value)]
        if numbers is None:
            raise Refusal(f"`{ast.unparse(value)}` cannot be unpacked")
        if unpacks:  # as in `a, b = b, a`
            numbers = [n._replace(value=n.value and self.out.define(n.value.dtype, "copy", n.value)) for n in numbers]
        for target in targets:
            places = target.elts if isinstance(target, ast.Tuple) else [target]
            if len(places) != len(numbers):
                raise Refusal(f"cannot unpack {len(numbers)} values into {len(places)}", ValueError)
            for place, number in zip(places, numbers):
                if isinstance(place, ast.Subscript):
                    self._write("store", place.value, self.subscripts(place.slice), number)
                else:
                    self._bind(self._local(place), number)

    def _update(self, node: ast.AugAssign) -> None:
        op, target = OPERATORS[type(node.op)], node.target
        if isinstance(target, ast.Subscript):
            subscripts = self.subscripts(target.slice)
            result = self.out.operate(op, self.load(target.value, subscripts), self.number(node.value))
            self._write("store", target.value, subscripts, result)
        else:
            self._bind(self._local(target), self.out.operate(op, self.number(target), self.number(node.value)))

    def _local(self, node: ast.expr) -> str:
        if not isinstance(node, ast.Name):
            raise Refusal(f"a kernel cannot assign to `{ast.unparse(node)}`", SyntaxError)
        return node.id

    def _bind(self, name: str, number: Number) -> None:
        if name in self.arrays or name == self.source.index:
            raise Refusal(f"`{name}` cannot be rebound; only numbers and the elements of arrays can", SyntaxError)
        self.set(name, number)
        self.bound.add(name)
        if name in self.known.doubtful:
            self.set((name, "set"), literal(True))

    def _annotate(self, name: str, annotation: ast.expr) -> None:
        kind, known = self.named_type(annotation), self.known
        if kind is None:
            raise Refusal(f"`{ast.unparse(annotation)}` is not a number type, such as int, float or np.int32")
        if name in known.annotated and repr(known.kinds[name]) != repr(kind):
            raise Refusal(f"`{name}` is annotated with two types")
        known.kinds[name] = kind
        known.annotated.add(name)

    def _write(self, op: str, array: ast.expr, subscripts: Sequence[Number], number: Number) -> None:
        indices, fields = self.place(array, subscripts)
        name = ast.unparse(array)
        dtype = self.arrays[name].dtype
        if op == "atomic_add" and (dtype in (BOOL, np.float16) or (dtype.kind in "iu" and letter(number.kind) == "f")):
            raise Refusal(f"atomic_add cannot add a {self.out.dtype_of(number.kind)} to an array of {dtype}")
        self.known.written.add(name)
        self.out.emit(op, self.out.convert(number, dtype), *indices, **fields)

    # Control

    def _branch(self, node: ast.If) -> None:
        condition, before = self.test(node.test), set(self.bound)
        body = self._block(node.body)
        after_body, self.bound = self.bound, before
        self.out.emit("if", condition, body=body, otherwise=self._block(node.orelse))
        self.bound &= after_body

    def _count(self, node: ast.For) -> None:
        out, call = self.out, node.iter
        if (
            not (isinstance(call, ast.Call) and self.outer(call.func) is range and 1 <= len(call.args) <= 3)
            or call.keywords
        ):
            raise Refusal("a `for` in a kernel runs over a `range`", SyntaxError)
        bounds = [*map(self.number, call.args)]
        start, stop, step = [literal(0), *bounds, literal(1)] if len(bounds) == 1 else [*bounds, literal(1)][:3]
        # A GPU takes two instructions for each on 64 bits.
        narrow = step.literal in (1, -1) and _fits_int32(start) and _fits_int32(stop)
        dtype: Any = np.dtype(np.int32) if narrow else INT64
        counter, end, stride = (out.define(dtype, "copy", out.subscript(n).astype(dtype)) for n in (start, stop, step))
        if not step.literal:
            out.require(stride.apply("not_equal", 0), ValueError, "the step of a range must not be zero")
        before = set(self.bound)
        with out.block() as head:
            if step.literal:
                out.unless(counter < end if step.literal > 0 else counter > end, "break")
            else:
                out.unless((stride > 0).where(counter < end, counter > end), "break")
            self._bind(self._local(node.target), Number(int, counter.astype(INT64)))
            out.emit("copy", counter + stride, target=counter.number)
        out.emit("loop", body=(*head, *self._block(node.body)))
        self.bound = before


def _fits_int32(number: Number) -> bool:
    return abs(number.literal) < 2**31 if number.value is None else np.can_cast(number.value.dtype, np.int32)
