"""Where compiled code is in the program: the calls that it is inside, and what each has left to do."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Sequence
from types import CodeType
from typing import Any, NamedTuple

from garray_run._callees import CONSUMERS
from garray_run._loops.code import AnyValue, Label
from garray_run._loops.knowledge import Slot
from garray_run._loops.values import Type

SITE = ".site"
"""A recursive function's variable that tells which call it is to return to. It is 0 for the first call."""
_SEEING_FRAMES = frozenset(("locals", "vars", "globals", "eval", "exec", "super", "dir", "breakpoint"))
_TELLING_ATTRIBUTES = frozenset(("_getframe", "currentframe", "warn", "resize", "__dict__"))
"""These look at the stack, count references, or give another way to an attribute."""
_UNCOMPILED = {
    ast.Yield: "`yield`", ast.YieldFrom: "`yield from`", ast.Await: "`await`", ast.AsyncFor: "`async for`",
    ast.AsyncWith: "`async with`", ast.ClassDef: "a class",
}  # fmt: skip
_DEEPEST = 12
"""Python compiles blocks to a depth of 20, and `resuming.py` adds some."""


class Scope(NamedTuple):
    """Of a function, or of the top of a module, which has no locals."""

    code: CodeType
    namespace: dict[str, Any]
    locals: Sequence[str]
    cells: Sequence[str]


class Rest(NamedTuple):
    """After what is in hand come these statements, and then what `then` says."""

    statements: Sequence[ast.stmt]
    then: Chain


class Turns(NamedTuple):
    """After this turn come the loop's other turns."""

    loop: ast.For | ast.While
    then: Chain


Chain = Rest | Turns | None


class Point(NamedTuple):
    """A place where Python can take over: at the start of a statement, or else just before what `chain` says."""

    frame: Frame
    chain: Chain
    statement: ast.stmt | None
    place: ast.AST
    inlined: list[ast.expr]
    """The statement's calls that have no frames."""


class Recursion(NamedTuple):
    """A call of a function that is already running. The variables of its frames go on the machine's stack."""

    point: Point
    label: str
    saved: Sequence[Slot]
    unbound: Sequence[Slot]


class Frame:
    """One call of a function, whose body is inlined. It is `pure` if it has no effect: Python then never takes over
    inside it, but makes the whole call again."""

    def __init__(self, scope: Scope, key: Hashable, caller: Point | None, function: Type | None, is_pure: bool) -> None:
        self.scope, self.key, self.caller, self.function, self.is_pure = scope, key, caller, function, is_pure
        self.variables: dict[str, Slot] = {}
        self.fixed: dict[str, AnyValue] = {}
        """A pure frame's parameters that are never assigned."""
        self.inner: dict[str, Slot] = {}
        """The variables of the comprehensions that are running."""
        self.chain: Chain = None
        self.loops: list[tuple[Label, Label]] = []
        """Where `continue` and `break` go."""
        self.start, self.end, self.result = "", Label(""), Slot("", None, False)
        self.recursions: dict[int, Recursion] = {}


def cell_variable(name: str) -> str:
    return f".cell {name}"


def obstacle(nodes: Sequence[ast.AST], is_module: bool = False) -> str | None:
    """What these have that could tell that they do not run in their own frame."""
    for node in (inner for outer in nodes for inner in ast.walk(outer)):
        name = node.id if type(node) is ast.Name else node.attr if type(node) is ast.Attribute else ""
        if name in (_SEEING_FRAMES if type(node) is ast.Name else _TELLING_ATTRIBUTES):
            return f"`{name}`"
        if name.startswith("__") and not name.endswith("__"):
            return f"the private name `{name}`"
        if type(getattr(node, "ctx", None)) is ast.Del and type(node) is ast.Name:
            return "`del`"
        if type(node) is ast.ExceptHandler and node.name:
            return "`except ... as`"
        if type(node) in _UNCOMPILED or (is_module and type(node) in (ast.AnnAssign, ast.Global)):
            return _UNCOMPILED.get(type(node), "an annotation or a `global`")
    return "blocks that are nested deeply" if max(map(_depth, nodes)) > _DEEPEST else None


def _depth(node: ast.AST) -> int:
    inner = [_depth(child) for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]
    return max(inner, default=0) + isinstance(node, ast.For | ast.While | ast.With) + 3 * isinstance(node, ast.Try)


def shares_locals(nodes: Sequence[ast.AST]) -> bool:
    """Whether these make a function or a generator that could read a local after the statement has ended."""
    found = [inner for outer in nodes for inner in ast.walk(outer)]
    consumed = [
        node.args[0]
        for node in found
        if type(node) is ast.Call and node.args and getattr(node.func, "id", "") in CONSUMERS
    ]
    kinds = ast.Lambda, ast.FunctionDef, ast.AsyncFunctionDef, ast.GeneratorExp
    return any(type(node) in kinds and node not in consumed for node in found)
