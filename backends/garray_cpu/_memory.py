"""Buffers, which are NumPy arrays of bytes.

The system takes large blocks back when they are freed, and must clear every page again before the next use. So the
blocks that were lent most recently are remembered, up to a cap, and lent again once they are free.
"""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque
from weakref import ref

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

_BYTE = np.dtype(np.uint8)
_SMALLEST = 2**15
_PAGE = 4096
_LINE = 64


class Pool:
    def __init__(self, cap: int) -> None:
        self._cap = cap
        self._blocks: OrderedDict[int, tuple[memoryview, _Loan]] = OrderedDict()
        """By number, with the latest loan of each; the least recently lent first."""
        self._free: defaultdict[int, dict[int, None]] = defaultdict(dict)
        """By size, the numbers of the free blocks."""
        self._returns: deque[_Loan] = deque()
        self._remembered = self._made = 0

    def allocate(self, nbytes: int) -> Bytes:
        if nbytes < _SMALLEST:
            return np.empty(nbytes, _BYTE)
        grain = 1 << nbytes.bit_length() - 4  # eight sizes to each doubling
        size = -(-nbytes // grain) * grain
        if size > self._cap:
            return np.empty(nbytes, _BYTE)
        self._collect()
        if free := self._free[size]:
            number = free.popitem()[0]  # the last to be freed is the likeliest to be in the processor's cache
            block = self._blocks.pop(number)[0]
        else:
            number, block = self._new_block(size)
        # NumPy's views hold the nearest array that is over something else, so this one outlives all its views.
        buffer = np.frombuffer(block, _BYTE, nbytes)
        loan = _Loan(buffer, self._returns.append)  # a `__del__` could swallow Ctrl-C
        loan.number = number
        self._blocks[number] = block, loan
        return buffer

    def cached_bytes(self) -> int:
        return sum(len(block) for block, loan in list(self._blocks.values()) if loan() is None)

    def clear(self) -> None:
        self._collect()
        for free in self._free.values():
            while free:
                del self._blocks[free.popitem()[0]]
        self._remembered = sum(len(block) for block, _ in self._blocks.values())

    def _collect(self) -> None:
        while self._returns:
            number = self._returns.popleft().number
            if entry := self._blocks.get(number):
                self._free[len(entry[0])][number] = None

    def _new_block(self, size: int) -> tuple[int, memoryview]:
        while self._blocks and self._remembered + size > self._cap:
            number, (block, _) = next(iter(self._blocks.items()))
            self._free[len(block)].pop(number, None)
            del self._blocks[number]
            self._remembered -= len(block)
        memory = np.empty(size + _PAGE, _BYTE)
        self._made += 1
        self._remembered += size
        # Blocks start at different lines of a page, or a kernel's operands would all compete for one set of the cache.
        start = (self._made * 17 * _LINE - memory.ctypes.data) % _PAGE
        return self._made, memory.data[start : start + size]


class _Loan(ref[Bytes]):
    __slots__ = ("number",)
    number: int
