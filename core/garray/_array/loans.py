"""Storages that foreign code can see. Work that touches one runs as it is recorded."""

from __future__ import annotations

import contextlib
import functools
from collections import deque
from weakref import ref

import numpy as np
from numpy.typing import NDArray

from garray._array.array import garray
from garray._array.copies import copy_as, copy_recipe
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


class Mirror(Loan):
    """A storage's bytes on the host, for a library that must write to them but cannot see the device's memory.

    The host's bytes are the true ones. They are uploaded before each use of the storage, and downloaded after each
    write to it. The storage holds its mirror until the first use after the last `borrower` has died.
    """

    __slots__ = ("borrower", "data")

    def __init__(self, data: NDArray[np.uint8]) -> None:
        self.data = data
        self.borrower: ref[Loan] | None = None

    def is_borrowed(self) -> bool:
        return self.borrower is not None and self.borrower() is not None


class Loans:
    """One device's shared storages. Used under its lock."""

    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self._owners: dict[ref[Loan], ref[garray]] = {}
        self._ended: deque[ref[Loan]] = deque()
        tape.run_shared = self._run_now

    def share(self, x: garray, span: range, for_good: bool = False) -> Loan:
        """Stop deferring work on a storage that has its value. `span` is the addresses of the bytes that it may use."""
        storage = x._storage
        catch_up(x)
        if type(storage.lasting_loan) is Mirror:
            raise BufferError("A library on the host may still write to this array, so share a copy of it.")
        loan = (storage.loan and storage.loan()) or self._begin(x, Loan(), span)
        if for_good:
            storage.lasting_loan = loan
        return loan

    def mirror(self, x: garray) -> tuple[int, object]:
        """The address of the first element in a `Mirror` of the storage, and what the borrower must hold."""
        storage = x._storage
        mirror = storage.lasting_loan
        if type(mirror) is not Mirror:
            if storage.is_lent():
                raise BufferError("Another library shares this array on the device, so give the host a copy of it.")
            mirror = Mirror(np.empty(storage.nbytes, np.uint8))
            self._tape.realize(storage)
            self._tape.download(storage, 0, mirror.data)
            storage.lasting_loan = self._begin(x, mirror, range(0))
        borrower = (mirror.borrower and mirror.borrower()) or Loan()
        mirror.borrower = ref(borrower)
        return mirror.data.ctypes.data + x._offset * x.itemsize, (borrower, mirror.data)

    def _begin(self, x: garray, loan: Loan, span: range) -> Loan:
        self._forget_ended()
        storage = x._storage
        self._run_readers(storage)
        storage.span, storage.loan = span, ref(loan, self._ended.append)
        storage.known = None
        self._owners[storage.loan] = ref(x if x._base is None else x._base)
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
        mirrors = {each: each.lasting_loan for each in entry.storages if type(each.lasting_loan) is Mirror}
        ending = [storage for storage, mirror in mirrors.items() if not mirror.is_borrowed()]
        tape, added = self._tape, [*map(self._refill, mirrors, mirrors.values()), *self._without_overlap(entry)]
        try:
            tape.entries[-1:] = added
            for storage in mirrors:
                tape.realize(storage)
            for storage in ending:
                storage.lasting_loan = storage.loan = None
                del mirrors[storage]
            for output in entry.outputs:
                tape.realize(output)
                if output in mirrors:
                    tape.download(output, 0, mirrors[output].data)
                if output.is_lent():  # the other library would not ask
                    tape.faults.require_sound(output)
        except BaseException:
            tape.withdraw(added)  # it raises on its own line, and must not run later
            raise
        finally:
            self.publish()

    def _refill(self, storage: Storage, mirror: Mirror) -> Entry:
        source = new_storage(self._tape, storage.nbytes)
        source.initial, source.has_contents = mirror.data, True
        return self._copy(storage, source)

    def _copy(self, target: Storage, source: Storage) -> Entry:
        layout = new_layout((source.nbytes,), np.dtype(np.uint8))
        return new_entry(copy_recipe(self._tape, layout), (target, source), (0, 0), ())

    def _without_overlap(self, entry: Entry) -> list[Entry]:
        """The entry, after copies of any other storages that overlap an output: the planner knows of no such thing."""
        copies: dict[Storage, Storage] = {}
        entries: list[Entry] = []
        for source in entry.inputs:
            if source not in entry.outputs and source not in copies and any(map(source.overlaps, entry.outputs)):
                copies[source] = new_storage(self._tape, source.nbytes)
                entries.append(self._copy(copies[source], source))
        if not copies:
            return [entry]
        storages = tuple([copies.get(storage, storage) for storage in entry.storages])
        return [*entries, new_entry(entry.operation, storages, entry.offsets, entry.scalars)]


@functools.cache
def loans_of(tape: Tape) -> Loans:
    return Loans(tape)


def catch_up(x: garray) -> None:
    """For code that reads a buffer without recording anything: bring in what the host has written to a `Mirror`."""
    if x.size and type(x._storage.lasting_loan) is Mirror:
        copy_as(x._view((), ()))


def is_host_memory(tape: Tape) -> bool:
    return tape.device.dlpack_device() == (CPU, 0)
