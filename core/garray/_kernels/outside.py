"""What a kernel or a helper takes from outside itself: globals, closures and defaults, and their attributes."""

from __future__ import annotations

import builtins
import functools
from collections.abc import Callable, Hashable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from garray._kernels.knowledge import Knowledge
from garray._kernels.numbers import Builder, Number, Refusal, kind_of, literal
from garray._kernels.source import Source
from garray._kernels.values import Items, Known, Term

_LIBRARIES = ("math", "numpy", "garray")


def is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


class Outside:
    """A number becomes a scalar of the launch. For anything else there is a guard, which each call checks."""

    def __init__(self, out: Builder, known: Knowledge) -> None:
        self.out, self.known = out, known
        self._scalars = {path: out.scalar(out.dtype_of(kind)) for path, (kind, _) in known.captured.items()}

    def name(self, source: Source, name: str) -> Term:
        return self._found(name, (source, name), functools.partial(source.outer, name))

    def default(self, source: Source, place: int) -> Term:
        function: Any = source.function
        self.known.guards[source] = _same(lambda: len(function.__defaults__ or ()))
        return self._found(f"a default of {source.name}", (source, place), lambda: function.__defaults__[place])

    def attribute(self, owner: Known, attribute: str) -> Term:
        name, read = f"{owner.name}.{attribute}", owner.read
        if read is not None:
            return self._found(name, (*owner.path, attribute), lambda: getattr(read(), attribute))
        value = _present(name, lambda: getattr(owner.value, attribute))
        return literal(value) if type(value) in (int, float) else Known(value, name)

    def _found(self, name: str, path: tuple[Hashable, ...], read: Callable[[], Any]) -> Term:
        value, guards = _present(name, read), self.known.guards
        if (kind := kind_of(value)) is not None:
            guards[path] = lambda: kind_of(read()) is kind
            self.known.captured[path] = kind, read
            scalar = self._scalars.get(path) or self.out.variable(self.out.dtype_of(kind))
            return Number(kind, scalar, pin=functools.partial(self._pin, path, read) if kind is int else None)
        if type(value) is tuple:
            guards[path] = _same(lambda: type(read()) is tuple and len(read()))
            items = [(f"{name}[{k}]", (*path, k), functools.partial(_item, read, k)) for k in range(len(value))]
            return Items(tuple, tuple(self._found(*item) for item in items))
        if isinstance(value, ModuleType) and is_library(value.__name__):
            return Known(value, name)
        if isinstance(value, FunctionType):  # reloading a module in a notebook gives its functions new code
            code = value.__code__
            guards[path] = lambda: read() is value and value.__code__ is code
        elif callable(value) or isinstance(value, np.dtype | str):
            if value is not vars(builtins).get(name):
                guards[path] = lambda: read() is value
        else:
            guards[path] = _same(lambda: type(read()))
        return Known(value, name, path, read)

    def _pin(self, path: Hashable, read: Callable[[], Any]) -> int:
        self.known.guards[path, "value"] = _same(read)
        return int(read())


def _present(name: str, read: Callable[[], Any]) -> Any:
    try:
        return read()
    except (KeyError, AttributeError):
        raise Refusal(f"`{name}` is not defined", NameError) from None


def _same(read: Callable[[], Any]) -> Callable[[], bool]:
    first = read()
    return lambda: bool(read() == first)


def _item(read: Callable[[], Any], place: int) -> Any:
    return read()[place]
