"""Large uploads that proceed while kernels run.

A new array's buffer may still be in use by queued kernels, whose array has since died, so only the compute queue
may write it. Each piece therefore goes from the caller to pinned memory, from there to a landing buffer on a queue of
its own, and last, in its turn on the compute queue, to its place. That copy within the device costs next to nothing.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garray.backend import Buffer, settings

_PIECE = 2**23
_PINNED_PIECES = 4
_MOST_LANDING_BYTES = 2**30


@dataclass
class _Slot:
    memory: Any
    event: Any = None
    """The last copy that uses the memory. Once this event has happened, the memory is free."""


class StagedUploads(ABC):
    """A driver supplies the memory, the two copies and their events."""

    SMALLEST = 2**20
    """Below this a plain copy is quicker."""

    def __init__(self, device_memory: int) -> None:
        self._most_landings = min(_MOST_LANDING_BYTES, (settings().memory_limit or device_memory) // 8) // _PIECE
        self._pinned: deque[_Slot] = deque()
        self._landings: deque[_Slot] = deque()

    @abstractmethod
    def new_pinned(self, nbytes: int) -> NDArray[np.uint8]:
        """Page-locked host memory, or `MemoryError`."""

    @abstractmethod
    def new_landing(self, nbytes: int) -> Any:
        """Device memory that no queued work uses, or `MemoryError`."""

    @abstractmethod
    def send(self, landing: Any, pinned: NDArray[np.uint8]) -> Any:
        """Start a copy on the upload queue, and return its event."""

    @abstractmethod
    def place(self, buffer: Buffer, start: int, landing: Any, nbytes: int, sent: Any) -> Any:
        """Queue a copy on the compute queue, to follow the event `sent`, and return its event."""

    @abstractmethod
    def has_happened(self, event: Any) -> bool:
        """Whether the event's copy is done. It must not wait."""

    @abstractmethod
    def wait(self, event: Any) -> None:
        """Wait until the event's copy is done."""

    def upload(self, buffer: Buffer, host: NDArray[np.uint8]) -> bool:
        """As `Device.upload`. False if there is no memory to stage it in; then the caller makes a plain copy."""
        for start in range(0, host.size, _PIECE):
            piece = host[start : start + _PIECE]
            landing = self._free_slot(self._landings, self._most_landings, self.new_landing)
            pinned = landing and self._free_slot(self._pinned, _PINNED_PIECES, self.new_pinned)
            if landing is None or pinned is None:
                return False
            staged = pinned.memory[: piece.size]
            staged[:] = piece
            pinned.event = self.send(landing.memory, staged)
            landing.event = self.place(buffer, start, landing.memory, piece.size, pinned.event)
        return True

    def held_bytes(self) -> int:
        """The device memory that it keeps, for `Device.cached_bytes`."""
        return len(self._landings) * _PIECE

    def clear(self) -> None:
        """Wait for its copies, and give up its memory."""
        for slots in (self._landings, self._pinned):
            for slot in slots:
                if slot.event is not None:
                    self.wait(slot.event)
            slots.clear()

    def _free_slot(self, slots: deque[_Slot], most: int, make: Any) -> _Slot | None:
        """The oldest slot if it is free, else a new one if there is room, else the oldest once it is free."""
        if len(slots) < most and (not slots or (slots[0].event is not None and not self.has_happened(slots[0].event))):
            try:
                slots.append(_Slot(make(_PIECE)))
            except MemoryError:
                pass
            else:
                return slots[-1]
        if not slots:
            return None
        if slots[0].event is not None:
            self.wait(slots[0].event)
        slots.rotate(-1)
        return slots[-1]
