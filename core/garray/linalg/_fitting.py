"""`polyfit`, which belongs to the main namespace but is built on `lstsq`."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.coercion import asarray, dtypes_among
from garray._array.dtypes import DType, narrowed, promote
from garray._array.transfer import through_host
from garray._functions.arguments import DOUBLE, cast, unrounded
from garray._functions.creation.arrays import empty
from garray._functions.mathematical import reductions
from garray._functions.mathematical.elementary import sqrt
from garray._runtime.site import user_stacklevel
from garray.linalg._solving import inv, lstsq
from garray.linalg._tall import FEW_COLUMNS, MANY_ROWS


def polyfit(
    x: Any, y: Any, deg: int, rcond: float | None = None, full: bool = False, w: Any = None, cov: bool | str = False
) -> Any:
    """The least-squares polynomial through points. It is fitted in float64: on the host, if the device has none."""
    given = (x, y) if w is None else (x, y, w)
    arrays = unrounded(*given)
    dtype = narrowed(np.result_type(*(a.dtype for a in arrays), np.float64), dtypes_among(given))
    order = int(deg) + 1

    def on_host(x: Any, y: Any, w: Any = None) -> Any:
        # NumPy takes its `rcond` from a float16 `x`, and refuses a float16 `y`.
        x, y = (v.astype(np.result_type(v, np.float64)) if v.dtype != np.float16 else v for v in (x, y))
        found = np.polyfit(x, y, deg, rcond, full, w, cov)  # type: ignore[call-overload]
        return tuple(np.asarray(p, _rounded(np.asarray(p).dtype, dtype)) for p in (found if full or cov else [found]))

    if deg >= 0 and _suits_device(order, *arrays):
        wide = [cast(a, promote(a.dtype, DOUBLE)) for a in arrays]
        parts = tuple(cast(part, _rounded(part.dtype, dtype)) for part in _fit(order, rcond, full, cov, *wide))
    else:
        parts = through_host("polyfit", on_host, *arrays)
    return parts if full or cov else parts[0]


def _rounded(part: DType, coefficients: DType) -> DType:
    return {"f": np.finfo(coefficients).dtype, "c": coefficients}.get(part.kind, part)


def _suits_device(order: int, x: garray, y: garray, w: garray | None = None) -> bool:
    """If not, NumPy fits it or says what is wrong. A GPU's library refuses the longest matrices."""
    valid = x.ndim == 1 and y.size and y.ndim <= 2 and y.shape[:1] == x.shape and (w is None or w.shape == x.shape)
    if not valid or np.float16 in (x.dtype, y.dtype) or DOUBLE not in x.device.info.dtypes:
        return False
    return len(x) < MANY_ROWS or max(order, y.size // len(x)) <= FEW_COLUMNS


def _fit(
    order: int, rcond: float | None, full: bool, cov: bool | str, x: garray, y: garray, w: garray | None = None
) -> tuple[garray, ...]:
    """NumPy's method, in which each power of `x` is scaled to length 1."""
    powers = empty((order, len(x)), x.dtype if w is None else promote(x.dtype, w.dtype), device=x.device)
    power: Any = 1 if w is None else w
    for row in reversed(range(order)):
        powers[row] = power
        power = power * x if row else None
    lengths = sqrt(reductions.sum(powers * powers, 1))
    powers /= lengths[:, None]
    rcond = len(x) * float(np.finfo(np.float64).eps) if rcond is None else rcond
    scaled, residuals, rank, s = lstsq(powers.T, y if w is None else (y.T * w).T, rcond)
    coefficients = (scaled.T / lengths).T
    if full:
        return coefficients, residuals, rank, s, asarray(np.asarray(rcond), device=x.device)
    if int(rank) != order:
        warnings.warn("Polyfit may be poorly conditioned", np.exceptions.RankWarning, stacklevel=user_stacklevel())
    if not cov:
        return (coefficients,)
    covariance = inv(powers @ powers.T) / (lengths[:, None] * lengths)
    if y.ndim == 2:
        covariance = covariance[:, :, None]
    if cov == "unscaled":
        return coefficients, covariance
    if len(x) <= order:
        raise ValueError("the number of data points must exceed order to scale the covariance matrix")
    return coefficients, covariance * (residuals / (len(x) - order))
