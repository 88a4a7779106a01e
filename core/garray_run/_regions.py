# cython: binding=False
"""The hooks that rewritten code calls; `_rewriting.py` shows how. They are the methods of a *region*: a loop, or the
rest of a function. Each counts itself as a step, for the region's gate.

This is the hot path: it is compiled, and trades elegance for nanoseconds.
"""

from __future__ import annotations

import builtins
import operator
import sys
from collections.abc import Callable
from types import BuiltinFunctionType, FunctionType, MethodType, SimpleNamespace
from typing import Any

from garray_run import _answers
from garray_run._answers import Answer
from garray_run._arming import only_keeps
from garray_run._blends import blended
from garray_run._callees import (
    CONSUMERS,
    OPERATORS,
    callee_of,
)
from garray_run._calls import called, is_global, method_of, prints_plainly
from garray_run._dispatch import Thread, current, interrupt, reveal, settle, unsteady
from garray_run._gates import Gate
from garray_run._heat import BROKEN, DECLINED, READY, REFUSED, Heat, users_frame
from garray_run._ledger import LARGE, ledger
from garray_run._measures import VIEW, form_of
from garray_run._native import size_of
from garray_run._operators import assigned, before_unpacking, indexed, is_plain_item, operated
from garray_run._stints import ENDLESS, Stint
from garray_run._tracebacks import mend_traceback
from garray_run._turns import Turns
from garray_run._values import (
    FOREIGN,
    ITERABLES,
    has_inert_attribute,
    is_shallow,
    kinds,
    largest,
    takes_attribute_inertly,
    walked_by,
)

_SHORT, _LAST_COMPREHENSION = 1024, 8000
"""A comprehension of up to so many items is hooked, until its region's hooks have had so many calls in one trial."""
_SEARCHES = 200
_BUILTINS = SimpleNamespace(iter=iter, globals=builtins.globals, NameError=NameError, **{
    name: getattr(operator, f"__{name}__") for name in OPERATORS if name != "invert" and name.startswith("i")
})  # fmt: skip
_CONSUMERS = {name: getattr(builtins, name) for name in CONSUMERS}
_FAR = 1e30
_ON_NUMBERS, _ON_ELEMENT, _ON_VIEW, _ON_ARRAYS, _OWN_CALL = 40.0, 70.0, 130.0, 700.0, 80.0
"""The nanoseconds that Python takes for an operation."""
_A_PASS = 0.4
"""What it saves for each element of an array to fuse an operation with the next."""


