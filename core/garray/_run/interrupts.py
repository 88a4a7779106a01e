"""Keep the program's own code from running in the middle of the engine's: finalizers, and handlers of signals.

This is the hot path, and is compiled. `signal` wraps `_signal` in enum conversions that cost more than a launch.
"""

from __future__ import annotations

import ctypes
import gc
import os
import threading
from _signal import SIGINT, default_int_handler, getsignal, signal, valid_signals  # type: ignore[import-not-found]
from collections.abc import Callable
from threading import get_ident
from typing import Any

_SIGNALS = sorted(valid_signals())
_sigaction = ctypes.PyDLL(None).sigaction if os.name == "posix" else None
_Action = ctypes.c_uint64 * 32
"""Room for any system's `struct sigaction`."""


class Hold:
    """Signals that are being put off. Only the main thread ever runs a handler, so only it holds any."""

    def __init__(self) -> None:
        self.held: dict[int, tuple[Any, Any]] = {}
        """Each signal's Python handler, and what the system calls for it."""
        self.waiting: dict[int, Any] = {}
        """The signals that came meanwhile, with their frames."""
        self.active = False
        self.main = threading.main_thread().ident
        self._handlers: list[Any] = []
        self._custom: list[int] = []

    def custom_handlers(self) -> None:
        """Hold every signal whose handler could call garray."""
        handlers = [getsignal(number) for number in _SIGNALS]
        if handlers != self._handlers:
            self._custom = [n for n, h in zip(_SIGNALS, handlers) if callable(h) and h is not default_int_handler]
            self._handlers = handlers
        for number in self._custom:
            self._put_off(number)

    def ctrl_c(self) -> None:
        """Hold Ctrl-C too, for a launch and its commit that have to be one step."""
        if SIGINT not in self.held and get_ident() == self.main and callable(getsignal(SIGINT)):
            self._put_off(SIGINT)

    def let_ctrl_c_through(self) -> None:
        """Called between steps. Python's own handler only raises, so it need not wait for the rest."""
        if SIGINT in self.waiting and get_ident() == self.main and self.held[SIGINT][0] is default_int_handler:
            del self.waiting[SIGINT]
            raise KeyboardInterrupt

    def release(self) -> None:
        """Put the handlers back, and call those whose signals came. It can be called again if it is interrupted."""
        for number in sorted(self.held, key=SIGINT.__eq__):
            _swap(number, self.held[number][0], self.held[number][1])
            del self.held[number]
        while self.waiting:
            number, frame = self.waiting.popitem()
            try:
                if callable(handler := getsignal(number)):
                    handler(number, frame)
            finally:
                self.release()

    def _put_off(self, number: int) -> None:
        action = _Action()
        if _sigaction is not None:
            _sigaction(number, None, action)
        self.held[number] = getsignal(number), action
        _swap(number, self.waiting.__setitem__, action)


def _swap(number: int, handler: Any, action: Any) -> None:
    """Python puts its own C handler in with each Python one, so a C library's, and any flags, have to be put back."""
    try:
        signal(number, handler)
    finally:
        if _sigaction is not None:
            _sigaction(number, action, None)


hold = _hold = Hold()  # the second name is typed for Cython, and hidden from other modules


def undisturbed(function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    """Call a function with the collector paused, and with signals' handlers put off until it returns."""
    collecting, holding = gc.isenabled(), get_ident() == _hold.main and not _hold.active
    try:
        try:
            gc.disable()
            if holding:
                _hold.active = True
                _hold.custom_handlers()
            return function(*args)
        finally:
            _resume(collecting, holding)
    except BaseException:
        _resume(collecting, holding)  # Ctrl-C may have come in the first attempt
        raise


def _resume(collecting: bool, holding: bool) -> None:
    if collecting:
        gc.enable()
    if holding:
        _hold.active = False
        if _hold.held or _hold.waiting:
            _hold.release()


def _after_fork() -> None:
    _hold.main = get_ident()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
