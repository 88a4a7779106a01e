"""The two places where the engine can work, and starting it there: the processor, and a device with its own memory."""

from __future__ import annotations

import _thread
import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from garray_run._conditions import SIGNALS, filtered

_NEVER = float("inf")
_COMPILERS = "cc", "gcc", "clang"
_SECOND = 1e9
_OWN_FRAMES = 1000


class Tier:
    """`threshold` is the saving, in nanoseconds, that makes a start worth while: it covers a first run's compiling."""

    def __init__(self, device: str | None, threshold: float) -> None:
        self.device, self.threshold = device, threshold
        self.is_named = False
        self.engine: Any = None
        self.latest: Any = None
        """The last engine that it had, which a profile reports."""
        self.why_not: str | None = None
        """Why it is not at work, once it has been tried."""

    @property
    def is_out(self) -> bool:
        return self.threshold == _NEVER

    def start(self) -> Any:
        """The engine, or None if it cannot start."""
        if self.engine is None:
            with importing():
                try:
                    self.claim()
                except Exception as error:
                    if self.is_named:
                        raise SystemExit(f"garray: {error}") from None
                    self.give_up(" ".join(str(error).split()), True)
        return self.engine

    def claim(self) -> None:
        with importing():
            self.engine = self.latest = importlib.import_module("garray._offload").start(self.device, tiers.is_single)

    def give_up(self, why: str, for_good: bool) -> None:
        self.why_not, self.threshold = why, _NEVER if for_good else max(8 * self.threshold, 4 * _SECOND)
        if for_good:
            self.engine = None


class Tiers:
    def __init__(self) -> None:
        self.cpu, self.gpu = Tier("cpu", 0.7 * _SECOND), Tier(None, 5 * _SECOND)
        self.is_single = False
        """Whether the engine computes in float32."""
        self.choose(os.environ.get("GARRAY_BACKEND", ""))

    def choose(self, name: str) -> None:
        """Work on this device alone, unless the name is empty or `auto`."""
        name = name.strip().lower()
        if name in ("cpu", "numpy"):
            self.cpu.device, self.cpu.is_named, self.gpu.threshold = name, True, _NEVER
        elif name not in ("", "auto"):
            self.gpu.device, self.gpu.is_named, self.gpu.threshold, self.cpu.threshold = name, True, _SECOND / 2, _NEVER

    def why_not(self) -> str:
        """Why the engine is not at work."""
        tried = self.gpu if self.gpu.is_named else self.cpu
        return f"the engine is off: {tried.why_not}" if tried.why_not else "too little work so far to start the engine"

    def check(self) -> None:
        """Raise unless the device that is named can start. That is slow, so `cpu` is trusted if it has a compiler."""
        if self.gpu.is_named:
            self.gpu.claim()
        elif self.cpu.is_named and self.cpu.device == "cpu" and not _has_compiler():
            self.cpu.claim()


def _has_compiler() -> bool:
    folders, names = os.environ.get("PATH", "").split(os.pathsep), os.environ.get("CC", "").split()[:1] or _COMPILERS
    return any(os.access(os.path.join(folder, name), os.X_OK) for folder in folders for name in names)


@contextmanager
def importing() -> Iterator[None]:
    """For garray's own imports and other deep work, in the middle of a program."""
    with deeper(), without_the_programs_modules(), _holding_signals(), filtered("ignore"):
        yield


@contextmanager
def deeper() -> Iterator[None]:
    """The program may be close to its limit on recursion."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + _OWN_FRAMES)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


@contextmanager
def without_the_programs_modules() -> Iterator[None]:
    """The program's `queue.py` or `platform.py` must not be taken for the standard library's."""
    path, standard = sys.path[:], os.path.dirname(os.__file__)
    sys.path.insert(0, standard)
    try:
        yield
    finally:
        sys.path[:] = path


@contextmanager
def _holding_signals() -> Iterator[None]:
    """What a handler raises must not be taken for garray's own failure, nor dropped in a weak reference's callback."""
    signal, received = importlib.import_module("signal"), []
    is_main = importlib.import_module("threading").main_thread().ident == _thread.get_ident()
    handlers = {
        number: signal.getsignal(number) for number in SIGNALS if is_main and callable(signal.getsignal(number))
    }
    for number in handlers:
        signal.signal(number, lambda *call: received.append(call))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number, frame in dict(received).items():
            handlers[number](number, frame)


tiers = Tiers()
