"""Finding that a loop is *steady*, so that its turns need not be run in Python at all.

A turn is steady if, apart from its clock (see `_clocks.py`), it touches nothing outside the program, sees no contents
that the engine has made, and leaves every variable, attribute and item as it found them, but for which array is which.
Then each later turn does the same. Two turns in a row are watched for that, and the engine then replays the second
one's launches.
"""

from __future__ import annotations

import builtins
import dis
import functools
import itertools
import operator
import sys
from collections.abc import Callable, Sequence
from types import CodeType, FrameType
from typing import Any

from garray_run import _ownership
from garray_run._clocks import Clock, NoClockError, Span, Turn, Watched
from garray_run._snapshots import after, corresponds, noted, rotates
from garray_run._sources import codes_in
from garray_run._values import has_inert_attribute, kinds

_MISSING = object()
_OPTIMIZED = 0x01
"""The flag of a function's code."""
_READS_LOCALS = frozenset(("locals", "vars", "exec", "eval", "f_locals"))

Place = tuple[int, Callable[..., None], Any]
"""An attribute or an item: its owner's `id`, the function that sets it, and its name or key."""


class UnsteadyError(Exception):
    """It says why, for `--profile`."""


class _Watch:
    """One turn that is being watched."""

    def __init__(self, engine: Any, variables: dict[str, Any]) -> None:
        self.recording = engine.record()
        self.before: dict[Any, Any] = {name: noted(value, engine) for name, value in variables.items()}
        """By the variable's name, or by `Place`."""
        self.after: dict[Any, Any] = {}
        self.owners: dict[int, Any] = {}
        self.moves: dict[Any, Any] = {}
        self.changed: set[str] = set()
        self.readings: list[tuple[Span, Any]] = []
        """The scalars that the engine gave, and where."""
        self.reports: list[Span] = []
        """Where it printed, or appended to a list."""


