"""Calling SciPy's own code on copies of garrays: for the names that we lack, and the arguments that we decline."""

from __future__ import annotations

import functools
import importlib
import importlib.util
from abc import ABC, abstractmethod
from collections.abc import Callable
from types import FunctionType, MethodType, ModuleType
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

import garray as ga
from garray._array.traces import Traced
from garray._functions.rule.host import downloaded, replaced
from garray.backend import DTYPES
from garray.scipy._core import count_trip, narrowed

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Declined(Exception):
    """The device will not take this call. SciPy gets it, and answers or raises its own error."""


def accept(condition: object, what: str) -> None:
    """Decline the call, which has `what`, unless the condition holds."""
    if not condition:
        raise Declined(what)


class Twin(ABC):
    """An object on a device, other than an array, for which SciPy has a class."""

    @property
    @abstractmethod
    def device(self) -> ga.Device: ...

    @abstractmethod
    def to_scipy(self) -> Any:
        """SciPy's own object, with a copy of the data."""

    def _like(self, result: Any) -> Any:
        """A result of SciPy's as an object of our kind, if it can be one."""
        return result


def scipy_module(name: str, wanted: str | None = None) -> ModuleType:
    if not importlib.util.find_spec("scipy"):
        raise ModuleNotFoundError(
            f'{wanted or name} runs only in SciPy, which is not installed. Install garray\'s "scipy" extra.',
            name="scipy",
        )
    return importlib.import_module(name)


def scipy_function(name: str, reason: str | None = None) -> Any:
    module, _, attribute = name.rpartition(".")
    return getattr(scipy_module(module, f"{name} with {reason}" if reason else name), attribute)


def or_scipy(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a function public. It runs on the device of its arrays, and what it declines goes to its namesake."""
    module = function.__module__.partition("._")[0]
    name = f"{module.removeprefix('garray.')}.{function.__name__}"

    traced = Traced(lambda args, options: function(*args, **dict(options)))

    @functools.wraps(function)
    def public(*args: Arguments.args, **options: Arguments.kwargs) -> Result:
        if args and type(args[0]) is ga.garray:
            result = traced.replay(args, tuple(options.items()))
            if result is not NotImplemented:
                return result
        device = next((x.device for x in (*args, *options.values()) if isinstance(x, ga.garray | Twin)), None)
        try:
            with device or ga.device():
                return function(*args, **options)
        except Declined as declined:
            reason = str(declined)
        return through_host(f"{name} with {reason}", scipy_function(name, reason), args, options)

    public.__module__ = module
    return public


def through_host(
    name: str, function: Callable[..., Any], args: tuple[Any, ...], options: dict[str, Any], owner: Twin | None = None
) -> Any:
    """Call `function` on host copies. Whatever it writes to one is written back, and arrays that it returns come up.

    A call with nothing on a device is no trip, and is left as it is. A method of an `owner` is always one.
    """
    trip = _Trip(owner)
    # `args=` is for the caller's own function, which is better served by the arrays where they are.
    kept = ("args",) if any(map(callable, (*args, *options.values()))) else ()
    options = {key: value if key in kept else trip.down(value) for key, value in options.items()}
    options = {key: value if key in kept else _answering_on_host(value) for key, value in options.items()}
    result = function(*_answering_on_host(trip.down(args)), **options)
    if type(getattr(result, "__self__", result)).__name__ == "SuperLU":  # its `solve` takes only NumPy's own arrays
        result = OnHost("scipy.sparse.linalg.SuperLU", result)
    if trip.device is None:
        return result
    count_trip(trip.device, name)
    trip.write_back()
    return trip.up(result)


class _Callback:
    """The caller's function, whose results SciPy gets as NumPy's arrays: its compiled solvers take no others."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)  # SciPy reads its signature, and attributes such as `terminal`
        self.__wrapped__ = function

    def __call__(self, /, *args: Any, **options: Any) -> Any:
        return downloaded(self.__wrapped__(*args, **options))


def _answering_on_host(value: Any) -> Any:
    return replaced(value, (FunctionType, MethodType, functools.partial), _Callback)


class _Trip:
    def __init__(self, owner: Twin | None) -> None:
        self.device = None if owner is None else owner.device
        self._copies: dict[int, tuple[ga.garray, NDArray[Any], NDArray[Any]]] = {}
        self._twin = owner
        self._given: dict[int, object] = {}
        self._dtypes: list[np.dtype[Any]] = [getattr(owner, "dtype", np.dtype(bool))]

    def down(self, value: Any) -> Any:
        if isinstance(value, OnHost):
            return value.__wrapped__
        if isinstance(value, Twin):
            self.device, self._twin = self.device or value.device, value
            value = value.to_scipy()
        if isinstance(dtype := value if isinstance(value, np.dtype) else getattr(value, "dtype", None), np.dtype):
            self._dtypes.append(dtype)
        elif value is np.float64 or value is np.complex128 or value is float or value is complex:
            self._dtypes.append(np.dtype(value))
        if not isinstance(value, ga.garray):
            self._given[id(value)] = value
            return _each(self.down, value)
        self.device = self.device or value.device
        if ga.isscalar(value):
            return ga.asnumpy(value)[()]
        if id(value) not in self._copies:
            before = ga.asnumpy(value)
            host = before.copy("K")
            host.flags.writeable = value.flags.writeable
            self._copies[id(value)] = value, host, before
        return self._copies[id(value)][1]

    def write_back(self) -> None:
        for array, host, before in self._copies.values():
            if host.tobytes("A") != before.tobytes("A"):
                array[...] = host

    def up(self, value: Any) -> Any:
        if type(value) is not np.ndarray:
            return _each(self.up, value if self._twin is None else self._twin._like(value))
        for array, host, _ in self._copies.values():
            if value is host:
                return array
        assert self.device
        if id(value) in self._given or value.dtype not in DTYPES:
            return value
        dtype = narrowed(value.dtype, self._dtypes)
        return ga.asarray(value, dtype, device=self.device) if dtype in self.device.info.dtypes else value


def _each(convert: Callable[[Any], Any], value: Any) -> Any:
    """Convert the items of a plain container. SciPy's result objects are not plain, and are left whole."""
    if type(value) in (list, tuple):
        items = [convert(item) for item in value]
        return value if all(new is old for new, old in zip(items, value)) else type(value)(items)
    return value


class OnHost:
    """One of SciPy's functions, ufuncs or distributions, whose calls and methods go through the host."""

    def __init__(self, name: str, wrapped: Any) -> None:
        self._name, self.__wrapped__, self.__doc__ = name, wrapped, wrapped.__doc__

    def __call__(self, /, *args: Any, **options: Any) -> Any:
        return through_host(self._name, self.__wrapped__, args, options)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.__wrapped__, name)
        is_method = callable(value) and not isinstance(value, type) and not name.startswith("_")
        return OnHost(f"{self._name}.{name}", value) if is_method else value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance(stats.norm, stats.rv_continuous)` holds."""
        return type(self.__wrapped__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce__(self) -> tuple[Any, ...]:
        return OnHost, (self._name, self.__wrapped__)
