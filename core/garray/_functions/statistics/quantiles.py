"""Medians, quantiles and percentiles, from a partition of each row."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from garray._array import routines
from garray._array.array import garray
from garray._array.coercion import as_arrays, asarray, dtypes_among
from garray._array.copies import copy_as, filled
from garray._array.dtypes import DType, default_float, held_as, narrowed
from garray._array.elementwise import Elementwise
from garray._array.folds import Axes, axes_of
from garray._array.indexed import Selection, gather
from garray._array.instructions import counter
from garray._array.views import broadcast, permuted, reshaped
from garray._functions.arguments import cast, deliver, float_holding, guard, is_wide_integer, operand, warn, weights_for
from garray._functions.conventions import listed
from garray._functions.folding import accumulator
from garray._functions.logic.truth import isfinite, isnan
from garray._functions.mathematical.arithmetic import maximum, minimum, where
from garray._functions.mathematical.floating import rint
from garray._functions.mathematical.reductions import count_nonzero, cumsum, mean
from garray._functions.sorting import partitioned
from garray._functions.ufuncs.ufunc import in_single
from garray._record.layout import new_layout
from garray._record.program import INT64, Value

__all__ = ["median", "quantile", "percentile", "nanmedian", "nanquantile", "nanpercentile"]

_DOUBLE = np.dtype(np.float64)
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (1 / 2, 1 / 2),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
"""Hyndman and Fan's alpha and beta."""
_FROM_FIRST_TO_LAST = ("linear", "lower", "higher", "midpoint", "nearest")
_POINT = 30
_IN_RANGE = guard(ValueError, "Quantiles must be in the range [0, 1], and percentiles in [0, 100]")
_USABLE_WEIGHTS = guard(ValueError, "Weights must be non-negative and finite, and not all zero")
_FITS_SINGLE = guard(
    TypeError,
    "This median or quantile of large integers needs float64, which the device lacks. "
    "Use quantile with method='lower' for an integer, or astype(float32) for a rounded result",
)
_WHOLE_AND_HALVES = 2**23
"""Up to here, float32 holds every integer and the mean of any two."""


def _as_rows(x: garray, axis: Axes) -> garray:
    """A row for each result."""
    axes = axes_of(axis, x.ndim)
    kept = [a for a in range(x.ndim) if a not in axes]
    return reshaped(
        permuted(x, [*kept, *axes]), (math.prod(x.shape[a] for a in kept), math.prod(x.shape[a] for a in axes))
    )


def _finished(result: garray, lead: tuple[int, ...], x: garray, axis: Axes, keepdims: bool, out: Any) -> garray:
    axes = axes_of(axis, x.ndim)
    shape = lead + tuple(1 if a in axes else n for a, n in enumerate(x.shape) if keepdims or a not in axes)
    return deliver(copy_as(reshaped(result, shape), scalar=True), out)


def _picked(rows: garray, places: Any) -> garray:
    """One element of each row, for each line of `places`."""
    if type(places) is int:
        return rows[:, places]
    if not isinstance(places, garray):
        if places.size == 1:
            return rows[:, places.item()]
        places = listed(rows._tape, places)
    return gather(Selection(rows, (0, 1), [counter(rows._storage.tape, rows.shape[:1]), places], 0))


def _unrounded(picked: garray, dtype: DType) -> garray:
    """Elements as `dtype`. Where the device's lack of float64 would round integers, they are refused."""
    result = cast(picked, dtype)
    if dtype == np.float32 and is_wide_integer(picked.dtype):
        return _FITS_SINGLE(result, abs(result) <= _WHOLE_AND_HALVES)
    return result


def _count(rows: garray, skip_nan: bool) -> Any:
    """How many of each row count, or one if none does: then the first is NaN, which is the answer."""
    if skip_nan and rows.dtype.kind in "fc":
        return maximum(count_nonzero(~isnan(rows), 1), 1)
    return rows.shape[1]


def _in_order_at(rows: garray, n: Any, *places: Any) -> garray:
    """The rows, in order at these places and at the end, where a NaN will be. `n` is their `_count`."""
    if isinstance(n, garray) and len(rows) > 1:  # each row has places of its own
        return routines.sort("sort", rows, 1)
    return partitioned("partition", rows, 1, [*places, rows.shape[1] - 1])


_UNLESS_NAN = Elementwise("unless NaN", lambda last, result: last.apply("isnan").where(last, result))


