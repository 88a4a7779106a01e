"""`garray.fft`."""

import numpy as np
import pytest

import garray as ga
from garray_conformance.oracle import agree, require

pytestmark = pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")

REAL_INPUT = ("rfft", "ihfft", "rfft2", "rfftn")


def signal(name, shape, double=False):
    real, imag = np.random.default_rng(shape).standard_normal((2, *shape), np.float64 if double else np.float32)
    return real if name in REAL_INPUT else real + 1j * imag


def close(program, x):
    require(np.complex128 if x.dtype in (np.float64, np.complex128) else np.complex64)
    tolerance = 1e-12 if x.dtype in (np.float64, np.complex128) else 2e-5
    agree(program, x, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("double", [False, pytest.param(True, marks=pytest.mark.thorough)])
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_one_axis(name, double):
    def program(xp, x):
        f = getattr(xp.fft, name)
        return f(x), f(x[1]), f(x, 4, norm="ortho"), f(x, 15, norm="forward"), f(x, axis=0), f(x, 1), f(x[:0])

    close(program, signal(name, (4, 7), double))


@pytest.mark.parametrize("name", ["fft2", "ifft2", "rfft2", "irfft2", "fftn", "ifftn", "rfftn", "irfftn"])
def test_several_axes(name):
    def program(xp, x):
        f = getattr(xp.fft, name)
        return f(x), f(x, (5, 4), (2, 0), "ortho"), f(x, (-1, 3), (0, 1), "forward")

    close(program, signal(name, (3, 4, 6)))


def test_views_other_dtypes_and_out():
    def program(xp, x):
        out = xp.zeros(8, np.complex64)
        assert xp.fft.fft(x, out=out) is out
        return out, xp.fft.fft(x[::-2]), xp.fft.irfft(x), xp.fft.rfft([1, 2, 3]), xp.fft.fft(x[:0], 3), x

    close(program, signal("rfft", (8,)))


def test_scaling_keeps_an_infinity_to_its_own_part():
    close(lambda xp, x: xp.fft.ifft(x), np.complex64([np.inf, 1]))


@pytest.mark.parametrize("n", [1, 6, 7])
def test_frequencies(n):
    agree(lambda xp: (xp.fft.fftfreq(n), xp.fft.fftfreq(n, 0.1), xp.fft.rfftfreq(n, 3)), rtol=2e-7)


def test_shifts():
    def program(xp, x):
        return xp.fft.fftshift(x), xp.fft.ifftshift(x), xp.fft.fftshift(x, 0), xp.fft.ifftshift(x, (-1,))

    agree(program, signal("rfft", (4, 7)))


@pytest.mark.parametrize(
    ("error", "program"),
    [
        (ValueError, lambda fft, x: fft.fft(x, 0)),
        (ValueError, lambda fft, x: fft.fft(x, -1)),
        (ValueError, lambda fft, x: fft.fft(x[:0])),
        (ValueError, lambda fft, x: fft.irfft(x[:1])),
        (ValueError, lambda fft, x: fft.fft(x, norm="sideways")),
        (ValueError, lambda fft, x: fft.fftn(x, (2, 2), (0,))),
        (ValueError, lambda fft, x: fft.fftfreq(2.5)),
        (IndexError, lambda fft, x: fft.fft(x, axis=1)),
        (TypeError, lambda fft, x: fft.rfft(x)),
    ],
)
def test_errors(error, program):
    require(np.complex64)
    for xp in (np, ga):
        with pytest.raises(error):
            program(xp.fft, xp.asarray(signal("fft", (4,))))
