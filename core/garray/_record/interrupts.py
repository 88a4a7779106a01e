"""Put off Ctrl-C while a launch and its commit have to be one step."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` wraps it in enum conversions that cost more than a launch
import threading
from typing import Any, Protocol


class Holder(Protocol):
    held: Any


waiting: list[tuple[Any, ...]] = []
"""The interrupts that came while the handler was held."""


def _note_interrupt(*signal_and_frame: Any) -> None:
    waiting.append(signal_and_frame)


def hold(holder: Holder) -> None:
    """Only the main thread ever runs a signal's handler."""
    if threading.current_thread() is threading.main_thread() and callable(handler := _signal.getsignal(_signal.SIGINT)):
        holder.held = handler
        _signal.signal(_signal.SIGINT, _note_interrupt)


def deliver(holder: Holder) -> None:
    handler = holder.held
    _signal.signal(_signal.SIGINT, handler)
    holder.held = None
    if waiting:
        signal_and_frame = waiting[-1]
        waiting.clear()
        handler(*signal_and_frame)
