"""`garray.scipy.ndimage`: labels, and measurements by them."""

import numpy as np
import pytest

from garray_conformance.suite.scipy.compare import same, sample

STRUCTURES = [None, np.ones((3, 3)), np.eye(3), [[0, 1, 0]] * 3, np.zeros((3, 3))]
MEASURES = ["sum", "sum_labels", "mean", "variance", "standard_deviation", "center_of_mass"]
MEASURES += ["minimum", "maximum", "minimum_position", "maximum_position", "extrema"]
LABELS = (abs(sample((7, 9), np.int32)) % 5).astype(np.int32)


@pytest.mark.parametrize("structure", range(len(STRUCTURES)))
@pytest.mark.parametrize("level", [-0.8, -0.2, 0.5, 9])
def test_label(level, structure):
    same("ndimage", lambda m, x: m.label(x > level, STRUCTURES[structure]), sample((40, 50)))


def test_label_of_other_ranks_views_and_outputs():
    def program(m, x, out):
        count = m.label(x[0], output=out)
        return count, out, m.label(x), m.label(x.T, np.ones((3, 3, 3))), m.label(x[1, 2]), m.label(x[:0])

    same("ndimage", program, sample((5, 6, 7), np.int8) // 60, np.zeros((6, 7), np.int64))


def test_label_of_a_long_winding_region():
    x = np.ones((61, 61), bool)
    x[1:, 1::4] = x[:-1, 3::4] = False
    same("ndimage", lambda m, x: m.label(x), x)


@pytest.mark.parametrize("name", MEASURES)
def test_measurement(name):
    def program(m, x, labels):
        f = getattr(m, name)
        lone = f(x), f(x, labels), f(x.T, labels.T, 2)
        return *lone, f(x, labels, [3, 1, 1, 9]), f(x, labels, range(5)), f(x, labels[0], [10**7, 1])

    same("ndimage", program, abs(sample((7, 9))), LABELS)


@pytest.mark.parametrize("dtype", ["uint8", "float64"])
def test_measurements_of_other_dtypes(dtype):
    def program(m, x, labels):
        return [f(x, labels, index) for f in (m.sum, m.mean, m.maximum, m.median) for index in (2, [4, 1])]

    same("ndimage", program, sample((7, 9), dtype), LABELS)


def test_find_objects_and_empty_input():
    def program(m, labels):
        return (
            m.find_objects(labels * 2),
            m.find_objects(labels[2:, :3], 2),
            m.sum(labels[:0]),
            m.sum(labels, labels, []),
        )

    same("ndimage", program, LABELS)
