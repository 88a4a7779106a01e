"""Facts about objects, and most about an `ndarray`, which the hooks and the engine need at each operation.

Where there is a compiler, `_native.pyx` takes this module's place, and reads them through Python's and NumPy's headers.
"""

from __future__ import annotations

from collections.abc import Hashable
from sys import getrefcount
from threading import get_ident
from typing import Any

id_of, references_to, thread_id = id, getrefcount, get_ident


def instance_of(base: Any, kind: type) -> Any:
    """A bare instance of a subclass, whose own `__new__` is passed over."""
    return base.__new__(kind)


def size_of(array: Any) -> int:
    return array.size


def rank_of(array: Any) -> int:
    return array.ndim


def length_of(array: Any, axis: int) -> int:
    return array.shape[axis]


def itemsize_of(array: Any) -> int:
    return array.itemsize


def kind_of(array: Any) -> int:
    """The code of the dtype's kind."""
    return ord(array.dtype.kind)


def has_objects(array: Any) -> bool:
    return array.dtype.hasobject


def is_writeable(array: Any) -> bool:
    return array.flags.writeable


def owns_data(array: Any) -> bool:
    return array.flags.owndata


def base_of(array: Any) -> Any:
    return array.base


def address_of(array: Any) -> int:
    return array.ctypes.data


def walk_of(array: Any) -> Hashable:
    """Equal for arrays of numbers with the same shape, strides and dtype."""
    return array.shape, array.strides, array.dtype
