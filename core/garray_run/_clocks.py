"""A loop's *clock*: the numbers that change from turn to turn, such as `i` and `t`, with the statements that use them.

    for i in range(n):
        u = step(u)
        t += dt
        if i % 100 == 0:
            print(t, u.max())

A turn can be replayed only if the rest of its statements do not mention those numbers. The clock still runs at each
turn, as a function of its own, and a turn in which one of its tests comes out the other way is run in full.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from garray_run._syntax import copied
from garray_run._values import has_inert_attribute, kinds

_ARITHMETIC = (
    ast.Name, ast.Attribute, ast.Constant, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.operator,
    ast.unaryop, ast.boolop, ast.cmpop, ast.expr_context,
)  # fmt: skip
_FUNCTION: Any = ast.parse("def clock(): pass").body[0]


class NoClockError(Exception):
    """The numbers that change cannot be told apart from the rest of the turn. It says why, for `--profile`."""


class Turn:
    """The text of a loop's turn."""

    def __init__(self, loop: ast.For | ast.While) -> None:
        is_for = isinstance(loop, ast.For)
        self.targets = _stored([loop.target]) if isinstance(loop, ast.For) else []
        self.statements = loop.body if is_for else [ast.If(loop.test, loop.body, [ast.Break()])]  # type: ignore[union-attr]
        simple = [node for node in loop.body if isinstance(node, ast.Assign | ast.AugAssign)]
        self.names = _stored([target for node in simple for target in _targets(node)])
        """The variables that every turn assigns, and so the ones that a replayed turn can."""


class Clock:
    def __init__(
        self, turn: Turn, values: Mapping[str, Any], changed: Collection[str], attributes_set: Collection[str]
    ) -> None:
        """`values` are the variables as one turn began. Its tests are taken to come out as they did in that one."""
        self._values, self._attributes_set = values, attributes_set
        self.changing = _changing(turn, {*turn.targets, *changed})
        self.names = sorted(self.changing.difference(turn.targets))
        """Its own variables."""
        self._scope = {name: self._number(values.get(name, self)) for name in self.changing}
        self._constants: dict[str, Any] = {}
        self._read: set[str] = set()
        self._body: list[ast.stmt] = []
        self._work: list[ast.stmt] = []
        self._follow(turn.statements)
        used = self.changing & {*_mentioned(self._work)} | self._read & {*_stored(self._work)}
        if used or (used := {*self.names} - {*turn.names}):
            raise NoClockError(f"{min(used)} changes from turn to turn")
        if any(type(node) is ast.Continue for node in _walk(self._work)):
            raise NoClockError("it has a continue")
        self.tick = self._compiled([*turn.targets, *self.names])
        """From the loop's targets and the clock's variables to the next values of those; None if a test changes."""

    def _follow(self, statements: Sequence[ast.stmt]) -> None:
        for node in statements:
            if _is_arithmetic_assignment(node) and not self.changing.isdisjoint(_stored([node])):
                self._body.append(copied(node, value=self._folded(node.value)))  # type: ignore[attr-defined]
                exec(_code(ast.Module(self._body[-1:], []), "exec"), self._constants, self._scope)
            elif type(node) is ast.If and _is_arithmetic(node.test) and self.changing & {*_mentioned([node.test])}:
                test = self._folded(node.test)
                outcome = eval(_code(ast.Expression(test), "eval"), self._constants, self._scope)
                self._body.append(ast.If(ast.UnaryOp(ast.Not(), test) if outcome else test, [ast.Return()], []))
                self._follow(node.body if outcome else node.orelse)
            else:
                self._work.append(node)

    def _folded(self, node: Any) -> Any:
        """The expression with its other variables as they are now."""
        if type(node) is ast.Attribute or (type(node) is ast.Name and node.id not in self.changing):
            name = f"<{len(self._constants)}>"
            self._constants[name] = self._number(self._looked_up(node))
            return ast.Name(name, ast.Load())
        if isinstance(node, ast.expr):
            return copied(node, **{field: self._folded(part) for field, part in ast.iter_fields(node)})
        return [*map(self._folded, node)] if type(node) is list else node

    def _looked_up(self, node: ast.expr) -> Any:
        if type(node) is ast.Name and node.id in self._values and node.id not in self.changing:
            self._read.add(node.id)
            return self._values[node.id]
        if type(node) is ast.Attribute and node.attr not in self._attributes_set:
            owner = self._looked_up(node.value)
            if has_inert_attribute(owner, node.attr):
                return getattr(owner, node.attr, self)
        return self

    def _number(self, value: Any) -> Any:
        if type(value) not in kinds.scalars:
            raise NoClockError("a number that changes from turn to turn meets an array or an object")
        return value

    def _compiled(self, parameters: Sequence[str]) -> Callable[..., tuple[Any, ...] | None]:
        result = ast.Return(ast.Tuple([ast.Name(name, ast.Load()) for name in self.names], ast.Load()))
        arguments = copied(_FUNCTION.args, args=[ast.arg(name) for name in parameters])
        function = copied(_FUNCTION, args=arguments, body=[*self._body, result])
        exec(_code(ast.Module([function], []), "exec"), self._constants)
        return self._constants["clock"]


def _changing(turn: Turn, names: set[str]) -> set[str]:
    """With those that are worked out from them, as `t` is in `t = i * dt`."""
    assignments = [node for node in _walk(turn.statements) if _is_arithmetic_assignment(node)]
    top = [node for node in assignments if {*_stored([node])} <= {*turn.names}]
    while more := {name for node in top if names & {*_mentioned([node])} for name in _stored([node])} - names:
        names |= more
    return names


def _code(tree: Any, mode: str) -> Any:
    return compile(ast.fix_missing_locations(tree), "<a loop's clock>", mode, dont_inherit=True)


def _is_arithmetic(node: ast.expr) -> bool:
    return all(isinstance(part, _ARITHMETIC) for part in ast.walk(node))


def _is_arithmetic_assignment(node: ast.AST) -> bool:
    is_simple = isinstance(node, ast.Assign | ast.AugAssign) and all(type(one) is ast.Name for one in _targets(node))
    return is_simple and _is_arithmetic(node.value)  # type: ignore[attr-defined]


def _targets(node: ast.Assign | ast.AugAssign) -> list[Any]:
    return node.targets if isinstance(node, ast.Assign) else [node.target]


def _walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        yield from ast.walk(node)


def _stored(nodes: Iterable[ast.AST]) -> list[str]:
    return [*{node.id: None for node in _walk(nodes) if type(node) is ast.Name and type(node.ctx) is not ast.Load}]


def _mentioned(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Attributes count, since a module's are its variables."""
    for node in _walk(nodes):
        if isinstance(node, ast.Name | ast.Attribute):
            yield node.id if isinstance(node, ast.Name) else node.attr
