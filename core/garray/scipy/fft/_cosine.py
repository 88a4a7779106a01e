"""Cosine and sine transforms, each by one FFT. Types 2 and 3 are Makhoul's (A fast cosine transform, 1980)."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import garray as ga
from garray.scipy._arguments import array, floating, integer
from garray.scipy._core import Elementwise
from garray.scipy._host import accept, or_scipy
from garray.scipy._margins import extended
from garray.scipy.fft._fourier import lengths_and_axes

__all__ = ["dct", "idct", "dst", "idst", "dctn", "idctn", "dstn", "idstn"]

Array = ga.garray
_COMPLEX = Elementwise("complex from parts", lambda real, imag: real.apply("complex", imag))


def _places(n: int) -> Array:
    return ga.arange(n, dtype=np.int64)


def _turned(steps: Array, n: int, like: Array) -> tuple[Array, Array]:
    """The cosine and the sine of `steps` parts in `n` of a right angle."""
    angle = steps.astype(like.dtype) * (math.pi / 2 / n)
    return ga.cos(angle), ga.sin(angle)


def _ends_scaled(x: Array, factor: float, both: bool) -> Array:
    k = _places(x.shape[-1])
    return ga.where((k == 0) | (k == x.shape[-1] - 1) if both else k == 0, x * factor, x)


def _cosine(x: Array, kind: int, orthogonal: bool) -> Array:
    """The unscaled transform of real lines along the last axis."""
    n, k = x.shape[-1], _places(x.shape[-1])
    half, evens = n // 2 + 1, (n + 1) // 2
    if orthogonal and kind in (1, 3):
        x = _ends_scaled(x, math.sqrt(2), both=kind == 1)
    if kind == 1:
        y = ga.fft.rfft(ga.concatenate([x, x[..., -2:0:-1]], -1)).real
    elif kind == 2:
        mixed, y = ga.empty(x.shape, x.dtype), ga.empty(x.shape, x.dtype)
        mixed[..., :evens], mixed[..., evens:] = x[..., ::2], x[..., 1::2][..., ::-1]
        z, (cosine, sine) = ga.fft.rfft(mixed), _turned(k[:half], n, x)
        y[..., :half] = 2 * (z.real * cosine + z.imag * sine)
        y[..., : half - 1 : -1] = (2 * (z.real * sine - z.imag * cosine))[..., 1:evens]
    elif kind == 3:
        z, y = ga.empty((*x.shape[:-1], half), np.result_type(x.dtype, np.complex64)), ga.empty(x.shape, x.dtype)
        low, high, (cosine, sine) = x[..., 1:half], x[..., ::-1][..., : half - 1], _turned(k[1:half], n, x)
        z[..., 0], z[..., 1:] = x[..., 0], _COMPLEX(low * cosine + high * sine, low * sine - high * cosine)
        mixed = ga.fft.irfft(z, n, norm="forward")
        y[..., ::2], y[..., 1::2] = mixed[..., :evens], mixed[..., : evens - 1 : -1]
    else:
        (c, s), (cosine, sine) = _turned(k, n, x), _turned(2 * k + 1, 2 * n, x)
        z = ga.fft.fft(x * (c - 1j * s), 2 * n)[..., :n]
        y = z.real * (2 * cosine) + z.imag * (2 * sine)
    return _ends_scaled(y, math.sqrt(0.5), both=kind == 1) if orthogonal and kind in (1, 2) else y


def _sine(x: Array, kind: int, orthogonal: bool) -> Array:
    if kind == 1:
        zero = ga.zeros((*x.shape[:-1], 1), x.dtype)
        return -ga.fft.rfft(ga.concatenate([zero, x, zero, -x[..., ::-1]], -1)).imag[..., 1:-1]
    odd = _places(x.shape[-1]) & 1
    if kind == 2:
        return _cosine(ga.where(odd, -x, x), kind, orthogonal)[..., ::-1]
    y = _cosine(x[..., ::-1], kind, orthogonal)
    return ga.where(odd, -y, y)


def _transform(name: str, x: Any, type: int, s: Any, axes: Any, norm: Any, workers: Any, orthogonalize: Any) -> Array:
    data, kind, inverse, is_sine = floating(array(x)), integer(type), name.startswith("i"), "dst" in name
    accept(1 <= kind <= 4 and norm in (None, "backward", "ortho", "forward") and workers != 0, "those options")
    if data.dtype.kind == "c":
        accept(orthogonalize is None, "orthogonalize and complex data")
        return _COMPLEX(
            *(_transform(name, part, type, s, axes, norm, workers, None) for part in (data.real, data.imag))
        )
    lengths, chosen = lengths_and_axes(data, s, axes)
    kind = {2: 3, 3: 2}.get(kind, kind) if inverse else kind
    orthogonal, points = norm == "ortho" if orthogonalize is None else bool(orthogonalize), 1
    for axis, n in zip(chosen, lengths or [data.shape[axis] for axis in chosen]):
        accept(n > 1 or kind > 1 or is_sine, "one point")
        lines = ga.moveaxis(data, axis, -1)[..., :n]
        lines = extended(lines, [(0, 0)] * (data.ndim - 1) + [(0, n - lines.shape[-1])], "constant")
        data = ga.moveaxis((_sine if is_sine else _cosine)(lines, kind, orthogonal), -1, axis)
        points *= 2 * (n if kind > 1 else n + 1 if is_sine else n - 1)
    return data * (points**-0.5 if norm == "ortho" else 1 / points if inverse != (norm == "forward") else 1)


@or_scipy
def dct(
    x: Any,
    type: int = 2,
    n: Any = None,
    axis: int = -1,
    norm: Any = None,
    overwrite_x: bool = False,
    workers: Any = None,
    orthogonalize: Any = None,
) -> Array:
    """The discrete cosine transform along an axis."""
    accept(n != -1, "no points")
    return _transform("dct", x, type, n, [axis], norm, workers, orthogonalize)


@or_scipy
def idct(
    x: Any,
    type: int = 2,
    n: Any = None,
    axis: int = -1,
    norm: Any = None,
    overwrite_x: bool = False,
    workers: Any = None,
    orthogonalize: Any = None,
) -> Array:
    """The inverse of `dct`."""
    accept(n != -1, "no points")
    return _transform("idct", x, type, n, [axis], norm, workers, orthogonalize)


@or_scipy
def dst(
    x: Any,
    type: int = 2,
    n: Any = None,
    axis: int = -1,
    norm: Any = None,
    overwrite_x: bool = False,
    workers: Any = None,
    orthogonalize: Any = None,
) -> Array:
    """The discrete sine transform along an axis."""
    accept(n != -1, "no points")
    return _transform("dst", x, type, n, [axis], norm, workers, orthogonalize)


@or_scipy
def idst(
    x: Any,
    type: int = 2,
    n: Any = None,
    axis: int = -1,
    norm: Any = None,
    overwrite_x: bool = False,
    workers: Any = None,
    orthogonalize: Any = None,
) -> Array:
    """The inverse of `dst`."""
    accept(n != -1, "no points")
    return _transform("idst", x, type, n, [axis], norm, workers, orthogonalize)


@or_scipy
def dctn(
    x: Any,
    type: int = 2,
    s: Any = None,
    axes: Any = None,
    norm: Any = None,
    overwrite_x: bool = False,
    workers: Any = None,
    *,
    orthogonalize: Any = None,
) -> Array:
    """`dct` along several axes."""
    return _transform("dct", x, type, s, axes, norm, workers, orthogonalize)


@or_scipy
def idctn(
    x: Any,
    type: int = 2,
    s: Any = None,
    axes: Any = None,
    norm: Any = None,
    overwrite_x: bool = False,
    workers: Any = None,
    orthogonalize: Any = None,
) -> Array:
    """`idct` along several axes."""
    return _transform("idct", x, type, s, axes, norm, workers, orthogonalize)


@or_scipy
def dstn(
    x: Any,
    type: int = 2,
    s: Any = None,
    axes: Any = None,
    norm: Any = None,
    overwrite_x: bool = False,
    workers: Any = None,
    orthogonalize: Any = None,
) -> Array:
    """`dst` along several axes."""
    return _transform("dst", x, type, s, axes, norm, workers, orthogonalize)


@or_scipy
def idstn(
    x: Any,
    type: int = 2,
    s: Any = None,
    axes: Any = None,
    norm: Any = None,
    overwrite_x: bool = False,
    workers: Any = None,
    orthogonalize: Any = None,
) -> Array:
    """`idst` along several axes."""
    return _transform("idst", x, type, s, axes, norm, workers, orthogonalize)
