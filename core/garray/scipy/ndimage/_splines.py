"""B-splines on a grid (Unser, Splines: a perfect fit for signal and image processing, 1999)."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import garray as ga
from garray.scipy._arguments import constant, require_finite
from garray.scipy._core import DType, pick
from garray.scipy._host import accept
from garray.scipy._margins import extended
from garray.scipy._stencils import cast, on_axis, weighted_sum
from garray.scipy.ndimage._conventions import holds

Array = ga.garray

FILTER_MODES = {
    **dict.fromkeys(("mirror", "constant", "wrap", "grid-constant"), "mirror"),
    **dict.fromkeys(("reflect", "nearest"), "reflect"),
    "grid-wrap": "wrap",
}
"""How each mode of interpolation extends the samples to find their coefficients."""
_TAP_MODES = FILTER_MODES | {"nearest": "nearest", "grid-constant": "constant"}
_PREPAD = 12
"""The margin that SciPy gives the two modes for which its filter has no exact boundary."""


def _weights(fraction: Any, order: int) -> list[Any]:
    """The spline's value at each of its `order + 1` taps, by the recurrence of Cox and de Boor."""
    if order == 1:
        return [1 - fraction, 1 - (1 - fraction)]
    weights = [1 / math.factorial(order)]
    for degree in range(1, order + 1):
        falling = [w * (k + 1 - fraction) for k, w in enumerate(weights)]
        rising = [w * (fraction + (degree - 1 - k)) for k, w in enumerate(weights)]
        weights = [falling[0], *(a + b for a, b in zip(falling[1:], rising)), rising[-1]]
    return weights


@functools.cache
def _inverse_filter(order: int, dtype: DType) -> NDArray[Any]:
    """The response that undoes sampling the spline. It decays geometrically, and is cut where the dtype ends."""
    samples = np.trim_zeros(np.array(_weights(0.0 if order % 2 else 0.5, order)))
    poles = [z.real for z in np.roots(samples) if abs(z) < 1]
    reach = math.ceil(math.log(np.finfo(dtype).eps / 4) / math.log(max(map(abs, poles))))
    responses = [(1 - z) / (1 + z) * z ** abs(np.arange(-reach, reach + 1)) for z in poles]
    return functools.reduce(lambda a, b: np.convolve(a, b, "same"), responses)


def coefficients(x: Array, order: int, axes: Sequence[int], mode: str, dtype: DType) -> Array:
    """SciPy's filter is recursive, so it spreads NaN and infinity along whole lines, where ours would not."""
    taps = _inverse_filter(order, dtype)
    require_finite(x, headroom=float(abs(taps).sum()) ** len(axes))
    for axis in axes:
        x = _filtered_along(x, taps, axis, mode, dtype)
    return x


