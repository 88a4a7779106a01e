"""Polynomials as arrays of coefficients, highest power first."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.coercion import as_arrays, asarray, first_array_in
from garray._array.copies import filled
from garray._array.dtypes import default_float, inexact, is_held, promote
from garray._array.instructions import counter
from garray._array.transfer import through_host
from garray._functions.arguments import cast, operand
from garray._functions.creation.arrays import ones, zeros, zeros_like
from garray._functions.datatypes import isscalar
from garray._functions.logic.truth import array_equal
from garray._functions.manipulation.joining import append
from garray._functions.manipulation.padding import pad
from garray._functions.manipulation.repeating import trim_zeros
from garray._functions.manipulation.reshaping import atleast_1d, ravel
from garray._functions.mathematical.arithmetic import add, subtract
from garray._functions.mathematical.signals import convolve
from garray._record.layout import new_layout

__all__ = [
    "polyval",
    "polyadd",
    "polysub",
    "polymul",
    "polydiv",
    "polyder",
    "polyint",
    "roots",
    "poly",
    "poly1d",
]


def _coefficients(p: Any) -> Any:
    return p.coeffs if isinstance(p, poly1d | np.poly1d) else p


def _like(result: garray, *given: Any) -> Any:
    """A `poly1d` if any argument was one."""
    return poly1d(result) if any(isinstance(p, poly1d | np.poly1d) for p in given) else result


def polyval(p: Any, x: Any) -> Any:
    """The polynomial's value at `x`; if that is a `poly1d`, their composition."""
    if isinstance(x, poly1d):
        return functools.reduce(lambda y, term: y * x + term, as_arrays(_coefficients(p), x.coeffs)[0], x * 0)
    coefficients, at = as_arrays(_coefficients(p), x)
    y = filled(at._storage.tape, new_layout(at.shape, at.dtype), 0)
    for coefficient in coefficients:
        y = y * at + coefficient
    return y


def _aligned(a1: Any, a2: Any) -> list[garray]:
    pair = [atleast_1d(p) for p in as_arrays(_coefficients(a1), _coefficients(a2))]
    return [pad(p, (max(map(len, pair)) - len(p), 0)) for p in pair]


def polyadd(a1: Any, a2: Any) -> Any:
    """The sum of two polynomials."""
    return _like(add(*_aligned(a1, a2)), a1, a2)


def polysub(a1: Any, a2: Any) -> Any:
    """The difference of two polynomials."""
    return _like(subtract(*_aligned(a1, a2)), a1, a2)


def polymul(a1: Any, a2: Any) -> Any:
    """The product of two polynomials. Their leading zeros are found and dropped, to give it its shape."""
    pair = [trim_zeros(atleast_1d(p), "f") for p in as_arrays(_coefficients(a1), _coefficients(a2))]
    first, second = (p if p.size else zeros(1, p.dtype, device=p.device) for p in pair)
    return _like(convolve(first, second), a1, a2)


def polydiv(u: Any, v: Any) -> tuple[Any, Any]:
    """The quotient and the remainder, found on the host."""
    pair = as_arrays(_coefficients(u), _coefficients(v))
    dtype = inexact(promote(*(p.dtype for p in pair)))
    quotient, remainder = through_host(
        "polydiv", lambda *hosts: tuple(p.astype(dtype) for p in np.polydiv(*hosts)), *pair
    )
    return _like(quotient, u, v), _like(remainder, u, v)


def _powers(p: garray, highest: int) -> garray:
    """`highest` down to one."""
    return highest - counter(p._storage.tape, (max(highest, 0),))


def polyder(p: Any, m: int = 1) -> Any:
    """The `m`th derivative."""
    if m < 0:
        raise ValueError("Order of derivative must be positive (see polyint)")
    result = asarray(_coefficients(p))
    for _ in range(int(m)):
        result = result[:-1] * _powers(result, len(result) - 1)
    return _like(result, p)


def polyint(p: Any, m: int = 1, k: Any = None) -> Any:
    """The `m`th antiderivative, with the constants of integration `k`."""
    if m < 0:
        raise ValueError("Order of integral must be positive (see polyder)")
    result, constants = as_arrays(_coefficients(p), 0 if k is None else k)
    if constants.size != 1 and constants.size < m:
        raise ValueError("k must be a scalar or a rank-1 array of length 1 or >m.")
    constants = ravel(constants)
    for step in range(int(m)):
        result = append(result / _powers(result, len(result)), constants[step % len(constants)])
    return _like(result, p)


