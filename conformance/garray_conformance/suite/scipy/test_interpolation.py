"""`garray.scipy.ndimage`: splines."""

import numpy as np
import pytest

from garray_conformance.suite.scipy.compare import same, sample

MODES = ["constant", "nearest", "reflect", "mirror", "wrap", "grid-constant", "grid-wrap"]
TRANSFORMS = {
    "shift": lambda m, x, **k: m.shift(x, (1.5, -2.3), **k),
    "zoom": lambda m, x, **k: m.zoom(x, (2, 0.6), **k),
    "rotate": lambda m, x, **k: (m.rotate(x, 33, **k), m.rotate(x, -90, reshape=False, **k)),
    "affine_transform": lambda m, x, **k: (
        m.affine_transform(x, [[0.9, 0.3, -2], [-0.2, 1.1, 3.3]], output_shape=(9, 30), **k),
        m.affine_transform(x, [0.7, 1.6], (-1, 0.4), **k),
    ),
}


@pytest.mark.parametrize("order", range(6))
@pytest.mark.parametrize("mode", MODES)
def test_every_mode_and_order(mode, order):
    """Halves and whole numbers, far to both sides, are where the modes' rules differ."""
    places = np.r_[np.arange(-80, 80, 0.5), sample(100) * 30][None].astype(np.float32)
    same("ndimage", lambda m, x, c: m.map_coordinates(x, c, order=order, mode=mode, cval=2), sample(24), places)


@pytest.mark.parametrize(("order", "mode"), [(0, "nearest"), (1, "grid-wrap"), (3, "constant")])
@pytest.mark.parametrize("name", TRANSFORMS)
def test_transform(name, order, mode):
    same("ndimage", lambda m, x: TRANSFORMS[name](m, x, order=order, mode=mode, cval=-1), sample((16, 19)))


@pytest.mark.parametrize("dtype", ["uint8", "float64", "complex64"])
def test_dtypes(dtype):
    def program(m, x):
        return m.zoom(x, 1.7, order=1), m.shift(x, (0.5, 0.25), order=1), m.zoom(x, 1.3), m.rotate(x, 20, order=0)

    same("ndimage", program, sample((16, 19), dtype))


def test_views_planes_outputs_and_nothing():
    def program(m, x, c, out):
        m.zoom(x[0].T, 2, out, 1, "nearest", grid_mode=True)
        return (
            out,
            m.rotate(x, 30, (2, 0), order=1),
            m.map_coordinates(x[::-1], [c, c.T, c * 2], order=1),
            m.shift(x > 0, 1, order=0),
            m.zoom(x[1], 1.5, prefilter=False),
            m.zoom(x, 1),
            m.zoom(x, 0.01),
            m.shift(x[:0], 1),
        )

    same("ndimage", program, sample((4, 5, 6)), abs(sample((3, 3))), np.zeros((12, 10), np.float32))


@pytest.mark.parametrize("mode", ["mirror", "reflect", "grid-wrap"])
def test_spline_coefficients(mode):
    def program(m, x):
        return m.spline_filter(x, mode=mode), m.spline_filter1d(x, 5, 0, mode=mode), m.spline_filter1d(x, 1)

    same("ndimage", program, sample((30, 17), np.float64))
