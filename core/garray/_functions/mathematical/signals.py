"""Convolution, correlation and windows."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.coercion import as_arrays, asnumpy
from garray._array.copies import copy_as
from garray._array.dtypes import DType, default_float, inexact, promote
from garray._array.elementwise import Elementwise
from garray._array.folds import fold
from garray._array.instructions import emit, recipe_for
from garray._array.routines import call_routine
from garray._array.views import contiguous, reshaped
from garray._functions.arguments import cast, operand
from garray._functions.creation.arrays import ones
from garray._functions.creation.ranges import arange
from garray._functions.folding import accumulator
from garray._functions.mathematical.complex_numbers import conjugate
from garray._functions.mathematical.elementary import cos, sqrt
from garray._functions.ufuncs.ufunc import in_single
from garray._plan.form import Shape
from garray._record.layout import Layout, new_layout
from garray._record.program import INT64, Program, Value
from garray._record.recipes import Recipe, Sizes

__all__ = ["convolve", "correlate", "i0", "bartlett", "blackman", "hamming", "hanning", "kaiser"]

_MODES = ("valid", "same", "full")
_FEW_TAPS = 8
_FEW_RESULTS = 64
"""With no more of either, a sum that fuses does as well as a device's routine."""


def _slid(x: garray, taps: garray, mode: Any, late: bool = False) -> garray:
    """The sum of products at each shift of `taps` along `x`, which is no shorter. The products are never stored."""
    if not isinstance(mode, str) and 0 <= operator.index(mode) < len(_MODES):
        mode = _MODES[mode]
    if mode not in _MODES:
        raise ValueError(f"mode must be one of 'valid', 'same', or 'full' (got {mode!r})")
    tape, dtype, n, m = x._storage.tape, promote(x.dtype, taps.dtype), len(x), len(taps)
    loop = accumulator(dtype) if dtype.kind == "f" else dtype
    before = {"valid": 0, "same": (m - late) // 2, "full": m - 1}[mode]
    shape = ({"valid": n - m + 1, "same": n, "full": n + m - 1}[mode], m)
    if m > _FEW_TAPS and shape[0] > _FEW_RESULTS and loop.kind in "fc" and tape.device.has_routine("convolve", loop):
        if late and mode == "same":
            return copy_as(_slid(x[::-1], taps[::-1], mode)[::-1])
        inputs = [contiguous(cast(sequence, loop)) for sequence in (x, taps[::-1])]
        return cast(call_routine("convolve", inputs, ((shape[:1], loop),), mode)[0], dtype)
    x, taps = contiguous(x), cast(taps, loop)
    if mode == "valid":
        return cast(fold("sum", x._view(shape, (1, 1), writeable=False) * taps, 1), dtype)
    recipe = recipe_for(tape, _overhanging, Sizes(shape), x.dtype, taps._layout)
    return cast(fold("sum", emit(tape, recipe, [x, taps], (before, n)), 1), dtype)


def _overhanging(shape: Shape, dtype: DType, taps: Layout) -> Recipe:
    """The products at each shift. Beyond the ends they are zero, even of an infinite tap."""
    program = Program("products", shape)
    before, n = program.scalar(INT64), program.scalar(INT64)
    place = program.counter((1, 1)) - before
    within = (place >= 0) & (place < n)
    x, tap = program.gather(dtype, (1, 1), -before, within).astype(taps.dtype), program.load(taps)
    return program.store(within.where(x * tap, 0), new_layout(shape, taps.dtype))


def _sequences(a: Any, v: Any) -> list[garray]:
    arrays = as_arrays(a, v)
    if any(x.ndim > 1 or not x.size for x in arrays):
        raise ValueError("both sequences must be one-dimensional and not empty")
    return [reshaped(x, (x.size,)) for x in arrays]


def convolve(a: Any, v: Any, mode: str = "full") -> garray:
    """The linear convolution of two sequences."""
    short, long = sorted(_sequences(a, v), key=len)
    return _slid(long, short[::-1], mode)


def correlate(a: Any, v: Any, mode: str = "valid") -> garray:
    """The cross-correlation of two sequences."""
    x, taps = _sequences(a, v)
    taps = conjugate(taps) if taps.dtype.kind == "c" else taps
    return _slid(x, taps, mode) if len(x) >= len(taps) else _slid(taps[::-1], x[::-1], mode, late=True)


def _i0(x: Value) -> Value:
    """The power series, or where that would be long, the asymptotic one. Neither has a negative term."""
    boundary, near_terms, far_terms = (20, 35, 24) if x.dtype == np.float64 else (9, 16, 9)
    x = x.apply("absolute")
    quarter, inverse = x * x * 0.25, 0.125 / x
    near = far = x.program.constant(1, x.dtype)
    for k in range(near_terms, 0, -1):
        near = near * quarter * k**-2 + 1
    for k in range(far_terms, 0, -1):
        far = far * inverse * ((2 * k - 1) ** 2 / k) + 1
    root = (x * 0.5).apply("exp")  # exp(x) overflows before the result does
    return (x < boundary).where(near, root * (far / (x * math.tau).apply("sqrt")) * root)


_I0 = Elementwise("i0", in_single(_i0), lambda kinds, _: [inexact(promote(*kinds))])


def i0(x: Any) -> garray:
    """The modified Bessel function of the first kind and order zero."""
    x = operand(x)
    if x.dtype.kind == "c":
        raise TypeError("i0 not supported for complex values")
    return _I0(x)


def _window(M: int, shape: Callable[[garray], garray]) -> garray:
    """`shape` at `M` even steps from -1 to 1."""
    M = asnumpy(M).item()  # an unsigned one could not be negated
    if M <= 1:
        return ones(int(M == 1))
    return shape(cast(arange(1 - M, M, 2), default_float()) / (M - 1))


def bartlett(M: int) -> garray:
    """The triangular window of `M` points."""
    return _window(M, lambda t: 1 - abs(t))


def blackman(M: int) -> garray:
    """The Blackman window of `M` points."""
    return _window(M, lambda t: 0.42 + 0.5 * cos(math.pi * t) + 0.08 * cos(math.tau * t))


def hamming(M: int) -> garray:
    """The Hamming window of `M` points."""
    return _window(M, lambda t: 0.54 + 0.46 * cos(math.pi * t))


def hanning(M: int) -> garray:
    """The Hann window of `M` points."""
    return _window(M, lambda t: 0.5 + 0.5 * cos(math.pi * t))


def kaiser(M: int, beta: float) -> garray:
    """The Kaiser window of `M` points."""
    beta = float(beta)
    return _window(M, lambda t: i0(beta * sqrt((1 - t) * (1 + t))) / i0(beta))
