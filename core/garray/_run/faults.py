"""Errors that are raised later than they happen.

One that only the device can see, such as an index out of range, is flagged there and raised at the next read.
"""

from __future__ import annotations

import traceback
from contextlib import AbstractContextManager

import numpy as np

from garray._run.entries import Block
from garray._runtime.memory import Memory
from garray._runtime.site import user_line
from garray.backend import CompilationError

_MAX_CODES = 4096


def detached(error: Exception) -> Exception:
    """A copy of an error, to keep or to raise again. A traceback would pin the arrays of every frame that it passed."""
    copy = type(error).__new__(type(error), *error.args)
    copy.args = error.args
    vars(copy).update(vars(error))
    if error.__traceback__ and not isinstance(error, MemoryError | CompilationError) and not hasattr(copy, "__notes__"):
        copy.add_note("First raised at:\n" + "".join(traceback.format_tb(error.__traceback__)))
    return copy


class Faults:
    """One device's flag, and the meanings of the codes that kernels write to it."""

    def __init__(self, memory: Memory, lock: AbstractContextManager[object]) -> None:
        self.memory, self._lock = memory, lock
        self.flag = Block(4)
        self.armed = False
        """Whether a kernel with a check has been launched since the flag was last read."""
        self._codes: dict[tuple[type[Exception], str, str], int] = {}
        self._meanings: list[tuple[type[Exception], str, str]] = []
        """For each code, from 1: the error, its message and its line."""

    def code(self, kind: type[Exception], message: str, line: str = "") -> int:
        """The code for this error at `line`, or the user's present one.

        A message begins with its operation. What follows a colon is detail, which is lost when the table is full.
        """
        key = kind, message, line or user_line()
        if code := self._codes.get(key):
            return code
        with self._lock:
            if len(self._codes) >= _MAX_CODES:
                key = kind, f"{message.partition(':')[0]}: a value is out of range", ""
            if key not in self._codes:
                self._meanings.append(key)
                self._codes[key] = self._meanings.index(key) + 1
            return self._codes[key]

    def again(self, code: int) -> int:
        """The code for the same error at the user's present line."""
        kind, message, _ = self._meanings[code - 1]
        return self.code(kind, message)

    def arm(self) -> None:
        if self.flag.buffer is None:
            self.flag_from_host(0)
        self.armed = True

    def flag_from_host(self, code: int) -> None:
        fresh = self.memory.allocate(4)
        self.memory.device.upload(fresh.buffer, np.array([code], np.int32).view(np.uint8))
        self.flag.buffer = fresh.buffer  # without its allocation: users' accounts leave the flag out
        self.armed = True

    def raise_flagged(self) -> None:
        code = np.empty(1, np.int32)
        self.memory.device.download(self.flag.buffer, 0, code.view(np.uint8))
        self.armed = False
        if code[0]:
            self.flag.release()
            kind, message, line = self._meanings[code[0] - 1]
            raise kind(f"{message} (at {line})" if line else message)
