"""The array's operators. This is the hot path, and is compiled."""

from __future__ import annotations

import datetime
import numbers
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from garray._array.array import FUNCTIONS, garray
from garray._array.inline_cache import try_binary, try_elementwise
from garray._array.known import of_numbers
from garray._functions.mathematical.arithmetic import FIXED_POWERS
from garray._functions.rule.deciding import overrides_numpy
from garray._functions.rule.host import call_numpy

_COMPARISONS = {
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
    "equal": "eq",
    "not_equal": "ne",
}
_PYTHONS_NAMES = {
    "add": "add", "subtract": "sub", "multiply": "mul", "divide": "truediv", "floor_divide": "floordiv",
    "remainder": "mod", "power": "pow", "matmul": "matmul", "bitwise_and": "and", "bitwise_or": "or",
    "bitwise_xor": "xor", "left_shift": "lshift", "right_shift": "rshift", **_COMPARISONS,
}  # fmt: skip
_UNARY = {"negative": "neg", "positive": "pos", "absolute": "abs", "invert": "invert"}
_OF_SCALARS = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv}
"""On NumPy's scalars, these take a tenth of the ufuncs' time."""
_OPERANDS = (garray, int, float, complex, np.number, np.bool)

Binary = Callable[[garray, Any], Any]


def methods() -> dict[str, Callable[..., Any]]:
    """By their names in the class."""
    found: dict[str, Callable[..., Any]] = {f"__{short}__": _unary(name) for name, short in _UNARY.items()}
    for name, short in _PYTHONS_NAMES.items():
        found[f"__{short}__"] = _binary(name, False)
        if name not in _COMPARISONS:
            found[f"__r{short}__"], found[f"__i{short}__"] = _binary(name, True), _in_place(name)
    return found | {
        "__pow__": _power(found["__pow__"]),
        "__eq__": _equality(found["__eq__"], False),
        "__ne__": _equality(found["__ne__"], True),
        "__imatmul__": lambda self, other: FUNCTIONS["matmul"](self, other, out=self),
        "__divmod__": lambda self, other: (self // other, self % other),
        "__rdivmod__": lambda self, other: (other // self, other % self),
    }


def _unary(name: str) -> Callable[[garray], garray]:
    def method(self: garray) -> garray:
        result = try_elementwise(name, (self,))
        return FUNCTIONS[name](self) if result is None else result

    return method


def _binary(name: str, is_reflected: bool) -> Binary:
    of_scalars = _OF_SCALARS.get(name)

    def method(self: garray, other: Any) -> Any:
        a, b = (other, self) if is_reflected else (self, other)
        result = try_binary(name, a, b)
        if result is None and of_scalars is not None:
            result = of_numbers(of_scalars, (a, b))
        if result is not None or (result := try_elementwise(name, (a, b))) is not None:
            return result
        return FUNCTIONS[name](a, b) if _is_plain(other) else _operate(name, "r" * is_reflected, self, other)

    return method


def _in_place(name: str) -> Binary:
    def method(self: garray, other: Any) -> Any:
        out = None if self._is_scalar else self
        result = try_elementwise(name, (self, other), out)
        if result is not None:
            return result
        if not _is_plain(other):
            return _operate(name, "" if out is None else "i", self, other)
        return FUNCTIONS[name](self, other) if out is None else FUNCTIONS[name](self, other, out=out)

    return method


def _power(general: Binary) -> Binary:
    def method(self: garray, other: Any) -> Any:
        name = FIXED_POWERS.get(other) if type(other) is int or type(other) is float else None
        result = None if name is None else try_elementwise(name, (self,))
        return general(self, other) if result is None else result

    return method


def _equality(general: Binary, if_unlike: bool) -> Binary:
    def method(self: garray, other: Any) -> Any:
        if other is None or isinstance(other, str):
            return FUNCTIONS["full"](self.shape, if_unlike, device=self.device)
        return general(self, other)

    return method


def _is_plain(other: object) -> bool:
    return type(other) is np.ndarray or isinstance(other, _OPERANDS)


def _operate(name: str, form: str, x: garray, other: Any) -> Any:
    """The operator of the ufunc `name`, if `other` is no plain array or number. `form` is "r", "i" or nothing."""
    operands = (other, x) if form == "r" else (x, other)
    if isinstance(other, list | tuple) and name == "multiply" and x._is_scalar:
        return NotImplemented  # with a NumPy scalar for `n`, `[0] * n` is Python's repetition
    if (
        isinstance(other, str | bytes)
        or getattr(other, "__array_ufunc__", 0) is None
        or hasattr(other, "__dask_graph__")
    ):
        return NotImplemented
    if isinstance(other, list | tuple | range) or (hasattr(other, "__array__") and not overrides_numpy(type(other))):
        return FUNCTIONS[name](*operands, out=x) if form == "i" else FUNCTIONS[name](*operands)
    method = _PYTHONS_NAMES[name]
    if not hasattr(other, "__array__"):
        if not (isinstance(other, numbers.Number | datetime.timedelta) or hasattr(other, "__array_priority__")):
            return NotImplemented
        # It may take a garray itself, and Python would ask it next.
        reflected = None if form == "r" or name in _COMPARISONS else getattr(other, f"__r{method}__", None)
        if reflected and (result := reflected(x)) is not NotImplemented:
            return result
    # Not NumPy's ufunc, since its operator may mean something else: with a matrix, `*` is the matrix product.
    function = getattr(operator, f"__i{method}__" if form == "i" else f"__{method}__")
    return call_numpy(name, function, operands, {}, [x] if form == "i" else [])
