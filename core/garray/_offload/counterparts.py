"""The engine's functions for NumPy's and SciPy's."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._offload.twins import DeclinedError
from garray_run._callees import Callee

_RENAMED = {"empty": "zeros", "empty_like": "zeros_like"}
"""Bytes that were never written must not pass for a value in a kernel."""
_NARROWER: dict[Any, Any] = {
    float: np.float32,
    np.float64: np.float32,
    complex: np.complex64,
    np.complex128: np.complex64,
}


def of(callee: Callee) -> Callable[..., Any]:
    module, _, name = callee.name.rpartition(".")
    if module == "numpy.ndarray":
        callee.function = getattr(np.ndarray, name)
        return getattr(garray, name)
    if module == "operator" and hasattr(garray, f"__r{name}__"):  # NumPy's scalars would take the long way round
        ours, reflected = getattr(garray, f"__{name}__"), getattr(garray, f"__r{name}__")
        return lambda a, b: ours(a, b) if type(a) is garray else reflected(b, a)
    if not module.startswith(("numpy", "scipy")) or module == "numpy.random":
        return callee.function
    ours = importlib.import_module(
        f"garray{module.removeprefix('numpy')}" if module.startswith("numpy") else f"garray.{module}"
    )
    return getattr(ours, _RENAMED.get(name, name))


def require_like_numpy(callee: Callee, args: tuple[Any, ...], options: dict[str, Any]) -> None:
    """Decline the arguments for which the engine's values, or the moment of its error, are not NumPy's."""
    name, others = callee.name.rpartition(".")[2], (*args[1:], *options.values())
    of_integers = type(args[0]) is np.ndarray and args[0].dtype.kind in "biu"
    arrays = [x for x in others if type(x) in (np.ndarray, list)]
    if arrays and callee.is_power and np.result_type(args[0], np.asarray(arrays[0])).kind == "i":
        raise DeclinedError("an exponent may be negative")
    if arrays and name in ("repeat", "gradient"):
        raise DeclinedError("NumPy looks at the values of its counts or spacings")
    if of_integers and name in ("reciprocal", "round", "around"):
        raise DeclinedError("NumPy takes its integers through floats")


def narrowed(value: Any) -> Any:
    """An argument other than an array, for an engine that computes in float32."""
    if type(value) in (np.float64, np.complex128):
        return value.item()
    if isinstance(value, np.dtype):
        return _NARROWER.get(value.type, value)
    return _NARROWER.get(value, value) if type(value) is type else value
