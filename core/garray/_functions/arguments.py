"""The arguments that many of NumPy's functions share: `out`, `where`, weights and the array itself."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from garray._array.array import garray
from garray._array.coercion import TYPED, as_arrays, asarray, first_array_in, from_host, tape_among
from garray._array.copies import assign, copy_as
from garray._array.dtypes import DType, NotOursError, as_dtype, narrowed, promote
from garray._array.elementwise import Elementwise
from garray._array.folds import Axes
from garray._array.known import unwrapped
from garray._array.views import broadcast, permuted, reshaped
from garray._record.program import Value
from garray._record.tape import Tape
from garray._record.tapes import precision
from garray._runtime.site import user_stacklevel

BOOL, DOUBLE = np.dtype(bool), np.dtype(np.float64)


def operand(a: Any, *beside: Any, dtype: DTypeLike | None = None) -> garray:
    """`a` as an array that will only be read, so one that stands for a scalar needs no copy. See `as_arrays`."""
    if type(a) is garray and a._number is None:
        return a
    alone = dtype is None and not any(isinstance(other, TYPED) for other in beside)
    return asarray(a) if alone else as_arrays(a, beside=beside, dtype=dtype)[0]


def float_for(dtype: DType, *beside: Any) -> DType:
    """The dtype of a mean. That of integers is double if one of the call's other arrays is."""
    kinds = [other.dtype for other in map(unwrapped, beside) if isinstance(other, TYPED)]
    return dtype if dtype.kind in "fc" else narrowed(np.dtype(np.float64), [k for k in kinds if k.kind in "fc"])


def float_holding(x: garray, *beside: Any) -> DType:
    """The dtype of a mean or a quantile of `x`. float32 would round integers of 32 or 64 bits, such as times."""
    if is_wide_integer(x.dtype) and DOUBLE in x._tape.device.info.dtypes:
        return DOUBLE
    return float_for(x.dtype, *beside)


def is_wide_integer(dtype: DType) -> bool:
    return dtype.kind in "iu" and dtype.itemsize >= 4


def unrounded(*values: Any, beside: Sequence[Any] = ()) -> list[garray]:
    """`as_arrays`, with Python's floats in double precision. Where there is none, large ones go to NumPy."""
    if DOUBLE in tape_among((*values, *beside)).device.info.dtypes:
        return as_arrays(*values, beside=beside, dtype=DOUBLE)
    _leave_large_floats_to_numpy(values)
    return as_arrays(*values, beside=beside)


def as_keys(*values: Any, beside: Sequence[Any] = ()) -> list[garray]:
    """`as_arrays`, for values that are looked up or compared, so that the result may need no float64 though they do."""
    try:
        return as_arrays(*values, beside=beside)
    except TypeError:
        if DOUBLE not in tape_among((*values, *beside)).device.info.dtypes:
            _leave_large_floats_to_numpy(values)
        raise


def _leave_large_floats_to_numpy(values: Sequence[Any]) -> None:
    for host in (np.asarray(x) for x in values if not isinstance(x, garray) and first_array_in(x) is None):
        if host.dtype == DOUBLE and (np.isfinite(host) & (abs(host) > 2**24) & (host.astype(np.float32) != host)).any():
            raise NotOursError("these numbers need float64, which the device lacks")


def beside_integers(*values: Any, beside: Sequence[Any] = ()) -> list[garray]:
    """`as_arrays`, for values that are compared. Python's floats keep their digits where they meet wide integers."""
    arrays = as_keys(*values, beside=beside)
    rounded = any(x.dtype == np.float32 and not hasattr(given, "dtype") for x, given in zip(arrays, values))
    if rounded and any(is_wide_integer(x.dtype) for x in arrays):
        return unrounded(*values, beside=beside)
    return arrays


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


def raw_dtype(name: str, dtype: DTypeLike | None) -> DType:
    """The dtype of raw bytes. At precision 32 there is no telling whether garray's default or NumPy's wrote them."""
    if dtype is None and precision() == 32:
        raise TypeError(
            f"{name} needs a dtype: raw bytes do not say whether they are float64, which NumPy writes by default, or "
            "float32, which garray does. Give the dtype that was written."
        )
    return as_dtype(np.dtype(dtype))


def guard(error: type[Exception], message: str) -> Elementwise:
    """A function of `(x, ok)` that gives `x`, and raises at the next read if `ok` is false anywhere."""

    def checked(x: Value, ok: Value) -> Value:
        x.program.check(ok)
        return x

    return Elementwise(f"guard: {message}", checked, lambda kinds, _: [promote(kinds[0]), BOOL], (error, message))


def along(axis: int, item: Any) -> tuple[Any, ...]:
    """The key that applies `item` to one non-negative axis."""
    return (*(slice(None),) * axis, item)


def weights_for(x: garray, weights: garray, axis: Axes) -> garray:
    """Weights with the shape of `x`, or of its axes in the order given, as a view with the shape of `x`."""
    if weights.shape == x.shape:
        return weights
    if axis is None:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    axes = normalize_axis_tuple(axis, x.ndim)
    if weights.shape != tuple(x.shape[a] for a in axes):
        raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
    in_order = permuted(weights, np.argsort(axes).tolist())
    return broadcast(reshaped(in_order, tuple(n if a in axes else 1 for a, n in enumerate(x.shape))), x.shape)
