"""Python's own objects in compiled code: attributes, cells, lists and dicts.

An attribute or a cell is reached through a *place*, which holds one owner's value unboxed and writes it back when
another owner is wanted. There is one place for each name, so two references to one object cannot disagree.
"""

from __future__ import annotations

import operator
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from garray_run._loops import arrays, boxed, machine
from garray_run._loops.bursts import Irregular
from garray_run._loops.code import AnyValue, Code
from garray_run._loops.knowledge import Slot
from garray_run._loops.values import (
    FLOAT,
    INT,
    MISSING,
    NUMBER,
    NUMBERS,
    OBJECT,
    RECORD,
    Parts,
    Record,
    Type,
    Unsupported,
    Value,
)
from garray_run._values import has_inert_attribute

LIST, STRING = Type(OBJECT, list), Type(OBJECT, str)
_LATIN = [*map(chr, range(256))]
_LATIN_ADDRESSES = np.array([*map(id, _LATIN)], np.uintp)
_ACCESS = 30
"""The nanoseconds that Python takes."""
_READ_IN_PLACE = {
    INT: "SMALL_INTEGER({})",
    **{NUMBERS[kind]: "*(f64*)((address){} + NUMBER_AT)" for kind in (float, np.float64)},
    NUMBERS[np.int64]: "*(i64*)((address){} + NUMBER_AT)",
}
_IN_LISTS = "numbers that are put in lists"


ATTRIBUTE, CELL, ITSELF = range(3)


class Place(NamedTuple):
    name: Hashable
    holds: int = ATTRIBUTE
    """Which value of its owner. One that holds the owner `ITSELF` saves unboxing the same item again and again."""


def _reach(code: Code, place: Place, owner: str, types: dict[Type, Any]) -> tuple[Slot, Slot]:
    """The slots of the value, and of its owner and whether it has been written."""
    known = code.known
    slot, owners = known.slot(place), known.slot((place, "owner"))
    slot.samples |= {of: x for of, x in types.items() if of not in slot.samples or x is not MISSING}
    if not known.widen(place, slot.samples):
        raise Unsupported(
            "an item of a list that was empty" if place.holds == ITSELF else f"`{place.name}`, whose type is not known"
        )
    slot.size, owners.size = 1 + max(len(of.fields) for of in known.types[place]), 3
    if place not in code.tables["places"]:
        code.listed("places", place)
    number = code.tables["places"].index(place)
    if code.burst and code.burst.is_fixed(owner):
        code.burst.unless(f"slots[{owners.offset} + 1].p != {owner}")
    elif code.burst:
        raise Irregular
    else:
        code.fail_if(f"RARELY(slots[{owners.offset} + 1].p != {owner}) && !m->swap(m, {number}, {owner})")
    code.saves(_ACCESS)
    code.holds = True
    return slot, owners


def _expected(code: Code, place: Place, owner: Value) -> dict[Type, Any]:
    if owner.sample is MISSING:
        return code.known.expected(place, ())
    if place.holds == CELL:
        return code.known.expected(place, [_contents(owner.sample)])
    if not has_inert_attribute(owner.sample, str(place.name)):
        raise Unsupported(f"the property `{place.name}`")
    return code.known.expected(place, [getattr(owner.sample, str(place.name), MISSING)])


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def read(code: Code, place: Place, owner: Value) -> AnyValue:
    return _read(code, place, owner.word, _expected(code, place, owner))


def _read(code: Code, place: Place, owner: str, types: dict[Type, Any]) -> AnyValue:
    slot, _ = _reach(code, place, owner, types)
    return code.read(f"slots + {slot.offset}", {of: slot.samples.get(of, MISSING) for of in code.known.types[place]})


def write(code: Code, place: Place, owner: Value, x: Value) -> None:
    x = code.identified(kept(code, x))
    code.known.widen(place, [x.type])
    slot, owners = _reach(code, place, owner.word, _expected(code, place, owner))
    code.act()
    code.calls_out += 1
    slot.is_assigned = True
    slot.samples.setdefault(x.type, x.sample)
    code.write(f"slots + {slot.offset}", x)
    code.line(f"slots[{owners.offset} + 2].i = 1;")


