"""`@garray.accelerate`."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

from garray_run import _allocator, _ownership
from garray_run._dispatch import leave as _leave
from garray_run._functions import accelerated_again as _again, functions
from garray_run._regions import settling_callers

F = TypeVar("F", bound=Callable[..., Any])


def accelerate(function: F, /) -> F:
    """Run a function, and the code of yours that it calls, as `garray run` would.

    It takes and returns NumPy's own arrays. Its large work goes to the engine once there has been enough of it.
    """
    if type(function) is not FunctionType:
        raise TypeError(f"accelerate takes a function written with def or lambda, not {function!r}")

    def accelerated(*args: Any, **options: Any) -> Any:
        try:
            return (_again(function) or _hooked(function))(*args, **options)
        finally:
            _leave()

    settling_callers.add(accelerated.__code__)
    _allocator.keep_freed_arrays()

    def generating(*args: Any, **options: Any) -> Any:
        return (yield from _hooked(function)(*args, **options))

    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        return function  # other tasks run at each `await`, so it has no hooked form
    return cast(F, functools.wraps(function)(generating if inspect.isgeneratorfunction(function) else accelerated))


def _hooked(function: Any) -> Any:
    """Apart from the wrapper, so that the wrapper holds nothing that a pickle could not."""
    inner: Any = function
    while hasattr(inner, "__wrapped__"):
        inner = inner.__wrapped__
    if _ownership.adopt(getattr(inner, "__globals__", function.__globals__)):
        functions.forget_strangers()
    form = functions.guarded_form(function)
    if form.code is None:
        if inner is not function:  # a library's decorator lies between
            functions.arming.search([function])
        return function
    form.region.in_any_thread = True
    return form.copy_of(function)
