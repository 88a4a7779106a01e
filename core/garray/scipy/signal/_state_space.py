"""A recursive filter, run on all blocks of a signal at once (Burrus, Block realization of digital filters, 1972).

A block's output is a product of its samples and its first state with fixed matrices. Those states obey a recurrence of
their own, which is solved by doubling.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

import garray as ga
from garray.scipy._arguments import DOUBLE, constant, held
from garray.scipy._host import accept

Array = ga.garray
_MOST_STATES = 64
_MOST_GROWTH = 2e3
"""The error is about `eps` times the square of how far a state can grow, where a plain loop's has the first power."""
_FADED = 1e-30


class System:
    """`state, y = A @ state + B * x, C @ state + D * x`, for sections in series, each in transposed direct form II."""

    def __init__(self, sections: tuple[tuple[tuple[complex, ...], tuple[complex, ...]], ...]) -> None:
        """A section is its numerator and denominator, of one length, with 1 first in the latter."""
        wide = np.result_type(np.array(sections), np.longdouble)
        order = len(sections[0][0]) - 1
        self.size = size = order * len(sections)
        step, output = np.zeros((size, size + 1), wide), np.eye(1, size + 1, size, wide)[0]  # of the state and then x
        for first, (b, a) in zip(range(0, size, order), np.array(sections, wide)):
            fed, output = output, b[0] * output + np.eye(1, size + 1, first)[0]
            step[first : first + order] = np.outer(b[1:], fed) - np.outer(a[1:], output)
            step[first : first + order - 1] += np.eye(order - 1, size + 1, first + 1)
        self.A, self.B, self.C, self.D = step[:, :-1], step[:, -1], output[:-1], output[-1]
        self._block = block = 32 if size <= 16 else _MOST_STATES
        self.dtype = np.dtype(np.complex128) if wide.kind == "c" else DOUBLE

        with np.errstate(all="ignore"):
            self._powers = np.array([*_powers(self.A, block)])
            self._observed = self.C @ self._powers[:-1]
            self._scales = np.maximum(abs(self._observed).max(0), np.finfo(float).tiny ** 0.5)
            response = np.r_[self.D, self._observed[:-1] @ self.B]
            self._within = np.triu(response[np.arange(block) - np.arange(block)[:, None]])
            self._fed = self._powers[-2::-1] @ self.B
            self._leaps = [self._powers[-1]]
            while len(self._leaps) < 48 and _FADED < self._growth(self._leaps[-1]) <= _MOST_GROWTH:
                self._leaps.append(self._leaps[-1] @ self._leaps[-1])
            self._is_tame = self._growth(self._powers) <= _MOST_GROWTH
            self._growths = [self._growth(leap) for leap in self._leaps]

    def _growth(self, power: NDArray[Any]) -> float:
        """With each state measured by its effect on the output."""
        return float(abs(power * self._scales[:, None] / self._scales).max())

    def settled(self) -> NDArray[Any]:
        """The state after an input of 1 for ever."""
        rest = (np.eye(self.size) - self.A).astype(self.dtype)
        accept(np.linalg.det(rest), "a filter that never settles")
        return np.linalg.solve(rest, self.B.astype(self.dtype))

    def run(self, x: Array, start: Array | None, final: bool) -> tuple[Array, Array | None]:
        """The output for each row of `x`, from the state in each row of `start`, and if asked the last states."""
        (rows, n), block = x.shape, self._block
        dtype = held(np.result_type(self.dtype, x.dtype, DOUBLE if start is None else start.dtype))
        count = -(-n // block)
        leaps = list(zip(self._leaps, self._growths))[: (count - 1).bit_length()]
        accept(self._is_tame and all(growth <= _MOST_GROWTH for _, growth in leaps), "an ill-conditioned filter")

        def times(rows: Array, matrix: NDArray[Any]) -> Array:
            return (rows.reshape(-1, len(matrix)) @ constant(matrix, dtype)).reshape(*rows.shape[:-1], -1)

        blocks = ga.empty((rows, count * block), dtype)
        blocks[:, :n], blocks[:, n:] = x, 0
        blocks = blocks.reshape(rows, count, block)
        fed = times(blocks, self._fed)
        accept(ga.isfinite(fed).all(), "NaN or infinity")  # which a product would spread to earlier samples
        states = ga.empty_like(fed)
        states[:, 0], states[:, 1:] = 0 if start is None else start, fed[:, :-1]
        for bit, (leap, growth) in enumerate(leaps):
            if growth > _FADED:
                states[:, 1 << bit :] += times(states, leap.T)[:, : -(1 << bit)]
        y = (times(blocks, self._within) + times(states, self._observed.T)).reshape(rows, -1)[:, :n]
        if not final:
            return y, None
        last = n - (count - 1) * block
        return y, times(states[:, -1], self._powers[last].T) + times(blocks[:, -1, :last], self._fed[-last:])


def _powers(matrix: NDArray[Any], last: int) -> list[NDArray[Any]]:
    powers = [np.eye(len(matrix), dtype=matrix.dtype)]
    for _ in range(last):
        powers.append(matrix @ powers[-1])
    return powers


@functools.lru_cache(maxsize=32)
def _kept(sections: Any, is_complex: bool) -> System:
    return System(sections)


def system_of(sections: NDArray[Any]) -> System:
    """For an array of (section, numerator or denominator, coefficient)."""
    accept(np.isfinite(sections).all() and len(sections) * (sections.shape[2] - 1) <= _MOST_STATES, "so long a filter")
    return _kept(tuple((tuple(b), tuple(a)) for b, a in sections.tolist()), sections.dtype.kind == "c")
