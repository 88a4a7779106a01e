"""What the namespace says about itself: the Array API's inspection, and the names that it lacks."""

from __future__ import annotations

import importlib
import sys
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


AT_FIRST_USE = {
    "random": "garray.random",
    **dict.fromkeys(("kernel", "atomic_add"), "garray._kernels.call"),
    **dict.fromkeys(("profile", "Profile"), "garray._runtime.profile"),
}
"""Names whose modules are slow to import, and that many programs never use."""


def names() -> list[str]:
    """The module's `__dir__`."""
    return sorted({*vars(sys.modules["garray"]), *AT_FIRST_USE})


def missing_attribute(name: str) -> Any:
    """The module's `__getattr__`."""
    if name in AT_FIRST_USE:
        module = importlib.import_module(AT_FIRST_USE[name])
        return module if name == "random" else getattr(module, name)
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("garray")  # slow to import
    if name == "testing":  # only on demand, since it imports unittest
        return importlib.import_module("garray.testing")
    message = f"module 'garray' has no attribute {name!r}"
    if name in np.__all__:
        message = (
            f"garray does not have NumPy's {name!r}. Use numpy.{name} on the host: "
            "garray.asnumpy(x) brings an array there, and garray.asarray(result) brings one back."
        )
    raise AttributeError(message, name=name)
