"""Sharing memory with `pyopencl.array`, and with the host where the device's memory is the host's.

A buffer's address is the real one in the second case. Otherwise it is made up from the buffer's handle.
"""

from __future__ import annotations

import sys
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyopencl as cl

from garray.backend import Foreign, Tensor
from garray_opencl._dlpack import Imported
from garray_opencl._memory import Lease

_HANDLE_SHIFT = 64
_contexts: set[Any] = set()


class Borrowed(Lease):
    """Foreign memory, which never joins the pool."""

    __slots__ = ("owner",)

    def __init__(self, memory: Any, owner: object) -> None:
        super().__init__(memory)
        self.owner = owner


class Sharing:
    def __init__(self, queue: Any, host_memory: bool) -> None:
        self._queue, self._host_memory = queue, host_memory
        _contexts.add(queue.context)

    def address(self, memory: Any) -> int:
        if self._host_memory:
            mapped, _ = cl.enqueue_map_buffer(self._queue, memory, cl.map_flags.READ, 0, (1,), np.uint8)
            address = mapped.ctypes.data
            mapped.base.release(self._queue)
            return address
        parent = memory.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT)
        return ((parent or memory).int_ptr << _HANDLE_SHIFT) + memory.get_info(cl.mem_info.OFFSET)

    def lend(self, lease: Lease, offset: int, tensor: Tensor, keep: object) -> Any:
        from pyopencl.array import Array  # slow to import

        # Views of the array hold only its buffer object, so that is what holds the loan.
        memory = cl.Buffer.from_int_ptr(lease.memory.int_ptr)
        memory.keep = keep
        itemsize = tensor.dtype.itemsize
        strides = tuple(stride * itemsize for stride in tensor.strides)
        return Array(self._queue, tensor.shape, tensor.dtype, data=memory, offset=offset * itemsize, strides=strides)

    def describe(self, array: Any) -> Foreign | None:
        module = sys.modules.get("pyopencl.array")
        if module is None or not isinstance(array, module.Array):
            return None
        if array.context not in _contexts:
            raise ValueError(
                "This pyopencl array belongs to a context that is not garray's. "
                "Make it on garray.as_native(x).queue, or copy it with array.get()."
            )
        if array.context != self._queue.context:
            return None
        if array.size and not isinstance(array.base_data, cl.MemoryObjectHolder):
            raise TypeError("garray cannot view shared virtual memory; copy the array with array.get()")
        array.finish()
        if array.queue is not None and array.queue != self._queue:
            array.queue.finish()
        address = self.address(array.base_data) + array.offset if array.size else 0
        return Foreign(address, array.dtype, array.shape, array.strides, True, array)

    def describe_dlpack(self, producer: Any) -> Foreign:
        tensor = Imported(producer)
        if tensor.base_data is not None and tensor.base_data.context != self._queue.context:
            raise BufferError("this tensor belongs to another OpenCL context; make it on garray.as_native(x).queue")
        address = 0 if tensor.base_data is None else self.address(tensor.base_data) + tensor.offset
        return Foreign(address, tensor.dtype, tensor.shape, tensor.strides, tensor.writeable, tensor)

    def borrow(self, address: int, nbytes: int, owner: Any) -> Borrowed:
        if self._host_memory:
            interface = {"version": 3, "data": (address, False), "typestr": "|u1", "shape": (nbytes,)}
            host = np.asarray(SimpleNamespace(__array_interface__=interface))
            flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
            return Borrowed(cl.Buffer(self._queue.context, flags, hostbuf=host), owner)
        memory = owner.base_data.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT) or owner.base_data
        return Borrowed(memory, owner)
