"""Python functions that stand for a frame of compiled code: to run one statement, or to finish what it began.

Each has the name, the file and the lines of the code that it is part of, so that its errors are that code's own.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from types import CellType, FunctionType
from typing import Any

from garray_run._compiling import compiled_like
from garray_run._devices import deeper
from garray_run._loops import machine, sequences
from garray_run._loops.frames import SITE, Chain, Point, Rest, Scope, cell_variable
from garray_run._loops.lowering import BREAK, CONTINUE, EMBEDDED, NEXT, RESULT, RETURN, At, state_of
from garray_run._loops.values import MISSING
from garray_run._syntax import copied, stored_names

_CALLEE, _ARGUMENT = ".callee", ".argument"
_KEEP, _VALUES = ".keep", ".values"
_THROWS, _CALLS, _STARTS = -1, -2, -3
"""How a frame begins again, unless it does so with the outcome of a statement that Python has run."""


@deeper()
def resumed(run: machine.Run, keep: Callable[[Any], None] | None) -> tuple[Any, Any]:
    """A function, with its one argument, that does what is left of each frame. A loop's own calls `keep` as it ends."""
    translation = run.translation
    point, parts = translation.point_of(run), translation.parts
    call: tuple[Any, Any] = machine.throw, run.error
    is_after = any(one.node is point.place and one.frame is point.frame for one in translation.statements)
    how = _THROWS if run.error is not None else run.outcome if is_after and point.statement is None else _STARTS
    while point is not None:
        frame, site = point.frame, 0
        values = {name: run.value(translation.offsets[slot]) for name, slot in frame.variables.items()}
        if not (how == _THROWS and is_after):  # else the traceback has this frame already
            is_open = keep is not None and frame is translation.frame
            if (id(point), how) not in parts:
                left = _what_is_left(_first(point, how), point.chain, point.place)
                parts[id(point), how] = Part(frame.scope, left, [_CALLEE, _ARGUMENT, *values], is_open, point.place)
            cells = [values[cell_variable(name)] for name in frame.scope.cells]
            call = parts[id(point), how].function(cells), [*[keep] * is_open, *call, *values.values()]
        if frame.recursions and (site := values[SITE]):
            recursion = translation.translator.inliner.recursions[site - 1]
            run.pop(site, [translation.offsets[slot] for slot in recursion.unbound])
        point, how = recursion.point if site else frame.caller, _CALLS
    return call


def _first(point: Point, how: int) -> list[ast.stmt]:
    at = At(point.place)
    statement: Any = point.statement
    if how == _CALLS:
        return [copied(statement, value=_calling(statement.value))]
    if how == _STARTS:
        return [statement] if statement else []
    ways = {
        _THROWS: at.Expr(_calling(point.place)),
        CONTINUE.number: at.Continue(),
        BREAK.number: at.Break(),
        RETURN: at.Return(at.name(RESULT)),
    }
    return [ways.get(how, at.Pass())]


def _what_is_left(first: Sequence[ast.stmt], chain: Chain, place: ast.AST) -> list[ast.stmt]:
    """These statements, and then all that the frame has left to do."""
    body = [*first] or [At(place).Pass()]
    while chain is not None:
        if isinstance(chain, Rest):
            body += chain.statements
        else:
            loop = chain.loop
            if isinstance(loop, ast.For):
                loop = copied(loop, iter=At(loop.iter).call(sequences.rest, *state_of(loop)))
            body = [_once(body, [loop], loop)]
        chain = chain.then
    return body


def _once(body: list[ast.stmt], otherwise: list[ast.stmt], place: ast.AST) -> ast.stmt:
    """A loop of one turn, for `break` and `continue` to leave."""
    at = At(place)
    return at.For(at.target(".once"), at.Constant((0,)), body, otherwise)


def _calling(place: ast.AST) -> ast.expr:
    """A call of what the function is given as its `_CALLEE`."""
    at = At(place)
    return at.Call(at.name(_CALLEE), [at.name(_ARGUMENT)], [])


class Part:
    """Statements of a scope, as a function of a list of some of its variables, which are `MISSING` if unbound. With
    one argument, a deep chain of these takes none of C's stack.

    If it `is_open`, the list begins with what to call with its variables as it ends, and returns an `Outcome` unless it
    has a `return` of its own.
    """

    def __init__(
        self, scope: Scope, statements: Sequence[ast.stmt], names: Sequence[str], is_open: bool, place: ast.AST
    ) -> None:
        at, body = At(place), [*statements]
        stored = stored_names(body)
        self._scope, cells = scope, [*scope.cells]
        shared = [name for name in stored if not (name.startswith(".") or name in scope.locals or name in cells)]
        head = [at.Global(shared)] * bool(shared) + [at.Nonlocal(cells)] * bool(cells)
        targets = [*map(at.target, [*[_KEEP] * is_open, *names])]
        head += [
            at.Assign([at.Tuple(targets, ast.Store())], at.name(_VALUES)),
            at.Delete([at.Name(_VALUES, ast.Del())]),
        ]
        for name in names:
            is_unbound = at.Compare(at.name(name), [ast.Is()], [at.embedded(MISSING)])
            head.append(at.If(is_unbound, [at.Delete([at.Name(name, ast.Del())])], []))
        if is_open:
            ends = [at.Return(at.embedded(outcome)) for outcome in (NEXT, CONTINUE, BREAK)]
            keep = at.Expr(at.Call(at.name(_KEEP), [at.call(locals)], []))
            body = [at.Try([_once([*body, ends[0]], ends[1:2], statements[0]), ends[2]], [], [], [keep])]
        self._code = compiled_like(scope.code, [_VALUES], cells, head + body, EMBEDDED)

    def function(self, cells: Sequence[CellType]) -> Any:
        return FunctionType(self._code, self._scope.namespace, None, None, (*cells,))
