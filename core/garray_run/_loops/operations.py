"""Operators, items and attributes, for operands of known types: in C where there is a form for them, else boxed."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from types import MethodDescriptorType
from typing import Any

import numpy as np

from garray_run._loops import arrays, boxed, elementwise, folds, machine, numbers, objects, sequences
from garray_run._loops.code import AnyValue, Code
from garray_run._loops.objects import Place
from garray_run._loops.values import (
    ARRAY,
    BOOL,
    FUNCTION,
    KNOWN,
    MISSING,
    NUMBER,
    NUMBERS,
    OBJECT,
    RECORD,
    SOURCE,
    Record,
    Unsupported,
    Value,
    literal,
)
from garray_run._values import has_inert_attribute, kinds

_OPERATOR = 35
"""The nanoseconds that Python takes for one on NumPy's numbers, and twice those for its own."""
_ORDERS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}


def operate(code: Code, name: str, *operands: Value) -> AnyValue:
    first = operands[0]
    if name == "not":
        return code.value(BOOL, f"!{first.word}") if first.literal is MISSING else literal(not first.literal)
    if name == "is":
        return _identical(code, *operands)
    function = getattr(operator, f"__{name}__")
    found: AnyValue | None = None
    code.saves(_OPERATOR / (1 + all(x.type.is_python for x in operands)))
    if name == "contains":
        is_hashed = first.is_a(OBJECT, dict, set, frozenset)
        return boxed.call(code, function, operands, results=[True], opaque=[0] * is_hashed)
    if all(x.is_a(NUMBER) for x in operands):
        found = numbers.operate(code, name, operands)
    elif name == "matmul":
        found = folds.product(code, first, operands[1], lambda *given: boxed.call(code, function, given))
    elif any(x.is_a(ARRAY) for x in operands):
        found = elementwise.operate(code, name, operands)
    elif name in ("eq", "ne") and all(x.is_a(KNOWN) and type(x.literal) in kinds.scalars for x in operands):
        found = literal(function(*[x.literal for x in operands]))
    elif name in _ORDERS and all(x.is_a(OBJECT, str) or type(x.literal) is str for x in operands):
        a, b = (x.word if x.words else code.address_of(x) for x in operands)
        compare = f"((int (*)(object, object)){code.constant(machine.COMPARE_STRINGS)})"
        found = code.value(BOOL, f"{compare}({a}, {b}) {_ORDERS[name]} 0")
    return found or boxed.call(code, function, operands)


def _identical(code: Code, a: Value, b: Value) -> AnyValue:
    """Which numbers and strings are one object is for Python to say."""
    if a.is_a(KNOWN, None, ...) or b.is_a(KNOWN, None, ...):
        return literal(a.type == b.type)
    if (a.is_a(KNOWN) and isinstance(a.literal, type)) or (b.is_a(KNOWN) and isinstance(b.literal, type)):
        return literal(a.type == b.type)
    if BOOL in (a.type, b.type):
        return code.value(BOOL, f"{a.word} == {b.word}") if a.type == b.type else literal(False)
    if a.type.kind in (OBJECT, SOURCE) and b.type.kind == a.type.kind:
        return code.value(BOOL, f"{a.word} == {b.word}")
    if a.is_a(ARRAY) or b.is_a(ARRAY) or a.is_a(RECORD, tuple) or b.is_a(RECORD, tuple):
        return boxed.call(code, operator.is_, [a, b], results=[True], opaque=[0, 1])
    raise Unsupported(f"`is` on {a.type}")


def truth(code: Code, x: Value) -> AnyValue:
    of = x.type
    if of.kind in (NUMBER, KNOWN) and x.literal is not MISSING and type(x.literal) in kinds.scalars:
        return literal(bool(x.literal))
    if of.kind == NUMBER:
        return Value(BOOL, numbers.truth(x))
    if x.is_a(RECORD, tuple, list):
        return literal(bool(of.parts))
    if x.is_a(OBJECT, list, tuple):
        return code.value(BOOL, f"LENGTH({x.word}) != 0")
    if of.kind == FUNCTION or (of.kind == OBJECT and not (hasattr(of.of, "__bool__") or hasattr(of.of, "__len__"))):
        return literal(True)
    return boxed.call(code, operator.truth, [x], results=[True], opaque=[0] * x.is_a(OBJECT, dict, set))


def changes_in_place(name: str, target: Value, operand: Value, container: Value) -> bool:
    """Whether `target += operand` does, and gives the target. Raises unless that or the opposite is certain."""
    if target.is_a(ARRAY) and not container.is_a(OBJECT, np.ndarray):
        return True
    if target.is_a(OBJECT, list) and name == "add" and (operand.is_a(RECORD, tuple, list) or is_sequence(operand)):
        return True
    if target.is_a(ARRAY) or (target.is_a(OBJECT) and target.type.of not in (tuple, *kinds.scalars)):
        raise Unsupported(f"an update of {target.type} in place")
    return False


