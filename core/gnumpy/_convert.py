"""What old programs pass, as garray takes it: data, operands, and floats where integers belong."""

from __future__ import annotations

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

import garray as ga
from gnumpy._boards import current_device, float_type
from gnumpy._handle import Handle

NUMBER = (int, float, np.integer, np.floating, np.bool)
_PLAIN = frozenset((bool, int, float))


def on_device(data: Any, device: ga.Device | None = None) -> ga.garray:
    """`data` in the one float type. An array that is on a device already stays there, and is not copied."""
    if isinstance(data, Handle):
        return data._x
    if isinstance(data, ga.garray):
        _require_real(data.dtype, data)
        return ga.array(data, float_type(data.device))  # a copy, since we could not see its owner write to it
    device = device or current_device()
    if (
        isinstance(data, Iterable)
        and not isinstance(data, list | tuple | str | bytes)
        and not hasattr(data, "__array__")
    ):
        data = list(data)
    if inner := first_array_in(data):
        return ga.stack([on_device(item, inner[0].device) for item in data])
    host = np.asanyarray(data)
    if host.dtype != object or not all(isinstance(item, numbers.Real) for item in host.flat):
        _require_real(host.dtype, data)
    return ga.asarray(host if host.shape else float(host), float_type(device), device=device)


def _require_real(dtype: np.dtype[Any], data: Any) -> None:
    if dtype.kind not in "biuf":
        raise TypeError(f"a garray holds real numbers, so it cannot be made from {type(data).__name__} of {dtype}")


def first_array_in(data: Any) -> list[ga.garray]:
    """The first device array in nested lists and tuples, if there is one."""
    if isinstance(data, list | tuple) and not _PLAIN.issuperset(map(type, data)):
        for item in data:
            if isinstance(item, Handle | ga.garray):
                return [item if isinstance(item, ga.garray) else item._x]
            if found := first_array_in(item):
                return found
    return []


def together(*values: Any) -> list[ga.garray]:
    """Each value as an array, on the device of those that have one."""
    device = next((value._x.device for value in values if isinstance(value, Handle)), None)
    return [on_device(value, device) for value in values]


def operand(value: Any, beside: ga.garray) -> ga.garray | float | None:
    """The other side of an operator, or None if it is nothing that arithmetic is done with."""
    if isinstance(value, NUMBER):
        return float(value)
    if isinstance(value, np.ndarray) and not value.shape and value.dtype.kind in "biuf":
        return float(value)
    if isinstance(value, Handle | ga.garray | np.ndarray | list | tuple | range):
        return on_device(value, beside.device)
    return None


def integer(value: Any) -> int:
    """Truncates, as Python 2's `/` did in the programs that now pass floats."""
    if not isinstance(value, NUMBER) and getattr(value, "shape", None) != ():
        raise TypeError(f"{value!r} cannot be interpreted as an integer")
    return int(value)


def integers(value: Any) -> tuple[int, ...]:
    """A shape, or a list of axes or of repeats, from one number or several."""
    several = isinstance(value, Iterable) and getattr(value, "shape", None) != ()
    return tuple(map(integer, value)) if several else (integer(value),)


def spread(arguments: tuple[Any, ...]) -> tuple[int, ...]:
    """The integers of `f(2, 3)` or of `f((2, 3))`."""
    return integers(arguments[0] if len(arguments) == 1 else arguments)


def axes(axis: Any) -> Any:
    if axis is None or type(axis) is int:
        return axis
    return integers(axis) if isinstance(axis, tuple) else integer(axis)


def require_float(dtype: Any, actual: np.dtype[Any]) -> None:
    """Refuse a `dtype=` that asks for anything but what gnumpy has."""
    if dtype is not None and dtype is not float and np.dtype(dtype) != actual:
        raise TypeError(f"gnumpy has one float type, {actual} here, and cannot give {np.dtype(dtype)}")