def _unless_nan(result: garray, ordered: garray, skip_nan: bool) -> garray:
    if skip_nan or ordered.dtype.kind not in "fc":
        return result
    return _UNLESS_NAN(ordered[:, -1], result)


def _median(a: Any, axis: Axes, out: Any, keepdims: bool, skip_nan: bool) -> garray:
    x = operand(a, out)
    if not x.size:
        return mean(x, axis, None, out, keepdims)
    rows = _as_rows(x, axis)
    n = _count(rows, skip_nan)
    places = (n - 1) // 2, n // 2
    ordered = _in_order_at(rows, n, *places)
    dtype = float_holding(x, out)
    low, high = (_unrounded(_picked(ordered, place), accumulator(dtype)) for place in places)
    middle = cast(where(low == high, low, (low + high) / 2), dtype)
    return _finished(_unless_nan(middle, ordered, skip_nan), (), x, axis, keepdims, out)


def _shares(q: Any, scale: int, x: garray) -> Any:
    """`q` as a column of doubles from 0 to 1: on the device if it is there and can stay there."""
    if isinstance(q, garray) and _DOUBLE not in x.device.info.dtypes:
        q = q.get()
    given = (q if isinstance(q, garray) else np.asarray(q)).reshape(-1, 1)
    q = given.astype(_DOUBLE)
    if isinstance(given, garray) and given.dtype == np.float32 and default_float() == np.float32:
        decimal = rint(q * (1e6 / scale)) / (1e6 / scale)  # 0.7 was written, and 0.69999999 would pick another element
        q = where(decimal.astype(np.float32) == given, decimal, q)
    q = q / scale
    return _IN_RANGE(q, (q >= 0) & (q <= 1)) if isinstance(q, garray) else q


def _times(n: Any, q: Any) -> tuple[Any, Any]:
    """The whole and fractional parts of `n * q`, on the host if both are there."""
    if not isinstance(n, garray) or _DOUBLE in n.device.info.dtypes:
        product = n * q
        return product.astype(INT64), product % 1
    # A float32 product would miss the element in a long row, so this one is in fixed point, rounded at _POINT bits.
    scaled = q * 2.0**_POINT
    upper, lower = scaled.astype(INT64), (scaled % 1 * 2.0**_POINT).astype(INT64)
    fixed = n * upper + ((n * lower + (1 << _POINT - 1)) >> _POINT)
    return fixed >> _POINT, (fixed & (1 << _POINT) - 1).astype(np.float32) * 2.0**-_POINT


