"""Simpler statements for a statement, so that each has one effect at most, and has it last.

They are Python still, at the same lines, so Python can take over at the start of any of them. Their temporary
variables have names that no program can spell.
"""

from __future__ import annotations

import ast
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from garray_run._loops import sequences
from garray_run._loops.values import MISSING, Unsupported
from garray_run._syntax import copied, is_constant


class Exhausted:
    """What an iterator gives at its end."""


class Outcome:
    """How a statement ended, unless it returned. The values are those of `Machine.outcome`."""

    def __init__(self, number: int) -> None:
        self.number = number


NEXT, CONTINUE, BREAK = map(Outcome, range(3))
RETURN = 3
inert_next = functools.partial(next)
"""`next`, for an iterator that runs none of the program's code."""
TEST, ITEM, RESULT = ".test", ".item", ".result"
EMBEDDED: dict[str, Any] = {
    f"\0garray's constant {place}": x
    for place, x in enumerate((MISSING, Exhausted, NEXT, CONTINUE, BREAK, next, inert_next, locals, sequences.rest))
}
"""A syntax tree cannot hold these, so it holds their names."""
_HEADERS = {ast.Expr: "value", ast.Assign: "value", ast.Return: "value", ast.If: "test", ast.For: "iter"}
_IN_ORDER = ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call, ast.Tuple, ast.List, ast.Slice, ast.Subscript, ast.Attribute
"""Expressions that evaluate all their fields, in order."""
_numbers = itertools.count()


class At:
    """Makes nodes at the place of another."""

    def __init__(self, node: ast.AST) -> None:
        self._place = {name: getattr(node, name) for name in ("lineno", "col_offset", "end_lineno", "end_col_offset")}

    def __getattr__(self, kind: str) -> Callable[..., Any]:
        return functools.partial(getattr(ast, kind), **self._place)

    def name(self, name: str) -> ast.Name:
        return self.Name(name, ast.Load())

    def target(self, name: str) -> ast.Name:
        return self.Name(name, ast.Store())

    def assign(self, name: str, value: ast.expr) -> ast.stmt:
        return self.Assign([self.target(name)], value)

    def embedded(self, x: object) -> ast.expr:
        return self.Constant(next(name for name, one in EMBEDDED.items() if one is x))

    def call(self, function: object, *names: str) -> ast.expr:
        return self.Call(self.embedded(function), [*map(self.name, names)], [])

    def truth(self, test: ast.expr) -> ast.expr:
        return self.UnaryOp(ast.Not(), self.UnaryOp(ast.Not(), test))


def _temporary(prefix: str = ".value") -> str:
    return f"{prefix}{next(_numbers)}"


def state_of(loop: ast.AST) -> tuple[str, str]:
    """The variables for the sequence that a `for` runs over, and for its position."""
    place = f"{loop.lineno}_{loop.col_offset}"  # type: ignore[attr-defined]
    return f".sequence{place}", f".position{place}"


def extended_name(node: ast.stmt) -> str:
    """The `s` of `s += x` or of `s = s + x`, or else nothing."""
    match node:
        case ast.AugAssign(target=ast.Name(id=name), op=ast.Add()):
            return name
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.BinOp(left=ast.Name(id=left), op=ast.Add())):
            return name * (name == left)
    return ""


def is_endless(loop: ast.While) -> bool:
    return type(loop.test) is ast.Constant and loop.test.value is True and not loop.orelse


def simplified(node: ast.stmt, is_plain: Callable[[ast.expr], bool]) -> list[ast.stmt] | None:
    """None if it is simple. `is_plain` tells the targets that can be bound with no chance of failure."""
    at = At(node)
    match node:
        case ast.AnnAssign(value=None):
            return [at.Pass()]
        case ast.AnnAssign():
            return [at.Assign([node.target], node.value)]
        case ast.Assert() if not (type(node.test) is ast.Constant and node.test.value is False):
            failure = copied(node, test=At(node.test).Constant(False))
            return [at.If(node.test, [at.Pass()], [failure])] if __debug__ else [at.Pass()]
        case ast.While() if not is_endless(node):
            return _endless(node)
        case ast.For() if not is_plain(node.target):
            item = _temporary()
            return [
                copied(
                    node,
                    target=at.target(item),
                    body=[At(node.target).Assign([node.target], at.name(item)), *node.body],
                )
            ]
        case ast.Assign(targets=[_, _, *_]) if not all(type(x) is ast.Name and is_plain(x) for x in node.targets):
            value = _temporary()
            return [at.assign(value, node.value), *[at.Assign([target], at.name(value)) for target in node.targets]]
        case ast.Assign(targets=[ast.Tuple(elts=parts) | ast.List(elts=parts)]) if not is_plain(node.targets[0]):
            if any(type(part) is ast.Starred for part in parts):
                return None
            names = [_temporary() for _ in parts]
            unpacking = at.Assign([copied(node.targets[0], elts=[*map(at.target, names)])], node.value)
            return [unpacking, *[at.Assign([part], at.name(name)) for part, name in zip(parts, names)]]
    return None


