"""A device's tape: it takes instructions, and says when they have to run. This is the hot path, and is compiled."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import count
from typing import Any, Protocol
from weakref import ref

import numpy as np
from numpy.typing import NDArray

from garray._record import host
from garray._record.layout import new_layout
from garray._record.program import fill_recipe
from garray._record.recipes import Recipe, Recipes
from garray._run.backlog import Backlog
from garray._run.entries import Block, Token
from garray._run.faults import detached
from garray._run.interrupts import undisturbed
from garray._runtime.devices import Claim
from garray._runtime.site import user_frame
from garray.backend import settings

_COMPILED = int(not __file__.endswith(".py"))
FIRST_LOOK = 48
SOFT_BOUND = 256
_PATIENCE = 4
"""The hard bound is this many times the one in force."""
_DRIFTING = 5
_MAX_CUT_SITES = 256
_MAX_PINNED_BYTES = 2**28
_searches = count(1)


class Storage(Block):
    """A block on a tape, with what the host knows of it."""

    __slots__ = ("is_number", "known", "lasting_loan", "recorded", "tape", "writes")

    tape: Tape
    known: Any
    """Its present contents, as a NumPy array or scalar, if the host has them."""
    is_number: bool
    """Whether it was made of Python numbers alone, and so promotes as the NumPy scalar `known` does."""
    recorded: bool
    """Whether the device has been promised what is known, which then cannot be changed in place."""
    writes: int
    lasting_loan: object

    def overlaps(self, other: Storage) -> bool:
        """Two storages can have bytes in common only if both are other libraries' memory."""
        if self is other or not (self.is_lent() and other.is_lent()):
            return self is other
        assert self.span is not None
        assert other.span is not None
        return self.tape is other.tape and self.span.start < other.span.stop and other.span.start < self.span.stop


def new_storage(tape: Tape, nbytes: int) -> Storage:
    """Quicker than a constructor."""
    storage = Storage.__new__(Storage)
    storage.tape, storage.nbytes, storage.token = tape, nbytes, Token.__new__(Token)
    if not _COMPILED:  # where fields start as these
        storage.buffer = storage.allocation = storage.error = storage.initial = storage.loan = storage.span = None
        storage.known = storage.lasting_loan = storage.doubt = None
        storage.has_contents = storage.is_number = storage.recorded = storage.was_kept = False
        storage.run = storage.writes = 0
    return storage


Entry = tuple[Recipe, tuple[Storage, ...], tuple[int, ...], tuple[Any, ...]]


class Postponed(Protocol):
    def settle(self) -> object: ...


