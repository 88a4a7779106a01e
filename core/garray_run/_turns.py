# cython: binding=False
"""What is done between the turns of a hooked loop. This is the hot path, and is compiled."""

from __future__ import annotations

from typing import Any

from garray_run._clocks import Turn
from garray_run._dispatch import Thread, between_turns, current, interrupt, note_loop, reveal, settle, unsteady
from garray_run._gates import Gate
from garray_run._heat import Heat
from garray_run._ledger import ledger
from garray_run._operators import before_unpacking
from garray_run._steady import Steady, UnsteadyError
from garray_run._stints import ENDLESS, Stint
from garray_run._values import FOREIGN, ITERABLES, walked_by

_MANY_TURNS = 24
_HOST_BOUND = 2**19, 2**22
"""On the host and elsewhere, the most elements of an average operation whose recording is a clear share of its cost."""
_RETRY, _WORTH_REPLAYING = 4, 8


class Turns:
    """Stands before each turn of a hooked loop. Python's own iterators call it, so it is in no traceback."""

    def __init__(self, region: Gate | None, pattern: Any, iterator: Any, can_leave_early: bool) -> None:
        self._region, self._pattern, self._iterator = region, pattern, iterator
        self._vectors: list[Any] = []
        left = 0 if iterator is ENDLESS else walked_by(iterator, self._vectors)
        self._is_foreign, self._is_counted = left == FOREIGN, not can_leave_early
        self._left, self._done, self._first_gap = left, -1, 0.0
        self._operations, self._first_work = ledger.operations, ledger.work
        self._work, self._on_cpu, self._on_gpu = ledger.work, ledger.on_cpu, ledger.on_gpu
        self._steady: Any = None
        thread = current()
        if thread.steady is not None and region is not None:
            is_partly_used = can_leave_early and type(iterator) in ITERABLES  # it might be kept for the next turn
            if is_partly_used or thread.steady.turn is region.turn:
                unsteady(thread, "an inner loop may leave its iterator half way")

    def items(self) -> Any:
        return map(self._item, iter(self._goes_on, False), self._iterator)

    def _goes_on(self) -> bool:
        thread, region = current(), self._region
        self._done += 1
        if self._steady is not None and self._steady is thread.steady and self._steady.replay is not None:
            return True
        if region is not None:
            region.steps += 1
            left = self._left - self._done if self._is_counted and self._left > 0 else -1
            if self._turns_compiled(region.heat, left) or not region.goes_round(self._left, left):
                thread.rests[region] = Stint(region.heat, self._iterator, left, thread)
                return False
        if region is not None and self._done == 1:
            self._first_gap = region.gap
        if region is not None and ledger.work != self._work and self._is_counted and not thread.is_busy:
            self._work, times = ledger.work, self._times_as_much_left(region)
            on_cpu, on_gpu = times * (ledger.on_cpu - self._on_cpu), times * (ledger.on_gpu - self._on_gpu)
            ledger.expect(on_cpu, on_gpu, (ledger.operations - self._operations) / max(1, self._done))
        if self._is_foreign:
            interrupt(thread)
        elif self._vectors and thread.engine is not None:
            reveal(thread, self._vectors, False)
        if thread.engine is not None and region is not None:
            is_long = max(self._left, self._done) >= _MANY_TURNS
            if region.loop is not None and (is_long or ledger.forced) and not (thread.is_careful or thread.is_busy):
                self._watch(thread, region)
            if is_long and self._steady is None and thread.engine is not None:
                between_turns(thread)
        return True

    def _turns_compiled(self, heat: Heat, left: int) -> bool:
        """Reckon up the last turn, and say if compiled code is to take the next."""
        heat.flush()
        if self._done:
            heat.turn_cost, heat.entry_cost = (heat.past - heat.past_at_entry) / self._done, heat.past / heat.entries
        heat.times_left = max(0, left) / max(1, self._done)
        return left != 0 and self._steady is None and heat.runs_compiled(heat.turn_cost * max(0, left), self._iterator)

    def _watch(self, thread: Thread, region: Gate) -> None:
        """Watch turns until the loop proves steady. After each failure, more turns pass before the next attempt."""
        if self._steady is not None and self._steady is not thread.steady:
            ended, self._steady = self._steady, None
            paid = ended.replay is not None and ended.replay.done >= _WORTH_REPLAYING
            region.wariness = 1 if paid else _RETRY * region.wariness
            region.unwatched = region.wariness // _RETRY
            if ended.why_not is not None:
                note_loop(None, 0, f"the loop is not replayed, since {ended.why_not}")
        if self._steady is None:
            region.unwatched -= 1
            if region.unwatched >= 0 or thread.steady is not None or not self._is_host_bound(thread.engine):
                return
            region.turn = region.turn or Turn(region.loop)
            thread.steady = self._steady = Steady(region.turn, thread.engine)
        thread.is_busy = True
        try:
            self._steady.come_round()
        except UnsteadyError as error:
            unsteady(thread, str(error))
        finally:
            thread.is_busy = False
        if thread.engine.failure is not None:
            settle(thread)

    def _is_host_bound(self, engine: Any) -> bool:
        operations = ledger.operations - self._operations
        most = operations * _HOST_BOUND[not engine.shares_memory]
        return ledger.forced or 0 < ledger.work - self._first_work <= most

    def _times_as_much_left(self, region: Gate) -> float:
        if self._left > self._done > 0:
            return (self._left - self._done) / self._done
        return region.gap / (self._first_gap - region.gap) if self._first_gap > region.gap else 0

    def _item(self, goes_on: bool, item: Any) -> Any:
        if self._pattern is not None:
            thread = current()
            if thread.engine is not None:
                before_unpacking(thread, self._pattern, item)
        return item
