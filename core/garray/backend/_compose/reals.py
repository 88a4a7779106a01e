"""Ops on real floats. An inexact one keeps its bound if the functions that it is made of are good to about 1 ULP."""

from __future__ import annotations

import math

import numpy as np

from garray.backend._compose.terms import Term, call, rule, rules, where

INF, LN2 = math.inf, math.log(2)


def signed_as(x: Term | float, model: Term) -> Term:
    return call("copysign", x, model)


def nan_like(x: Term) -> Term:
    return x.like(INF) - INF


rules(
    "fc",
    subtract=lambda x, y: x + -y,
    minimum=lambda x, y: where(call("isnan", x) | (x <= y), x, y),
    maximum=lambda x, y: where(call("isnan", x) | (y <= x), x, y),
    fmin=lambda x, y: where(call("isnan", y) | (x <= y), x, y),
    fmax=lambda x, y: where(call("isnan", y) | (y <= x), x, y),
)
rules(
    "f",
    negative=lambda x: x * -1,
    absolute=lambda x: where(x.equals(0), 0, where(x < 0, -x, x)),
    sign=lambda x: where(x > 0, 1, where(x < 0, -1, abs(x))),
    isnan=lambda x: ~x.equals(x),
    isinf=lambda x: abs(x).equals(INF),
    isfinite=lambda x: abs(x) < INF,
    signbit=lambda x: signed_as(1, x) < 0,
    copysign=lambda x, y: where(call("signbit", y), -abs(x), abs(x)),
    floor=lambda x: signed_as(where(x < call("rint", x), call("rint", x) - 1, call("rint", x)), x),
    ceil=lambda x: -call("floor", -x),
    trunc=lambda x: where(x < 0, call("ceil", x), call("floor", x)),
    exp2=lambda x: call("power", 2, x),
    log2=lambda x: call("log", x) / LN2,
    log10=lambda x: call("log", x) / math.log(10),
    tan=lambda x: call("sin", x) / call("cos", x),
    arctan=lambda x: call("arctan2", x, 1),
    arcsin=lambda x: call("arctan2", x, call("sqrt", (1 - x) * (1 + x))),
    arccos=lambda x: call("arctan2", call("sqrt", (1 - x) * (1 + x)), x),
)


def _eps(x: Term) -> float:
    return float(np.finfo(x.dtype).eps)


@rule("rint", "f")
def _rint(x: Term) -> Term:
    whole = 1 / _eps(x)  # from here on, floats have no fraction
    return where(abs(x) < whole, signed_as(abs(x) + whole - whole, x), x)


def _wraps(rest: Term, y: Term) -> Term:
    return rest.differs(0) & ((y < 0) ^ (rest < 0))


@rule("remainder", "f")
def _remainder(x: Term, y: Term) -> Term:
    rest = call("fmod", x, y)
    return where(rest.equals(0), signed_as(0, y), where(_wraps(rest, y), rest + y, rest))


@rule("floor_divide", "f")
def _floor_divide(x: Term, y: Term) -> Term:
    rest = call("fmod", x, y)
    near = (x - rest) / y - _wraps(rest, y).astype(x.dtype)
    below = call("floor", near)
    whole = where(near.equals(0), signed_as(0, x / y), where(near - below > 0.5, below + 1, below))
    return where(y.equals(0), x / y, whole)


@rule("nextafter", "f")
def _nextafter(x: Term, y: Term) -> Term:
    """A little over half a place rounds to a whole one. Small numbers are scaled up, so that it does not underflow."""
    facts, eps = np.finfo(x.dtype), _eps(x)
    scale = where(abs(x) < 1, x.like(4 / eps), 1)
    size = where(abs(x).equals(INF), 0, abs(x) * scale)
    step = where(
        abs(x) < 2 * float(facts.smallest_normal),
        scale * float(facts.smallest_subnormal),
        size * (eps / 2 + eps**2 / 2),
    )
    moved = where(abs(x).equals(INF), signed_as(float(facts.max), x), (x * scale + where(x < y, step, -step)) / scale)
    return where((x < y) | (y < x), where(moved.equals(0), signed_as(0, x), moved), where(x.equals(y), y, x + y))


@rule("hypot", "f")
def _hypot(x: Term, y: Term) -> Term:
    larger, smaller = call("maximum", abs(x), abs(y)), call("minimum", abs(x), abs(y))
    ratio = smaller / where(larger.equals(0), 1, larger)
    return where(call("isinf", x) | call("isinf", y), INF, larger * call("sqrt", 1 + ratio * ratio))


@rule("cbrt", "f")
def _cbrt(x: Term) -> Term:
    """A third is not exact, so a step of Newton's method follows."""
    rough = signed_as(call("power", abs(x), 1 / 3), x)
    return where(x.equals(0) | call("isinf", x), x, rough + (x / (rough * rough) - rough) / 3)


