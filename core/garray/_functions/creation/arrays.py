"""Making arrays from a shape, from another array or from data."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from garray._array.array import garray, new_array
from garray._array.coercion import asarray, tape_of
from garray._array.copies import assign, copy_as, filled
from garray._array.dtypes import DType, NotOursError, as_dtype, kept_in_range, promote, scalar_kind
from garray._functions.arguments import raw_dtype
from garray._functions.conventions import DeviceLike, ShapeLike, as_shape
from garray._functions.logic.truth import isfinite
from garray._functions.mathematical import reductions
from garray._functions.rule.deciding import overrides_numpy
from garray._plan.form import Shape
from garray._record.layout import Layout, axis_order, new_layout
from garray._record.tape import Tape
from garray._runtime.devices import started

__all__ = [
    "array",
    "asanyarray",
    "asarray_chkfinite",
    "ascontiguousarray",
    "asfortranarray",
    "require",
    "copy",
    "frombuffer",
    "fromiter",
    "empty",
    "zeros",
    "ones",
    "full",
    "empty_like",
    "zeros_like",
    "ones_like",
    "full_like",
]

# garray has no subclasses, so both values of `subok` mean the same.


def array(
    object: Any,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    device: DeviceLike = None,
) -> garray:
    """A new array with the given contents."""
    x = asarray(object, dtype, order, device=device, copy=copy)
    return x if x.ndim >= ndmin else x[(None,) * (ndmin - x.ndim)]


def asanyarray(
    a: Any,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
) -> garray:
    """The same as `asarray`, but that it leaves NumPy's masked arrays and matrices as they are."""
    if isinstance(a, np.ndarray) and overrides_numpy(type(a)):
        raise NotOursError(f"a {type(a).__name__} cannot go to a device as it is; asarray takes its data")
    return asarray(a, dtype, order, device=device, copy=copy)


def asarray_chkfinite(a: Any, dtype: DTypeLike | None = None, order: str | None = None) -> garray:
    """`asarray`, refusing NaN and infinity. Reads one bool."""
    x = asarray(a, dtype, order)
    if not reductions.all(isfinite(x)):
        raise ValueError("array must not contain infs or NaNs")
    return x


def ascontiguousarray(a: Any, dtype: DTypeLike | None = None) -> garray:
    """`a` in C order, with at least one dimension."""
    return array(a, dtype, copy=None, order="C", ndmin=1)


def asfortranarray(a: Any, dtype: DTypeLike | None = None) -> garray:
    """`a` in Fortran order, with at least one dimension."""
    return array(a, dtype, copy=None, order="F", ndmin=1)


def require(a: Any, dtype: DTypeLike | None = None, requirements: Iterable[str] | None = None) -> garray:
    """`a`, copied if it lacks one of the flags named."""
    wanted = {name.upper() for name in requirements or ()} - {"E", "ENSUREARRAY"}
    orders = {name[0] for name in wanted} & {"C", "F"}
    if len(orders) > 1:
        raise ValueError('Cannot specify both "C" and "F" order')
    order = orders.pop() if orders else "A"
    x = asarray(a, dtype, order)
    return copy_as(x, order=order) if False in [x.flags[name] for name in wanted] else x


def copy(a: Any, order: str | None = "K", subok: bool = False) -> garray:
    """A new array with the same contents."""
    return copy_as(a, order=order or "K") if isinstance(a, garray) else asarray(a, order=order)


def frombuffer(buffer: Any, dtype: DTypeLike | None = None, count: int = -1, offset: int = 0) -> Any:
    """The numbers in `bytes`, as a read-only array. A buffer that can change gives NumPy's array, which shares it."""
    host = np.frombuffer(buffer, raw_dtype("frombuffer", dtype), count, offset)
    if not isinstance(buffer.obj if isinstance(buffer, memoryview) else buffer, bytes):
        return host
    x = asarray(host)
    x.flags.writeable = False
    return x[...]  # as in NumPy, a view of what is read-only cannot be made writable


