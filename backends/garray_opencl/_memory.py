"""OpenCL buffers, from a pool with a cap, which pyopencl's own pool lacks."""

from __future__ import annotations

import functools
from typing import Any

import pyopencl as cl

from garray.backend import Pool


class Lease:
    """A buffer on loan. Work is queued in order, so it can be lent again as soon as this dies."""

    __slots__ = ("__weakref__", "memory")

    def __init__(self, memory: Any, nbytes: int = 0) -> None:
        """`Pool` passes `nbytes`, which is not needed."""
        self.memory = memory


def buffer_pool(queue: Any) -> Pool:
    """It keeps up to half of the device's memory, counting buffers that are in use."""
    device = queue.device
    return Pool(functools.partial(new_buffer, queue), Lease, device.global_mem_size // 2, device.max_mem_alloc_size)


def new_buffer(queue: Any, size: int, flags: int = 0) -> Any:
    try:
        memory = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE | flags, size)
        # Drivers allocate at first use. Use it now, so that a failure is raised for the array that it belongs to.
        if not flags & cl.mem_flags.ALLOC_HOST_PTR:
            cl.enqueue_migrate_mem_objects(queue, [memory], cl.mem_migration_flags.CONTENT_UNDEFINED)
    except cl.Error as error:
        if error.code not in _OUT_OF_MEMORY:
            raise
        raise MemoryError(str(error)) from error
    return memory


_OUT_OF_MEMORY = (
    cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE,
    cl.status_code.OUT_OF_RESOURCES,
    cl.status_code.OUT_OF_HOST_MEMORY,
    cl.status_code.INVALID_BUFFER_SIZE,
)
