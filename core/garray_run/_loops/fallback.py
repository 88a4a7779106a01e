"""A statement of compiled code that has no C, and which Python therefore runs."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from types import FunctionType
from typing import Any, NamedTuple

from garray_run._heat import Refusal, policy
from garray_run._loops.bursts import Irregular
from garray_run._loops.code import Expected
from garray_run._loops.frames import Frame
from garray_run._loops.knowledge import Slot, Types, united
from garray_run._loops.lowering import RESULT, TEST
from garray_run._loops.values import (
    ANY,
    BOOL,
    UNBOUND,
)
from garray_run._loops.variables import Variables
from garray_run._ownership import is_users
from garray_run._syntax import escapes_of, names_in, stored_names

_STATEMENT, _SELDOM = 1500, 0.03
"""The nanoseconds that it costs to have Python run one; and how often one under an `if` is taken to run."""


class InPython(NamedTuple):
    """A statement that Python runs, and what the machine has to do around it."""

    frame: Frame
    node: ast.stmt
    why: str
    is_certain: bool
    """Whether it runs at each turn."""
    given: Sequence[str]
    """The variables that it mentions, and in a function all others, for a debugger. They come first in `variables`."""
    variables: Sequence[tuple[Slot, Expected]]
    """These are boxed before it, and unboxed after: it may change any array's shape."""
    globals: Mapping[Slot, Expected]


def run_in_python(variables: Variables, node: ast.stmt, why: str, is_certain: bool) -> None:
    """Compiled code goes on after it, unless it has raised, or has given a variable a type that is not expected."""
    code, frame = variables.code, variables.frame
    if is_certain and not policy.is_eager and _may_hide_loops(node, frame.scope.namespace):
        raise Refusal(f"line {node.lineno} has {why}")
    if code.burst:
        raise Irregular
    stored = [*stored_names([node]), *[RESULT] * (ast.Return in escapes_of(node))]
    mentioned = united(names_in([node]), stored, frame.scope.locals if frame.start else ())
    given = [name for name in mentioned if name.startswith(".") or name in frame.scope.locals]
    own = {variables.local(name): _types_after(variables, node, name, name in stored) for name in given}
    for name, slot in [pair for one in variables.frames for pair in one.variables.items()]:
        types = code.types_of(slot)
        if any(of.pointers for of in types) and not (name.startswith(".") and UNBOUND in types):
            own.setdefault(slot, types)
    shared = {slot: united(code.types_of(slot), slot.initial) for slot in variables.globals()}
    around, after = ({slot: code.expect(slot.key, types) for slot, types in one.items()} for one in (own, shared))
    entry = InPython(frame, node, why, is_certain, given, [*around.items()], after)

    code.calls_out += 1
    code.saves(-_STATEMENT * (1 if is_certain else _SELDOM))
    code.fail_if(f"!m->python(m, {code.listed('statements', entry)}, fuel)")
    for slot, types in (own | shared).items():
        code.refresh(slot, types)


def _types_after(variables: Variables, node: ast.stmt, name: str, is_stored: bool) -> Types:
    known, slot = variables.code.known, variables.local(name)
    before = variables.code.types_of(slot)
    if not is_stored:
        return before
    known.note(slot, "is_assigned")
    slot.samples |= known.expected(slot.key, [*slot.samples.values()])
    return (BOOL,) if name.startswith(TEST) else united(slot.samples, () if type(node) is ast.Assign else before, [ANY])


def _may_hide_loops(node: ast.stmt, namespace: dict[str, Any]) -> bool:
    """Whether Python would run loops of the user's there, which could be compiled if what is around them were not."""
    named = [namespace.get(name) for name in names_in([node])]
    has_loop = any(isinstance(inner, ast.For | ast.While) for inner in ast.walk(node))
    return has_loop or any(is_users(x.__globals__) for x in named if type(x) is FunctionType)
