"""The discrete distributions, each as a program for one element."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from garray._array.dtypes import DType
from garray._record.program import INT64, Value
from garray.random._sampler import Rule, Sampler, Source

SMALL_MEAN = 10
"""Below this mean, Poisson and binomial variates come from their tables, and from it upward by rejection."""

_TABLE_LENGTH = 40  # all but 1e-12 of a distribution with a small mean
_LARGEST = 2.0**63 * (1 - 2.0**-24)
_UINT64 = np.dtype(np.uint64)


def _high_product(a: Value, b: Value) -> Value:
    """The upper 64 bits of a product of uint64s."""
    (a0, a1), (b0, b1) = ((x & 0xFFFFFFFF, x.apply("right_shift", 32)) for x in (a, b))
    middle = a1 * b0 + (a0 * b0).apply("right_shift", 32)
    return a1 * b1 + middle.apply("right_shift", 32) + (a0 * b1 + (middle & 0xFFFFFFFF)).apply("right_shift", 32)


@functools.cache
def integers(dtype: DType, endpoint: bool, wide: bool) -> Sampler:
    """The span times a fraction of 64 random bits, or of 128 if `wide`.

    So long as spans above 2**32 are wide, no probability is out by more than a part in 2**32.
    """

    def compute(source: Source, low: Value, high: Value) -> Value:
        span = (high - low + int(endpoint)).astype(_UINT64)
        bits = source.bits()
        offset = _high_product(bits, span)
        if wide:
            carried = bits * span + _high_product(source.bits(), span) < bits * span
            offset = (span > 0).where(offset + carried.astype(_UINT64), bits)  # a span of 2**64 wraps to 0
        return (low.astype(_UINT64) + offset).astype(dtype)

    bounds = _UINT64 if dtype == _UINT64 else INT64
    least, most = (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
    most = min(most + (not endpoint), int(np.iinfo(bounds).max))
    rules = [
        Rule(f"low is out of bounds for {dtype}", lambda low: low >= least, (0,)),
        Rule(f"high is out of bounds for {dtype}", lambda high: high <= most, (1,)),
        Rule("the range from low to high is empty", lambda low, high: low <= high if endpoint else low < high, (0, 1)),
    ]
    return Sampler("integers", compute, rules, dtypes=(bounds, bounds))


def _from_table(source: Source, first: Value, ratio: Callable[[int], Value]) -> Value:
    """Inversion, given P(0) and P(k) / P(k - 1). It sums from the far tail, where floats are fine enough."""
    table = [first * ratio(1)]
    for k in range(2, _TABLE_LENGTH):
        table.append(table[-1] * ratio(k))
    u, tail = source.positive(), table.pop()
    count = (u < tail).astype(np.int32)
    for probability in reversed(table):
        tail += probability
        count += (u < tail).astype(np.int32)
    return count.astype(INT64)


def _log_poisson(mean: Value, excess: Value) -> Value:
    """log(mean * P(mean + excess) * sqrt(2 pi)), by Stirling's series, arranged so that nothing large cancels."""
    e = excess + 1
    j, x = mean + e, e / mean
    series = e * x * (x * (x * (x * (x * (x * (-1 / 42) + 1 / 30) - 1 / 20) + 1 / 12) - 1 / 6) + 1 / 2)
    deviance = (x * x < 1 / 256).where(series, j * x.apply("log1p") - e)
    r = 1 / j
    return j.apply("log") * 0.5 - deviance - r * (r * r * (r * r * (1 / 1260) - 1 / 360) + 1 / 12)


def _propose(source: Source, mean: Value, shift: float, a: Value, b: Value) -> tuple[Value, Value, Value]:
    """Hörmann's transformed rejection (1993): a count, its excess over the mean, and a height under the hat."""
    u = source.positive() - 0.5
    us = 0.5 - u.apply("absolute")
    whole = mean.apply("floor")
    step = ((a * 2 / us + b) * u + (mean - whole) + shift).apply("floor")
    return whole.astype(INT64) + step.astype(INT64), step - (mean - whole), source.positive() / (a / (us * us) + b)


def _is_unused(mean: Value) -> Value:
    """Where some means are small, both ways are drawn for all. No time need go on the way that is not chosen."""
    return mean < SMALL_MEAN - 1


def _small_poisson(source: Source, lam: Value) -> Value:
    return _from_table(source, (-lam).apply("exp"), lambda k: lam * (1 / k))


def _large_poisson(source: Source, lam: Value) -> Value:
    """His PTRS; at least 75% of proposals stand."""
    b = lam.apply("sqrt") * 2.53 + 0.931
    count, excess, height = _propose(source, lam, 0.43, b * 0.02483 - 0.059, b)
    height *= (1.1328 / (b - 3.4) + 1.1239) * lam * math.sqrt(math.tau)
    source.accepted = _is_unused(lam) | (count >= 0) & (height.apply("log") <= _log_poisson(lam, excess))
    return count.apply("maximum", 0)


