"""Polynomials as arrays of coefficients, highest power first."""

from __future__ import annotations

from typing import Any

import numpy as np

import garray as ga
from garray._array.array import garray
from garray._array.coercion import as_arrays, asarray
from garray._array.dtypes import default_float, promote
from garray._array.instructions import counter, filled
from garray._array.transfer import through_host
from garray._functions.arguments import cast, operand
from garray._record.layout import new_layout

__all__ = ["polyval", "polyadd", "polysub", "polymul", "polyder", "polyint", "polyfit", "roots"]


def polyval(p: Any, x: Any) -> garray:
    """The polynomial's value at `x`."""
    coefficients, at = as_arrays(p, x)
    y = filled(at._storage.tape, new_layout(at.shape, at.dtype), 0)
    for coefficient in coefficients:
        y = y * at + coefficient
    return y


def _aligned(a1: Any, a2: Any) -> list[garray]:
    pair = [ga.atleast_1d(p) for p in as_arrays(a1, a2)]
    return [ga.pad(p, (max(map(len, pair)) - len(p), 0)) for p in pair]


def polyadd(a1: Any, a2: Any) -> garray:
    """The sum of two polynomials."""
    return ga.add(*_aligned(a1, a2))


def polysub(a1: Any, a2: Any) -> garray:
    """The difference of two polynomials."""
    return ga.subtract(*_aligned(a1, a2))


def polymul(a1: Any, a2: Any) -> garray:
    """The product of two polynomials. Their leading zeros are found and dropped, to give it its shape."""
    pair = [ga.trim_zeros(ga.atleast_1d(p), "f") for p in as_arrays(a1, a2)]
    first, second = (p if p.size else ga.zeros(1, p.dtype, device=p.device) for p in pair)
    return ga.convolve(first, second)


def _powers(p: garray, highest: int) -> garray:
    """`highest` down to one."""
    return highest - counter(p._storage.tape, (max(highest, 0),))


def polyder(p: Any, m: int = 1) -> garray:
    """The `m`th derivative."""
    if m < 0:
        raise ValueError("Order of derivative must be positive (see polyint)")
    result = asarray(p)
    for _ in range(int(m)):
        result = result[:-1] * _powers(result, len(result) - 1)
    return result


def polyint(p: Any, m: int = 1, k: Any = None) -> garray:
    """The `m`th antiderivative, with the constants of integration `k`."""
    if m < 0:
        raise ValueError("Order of integral must be positive (see polyder)")
    result, constants = as_arrays(p, 0 if k is None else k)
    if constants.size != 1 and constants.size < m:
        raise ValueError("k must be a scalar or a rank-1 array of length 1 or >m.")
    constants = ga.ravel(constants)
    for step in range(int(m)):
        result = ga.append(result / _powers(result, len(result)), constants[step % len(constants)])
    return result


def polyfit(
    x: Any, y: Any, deg: int, rcond: float | None = None, full: bool = False, w: Any = None, cov: bool | str = False
) -> Any:
    """The least-squares polynomial through points. Its powers of `x` need float64, so it is fitted on the host."""
    arrays = as_arrays(x, y) if w is None else as_arrays(x, y, w)
    dtype = promote(*(a.dtype for a in arrays), default_float())

    def fit(x: Any, y: Any, w: Any = None) -> Any:
        x, y = (v.astype(np.result_type(v, np.float64)) for v in (x, y))
        found = np.polyfit(x, y, deg, rcond, full, w, cov)  # type: ignore[call-overload]
        return tuple(map(rounded, found)) if full or cov else rounded(found)

    def rounded(part: Any) -> Any:
        kind = np.asarray(part).dtype.kind
        return np.asarray(part, {"f": np.finfo(dtype).dtype, "c": dtype}.get(kind))

    return through_host("polyfit", fit, *arrays)


def roots(p: Any) -> garray:
    """The roots, found on the host. They are complex only if they must be."""
    coefficients = operand(p)
    if coefficients.dtype.kind not in "fc":
        coefficients = cast(coefficients, default_float())

    def found(host: Any) -> Any:
        values = np.roots(host)
        return values.astype(np.result_type(host, 1j) if values.dtype.kind == "c" else host.dtype)

    return through_host("roots", found, coefficients)
