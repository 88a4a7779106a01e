"""Memory, transfers and routines for a device whose memory is the host's."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garray.backend import Buffer, Device, Job, Routine
from garray_numpy._routines import ROUTINES, numpy_routine


class HostDevice(Device):
    """Buffers are NumPy arrays of bytes, and every routine is NumPy's. A subclass sets `info`, and has `prepare`.

    If it comes before another kind of device among the bases, as in `class Mine(HostDevice, CompiledDevice)`, then the
    routines that the other has are left to it.
    """

    def allocate(self, nbytes: int) -> Buffer:
        return np.empty(nbytes, np.uint8)

    def upload(self, buffer: Buffer, host: NDArray[np.uint8]) -> None:
        buffer[: host.size] = host

    def download(self, buffer: Buffer, start: int, host: NDArray[np.uint8]) -> None:
        host[:] = buffer[start : start + host.size]

    def synchronize(self) -> None:
        """Work is done when its launch returns."""

    def has_routine(self, name: str, dtype: np.dtype[Any]) -> bool:
        return name in ROUTINES or super().has_routine(name, dtype)

    def prepare_routine(self, routine: Routine, aligned: bool) -> Job:
        if routine.name not in ROUTINES or super().has_routine(routine.name, routine.inputs[0].dtype):
            return super().prepare_routine(routine, aligned)
        return numpy_routine(routine, self.admit)

    def address(self, buffer: Buffer) -> int:
        return buffer.ctypes.data

    def dlpack_device(self) -> tuple[int, int]:
        return 1, 0

    def borrow(self, address: int, nbytes: int, owner: object) -> Buffer:
        interface = {"version": 3, "data": (address, False), "typestr": "|u1", "shape": (nbytes,)}
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))
