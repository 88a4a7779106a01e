"""Ops on bools and integers, and the comparisons that all dtypes share. Each gives NumPy's bits."""

from __future__ import annotations

from garray.backend._compose.terms import INT64, Term, call, rule, rules, through, where

rules(
    "biufc",
    not_equal=lambda x, y: ~x.equals(y),
    less_equal=lambda x, y: (x < y) | x.equals(y),
)
rules("biu", minimum=lambda x, y: where(y < x, y, x), maximum=lambda x, y: where(x < y, y, x))
rules("biu", fmin=lambda x, y: call("minimum", x, y), fmax=lambda x, y: call("maximum", x, y))
rules(
    "b",
    invert=lambda x: where(x, False, True),
    bitwise_and=lambda x, y: where(x, y, False),
    bitwise_or=lambda x, y: where(x, True, y),
    bitwise_xor=lambda x, y: where(x, ~y, y),
    add=lambda x, y: x | y,
    multiply=lambda x, y: x & y,
    equal=lambda x, y: ~(x ^ y),
    less=lambda x, y: ~x & y,
)
rules(
    "iu",
    negative=lambda x: x * -1,
    subtract=lambda x, y: x + -y,
    invert=lambda x: -1 - x,
    bitwise_or=lambda x, y: x + y - (x & y),
    bitwise_xor=lambda x, y: (x | y) - (x & y),
    remainder=lambda x, y: where(y.equals(0), 0, x - x // y * y),
    sign=lambda x: (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype),
)
rules("i", absolute=lambda x: where(x < 0, -x, x))
rules("u", absolute=lambda x: x, fmod=lambda x, y: x % y)
for _op in (
    "add",
    "subtract",
    "negative",
    "multiply",
    "equal",
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
    "left_shift",
):
    rule(_op, "u")(through(_op, INT64))  # in two's complement the bits are the same

_TOP = -(2**63)


@rule("less", "u")
def _unsigned_less(x: Term, y: Term) -> Term:
    return x.astype(INT64) ^ _TOP < y.astype(INT64) ^ _TOP


@rule("right_shift", "u")
def _logical_shift(x: Term, y: Term) -> Term:
    value, count = x.astype(INT64), y.astype(INT64)
    halved = value >> 1 & ~_TOP
    return where(y.equals(0), x, where(y < 64, (halved >> count - 1).astype(x.dtype), 0))


@rule("floor_divide", "u")
def _unsigned_quotient(x: Term, y: Term) -> Term:
    """Half the dividend fits a signed integer, and twice its quotient is at most one short."""
    divisor = y.astype(INT64)
    estimate = where(divisor < 0, 0, ((x >> 1).astype(INT64) // divisor * 2).astype(x.dtype))
    return where(y.equals(0), 0, estimate + (y <= x - estimate * y).astype(x.dtype))


@rule("fmod", "i")
def _truncated_remainder(x: Term, y: Term) -> Term:
    rest = x % y
    return where(rest.differs(0) & ((x < 0) ^ (y < 0)), rest - y, rest)


@rule("power", "iu")
def _by_squaring(x: Term, y: Term) -> Term:
    result, y = x.like(1), where(y < 0, 0, y)
    for bit in range(x.bits - (x.dtype.kind == "i")):
        result, x = where((y & 1 << bit).equals(0), result, result * x), x * x
    return result


@rule("gcd", "iu")
def _euclid(x: Term, y: Term) -> Term:
    """Each bit takes at most 1.45 steps, which neighbouring Fibonacci numbers need."""
    for _ in range(x.bits * 3 // 2 + 2):
        x, y = where(y.equals(0), x, y), x % y
    return abs(x)


@rule("philox", "u")
def _philox(counter: Term, key: Term) -> Term:
    low = 0xFFFFFFFF
    c0, c1, c2, c3, k0, k1 = counter & low, counter >> 32, key.like(0), key.like(0), key, key >> 32
    for _ in range(10):
        p0, p2 = c0 * 0xD2511F53, c2 * 0xCD9E8D57
        c0, c1, c2, c3 = (p2 >> 32 ^ c1 ^ k0) & low, p2, (p0 >> 32 ^ c3 ^ k1) & low, p0
        k0, k1 = k0 + 0x9E3779B9, k1 + 0xBB67AE85
    return c0 | c1 << 32
