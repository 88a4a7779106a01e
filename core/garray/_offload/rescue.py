"""After a device has failed, finish the pending work in NumPy, so that a failure costs only speed and the last bits."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from garray._record.tape import Tape
from garray._run.backlog import Backlog
from garray._run.entries import Storage
from garray._run.select import without_dead
from garray._runtime import devices
from garray._runtime.memory import Memory


def evacuated(tape: Tape, wanted: Iterable[Storage]) -> Backlog:
    """A backlog of the simulation's, on which the tape's entries have run. `wanted` are in its memory too."""
    tape.backlog.settle()
    claim = devices.device("numpy")._start()
    backlog = Backlog(claim)
    backlog.runner.memory = Memory(claim.device, claim.name, None)  # the user's limit is not NumPy's
    backlog.entries[:], touched = without_dead(tape.entries)
    tape.entries.clear()
    for storage in touched.union(wanted):
        _move(storage, tape, backlog)
    del touched
    while backlog.entries:  # one at a time, since the planner may be what failed
        if error := backlog.run_first():
            raise error
    return backlog


def _move(storage: Storage, tape: Tape, backlog: Backlog) -> None:
    if storage.span is not None:
        storage.buffer = backlog.claim.device.borrow(storage.span.start, len(storage.span), storage.buffer)
    elif storage.buffer is not None:
        data = np.empty(storage.nbytes, np.uint8)
        tape.device.download(storage.buffer, 0, data)
        storage.release()
        storage.initial = data
