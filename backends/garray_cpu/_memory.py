"""Buffers, which are NumPy arrays of bytes.

The system takes large blocks back when they are freed, and must clear every page again before the next use. So those
come from a pool.
"""

from __future__ import annotations

import itertools

import numpy as np
from numpy.typing import NDArray

from garray.backend import Pool

Bytes = NDArray[np.uint8]

_BYTE = np.dtype(np.uint8)
_SMALLEST = 2**15
_PAGE = 4096
_LINE = 64
_serials = itertools.count(1)


class HostPool(Pool):
    def __init__(self, cap: int) -> None:
        super().__init__(_new_block, _lend, cap)

    def allocate(self, nbytes: int) -> Bytes:
        return np.empty(nbytes, _BYTE) if nbytes < _SMALLEST else Pool.allocate(self, nbytes)


def _new_block(size: int) -> memoryview:
    memory = np.empty(size + _PAGE, _BYTE)
    # Blocks start at different lines of a page, or a kernel's operands would all compete for one set of the cache.
    start = (next(_serials) * 17 * _LINE - memory.ctypes.data) % _PAGE
    return memory.data[start : start + size]


def _lend(block: memoryview, nbytes: int) -> Bytes:
    """A view's `base` is the nearest array that is not over another array, so this one outlives all its views."""
    return np.frombuffer(block, _BYTE, nbytes)
