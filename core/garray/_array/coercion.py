"""Making arrays of whatever people pass."""

from __future__ import annotations

import contextvars
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from garray._array.array import garray, new_array
from garray._array.copies import assign, copy_as
from garray._array.dtypes import DType, Kind, NotOursError, as_dtype, narrowed, promote, scalar_kind
from garray._array.foreign import borrowed
from garray._array.instructions import common_tape
from garray._array.known import MOST_KNOWN, known_array, unwrapped
from garray._array.moving import moved
from garray._array.scalars import launch_value
from garray._array.transfer import download, upload
from garray._record.layout import MAX_RANK, new_layout
from garray._record.tape import Tape
from garray._record.tapes import tape_of as tape_of
from garray._runtime import devices
from garray._runtime.devices import Device
from garray.backend import quiet

TYPED = garray | np.ndarray | np.inexact
"""What brings a precision of its own to a call."""
_STRICT = contextvars.Context()  # quicker to enter than `errstate`
_STRICT.run(np.seterr, all="ignore", over="raise", under="raise")


def tape_among(values: Sequence[Any]) -> Tape:
    """The device of the arrays among `values`, or else in their lists, or else the current one."""
    arrays = [value for value in values if isinstance(value, garray) and value._number is None]
    arrays = arrays or [inner for inner in map(first_array_in, values) if inner is not None]
    return common_tape(arrays) if arrays else tape_of(None)


def dtypes_among(values: Sequence[Any]) -> list[DType]:
    """The dtypes of the arrays and NumPy's float scalars among `values` and in their lists."""
    found = (unwrapped(x) for value in values for x in _nested(value) or [value])
    return [x.dtype for x in found if isinstance(x, TYPED)]


def as_arrays(*values: Any, beside: Sequence[Any] = (), dtype: DTypeLike | None = None) -> list[garray]:
    """Each value as an array, all on one device. Lists of floats take double precision if an array here has it.

    The call's other arguments, `beside`, and its `dtype=` have the same say in the device and the precision.
    """
    if dtype is None and values and _are_together((*values, *[x for x in beside if x is not None])):
        return list(values)
    values = tuple(map(unwrapped, values))
    tape = tape_among((*values, *beside))
    kinds = dtypes_among((*values, *beside))
    kinds += [] if dtype is None else [as_dtype(dtype)]
    return [value if isinstance(value, garray) else from_host(value, None, tape, kinds) for value in values]


def _are_together(values: Sequence[Any]) -> bool:
    """Whether all are arrays on one device."""
    for x in values:
        if type(x) is not garray or x._number is not None or x._tape is not values[0]._tape:
            return False
    return True


def asarray(
    a: Any,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: str | Device | None = None,
    copy: bool | None = None,
) -> garray:
    """`a` as a garray. Host data is copied to the device now; a garray is returned as it is, if it will do."""
    if type(a) is garray:
        if dtype is None and order is None and device is None and not copy and not a._is_scalar:
            return a
        if a._number is not None:
            a, device, copy = unwrapped(a), device or a.device, None
    target = None if dtype is None else as_dtype(dtype)
    is_short = type(a) is list and len(a) <= MOST_KNOWN and copy is not False and order in (None, "K")
    if is_short and _PLAIN.issuperset(map(type, a)):  # a vector, written out
        return known_array(_converted(a, target, (), ()), tape_of(device))
    if not isinstance(a, _NEVER_FOREIGN) and (view := borrowed(a, copy)) is not None:
        a = view
    if not isinstance(a, garray):
        if copy is False:
            raise ValueError("copy=False cannot be honoured: data from the host is always copied")
        if device is None and (inner := first_array_in(a)) is not None:
            device = inner.device
        a, copy = from_host(a, target, tape_of(device)), None
    elif device is not None and devices.device(device) != a.device:
        if copy is False:
            raise ValueError("copy=False cannot be honoured: the array is on another device")
        a, copy = moved(a, tape_of(device), target), None
    order = order or "K"
    in_order = {"C": a._layout.c_contiguous, "F": a._layout.f_contiguous, "A": True, "K": True}.get(order.upper())
    if in_order and (target is None or target == a.dtype) and not copy and not a._layout.is_scalar:
        return a
    if copy is False and not a._layout.is_scalar:
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    return copy_as(a, target, order)


def asnumpy(a: Any) -> NDArray[Any]:
    """A NumPy copy of a garray, running whatever it still depends on. Anything else goes to `numpy.asarray`."""
    return download(a) if isinstance(a, garray) else np.asarray(a)


def from_host(data: Any, dtype: DType | None, tape: Tape, beside: Sequence[Kind] = ()) -> garray:
    """A new array from anything but a garray. Python floats follow the default precision; host arrays keep theirs."""
    if type(data) is np.ndarray:
        return upload(np.asarray(data, dtype), tape)
    if not isinstance(data, _NEVER_FOREIGN) and (view := borrowed(data)) is not None:
        if view._storage.tape is not tape:
            raise ValueError(f"The operands are on two devices, {tape.name} and {view.device}. Move one first.")
        return asarray(view, dtype)
    data = unwrapped(data)
    items = _nested(data)
    if any(isinstance(item, np.ma.MaskedArray) for item in (data, *items)):
        raise NotOursError("garray has no masked arrays, and will not drop a mask. Use x.filled(value) or x.data.")
    if any(isinstance(item, garray) for item in items):
        return _assembled(data, dtype, tape, [*beside, *dtypes_among(items)])
    host = _converted(data, dtype, items, beside)
    return known_array(host, tape) if host.size <= MOST_KNOWN else upload(host, tape)


