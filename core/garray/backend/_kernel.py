"""Kernels as plain data: a straight-line scalar program, run at every index of a space.

A `Kernel` holds no size, stride, offset or scalar value, so one compilation serves them all. Sizes and
strides come in a `Geometry`; buffers, offsets and scalars come with each launch. A node names its
arguments by their places in `Kernel.nodes`, which are always earlier than its own.

An operand's *position* at index `i` is `offset + sum(i[axis] * strides[axis])`, counted in elements of
the operand's dtype from the start of its buffer.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np


@dataclass(frozen=True, slots=True)
class Operand:
    """A strided walk through one of the launch's buffers, or, with no buffer, a counter for `Index`."""

    buffer: int | None
    dtype: np.dtype[Any]


@dataclass(frozen=True, slots=True)
class Load:
    """The element at the operand's position plus `shift`, as it was before the kernel began."""

    dtype: np.dtype[Any]
    operand: int
    shift: int = 0
    args: ClassVar[tuple[int, ...]] = ()


@dataclass(frozen=True, slots=True)
class Index:
    """The operand's position itself, as int64."""

    dtype: np.dtype[Any]
    operand: int
    args: ClassVar[tuple[int, ...]] = ()


@dataclass(frozen=True, slots=True)
class Scalar:
    """One of the launch's scalars: a Python bool, int, float or complex within the range of `dtype`."""

    dtype: np.dtype[Any]
    number: int
    args: ClassVar[tuple[int, ...]] = ()


@dataclass(frozen=True, slots=True)
class Constant:
    """A real number that `dtype` holds exactly; it may be infinite, but is never NaN or -0.0."""

    dtype: np.dtype[Any]
    value: int | float
    args: ClassVar[tuple[int, ...]] = ()


@dataclass(frozen=True, slots=True)
class Apply:
    """`SCALAR_OPS[op]` of the arguments, which already have the dtypes that the op takes."""

    dtype: np.dtype[Any]
    op: str
    args: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Gather:
    """With `args = (jump, valid)`: the element at the operand's position plus `jump` (int64).

    Where `valid` is false the result is zero and no memory may be touched.
    """

    dtype: np.dtype[Any]
    operand: int
    args: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Search:
    """With `args = (value, jump, count)`: `numpy.searchsorted` of `value`, as int64.

    The sorted run is the `count` adjacent elements that start at the operand's position plus `jump`.
    """

    dtype: np.dtype[Any]
    operand: int
    side: Literal["left", "right"]
    args: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Fold:
    """With `args = (value,)`: `value` folded over the reduced axes.

    `sum`, `prod`, `min` and `max` keep the dtype. `argmin` and `argmax` give, as int64, the first extreme's
    place in C order within the reduced axes. NaN is the extreme of all four.
    """

    dtype: np.dtype[Any]
    op: Literal["sum", "prod", "min", "max", "argmin", "argmax"]
    args: tuple[int, ...]


Node = Load | Index | Scalar | Constant | Apply | Gather | Search | Fold


@dataclass(frozen=True, slots=True)
class Store:
    """With `args = (value,)`: write `value` at the operand's position.

    The operand either moves along every reduced axis, or along none and takes one value a row.
    """

    operand: int
    args: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Scatter:
    """With `args = (value, jump, valid)`: where `valid`, combine `value` into the operand's position plus `jump`.

    Every repeat of a place counts, in any order. A `write` repeats a place only with equal values.
    """

    operand: int
    op: Literal["write", "add", "multiply", "minimum", "maximum"]
    args: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Check:
    """With `args = (ok, code)`: where `ok` is false, write the int32 `code` to the operand's only element."""

    operand: int
    args: tuple[int, ...]


Effect = Store | Scatter | Check


@dataclass(frozen=True)
class Kernel:
    """A scalar program and what it writes.

    A buffer that is written has one operand, unless the device declares `disjoint_views`, and the planner never
    gathers from it. So indices may run in any order or all at once. On every device, though, several `Check`s may
    share a buffer that nothing else in the kernel uses, and each of their operands has an element of its own.
    """

    operands: tuple[Operand, ...]
    nodes: tuple[Node, ...]
    effects: tuple[Effect, ...]

    @cached_property
    def kind(self) -> Literal["map", "reduce", "scatter"]:
        """Which op of the contract this is. A kernel never both folds and scatters."""
        if any(isinstance(effect, Scatter) for effect in self.effects):
            return "scatter"
        return "reduce" if any(isinstance(node, Fold) for node in self.nodes) else "map"

    @cached_property
    def _hash(self) -> int:
        return hash((self.operands, self.nodes, self.effects))

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self.operands, self.nodes, self.effects)  # a hash holds only in its own process

    def __str__(self) -> str:
        header = ", ".join(
            f"x{number}: {'counter' if operand.buffer is None else f'{operand.dtype} in buffer {operand.buffer}'}"
            for number, operand in enumerate(self.operands)
        )
        lines = [f"v{number}: {node.dtype} = {_describe(node)}" for number, node in enumerate(self.nodes)]
        return "\n    ".join([f"{self.kind}({header})", *lines, *map(_describe, self.effects)])


def depends_on_order(nodes: Sequence[Node], effects: Sequence[Effect]) -> bool:
    """Whether the bits of a kernel with these nodes and effects can depend on the order in which it meets elements.

    They can if it folds or scatters floats: a sum rounds as it goes, and `max` may give either of 0.0 and -0.0.
    Any other kernel gives the same bits however it is fused, shared out or interpreted.
    """
    return any(
        step.op not in ("argmin", "argmax", "write") and nodes[step.args[0]].dtype.kind in "fc"
        for step in (*nodes, *effects)
        if isinstance(step, Fold | Scatter)
    )


def _describe(step: Node | Effect) -> str:
    args = [f"v{arg}" for arg in step.args]
    match step:
        case Scalar():
            return f"scalar {step.number}"
        case Constant():
            return str(step.value)
        case Load():
            return f"x{step.operand}[{step.shift}]" if step.shift else f"x{step.operand}"
        case Apply() | Fold():
            return f"{step.op}({', '.join(args)})"
        case Search():
            args.append(step.side)
        case Scatter():
            args.append(step.op)
    return f"{type(step).__name__.lower()}({', '.join([f'x{step.operand}', *args])})"


@dataclass(frozen=True, slots=True)
class Geometry:
    """The space that a kernel runs over, and each operand's strides along it, in elements.

    No axis is empty. The last `reduced` axes are folded; the others number the rows, and there is at least
    one of them. Strides may be zero or negative.
    """

    shape: tuple[int, ...]
    strides: tuple[tuple[int, ...], ...]
    reduced: int = 0

    @property
    def kept(self) -> int:
        """How many axes are not folded."""
        return len(self.shape) - self.reduced

    @property
    def rows(self) -> int:
        return math.prod(self.shape[: self.kept])

    @property
    def row_length(self) -> int:
        return math.prod(self.shape[self.kept :])

    def concrete(self) -> Geometry:
        """The same with plain integers for sizes, which a launch may keep. See `Job`."""
        strides = tuple(tuple(map(int, strides)) for strides in self.strides)
        return Geometry(tuple(map(int, self.shape)), strides, self.reduced)
