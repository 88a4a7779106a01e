"""Questions about syntax trees."""

from __future__ import annotations

import ast
import dis
import functools
from collections.abc import Iterable, Iterator, Sequence
from types import CodeType
from typing import Any, TypeVar

Node = TypeVar("Node", bound=ast.AST)

Pattern = Any
"""How a value is unpacked: None for a name, and a tuple of patterns for a tuple of targets."""

OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.Pow: "pow", ast.MatMult: "matmul", ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor", ast.LShift: "lshift",
    ast.RShift: "rshift", ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert", ast.Lt: "lt", ast.LtE: "le",
    ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne",
}  # fmt: skip
"""Their names in the module `operator`."""
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_HOLD_BLOCKS = ("handlers", "cases")
_BLOCKS = ("body", "orelse", "finalbody")


def copied(node: Node, **fields: Any) -> Node:
    """A node like this one, at the same place, with other values in these fields."""
    return type(node)(**(vars(node) | fields))


def is_constant(node: ast.expr) -> bool:
    """Whether it is made of literals alone, as `-1` and `1:` are."""
    if isinstance(node, ast.UnaryOp):
        return is_constant(node.operand)
    if isinstance(node, ast.Slice):
        return all(part is None or is_constant(part) for part in (node.lower, node.upper, node.step))
    return type(node) is ast.Constant or (type(node) is ast.Tuple and all(map(is_constant, node.elts)))


def pattern_of(target: ast.expr, any_target: bool = False) -> Pattern:
    """False if it has an item or an attribute among its names, unless `any_target`."""
    if isinstance(target, ast.Starred):
        return pattern_of(target.value, any_target)
    if not isinstance(target, ast.Tuple | ast.List):
        return None if any_target or type(target) is ast.Name else False
    parts = tuple(pattern_of(part, any_target) for part in target.elts)
    return False if False in parts else parts


@functools.cache
def blames_the_iterable(in_statement: bool) -> bool:
    """Whether Python's carets point at the `x` of `for _ in x` if it cannot be iterated, or at the whole loop."""
    code = compile("for _ in x: pass" if in_statement else "[_ for _ in x]", "", "exec")
    found = [step.positions for step in dis.get_instructions(code) if step.opname in ("GET_ITER", "FOR_ITER")]
    return not found or bool(found[0] and found[0].col_offset)


def blocks_of(node: ast.AST) -> Iterator[list[ast.stmt]]:
    """The lists of statements that are directly inside a statement."""
    for name in _BLOCKS:
        if block := getattr(node, name, None):
            yield block
    for name in _HOLD_BLOCKS:
        for clause in getattr(node, name, ()):
            yield clause.body


def can_leave_early(loop: ast.For | ast.While) -> bool:
    """Whether it has a `break` or a `return`, so that its iterator does not tell how many turns are left."""
    return _has(loop.body, (ast.Break, ast.Return))


def escapes_of(node: ast.stmt) -> set[type]:
    """Which of `break`, `continue` and `return` can lead out of a statement."""
    return {kind for kind in (ast.Break, ast.Continue, ast.Return) if _has([node], (kind,))}


def _has(block: Sequence[ast.stmt], kinds: tuple[type, ...]) -> bool:
    for node in block:
        if isinstance(node, kinds):
            return True
        for inner in () if isinstance(node, SCOPES) else blocks_of(node):
            is_turn = isinstance(node, ast.For | ast.While) and inner is node.body
            if _has(inner, (ast.Return,) * (ast.Return in kinds) if is_turn else kinds):
                return True
    return False


def hoist_declarations(body: list[ast.stmt]) -> None:
    """Move a scope's `global` and `nonlocal` statements to its start, where two forms of its code can share them."""
    found: list[ast.stmt] = []
    todo = [body]
    while todo:
        block = todo.pop()
        for place, node in enumerate(block):
            if isinstance(node, ast.Global | ast.Nonlocal):
                if block is body and all(isinstance(line, ast.Global | ast.Nonlocal) for line in body[:place]):
                    continue
                found.append(node)
                block[place] = ast.copy_location(ast.Pass(), node)
            elif not isinstance(node, SCOPES):
                todo += blocks_of(node)
    body[:0] = found


def names_in(nodes: Iterable[ast.AST]) -> list[str]:
    return [*{node.id: None for outer in nodes for node in ast.walk(outer) if type(node) is ast.Name}]


def stored_names(nodes: Iterable[ast.AST]) -> list[str]:
    """Those that are bound in the scope that these are in."""
    found: dict[str, None] = {}
    todo: list[Any] = [*nodes][::-1]
    while todo:
        kind = type(node := todo.pop())
        if kind is ast.Name:
            if type(node.ctx) is not ast.Load:
                found[node.id] = None
        elif kind is ast.comprehension:
            todo += [node.iter, *node.ifs]
        elif kind is not ast.Lambda:
            name = getattr(node, "asname", None) or getattr(node, "name", None) or getattr(node, "rest", None)
            if type(name) is str:
                found[name.partition(".")[0]] = None
            todo += () if kind in SCOPES else [*ast.iter_child_nodes(node)][::-1]
    return [*found]


def locals_of(node: ast.FunctionDef | ast.Lambda) -> list[str]:
    given = node.args
    parameters = [*given.posonlyargs, *given.args, *given.kwonlyargs, *filter(None, (given.vararg, given.kwarg))]
    body = node.body if isinstance(node, ast.FunctionDef) else [node.body]
    if isinstance(node, ast.FunctionDef):
        hoist_declarations(node.body)
    declared = {name for line in body if isinstance(line, ast.Global | ast.Nonlocal) for name in line.names}
    return [name for name in dict.fromkeys([*[p.arg for p in parameters], *stored_names(body)]) if name not in declared]


def cells_of(code: CodeType, function: ast.FunctionDef | ast.Lambda, part: ast.AST) -> list[str]:
    """The variables in a part of a function that it shares with other functions, in the order of a closure."""
    if not (code.co_cellvars or code.co_freevars):
        return []
    shared = set(code.co_cellvars).intersection(locals_of(function)).union(code.co_freevars)
    return sorted(shared.intersection([*names_in([part]), *stored_names([part])]))
