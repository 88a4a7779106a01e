"""Storages, and the accounts of the memory behind them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from weakref import ref

from garray.backend import Buffer, Device

if TYPE_CHECKING:
    from garray._record.tape import Tape

_GRAIN = 16


class Storage:
    """The bytes that an array and its views share. It has no buffer until a kernel or an upload needs one.

    The record path fills in the three slots itself, which is quicker than calling a constructor.
    """

    __slots__ = ("__dict__", "__weakref__", "nbytes", "owner", "tape")

    tape: Tape
    nbytes: int
    owner: Callable[[], object | None]
    """A weak reference to the first array, which every view keeps alive. The tape's own references do not count."""

    buffer: Buffer = None
    receipt: Receipt | None = None
    error: Exception | None = None
    """Why it has no value, if the work that was to make it failed."""
    loan: Callable[[], Any] = staticmethod(lambda: None)
    """A weak reference to what foreign code holds while it can see the memory; `span` then has the addresses."""
    span = range(0)
    lasting_loan: object = None

    def release(self) -> None:
        self.buffer = self.receipt = None

    def exchange(self, other: Storage) -> None:
        """Swap memory with a storage of the same size."""
        self.buffer, self.receipt, other.buffer, other.receipt = other.buffer, other.receipt, self.buffer, self.receipt

    def overlaps(self, other: Storage) -> bool:
        """Two storages can have bytes in common only if both are other libraries' memory."""
        if self is other or not (self.loan() and other.loan()):
            return self is other
        return self.tape is other.tape and self.span.start < other.span.stop and other.span.start < self.span.stop


class Receipt:
    """Stands for an allocation, which counts as freed when this dies.

    That may be on any thread at any time, so it only enqueues, and runs no Python code, which could swallow Ctrl-C.
    """

    __slots__ = ("__weakref__",)


class Memory:
    """Allocates for one device, within its limits. Used under the device's lock."""

    def __init__(self, device: Device, name: str, limit: int | None) -> None:
        self.device, self.name, self.limit = device, name, limit
        self.allocated = 0
        """All the bytes ever handed out."""
        self.peak = 0
        self._returned = 0
        self._sizes: dict[ref[Receipt], int] = {}
        self._freed: deque[ref[Receipt]] = deque()

    @property
    def in_use(self) -> int:
        while self._freed:
            self._returned += self._sizes.pop(self._freed.popleft())
        return self.allocated - self._returned

    def allocate(self, storage: Storage) -> None:
        device = self.device
        nbytes = (storage.nbytes + _GRAIN - 1) // _GRAIN * _GRAIN or _GRAIN
        total = self.in_use + nbytes
        if nbytes > device.info.max_allocation:
            raise self._refusal(nbytes, f"its largest allocation is {device.info.max_allocation:,} bytes")
        if self.limit is not None and total + device.cached_bytes() > self.limit:
            device.free_cache()
            if total > self.limit:
                raise self._refusal(nbytes, f"the memory limit is {self.limit:,} bytes")
        try:
            buffer = device.allocate(nbytes)
        except MemoryError:
            device.synchronize()
            device.free_cache()
            try:
                buffer = device.allocate(nbytes)
            except MemoryError as error:
                raise self._refusal(nbytes, "the device is out of memory") from error
        receipt = Receipt()
        self._sizes[ref(receipt, self._freed.append)] = nbytes
        self.allocated += nbytes
        storage.buffer, storage.receipt, storage.error = buffer, receipt, None
        if total > self.peak:
            self.peak = total

    def _refusal(self, nbytes: int, reason: str) -> MemoryError:
        return MemoryError(f"Cannot allocate {nbytes:,} bytes on {self.name} with {self.in_use:,} in use: {reason}.")