class Steady:
    """One attempt on one run of a loop. It watches until it has a `replay`."""

    def __init__(self, turn: Turn, engine: Any) -> None:
        self.turn, self._engine = turn, engine
        self.replay: Any = None
        self.why_not: str | None = None
        """Why it has ended with no replay."""
        self.values: tuple[Any, ...] = ()
        """What the turn that is being skipped assigns to `turn.names`."""
        self.places: list[tuple[Any, ...]] = []
        """And to attributes and items: for each, the function that sets it and its arguments."""
        self._codes: set[CodeType] = set()
        self._earlier: _Watch | None = None
        self._watch: _Watch | None = None
        self._phases: list[tuple[list[Any], list[tuple[Any, ...]]]] = []
        self._is_warming = engine.shares_memory
        """There NumPy does the small work of a turn that is not watched, so the first starts from other arrays."""
        self._turns = self._frame = 0
        self._lone_lists: set[str] = set()
        """The variables that hold a list which nothing else does."""
        self.owes = 1
        """0 if a turn is launched before it is skipped, since its scalars are read."""
        self.reports: Sequence[tuple[Any, ...]] = ()
        """The calls of `print` and `append` in the turn that is being skipped: each with its arguments and options."""
        self.goes_on = True
        """False if the `if` statements at its end are to run."""

    # While a turn is watched

    def note_call(self, code: CodeType) -> None:
        self._codes.add(code)

    def note_store(self, owner: Any, setter: Callable[..., None], key: Any) -> None:
        if self._watch is not None and (place := (id(owner), setter, key)) not in self._watch.before:
            self._watch.owners[id(owner)] = owner
            self._watch.before[place] = noted(_held_at(owner, setter, key), self._engine)

    def note_reading(self, value: Any) -> None:
        if self._watch is not None:
            self._watch.readings.append((self._span(), value))

    def note_report(self) -> None:
        if self._watch is not None:
            self._watch.reports.append(self._span())

    def _span(self) -> Span:
        """Of the expression that is being evaluated, if that is in the loop's own frame."""
        frame = _users_frame()
        if id(frame) != self._frame:
            return ()
        return next(itertools.islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))

    def come_round(self) -> None:
        """A turn is about to begin. Raises `UnsteadyError`."""
        frame = _users_frame()
        if self._watch is None:
            self._frame, self._lone_lists = id(frame), _lone_lists(frame)
        elif not self._engine.end_recording():
            raise UnsteadyError("NumPy or Python needs an array's contents at each turn")
        elif self._is_warming:
            self._watch, self._is_warming = None, False
        else:
            self._end_watch(self._watch, frame)
        if self._earlier is not None and self._watch is not None:
            self._begin_replay(self._earlier, self._watch, frame)
        else:
            self._earlier, self._watch = self._watch, _Watch(self._engine, _variables(frame))

    def _end_watch(self, watch: _Watch, frame: FrameType) -> None:
        for identity in [one for one in watch.owners if sys.getrefcount(watch.owners[one]) <= _ALONE]:
            del watch.owners[identity]  # it was the turn's own
        watch.after = {key: noted(value, self._engine) for key, value in self._held(watch, frame).items()}
        for key, new in watch.after.items():
            old = watch.before.get(key, _MISSING)
            if key not in self.turn.targets and not corresponds(old, new, watch.moves):
                if type(key) is not str or type(old) not in kinds.scalars or type(new) not in kinds.scalars:
                    raise UnsteadyError(f"{key if type(key) is str else key[2]} changes from turn to turn")
                watch.changed.add(key)
        if any(type(key) is str and key not in watch.after for key in watch.before):
            raise UnsteadyError("a variable is deleted")

    def _held(self, watch: _Watch, frame: FrameType) -> dict[Any, Any]:
        places = [key for key in watch.before if type(key) is not str and key[0] in watch.owners]
        return _variables(frame) | {place: _held_at(watch.owners[place[0]], *place[1:]) for place in places}

    def _begin_replay(self, earlier: _Watch, watch: _Watch, frame: FrameType) -> None:
        held = self._held(watch, frame)
        clock = self._clock_of(earlier, watch, frame, held)
        rotation = watch.recording.rotation(watch.moves, earlier.recording)
        if rotation is None or not watch.recording.follows(earlier.recording, earlier.moves):
            raise UnsteadyError("its turns do not launch the same kernels, or they hold too much memory")
        rotating = [key for key, note in watch.after.items() if rotates(note, rotation)]
        if stuck := {key for key in rotating if type(key) is str}.difference(self.turn.names):
            raise UnsteadyError(f"{min(stuck)} gets a new array inside another statement")
        replay = watch.recording.replay(rotation, earlier.recording, [*map(self._engine.twins.find, clock.walked)])
        if replay is None or not held.keys() >= {*self.turn.names}:
            raise UnsteadyError("its arrays do not come round, or move irregularly")
        for turns in range(1, replay.period + 1):
            made: dict[int, Any] = {}
            future = {key: after(turns, watch.after[key], held[key], rotation, made) for key in rotating}
            places = [(key[1], watch.owners[key[0]], key[2], future[key]) for key in rotating if type(key) is not str]
            self._phases.append(([future.get(name, held[name]) for name in self.turn.names], places))
        self._clock, self._time = clock, tuple([held[name] for name in clock.names])
        self._targets = tuple([held[name] for name in self.turn.targets])
        self._clock_places = [self.turn.names.index(name) for name in clock.names]
        self._engine.begin_replay(replay)
        self.replay, self.owes, self._earlier, self._watch = replay, int(not clock.reads), None, None

    def _clock_of(self, earlier: _Watch, watch: _Watch, frame: FrameType, held: dict[Any, Any]) -> Clock:
        numbers = {name: value for name, value in watch.before.items() if type(value) in kinds.scalars}
        values = vars(builtins) | frame.f_globals | held | numbers | {name: held[name] for name in self.turn.targets}
        attributes = {key[2] for key in watch.before if type(key) is not str}
        seen = Watched(values, earlier.changed | watch.changed, attributes, watch.readings, watch.reports)
        try:
            clock = Clock(self.turn, seen, self._lone_lists, [earlier.after[name] for name in self.turn.targets])
            for one in (earlier, watch):
                given = [one.after[name] for name in self.turn.targets] + [one.before[name] for name in clock.names]
                time, _, goes_on = clock.finish(*given, *[value for _, value in one.readings])
                if not (clock.admits(*given) and goes_on and all(map(_is_same, time, map(one.after.get, clock.names)))):
                    raise NoClockError("a test in it came out another way")
        except (NoClockError, ArithmeticError, TypeError, ValueError) as error:
            raise UnsteadyError(str(error)) from None
        is_function = bool(frame.f_code.co_flags & _OPTIMIZED)
        if any(map(_assigns_outside, self._codes)):
            raise UnsteadyError("it calls a function that assigns to a global or nonlocal variable")
        for code in self._codes:
            if used := clock.changing.intersection(code.co_freevars if is_function else _global_names(code)):
                raise UnsteadyError(f"{code.co_name} uses {min(used)}, which changes from turn to turn")
        return clock

    # While turns are skipped

    def can_skip(self, targets: tuple[Any, ...]) -> bool:
        """Whether the turn that has begun is steady too. If so, `values`, `places` and the rest are set for it."""
        clock, readings = self._clock, ()
        if self._engine.replay is not self.replay or not kinds.scalars.issuperset(map(type, targets)):
            return False
        try:
            if not (clock.admits(*targets, *self._time) and (not clock.walked or clock.walks(self._targets, targets))):
                return False
        except (ArithmeticError, TypeError, ValueError):  # the turn itself will raise it
            return False
        if clock.reads:
            self.replay.owed += 1
            readings = self.replay.read()
        self._time, self.reports, self.goes_on = clock.finish(*targets, *self._time, *readings)
        values, self.places = self._phases[self._turns % len(self._phases)]
        for place, value in zip(self._clock_places, self._time):
            values[place] = value
        self.values, self._targets, self._turns = tuple(values), targets, self._turns + 1
        return True

    def end(self) -> None:
        self._engine.end_replay()
        self._earlier = self._watch = None
        self.values, self.places, self._phases = (), [], []


