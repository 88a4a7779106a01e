"""What a device whose memory is the host's has no need to write."""

from __future__ import annotations

from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from garray.backend import Buffer, Device


class HostMemory(Device):
    """Buffers are NumPy arrays of bytes."""

    def allocate(self, nbytes: int) -> Buffer:
        return np.empty(nbytes, np.uint8)

    def upload(self, buffer: Buffer, host: NDArray[np.uint8]) -> None:
        buffer[: host.size] = host

    def download(self, buffer: Buffer, start: int, host: NDArray[np.uint8]) -> None:
        host[:] = buffer[start : start + host.size]

    def synchronize(self) -> None:
        """Work is done when its launch returns."""

    def address(self, buffer: Buffer) -> int:
        return buffer.ctypes.data

    def dlpack_device(self) -> tuple[int, int]:
        return 1, 0

    def borrow(self, address: int, nbytes: int, owner: object) -> Buffer:
        interface = {"version": 3, "data": (address, False), "typestr": "|u1", "shape": (nbytes,)}
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))
