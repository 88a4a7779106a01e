# cython: binding=False
"""Whether a region runs hooked. It goes *cold* if there is too little large work to pay for its hooks' calls.

This is the hot path, and is compiled.
"""

from __future__ import annotations

import itertools
from typing import Any

from garray_run._conditions import is_traced
from garray_run._heat import Heat
from garray_run._ledger import LARGE, ledger
from garray_run._native import size_of
from garray_run._values import kinds

_TRIAL, _LONGEST_TRIAL = 2000, 32_000
"""A region is reviewed after so many calls of its hooks. A loop around others may first come to its end."""
_ELEMENTS_A_STEP = 3000
"""It stays hooked if there has been so much large work for each, in it or anywhere else."""
_CREDIT_A_STEP = 500
"""Or it stays hooked if loops in it that can be compiled have cost so many nanoseconds for each."""
_LONGEST_REST, _REMEMBERED = 256, 32
_CALLEES = 2
"""A function and those that it calls are taken to have so many times its own operators."""
_trials = itertools.count(1)


class Gate:
    """The part of a region that lasts from one entry to the next."""

    def __init__(self, heat: Heat) -> None:
        self.heat = heat
        self.has_been_cold = self._was_hooked = False
        self.steps = self._entries = self._rest = 0
        self._patience = 1
        self._sampled = 0
        """The length that a loop around others had when it was last hooked. It is tried again at twice that."""
        self.operators = 0
        """How many a function has, in all its regions."""
        self._work_at_review, self._promise_at_review = ledger.work, ledger.promise()
        self._offloads_at_review = ledger.offloads
        self.gap = 0.0
        """Between the two sides of a `while` loop's test, when it was last made."""
        self.loop = heat.loop
        """Its syntax tree, if it is a loop whose turns can be skipped."""
        self.turn: Any = None
        """That loop's `Turn`, once it has been watched."""
        self.unwatched, self.wariness = 0, 1
        """How many turns are to pass before it is watched again; and how many will after one more failure."""

    def admits(self, arguments: tuple[Any, ...]) -> bool:
        """Whether to run hooked this time. A cold region tries again after ever longer rests, or for a large array."""
        if kinds.array is None:
            kinds.find_numpy()
        heat = self.heat
        if heat.parent is not None and heat.parent.trial > heat.trial:  # what is around it is being measured anew
            heat.trial, self._rest = heat.parent.trial, 0
        if self._rest:
            self._rest -= 1
            heat.trial = heat.trial if self._rest else next(_trials)
            for x in arguments:
                if type(x) is kinds.array and size_of(x) >= LARGE and self._patience <= _LONGEST_REST // 16:
                    self._rest = 0
            return False
        self._entries += 1
        ledger.operations_ahead = _CALLEES * self.operators
        return self._stays() and not is_traced()

    def _stays(self) -> bool:
        if self.steps < _TRIAL or ledger.forced:
            return True
        promise = ledger.promise()
        is_hopeful = ledger.offloads > self._offloads_at_review or promise > self._promise_at_review
        pays = is_hopeful and ledger.work - self._work_at_review >= _ELEMENTS_A_STEP * self.steps
        pays |= self.heat.credit >= _CREDIT_A_STEP * self.steps
        self.heat.credit = 0
        self._patience = 1 if pays else min(2 * self._patience, _LONGEST_REST)
        self._rest = 0 if pays else 8 * self._entries * self._patience
        self.steps, self._entries, self._work_at_review, self._promise_at_review = 0, 0, ledger.work, promise
        self._offloads_at_review = ledger.offloads
        self.has_been_cold |= not pays
        return pays

    def calls_hooked(self, arguments: tuple[Any, ...]) -> bool:
        """As `admits`, for a function."""
        heat = self.heat
        heat.flush()
        heat.entries += 1
        if self._was_hooked:
            heat.entry_cost += (heat.past - heat.past_at_entry - heat.entry_cost) / min(heat.entries - 1, _REMEMBERED)
        heat.past_at_entry, self._was_hooked = heat.past, self.admits(arguments)
        return self._was_hooked

    def goes_round(self, length: int, left: int) -> bool:
        """Whether a loop takes its next turn hooked. `left` is -1 if it is not known.

        The first turns say little of the rest if an inner loop grows, as a triangle's does.
        """
        if left >= 0 and self.heat.has_inner_loop:
            self._sampled = length
            if self.steps < _LONGEST_TRIAL:
                return True
        return self._stays()

    def note_length(self, length: int) -> None:
        """Of a loop that is running cold."""
        if 0 < 2 * self._sampled < length:
            self._sampled, self._rest = 0, min(self._rest, 1)
