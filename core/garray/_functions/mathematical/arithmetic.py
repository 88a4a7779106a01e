"""Arithmetic and bitwise ufuncs, with `where` and `clip`."""

from __future__ import annotations

import functools
from typing import Any, overload

import numpy as np

from garray._array.array import garray
from garray._array.coercion import as_arrays
from garray._array.copies import copy_as
from garray._array.dtypes import promote, scalar_kind
from garray._array.elementwise import CHOOSE, Elementwise, loops_of
from garray._array.inline_cache import try_elementwise
from garray._array.known import unwrapped
from garray._functions.conventions import true_places
from garray._functions.ufuncs.ufunc import like_numpy, numpy_ufunc, ufunc
from garray._record.program import Value

__all__ = [
    "add",
    "subtract",
    "multiply",
    "divide",
    "true_divide",
    "floor_divide",
    "remainder",
    "mod",
    "fmod",
    "divmod",
    "negative",
    "positive",
    "absolute",
    "abs",
    "fabs",
    "sign",
    "square",
    "reciprocal",
    "power",
    "pow",
    "float_power",
    "minimum",
    "maximum",
    "fmin",
    "fmax",
    "gcd",
    "lcm",
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
    "invert",
    "bitwise_not",
    "bitwise_invert",
    "left_shift",
    "bitwise_left_shift",
    "right_shift",
    "bitwise_right_shift",
    "bitwise_count",
    "where",
    "clip",
]

_ABSENT: Any = object()


def _reciprocal(x: Value) -> Value:
    return 1 / x if x.dtype.kind in "fc" else x.apply("absolute").apply("equal", 1).where(x, 0)


def _magnitude(x: Value) -> Value:
    """Unsigned, since the most negative integer has no opposite."""
    return x.apply("absolute").astype(f"u{x.dtype.itemsize}")


def _lcm(x: Value, y: Value) -> Value:
    a, b = _magnitude(x), _magnitude(y)
    return (a.apply("floor_divide", a.apply("gcd", b)) * b).astype(x.dtype)


