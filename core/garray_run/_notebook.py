"""`%load_ext garray`."""

from __future__ import annotations

import ast
import builtins
import functools
import itertools
import os
from typing import Any

from garray_run import _conditions, _modules, _ownership, _session
from garray_run._functions import Origin
from garray_run._rewriting import Rewriter
from garray_run._syntax import copied

_numbers = itertools.count()


class _Cells(ast.NodeTransformer):
    """IPython runs a cell's statements one by one, and its own code between them, so each ends settled."""

    def __init__(self) -> None:
        self.finder = _modules.Finder()

    def visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, ast.Module):
            return node
        rewritten = copied(node, body=[*map(self._statement, node.body)])
        try:
            with _conditions.filtered("ignore"):
                code = compile(rewritten, "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        except (SyntaxError, RecursionError):
            return node
        _conditions.note_hidden_callers(code)
        return rewritten

    def _statement(self, node: ast.stmt) -> ast.stmt:
        rewriter = Rewriter(functools.partial(_named_region, Origin()))
        if isinstance(node, ast.Expr):  # IPython shows its value, so it stays an expression
            return copied(node, value=rewriter.hook(node, "leaving", rewriter.expression(node.value)))
        return node if isinstance(node, ast.Import | ast.ImportFrom | ast.Global) else rewriter.settled([node])


def _named_region(origin: Origin, loop: ast.stmt | None) -> ast.expr:
    """IPython compiles the tree itself, so a region cannot be a constant. It is a builtin that no code can name."""
    name = f"garray's region {next(_numbers)}"
    setattr(builtins, name, origin.new_region(loop))
    return ast.Name(name, ast.Load(), lineno=1, end_lineno=1, col_offset=0, end_col_offset=0)


def load_ipython_extension(shell: Any) -> None:
    """From here on, the large work of cells and of the modules in the notebook's folder goes to the engine."""
    _session.configure(None)
    _ownership.add_folder(os.getcwd())
    cells = _Cells()
    cells.finder.install()
    shell.ast_transformers.append(cells)
    shell.events.register("post_execute", _settle)


def unload_ipython_extension(shell: Any) -> None:
    for cells in [found for found in shell.ast_transformers if isinstance(found, _Cells)]:
        shell.ast_transformers.remove(cells)
        cells.finder.remove()
    shell.events.unregister("post_execute", _settle)


def _settle() -> None:
    """A last expression that raised has not settled."""
    Origin().new_region().unhooked()