def in_place(code: Code, name: str, target: Value, operand: Value) -> None:
    """`target += operand`, for an array or a list."""
    function = getattr(operator, f"__i{name}__")
    is_right = target.is_a(ARRAY) and operand.type.kind in (NUMBER, ARRAY, RECORD)
    if is_right and not isinstance(boxed.tried(function, [target, operand]), Exception):
        result = elementwise.operate(code, name, [target, operand])
        if result and elementwise.assign(code, arrays.memory_of(code, target), result):
            return
    boxed.call(code, function, [target, operand], does=boxed.ACTS, results=[None])


def item(code: Code, container: Value, key: Value) -> AnyValue:
    is_index = arrays.is_integer(key)
    if container.is_a(ARRAY) and (found := arrays.located(code, container, key)):
        return arrays.taken(code, found)
    if container.is_a(RECORD, tuple, list):
        parts = container.parts
        if is_index and key.literal is not MISSING:
            return parts[key.literal] if -len(parts) <= key.literal < len(parts) else code.fail()
        if is_index:
            at = arrays.position(code, key, str(len(parts)))
            return sequences.item_at(code, code.node, Record(tuple, parts), at)
        if key.is_a(RECORD, slice) and all(type(bound.literal) in (int, type(None)) for bound in key.parts):
            bounds = slice(*[bound.literal for bound in key.parts])
            return code.fail() if bounds.step == 0 else Record(container.type.of, parts[bounds])
    if is_index and (is_sequence(container) or container.is_a(OBJECT, str)):
        return sequences.item_at(code, code.node, container, arrays.position(code, key, f"LENGTH({container.word})"))
    code.saves(_OPERATOR)
    if container.is_a(OBJECT, dict):
        return objects.looked_up(code, operator.getitem, container, [key])
    return boxed.call(code, operator.getitem, [container, key])


def is_sequence(x: Value) -> bool:
    """Whether it is a list or a tuple, or a named tuple that is indexed as one."""
    of = x.type.of
    is_tuple = x.is_a(OBJECT) and issubclass(of, tuple)
    return x.is_a(OBJECT, list) or (
        is_tuple and all(getattr(of, name) is getattr(tuple, name) for name in ("__getitem__", "__iter__", "__len__"))
    )


def set_item(code: Code, container: Value, key: Value, x: Value) -> None:
    if container.is_a(OBJECT, list) and arrays.is_integer(key):
        return objects.set_item(code, container, key, x)
    if container.is_a(RECORD, tuple):
        code.fail()
    target = arrays.located(code, container, key) if container.is_a(ARRAY) else None
    return None if target and elementwise.assign(code, target, x) else objects.stored_by_python(code, container, key, x)


def unpack(code: Code, x: Value, count: int | None) -> Sequence[AnyValue]:
    if x.is_a(RECORD, tuple, list):
        return x.parts if count in (None, len(x.parts)) else code.fail()
    if count is None or not (x.is_a(ARRAY) or is_sequence(x)):
        return code.fail() if x.type.kind in (NUMBER, KNOWN) and type(x.literal) is not str else _refuse(x)
    x = x.computed(code)
    code.fail_if(f"{sequences.length_of(x)} != {count}")
    return [sequences.item_at(code, (code.node, place), x, str(place)) for place in range(count)]


def _refuse(x: Value) -> Any:
    raise Unsupported(f"unpacking {x.type}")


def attribute(code: Code, owner: Value, name: str) -> AnyValue:
    of = owner.type
    if of.kind == ARRAY and (found := arrays.attribute(code, owner, name)):
        return found
    if of.kind == NUMBER and of.letter in "fc" and name in ("real", "imag"):
        return Value(NUMBERS[type(of.of().real)], (*owner.words, literal(0.0).word)[name == "imag"])
    if of.kind == KNOWN and (type(of.of) is type and has_inert_attribute(of.of, name)) and of.of.__flags__ & _IS_HEAP:
        owner = Value(owner.type, code.address_of(owner), sample=of.of)
        return objects.read(code, Place(name), owner)
    kind = np.ndarray if of.kind == ARRAY else type(of.of) if of.kind == KNOWN else of.of
    is_builtin = kind in (np.ndarray, list, dict, *kinds.scalars)
    if (of.kind == SOURCE and callable(getattr(kind, name, None))) or (
        is_builtin and type(getattr(kind, name, None)) is MethodDescriptorType
    ):
        return Method(objects.kept(code, owner) if of.kind == RECORD else owner, name)
    if of.kind == OBJECT and not is_builtin:
        return objects.read(code, Place(name), owner)
    return boxed.call(code, getattr, [owner, literal(name)])


_IS_HEAP = 1 << 9


class Method(Record):
    """One of a builtin type's. An array that it belongs to may still be an expression."""

    def __init__(self, owner: Value, name: str) -> None:
        super().__init__(getattr, [owner, literal(name)])


def set_attribute(code: Code, owner: Value, name: str, x: Value) -> None:
    if not owner.is_a(OBJECT):
        raise Unsupported(f"setting `{name}` of {owner.type}")
    objects.write(code, Place(name), owner, x)
