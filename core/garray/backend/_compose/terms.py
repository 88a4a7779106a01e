"""The notation in which one scalar op is written in terms of others: arithmetic on a `Term` appends nodes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from garray.backend._kernel import Apply, Constant, Load, Node
from garray.backend._scalar_ops import SCALAR_OPS

DType = np.dtype[Any]
BOOL, INT64, UINT64 = np.dtype(bool), np.dtype(np.int64), np.dtype(np.uint64)


class Formula(NamedTuple):
    """A straight-line program that begins with a `Load` for each argument."""

    nodes: tuple[Node, ...]
    result: int


def _operator(op: str, swapped: bool = False) -> Callable[[Term, Term | float], Term]:
    return (lambda x, y: call(op, y, x)) if swapped else (lambda x, y: call(op, x, y))


@dataclass(frozen=True, eq=False)
class Term:
    places: dict[Node, int]
    """The nodes so far, in order. Equal ones are made once."""
    place: int
    dtype: DType

    def beside(self, node: Node) -> Term:
        return Term(self.places, self.places.setdefault(node, len(self.places)), node.dtype)

    def like(self, value: Term | float) -> Term:
        """A number as a constant of this dtype."""
        if isinstance(value, Term):
            return value
        return self.beside(Constant(self.dtype, np.real(np.array(value).astype(self.dtype)).item()))

    def astype(self, dtype: DType) -> Term:
        return self if dtype == self.dtype else self.beside(Apply(dtype, "cast", (self.place,)))

    @property
    def bits(self) -> int:
        return 8 * self.dtype.itemsize

    @property
    def real(self) -> Term:
        return call("real", self)

    @property
    def imag(self) -> Term:
        return call("imag", self)

    def __neg__(self) -> Term:
        return call("negative", self)

    def __invert__(self) -> Term:
        return call("invert", self)

    def __abs__(self) -> Term:
        return call("absolute", self)

    __add__ = __radd__ = _operator("add")
    __mul__ = __rmul__ = _operator("multiply")
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", swapped=True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", swapped=True)
    __floordiv__, __mod__ = _operator("floor_divide"), _operator("remainder")
    __lshift__, __rshift__ = _operator("left_shift"), _operator("right_shift")
    __and__, __or__, __xor__ = _operator("bitwise_and"), _operator("bitwise_or"), _operator("bitwise_xor")
    __lt__, __gt__ = _operator("less"), _operator("less", swapped=True)
    __le__, __ge__ = _operator("less_equal"), _operator("less_equal", swapped=True)
    equals, differs = _operator("equal"), _operator("not_equal")


def call(op: str, *args: Term | float) -> Term:
    model = next(arg for arg in args if isinstance(arg, Term))
    places = tuple(model.like(arg).place for arg in args)
    return model.beside(Apply(SCALAR_OPS[op].result_dtype(model.dtype), op, places))


def where(condition: Term, x: Term | float, y: Term | float) -> Term:
    model = x if isinstance(x, Term) else y if isinstance(y, Term) else condition
    return model.beside(Apply(model.dtype, "where", (condition.place, model.like(x).place, model.like(y).place)))


Rule = Callable[..., Term]
RULES: defaultdict[tuple[str, str], list[Rule]] = defaultdict(list)
"""By op and `dtype.kind`, the best first."""


def rule(op: str, kinds: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        for kind in kinds:
            RULES[op, kind].append(function)
        return function

    return register


def rules(kinds: str, **functions: Rule) -> None:
    for op, function in functions.items():
        rule(op, kinds)(function)


def through(op: str, dtype: DType) -> Rule:
    """The same op, between casts to another dtype and back."""

    def converted(*args: Term) -> Term:
        return call(op, *(x.astype(dtype) for x in args)).astype(SCALAR_OPS[op].result_dtype(args[0].dtype))

    return converted


def traced(function: Rule, arity: int, dtype: DType) -> Formula:
    places: dict[Node, int] = {Load(dtype, number): number for number in range(arity)}
    result = function(*(Term(places, number, dtype) for number in range(arity)))
    return Formula(tuple(places), result.place)
