"""Arrays in compiled code: their elements, their views and new ones.

An array's words are its identity, the `ndarray` that keeps its memory alive, its data, whether it can be written, its
shape, and its strides in bytes. The identity is an `ndarray`, or the odd serial number of a view that has none yet.
A new array is a real `ndarray` from the machine's pool, to which it returns once nothing holds it.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from garray_run._loops import boxed, numbers
from garray_run._loops.code import Code
from garray_run._loops.values import (
    ANONYMOUS,
    ARRAY,
    INT,
    KNOWN,
    MISSING,
    NONE,
    NUMBER,
    NUMBERS,
    ONE,
    RECORD,
    ZERO,
    Record,
    Type,
    Value,
    array_type,
    literal,
)

_ELEMENT, _VIEW = 70, 150
"""The nanoseconds that NumPy takes."""
_WHOLE = Record(slice, [literal(None)] * 3)


class Memory(NamedTuple):
    identity: str
    owner: str
    data: str
    is_writeable: str
    shape: tuple[str, ...]
    strides: tuple[str, ...]
    element: Type

    @property
    def itemsize(self) -> int:
        return self.element.dtype.itemsize

    def value(self) -> Value:
        return Value(array_type(self.element.of, len(self.shape)), *self[:4], *self.shape, *self.strides)

    def view(self, **changes: Any) -> Value:
        return self._replace(identity=ANONYMOUS, **changes).value()


class Expression(Value):
    """An array that is yet to be computed, so that what uses it can do both in one loop.

    `element(load)` writes the code for one element, given a function that loads the matching one of any of `leaves`.
    """

    def __init__(
        self,
        element_type: Type,
        shape: Sequence[str],
        leaves: Sequence[Memory],
        element: Callable[[Callable[[Memory], Value]], Value],
        compute: Callable[[Code, Expression], Value],
    ) -> None:
        super().__init__(array_type(element_type.of, len(shape)))
        self.shape, self.leaves, self.element, self._compute = (*shape,), (*dict.fromkeys(leaves),), element, compute

    def computed(self, code: Code) -> Value:
        return self._compute(code, self)


def memory_of(code: Code, array: Value) -> Memory:
    identity, owner, data, is_writeable, *rest = array.computed(code).words
    rank = array.type.rank
    return Memory(identity, owner, data, is_writeable, (*rest[:rank],), (*rest[rank:],), NUMBERS[array.type.of])


def shape_of(array: Value) -> tuple[str, ...]:
    return array.shape if isinstance(array, Expression) else array.words[4 : 4 + array.type.rank]


def size_of(shape: Sequence[str]) -> str:
    return f"({' * '.join(shape)})" if shape else ONE


def require_like_new(code: Code, x: Memory) -> None:
    """For an operand whose order of axes NumPy gives to a new array. Compiled code makes C's order only."""
    code.fail_if(f"!({is_contiguous(x)})" if len(x.shape) > 1 else "0")


def is_contiguous(x: Memory) -> str:
    """In C's order."""
    steps = [f"{x.itemsize} * {size_of(x.shape[axis + 1 :])}" for axis in range(len(x.shape))]
    return " && ".join(f"({n} == 1 || {stride} == {step})" for n, stride, step in zip(x.shape, x.strides, steps))


def transposed(x: Memory) -> Memory:
    return x._replace(identity=ANONYMOUS, shape=x.shape[::-1], strides=x.strides[::-1])


def load(code: Code, element: Type, address: str) -> Value:
    field = "u8" if element.letter == "b" else element.fields[0]
    return code.value(element, *[f"(({field}*)({address}))[{part}]" for part in range(len(element.fields))])


def put(code: Code, address: str, x: Value) -> None:
    for part, (field, word) in enumerate(zip(x.type.fields, x.words)):
        code.line(f"(({field}*)({address}))[{part}] = {word};")


def fresh(code: Code, element: Type, shape: Sequence[str], is_zeroed: bool = False) -> Memory:
    tag, made = code.tag(array_type(element.of, len(shape))), code.variable("object")
    code.fail_if(f"!({made} = m->fresh(m, {tag}, (i64[]){{{', '.join(shape)}}}, {int(is_zeroed)}))")
    code.holds = True
    code.calls_out += 1
    size = element.dtype.itemsize
    strides = [code.variable("i64", f"{size} * {size_of(shape[axis + 1 :])}") for axis in range(len(shape) - 1)]
    data = code.variable("address", "m->data")
    code.fresh_arrays.add(made)
    return Memory(made, made, data, "1", (*shape,), (*strides, literal(size).word), element)


def is_integer(x: Value) -> bool:
    return x.is_a(NUMBER) and x.type.letter in "iu"


def integers_in(code: Code, x: Value) -> list[str] | None:
    """Of a shape."""
    parts = x.parts if x.is_a(RECORD, tuple, list) else [x]
    return [numbers.as_index(code, part) for part in parts] if all(map(is_integer, parts)) else None


