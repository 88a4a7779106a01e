"""A kernel's Python source: its syntax tree, the names that it takes from outside, and errors that point into it."""

from __future__ import annotations

import ast
import builtins
import inspect
import linecache
from collections.abc import Iterator
from types import FunctionType
from typing import Any

_SUBSET = (
    *(ast.Assign, ast.AugAssign, ast.AnnAssign, ast.If, ast.For, ast.While, ast.Expr),
    *(ast.Break, ast.Continue, ast.Return, ast.Pass),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call),
    *(ast.Name, ast.Constant, ast.Attribute, ast.Subscript, ast.Tuple),
)
_DEBUGGING = ("print", "breakpoint", "pdb.set_trace")


def is_debugging(node: ast.AST) -> bool:
    """Whether a statement is one for people, which only Python can run."""
    return (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and ast.unparse(node.value.func) in _DEBUGGING
    )


class Source:
    def __init__(self, function: FunctionType) -> None:
        self.function, self.name, self.file = function, function.__name__, function.__code__.co_filename
        self.tree = self._parse()
        arguments = self.tree.args
        names = [argument.arg for argument in (*arguments.posonlyargs, *arguments.args)]
        if arguments.vararg or arguments.kwarg or arguments.kwonlyargs or not names or "over" in names:
            raise self.error(self.tree, "a kernel takes its index and then plain parameters, none of them named `over`")
        self.index, *self.parameters = names
        nodes = [node for statement in self.tree.body for node in _walk(statement)]
        for node in nodes:
            if isinstance(node, ast.stmt | ast.expr) and not isinstance(node, _SUBSET):
                raise self.error(node, f"`{ast.unparse(node).splitlines()[0]}` is not in the subset that kernels take")
        self.assigned = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        self.debugging = [node for node in nodes if is_debugging(node)]
        self._cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))

    def _parse(self) -> ast.FunctionDef:
        try:
            lines, first = inspect.getsourcelines(self.function.__code__)
        except OSError:
            raise OSError(
                f"The source of kernel {self.name} cannot be found. Define it in a file or a notebook."
            ) from None
        indented = lines[0][0].isspace()
        if self.function.__code__.co_name != "<lambda>":
            module = ast.parse("if True:\n" * indented + "".join(lines))
            ast.increment_lineno(module, first - 1 - indented)
            tree = module.body[0].body[0] if isinstance(module.body[0], ast.If) else module.body[0]
            if isinstance(tree, ast.FunctionDef):
                return tree
        raise TypeError(f"A kernel is a function made with a plain `def`, and {self.name} is not.")

    def outer(self, name: str) -> Any:
        """The present value of a name from outside the function, or `KeyError`."""
        if name in self._cells:
            try:
                return self._cells[name].cell_contents
            except ValueError:
                raise KeyError(name) from None
        scope = self.function.__globals__
        return scope[name] if name in scope else vars(builtins)[name]

    def text(self, line: int) -> str:
        return linecache.getline(self.file, line, self.function.__globals__)

    def error(self, node: Any, problem: str, kind: type[Exception] = SyntaxError) -> Exception:
        message, text = f"kernel {self.name}: {problem}", self.text(node.lineno)
        if kind is SyntaxError:
            end = node.end_col_offset + 1 if node.end_lineno == node.lineno else len(text)
            return SyntaxError(message, (self.file, node.lineno, node.col_offset + 1, text, node.lineno, end))
        return kind(f'{message}\n  File "{self.file}", line {node.lineno}\n    {text.strip()}')


def _walk(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    if not is_debugging(node):
        for child in ast.iter_child_nodes(node):
            yield from _walk(child)
