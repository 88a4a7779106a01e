"""Staged uploads on a second queue."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from garray.backend import Buffer
from garray_codegen import StagedUploads
from garray_opencl._memory import new_buffer


class OpenCLUploads(StagedUploads):
    def __init__(self, compute: Any) -> None:
        super().__init__(compute.device.global_mem_size)
        self._compute, self._queue = compute, cl.CommandQueue(compute.context)

    def new_pinned(self, nbytes: int) -> NDArray[np.uint8]:
        # OpenCL has no word for pinned memory. This is the way to it that GPU drivers document.
        memory = new_buffer(self._queue, nbytes, cl.mem_flags.ALLOC_HOST_PTR)
        return cl.enqueue_map_buffer(self._queue, memory, cl.map_flags.WRITE, 0, (nbytes,), np.uint8)[0]

    def new_landing(self, nbytes: int) -> Any:
        return new_buffer(self._queue, nbytes)

    def send(self, landing: Any, pinned: NDArray[np.uint8]) -> Any:
        event = cl.enqueue_copy(self._queue, landing, pinned, is_blocking=False)
        self._queue.flush()
        return event

    def place(self, buffer: Buffer, start: int, landing: Any, nbytes: int, sent: Any) -> Any:
        event = cl.enqueue_copy(
            self._compute, buffer.memory, landing, byte_count=nbytes, dst_offset=start, wait_for=[sent]
        )
        self._compute.flush()
        return event

    def has_happened(self, event: Any) -> bool:
        return event.command_execution_status <= cl.command_execution_status.COMPLETE

    def wait(self, event: Any) -> None:
        event.wait()
