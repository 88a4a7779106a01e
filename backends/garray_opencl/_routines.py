"""Which code runs the matrix products and the sorts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from garray.backend import Launch, Routine
from garray_codegen._sort import prepare_sort
from garray_opencl._matmul import prepare_matmul
from garray_opencl._on_host import prepare_on_host

if TYPE_CHECKING:
    from garray_opencl._device import OpenCLDevice


def has_routine(device: OpenCLDevice, name: str, dtype: np.dtype[Any]) -> bool:
    if name == "matmul":
        return dtype.char in "fdFD"
    return name in ("sort", "argsort") and (device.on_cpu or dtype.kind != "c")


def prepare_routine(device: OpenCLDevice, routine: Routine) -> Launch:
    if device.on_cpu:
        return prepare_on_host(device.queue, routine)
    if routine.name != "matmul":
        return prepare_sort(device, routine.inputs[0], places=routine.name == "argsort")
    return prepare_matmul(device, *routine.outputs, *routine.inputs)
