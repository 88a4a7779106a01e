"""Errors that only the device can see, such as an index out of range: flagged there, raised at the next read."""

from __future__ import annotations

import numpy as np

from garray._record.site import user_line
from garray._record.storage import Memory, Storage

_MAX_CODES = 4096
_CLEAR = np.zeros(4, np.uint8)


class Faults:
    """One device's flag, and the meanings of the codes that kernels write to it."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.flag = Storage()
        self.flag.nbytes = 4
        self.armed = False
        """Whether a kernel with a check has been launched since the flag was last read."""
        self._codes: dict[tuple[type[Exception], str], int] = {}

    def code(self, kind: type[Exception], message: str) -> int:
        """The code for this error at the user's present line. When the table is full, new lines go unnamed."""
        if len(self._codes) < _MAX_CODES:
            message += f" (at {user_line()})"
        return self._codes.setdefault((kind, message), len(self._codes) + 1)

    def arm(self) -> None:
        if self.flag.buffer is None:
            fresh = Storage()
            fresh.nbytes = 4
            self.memory.allocate(fresh)
            self.memory.device.upload(fresh.buffer, _CLEAR)
            self.flag.buffer = fresh.buffer  # without its receipt: users' accounts leave the flag out
        self.armed = True

    def raise_flagged(self) -> None:
        code = np.empty(1, np.int32)
        self.memory.device.download(self.flag.buffer, 0, code.view(np.uint8))
        self.armed = False
        if code[0]:
            self.flag.release()
            kind, message = list(self._codes)[code[0] - 1]
            raise kind(message)
