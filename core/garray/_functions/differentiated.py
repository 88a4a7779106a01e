"""For a function whose usual work has no gradient, and which must then work another way or name a rule."""

from __future__ import annotations

from collections.abc import Sequence

from garray._array.array import garray
from garray._array.transfer import observers


def orders_of(x: object) -> int:
    """How many gradients, one inside another, are being taken through a value."""
    return sum(one.variable_of(x) is not None for one in observers[:]) if observers and isinstance(x, garray) else 0


def by_rule(name: str, inputs: Sequence[garray], result: garray) -> garray:
    """Have a new array differentiated by the rule of this name, whatever entries made it."""
    for observer in observers[:]:
        observer.returned(name, (), inputs, [result])
    return result
