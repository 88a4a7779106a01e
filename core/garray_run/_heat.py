# cython: binding=False
"""When a loop or a function is compiled.

Counts decide, and never the clock: the hooks reckon the nanoseconds that Python takes for each operation. The compiler
runs in the background from when the loop has cost about what compiling will, and the loop waits for it only if it has
far more than that still to do. This is the hot path, and is compiled.
"""

from __future__ import annotations

import importlib
import itertools
import math
import sys
from operator import length_hint
from typing import Any

from garray_run import _conditions, _ownership
from garray_run._conditions import is_unwatched
from garray_run._devices import deeper, importing, without_the_programs_modules
from garray_run._dispatch import note_loop
from garray_run._ledger import ledger

COLD, BEGUN, READY, REFUSED = range(4)
_UNITS = "garray_run._loops.unit"
_NOTICEABLE, _WORTH_BEGINNING = 3e6, 100e6
"""What it must have cost before it is looked at; and before it is compiled, with what it is known to have left."""
_WORTH_WAITING, _POSTPONED = 2.5, 8.0
"""It waits for the compiler if it has so many times as much left to do. If it is too long, it must grow so much."""
_ENTERING, _A_CALL = 3000.0, 1500.0
"""What it costs to enter compiled code for a loop; and the least that a function must cost to be worth compiling."""
STRETCH = 10e6
"""So much of a loop runs between two looks at it."""
_PATIENCE, _ANCESTORS, _MANY_ELEMENTS = 4, 8, 2**20


class Refusal(Exception):
    """It is not to be compiled. Its argument says why."""


class Postponement(Exception):
    """It is too much code for the time that it is known to take."""


class Policy:
    def __init__(self) -> None:
        self.is_eager = False
        """Whether to compile a loop after its first turn, and to learn from each time that it hands back. For tests."""
        self.optimises = True
        self.entries = 0
        """How often compiled code has been entered."""


policy = _policy = Policy()  # the second name is typed for Cython, and hidden from other modules


class Stretch:
    """So many turns of a loop in its original form, each of which takes an item of `unused`."""

    def __init__(self, turns: int) -> None:
        self.turns, self.unused = turns, itertools.repeat(True, turns)

    def done(self) -> int:
        return self.turns - length_hint(self.unused)


