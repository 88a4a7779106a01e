"""Reductions that leave out NaN."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from numpy.typing import DTypeLike

from garray._array.array import garray
from garray._array.coercion import asarray
from garray._array.dtypes import as_dtype
from garray._array.elementwise import CHOOSE, Elementwise
from garray._array.folds import Axes
from garray._functions.arguments import as_mask, cast, deliver, guard, operand
from garray._functions.mathematical import reductions
from garray._functions.mathematical.elementary import sqrt
from garray._functions.mathematical.reductions import variance

__all__ = [
    "nansum",
    "nanprod",
    "nancumsum",
    "nancumprod",
    "nanmin",
    "nanmax",
    "nanargmin",
    "nanargmax",
    "nanmean",
    "nanvar",
    "nanstd",
]

_REPLACED = Elementwise("NaN replaced", lambda x, value: x.apply("isnan").where(value, x))
_PRESENT = Elementwise("not NaN", lambda x: ~x.apply("isnan"))
_ALL_NAN = guard(ValueError, "All-NaN slice encountered")


def _replaced(x: garray, value: complex) -> garray:
    return _REPLACED(x, value) if x.dtype.kind in "fc" else x


def _present(x: garray, where: Any) -> Any:
    """The `where` that also leaves out NaN."""
    if x.dtype.kind not in "fc":
        return where
    return _PRESENT(x) if where is True else _PRESENT(x) & as_mask(where, x._storage.tape)


def _require_inexact(x: garray, dtype: DTypeLike | None, out: garray | None) -> None:
    for name, given in (("dtype", dtype), ("out", getattr(out, "dtype", None))):
        if x.dtype.kind in "fc" and given is not None and as_dtype(given).kind not in "fc":
            raise TypeError(f"If a is inexact, then {name} must be inexact")


def _extreme(
    plain: Callable[..., garray], worst: float, a: Any, axis: Axes, out: Any, keepdims: bool, initial: Any, where: Any
) -> garray:
    x = operand(a, out, initial, where)
    if x.dtype.kind not in "fc":
        return plain(x, axis, out, keepdims, initial, where)
    beaten = complex(worst, worst) if x.dtype.kind == "c" else worst
    start = None if initial is None else asarray(initial, x.dtype, device=x.device)
    best = plain(_replaced(x, beaten), axis, None, keepdims, None if start is None else _replaced(start, beaten), where)
    found = reductions.any(_PRESENT(x), axis, keepdims=keepdims, where=where)
    return deliver(CHOOSE(found if start is None else found | _PRESENT(start), best, math.nan), out)


def _place_of(plain: Callable[..., garray], worst: float, a: Any, axis: int | None, out: Any, keepdims: bool) -> garray:
    x = operand(a, out)
    if x.dtype.kind not in "fc":
        return plain(x, axis, out, keepdims=keepdims)
    places = plain(_replaced(x, worst), axis, keepdims=keepdims)
    return deliver(_ALL_NAN(places, reductions.any(_PRESENT(x), axis, keepdims=keepdims)), out)


def nansum(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: garray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> garray:
    """The sum over axes, leaving out NaN."""
    return reductions.sum(
        _replaced(operand(a, out, initial, where, dtype=dtype), 0), axis, dtype, out, keepdims, initial, where
    )


def nancumsum(a: Any, axis: int | None = None, dtype: DTypeLike | None = None, out: garray | None = None) -> garray:
    """The running sum, leaving out NaN."""
    return reductions.cumsum(_replaced(operand(a, out, dtype=dtype), 0), axis, dtype, out)


def nanprod(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: garray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> garray:
    """The product over axes, leaving out NaN."""
    return reductions.prod(
        _replaced(operand(a, out, initial, where, dtype=dtype), 1), axis, dtype, out, keepdims, initial, where
    )


def nancumprod(a: Any, axis: int | None = None, dtype: DTypeLike | None = None, out: garray | None = None) -> garray:
    """The running product, leaving out NaN."""
    return reductions.cumprod(_replaced(operand(a, out, dtype=dtype), 1), axis, dtype, out)


def nanmin(
    a: Any, axis: Axes = None, out: garray | None = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> garray:
    """The least element over axes, leaving out NaN; NaN if there is no other."""
    return _extreme(reductions.min, math.inf, a, axis, out, keepdims, initial, where)


def nanargmin(a: Any, axis: int | None = None, out: garray | None = None, *, keepdims: bool = False) -> garray:
    """The place of the first least element, leaving out NaN. If there is no other, the next read raises."""
    return _place_of(reductions.argmin, math.inf, a, axis, out, keepdims)


def nanmax(
    a: Any, axis: Axes = None, out: garray | None = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> garray:
    """The greatest element over axes, leaving out NaN; NaN if there is no other."""
    return _extreme(reductions.max, -math.inf, a, axis, out, keepdims, initial, where)


def nanargmax(a: Any, axis: int | None = None, out: garray | None = None, *, keepdims: bool = False) -> garray:
    """The place of the first greatest element, leaving out NaN. If there is no other, the next read raises."""
    return _place_of(reductions.argmax, -math.inf, a, axis, out, keepdims)


def nanmean(
    a: Any,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: garray | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> garray:
    """The mean over axes, leaving out NaN."""
    x = operand(a, out, where, dtype=dtype)
    _require_inexact(x, dtype, out)
    return reductions.mean(x, axis, dtype, out, keepdims, where=_present(x, where))


def nanvar(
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
    """The variance over axes, leaving out NaN."""
    x = operand(a, out, where, mean, dtype=dtype)
    _require_inexact(x, dtype, out)
    result, freedom, final = variance(x, axis, dtype, out, ddof, keepdims, _present(x, where), mean, correction)
    return deliver(cast(CHOOSE(freedom > 0, result, math.nan) if x.dtype.kind in "fc" else result, final), out)


def nanstd(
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
    """The standard deviation over axes, leaving out NaN."""
    x = operand(a, out, where, mean, dtype=dtype)
    _require_inexact(x, dtype, out)
    result, freedom, final = variance(x, axis, dtype, out, ddof, keepdims, _present(x, where), mean, correction)
    return deliver(
        cast(CHOOSE(freedom > 0, sqrt(result), math.nan) if x.dtype.kind in "fc" else sqrt(result), final), out
    )
