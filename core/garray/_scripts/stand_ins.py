"""The modules that a script gets for `numpy`, `scipy` and the clocks.

A stand-in has exactly the names of the real module, so that `from numpy import *` brings no `stats` or `device` of
garray's. Each name means garray's function where there is one, and else the real module's.
"""

from __future__ import annotations

import functools
import importlib
import sys
import warnings
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

import garray as ga
from garray._functions.errors import TRAPPING
from garray._functions.rule.host import downloaded
from garray._scripts import draws
from garray._scripts.either import ndarray
from garray._scripts.fronts import UfuncFront, function_front

REPLACED = frozenset(("numpy", "scipy", "time", "timeit"))

_NUMPYS_OWN = frozenset(("numpy.finfo", "numpy.iinfo", "numpy.ufunc", "numpy.frombuffer"))
"""These hold no array, or share memory that is not a device's."""
_CLOCKS = [
    f"time.{name}{unit}" for name in ("time", "perf_counter", "monotonic", "process_time") for unit in ("", "_ns")
]


class StandIn(ModuleType):
    """Names are looked up at their first use, since SciPy's and some of NumPy's are slow to import."""

    def __getattr__(self, name: str) -> Any:
        real = sys.modules[self.__name__]
        if name.startswith("_"):
            return getattr(real, name)
        found = vars(self)[name] = _replacement(self.__name__, name, getattr(real, name))
        return found

    def __setattr__(self, name: str, value: Any) -> None:
        real = sys.modules[self.__name__]
        if name not in dir(real):  # `np.float = float` is meant for an old library
            setattr(real, name, value)
        super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return dir(sys.modules[self.__name__])

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.__name__,)


@functools.cache
def stand_in(real: ModuleType) -> ModuleType:
    """The module itself, if garray changes nothing in it."""
    name = getattr(real, "__name__", "")
    if name.partition(".")[0] not in REPLACED or (name not in REPLACED and _counterpart(name) in (None, real)):
        return real
    module = StandIn(name, real.__doc__)
    vars(module).update(__spec__=real.__spec__, __package__=real.__package__, __loader__=real.__loader__)
    if not hasattr(real, "__all__"):  # `import *` would read the names that happen to have been used
        vars(module)["__all__"] = [key for key in vars(real) if not key.startswith("_")]
    return module


def _named(name: str) -> ModuleType:
    return stand_in(importlib.import_module(name))


def __getattr__(name: str) -> ModuleType:
    """Pickles find a wrapped function here, under a name such as `numpy.asarray`."""
    if name not in REPLACED:
        raise AttributeError(name)
    return _named(name)


def _counterpart(name: str) -> ModuleType | None:
    """garray's module for one of NumPy's or SciPy's."""
    package, *path = name.split(".")
    if package not in ("numpy", "scipy") or any(part.startswith("_") for part in path):
        return None
    ours = ".".join(["garray", *["scipy"] * (package == "scipy"), *path])
    try:
        return importlib.import_module(ours)
    except ModuleNotFoundError as error:
        if not f"{ours}.".startswith(f"{error.name}."):
            raise
        return None


def _replacement(module: str, name: str, real: Any) -> Any:
    path = f"{module}.{name}"
    if isinstance(real, ModuleType):
        return stand_in(real)
    if path == "numpy.ndarray":
        return ndarray
    if path in _NUMPYS_OWN:
        return real
    if module == "numpy.random":
        wrapper = draws.replacement(name, real)
    elif path in _CLOCKS or path == "timeit.default_timer":
        wrapper = _waiting(real)
    elif path in ("numpy.seterr", "numpy.errstate"):
        wrapper = _on_host_alone(real)
    elif path == "time.sleep":
        wrapper = lambda seconds: real(downloaded(seconds))  # noqa: E731
    else:
        ours = getattr(_counterpart(module), name, real)
        if ours is real or not module.startswith("numpy"):
            return ours
        if isinstance(real, np.ufunc):
            return UfuncFront(real, ours)
        if type(ours) is not FunctionType:
            return ours
        wrapper = function_front(name, real, ours)
    if wrapper is not real and not isinstance(wrapper, type):
        functools.update_wrapper(wrapper, real, updated=())
        wrapper.__module__, wrapper.__qualname__ = __name__, path
    return wrapper


def _waiting(clock: Callable[[], Any]) -> Callable[[], Any]:
    """A stopwatch must not stop while the work that it times is still pending."""

    def read() -> Any:
        ga.synchronize()
        return clock()

    return read


def _on_host_alone(set_modes: Callable[..., Any]) -> Callable[..., Any]:
    """A script that traps floating-point errors mostly meets none, so it runs on, where `garray.seterr` refuses."""

    def set_and_warn(*args: Any, **modes: Any) -> Any:
        if any(mode in TRAPPING for mode in (*args, *modes.values())):
            warnings.warn(
                "A device cannot trap floating-point errors, so arrays will take a NaN or an infinity in silence. "
                "GARRAY_CHECK=finite stops at the line that makes one.",
                RuntimeWarning,
                stacklevel=2,
            )
        return set_modes(*args, **modes)

    return set_and_warn
