"""The operators, when the other operand is no plain array or number."""

from __future__ import annotations

import datetime
import numbers
import operator
from typing import Any

from garray._array.array import FUNCTIONS, garray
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


def operate(name: str, form: str, x: garray, other: Any) -> Any:
    """The operator of the ufunc `name`. `form` is what its method's name begins with: "r", "i" or nothing."""
    operands = (other, x) if form == "r" else (x, other)
    if isinstance(other, list | tuple) and name == "multiply" and x._raw_layout.is_scalar:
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
