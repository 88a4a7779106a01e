"""The simulated device. Its buffers are arrays of bytes."""

from __future__ import annotations

from typing import Any

import numpy as np

from garray.backend import DeviceInfo, Geometry, Kernel, Launch, Routine
from garray_numpy._host import HostMemory
from garray_numpy._interpreter import Interpreter
from garray_numpy._routines import has_routine, prepare_routine


class NumpyDevice(HostMemory):
    info = DeviceInfo(
        name="simulation",
        driver=f"NumPy {np.__version__}",
        priority=10,
        max_row_length=2**15,
        survives_fork=True,
        simulated=True,
    )

    def prepare(self, kernel: Kernel, geometry: Geometry) -> Launch:
        return Interpreter(kernel, geometry).launch

    def has_routine(self, name: str, dtype: np.dtype[Any]) -> bool:
        return has_routine(name)

    def prepare_routine(self, routine: Routine) -> Launch:
        return prepare_routine(routine)
