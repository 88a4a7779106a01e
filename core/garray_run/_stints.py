# cython: binding=False
"""The turns of a loop that has left its hooked form. This is the hot path, and is compiled."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from garray_run._conditions import is_unwatched
from garray_run._dispatch import Thread, current
from garray_run._heat import DECLINED, ENDED, REFUSED, STRETCH, Heat, Stretch, policy, users_frame
from garray_run._native import references_to

_MOST_TURNS = 2**30
_policy = policy  # typed for Cython


class Stint:
    """The turns that are left of one run of a loop. They go by stretches, each compiled or in the original form."""

    def __init__(self, heat: Heat, iterator: Any, left: int, thread: Thread) -> None:
        """`left` is the number of turns, or -1 if that is not known."""
        self.heat, self.iterator, self._left, self._thread = heat, iterator, left, thread
        self.is_compiled = self._is_over = self._is_declined = False
        self.outcome: Any = None
        """Of the last stretch that was compiled: `BROKEN`, `ENDED`, or a tuple of what the loop has returned."""
        self._stretch: Stretch | None = None

    def holders(self) -> int:
        return references_to(self.iterator)

    def is_shared(self) -> bool:
        """Whether the program holds the iterator too."""
        return self.holders() > _ALONE

    def goes_on(self) -> bool:
        heat = self.heat
        if self._stretch is not None:
            done = self._stretch.done()
            self._is_over, self._stretch = done < self._stretch.turns, None
            self._left -= done if self._left >= done else 0
            heat.end_stretch()
        if self._is_over:
            return False
        ahead = heat.turn_cost * self._left if self._left >= 0 else 0.0
        self.is_compiled = not self._is_declined and heat.runs_compiled(ahead, self.iterator) and is_unwatched()
        self._thread.stint = self
        return True

    def turns(self) -> Iterator[Any]:
        """The items of a stretch in the original form."""
        heat, takes_one = self.heat, self._is_declined or _policy.is_eager
        cost = heat.turn_cost * self._left if self._left >= 0 else heat.entry_cost
        if heat.state == REFUSED or (self._left >= 0 and cost < STRETCH and not takes_one):
            self._is_over = True
            heat.add(cost, cost * (heat.state != REFUSED), 0)
            return self.iterator
        turns = 1 if takes_one else 1 + int(min(STRETCH / (1 + heat.turn_cost), _MOST_TURNS))
        stretch = self._stretch = heat.begin_stretch(turns)
        self._is_declined = False
        if self.iterator is ENDLESS:
            return stretch.unused
        return itertools.compress(itertools.islice(self.iterator, turns), stretch.unused)

    def run(self, cells: Any, variables: dict[str, Any]) -> None:
        """A stretch in compiled code. `variables` gets the locals that it has assigned, however it ends."""
        unit = self.heat.unit  # another thread may have dropped it
        self.outcome = DECLINED if unit is None else unit.run(users_frame(), cells, self, variables)
        self._is_declined, self._is_over = self.outcome is DECLINED, self.outcome is ENDED

    def after_run(self, large: float) -> None:
        self.heat.after_run(large, self.heat.turn_cost * self._left if self._left >= 0 else self.heat.entry_cost)


ENDLESS = itertools.repeat(None)
"""What a `while` loop runs over."""
_ALONE = Stint(Heat(None, None, None, False), iter(range(0)), 0, current()).holders()
