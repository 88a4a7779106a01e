"""The tapes of all the devices that have been started. This is the hot path, and is compiled."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from garray._record.tape import Tape
from garray._runtime import devices
from garray._runtime.devices import Device
from garray._runtime.site import Untraceable, draft
from garray.backend import settings

_tapes: dict[str, Tape] = {}
before_start: list[Callable[[], None]] = []
on_start: list[Callable[[Tape], None]] = []
"""Each gets a new tape before anything is recorded on it."""
own_tapes: list[Tape] = []
_own: ContextVar[Tape | None] = ContextVar("garray_own_tape", default=None)


def own_tape(device: Device, precision: int) -> Tape:
    """A second tape for a device, on which all new arrays of the present context are made. Only `stats` sees it."""
    tape = Tape(device._start())
    tape.precision, tape.backlog.recovers = precision, False
    own_tapes.append(tape)
    _own.set(tape)
    return tape


def precision() -> int:
    """The bits of the default float."""
    tape = _own.get() if own_tapes else None
    return settings().precision if tape is None else tape.precision or 64


def tape_of(device: str | Device | None) -> Tape:
    """The tape for a `device=` argument. This is what claims a device."""
    tape = (_own.get() if own_tapes else None) or _shared_tape(device)
    if (drafted := draft.get()) is not None and drafted.backlog is not tape.backlog:
        raise Untraceable
    return drafted or tape


def _shared_tape(device: str | Device | None) -> Tape:
    chosen = devices.device(device)
    claim = chosen._claim or chosen._start()
    tape = _tapes.get(claim.name)
    if tape is None or tape.claim is not claim:
        with devices.lock:
            for prepare in before_start:
                prepare()
            tape = _tapes.get(claim.name)
            if tape is None or tape.claim is not claim:
                tape = Tape(claim)
                for configure in on_start:
                    configure(tape)
                _tapes[claim.name] = tape
    return tape


def tapes(device: str | Device | None = None) -> list[Tape]:
    """The tape of one device, or of all, leaving out any that has not been started."""
    chosen = list(_tapes.values()) if device is None else [_tapes.get(str(devices.device(device)))]
    return [tape for tape in chosen if tape is not None and not tape.claim.forked]


@contextlib.contextmanager
def configuring() -> Iterator[list[Tape]]:
    """The tapes so far. None is made during the block, so what it adds to `on_start` reaches all the others."""
    with devices.lock:
        yield list(_tapes.values())


def flush() -> None:
    """Start all pending work whose results are still referenced, and return without waiting for it."""
    for tape in [*_tapes.values()]:
        if not tape.claim.forked:
            tape.flush()


def synchronize() -> None:
    """`flush`, and wait until every device has finished."""
    for tape in tapes():
        tape.synchronize()


def free_cache() -> None:
    """Give the memory that is cached for reuse back to the drivers."""
    for tape in tapes():
        tape.atomically(tape.device.free_cache)


def _after_fork() -> None:
    for tape in _tapes.values():
        if tape.claim.forked:
            tape.recipes.clear()  # so that recording takes the slow path, which raises


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
