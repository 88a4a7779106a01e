"""Sums, extremes, moments and their running forms."""

from __future__ import annotations

import builtins
import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from garray._array import routines
from garray._array.array import garray
from garray._array.coercion import as_arrays
from garray._array.copies import filled
from garray._array.dtypes import DType, as_dtype
from garray._array.elementwise import Elementwise
from garray._array.folds import Axes, FoldOp, axes_of, fold
from garray._array.views import broadcast
from garray._functions.arguments import BOOL, as_mask, cast, deliver, float_for, float_holding, operand, warn
from garray._functions.folding import IDENTITY, accumulator, reduction, running
from garray._functions.mathematical.arithmetic import maximum
from garray._functions.mathematical.elementary import sqrt
from garray._record.layout import new_layout
from garray._record.program import INT64, Value

__all__ = [
    "sum",
    "prod",
    "min",
    "amin",
    "max",
    "amax",
    "ptp",
    "any",
    "all",
    "count_nonzero",
    "argmin",
    "argmax",
    "mean",
    "var",
    "std",
    "cumsum",
    "cumprod",
    "cumulative_sum",
    "cumulative_prod",
]

_HALF, _SINGLE = np.dtype(np.float16), np.dtype(np.float32)


def sum(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: garray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> garray:
    """The sum over axes."""
    return reduction("sum", a, axis, dtype, out, keepdims, initial, where)


def prod(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: garray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> garray:
    """The product over axes."""
    return reduction("prod", a, axis, dtype, out, keepdims, initial, where)


def min(
    a: Any, axis: Axes = None, out: garray | None = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> garray:
    """The least element over axes, or NaN if there is one."""
    return reduction("min", a, axis, None, out, keepdims, initial, where)


def max(
    a: Any, axis: Axes = None, out: garray | None = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> garray:
    """The greatest element over axes, or NaN if there is one."""
    return reduction("max", a, axis, None, out, keepdims, initial, where)


amin, amax = min, max


def ptp(a: Any, axis: Axes = None, out: garray | None = None, keepdims: bool = False) -> garray:
    """The greatest element less the least."""
    x = operand(a, out)
    return deliver(fold("max", x, axis, keepdims) - fold("min", x, axis, keepdims), out)


def any(a: Any, axis: Axes = None, out: garray | None = None, keepdims: bool = False, *, where: Any = True) -> garray:
    """Whether any element is true, over axes."""
    return reduction("sum", a, axis, BOOL, out, keepdims, None, where)


def all(a: Any, axis: Axes = None, out: garray | None = None, keepdims: bool = False, *, where: Any = True) -> garray:
    """Whether every element is true, over axes."""
    return reduction("prod", a, axis, BOOL, out, keepdims, None, where)


def count_nonzero(a: Any, axis: Axes = None, *, keepdims: bool = False) -> garray:
    """How many elements are not zero, over axes."""
    flags = cast(operand(a), BOOL)
    narrow = flags._selected is None and 2**16 <= flags.size < 2**31  # then a vector holds twice the counts
    return cast(fold("sum", flags, axis, keepdims, np.dtype(np.int32) if narrow else INT64), INT64)


def _place_of(op: FoldOp, a: Any, axis: int | None, out: garray | None, keepdims: bool) -> garray:
    if type(a) is garray and out is None and (axis is None or type(axis) is int) and a._number is None:
        return fold(op, a, axis, keepdims)
    if isinstance(axis, tuple | list):
        raise TypeError(f"{op} takes one axis, not {axis}")
    if isinstance(out, garray) and not np.can_cast(out.dtype, INT64):
        raise TypeError(f"{op} cannot write places into an array of {out.dtype}")
    return deliver(fold(op, operand(a, out), axis, keepdims), out)


def argmin(a: Any, axis: int | None = None, out: garray | None = None, *, keepdims: bool = False) -> garray:
    """The place of the first least element, or of the first NaN."""
    return _place_of("argmin", a, axis, out, keepdims)


def argmax(a: Any, axis: int | None = None, out: garray | None = None, *, keepdims: bool = False) -> garray:
    """The place of the first greatest element, or of the first NaN."""
    return _place_of("argmax", a, axis, out, keepdims)


def _count(x: garray, axis: Axes, keepdims: bool, where: Any) -> Any:
    """How many elements each fold takes: an int, or under a mask an array."""
    if where is not True:
        return fold("sum", broadcast(as_mask(where, x._storage.tape), x.shape), axis, keepdims, INT64)
    if x._selected is not None and axis is None and not keepdims:
        return x._selected.size()
    shape = x._layout.shape
    return math.prod([shape[a] for a in axes_of(axis, len(shape))])


def _divided(total: garray, count: Any) -> garray:
    """The quotient, in the dtype of `total`."""
    dtype = total._layout.dtype
    if dtype.kind in "fc" and dtype.itemsize > 2:
        return total / (cast(count, dtype) if type(count) is garray else count)
    return cast(_divided(cast(total, accumulator(dtype)), count), dtype)


def mean(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: garray | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> garray:
    """The mean over axes."""
    x = a if type(a) is garray else operand(a, out, where, dtype=dtype)
    final = x.dtype if dtype is None else as_dtype(dtype)
    if dtype is None and final.kind not in "fc":
        final = float_holding(x, out)
    loop = _SINGLE if final == _HALF else final
    count = _count(x, axis, keepdims, where)
    if type(count) is int and not count:
        warn("Mean of empty slice")
    total = fold("sum", x, axis, keepdims, loop) if where is True else sum(x, axis, loop, None, keepdims, None, where)
    result = _divided(total, count)
    return result if out is None and loop is final else deliver(cast(result, final), out)


def _squared_distance(x: Value, centre: Value) -> Value:
    gap = x - centre
    if gap.dtype.kind != "c":
        return gap * gap
    real, imag = gap.apply("real"), gap.apply("imag")
    return real * real + imag * imag


_SQUARED_DISTANCE = Elementwise("squared distance", _squared_distance)


def from_least(x: garray, axis: Axes, where: Any = True) -> garray:
    """Wide integers less their least, exactly. As float32, large ones such as times would lose their spread."""
    if x.dtype.kind not in "iu" or x.itemsize < _SINGLE.itemsize:
        return x
    least = min(x, axis, None, True, np.iinfo(x.dtype).max, where)
    return cast(x - least, np.dtype(f"u{x.itemsize}"))


def variance(
    a: Any,
    axis: Axes,
    dtype: DTypeLike | None,
    out: Any,
    ddof: float,
    keepdims: bool,
    where: Any,
    centre: Any,
    correction: Any,
) -> tuple[garray, Any, DType]:
    """The variance before any rounding to float16, its degrees of freedom, and the dtype to give it in."""
    if correction is not None:
        if ddof != 0:
            raise ValueError("ddof and correction can't be provided simultaneously.")
        ddof = correction
    x = operand(a, out, where, centre, dtype=dtype)
    asked = float_for(x.dtype, out, centre) if dtype is None else as_dtype(dtype)
    loop = _SINGLE if asked == _HALF else asked
    if centre is None:
        x = from_least(x, axis, where) if loop == _SINGLE else x
        centre = _divided(sum(x, axis, loop, None, True, None, where), _count(x, axis, True, where))
    squares = _SQUARED_DISTANCE(cast(x, _SINGLE) if x.dtype == _HALF else x, as_arrays(x, centre)[1])
    total = sum(squares, axis, None if dtype is None else loop, None, keepdims, None, where)
    count = _count(x, axis, keepdims, where)
    freedom = (
        cast(count, np.finfo(accumulator(total.dtype)).dtype) if type(count) is garray and ddof % 1 else count
    ) - ddof
    if type(freedom) is not garray and freedom <= 0:
        warn("Degrees of freedom <= 0 for slice")
    freedom = maximum(freedom, 0) if type(freedom) is garray else builtins.max(freedom, 0)
    return _divided(total, freedom), freedom, _HALF if asked == _HALF else total.dtype


def var(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: garray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> garray:
    """The variance over axes, from the deviations about the mean."""
    result, _, final = variance(a, axis, dtype, out, ddof, keepdims, where, mean, correction)
    return deliver(cast(result, final), out)


def std(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: garray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> garray:
    """The standard deviation over axes."""
    result, _, final = variance(a, axis, dtype, out, ddof, keepdims, where, mean, correction)
    return deliver(cast(sqrt(result), final), out)


def cumsum(a: Any, axis: int | None = None, dtype: DTypeLike | None = None, out: garray | None = None) -> garray:
    """The running sum along an axis, or of the flattened array."""
    return deliver(running("sum", a, axis, dtype, out), out)


def cumprod(a: Any, axis: int | None = None, dtype: DTypeLike | None = None, out: garray | None = None) -> garray:
    """The running product along an axis, or of the flattened array."""
    return deliver(running("prod", a, axis, dtype, out), out)


def _cumulative(
    op: routines.ScanOp, a: Any, axis: int | None, dtype: DTypeLike | None, out: Any, with_initial: bool
) -> garray:
    x = operand(a, out, dtype=dtype)
    if axis is None and x.ndim > 1:
        raise ValueError("For arrays which have more than one dimension ``axis`` argument is required.")
    totals = running(op, x, axis, dtype, out)
    if not with_initial:
        return totals
    axis = normalize_axis_index(axis or 0, totals.ndim)
    shape = tuple(n + (other == axis) for other, n in enumerate(totals.shape))
    result = filled(x._storage.tape, new_layout(shape, totals.dtype), IDENTITY[op])
    result[(*(slice(None),) * axis, slice(1, None))] = totals
    return result


def cumulative_sum(
    x: Any,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: garray | None = None,
    include_initial: bool = False,
) -> garray:
    """The running sum along an axis, from zero if `include_initial`."""
    return deliver(_cumulative("sum", x, axis, dtype, out, include_initial), out)


def cumulative_prod(
    x: Any,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: garray | None = None,
    include_initial: bool = False,
) -> garray:
    """The running product along an axis, from one if `include_initial`."""
    return deliver(_cumulative("prod", x, axis, dtype, out, include_initial), out)
