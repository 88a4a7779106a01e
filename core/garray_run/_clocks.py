"""A loop's *clock*: the numbers that change from turn to turn, such as `i` and `t`, with the statements that use them.

    for i in range(n):
        u[i + 1] = step(u[i])
        t += dt
        change = abs(u[i + 1] - u[i]).max()
        print(t, change)
        if change < tolerance:
            break

A turn can be replayed only if the rest of it, its *work*, does not mention those numbers, but as an index that *walks*
along an array. The clock still runs at each turn, as functions of its own. It may use *readings*, which are scalars
that the engine gives, and may *report* numbers by `print` or `append`. A turn in which a test comes out the other way
is run in full; a test of a reading must be at the end, since the turn has been launched by then.
"""

from __future__ import annotations

import ast
import itertools
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from garray_run._syntax import copied
from garray_run._values import has_inert_attribute, kinds

Span = tuple[int | None, ...]
"""An expression's first and last line, and its first and last column."""

_ARITHMETIC = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Tuple)
_TEXT = (ast.JoinedStr, ast.FormattedValue)
_NEVER_RAISE = (ast.Add, ast.Sub, ast.Mult)
_FUNCTION: Any = ast.parse("def f(): pass").body[0]
_LOAD, _MISSING = ast.Load(), object()


class NoClockError(Exception):
    """The numbers that change cannot be told apart from the work. It says why, for `--profile`."""


class Turn:
    """The text of a loop's turn."""

    def __init__(self, loop: ast.For | ast.While) -> None:
        self.body, is_for = loop.body, isinstance(loop, ast.For)
        self.targets = _stored([loop.target]) if isinstance(loop, ast.For) else []
        self.statements = loop.body if is_for else [ast.If(loop.test, loop.body, [ast.Break()])]  # type: ignore[union-attr]
        simple = [node for node in loop.body if isinstance(node, ast.Assign | ast.AugAssign)]
        self.names = _stored([target for node in simple for target in _targets(node)])
        """The variables that every turn assigns, and so the ones that a replayed turn can."""
        self.tail = [*itertools.takewhile(lambda node: type(node) is ast.If, loop.body[::-1])][::-1]


class Watched(NamedTuple):
    """What was seen of one turn. Later ones are taken to go the same way."""

    values: Mapping[str, Any]
    """The variables: numbers as the turn began, and the rest as it ended."""
    changed: Collection[str]
    attributes_set: Collection[str]
    readings: Sequence[tuple[Span, Any]]
    reports: Sequence[Span]


