"""Draws that take several instructions."""

from __future__ import annotations

import math
import warnings
from types import SimpleNamespace
from typing import Any

import numpy as np

from garray import linalg
from garray._array.array import garray
from garray._array.coercion import asarray, from_host, tape_among
from garray._array.copies import copy_as
from garray._array.dtypes import DType, as_dtype, default_float, scalar_kind
from garray._array.elementwise import Elementwise
from garray._array.routines import scan, sort
from garray._functions.creation.arrays import zeros
from garray._functions.manipulation.joining import stack
from garray._functions.manipulation.reshaping import broadcast_to
from garray._functions.mathematical import reductions
from garray._functions.mathematical.arithmetic import maximum, minimum, where
from garray._functions.mathematical.elementary import exp, log, sqrt
from garray._functions.sorting import searchsorted
from garray._record.program import INT64, Value
from garray._record.tape import Tape
from garray._runtime.site import user_stacklevel
from garray.random import _continuous as continuous, _discrete as discrete
from garray.random._orders import orders
from garray.random._sampler import PLAIN, Sampler, Size, float_among, shape_of, tape_of_parameters
from garray.random._stream import Stream

_HUGE = 2.0**32
_NEAR_ONE = 1 - 2.0**-14


class Joint:
    """Draws with the shape, dtype and device that some parameters have together."""

    def __init__(self, stream: Stream, size: Size, *parameters: Any) -> None:
        self.stream, self.dtype, self.tape = stream, float_among(parameters), tape_of_parameters(parameters)
        shape = shape_of(size, *[as_parameter(x).shape for x in parameters if type(x) not in PLAIN])
        self.size = shape if shape or size is not None else None

    def widened(self, needed: bool) -> Joint:
        """Draw in double precision where float32 would bias a count. A device that lacks it then refuses."""
        if needed:
            self.dtype = np.dtype(np.float64)
        return self

    def draw(self, sampler: Sampler, *parameters: Any) -> garray:
        return sampler.draw(self.stream, self.size, *parameters, dtype=self.dtype, tape=self.tape)

    def on_device(self, x: Any, dtype: DType | None = None) -> garray:
        dtype = dtype or self.dtype
        return asarray(x, dtype) if isinstance(x, garray) else from_host(np.asarray(x), dtype, self.tape)

    def poisson(self, lam: Any) -> garray:
        return self._by_mean(discrete.POISSON, lam if type(lam) in PLAIN else as_parameter(lam), lam)

    def binomial(self, n: Any, p: Any) -> garray:
        if type(n) is int and type(p) is float:
            return self._by_mean(discrete.BINOMIAL, n * min(p, 1 - p), n, p)
        trials, chance = as_parameter(n), as_parameter(p)
        if trials.dtype.kind not in "biu" and trials.ndim:
            raise TypeError(f"binomial: n must hold integers, not {trials.dtype}")
        if isinstance(trials, garray) or isinstance(chance, garray):
            trials, chance = self.on_device(trials), self.on_device(chance)
        return self._by_mean(discrete.BINOMIAL, trials * _namespace(chance).minimum(chance, 1 - chance), n, p)

    def noncentral_chisquare(self, df: Any, nonc: Any) -> garray:
        half = as_parameter(nonc) / 2
        return self.draw(continuous.NONCENTRAL_PART, df, self.poisson(half))

    def _by_mean(self, samplers: tuple[Sampler, Sampler], mean: Any, *parameters: Any) -> garray:
        small = mean < discrete.SMALL_MEAN
        if type(small) is bool:
            return self.draw(samplers[not small], *parameters)
        if not isinstance(small, garray) and (small.all() or not small.any()):
            return self.draw(samplers[not small.all()], *parameters)
        from_table, by_rejection = (self.draw(sampler, *parameters) for sampler in samplers)
        chosen = where(self.on_device(small, small.dtype), from_table, by_rejection)
        return copy_as(chosen, scalar=True) if self.size is None else chosen


def is_huge(mean: Any, over: Any = 1) -> bool:
    """Whether float32's rounding of `mean / over` would show beside the spread of a count.

    Wide integers on a device are read to tell. Floats there have no more digits to lose.
    """
    if type(mean) in PLAIN and type(over) in PLAIN:
        return mean > _HUGE * over
    if isinstance(mean, garray):
        if mean.dtype.kind not in "iu" or mean.itemsize < 8 or not mean.size:
            return False
        mean = int(reductions.max(mean))
    return bool(np.any(np.greater(mean, np.multiply(_HUGE, 1 if isinstance(over, garray) else over))))


