"""Making arrays."""

from __future__ import annotations

import math
import operator

from garray._array.array import new_array
from garray._array.coercion import asarray, tape_of
from garray._array.dtypes import as_dtype, promote, scalar_kind
from garray._array.instructions import copy_as, counter, filled
from garray._record.layout import new_layout

__all__ = ["empty", "full", "zeros", "ones", "zeros_like", "array", "arange", "astype", "copy"]


def _shape(shape):
    return tuple(map(operator.index, shape)) if isinstance(shape, tuple | list) else (operator.index(shape),)


def empty(shape, dtype=None, order="C", *, device=None):
    return new_array(tape_of(device), new_layout(_shape(shape), as_dtype(dtype)))


def full(shape, value, dtype=None, *, device=None):
    dtype = promote(scalar_kind(value)) if dtype is None else as_dtype(dtype)
    return filled(tape_of(device), new_layout(_shape(shape), dtype), value)


def zeros(shape, dtype=None, *, device=None):
    return full(shape, 0, as_dtype(dtype), device=device)


def ones(shape, dtype=None, *, device=None):
    return full(shape, 1, as_dtype(dtype), device=device)


def zeros_like(x):
    return zeros(x.shape, x.dtype, device=x.device)


def array(x, dtype=None):
    return asarray(x, dtype, copy=True)


def arange(n):
    return copy_as(counter(tape_of(None), (math.ceil(n),)), promote(scalar_kind(n)))


def astype(x, dtype):
    return copy_as(x, as_dtype(dtype), scalar=x._layout.is_scalar)


def copy(x, order="K"):
    return copy_as(x, order=order)
