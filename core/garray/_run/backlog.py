"""A device's pending entries, and the running of some or all of them. This is the hot path, and is compiled.

Code that breaks in may add entries at any time. So the list is only ever changed in place, and a run works on a copy.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from garray._plan.form import Limits
from garray._run import recovery
from garray._run.entries import Entry, Storage
from garray._run.faults import Faults, detached, joined
from garray._run.keys import Goal
from garray._run.plans import Plans
from garray._run.runner import Runner
from garray._run.select import without_dead
from garray._run.stages import Run
from garray._runtime.devices import Claim


class Backlog:
    """Used under the device's lock."""

    def __init__(self, claim: Claim) -> None:
        info = claim.device.info
        self.claim = claim
        self.entries: list[Entry] = []
        self.faults = Faults(claim.memory, claim.lock)
        self.plans = Plans(Limits.of(info, claim.memory.limit), self.faults.flags)
        self.runner = Runner(claim.device, claim.memory, self.faults)
        self.running = False
        self.on_forced_read: Callable[[], None] | None = None
        """Set by a profiler."""
        self.recovers = True
        self.failure: Exception | None = None
        """Unless it `recovers`, the first failure of the device. Nothing runs after that, and nothing is given up."""
        self._unsettled: Run | None = None
        self._pins: list[object] = []

    def pin(self, entry: Entry) -> None:
        """An entry is recorded during a run, whose plan must not take that entry's operands for dead."""
        self._pins += [storage.token for storage in entry.storages]

    def alone(self, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        """Call a function that runs work or copies memory. Nothing else may do either until it returns."""
        if self.running:
            raise RuntimeError(
                f"An array on {self.claim.name} was read by code that broke into the running of other work, such as a "
                "finalizer or a tracer. Record work there if need be, but read it afterwards."
            )
        try:
            try:
                self.running = True
                if self._unsettled is not None or self.claim.forked:
                    self.settle()
                return function(*args)
            finally:
                self.running = False
        except BaseException:
            self.running = False  # Ctrl-C may have come before the first attempt
            raise
        finally:
            if self._pins:
                self._pins.clear()

    def realize(self, storage: Storage) -> None:
        """Run what the storage depends on, so that its buffer holds its value."""
        if self.entries:
            tape = self.entries[:]
            rest: list[Entry] = []
            run = self.plans.bind_read(tape, storage, rest)
            if run is not None:
                if self.on_forced_read is not None:
                    self.on_forced_read()
                if error := self._run_or_step(run, tape, rest):
                    self._recover(storage, error, False)
        if storage.buffer is None:
            if storage.error is not None:
                raise detached(storage.error)
            self.runner.provide(storage, None)

    def download(self, storage: Storage, start: int, host: Any) -> None:
        self.realize(storage)
        self.runner.download(storage, start, host)
        if storage.doubt is not None:
            self.faults.require_sound(storage)

    def drain(self, goal: Goal, give_up: bool, count: int = 0) -> Exception | None:
        """Run `count` entries, or all, and return the first failure. With `give_up`, none that fails stays pending."""
        if not self.entries or self.failure is not None:
            return self.failure
        tape = self.entries[:]
        rest, touched = without_dead(tape[count:]) if count else ([], ())
        error = self._run_or_step(self.plans.bind(tape[:count] if count else tape, goal, touched, False), tape, rest)
        return error and self._recover(goal, error, give_up)

    def _recover(self, goal: Goal, error: Exception, give_up: bool) -> Exception | None:
        if self.recovers:
            return recovery.isolate(self, goal, error, give_up)
        self.failure = error
        if not isinstance(goal, str):
            raise detached(error)
        return error

    def _run_or_step(self, run: Run, tape: list[Entry], rest: list[Entry]) -> Exception | None:
        """A run that has no plan goes one entry at a time. Its lists are emptied, so that temporaries can die."""
        if run.bound is not None:
            return self.run(run, len(tape), rest)
        chosen = without_dead([*run.entries, *rest])[0]
        count = len(set(chosen).difference(rest))
        self.entries[: len(tape)] = chosen
        run.entries = tape[:] = chosen[:] = run.storages[:] = []
        for _ in range(count):
            if error := self.run_first():
                return error
        return None

    def run_first(self) -> Exception | None:
        """Run the oldest entry alone."""
        return self.run(self.plans.bind(self.entries[:1], "store referenced", self.entries[0].storages), 1, [])

    def run(self, run: Run, replaced: int, rest: list[Entry] | None) -> Exception | None:
        """Return a device's failure. If all goes well, `rest` is what becomes of the first `replaced` entries."""
        self._unsettled = run
        try:
            self.runner.execute(run)
        except Exception as error:
            self.settle()
            return detached(error)
        if self.faults.has_doubts:
            _pass_on_doubts(run, True)
        for number in run.bound.staged.kept:
            storage = run.entries[number].storages[0]
            storage.was_kept = storage.was_kept or storage.is_referenced()
        if rest is not None and not run.bound.staged.kept:
            self.entries[:replaced] = rest
            self._unsettled = None
        else:
            self.settle()
            self.drop_dead()
        return None

    def settle(self) -> None:
        """Remove what the last run finished. That waits until now if an exception cut it short."""
        self.claim.require_process()
        if self._unsettled is not None:
            if self.faults.has_doubts and self._unsettled.done < len(self._unsettled.bound.staged.stages):
                _pass_on_doubts(self._unsettled, False)
            self.remove(self._unsettled.finished())
            self._unsettled = None

    def remove(self, entries: Collection[Entry]) -> None:
        tape = self.entries[:]
        self.entries[: len(tape)] = [entry for entry in tape if entry not in entries]

    def drop_dead(self) -> None:
        tape = self.entries[:]
        self.entries[: len(tape)] = without_dead(tape)[0]


def _pass_on_doubts(run: Run, is_complete: bool) -> None:
    """From each entry's checks and inputs to its outputs. One that sets a whole storage clears what that had before."""
    for number in range(len(run.entries)):
        entry = run.entries[number]
        operation, storages = entry.operation, entry.storages
        doubt = None if run.doubts is None else run.doubts.get(number)
        for place in range(operation.outputs, len(storages)):
            storage = storages[place]
            if storage.doubt is not None and storage.doubt is not doubt:
                doubt = storage.doubt if doubt is None else joined(doubt, storage.doubt)
        for place in range(operation.outputs):
            storage = storages[place]
            keeps = storage.doubt is not None and not (is_complete and operation.pattern.blank.whole)
            storage.doubt = joined(storage.doubt, doubt) if keeps else doubt
