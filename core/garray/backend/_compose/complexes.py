"""Ops on complex numbers: the arithmetic from that of their parts, and each function from a related one."""

from __future__ import annotations

import math

from garray.backend._compose.reals import LN2, nan_like, signed_as
from garray.backend._compose.terms import Rule, Term, call, rule, rules, where


def join(real: Term | float, imag: Term | float) -> Term:
    return call("complex", real, imag)


def _scaled(z: Term, factor: Term | float) -> Term:
    return join(z.real * factor, z.imag * factor)


def _mirrored(twin: str) -> Rule:
    """Swapping the parts turns an odd circular function into its hyperbolic twin, and keeps the signs of zeros."""

    def function(z: Term) -> Term:
        w = call(twin, join(z.imag, z.real))
        return join(w.imag, w.real)

    return function


rules(
    "c",
    add=lambda a, b: join(a.real + b.real, a.imag + b.imag),
    negative=lambda z: join(-z.real, -z.imag),
    multiply=lambda a, b: join(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real),
    absolute=lambda z: call("hypot", z.real, z.imag),
    equal=lambda a, b: a.real.equals(b.real) & a.imag.equals(b.imag),
    isnan=lambda z: call("isnan", z.real) | call("isnan", z.imag),
    isinf=lambda z: call("isinf", z.real) | call("isinf", z.imag),
    isfinite=lambda z: call("isfinite", z.real) & call("isfinite", z.imag),
    log2=lambda z: _scaled(call("log", z), 1 / LN2),
    log10=lambda z: _scaled(call("log", z), 1 / math.log(10)),
    exp2=lambda z: call("exp", _scaled(z, LN2)),
    cos=lambda z: call("cosh", join(-z.imag, z.real)),
    cosh=lambda z: call("cos", join(-z.imag, z.real)),
    arccosh=lambda z: join(abs(call("arccos", z).imag), signed_as(call("arccos", z).real, z.imag)),
    arccos=lambda z: join(abs(call("arccosh", z).imag), -signed_as(call("arccosh", z).real, z.imag)),
)
for _op in ("sin", "tan", "arcsin", "arctan"):
    rules("c", **{_op: _mirrored(f"{_op}h"), f"{_op}h": _mirrored(_op)})


@rule("less", "c")
def _less(a: Term, b: Term) -> Term:
    ordered = a.imag.equals(a.imag) & b.imag.equals(b.imag)
    return where(a.real.equals(b.real), a.imag < b.imag, (a.real < b.real) & ordered)


@rule("divide", "c")
def _divide(a: Term, b: Term) -> Term:
    """Smith's method, as in NumPy."""
    wide, tall = b.imag / b.real, b.real / b.imag
    by_real = _scaled(join(a.real + a.imag * wide, a.imag - a.real * wide), 1 / (b.real + b.imag * wide))
    by_imag = _scaled(join(a.real * tall + a.imag, a.imag * tall - a.real), 1 / (b.imag + b.real * tall))
    by_zero = join(a.real / abs(b.real), a.imag / abs(b.real))
    return where(b.equals(0), by_zero, where(abs(b.real) >= abs(b.imag), by_real, by_imag))


@rule("sign", "c")
def _sign(z: Term) -> Term:
    size, wide, tall = abs(z), call("isinf", z.real), call("isinf", z.imag)
    on_axis = where(wide, join(signed_as(1, z.real), 0), join(0, signed_as(1, z.imag)))
    return where(wide ^ tall, on_axis, where(size.equals(0), 0, join(z.real / size, z.imag / size)))


@rule("expm1", "c")
def _expm1(z: Term) -> Term:
    x, y, half_sine = z.real, z.imag, call("sin", z.imag * 0.5)
    near = join(call("expm1", x) * call("cos", y) - 2 * half_sine * half_sine, call("exp", x) * call("sin", y))
    return where((x > 80) & call("isfinite", z), call("exp", z), near)


@rule("log1p", "c")
def _log1p(z: Term) -> Term:
    x, y = z.real, z.imag
    far = call("log", join(1 + x, y))
    return where((abs(x) < 0.5) & (abs(y) < 0.5), join(call("log1p", x * (2 + x) + y * y) * 0.5, far.imag), far)


@rule("power", "c")
def _power(base: Term, exponent: Term) -> Term:
    """The small whole exponents multiply, as in NumPy, so that the square of i is exactly -1."""
    nan = nan_like(base.real)
    result = call("exp", exponent * call("log", base))
    for n, product in ((1, base), (2, base * base), (3, base * (base * base))):
        result = where(exponent.equals(n), product, result)
    return where(exponent.equals(0), 1, where(base.equals(0), where(exponent.real > 0, 0, join(nan, nan)), result))
