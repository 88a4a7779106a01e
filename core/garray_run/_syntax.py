"""Questions about syntax trees."""

from __future__ import annotations

import ast
import dis
import functools
from collections.abc import Iterator, Sequence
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


def _has(block: Sequence[ast.stmt], kinds: tuple[type, ...]) -> bool:
    for node in block:
        inner = (ast.Return,) if isinstance(node, ast.For | ast.While) else kinds
        if isinstance(node, kinds) or (not isinstance(node, SCOPES) and any(_has(b, inner) for b in blocks_of(node))):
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
                found.append(node)
                block[place] = ast.copy_location(ast.Pass(), node)
            elif not isinstance(node, SCOPES):
                todo += blocks_of(node)
    body[:0] = found
