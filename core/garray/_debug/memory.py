"""Limit device memory, and find the lines that hold it."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from garray._debug.switch import Switch
from garray._plan.form import Limits
from garray._record.tape import Tape
from garray._record.tapes import configuring, on_start, tapes
from garray._run.entries import Entry, Storage
from garray._runtime.devices import Device
from garray._runtime.site import user_line

_limit: int | None = None
_origins: defaultdict[str, WeakKeyDictionary[Storage, str]] = defaultdict(WeakKeyDictionary)
"""For each device, the line that made each storage. Used under that device's lock."""


class MemoryHolder(NamedTuple):
    """The live arrays that one line of the program made."""

    line: str
    """As `path:number`."""
    nbytes: int
    arrays: int
    pending_bytes: int
    """The part of `nbytes` that belongs to results not yet computed, and so is not allocated."""


def set_memory_limit(nbytes: float | None) -> None:
    """Let garray hold at most this much on each device, cache included; None lifts the limit.

    Overrides `GARRAY_MEMORY_LIMIT`.
    """
    global _limit
    if nbytes is not None and not nbytes >= 0:
        raise ValueError(f"the memory limit must be a number of bytes or None, not {nbytes!r}")
    with configuring() as started:
        _limit = None if nbytes is None or math.isinf(nbytes) else int(nbytes)
        if _apply_limit not in on_start:
            on_start.append(_apply_limit)
        for tape in started:
            _apply_limit(tape)


def _apply_limit(tape: Tape) -> None:
    with tape.lock:
        tape.memory.limit = _limit
        plans = tape.backlog.plans
        plans.set_limits(replace(plans.limits, live_bytes=Limits.of(tape.device.info, _limit).live_bytes))


def track_memory(on: bool = True) -> None:
    """Note which line makes each array from now on, for `memory_holders`; or stop. Fusion is unchanged."""
    _switch.set("tracking", on)


def memory_holders(device: str | Device | None = None) -> list[MemoryHolder]:
    """The lines that made the live arrays while `track_memory` was on, largest first. Runs nothing."""
    held: defaultdict[str, list[tuple[int, bool]]] = defaultdict(list)
    for tape in tapes(device):
        with tape.lock:
            for storage, line in _origins[tape.name].items():
                if storage.buffer is not None or (storage.is_referenced() and storage.error is None):
                    held[line].append((storage.nbytes, storage.buffer is None))
    holders = [
        MemoryHolder(line, sum(n for n, _ in sizes), len(sizes), sum(n for n, pending in sizes if pending))
        for line, sizes in held.items()
    ]
    return sorted(holders, key=lambda holder: (-holder.nbytes, holder.line))


def _note_entry(tape: Tape, entry: Entry) -> None:
    for storage in entry.outputs:
        if storage.buffer is None:
            _note(storage)


def _note(storage: Storage) -> None:
    _origins[storage.tape.name].setdefault(storage, user_line())


_switch = Switch(_note_entry, lambda array: _note(array._storage))
