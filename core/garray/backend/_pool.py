"""A pool of memory, for devices on which allocating is slow."""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable
from typing import Any
from weakref import ref

from garray.backend._device import Buffer


class _Loan(ref[Any]):
    """A weak reference to a buffer, which knows the block that the buffer lies in."""

    __slots__ = ("block",)
    block: _Block
    """Unset if Ctrl-C came as the loan was made. Its block is then not lent again."""


class _Block:
    __slots__ = ("memory", "size")

    def __init__(self, memory: Any, size: int) -> None:
        self.memory, self.size = memory, size


class Pool:
    """Lends blocks of memory as buffers, and lends a block again once its buffer has died.

    `new_block(size)` takes memory from the driver, or raises `MemoryError`. `lend(block, nbytes)` makes a new buffer
    that holds the block and can be weakly referred to. Sizes are rounded up by at most an eighth, and not beyond
    `largest`. The pool keeps only the most recently lent `cap` bytes, free or not; an older block dies with its buffer.
    """

    def __init__(
        self, new_block: Callable[[int], Any], lend: Callable[[Any, int], Buffer], cap: int, largest: int = 2**62
    ) -> None:
        self._new_block, self._lend, self._cap, self._largest = new_block, lend, cap, largest
        self._loans: OrderedDict[_Block, _Loan] = OrderedDict()
        """Each block that the pool keeps, with its latest loan. The least recently lent is first."""
        self._kept_bytes = 0
        self._free: defaultdict[int, dict[_Block, None]] = defaultdict(dict)
        """By size, in the order in which they were freed."""
        self._ended: deque[_Loan] = deque()
        """A buffer may die in any thread and at any line, so its loan waits here until the next call."""

    def allocate(self, nbytes: int) -> Buffer:
        """As `Device.allocate`."""
        grain = 1 << nbytes.bit_length() - 4  # eight sizes to each doubling
        size = -(-nbytes // grain) * grain
        if size > self._largest:
            size = max(nbytes, self._largest)
        if self._ended:
            self._collect()
        if free := self._free[size]:
            block = free.popitem()[0]  # the last to be freed is the likeliest to be in a cache
            self._loans.move_to_end(block)
        elif size > self._cap:
            return self._lend(self._from_driver(nbytes), nbytes)
        else:
            self._shrink_to(self._cap - size)
            block = _Block(self._from_driver(size), size)
            self._kept_bytes += size
        buffer = self._lend(block.memory, nbytes)
        loan = _Loan(buffer, self._ended.append)  # a `__del__` could swallow Ctrl-C
        loan.block = block
        self._loans[block] = loan
        return buffer

    def cached_bytes(self) -> int:
        """As `Device.cached_bytes`."""
        return sum(loan.block.size for loan in list(self._loans.values()) if loan() is None)

    def clear(self) -> None:
        """Drop the free blocks."""
        self._collect()
        self._free.clear()
        for loan in list(self._loans.values()):
            if loan() is None:
                del self._loans[loan.block]
        self._kept_bytes = sum(block.size for block in self._loans)

    def _collect(self) -> None:
        while self._ended:
            block: Any = getattr(self._ended.popleft(), "block", None)
            if block in self._loans:
                self._free[block.size][block] = None

    def _shrink_to(self, nbytes: int) -> None:
        while self._loans and self._kept_bytes > nbytes:
            block = next(iter(self._loans))
            self._free[block.size].pop(block, None)
            del self._loans[block]
            self._kept_bytes -= block.size

    def _from_driver(self, size: int) -> Any:
        try:
            return self._new_block(size)
        except MemoryError:
            if not self.cached_bytes():
                raise
        self.clear()
        return self._new_block(size)
