"""Write a user's kernel, a `Procedure`, as C.

Names in the source: `v3` is variable 3 and `x1` points at array 1, whose axis 0 has `a.n1_0` elements, `a.s1_0` apart.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence

from garray.backend import Kernel, Procedure, Routine, Statement
from garray_codegen import _expressions as c
from garray_codegen._dialect import Dialect, has_atomic
from garray_codegen._indices import write_indices
from garray_codegen._library import type_name
from garray_codegen._source import Source, args_struct, assemble, item_loop, work_macro
from garray_codegen._work_shape import Work, WorkShape
from garray_codegen._writer import Writer

_GROUPS_PER_CORE = 16
"""Many, because one index may take far longer than another."""


def user_kernel(routine: Routine, dialect: Dialect) -> tuple[Source, Work]:
    """The source takes the buffers that `buffers_of` picks."""
    (procedure, space), arrays = routine.options, routine.outputs + routine.inputs
    items = math.prod(space)
    numbers = {"items": items} | {f"e{axis}": n for axis, n in enumerate(space)}
    for number, array in enumerate(arrays):
        for axis, (n, stride) in enumerate(zip(array.shape, array.strides)):
            numbers |= {f"n{number}_{axis}": n, f"s{number}_{axis}": stride}
    reaches = [sum(max(n, 1) * max(abs(stride), 1) for n, stride in zip(x.shape, x.strides)) for x in arrays]

    added = [arrays[step.array].dtype for step in _all(procedure.body) if step.op == "atomic_add"]
    alone = not all(has_atomic("add", dtype, dialect) for dtype in added)
    group_size = 1 if alone else dialect.group_size
    numbers["stretch"] = -(-items // (1 if alone else dialect.units * _GROUPS_PER_CORE))
    numbers["work"] = min(items * sum(1 for _ in _all(procedure.body)), 2**30)
    shape = WorkShape(
        walks=((0,) * len(space),),
        walk_of=(0,) * len(arrays),
        kept=len(space),
        wide=max([items, *reaches]) >= 2**30,
        group_size=group_size,
        lane_axis=0,
        width=1,
        adjacent=False,
        exact=True,
        packed=frozenset(),
        atomic=not alone,
    )
    groups = -(-items // (numbers["stretch"] if group_size == 1 else group_size))
    source = _generate(procedure, tuple(x.dtype for x in arrays), len(routine.outputs), shape, dialect)
    return source, Work(shape, groups, numbers)


def buffers_of(procedure: Procedure) -> list[int]:
    """The launch's buffers that the source takes: each once, since its pointers are `restrict`; and the flag."""
    return [*dict.fromkeys(procedure.buffers), len(procedure.buffers)]


def _all(statements: Sequence[Statement]) -> Iterator[Statement]:
    for statement in statements:
        yield statement
        yield from _all(statement.body + statement.otherwise)


@functools.lru_cache(maxsize=256)
def _generate(
    procedure: Procedure, dtypes: tuple[c.DType, ...], outputs: int, shape: WorkShape, dialect: Dialect
) -> Source:
    out, buffers = _StatementWriter(procedure, dtypes, shape, dialect), buffers_of(procedure)
    for number, (dtype, buffer) in enumerate(zip(dtypes, procedure.buffers)):
        pointer = f"GLOBAL {'' if number < outputs else 'const '}{type_name(dtype)}*"
        start = f"buffer{buffers.index(buffer)} + a.offset{number} * {dtype.itemsize}"
        out.line(f"{pointer} x{number} = ({pointer})({start});")
    out.line(f"GLOBAL i32* flag = (GLOBAL i32*)buffer{len(buffers) - 1};")
    with out.block(item_loop(out)):
        write_indices(out, "t", range(shape.rank))
        for variable in sorted({step.target for step in _all(procedure.body) if step.op == "copy"}):
            out.line(f"{type_name(procedure.variables[variable])} v{variable};")
        with out.block(""):  # C++ lets no jump pass a definition that is in scope at its label
            out.write(procedure.body)
        out.line("done:;")
    bounded = out.on_cpu and not any(step.op == "loop" for step in _all(procedure.body))
    macros = [work_macro(out)] if bounded else []
    declarations = "\n".join([args_struct(out, len(dtypes), dict(enumerate(procedure.scalars))), *macros])
    text = assemble(dialect, declarations, "\n".join(out.lines), len(buffers), shape.group_size)
    return Source(text, len(buffers), tuple(out.numbers), procedure.scalars)


class _StatementWriter(Writer):
    def __init__(self, procedure: Procedure, arrays: Sequence[c.DType], shape: WorkShape, dialect: Dialect) -> None:
        super().__init__(Kernel((), (), ()), shape, dialect, ())
        self.variables, self.arrays = procedure.variables, arrays

    def write(self, statements: Sequence[Statement]) -> None:
        for statement in statements:
            args = [f"v{arg}" for arg in statement.args]
            match statement.op:
                case "if":
                    with self.block(f"if ({args[0]})"):
                        self.write(statement.body)
                    if statement.otherwise:
                        self.lines.pop()
                        with self.block("} else"):
                            self.write(statement.otherwise)
                case "loop":
                    with self.block("for (;;)"):
                        self.write(statement.body)
                case "break" | "continue":
                    self.line(f"{statement.op};")
                case "return":
                    self.line("goto done;")
                case "fault":
                    self.line(_fault(statement))
                case "copy":
                    self.line(f"v{statement.target} = {args[0]};")
                case "store":
                    self.line(f"{self._element(statement, args[1:])} = {args[0]};")
                case "atomic_add":
                    self._add(self.arrays[statement.array], self._element(statement, args[1:]), args[0])
                case _:
                    value = self._value(statement, args)
                    self.line(f"const {type_name(self.variables[statement.target])} v{statement.target} = {value};")

    def _value(self, statement: Statement, args: Sequence[str]) -> str:
        dtype = self.variables[statement.target]
        match statement.op:
            case "constant":
                return c.literal(statement.value, dtype)
            case "scalar":
                return f"a.scalar{statement.value}"
            case "index":
                return self._natural(f"at{statement.value}")
            case "size":
                return self._size(statement.array, statement.value)
            case "load":
                return self._element(statement, args)
        source = self.variables[statement.args[-1]]
        return c.cast(args[0], source, dtype) if statement.op == "cast" else c.operation(statement.op, source, args)

    def _natural(self, number: str) -> str:
        """A launch's number, cast so that the compiler knows it is small and not negative, and drops most checks."""
        return number if self.shape.wide else f"(i64)(u32){number}"

    def _size(self, array: int, axis: int) -> str:
        return self._natural(self.number(f"n{array}_{axis}"))

    def _element(self, statement: Statement, subscripts: Sequence[str]) -> str:
        """Write the checks, and return the element."""
        array, terms = statement.array, []
        for axis, subscript in enumerate(subscripts):
            size, index = self._size(array, axis), f"j{len(self.lines)}"
            self.line(f"const i64 {index} = {subscript} < 0 ? {subscript} + {size} : {subscript};")
            self.line(f"if ((u64){index} >= (u64){size}) {_fault(statement)}")
            terms.append(f"(idx){index} * {self.number(f's{array}_{axis}')}")
        return f"x{array}[{' + '.join(terms) or 0}]"

    def _add(self, dtype: c.DType, element: str, value: str) -> None:
        if not self.shape.atomic:
            self.line(f"{element} = {c.operation('add', dtype, [element, value])};")
        else:
            self.combine_atomically("add", dtype, f"&{element}", value)


def _fault(statement: Statement) -> str:
    return f"{{ *flag = a.scalar{statement.value}; goto done; }}"