def is_near_one(p: Any) -> bool:
    """Whether float32 would keep fewer than three digits of `1 - p`."""
    if type(p) in PLAIN:
        return _NEAR_ONE < p < 1
    return not isinstance(p, garray) and bool(np.any(np.greater(p, _NEAR_ONE) & np.less(p, 1)))


def as_parameter(value: Any) -> Any:
    """An array where the value is: what is on the host is checked there, and raises at once."""
    return value if isinstance(value, garray) else np.asarray(value)


def required(ok: Any, message: str, carrier: Any) -> Any:
    """`carrier`, with a `ValueError` unless `ok`: now if that is on the host, and else when the result is read."""
    if isinstance(ok, garray):
        check = Elementwise("required", _checked, lambda kinds, _: kinds, (ValueError, message))  # type: ignore[arg-type, return-value]
        return check(carrier, reductions.all(ok))
    if not np.all(ok):
        raise ValueError(message)
    return carrier


def _checked(carrier: Value, ok: Value) -> Value:
    carrier.program.check(ok)
    return carrier


_ON_DEVICE = SimpleNamespace(minimum=minimum, where=where, sqrt=sqrt, all=reductions.all, linalg=linalg)


def _namespace(x: Any) -> Any:
    return _ON_DEVICE if isinstance(x, garray) else np


def integers(
    stream: Stream, low: Any, high: Any, size: Size, dtype: Any, endpoint: bool = False, tape: Tape | None = None
) -> garray:
    dtype = as_dtype(dtype)
    if dtype.kind not in "biu":
        raise TypeError(f"Unsupported dtype {dtype!r} for integers")
    if high is None:
        low, high = 0, low
    if size is not None and not math.prod(shape := shape_of(size)):
        return copy_as(discrete.BITS.draw(stream, shape, tape=tape or tape_among((low, high))), dtype)
    low, high = (x if scalar_kind(x) is None else int(x) for x in (low, high))
    if isinstance(high, int):  # one past the largest integer has no dtype
        high, endpoint = high - (not endpoint), True
    narrow = dtype.itemsize <= 4 or (isinstance(low, int) and isinstance(high, int) and high - low < 2**32)
    return discrete.integers(dtype, bool(endpoint), not narrow).draw(stream, size, low, high, tape=tape)


def choices(stream: Stream, n: int, size: Size, replace: bool, p: Any, tape: Tape) -> garray:
    """Places among `n`."""
    shape = shape_of(size)
    count = math.prod(shape)
    if n <= 0 and count:
        raise ValueError("a must be a positive integer or not empty, unless no samples are taken")
    if not replace and count > max(n, 0):
        raise ValueError("Cannot take a larger sample than population when replace is False")
    if p is not None:
        p = _probabilities(as_parameter(p), n, 0 if replace else count, tape)
    if not count or (replace and p is None):
        return integers(stream, 0, n, size, INT64, tape=tape)
    if replace:
        # In fixed point the running sum is exact. In float32 it would lose the small probabilities of a long list.
        edges = scan("sum", copy_as(p * 2.0**62, INT64), 0)
        return searchsorted(edges[:-1], integers(stream, 0, maximum(edges[-1], 1), size, INT64), side="right")
    if p is not None:  # a race of exponential clocks has the law of drawing one after another
        clocks = continuous.STANDARD_EXPONENTIAL.draw(stream, n, dtype=p.dtype, tape=tape)
        picked = sort("argsort", log(clocks) - log(p), 0)
    elif n > 16 * (count + 64):
        picked = _first_distinct(integers(stream, 0, n, 2 * count + 64, INT64, tape=tape))
    else:
        picked = orders(stream, (n,), 0, tape)
    return copy_as(picked[:count].reshape(shape), scalar=size is None)


def _first_distinct(draws: garray) -> garray:
    """The draws in order, with the repeats put last."""
    order = sort("argsort", draws, 0)
    ranked = draws[order]
    order[1:] += (ranked[1:] == ranked[:-1]) * len(draws)
    return draws[sort("sort", order, 0) % len(draws)]


def _probabilities(p: Any, n: int, nonzero: int, tape: Tape) -> garray:
    if p.shape != (n,):
        raise ValueError(f"p must be 1-dimensional and as long as a ({n}), but its shape is {p.shape}")
    p = p if p.dtype.kind == "f" else p.astype(default_float())
    p = required(p >= 0, "probabilities are negative or NaN", p)
    p = required(abs(p.sum() - 1) <= math.sqrt(np.finfo(p.dtype).eps), "probabilities do not sum to 1", p)
    if nonzero:
        p = required((p > 0).sum() >= nonzero, "Fewer non-zero entries in p than size", p)
    return asarray(p, float_among([p])) if isinstance(p, garray) else from_host(p, default_float(), tape)


