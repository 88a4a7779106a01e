"""The simulated device. Its buffers are arrays of bytes."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garray.backend import Buffer, Device, DeviceInfo, Geometry, Kernel, Launch, Routine
from garray_numpy._interpreter import Interpreter
from garray_numpy._routines import has_routine, prepare_routine


class NumpyDevice(Device):
    info = DeviceInfo(
        name="simulation",
        driver=f"NumPy {np.__version__}",
        priority=10,
        max_row_length=2**15,
        survives_fork=True,
        simulated=True,
    )

    def allocate(self, nbytes: int) -> Buffer:
        return np.empty(nbytes, np.uint8)

    def upload(self, buffer: Buffer, host: NDArray[np.uint8]) -> None:
        buffer[: host.size] = host

    def download(self, buffer: Buffer, start: int, host: NDArray[np.uint8]) -> None:
        host[:] = buffer[start : start + host.size]

    def synchronize(self) -> None:
        """Work is done when its launch returns."""

    def prepare(self, kernel: Kernel, geometry: Geometry) -> Launch:
        return Interpreter(kernel, geometry).launch

    def has_routine(self, name: str, dtype: np.dtype[Any]) -> bool:
        return has_routine(name)

    def prepare_routine(self, routine: Routine) -> Launch:
        return prepare_routine(routine)

    def address(self, buffer: Buffer) -> int:
        return buffer.ctypes.data

    def dlpack_device(self) -> tuple[int, int]:
        return 1, 0

    def borrow(self, address: int, nbytes: int, owner: object) -> Buffer:
        interface = {"version": 3, "data": (address, False), "typestr": "|u1", "shape": (nbytes,)}
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))