def _is_same(a: Any, b: Any) -> bool:
    return corresponds(a, b, {})


def _lone_lists(frame: FrameType) -> set[str]:
    variables = _variables(frame)
    return {
        name for name in variables if type(variables[name]) is list and sys.getrefcount(variables[name]) <= _ALONE + 1
    }


def _users_frame() -> FrameType:
    frame: Any = sys._getframe()
    while _ownership.is_ours(frame.f_globals):
        frame = frame.f_back
    return frame


def _variables(frame: FrameType) -> dict[str, Any]:
    if not frame.f_code.co_flags & _OPTIMIZED:
        if frame.f_locals is not frame.f_globals:
            raise UnsteadyError("it runs in a namespace of its own")
        return dict(frame.f_globals)
    if not _READS_LOCALS.isdisjoint(frame.f_code.co_names) or _assigns_globals(frame.f_code):
        raise UnsteadyError("its function looks at its own variables, or assigns to a global one")
    variables = frame.f_locals
    found = dict(variables)
    if type(variables) is dict:  # before Python 3.13 the frame keeps this copy, and with it the arrays
        variables.clear()
    return found


def _held_at(owner: Any, setter: Callable[..., None], key: Any) -> Any:
    if setter is operator.setitem:
        try:
            return owner[key]
        except (LookupError, TypeError):
            return _MISSING
    return getattr(owner, key, _MISSING) if has_inert_attribute(owner, key) else object()


@functools.lru_cache(maxsize=1024)
def _assigns_globals(code: CodeType) -> bool:
    steps = (step for part in (code, *codes_in(code)) for step in dis.get_instructions(part))
    return any(step.opname in ("STORE_GLOBAL", "DELETE_GLOBAL") for step in steps)


@functools.lru_cache(maxsize=1024)
def _assigns_outside(code: CodeType) -> bool:
    steps = (step for part in (code, *codes_in(code)) for step in dis.get_instructions(part))
    cells = {step.argval for step in steps if step.opname in ("STORE_DEREF", "DELETE_DEREF")}
    return _assigns_globals(code) or not cells.isdisjoint(code.co_freevars)


def _global_names(code: CodeType) -> set[str]:
    return {name for part in (code, *codes_in(code)) for name in part.co_names}


def _references_to_a_value() -> int:
    owners = {0: object()}
    return sys.getrefcount(owners[0])


_ALONE = _references_to_a_value()
