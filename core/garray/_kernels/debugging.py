"""`print` and `breakpoint` in simulation: statements with the op `python`, whose value is a line of Python."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from typing import Any

import numpy as np

from garray._kernels.numbers import Builder, Number
from garray._kernels.source import Source
from garray._kernels.values import Argument, Array, Axis, Items, Known, Term


class Debugging:
    def __init__(self, out: Builder) -> None:
        self.out = out
        self.objects: dict[str, Any] = {}
        """The globals that those lines need."""

    def show(self, name: str, term: Term) -> None:
        """Give the kernel's frame a local that is otherwise only a set of numbers, such as an array."""
        self.out.emit("python", value=f"{name} = {self._text(term)}")

    def run(self, node: ast.stmt) -> None:
        self.out.emit("python", value=ast.unparse(node))

    def run_in_helper(self, node: ast.stmt, source: Source, names: Mapping[str, Term]) -> None:
        """A helper has no frame of its own, so the statement gets one, with the helper's file, line and names."""
        code = compile(ast.Module([node], []), source.file, "exec").replace(co_name=source.name)

        def run(local: dict[str, Any]) -> None:
            exec(code, source.scope() | local)

        items = ", ".join(f"{name!r}: {self._text(term)}" for name, term in names.items())
        self.out.emit("python", value=f"{self._named(run)}({{{items}}})")

    def _named(self, value: object) -> str:
        name = f"_object{len(self.objects)}"
        self.objects[name] = value
        return name

    def _text(self, term: Term) -> str:
        match term:
            case Number():
                return f"_{self.out.copy(term.value).number}" if term.value else self._named(term.literal)
            case Items():
                return f"({''.join(f'{self._text(item)}, ' for item in term.items)})"
            case Array(memory=memory):
                key = "".join(f"{self._subscript(taken)}, " for taken in term.axes)
                if isinstance(memory, Argument):
                    return f"{memory.name}[{key}...]"
                cells = ", ".join(f"_{variable.number}" for variable in memory.variables.flat)
                return f"{self._named(np.reshape)}([{cells}], {memory.shape})[{key}...]"
        return self._named(term.value if isinstance(term, Known) else term)

    def _subscript(self, taken: Axis) -> str:
        if isinstance(taken, range):
            return self._named(slice(taken.start, taken.stop if taken.stop >= 0 else None, taken.step))
        return ":" if taken is None else self._text(taken)
