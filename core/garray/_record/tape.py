"""A device's tape: the instructions that have been recorded and not yet run."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garray._plan.form import Limits
from garray._record.faults import Faults, detached
from garray._record.plans import Goal, Plans
from garray._record.program import Recipe
from garray._record.run import Run, Runner
from garray._record.select import Entry, split, without_dead
from garray._record.site import user_frame
from garray._record.storage import Memory, Storage
from garray.backend import BackendUnavailableError, Device, settings

SOFT_BOUND = 256
HARD_BOUND = 1024
_MAX_RECIPES = 4096
_MAX_PINNED_BYTES = 2**28


class Tape:
    """All that garray keeps for a started device. `lock` covers recording, planning and launching."""

    def __init__(self, device: Device, name: str) -> None:
        self.device, self.name = device, name
        self.lock = threading.RLock()
        self.entries: list[Entry] = []
        self.recipes: dict[Any, Recipe] = {}
        self.bound = SOFT_BOUND
        """Recording calls `overflow` when there are more entries than this. Zero while there are watchers."""
        self.memory = Memory(device, name, settings().memory_limit)
        self.faults = Faults(self.memory, self.lock)
        operands = min(Limits().operands, device.info.max_buffers - 1)  # one is for the fault flag
        limits = Limits(device.info.max_argument_bytes, device.info.max_row_length, operands=operands)
        self.plans = Plans(limits, self.faults.flag)
        self.runner = Runner(device, self.memory, self.faults)
        self.bytes_uploaded = self.bytes_downloaded = self.host_fallbacks = 0
        self.forked = False
        self.wrap_transfer: Callable[[str, Callable[..., None]], Callable[..., None]] | None = None
        self.on_forced_read: Callable[[], None] | None = None
        """These two are set by a profiler."""
        self.upload_watchers: list[Callable[[Storage], None]] = []
        self._watchers: list[Callable[[Tape, Entry], None]] = []
        self._cut_site: object = None
        self._allocated_at_last_look = 0
        self._unsettled: Run | None = None
        if not settings().fusion:
            self.watch(run_at_once)

    # Recording

    def remember(self, key: Hashable, recipe: Recipe) -> Recipe:
        """Cache a recipe, once the device is known to have its dtypes."""
        self.require(node.dtype for node in recipe.nodes)
        self.require(access.dtype for access in recipe.accesses)
        if len(self.recipes) >= _MAX_RECIPES:
            self.recipes.clear()
        self.recipes[key] = recipe
        return recipe

    def require(self, dtypes: Iterable[np.dtype[Any]]) -> None:
        self._require_process()
        for dtype in dtypes:
            if dtype not in self.device.info.dtypes:
                raise TypeError(
                    f"{self.name} ({self.device.info.name}) does not support {dtype}. "
                    "Convert the data to a dtype that it has, such as float32, or choose another device."
                )

    def append(self, entry: Entry) -> None:
        """Record an instruction, unless it has no elements to work on."""
        if entry[0].size:
            with self.lock:
                self.entries.append(entry)
                if len(self.entries) > self.bound:
                    self.overflow()

    def watch(self, watcher: Callable[[Tape, Entry], None], first: bool = False) -> None:
        """Call `watcher` with each entry as it is recorded. With none, recording pays nothing for the feature."""
        with self.lock:
            self._watchers.insert(0 if first else len(self._watchers), watcher)
            self.bound = 0

    def unwatch(self, watcher: Callable[[Tape, Entry], None]) -> None:
        with self.lock:
            self._watchers.remove(watcher)
            self.bound = 0 if self._watchers else SOFT_BOUND

    def overflow(self) -> None:
        """Called with the lock held. A loop is cut at the same place each time, so that it meets the same plan."""
        entry = self.entries[-1]
        for watcher in self._watchers[:]:
            watcher(self, entry)
        if len(self.entries) <= SOFT_BOUND:
            return
        frame = user_frame()
        site = frame.f_code, frame.f_lasti, entry[0].name
        if self._cut_site in (None, site) or len(self.entries) > HARD_BOUND:
            self._cut_site = site
            self.cut()

    # Running

    def cut(self) -> None:
        """Shorten the tape. Nobody asked for this, so a failure waits until its result is read."""
        self.drain("keep referenced")
        if len(self.entries) > SOFT_BOUND // 2:
            self.drain("store referenced")
        self.device.submit()

    def flush(self) -> None:
        """Start all pending work that is still referenced."""
        with self.lock:
            error = self.drain("store referenced")
            self.device.submit()
            if error:
                raise detached(error)

    def synchronize(self) -> None:
        with self.lock:
            self.flush()
            self.device.synchronize()
            if self.faults.armed:
                self.faults.raise_flagged()

    def realize(self, storage: Storage) -> None:
        """Run what the storage depends on, so that its buffer holds its value. The caller holds the lock."""
        if self._unsettled or self.forked:  # else `_settle` does nothing, and every read would pay for the call
            self._settle()
        try:
            run, rest = self.plans.bind_read(self.entries, storage)
            if run:
                if self.on_forced_read:
                    self.on_forced_read()
                self._run(run, rest)
        except Exception:
            self._isolate(storage)
        if storage.buffer is None:
            if storage.error:
                raise detached(storage.error)
            self.memory.allocate(storage)

    def drain(self, goal: Goal) -> Exception | None:
        """Run the whole tape, and return the first failure."""
        self._settle()
        if self.entries:
            try:
                self._run(self.plans.bind(self.entries[:], goal), [])
            except Exception:
                return self._isolate(goal)
        return None

    def withdraw(self, entries: Sequence[Entry]) -> None:
        """Take entries off the tape, if they have not run."""
        self._settle()
        self.entries = [pending for pending in self.entries if not any(pending is entry for entry in entries)]

    def _run(self, run: Run, rest: list[Entry] | None) -> None:
        """`rest`, if given, is what the tape becomes when all goes well."""
        self._unsettled = run
        self.runner.execute(run)
        if rest is not None and not run.plan.kept:
            self.entries, self._unsettled = rest, None
        else:
            self._settle()
            self.entries = without_dead(self.entries)[0]

    def _settle(self) -> None:
        """Take off the tape what the last run finished. That waits until now if an exception cut it short."""
        self._require_process()
        if self._unsettled:
            finished = self._unsettled.finished()
            self.entries = [entry for entry in self.entries if id(entry) not in finished]
            self._unsettled = None

    def _isolate(self, goal: Goal) -> Exception | None:
        """After a failure, make the referenced results one at a time, so that only the culprit is lost.

        If the culprit is the one storage that was asked for, it stays pending, and a later read tries again.
        """
        self._settle()
        todo = self.entries[:] if isinstance(goal, str) else split(self.entries, (goal,))[0]
        first_error = None
        for place, entry in enumerate(todo):
            outputs = entry[1][: entry[0].outputs]
            if all(storage.owner() is None for storage in outputs):
                continue
            aim: Goal = goal if isinstance(goal, str) or goal in outputs else "keep referenced"
            error = self._attempt(entry, aim)
            if error and (readers := [early for early in todo[:place] if not set(outputs).isdisjoint(early[1][1:])]):
                for reader in readers:  # the culprit may be one that only reads what this overwrites
                    if lost := self._attempt(reader, reader[1][0]):
                        self._abandon(reader, lost)
                        first_error = first_error or lost
                error = self._attempt(entry, aim)
            if error:
                if goal in outputs and entry is todo[-1]:
                    raise detached(error)
                self._abandon(entry, error)
                first_error = first_error or error
        self.entries = without_dead(self.entries)[0]
        return first_error

    def _attempt(self, entry: Entry, goal: Goal) -> Exception | None:
        """Run one entry, if it is still pending, with the earlier ones that it needs."""
        place = next((n for n, pending in enumerate(self.entries) if pending is entry), None)
        if place is not None:
            chosen, others = split(self.entries[: place + 1], entry[1][: entry[0].outputs])
            try:
                self._run(self.plans.bind(chosen, goal, without_dead(others + self.entries[place + 1 :])[1]), None)
            except Exception as error:
                self._settle()
                if any(pending is entry for pending in self.entries):  # else the failure came after it had run
                    return detached(error)
        return None

    def _abandon(self, entry: Entry, error: Exception) -> None:
        """Leave an entry's results with the error in place of a value.

        Earlier writes to them that are still pending go too, or they would bring back a stale value.
        """
        end = next(n for n, pending in enumerate(self.entries, 1) if pending is entry)
        lost, kept = set(entry[1][: entry[0].outputs]), []
        for pending in reversed(self.entries[:end]):
            outputs = pending[1][: pending[0].outputs]
            if lost.isdisjoint(outputs):
                kept.append(pending)
            else:
                lost.update(outputs)
        for storage in lost:
            storage.release()
            storage.error = error
        self.entries = kept[::-1] + self.entries[end:]

    # Transfers

    def upload(self, storage: Storage, host: NDArray[np.uint8]) -> None:
        """Give a new storage its contents."""
        with self.lock:
            self.make_room_for(storage)
            copy = self.wrap_transfer("upload", self.device.upload) if self.wrap_transfer else self.device.upload
            copy(storage.buffer, host)
            self.bytes_uploaded += host.size
            for watcher in self.upload_watchers[:]:
                watcher(storage)

    def make_room_for(self, storage: Storage) -> None:
        """Allocate a new storage that a copy is about to fill. The caller holds the lock."""
        self._limit_pinned_memory()
        try:
            self.memory.allocate(storage)
        except MemoryError:
            self.cut()  # pending instructions may be all that holds some memory
            self.memory.allocate(storage)

    def download(self, storage: Storage, start: int, host: NDArray[np.uint8]) -> None:
        with self.lock:
            self.realize(storage)
            copy = self.wrap_transfer("download", self.device.download) if self.wrap_transfer else self.device.download
            copy(storage.buffer, start, host)
            self.bytes_downloaded += host.size
            if self.faults.armed:
                self.faults.raise_flagged()
            if self.entries:
                self._limit_pinned_memory()

    def _limit_pinned_memory(self) -> None:
        """Cut the tape if it alone keeps much memory alive. That can only grow as fast as memory is allocated."""
        most = min(_MAX_PINNED_BYTES, (self.memory.limit or self.device.info.memory or 2**62) // 8)
        if self.memory.allocated - self._allocated_at_last_look > most:
            self._allocated_at_last_look = self.memory.allocated
            held = {storage for entry in self.entries for storage in entry[1] if storage.buffer is not None}
            if sum(storage.nbytes for storage in held if storage.owner() is None) > most:
                self.cut()

    def _require_process(self) -> None:
        if self.forked:
            raise BackendUnavailableError(
                f"{self.name} was used or listed before this process was forked, and its driver cannot survive that. "
                "Use the 'spawn' start method, as in multiprocessing.get_context('spawn')."
            )


def run_at_once(tape: Tape, entry: Entry) -> None:
    """The watcher that turns fusion off."""
    tape.flush()
