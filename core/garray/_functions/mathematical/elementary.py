"""Roots, exponentials, logarithms and trigonometry."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.dtypes import promote
from garray._array.elementwise import Elementwise
from garray._functions.ufuncs.ufunc import in_single, numpy_ufunc
from garray._record.program import Value

__all__ = [
    "sqrt",
    "cbrt",
    "exp",
    "exp2",
    "expm1",
    "log",
    "log2",
    "log10",
    "log1p",
    "sin",
    "cos",
    "tan",
    "sinh",
    "cosh",
    "tanh",
    "hypot",
    "arcsin",
    "asin",
    "arccos",
    "acos",
    "arctan",
    "atan",
    "arctan2",
    "atan2",
    "arcsinh",
    "asinh",
    "arccosh",
    "acosh",
    "arctanh",
    "atanh",
    "logaddexp",
    "logaddexp2",
    "deg2rad",
    "radians",
    "rad2deg",
    "degrees",
    "heaviside",
    "sinc",
]

sqrt = numpy_ufunc("sqrt")
cbrt = numpy_ufunc("cbrt")
exp = numpy_ufunc("exp")
exp2 = numpy_ufunc("exp2")
expm1 = numpy_ufunc("expm1")
log = numpy_ufunc("log")
log2 = numpy_ufunc("log2")
log10 = numpy_ufunc("log10")
log1p = numpy_ufunc("log1p")
sin = numpy_ufunc("sin")
cos = numpy_ufunc("cos")
tan = numpy_ufunc("tan")
sinh = numpy_ufunc("sinh")
cosh = numpy_ufunc("cosh")
tanh = numpy_ufunc("tanh")
hypot = numpy_ufunc("hypot")
arcsin = asin = numpy_ufunc("arcsin")
arccos = acos = numpy_ufunc("arccos")
arctan = atan = numpy_ufunc("arctan")
arctan2 = atan2 = numpy_ufunc("arctan2")
arcsinh = asinh = numpy_ufunc("arcsinh")
arccosh = acosh = numpy_ufunc("arccosh")
arctanh = atanh = numpy_ufunc("arctanh")


def _logaddexp(x: Value, y: Value) -> Value:
    rest = (-(x - y).apply("absolute")).apply("exp").apply("log1p")
    return x.apply("equal", y).where(x + math.log(2), x.apply("maximum", y) + rest)  # infinities have no difference


def _logaddexp2(x: Value, y: Value) -> Value:
    rest = (-(x - y).apply("absolute")).apply("exp2").apply("log1p") * math.log2(math.e)
    return x.apply("equal", y).where(x + 1, x.apply("maximum", y) + rest)


def _radians(x: Value) -> Value:
    return x * float(x.dtype.type(math.pi) / x.dtype.type(180))


def _degrees(x: Value) -> Value:
    return x * float(x.dtype.type(180) / x.dtype.type(math.pi))


def _heaviside(x: Value, at_zero: Value) -> Value:
    return x.apply("isnan").where(x, x.apply("equal", 0).where(at_zero, (x > 0).astype(x.dtype)))


logaddexp = numpy_ufunc("logaddexp", in_single(_logaddexp))
logaddexp2 = numpy_ufunc("logaddexp2", in_single(_logaddexp2))
deg2rad = numpy_ufunc("deg2rad", in_single(_radians))
radians = numpy_ufunc("radians", in_single(_radians))
rad2deg = numpy_ufunc("rad2deg", in_single(_degrees))
degrees = numpy_ufunc("degrees", in_single(_degrees))
heaviside = numpy_ufunc("heaviside", _heaviside)


def _sinc(x: Value) -> Value:
    turn = x * np.pi
    return turn.apply("equal", 0).where(1, turn.apply("sin") / turn)


_SINC = Elementwise("sinc", in_single(_sinc), lambda kinds, dtype: [promote(*kinds, float)])


def sinc(x: Any) -> garray:
    """`sin(pi x) / (pi x)`, and 1 at zero."""
    return _SINC(x)
