"""ndarray's methods. Where a function has the method's signature, it is the method."""

from __future__ import annotations

import operator
from typing import Any

from numpy.typing import DTypeLike

from garray._array.array import garray
from garray._array.coercion import asarray
from garray._array.copies import copy_as
from garray._array.dtypes import as_dtype
from garray._functions import datatypes, sorting
from garray._functions.creation.matrices import diagonal
from garray._functions.indexing import selecting
from garray._functions.indexing.selecting import choose, take
from garray._functions.linear_algebra import products
from garray._functions.linear_algebra.products import trace
from garray._functions.manipulation import reshaping
from garray._functions.manipulation.repeating import repeat
from garray._functions.manipulation.reshaping import ravel, squeeze, swapaxes
from garray._functions.mathematical import arithmetic, complex_numbers
from garray._functions.mathematical.floating import round
from garray._functions.mathematical.reductions import (
    all,
    any,
    argmax,
    argmin,
    cumprod,
    cumsum,
    max,
    mean,
    min,
    prod,
    std,
    sum,
    var,
)
from garray._functions.sorting import argpartition, argsort, nonzero, searchsorted

__all__ = [
    "astype", "copy", "reshape", "transpose", "flatten", "fill", "sort", "partition", "compress", "clip", "conjugate",
    "conj", "put", "dot", "ravel", "squeeze", "swapaxes", "diagonal", "repeat", "take", "choose", "nonzero", "argsort",
    "argpartition", "searchsorted", "round", "trace", "sum", "prod", "min", "max", "any", "all", "argmin", "argmax",
    "mean", "var", "std", "cumsum", "cumprod",
]  # fmt: skip


def astype(
    self: garray, dtype: DTypeLike, order: str = "K", casting: str = "unsafe", subok: bool = True, copy: bool = True
) -> garray:
    """The array cast to `dtype`."""
    if order == "K" and casting == "unsafe" and copy:
        return copy_as(self, as_dtype(dtype), "K", self._is_scalar)
    if casting != "unsafe" and not datatypes.can_cast(self.dtype, dtype, casting):
        raise TypeError(f"Cannot cast array data from {self.dtype} to {dtype} according to the rule {casting!r}")
    if order in ("K", None) or not self.ndim:
        return datatypes.astype(self, dtype, copy=copy)
    return asarray(self, dtype, order, copy=copy or None)


def copy(self: garray, order: str = "C") -> garray:
    """A new array with the same contents."""
    return copy_as(self, None, order or "C", self._layout.is_scalar)


def reshape(self: garray, shape: Any, /, *sizes: int, order: str = "C", copy: bool | None = None) -> garray:
    """See `garray.reshape`."""
    return reshaping.reshape(self, (shape, *sizes) if sizes else shape, order, copy=copy)


def transpose(self: garray, *axes: Any) -> garray:
    """See `garray.transpose`."""
    return reshaping.transpose(self, axes[0] if len(axes) == 1 else axes or None)


def flatten(self: garray, order: str = "C") -> garray:
    """A copy in one dimension."""
    flat = ravel(self, order)
    return copy_as(flat) if flat._storage is self._storage else flat


def fill(self: garray, value: Any) -> None:
    """Set every element to a scalar."""
    if reshaping.ndim(value):
        raise ValueError("setting an array element with a sequence.")
    self[...] = value


def sort(
    self: garray,
    axis: int = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> None:
    """Sort in place."""
    self[...] = sorting.sort(self, operator.index(axis), kind, order, stable=stable, descending=descending)


def partition(self: garray, kth: Any, axis: int = -1, kind: str = "introselect", order: None = None) -> None:
    """Partition in place."""
    self[...] = sorting.partition(self, kth, operator.index(axis), kind, order)


def compress(self: garray, condition: Any, axis: int | None = None, out: garray | None = None) -> garray:
    """See `garray.compress`."""
    return selecting.compress(condition, self, axis, out)


def clip(self: garray, min: Any = None, max: Any = None, out: garray | None = None, **options: Any) -> garray:
    """See `garray.clip`."""
    return arithmetic.clip(self, min, max, out, **options)


def conjugate(self: garray) -> garray:
    """The complex conjugate; the array itself, if it is real."""
    return complex_numbers.conjugate(self) if self.dtype.kind == "c" else self


conj = conjugate


def put(self: garray, indices: Any, values: Any, mode: str = "raise") -> None:
    """See `garray.put`."""
    selecting.put(self, indices, values, mode)


def dot(self: garray, other: Any, out: garray | None = None) -> garray:
    """See `garray.dot`."""
    return products.dot(self, other, out)