def _filtered_along(x: Array, taps: NDArray[Any], axis: int, mode: str, dtype: DType) -> Array:
    # SciPy starts this boundary with an error that fades along twice the axis. Its results are the ones to give.
    accept(FILTER_MODES[mode] != "reflect" or x.shape[axis] == 1 or 4 * x.shape[axis] > len(taps), "so short an axis")
    widths = [(len(taps) // 2 * (other == axis),) * 2 for other in range(x.ndim)]
    return weighted_sum(extended(x, widths, FILTER_MODES[mode]), on_axis(taps, axis, x.ndim), dtype)


class Spline:
    """The function that interpolates an array along its first `rank` axes."""

    def __init__(
        self, x: Array, rank: int, order: int, mode: str, cval: complex, prefilter: bool, dtype: DType
    ) -> None:
        self._order, self._mode, self._cval, self._dtype = order, mode, cval, dtype
        self._prepad = _PREPAD if prefilter and order > 1 and mode in ("nearest", "grid-constant") else 0
        fill = cval if mode == "grid-constant" else 0
        accept(not self._prepad or holds(x.dtype, fill), "a cval that the dtype cannot hold")
        x = cast(x, dtype) if fill else x

        def margins(width: int) -> list[tuple[int, int]]:
            return [(width, width)] * rank + [(0, 0)] * (x.ndim - rank)

        x = extended(x, margins(self._prepad), _TAP_MODES[mode], fill)
        if prefilter and order > 1:
            x = coefficients(x, order, range(rank), mode, dtype)
        self._sizes, self._margin = x.shape[:rank], order + 1
        self._table = extended(x, margins(self._margin), _TAP_MODES[mode], fill)

    def _locate(self, xp: Any, place: Any, axis: int) -> tuple[Any, Any, Any]:
        """The first tap in the table, the fraction past it, and whether the place has a value."""
        n, place = self._sizes[axis], place + self._prepad if self._prepad else place
        inside = (place >= 0) & (place <= n - 1)
        if self._mode not in ("constant", "grid-constant", "nearest"):
            place = xp.where(inside, place, _folded(xp, place, n, self._mode))
        whole = xp.floor(place if self._order % 2 else place + 0.5)
        fraction = place - whole if self._order % 2 else place - whole + 0.5  # in this order, no digit is lost
        first, last = whole + (self._margin - self._order // 2), n + 2 * self._margin - self._order - 1
        return xp.where(first > 0, xp.where(first < last, first, last), 0), fraction, inside

    def _or_outside(self, value: Array, inside: Sequence[Any]) -> Array:
        if self._mode != "constant":
            return value
        mask = functools.reduce(ga.logical_and, inside)
        return ga.where(mask[(..., *[None] * (value.ndim - mask.ndim))], value, self._dtype.type(self._cval).item())

    def at(self, places: Sequence[Array]) -> Array:
        """At points, given by an array of coordinates for each axis. The products are taken in SciPy's order."""
        firsts, fractions, inside = zip(*(self._locate(ga, place, axis) for axis, place in enumerate(places)))
        rank, shape = len(places), self._table.shape
        steps = [math.prod(shape[axis + 1 : rank]) for axis in range(rank)]
        flat, batch = self._table.reshape(-1, *shape[rank:]), (..., *[None] * (len(shape) - rank))
        kind = np.uint32 if len(flat) < 2**32 else np.uint64
        start = functools.reduce(ga.add, [first.astype(kind) * step for first, step in zip(firsts, steps)])
        if not self._order:
            return self._or_outside(cast(pick(flat, start), self._dtype), inside)
        real = np.finfo(self._dtype).dtype
        weights = [_weights(cast(fraction, real)[batch], self._order) for fraction in fractions]

        def term(taps: tuple[int, ...]) -> Array:
            value = cast(pick(flat[int(np.dot(taps, steps)) :], start), self._dtype)
            return functools.reduce(ga.multiply, [weights[axis][k] for axis, k in enumerate(taps)], value)

        terms = map(term, itertools.product(range(self._order + 1), repeat=rank))
        return self._or_outside(functools.reduce(ga.add, terms), inside)

    def on_grid(self, lines: Sequence[NDArray[Any]], as_points: bool) -> Array:
        """At the product of a line of coordinates for each axis, one axis at a time unless `as_points`."""
        rank, value, inside = len(lines), self._table, []
        if as_points:
            return self.at([ga.asarray(on_axis(line, axis, rank)) for axis, line in enumerate(lines)])
        for axis, line in enumerate(lines):
            first, fraction, valid = self._locate(np, line, axis)
            inside.append(constant(on_axis(valid, axis, rank), bool))
            taps = [
                cast(pick(value, constant(first + k, np.uint64), axis=axis), self._dtype)
                for k in range(self._order + 1)
            ]
            if self._order:
                weights = (
                    constant(on_axis(w, axis, rank), np.finfo(self._dtype).dtype)
                    for w in _weights(fraction, self._order)
                )
                taps = list(map(ga.multiply, taps, weights))
            value = functools.reduce(ga.add, taps)
        return self._or_outside(value, inside)


def _folded(xp: Any, place: Any, n: int, mode: str) -> Any:
    """A coordinate beyond the ends, brought to within one step of them. Ties fall as they do in SciPy."""
    if n == 1:
        return xp.zeros_like(place)
    period = {"mirror": 2 * n - 2, "reflect": 2 * n, "wrap": n - 1, "grid-wrap": n}[mode]
    if mode == "grid-wrap":
        return xp.where(place < 0, place + period * (xp.trunc((-1 - place) / period) + 1), place % period)
    rest = place - period * xp.trunc(place / period)
    if mode == "wrap":
        return xp.where(place < 0, rest + period, rest)
    shift = int(mode == "reflect")
    below = xp.where(rest < -n if shift else rest <= 1 - n, rest + period, -rest - shift)
    return xp.where(place < 0, below, xp.where(rest >= n, period - rest - shift, rest))
