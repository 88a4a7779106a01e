"""The ufuncs behind the arithmetic and bitwise operators, and `where`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.dtypes import DType, Kind, promote, scalar_kind
from garray._array.elementwise import Elementwise, loops_of
from garray._functions.ufunc import ufunc
from garray._record.program import Value
from garray.backend import SCALAR_OPS

__all__ = [
    "add",
    "subtract",
    "multiply",
    "divide",
    "floor_divide",
    "remainder",
    "negative",
    "positive",
    "absolute",
    "abs",
    "minimum",
    "maximum",
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
    "invert",
    "left_shift",
    "right_shift",
    "power",
    "where",
]


def numpy_ufunc(name: str, compute: Callable[..., Value] | None = None) -> ufunc:
    """NumPy's ufunc of this name: `compute`, or by default the scalar table's op, under NumPy's choice of loop."""
    model = getattr(np, name)
    if compute is None:
        assert name in SCALAR_OPS
        compute = lambda x, *others: x.apply(name, *others)  # noqa: E731
    return ufunc(name, model.nin, Elementwise(name, compute, loops_of(model)))


add = numpy_ufunc("add")
subtract = numpy_ufunc("subtract")
multiply = numpy_ufunc("multiply")
divide = numpy_ufunc("divide")
floor_divide = numpy_ufunc("floor_divide")
remainder = numpy_ufunc("remainder")
negative = numpy_ufunc("negative")
positive = numpy_ufunc("positive", lambda x: x)
absolute = numpy_ufunc("absolute", lambda x: x if x.dtype.kind == "b" else x.apply("absolute"))
abs = absolute
minimum = numpy_ufunc("minimum")
maximum = numpy_ufunc("maximum")
bitwise_and = numpy_ufunc("bitwise_and")
bitwise_or = numpy_ufunc("bitwise_or")
bitwise_xor = numpy_ufunc("bitwise_xor")
invert = numpy_ufunc("invert")
left_shift = numpy_ufunc("left_shift")
right_shift = numpy_ufunc("right_shift")

_NEGATIVE_POWER = "Integers to negative integer powers are not allowed."


def _general_power(x: Value, y: Value) -> Value:
    if y.dtype.kind == "i":
        x.program.check(y >= 0)
    return x.apply("power", y)


def _fixed_power(exponent: float, x: Value, unused: Value) -> Value:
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


def _power(x: Any, y: Any, **options: Any) -> garray:
    kind = type(y) if type(y) in (int, float) else scalar_kind(y)
    if kind is None or kind is complex or isinstance(y, np.complexfloating):
        return _CHECKED_POWER(x, y, **options)
    if y < 0 and isinstance(y, int | np.integer):
        base = x.dtype if isinstance(x, garray) else np.asarray(x).dtype
        if (options.get("dtype") or promote(base, kind)).kind in "iu":
            raise ValueError(_NEGATIVE_POWER)
    return _FIXED_POWERS.get(y, _POWER)(x, y, **options)


power = ufunc("power", 2, _power)


def _choice_signature(kinds: Sequence[Kind], dtype: DType | None) -> Sequence[DType]:
    return [np.dtype(bool), *[promote(*kinds[1:])] * 2]


_WHERE = Elementwise("where", Value.where, _choice_signature)


def where(condition: Any, x: Any, y: Any, /) -> garray:
    """`x` where `condition` holds, else `y`."""
    return _WHERE(condition, x, y)
