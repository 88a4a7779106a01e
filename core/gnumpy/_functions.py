"""Products, reductions and elementwise functions. Most leave a NumPy argument to NumPy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import garray as ga
from gnumpy._array import choose, dot, garray, truth, wrap
from gnumpy._convert import NUMBER, axes, on_device, together
from gnumpy._creation import as_garray

__all__ = [
    "dot", "outer", "tensordot", "where", "nonzero",
    "all", "any", "sum", "mean", "max", "min", "prod", "std", "argmax", "argmin",
    "abs", "exp", "log", "log2", "log10", "log_1_plus_exp", "logistic", "sigmoid", "negative", "sign", "sqrt",
    "tanh", "sin", "cos", "isinf", "isnan",
]  # fmt: skip


def outer(a1: Any, a2: Any) -> garray:
    x, y = together(a1, a2)
    return wrap(ga.outer(x, y))


def tensordot(a: Any, b: Any, axes: Any = 2) -> garray:
    x, y = together(a, b)
    return wrap(ga.tensordot(x, y, axes))


def where(condition: Any, *choices: Any) -> Any:
    """Choose from two arrays; or, given none, `nonzero`."""
    return choose(condition, *choices) if choices else nonzero(condition)


def nonzero(x: Any) -> Any:
    """The indices of the elements that are not zero, as NumPy arrays."""
    return (x if isinstance(x, np.ndarray) else as_garray(x)).nonzero()


def _reduce(name: str, x: Any, axis: Any) -> Any:
    return getattr(x if isinstance(x, np.ndarray) else as_garray(x), name)(axes(axis))


def all(x: Any, axis: Any = None) -> Any:
    return _reduce("all", x, axis)


def any(x: Any, axis: Any = None) -> Any:
    return _reduce("any", x, axis)


def sum(x: Any, axis: Any = None) -> Any:
    return _reduce("sum", x, axis)


def mean(x: Any, axis: Any = None) -> Any:
    return _reduce("mean", x, axis)


def max(x: Any, axis: Any = None) -> Any:
    return _reduce("max", x, axis)


def min(x: Any, axis: Any = None) -> Any:
    return _reduce("min", x, axis)


def prod(x: Any, axis: Any = None) -> Any:
    return _reduce("prod", x, axis)


def std(x: Any, axis: Any = None) -> Any:
    return _reduce("std", x, axis)


def argmax(x: Any, axis: Any = None) -> Any:
    return _reduce("argmax", x, axis)


def argmin(x: Any, axis: Any = None) -> Any:
    return _reduce("argmin", x, axis)


def _map(device: Callable[[ga.garray], ga.garray], host: Callable[[Any], Any], x: Any) -> Any:
    """Keeps the kind of its argument: a number, a NumPy array or a garray."""
    if isinstance(x, NUMBER):
        return float(host(float(x)))
    if isinstance(x, np.ndarray):
        return np.asanyarray(host(x))
    argument = on_device(x)
    result = device(argument)
    return truth(result, argument) if result.dtype.kind == "b" else wrap(result)


def _host_logistic(x: Any) -> Any:
    x = x * 1.0
    small = np.exp(-np.abs(x))
    return np.where(x < 0, small, 1) / (1 + small)


def logistic(x: Any) -> Any:
    """`1 / (1 + exp(-x))`, without overflow."""
    return _map(ga.logistic, _host_logistic, x)


sigmoid = logistic


def log_1_plus_exp(x: Any) -> Any:
    """`log(1 + exp(x))`, without overflow."""
    return _map(ga.log_1_plus_exp, lambda host: np.logaddexp(0, host), x)


def abs(x: Any) -> Any:
    return _map(ga.abs, np.abs, x)


def exp(x: Any) -> Any:
    return _map(ga.exp, np.exp, x)


def log(x: Any) -> Any:
    return _map(ga.log, np.log, x)


def log2(x: Any) -> Any:
    return _map(ga.log2, np.log2, x)


def log10(x: Any) -> Any:
    return _map(ga.log10, np.log10, x)


def negative(x: Any) -> Any:
    return _map(ga.negative, np.negative, x)


def sign(x: Any) -> Any:
    return _map(ga.sign, np.sign, x)


def sqrt(x: Any) -> Any:
    return _map(ga.sqrt, np.sqrt, x)


def tanh(x: Any) -> Any:
    return _map(ga.tanh, np.tanh, x)


def sin(x: Any) -> Any:
    return _map(ga.sin, np.sin, x)


def cos(x: Any) -> Any:
    return _map(ga.cos, np.cos, x)


def isinf(x: Any) -> Any:
    return _map(ga.isinf, np.isinf, x)


def isnan(x: Any) -> Any:
    return _map(ga.isnan, np.isnan, x)
