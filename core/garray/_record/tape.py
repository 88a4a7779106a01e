"""A device's tape: it takes entries, and lets one thread at a time run them. This is the hot path, and is compiled."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Protocol
from weakref import ref

import numpy as np
from numpy.typing import NDArray

from garray._record.cuts import Cuts
from garray._record.recipes import Recipe, Recipes
from garray._run.backlog import Backlog
from garray._run.entries import Entry, Storage, new_entry
from garray._run.faults import detached
from garray._run.interrupts import undisturbed
from garray._runtime.devices import Claim
from garray._runtime.site import Untraceable
from garray.backend import settings

_COMPILED = int(not __file__.endswith(".py"))


class Postponed(Protocol):
    def settle(self) -> object: ...


class Tape:
    """`lock` covers recording, planning and launching."""

    def __init__(self, claim: Claim, original: Tape | None = None) -> None:
        """With an `original`, this is a *draft* of that: it can record, but raises `Untraceable` if asked to run."""
        self.claim, self.name, self.device, self.lock = claim, claim.name, claim.device, claim.lock
        self.is_draft, self.memory = original is not None, claim.memory
        self.backlog: Backlog = Backlog(claim) if original is None else original.backlog
        self.recipes: Recipes = Recipes(self.require) if original is None else original.recipes
        self.entries: list[Entry] = self.backlog.entries if original is None else []
        self.faults, self.runner, self._alone = self.backlog.faults, self.backlog.runner, self.backlog.alone
        self.cuts = Cuts(self.backlog)
        self.host_fallbacks = 0
        self.postponed: list[ref[Postponed]] = []
        """Selections by a mask that a flush has to settle, oldest first."""
        self.upload_watchers: list[Callable[[Any], None]] = []
        """Each is called with every array that is given contents from the host."""
        self.watchers: list[Callable[[Tape, Entry], None]] = []
        self.recorders: list[Callable[[Entry], None]] = []
        """Each is called with every entry before it is recorded."""
        self.run_shared: Callable[[Entry], None] | None = None
        """Called with each entry that is recorded on memory that another library can see."""
        self.precision: int | None = None
        """Set for a tape of the accelerator's, which has its own default float and makes no trips to the host."""
        self.before_running: Callable[[], None] | None = None
        self._busy = int(not _COMPILED)
        """How many calls hold the lock for work of several steps. Interpreted, recording always takes the lock."""
        if not (settings().fusion or self.is_draft):
            self.watch(run_at_once)

    def require(self, dtypes: Iterable[np.dtype[Any]]) -> None:
        self.claim.require_process()
        for dtype in dtypes:
            if dtype not in self.device.info.dtypes:
                raise TypeError(
                    f"{self.name} ({self.device.info.name}) does not support {dtype}. "
                    "Convert the data to a dtype that it has, such as float32, or choose another device."
                )

    def atomically(self, function: Callable[..., Any], *args: Any) -> Any:
        """Call a function that records, so that no thread, finalizer or signal's handler comes between its steps."""
        return self._exclusively(function, args)

    def _exclusively(self, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        with self.lock:
            try:
                self._busy += _COMPILED
                return undisturbed(function, args)
            finally:
                self._busy -= _COMPILED

    # Recording

    def append(
        self, recipe: Recipe, storages: tuple[Storage, ...], offsets: tuple[int, ...], scalars: tuple[Any, ...]
    ) -> None:
        """Record an operation, unless it has no elements to work on."""
        if recipe.size != 0:
            self.add(new_entry(recipe, storages, offsets, scalars))
            self.cut_if_due()

    def add(self, entry: Entry) -> None:
        if not (self._busy or self.watchers or self.recorders or _is_shared(entry)):
            self._add(entry)  # compiled, this lets no other thread run, so it needs no lock
            return
        with self.lock:
            for recorder in self.recorders:
                recorder(entry)
            if self.backlog.running and not self.is_draft:
                self.backlog.pin(entry)
                self._add(entry)
            elif self.watchers or _is_shared(entry):
                self._exclusively(self._add_watched, (entry,))
            else:
                self._add(entry)

    def _add(self, entry: Entry) -> None:
        for place in range(entry.operation.outputs):
            storage = entry.storages[place]
            storage.known = None
            storage.writes += 1
        self.entries.append(entry)

    def _add_watched(self, entry: Entry) -> None:
        self._add(entry)
        if self.run_shared is not None and _is_shared(entry):
            self.run_shared(entry)
        for watcher in self.watchers[:]:
            watcher(self, entry)

    def watch(self, watcher: Callable[[Tape, Entry], None]) -> None:
        """Call `watcher` with each entry as it is recorded."""
        with self.lock:
            self.watchers.append(watcher)

    def unwatch(self, watcher: Callable[[Tape, Entry], None]) -> None:
        with self.lock:
            self.watchers.remove(watcher)

    # Running

    def _running(self, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        if self.is_draft:
            raise Untraceable
        if self.before_running is not None:
            self.before_running()
        return self._exclusively(self._alone, (function, args))

    def cut_if_due(self) -> None:
        if len(self.entries) > self.cuts.bound and not self.is_draft:
            with self.lock:
                if len(self.entries) > self.cuts.bound and not self.backlog.running and (count := self.cuts.due()):
                    self.cut(count)

    def cut(self, count: int = 0) -> None:
        """Run the first `count` entries, or all. Nobody asked for this, so a failure waits until its result is read."""
        self._running(self._cut, (count,))

    def _cut(self, count: int) -> None:
        self.backlog.drain("keep referenced", False, count)
        if self.cuts.is_still_long():
            self.backlog.drain("store referenced", True)
        self.cuts.restart()
        self.device.submit()

    def drain(self) -> Exception | None:
        """Start all pending work that is still referenced, and return the first failure."""
        return self._running(self._drain, ())

    def _drain(self) -> Exception | None:
        self.backlog.plans.planned_at_first_sight = 0
        error = self.backlog.drain("store referenced", False)
        self.cuts.restart()
        self.device.submit()
        return error

    def flush(self) -> None:
        with self.lock:
            while self.postponed:  # each leaves the list first, so that if it cannot be settled, that is raised once
                if (selected := self.postponed.pop(0)()) is not None:
                    selected.settle()
        if error := self.drain():
            raise detached(error)

    def synchronize(self) -> None:
        self.flush()
        self._running(self._wait, ())

    def _wait(self) -> None:
        self.device.synchronize()
        self.faults.raise_this_threads()

    def realize(self, storage: Storage) -> None:
        """Run what the storage depends on, so that its buffer holds its value."""
        self._running(self.backlog.realize, (storage,))

    def withdraw(self, entries: Iterable[Entry]) -> None:
        """Take entries off the tape, if they have not run."""
        self._running(self.backlog.remove, (set(entries),))

    def upload(self, storage: Storage, data: NDArray[np.uint8]) -> None:
        """Give a new storage its contents."""
        self.atomically(self._upload, storage, data)

    def _upload(self, storage: Storage, data: NDArray[np.uint8]) -> None:
        self.make_room_for(storage)
        assert storage.allocation is not None
        self.runner.upload(storage.allocation, data)

    def make_room_for(self, storage: Storage) -> None:
        """Allocate a new storage that a copy is about to fill. The caller holds the lock."""
        if self.is_draft or self.cuts.pins_too_much():
            self.cut()
        try:
            self.runner.provide(storage, None)
        except MemoryError:
            self.cut()  # pending entries may be all that holds some memory
            self.runner.provide(storage, None)
        storage.has_contents = True

    def download(self, storage: Storage, start: int, data: NDArray[np.uint8]) -> None:
        self._running(self.backlog.download, (storage, start, data))
        if not self.entries:
            self.cuts.restart()
        elif self.cuts.pins_too_much():
            self.cut()


def _is_shared(entry: Entry) -> bool:
    for storage in entry.storages:
        if storage.loan is not None and storage.is_lent():
            return True
    return False


def run_at_once(tape: Tape, entry: Entry) -> None:
    """The watcher that turns fusion off."""
    if error := tape.drain():
        raise detached(error)