def _bitwise_count(x: Value) -> Value:
    """Add neighbouring fields of 1, 2 and 4 bits, then all the bytes with one product."""
    bits = _magnitude(x)
    ones = int(np.iinfo(bits.dtype).max)
    for width in (1, 2, 4):
        alternate = ones // ((1 << width) + 1)
        bits = (bits & alternate) + (bits.apply("right_shift", width) & alternate)
    return (bits * (ones // 255)).apply("right_shift", 8 * x.dtype.itemsize - 8).astype(np.uint8)


add = numpy_ufunc("add")
subtract = numpy_ufunc("subtract")
multiply = numpy_ufunc("multiply")
divide = true_divide = numpy_ufunc("divide")
floor_divide = numpy_ufunc("floor_divide")
remainder = mod = numpy_ufunc("remainder")
fmod = numpy_ufunc("fmod")
divmod: ufunc[tuple[garray, garray]] = like_numpy("divmod", floor_divide, remainder)
negative = numpy_ufunc("negative")
positive = numpy_ufunc("positive", lambda x: x)
absolute = abs = numpy_ufunc("absolute", lambda x: x if x.dtype.kind == "b" else x.apply("absolute"))
fabs = numpy_ufunc("fabs", lambda x: x.apply("absolute"))
sign = numpy_ufunc("sign")
square = numpy_ufunc("square", lambda x: x * x)
reciprocal = numpy_ufunc("reciprocal", _reciprocal)
float_power = numpy_ufunc("float_power", lambda x, y: x.apply("power", y))
minimum = numpy_ufunc("minimum")
maximum = numpy_ufunc("maximum")
fmin = numpy_ufunc("fmin")
fmax = numpy_ufunc("fmax")
gcd = numpy_ufunc("gcd")
lcm = numpy_ufunc("lcm", _lcm)
bitwise_and = numpy_ufunc("bitwise_and")
bitwise_or = numpy_ufunc("bitwise_or")
bitwise_xor = numpy_ufunc("bitwise_xor")
invert = bitwise_not = bitwise_invert = numpy_ufunc("invert")
left_shift = bitwise_left_shift = numpy_ufunc("left_shift")
right_shift = bitwise_right_shift = numpy_ufunc("right_shift")
bitwise_count = numpy_ufunc("bitwise_count", _bitwise_count)

_NEGATIVE_POWER = "Integers to negative integer powers are not allowed."


def _general_power(x: Value, y: Value) -> Value:
    if y.dtype.kind == "i":
        x.program.check(y >= 0)
    return x.apply("power", y)


def _fixed_power(exponent: float, x: Value, *unused: Value) -> Value:
    wide = x.astype(np.float32) if x.dtype == np.float16 else x
    if exponent == 0.5:
        return x.apply("sqrt")
    if exponent == -1:
        return 1 / x
    if exponent == 0:
        return x.program.constant(1, x.dtype)
    product = wide
    for bit in f"{int(exponent):b}"[1:]:
        product = product * product * wide if bit == "1" else product * product
    return product.astype(x.dtype)


_POWER_LOOPS = loops_of(np.power)
_CHECKED_POWER = Elementwise("power", _general_power, _POWER_LOOPS, fault=(ValueError, _NEGATIVE_POWER))
_POWER = Elementwise("power of a scalar exponent", lambda x, y: x.apply("power", y), _POWER_LOOPS)
# Eight is the highest power whose chain of products keeps the table's bound.
_FIXED_POWERS = {
    n: Elementwise(f"power {n}", functools.partial(_fixed_power, n), _POWER_LOOPS) for n in (-1, 0.5, *range(9))
}
# A float array keeps its dtype under a Python exponent, so these take the short way of a unary function.
_FLOAT_POWERS = {n: Elementwise(f"float power {n}", fixed.compute) for n, fixed in _FIXED_POWERS.items()}
FIXED_POWERS = {n: function.name for n, function in _FLOAT_POWERS.items()}
"""The names under which the recipes that raise floats to these exponents are cached."""


def _power(x: Any, y: Any, **options: Any) -> garray:
    plain = type(x) is garray and (type(y) is int or type(y) is float) and not options
    if plain and x.dtype.kind == "f" and x._number is None:
        result = _FLOAT_POWERS[y](x) if y in _FLOAT_POWERS else try_elementwise(_POWER.name, (x, y))
        if result is not None:
            return result
    x, y = unwrapped(x), unwrapped(y)
    kind = type(y) if type(y) in (int, float) else scalar_kind(y)
    if kind is None or kind is complex or isinstance(y, np.complexfloating):
        return _CHECKED_POWER(x, y, **options)
    if y < 0 and isinstance(y, int | np.integer):
        base = x.dtype if isinstance(x, garray) else np.asarray(x).dtype
        if (options.get("dtype") or promote(base, kind)).kind in "iu":
            raise ValueError(_NEGATIVE_POWER)
    return _FIXED_POWERS.get(y, _POWER)(x, y, **options)


power: ufunc[garray] = like_numpy("power", _power)
pow = power


@overload
def where(condition: Any, /) -> tuple[garray, ...]: ...
@overload
def where(condition: Any, x: Any, y: Any, /) -> garray: ...
def where(condition: Any, x: Any = _ABSENT, y: Any = _ABSENT, /) -> garray | tuple[garray, ...]:
    """`x` where `condition` holds, else `y`. With neither, the indices at which it holds."""
    if y is _ABSENT:
        if x is not _ABSENT:
            raise ValueError("either both or neither of x and y should be given")
        return true_places(condition)
    result = try_elementwise("where", (condition, x, y))
    if result is None:
        result = CHOOSE(condition, x, y)
    return result if result.ndim else copy_as(result)


_CLIP: ufunc[garray] = ufunc(
    "clip", 3, Elementwise("clip", lambda x, low, high: x.apply("maximum", low).apply("minimum", high)), doc="clip"
)


def clip(
    a: Any,
    min: Any = _ABSENT,
    max: Any = _ABSENT,
    out: garray | None = None,
    *,
    a_min: Any = _ABSENT,
    a_max: Any = _ABSENT,
    **options: Any,
) -> garray:
    """`a`, raised to a lower bound and then lowered to an upper one. Either may be None."""
    if (a_min is not _ABSENT and min is not _ABSENT) or (a_max is not _ABSENT and max is not _ABSENT):
        raise ValueError("a bound of clip was given twice, as a_min or a_max and as min or max")
    low, high = (min if a_min is _ABSENT else a_min), (max if a_max is _ABSENT else a_max)
    if type(a) is not garray:
        a = as_arrays(a, beside=(low, high, out), dtype=options.get("dtype"))[0]
    if a.dtype.kind in "iu":
        limits = np.iinfo(a.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    if out is not None:
        options["out"] = out
    if low is None or low is _ABSENT:
        return positive(a, **options) if high is None or high is _ABSENT else minimum(a, high, **options)
    return maximum(a, low, **options) if high is None or high is _ABSENT else _CLIP(a, low, high, **options)
