"""Storages that foreign code can see. Work that touches one runs as it is recorded."""

from __future__ import annotations

import contextlib
import functools
from collections import deque
from weakref import ref

import numpy as np

from garray._array.array import garray
from garray._array.copies import copy_recipe
from garray._record.layout import new_layout
from garray._record.tape import Tape
from garray._run.entries import Entry, Storage, new_entry, new_storage
from garray._run.select import without_dead

CPU, CUDA, EXTENSION, CUDA_MANAGED = 1, 2, 12, 13
"""DLPack's device types."""
ON_HOST = (CPU, 3, 11)
"""Those of the host's memory: plain, pinned by CUDA, and pinned by ROCm."""


class Loan:
    """A storage is shared for as long as this lives."""

    __slots__ = ("__weakref__",)


class Loans:
    """One device's shared storages. Used under its lock."""

    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self._owners: dict[ref[Loan], ref[garray]] = {}
        self._ended: deque[ref[Loan]] = deque()
        tape.run_shared = self._run_now

    def share(self, x: garray, span: range, for_good: bool = False) -> Loan:
        """Stop deferring work on a storage that has its value. `span` is the addresses of the bytes that it may use."""
        self._forget_ended()
        storage = x._storage
        loan = storage.loan and storage.loan()
        if loan is None:
            self._run_readers(storage)
            loan = Loan()
            storage.span, storage.loan = span, ref(loan, self._ended.append)
            storage.known = None
            self._owners[storage.loan] = ref(x if x._base is None else x._base)
        if for_good:
            storage.lasting_loan = loan
        return loan

    def holder(self, span: range) -> garray | None:
        """The array whose shared storage covers these addresses, if there is one."""
        self._forget_ended()
        for weak in self._owners.values():
            owner = weak()
            lent = None if owner is None else owner._storage.span
            if lent is not None and lent.start <= span.start and span.stop <= lent.stop:
                return owner
        return None

    def publish(self) -> None:
        """Let foreign code see the queued work. The host has no stream on which to wait its turn."""
        device = self._tape.device
        if is_host_memory(self._tape):
            device.synchronize()
        else:
            device.submit()

    def _forget_ended(self) -> None:
        while self._ended:
            del self._owners[self._ended.popleft()]

    def _run_readers(self, storage: Storage) -> None:
        """Make the pending results that come from the storage, since they must not see a foreign write."""
        tape = self._tape
        derived, results = {storage}, []
        for entry in tape.entries:
            if not derived.isdisjoint(entry.storages):
                for output in entry.outputs:
                    if not output.is_referenced():
                        derived.add(output)
                    else:
                        results.append(output)
        for result in results:
            with contextlib.suppress(Exception):  # a failure belongs to its result, and the drain leaves it there
                tape.realize(result)
        if storage in without_dead(tape.entries)[1]:
            tape.drain()

    def _run_now(self, entry: Entry) -> None:
        tape, added = self._tape, self._without_overlap(entry)
        try:
            tape.entries[-1:] = added
            for output in entry.outputs:
                tape.realize(output)
                if output.is_lent():  # the other library would not ask
                    tape.faults.require_sound(output)
        except BaseException:
            tape.withdraw(added)  # it raises on its own line, and must not run later
            raise
        finally:
            self.publish()

    def _without_overlap(self, entry: Entry) -> list[Entry]:
        """The entry, after copies of any other storages that overlap an output: the planner knows of no such thing."""
        copies: dict[Storage, Storage] = {}
        entries: list[Entry] = []
        for source in entry.inputs:
            if source not in entry.outputs and source not in copies and any(map(source.overlaps, entry.outputs)):
                layout = new_layout((source.nbytes,), np.dtype(np.uint8))
                copies[source] = new_storage(self._tape, layout.nbytes)
                entries.append(new_entry(copy_recipe(self._tape, layout), (copies[source], source), (0, 0), ()))
        if not copies:
            return [entry]
        storages = tuple([copies.get(storage, storage) for storage in entry.storages])
        return [*entries, new_entry(entry.operation, storages, entry.offsets, entry.scalars)]


@functools.cache
def loans_of(tape: Tape) -> Loans:
    return Loans(tape)


def is_host_memory(tape: Tape) -> bool:
    return tape.device.dlpack_device() == (CPU, 0)
