"""Compilations in the background. They are given up at exit, and a `fork` first waits for those in threads."""

from __future__ import annotations

import atexit
import contextlib
import os
import threading
from collections.abc import Callable
from typing import Protocol

from garray.backend import CompilationError, LruCache

_MOST_AT_ONCE = min(8, os.cpu_count() or 1)
_MOST_KEPT = 1024
_SECONDS_BETWEEN_LOOKS = 0.002


class Compilation(Protocol):
    """A compilation that has begun."""

    def wait(self, seconds: float | None) -> bool:
        """Whether it has ended within this time."""

    def result(self) -> bytes:
        """The binary, once the compilation has ended. Raises `CompilationError` if it failed."""

    def cancel(self) -> None:
        """End it as soon as is safe, and leave nothing behind."""


class InThread:
    """A compilation by a library in this process."""

    def __init__(self, compile: Callable[[str], bytes], source: str) -> None:
        self._binary: bytes | None = None
        self._ended = threading.Event()  # before Python 3.13, Ctrl-C in `join` makes a live thread seem dead
        self._thread = threading.Thread(target=self._run, args=(compile, source), name="garray-compiler", daemon=True)
        self._thread.start()

    def _run(self, compile: Callable[[str], bytes], source: str) -> None:
        try:
            with contextlib.suppress(Exception):  # it recurs in the thread that needs the binary
                self._binary = compile(source)
        finally:
            self._ended.set()

    def wait(self, seconds: float | None) -> bool:
        if ended := self._ended.wait(seconds):
            self._thread.join()
        return ended

    def result(self) -> bytes:
        if self._binary is None:
            raise CompilationError("the compiler failed")
        return self._binary

    def cancel(self) -> None:
        """A library cannot be stopped, and may crash if the process unloads it meanwhile."""
        self.wait(None)


class Background:
    """One device's compilations, by source. No thread tends the queue: it moves whenever the device asks about it."""

    def __init__(self, start: Callable[[str], Compilation], save: Callable[[str, bytes], None]) -> None:
        self._start, self._save = start, save
        self._queued: dict[str, None] = {}
        self._running: dict[str, Compilation] = {}
        self._binaries: LruCache[str, bytes] = LruCache(_MOST_KEPT)

    def __contains__(self, source: str) -> bool:
        return source in self._binaries or source in self._running or source in self._queued

    def begin(self, source: str) -> bool:
        """Queue a source, and return whether there was room for it."""
        if len(self._queued) >= _MOST_KEPT:
            return False
        self._queued[source] = None
        self._advance()
        return True

    def is_under_way(self, source: str) -> bool:
        self._advance()
        return source in self._running or source in self._queued

    def take(self, source: str) -> bytes | None:
        """Wait for a binary. There is none if its compilation failed, or was never begun."""
        if source in self._queued:
            self._queued = {source: None} | self._queued
        while self.is_under_way(source):
            awaited = self._running.get(source) or next(iter(self._running.values()))
            awaited.wait(_SECONDS_BETWEEN_LOOKS if self._queued else None)
        return self._binaries.pop(source)

    def _advance(self) -> None:
        self._collect()
        while self._queued and len(self._running) < _MOST_AT_ONCE:
            source = next(iter(self._queued))
            del self._queued[source]
            _busy.add(self)
            with contextlib.suppress(CompilationError, RuntimeError):  # Python starts no thread as it shuts down
                self._running[source] = self._start(source)
        if not self._running:
            _busy.discard(self)

    def _collect(self) -> None:
        for source in [source for source, compilation in self._running.items() if compilation.wait(0)]:
            with contextlib.suppress(CompilationError):
                self._save(source, self._binaries.put(source, self._running.pop(source).result()))


_busy: set[Background] = set()


def _before_fork() -> None:
    for background in [*_busy]:
        for compilation in [*background._running.values()]:
            if isinstance(compilation, InThread):
                compilation.wait(None)


def _in_child() -> None:
    """The compilations that were under way at the fork belong to the parent."""
    while _busy:
        background = _busy.pop()
        background._queued.clear()
        background._running.clear()


@atexit.register
def _at_exit() -> None:
    """What has ended is saved for the next process, and the rest is given up."""
    while _busy:
        background = _busy.pop()
        background._queued.clear()
        background._collect()
        while background._running:
            background._running.popitem()[1].cancel()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
