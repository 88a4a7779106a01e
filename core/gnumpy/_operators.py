"""Operators. They run for every step of a program, so the usual operands are told by exact type first."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, Protocol, Self, TypeVar, cast

import numpy as np

import garray as ga
from gnumpy._convert import operand
from gnumpy._handle import Handle

Op = Callable[[Any, Any], Any]
H = TypeVar("H", bound=Handle)


class Method(Protocol):
    """For type checkers: a method that takes one operand, and gives an array of its own kind."""

    def __get__(self, array: H, owner: type, /) -> Callable[[Any], H]: ...


def _other(value: Any, beside: ga.garray) -> Any:
    kind = type(value)
    return value if kind is float or kind is int else value._x if isinstance(value, Handle) else operand(value, beside)


def _arithmetic(op: Op, in_place: Op) -> tuple[Method, Method, Method]:
    def forward(self: Handle, value: Any) -> Handle:
        other = _other(value, self._x)
        return NotImplemented if other is None else self._wrap(op(self._x, other))

    def reflected(self: Handle, value: Any) -> Handle:
        other = _other(value, self._x)
        return NotImplemented if other is None else self._wrap(op(other, self._x))

    def update(self: Handle, value: Any) -> Handle:
        other = _other(value, self._x)
        if other is None:
            return NotImplemented
        x = self._writeable()
        if type(other) is ga.garray and other.ndim > x.ndim:
            x[...] = op(x, other)  # as in the original: assignment drops leading axes of size 1, and `out=` does not
        else:
            in_place(x, other)
        return self

    return cast(tuple[Method, Method, Method], (forward, reflected, update))


def _predicate(op: Op) -> Method:
    def method(self: Handle, value: Any) -> Handle:
        x = self._x
        other = _other(value, x)
        return NotImplemented if other is None else self._truth(op(x, other), x)

    return cast(Method, method)


def _logical(op: Op) -> tuple[Method, Method, Method]:
    method: Any = _predicate(op)

    def update(self: Handle, value: Any) -> Handle:
        was_truth, result = self._is_truth, method(self, value)
        if result is NotImplemented:
            return result
        self._writeable()[...] = result._x
        self._is_truth = was_truth
        return self

    return method, method, cast(Method, update)


class Operators(Handle):
    __add__, __radd__, __iadd__ = _arithmetic(operator.add, operator.iadd)
    __sub__, __rsub__, __isub__ = _arithmetic(operator.sub, operator.isub)
    __mul__, __rmul__, __imul__ = _arithmetic(operator.mul, operator.imul)
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic(operator.truediv, operator.itruediv)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic(operator.floordiv, operator.ifloordiv)
    __mod__, __rmod__, __imod__ = _arithmetic(operator.mod, operator.imod)
    __pow__, __rpow__, __ipow__ = _arithmetic(operator.pow, operator.ipow)
    __matmul__, __rmatmul__, __imatmul__ = _arithmetic(operator.matmul, operator.imatmul)
    __and__, __rand__, __iand__ = _logical(ga.logical_and)
    __or__, __ror__, __ior__ = _logical(ga.logical_or)
    __xor__, __rxor__, __ixor__ = _logical(ga.logical_xor)
    __lt__, __le__, __gt__, __ge__ = map(_predicate, (operator.lt, operator.le, operator.gt, operator.ge))
    __eq__, __ne__ = map(_predicate, (operator.eq, operator.ne))  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __neg__(self) -> Self:
        return self._wrap(-self._x)

    def __pos__(self) -> Self:
        return self

    def __abs__(self) -> Self:
        return self._wrap(abs(self._x))

    def __invert__(self) -> Self:
        return self._truth(self._x == 0, self._x)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """`ndarray * garray` arrives here, and stays on the device. NumPy's other ufuncs get implicit copies."""
        if method == "__call__" and not options and ufunc in _REFLECTED and not isinstance(inputs[0], Handle):
            return getattr(self, _REFLECTED[ufunc])(inputs[0])
        if any(isinstance(x, Handle) for x in (inputs[:1] if method == "at" else options.get("out", ()))):
            raise TypeError(f"numpy.{ufunc.__name__} cannot write to a garray. Assign instead: x[...] = result.")
        options = {name: _on_host(value) for name, value in options.items()}
        return getattr(ufunc, method)(*map(_on_host, inputs), **options)


def _on_host(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, Handle) else value


_REFLECTED: dict[np.ufunc, str] = {
    np.add: "__radd__",
    np.subtract: "__rsub__",
    np.multiply: "__rmul__",
    np.divide: "__rtruediv__",
    np.floor_divide: "__rfloordiv__",
    np.remainder: "__rmod__",
    np.power: "__rpow__",
    np.matmul: "__rmatmul__",
    np.bitwise_and: "__rand__",
    np.bitwise_or: "__ror__",
    np.bitwise_xor: "__rxor__",
    np.less: "__gt__",
    np.less_equal: "__ge__",
    np.greater: "__lt__",
    np.greater_equal: "__le__",
    np.equal: "__eq__",
    np.not_equal: "__ne__",
}
