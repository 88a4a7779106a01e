"""What an output must hold, and how far from it a device may be."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DType = np.dtype[Any]

SUM_BOUND = 64
"""A sum or a scan of any length is within this many `eps * sum(abs(x))` of the truth."""


@dataclass(frozen=True)
class Exactly:
    """The bits of `values`, but for those of a NaN."""

    values: Array
    either_zero: bool = False
    undefined: Array | bool = False
    """Where the contract allows any result."""

    def judge(self, actual: Array) -> tuple[Array, float | None]:
        """Where `actual` is wrong, and its worst error in ULP, if that has a meaning."""
        wrong = ~_same(actual, np.asarray(self.values), self.either_zero) & ~np.asarray(self.undefined)
        return wrong, 0.0 if actual.dtype.kind in "fc" and not wrong.any() else None


@dataclass(frozen=True)
class Within:
    """No more than `bound` times `unit` from `values`, which are in a wider dtype."""

    values: Array
    bound: float
    unit: Array
    accepted: Array | None = None
    """NumPy's own complex results. Where they break the bound, a device may follow either."""
    undefined: Array | bool = False

    def judge(self, actual: Array) -> tuple[Array, float | None]:
        with np.errstate(all="ignore"):
            rounded = self.values.astype(actual.dtype)
            error = np.abs(actual.astype(self.values.dtype) - self.values) / self.unit
        if actual.dtype.kind == "c":
            right = (error <= self.bound) | (~np.isfinite(actual) & ~np.isfinite(rounded))
        else:
            right = np.where(self.values == 0, np.signbit(actual) == np.signbit(rounded), True) | (actual != 0)
            right = (right & (error <= self.bound)) | _same(actual, rounded, False)
        excused = np.asarray(self.undefined)
        if self.accepted is not None:
            follows = (actual == self.accepted) | (~np.isfinite(actual) & ~np.isfinite(self.accepted))
            excused = excused | (follows & ~right)
        return ~right & ~excused, float(np.max(error, where=np.isfinite(error) & ~excused, initial=0))


@dataclass(frozen=True)
class Repeating:
    """A 1-d expectation, again and again. A turn with the first one's bits is not judged anew, which is slow."""

    first: Expected
    values: Array

    def judge(self, actual: Array) -> tuple[Array, float | None]:
        period = self.first.values.size
        start = actual[:period]
        verdicts = [self.first.judge(start)]
        for begin in range(period, actual.size, period):
            turn = actual[begin : begin + period]
            turn = np.concatenate([turn, start[turn.size :]])
            verdicts.append(verdicts[0] if turn.tobytes() == start.tobytes() else self.first.judge(turn))
        errors = [ulp for _, ulp in verdicts if ulp is not None]
        return np.concatenate([wrong for wrong, _ in verdicts])[: actual.size], max(errors, default=None)


Expected = Exactly | Within | Repeating


def _same(actual: Array, wanted: Array, either_zero: bool) -> Array:
    if actual.dtype.kind == "c":
        return _same(actual.real, wanted.real, either_zero) & _same(actual.imag, wanted.imag, either_zero)
    if actual.dtype.kind == "f":
        signs = either_zero | (np.signbit(actual) == np.signbit(wanted))
        return ((actual == wanted) & signs) | (np.isnan(actual) & np.isnan(wanted))
    return (actual.view(np.uint8) if actual.dtype.kind == "b" else actual) == wanted  # a bool is a 0 or a 1


def widened(x: Array) -> Array:
    """Floats in the precision of the oracle: double for single, and long double for double."""
    wider = np.float64 if np.finfo(x.dtype).bits < 64 else np.longdouble
    return x.astype(np.result_type(x.dtype, wider))


def last_place(values: Array, dtype: DType) -> Array:
    """One unit in the last place that `dtype` has at the magnitude of each value."""
    facts = np.finfo(dtype)
    with np.errstate(all="ignore"):
        magnitude = np.fmin(np.fmax(np.abs(values), facts.smallest_normal), facts.max)
    return np.ldexp(np.ones_like(magnitude), np.frexp(magnitude)[1] - 1 - facts.nmant)


def summed(values: Array, magnitudes: Array, dtype: DType, bound: float = SUM_BOUND) -> Within:
    """Sums whose terms' absolute values add up to `magnitudes`."""
    return Within(values, bound, magnitudes * np.finfo(dtype).eps)


def subnormal(x: Array) -> Array:
    """Where a value, or a part of one, is too small for a float32 that is flushed to zero."""
    if x.dtype.kind == "c":
        return subnormal(x.real) | subnormal(x.imag)
    return (x.dtype.kind == "f") & (x != 0) & (np.abs(x) < np.finfo(np.float32).smallest_normal)