def multinomial(stream: Stream, n: Any, pvals: Any, size: Size) -> garray:
    """Split the trials between the two halves of the categories, then each half's between its halves, and so on."""
    p = as_parameter(pvals)
    if not p.ndim or not p.shape[-1]:
        raise ValueError("pvals must have at least 1 dimension, and its last must not be empty")
    joint = Joint(stream, None, pvals).widened(is_huge(n))
    joint.tape = tape_among((n, pvals))
    shape, k = shape_of(size, as_parameter(n).shape, p.shape[:-1]), p.shape[-1]
    p = p.astype(joint.dtype if isinstance(p, garray) else np.float64)
    rounding = 1e-12 if getattr(pvals, "dtype", np.float64) == np.float64 else 1e-6
    rest = 1 - p[..., :-1].sum(-1)
    p = required((p >= 0) & (p <= 1), "pvals < 0, pvals > 1 or pvals contains NaNs", p)
    p = required(rest >= -rounding, "sum(pvals[:-1]) > 1.0", p)
    p[..., -1] = _namespace(p).where(abs(rest - p[..., -1]) <= rounding, p[..., -1], rest.clip(0, 1))
    counts = joint.on_device(required(as_parameter(n) >= 0, "n < 0", as_parameter(n)), INT64)
    p = joint.on_device(p)
    levels = [zeros((*p.shape[:-1], 1 << (k - 1).bit_length()), p.dtype, device=p.device)]
    levels[0][..., :k] = p
    while levels[-1].shape[-1] > 2:
        levels.append(levels[-1][..., ::2] + levels[-1][..., 1::2])
    counts = broadcast_to(counts, shape)[..., None]
    for level in reversed(levels if k > 1 else []):
        left, right = level[..., ::2], level[..., 1::2]
        chance = where(left + right > 0, minimum(left, right) / (left + right), 0)
        fewer = Joint(stream, None, counts, chance).binomial(counts, chance)
        first = where(left <= right, fewer, counts - fewer)
        counts = stack([first, counts - first], -1).reshape((*shape, level.shape[-1]))
    return copy_as(counts[..., :k], order="C")


def dirichlet(stream: Stream, alpha: Any, size: Size) -> garray:
    if as_parameter(alpha).ndim != 1:
        raise ValueError("alpha must be 1-dimensional")
    logs = continuous.DIRICHLET_PART.draw(stream, (*shape_of(size), len(alpha)), alpha)
    weights = exp(logs - reductions.max(logs, -1, keepdims=True))
    return weights / reductions.sum(weights, -1, keepdims=True)


def multivariate_normal(
    stream: Stream, mean: Any, cov: Any, size: Size, check_valid: str, tol: float, method: str
) -> garray:
    """A covariance that is given on the host is factorised there."""
    if method not in ("svd", "eigh", "cholesky"):
        raise ValueError("method must be one of {'eigh', 'svd', 'cholesky'}")
    if check_valid not in ("warn", "raise", "ignore"):
        raise ValueError("check_valid must equal 'warn', 'raise', or 'ignore'")
    dtype, tape = float_among((mean, cov)), tape_among((mean, cov))
    mean, cov = as_parameter(mean), as_parameter(cov)
    if mean.ndim != 1 or cov.shape != mean.shape * 2:
        raise ValueError(f"mean must be a vector and cov a square matrix as long, not {mean.shape} and {cov.shape}")
    xp = _namespace(cov)
    if method == "cholesky":
        factor = xp.linalg.cholesky(cov).T
    else:
        _, values, vectors = xp.linalg.svd(cov, hermitian=method == "eigh")
        factor = xp.sqrt(values)[:, None] * vectors
        if check_valid != "ignore" and cov.size:
            allowed = tol + max(tol, 32 * float(np.finfo(values.dtype).eps)) * values[0]
            if not xp.all(abs(factor.T @ factor - cov) <= allowed):
                if check_valid == "raise":
                    raise ValueError("covariance is not symmetric positive-semidefinite.")
                warnings.warn("covariance is not symmetric positive-semidefinite.", RuntimeWarning, user_stacklevel())
    mean, factor = (asarray(x, dtype) if isinstance(x, garray) else from_host(x, dtype, tape) for x in (mean, factor))
    return mean + continuous.STANDARD_NORMAL.draw(stream, (*shape_of(size), len(mean)), dtype=dtype, tape=tape) @ factor
