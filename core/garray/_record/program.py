"""Build the form of an instruction from scalar operations."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from garray._plan.form import Access, Form, Shape, Strides
from garray._record.layout import Layout
from garray._record.recipes import Recipe, recipe_of
from garray.backend import (
    SCALAR_OPS,
    Apply,
    Check,
    Constant,
    Effect,
    Fold,
    Gather,
    Index,
    Load,
    Node,
    Scalar,
    Scatter,
    Search,
    Store,
)

INT64 = np.dtype(np.int64)
_HALF, _SINGLE = np.dtype(np.float16), np.dtype(np.float32)


class Value:
    """One element's worth of a `Program`. Operators take another value of the same dtype, or a constant."""

    __slots__ = ("dtype", "number", "program")

    def __init__(self, program: Program, number: int, dtype: np.dtype[Any]) -> None:
        self.program, self.number, self.dtype = program, number, dtype

    def apply(self, op: str, *others: Value | float) -> Value:
        return self.program.apply(op, self, *others)

    def astype(self, dtype: DTypeLike) -> Value:
        target = np.dtype(dtype)
        return self if target == self.dtype else self.program.add(Apply(target, "cast", (self.number,)))

    def where(self, chosen: Value | float, otherwise: Value | float) -> Value:
        """`chosen` where this bool is true."""
        a, b = self.program.alike(chosen, otherwise)
        return self.program.add(Apply(a.dtype, "where", (self.number, a.number, b.number)))

    def __add__(self, other: Value | float) -> Value:
        return self.apply("add", other)

    def __sub__(self, other: Value | float) -> Value:
        return self.apply("subtract", other)

    def __rsub__(self, other: float) -> Value:
        return self.program.apply("subtract", other, self)

    def __mul__(self, other: Value | float) -> Value:
        return self.apply("multiply", other)

    def __truediv__(self, other: Value | float) -> Value:
        return self.apply("divide", other)

    def __rtruediv__(self, other: float) -> Value:
        return self.program.apply("divide", other, self)

    def __neg__(self) -> Value:
        return self.apply("negative")

    def __and__(self, other: Value | int) -> Value:
        return self.apply("bitwise_and", other)

    def __or__(self, other: Value | int) -> Value:
        return self.apply("bitwise_or", other)

    def __invert__(self) -> Value:
        return self.apply("invert")

    def __lt__(self, other: Value | float) -> Value:
        return self.apply("less", other)

    def __le__(self, other: Value | float) -> Value:
        return self.apply("less_equal", other)

    def __gt__(self, other: Value | float) -> Value:
        return self.program.apply("less", other, self)

    def __ge__(self, other: Value | float) -> Value:
        return self.program.apply("less_equal", other, self)