def kept(code: Code, x: Value) -> Value:
    """As a variable may hold it. `[a, b]` is as good as a tuple until then."""
    if x.is_a(RECORD, list):
        return new_list(code, [kept(code, part) for part in x.parts])
    if x.is_a(RECORD) and isinstance(x.type.of, type) and issubclass(x.type.of, Parts):
        raise Unsupported("an iterator that is not the subject of a `for`")
    return x.with_parts([kept(code, part) for part in x.parts]) if x.is_a(RECORD) else x.computed(code)


def sample_of(x: Value) -> Any:
    try:
        return x.sample if x.sample is not MISSING and not isinstance(x, Record) else boxed.example(x)
    except Unsupported:
        return MISSING


def new_list(code: Code, items: Sequence[Value]) -> Any:
    sample = [x for x in map(sample_of, items) if x is not MISSING]
    return boxed.call(code, list, [Record(tuple, items)], results=[sample], opaque=[0])


def item_at(code: Code, key: Hashable, sequence: Value, at: str) -> AnyValue:
    """Of a list or a long tuple. Numbers are expected to be joined by those that the code puts in any list."""
    place = Place(key, ITSELF)
    code.calls_out += 1
    types = code.known.expected(place, boxed.some_of(sequence.sample))
    if all(of.kind == NUMBER for of in types):
        types |= {of: MISSING for of in code.known.types.get(_IN_LISTS, ()) if of not in types}
    if sequence.type != LIST:
        x = code.variable("object", f"((object*)((address){sequence.word} + TUPLE_ITEMS_AT))[{at}]")
    else:
        x = code.variable("object", f"(*(object**)((address){sequence.word} + LIST_ITEMS_AT))[{at}]")
    ways: list[tuple[str, Any]] = []
    for of in types:
        test = f"TYPE_OF({x}) == {code.constant(id(of.of))}" if of in _READ_IN_PLACE else ""
        is_plain = {INT: f" && IS_SMALL({x})", FLOAT: f" && !__builtin_isnan({_READ_IN_PLACE[FLOAT].format(x)})"}.get(
            of, ""
        )
        ways += [(test + is_plain, lambda of=of: code.value(of, _READ_IN_PLACE[of].format(x)))] * bool(test)
    return code.branches([*ways, ("", lambda: _read(code, place, x, types))])


def character(code: Code, string: Value, at: str) -> AnyValue:
    """Python keeps one object for each of the first 256."""
    read = f"((u32 (*)(object, isize)){code.constant(machine.READ_CHARACTER)})"
    number, table = code.variable("u32", f"{read}({string.word}, {at})"), code.constant(_LATIN_ADDRESSES.ctypes.data)
    code.saves(_ACCESS)
    gain = code.gain
    found = code.choose(
        f"{number} < {len(_LATIN)}",
        lambda: code.value(STRING, f"((object*){table})[{number}]"),
        lambda: boxed.call(code, operator.getitem, [string, Value(INT, at)], results=["a"]),
    )
    code.gain = gain
    return found


def _given(code: Code, x: Value) -> None:
    code.write("values", kept(code, x))
    code.holds |= bool(x.type.pointers)
    code.known.widen(_IN_LISTS, [x.type] * x.is_a(NUMBER))
    code.saves(_ACCESS * (1 - len(x.type.parts)))
    code.calls_out += 1


def set_item(code: Code, items: Value, index: Value, x: Value) -> None:
    at = arrays.position(code, index, f"LENGTH({items.word})")
    _given(code, x)
    code.fail_if(f"!m->set_item(m, {items.word}, {at})")
    code.act()


def add_item(code: Code, items: Value, x: Value) -> None:
    """`append`. It is the caller's to say if that is an effect."""
    _given(code, x)
    code.fail_if(f"!m->append(m, {items.word})")


def looked_up(code: Code, function: Any, table: Value, keys: Sequence[Value], defaults: Iterable[Any] = ()) -> AnyValue:
    """A value of a dict."""
    is_named = type(table.sample) is dict and type(keys[0].literal) is str and keys[0].literal in table.sample
    samples = [table.sample[keys[0].literal]] if is_named else [*boxed.some_of(table.sample), *defaults]
    return boxed.call(code, function, [table, *keys], results=samples, opaque=[0])


def stored_by_python(code: Code, container: Value, key: Value, x: Value) -> None:
    opaque = [0, 2] if container.is_a(OBJECT, dict) else []
    x = kept(code, x) if opaque else x
    boxed.call(code, operator.setitem, [container, key, x], does=boxed.ACTS, results=[None], opaque=opaque)
