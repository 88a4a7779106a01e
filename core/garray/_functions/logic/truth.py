"""Truth values: logical operations, tests of each element, and closeness."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.coercion import as_arrays
from garray._array.dtypes import DType, Kind, promote
from garray._array.elementwise import Elementwise
from garray._functions.arguments import BOOL, beside_integers, operand
from garray._functions.mathematical import reductions
from garray._functions.ufuncs.ufunc import numpy_ufunc, real_dtype, ufunc
from garray._record.layout import broadcast_shapes
from garray._record.program import Value

__all__ = [
    "logical_and",
    "logical_or",
    "logical_xor",
    "logical_not",
    "isnan",
    "isinf",
    "isfinite",
    "isposinf",
    "isneginf",
    "signbit",
    "isclose",
    "allclose",
    "array_equal",
    "array_equiv",
]


def _as_they_are(kinds: Sequence[Kind], dtype: DType | None) -> Sequence[DType]:
    if dtype is not None and dtype != BOOL:
        raise TypeError(f"a logical function gives bool, not {dtype}")
    return [kind if isinstance(kind, np.dtype) else BOOL for kind in kinds]


def _logical(name: str, op: str) -> ufunc[garray]:
    return numpy_ufunc(name, lambda x, *y: x.astype(BOOL).apply(op, *(v.astype(BOOL) for v in y)), _as_they_are)


def _float_test(op: str, of_integers: bool) -> Callable[[Value], Value]:
    return lambda x: x.apply(op) if x.dtype.kind in "fc" else x.program.constant(of_integers, BOOL)


logical_and = _logical("logical_and", "bitwise_and")
logical_or = _logical("logical_or", "bitwise_or")
logical_xor = _logical("logical_xor", "bitwise_xor")
logical_not = _logical("logical_not", "invert")
isnan = numpy_ufunc("isnan", _float_test("isnan", False))
isinf = numpy_ufunc("isinf", _float_test("isinf", False))
isfinite = numpy_ufunc("isfinite", _float_test("isfinite", True))
signbit = numpy_ufunc("signbit")


def isposinf(x: Any, out: garray | None = None) -> garray:
    """Where `x` is positive infinity."""
    x = operand(x, out)
    return logical_and(isinf(x), ~signbit(x), out=out)


def isneginf(x: Any, out: garray | None = None) -> garray:
    """Where `x` is negative infinity."""
    x = operand(x, out)
    return logical_and(isinf(x), signbit(x), out=out)


def _closeness_signature(kinds: Sequence[Kind], dtype: DType | None) -> Sequence[DType]:
    common = promote(kinds[0], promote(kinds[1], float) if isinstance(kinds[1], np.dtype) else kinds[1], float)
    # Integers stay so, since a float32 of each would hide a small difference between large ones.
    whole = all(isinstance(kind, np.dtype) for kind in kinds[:2]) and promote(*kinds[:2]).kind in "iu"
    return [*[promote(*kinds[:2]) if whole else common] * 2, *[real_dtype(common)] * 2]


def _close(a: Value, b: Value, rtol: Value, atol: Value) -> Value:
    if a.dtype.kind in "iu":
        gap = (a.apply("maximum", b) - a.apply("minimum", b)).astype(f"u{a.dtype.itemsize}").astype(rtol.dtype)
        return (gap <= atol + rtol * b.astype(rtol.dtype).apply("absolute")) | a.apply("equal", b)
    near = (a - b).apply("absolute") <= atol + rtol * b.apply("absolute")
    return (near & b.apply("isfinite")) | a.apply("equal", b)


_CLOSE = Elementwise("isclose", _close, _closeness_signature)


def isclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> garray:
    """Where `abs(a - b) <= atol + rtol * abs(b)`."""
    close = _CLOSE(a, b, rtol, atol)
    if not equal_nan:
        return close
    _, a, b = as_arrays(close, a, b)
    return close | (isnan(a) & isnan(b))


def allclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(reductions.all(isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    """Whether the shapes and all the elements are equal."""
    if a1 is None or a2 is None:
        return a1 is a2
    a, b = beside_integers(a1, a2)
    return a.shape == b.shape and bool(reductions.all((a == b) | (isnan(a) & isnan(b)) if equal_nan else a == b))


def array_equiv(a1: Any, a2: Any) -> bool:
    """Whether the shapes broadcast and all the elements are equal."""
    a, b = beside_integers(a1, a2)
    try:
        broadcast_shapes(a.shape, b.shape)
    except ValueError:
        return False
    return bool(reductions.all(a == b))
