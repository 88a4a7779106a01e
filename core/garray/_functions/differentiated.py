"""For a function whose usual work has no gradient, and which must then work another way or name a rule."""

from __future__ import annotations

import numpy as np

from garray._array.array import garray, observers
from garray._array.elementwise import Elementwise

DECLARATION = "declaration of "
"""How the name of a `Declaration`'s entry begins."""


def orders_of(x: object) -> int:
    """How many gradients, one inside another, are being taken through a value.

    A function that is traced must not ask, since its trace would serve for any later call.
    """
    return sum(one.variable_of(x) is not None for one in observers[:]) if observers and isinstance(x, garray) else 0


class Declaration:
    """Has a result differentiated by the rule of this name, whatever entries made it.

    It says so with an entry, which is then part of any trace. Nothing reads what that entry makes, so it never runs.
    """

    def __init__(self, name: str) -> None:
        self._declare = Elementwise(
            DECLARATION + name,
            lambda result, first, second: result.apply("equal", 0) & first.apply("equal", 0) & second.apply("equal", 0),
            lambda kinds, _: [*map(np.dtype, kinds)],
        )

    def __call__(self, result: garray, first: garray, second: garray) -> garray:
        """The result is a new vector. The inputs are vectors of one length."""
        self._declare(result[:1], first, second)
        return result
