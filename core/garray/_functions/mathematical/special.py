"""Functions that NumPy lacks and numerical programs need, in forms that neither overflow nor cancel."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from garray._array.array import garray
from garray._array.dtypes import DType, Kind, inexact, promote
from garray._array.elementwise import Elementwise
from garray._array.folds import Axes, fold
from garray._array.views import reshaped
from garray._functions.arguments import cast, operand
from garray._functions.folding import accumulator, reduction
from garray._functions.mathematical.elementary import exp, log
from garray._functions.ufuncs.ufunc import in_single, ufunc
from garray._record.program import Value

__all__ = ["logistic", "log_1_plus_exp", "erf", "erfc", "logsumexp"]


def _real_float(kinds: Sequence[Kind], dtype: DType | None) -> Sequence[DType]:
    chosen = inexact(promote(*kinds)) if dtype is None else dtype
    if chosen.kind != "f":
        raise TypeError(f"this function is computed in real floats, not {chosen}")
    return [chosen]


def _special(name: str, compute: Callable[[Value], Value], doc: str) -> ufunc[garray]:
    return ufunc(name, 1, Elementwise(name, in_single(compute), _real_float), doc=doc)


def logistic_of(x: Value) -> Value:
    small = (-x.apply("absolute")).apply("exp")
    return (x < 0).where(small, 1) / (small + 1)


def _log_1_plus_exp(x: Value) -> Value:
    return x.apply("maximum", 0) + (-x.apply("absolute")).apply("exp").apply("log1p")


logistic = _special("logistic", logistic_of, "`1 / (1 + exp(-x))`, accurate in both tails.")
log_1_plus_exp = _special("log_1_plus_exp", _log_1_plus_exp, "`log(1 + exp(x))`, accurate in both tails.")
erf = _special("erf", lambda x: x.apply("erf"), "The error function.")
erfc = _special("erfc", lambda x: x.apply("erfc"), "`1 - erf(x)`, accurate for large `x`.")

_FINITE_OR_ZERO = Elementwise("finite or zero", lambda x: x.apply("isfinite").where(x, 0))


def logsumexp(a: Any, axis: Axes = None, *, keepdims: bool = False) -> garray:
    """`log(sum(exp(a)))` over axes, without overflow."""
    x = operand(a)
    (dtype,) = _real_float([x.dtype], None)
    if not x.size:
        return reduction("max", x, axis, dtype, None, keepdims, -math.inf, True)
    x = cast(x, accumulator(dtype))
    shift = _FINITE_OR_ZERO(fold("max", x, axis, True))
    result = log(fold("sum", exp(x - shift), axis, keepdims))
    return cast(result + (shift if keepdims else reshaped(shift, result.shape)), dtype)