def fromiter(iter: Iterable[Any], dtype: DTypeLike, count: int = -1) -> garray:
    """An array of the numbers that an iterable gives."""
    return asarray(np.fromiter(iter, as_dtype(np.dtype(dtype)), count))


@functools.lru_cache(maxsize=1024)
def _layout(shape: Shape, dtype: DType, order: str | None) -> Layout:
    if order not in ("C", "c", "F", "f", None):
        raise ValueError(f"only 'C' or 'F' order is permitted (got {order!r})")
    return new_layout(shape, dtype, range(len(shape))[:: -1 if order in ("F", "f") else 1])


def _like(
    a: Any, dtype: DTypeLike | None, order: str | None, shape: ShapeLike | None, device: DeviceLike
) -> tuple[Tape, Layout]:
    model = a if isinstance(a, garray) else asarray(a, device=device)
    sizes = model.shape if shape is None else as_shape(shape)
    order = order or "K"
    axes = axis_order(model._layout, order)
    if len(sizes) != model.ndim:
        fortran = order.upper() == "F" or (order.upper() == "A" and axes != sorted(axes))
        axes = list(range(len(sizes)))[:: -1 if fortran else 1]
    tape = model._storage.tape if device is None else tape_of(device)
    return tape, new_layout(sizes, model.dtype if dtype is None else as_dtype(dtype), axes)


def _unset(tape: Tape, layout: Layout) -> garray:
    tape.require([layout.dtype])
    return new_array(tape, layout)


def _full(tape: Tape, layout: Layout, value: Any) -> garray:
    if scalar_kind(value) is not None:
        return filled(tape, layout, value)
    out = _unset(tape, layout)
    assign(out, asarray(value, layout.dtype, device=started[tape.name]))
    return out


def empty(shape: ShapeLike, dtype: DTypeLike | None = None, order: str = "C", *, device: DeviceLike = None) -> garray:
    """A new array whose contents are not set."""
    return _unset(tape_of(device), _layout(as_shape(shape), as_dtype(dtype), order))


def zeros(shape: ShapeLike, dtype: DTypeLike | None = None, order: str = "C", *, device: DeviceLike = None) -> garray:
    """A new array of zeros."""
    return filled(tape_of(device), _layout(as_shape(shape), as_dtype(dtype), order), 0)


def ones(shape: ShapeLike, dtype: DTypeLike | None = None, order: str = "C", *, device: DeviceLike = None) -> garray:
    """A new array of ones."""
    return filled(tape_of(device), _layout(as_shape(shape), as_dtype(dtype), order), 1)


def full(
    shape: ShapeLike, fill_value: Any, dtype: DTypeLike | None = None, order: str = "C", *, device: DeviceLike = None
) -> garray:
    """A new array filled with a scalar, or with an array that broadcasts to it."""
    kind = scalar_kind(kept_in_range(fill_value))
    if kind is None:
        fill_value = asarray(fill_value, dtype, device=device)
        kind, device = fill_value.dtype, fill_value.device
    chosen = promote(kind) if dtype is None else as_dtype(dtype)
    return _full(tape_of(device), _layout(as_shape(shape), chosen, order), fill_value)


def empty_like(
    prototype: Any,
    /,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike = None,
) -> garray:
    """An unset array with another array's shape, dtype and device."""
    return _unset(*_like(prototype, dtype, order, shape, device))


def zeros_like(
    a: Any,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike = None,
) -> garray:
    """Zeros with another array's shape, dtype and device."""
    return filled(*_like(a, dtype, order, shape, device), 0)


def ones_like(
    a: Any,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike = None,
) -> garray:
    """Ones with another array's shape, dtype and device."""
    return filled(*_like(a, dtype, order, shape, device), 1)


def full_like(
    a: Any,
    fill_value: Any,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike = None,
) -> garray:
    """`fill_value` with another array's shape, dtype and device."""
    return _full(*_like(a, dtype, order, shape, device), fill_value)
