"""Calls of the user's own functions. Each is inlined. Recursion is a jump, with the variables on a stack."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Mapping, Sequence
from types import CellType, CodeType
from typing import Any

from garray_run._loops.code import AnyValue, NeedsStatement, Unreachable
from garray_run._loops.frames import SITE, Chain, Frame, Recursion, Rest, Scope, cell_variable, obstacle, shares_locals
from garray_run._loops.lowering import At
from garray_run._loops.values import (
    INT,
    KNOWN,
    MISSING,
    OBJECT,
    UNBOUND,
    Record,
    Type,
    Unsupported,
    Value,
    literal,
    type_of,
)
from garray_run._loops.variables import Variables
from garray_run._loops.walker import bound
from garray_run._sources import definition_of
from garray_run._syntax import hoist_declarations, locals_of, stored_names

CELL = Type(OBJECT, CellType)
_CALL = 80
"""The nanoseconds that Python takes."""
_MOST_FRAMES, _MOST_LINES = 12, 20_000


@functools.lru_cache(maxsize=256)
def body_of(node: ast.FunctionDef | ast.Lambda) -> list[ast.stmt]:
    """Without its `global` and `nonlocal` statements."""
    if isinstance(node, ast.Lambda):
        return [ast.copy_location(ast.Return(node.body), node.body)]
    hoist_declarations(node.body)
    return [line for line in node.body if not isinstance(line, ast.Global | ast.Nonlocal)] or [At(node).Pass()]


@functools.lru_cache(maxsize=256)
def _obstacle(node: ast.FunctionDef | ast.Lambda, has_cells: bool) -> str | None:
    return obstacle(body_of(node)) or (
        "a function that shares its locals" if has_cells and shares_locals(body_of(node)) else None
    )


@functools.lru_cache(maxsize=256)
def _names(node: ast.FunctionDef | ast.Lambda) -> tuple[list[str], list[str]]:
    """Its locals, and those of them that its body assigns."""
    return locals_of(node), stored_names(body_of(node))


def scope_of(code: CodeType, namespace: dict[str, Any], node: ast.FunctionDef | ast.Lambda) -> Scope:
    """Raises if the function cannot be inlined."""
    if found := _obstacle(node, bool(code.co_cellvars)):
        raise Unsupported(f"{found} in {code.co_name}")
    return Scope(code, namespace, _names(node)[0], code.co_freevars)


class Inliner:
    def __init__(
        self,
        variables: Variables,
        block: Callable[[Sequence[ast.stmt]], None],
        mark: Callable[[ast.stmt | None, ast.AST, Chain], None],
    ) -> None:
        self._variables, self._code, self._block, self._mark = variables, variables.code, block, mark
        self.point: Any = None
        """That of the statement in hand."""
        self.recursions: list[Recursion] = []

    def call(
        self, node: ast.Call, callee: Value, args: Sequence[AnyValue], keywords: Mapping[str, AnyValue]
    ) -> AnyValue:
        code, frames = self._code, self._variables.frames
        original, namespace, defaults = callee.type.of
        definition = definition_of(original, namespace)
        if definition is None or len(frames) > _MOST_FRAMES or len(code.lines) > _MOST_LINES:
            why = "which is too much code" if definition else "whose source is not known"
            raise Unsupported(f"a call of {original.co_name}, {why}")
        scope = scope_of(original, namespace, definition.node)
        given = bound(definition.node.args, args, keywords, lambda place: _default(defaults, place))
        if given is None:
            raise Unsupported(f"a call of {original.co_name} with these arguments")
        given = {name: self._variables.held(x) for name, x in given.items()}
        samples = [MISSING] * len(scope.cells) if callee.sample is MISSING else callee.sample.__closure__ or ()
        given |= {
            cell_variable(name): code.copied(Value(CELL, word, sample=cell))
            for name, word, cell in zip(scope.cells, callee.words[1:], samples)
        }
        is_pure = bool(code.inlined) or not (node is code.may_act and node in code.known.lessons.framed)
        running = next(
            (
                frame
                for frame in frames
                if frame.scope.code is original and frame.scope.namespace is namespace and frame.start
            ),
            None,
        )
        if running and is_pure:
            raise NeedsStatement(code.inlined or node, "recursion inside a comprehension")
        code.saves(_CALL)
        if running:
            return self._recur(running, given)
        frame = Frame(scope, (frames[-1].key, node, callee.type, is_pure), self.point, callee.type, is_pure)
        if is_pure and not code.inlined:
            self.point.inlined.append(node)
        state = code.exit, code.node, code.may_act, code.target, code.inlined, self.point
        code.inlined = code.inlined or (node if is_pure else None)
        frames.append(frame)
        try:
            return self.run(frame, definition.node, given)
        finally:
            frames.pop()
            code.exit, code.node, code.may_act, code.target, code.inlined, self.point = state
            code.has_acted = False

    def _begin(self, frame: Frame, given: Mapping[str, AnyValue]) -> None:
        for name in frame.scope.locals:
            if name not in given:
                self._variables.unbind(self._variables.local(name, frame))
        for name, value in given.items():
            if name not in frame.fixed:
                self._code.store(self._variables.local(name, frame), value)

    def run(self, frame: Frame, node: ast.FunctionDef | ast.Lambda, given: Mapping[str, AnyValue]) -> AnyValue:
        """The frame is the one in hand."""
        code, variables, body = self._code, self._variables, body_of(node)
        if frame.is_pure:
            assigned = _names(node)[1]
            frame.fixed = {name: x for name, x in given.items() if name not in assigned}
        self._begin(frame, given)
        frame.start, frame.result = code.name("start"), code.known.slot((frame.key, "result"), False)
        if (frame.key, "recurs") in code.known.flags:
            code.store(variables.local(SITE), literal(0))
            code.at_head((frame.key, "start"))
            code.line(f"{frame.start}:;")
            self._mark(None, body[0], Rest(body, None))
            code.pause(str(4 * _CALL), "1")
        with code.until() as frame.end:
            self._block(body)
            code.store(frame.result, literal(None))
        if frame.recursions:
            code.known.flag((frame.key, "returns"))
            code.reach_head((frame.key, "end"))
            code.environment[variables.local(SITE)] = (INT,)  # the first pass did not set it
            site: Any = code.load(variables.local(SITE))
            for number, recursion in frame.recursions.items():
                if recursion.label:
                    code.line(f"if ({site.word} == {number}) goto {recursion.label};")
        result = code.copied(code.load(frame.result))
        for slot in (frame.result, *frame.variables.values()):
            code.environment.pop(slot, None)
        return result

    def _recur(self, frame: Frame, given: Mapping[str, AnyValue]) -> AnyValue:
        code, variables, known = self._code, self._variables, self._code.known
        known.flag((frame.key, "recurs"))
        inner = variables.frames[variables.frames.index(frame) :]
        own = {slot: code.types_of(slot) for one in inner for slot in one.variables.values()}
        saved = [slot for slot, types in own.items() if types != (UNBOUND,)]
        returns = known.heads.get((frame.key, "end"))
        recursion = Recursion(
            self.point, code.name("back") if returns else "", saved, [slot for slot in own if slot not in saved]
        )
        self.recursions.append(recursion)
        frame.recursions[number := len(self.recursions)] = recursion

        code.calls_out += 1
        code.fail_if("m->calls_left <= 0")
        code.line(f"m->calls_left--, (m->top++)->i = {number};")
        for slot in saved:
            code.line(f"m->top = moved(m->top, slots + {slot.offset}, {slot.offset}_SIZE);")
        self._begin(frame, {**given, SITE: literal(number)})
        code.environment = {
            slot: types
            for slot, types in code.environment.items()
            if slot not in own or slot in frame.variables.values()
        }
        code.reach_head((frame.key, "start"))
        code.line(f"goto {frame.start};")
        if not returns:
            raise Unreachable

        code.line(f"{recursion.label}:;")
        code.environment = dict(returns)
        result = code.copied(code.load(frame.result))
        del code.environment[frame.result]
        for slot in reversed(saved):
            code.line(f"moved(slots + {slot.offset}, m->top -= {slot.offset}_SIZE, {slot.offset}_SIZE);")
            code.refresh(slot, own[slot])
        for slot in recursion.unbound:
            variables.unbind(slot)
        code.line("m->calls_left++, m->top--;")
        return result


def _default(defaults: tuple[Any, ...] | None, place: int) -> Value:
    """The tuple of defaults is part of a function's type. So those that cannot change are constants."""
    if defaults is None or len(defaults) < -place:
        raise Unsupported("a call that lacks an argument")
    return _constant(defaults[place])


def _constant(x: Any) -> Value:
    found = type_of(x)
    if type(x) is tuple:
        return Record(tuple, [*map(_constant, x)])
    if not (found.is_python or found.kind == KNOWN or type(x) is str):
        raise Unsupported("a default that is not a constant")
    return literal(x)
