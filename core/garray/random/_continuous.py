"""The continuous distributions, each as a program for one element."""

from __future__ import annotations

import math

import numpy as np

from garray._functions.mathematical.special import logistic_of
from garray._record.program import Value
from garray.random._sampler import Rule, Sampler, Source


def not_negative(name: str, place: int) -> Rule:
    return Rule(f"{name} < 0 or {name} is NaN", lambda x: x >= 0, (place,))


def positive(name: str, place: int) -> Rule:
    return Rule(f"{name} <= 0 or {name} is NaN", lambda x: x > 0, (place,))


def _uniform(source: Source, low: Value, high: Value) -> Value:
    value = low + (high - low) * source.uniform()
    # In float32, rounding would reach `high` often enough to matter.
    return ((value >= high) & (low < high)).where(low, value)


def _laplace(source: Source, loc: Value, scale: Value) -> Value:
    size = source.exponential()
    return loc + scale * (source.uniform() < 0.5).where(size, -size)


def _logistic(source: Source, loc: Value, scale: Value) -> Value:
    return loc + scale * (source.exponential() / source.exponential()).apply("log")


def _triangular(source: Source, left: Value, mode: Value, right: Value) -> Value:
    u, base = source.uniform(), right - left
    rising = left + (u * base * (mode - left)).apply("sqrt")
    return (u * base <= mode - left).where(rising, right - ((1 - u) * base * (right - mode)).apply("sqrt"))


def _wald(source: Source, mean: Value, scale: Value) -> Value:
    """Michael, Schucany and Haas (1976), from the larger root, which does not cancel."""
    normal = source.normal()
    w = mean * normal * normal / (scale * 2)
    ratio = w + 1 + (w * (w + 2)).apply("sqrt")
    return (source.uniform() * (ratio + 1) <= ratio).where(mean / ratio, mean * ratio)


def _log_chance(t: Value, d: Value) -> Value:
    """Of a gamma proposal, as the remainder of log1p's series: as the authors write it, it cancels for large shapes."""
    square = t * t
    series = square * square * (t * (t * (t * (t * (-1 / 8) + 1 / 7) - 1 / 6) + 1 / 5) - 1 / 4)
    return d * 3 * (square < 1 / 256).where(series, t.apply("log1p") - t + square * (0.5 - t / 3))


def _gamma_stands(source: Source, t: Value, d: Value, u: Value) -> Value:
    """Doubles are slow, and are needed only for a near thing. In singles the chance's logarithm is out by under 1%."""

    def exactly() -> Value:
        return (t > -1) & (u.apply("log") <= _log_chance(t, d))

    if source.dtype == np.float32 or not source.skips:
        return exactly()
    rough_t, rough_d, rough_u = (x.astype(np.float32) for x in (t, d, u))
    bound = _log_chance(rough_t, rough_d)
    lead = bound - rough_u.apply("log")
    sure = (rough_t > -0.99) & (lead.apply("absolute") > 1e-6 - bound * 0.02)
    return source.only_if(~sure, exactly, lead > 0)


def _raised_gamma(source: Source, shape: Value) -> Value:
    """A gamma variate, with one added to a shape below 1. Marsaglia and Tsang (2000); 95% of proposals stand."""
    d = (shape < 1).where(shape + 1, shape) - 1 / 3
    t = source.normal() / (d * 9).apply("sqrt")
    source.accepted = _gamma_stands(source, t, d, source.positive())
    root = (t + 1).apply("absolute")
    return d * root * root * root


def _gamma(source: Source, shape: Value, scale: Value | float) -> Value:
    raised = _raised_gamma(source, shape)
    factor = source.only_if(shape < 1, lambda: (-source.exponential() / shape).apply("exp"), source.number(1))
    return raised * factor * scale


def _log_gamma(source: Source, shape: Value) -> Value:
    raised = _raised_gamma(source, shape)
    return raised.apply("log") + source.only_if(shape < 1, lambda: -source.exponential() / shape, source.number(0))


def _beta(source: Source, log_a: Value, b: Value) -> Value:
    return logistic_of(log_a - _log_gamma(source, b))


