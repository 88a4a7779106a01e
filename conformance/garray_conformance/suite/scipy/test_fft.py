"""`garray.scipy.fft`."""

import pytest

from garray_conformance.suite.scipy.compare import same, sample


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_one_axis(name, dtype):
    def program(m, x):
        f = getattr(m, name)
        return f(x), f(x.T, 4, 0, "ortho", workers=2), f(x[:0])

    same("fft", program, sample((4, 7), dtype))


@pytest.mark.parametrize("name", ["fft2", "ifft2", "rfft2", "irfft2", "fftn", "ifftn", "rfftn", "irfftn"])
def test_several_axes(name):
    def program(m, x):
        f = getattr(m, name)
        return f(x), f(x, (5, -1)), f(x, (3, 4), (2, 0), "forward"), m.fftshift(x), m.ifftshift(x, 1)

    same("fft", program, sample((3, 5, 6)))


@pytest.mark.parametrize("kind", [1, 2, 3, 4])
@pytest.mark.parametrize(
    "names", [("dct", "dctn"), ("idct", "idctn"), ("dst", "dstn"), ("idst", "idstn")], ids="-".join
)
def test_cosines_and_sines(names, kind):
    def program(m, x):
        f, many = (getattr(m, name) for name in names)
        return f(x, kind), f(x, kind, 9), f(x, kind, 4, norm="forward"), f(x[:0], kind), many(x, kind, norm="ortho")

    same("fft", program, sample((4, 7)))


@pytest.mark.parametrize("dtype", ["int32", "float64", "complex64"])
def test_cosines_of_other_dtypes(dtype):
    same("fft", lambda m, x: (m.dct(x[::-1], axis=0), m.idst(x, norm="ortho")), sample((6, 7), dtype))
