"""Ufuncs and assignment on whole arrays, as loops in C. Exact operations fuse; the rest are NumPy's own loops."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from garray_run._loops import arrays, boxed, numbers
from garray_run._loops.arrays import Expression, Memory, memory_of, shape_of, size_of
from garray_run._loops.code import Code
from garray_run._loops.values import ARRAY, INT, NUMBER, NUMBERS, ONE, RECORD, ZERO, Type, Value

Load = Callable[[Memory], Value]
_OPERATION, _ROLLING = 450, 5000
"""The nanoseconds that NumPy takes, beyond the work."""
_VECTOR = 8
_QUICK_POWERS = {(int, 2): np.square, (float, 0.5): np.sqrt, (int, -1): np.reciprocal}
"""What `**` calls in place of `power`."""


class Walk(NamedTuple):
    """How a loop steps through one array."""

    data: str
    steps: tuple[str, ...]
    itemsize: int


def walk_of(code: Code, x: Memory, shape: Sequence[str]) -> Walk:
    """The array is broadcast to the shape."""
    steps = [ZERO] * (len(shape) - len(x.shape))
    for own, length, stride in zip(x.shape, shape[len(steps) :], x.strides):
        steps.append(
            ZERO if own == ONE else stride if own == length else code.variable("i64", f"{own} == 1 ? 0 : {stride}")
        )
    return Walk(x.data, (*steps,), x.itemsize)


def rows(code: Code, shape: Sequence[str], walks: Sequence[Walk], write: Callable[[str, list[str]], None]) -> None:
    """Write the code for one row, given its length and where it starts in each array. Rows that follow on in all the
    arrays are taken as one."""
    size = code.variable("i64", size_of(shape))
    code.calls_out += 1
    code.line(f"fuel -= {size};")
    code.line(f"if (RARELY({size} >= m->least_large)) m->large += {size};")
    lengths = [code.variable("i64", length) for length in shape]
    joins = []
    for axis in reversed(range(len(shape) - 1)):
        joins += [f"{walk.steps[axis]} == {walk.steps[-1]} * {size_of(shape[axis + 1 :])}" for walk in walks]
        code.line(f"if ({' && '.join(joins)}) {lengths[-1]} *= {lengths[axis]}, {lengths[axis]} = 1;")

    def nest(axis: int, starts: list[str]) -> None:
        if axis == len(shape) - 1:
            return write(lengths[-1], starts)
        at = code.variable("i64")
        with code.block(f"for ({at} = 0; {at} < {lengths[axis]}; {at}++)"):
            return nest(
                axis + 1, [code.variable("address", f"{s} + {at} * {w.steps[axis]}") for s, w in zip(starts, walks)]
            )

    nest(0, [walk.data for walk in walks])


def each(code: Code, shape: Sequence[str], walks: Sequence[Walk], write: Callable[[list[str]], None]) -> None:
    """Write the code for one element, given its address in each array. A second form is for vector instructions."""

    def elements(count: str, starts: list[str], steps: Sequence[str], is_plain: bool) -> None:
        at = code.variable("i64")
        code.line("INDEPENDENT" * is_plain)
        with code.block(f"for ({at} = 0; {at} < {count}; {at}++)"):
            write([f"{start} + {at} * {step}" for start, step in zip(starts, steps)])
            code.line("UNVECTORISED;" * (not is_plain))

    def row(count: str, starts: list[str]) -> None:
        steps = [walk.steps[-1] for walk in walks]
        plain = [ZERO if step == ZERO else str(walk.itemsize) for walk, step in zip(walks, steps)]
        if all(length[0].isdigit() for length in shape):  # its size is written in the program
            return elements(count, starts, steps, False)
        with code.block(f"if ({count} >= {_VECTOR} && {' && '.join(f'{a} == {b}' for a, b in zip(steps, plain))})"):
            elements(count, starts, plain, True)
        with code.block("else"):
            return elements(count, starts, steps, False)

    rows(code, shape, walks, row)


def each_element(code: Code, x: Expression, write: Callable[[Value], None]) -> None:
    walks = [walk_of(code, leaf, x.shape) for leaf in x.leaves]
    each(code, x.shape, walks, lambda addresses: write(_element(code, x, addresses)))


def _element(code: Code, x: Expression, addresses: Sequence[str]) -> Value:
    loaded = {leaf: arrays.load(code, leaf.element, address) for leaf, address in zip(x.leaves, addresses)}
    return x.element(loaded.__getitem__)


def _fill(code: Code, shape: Sequence[str], target: Walk, element: Type, x: Value) -> None:
    """With a number of that type, or with an expression."""
    leaves = x.leaves if isinstance(x, Expression) else ()

    def write(addresses: list[str]) -> None:
        found = _element(code, x, addresses[1:]) if isinstance(x, Expression) else x
        arrays.put(code, addresses[0], numbers.cast(code, found, element))

    each(code, shape, [target, *[walk_of(code, leaf, shape) for leaf in leaves]], write)


def filled(code: Code, element: Type, shape: Sequence[str], x: Value) -> Value:
    made = arrays.fresh(code, element, shape)
    _fill(code, shape, Walk(made.data, made.strides, made.itemsize), element, x)
    return made.value()


def rolled(code: Code, x: Memory, shift: str, axis: int) -> Memory:
    arrays.require_like_new(code, x)
    made, length = arrays.fresh(code, x.element, x.shape), x.shape[axis]
    wrapped = code.variable("i64", f"floor_remainder({shift}, {length})")
    others = code.variable("i64", f"{length} - {wrapped}")
    for count, to, start in ((others, wrapped, ZERO), (wrapped, ZERO, others)):
        shape = (*x.shape[:axis], count, *x.shape[axis + 1 :])
        part = x.view(data=code.variable("address", f"{x.data} + {start} * {x.strides[axis]}"), shape=shape)
        target = Walk(code.variable("address", f"{made.data} + {to} * {made.strides[axis]}"), made.strides, x.itemsize)
        _fill(code, shape, target, x.element, as_expression(code, part))
    code.saves(_ROLLING)
    return made


def require_c_order(code: Code, leaves: Sequence[Memory]) -> None:
    """NumPy lays a result out as its operands are. Compiled code makes C's order only, which wins if two differ."""
    backwards, forwards = [], []
    for x in leaves:
        axes = [(length, stride) for length, stride in zip(x.shape, x.strides) if length != ONE and stride != ZERO]
        for (n, outer), (k, inner) in itertools.combinations(axes, 2):
            counts = f"{n} != 1 && {k} != 1 && {outer} && {inner}"
            backwards.append(f"({counts} && ABS({outer}) < ABS({inner}))")
            forwards.append(f"({counts} && ABS({outer}) >= ABS({inner}))")
    if backwards:
        are_matrices = all(len(x.shape) <= 2 for x in leaves)
        code.fail_if(f"({' || '.join(backwards)})" + f" && !({' || '.join(forwards)})" * are_matrices)


