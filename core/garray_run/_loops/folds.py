"""Sums, extremes, products and norms of arrays, in NumPy's own order and so with its bits.

Each takes `otherwise`, which writes a call of NumPy itself, for the layouts in which that order is not known.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from garray_run._loops import arrays, boxed, elementwise, machine, numbers
from garray_run._loops.arrays import Memory, is_contiguous, memory_of, shape_of, size_of
from garray_run._loops.code import AnyValue, Code
from garray_run._loops.values import ARRAY, NUMBERS, ONE, ZERO, Type, Value

Otherwise = Callable[..., AnyValue]
_REDUCTION, _PRODUCT = 1500, 600
"""The nanoseconds that NumPy takes, beyond the work."""
_LONG = 128
"""NumPy's vector instructions repay a call from this length."""
_IN_ANY_ORDER = {
    "any": (np.logical_or, "0"),
    "all": (np.logical_and, "1"),
    "sum": (np.add, "0"),
    "prod": (np.multiply, "1"),
}
_EXTREMES = {"max": np.maximum, "min": np.minimum}


def reduce(code: Code, name: str, array: Value, axis: int | None, otherwise: Otherwise) -> AnyValue | None:
    found = boxed.tried(getattr(np, name), [Value(array.type)])
    if (result := NUMBERS.get(type(found))) is None:
        return None
    rank, is_float = array.type.rank, array.type.letter == "f"
    if axis is not None and not -rank <= axis < rank:
        return None
    code.saves(_REDUCTION)
    code.calls_out += 1
    if axis is not None and rank > 1:
        is_sum = is_float and name in ("sum", "mean")
        return _along(code, name, memory_of(code, array), axis % rank, otherwise) if is_sum else None
    if name in _IN_ANY_ORDER and result.letter in "biu":
        return _fused(code, array, result, *_IN_ANY_ORDER[name])
    if name in ("argmax", "argmin", *_EXTREMES) and array.type.letter != "c":
        return _flat(code, memory_of(code, array), otherwise, lambda x: _extreme(code, name, x, result, otherwise))
    if (name == "sum" and result.letter in "fc") or (name == "mean" and is_float):
        return _flat(code, memory_of(code, array), otherwise, lambda x: _total(code, name, x))
    return None


def _fused(code: Code, array: Value, result: Type, ufunc: Any, start: str) -> Value:
    total = code.value(result, start)

    def add(x: Value) -> None:
        code.line(
            f"{total.word} = {numbers.exactly(code, ufunc, [total, numbers.cast(code, x, result)], result).word};"
        )

    elementwise.each_element(code, elementwise.as_expression(code, array), add)
    return total


def _flat(code: Code, x: Memory, otherwise: Otherwise, write: Callable[[Memory], AnyValue]) -> AnyValue:
    code.line(f"fuel -= {size_of(x.shape)};")
    if len(x.shape) == 1:
        return write(x)
    flat = x._replace(shape=(code.variable("i64", size_of(x.shape)),), strides=(str(x.itemsize),))
    return code.choose(is_contiguous(x), lambda: write(flat), lambda: otherwise(x.value()))


def _total(code: Code, name: str, x: Memory) -> Value:
    of, vector = x.element, f"{x.data}, {x.shape[0]}, {x.strides[0]}"
    add = numbers.own_loop(code, np.add, [of] * 3)
    if of.letter == "c":
        with code.block(""):
            code.line(f"{of.fields[0]} total[2] = {{0, 0}};")
            code.line(f"fold({add}, total, {vector});")
            return code.value(of, "total[0]", "total[1]")
    if name == "mean":
        code.fail_if(f"{x.shape[0]} == 0")
    total = code.value(of, f"sum_{of.fields[0]}({add}, {vector})")
    return code.value(of, f"(f64){total.word} / {x.shape[0]}") if name == "mean" else total


def _extreme(code: Code, name: str, x: Memory, result: Type, otherwise: Otherwise) -> AnyValue:
    """The first NaN wins."""
    code.fail_if(f"{x.shape[0]} == 0")

    def search() -> AnyValue:
        best, place, at = arrays.load(code, x.element, x.data), code.variable("i64", "0"), code.variable("i64")
        with code.block(f"for ({at} = 1; {at} < {x.shape[0]} && {best.word} == {best.word}; {at}++)"):
            one = arrays.load(code, x.element, f"{x.data} + {at} * {x.strides[0]}").word
            loses = f"{one} {'<=' if name.endswith('max') else '>='} {best.word}"
            code.line(f"if (!({loses})) {best.word} = {one}, {place} = {at};")
        if name not in _EXTREMES or result.letter != "f":
            return best if name in _EXTREMES else code.value(result, place)
        return code.choose(
            f"{best.word} != 0", lambda: best, lambda: otherwise(x.value())
        )  # which zero is NumPy's affair

    return code.choose(f"{x.shape[0]} < {_LONG}", search, lambda: otherwise(x.value()))


