"""Logistic functions, entropies, and sums of exponentials."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import garray as ga
from garray.scipy._arguments import DOUBLE, array, axes_of, result_dtype
from garray.scipy._core import Value
from garray.scipy._host import accept, or_scipy
from garray.scipy.special._ufunc import (
    absolute,
    equals,
    exp,
    log,
    log1p as _log1p,
    nan_where,
    prefers_double,
    prefers_single,
    special,
)

__all__ = [
    *("expit", "logit", "log_expit", "expm1", "log1p", "xlogy", "xlog1py", "entr", "rel_entr", "kl_div"),
    *("logsumexp", "softmax", "log_softmax"),
]


def _expit(x: Value) -> Value:
    small = exp(-absolute(x))
    return (x < 0).where(small, 1) / (small + 1)


def _logit(p: Value) -> Value:
    return (p < 0.25).where(log(p / (1 - p)), _log1p((p * 2 - 1) / (1 - p)))


def _times(x: Value, y: Value, logarithm: Value) -> Value:
    return (equals(x, 0) & ~y.apply("isnan")).where(0, x * logarithm)


def _log_ratio(x: Value, y: Value) -> Value:
    ratio = x / y
    ordinary = (ratio > float(np.finfo(x.dtype).tiny)) & (ratio < math.inf)
    return ((ratio > 0.5) & (ratio < 2)).where(_log1p((x - y) / y), ordinary.where(log(ratio), log(x) - log(y)))


def _divergence(x: Value, y: Value, inside: Value, at_zero: Value | float) -> Value:
    value = ((x > 0) & (y > 0)).where(
        inside, (equals(x, 0) & (y >= 0)).where(at_zero, y.program.constant(math.inf, y.dtype))
    )
    return nan_where(x.apply("isnan") | y.apply("isnan"), value)


def _kl_div(x: Value, y: Value) -> Value:
    """SciPy works in double precision, where no ratio of two singles overflows."""
    inside = x * log(x / y) - x + y if x.dtype == DOUBLE else x * (_log_ratio(x, y) - 1) + y
    return _divergence(x, y, nan_where(x.apply("isinf"), inside), y)


expit = special("expit", _expit, "`1 / (1 + exp(-x))`.")
logit = special("logit", _logit, "`log(p / (1 - p))`.", signature=prefers_double)
log_expit = special("log_expit", lambda x: -(_log1p(exp(-absolute(x))) - x.apply("minimum", 0)), "`log(expit(x))`.")
expm1 = special("expm1", lambda x: x.apply("expm1"), "`exp(x) - 1`.")
log1p = special("log1p", _log1p, "`log(1 + x)`.")
xlogy = special("xlogy", lambda x, y: _times(x, y, log(y)), "`x * log(y)`, and 0 where `x` is.", 2)
xlog1py = special("xlog1py", lambda x, y: _times(x, y, _log1p(y)), "`x * log1p(y)`, and 0 where `x` is.", 2)
entr = special(
    "entr", lambda x: (x < 0).where(-math.inf, _times(-x, x, log(x))), "`-x * log(x)`.", signature=prefers_single
)
rel_entr = special(
    "rel_entr", lambda x, y: _divergence(x, y, x * _log_ratio(x, y), 0), "`x * log(x / y)`.", 2, prefers_single
)
kl_div = special("kl_div", _kl_div, "`x * log(x / y) - x + y`.", 2, prefers_single)


def _finite_peak(x: ga.garray, axes: tuple[int, ...]) -> ga.garray:
    peak = x.max(axes, keepdims=True)
    return ga.where(ga.isfinite(peak), peak, 0)


@or_scipy
def logsumexp(a: Any, axis: Any = None, b: Any = None, keepdims: bool = False, return_sign: bool = False) -> Any:
    """`log(sum(b * exp(a)))`, without overflow."""
    operands = [x if isinstance(x, int | float) else array(x, "biuf") for x in ([a] if b is None else [a, b])]
    common = np.result_type(*(x.dtype if isinstance(x, ga.garray) else x for x in operands), 1.0)
    dtype = result_dtype(common, *operands)
    x, *weights = ga.broadcast_arrays(*(ga.atleast_1d(ga.asarray(x, dtype)) for x in operands))
    axes = axes_of(axis, x.ndim)
    if x.size:
        counted = ga.where(weights[0] == 0, -math.inf, x) if weights else x
        shift = _finite_peak(counted, axes)
        # The largest terms are added apart from the rest, which would be lost beside them.
        terms, largest = ga.exp(x - shift), counted == shift
        if weights:  # a term of no weight stays if it can, since the result has a slope by that weight
            terms = ga.where((weights[0] == 0) & ~ga.isfinite(terms), 0, terms) * weights[0]
        head, tail = (ga.where(part, terms, 0).sum(axes, keepdims=True) for part in (largest, ~largest))
        sign = ga.sign(head + tail)
        value = ga.where(abs(tail) < abs(head), ga.log(abs(head)) + ga.log1p(tail / head), ga.log(abs(head + tail)))
        value = value + shift if return_sign or not weights else ga.where(sign < 0, math.nan, value + shift)
    else:
        accept(len(axes) == 1, "several axes of an empty array")
        value = ga.full([1 if k in axes else n for k, n in enumerate(x.shape)], -math.inf, dtype)
        sign = ga.sign(value)
    value, sign = (part if keepdims else part.squeeze(axes)[()] for part in (value, sign))
    return (value, sign) if return_sign else value


def _logits(x: Any, axis: Any) -> tuple[ga.garray, tuple[int, ...]]:
    logits = array(x, "if")
    accept(logits.size, "an empty array")
    accept(logits.dtype.kind == "f" or logits.itemsize >= 4, f"dtype {logits.dtype}")
    return logits if logits.dtype.kind == "f" else logits.astype(result_dtype(DOUBLE)), axes_of(axis, logits.ndim)


@or_scipy
def softmax(x: Any, axis: Any = None) -> ga.garray:
    """`exp(x) / sum(exp(x))`, without overflow."""
    logits, axes = _logits(x, axis)
    terms = ga.exp(logits - logits.max(axes, keepdims=True))
    return terms / terms.sum(axes, keepdims=True)


@or_scipy
def log_softmax(x: Any, axis: Any = None) -> ga.garray:
    """The logarithm of `softmax`."""
    logits, axes = _logits(x, axis)
    shifted = logits - _finite_peak(logits, axes)
    return shifted - ga.log(ga.exp(shifted).sum(axes, keepdims=True))