def _computed(code: Code, x: Expression) -> Value:
    require_c_order(
        code, [leaf for leaf in x.leaves if leaf.owner not in code.fresh_arrays or leaf.identity != leaf.owner]
    )
    return filled(code, NUMBERS[x.type.of], x.shape, x)


def as_expression(code: Code, array: Value) -> Expression:
    if isinstance(array, Expression):
        return array
    x = memory_of(code, array)
    return Expression(x.element, x.shape, [x], lambda load: load(x), _computed)


def _broadcast(code: Code, shapes: Sequence[Sequence[str]]) -> list[str]:
    result = []
    for axis in range(-max(map(len, shapes)), 0):
        length = ONE
        for other in dict.fromkeys(shape[axis] for shape in shapes if len(shape) >= -axis and shape[axis] != ONE):
            if length != ONE:
                code.fail_if(f"{length} != {other} && {length} != 1 && {other} != 1")
                other = code.variable("i64", f"{length} == 1 ? {other} : {length}")
            length = other
        result.append(length)
    return result


def mapped(
    code: Code, operands: Sequence[Value], types: Sequence[Type], result: Type, write: Callable[[list[Value]], Value]
) -> Expression:
    """`write` is given an element of each operand, which is cast to its type."""
    given = [as_expression(code, x) if x.is_a(ARRAY) else numbers.cast(code, x, of) for x, of in zip(operands, types)]
    expressions = [x for x in given if isinstance(x, Expression)]

    def element(load: Load) -> Value:
        return write(
            [numbers.cast(code, x.element(load), of) if isinstance(x, Expression) else x for x, of in zip(given, types)]
        )

    code.saves(_OPERATION)
    shape = _broadcast(code, [x.shape for x in expressions])
    return Expression(result, shape, [leaf for x in expressions for leaf in x.leaves], element, _computed)


