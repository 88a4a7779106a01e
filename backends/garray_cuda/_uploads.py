"""Staged uploads on a stream that does not wait for the default one. Call with the device current."""

from __future__ import annotations

from typing import Any

import cupy
import numpy as np
from cupy.cuda import runtime
from numpy.typing import NDArray

from garray.backend import Buffer
from garray_codegen import StagedUploads

_OUT_OF_MEMORY = 2
"""cudaErrorMemoryAllocation"""


class CudaUploads(StagedUploads):
    def __init__(self, device_memory: int) -> None:
        super().__init__(device_memory)
        self._stream = cupy.cuda.Stream(non_blocking=True)

    def new_pinned(self, nbytes: int) -> NDArray[np.uint8]:
        memory = _allocated(cupy.cuda.PinnedMemory, nbytes)
        return np.frombuffer(cupy.cuda.PinnedMemoryPointer(memory, 0), np.uint8, nbytes)

    def new_landing(self, nbytes: int) -> Any:
        return _allocated(cupy.cuda.Memory, nbytes)

    def send(self, landing: Any, pinned: NDArray[np.uint8]) -> Any:
        runtime.memcpyAsync(landing.ptr, pinned.ctypes.data, pinned.size, runtime.memcpyHostToDevice, self._stream.ptr)
        return event_on(self._stream.ptr)

    def place(self, buffer: Buffer, start: int, landing: Any, nbytes: int, sent: Any) -> Any:
        runtime.streamWaitEvent(0, sent.ptr)
        runtime.memcpyAsync(buffer.ptr + start, landing.ptr, nbytes, runtime.memcpyDeviceToDevice, 0)
        return event_on(0)

    def has_happened(self, event: Any) -> bool:
        return event.done

    def wait(self, event: Any) -> None:
        event.synchronize()


def event_on(stream: int) -> Any:
    """An event that happens when the work now on a stream is done."""
    event = cupy.cuda.Event(disable_timing=True)
    runtime.eventRecord(event.ptr, stream)
    return event


def _allocated(kind: Any, nbytes: int) -> Any:
    try:
        return kind(nbytes)
    except runtime.CUDARuntimeError as error:
        if error.status != _OUT_OF_MEMORY:
            raise
        raise MemoryError(str(error)) from error
