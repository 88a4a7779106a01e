"""The functions of numbers that a kernel can call: Python's own, `math`, and NumPy's and garray's ufuncs."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from garray._array.dtypes import Kind, as_dtype
from garray._array.elementwise import Elementwise
from garray._functions.logic import comparisons, truth
from garray._functions.mathematical import arithmetic, complex_numbers, elementary, floating
from garray._functions.ufuncs.ufunc import ufunc
from garray._kernels.arrays import Arrays
from garray._kernels.numbers import BOOL, DOUBLE, Builder, Number, Refusal, is_python, letter, literal
from garray._kernels.values import NONE, Array, Items, Known, Term, described, is_none
from garray._record.program import INT64
from garray.backend import DTYPES, SCALAR_OPS

Function = Callable[..., Term]
"""It takes `Arrays` and then the call's own arguments, so its signature says which calls fit."""

MATH = {
    **{name: name for name in SCALAR_OPS if hasattr(math, name) and name not in ("gcd", "remainder")},
    **{f"a{name[3:]}": name for name in SCALAR_OPS if name.startswith("arc")},
    "fabs": "absolute",
    "pow": "power",
}
TYPES: tuple[type, ...] = (bool, int, float, complex, *(dtype.type for dtype in DTYPES))
_ELEMENTWISE: dict[str, Any] = {
    found.__name__: found._parts[0]
    for module in (arithmetic, complex_numbers, elementary, floating, truth)
    for found in vars(module).values()
    if isinstance(found, ufunc) and found.nout == 1 and isinstance(found._parts[0], Elementwise) and found._model
}


def kind_named(arrays: Arrays, term: Term) -> Kind:
    """The type in an annotation, a cast or a `dtype=`. To name a double makes Python's floats doubles too."""
    found = term.value if isinstance(term, Known) else None
    if isinstance(found, np.dtype):
        found = found.type
    if not any(found is kind for kind in TYPES):
        raise Refusal(f"{described(term)} is not a number type, such as int, float or np.int32")
    assert found is not None
    if found in (np.float64, np.complex128):
        arrays.known.real = DOUBLE
    return as_dtype(found) if issubclass(found, np.generic) else found


def part_of(out: Builder, name: str, whole: Number) -> Number:
    """`whole.real` or `whole.imag`."""
    if letter(whole.kind) != "c":
        return whole if name == "real" else out.cast(literal(0), whole.kind)
    part = out.convert(whole, whole.kind).apply(name)
    return Number(float if is_python(whole.kind) else part.dtype, part)


def _of_arity(count: int, function: Function) -> Function:
    if count == 1:
        return lambda arrays, x, /: function(arrays, x)
    return lambda arrays, x, y, /: function(arrays, x, y)


# Python's


def _mathematics(op: str, arrays: Arrays, *operands: Term) -> Number:
    """As in Python, these take any real number, and give a Python number."""
    out, numbers = arrays.out, [*map(arrays.number, operands)]
    rounds = op in ("floor", "ceil", "trunc", "rint")
    if rounds and letter(numbers[0].kind) in "biu":
        return Number(int, out.convert(numbers[0], int))
    result = out.apply(op, *(out.convert(number, float) for number in numbers))
    return Number(int, result.astype(INT64)) if rounds else Number(bool if result.dtype == BOOL else float, result)


def _cast(kind: type, arrays: Arrays, x: Term, /) -> Number:
    return arrays.out.cast(arrays.number(x), kind_named(arrays, Known(kind, kind.__name__)))


def _complex(arrays: Arrays, real: Term, imag: Term | None = None, /) -> Number:
    if imag is None:
        return _cast(complex, arrays, real)
    parts = (arrays.out.convert(arrays.number(part), float) for part in (real, imag))
    return Number(complex, arrays.out.apply("complex", *parts))


def _extreme(name: str, arrays: Arrays, first: Term, /, *others: Term) -> Number:
    if not (terms := (first, *others) if others else arrays.unpacked(first)):
        raise Refusal(f"`{name}` needs at least one number", ValueError)
    return arrays.out.extreme(name, [*map(arrays.number, terms)])


def _abs(arrays: Arrays, x: Term, /) -> Term:
    operand = x if isinstance(x, Array) else arrays.number(x)
    return arrays.elementwise(functools.partial(arrays.out.operate, "absolute"), operand)


