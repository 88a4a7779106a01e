"""Convolution and correlation, by sliding windows or by the FFT."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import garray as ga
from garray.scipy._arguments import DOUBLE, SINGLE, array, axes_of, held, on_host, require_finite, result_dtype
from garray.scipy._core import DType
from garray.scipy._host import accept, or_scipy
from garray.scipy._margins import extended
from garray.scipy._stencils import MOST_UNROLLED, cast, shifted, sum_of_products

__all__ = ["convolve", "correlate", "convolve2d", "correlate2d", "fftconvolve"]

Array = ga.garray
_FFT_COST = 16
"""How many multiplications of the direct method take as long as one element does in one stage of the FFTs."""
_BOUNDARIES = {
    "fill": "constant",
    "pad": "constant",
    "wrap": "wrap",
    "circular": "wrap",
    "symm": "reflect",
    "symmetric": "reflect",
}


def _pair(in1: Any, in2: Any, kinds: str = "iufc") -> tuple[Array, Array, DType]:
    a, b = array(in1, kinds), array(in2, kinds)
    accept(a.ndim == b.ndim, "arrays of different ranks")
    return a, b, result_dtype(np.result_type(a.dtype, b.dtype), a, b)


def _kept(mode: str, first: Sequence[int], second: Sequence[int]) -> list[range]:
    """The part of the full convolution that a mode keeps."""
    accept(mode in ("full", "same", "valid"), "that mode")
    if mode == "valid":
        accept(all(np.greater_equal(first, second)) or all(np.less_equal(first, second)), "shapes that do not nest")
        return [range(min(n, m) - 1, max(n, m)) for n, m in zip(first, second)]
    return [
        range(n + m - 1) if mode == "full" else range((m - 1) // 2, (m - 1) // 2 + n) for n, m in zip(first, second)
    ]


def slid(
    x: Array, kernel: Array, kept: Sequence[range], dtype: DType, mode: str = "constant", fill: complex = 0
) -> Array:
    """Part of the convolution, as sums of products."""
    widths = [(m - 1 - part.start, part.stop - n) for n, m, part in zip(x.shape, kernel.shape, kept)]
    padded = extended(cast(x, dtype) if fill else x, [(max(a, 0), max(b, 0)) for a, b in widths], mode, fill)
    padded = padded[tuple([slice(max(-a, 0), b if b < 0 else None) for a, b in widths])]
    weights = cast(ga.flip(kernel), dtype)
    if weights.size > MOST_UNROLLED:
        return sum_of_products(padded, weights)
    terms = (cast(shifted(padded, weights.shape, at), dtype) * weights[(*at, ...)] for at in np.ndindex(weights.shape))
    return functools.reduce(ga.add, terms)


def _smooth_length(n: int) -> int:
    """The least number from `n` on whose only factors are 2, 3 and 5."""
    odd = (3**i * 5**j for i in range(8) for j in range(5))
    return min(k << (-(-n // k) - 1).bit_length() for k in odd)


def _by_fft(a: Array, b: Array, axes: Sequence[int], kept: Sequence[range], dtype: DType) -> Array:
    """A circular convolution that is just long enough not to wrap into the part that is kept."""
    a, b = cast(a, dtype), cast(b, dtype)
    if not axes:
        return (a * b)[tuple([slice(part.start, part.stop) for part in kept])]
    sizes = [_smooth_length(max(kept[k].stop, a.shape[k] + b.shape[k] - 1 - kept[k].start)) for k in axes]
    there, back = (ga.fft.fftn, ga.fft.ifftn) if dtype.kind == "c" else (ga.fft.rfftn, ga.fft.irfftn)
    whole = back(there(a, sizes, axes) * there(b, sizes, axes), sizes, axes)
    return whole[tuple([slice(part.start, part.stop) for part in kept])].copy("C")


def _convolved(a: Array, b: Array, dtype: DType, mode: str, method: str) -> Array:
    accept(method in ("auto", "direct", "fft"), "that method")
    accept(a.size and b.size and dtype != np.float16, "an empty array, or float16")
    if not a.ndim:
        return a * b
    kept, points = _kept(mode, a.shape, b.shape), math.prod(n + m - 1 for n, m in zip(a.shape, b.shape))
    long, short = (a, b) if a.size >= b.size else (b, a)
    # NaN reaches everywhere by the FFT, and SciPy chooses by other costs. Its sums meet other padding, too.
    require_finite(a, b)
    costly = math.prod(map(len, kept)) * short.size > _FFT_COST * points * math.log2(2 * points)
    if dtype.kind in "fc" and (method == "fft" or (method == "auto" and costly)):
        return _by_fft(a, b, range(a.ndim), kept, dtype)
    return slid(long, short, kept, dtype)


@or_scipy
def convolve(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> Array:
    """The convolution of two arrays of one rank."""
    return _convolved(*_pair(in1, in2), mode, method)


@or_scipy
def correlate(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> Array:
    """The cross-correlation of two arrays of one rank."""
    a, b, dtype = _pair(in1, in2)
    return _convolved(a, ga.flip(b).conj(), dtype, mode, method)


@or_scipy
def fftconvolve(in1: Any, in2: Any, mode: str = "full", axes: Any = None) -> Array:
    """`convolve` by the FFT, over some axes. The others broadcast."""
    a, b, _ = _pair(in1, in2, "biufc")
    if not a.ndim:
        return a * b
    if not a.size or not b.size:
        return ga.zeros(0, result_dtype(DOUBLE, a, b))
    chosen = axes_of(axes, a.ndim)
    accept(chosen, "no axes")
    chosen = tuple(k for k in chosen if 1 not in (a.shape[k], b.shape[k]))
    others = [k for k in range(a.ndim) if k not in chosen]
    accept(
        all(a.shape[k] == b.shape[k] or 1 in (a.shape[k], b.shape[k]) for k in others), "shapes that do not broadcast"
    )
    parts = dict(zip(chosen, _kept(mode, *([x.shape[k] for k in chosen] for x in (a, b)))))
    for k in others:
        whole = max(a.shape[k], b.shape[k])
        start, length = ((whole - a.shape[k]) // 2, a.shape[k]) if mode == "same" else (0, whole)
        parts[k] = range(start, start + length)
    floats = [np.result_type(x.dtype, SINGLE) if x.dtype.kind in "fc" else DOUBLE for x in (a, b)]
    dtype = result_dtype(np.result_type(*(floats if chosen else (a.dtype, b.dtype))), a, b)
    return _by_fft(a, b, chosen, [parts[k] for k in range(a.ndim)], dtype)


def _planar(in1: Any, in2: Any, mode: str, boundary: str, fillvalue: Any, correlation: bool) -> Array:
    a, b, dtype = _pair(in1, in2)
    fill = on_host(fillvalue)
    accept(a.ndim == 2 and a.size and b.size and dtype != np.float16, "arrays that are empty, not 2-d or float16")
    accept(boundary in _BOUNDARIES, "that boundary")
    accept(fill.size == 1 and (fill.dtype.kind != "c" or dtype.kind == "c"), "that fillvalue")
    accept(dtype.kind in "fc" or fill.astype(dtype) == fill, "a fillvalue that the dtype cannot hold")
    kept = _kept(mode, a.shape, b.shape)
    if correlation:
        accept(mode != "valid" or a.size >= b.size or dtype.kind != "c", "a larger, complex second array")
        b = ga.flip(b).conj()
        kept = [range(m // 2, m // 2 + n) for n, m in zip(a.shape, b.shape)] if mode == "same" else kept
    a, b = (b, a) if mode == "valid" and a.size < b.size else (a, b)
    edge = _BOUNDARIES[boundary]
    return slid(a, b, kept, held(dtype), edge, fill.item() if edge == "constant" else 0)


@or_scipy
def convolve2d(in1: Any, in2: Any, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0) -> Array:
    """The convolution of two matrices, with a choice of what lies beyond the first."""
    return _planar(in1, in2, mode, boundary, fillvalue, correlation=False)


@or_scipy
def correlate2d(in1: Any, in2: Any, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0) -> Array:
    """The cross-correlation of two matrices, with a choice of what lies beyond the first."""
    return _planar(in1, in2, mode, boundary, fillvalue, correlation=True)