class Clock:
    """Its functions take the loop's targets and then its own variables, `names`."""

    def __init__(self, turn: Turn, seen: Watched, lone_lists: Collection[str], targets_before: Sequence[Any]) -> None:
        self._turn, self._seen, self._lone_lists, self._before = turn, seen, lone_lists, targets_before
        self._readings = {span: f"<reading {place}>" for place, (span, _) in enumerate(seen.readings)}
        self.reads = bool(seen.readings)
        self._late = self._derived({*self._readings.values()})
        """The names whose values depend on readings."""
        self.changing = self._derived({*turn.targets, *seen.changed, *self._late}) - {*self._readings.values()}
        self.names = sorted(self.changing.difference(turn.targets))
        self._scope = {name: _number(seen.values.get(name, _MISSING)) for name in self.changing}
        self._scope |= {self._readings[span]: value for span, value in seen.readings}
        self._constants: dict[str, Any] = {}
        self._looked_at: set[str] = set()
        self._early: list[ast.stmt] = []
        self._all: list[ast.stmt] = []
        self._work: list[ast.AST] = []
        self._met: list[Span] = []
        self._reported: list[str] = []
        self._bounds: list[tuple[int, int, int]] = []
        """For each index that walks, the place of its target, and the range that the target must stay in."""
        self.walked: list[Any] = []
        self._follow(turn.statements)
        self._require_separate()
        self._steps = {place: seen.values[turn.targets[place]] - targets_before[place] for place, _, _ in self._bounds}
        self.admits = self._compiled([], [*self._early, ast.Return(ast.Constant(True))])
        """Whether the tests that need no reading come out as before."""
        self.finish = self._finish()
        """With the readings too: the next values of its variables, its reports, and whether the last tests held."""

    def walks(self, last: Sequence[Any], targets: Sequence[Any]) -> bool:
        """Whether each index has moved as far as before, and is in range."""
        return all(
            type(targets[place]) is int and targets[place] - last[place] == self._steps[place]
            for place in self._steps
        ) and all(low <= targets[place] < high for place, low, high in self._bounds)  # fmt: skip

    # Telling the clock from the work

    def _derived(self, names: set[str]) -> set[str]:
        """With those that are worked out from them, as `t` is in `t = i * dt`."""
        simple = [node for node in self._turn.body if self._is_assignment(node)]
        while more := {name for node in simple if names & self._inputs(node) for name in _stored([node])} - names:
            names |= more
        return names

    def _parts(self, node: ast.AST) -> Iterator[ast.AST]:
        """A tree's nodes, but for what is inside its readings."""
        yield node
        if _span(node) not in self._readings:
            for child in ast.iter_child_nodes(node):
                yield from self._parts(child)

    def _inputs(self, node: ast.AST) -> set[str]:
        return {self._readings.get(_span(part)) or getattr(part, "id", "") for part in self._parts(node)} - {""}

    def _is_light(self, node: ast.AST, kinds_too: tuple[type, ...] = ()) -> bool:
        """Whether an expression is arithmetic on variables and readings."""
        return all(
            not isinstance(part, ast.expr)
            or _span(part) in self._readings
            or isinstance(part, (ast.Name, ast.Attribute, *_ARITHMETIC, *kinds_too))
            or self._is_conversion(part)
            for part in self._parts(node)
        )

    def _is_conversion(self, node: ast.AST) -> bool:
        if not isinstance(node, ast.Call) or len(node.args) != 1 or node.keywords:
            return False
        function = self._value_of(node.func)
        return function is float or function is abs or function is sys.modules["numpy"].sqrt

    def _is_assignment(self, node: ast.AST) -> bool:
        if not isinstance(node, ast.Assign | ast.AugAssign):
            return False
        return all(type(target) is ast.Name for target in _targets(node)) and self._is_light(node.value)

    def _follow(self, statements: Sequence[ast.stmt]) -> None:
        for node in statements:
            if self._is_assignment(node) and not self.changing.isdisjoint(_stored([node])):
                self._add_assignment(node)
            elif type(node) is ast.If and self._is_light(node.test) and self._varies(node.test):
                self._add_test(node)
            elif type(node) is ast.Expr and _span(node.value) in self._seen.reports:
                self._add_report(node.value)  # type: ignore[arg-type]
            else:
                self._work.append(node)

    def _varies(self, node: ast.expr) -> bool:
        return bool(self._inputs(node) & (self.changing | self._late))

    def _add_assignment(self, node: Any) -> None:
        is_late = not self._late.isdisjoint(_stored([node]))
        if is_late and type(node) is ast.AugAssign:
            self._require_safe(ast.BinOp(node.target, node.op, node.value))
        self._all.append(copied(node, value=self._folded(node.value, is_late)))
        self._early += self._all[-1:] * (not is_late)
        exec(_code(ast.Module(self._all[-1:], []), "exec"), self._constants, self._scope)

    def _add_test(self, node: ast.If) -> None:
        late = self._inputs(node.test) & self._late
        # The test of a `while` sees the last turn's readings, so it comes before this turn is launched.
        is_late = bool(late) and (node is not self._turn.statements[0] or not late <= self.changing)
        test = self._folded(node.test, is_late)
        outcome = eval(_code(ast.Expression(test), "eval"), self._constants, self._scope)
        taken, differs = node.body if outcome else node.orelse, ast.UnaryOp(ast.Not(), test) if outcome else test
        if not is_late:
            self._early.append(ast.If(differs, [ast.Return(ast.Constant(False))], []))
        elif node in self._turn.tail and not taken:
            self._all.append(ast.If(differs, [ast.Assign([ast.Name("<held>", ast.Store())], ast.Constant(False))], []))
        else:
            raise NoClockError("it tests a scalar of the engine's before the end of the turn")
        work = len(self._work), len(self._all)
        self._follow(taken)
        if self.reads and node in self._turn.tail and work != (len(self._work), len(self._all)):
            raise NoClockError("an `if` at its end does something at each turn")

    def _add_report(self, call: ast.Call) -> None:
        owner = getattr(call.func, "value", None)
        if type(owner) is ast.Name and owner.id in self._lone_lists:
            self.changing.add(owner.id)  # so that nothing else may look at it
            function = self._seen.values[owner.id].append
        elif (function := self._value_of(call.func)) is not print:
            raise NoClockError("it appends to a list that other variables may hold")
        arguments = [*call.args, *[keyword.value for keyword in call.keywords]]
        if not all(self._is_light(node, _TEXT) for node in arguments) or not all(one.arg for one in call.keywords):
            raise NoClockError("what it prints or appends is not plain arithmetic")
        parts = [self._folded(node, True) for node in arguments]
        names: list[Any] = [ast.Constant(keyword.arg) for keyword in call.keywords]
        given = ast.Tuple(parts[: len(call.args)], _LOAD), ast.Dict(names, parts[len(call.args) :])
        self._reported.append(f"<report {len(self._reported)}>")
        report = ast.Tuple([self._constant(function), *given], _LOAD)
        self._all.append(ast.Assign([ast.Name(self._reported[-1], ast.Store())], report))
        self._met.append(_span(call))

    def _require_separate(self) -> None:
        if self.reads and any(node in self._work for node in self._turn.tail):
            raise NoClockError("it reads a scalar, and ends with an `if` that is no arithmetic")
        if sorted(self._met) != sorted([*[span for span, _ in self._seen.readings], *self._seen.reports]):
            raise NoClockError("it prints, appends or reads a scalar inside a call or another statement")
        nodes = [*_walk(self._work)]
        if any(type(node) is ast.Continue for node in nodes):
            raise NoClockError("it has a continue")
        may_walk = not any(isinstance(node, ast.Lambda | ast.FunctionDef) for node in nodes)
        walking = {name for node in nodes if may_walk and type(node) is ast.Subscript for name in self._walking(node)}
        mentioned = {getattr(node, "id", None) or getattr(node, "attr", "") for node in nodes if node not in walking}
        used = self.changing & mentioned | self._looked_at & {*_stored(self._work)}
        if used := used or {*self.names} - {*self._turn.names}:
            raise NoClockError(f"{min(used)} changes from turn to turn")

    def _walking(self, node: ast.Subscript) -> Iterator[ast.AST]:
        """The loop's targets where they index an array, alone or with a constant added."""
        array, items = self._value_of(node.value), getattr(node.slice, "elts", [node.slice])
        for axis, item in enumerate(items if type(array) is kinds.array and len(items) <= array.ndim else ()):
            name: Any = item
            shift: Any = 0
            if type(item) is ast.BinOp and type(item.op) in (ast.Add, ast.Sub) and type(item.right) is ast.Constant:
                name, shift = item.left, item.right.value
            if type(name) is ast.Name and name.id in self._turn.targets and type(shift) is int:
                shift = -shift if name is not item and type(item.op) is ast.Sub else shift
                place = self._turn.targets.index(name.id)
                if all(type(n) is int and n + shift >= 0 for n in (self._before[place], self._scope[name.id])):
                    self._bounds.append((place, -shift, array.shape[axis] - shift))
                    self._looked_at.update(self._inputs(node.value))
                    self.walked.append(array)
                    yield name
            elif type(item) is not ast.Slice and type(getattr(item, "value", None)) is not int:
                return  # the axes of the later items are not known

    # The clock's own code

    def _folded(self, node: Any, is_late: bool) -> Any:
        """The expression with names for its readings, and with its other variables as they are now."""
        if type(node) is list:
            return [self._folded(part, is_late) for part in node]
        if not isinstance(node, ast.expr) or (type(node) is ast.Name and node.id in self._scope):
            return node
        if _span(node) in self._readings:
            self._met.append(_span(node))
            self._work.append(node)
            return ast.Name(self._readings[_span(node)], _LOAD)
        if isinstance(node, ast.Name | ast.Attribute | ast.Call):
            named = node.func if isinstance(node, ast.Call) else node
            self._looked_at.update(self._inputs(named))
            if isinstance(node, ast.Call):
                return ast.Call(self._constant(self._value_of(named)), self._folded(node.args, is_late), [])
            return self._constant(_number(self._value_of(node)))
        if is_late and type(node) is ast.BinOp:
            self._require_safe(node)
        return copied(node, **{field: self._folded(part, is_late) for field, part in ast.iter_fields(node)})

    def _require_safe(self, node: ast.BinOp) -> None:
        """What is worked out once the turn has been launched must not raise, as a division by a variable could."""
        is_text = isinstance(getattr(node.left, "value", None), str)
        if not (
            isinstance(node.op, _NEVER_RAISE)
            or is_text
            or (type(node.op) is not ast.Pow and not self._varies(node.right))
        ):
            raise NoClockError("it divides by a number that changes, or raises one to a power")

    def _constant(self, value: Any) -> ast.Name:
        name = f"<{len(self._constants)}>"
        self._constants[name] = value
        return ast.Name(name, _LOAD)

    def _value_of(self, node: ast.expr) -> Any:
        """Of a variable or its attribute."""
        if type(node) is ast.Name:
            return self._seen.values.get(node.id, _MISSING)
        if type(node) is ast.Attribute and node.attr not in self._seen.attributes_set:
            owner = self._value_of(node.value)
            if type(owner) not in kinds.scalars and has_inert_attribute(owner, node.attr):
                return getattr(owner, node.attr, _MISSING)
        return _MISSING

    def _finish(self) -> Callable[..., Any]:
        lists = (self.names, self._reported)
        names, reports = (ast.Tuple([ast.Name(name, _LOAD) for name in part], _LOAD) for part in lists)
        start = ast.Assign([ast.Name("<held>", ast.Store())], ast.Constant(True))
        end = ast.Return(ast.Tuple([names, reports, ast.Name("<held>", _LOAD)], _LOAD))
        return self._compiled([*self._readings.values()], [start, *self._all, end])

    def _compiled(self, more: list[str], body: list[ast.stmt]) -> Callable[..., Any]:
        arguments = copied(_FUNCTION.args, args=[ast.arg(name) for name in (*self._turn.targets, *self.names, *more)])
        exec(_code(ast.Module([copied(_FUNCTION, args=arguments, body=body)], []), "exec"), self._constants)
        return self._constants["f"]


def _number(value: Any) -> Any:
    if type(value) not in kinds.scalars:
        raise NoClockError("a number that changes from turn to turn meets an array or an object")
    return value


def _code(tree: Any, mode: str) -> Any:
    return compile(ast.fix_missing_locations(tree), "<a loop's clock>", mode, dont_inherit=True)


def _span(node: Any) -> Span:
    is_operation = isinstance(node, ast.Call | ast.Subscript | ast.BinOp) and hasattr(node, "lineno")
    return (node.lineno, node.end_lineno, node.col_offset, node.end_col_offset) if is_operation else (None,)


def _targets(node: ast.Assign | ast.AugAssign) -> list[Any]:
    return node.targets if isinstance(node, ast.Assign) else [node.target]


def _walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        yield from ast.walk(node)


def _stored(nodes: Iterable[ast.AST]) -> list[str]:
    return [*{node.id: None for node in _walk(nodes) if type(node) is ast.Name and type(node.ctx) is not ast.Load}]
