"""The one field of a DLPack capsule that its maker cannot fill in for us."""

from __future__ import annotations

import ctypes
from typing import Any

_VERSIONED = b"dltensor_versioned"
_FLAGS_AT = 8 + 2 * ctypes.sizeof(ctypes.c_void_p)
"""`DLManagedTensorVersioned` begins with its version, its context and its deleter."""
_IS_COPIED = 2
_is_valid = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(("PyCapsule_IsValid", ctypes.pythonapi))
_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def marked_as_copy(capsule: Any) -> Any:
    """Tell the consumer that the memory is its alone. Capsules from before DLPack 1 have no flags."""
    if _is_valid(capsule, _VERSIONED):
        ctypes.c_uint64.from_address(_pointer(capsule, _VERSIONED) + _FLAGS_AT).value |= _IS_COPIED
    return capsule