def from_items(code: Code, items: Value, element: Type | None = None) -> Value | None:
    """`np.array([x, y])`, to any depth."""
    shape, level = [], [items]
    while level and all(x.is_a(RECORD, tuple, list) for x in level) and len({len(x.type.parts) for x in level}) == 1:
        shape.append(literal(len(level[0].type.parts)).word)
        level = [part for x in level for part in x.parts]
    if not (shape and level and all(x.is_a(NUMBER) for x in level)):
        return None
    element = element or NUMBERS[np.array([boxed.example(Value(x.type)) for x in level]).dtype.type]
    given = [numbers.stored(code, x, element) for x in level]
    made = fresh(code, element, shape)
    for place, x in enumerate(given):
        put(code, f"{made.data} + {place * made.itemsize}", x)
    code.saves(400)
    return made.value()


# Indexing


def position(code: Code, index: Value, length: str) -> str:
    """From the start, and within the length."""
    given, burst = numbers.as_index(code, index), code.burst
    if burst and burst.keeps_within(given, length):
        return given
    if index.literal is not MISSING or (burst and burst.is_fixed(f"{given} {length}")):
        at = code.variable("i64", f"{given} < 0 ? {given} + {length} : {given}")
        code.fail_if(f"(u64){at} >= (u64){length}")
        return at
    at = code.variable("i64")
    with code.block(f"if (RARELY((u64)({at} = {given}) >= (u64){length}))"):
        code.fail_if(f"{at} >= 0 || ({at} += {length}) < 0")
    return at


def _offset(code: Code, x: Memory, axis: int, at: str) -> str:
    """A burst takes it that the last axis is dense, if it runs along that."""
    is_dense = code.burst and axis == len(x.shape) - 1 and code.burst.is_moving(at)
    return f"{at} * {code.burst.assumed(x.strides[axis], x.itemsize) if code.burst and is_dense else x.strides[axis]}"


def _is_basic(key: Value) -> bool:
    if key.is_a(RECORD, slice):
        return all(bound.type == NONE or is_integer(bound) for bound in key.parts)
    return is_integer(key) or key.is_a(KNOWN, None, ...)


def _sliced(code: Code, key: Value, length: str, stride: str) -> tuple[str, str, str]:
    """The first index, the length and the stride."""
    start, stop, step = (None if bound.type == NONE else numbers.as_index(code, bound) for bound in key.parts)
    if not (start or stop or step):
        return ZERO, length, stride
    if step:
        code.fail_if(f"{step} == 0 || {step} == LEAST")
    by = step or ONE
    first = code.variable("i64", f"slice_bound({start}, {length}, {by})" if start else f"{by} < 0 ? {length} - 1 : 0")
    end = f"slice_bound({stop}, {length}, {by})" if stop else f"{by} < 0 ? -1 : {length}"
    count = code.variable("i64", f"range_length({first}, {end}, {by})")
    stride = code.variable("i64", f"{count} ? (u64){stride} * {by} : {stride}") if step else stride
    return f"({count} ? {first} : 0)", count, stride


def located(code: Code, array: Value, key: Value) -> Memory | None:
    """The view that a key gives, which has no axes if it is an element. None if the key is not a basic one."""
    keys = key.parts if key.is_a(RECORD, tuple) else [key]
    dots = [place for place, one in enumerate(keys) if one.is_a(KNOWN, ...)]
    spare = array.type.rank - sum(not one.is_a(KNOWN) for one in keys)
    if not all(map(_is_basic, keys)) or spare < 0 or len(dots) > 1 or (dots and not spare):
        return None
    at = dots[0] if dots else len(keys)
    x, offsets, shape, strides = memory_of(code, array), [], [], []
    axes = zip(itertools.count(), x.shape, x.strides)
    for one in [*keys[:at], *[_WHOLE] * spare, *keys[at + 1 :]]:
        axis, length, stride = (0, ONE, ZERO) if one.type == NONE else next(axes)
        if is_integer(one):
            offsets.append(_offset(code, x, axis, position(code, one, length)))
            continue
        if one.type != NONE:
            first, length, step = _sliced(code, one, length, stride)
            offsets.append(f"{first} * {stride}")
            stride = step
        shape.append(length)
        strides.append(stride)
    code.saves(_VIEW if shape else _ELEMENT)
    data = code.variable("address", " + ".join([x.data, *offsets]))
    return x._replace(identity=ANONYMOUS, data=data, shape=(*shape,), strides=(*strides,))


def taken(code: Code, found: Memory) -> Value:
    return found.value() if found.shape else load(code, found.element, found.data)


def row(code: Code, array: Value, at: str) -> Value:
    """At an index that is known to be within its length."""
    x = memory_of(code, array)
    data = code.variable("address", f"{x.data} + {_offset(code, x, 0, at)}")
    code.saves(_ELEMENT)
    return taken(code, x._replace(identity=ANONYMOUS, data=data, shape=x.shape[1:], strides=x.strides[1:]))


def attribute(code: Code, array: Value, name: str) -> Value | None:
    if name == "shape":
        return Record(tuple, [Value(INT, length) for length in shape_of(array)])
    if name == "size":
        return code.value(INT, size_of(shape_of(array)))
    if name in ("ndim", "dtype", "itemsize"):
        return literal(getattr(boxed.example(Value(array.type)), name))
    if name == "T":
        return transposed(memory_of(code, array)).value()
    if name in ("real", "imag") and array.type.letter == "c":
        x, part = memory_of(code, array), NUMBERS[type(array.type.of().real)]
        return x.view(data=code.variable("address", f"{x.data} + {(name == 'imag') * x.itemsize // 2}"), element=part)
    return None


def is_array(x: Value) -> bool:
    return x.is_a(ARRAY)
