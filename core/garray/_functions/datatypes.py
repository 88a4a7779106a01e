"""Questions about dtypes, and casts."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from garray._array.array import garray
from garray._array.coercion import asarray
from garray._array.copies import copy_as
from garray._array.dtypes import DType, Kind, as_dtype, inexact, promote, scalar_kind
from garray._functions.conventions import DeviceLike

__all__ = [
    "astype",
    "can_cast",
    "common_type",
    "finfo",
    "iinfo",
    "isdtype",
    "isscalar",
    "issubdtype",
    "min_scalar_type",
    "promote_types",
    "result_type",
]


class FloatInfo(NamedTuple):
    """`numpy.finfo`'s fields, as Python numbers."""

    dtype: DType
    bits: int
    eps: float
    epsneg: float
    max: float
    min: float
    resolution: float
    smallest_normal: float
    smallest_subnormal: float
    tiny: float
    iexp: int
    machep: int
    maxexp: int
    minexp: int
    negep: int
    nexp: int
    nmant: int
    precision: int


def _dtype_of(x: Any) -> Any:
    return x.dtype if isinstance(x, garray | np.ndarray) else x


def _kind_of(x: Any) -> Kind:
    return scalar_kind(x) or as_dtype(_dtype_of(x))


def astype(x: Any, dtype: DTypeLike | None, /, *, copy: bool = True, device: DeviceLike = None) -> garray:
    """`x` cast to `dtype`."""
    if not isinstance(x, garray) or (device is not None and x.device != device):
        return asarray(x, as_dtype(dtype), device=device, copy=copy or None)
    target = as_dtype(dtype)
    return copy_as(x, target, scalar=x._layout.is_scalar) if copy or target != x.dtype else x


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype that garray's promotion gives these arrays, dtypes and scalars."""
    return promote(*map(_kind_of, arrays_and_dtypes))


def promote_types(type1: DTypeLike, type2: DTypeLike, /) -> DType:
    """The dtype of the sum of two arrays of these dtypes."""
    return promote(as_dtype(type1), as_dtype(type2))


def common_type(*arrays: Any) -> type:
    """The floating type that holds all these arrays' values."""
    return promote(np.dtype(np.float16), *(inexact(as_dtype(x.dtype)) for x in arrays)).type


def min_scalar_type(a: Any, /) -> DType:
    """The smallest dtype that holds a scalar's value; an array's own dtype."""
    if isinstance(a, garray):
        return a.dtype if a.ndim else np.min_scalar_type(a.get())
    return np.min_scalar_type(a)


def can_cast(from_: Any, to: DTypeLike, casting: Any = "safe") -> bool:
    """Whether the rule `casting` allows the cast."""
    return np.can_cast(_dtype_of(from_), to, casting)


def finfo(dtype: Any, /) -> FloatInfo:
    """The limits of a floating dtype, or of an array's."""
    info = np.finfo(_dtype_of(dtype))
    fields = (getattr(info, name) for name in FloatInfo._fields)
    return FloatInfo._make(field.item() if isinstance(field, np.generic) else field for field in fields)


def iinfo(int_type: Any, /) -> np.iinfo[Any]:
    """The limits of an integer dtype, or of an array's."""
    return np.iinfo(_dtype_of(int_type))


def isdtype(dtype: Any, kind: Any) -> bool:
    """Whether `dtype` is of a kind such as `"real floating"`, or of one in a tuple."""
    return np.isdtype(dtype, kind)


def issubdtype(arg1: DTypeLike, arg2: DTypeLike) -> bool:
    """Whether `arg1` is at or below `arg2` in NumPy's hierarchy of types."""
    return np.issubdtype(arg1, arg2)


def isscalar(element: Any) -> bool:
    """Whether it is a scalar, or a 0-d array that stands where NumPy gives one."""
    return element._layout.is_scalar if isinstance(element, garray) else np.isscalar(element)