def _sum(arrays: Arrays, items: Term, /, start: Term | None = None) -> Term:
    add = functools.partial(arrays.out.operate, "add")
    terms = [x if isinstance(x, Array) else arrays.number(x) for x in arrays.unpacked(items)]
    return functools.reduce(functools.partial(arrays.elementwise, add), terms, start or literal(0))


def _len(arrays: Arrays, x: Term, /) -> Number:
    if isinstance(x, Array) and x.free:
        return arrays.lengths(x)[0]
    if isinstance(x, Items) and x.kind in (tuple, list):
        return literal(len(x.items))
    raise Refusal(f"{described(x)} has no length")


_OPS = {getattr(math, name): op for name, op in MATH.items()} | {round: "rint"}
PYTHONS: dict[Any, Function] = {
    **{found: _of_arity(SCALAR_OPS[op].arity, functools.partial(_mathematics, op)) for found, op in _OPS.items()},
    **{kind: functools.partial(_cast, kind) for kind in TYPES},
    **{found: functools.partial(_extreme, found.__name__) for found in (min, max)},
    complex: _complex,
    abs: _abs,
    sum: _sum,
    len: _len,
}
"""By the functions themselves."""


# NumPy's


def _typed(out: Builder, numbers: Sequence[Number]) -> Sequence[Number]:
    """Python's numbers yield to a dtype, and where there is none they take the default one."""
    if not all(is_python(number.kind) for number in numbers):
        return numbers
    return [out.cast(numbers[0], out.dtype_of(out.join(*(number.kind for number in numbers)))), *numbers[1:]]


def apply_ufunc(out: Builder, name: str, *operands: Number) -> Number:
    if name in comparisons.__all__:
        return out.typed(out.compare(name, *operands))
    numbers = _typed(out, operands)
    if name == "power":
        return out.operate(name, *numbers)
    function = _ELEMENTWISE[name]
    loop = out.loop_for(name, [number.kind for number in numbers], function.signature)
    result = function.compute(*map(out.convert, numbers, loop))
    return Number(result.dtype, result)


def _ufunc(name: str, arrays: Arrays, *operands: Term) -> Term:
    return arrays.elementwise(functools.partial(apply_ufunc, arrays.out, name), *operands)


def _where(arrays: Arrays, condition: Term, x: Term, y: Term, /) -> Term:
    out = arrays.out

    def choose(condition: Number, x: Number, y: Number) -> Number:
        dtype = out.dtype_of(out.join(x.kind, y.kind))
        return Number(dtype, out.truth(condition).where(out.convert(x, dtype, False), out.convert(y, dtype, False)))

    return arrays.elementwise(choose, condition, x, y)


def _clip(
    arrays: Arrays, a: Term, a_min: Term = NONE, a_max: Term = NONE, *, min: Term = NONE, max: Term = NONE
) -> Term:
    out = arrays.out

    def limit(name: str, x: Number, bound: Number) -> Number:
        if bound.kind is int and letter(x.kind) in "iu":  # as in NumPy, a bound that binds nothing need not fit
            limits = np.iinfo(out.dtype_of(x.kind))
            if name == "maximum" or limits.max < 2**63:
                inward, edge = ("max", limits.min) if name == "maximum" else ("min", limits.max)
                bound = out.extreme(inward, [bound, literal(edge)])
        return apply_ufunc(out, name, x, bound)

    result = arrays.elementwise(out.typed, a)
    for name, bound in (("maximum", a_min), ("maximum", min), ("minimum", a_max), ("minimum", max)):
        if not is_none(bound):
            result = arrays.elementwise(functools.partial(limit, name), result, bound)
    return result


def _round(arrays: Arrays, a: Term) -> Term:
    out = arrays.out
    return arrays.elementwise(lambda x: out.typed(x) if letter(x.kind) in "iu" else apply_ufunc(out, "rint", x), a)


OF_NUMBERS: dict[str, Function] = {
    **{
        name: _of_arity(getattr(np, name).nin, functools.partial(_ufunc, name))
        for name in (*_ELEMENTWISE, *comparisons.__all__, "power")
    },
    "where": _where,
    "clip": _clip,
    "round": _round,
}
"""By their names in NumPy and garray. They take small arrays too."""
