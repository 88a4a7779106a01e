"""`garray.scipy.ndimage`: filters and morphology."""

import numpy as np
import pytest

from garray_conformance.oracle import require
from garray_conformance.suite.scipy.compare import same, sample

MODES = ["reflect", "constant", "nearest", "mirror", "wrap"]
SMALL = np.array([[1, 0, -2], [0.5, 3, 0.25]])
LARGE = sample((6, 8), np.float64, seed=1) * sample((6, 8), bool)
RING = np.array([[0, 1, 1], [1, 0, 1], [1, 1, 0], [0, 1, 0]], bool)
DISC = np.hypot(*np.indices((7, 7)) - 3) <= 3.2
GREY = ["grey_erosion", "grey_dilation", "grey_opening", "grey_closing"]
GREY += ["morphological_gradient", "morphological_laplace", "white_tophat", "black_tophat"]

LINEAR = {
    "correlate": lambda m, x, **k: (m.correlate(x, SMALL, origin=(0, 1), **k), m.correlate(x, LARGE, **k)),
    "convolve": lambda m, x, **k: (m.convolve(x, SMALL, origin=(-1, 0), **k), m.convolve(x, LARGE, **k)),
    "correlate1d": lambda m, x, **k: m.correlate1d(x, [1, 2.5, -1, 4], 0, origin=1, **k),
    "convolve1d": lambda m, x, **k: m.convolve1d(x, LARGE.ravel(), origin=-3, **k),
    "uniform_filter": lambda m, x, **k: m.uniform_filter(x, (3, 12), origin=(1, 0), **k),
    "uniform_filter1d": lambda m, x, **k: m.uniform_filter1d(x, 38, **k),
    "gaussian_filter": lambda m, x, **k: m.gaussian_filter(x, (1.2, 4), (0, 1), **k),
    "gaussian_filter1d": lambda m, x, **k: m.gaussian_filter1d(x, 1.5, 0, 2, radius=3, **k),
    "gaussian_laplace": lambda m, x, **k: m.gaussian_laplace(x, 1.3, truncate=3.5, **k),
    "sobel": lambda m, x, **k: m.sobel(x, 0, **k),
    "prewitt": lambda m, x, **k: m.prewitt(x, **k),
    "laplace": lambda m, x, **k: m.laplace(x, **k),
}
ORDER = {
    "minimum_filter": lambda m, x, **k: m.minimum_filter(x, (2, 12), origin=(0, 2), **k),
    "maximum_filter": lambda m, x, **k: m.maximum_filter(x, footprint=RING, origin=(1, 0), **k),
    "minimum_filter1d": lambda m, x, **k: m.minimum_filter1d(x, 3, 0, **k),
    "maximum_filter1d": lambda m, x, **k: m.maximum_filter1d(x, 35, **k),
    "median_filter": lambda m, x, **k: m.median_filter(x, 3, **k),
    "rank_filter": lambda m, x, **k: m.rank_filter(x, -3, footprint=DISC, **k),
    "percentile_filter": lambda m, x, **k: m.percentile_filter(x, 30, footprint=RING, origin=(-1, 1), **k),
    "grey_dilation": lambda m, x, **k: m.grey_dilation(x, footprint=DISC[1:], **k),
}
FILTERS = LINEAR | ORDER
FILTERS["gaussian_gradient_magnitude"] = lambda m, x, **k: m.gaussian_gradient_magnitude(x, 1.3, **k)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", FILTERS)
def test_modes(name, mode):
    """The windows of several reach past the far end, and so meet the boundary again."""
    same("ndimage", lambda m, x: FILTERS[name](m, x, mode=mode, cval=2), sample((6, 17)))


@pytest.mark.parametrize("dtype", ["uint8", "float64"])
@pytest.mark.parametrize("name", LINEAR | ORDER)
def test_dtypes(name, dtype):
    """Integers must be equal, even in a flat area, where truncation shows the last bit of the sum."""
    x = sample((12, 30), dtype)
    x[:, 14:] = 100
    same("ndimage", FILTERS[name], x)


