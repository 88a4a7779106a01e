"""Rules for the elementwise functions whose pieces would give a wrong slope somewhere, by the names of their forms."""

from __future__ import annotations

import math

from garray._gradients.engine import Value
from garray._gradients.slopes import PULLBACKS, Pullback, by_slopes, equal, times

STOP = "stop_gradient"
"""The name of a copy through which no gradient passes."""


def _exp(x: Value) -> Value:
    return x.apply("exp")


def _log(x: Value) -> Value:
    return x.apply("log")


def _logistic(x: Value) -> Value:
    small = _exp((x < 0).where(x, -x))
    return (x < 0).where(small, 1) / (small + 1)


def _logistic_slope(y: Value, x: Value) -> Value:
    small = _exp((x < 0).where(x, -x))
    return small / ((small + 1) * (small + 1))


def _share(a: Value, b: Value, scale: float) -> Value:
    """That of `exp(a * scale)` in its sum with `exp(b * scale)`. Equal infinities have no difference."""
    return _logistic((equal(a, b) & a.apply("isinf")).where(0, (a - b) * scale))


def _sinc(y: Value, x: Value) -> Value:
    turn, series = x * math.pi, x.program.constant(1, x.dtype)
    for k in range(7, 0, -1):
        series = 1 - series * turn * turn * (1 / (2 * k * (2 * k + 3)))
    return (turn.apply("absolute") < 0.5).where(series * turn * (-math.pi / 3), (turn.apply("cos") - y) / x)


def _digamma(x: Value) -> Value:
    (pullback,) = PULLBACKS["lgamma"]
    assert pullback is not None
    return pullback(x.program.constant(1, x.dtype), x, x)


def _rgamma(y: Value, x: Value) -> Value:
    """By reflection on the side where it has zeros, since `psi` has poles there."""
    whole, psi = x.apply("rint"), _digamma((x < 0.5).where(1 - x, x))
    turn = (x - whole) * math.pi
    reflected = _exp((1 - x).apply("lgamma")) * (turn.apply("cos") - turn.apply("sin") * psi * (1 / math.pi))
    return (x < 0.5).where(equal(whole.apply("remainder", 2), 0).where(reflected, -reflected), -y * psi)


def _ratio(a: Value, b: Value) -> Value:
    return times(a, 1 / b)


_ROOT_HALF_PI = math.sqrt(math.pi) / 2

RULES: dict[str, tuple[Pullback | None, ...]] = {
    "logaddexp": by_slopes(lambda y, a, b: _share(a, b, 1), lambda y, a, b: _share(b, a, 1)),
    "logaddexp2": by_slopes(lambda y, a, b: _share(a, b, math.log(2)), lambda y, a, b: _share(b, a, math.log(2))),
    **dict.fromkeys(("logistic", "special.expit"), by_slopes(_logistic_slope)),
    "log_1_plus_exp": by_slopes(lambda y, x: _logistic(x)),
    "special.log_expit": by_slopes(lambda y, x: _logistic(-x)),
    "sinc": by_slopes(_sinc),
    "special.xlogy": by_slopes(lambda y, a, b: _log(b), lambda y, a, b: _ratio(a, b)),
    "special.xlog1py": by_slopes(lambda y, a, b: b.apply("log1p"), lambda y, a, b: _ratio(a, b + 1)),
    "special.entr": by_slopes(lambda y, x: -1 - _log(x)),
    "special.rel_entr": by_slopes(lambda y, a, b: _log(a / b) + 1, lambda y, a, b: -_ratio(a, b)),
    "special.kl_div": by_slopes(lambda y, a, b: _log(a / b), lambda y, a, b: 1 - _ratio(a, b)),
    "special.ndtr": by_slopes(lambda y, x: _exp(x * x * -0.5) * math.tau**-0.5),
    "special.ndtri": by_slopes(lambda y, x: _exp(y * y * 0.5) * math.tau**0.5),
    "special.erfinv": by_slopes(lambda y, x: _exp(y * y) * _ROOT_HALF_PI),
    "special.erfcinv": by_slopes(lambda y, x: _exp(y * y) * -_ROOT_HALF_PI),
    "special.gamma": by_slopes(lambda y, x: y * _digamma(x)),
    "special.rgamma": by_slopes(_rgamma),
    "special.betaln": by_slopes(
        lambda y, a, b: _digamma(a) - _digamma(a + b), lambda y, a, b: _digamma(b) - _digamma(a + b)
    ),
    "special.beta": by_slopes(
        lambda y, a, b: y * (_digamma(a) - _digamma(a + b)), lambda y, a, b: y * (_digamma(b) - _digamma(a + b))
    ),
}
"""The pullbacks of the whole function, as if it were a row of the scalar table."""

PATCHED = frozenset(("interp", "special.erfcx", "special.log_ndtr"))
"""These use `where(a == b, exact, general)` only to round better at a point. The slope there is that of `general`."""

KINKED = frozenset(("absolute", "fabs"))
"""The functions in which `absolute` has a true kink, with the slope 0."""

WITHOUT_RULE = {
    **{f"special.{name} 0": f"{name} by its parameter" for name in ("gammainc", "gammaincc")},
    **{f"special.{name} {k}": f"{name} by its parameters" for name in ("betainc", "betaincc") for k in (0, 1)},
}
"""The forms that pass those parameters to a continued fraction, which ends before their slopes have converged."""

SMOOTH_SAMPLERS = frozenset((
    "uniform", "normal", "lognormal", "exponential", "laplace", "logistic", "gumbel", "rayleigh", "weibull", "pareto",
    "power", "triangular",
))  # fmt: skip
"""Their draws move smoothly with their parameters. The others reject or choose, so a draw's slope would be biased."""
