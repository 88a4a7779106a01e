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
"""A kind and its parts:

constant   its value
number     the place of an operand
selected   the place of an array, and a formula for each part of its key, or None for the mask
call       the place of a function or a module, the name in that module or None, and a formula for each argument
add, ...   a formula for each operand
"""

_CHEAP = ast.Add, ast.Sub, ast.Mult, ast.Div
_MOST_NODES, _DEAREST_CALL = 120, 2.5
"""The work on elements that are left out is wasted, so there must not be much."""
_SPARSE = 16
"""NumPy is quick to skip a mask that has under one element in so many."""


class _NoBlend(Exception):
    pass


def blend_of(target: ast.Subscript, value: ast.expr) -> tuple[ast.Name, Formula, Formula, list[ast.expr]] | None:
    """The mask, the two sides, and the names of their operands. None unless the value is cheap arithmetic on numbers
    and on what the mask selects. A key may have integers too, and its last name is taken for the mask."""
    mask = next((x for x in reversed(_parts(target)) if type(x) is ast.Name), None)
    operands: list[ast.expr] = []

    def place(node: ast.expr) -> int:
        operands.append(node)
        return len(operands) - 1

    def formula(node: ast.expr) -> Formula:
        match node:
            case ast.Subscript(ast.Name() as array):
                key = [None if getattr(x, "id", None) == getattr(mask, "id", "") else formula(x) for x in _parts(node)]
                if key.count(None) == 1 and not any(part and _selections(part) for part in key):
                    return "selected", place(array), *key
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

    if mask is None or sum(1 for _ in ast.walk(value)) > _MOST_NODES:
        return None
    try:
        left, right = formula(target), formula(value)
    except _NoBlend:
        return None
    return (mask, left, right, operands) if _selections(right) else None


def _parts(node: ast.Subscript) -> list[ast.expr]:
    return node.slice.elts if type(node.slice) is ast.Tuple else [node.slice]


def _leaves(formula: Formula) -> list[Formula]:
    """Its numbers and selections."""
    if formula[0] in ("number", "selected"):
        return [formula]
    return [leaf for part in formula if type(part) is tuple for leaf in _leaves(part)]


def _selections(formula: Formula) -> int:
    return sum(leaf[0] == "selected" for leaf in _leaves(formula))


def blended(thread: Thread, name: str | None, mask: Any, left: Formula, right: Formula, operands: Any) -> bool:
    """Whether the engine has done the assignment. `name` is that of its operator, such as `iadd`, if it has one."""
    if thread.is_careful or not (ledger.forced or _gains(thread, mask, left[2:] != (None,))):
        return False
    try:
        array, *_ = [_value(thread, leaf, operands, mask.shape) for leaf in (left, *_leaves(right))]
        if ledger.engine is None and _conditions.refusal(ledger.forced) is None:
            weight = SELECT.cost * (_selections(right) + bool(name)) + SCATTER.cost
            ledger.credit(FUSES, array.size, array.nbytes, cost_of(weight, array.size, array.nbytes))
        if ledger.engine is None:
            return False
        value = _value(thread, right, operands, mask.shape)
    except _NoBlend:
        return False
    callee: Any = callee_of(getattr(sys.modules["numpy"], BLENDS[name] if name else "positive"))
    args = (array, value) if name else (value,)
    return callee is not None and attempt(thread, callee, args, {"out": array, "where": mask}, True) is not None


def _gains(thread: Thread, mask: Any, has_integers: bool) -> bool:
    """A mask beside integers becomes lists of indices. A GPU keeps those, and NumPy makes them anew each time."""
    if ledger.engine is not None and not ledger.engine.shares_memory:
        return not has_integers
    twin = thread.engine and thread.engine.twins.find(mask)
    if (twin and twin.is_stale) or (has_integers and mask.ndim > 1):
        return True
    return _SPARSE * sys.modules["numpy"].count_nonzero(mask) >= mask.size


def _selected_from(array: Any, key: list[Any], shape: tuple[int, ...]) -> Any:
    """The view that has the mask's axes. `key` has None in the mask's place."""
    if type(array) is not kinds.array or not kinds.integers.issuperset([type(x) for x in key if x is not None]):
        raise _NoBlend
    at = [x is None for x in key].index(True)
    try:
        view = array[(*key[:at], *[slice(None)] * len(shape), *key[at + 1 :])] if key[1:] else array
    except (IndexError, OverflowError):
        raise _NoBlend from None
    if not shape or view.shape != shape:
        raise _NoBlend
    return view


def _value(thread: Thread, formula: Formula, operands: Any, shape: tuple[int, ...]) -> Any:
    kind, first, *rest = formula
    if kind == "constant":
        return first
    if kind == "selected":
        return _selected_from(operands[first], [part and _value(thread, part, operands, shape) for part in rest], shape)
    if kind == "number":
        if type(operands[first]) not in kinds.numbers:
            raise _NoBlend
        return operands[first]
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