def _small_binomial(source: Source, n: Value, p: Value) -> Value:
    rare, trials = p.apply("minimum", 1 - p), n.astype(p.dtype)
    odds = rare / (1 - rare)
    count = _from_table(source, (trials * (-rare).apply("log1p")).apply("exp"), lambda k: (trials - (k - 1)) * odds / k)
    return (p > 0.5).where(n - count, count)


def _large_binomial(source: Source, n: Value, p: Value) -> Value:
    """His BTRS; at least 70% of proposals stand. A binomial probability is in proportion to two Poisson ones."""
    rare, trials = p.apply("minimum", 1 - p), n.astype(p.dtype)
    mean, rest = trials * rare, trials * (1 - rare)
    deviation = (mean * (1 - rare)).apply("sqrt")
    b = deviation * 2.53 + 1.15
    count, excess, height = _propose(source, mean, 0.5, b * 0.0248 + rare * 0.01 - 0.0873, b)
    fraction = mean - mean.apply("floor")
    mode = (fraction + rare).apply("floor") - fraction
    at_count, at_mode = (_log_poisson(mean, x) + _log_poisson(rest, -x) for x in (excess, mode))
    under = (height * (5.1 / b + 2.83) * deviation).apply("log") <= at_count - at_mode
    source.accepted = _is_unused(mean) | (count >= 0) & (count <= n) & under
    count = count.apply("maximum", 0).apply("minimum", n)
    return (p > 0.5).where(n - count, count)


def _at_least_one(x: Value) -> Value:
    return x.apply("maximum", 1).apply("minimum", _LARGEST).astype(INT64)


def _filled_in(source: Source, count: Value, coarse: Value, width: Value) -> Value:
    """Where float32 reaches only some integers, any one in the count's block of `width`, over which the law is flat."""
    if source.dtype.itemsize > 4:
        return count
    block = _at_least_one(coarse.where(width, 1).apply("minimum", 2.0**38))
    within = source.bits().apply("right_shift", 1).astype(INT64).apply("remainder", block)
    return count - (count - 1).apply("remainder", block) + within


def _geometric(source: Source, p: Value) -> Value:
    count = _at_least_one((source.exponential() / -(-p).apply("log1p")).apply("ceil"))
    return _filled_in(source, count, p < 2.0**-20, 2.0**-16 / p)


def _logseries(source: Source, p: Value) -> Value:
    """A geometric variate whose own probability is random (Kemp, 1981)."""
    return _geometric(source, ((-p).apply("log1p") * source.positive()).apply("exp"))


def _zipf(source: Source, a: Value) -> Value:
    """Devroye (1986), on the values that int64 holds; at least 69% of proposals stand."""
    tail = a - 1
    within = (tail * -math.log(_LARGEST)).apply("expm1")
    u = source.positive()
    log_u = (within < -0.5).where((within + 1 - u * within).apply("log"), (u * within).apply("log1p"))
    x = (-log_u / tail).apply("exp").apply("floor").apply("maximum", 1)
    weight = x * (-tail * (1 / x).apply("log1p")).apply("expm1")
    source.accepted = source.uniform() * weight >= (tail * -math.log(2)).apply("expm1")
    return _filled_in(source, _at_least_one(x), x > 2.0**20, (x.apply("log2").apply("floor") - 14).apply("exp2"))


_LAM = [Rule("lam < 0, lam is NaN or lam is too large", lambda lam: (lam >= 0) & (lam <= 9.2e18), (0,))]
_TRIALS = [
    Rule("n < 0", lambda n: n >= 0, (0,)),
    Rule("p < 0, p > 1 or p is NaN", lambda p: (p >= 0) & (p <= 1), (1,)),
]

BITS = Sampler("bits", Source.bits)
POISSON = Sampler("poisson", _small_poisson, _LAM), Sampler("poisson", _large_poisson, _LAM, attempts=16)
BINOMIAL = (
    Sampler("binomial", _small_binomial, _TRIALS, dtypes=[INT64]),
    Sampler("binomial", _large_binomial, _TRIALS, attempts=16, dtypes=[INT64]),
)
GEOMETRIC = Sampler("geometric", _geometric, [Rule("p <= 0, p > 1 or p is NaN", lambda p: (p > 0) & (p <= 1), (0,))])
LOGSERIES = Sampler("logseries", _logseries, [Rule("p < 0, p >= 1 or p is NaN", lambda p: (p >= 0) & (p < 1), (0,))])
ZIPF = Sampler("zipf", _zipf, [Rule("a <= 1 or a is NaN", lambda a: a > 1, (0,))], attempts=20)
