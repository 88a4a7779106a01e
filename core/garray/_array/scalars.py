"""Converting a scalar to the dtype that a launch takes it in."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from garray._array.dtypes import DType
from garray._record.tapes import precision
from garray._runtime.site import user_stacklevel

SMALLEST_SINGLE = float(np.finfo(np.float32).smallest_subnormal)
_DOUBLE, _LARGEST_HALF = np.dtype(np.float64), float(np.finfo(np.float16).max)


def launch_value(value: Any, dtype: DType) -> Any:
    """A scalar converted as NumPy's assignment does, errors included, to the Python number that a launch takes."""
    if dtype is _DOUBLE and type(value) is float:
        return value
    cell = np.empty((), dtype)
    if type(value) in (int, float) and (SMALLEST_SINGLE <= abs(value) <= _LARGEST_HALF or not value):
        cell[()] = value  # `errstate` costs more than all the rest
        return cell.item()
    with np.errstate(over="ignore", under="ignore"):
        cell[()] = value
    if isinstance(value, (int, float, complex)):
        _warn_of_lost_range(
            np.asarray(value, complex if dtype.kind == "c" else float) if dtype.kind in "fc" else cell, cell
        )
    return cell.item()


def _warn_of_lost_range(given: Any, narrow: Any) -> None:
    """Warn if, at the default precision of 32, finite numbers have become infinities or zeros."""
    if narrow.dtype.char not in "fF" or precision() == 64:
        return
    for wide, single in ((given.real, narrow.real), (given.imag, narrow.imag)):
        lost = (np.isfinite(wide) & np.isinf(single)) | ((wide != 0) & (single == 0))
        if lost.any():
            message = (
                f"{wide[lost].flat[0]:g} is beyond the range of float32, and becomes {single[lost].flat[0]}. "
                "Use float64 arrays, or set GARRAY_PRECISION=64."
            )
            warnings.warn(message, RuntimeWarning, stacklevel=user_stacklevel())
            return