class Region(Gate):
    def __init__(self, functions: Any, heat: Heat) -> None:
        """`functions` is the `Functions` that has the hooked forms of what this calls."""
        Gate.__init__(self, heat)
        self.builtins, self.endless, self._functions = _BUILTINS, ENDLESS, functions
        self.in_any_thread = False
        self.on_cold: Callable[[], None] | None = None
        self._searches = 0

    @property
    def unused(self) -> None:
        """The target of a loop that needs none."""

    @unused.setter
    def unused(self, value: object) -> None:
        pass

    def pop(self) -> Any:
        return current().stack.pop()

    # Choosing a form

    def enter(self, *arguments: Any) -> bool:
        """The start of code that anything may call."""
        thread = current()
        if thread.is_careful or thread.is_busy:  # a signal's handler or a finalizer, in the middle of a statement
            return False
        settle(thread)
        is_welcome, heat = thread.is_main or self.in_any_thread, self.heat
        if is_welcome and (heat.runs_compiled(0, None) or self.calls_hooked(arguments)):
            return heat.state != READY
        if is_welcome and heat.state != REFUSED and heat.is_promising():
            heat.add(heat.entry_cost, heat.entry_cost, 0)
        elif self.on_cold is not None and (self.has_been_cold or not is_welcome):
            self.on_cold()
        return False

    def answers(self, namespace: Any, closure: Any, *arguments: Any) -> bool:
        """Whether compiled code has done the call. If so, its result is popped."""
        thread = current()
        if self.heat.state != READY or thread.engine is not None:
            return False
        result = self.heat.call(namespace, arguments if closure is None else arguments + closure.__closure__)
        if result is DECLINED:
            return False
        thread.stack.append(result)
        return True

    def turns(self, pattern: Any, can_leave_early: bool, iterator: Any) -> Any:
        """The items of the turns that are hooked."""
        heat = self.heat
        self.steps += 1
        heat.end_stretch()
        heat.entries += 1
        heat.past_at_entry, heat.times_left = heat.past, 0
        if heat.state != READY and self.admits(()):
            return Turns(self, pattern, iterator, can_leave_early).items()
        is_counted = heat.state != REFUSED and not can_leave_early and iterator is not ENDLESS
        thread, length = current(), walked_by(iterator, []) if is_counted else -1
        self.note_length(length)
        thread.rests[self] = Stint(heat, iterator, length, thread)
        return ()

    def stretches(self) -> Any:
        """An item for each stretch of the turns that are left."""
        thread = current()
        if thread.steady is not None and thread.steady.turn is self.turn:
            unsteady(thread, None)
        self.heat.times_left = 0
        stint = thread.rests.pop(self, None)
        if stint is None:
            return ()
        interrupt(thread)
        return iter(stint.goes_on, False)

    def is_compiled(self) -> bool:
        return current().stint.is_compiled

    def rest(self) -> Any:
        """The items of a stretch in the original form."""
        thread = current()
        stint, thread.stint = thread.stint, None
        return stint.turns()

    def run(self, closure: Any) -> None:
        """A stretch in compiled code. The loop then takes its `variables`, and asks if it `returns` or `breaks`."""
        thread, variables = current(), dict[str, Any]()
        stint, thread.stint = thread.stint, None
        try:
            stint.run(() if closure is None else closure.__closure__, variables)
        finally:
            thread.variables = variables
        if type(stint.outcome) is tuple or stint.outcome is BROKEN:
            thread.stint = stint

    @property
    def variables(self) -> dict[str, Any]:
        return current().variables

    @variables.deleter
    def variables(self) -> None:
        current().variables = {}

    def returns(self) -> bool:
        """If so, the result is popped."""
        thread = current()
        if thread.stint is None or type(thread.stint.outcome) is not tuple:
            return False
        thread.stack.append(thread.stint.outcome[0])
        thread.stint = None
        return True

    def breaks(self) -> bool:
        thread = current()
        stint, thread.stint = thread.stint, None
        return stint is not None

    def blame(self) -> None:
        mend_traceback(sys.exception(), self.loop is not None and self.heat.origin.code is not None)

    def skips(self, *targets: Any) -> bool:
        """Whether the turn that has begun is replayed. If so, the loop assigns `skipping` and calls `skipped`."""
        thread = current()
        if thread.steady is None or thread.steady.replay is None:
            return False
        if thread.steady.turn is self.turn and thread.steady.can_skip(targets):
            return True
        unsteady(thread, None)
        return False

    @property
    def skipping(self) -> tuple[Any, ...]:
        return current().steady.values

    def skipped(self) -> bool:
        """Whether the turn is over. If not, the loop runs the `if` statements at its end."""
        steady = current().steady
        replay = steady.replay
        replay.owed += steady.owes
        for place in steady.places:
            place[0](place[1], place[2], place[3])
        if replay.owed >= replay.batch:
            replay.launch()
        for function, args, options in steady.reports:
            if function is print and not prints_plainly():
                interrupt(current())
            function(*args, **options)
        if not steady.goes_on and current().steady is steady:
            unsteady(current(), None)
        return steady.goes_on

    def is_short(self, pattern: Any, iterator: Any) -> bool:
        """Whether to hook a comprehension. Either form pops its items."""
        thread = current()
        self.steps += 1
        if (self.steps < _LAST_COMPREHENSION or ledger.forced) and 0 <= walked_by(iterator, []) <= _SHORT:
            thread.stack.append(Turns(None, pattern, iterator, True).items())
            return True
        interrupt(thread)
        thread.stack.append(iterator)
        return False

    def consumes(self, function: Any, name: str) -> bool:
        """Whether a name still stands for the builtin that runs a generator at once, and lets nothing else see it."""
        return function is _CONSUMERS[name]

    def arm_module(self, name: str) -> None:
        self._functions.arming.arm_module(name)

    # Values that Python is about to use

    def unhooked(self) -> None:
        self.steps += 1
        interrupt(current())

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.unhooked()

    @property
    def whole_call(self) -> Any:
        self.steps += 1
        return _WHOLE_CALL

    def leaving(self, value: Any) -> Any:
        self.steps += 1
        interrupt(current())
        return value

    def plain(self, value: Any) -> Any:
        """Before it is formatted or compared."""
        self.steps += 1
        if type(value) not in kinds.scalars and largest(value):
            interrupt(current())
        return value

    def keyed(self, key: Any, value: Any) -> Any:
        self.plain(key)
        return value

    def truth(self, value: Any) -> Any:
        self.steps += 1
        if value is not True and value is not False:
            thread = current()
            if thread.engine is None:
                pass
            elif not is_shallow(value) or (type(value) is kinds.array and largest(value) == FOREIGN):
                interrupt(thread)
            elif type(value) is kinds.array:
                reveal(thread, value, False)
        return value

    def iterable(self, value: Any) -> Any:
        self.steps += 1
        if type(value) not in ITERABLES and type(value) is not kinds.array:
            interrupt(current())
        return value

    def unpacked(self, pattern: Any, value: Any) -> Any:
        self.steps += 1
        thread = current()
        if thread.engine is not None:
            before_unpacking(thread, pattern, value)
        return value

    def owner(self, value: Any, name: str) -> Any:
        self.steps += 1
        if kinds.array is None:
            kinds.find_numpy()
        thread = current()
        if thread.engine is not None and not has_inert_attribute(value, name):
            interrupt(thread)
        return value

    def assignee(self, value: Any, name: str) -> Any:
        self.steps += 1
        thread = current()
        if thread.engine is not None and (thread.is_careful or not takes_attribute_inertly(value, name)):
            interrupt(thread)
        elif thread.steady is not None:
            thread.steady.note_store(value, setattr, name)
        return value

    # Operators

    def _spend(self, cost: float, work: float) -> None:
        """Note an operation, before which the ledger had so much large work."""
        work = ledger.work - work
        if work < ledger.engines_own:
            self.heat.own += cost + _A_PASS * work
        else:
            self.heat.own += cost
            self.heat.own_large += work

    def unary(self, name: str, kept: bool, a: Any) -> Any:
        self.steps += 1
        if type(a) in kinds.scalars:
            return a
        answer = operated(current(), name, (a,), kept)
        return a if answer is None else answer

    def binary(self, name: str, kept: bool, a: Any, b: Any) -> Any:
        self.steps += 1
        thread = current()
        answer = None
        if type(a) not in kinds.scalars or type(b) not in kinds.scalars:
            work = ledger.work
            answer = operated(thread, name, (a, b), kept)
            self._spend(_cost_of(a, b), work)
        else:
            self.heat.own += _ON_NUMBERS / 2 if type(a) is int or type(a) is float else _ON_NUMBERS
        thread.stack.append(b if answer is None else None)
        return a if answer is None else answer

    def closing(self, name: str, a: Any, b: Any) -> Any:
        is_known = type(a) in kinds.reals and type(b) in kinds.reals and abs(a) < _FAR and abs(b) < _FAR
        self.gap = abs(float(b) - float(a)) if is_known else 0.0
        return self.binary(name, True, a, b)

    def member(self, a: Any, b: Any) -> Any:
        self.steps += 1
        thread = current()
        is_hashed = type(b) is dict or type(b) is set or type(b) is frozenset
        if thread.engine is not None and (largest(a) or (not is_hashed and largest(b))):
            interrupt(thread)
        thread.stack.append(b)
        return a

    def update(self, name: str, a: Any, b: Any) -> Any:
        return self.binary(name, True, a, b)

    def update_at(self, name: str, place: Any, a: Any, b: Any) -> Any:
        left = self.binary(name, True, a, b)
        current().stack.append(left)
        return *place, a

    # Items and attributes

    def item(self, kept: bool, container: Any, key: Any) -> Any:
        self.steps += 1
        thread, work = current(), ledger.work
        answer = None
        if type(container) is kinds.array:
            answer = indexed(thread, container, key, kept)
        elif thread.engine is not None and not is_plain_item(container, key):
            interrupt(thread)
        self._spend(
            _ON_NUMBERS if type(container) is not kinds.array else _ON_ELEMENT if type(key) is int else _ON_VIEW, work
        )
        thread.stack.append(key if answer is None else None)
        return container if answer is None else answer

    def store(self, value: Any, container: Any, key: Any) -> Any:
        self.steps += 1
        thread, work = current(), ledger.work
        if type(container) is kinds.array:
            answer = assigned(thread, container, key, value)
            container = container if answer is None else answer
        elif thread.engine is not None and (
            thread.is_careful or type(key) is slice or not is_plain_item(container, key)
        ):
            interrupt(thread)
        elif thread.steady is not None:
            _note_item(thread, container, key)
        self._spend(_ON_ELEMENT + _cost_of(value, value), work)
        thread.stack.append(key)
        thread.stack.append(container)
        return value

    def place(self, container: Any, key: Any) -> Any:
        """One of several targets, whose value is not at hand."""
        self.steps += 1
        thread = current()
        if thread.engine is not None:
            if type(container) is kinds.array:
                container = _Target(self, container)
            elif type(key) is slice or not is_plain_item(container, key):
                interrupt(thread)
            elif thread.steady is not None:
                _note_item(thread, container, key)
        thread.stack.append(key)
        return container

    def is_mask(self, key: Any) -> bool:
        return type(key) is kinds.array and (ledger.forced or size_of(key) >= LARGE) and key.dtype.kind == "b"

    def blends_formula(self, name: str | None, mask: Any, left: Any, right: Any, *operands: Any) -> bool:
        """Whether the assignment is done."""
        return blended(current(), name, mask, left, right, operands)

    def blends(self, name: str, container: Any, key: Any, value: Any) -> bool:
        """Whether `container[key] += value` is done. If not, the container and the key are popped."""
        thread = current()
        if self.is_mask(key) and blended(thread, name, key, ("selected", 0, None), ("number", 1), (container, value)):
            return True
        thread.stack.append(key)
        thread.stack.append(container)
        return False

    def hold_item(self, container: Any, key: Any) -> Any:
        left = self.item(True, container, key)
        current().stack.append(left)
        return container, key

    def store_item_at(self, place: Any, value: Any) -> Any:
        container, key, old = place
        if (
            value is old
            and type(container) is kinds.array
            and type(old) is kinds.array
            and form_of(container, key) == VIEW
        ):
            current().stack.extend((None, _NOWHERE))  # a view was updated in place
            return value
        return self.store(value, container, key)

    def hold_attribute(self, owner: Any, name: str) -> Any:
        current().stack.append(self.owner(owner, name))
        return owner, name

    def store_attribute_at(self, place: Any, value: Any) -> Any:
        current().stack.append(self.assignee(place[0], place[1]))
        return value

    # Calls

    def call(self, kept: bool, function: Any, /, *args: Any, **options: Any) -> Any:
        thread = current()
        callee = self._callee(thread, function, args, options, kept)
        answered = isinstance(callee, Answer)
        if options:
            for value in reversed(options.values()):
                thread.stack.append(None if answered else value)
        for place in range(len(args) - 1, -1, -1):
            thread.stack.append(None if answered else args[place])
        return callee

    def spread(self, kept: bool, function: Any) -> Any:
        """For a call with `*` or `**`. What this returns is called as the function is, and is the hook."""
        return _Spread(self, kept, function)

    def _callee(self, thread: Thread, function: Any, args: tuple[Any, ...], options: dict[str, Any], kept: bool) -> Any:
        """What the user's frame is to call: the function, its hooked copy, or an `Answer`."""
        self.steps += 1
        kind, callee, given = type(function), None, args
        if kind is MethodType or kind is BuiltinFunctionType:
            callee = method_of(function.__self__, function)
            given = args if callee is None else (function.__self__,) + args  # noqa: RUF005
        if callee is None and (kind is FunctionType or kind is MethodType):
            copy = self._hooked(function, args)
            self.heat.own += _OWN_CALL
            if copy is not None:
                if thread.is_careful:
                    settle(thread)
                return copy
        if callee is None and is_global(function):
            callee = callee_of(function)
        if callee is not None and len(given) <= callee.most:
            work = ledger.work
            answer = called(thread, callee, given, options, kept)
            self._spend(callee.overhead, work)
            return function if answer is None else answer
        if kind is not type and type(getattr(kind, "__dict__").get("__call__")) is FunctionType:  # noqa: B009
            copy = self._hooked(MethodType(kind.__dict__["__call__"], function), args)
            if copy is not None and not thread.is_careful:
                return copy
        interrupt(thread)
        if self._searches < _SEARCHES and thread.is_main:
            self._search(function, args, options)
        return function

    def _hooked(self, function: Any, args: tuple[Any, ...]) -> Any:
        plain = function.__func__ if type(function) is MethodType else function
        copy = self._functions.copy_for_hooked_caller(plain, args, self.heat) if type(plain) is FunctionType else None
        if copy is not None and (steady := current().steady) is not None:
            steady.note_call(copy.__code__)
        return copy if copy is None or plain is function else MethodType(copy, function.__self__)

    def _search(self, function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> None:
        """A library may call back. A function of the user's that is only cold has shown that no callback gains."""
        if self._functions.is_users(function) or only_keeps(function):
            return
        self._searches += 1
        found = [x for x in (*args, *options.values()) if callable(x) and not isinstance(x, type)]
        self._functions.arming.search([function, *found])


def _cost_of(a: Any, b: Any) -> float:
    """Of an operation, as far as compiling would save it."""
    size = max(size_of(a) if type(a) is kinds.array else 0, size_of(b) if type(b) is kinds.array else 0)
    return _ON_ARRAYS + _A_PASS * size * (size < LARGE) if size else _ON_NUMBERS


def _note_item(thread: Thread, container: Any, key: Any) -> None:
    if type(key) in kinds.scalars:
        thread.steady.note_store(container, operator.setitem, key)
    else:
        unsteady(thread, "it sets an item whose key is no number or string")


class _Spread:
    """Python names the callee if the arguments cannot be spread, so this goes by the function's names."""

    def __init__(self, region: Region, kept: bool, function: Any) -> None:
        self._parts = region, kept, function

    def __getattribute__(self, name: str) -> Any:
        parts = object.__getattribute__(self, "_parts")
        return parts if name == "_parts" else getattr(parts[2], name)

    def __str__(self) -> str:
        return str(self._parts[2])

    def __call__(self, /, *args: Any, **options: Any) -> Any:
        thread, (region, kept, function) = current(), self._parts
        callee = region._callee(thread, function, args, options, kept)
        thread.stack.append(options)
        thread.stack.append(args)
        return callee


class _WholeCall:
    """Around a function that anything may call. If `accelerate` has called it, then that settles, once the function's
    variables are dead and need not be computed."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        thread = current()
        ledger.interrupt()
        caller = users_frame().f_back if thread.engine is not None and kind is None else None
        if caller is None or caller.f_code not in settling_callers:
            settle(thread)


class _Target:
    def __init__(self, region: Region, array: Any) -> None:
        self._region, self._array = region, array

    def __setitem__(self, key: Any, value: Any) -> None:
        if assigned(current(), self._array, key, value) is None:
            self._array[key] = value


_NOWHERE, _WHOLE_CALL = _answers.answer(None, None), _WholeCall()
settling_callers: set[Any] = set()
"""The code of those that settle after each call that they make."""
