"""Cutting a signal into windowed segments, and transforming each."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

import garray as ga
from garray.scipy._arguments import DOUBLE, constant, integer, number, on_host, result_dtype
from garray.scipy._host import accept, scipy_function
from garray.scipy._stencils import cast

Array = ga.garray
_COSINES = {"boxcar": (1,), "hann": (0.5, -0.5), "hamming": (0.54, -0.46), "blackman": (0.42, -0.5, 0.08)}


def is_named(window: Any) -> bool:
    return isinstance(window, str | tuple)


def named_window(window: Any, n: int) -> NDArray[Any]:
    """A periodic window. Those that are some function's default need no SciPy."""
    name, *shape = window if isinstance(window, tuple) else (window,)
    name, phase = str(name).removesuffix("_periodic"), np.arange(n) / n
    if n > 1 and name in _COSINES and not shape:
        return np.sum([c * np.cos(2 * np.pi * k * phase) for k, c in enumerate(_COSINES[name])], 0)
    if n > 1 and name == "tukey" and len(shape) == 1 and 0 < number(shape[0]) < 1:
        return 0.5 - 0.5 * np.cos(np.pi * np.minimum(np.minimum(phase, 1 - phase) * 2 / number(shape[0]), 1))
    return scipy_function("scipy.signal.get_window", "that window")(window, n)


def window_of(window: Any, nperseg: Any, longest: float) -> NDArray[Any]:
    length = None if nperseg is None else int(nperseg)
    if is_named(window):
        length = 256 if length is None else length
        accept(0 < length <= longest, "segments longer than the signal")
        return named_window(window, length)
    values = on_host(window, DOUBLE)
    accept(values.ndim == 1 and 0 < len(values) <= longest and length in (None, len(values)), "that window")
    return values


def axis_values(values: NDArray[Any], beside: Array) -> Array:
    """Frequencies or times."""
    return ga.asarray(values, result_dtype(DOUBLE, beside))


def detrended(x: Array, how: Any) -> Array:
    """Lines along the last axis, less their mean or their straight line."""
    if how is False or how is None:
        return x
    accept(how in ("constant", "c", "linear", "l"), "that detrend")
    x, n = x - x.mean(-1, keepdims=True), x.shape[-1]
    if how.startswith("c") or n == 1:
        return x
    ramp = np.arange(n) - (n - 1) / 2
    unit = constant(ramp / np.linalg.norm(ramp), np.finfo(x.dtype).dtype)
    return x - (x * unit).sum(-1, keepdims=True) * unit


class Segments:
    """How signals along the last axis are cut and scaled."""

    def __init__(
        self,
        x: Array,
        fs: Any,
        window: NDArray[Any],
        noverlap: Any,
        nfft: Any,
        onesided: bool,
        scaling: str,
        share: int = 2,
    ) -> None:
        """Unless `noverlap` says otherwise, one part in `share` of a segment overlaps the next."""
        self.window, self.length, self.fs, self.onesided = window, len(window), number(fs), bool(onesided)
        self.step = self.length - (self.length // share if noverlap is None else int(noverlap))
        self.nfft = self.length if nfft is None else integer(nfft)
        accept(self.step > 0 and self.nfft >= self.length, "that noverlap or nfft")
        accept(scaling in ("density", "spectrum") and self.fs > 0 and window.sum(), "that scaling")
        self.gain = np.sqrt(self.fs * (window**2).sum()) if scaling == "density" else abs(window.sum())
        self.real = np.finfo(result_dtype(np.result_type(x.dtype, np.complex64), x)).dtype
        self.frequencies = axis_values((np.fft.rfftfreq if onesided else np.fft.fftfreq)(self.nfft, 1 / self.fs), x)

    def spectra(self, x: Array, detrend: Any) -> Array:
        """With the segments on the last axis but one, and the frequencies on the last."""
        views = ga.lib.stride_tricks.sliding_window_view(x, self.length, -1)[..., :: self.step, :]
        views = cast(views, np.result_type(self.real, np.complex64) if x.dtype.kind == "c" else self.real)
        tapered = detrended(views, detrend) * constant(self.window / self.gain, self.real)
        return (ga.fft.rfft if self.onesided else ga.fft.fft)(tapered, self.nfft)

    def folded(self, power: Array) -> Array:
        """With the power of the negative frequencies, if those were left out."""
        k = np.arange(power.shape[-1])
        return power * constant(1 + ((k > 0) & (2 * k < self.nfft)), self.real) if self.onesided else power


def power_of(z: Array) -> Array:
    return z.real * z.real + z.imag * z.imag
