"""The hooked forms of the user's functions, each compiled when it is first wanted.

A function keeps its own code, so a cold call costs nothing. Hooked code calls a hooked *copy* of it.
This is the hot path, and is compiled.
"""

from __future__ import annotations

from types import CodeType, FunctionType, MethodType
from typing import Any

from garray_run import _ownership
from garray_run._arming import Arming
from garray_run._compiling import hooked_function, may_be_hooked
from garray_run._heat import REFUSED, Heat, policy
from garray_run._ledger import ledger
from garray_run._native import id_of
from garray_run._regions import Region
from garray_run._sources import definition_of

_GENERATOR, _ASYNCHRONOUS = 0x20, 0x80 | 0x100 | 0x200
"""Flags of code."""
_MOST_FORMS, _MANY_CALLS = 8192, 50
_WORTH_A_FORM = 10e6
"""The nanoseconds that a cold function must have cost before it is watched for compiling."""
_policy = policy  # typed for Cython


class Origin:
    """The function or the module that some regions are of. A module has no `code` or `definition`."""

    def __init__(self, code: CodeType | None = None, definition: Any = None, may_compile: bool = False) -> None:
        """`may_compile` is of the function as a whole."""
        self.code, self.definition, self._may_compile = code, definition, may_compile
        self.is_recursive = False
        """Whether nearly all its calls come from itself."""
        self.regions: list[Region] = []
        """The first, and the loops that are around the one that was made last."""

    def new_region(self, loop: Any = None) -> Region:
        """They are made in the order of the text."""
        regions = self.regions
        while loop is not None and regions[1:] and not _holds(regions[-1].loop, loop):
            regions.pop()
        heat = Heat(
            self, loop, regions[-1].heat if regions else None, loop is not None if regions else self._may_compile
        )
        region = Region(functions, heat)
        regions += [region] * (loop is not None or not regions)
        return region


def _holds(outer: Any, inner: Any) -> bool:
    return outer.lineno < inner.lineno <= outer.body[-1].end_lineno


class Form:
    """One hooked form of a piece of code; `code` is None if it has none. `region` is that of its own lines."""

    def __init__(self, original: CodeType, namespace: dict[str, Any], guarded: bool) -> None:
        self.original = original  # which keeps its `id` from being used again
        self.is_generator, self.has_options = bool(original.co_flags & _GENERATOR), bool(original.co_kwonlyargcount)
        self.code: CodeType | None = None
        self.region: Any = None
        self._copy: Any = None
        self.own_calls = 0
        """How often it has called itself since other code last called it."""
        if original.co_flags & _ASYNCHRONOUS or not _ownership.is_users(namespace) or not may_be_hooked(original):
            return
        try:
            if definition := definition_of(original, namespace):
                guarded |= self.is_generator
                origin = Origin(original, definition, guarded and not self.is_generator)
                self.code, operators = hooked_function(original, definition, origin.new_region, guarded)
                self.region = origin.regions[0]
                self.region.operators = operators
        except Exception:  # it is nested too deeply to have two forms, or has syntax that is newer than garray
            self.code = None

    def copy_of(self, function: FunctionType) -> FunctionType:
        code: Any = self.code
        copy = self._copy
        if (
            copy is not None
            and copy.__globals__ is function.__globals__
            and function.__defaults__ is None
            and copy.__qualname__ is function.__qualname__
        ):
            return copy
        copy = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, function.__closure__)
        copy.__qualname__ = function.__qualname__
        if self.has_options:
            copy.__kwdefaults__ = function.__kwdefaults__
        elif function.__closure__ is None and function.__defaults__ is None and not self.is_generator:
            self._copy = copy  # it keeps nothing alive but a module
        return copy


class Functions:
    def __init__(self) -> None:
        self._forms: tuple[dict[int, Form], ...] = {}, {}
        """By the `id` of their original code: those for hooked callers, and those for any."""
        self.arming = Arming(self.guarded_form)

    def copy_for_hooked_caller(
        self, function: FunctionType, arguments: tuple[Any, ...], caller: Heat
    ) -> FunctionType | None:
        """None if the function is not the user's, is cold, or has no hooked form."""
        form = self._form(function, False)
        if form.code is None:
            return None
        heat = form.region.heat
        if caller.origin.code is form.original:
            form.own_calls += 1
        else:
            heat.parent, form.own_calls = caller, 0
        if not _policy.is_eager and (form.is_generator or form.region.calls_hooked(arguments)):
            return form.copy_of(function)  # a generator decides as it starts
        is_recursive = form.own_calls > _MANY_CALLS
        if not (form.is_generator or is_recursive or heat.is_promising()):
            return None
        if heat.past < _WORTH_A_FORM and not (is_recursive or _policy.is_eager):
            heat.add(heat.entry_cost, heat.entry_cost, 0)
            return None
        return self._compilable(function, caller, is_recursive)

    def _compilable(self, function: FunctionType, caller: Heat, is_recursive: bool) -> FunctionType | None:
        """A copy that can enter compiled code. So can the calls that a recursive function makes of itself."""
        form = self._form(function, True)
        if form.code is None or (form.region.heat.state == REFUSED and not _policy.is_eager):
            return None
        form.region.heat.parent = caller
        if is_recursive:
            form.region.heat.origin.is_recursive = True
            self.arming.arm(function)
        return form.copy_of(function)

    def code_of(self, function: FunctionType) -> CodeType:
        """Its own, though it be armed."""
        armed = self.arming.armed
        return armed[function].original if armed and function in armed else function.__code__

    def guarded_form(self, function: FunctionType) -> Form:
        return self._form(function, True)

    def is_users(self, function: Any) -> bool:
        plain = function.__func__ if type(function) is MethodType else function
        return type(plain) is FunctionType and _ownership.is_users(plain.__globals__)

    def forget_strangers(self) -> None:
        """More code has become the user's."""
        for forms in self._forms:
            for key in [key for key, form in forms.items() if form.code is None]:
                del forms[key]

    def _form(self, function: FunctionType, guarded: bool) -> Form:
        code, forms = self.code_of(function), self._forms[guarded]
        form = forms.get(id_of(code))
        if form is None:
            if len(forms) >= _MOST_FORMS:
                forms.clear()
            form = forms[id_of(code)] = Form(code, function.__globals__, guarded)
        return form


functions = _functions = Functions()  # the second name is typed for Cython, and hidden from other modules


def accelerated_again(function: Any) -> FunctionType | None:
    """The copy to call, if `accelerate` has called one before."""
    form = _functions._forms[1].get(id_of(_functions.code_of(function)))
    if form is None or form.code is None or not form.region.in_any_thread:
        return None
    ledger.expect_more_calls()
    return form.copy_of(function)
