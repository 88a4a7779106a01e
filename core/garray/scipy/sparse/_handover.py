"""What becomes of a sparse matrix of ours that is given to another library.

A library such as scikit-learn asks SciPy's `issparse`, and then reads the arrays from compiled code. There is no
protocol like `__array__` through which it would take a copy. So at that question the object goes over to the host.
"""

from __future__ import annotations

import sys
from abc import ABC
from collections.abc import Callable
from types import FrameType
from typing import Any

_OPERATORS = "add radd sub rsub mul rmul imul matmul rmatmul truediv itruediv pow neg abs round lt le gt ge eq ne"
_PROTOCOLS = "getitem setitem iter len bool repr str setattr dir"


def is_issparse(frame: FrameType | None) -> bool:
    issparse = getattr(sys.modules.get("scipy.sparse"), "issparse", None)
    return frame is not None and issparse is not None and frame.f_code is issparse.__code__


class _Proxy(ABC):  # noqa: B024 - an object can change only to a class with the same base
    def __getattribute__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_matrix"), name)


def _forwarded(name: str) -> Callable[..., Any]:
    def method(self: _Proxy, *args: Any) -> Any:
        result = getattr(self, name)(*args)
        return self if result is object.__getattribute__(self, "_matrix") else result

    return method


for _name in (f"__{word}__" for word in f"{_OPERATORS} {_PROTOCOLS}".split()):
    setattr(_Proxy, _name, _forwarded(_name))


def hand_over(ours: object, matrix: Any) -> Any:
    """From now on `ours` stands for SciPy's `matrix` in everything, `isinstance` included. Returns that matrix."""
    ours.__dict__ = {"_matrix": matrix}
    vars(object)["__class__"].__set__(ours, _Proxy)
    return matrix
