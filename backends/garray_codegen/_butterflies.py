"""The source of Fourier transforms of a few terms, as straight-line code on a work item's own variables."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

_Name = Callable[[str], str]
"""Gives an expression a variable, and returns that."""


def butterfly(radix: int) -> str:
    """The function `butterfly<radix>(v)`, which transforms in place, in the notation of `_library.py`."""
    lines: list[str] = []

    def name(expression: str) -> str:
        lines.append(f"  const T z{len(lines)} = {expression};")
        return f"z{len(lines) - 1}"

    results = _transform([name(f"v[{k}]") for k in range(radix)], name)
    lines += [f"  v[{k}] = {z};" for k, z in enumerate(results)]
    return "\n".join([f"INLINE void butterfly{radix}(PRIVATE T* v) {{", *lines, "}\n"])


def _transform(terms: Sequence[str], name: _Name) -> list[str]:
    """Cooley and Tukey's method, down to primes."""
    n = len(terms)
    if n == 1:
        return list(terms)
    if n == 2:
        return [name(f"{op}_T({terms[0]}, {terms[1]})") for op in ("add", "subtract")]
    factor = 4 if n == 16 else next(factor for factor in range(2, n + 1) if n % factor == 0)
    if factor == n:
        return _of_odd_length(terms, name)
    parts = [_transform(terms[first::factor], name) for first in range(factor)]
    joined = [
        _transform([_turned(part[k], first * k, n, name) for first, part in enumerate(parts)], name)
        for k in range(n // factor)
    ]
    return [z for stretch in zip(*joined) for z in stretch]


def _of_odd_length(terms: Sequence[str], name: _Name) -> list[str]:
    """Terms `j` and `n - j` meet the same cosines and opposite sines, and so do the results."""
    n, results = len(terms), list(terms)
    half = range(1, n // 2 + 1)
    sums, gaps = ({j: name(f"{op}_T({terms[j]}, {terms[n - j]})") for j in half} for op in ("add", "subtract"))
    for j in half:
        results[0] = name(f"add_T({results[0]}, {sums[j]})")
    for k in half:
        even, odd = terms[0], ""
        for j in half:
            cosine, sine = _on_circle(j * k, n)
            even = name(f"plus_scaled({even}, {sums[j]}, {cosine})")
            odd = name(f"plus_scaled({odd}, {gaps[j]}, {sine})" if odd else f"scaled_T({gaps[j]}, {sine})")
        odd = _turned(odd, 1, 4, name)
        results[k], results[n - k] = name(f"add_T({even}, {odd})"), name(f"subtract_T({even}, {odd})")
    return results


def _turned(z: str, k: int, n: int, name: _Name) -> str:
    """`z` times `exp(-2 pi i k / n)`."""
    if 4 * k == n:
        return name(f"make_T({z}.im, -{z}.re)")
    cosine, sine = _on_circle(k, n)
    return name(f"times({z}, make_T({cosine}, {-sine}))") if k else z


def _on_circle(k: int, n: int) -> tuple[float, float]:
    """Whole quarter turns are taken out first, or the angle's rounding would cost the last digits."""
    quarters = round(4 * k / n)
    angle = math.pi / 2 * (4 * k - quarters * n) / n
    z = complex(math.cos(angle), math.sin(angle)) * 1j ** (quarters % 4)
    return z.real, z.imag
