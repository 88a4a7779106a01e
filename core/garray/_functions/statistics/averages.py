"""Weighted means, covariance and correlation."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from garray._array.array import garray
from garray._array.coercion import as_arrays, asarray
from garray._array.copies import filled
from garray._array.dtypes import NotOursError, as_dtype, default_float, promote
from garray._array.folds import Axes, axes_of
from garray._array.views import reshaped
from garray._functions.arguments import cast, float_for, float_holding, guard, operand, warn, weights_for
from garray._functions.creation.matrices import diagonal
from garray._functions.folding import accumulator
from garray._functions.manipulation.joining import concatenate
from garray._functions.mathematical import reductions
from garray._functions.mathematical.arithmetic import clip, maximum
from garray._functions.mathematical.complex_numbers import conjugate, imag, real
from garray._functions.mathematical.elementary import sqrt
from garray._functions.mathematical.floating import rint
from garray._functions.mathematical.reductions import from_least
from garray._functions.ufuncs.ufunc import real_dtype
from garray._record.layout import new_layout
from garray._record.program import INT64

__all__ = ["average", "cov", "corrcoef"]

_NO_WEIGHT = "Weights sum to zero, can't be normalized"
_NORMALIZABLE = guard(ZeroDivisionError, _NO_WEIGHT)
_NOT_NEGATIVE = guard(ValueError, "fweights and aweights cannot be negative")
_WHOLE = guard(TypeError, "fweights must be integer")


def average(a: Any, axis: Axes = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False) -> Any:
    """The weighted mean over axes; with `returned`, the sum of the weights too."""
    if weights is None:
        x = operand(a)
        mean = reductions.mean(x, axis, keepdims=keepdims)
        count = math.prod(x.shape[a] for a in axes_of(axis, x.ndim))
        return (
            (mean, filled(x._storage.tape, new_layout(mean.shape, mean.dtype, scalar=True), count))
            if returned
            else mean
        )
    x, given = as_arrays(a, weights)
    if float_holding(x) != x.dtype:  # a list of weights takes the precision of the mean
        given = as_arrays(x, weights, dtype=float_holding(x))[1]
    dtype = promote(float_holding(x), given.dtype)
    w = cast(weights_for(x, given, axis), accumulator(dtype))
    if not isinstance(weights, garray) and not np.any(np.sum(weights, None if given.shape != x.shape else axis)):
        raise ZeroDivisionError(_NO_WEIGHT)
    total = reductions.sum(w, axis, keepdims=keepdims)
    mean = cast(reductions.sum(cast(x, w.dtype) * w, axis, keepdims=keepdims) / _NORMALIZABLE(total, total != 0), dtype)
    return (mean, cast(total, dtype)) if returned else mean


def _observation_weights(name: str, weights: Any, rows: garray) -> garray:
    w = asarray(weights, real_dtype(rows.dtype), device=rows.device)
    if w.ndim > 1:
        raise RuntimeError(f"cannot handle multidimensional {name}")
    if w.shape != rows.shape[1:]:
        raise RuntimeError(f"incompatible numbers of samples and {name}")
    w = _NOT_NEGATIVE(w, ~(w < 0))
    return _WHOLE(w, w == rint(w)) if name == "fweights" else w


def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: DTypeLike | None = None,
) -> garray:
    """The covariance of the rows of `m` and `y`, or of their columns."""
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    ddof = int(not bias) if ddof is None else ddof
    weights = [w for w in (fweights, aweights) if isinstance(w, garray | np.ndarray)]
    parts = as_arrays(*([m] if y is None else [m, y]), beside=weights, dtype=dtype)
    if any(part.ndim > 2 for part in parts):
        raise ValueError("m and y can have at most 2 dimensions")
    final = promote(*(part.dtype for part in parts), float_for(INT64, *weights)) if dtype is None else as_dtype(dtype)
    if final.kind not in "fc":
        raise NotOursError(f"a covariance cannot be worked out in {final}")
    for place, part in enumerate(parts):
        part = reshaped(part, (1, 1, *part.shape)[-2:])
        one_variable = len(part) == 1 if place else parts[0].ndim < 2
        part = part if rowvar or one_variable else part.T
        shifted = from_least(part, 1) if final == np.float32 and fweights is None and aweights is None else part
        parts[place] = cast(shifted, accumulator(final))
    rows = parts[0] if y is None else concatenate(parts)

    w = None if fweights is None else _observation_weights("fweights", fweights, rows)
    reliability = None if aweights is None else _observation_weights("aweights", aweights, rows)
    if reliability is not None:
        w = reliability if w is None else w * reliability
    gaps = rows - average(rows, 1, w, keepdims=True)
    freedom: Any = max(rows.shape[1] - ddof, 0)
    if w is not None:
        total = reductions.sum(w)
        freedom = maximum(total - (ddof if reliability is None else ddof * reductions.sum(w * reliability) / total), 0)
    elif not freedom:
        warn("Degrees of freedom <= 0 for slice")
    other = gaps if w is None else gaps * w
    final = final if w is None else promote(final, default_float())  # as the weights are, whatever `dtype` says
    result = cast(gaps @ (conjugate(other) if final.kind == "c" else other).T / freedom, final)
    return reshaped(result, ()) if result.size == 1 else result


def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: DTypeLike | None = None) -> garray:
    """Pearson's correlation of the rows of `x` and `y`, or of their columns."""
    c = cov(x, y, rowvar, dtype=dtype)
    if not c.ndim:
        return c / c
    spread = sqrt(real(diagonal(c)))
    c = c / spread[:, None] / spread
    for part in (real(c), imag(c)) if c.dtype.kind == "c" else (c,):
        clip(part, -1, 1, out=part)
    return c
