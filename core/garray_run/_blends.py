"""Assignments through a mask that the engine does at full size, such as `a[m] = a[m] * 2 + b[m]` and `a[m] += 1`.

NumPy packs what each mask selects. A *blend* computes every element and stores those under the mask, so it fuses.
"""

from __future__ import annotations

import ast
import sys
from types import ModuleType
from typing import Any

from garray_run import _conditions
from garray_run._callees import BLENDS, FUSES, OPERATORS, SCATTER, SELECT, callee_of
from garray_run._calls import is_global
from garray_run._dispatch import Thread, attempt
from garray_run._ledger import cost_of, ledger
from garray_run._syntax import OPERATORS as NAMES
from garray_run._values import kinds

Formula = tuple[Any, ...]
"""A kind and its parts. `selected` and `number` have the place of an operand; `constant` has its value; `call` has the
place of a function or a module, a name in that module or None, and formulas; and an operator's name has formulas."""

_CHEAP = ast.Add, ast.Sub, ast.Mult, ast.Div
_MOST_NODES, _DEAREST_CALL = 120, 2.5
"""The work on elements that are left out is wasted, so there must not be much."""
_SPARSE = 16
"""NumPy is quick to skip a mask that has under one element in so many."""


class _NoBlend(Exception):
    pass


def formula_of(value: ast.expr, mask: str) -> tuple[Formula, list[ast.expr]] | None:
    """With the names of its operands. None unless it is cheap arithmetic on numbers and on what the mask selects."""
    operands: list[ast.expr] = []

    def place(node: ast.expr) -> int:
        operands.append(node)
        return len(operands) - 1

    def formula(node: ast.expr) -> Formula:
        match node:
            case ast.Subscript(ast.Name() as array, ast.Name(key)) if key == mask:
                return "selected", place(array)
            case ast.Name():
                return "number", place(node)
            case ast.Constant(int() | float() | complex() as number):
                return "constant", number
            case ast.UnaryOp(ast.USub(), operand):
                return "neg", formula(operand)
            case ast.BinOp(left, ast.Pow(), ast.Constant(2 | 0.5) as right):
                return "pow", formula(left), formula(right)
            case ast.BinOp(left, op, right) if isinstance(op, _CHEAP):
                return NAMES[type(op)], formula(left), formula(right)
            case ast.Call((ast.Name() as owner) | ast.Attribute(ast.Name() as owner), args, []):
                return "call", place(owner), getattr(node.func, "attr", None), *map(formula, args)
        raise _NoBlend

    try:
        found = formula(value) if sum(1 for _ in ast.walk(value)) <= _MOST_NODES else None
    except _NoBlend:
        return None
    return (found, operands) if found and _selections(found) else None


def _selections(formula: Formula) -> int:
    return (formula[0] == "selected") + sum(_selections(part) for part in formula if type(part) is tuple)


def blended(thread: Thread, name: str | None, array: Any, mask: Any, formula: Formula, operands: Any) -> bool:
    """Whether the engine has done the assignment. `name` is that of its operator, such as `iadd`, if it has one."""
    if type(array) is not kinds.array or mask.shape != array.shape or thread.is_careful:
        return False
    numpy: Any = sys.modules["numpy"]
    if not ledger.forced and _is_sparse(thread, mask):
        return False
    if ledger.engine is None and _conditions.refusal(ledger.forced) is None:
        weight = SELECT.cost * (_selections(formula) + bool(name)) + SCATTER.cost
        ledger.credit(FUSES, array.size, array.nbytes, cost_of(weight, array.size, array.nbytes))
    if ledger.engine is None:
        return False
    try:
        value = _value(thread, formula, operands, mask.shape)
    except _NoBlend:
        return False
    callee: Any = callee_of(getattr(numpy, BLENDS[name] if name else "positive"))
    args = (array, value) if name else (value,)
    return callee is not None and attempt(thread, callee, args, {"out": array, "where": mask}, True) is not None


def _is_sparse(thread: Thread, mask: Any) -> bool:
    """As far as that is known without waiting, and matters."""
    if ledger.engine is not None and not ledger.engine.shares_memory:
        return False
    twin = thread.engine and thread.engine.twins.find(mask)
    return not (twin and twin.is_stale) and _SPARSE * sys.modules["numpy"].count_nonzero(mask) < mask.size


def _value(thread: Thread, formula: Formula, operands: Any, shape: tuple[int, ...]) -> Any:
    kind, first, *rest = formula
    if kind == "constant":
        return first
    if kind in ("selected", "number"):
        x = operands[first]
        if type(x) in kinds.numbers if kind == "number" else type(x) is kinds.array and x.shape == shape:
            return x
        raise _NoBlend
    callee = _function(operands[first], rest[0], len(rest) - 1) if kind == "call" else OPERATORS[kind]
    args = tuple(_value(thread, part, operands, shape) for part in (rest[1:] if kind == "call" else formula[1:]))
    if any(type(x) is kinds.array for x in args):
        answer = attempt(thread, callee, args, None, False)
        if answer is None:
            raise _NoBlend
        return answer()
    try:
        with sys.modules["numpy"].errstate(all="raise"):  # the statement itself is to give any error or warning
            return callee.function(*args)
    except Exception:
        raise _NoBlend from None


def _function(owner: Any, name: str | None, count: int) -> Any:
    function: Any = owner if name is None else vars(owner).get(name) if type(owner) is ModuleType else None
    is_elementwise = function.nin == count if type(function) is kinds.ufunc else function is abs and count == 1
    callee = callee_of(function) if is_elementwise and is_global(function) else None
    if callee is None or callee.engine != FUSES or callee.cost > _DEAREST_CALL:
        raise _NoBlend
    return callee
