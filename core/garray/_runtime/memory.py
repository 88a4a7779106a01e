"""The accounts of a device's memory. This is the hot path, and is compiled."""

from __future__ import annotations

from weakref import ref

from garray.backend import Buffer, Device


class Allocation:
    """A buffer, which counts as freed when this dies.

    That may be on any thread at any time, so it only enqueues, and runs no Python code, which could swallow Ctrl-C.
    """

    __slots__ = ("__weakref__", "buffer", "nbytes")

    buffer: Buffer
    nbytes: int


class Memory:
    """Used under the device's lock."""

    def __init__(self, device: Device, name: str, limit: int | None) -> None:
        self.device, self.name, self.limit = device, name, limit
        self.allocated = 0
        """All the bytes ever handed out."""
        self.peak = 0
        self._returned = 0
        self._largest = device.info.max_allocation
        self._sizes: dict[ref[Allocation], int] = {}
        self._freed: list[ref[Allocation]] = []
        self._on_free = self._freed.append

    @property
    def in_use(self) -> int:
        return self._in_use()

    def _in_use(self) -> int:
        while self._freed:
            self._returned += self._sizes.pop(self._freed.pop())
        return self.allocated - self._returned

    def admit(self, nbytes: int) -> None:
        """Raise `MemoryError` unless the limit leaves room for so many more bytes, which count towards the peak."""
        total = self._in_use() + nbytes
        if self.limit is not None and total + self.device.cached_bytes() > self.limit:
            self.device.free_cache()
            if total > self.limit:
                raise self._refusal(nbytes, f"the memory limit is {self.limit:,} bytes")
        if total > self.peak:
            self.peak = total

    def allocate(self, nbytes: int) -> Allocation:
        nbytes = (nbytes + 15) & -16 or 16
        if nbytes > self._largest:
            raise self._refusal(nbytes, f"its largest allocation is {self._largest:,} bytes")
        peak = self.peak
        self.admit(nbytes)
        allocation = Allocation.__new__(Allocation)
        allocation.nbytes = nbytes
        try:
            allocation.buffer = self.device.allocate(nbytes)
        except MemoryError:
            self.device.synchronize()
            self.device.free_cache()
            try:
                allocation.buffer = self.device.allocate(nbytes)
            except MemoryError as error:
                self.peak = peak
                raise self._refusal(nbytes, "the device is out of memory") from error
        self._sizes[ref(allocation, self._on_free)] = nbytes
        self.allocated += nbytes
        return allocation

    def _refusal(self, nbytes: int, reason: str) -> MemoryError:
        return MemoryError(f"Cannot allocate {nbytes:,} bytes on {self.name} with {self.in_use:,} in use: {reason}.")