def converted(code: Code, array: Value, to: Type) -> Expression | None:
    if not _casts_alike(array.type, to):
        return None
    if array.type.rank > 1 and not isinstance(array, Expression):  # a copy puts a broadcast axis last in memory
        x = memory_of(code, array)
        code.fail_if(" || ".join(f"({length} > 1 && !{stride})" for length, stride in zip(x.shape, x.strides)))
    return mapped(code, [array], [to], to, lambda elements: elements[0])


def _casts_alike(source: Type, to: Type) -> bool:
    """NumPy warns of a lost imaginary part. A negative float is another unsigned integer with other instructions."""
    return to.letter in "bc" or not (
        source.letter == "c" or (source.kind == ARRAY and source.letter + to.letter == "fu" and to.dtype.itemsize > 2)
    )


def as_operands(code: Code, values: Sequence[Value]) -> list[Value] | None:
    """Numbers and arrays, of which one at least is an array."""
    found = [arrays.from_items(code, x) if x.is_a(RECORD) else x for x in values]
    operands = [x for x in found if x and x.type.kind in (NUMBER, ARRAY)]
    return operands if len(operands) == len(values) and any(map(arrays.is_array, operands)) else None


def apply(code: Code, ufunc: Any, values: Sequence[Value]) -> Value | None:
    operands = as_operands(code, values)
    loop = operands and numbers.loop_types(ufunc, [x.type for x in operands])
    if not (operands and loop) or type(found := boxed.tried(ufunc, operands)) is not np.ndarray:
        return None
    if found.dtype != loop[-1].dtype:
        return None
    result = NUMBERS[found.dtype.type]
    if numbers.is_exact(ufunc, loop):
        return mapped(code, operands, loop, result, lambda elements: numbers.exactly(code, ufunc, elements, result))
    address = numbers.own_loop(code, ufunc, loop)
    return _by_own_loop(code, address, operands, loop, result) if address else None


def _by_own_loop(code: Code, address: str, operands: Sequence[Value], loop: Sequence[Type], result: Type) -> Value:
    given: list[Memory | Value] = []
    for x, of in zip(operands, loop):
        if x.is_a(ARRAY):
            given.append(
                memory_of(code, x if x.type.dtype == of.dtype else mapped(code, [x], [of], of, lambda y: y[0]))
            )
        else:
            given.append(numbers.cast(code, x, of))
    leaves = [x for x in given if isinstance(x, Memory)]
    shape = _broadcast(code, [x.shape for x in leaves])
    require_c_order(code, leaves)
    for leaf in leaves:  # NumPy's loops choose their method by the strides, and it may change these before it calls one
        code.fail_if(f"{leaf.strides[-1]} < 0")
    made = arrays.fresh(code, result, shape)
    walks = [
        walk_of(code, x, shape) if isinstance(x, Memory) else Walk(numbers.in_memory(x), (ZERO,) * len(shape), 0)
        for x in given
    ] + [Walk(made.data, made.strides, made.itemsize)]
    steps = ", ".join(walk.steps[-1] for walk in walks)

    def row(count: str, starts: list[str]) -> None:
        code.line(f"apply({address}, (address[]){{{', '.join(starts)}}}, (isize[]){{{count}}}, (isize[]){{{steps}}});")

    rows(code, shape, walks, row)
    code.saves(_OPERATION)
    return made.value()


