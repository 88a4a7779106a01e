"""The matrix exponential, by scaling and squaring (Higham, 2005; the scale is Al-Mohy and Higham's, 2009)."""

from __future__ import annotations

import math
from typing import Any

import garray as ga
from garray.scipy._arguments import array, floating
from garray.scipy._host import accept, or_scipy

__all__ = ["expm"]

Array = ga.garray
_PADE = [math.comb(13, k) / math.perm(26, k) for k in range(14)]
_RADIUS = 4.25
"""Within this, the approximant of degree 13 is exact in double precision."""


def _norm(a: Array) -> Array:
    return abs(a).sum(-2, keepdims=True).max(-1, keepdims=True)


def _halvings(size: Array) -> Array:
    return ga.maximum(ga.ceil(ga.log2(size / _RADIUS)), 0)


@or_scipy
def expm(A: Any) -> Array:
    """The exponential of each matrix of a stack."""
    a = floating(array(A))
    accept(a.ndim >= 2 and a.shape[-1] == a.shape[-2], "an array of that shape")
    if a.shape[-1] <= 1 or not a.size:
        return ga.exp(a)
    # Powers often grow more slowly than the norm says, and each needless squaring would cost accuracy.
    most = _halvings(_norm(a))
    small = a * ga.exp2(-most)
    square = small @ small
    fourth = square @ square
    growth = ga.maximum(_norm(fourth) ** (1 / 4), _norm(fourth @ square) ** (1 / 6))
    halvings = _halvings(growth * ga.exp2(most))
    rounds = float(halvings.max())
    accept(math.isfinite(rounds), "NaN or infinity")

    a = a * ga.exp2(-halvings)
    powers = [ga.eye(a.shape[-1], dtype=a.dtype), a @ a]
    powers += [powers[1] @ powers[1]]
    powers += [powers[2] @ powers[1]]

    def series(terms: list[float]) -> Array:
        high = sum(term * power for term, power in zip(terms[4:], powers[1:]))
        return sum((term * power for term, power in zip(terms, powers)), powers[3] @ high)

    even, odd = series(_PADE[::2]), a @ series(_PADE[1::2])
    result = ga.linalg.solve(even - odd, even + odd)
    for done in range(int(rounds)):
        result = ga.where(halvings > done, result @ result, result)
    return result
