"""Build a `Procedure`, which can loop, from the same `Value`s that build a kernel."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from garray._array.dtypes import DType
from garray._plan.form import Access, Form
from garray._record.layout import Layout
from garray._record.program import INT64, Program, Value
from garray._record.recipes import Recipe, recipe_of
from garray._record.tape import Tape
from garray.backend import Apply, Constant, Node, Procedure, Routine, Scalar, Statement, Tensor


def bad_index(tape: Tape) -> int:
    """The first scalar, for a procedure that keeps within its arrays whatever the program gives it."""
    return tape.faults.code(IndexError, "a loop of garray's own: an index is out of bounds", "no line of the program")


class Steps(Program):
    """It runs at each of `count` indices, and writes the first array. Its first scalar is the code of a bad index."""

    def __init__(self, name: str, count: int, arrays: Sequence[Layout]) -> None:
        super().__init__(name, (count,))
        self.arrays = list(arrays)
        self._variables: list[DType] = []
        self._scalar_dtypes: list[DType] = []
        self._body: list[Statement] = []
        self.scalar(np.int32)

    def add(self, node: Node) -> Value:
        if isinstance(node, Scalar):
            self._scalar_dtypes.append(node.dtype)
            return self._define(node.dtype, "scalar", value=node.number)
        if isinstance(node, Constant):
            return self._define(node.dtype, "constant", value=node.value)
        assert isinstance(node, Apply)
        return self._define(node.dtype, node.op, args=node.args)

    def index(self) -> Value:
        return self._define(INT64, "index", value=0)

    def length(self, array: int, axis: int) -> Value:
        return self._define(INT64, "size", value=axis, array=array)

    def subscripts(self, array: int, place: Value, moving: Sequence[bool]) -> list[Value]:
        """Of a flat place in an array. An axis that is not `moving` has one element."""
        found = [self.constant(0, INT64)] * len(moving)
        first, *others = (axis for axis, moves in enumerate(moving) if moves)
        for axis in reversed(others):
            length = self.length(array, axis)
            found[axis], place = place.apply("remainder", length), place.apply("floor_divide", length)
        found[first] = place
        return found

    def read(self, array: int, subscripts: Sequence[Value]) -> Value:
        return self._define(self.arrays[array].dtype, "load", args=_numbers(subscripts), value=0, array=array)

    def element(self, array: int, place: Value) -> Value:
        return self.read(array, self.subscripts(array, place, [True] * len(self.arrays[array].shape)))

    def write(self, value: Value, subscripts: Sequence[Value]) -> None:
        self._body.append(Statement("store", args=_numbers([value, *subscripts]), value=0, array=0))

    def variable(self, first: Value) -> Value:
        """A value that can be `set`."""
        return self._define(first.dtype, "copy", args=(first.number,))

    def set(self, variable: Value, value: Value) -> None:
        self._body.append(Statement("copy", variable.number, (value.number,)))

    def check(self, ok: Value) -> None:
        """As a kernel's, but the work at this index then ends."""
        number = len(self._scalar_dtypes)
        self.scalar(np.int32)
        with self.when(~ok):
            self._body.append(Statement("fault", value=number))

    def leave_if(self, condition: Value) -> None:
        """End the innermost loop."""
        with self.when(condition):
            self._body.append(Statement("break"))

    def loop(self) -> contextlib.AbstractContextManager[None]:
        return self._block("loop", ())

    def when(self, condition: Value) -> contextlib.AbstractContextManager[None]:
        return self._block("if", (condition.number,))

    def recipe(self, buffers: tuple[int, ...], result: Layout) -> Recipe:
        """`buffers` is the procedure's, and `result` is the first array as the program sees it."""
        scalars = tuple(self._scalar_dtypes)
        procedure = Procedure(tuple(self._variables), scalars, tuple(self._body), buffers)
        tensors = tuple(Tensor(x.dtype, x.shape, x.strides) for x in self.arrays)
        routine = Routine("procedure", tensors[:1], tensors[1:], (procedure, self.shape))
        accesses = tuple(Access(x.dtype, (), scattered=True) for x in tensors)
        form = Form(self.name, (), accesses, len(accesses), routine=routine, whole=False, scalars=len(scalars))
        return recipe_of(form, result)

    def _define(self, dtype: DType, op: str, **fields: Any) -> Value:
        self._body.append(Statement(op, len(self._variables), **fields))
        self._variables.append(dtype)
        return Value(self, len(self._variables) - 1, dtype)

    @contextlib.contextmanager
    def _block(self, op: str, args: tuple[int, ...]) -> Iterator[None]:
        outer, self._body = self._body, []
        yield
        self._body = [*outer, Statement(op, args=args, body=tuple(self._body))]


def _numbers(values: Sequence[Value]) -> tuple[int, ...]:
    return tuple(value.number for value in values)
