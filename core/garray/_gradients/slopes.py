"""The derivative of each operation in the scalar table.

The *adjoint* of a real number is the derivative of the loss by it. That of a complex number has the derivatives by its
two parts as its own parts, so it passes through a holomorphic function as a product with the conjugate slope.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from garray._gradients.engine import Builder, DType, Value
from garray.backend import Apply, Constant

Pullback = Callable[..., Value]
"""`pullback(g, result, *arguments)` is one argument's share of the result's adjoint `g`."""

_HALF, _SINGLE = np.dtype(np.float16), np.dtype(np.float32)
_ROOT_PI = math.sqrt(math.pi)


class Derivation(Builder):
    """A scalar program that is being differentiated."""

    ordinary: set[int]
    """The nodes that are known to be finite and not zero."""
    is_composed = False
    """Whether the program builds a smooth function from pieces with kinks, which must then all take the same side."""


def adjoint_dtype(dtype: DType) -> DType:
    return _SINGLE if dtype == _HALF else dtype


def times(g: Value, slope: Value) -> Value:
    """The product, except that zero times infinity or NaN is zero.

    So a branch that `where` leaves out adds nothing, whatever it holds, and a norm has the slope 0 at the origin.
    """
    product = g * slope
    if _is_ordinary(slope):
        return product
    return (product.apply("isnan") & (equal(g, 0) | equal(slope, 0))).where(0, product)


def _is_ordinary(x: Value) -> bool:
    program = x.program
    if not isinstance(program, Derivation):
        return False
    node = program.nodes[x.number]
    if isinstance(node, Apply) and node.op in ("cast", "divide"):
        return all(_is_ordinary(program.value(arg)) for arg in node.args)
    return x.number in program.ordinary or (isinstance(node, Constant) and 0 < abs(node.value) < math.inf)


def equal(x: Value, y: Value | float) -> Value:
    return x.apply("equal", y)


def _conjugate(z: Value) -> Value:
    return z.apply("real").apply("complex", -z.apply("imag")) if z.dtype.kind == "c" else z


def by_slopes(*slopes: Callable[..., Value] | None) -> tuple[Pullback | None, ...]:
    """Each slope is a function of the result and the arguments."""

    def pullback(slope: Callable[..., Value]) -> Pullback:
        return lambda g, *values: times(g, _conjugate(slope(*values)))

    return tuple(slope and pullback(slope) for slope in slopes)


def _unchanged(g: Value, *values: Value) -> Value:
    return g


def _negated(g: Value, *values: Value) -> Value:
    return -g


def _absolute(g: Value, size: Value, x: Value) -> Value:
    program = x.program
    assert isinstance(program, Derivation)
    if x.dtype.kind == "c" or not program.is_composed:
        return times(g.astype(x.dtype), x.apply("sign"))
    by_bit = any(isinstance(node, Apply) and node.op == "signbit" for node in program.nodes)
    return (x.apply("signbit") if by_bit else x < 0).where(-g, g)


def _direction(g: Value, unit: Value, z: Value) -> Value:
    """Of a complex `sign`, which turns with its argument but does not grow."""
    across = g - unit * (_conjugate(unit) * g).apply("real").astype(z.dtype)
    return equal(z, 0).where(0, across / z.apply("absolute").astype(z.dtype))


def _extreme(place: int) -> Pullback:
    """The argument that is the result takes the adjoint, and two that are equal take half each."""

    def pullback(g: Value, result: Value, *both: Value) -> Value:
        return equal(both[place], result).where(equal(*both).where(g * 0.5, g), 0)

    return pullback


def _over_radius(x: Value, radius: Value) -> Value:
    return equal(radius, 0).where(0, x / radius)


def _turning(along: Value, across: Value) -> Value:
    radius = along.apply("hypot", across)
    return _over_radius(_over_radius(along, radius), radius)


def _root(x: Value) -> Value:
    return x.apply("sqrt")


def _arcsinh(y: Value, x: Value) -> Value:
    return 1 / (x.apply("hypot", 1) if x.dtype.kind == "f" else _root(x * x + 1))


def _digamma(y: Value, x: Value) -> Value:
    from garray.scipy.special._gamma import _psi  # only SciPy's functions use `lgamma`

    return _psi(x)


PULLBACKS: dict[str, tuple[Pullback | None, ...]] = {
    "cast": (lambda g, y, x: g.astype(adjoint_dtype(x.dtype)),),
    "where": (None, lambda g, y, test, a, b: test.where(g, 0), lambda g, y, test, a, b: test.where(0, g)),
    "add": (_unchanged, _unchanged),
    "subtract": (_unchanged, _negated),
    "negative": (_negated,),
    "multiply": by_slopes(lambda y, a, b: b, lambda y, a, b: a),
    "divide": by_slopes(lambda y, a, b: 1 / b, lambda y, a, b: -y / b),
    "remainder": (_unchanged, *by_slopes(lambda y, a, b: -a.apply("floor_divide", b))),
    "fmod": (_unchanged, *by_slopes(lambda y, a, b: ((y - a) / b).apply("rint"))),
    "power": by_slopes(lambda y, a, b: times(a.apply("power", b - 1), b), lambda y, a, b: times(y, a.apply("log"))),
    "sqrt": by_slopes(lambda y, x: 0.5 / y),
    "cbrt": by_slopes(lambda y, x: (1 / 3) / (y * y)),
    "absolute": (_absolute,),
    "sign": (_direction,),
    **dict.fromkeys(("minimum", "maximum", "fmin", "fmax"), (_extreme(0), _extreme(1))),
    "copysign": (lambda g, y, a, b: equal(a.apply("signbit"), b.apply("signbit")).where(g, -g), None),
    "nextafter": (_unchanged, None),
    "exp": by_slopes(lambda y, x: y),
    "exp2": by_slopes(lambda y, x: y * math.log(2)),
    "expm1": by_slopes(lambda y, x: x.apply("exp")),
    "log": by_slopes(lambda y, x: 1 / x),
    "log2": by_slopes(lambda y, x: math.log2(math.e) / x),
    "log10": by_slopes(lambda y, x: math.log10(math.e) / x),
    "log1p": by_slopes(lambda y, x: 1 / (x + 1)),
    "sin": by_slopes(lambda y, x: x.apply("cos")),
    "cos": by_slopes(lambda y, x: -x.apply("sin")),
    "tan": by_slopes(lambda y, x: y * y + 1),
    "sinh": by_slopes(lambda y, x: x.apply("cosh")),
    "cosh": by_slopes(lambda y, x: x.apply("sinh")),
    "tanh": by_slopes(lambda y, x: (1 - y) * (y + 1)),
    "arcsin": by_slopes(lambda y, x: 1 / _root((1 - x) * (x + 1))),
    "arccos": by_slopes(lambda y, x: -1 / _root((1 - x) * (x + 1))),
    "arctan": by_slopes(lambda y, x: 1 / (x * x + 1)),
    "arcsinh": by_slopes(_arcsinh),
    "arccosh": by_slopes(lambda y, x: 1 / (_root(x - 1) * _root(x + 1))),
    "arctanh": by_slopes(lambda y, x: 1 / ((1 - x) * (x + 1))),
    "arctan2": by_slopes(lambda y, a, b: _turning(b, a), lambda y, a, b: -_turning(a, b)),
    "hypot": by_slopes(lambda y, a, b: _over_radius(a, y), lambda y, a, b: _over_radius(b, y)),
    "erf": by_slopes(lambda y, x: (-x * x).apply("exp") * (2 / _ROOT_PI)),
    "erfc": by_slopes(lambda y, x: (-x * x).apply("exp") * (-2 / _ROOT_PI)),
    "lgamma": by_slopes(_digamma),
    "real": (lambda g, y, z: g.apply("complex", 0),),
    "imag": (lambda g, y, z: g.program.apply("complex", 0, g),),
    "complex": (lambda g, y, a, b: g.apply("real"), lambda g, y, a, b: g.apply("imag")),
}
"""For each operation, a pullback for each argument, or None if the result does not move with that."""

STEPWISE = frozenset((
    "floor", "ceil", "trunc", "rint", "floor_divide", "equal", "not_equal", "less", "less_equal", "isnan", "isinf",
    "isfinite", "signbit", "bitwise_and", "bitwise_or", "bitwise_xor", "invert", "left_shift", "right_shift", "gcd",
    "philox",
))  # fmt: skip
"""The other operations. They give bools or whole numbers, so their slope is zero wherever they have one."""


def pullbacks_of(node: Apply) -> tuple[Pullback | None, ...]:
    if node.dtype.kind not in "fc" or node.op in STEPWISE or (node.op == "sign" and node.dtype.kind == "f"):
        return (None,) * len(node.args)
    return PULLBACKS[node.op]