class Tape:
    """`lock` covers recording, planning and launching."""

    def __init__(self, claim: Claim) -> None:
        self.claim, self.name, self.device, self.lock = claim, claim.name, claim.device, claim.lock
        self.memory = claim.memory
        self.backlog = Backlog(claim)
        self.entries: list[Any] = self.backlog.entries
        self.faults, self.runner = self.backlog.faults, self.backlog.runner
        self.recipes = Recipes(self.require)
        self.host_fallbacks = 0
        self.sights = 0
        """Goes up whenever work is run, or the host may have learned something of an array's contents."""
        self.postponed: list[ref[Postponed]] = []
        """Selections that are not yet recorded, oldest first."""
        self.upload_watchers: list[Callable[[Any], None]] = []
        """Each is called with every array that is given contents from the host."""
        self.watchers: list[Callable[[Tape, Entry], None]] = []
        self.recorders: list[Callable[[Entry], None]] = []
        """While there are watchers, each is called with every entry before it is recorded."""
        self.run_shared: Callable[[Entry], None] | None = None
        """Called with each entry that is recorded on memory that another library can see."""
        self.precision: int | None = None
        """Set for a tape of the accelerator's, which has its own default float and makes no trips to the host."""
        self.before_running: Callable[[], None] | None = None
        self._alone = self.backlog.alone
        self._busy = int(not _COMPILED)
        """How many calls hold the lock for work of several steps. Interpreted, recording always takes the lock."""
        self._cut_sites: set[object] = set()
        self._passed: set[object] = set()
        self._drifting = False
        self._allocated_at_last_look = 0
        self._look_after(FIRST_LOOK)
        if not settings().fusion:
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

    def append(self, entry: Entry) -> None:
        """Record an instruction, unless it has no elements to work on."""
        recipe = entry[0]
        if recipe.size != 0:
            self.add(entry)
            self.look(recipe)

    def add(self, entry: Entry) -> None:
        """The first half of `append`."""
        if self._busy or self.watchers or not self._append_if_plain(entry):
            with self.lock:
                self._append(entry)

    def look(self, latest: Recipe) -> None:
        """The second half: run some of the tape, if it has grown long."""
        if len(self.entries) > self._bound:
            with self.lock:
                self._overflow(latest)

    def _append_if_plain(self, entry: Entry) -> bool:
        """Compiled, this neither allocates nor lets another thread run, so it needs no lock while nobody is busy."""
        storages = entry[1]
        for storage in storages:
            if storage.known is not None or storage.loan is not None:
                return False
        recipe = entry[0]
        for place in range(recipe.outputs):
            storage = storages[place]
            storage.writes += 1
        self.entries.append(entry)
        return True

    def _append(self, entry: Entry) -> None:
        for recorder in self.recorders:
            recorder(entry)
        recipe, storages = entry[0], entry[1]
        for storage in storages:
            if storage.known is not None:
                if self._compute_on_host(entry):
                    return
                entry = self._with_known_as_scalars(entry)
                break
        for place in range(recipe.outputs):
            storage = storages[place]
            storage.known, storage.is_number = None, False
            storage.writes += 1
        if self.backlog.running:
            self.backlog.add_late(entry)
        elif self.watchers or _is_shared(entry):
            self._exclusively(self._append_watched, (entry,))
        else:
            self.entries.append(entry)

    def _compute_on_host(self, entry: Entry) -> bool:
        recipe, storages = entry[0], entry[1]
        memories = []
        for storage in storages:
            memories.append(storage.known)
            if storage.known is None and len(memories) > 1:
                return False
        out = storages[0]
        if out.known is None:
            fits = not (out.writes or out.has_contents or out.span) and recipe.pattern.blank.whole
        else:
            fits = not out.recorded and type(out.known) is np.ndarray
        if not fits or self.watchers or not host.can_compute(recipe):
            return False
        if out.known is None and not recipe.layout.is_scalar:
            memories[0] = np.empty(out.nbytes, np.uint8)
        result = host.compute(recipe, memories, entry[2], entry[3])
        out.known = out.initial = result if memories[0] is None else memories[0]
        out.has_contents = True
        out.writes += 1
        return True

    def _with_known_as_scalars(self, entry: Entry) -> Entry:
        """An input that is one known element is filled in from a scalar, which takes no upload and fuses."""
        recipe, storages, offsets = entry[0], list(entry[1]), list(entry[2])
        for place in range(len(storages)):
            storage = storages[place]
            if storage.known is None:
                continue
            if place < recipe.outputs or not recipe.pattern.uniform[place] or self.watchers:
                storage.recorded = True
                continue
            dtype = recipe.pattern.blank.accesses[place].dtype
            value = np.ndarray((), dtype, storage.known, offsets[place] * dtype.itemsize).item()
            key = (fill_recipe, new_layout((), dtype), None)
            storages[place], offsets[place] = new_storage(self, dtype.itemsize), 0
            fill = self.recipes.find(key) or self.recipes.make(key, fill_recipe)
            self.entries.append((fill, (storages[place],), (0,), (value,)))
        return recipe, tuple(storages), tuple(offsets), entry[3]

    def watch(self, watcher: Callable[[Tape, Entry], None]) -> None:
        """Call `watcher` with each entry as it is recorded."""
        with self.lock:
            self.watchers.append(watcher)

    def unwatch(self, watcher: Callable[[Tape, Entry], None]) -> None:
        with self.lock:
            self.watchers.remove(watcher)

    def _append_watched(self, entry: Entry) -> None:
        self.entries.append(entry)
        if self.run_shared is not None and _is_shared(entry):
            self.run_shared(entry)
        for watcher in self.watchers[:]:
            watcher(self, entry)

    # When to run

    def _look_after(self, entries: int) -> None:
        self._bound = min(entries, SOFT_BOUND)
        self._due = self._bound == SOFT_BOUND
        if self._passed:
            self._passed.clear()

    def _overflow(self, recipe: Recipe) -> None:
        """Cut a loop at the same place each time, so that it meets the same plan.

        One whose sizes drift is cut sooner: it needs a new plan at each threshold, and short ones are cheap.
        """
        if self.backlog.running:
            return
        if not self._due:
            if not (self._drifting and self.backlog.plans.met_new_sizes):
                self._drifting = _sizes_drift(self.entries)
            if not self._drifting:
                self._look_after(2 * self._bound)
                return
            self._due = True
        frame = user_frame()
        site = id(frame.f_code), frame.f_lasti, recipe.pattern.blank.name
        if site in self._cut_sites or site in self._passed or len(self.entries) >= _PATIENCE * self._bound:
            if len(self._cut_sites) >= _MAX_CUT_SITES:
                self._cut_sites.clear()
            self._cut_sites.add(site)
            self.cut()
        else:
            self._passed.add(site)

    def _running(self, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        self.sights += 1
        if self.before_running is not None:
            self.before_running()
        return self._exclusively(self._alone, (function, args))

    def cut(self) -> None:
        """Shorten the tape. Nobody asked for this, so a failure waits until its result is read."""
        self._running(self._cut, ())

    def _cut(self) -> None:
        self.backlog.drain("keep referenced", False)
        if len(self.entries) > SOFT_BOUND // 2:
            self.backlog.drain("store referenced", True)
        self._look_after(FIRST_LOOK)
        self.device.submit()

    def drain(self) -> Exception | None:
        """Start all pending work that is still referenced, and return the first failure."""
        return self._running(self._drain, ())

    def _drain(self) -> Exception | None:
        self.backlog.plans.unearned = 0
        error = self.backlog.drain("store referenced", False)
        self._look_after(FIRST_LOOK)
        self.device.submit()
        return error

    def oldest_postponed(self) -> Postponed | None:
        """It leaves the list, so that if it cannot be settled, that is raised once."""
        try:
            return self.postponed.pop(0)()
        except IndexError:  # code that broke in took the last
            return None

    def flush(self) -> None:
        while self.postponed:
            if (selected := self.oldest_postponed()) is not None:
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
        storage.recorded = True
        self._running(self.backlog.realize, (storage,))

    def withdraw(self, entries: Iterable[Entry]) -> None:
        """Take entries off the tape, if they have not run."""
        self._running(self.backlog.remove, (set(map(id, entries)),))

    # Transfers

    def upload(self, storage: Storage, data: NDArray[np.uint8]) -> None:
        """Give a new storage its contents."""
        self.atomically(self._upload, storage, data)

    def _upload(self, storage: Storage, data: NDArray[np.uint8]) -> None:
        self.make_room_for(storage)
        assert storage.allocation is not None
        self.runner.upload(storage.allocation, data)

    def make_room_for(self, storage: Storage) -> None:
        """Allocate a new storage that a copy is about to fill. The caller holds the lock."""
        self._limit_pinned_memory()
        try:
            self.runner.provide(storage, None)
        except MemoryError:
            self.cut()  # pending instructions may be all that holds some memory
            self.runner.provide(storage, None)
        storage.has_contents = True

    def download(self, storage: Storage, start: int, data: NDArray[np.uint8]) -> None:
        self._running(self.backlog.download, (storage, start, data))
        if not self.entries:
            self._look_after(FIRST_LOOK)
        elif self.memory.allocated - self._allocated_at_last_look > self._most_pinned():
            self.atomically(self._limit_pinned_memory)

    def _most_pinned(self) -> int:
        return min(_MAX_PINNED_BYTES, (self.memory.limit or self.device.info.memory or 2**62) // 8)

    def _limit_pinned_memory(self) -> None:
        """Cut the tape if it alone keeps much memory alive. That can only grow as fast as memory is allocated."""
        most = self._most_pinned()
        if self.memory.allocated - self._allocated_at_last_look > most and not self.backlog.running:
            self._allocated_at_last_look = self.memory.allocated
            held = {storage for entry in self.entries for storage in entry[1] if storage.buffer is not None}
            if sum([storage.nbytes for storage in held if not storage.is_referenced()]) > most:
                self.cut()


def _is_shared(entry: Entry) -> bool:
    for storage in entry[1]:
        if storage.loan is not None and storage.is_lent():
            return True
    return False


def _sizes_drift(entries: list[Entry]) -> bool:
    seen: dict[object, list[list[int]]] = {}
    search = next(_searches)
    for entry in entries:
        recipe = entry[0]
        if recipe.seen == search:
            continue
        recipe.seen = search
        sizes = seen.get(recipe.pattern)
        if sizes is None:
            seen[recipe.pattern] = [recipe.numbers]
        elif recipe.numbers not in sizes:
            sizes.append(recipe.numbers)
            if len(sizes) >= _DRIFTING:
                return True
    return False


def run_at_once(tape: Tape, entry: Entry) -> None:
    """The watcher that turns fusion off."""
    if error := tape.drain():
        raise detached(error)