class Heat:
    """Of one region. `parent` is that of the code around it, or of the code that called it last."""

    def __init__(self, origin: Any, loop: Any, parent: Heat | None, may_compile: bool) -> None:
        self.origin, self.loop, self.parent = origin, loop, parent
        self.state = COLD if may_compile else REFUSED
        self.has_inner_loop = False
        if parent is not None:
            parent.has_inner_loop = True
        self.unit: Any = None
        self.own = self.own_large = 0.0
        """The cost of its hooks' operations since the last `flush`, and the elements of the large ones among them."""
        self.past = self.large = 0.0
        """The same in all, with what it contains and calls."""
        self.credit = 0.0
        """The cost of what it contains and calls that is compiled or may be, for the sake of which it stays hooked."""
        self.turn_cost = self.entry_cost = self.past_at_entry = 0.0
        self.times_left = 0.0
        """While a loop runs hooked: the turns that it has left for each that it has done."""
        self.trial = 0
        """The number of the last time that it, or something around it, was hooked again after a rest."""
        self._stretch: Stretch | None = None
        self.entries, self._due, self._least = 0, _NOTICEABLE, _WORTH_BEGINNING

    def flush(self) -> None:
        if self.own:
            self.add(self.own, 0, self.own_large)
            self.own = self.own_large = 0

    def add(self, cost: float, credit: float, large: float) -> None:
        self.past += cost
        self.large += large
        heat = self.parent
        for _ in range(_ANCESTORS):
            if heat is None or heat is self:
                break
            heat.past += cost
            heat.large += large
            heat.credit += credit
            heat = heat.parent

    def begin_stretch(self, turns: int) -> Stretch:
        self.end_stretch()
        stretch = self._stretch = Stretch(turns)
        return stretch

    def end_stretch(self) -> None:
        """A loop that leaves in the middle of one is not heard from, so that one is counted at the next entry."""
        if self._stretch is not None:
            cost, self._stretch = self._stretch.done() * self.turn_cost, None
            self.add(cost, cost, 0)

    def is_promising(self) -> bool:
        """Whether Python's own time is most of its cost, and enough to be worth saving."""
        if self.loop is None:
            is_worth_a_call = self.entry_cost >= _A_CALL or self.origin.is_recursive
        else:
            is_worth_a_call = self.past >= _ENTERING * self.entries
        return self.large <= self.past and (is_worth_a_call or _policy.is_eager)

    def runs_compiled(self, ahead: float, iterator: Any) -> bool:
        """`ahead` is the cost of the turns that it knows it has left."""
        ahead += (ledger.repeats - 1) * self.past
        if self.state < READY and (self.past + ahead >= self._due or _policy.is_eager):
            self._review(ahead, iterator)
        return self.state == READY

    def _review(self, ahead: float, iterator: Any) -> None:
        """Code that is around this has the first chance, since it is entered less often."""
        patience, heat = 1, self.parent
        for _ in range(_ANCESTORS):
            if heat is None or heat is self:
                break
            if heat.state == COLD:
                patience += _PATIENCE * (heat.loop is not None or heat.entries > 1)
            elif heat.state == BEGUN and heat.turn_cost < STRETCH:
                patience += 16 * _PATIENCE
            ahead = max(ahead, heat.times_left * min(self.past, heat.past - heat.past_at_entry))
            heat = heat.parent
        if _policy.is_eager:
            is_due = self.entries > 1 + patience or (self.turn_cost > 0 and patience == 1)
        elif self.state == BEGUN:
            is_due = self.past >= self._due
        else:
            is_due = self.past >= _NOTICEABLE * patience and self.past + ahead >= self._least
            self._due = self.past + _NOTICEABLE / 4
        if self.state == COLD and is_due and self.is_promising():
            self._begin(iterator, math.inf if _policy.is_eager else self.past + ahead)
            is_due = _policy.is_eager
        if self.state == BEGUN and (is_due or ahead >= _WORTH_WAITING * self.unit.cost):
            self._finish()

    def _begin(self, iterator: Any, worth: float) -> None:
        """Translate it, and start the compiler. Other threads meanwhile take it to be refused."""
        self.state, frame = REFUSED, users_frame()
        if not is_unwatched():
            return self.refuse(str(_conditions.why_watched()))
        with importing():
            try:
                self.unit = self.unit or importlib.import_module(_UNITS).unit_for(self.origin, self.loop, frame)
                self.unit.begin(frame, iterator, worth)
            except Postponement:
                self.state, self._least = COLD, _POSTPONED * worth
                return self._note("is not compiled, since that would take longer than it does")
            except Refusal as refusal:
                return self.refuse(str(refusal))
            except Exception as error:  # a fault of garray's, or an install with no compiled modules
                if _policy.is_eager:
                    raise
                return self.refuse(f"that failed with {error!r}")
            self.state, self._due = BEGUN, self.past + self.unit.cost
            return self._note("was being compiled")

    def _finish(self) -> None:
        """Wait for the compiler. Ctrl-C ends the wait."""
        self.state = REFUSED
        try:
            with deeper(), without_the_programs_modules():
                self.unit.finish()
        except Refusal as refusal:
            self.refuse(str(refusal))
        else:
            self.state = READY
            self._note("is compiled")
        finally:
            self.state = BEGUN if self.state == REFUSED and self.unit is not None else self.state

    def refuse(self, why: str) -> None:
        self.state, self.unit = REFUSED, None
        self._note(f"is not compiled, since {why}")

    def _note(self, what: str) -> None:
        code = users_frame().f_code
        line, kind = (code.co_firstlineno, "function") if self.loop is None else (self.loop.lineno, "loop")
        note_loop(code.co_filename, line, f"the {kind} {what}")

    def after_run(self, large: float, cost: float) -> None:
        """Of compiled code, which did operations on so many elements of large arrays, and saved about so much."""
        _policy.entries += 1
        self.add(_A_CALL / 3 if self.loop is None else _ENTERING, max(cost, _A_CALL), 0)
        if large > _MANY_ELEMENTS and large > cost:
            self.refuse("its arrays have grown large, which is work for the engine")

    def after_handing_back(self) -> None:
        if (
            self.state == READY and self.unit is not None and self.unit.program is None
        ):  # it has learned enough to be made again
            self.state, self._due, self.past = COLD, 0, max(self.past, self._least)

    def call(self, namespace: Any, inputs: tuple[Any, ...]) -> Any:
        """Run a function that is ready. Gives its result, or `DECLINED`."""
        unit = self.unit
        if not is_unwatched() or unit is None or unit.program is None or namespace is not unit.namespace:
            return DECLINED
        run = unit.program.enter(inputs, None, ledger.engines_own)
        self.after_run(run.large, self.entry_cost)
        if run.has_returned:
            result = run.result
            run.release()
            return result
        function, argument = unit.handed_back(run, self.entry_cost)
        self.after_handing_back()
        return DECLINED if function is None else function(argument)


DECLINED, ENDED, BROKEN = object(), object(), object()
"""Compiled code has done nothing, and Python is to make the call or take a turn; a loop has had its last turn; or it
has met a `break`."""


def users_frame() -> Any:
    frame: Any = sys._getframe()
    while _ownership.is_ours(frame.f_globals):
        frame = frame.f_back
    return frame
