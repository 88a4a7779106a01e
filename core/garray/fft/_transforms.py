"""The transforms, each a series of one-dimensional routines, and their frequencies."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from garray._array.array import garray
from garray._array.coercion import asarray, asnumpy, tape_among, tape_of
from garray._array.copies import copy_as
from garray._array.dtypes import DType, as_dtype, inexact
from garray._array.elementwise import Elementwise
from garray._array.instructions import counter
from garray._array.routines import along_rows, call_routine, has_routine
from garray._array.transfer import through_host
from garray._array.views import reshaped
from garray._functions.arguments import operand
from garray._functions.conventions import as_integers, ordered_like
from garray._functions.creation.arrays import zeros
from garray._functions.linear_algebra.products import conjugated, deliver
from garray._functions.manipulation.repeating import roll
from garray._functions.manipulation.reshaping import moveaxis
from garray._functions.mathematical.arithmetic import where
from garray._plan.form import Shape
from garray._record.program import Value
from garray._runtime.devices import Device

_Ints = Sequence[int] | None
_Out = garray | None
_Steps = list[tuple[str, int, int]]
"""One-dimensional transforms, each as its routine, its length and its axis."""
_FEWEST_COLUMNS, _FEWEST_TERMS = 16, 2**11


def fft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: _Out = None) -> garray:
    """The transform along an axis, cut or padded to `n` points."""
    return _transform(a, _lengths(n), (axis,), norm, out, "c2c", inverse=False)


def ifft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: _Out = None) -> garray:
    """The inverse of `fft`."""
    return _transform(a, _lengths(n), (axis,), norm, out, "c2c", inverse=True)


def rfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: _Out = None) -> garray:
    """The `n // 2 + 1` terms of the transform of real data that the rest mirror."""
    return _transform(a, _lengths(n), (axis,), norm, out, "r2c", inverse=False)


def irfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: _Out = None) -> garray:
    """The inverse of `rfft`, with `n` points."""
    return _transform(a, _lengths(n), (axis,), norm, out, "c2r", inverse=True)


def hfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: _Out = None) -> garray:
    """The real transform, of `n` points, of half of a signal with Hermitian symmetry."""
    return _transform(conjugated(operand(a, out)), _lengths(n), (axis,), norm, out, "c2r", inverse=False)


def ihfft(a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: _Out = None) -> garray:
    """The inverse of `hfft`."""
    return deliver("ihfft", conjugated(_transform(a, _lengths(n), (axis,), norm, None, "r2c", inverse=True)), out)


def fftn(a: Any, s: _Ints = None, axes: _Ints = None, norm: str | None = None, out: _Out = None) -> garray:
    """The transform over several axes, by default all, cut or padded to the lengths `s`."""
    return _transform(a, s, axes, norm, out, "c2c", inverse=False)


def ifftn(a: Any, s: _Ints = None, axes: _Ints = None, norm: str | None = None, out: _Out = None) -> garray:
    """The inverse of `fftn`."""
    return _transform(a, s, axes, norm, out, "c2c", inverse=True)


def rfftn(a: Any, s: _Ints = None, axes: _Ints = None, norm: str | None = None, out: _Out = None) -> garray:
    """`fftn` of real data, halved along the last of the axes."""
    return _transform(a, s, axes, norm, out, "r2c", inverse=False)


def irfftn(a: Any, s: _Ints = None, axes: _Ints = None, norm: str | None = None, out: _Out = None) -> garray:
    """The inverse of `rfftn`, with the lengths `s`."""
    return _transform(a, s, axes, norm, out, "c2r", inverse=True)


def fft2(a: Any, s: _Ints = None, axes: _Ints = (-2, -1), norm: str | None = None, out: _Out = None) -> garray:
    """`fftn` over the last two axes."""
    return fftn(a, s, axes, norm, out)


def ifft2(a: Any, s: _Ints = None, axes: _Ints = (-2, -1), norm: str | None = None, out: _Out = None) -> garray:
    """The inverse of `fft2`."""
    return ifftn(a, s, axes, norm, out)


def rfft2(a: Any, s: _Ints = None, axes: _Ints = (-2, -1), norm: str | None = None, out: _Out = None) -> garray:
    """`rfftn` over the last two axes."""
    return rfftn(a, s, axes, norm, out)


def irfft2(a: Any, s: _Ints = None, axes: _Ints = (-2, -1), norm: str | None = None, out: _Out = None) -> garray:
    """The inverse of `rfft2`."""
    return irfftn(a, s, axes, norm, out)


def fftfreq(n: int, d: Any = 1.0, device: str | Device | None = None, *, dtype: DTypeLike | None = None) -> garray:
    """The frequency of each term of `fft`, for `n` samples a distance `d` apart."""
    k = _terms(n, n, d, device)
    return _frequencies(where(k < (n + 1) // 2, k, k - n), n, d, dtype)


def rfftfreq(n: int, d: Any = 1.0, device: str | Device | None = None, *, dtype: DTypeLike | None = None) -> garray:
    """The frequency of each term of `rfft`, for `n` samples a distance `d` apart."""
    return _frequencies(_terms(n, n // 2 + 1, d, device), n, d, dtype)


def fftshift(x: Any, axes: int | _Ints = None) -> garray:
    """Move the term of zero frequency to the centre."""
    return _shifted(asarray(x), axes, 1)


def ifftshift(x: Any, axes: int | _Ints = None) -> garray:
    """The inverse of `fftshift`."""
    return _shifted(asarray(x), axes, -1)


def _lengths(n: int | None) -> _Ints:
    if n is not None and operator.index(n) < 1:
        raise ValueError(f"Invalid number of FFT data points ({n}) specified.")
    return None if n is None else (n,)


def _transform(a: Any, s: _Ints, axes: _Ints, norm: str | None, out: _Out, kind: str, inverse: bool) -> garray:
    """`kind` is the routine for the last of the axes. `inverse` sets the scale, and the sign of a "c2c"."""
    x = given = operand(a, out)
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError(f'Invalid norm value {norm}; should be "backward", "ortho" or "forward".')
    if kind == "r2c" and x.dtype.kind == "c":
        raise TypeError(f"a transform of real data cannot take {x.dtype}; use fft, or the real part")
    steps, dtype, points = _planned(x.shape, x.dtype, _listed(s), _listed(axes), kind)
    if not steps:
        return deliver("fft", x, out)
    x = x if x.dtype is dtype else copy_as(x, dtype)
    if not x.size or has_routine(f"fft.{kind}", x):
        for routine, n, axis in steps:
            x = _along_axis(x, routine, n, axis, inverse)
    else:
        x = through_host("fft", lambda host: _on_host(host, steps, inverse), x, options=(steps, inverse))
    if norm == "ortho":
        x = _scaled(x, points**-0.5)
    elif inverse != (norm == "forward"):
        x = _scaled(x, 1 / points)
    if given.dtype.char == "e" and [routine for routine, _, _ in steps] == ["c2r"] and out is None:
        x = copy_as(x, given.dtype)
    if out is None and given._layout.c_contiguous and x._layout.c_contiguous:
        return x
    return deliver("fft", ordered_like(given, x) if out is None else x, out)


def _listed(values: _Ints) -> tuple[int, ...] | None:
    return None if values is None else tuple(map(operator.index, values))


@functools.lru_cache(maxsize=256)
def _planned(shape: Shape, dtype: DType, s: _Ints, axes: _Ints, kind: str) -> tuple[_Steps, DType, int]:
    """The steps, the dtype that the first takes, and the number of points."""
    steps = _steps(shape, s, axes, kind)
    taken = np.result_type(inexact(dtype), np.float32 if kind == "r2c" else np.complex64)
    return steps, taken, math.prod(n for _, n, _ in steps)


def _scale_parts(x: Value, factor: Value) -> Value:
    """A complex product would spread an infinity in one part to the other as NaN."""
    if x.dtype.kind == "f":
        return x * factor
    return (x.apply("real") * factor).apply("complex", x.apply("imag") * factor)


_scaled = Elementwise("fft scale", _scale_parts, lambda kinds, _: [np.dtype(kinds[0]), np.finfo(kinds[0]).dtype])


def _steps(shape: Shape, s: _Ints, axes: _Ints, kind: str) -> _Steps:
    if axes is None:
        axes = range(-(len(shape) if s is None else len(s)), 0)
    axes = [normalize_axis_index(axis, len(shape)) for axis in axes]
    if s is not None and len(s) != len(axes):
        raise ValueError("Shape and axes have different lengths.")
    if not axes and kind != "c2c":
        raise IndexError("a transform to or from real data needs at least one axis")
    lengths = [shape[axis] if s is None or s[i] == -1 else operator.index(s[i]) for i, axis in enumerate(axes)]
    if kind == "c2r" and s is None:
        lengths[-1] = 2 * (lengths[-1] - 1)
    for n in lengths:
        _lengths(n)
    steps = [(kind if i == len(axes) - 1 else "c2c", n, axis) for i, (n, axis) in enumerate(zip(lengths, axes))]
    return steps if kind == "c2r" else steps[::-1]


def _along_axis(x: garray, routine: str, n: int, axis: int, inverse: bool) -> garray:
    """One unscaled transform."""
    taken, given = n // 2 + 1 if routine == "c2r" else n, n // 2 + 1 if routine == "r2c" else n
    dtype = _RESULTS[x.dtype.char, routine == "c2r"]
    last = axis == x.ndim - 1
    if not last and routine == "c2c" and x.shape[axis] == n and _suits_columns(x, axis):
        columns = reshaped(x, (math.prod(x.shape[:axis]), n, math.prod(x.shape[axis + 1 :])))
        return reshaped(call_routine("fft.c2c", [columns], ((columns.shape, dtype),), inverse)[0], x.shape)
    x = x if last else moveaxis(x, axis, -1)
    if not x.size:
        return moveaxis(zeros((*x.shape[:-1], given), dtype, device=x.device), -1, axis)
    if x.shape[-1] > taken:
        x = x[..., :taken]
    elif x.shape[-1] < taken:
        padded = zeros((*x.shape[:-1], taken), x.dtype, device=x.device)
        padded[..., : x.shape[-1]] = x
        x = padded
    x = along_rows(f"fft.{routine}", x, given, dtype, *((inverse,) if routine == "c2c" else ()))
    return x if last else moveaxis(x, -1, axis)


def _suits_columns(x: garray, axis: int) -> bool:
    """Whether to transform the axis where it lies. Small matrices are better transposed, and done as one batch."""
    n, inner = x.shape[axis], math.prod(x.shape[axis + 1 :])
    is_large = n > 1 and inner >= _FEWEST_COLUMNS and (n * inner >= _FEWEST_TERMS or n * inner == x.size)
    return is_large and x.size > 0 and x._layout.c_contiguous and x._storage.tape.device.info.column_transforms


_RESULTS = {(code, real): np.dtype(code.lower() if real else code.upper()) for code in "fdFD" for real in (False, True)}


def _on_host(x: Any, steps: _Steps, inverse: bool) -> Any:
    """All the steps in one trip, unscaled."""
    for routine, n, axis in steps:
        backward = routine == "c2r" or (routine == "c2c" and inverse)
        functions: dict[str, Callable[..., Any]] = {"r2c": np.fft.rfft, "c2r": np.fft.irfft}
        function = functions.get(routine, np.fft.ifft if inverse else np.fft.fft)
        with np.errstate(all="ignore"):
            x = function(x, n, axis, "forward" if backward else "backward")
    return x


def _terms(n: int, count: int, d: Any, device: str | Device | None) -> garray:
    if asnumpy(n).dtype.kind not in "iu" or n < 0:
        raise ValueError(f"n should be an integer, and not negative, but it is {n!r}")
    return counter(tape_among([d]) if device is None else tape_of(device), (int(count),))


def _frequencies(k: garray, n: int, d: Any, dtype: DTypeLike | None) -> garray:
    return copy_as(k, as_dtype(dtype)) * (1.0 / (int(n) * (d if isinstance(d, garray) else float(d))))


def _shifted(x: garray, axes: int | _Ints, sign: int) -> garray:
    chosen = as_integers(range(x.ndim) if axes is None else axes)
    return roll(x, [sign * (x.shape[axis] // 2) for axis in chosen], chosen) if chosen else copy_as(x)
