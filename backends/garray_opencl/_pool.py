"""A pool of OpenCL buffers with a cap, which pyopencl's own pool lacks."""

from __future__ import annotations

from collections import defaultdict, deque
from typing import Any
from weakref import ref

import pyopencl as cl


class Lease:
    """A buffer on loan. Work is queued in order, so it can be lent again as soon as this dies."""

    __slots__ = ("__weakref__", "memory")

    def __init__(self, memory: Any) -> None:
        self.memory = memory


class Pool:
    def __init__(self, queue: Any, cap: int) -> None:
        self._queue, self._cap = queue, cap
        self._largest = queue.device.max_mem_alloc_size
        self._loans: dict[ref[Lease], tuple[int, Any]] = {}
        self._returns: deque[ref[Lease]] = deque()
        self._free: defaultdict[int, list[Any]] = defaultdict(list)
        self._held = 0

    def allocate(self, nbytes: int) -> Lease:
        grain = 1 << max(4, nbytes.bit_length() - 4)  # eight sizes to each doubling
        size = min(-(-nbytes // grain) * grain, max(nbytes, self._largest))
        self._collect()
        if free := self._free.get(size):
            self._held -= size
            return self._lend(size, free.pop())
        if self._held > self._cap:
            self.clear()
        try:
            memory = new_buffer(self._queue, size)
        except MemoryError:
            if not self._held:
                raise
            self.clear()
            return self.allocate(nbytes)
        return self._lend(size, memory)

    def _lend(self, size: int, memory: Any) -> Lease:
        lease = Lease(memory)
        self._loans[ref(lease, self._returns.append)] = size, memory  # a `__del__` could swallow Ctrl-C
        return lease

    def held_bytes(self) -> int:
        return self._held + sum(self._loans.get(loan, (0,))[0] for loan in self._returns.copy())

    def clear(self) -> None:
        self._collect()
        self._free.clear()
        self._held = 0

    def _collect(self) -> None:
        while self._returns:
            size, memory = self._loans.pop(self._returns.popleft())
            self._free[size].append(memory)
            self._held += size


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