def roots(p: Any) -> garray:
    """The roots, found on the host. They are complex only if they must be."""
    coefficients = operand(_coefficients(p))
    if coefficients.dtype.kind not in "fc":
        coefficients = cast(coefficients, default_float())

    def found(host: Any) -> Any:
        values = np.roots(host)
        return values.astype(np.result_type(host, 1j) if values.dtype.kind == "c" else host.dtype)

    return through_host("roots", found, coefficients)


def poly(seq_of_zeros: Any) -> garray:
    """The polynomial with these roots, or a matrix's characteristic one. Found on the host."""
    given = operand(seq_of_zeros)
    dtype = inexact(given.dtype)

    def found(host: Any) -> Any:
        values = np.asarray(np.poly(host))
        return values.astype(dtype if values.dtype.kind == "c" else np.finfo(dtype).dtype)

    return through_host("poly", found, given)


class poly1d:
    """A polynomial that can be called, added, multiplied, differentiated and integrated."""

    __module__ = "garray"

    def __new__(cls, c_or_r: Any = 0, *args: Any, **options: Any) -> poly1d:
        """With coefficients that no device holds, such as fractions, the polynomial is NumPy's."""
        on_host = isinstance(c_or_r, list | tuple | np.ndarray) and first_array_in(c_or_r) is None
        if cls is poly1d and on_host and not is_held(np.asarray(c_or_r).dtype):
            return np.poly1d(c_or_r, *args, **options)  # type: ignore[return-value]
        return super().__new__(cls)

    def __init__(self, c_or_r: Any, r: bool = False, variable: str = "x") -> None:
        given = atleast_1d(poly(c_or_r) if r else _coefficients(c_or_r))
        if given.ndim > 1:
            raise ValueError("Polynomial must be 1d only.")
        trimmed = trim_zeros(given, "f")
        self.coeffs: garray = trimmed if trimmed.size else zeros(1, given.dtype, device=given.device)
        self.variable = variable

    @property
    def coefficients(self) -> garray:
        """Highest power first."""
        return self.coeffs

    c = coef = coefficients

    @property
    def order(self) -> int:
        """The highest power."""
        return len(self.coeffs) - 1

    @property
    def roots(self) -> garray:
        """See `garray.roots`."""
        return roots(self.coeffs)

    r = roots

    def deriv(self, m: int = 1) -> poly1d:
        """See `garray.polyder`."""
        return polyder(self, m)

    def integ(self, m: int = 1, k: Any = 0) -> poly1d:
        """See `garray.polyint`."""
        return polyint(self, m, k)

    def __call__(self, val: Any) -> Any:
        return polyval(self, val)

    def __len__(self) -> int:
        return self.order

    def __iter__(self) -> Iterator[garray]:
        return iter(self.coeffs)

    def __getitem__(self, power: int) -> garray:
        return self.coeffs[self.order - power] if 0 <= power <= self.order else zeros_like(self.coeffs)[0]

    def __setitem__(self, power: int, value: Any) -> None:
        if power < 0:
            raise ValueError("Does not support negative powers.")
        if power > self.order:
            self.coeffs = pad(self.coeffs, (power - self.order, 0))
        self.coeffs[self.order - power] = value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.coeffs.__array__(dtype, copy)

    def __eq__(self, other: object) -> bool:
        return array_equal(self.coeffs, other.coeffs) if isinstance(other, poly1d) else NotImplemented

    __hash__ = None  # type: ignore[assignment]

    def __neg__(self) -> poly1d:
        return poly1d(-self.coeffs)

    def __add__(self, other: Any) -> poly1d:
        return polyadd(self, other)

    def __sub__(self, other: Any) -> poly1d:
        return polysub(self, other)

    def __rsub__(self, other: Any) -> poly1d:
        return polysub(other, self)

    def __mul__(self, other: Any) -> poly1d:
        return poly1d(self.coeffs * other) if isscalar(other) else polymul(self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> Any:
        return poly1d(self.coeffs / other) if isscalar(other) else polydiv(self, poly1d(other))

    def __rtruediv__(self, other: Any) -> Any:
        return poly1d(other / self.coeffs) if isscalar(other) else polydiv(poly1d(other), self)

    def __pos__(self) -> poly1d:
        return self

    def __pow__(self, power: int) -> poly1d:
        if power < 0 or int(power) != power:
            raise ValueError("Power to non-negative integers only.")
        return functools.reduce(polymul, [self] * int(power), poly1d(ones(1, int, device=self.coeffs.device)))

    def __repr__(self) -> str:
        return repr(np.poly1d(self.coeffs.get()))

    def __str__(self) -> str:
        return str(np.poly1d(self.coeffs.get(), variable=self.variable))
