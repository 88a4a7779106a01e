"""The Array API's inspection of the namespace."""

from __future__ import annotations

from typing import Any

import numpy as np

from garray._array.dtypes import DType, default_float, narrowed
from garray._functions.conventions import DeviceLike
from garray._record.layout import MAX_RANK
from garray._record.program import INT64
from garray._runtime import devices
from garray._runtime.devices import Device
from garray.backend import DTYPES


class NamespaceInfo:
    """What garray and its devices can do, as the Array API standard asks it."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}

    def default_device(self) -> Device:
        return devices.device()

    def devices(self) -> tuple[Device, ...]:
        return tuple(devices.devices())

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        devices.device(device)
        real, complex = default_float(), narrowed(np.dtype(np.complex128))
        return {"real floating": real, "complex floating": complex, "integral": INT64, "indexing": INT64}

    def dtypes(self, *, device: DeviceLike = None, kind: str | tuple[str, ...] | None = None) -> dict[str, DType]:
        """The device's dtypes among the standard's, which leave out float16."""
        held = devices.device(device).info.dtypes - {np.dtype(np.float16)}
        return {d.name: d for d in DTYPES if d in held and (kind is None or np.isdtype(d, kind))}