def _along(code: Code, name: str, x: Memory, axis: int, otherwise: Otherwise) -> AnyValue:
    """NumPy sums pairwise along the axis that is last in memory, and along any other it adds whole rows in turn."""
    field, count = x.element.fields[0], x.shape[axis]

    def summed() -> Value:
        made = arrays.fresh(code, x.element, x.shape[:axis] + x.shape[axis + 1 :], is_zeroed=True)
        outer, inner = (code.variable("i64", size_of(part)) for part in (x.shape[:axis], x.shape[axis + 1 :]))
        add, divisor = numbers.own_loop(code, np.add, [x.element] * 3), count if name == "mean" else ZERO
        code.line(
            f"sums_{field}({add}, ({field}*){x.data}, ({field}*){made.data}, {outer}, {count}, {inner}, {divisor});"
        )
        code.line(f"fuel -= {size_of(x.shape)};")
        return made.value()

    return code.choose(f"{count} && {is_contiguous(x)}", summed, lambda: otherwise(x.value()))


def _dot(code: Code, a: Memory, b: Memory) -> Value:
    function = code.constant(machine.dot_of(a.element.dtype))
    with code.block(""):
        code.line(f"{a.element.fields[0]} total[2];")
        code.line(f"dot({function}, {a.data}, {a.strides[0]}, {b.data}, {b.strides[0]}, total, {a.shape[0]});")
        code.line(f"fuel -= {a.shape[0]};")
        return code.value(a.element, "total[0]", "total[1]")


def _is_for_blas(x: Memory) -> str:
    """Whether NumPy passes it on as it is."""
    is_dense = (
        f"{x.strides[0]} > 0"
        if len(x.shape) == 1
        else f"(({is_contiguous(x)}) || ({is_contiguous(arrays.transposed(x))}))"
    )
    return " && ".join([*[f"{length} > 1" for length in x.shape], is_dense])


def product(code: Code, left: Value, right: Value, otherwise: Otherwise) -> AnyValue | None:
    """`dot` or `@`, which call the same routines of BLAS for matrices that are dense."""
    if not all(x.is_a(ARRAY, left.type.of) and x.type.rank <= 2 and x.type.letter in "fc" for x in (left, right)):
        return None
    loop = numbers.own_loop(code, np.matmul, [NUMBERS[left.type.of]] * 3)
    a, b = memory_of(code, left), memory_of(code, right)
    code.fail_if(f"{a.shape[-1]} != {b.shape[0]}")
    code.saves(_PRODUCT)

    def multiplied() -> Value:
        if len(a.shape) == len(b.shape) == 1:
            return _dot(code, a, b)
        made = arrays.fresh(code, a.element, a.shape[:-1] + b.shape[1:])
        (rows, *_), (*_, columns) = (*a.shape[:-1], ONE), (ONE, *b.shape[1:])
        front, back = [ZERO] * (len(a.shape) == 1), [ZERO] * (len(b.shape) == 1)
        steps = ", ".join([ZERO] * 3 + [*front, *a.strides, *b.strides, *back, *front, *made.strides, *back])
        counts, data = f"1, {rows}, {b.shape[0]}, {columns}", f"{a.data}, {b.data}, {made.data}"
        code.line(f"apply({loop}, (address[]){{{data}}}, (isize[]){{{counts}}}, (isize[]){{{steps}}});")
        code.line(f"fuel -= {rows} * {b.shape[0]} * {columns} / 8;")
        return made.value()

    is_native = f"{int(bool(loop))} && {_is_for_blas(a)} && {_is_for_blas(b)}"
    return code.choose(is_native, multiplied, lambda: otherwise(a.value(), b.value()))


def norm(code: Code, array: Value, otherwise: Otherwise) -> AnyValue | None:
    if array.type.letter != "f" or array.type.rank != 1:
        return None
    x = memory_of(code, array)
    code.saves(_REDUCTION)

    def length() -> Value:
        copy = lambda: elementwise.as_expression(code, x.value()).computed(code)  # noqa: E731
        dense = memory_of(code, code.choose(f"{x.strides[0]} == {x.itemsize}", x.value, copy))
        return numbers.exactly(code, np.sqrt, [_dot(code, dense, dense)], x.element)

    return code.choose(f"{shape_of(array)[0]} > 1 && {x.strides[0]} > 0", length, lambda: otherwise(x.value()))