@rule("expm1", "f")
def _expm1(x: Term) -> Term:
    series = x.like(1)
    for n in range(x.bits // 4 + 3, 2, -1):
        series = 1 + x * series / n
    return where(abs(x) < 1, signed_as(x + x * x * series * 0.5, x), call("exp", x) - 1)


@rule("log1p", "f")
def _log1p(x: Term) -> Term:
    """The second term restores what adding 1 rounded away."""
    rounded = 1 + x
    lost = where((rounded > 0) & (rounded < INF), (x - (rounded - 1)) / rounded, 0)
    return where(rounded.equals(1), x, call("log", rounded) + lost)


def _half_exp(x: Term) -> Term:
    root = call("exp", abs(x) * 0.5)  # so that it overflows only where the result does
    return root * 0.5 * root


@rule("sinh", "f")
def _sinh(x: Term) -> Term:
    grown = call("expm1", abs(x))
    return signed_as(where(abs(x) < 80, (grown + grown / (grown + 1)) * 0.5, _half_exp(x)), x)


@rule("cosh", "f")
def _cosh(x: Term) -> Term:
    grown = call("exp", abs(x))
    return where(abs(x) < 80, (grown + 1 / grown) * 0.5, _half_exp(x))


@rule("tanh", "f")
def _tanh(x: Term) -> Term:
    shrunk = call("expm1", abs(x) * -2)
    return signed_as(shrunk / (shrunk + 2), x)


@rule("arcsinh", "f")
def _arcsinh(x: Term) -> Term:
    small = call("log1p", abs(x) + x * x / (1 + call("sqrt", 1 + x * x)))
    return signed_as(where(abs(x) < 2**30, small, call("log", abs(x)) + LN2), x)


@rule("arccosh", "f")
def _arccosh(x: Term) -> Term:
    small = call("log1p", x - 1 + call("sqrt", x - 1) * call("sqrt", x + 1))
    return where(x < 2**30, small, call("log", x) + LN2)


@rule("arctanh", "f")
def _arctanh(x: Term) -> Term:
    return signed_as(call("log1p", 2 * abs(x) / (1 - abs(x))) * 0.5, x)


def _erf_near_zero(x: Term) -> Term:
    """Taylor's series, for `abs(x) <= 1`."""
    series = x.like(0)
    for n in range(x.bits // 4 + 3, -1, -1):
        series = 2 / math.sqrt(math.pi) / math.factorial(n) / (2 * n + 1) - x * x * series
    return x * series


def _erfc_far_from_zero(x: Term) -> Term:
    """Laplace's continued fraction, two levels at a time, for `x >= 1`."""
    x = call("minimum", x, 30)
    tail = x.like(0)
    for n in range(110 if x.bits == 64 else 30, 0, -1):
        tail = n * (n - 0.5) / (x * x + (2 * n + 0.5) - tail)
    coarse = call("floor", x * 64) / 64  # its square is exact
    fine = call("exp", (coarse - x) * (coarse + x)) * x / (x * x + 0.5 - tail) / math.sqrt(math.pi)
    return call("exp", -(coarse * coarse)) * fine


@rule("erf", "f")
def _erf(x: Term) -> Term:
    return where(abs(x) < 1, _erf_near_zero(x), signed_as(1 - _erfc_far_from_zero(abs(x)), x))


@rule("erfc", "f")
def _erfc(x: Term) -> Term:
    far = _erfc_far_from_zero(abs(x))
    return where(abs(x) < 1, 1 - _erf_near_zero(x), where(x < 0, 2 - far, far))


_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156, -3617 / 122400)


@rule("lgamma", "f")
def _lgamma(x: Term) -> Term:
    """Stirling's series at `abs(x) + 9`, brought back by the recurrence, and reflected if `x` is negative."""
    size = call("maximum", abs(x), _eps(x) ** 2)
    z, series, product = size + 9, x.like(0), x.like(1)
    for coefficient in reversed(_STIRLING):
        series = series / (z * z) + coefficient
    for n in range(9):
        product = product * ((size + n) / z)
    constant = math.log(2 * math.pi) / 2 - 9 - 0.5
    positive = (size - 0.5) * (call("log", z) - 1) + (constant - call("log", product)) + series / z
    sine = call("sin", abs(x - call("rint", x)) * math.pi)
    result = where(x < 0, call("log", math.pi / (size * sine)) - positive, positive)
    return where(
        call("isinf", x),
        INF,
        where(abs(x) < _eps(x), -call("log", abs(x)), where((x < 0) & sine.equals(0), INF, result)),
    )
