"""`garray.scipy.signal`."""

import numpy as np
import pytest
from scipy import signal

from garray_conformance.suite.scipy.compare import same, sample

MODES = ["full", "same", "valid"]
RATIOS = {
    "low_pass": signal.butter(4, 0.2),
    "band_pass": signal.cheby1(2, 1, [0.2, 0.4], "band"),
    "integrator": ([2.0], [2, -2]),
    "complex": ([1j, 2], [1, 0.5j]),
    "short": ([1.0, -0.9], [2]),
    "long": (signal.firwin(31, 0.3), [1]),
}
SECTIONS = signal.ellip(5, 1, 40, 0.15, output="sos")


@pytest.mark.parametrize("method", ["auto", "direct", "fft"])
@pytest.mark.parametrize("mode", MODES)
def test_convolve_and_correlate(mode, method):
    def program(m, x, k):
        pairs = [(x[0], k[0, :4]), (k[1, :4], x[2, ::-1]), (x, k), (k.T, x.T), (x[0, 0], k[0, 0])]
        return [f(a, b, mode, method) for f in (m.convolve, m.correlate) for a, b in pairs]

    same("signal", program, sample((7, 30)), sample((5, 6), seed=1))


@pytest.mark.parametrize("dtype", ["int16", "float64", "complex64"])
def test_convolution_of_other_dtypes(dtype):
    def program(m, x, k):
        return m.correlate(x, k), m.convolve(x.ravel(), x.ravel()), m.correlate2d(x, k, "same"), m.fftconvolve(x, k)

    same("signal", program, sample((9, 60), dtype), sample((5, 6), dtype, seed=1))


@pytest.mark.parametrize("boundary", ["fill", "wrap", "symm"])
@pytest.mark.parametrize("mode", MODES)
def test_in_two_dimensions(mode, boundary):
    def program(m, x, k):
        pairs = [(x, k), (x, k[:2, :3]), (k, x)]
        return [f(a, b, mode, boundary, 2) for f in (m.convolve2d, m.correlate2d) for a, b in pairs]

    same("signal", program, sample((7, 30)), sample((5, 6), seed=1))


@pytest.mark.parametrize("mode", MODES)
def test_fftconvolve_over_some_axes(mode):
    def program(m, x, k):
        return m.fftconvolve(x, k[:1], mode), m.fftconvolve(x[:5], k, mode, axes=1), m.fftconvolve(x[:0], k, mode)

    same("signal", program, sample((7, 30)), sample((5, 6), seed=1))


@pytest.mark.parametrize("n", [5, 128, 1000])
@pytest.mark.parametrize("name", RATIOS)
def test_lfilter(name, n):
    b, a = RATIOS[name]

    def program(m, x, zi):
        return m.lfilter(b, a, x[0]), m.lfilter(b, a, x, zi=zi), m.lfilter(b, a, x.T, 0, zi[:1].T)

    same("signal", program, sample((3, n), float), sample((3, max(len(b), len(a)) - 1), float), eps=1024)


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
def test_sosfilt(dtype):
    def program(m, sos, x, zi):
        return m.sosfilt(sos, x), m.sosfilt(sos, x[:, ::-1], 1, zi), m.sosfilt(sos, x[:0], 1)

    same("signal", program, SECTIONS, sample((2, 700, 3), dtype), sample((3, 2, 2, 3), float), eps=1024)


def test_single_precision_filter_gives_single_precision():
    same("signal", lambda m, sos, x: m.sosfilt(sos, x), SECTIONS.astype(np.float32), sample(300), eps=256)


@pytest.mark.parametrize("padtype", ["odd", "even", "constant", None])
def test_forwards_and_backwards(padtype):
    def program(m, x):
        ratios = [m.filtfilt(*RATIOS[name], x, padtype=padtype) for name in ("low_pass", "long")]
        return *ratios, m.sosfiltfilt(SECTIONS, x.T, 0, padtype)

    same("signal", program, sample((2, 300), float), eps=1024)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fs": 8, "window": "hamming", "nperseg": 15, "noverlap": 4, "nfft": 21, "scaling": "psd"},
        {"window": np.kaiser(32, 4), "nperseg": 32, "noverlap": 24},
    ],
    ids=["default", "odd", "array"],
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_stft_and_its_inverse(dtype, options):
    def program(m, x):
        f, t, z = m.stft(x, **options)
        down = m.stft(x.T, axis=0, boundary="odd", padded=False, detrend="linear", **options)
        return f, t, z, down, m.istft(z, **options), m.istft(z.T, time_axis=0, freq_axis=1, **options), m.stft(x[:0])

    same("signal", program, sample((2, 700), dtype))


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64", "complex64"])
def test_power(dtype):
    sides = {"return_onesided": dtype != "complex64"}

    def program(m, x):
        return (
            m.welch(x),
            m.welch(x.T, 3, "blackman", 33, 5, 40, "linear", scaling="spectrum", axis=0, average="median"),
            m.periodogram(x[0], nfft=500),
            m.spectrogram(x, **sides),
            m.spectrogram(x[1], 2, nperseg=50, mode="magnitude", detrend=False, **sides),
            m.welch(x[:0]),
        )

    same("signal", program, sample((2, 700), dtype), eps=32 if dtype != "int16" else 64)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("num", [1, 7, 12, 20, 33])
def test_resample(num, dtype):
    def program(m, x, t):
        return m.resample(x, num), m.resample(x.T[:, 1:], num, t, 1, "hann"), m.hilbert(x.real, num, 0)

    same("signal", program, sample((20, 3), dtype), np.arange(19, dtype=np.finfo(dtype).dtype) / 4)
