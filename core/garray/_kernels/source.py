"""The Python source of a kernel or a helper: its syntax tree, its names, and errors that point into it."""

from __future__ import annotations

import ast
import builtins
import contextlib
import inspect
import linecache
from collections import Counter
from types import FunctionType
from typing import Any

_DEBUGGING = ("print", "breakpoint", "pdb.set_trace")


def is_debugging(node: ast.AST) -> bool:
    """Whether a statement is one for people, which only Python can run."""
    return (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and ast.unparse(node.value.func) in _DEBUGGING
    )


class Source:
    def __init__(self, function: FunctionType, title: str) -> None:
        self.function, self.name, self.file = function, function.__name__, function.__code__.co_filename
        self.title = title
        """What its messages begin with."""
        self.tree = self._parse()
        self.names = [argument.arg for argument in (*self.tree.args.posonlyargs, *self.tree.args.args)]
        """Of its parameters."""
        nodes = [node for statement in self.tree.body for node in ast.walk(statement)]
        stores = [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
        updates = {node.target for node in nodes if isinstance(node, ast.AugAssign)}
        self.assigned = Counter(node.id for node in stores)
        self.rebound = {node.id for node in stores if node not in updates}
        """Leaves out the names that have only `+=` and its kin, which keep an array the one that it was."""
        self.returns_early = any(isinstance(node, ast.Return) and node is not self.tree.body[-1] for node in nodes)
        self.has_debugging = any(map(is_debugging, nodes))
        self._cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))

    def _parse(self) -> ast.FunctionDef:
        try:
            lines, first = inspect.getsourcelines(self.function.__code__)
        except OSError:
            raise OSError(f"{self.title}: the source cannot be found. Define it in a file or a notebook.") from None
        indented = lines[0][0].isspace()
        if self.function.__code__.co_name != "<lambda>":
            module = ast.parse("if True:\n" * indented + "".join(lines))
            ast.increment_lineno(module, first - 1 - indented)
            tree = module.body[0].body[0] if isinstance(module.body[0], ast.If) else module.body[0]
            if isinstance(tree, ast.FunctionDef):
                return tree
        raise TypeError(f"{self.title}: a kernel or a helper is a function made with a plain `def`, and this is not.")

    def outer(self, name: str) -> Any:
        """The present value of a name from outside the function, or `KeyError`."""
        if name in self._cells:
            try:
                return self._cells[name].cell_contents
            except ValueError:
                raise KeyError(name) from None
        scope = self.function.__globals__
        return scope[name] if name in scope else vars(builtins)[name]

    def scope(self) -> dict[str, Any]:
        """Its globals and its closure, as they are now."""
        scope = dict(self.function.__globals__)
        for name in self._cells:
            with contextlib.suppress(KeyError):
                scope[name] = self.outer(name)
        return scope

    def text(self, line: int) -> str:
        return linecache.getline(self.file, line, self.function.__globals__)

    def error(self, node: Any, problem: str, kind: type[Exception] = SyntaxError) -> Exception:
        message, text = f"{self.title}: {problem}", self.text(node.lineno)
        if kind is SyntaxError:
            end = node.end_col_offset + 1 if node.end_lineno == node.lineno else len(text)
            return SyntaxError(message, (self.file, node.lineno, node.col_offset + 1, text, node.lineno, end))
        return kind(f'{message}\n  File "{self.file}", line {node.lineno}\n    {text.strip()}')


class KernelSource(Source):
    def __init__(self, function: FunctionType) -> None:
        super().__init__(function, f"kernel {function.__name__}")
        arguments, names = self.tree.args, self.names
        if arguments.vararg or arguments.kwarg or arguments.kwonlyargs or not names or "over" in names:
            raise self.error(self.tree, "a kernel takes its index and then plain parameters, none of them named `over`")
        self.index, *self.parameters = names