def _converted(data: Any, dtype: DType | None, items: Sequence[Any], beside: Sequence[Kind]) -> NDArray[Any]:
    if not isinstance(scalar_kind(data), type) and not isinstance(data, _LISTS):
        return np.asarray(data, dtype)
    if dtype is not None:
        if isinstance(data, float) and dtype.kind in "fc":  # such as `initial=`, which takes the array's dtype
            data = launch_value(data, dtype)
        return quiet(np.asarray)(data, dtype)
    given = np.asarray(data)
    held = {item.dtype for item in items if isinstance(item, np.inexact)}
    held |= {np.asarray(item).dtype for item in items if scalar_kind(item) is None and hasattr(item, "__array__")}
    host = narrowed_in_range(given, [*beside, *held])
    return given if host is not given and _loses_whole_digits(given, host) else host


def _loses_whole_digits(given: NDArray[Any], rounded: NDArray[Any]) -> bool:
    """Whether float32 spoils a number such as the date 20240305. A constant such as 1.496e11 has no digit to lose."""
    if given.dtype.kind != "f" or np.vdot(given, given) <= 2.0**48:  # the quick way to see that none is over 2**24
        return False
    sizes = abs(given[(abs(given) > 2**24) & (abs(given) < 2**53) & (given != rounded)])
    return bool((sizes % 10.0 ** (np.floor(np.log10(sizes)) - 6)).any())  # a digit after the seventh


def narrowed_in_range(host: NDArray[Any], operands: Sequence[Kind] = ()) -> NDArray[Any]:
    """Host data in its `narrowed` dtype, unless it has a number, such as 1e300, that is beyond the range of that."""
    dtype = narrowed(host.dtype, operands)
    try:
        return host if dtype == host.dtype else _STRICT.copy().run(host.astype, dtype)
    except FloatingPointError:
        return host


def _assembled(data: Any, dtype: DType | None, tape: Tape, beside: Sequence[Kind]) -> garray:
    """Nested lists that hold arrays. All that the host has goes in one upload, and then each array is put in place."""
    found: list[tuple[tuple[Any, ...], garray]] = []
    here = devices.started[tape.name]
    if all(isinstance(unwrapped(x), garray) and not x._is_known for x in data):
        found = [((k, ...), x) for k, x in enumerate(data)]
        if any(x.shape != data[0].shape for x in data):
            raise ValueError("setting an array element with a sequence. The requested array has an inhomogeneous shape")
        out = new_array(tape, new_layout((len(data), *data[0].shape), dtype or promote(*{x.dtype for x in data})))
    else:
        out = from_host(_hollowed(data, (), found), dtype, tape, beside)
    for place, x in found:
        assign(out[place], x if x._tape is tape else asarray(x, device=here))
    return out


def _hollowed(row: Any, place: tuple[int, ...], found: list[tuple[tuple[Any, ...], garray]]) -> list[Any]:
    """Nested lists with zeros for their arrays on a device, which are added to `found` with their places."""
    row = list(row)
    for k in () if _PLAIN.issuperset(map(type, row)) else range(len(row)):
        if type(item := row[k]) in _PLAIN:
            continue
        if isinstance(item, _LISTS):
            row[k] = _hollowed(item, (*place, k), found)
        elif isinstance(item := unwrapped(item), garray) and not item._is_known:
            found.append(((*place, k, ...), item))
            row[k] = np.broadcast_to(item.dtype.type(0), item.shape) if item.ndim else np.zeros((), item.dtype)
        else:
            row[k] = download(item) if isinstance(item, garray) else item
    return row


def _nested(data: Any) -> list[Any]:
    """The things in nested lists and tuples that are not plain numbers."""
    if not isinstance(data, _LISTS):
        return []
    found: list[Any] = []
    level = [data]
    for _ in range(MAX_RANK + 1):
        # A list that holds itself would grow each level; one visit to each is enough.
        mixed = [row for row in level if not _PLAIN.issuperset(map(type, row))]
        inner = {id(item): item for row in mixed for item in row if type(item) not in _PLAIN}.values()
        found += [item for item in inner if not isinstance(item, _LISTS)]
        level = [item for item in inner if isinstance(item, _LISTS)]
        if not level:
            return found
    raise ValueError(f"the data is nested more than {MAX_RANK} deep, the most dimensions that an array can have")


_LISTS = (list, tuple, deque)
_PLAIN = frozenset((bool, int, float, complex))
_NEVER_FOREIGN = (garray, np.ndarray, list, tuple, int, float, complex, np.generic)


def first_array_in(data: Any) -> garray | None:
    return next((item for item in _nested(data) if isinstance(item, garray)), None)
