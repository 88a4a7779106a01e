"""Write `garray/scipy/special/_coefficients.py`: `pip install mpmath`, and run this file.

Each series interpolates a smooth function at 64 Chebyshev points, in 50 digits, and is cut where double precision ends.
"""

import textwrap
from pathlib import Path

import mpmath as mp
from mpmath import besseli, besselj, besselk, bessely, cos, exp, log, pi, sin, sqrt

mp.mp.dps = 50
POINTS = 64
HEADER = '''"""Chebyshev series, each as its interval and its coefficients.

Written by tests/core/scipy/fit_coefficients.py, which defines each function and fits it to mpmath's values.
"""

SERIES = {
'''


def scaled_erfcx(t):
    """The form of Shepherd and Laframboise (Mathematics of Computation 36, 1981)."""
    x = 3.75 * (1 + t) / (1 - t)
    return (1 + 2 * x) * exp(x * x) * mp.erfc(x)


def erfinv_over_x(w):
    """In terms of `w = -log(1 - x**2)`, after Giles (Approximating the erfinv function, 2011)."""
    x = sqrt(-mp.expm1(-w))
    return mp.findroot(lambda y: log(mp.erfc(y)) + w + log(1 + x), sqrt(w)) / x


def hankel(order, u):
    """`P` and `x * Q` of Hankel's form (DLMF 10.17.3), at `x = u**-0.5`."""
    x = 1 / sqrt(u)
    phase, j, y = x - (2 * order + 1) * pi / 4, besselj(order, x), bessely(order, x)
    scale = sqrt(pi * x / 2)
    return scale * (j * cos(phase) + y * sin(phase)), scale * x * (y * cos(phase) - j * sin(phase))


def of_square(function):
    return lambda u: function(sqrt(u))


def of_inverse(function):
    return lambda u: function(1 / u)


FUNCTIONS = {
    "erfcx": (-1, 1, scaled_erfcx),
    "erfinv near": (0, 6.25, erfinv_over_x),
    "erfinv middle": (2.5, 4, lambda s: erfinv_over_x(s * s) / s),
    "erfinv far": (2.75, 6.75, lambda v: erfinv_over_x(exp(v)) / exp(v / 2)),
    "rgamma": (-0.5, 0.5, lambda r: (mp.rgamma(1 + r) - 1) / r),
    "j0": (0, 16, of_square(lambda x: (besselj(0, x) - 1) / x**2)),
    "j1": (0, 16, of_square(lambda x: besselj(1, x) / x)),
    "y0": (0, 16, of_square(lambda x: bessely(0, x) - 2 / pi * log(x) * besselj(0, x))),
    "y1": (0, 16, of_square(lambda x: (bessely(1, x) - 2 / pi * (log(x) * besselj(1, x) - 1 / x)) / x)),
    "p0": (0, 1 / 16, lambda u: hankel(0, u)[0]),
    "q0": (0, 1 / 16, lambda u: hankel(0, u)[1]),
    "p1": (0, 1 / 16, lambda u: hankel(1, u)[0]),
    "q1": (0, 1 / 16, lambda u: hankel(1, u)[1]),
    "i0 near": (0, 64, of_square(lambda x: (besseli(0, x) - 1) / x**2)),
    "i1 near": (0, 64, of_square(lambda x: (besseli(1, x) / x - 0.5) / x**2)),
    "i0 far": (0, 1 / 8, of_inverse(lambda x: besseli(0, x) * exp(-x) * sqrt(x))),
    "i1 far": (0, 1 / 8, of_inverse(lambda x: besseli(1, x) * exp(-x) * sqrt(x))),
    "k0 near": (0, 4, of_square(lambda x: besselk(0, x) + log(x / 2) * besseli(0, x))),
    "k1 near": (0, 4, of_square(lambda x: x * (besselk(1, x) - log(x / 2) * besseli(1, x)))),
    "k0 far": (0, 1 / 2, of_inverse(lambda x: besselk(0, x) * exp(x) * sqrt(x))),
    "k1 far": (0, 1 / 2, of_inverse(lambda x: besselk(1, x) * exp(x) * sqrt(x))),
}


def fit(low, high, function):
    angles = [pi * (k + 0.5) / POINTS for k in range(POINTS)]
    values = [function(low + (high - low) * (1 + cos(angle)) / 2) for angle in angles]
    terms = [2 * mp.fsum(v * cos(n * angle) for v, angle in zip(values, angles)) / POINTS for n in range(POINTS)]
    terms[0] /= 2
    last = max(n for n, term in enumerate(terms) if abs(term) > 2**-58 * max(map(abs, terms)))
    assert last < POINTS - 16
    return [float(term) for term in terms[: last + 1]]


if __name__ == "__main__":
    text = HEADER
    for name, (low, high, function) in FUNCTIONS.items():
        terms = " ".join(f"{term!r}," for term in fit(low, high, function))
        lines = textwrap.fill(terms, 120, initial_indent=" " * 8, subsequent_indent=" " * 8, break_on_hyphens=False)
        text += f'    "{name}": ({low}, {high}, (\n{lines}\n    )),\n'
    (Path(__file__).parents[3] / "core/garray/scipy/special/_coefficients.py").write_text(text + "}  # fmt: skip\n")
