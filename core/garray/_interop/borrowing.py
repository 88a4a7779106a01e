"""Viewing other libraries' memory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from garray._array.array import garray, new_array
from garray._array.coercion import asarray
from garray._array.dtypes import as_dtype
from garray._interop.loans import CPU, CUDA, CUDA_MANAGED, ON_HOST, loans_of
from garray._record.layout import layout_of, new_layout
from garray._record.tape import Tape
from garray._runtime import devices
from garray._runtime.devices import Device
from garray.backend import Foreign

_GRAIN = 16
_BYTE = np.dtype(np.uint8)


def from_dlpack(x: Any, /, *, device: str | Device | None = None, copy: bool | None = None) -> garray:
    """An array that shares memory with `x`, unless `copy` or `device` calls for a copy.

    By default it is on a device that can see that memory: the current one, if that can.
    """
    if isinstance(x, garray):
        return _moved(x if copy is False and x._layout.is_scalar else x[...], device, copy)
    kind, index = map(int, x.__dlpack_device__())
    target = None if device is None else devices.device(device)
    if kind not in ON_HOST:
        for candidate in _candidates(target):
            own = candidate._implementation.dlpack_device()
            if own == (kind, index) or (own and own[0] == CUDA and kind == CUDA_MANAGED):
                foreign = candidate._start().device.describe_dlpack(x)
                return _moved(_viewed(candidate, foreign, copy), target, copy)
    if kind not in ON_HOST and target is None:
        raise BufferError(f"No device here can see DLPack device {(kind, index)}. Pass device= to have a copy made.")
    host = np.from_dlpack(x) if kind in ON_HOST else np.from_dlpack(x, device="cpu", copy=None if copy else copy)
    home = target or next((found for found in _candidates(None) if _sees_host(found)), devices.device())
    if not copy and _sees_host(home):
        seen = Foreign(host.ctypes.data, host.dtype, host.shape, host.strides, host.flags.writeable, host)
        return _viewed(home, seen, copy)
    if copy is False:
        raise BufferError(f"copy=False cannot be honoured: {home} cannot see the host's memory")
    return asarray(host, device=home)


def borrowed(data: Any, copy: bool | None = None) -> garray | None:
    """A view of `data`, if it is another library's array on one of our devices."""
    on_cuda = hasattr(data, "__cuda_array_interface__")
    for candidate in _candidates(None) if on_cuda else list(devices.started.values()):
        if foreign := candidate._implementation.describe(data):
            return _viewed(candidate, foreign, copy)
    return None


def _candidates(first: Device | None) -> Iterator[Device]:
    """Listing every device loads every driver, so that comes last."""
    yield first or devices.device()
    yield from list(devices.started.values())
    yield from devices.devices()


def _sees_host(device: Device) -> bool:
    return device._implementation.dlpack_device() == (CPU, 0)


def _moved(x: garray, device: str | Device | None, copy: bool | None) -> garray:
    if copy is False and device is not None and devices.device(device) != x.device:
        raise BufferError(f"copy=False cannot be honoured: the array is on {x.device}, not {device}")
    return x if copy is False else asarray(x, device=device, copy=copy)


def _viewed(device: Device, foreign: Foreign, copy: bool | None) -> garray:
    tape, dtype = device._start(), as_dtype(foreign.dtype)
    tape.require([dtype])
    if not foreign.dtype.isnative:
        raise TypeError("garray holds numbers in native byte order only")
    if not all(foreign.shape):
        return new_array(tape, new_layout(foreign.shape, dtype))
    strides = tuple(stride if n > 1 else 0 for n, stride in zip(foreign.shape, foreign.strides))
    if any(number % dtype.itemsize for number in (foreign.address, *strides)):
        if copy is False:
            raise BufferError(f"copy=False cannot be honoured: the elements are not aligned to {dtype.itemsize} bytes")
        as_bytes = replace(foreign, dtype=_BYTE, shape=(*foreign.shape, dtype.itemsize), strides=(*strides, 1))
        return _viewed(device, as_bytes, copy).copy("C").view(dtype)[..., 0]
    reaches = [(n - 1) * stride for n, stride in zip(foreign.shape, strides)]
    low = foreign.address + sum(reach for reach in reaches if reach < 0)
    high = foreign.address + sum(reach for reach in reaches if reach > 0) + dtype.itemsize
    with tape.lock:
        span = range(low, high)
        owner = loans_of(tape).holder(span)
        if owner is None:
            owner = _new_owner(tape, span, foreign)
        base = tape.device.address(owner._storage.buffer)
    assert base is not None
    steps = tuple(stride // dtype.itemsize for stride in foreign.strides)
    # Elements that share an address cannot be written in any one order.
    writeable = foreign.writeable and all(step or n == 1 for n, step in zip(foreign.shape, steps))
    view = object.__new__(garray)
    view._storage, view._base, view._offset = owner._storage, owner, (foreign.address - base) // dtype.itemsize
    view._layout = layout_of(foreign.shape, steps, dtype, writeable, False)
    return view


def _new_owner(tape: Tape, span: range, foreign: Foreign) -> garray:
    """An array of the bytes up to the span's end. It starts where a buffer may, which can be before the span."""
    base = span.start - span.start % _GRAIN
    nbytes = span.stop - base
    owner = new_array(tape, layout_of((nbytes,), (1,), _BYTE, False, False))
    owner._storage.buffer = tape.device.borrow(base, -(-nbytes // _GRAIN) * _GRAIN, foreign.owner)
    loans_of(tape).share(owner._storage, span, for_good=True)
    return owner