def _vonmises(source: Source, mu: Value, kappa: Value) -> Value:
    """Best and Fisher (1979), in half angles, so that it holds for any `kappa`; 65% of proposals stand."""
    hypotenuse = (kappa * 2).apply("hypot", 1)
    # Their (r - 1) / (r + 1) is 1 / (hypotenuse + 2 kappa), and their kappa * (r - 1) is `least`.
    narrowing = 1 / (hypotenuse + kappa * 2)
    least = (narrowing + 1) * 0.5
    tangent = ((source.positive() - 0.5) * math.pi).apply("tan") * narrowing.apply("sqrt")
    square = tangent * tangent
    c = least + kappa * 2 * square / (square + 1)
    source.accepted = -source.exponential() <= c.apply("log") + 1 - c
    return (tangent.apply("arctan") * 2 + mu + math.pi).apply("remainder", math.tau) - math.pi


_SCALE = [not_negative("scale", 1)]
_ORDERED = [
    Rule("left > mode", lambda left, mode: left <= mode, (0, 1)),
    Rule("mode > right", lambda mode, right: mode <= right, (1, 2)),
    Rule("left == right", lambda left, right: left < right, (0, 2)),
]

RANDOM = Sampler("random", Source.uniform)
STANDARD_NORMAL = Sampler("standard_normal", Source.normal)
STANDARD_EXPONENTIAL = Sampler("standard_exponential", Source.exponential)
STANDARD_CAUCHY = Sampler("standard_cauchy", lambda source: source.normal() / source.normal())
UNIFORM = Sampler("uniform", _uniform)
ORDERED_UNIFORM = Sampler("uniform", _uniform, [Rule("high - low < 0", lambda low, high: low <= high, (0, 1))])
NORMAL = Sampler("normal", lambda source, loc, scale: loc + scale * source.normal(), _SCALE)
LOGNORMAL = Sampler(
    "lognormal", lambda source, mean, sigma: (mean + sigma * source.normal()).apply("exp"), [not_negative("sigma", 1)]
)
EXPONENTIAL = Sampler("exponential", lambda source, scale: scale * source.exponential(), [not_negative("scale", 0)])
LAPLACE = Sampler("laplace", _laplace, _SCALE)
LOGISTIC = Sampler("logistic", _logistic, _SCALE)
GUMBEL = Sampler("gumbel", lambda source, loc, scale: loc - scale * source.exponential().apply("log"), _SCALE)
RAYLEIGH = Sampler(
    "rayleigh", lambda source, scale: scale * (source.exponential() * 2).apply("sqrt"), [not_negative("scale", 0)]
)
WEIBULL = Sampler(
    "weibull", lambda source, a: (a > 0).where(source.exponential().apply("power", 1 / a), 0), [not_negative("a", 0)]
)
PARETO = Sampler("pareto", lambda source, a: (source.exponential() / a).apply("expm1"), [positive("a", 0)])
POWER = Sampler("power", lambda source, a: source.positive().apply("power", 1 / a), [positive("a", 0)])
TRIANGULAR = Sampler("triangular", _triangular, _ORDERED)
WALD = Sampler("wald", _wald, [positive("mean", 0), positive("scale", 1)])
VONMISES = Sampler("vonmises", _vonmises, [not_negative("kappa", 1)], attempts=24)
GAMMA = Sampler("gamma", _gamma, [not_negative("shape", 0), *_SCALE], attempts=8)
CHISQUARE = Sampler("chisquare", lambda source, df: _gamma(source, df * 0.5, 2), [positive("df", 0)], 8)
# Ratios of gamma variates are taken from their logarithms, since small shapes underflow.
_BETA_PART = Sampler("beta", _log_gamma, [positive("a or b", 0)], attempts=8)
BETA = Sampler("beta", _beta, [*_BETA_PART.rules, positive("a or b", 1)], attempts=8, earlier=_BETA_PART)
DIRICHLET_PART = Sampler("dirichlet", _log_gamma, [not_negative("alpha", 0)], attempts=8)
NONCENTRAL_PART = Sampler(
    "noncentral_chisquare", lambda source, df, count: _gamma(source, df * 0.5 + count, 2), [positive("df", 0)], 8
)
NEGATIVE_BINOMIAL_PART = Sampler(
    "negative_binomial",
    lambda source, n, p: _gamma(source, n, (1 - p) / p),
    [positive("n", 0), Rule("p <= 0, p > 1 or p is NaN", lambda p: (p > 0) & (p <= 1), (1,))],
    attempts=8,
)
