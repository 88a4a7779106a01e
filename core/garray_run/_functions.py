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
from garray_run._native import id_of
from garray_run._regions import Region
from garray_run._sources import definition_of

_GENERATOR, _ASYNCHRONOUS = 0x20, 0x80 | 0x100 | 0x200
"""Flags of code."""
_MOST_FORMS = 8192


class Form:
    """One hooked form of a piece of code; `code` is None if it has none. `region` is that of its own lines."""

    def __init__(self, original: CodeType, namespace: dict[str, Any], guarded: bool) -> None:
        self.original = original  # which keeps its `id` from being used again
        self.is_generator, self.has_options = bool(original.co_flags & _GENERATOR), bool(original.co_kwonlyargcount)
        self.code: CodeType | None = None
        self.region: Any = None
        if original.co_flags & _ASYNCHRONOUS or not _ownership.is_users(namespace) or not may_be_hooked(original):
            return
        try:
            if definition := definition_of(original, namespace):
                guarded |= self.is_generator
                self.code, operators = hooked_function(original, definition, self._new_region, guarded)
                self.region.operators = operators  # type: ignore[attr-defined]
        except Exception:  # it is nested too deeply to have two forms, or has syntax that is newer than garray
            self.code = None

    def _new_region(self, loop: Any) -> Region:
        region = new_region(loop)
        self.region = self.region or region
        return region

    def copy_of(self, function: FunctionType) -> FunctionType:
        code: Any = self.code
        copy = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, function.__closure__)
        copy.__qualname__ = function.__qualname__
        if self.has_options:
            copy.__kwdefaults__ = function.__kwdefaults__
        return copy


class Functions:
    def __init__(self) -> None:
        self._forms: tuple[dict[int, Form], ...] = {}, {}
        """By the `id` of their original code: those for hooked callers, and those for any."""
        self.arming = Arming(self.guarded_form)

    def copy_for_hooked_caller(self, function: FunctionType, arguments: tuple[Any, ...]) -> FunctionType | None:
        """None if the function is not the user's, is cold, or has no hooked form."""
        form = self._form(function, False)
        if form.code is not None and (form.is_generator or form.region.admits(arguments)):  # that decides as it starts
            return form.copy_of(function)
        return None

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
        armed, forms = self.arming.armed, self._forms[guarded]
        code = armed[function].original if armed and function in armed else function.__code__
        form = forms.get(id_of(code))
        if form is None:
            if len(forms) >= _MOST_FORMS:
                forms.clear()
            form = forms[id_of(code)] = Form(code, function.__globals__, guarded)
        return form


functions = Functions()


def new_region(loop: Any = None) -> Region:
    return Region(functions, loop)
