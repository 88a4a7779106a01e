"""Which code runs the matrix products and the sorts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from garray.backend import Launch, Routine
from garray_opencl._on_host import prepare_on_host

if TYPE_CHECKING:
    from garray_opencl._device import OpenCLDevice


def has_routine(device: OpenCLDevice, name: str, dtype: np.dtype[Any]) -> bool:
    if name == "matmul":
        return device.on_cpu and dtype.kind in "fc"
    return name in ("sort", "argsort") and device.on_cpu


def prepare_routine(device: OpenCLDevice, routine: Routine) -> Launch:
    return prepare_on_host(device.queue, routine)