def _endless(node: ast.While) -> list[ast.stmt]:
    at, ended = At(node), _temporary()
    ending = [at.assign(ended, at.Constant(True))] * bool(node.orelse) + [at.Break()]
    loop = at.While(at.Constant(True), [at.If(node.test, [at.Pass()], ending), *node.body], [])
    return (
        [at.assign(ended, at.Constant(False)), loop, at.If(at.name(ended), node.orelse, [])] if node.orelse else [loop]
    )


def asking(node: ast.For, advance: object) -> ast.While:
    """A `for` that asks Python's own iterator for each item. It returns `Exhausted` at the end."""
    at = At(node.iter)
    step = at.Call(at.embedded(advance), [at.name(state_of(node)[0]), at.embedded(Exhausted)], [])
    is_over = at.Compare(at.name(ITEM), [ast.Is()], [at.embedded(Exhausted)])
    ending = at.If(is_over, [at.Return(at.embedded(Exhausted))], [])
    binding = At(node.target).Assign([node.target], at.name(ITEM))
    return At(node).While(at.Constant(True), [at.assign(ITEM, step), ending, binding, *node.body], [])


def header_apart(node: ast.stmt) -> list[ast.stmt] | None:
    """An `if` or a `return` whose expression is a statement of its own, which Python can then run alone."""
    at = At(node)
    if isinstance(node, ast.If) and not getattr(node.test, "id", "").startswith(TEST):
        name = _temporary(TEST)
        return [at.assign(name, at.truth(node.test)), copied(node, test=at.name(name))]
    if isinstance(node, ast.Return) and node.value and not getattr(node.value, "id", "").startswith("."):
        name = _temporary()
        return [at.assign(name, node.value), copied(node, value=at.name(name))]
    return None


def hoisted(node: ast.stmt, call: ast.AST) -> list[ast.stmt]:
    """With the call, and all that is evaluated before it, in statements of their own."""
    out: list[ast.stmt] = []
    field = _HEADERS.get(type(node))
    if field and _contains(getattr(node, field), call):
        last = copied(node, **{field: _lifted(getattr(node, field), call, out, field == "test")})
    elif isinstance(node, ast.Assign) and len(node.targets) == 1:
        value = _saved(node.value, out)
        last = copied(node, value=value, targets=[_lifted(node.targets[0], call, out)])
    elif isinstance(node, ast.AugAssign):
        at, target = At(node), node.target
        if not isinstance(target, ast.Name):
            target = copied(
                target, **{name: _saved(x, out) for name, x in ast.iter_fields(target) if isinstance(x, ast.expr)}
            )
        old = _temporary()
        out += [at.assign(old, copied(target, ctx=ast.Load()))]
        out += [copied(node, target=at.target(old), value=_saved(node.value, out))]
        last = at.Assign([target], at.name(old))
    else:
        raise Unsupported("a call that has an effect, in the middle of this statement")
    return [*out, last]


def _contains(node: ast.AST, part: ast.AST) -> bool:
    return any(found is part for found in ast.walk(node))


def _saved(node: Any, out: list[ast.stmt]) -> Any:
    if isinstance(node, ast.keyword | ast.Starred):
        return copied(node, value=_saved(node.value, out))
    if is_constant(node):
        return node
    name = _temporary()
    out.append(At(node).assign(name, node))
    return At(node).name(name)


def _lifted(node: Any, call: ast.AST, out: list[ast.stmt], is_test: bool = False) -> Any:
    if node is call:
        return _saved(node, out)
    if isinstance(node, ast.keyword | ast.Starred):
        return copied(node, value=_lifted(node.value, call, out))
    if isinstance(node, ast.BoolOp | ast.IfExp):
        return _as_branches(node, out, is_test)
    is_late = isinstance(node, ast.Compare) and any(_contains(later, call) for later in node.comparators[1:])
    if not isinstance(node, _IN_ORDER) or is_late:
        raise Unsupported("a call that has an effect, in the middle of this expression")
    is_test, is_found = isinstance(getattr(node, "op", None), ast.Not), False

    def rewritten(part: Any) -> Any:
        nonlocal is_found
        if is_found or not isinstance(part, ast.expr | ast.keyword):
            return [*map(rewritten, part)] if type(part) is list else part
        is_found = _contains(part, call)
        return _lifted(part, call, out, is_test) if is_found else _saved(part, out)

    return copied(node, **{name: rewritten(part) for name, part in ast.iter_fields(node)})


def _as_branches(node: ast.BoolOp | ast.IfExp, out: list[ast.stmt], is_test: bool) -> ast.expr:
    at, name = At(node), _temporary(TEST if is_test else ".value")

    def assign(value: ast.expr) -> list[ast.stmt]:
        return [at.assign(name, at.truth(value) if is_test else value)]

    def chain(values: Sequence[ast.expr], both: bool) -> list[ast.stmt]:
        ways = [chain(values[1:], both), [at.Pass()]] if values[1:] else []
        return assign(values[0]) + ([at.If(at.name(name), *(ways if both else ways[::-1]))] if ways else [])

    if isinstance(node, ast.IfExp):
        out.append(at.If(node.test, assign(node.body), assign(node.orelse)))
    else:
        out += chain(node.values, type(node.op) is ast.And)
    return at.name(name)
