"""Products of floats that cannot overflow on the way, in whatever order a device multiplies.

`prod([100, 0.01] * 2000)` stays near 1 in NumPy, while a lane that takes every other factor overflows. So each factor
is split into a power of two and a mantissa near 1, and the exponents are added as integers. The product of the
mantissas is exact where NumPy's is, but some hundreds of them can still leave the range. The sum of their logarithms
cannot, so it checks that product, and replaces it if the two disagree.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from garray._array import routines
from garray._array.array import garray
from garray._array.copies import copy_as
from garray._array.dtypes import DType, Kind
from garray._array.elementwise import Elementwise
from garray._array.folds import Axes, axes_of, fold
from garray._array.indexed import Selection
from garray._array.scattering import in_slots, scatter
from garray._functions.arguments import cast
from garray._record.program import INT64, Value

Total = Callable[[Literal["sum", "prod"], Callable[[garray], garray]], garray]
"""`total(op, part)` adds or multiplies `part` of each factor."""

_HALF, _SINGLE = np.dtype(np.float16), np.dtype(np.float32)
_AGREEMENT = 256
"""In units of `eps`. It covers the logarithms of the most mantissas whose product can be exact."""


def _parts(x: Value) -> list[Value]:
    return [x.apply("real"), x.apply("imag")] if x.dtype.kind == "c" else [x]


def _on_parts(x: Value, function: Callable[[Value], Value]) -> Value:
    first, *others = map(function, _parts(x))
    return first.apply("complex", *others) if others else first


def _size(x: Value) -> Value:
    """The larger part's, which cannot overflow."""
    first, *others = (part.apply("absolute") for part in _parts(x))
    return first.apply("maximum", *others) if others else first


def _is_ordinary(x: Value) -> Value:
    return x.apply("isfinite") & (_size(x) > 0)


def _times_power_of_two(x: Value, exponent: Value) -> Value:
    """In two steps, since the power may be out of range. An exponent beyond any float's is cut down."""
    limit = 2 * (int(np.finfo(exponent.dtype).maxexp) - 16)
    exponent = exponent.apply("minimum", limit).apply("maximum", -limit)
    half = (exponent * 0.5).apply("floor")
    rough = half.apply("exp2")
    power = (rough + rough * 4096) - rough * 4096  # `exp2` need not be exact, and this rounds its last digits away
    rest = (exponent > half + half).where(power + power, power)
    return _on_parts(x, lambda part: part * power * rest)


def _real_exponent(x: Value) -> Value:
    return _is_ordinary(x).where(_size(x), 1).apply("log2").apply("rint")


def _mantissa(x: Value) -> Value:
    return _times_power_of_two(x, -_real_exponent(x))


def _modulus(x: Value) -> Value:
    """The mantissa's; but 1 for zero, infinity and NaN."""
    return _is_ordinary(x).where(_mantissa(x).apply("absolute"), 1)


def _direction(x: Value) -> Value:
    """A number of modulus 1; but zero, infinity and NaN stay as they are."""
    if x.dtype.kind == "f":
        return _is_ordinary(x).where(x.apply("sign"), x)
    modulus = _modulus(x)
    return _on_parts(_mantissa(x), lambda part: part / modulus)


def _joined(mantissa: Value, direction: Value, logarithm: Value, exponent: Value) -> Value:
    whole = logarithm.apply("rint")
    modulus = (logarithm - whole).apply("exp2")
    sure, exact = _on_parts(direction, lambda part: part * modulus), _times_power_of_two(mantissa, -whole)
    agree = _size(exact - sure) <= _AGREEMENT * float(np.finfo(whole.dtype).eps)
    return _times_power_of_two(agree.where(exact, sure), (exponent + whole.astype(INT64)).astype(whole.dtype))


def _as_they_are(kinds: Sequence[Kind], dtype: DType | None) -> Sequence[DType]:
    return [np.dtype(kind) for kind in kinds]


_MANTISSA = Elementwise("factor's mantissa", _mantissa)
_DIRECTION = Elementwise("factor's direction", _direction)
_LOGARITHM = Elementwise("factor's logarithm", lambda x: _modulus(x).apply("log2"))
_EXPONENT = Elementwise("factor's exponent", lambda x: _real_exponent(x).astype(np.int32).astype(INT64))
_JOINED = Elementwise("scaled product", _joined, _as_they_are)


def scaled(total: Total) -> garray:
    """The product that `total` stands for, of factors in single or double precision."""
    return _JOINED(
        total("prod", _MANTISSA), total("prod", _DIRECTION), total("sum", _LOGARITHM), total("sum", _EXPONENT)
    )


def _needs_scaling(x: garray, count: int) -> bool:
    return count > max(2, x._tape.device.info.ordered_products)


def _widened(x: garray, dtype: DType) -> garray:
    return cast(cast(x, dtype), _SINGLE if dtype == _HALF else dtype)


def product(x: garray, axis: Axes, keepdims: bool, dtype: DType, start: garray | None) -> garray:
    """`fold`, for real or complex floats, with `start` as the first factor."""
    if x._selected is not None and axis is None and not keepdims:
        x = x._selected.padded(1)
    if start is None and not _needs_scaling(x, math.prod([x.shape[k] for k in axes_of(axis, x.ndim)])):
        return fold("prod", x, axis, keepdims, dtype)
    factors = _widened(x, dtype)

    def total(op: Literal["sum", "prod"], part: Callable[[garray], garray]) -> garray:
        folded = fold(op, part(factors), axis, keepdims)
        if start is None:
            return folded
        first = part(_widened(start, dtype))
        return first + folded if op == "sum" else first * folded

    return copy_as(scaled(total), dtype, "K", True) if dtype == _HALF else scaled(total)


def running_product(x: garray, axis: int) -> garray:
    """`scan`, for real or complex floats."""
    if not _needs_scaling(x, x.shape[axis]):
        return routines.scan("prod", x, axis)
    factors = _widened(x, x.dtype)
    return cast(scaled(lambda op, part: routines.scan(op, part(factors), axis)), x.dtype)


def multiply_at(selection: Selection, values: garray) -> None:
    """`scatter`, for real or complex floats."""
    array, picked = selection.array, selection.picked
    in_order = array._tape.device.info.repeatable_scatters and len(picked) == 1 and not _needs_scaling(array, picked[0])
    if in_order or math.prod(picked) <= 1:
        scatter("multiply", selection, values)
        return
    factors = _widened(values, array.dtype)

    def update(slots: Selection) -> garray:
        def total(op: Literal["sum", "prod"], part: Callable[[garray], garray]) -> garray:
            table = copy_as(part(slots.array), order="C")
            scatter("add" if op == "sum" else "multiply", slots._replace(array=table), part(factors))
            return table

        return scaled(total)

    in_slots(selection, update)
