"""Sharing memory with other CUDA libraries, through CuPy. All but `is_on` need the device to be current."""

from __future__ import annotations

import ctypes
import math
import weakref
from collections.abc import Callable
from typing import Any

import cupy
import numpy as np
from cupy.cuda import runtime

from garray.backend import Buffer, Foreign, Tensor
from garray_cuda._uploads import event_on

_NO_ORDER, LEGACY_STREAM = -1, 1
_VERSIONED, _READ_ONLY = b"dltensor_versioned", 1
_capsule_is_valid = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _VersionedHeader(ctypes.Structure):
    """How DLPack's `DLManagedTensorVersioned` begins. CuPy ignores the flags."""

    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager_ctx", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
    )


class _Borrower:
    """When this dies, we have finished queueing work on some foreign memory."""


def lend(index: int, buffer: Buffer, offset: int, tensor: Tensor, keep: object) -> Any:
    itemsize = tensor.dtype.itemsize
    memory = cupy.cuda.UnownedMemory(buffer.ptr, buffer.mem.ptr + buffer.mem.size - buffer.ptr, keep, index)
    pointer = cupy.cuda.MemoryPointer(memory, offset * itemsize)
    return cupy.ndarray(tensor.shape, tensor.dtype, pointer, tuple(stride * itemsize for stride in tensor.strides))


def borrow(index: int, address: int, nbytes: int, owner: object, synchronize: Callable[[], None]) -> Buffer:
    """The owner's allocator knows nothing of our stream, so the owner is let go only once our work is done."""
    borrower = _Borrower()
    weakref.finalize(borrower, lambda held: synchronize(), owner).atexit = False
    return cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(address, nbytes, borrower, index), 0)


def order_before(stream: Any) -> None:
    if stream is not None and (not isinstance(stream, int) or stream < _NO_ORDER):
        raise ValueError(f"a CUDA stream for DLPack is -1, 1, 2 or a stream's address, not {stream!r}")
    if stream not in (None, _NO_ORDER, 0, LEGACY_STREAM):
        done = event_on(0)
        runtime.streamWaitEvent(stream, done.ptr)


def is_on(index: int, interface: dict[str, Any]) -> bool:
    """Whether a `__cuda_array_interface__` is of this device's memory. An empty array is anywhere."""
    return not all(interface["shape"]) or runtime.pointerGetAttributes(interface["data"][0]).device == index


def describe(interface: dict[str, Any], owner: object) -> Foreign:
    if interface.get("mask") is not None:
        raise TypeError("garray has no masked arrays, and will not drop a mask. Fill in the missing values first.")
    if interface.get("stream") not in (None, 0, LEGACY_STREAM):
        done = event_on(interface["stream"])
        runtime.streamWaitEvent(0, done.ptr)
    address, read_only = interface["data"]
    dtype, shape = np.dtype(interface["typestr"]), tuple(map(int, interface["shape"]))
    strides = interface.get("strides") or [dtype.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return Foreign(address or 0, dtype, shape, tuple(map(int, strides)), not read_only, owner)


def describe_dlpack(producer: Any) -> Foreign:
    try:
        capsule = producer.__dlpack__(stream=LEGACY_STREAM, max_version=(1, 0))
    except TypeError:  # the standard's way to meet a producer from before version 1
        capsule = producer.__dlpack__(stream=LEGACY_STREAM)
    read_only = _capsule_is_valid(capsule, _VERSIONED) and (
        _VersionedHeader.from_address(_capsule_pointer(capsule, _VERSIONED)).flags & _READ_ONLY
    )
    array = cupy.from_dlpack(capsule)
    return Foreign(array.data.ptr, array.dtype, array.shape, array.strides, not read_only, array)
