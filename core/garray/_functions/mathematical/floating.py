"""Rounding, and the parts of a floating-point number."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.coercion import asarray, tape_among
from garray._array.copies import copy_as
from garray._array.dtypes import DType, Kind, NotOursError, promote
from garray._array.elementwise import Elementwise, loops_of
from garray._functions.arguments import deliver, operand
from garray._functions.ufuncs.ufunc import by_parts, in_single, like_numpy, numpy_ufunc, real_dtype, ufunc
from garray._record.program import Value

__all__ = [
    "floor",
    "ceil",
    "trunc",
    "fix",
    "rint",
    "round",
    "around",
    "copysign",
    "nextafter",
    "spacing",
    "modf",
    "frexp",
    "ldexp",
    "nan_to_num",
]


def _unless_whole(op: str) -> Callable[[Value], Value]:
    return lambda x: x.apply(op) if x.dtype.kind == "f" else x


floor = numpy_ufunc("floor", _unless_whole("floor"))
ceil = numpy_ufunc("ceil", _unless_whole("ceil"))
trunc = numpy_ufunc("trunc", _unless_whole("trunc"))
rint = numpy_ufunc("rint", by_parts(lambda x: x.apply("rint")))
copysign = numpy_ufunc("copysign")


def fix(x: Any, out: garray | None = None) -> garray:
    """Round towards zero."""
    return trunc(x, out=out)


def _then_real(kinds: Sequence[Kind], dtype: DType | None) -> Sequence[DType]:
    """The first operand's dtype, and its real counterpart for the others."""
    first = promote(kinds[0])
    return [first, *[real_dtype(first)] * (len(kinds) - 1)]


def _round_integer(x: Value, unit: Value) -> Value:
    units, rest = x.apply("floor_divide", unit), x.apply("remainder", unit)
    up = (rest > unit - rest) | (rest.apply("equal", unit - rest) & (units & 1).astype(bool))
    return (units + up.astype(x.dtype)) * unit


_TO_DECIMALS = Elementwise("round", by_parts(lambda x, scale: (x * scale).apply("rint") / scale), _then_real)
_TO_TENS = Elementwise("round to tens", by_parts(lambda x, unit: (x / unit).apply("rint") * unit), _then_real)
_INTEGER_TO_TENS = Elementwise("round integers", _round_integer)


def round(a: Any, decimals: int = 0, out: garray | None = None) -> garray:
    """Round to a number of decimal places, halves to even."""
    x, decimals = operand(a, out), operator.index(decimals)
    if x.dtype.kind in "iu":
        wide = np.dtype(x.dtype.kind + "8")
        if decimals >= 0:
            return deliver(copy_as(x, scalar=True), out)
        if -decimals > math.log10(np.iinfo(wide).max):
            return deliver(x * 0, out)
        return deliver(copy_as(_INTEGER_TO_TENS(x, 10**-decimals, dtype=wide), x.dtype, scalar=True), out)
    if not decimals:
        return rint(x, out=out)
    if x.dtype.kind == "b":
        raise TypeError("bools cannot be rounded to decimal places")
    return deliver((_TO_DECIMALS if decimals > 0 else _TO_TENS)(x, float(f"1e{abs(decimals)}")), out)


def around(a: Any, decimals: int = 0, out: garray | None = None) -> garray:
    """Another name for `round`."""
    return round(a, decimals, out)


def _nextafter(x: Value, y: Value) -> Value:
    if x.dtype != np.float16:
        return x.apply("nextafter", y)
    # A step of between 0.6 and 1.2 units in the last place rounds to the neighbour.
    start = x.astype(np.float32).apply("minimum", 2.0**16).apply("maximum", -(2.0**16))
    step = (start.apply("absolute") * (0.6 * 2**-10)).apply("maximum", 2.0**-24)
    moved = (x < y).where(start + step, start - step).astype(np.float16)
    moved = x.apply("equal", 0).where(moved, moved.apply("copysign", x))
    return y.apply("isnan").where(y, x.apply("equal", y).where(x, moved))


