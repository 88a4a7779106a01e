"""The oracle for gradients: central differences of NumPy's own results, in float64."""

import numpy as np

import garray as ga


def slope(f, step):
    """Of a function of a number, at 0, with an error of the fourth order."""
    return (8 * (f(step) - f(-step)) - (f(2 * step) - f(-2 * step))) / (12 * step)


def moved(arrays, directions, distance):
    return [x + distance * direction for x, direction in zip(arrays, directions)]


def gradient(f, arrays, step=1e-6):
    """Of a function of a list of arrays, which gets copies."""
    found = [np.empty(x.shape) for x in arrays]
    for k, x in enumerate(arrays):
        for index in np.ndindex(x.shape):
            units = [np.zeros(other.shape) for other in arrays]
            units[k][index] = 1
            found[k][index] = (f(moved(arrays, units, step)) - f(moved(arrays, units, -step))) / (2 * step)
    return found


def off_kinks(f, arrays, step=3e-4):
    """The arrays, nudged if `f` has a kink or a jump so near them that its differences would not be slopes."""
    rng = np.random.default_rng(2)
    for _ in range(5):
        directions = [rng.uniform(-1, 1, x.shape) for x in arrays]
        with np.errstate(all="ignore"):
            values = [f(moved(arrays, directions, k * step)) for k in range(-2, 3)]
        if abs(np.diff(values, 4)) < 1e-10:
            break
        arrays = moved(arrays, directions, 0.01)
    return arrays


def assert_gradient(ours, numpys, arrays, calls=1):
    """Both are functions of a list of arrays. From the third of the `calls` on, much is replayed from traces."""
    for _ in range(calls):
        value, found = ga.value_and_grad(ours)([ga.asarray(x) for x in arrays])
    with np.errstate(all="ignore"):
        expected_value, expected = numpys([x.copy() for x in arrays]), gradient(numpys, arrays)
    np.testing.assert_allclose(float(value), expected_value, 1e-9, 1e-9, equal_nan=False)
    scale = max(1, abs(expected_value), *(abs(g).max() for g in expected))
    for g, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(g.get(), wanted, 1e-6, 1e-7 * scale, equal_nan=False, strict=True)


def assert_curvature(ours, numpys, arrays, step=2e-5):
    """The Hessian between two random directions."""
    rng = np.random.default_rng(1)
    one, other = ([rng.uniform(-1, 1, x.shape) for x in arrays] for _ in range(2))

    def along_one(arrays):
        return sum((g * direction).sum() for g, direction in zip(ga.grad(ours)(arrays), one))

    products = ga.grad(along_one)([ga.asarray(x) for x in arrays])
    found = sum((g.get() * direction).sum() for g, direction in zip(products, other))
    with np.errstate(all="ignore"):
        expected = slope(lambda p: slope(lambda q: numpys(moved(moved(arrays, one, p), other, q)), step), step)
        scale = max(1, abs(numpys([x.copy() for x in arrays])))
    np.testing.assert_allclose(found, expected, 1e-4, 1e-4 * scale, equal_nan=False)
