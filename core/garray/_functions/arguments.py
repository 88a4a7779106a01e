"""The arguments that many of NumPy's functions share: `out`, `where` and the array itself."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.coercion import asarray, from_host
from garray._array.instructions import assign, copy_as
from garray._record.site import user_stacklevel
from garray._record.tape import Tape

BOOL = np.dtype(bool)


def operand(a: Any) -> garray:
    """`a` as an array that will only be read, so one that stands for a scalar needs no copy."""
    return a if type(a) is garray else asarray(a)


def cast(x: garray, dtype: np.dtype[Any]) -> garray:
    """`x` in `dtype`, copied only if need be. A scalar stays one."""
    return x if x.dtype == dtype else copy_as(x, dtype, scalar=x._layout.is_scalar)


def as_mask(where: Any, tape: Tape) -> garray:
    if isinstance(where, garray | np.ndarray) and where.dtype != BOOL:
        raise TypeError(f"Cannot cast array data from {where.dtype!r} to dtype('bool') according to the rule 'safe'")
    return where if isinstance(where, garray) else from_host(where, BOOL, tape)


def require_out(out: Any) -> garray:
    if not isinstance(out, garray):
        raise TypeError(f"out must be a garray, not {type(out).__name__}")
    return out


def deliver(result: garray, out: Any) -> garray:
    """`result`, or `out` once the result is cast into it."""
    if isinstance(out, tuple):
        (out,) = out
    if out is None:
        return result
    if out is ...:
        return asarray(result)
    if require_out(out).shape != result.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {result.shape}")
    assign(out, result)
    return out


def warn(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=user_stacklevel())