def operate(code: Code, name: str, operands: Sequence[Value]) -> Value | None:
    """An operator, or `abs`, with an array among its operands."""
    base, exponent = operands[0], operands[-1]
    if name == "pow" and base.is_a(ARRAY) and exponent.type.is_python:
        quick = _QUICK_POWERS.get((exponent.type.of, exponent.literal))
        if quick and (
            base.type.letter in "fc" or (base.type.letter in "iu" and exponent.type == INT and quick is np.square)
        ):
            return apply(code, quick, [base])
        if base.type.letter != "f":
            return None
    return apply(code, numbers.UFUNCS[name], operands) if name in numbers.UFUNCS else None


def where(code: Code, values: Sequence[Value]) -> Value | None:
    operands = as_operands(code, values)
    found = operands and boxed.tried(np.where, operands)
    if not operands or type(found) is not np.ndarray:
        return None
    of = NUMBERS[found.dtype.type]

    def chosen(elements: list[Value]) -> Value:
        test, a, b = elements
        return code.value(of, *[f"{test.word} ? {x} : {y}" for x, y in zip(a.words, b.words)])

    return mapped(code, operands, [NUMBERS[np.bool_], of, of], of, chosen)


def _overlap(code: Code, target: Memory, leaves: Sequence[Memory]) -> str | None:
    """Whether an element might be read after another has been written in its place."""
    tests = []
    for x in leaves:
        if x[2:] != target[2:] and (x.owner not in code.fresh_arrays or x.owner == target.owner):
            walks = Walk(target.data, target.strides, target.itemsize), walk_of(code, x, target.shape)
            words = [f"{walk.data}, {walk.itemsize}, (i64[]){{{', '.join(walk.steps)}}}" for walk in walks]
            function = "clash" if len(target.shape) == 1 else "clash_apart"
            tests.append(f"{function}({len(target.shape)}, (i64[]){{{', '.join(target.shape)}}}, {', '.join(words)})")
    return code.variable("b8", " || ".join(tests)) if tests else None


def assign(code: Code, target: Memory, x: Value) -> bool:
    """`target[...] = x`, if there is C for that."""
    found = arrays.from_items(code, x, target.element) if x.is_a(RECORD) and target.shape else x
    if not found or found.type.kind not in (NUMBER, ARRAY) or found.type.rank > len(target.shape):
        return False
    if not _casts_alike(found.type, target.element):
        return False
    code.fail_if(f"!{target.is_writeable}")
    walk, overlap = Walk(target.data, target.strides, target.itemsize), None
    if found.is_a(NUMBER):
        found = numbers.stored(code, found, target.element)
    else:
        for own, length in zip(shape_of(found)[::-1], target.shape[::-1]):
            code.fail_if(f"{own} != {length} && {own} != 1")
        source = as_expression(code, found)
        if overlap := _overlap(code, target, source.leaves):
            if source is not found and len(target.shape) == 1:  # NumPy copies these in place, in an order of its own
                code.fail_if(f"{overlap} && {source.leaves[0].strides[0]} != {target.strides[0]}")
            walk = _diverted(code, overlap, target)
        found = source
    code.act()
    if not target.shape:
        arrays.put(code, target.data, found)
        return True
    _fill(code, target.shape, walk, target.element, found)
    code.saves(_OPERATION)
    if overlap:
        layout = ", ".join(f"(i64[]){{{', '.join(words)}}}" for words in (target.shape, target.strides))
        code.line(
            f"if ({overlap}) m->copy({len(target.shape)}, {target.itemsize}, {layout}, {target.data}, {walk.data});"
        )
    return True


def _diverted(code: Code, overlap: str, target: Memory) -> Walk:
    """To a new array, if there is an overlap."""
    data, steps = code.variable("address", target.data), [code.variable("i64", stride) for stride in target.strides]
    with code.block(f"if (RARELY({overlap}))"):
        spare = arrays.fresh(code, target.element, target.shape)
        for name, word in zip((data, *steps), (spare.data, *spare.strides)):
            code.line(f"{name} = {word};")
    return Walk(data, (*steps,), target.itemsize)