class Program:
    """Inputs and scalars are numbered in the order that they are asked for, which the instruction must follow."""

    def __init__(self, name: str, shape: Shape) -> None:
        self.name, self.shape = name, shape
        self._nodes: list[Node] = []
        self._inputs: list[Access] = []
        self._counters: list[Access] = []
        self._checks: list[Effect] = []
        self._scalars = 0

    def add(self, node: Node) -> Value:
        self._nodes.append(node)
        return Value(self, len(self._nodes) - 1, node.dtype)

    def load(self, layout: Layout) -> Value:
        """The next input, broadcast to the program's shape."""
        return self.walk(layout.dtype, layout.strides_in(self.shape))

    def walk(self, dtype: np.dtype[Any], strides: Strides) -> Value:
        """The next input, with explicit strides."""
        return self.add(Load(dtype, self._input(dtype, strides, scattered=False)))

    def gather(self, dtype: np.dtype[Any], strides: Strides, jump: Value, valid: Value) -> Value:
        return self.add(Gather(dtype, self._input(dtype, strides, scattered=True), (jump.number, valid.number)))

    def gather_again(self, earlier: Value, jump: Value, valid: Value) -> Value:
        """Another element of the input that `earlier` was gathered from."""
        node = self._nodes[earlier.number]
        assert isinstance(node, Gather)
        return self.add(Gather(node.dtype, node.operand, (jump.number, valid.number)))

    def search(self, side: Literal["left", "right"], value: Value, jump: Value, count: Value) -> Value:
        operand = self._input(value.dtype, (0,) * len(self.shape), scattered=True)
        return self.add(Search(INT64, operand, side, (value.number, jump.number, count.number)))

    def counter(self, strides: Strides) -> Value:
        self._counters.append(Access(INT64, self._moving(strides)))
        return self.add(Index(INT64, -len(self._counters)))

    def scalar(self, dtype: DTypeLike) -> Value:
        """The next scalar. A float16 travels as the float32 of the same value."""
        self._scalars += 1
        return self.add(Scalar(_computed_in(np.dtype(dtype)), self._scalars - 1)).astype(dtype)

    def constant(self, value: float, dtype: DTypeLike) -> Value:
        """A number compiled into the kernel, rounded to `dtype`. Not NaN or -0.0."""
        exact = np.array(value, dtype).real.item()
        return self.add(Constant(_computed_in(np.dtype(dtype)), exact)).astype(dtype)

    def alike(self, *args: Value | float) -> list[Value]:
        """The arguments as values, with numbers made constants of the others' dtype."""
        (dtype,) = {arg.dtype for arg in args if isinstance(arg, Value)}
        return [arg if isinstance(arg, Value) else self.constant(arg, dtype) for arg in args]

    def apply(self, name: str, *args: Value | float) -> Value:
        """An op of the scalar table. float16 is computed in float32 and rounded, as NumPy does."""
        op, values = SCALAR_OPS[name], self.alike(*args)
        dtype = _computed_in(values[0].dtype)
        if dtype.kind not in op.kinds:
            raise TypeError(f"{self.name} does not support {values[0].dtype}")
        result = self.add(Apply(op.result_dtype(dtype), name, tuple(v.astype(dtype).number for v in values)))
        return result.astype(op.result_dtype(values[0].dtype))

    def fold(self, op: Any, value: Value) -> Value:
        return self.add(Fold(INT64 if op.startswith("arg") else value.dtype, op, (value.number,)))

    def check(self, ok: Value) -> None:
        """Flag a fault where `ok` is false. Takes the next scalar as the fault's code."""
        self._checks.append(Check(0, (ok.number, self.scalar(np.int32).number)))

    def store(self, value: Value, layout: Layout, whole: bool = True) -> Recipe:
        """Finish as a map into `layout`."""
        out = Access(layout.dtype, layout.strides_in(self.shape))
        return self._finish(out, Store(0, (value.astype(layout.dtype).number,)), layout, whole=whole)

    def reduce(self, folded: Value, layout: Layout, strides: Strides, axes: tuple[int, ...]) -> Recipe:
        """Finish as a reduction over `axes` into `layout`, which `strides` walk."""
        return self._finish(
            Access(layout.dtype, self._moving(strides)), Store(0, (folded.number,)), layout, reduced=axes
        )

    def scatter(self, op: Any, layout: Layout, strides: Strides, value: Value, jump: Value, valid: Value) -> Recipe:
        """Finish as a scatter into `layout`."""
        effect = Scatter(0, op, (value.astype(layout.dtype).number, jump.number, valid.number))
        return self._finish(Access(layout.dtype, self._moving(strides), True), effect, layout, whole=False)

    def _moving(self, strides: Strides) -> Strides:
        return tuple(stride if n != 1 else 0 for n, stride in zip(self.shape, strides, strict=True))

    def _input(self, dtype: np.dtype[Any], strides: Strides, scattered: bool) -> int:
        self._inputs.append(Access(dtype, self._moving(strides), scattered))
        return len(self._inputs)

    def _finish(self, out: Access, effect: Effect, layout: Layout, **facts: Any) -> Recipe:
        arrays = 1 + len(self._inputs)
        nodes = [Index(INT64, arrays - 1 - n.operand) if isinstance(n, Index) else n for n in self._nodes]
        live, effects = _prune(nodes, [effect, *self._checks])
        accesses = (out, *self._inputs, *self._counters)
        return recipe_of(Form(self.name, self.shape, accesses, arrays, live, effects, **facts), layout)


def require_writeable(layout: Layout) -> None:
    if layout.is_scalar:
        raise TypeError("this 0-d array stands for a NumPy scalar, so it cannot be written; use garray.array(x)")
    if not layout.writeable:
        raise ValueError("assignment destination is read-only")


def _computed_in(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return _SINGLE if dtype == _HALF else dtype


def _prune(nodes: Sequence[Node], effects: Sequence[Effect]) -> tuple[tuple[Node, ...], tuple[Effect, ...]]:
    used = {arg for effect in effects for arg in effect.args}
    for number in reversed(range(len(nodes))):
        if number in used:
            used.update(nodes[number].args)
    renumbered = {old: new for new, old in enumerate(sorted(used))}

    def moved(step: Any) -> Any:
        return dataclasses.replace(step, args=tuple(renumbered[arg] for arg in step.args)) if step.args else step

    return tuple(moved(nodes[old]) for old in renumbered), tuple(map(moved, effects))
