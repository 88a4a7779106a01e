"""NumPy's own functions and ufuncs, when they are called on garrays."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable, Collection
from types import ModuleType
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.coercion import TYPED
from garray._array.copies import copy_as
from garray._array.dtypes import as_dtype, narrowed
from garray._array.known import as_numpy_scalar
from garray._array.transfer import read_only, upload
from garray._binding.ruling import WRITE_THEIR_FIRST
from garray._functions.rule.deciding import overrides_numpy
from garray._functions.rule.host import call_numpy, replaced
from garray.backend import DTYPES

_COMPARISONS = frozenset((np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal))

COUNTERPARTS: dict[str, ModuleType] = {}
"""Our module for each of NumPy's, by the name of that."""


def call_ufunc(array: garray, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
    outs = options.get("out", ())
    for operand in (*inputs, *outs):
        if getattr(type(operand), "__array_ufunc__", None) not in (None, np.ndarray.__array_ufunc__, call_ufunc):
            return NotImplemented
    if any(isinstance(target, np.ndarray) for target in (inputs[:1] if method == "at" else outs)):
        return _into_host(getattr(ufunc, method), inputs, options)
    if len(outs) == 1:
        options["out"] = outs[0]
    if ufunc in _COMPARISONS and type(inputs[0]) is np.ndarray and not inputs[0].ndim:
        inputs = (inputs[0][()], *inputs[1:])  # NumPy has made an array of the scalar in `scalar < x`
    ours = _counterpart(ufunc)
    if ours is not None and hasattr(ours, method):
        return (ours if method == "__call__" else getattr(ours, method))(*inputs, **options)
    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    if method == "at":  # which ignores the flag that makes an array read-only
        inputs[0][...] = _through_host(array, name, functools.partial(_updated_at, ufunc), inputs, options)
        return None
    return _through_host(array, name, getattr(ufunc, method), inputs, options)


def call_function(
    array: garray, function: Any, types: Collection[type], args: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """`array` is the first garray among the arguments, or the `like=` that NumPy has taken from them."""
    if not all(issubclass(kind, garray | np.ndarray) for kind in types):
        return NotImplemented
    if array._number is not None and (plain := replaced(args, garray, as_numpy_scalar)) is not args:
        return function(*plain, **options)  # to NumPy it is the scalar that it stands for, with all its digits
    target = args[0] if args and function.__name__ in WRITE_THEIR_FIRST else options.get("out")
    if isinstance(target, np.ndarray):
        return _into_host(function, args, options)
    if ours := _counterpart(function):
        if function is np.empty_like and options.get("dtype") is not None:
            as_dtype(options["dtype"])  # Dask asks this to learn whether we hold records, and must be refused
        with array.device:
            return ours(*args, **options)
    return _through_host(array, f"{function.__module__}.{function.__name__}", function, args, options)


@functools.lru_cache(maxsize=1024)
def _counterpart(function: Any) -> Any:
    """garray's function of the same name and module. Ufuncs have none unless they are NumPy's or SciPy's."""
    name = function.__name__
    if isinstance(function, np.ufunc) and getattr(sys.modules.get("scipy.special"), name, None) is function:
        return vars(importlib.import_module("garray.scipy.special")).get(name)
    home = (
        function.__module__ if not isinstance(function, np.ufunc) else "numpy" if vars(np).get(name) is function else ""
    )
    return vars(COUNTERPARTS[home]).get(name) if home in COUNTERPARTS else None


def _updated_at(ufunc: np.ufunc, target: Any, *rest: Any) -> Any:
    target = target.copy()
    ufunc.at(target, *rest)
    return target


def _into_host(function: Callable[..., Any], args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """A call that writes to a NumPy array. That is a conversion, as `numpy.asarray` is, and no fallback."""
    args, options = replaced((args, options), garray, lambda x: read_only(np.asarray(x)))
    return function(*args, **options)


def _through_host(
    array: garray, name: str, function: Callable[..., Any], args: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """Call NumPy on copies, and bring the numbers that it gives to the device of `array`."""
    dtypes = [array.dtype] if options.get("dtype") is None else [array.dtype, np.dtype(options["dtype"])]

    def noted(x: Any) -> Any:
        dtypes.append(x.dtype)
        return x

    def brought_back(host: Any) -> Any:
        if host.dtype not in DTYPES or overrides_numpy(type(host)):
            return host
        result = upload(np.asarray(host, narrowed(host.dtype, dtypes)), array._storage.tape)
        return copy_as(result, scalar=True) if isinstance(host, np.generic) else result

    replaced((args, options), TYPED, noted)
    out = options.get("out")
    result = call_numpy(name, function, args, options, out if isinstance(out, tuple) else (out,))
    return replaced(result, np.ndarray | np.generic, brought_back)
