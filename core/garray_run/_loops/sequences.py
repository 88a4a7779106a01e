"""What a `for` runs over. Compiled code holds a sequence and a position, where Python holds an iterator."""

from __future__ import annotations

import gc
import itertools
import sys
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from garray_run._loops import arrays, numbers, objects
from garray_run._loops.bursts import Line
from garray_run._loops.code import AnyValue, Code
from garray_run._loops.values import (
    ARRAY,
    INT,
    MISSING,
    OBJECT,
    RECORD,
    Parts,
    Record,
    Unsupported,
    Value,
    literal,
    type_of,
)


class Counted(Parts):
    """A range, as its start, its step and its length."""


class Enumerated(Parts):
    """A sequence, and the first count."""


class Zipped(Parts):
    """Sequences."""


class Walked(Parts):
    """One sequence, that stands for an iterator."""


class Indices(Parts):
    """The shape that `np.ndindex` is given."""


# In compiled code


def counted(code: Code, start: str, stop: str, step: str) -> Value:
    length = code.value(INT, f"range_length({start}, {stop}, {step})")
    code.fail_if(f"{length.word} < 0")
    return Record(Counted, [Value(INT, start), Value(INT, step), length])


def sequence_of(code: Code, x: Value) -> Value:
    if x.is_a(RECORD, range):
        return counted(code, *x.words)
    if x.is_a(RECORD, Walked):
        return x.parts[0]
    if type(x.literal) is str:
        return Value(objects.STRING, code.address_of(x))
    if x.is_a(RECORD, list):
        return Record(tuple, [objects.kept(code, part) for part in x.parts])
    if x.is_a(ARRAY) or x.is_a(OBJECT, list, tuple, str) or x.is_a(RECORD, tuple, Counted, Enumerated, Zipped, Indices):
        return x.computed(code)
    raise Unsupported(f"a loop over {x.type}")


def backwards(code: Code, x: Value) -> Value | None:
    if x.is_a(RECORD, range):
        start, step, length = counted(code, *x.words).parts
        code.fail_if(f"{step.word} == LEAST")
        last = code.value(INT, f"{start.word} + ((u64){length.word} - 1) * {step.word}")
        return Record(Counted, [last, code.value(INT, f"-{step.word}"), length])
    if x.is_a(ARRAY):
        found = arrays.located(code, x, Record(slice, [literal(None), literal(None), literal(-1)]))
        return found and Record(Walked, [found.value()])
    if x.is_a(RECORD, tuple, list):
        return Record(Walked, [sequence_of(code, Record(x.type.of, x.parts[::-1]))])
    return None


def length_of(x: Value) -> str:
    if x.is_a(ARRAY):
        return arrays.shape_of(x)[0]
    if x.is_a(OBJECT):
        return f"LENGTH({x.word})"
    if x.is_a(RECORD, Counted):
        return x.words[2]
    if x.is_a(RECORD, Indices):
        return arrays.size_of(x.words)
    if x.is_a(RECORD, Enumerated, Zipped):
        first, *others = map(length_of, x.parts[: 1 if x.type.of is Enumerated else None])
        for other in others:
            first = f"least({first}, {other})"
        return first
    return str(len(x.type.parts))


def unrolled(code: Code, x: Value) -> list[Value] | None:
    """Its items, if the code itself says how many there are."""
    if x.is_a(RECORD, tuple):
        return x.parts
    parts = [unrolled(code, part) for part in x.parts] if x.is_a(RECORD, Zipped) else [None]
    return None if None in parts else [Record(tuple, items) for items in zip(*parts)]


def item_at(code: Code, key: Hashable, x: Value, at: str) -> AnyValue:
    """The position is within the length."""
    if x.is_a(ARRAY):
        return arrays.row(code, x, at)
    if x.is_a(OBJECT, str):
        return objects.character(code, x, at)
    if x.is_a(OBJECT):
        return objects.item_at(code, key, x, at)
    if x.is_a(RECORD, Counted):
        start, step, _ = x.words
        if code.burst and (line := code.burst.line_of(at)):
            step = step if x.sample is MISSING or x.sample[1] not in (1, -1) else code.burst.assumed(step, x.sample[1])
            code.burst.unless(f"!IS_SHORT({step})")
            return Value(INT, code.burst.along(Line(f"{start} + (u64){line.first} * {step}", step), code.variable))
        return code.value(INT, f"{start} + (u64){at} * {step}")
    if x.is_a(RECORD, Indices):
        shape = x.words
        indices = [f"(u64){at} / {arrays.size_of(shape[axis + 1 :])} % {length}" for axis, length in enumerate(shape)]
        return Record(tuple, [code.value(INT, index) for index in indices])
    if x.is_a(RECORD, Enumerated):
        count: Any = numbers.operate(code, "add", [x.parts[1], Value(INT, at)])
        return _tuple(code, [count, item_at(code, key, x.parts[0], at)])
    if x.is_a(RECORD, Zipped):
        return _tuple(code, [item_at(code, (key, place), part, at) for place, part in enumerate(x.parts)])
    if not x.parts:
        code.fail()
    return code.branches([(f"{at} == {place}", lambda part=part: part) for place, part in enumerate(x.parts)])


def _tuple(code: Code, items: Sequence[AnyValue]) -> AnyValue:
    return code.cases(lambda *parts: Record(tuple, parts), *items)


# In Python


def rest(sequence: Any, position: int) -> Iterator[Any]:
    """The iterator that Python would hold, once it had given so many items."""
    kind = type(sequence)
    if kind is Counted:
        start, step, length = sequence
        return iter(range(start + position * step, start + length * step, step))
    if kind is Enumerated:
        return enumerate(rest(sequence[0], position), sequence[1] + position)
    if kind is Zipped:
        return zip(*[rest(part, position) for part in sequence])
    if kind is Indices:
        return itertools.islice(np.ndindex(*sequence), position, None)
    iterator = iter(sequence)
    iterator.__setstate__(position)
    return iterator


_RANGE, _ARRAY = type(iter(range(0))), type(iter(np.empty(0)))


def lifted(iterator: Any) -> Any:
    """What an iterator has left, as a sequence. It is `MISSING` if there is none such, or if the program holds a part
    of the iterator, and would see that it stood still."""
    kind = type(iterator)
    if kind is _RANGE:
        _, (left,), position = iterator.__reduce__()
        return Counted((left.start + (position or 0) * left.step, left.step, len(left) - (position or 0)))
    if kind is _ARRAY:
        _, (items,), *position = iterator.__reduce__()
        return items[position[0] :] if type_of(items).kind == ARRAY else MISSING
    if kind is not enumerate and kind is not zip:
        return MISSING
    _, parts, *is_strict = iterator.__reduce__()
    count = 1 if kind is enumerate else len(parts)
    if is_strict or not count or any(_holders(iterator, parts, place) > 1 for place in range(count)):
        return MISSING
    found = [lifted(part) for part in parts[:count]]
    if any(part is MISSING for part in found):
        return MISSING
    return Enumerated((found[0], parts[1])) if kind is enumerate else Zipped(found)


def _holders(whole: Any, parts: tuple[Any, ...], place: int) -> int:
    """Of one of the iterators in an `enumerate` or a `zip`. The latter's `__reduce__` gives its own tuple."""
    is_own = any(held is parts for held in gc.get_referents(whole))
    return sys.getrefcount(parts[place]) - 1 - (not is_own)
