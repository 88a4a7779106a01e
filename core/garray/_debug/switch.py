"""Attach a watcher to every device, started now or later, for as long as anyone wants it."""

from __future__ import annotations

from collections.abc import Callable

from garray._array.array import garray
from garray._record.tape import Tape
from garray._record.tapes import configuring, on_start
from garray._run.entries import Entry


class Switch:
    def __init__(self, on_record: Callable[[Tape, Entry], None], on_upload: Callable[[garray], None]) -> None:
        self._on_record, self._on_upload = on_record, on_upload
        self._reasons: set[object] = set()

    def set(self, reason: object, on: bool) -> None:
        """Give or withdraw one reason to watch."""
        with configuring() as tapes:
            was_on = bool(self._reasons)
            (self._reasons.add if on else self._reasons.discard)(reason)
            if self._reasons and not was_on:
                on_start.append(self._attach)
                for tape in tapes:
                    self._attach(tape)
            elif was_on and not self._reasons:
                on_start.remove(self._attach)
                for tape in tapes:
                    tape.unwatch(self._on_record)
                    tape.upload_watchers.remove(self._on_upload)

    def _attach(self, tape: Tape) -> None:
        tape.watch(self._on_record)
        tape.upload_watchers.append(self._on_upload)
