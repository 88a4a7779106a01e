"""Code objects for the hooked forms of functions and modules.

Regions are constants of the code, so no name is added to any scope. The functions and classes that the code defines
keep their original code objects.
"""

from __future__ import annotations

import ast
import dis
import functools
from collections.abc import Callable, Sequence
from types import CodeType
from typing import Any

from garray_run._conditions import filtered
from garray_run._rewriting import Rewriter
from garray_run._sources import FUTURE_FLAGS, Definition, codes_in, extent
from garray_run._syntax import cells_of, copied, hoist_declarations

_AT: dict[str, Any] = {"lineno": 1, "end_lineno": 1, "col_offset": 0, "end_col_offset": 0}
_MADE_ANEW = ("<listcomp>", "<dictcomp>", "<genexpr>", "__annotate__")
"""Code that belongs with the scope that defines it."""
_JUMP_BACK = frozenset(number for name, number in dis.opmap.items() if "JUMP_BACKWARD" in name)
_VARIADIC = 0x04, 0x08
"""The flags of code that takes `*args`, and `**kwargs`."""


def has_loop(code: CodeType) -> bool:
    return not _JUMP_BACK.isdisjoint(code.co_code[::2])


def may_be_hooked(code: CodeType) -> bool:
    """Code that starts a debugger is left as it is, for that to step through."""
    return "breakpoint" not in code.co_names and "set_trace" not in code.co_names


class _Build:
    def __init__(self, original: CodeType, new_region: Callable[[Any], object], constants: Any = ()) -> None:
        self._original, self._new_region = original, new_region
        self._regions: dict[str, object] = dict(constants)
        self._originals = {_identity(code): code for code in codes_in(original) if code.co_name not in _MADE_ANEW}

    def region(self, loop: ast.stmt | None) -> ast.expr:
        name = f"\0garray's region {len(self._regions)}"
        self._regions[name] = self._new_region(loop)
        return ast.Constant(name, **_AT)

    def compiled(self, body: list[ast.stmt]) -> CodeType:
        flags = self._original.co_flags & FUTURE_FLAGS
        with filtered("ignore"):
            return compile(ast.Module(body, []), self._original.co_filename, "exec", flags, dont_inherit=True)

    def enclosed(self, scope: ast.stmt, free: Sequence[str]) -> CodeType:
        """The code of the function `<hooked>`, which is or is in `scope`, and finds these variables outside that."""
        outer = self.compiled([_function("<outer>", _plain(free), [scope], 1)])
        return next(code for code in codes_in(outer) if code.co_name == "<hooked>")

    def completed(self, code: CodeType) -> CodeType:
        """With regions in the places of their names, and the original code of what it defines."""
        constants = []
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                constant = self._originals.get(_identity(constant)) or self.completed(constant)
            constants.append(self._regions.get(constant, constant) if type(constant) is str else constant)
        return code.replace(co_consts=tuple(constants))


def _identity(code: CodeType) -> tuple[object, ...]:
    return code.co_name, code.co_firstlineno, code.co_freevars, extent(code)


def hooked_module(
    original: CodeType, tree: ast.Module, new_region: Callable[[Any], object], then: str | None = None
) -> CodeType:
    """The top of a module. `then` names a hook to call with the module's `__name__` once the rest has run."""
    build = _Build(original, new_region)
    start = int(ast.get_docstring(tree, clean=False) is not None)
    while start < len(tree.body) and getattr(tree.body[start], "module", None) == "__future__":
        start += 1
    body = tree.body[start:]
    if not body:
        return original
    hoist_declarations(body)
    rewriter = Rewriter(build.region)
    rest = [rewriter.settled(body)]
    if then:
        last = rewriter.hook(body[-1], then, ast.Name("__name__", ast.Load(), **_AT))
        rest.append(ast.copy_location(ast.Expr(last), last))
    return build.completed(build.compiled([*tree.body[:start], *rest]))


def hooked_function(
    original: CodeType, definition: Definition, new_region: Callable[[Any], object], guarded: bool
) -> tuple[CodeType | None, int]:
    """If `guarded`, anything may call it. Otherwise only hooked code may, which takes over what it leaves pending.

    Returns the code, and how many operators it has. It is compiled inside a function that has its free variables,
    and inside a class if it was written in one.
    """
    build, node = _Build(original, new_region), definition.node
    if isinstance(node, ast.Lambda):
        body: list[ast.stmt] = [ast.copy_location(ast.Return(node.body), node.body)]
    else:
        body = node.body
        hoist_declarations(body)
    declared = sum(isinstance(statement, ast.Global | ast.Nonlocal) for statement in body)
    rewriter = Rewriter(build.region, definition.class_name, functools.partial(cells_of, original, node))
    count = original.co_argcount + original.co_kwonlyargcount
    rest = body[declared:]
    if guarded:
        rest = [rewriter.guarded(rest, original.co_varnames[:count], original.co_freevars)]
    else:
        rest = rewriter.block(rest)
    scope = _function("<hooked>", _parameters(original), [*body[:declared], *rest], original.co_firstlineno)
    if (
        definition.class_name
    ):  # leading underscores do not count in `__private` names, and keep this name out of the way
        scope = copied(_CLASS, name=f"____{definition.class_name}", body=[scope])
    code = build.enclosed(scope, original.co_freevars)
    if code.co_freevars != original.co_freevars:
        return None, 0
    names: dict[str, Any] = {name: getattr(original, name) for name in ("co_name", "co_qualname", "co_flags")}
    return build.completed(code).replace(**names), rewriter.operators


def compiled_like(
    original: CodeType, parameters: Sequence[str], free: Sequence[str], body: list[ast.stmt], constants: dict[str, Any]
) -> CodeType:
    """A function that a traceback shows as `original`. Strings in its body stand for the `constants` of those names."""
    build = _Build(original, NotImplemented, constants)
    code = build.enclosed(_function("<hooked>", _plain(parameters), body, original.co_firstlineno), free)
    return build.completed(code).replace(co_name=original.co_name, co_qualname=original.co_qualname)


def _plain(names: Sequence[str]) -> ast.arguments:
    return copied(_FUNCTION.args, args=[ast.arg(name, **_AT) for name in names])


_FUNCTION: Any = ast.parse("def f(): pass").body[0]
_CLASS: Any = ast.parse("class c: pass").body[0]


def _function(name: str, parameters: ast.arguments, body: list[ast.stmt], line: int) -> ast.stmt:
    return copied(_FUNCTION, name=name, args=parameters, body=body, lineno=line, end_lineno=line)


def _parameters(code: CodeType) -> ast.arguments:
    """With no defaults or annotations, which belong to a function and not to its code."""
    names = iter([ast.arg(name, **_AT) for name in code.co_varnames])
    counts = code.co_posonlyargcount, code.co_argcount - code.co_posonlyargcount, code.co_kwonlyargcount
    positional, either, named = ([next(names) for _ in range(count)] for count in counts)
    rest, options = (next(names) if code.co_flags & flag else None for flag in _VARIADIC)
    return ast.arguments(positional, either, rest, named, [None] * len(named), options, [])
