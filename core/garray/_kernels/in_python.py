"""Run a kernel as Python, where the device cannot compile it.

The function is rebuilt from its translation, with the user's file, lines and names. So `print` and pdb work as they
would on the original, while each operation has the dtype, the rounding and the errors that it has on any device.
"""

from __future__ import annotations

import ast
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garray._array.array import announce, garray
from garray._array.copies import assign
from garray._array.loans import catch_up
from garray._array.transfer import count_fallback, upload
from garray._kernels.translate import Translation
from garray._plan.form import Shape
from garray._record.tape import Tape
from garray.backend import SCALAR_OPS, Statement

_OPERATORS = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "negative": "-{}",
    "floor_divide": "{} // {}",
    "remainder": "{} % {}",
    "where": "{1} if {0} else {2}",
    "copy": "{}",
    "equal": "{} == {}",
    "not_equal": "{} != {}",
    "less": "{} < {}",
    "less_equal": "{} <= {}",
    "bitwise_and": "{} & {}",
    "bitwise_or": "{} | {}",
    "bitwise_xor": "{} ^ {}",
    "invert": "~{}",
}


def run_in_python(
    tape: Tape, translation: Translation, arrays: Sequence[garray], scalars: Sequence[Any], space: Shape
) -> None:
    """It runs now, on copies, so that the arrays are as they were if it is interrupted."""
    source, procedure = translation.source, translation.procedure
    for array in arrays:
        announce(array)
    if not tape.device.info.simulated:
        count_fallback(tape, f"kernel {source.name}")
    code, helpers = _rebuilt(translation)
    scope = source.scope()
    scope |= helpers | {"_scalars": [dtype.type(value) for dtype, value in zip(procedure.scalars, scalars)]}
    exec(code, scope)
    function = scope[source.name]

    def run() -> None:
        fault = None
        copies = _host_copies(tape, arrays)
        with np.errstate(all="ignore"):
            for index in itertools.product(*map(range, space)):
                found = function(index, *copies)
                fault = fault or found
        results = [upload(copy, tape) for copy in copies[: translation.outputs]]
        if fault:
            tape.faults.blame([result._storage for result in results], int(fault))
        for array, result in zip(arrays, results):
            assign(array, result)

    tape.atomically(run)


def _host_copies(tape: Tape, arrays: Sequence[garray]) -> list[NDArray[Any]]:
    """Arrays that share memory have copies that do."""
    memory = {}
    for array in arrays:
        catch_up(array)
    for storage in dict.fromkeys(array._storage for array in arrays if array.size):
        spans = [_span(array) for array in arrays if array._storage is storage and array.size]
        start, end = min(low for low, _ in spans), max(high for _, high in spans)
        memory[storage] = start, np.empty(end - start, np.uint8)
        tape.realize(storage)
        tape.device.download(storage.buffer, *memory[storage])  # an earlier fault waits for a read of the user's
        tape.runner.bytes_downloaded += end - start
    copies = []
    for x in arrays:
        start, host = memory[x._storage] if x.size else (x._offset * x.itemsize, None)
        copies.append(np.ndarray(x.shape, x.dtype, host, x._offset * x.itemsize - start, x.strides if x.size else None))
    return copies


def _span(array: garray) -> tuple[int, int]:
    reaches = [(n - 1) * stride for n, stride in zip(array.shape, array.strides)]
    start = array._offset * array.itemsize
    return start + sum(min(0, r) for r in reaches), start + sum(max(0, r) for r in reaches) + array.itemsize


@functools.lru_cache(maxsize=256)
def _rebuilt(translation: Translation) -> tuple[Any, dict[str, Any]]:
    """Code that defines the function, and the globals that it needs. The function returns its fault's code, if any."""
    source, writer = translation.source, _Writer(translation)
    head = f"def {source.name}({', '.join((source.index, *translation.arrays))}):"
    lines = [(head, source.tree.lineno), *writer.block(translation.procedure.body, " ", source.tree.lineno)]
    tree: Any = ast.parse("\n".join(text for text, _ in lines))
    for node in ast.walk(tree):
        if hasattr(node, "lineno"):
            line = lines[node.lineno - 1][1]
            text = source.text(line)
            vars(node).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=len(text))
    return compile(tree, source.file, "exec"), writer.helpers


class _Writer:
    def __init__(self, translation: Translation) -> None:
        self.translation, self.dtypes = translation, translation.procedure.variables
        self.helpers: dict[str, Any] = {"_int64": np.int64, **translation.objects}

    def name(self, variable: int) -> str:
        return self.translation.names.get(variable, f"_{variable}")

    def helper(self, value: object) -> str:
        name = f"_helper{len(self.helpers)}"
        self.helpers[name] = value
        return name

    def block(self, statements: Sequence[Statement], indent: str, line: int) -> Iterator[tuple[str, int]]:
        yield f"{indent}pass", statements[0].line if statements else line
        for statement in statements:
            for text in self._lines(statement):
                yield indent + text, statement.line
            if statement.op in ("if", "loop"):
                yield from self.block(statement.body, indent + " ", statement.line)
            if statement.otherwise:
                yield f"{indent}else:", statement.line
                yield from self.block(statement.otherwise, indent + " ", statement.line)

    def _lines(self, statement: Statement) -> list[str]:
        op, args, target = statement.op, [*map(self.name, statement.args)], self.name(statement.target)
        fault = f"return _scalars[{statement.value}]"
        if op in ("load", "store", "atomic_add"):
            subscripts = "".join(f"{arg}, " for arg in args[op != "load" :])
            element = f"{self.translation.arrays[statement.array]}[({subscripts})]"
            access = f"{target} = {element}" if op == "load" else f"{element} {'+' * (op != 'store')}= {args[0]}"
            return [f"try: {access}", f"except IndexError: {fault}"]
        if op == "constant":
            self.helpers[target] = self.dtypes[statement.target].type(statement.value)
            return []
        if statement.target >= 0:
            return [f"{target} = {self._expression(statement, args)}"]
        plain = {"if": f"if {''.join(args)}:", "loop": "while True:", "fault": fault, "python": statement.value}
        return [plain.get(op, op)]

    def _expression(self, statement: Statement, args: Sequence[str]) -> str:
        op, dtype = statement.op, self.dtypes[statement.target]
        match op:
            case "scalar":
                return f"_scalars[{statement.value}]"
            case "index":
                return f"_int64({self.translation.source.index}[{statement.value}])"
            case "size":
                return f"_int64({self.translation.arrays[statement.array]}.shape[{statement.value}])"
            case "cast" if dtype.kind in "iu" and not np.can_cast(self.dtypes[statement.args[0]], dtype):
                return f"{args[0]}.astype({self.helper(dtype)})"
            case "cast":
                return f"{self.helper(dtype.type)}({args[0]})"
        if op in _OPERATORS:
            return _OPERATORS[op].format(*args)
        return f"{self.helper(_on_scalars(SCALAR_OPS[op].meaning))}({', '.join(args)})"


def _on_scalars(meaning: Callable[..., Any]) -> Callable[..., Any]:
    if isinstance(meaning, np.ufunc):
        return meaning
    return lambda *args: np.asarray(meaning(*map(np.asarray, args))).flat[0]
