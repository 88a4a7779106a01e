"""Folds and scans with all of NumPy's arguments, for the reductions and for the methods of ufuncs."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from garray._array import routines
from garray._array.array import garray
from garray._array.coercion import asarray
from garray._array.copies import copy_as
from garray._array.dtypes import DType, as_dtype, inexact, promote
from garray._array.elementwise import CHOOSE, Elementwise
from garray._array.folds import Axes, fold
from garray._array.views import broadcast, reshaped
from garray._functions import scaled_products
from garray._functions.arguments import as_mask, cast, deliver, operand
from garray._functions.conventions import ordered_like
from garray._record.program import INT64, Value

IDENTITY = {"sum": 0, "prod": 1}
_HALF, _SINGLE, _UINT64 = np.dtype(np.float16), np.dtype(np.float32), np.dtype(np.uint64)
_UFUNC = {"sum": "add", "prod": "multiply", "min": "minimum", "max": "maximum"}


def _joined(name: str, start: Value, total: Value) -> Value:
    return start.apply(name, total)


_WITH_INITIAL = {op: Elementwise(f"{op} with initial", functools.partial(_joined, name)) for op, name in _UFUNC.items()}


def total_dtype(dtype: DType) -> DType:
    """The dtype of a sum or a product."""
    return dtype if dtype.kind in "fc" else _UINT64 if dtype.kind == "u" else INT64


def accumulator(dtype: DType) -> DType:
    """The dtype in which a mean is worked out."""
    return _SINGLE if dtype == _HALF else inexact(dtype)


def _loop(op: routines.ScanOp, x: garray, dtype: DTypeLike | None, out: Any) -> DType:
    """The dtype in which the elements are combined."""
    if dtype is not None:
        return as_dtype(dtype)
    if isinstance(out, garray):
        return promote(x.dtype, out.dtype)
    return total_dtype(x.dtype) if op in IDENTITY else x.dtype


def reduction(
    op: routines.ScanOp, a: Any, axis: Axes, dtype: DTypeLike | None, out: Any, keepdims: bool, initial: Any, where: Any
) -> garray:
    """A fold with all of NumPy's arguments."""
    x = a if type(a) is garray else operand(a, out, initial, where, dtype=dtype)
    loop = _loop(op, x, dtype, out)
    can_overflow = op == "prod" and loop.kind in "fc"
    if out is None and initial is None and where is True and not can_overflow:
        return fold(op, x, axis, keepdims, loop)

    start = None if initial is None else asarray(initial, loop, device=x.device)
    if start is not None and start.ndim:
        raise ValueError("initial must be a scalar")
    if where is not True:
        if start is None and op not in IDENTITY:
            raise ValueError(
                f"reduction operation {_UFUNC[op]!r} does not have an identity, "
                "so to use a where mask one has to specify 'initial'"
            )
        neutral = loop.type(IDENTITY[op]) if op in IDENTITY else start
        x = CHOOSE(broadcast(as_mask(where, x._storage.tape), x.shape), cast(x, loop), neutral)
    if can_overflow and (start is None or x.size):
        return deliver(scaled_products.product(x, axis, keepdims, loop, start), out)
    if start is None:
        return deliver(fold(op, x, axis, keepdims, loop), out)
    if not x.size:
        return deliver(copy_as(broadcast(start, fold("sum", x, axis, keepdims).shape), scalar=True), out)
    return deliver(_WITH_INITIAL[op](start, fold(op, x, axis, keepdims, loop)), out)


def running(op: routines.ScanOp, a: Any, axis: int | None, dtype: DTypeLike | None, out: Any) -> garray:
    x = operand(a, out, dtype=dtype)
    x = cast(x, _loop(op, x, dtype, out))
    if axis is None or not x.ndim:
        x = reshaped(x, (x.size,))
    axis = normalize_axis_index(axis or 0, x.ndim)
    if op == "prod" and x.dtype.kind in "fc":
        return ordered_like(x, scaled_products.running_product(x, axis))
    return ordered_like(x, routines.scan(op, x, axis))