def _spacing(x: Value) -> Value:
    infinity = x.program.constant(math.inf, x.dtype)
    # NumPy steps away from zero, except in float16, where it steps up.
    away = infinity if x.dtype == np.float16 else (x < 0).where(-infinity, infinity)
    return x.apply("isinf").where(x - x, _nextafter(x, away) - x)


nextafter = numpy_ufunc("nextafter", _nextafter)
spacing = numpy_ufunc("spacing", _spacing)


def _scaled(x: Value, exponent: Value) -> Value:
    """`x * 2**exponent`, rounded once. `exp2` need not be exact, so the power is a product over the exponent's bits."""
    info = np.finfo(x.dtype)
    top, bottom = int(info.maxexp) - 1, int(info.minexp)
    down = bottom + int(info.nmant) + 1  # short of the bottom, so that only the last product can lose digits
    n = exponent.apply("minimum", 3 * top).apply("maximum", bottom + 2 * down).astype(np.int32)
    for _ in range(2):
        over, under = n > top, n < bottom
        x = over.where(x * 2.0**top, under.where(x * 2.0**down, x))
        n = over.where(n - top, under.where(n - down, n))
    bits = n.apply("absolute")
    power = x.program.constant(1, x.dtype)
    for bit in range(top.bit_length()):
        power = (bits & 1 << bit).astype(bool).where(power * 2.0 ** (1 << bit), power)
    return (n < 0).where(x / power, x * power)


def _exponent(x: Value) -> Value:
    size = x.apply("absolute")
    ordinary = x.apply("isfinite") & (size > 0)
    guess = ordinary.where(size, 1).apply("log2").apply("floor").astype(np.int32)
    rest = _scaled(size, -guess)
    return ordinary.where(guess + (rest >= 1).astype(np.int32) + (rest >= 2).astype(np.int32), 0)


def _ldexp_signature(kinds: Sequence[Kind], dtype: DType | None) -> Sequence[DType]:
    if not np.can_cast(promote(kinds[1]), np.int64):
        raise TypeError(f"ldexp takes an exponent that fits int64, not {promote(kinds[1])}")
    return [*loops_of(np.fabs)(kinds[:1], dtype), np.dtype(np.int64)]


def _fraction(x: Value) -> Value:
    return x.apply("isinf").where(0, x - x.apply("trunc")).apply("copysign", x)


_FLOAT = loops_of(np.fabs)
ldexp = numpy_ufunc("ldexp", in_single(_scaled), _ldexp_signature)
frexp: ufunc[tuple[garray, garray]] = like_numpy(
    "frexp",
    Elementwise("mantissa", in_single(lambda x: _scaled(x, -_exponent(x))), _FLOAT),
    Elementwise("exponent", in_single(_exponent), _FLOAT),
)
modf: ufunc[tuple[garray, garray]] = like_numpy(
    "modf", Elementwise("fraction", _fraction, _FLOAT), Elementwise("whole part", lambda x: x.apply("trunc"), _FLOAT)
)


def _replace_special(x: Value, nan: Value, above: Value, below: Value) -> Value:
    return x.apply("isnan").where(nan, x.apply("isinf").where((x > 0).where(above, below), x))


_NAN_TO_NUM = Elementwise("nan_to_num", by_parts(_replace_special), _then_real)


def nan_to_num(x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> garray:
    """Replace NaN and the infinities, by default with zero and the largest finite numbers."""
    if isinstance(x, np.ndarray) and not copy:
        raise NotOursError("copy=False cannot be honoured: a NumPy array would be changed on a device")
    if not isinstance(x, garray):
        x = asarray(x, copy=copy, device=tape_among((nan, posinf, neginf)).name)
    out = None if copy or x._layout.is_scalar else x
    if x.dtype.kind not in "fc":
        return copy_as(x, scalar=True) if out is None else x
    largest = float(np.finfo(x.dtype).max)
    return _NAN_TO_NUM(x, nan, largest if posinf is None else posinf, -largest if neginf is None else neginf, out=out)
