"""DLPack's kind of tensor for OpenCL, in which `data` is a `cl_mem`.

NumPy makes and consumes the capsules, since their destructors must be C. It takes the handle for an address, which
it never follows; only the device and the offset are set here.
"""

from __future__ import annotations

import ctypes
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyopencl as cl

from garray.backend import Tensor

CPU, OPENCL = 1, 4
_VERSIONED, _VERSIONED_HEADER_BYTES = b"dltensor_versioned", 32
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint32),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    )


def _tensor_in(capsule: Any) -> _DLTensor:
    name = _capsule_name(capsule)
    if name not in (_VERSIONED, b"dltensor"):
        raise BufferError("this is not an unused DLPack capsule")
    return _DLTensor.from_address(_capsule_pointer(capsule, name) + _VERSIONED_HEADER_BYTES * (name == _VERSIONED))


def exported(index: int, memory: Any, offset: int, tensor: Tensor, keep: object, max_version: Any) -> Any:
    itemsize = tensor.dtype.itemsize
    interface = {
        "version": 3,
        "data": (memory.int_ptr, False),
        "typestr": tensor.dtype.str,
        "shape": tensor.shape,
        "strides": tuple(stride * itemsize for stride in tensor.strides),
    }
    capsule = np.asarray(SimpleNamespace(__array_interface__=interface, keep=keep)).__dlpack__(max_version=max_version)
    fields = _tensor_in(capsule)
    fields.data, fields.byte_offset = memory.int_ptr, offset * itemsize
    fields.device_type, fields.device_id = OPENCL, index
    return capsule


class _Capsule:
    def __init__(self, capsule: Any) -> None:
        self._capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self._capsule


class Imported:
    """A producer's tensor, under the names that a `pyopencl.array.Array` has."""

    def __init__(self, producer: Any) -> None:
        try:
            capsule = producer.__dlpack__(max_version=(1, 0))
        except TypeError:  # the standard's way to meet a producer from before version 1
            capsule = producer.__dlpack__()
        fields = _tensor_in(capsule)
        if fields.device_type != OPENCL:
            raise BufferError(f"the producer exported DLPack device type {fields.device_type}, not OpenCL")
        self.base_data = cl.Buffer.from_int_ptr(fields.data) if fields.data else None
        self.offset = fields.byte_offset
        fields.device_type, fields.device_id = CPU, 0
        self._outline = outline = np.from_dlpack(_Capsule(capsule))
        self.dtype, self.shape, self.strides = outline.dtype, outline.shape, outline.strides
        self.writeable = outline.flags.writeable
