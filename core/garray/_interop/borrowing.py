"""Taking arrays through DLPack."""

from __future__ import annotations

from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.coercion import asarray
from garray._array.foreign import candidates, viewed
from garray._array.loans import CPU, CUDA, CUDA_MANAGED, ON_HOST
from garray._runtime import devices
from garray._runtime.devices import Device
from garray.backend import Foreign


def from_dlpack(x: Any, /, *, device: str | Device | None = None, copy: bool | None = None) -> garray:
    """An array that shares memory with `x`, unless `copy` or `device` calls for a copy.

    By default it is on a device that can see that memory: the current one, if that can.
    """
    if isinstance(x, garray):
        return _moved(x if copy is False and x._layout.is_scalar else x[...], device, copy)
    kind, index = map(int, x.__dlpack_device__())
    target = None if device is None else devices.device(device)
    if kind not in ON_HOST:
        for candidate in candidates(target):
            own = candidate._implementation.dlpack_device()
            if own == (kind, index) or (own and own[0] == CUDA and kind == CUDA_MANAGED):
                foreign = candidate._start().device.describe_dlpack(x)
                return _moved(viewed(candidate, foreign, copy), target, copy)
    if kind not in ON_HOST and target is None:
        raise BufferError(f"No device here can see DLPack device {(kind, index)}. Pass device= to have a copy made.")
    host = np.from_dlpack(x) if kind in ON_HOST else np.from_dlpack(x, device="cpu", copy=None if copy else copy)
    home = target or next((found for found in candidates(None) if _sees_host(found)), devices.device())
    if not copy and _sees_host(home):
        seen = Foreign(host.ctypes.data, host.dtype, host.shape, host.strides, host.flags.writeable, host)
        return viewed(home, seen, copy)
    if copy is False:
        raise BufferError(f"copy=False cannot be honoured: {home} cannot see the host's memory")
    return asarray(host, device=home)


def _sees_host(device: Device) -> bool:
    return device._implementation.dlpack_device() == (CPU, 0)


def _moved(x: garray, device: str | Device | None, copy: bool | None) -> garray:
    if copy is False and device is not None and devices.device(device) != x.device:
        raise BufferError(f"copy=False cannot be honoured: the array is on {x.device}, not {device}")
    return x if copy is False else asarray(x, device=device, copy=copy)
