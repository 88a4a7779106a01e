"""Functions that a library calls back, as a solver does its objective and a decorator what it wraps.

Such a function is *armed* when hooked code hands it over: its code is exchanged for one that has both forms. It gets
its own code back when it proves cold, or as soon as anything but `inspect` reads its `__code__`.
"""

from __future__ import annotations

import functools
import gc
import sys
from collections.abc import Iterable
from types import BuiltinFunctionType, CellType, FunctionType, MethodType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from garray_run import _ownership
from garray_run._compiling import has_loop

_MOST_SEARCHED = 200
_WRAPPERS = functools.partial, functools.wraps, functools.update_wrapper, staticmethod, classmethod, property, setattr


def only_keeps(function: Any) -> bool:
    """Whether it calls none of the functions that it is given. They are found in its result, if that is handed over."""
    if type(function) is functools.partial:  # as `functools.wraps` returns
        function = function.func
    is_of_container = type(function) is BuiltinFunctionType and type(function.__self__) in (dict, set)
    return is_of_container or any(function is wrapper for wrapper in _WRAPPERS)


class Arming:
    def __init__(self, guarded_form: Any) -> None:
        """`guarded_form(function)` gives the `Form` that anything may call."""
        self._guarded_form = guarded_form
        self.armed: WeakKeyDictionary[FunctionType, Any] | None = None
        """None until the first is, since watching for readers of `__code__` cannot be undone."""

    def search(self, values: Iterable[object]) -> None:
        """Arm the user's functions that a library could find in these, as in a decorator's wrapper or a `partial`."""
        todo, searched = list(values), 0
        while searched < min(len(todo), _MOST_SEARCHED):
            value: Any = todo[searched]
            searched += 1
            if type(value) is FunctionType:
                if _ownership.is_users(value.__globals__):
                    self.arm(value)
                todo += value.__closure__ or ()
            elif type(value) is MethodType:
                todo.append(value.__func__)
            elif issubclass(type(value), type):
                todo += self._long_initialiser(value) if searched == 1 else ()
            elif type(value) in (CellType, dict) or (callable(value) and type(value) is not ModuleType):
                todo += gc.get_referents(value)[:_MOST_SEARCHED]

    def _long_initialiser(self, kind: type) -> list[FunctionType]:
        """Python itself calls `__init__`, so that is a callback too. It is worth arming if it has a loop."""
        found = next(vars(base)["__init__"] for base in kind.__mro__ if "__init__" in vars(base))
        is_new = type(found) is FunctionType and found not in (self.armed or ())
        return [found] if is_new and has_loop(found.__code__) else []

    def arm_module(self, name: str) -> None:
        """Arm all of a module's functions and methods."""
        for value in list(vars(sys.modules[name]).values()) if name in sys.modules else ():
            is_own_class = issubclass(type(value), type) and vars(value).get("__module__") == name
            for member in list(vars(value).values()) if is_own_class else [value] if callable(value) else ():
                self.search([member.__func__ if type(member) is classmethod else member])

    def arm(self, function: FunctionType) -> None:
        if function in (self.armed or ()):
            return
        form = self._guarded_form(function)
        if form.code is None or form.region.has_been_cold:
            return
        if self.armed is None:
            self.armed = WeakKeyDictionary()
            sys.addaudithook(self._audit)
        form.region.on_cold = functools.partial(self._disarm_all, form)
        function.__code__ = form.code
        self.armed[function] = form

    def _disarm_all(self, form: Any) -> None:
        for function in [function for function, its in list((self.armed or {}).items()) if its is form]:
            self._disarm(function)

    def _disarm(self, function: FunctionType) -> None:
        if self.armed and (form := self.armed.pop(function, None)):
            function.__code__ = form.original

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        """Python calls this before it gets or sets `function.__code__`. So Numba and pickles see the original."""
        if event.startswith("object.__") and type(args[0]) is FunctionType and args[1] == "__code__":
            reader: Any = sys._getframe()
            reader = reader.f_back if reader.f_globals is globals() else reader  # compiled code has no frame
            wants_signature = (
                reader.f_globals.get("__name__") == "inspect" and reader.f_code.co_name != "getclosurevars"
            )
            if event != "object.__getattr__" or not wants_signature:
                self._disarm(args[0])