@pytest.mark.parametrize("dtype", ["bool", "int16", "int64"])
def test_other_dtypes_by_rank(dtype):
    same(
        "ndimage", lambda m, x: [ORDER[name](m, x) for name in ("maximum_filter", "rank_filter")], sample((6, 9), dtype)
    )


def test_complex_data_and_weights():
    def program(m, z):
        return (
            m.gaussian_filter(z, 1.5),
            m.correlate(z.real, LARGE * (1 + 2j)),
            m.convolve1d(z, [1j, 2], mode="constant", cval=1j),
        )

    same("ndimage", program, sample((6, 9), np.complex64))


@pytest.mark.parametrize("name", FILTERS)
def test_empty_input(name):
    same("ndimage", FILTERS[name], sample((0, 4)))


def test_axes_views_and_other_ranks():
    def program(m, x):
        return (
            m.gaussian_filter(x.T[::-1], 1.5, axes=(0, 2), mode=("wrap", "constant"), cval=1),
            m.convolve(x[:, ::2], SMALL, axes=(0, 2)),
            m.median_filter(x, (2, 3), axes=(1, 2)),
            m.sobel(x, 1),
            m.median_filter(x[1, 2], 3),
            m.maximum_filter(x[:1, 0], 3, mode="mirror"),
        )

    same("ndimage", program, sample((4, 5, 6)))


@pytest.mark.parametrize("mode", MODES)
def test_long_axis(mode):
    same("ndimage", lambda m, x: m.correlate1d(x, [1, 2, 3, 4], mode=mode, cval=5), sample(20_000))


def test_output_as_a_dtype_an_array_or_the_input():
    def program(m, x, whole, counts):
        results = m.sobel(counts, output=np.float32), m.gaussian_filter(x, 0), m.uniform_filter(x * 9, output=np.int32)
        assert m.median_filter(x, 3, output=(view := whole[::2])) is view
        m.gaussian_filter(x, 1.5, output=x)
        return *results, whole, x

    require(np.float64)
    same("ndimage", program, sample((6, 9)), np.zeros((12, 9), np.float32), sample((6, 9), np.uint8))


def test_zero_weight_does_not_spread_nan():
    x = sample((9, 9))
    x[4, 4] = np.nan
    same("ndimage", lambda m, x: (m.correlate(x, SMALL), m.correlate(x, LARGE), m.sobel(x)), x)


@pytest.mark.parametrize("name", GREY)
def test_grey_morphology(name):
    def program(m, x):
        f = getattr(m, name)
        return f(x, (2, 3), mode="constant", cval=0.5), f(x, footprint=RING, structure=RING.cumsum(0), origin=(1, 0))

    same("ndimage", program, sample((9, 11)))


@pytest.mark.parametrize("name", ["binary_erosion", "binary_dilation", "binary_opening", "binary_closing"])
def test_binary_morphology(name):
    def program(m, x, mask):
        f = getattr(m, name)
        return (
            f(x),
            f(x.T * 2, RING, origin=(1, 0), border_value=1),
            f(x, m.generate_binary_structure(2, 2), 3, mask=mask),
            f(x, iterations=0, mask=mask),
            f(x, DISC),
            f(x, np.ones((5, 7))),
            f(x, axes=1),
            f(x[:0]),
        )

    blobs = np.kron(sample((4, 5), bool), np.ones((6, 6), bool)) ^ (sample((24, 30)) > 2.5)
    same("ndimage", program, blobs, sample((24, 30), bool, seed=1))


def test_filling_propagation_and_hit_or_miss():
    def program(m, x, out):
        assert m.binary_fill_holes(x, np.ones((3, 3)), out) is None
        filled = m.binary_fill_holes(x), m.binary_fill_holes(x, RING)
        return out, *filled, m.binary_propagation(x & x[::-1], mask=x), m.binary_hit_or_miss(x, np.eye(2))

    same("ndimage", program, sample((24, 30), bool), np.zeros((24, 30), np.uint8))


def test_at_a_glance():
    same("ndimage", lambda m, x: m.gaussian_filter(x, 2), sample((6, 17)))
