"""Settings that last for a `with` block, in its own thread or task."""

from __future__ import annotations

import sys
import threading
from contextvars import ContextVar
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")


def block_variable(name: str, default: T) -> ContextVar[T]:
    """A context variable that a new thread never inherits, as it would on a free-threaded Python 3.14."""
    if getattr(sys.flags, "thread_inherit_context", False):
        return cast("ContextVar[T]", _WithinThread(name, default))
    return ContextVar(name, default=default)


class _WithinThread(Generic[T]):
    """A value counts only in the thread that set it. Else a pool's workers would keep it for as long as they live."""

    def __init__(self, name: str, default: T) -> None:
        self._default = default
        self._variable: ContextVar[tuple[threading.Thread, T] | None] = ContextVar(name, default=None)

    def get(self) -> T:
        entry = self._variable.get()
        return entry[1] if entry and entry[0] is threading.current_thread() else self._default

    def set(self, value: T) -> Any:
        return self._variable.set((threading.current_thread(), value))

    def reset(self, token: Any) -> None:
        self._variable.reset(token)