def _position(method: str, n: Any, q: Any) -> tuple[Any, Any]:
    """The place in a sorted row, and how far beyond it to interpolate, or None."""
    whole, part = _times(n - 1 if method in _FROM_FIRST_TO_LAST else n, q)
    odd = (whole & 1) == 1
    match method:
        case "linear":
            return whole, part
        case "lower":
            return whole, None
        case "higher":
            return whole + (part > 0), None
        case "midpoint":
            return whole, (part > 0).astype(part.dtype) / 2
        case "nearest":
            return whole + ((part > 0.5) | ((part == 0.5) & odd)), None
        case "inverted_cdf":
            return whole - 1 + (part > 0), None
        case "averaged_inverted_cdf":
            return whole - 1, ((part > 0).astype(part.dtype) + 1) / 2
        case "closest_observation":
            return whole - 1 + ((part > 0.5) | ((part == 0.5) & odd)), None
    alpha, beta = _PLOTTING_POSITIONS[method]
    part = part + (q.astype(part.dtype) * (1 - alpha - beta) + alpha)
    return whole - 1 + (part // 1).astype(INT64), part % 1


def _interpolated(low: Value, high: Value, part: Value) -> Value:
    """NumPy's two halves, made to meet so that the result never falls as `part` grows, even if the gap overflows."""
    gap = high - low
    rising, middle = low + gap * part, high - gap * 0.5
    result = (part < 0.5).where((rising > middle).where(middle, rising), high - gap * (1 - part))
    overflowed = gap.apply("isinf") & low.apply("isfinite") & high.apply("isfinite")
    return overflowed.where(low * (1 - part) + high * part, result)


_INTERPOLATED = Elementwise("interpolate", in_single(_interpolated))


def _unweighted(rows: garray, q: Any, method: str, dtype: DType, skip_nan: bool) -> garray:
    n = _count(rows, skip_nan)
    whole, part = _position(method, n, q)
    between = part is not None and dtype.kind == "f"
    places = [place.clip(0, n - 1) for place in ((whole, whole + 1) if between else (whole,))]
    ordered = _in_order_at(rows, n, *places)
    low = _unrounded(_picked(ordered, places[0]), dtype)
    if between:
        loop = accumulator(dtype)
        high = _unrounded(_picked(ordered, places[1]), loop)
        if isinstance(part, garray):
            part = cast(part, loop)
        else:
            part = part.item() if part.size == 1 else listed(rows._tape, part.astype(loop))
        low = cast(_INTERPOLATED(low, high, part), dtype)
    return _unless_nan(low, ordered, skip_nan)


def _weighted(rows: garray, weights: garray, q: Any, skip_nan: bool) -> garray:
    line = counter(rows._storage.tape, rows.shape, (1, 0))
    order = routines.sort("argsort", rows, 1)
    ordered, weights = (gather(Selection(v, (0, 1), [line, order], 0)) for v in (rows, weights))
    if skip_nan:
        weights = where(isnan(ordered), weights.dtype.type(0), weights)
    running = cumsum(cast(weights, accumulator(weights.dtype)) if weights.dtype.kind == "f" else weights, 1)
    share = running / running[:, -1:]
    usable = (weights >= 0) & isfinite(share)
    share = _USABLE_WEIGHTS(share, usable | isnan(ordered[:, :1]) if skip_nan else usable)
    short = (share < asarray(q, share.dtype, device=rows.device)[..., None]) | (share == 0)
    places = minimum(count_nonzero(short, -1), rows.shape[1] - 1)
    return _unless_nan(_picked(ordered, places), ordered, skip_nan)


def _quantile(
    a: Any, q: Any, scale: int, axis: Axes, out: Any, method: str, keepdims: bool, weights: Any, skip_nan: bool
) -> garray:
    x = operand(a, q, weights, out)
    # NumPy checks the method and any q from the host, and says what the dtype is.
    model = np.zeros((1,) * q.ndim, q.dtype) if isinstance(q, garray) else q
    if not isinstance(q, garray):
        held_as(np.asarray(q).dtype)  # fractions are NumPy's
    options: dict[str, Any] = {"method": method} | ({} if weights is None else {"weights": np.ones(1)})
    sample = (np.quantile if scale == 1 else np.percentile)(np.zeros(1, x.dtype), model, **options)
    dtype = narrowed(sample.dtype, [float_holding(x), *dtypes_among([q])])
    lead, q = (q.shape if isinstance(q, garray) else np.shape(q)), _shares(q, scale, x)
    rows = _as_rows(x, axis)
    shape = (len(q), len(rows))
    if not rows.shape[1]:
        if not skip_nan:
            raise IndexError("there is no quantile of no elements")
        warn("Mean of empty slice")
        result = filled(x._storage.tape, new_layout(shape, float_holding(x)), math.nan)
    elif weights is None:
        result = _unweighted(rows, q, method, dtype, skip_nan)
    else:
        result = _weighted(rows, _as_rows(weights_for(x, as_arrays(x, weights)[1], axis), axis), q, skip_nan)
    return _finished(broadcast(result, shape), lead, x, axis, keepdims, out)


def median(
    a: Any, axis: Axes = None, out: garray | None = None, overwrite_input: bool = False, keepdims: bool = False
) -> garray:
    """The median over axes. The input is never overwritten."""
    return _median(a, axis, out, keepdims, skip_nan=False)


def quantile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: garray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
) -> garray:
    """The quantiles `q`, from 0 to 1, over axes."""
    return _quantile(a, q, 1, axis, out, method, keepdims, weights, skip_nan=False)


def percentile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: garray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
) -> garray:
    """The percentiles `q`, from 0 to 100, over axes."""
    return _quantile(a, q, 100, axis, out, method, keepdims, weights, skip_nan=False)


def nanmedian(
    a: Any, axis: Axes = None, out: garray | None = None, overwrite_input: bool = False, keepdims: bool = False
) -> garray:
    """The median over axes, leaving out NaN. The input is never overwritten."""
    return _median(a, axis, out, keepdims, skip_nan=True)


def nanquantile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: garray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
) -> garray:
    """The quantiles `q`, from 0 to 1, over axes, leaving out NaN."""
    return _quantile(a, q, 1, axis, out, method, keepdims, weights, skip_nan=True)


def nanpercentile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: garray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
) -> garray:
    """The percentiles `q`, from 0 to 100, over axes, leaving out NaN."""
    return _quantile(a, q, 100, axis, out, method, keepdims, weights, skip_nan=True)
