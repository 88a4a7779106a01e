"""Spectra of segments, their inverse, and what else is done with a whole signal's FFT."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import garray as ga
from garray.scipy._arguments import DOUBLE, array, axes_of, axis_of, constant, floating, integer, on_host, result_dtype
from garray.scipy._host import accept, or_scipy
from garray.scipy._margins import extended
from garray.scipy._stencils import cast
from garray.scipy.signal._recursion import continued
from garray.scipy.signal._segments import Segments, axis_values, is_named, named_window, power_of, window_of

__all__ = ["stft", "istft", "spectrogram", "welch", "periodogram", "resample", "hilbert"]

Array = ga.garray


def _lines(x: Any, axis: int) -> tuple[Array, int]:
    signal = array(x)
    axis = axis_of(axis, signal.ndim)
    return ga.moveaxis(signal, axis, -1), axis


def _nothing(x: Any, count: int) -> tuple[Array, ...]:
    return tuple(ga.empty(array(x).shape, result_dtype(DOUBLE, x)) for _ in range(count))


@or_scipy
def stft(
    x: Any,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: Any = 256,
    noverlap: Any = None,
    nfft: Any = None,
    detrend: Any = False,
    return_onesided: bool = True,
    boundary: Any = "zeros",
    padded: bool = True,
    axis: int = -1,
    scaling: str = "spectrum",
) -> tuple[Array, ...]:
    """The frequencies, the times, and the transform of each segment."""
    lines, axis = _lines(x, axis)
    accept(scaling in ("spectrum", "psd"), "that scaling")
    accept(lines.dtype.kind != "c" or not return_onesided, "one side of complex data")
    if not lines.size:
        return _nothing(x, 3)
    taper = window_of(window, nperseg, lines.shape[-1])
    cuts = Segments(lines, fs, taper, noverlap, nfft, return_onesided, scaling.replace("psd", "density"))
    lines = continued(lines, cuts.length // 2, boundary)
    if padded:
        spare = (cuts.length - lines.shape[-1]) % cuts.step % cuts.length
        lines = extended(lines, [(0, 0)] * (lines.ndim - 1) + [(0, spare)], "constant")
    spectra = cuts.spectra(lines, detrend)
    times = (np.arange(spectra.shape[-2]) * cuts.step + (boundary is None) * cuts.length / 2) / cuts.fs
    return cuts.frequencies, axis_values(times, lines), ga.moveaxis(spectra, -1, axis)


@or_scipy
def spectrogram(
    x: Any,
    fs: float = 1.0,
    window: Any = ("tukey_periodic", 0.25),
    nperseg: Any = None,
    noverlap: Any = None,
    nfft: Any = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    mode: str = "psd",
) -> tuple[Array, ...]:
    """The frequencies, the times, and the power, or another measure, of each segment."""
    lines, axis = _lines(x, axis)
    accept(mode in ("psd", "complex", "magnitude", "angle"), "that mode")
    accept(lines.dtype.kind != "c" or not return_onesided, "one side of complex data")
    taper = window_of(window, nperseg, lines.shape[-1])
    if not lines.size:
        return _nothing(x, 3)
    cuts = Segments(lines, fs, taper, noverlap, nfft, return_onesided, scaling, share=8)
    z = cuts.spectra(lines, detrend)
    z = (
        cuts.folded(power_of(z))
        if mode == "psd"
        else z
        if mode == "complex"
        else ga.angle(z)
        if mode == "angle"
        else abs(z)
    )
    times = (np.arange(z.shape[-2]) * cuts.step + cuts.length / 2) / cuts.fs
    return cuts.frequencies, axis_values(times, lines), ga.moveaxis(z, -1, axis)


@or_scipy
def welch(
    x: Any,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: Any = None,
    noverlap: Any = None,
    nfft: Any = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
) -> tuple[Array, ...]:
    """The frequencies, and the power at each, averaged over segments."""
    lines, axis = _lines(x, axis)
    accept(average in ("mean", "median"), "that average")
    if not lines.size:
        return _nothing(x, 2)
    taper = window_of(window, nperseg, lines.shape[-1])
    cuts = Segments(lines, fs, taper, noverlap, nfft, return_onesided and lines.dtype.kind != "c", scaling)
    power = power_of(cuts.spectra(lines, detrend))
    if average == "mean":
        return cuts.frequencies, ga.moveaxis(cuts.folded(power.mean(-2)), -1, axis)
    # The median of exponential variates is below their mean (Allen and others, FINDCHIRP, 2012, appendix B).
    bias = sum((-1) ** (k + 1) / k for k in range(1, (power.shape[-2] - 1) // 2 * 2 + 2))
    return cuts.frequencies, ga.moveaxis(cuts.folded(ga.median(power, -2) / bias), -1, axis)


@or_scipy
def periodogram(
    x: Any,
    fs: float = 1.0,
    window: Any = "boxcar",
    nfft: Any = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
) -> tuple[Array, ...]:
    """`welch` with one segment."""
    lines, axis = _lines(x, axis)
    lines = lines[..., : None if nfft is None else integer(nfft)]
    taper = "boxcar" if window is None else window
    return welch.__wrapped__(  # type: ignore[attr-defined]
        ga.moveaxis(lines, -1, axis), fs, taper, lines.shape[-1], 0, nfft, detrend, return_onesided, scaling, axis
    )


def _overlap_added(xp: Any, segments: Any, step: int) -> Any:
    *batch, count, length = segments.shape
    parts = -(-length // step)
    total = xp.zeros((*batch, count + parts - 1, step), segments.dtype)
    for k in reversed(range(parts)):
        part = segments[..., k * step : (k + 1) * step]
        total[..., k : k + count, : part.shape[-1]] += part
    return total.reshape(*batch, -1)[..., : length + (count - 1) * step]


@or_scipy
def istft(
    Zxx: Any,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: Any = None,
    noverlap: Any = None,
    nfft: Any = None,
    input_onesided: bool = True,
    boundary: bool = True,
    time_axis: int = -1,
    freq_axis: int = -2,
    scaling: str = "spectrum",
) -> tuple[Array, Array]:
    """The times, and the signal whose `stft` is nearest to `Zxx`."""
    z = floating(array(Zxx))
    times, frequencies = axes_of((time_axis, freq_axis), z.ndim)
    accept(z.size and scaling in ("spectrum", "psd"), "an empty array, or that scaling")
    accept(z.ndim == 2 or (time_axis, freq_axis) == (-1, -2) or times != z.ndim - 1 or time_axis >= 0, "those axes")
    implied = 2 * (z.shape[frequencies] - 1) if input_onesided else z.shape[frequencies]
    taper = window_of(window, implied if nperseg is None else nperseg, math.inf)
    if nfft is None:
        nfft = len(taper) if input_onesided and len(taper) == implied + 1 else implied
    cuts = Segments(z, fs, taper, noverlap, nfft, input_onesided, scaling.replace("psd", "density"))
    inverse = ga.fft.irfft if input_onesided else ga.fft.ifft
    segments = inverse(ga.moveaxis(z, (times, frequencies), (-2, -1)), cuts.nfft)[..., : cuts.length]
    kept = slice(cuts.length // 2, -(cuts.length // 2)) if boundary else slice(None)
    squares = ga.broadcast_to(constant(taper**2, cuts.real), segments.shape[-2:])
    weight = _overlap_added(ga, squares, cuts.step)[kept]
    accept((weight > 1e-10).all(), "windows that leave gaps")
    x = _overlap_added(ga, segments * constant(taper * cuts.gain, cuts.real), cuts.step)[..., kept] / weight
    x = ga.moveaxis(x, -1, times - (frequencies < times))
    return cast(ga.arange(len(x)), result_dtype(DOUBLE, z)) / cuts.fs, x


@or_scipy
def resample(x: Any, num: int, t: Any = None, axis: int = 0, window: Any = None, domain: str = "time") -> Any:
    """`num` samples of the same periodic signal, by cutting or padding its spectrum."""
    lines, axis = _lines(x, axis)
    lines, n, num = floating(lines), lines.shape[-1], integer(num)
    accept(n and num > 0 and domain in ("time", "freq") and not callable(window), "those arguments")
    real, shared = np.finfo(lines.dtype).dtype, min(n, num)
    gains = np.full(n, num / n)
    if window is not None:
        given = hasattr(window, "shape")
        accept(is_named(window) or (given and window.shape == (n,)), "that window")
        gains *= on_host(window, DOUBLE) if given else np.fft.fftshift(named_window(window, n))
    half, split = shared // 2, shared % 2 == 0 and num != n
    if domain == "time" and lines.dtype.kind == "f":
        gains = (gains + np.roll(gains[::-1], 1))[: half + 1] / 2
        gains[half] *= (2 if num < n else 0.5) if split else 1
        y = ga.fft.irfft(ga.fft.rfft(lines)[..., : half + 1] * constant(gains, real), num)
    else:
        if window is not None:  # SciPy's window is an operand here
            real = np.finfo(result_dtype(np.result_type(real, getattr(window, "dtype", DOUBLE)), lines, window)).dtype
        spectrum = (ga.fft.fft(lines) if domain == "time" else lines) * constant(gains, real)
        kept = ga.zeros((*lines.shape[:-1], num), spectrum.dtype)
        kept[..., : half + 1], kept[..., num - (shared - 1) // 2 :] = (
            spectrum[..., : half + 1],
            spectrum[..., n - (shared - 1) // 2 :],
        )
        if split and num < n:
            kept[..., half] += spectrum[..., -half]
        elif split:
            kept[..., half] = kept[..., -half] = spectrum[..., half] / 2
        y = ga.fft.ifft(kept)
    y = ga.moveaxis(y, -1, axis)
    if t is None:
        return y
    first, second = on_host(t[:2], DOUBLE)
    return y, ga.asarray(first + (second - first) * (n / num) * np.arange(num), result_dtype(DOUBLE, x, t))


@or_scipy
def hilbert(x: Any, N: Any = None, axis: int = -1) -> Array:
    """The analytic signal, whose imaginary part is the Hilbert transform."""
    lines, axis = _lines(array(x, "biuf"), axis)
    n = lines.shape[-1] if N is None else integer(N)
    accept(n > 0, "no points")
    spectrum = ga.fft.rfft(floating(lines), n)
    spectrum[..., 1 : (n + 1) // 2] *= 2
    return ga.moveaxis(ga.fft.ifft(spectrum, n), -1, axis)
