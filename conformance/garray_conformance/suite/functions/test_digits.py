"""The default float costs no digits that the data had."""

import io

import numpy as np
import pytest

import garray as ga
from garray_conformance.oracle import agree, require

TIMES = np.array([[1700000001, 1700000003, 1700000008], [1700000002, 1700000011, 1700000005]])
TEXT = "20240305 0.123456789012\n1700000001 1e-60\n"
SINGLES = np.linspace(0.5, 2, 100, dtype=np.float32)
DOUBLE = np.float64(1 + 2**-30)

READERS = {
    "loadtxt": lambda xp: xp.loadtxt(io.StringIO(TEXT)),
    "genfromtxt": lambda xp: xp.genfromtxt(io.StringIO(TEXT)),
    "genfromtxt that guesses": lambda xp: xp.genfromtxt(io.StringIO(TEXT), None, usecols=1),
    "fromstring": lambda xp: xp.fromstring(TEXT, sep=" "),
}
STATISTICS = {
    "median": lambda xp, t: (xp.median(t), xp.median(t, 1), xp.nanmedian(t, 0)),
    "percentile": lambda xp, t: (xp.percentile(t, [25, 50]), xp.nanquantile(t, 0.25, 1)),
    "mean": lambda xp, t: (xp.mean(t), xp.nanmean(t, 0), t - t.mean()),
    "average": lambda xp, t: (xp.average(t), xp.average(t, 1, [0.25, 0.25, 0.5]), xp.average(t, 0, [1, 3])),
    "histogram": lambda xp, t: (xp.histogram(t, 4), xp.histogram2d(t[0], t[1], 2)[1:]),
}
WITH_A_DOUBLE = {
    "operators": lambda xp, x: (x * DOUBLE, DOUBLE - x, x**DOUBLE > x, x * np.complex128(DOUBLE)),
    "comparison": lambda xp, x: (x == DOUBLE * 2, x < DOUBLE * 2),
    "function of it": lambda xp, x: (x * xp.abs(DOUBLE), x * (xp.sqrt(4) * DOUBLE), x * xp.max([DOUBLE, 0.5])),
    "part of it": lambda xp, x: x * xp.negative(np.complex128(DOUBLE)).real,
    "choices": lambda xp, x: (xp.where(x > 1, DOUBLE, 0), xp.clip(x, DOUBLE, 2), xp.select([x > 1], [x], DOUBLE)),
    "arrays": lambda xp, x: (xp.array(DOUBLE), xp.array([DOUBLE, 2]), xp.full(2, DOUBLE), xp.append(x, DOUBLE)),
    "ranges": lambda xp, x: (xp.arange(DOUBLE, 3), xp.linspace(DOUBLE, 3, 3), xp.logspace(0, DOUBLE, 2)),
    "polynomial": lambda xp, x: xp.polyval([DOUBLE, 0], x),
}
BEYOND_FLOAT32 = {
    "array": lambda xp, n: (xp.array(n), xp.array([n, 0.1]), xp.array([n * 1j])),
    "full": lambda xp, n: (xp.full(2, n), xp.full(2, n * 1j)),
    "where": lambda xp, n: xp.where(xp.arange(100) > 0, n, 0),
    "integers": lambda xp, n: xp.arange(100) * n,
    "ranges": lambda xp, n: (xp.linspace(0, n, 3), xp.geomspace(1, n, 2)),
}


@pytest.fixture(autouse=True)
def _needs_doubles():
    require(np.float64, np.complex128)


@pytest.mark.parametrize("case", READERS)
def test_text_is_read_with_all_its_digits(case):
    agree(READERS[case], double=True)


@pytest.mark.parametrize("dtype", ["int64", "uint32"])
@pytest.mark.parametrize("case", STATISTICS)
def test_statistics_of_large_integers_are_not_rounded(case, dtype):
    agree(STATISTICS[case], TIMES.astype(dtype), double=True)


@pytest.mark.parametrize("case", WITH_A_DOUBLE)
def test_numpys_float64_scalar_brings_its_precision(case):
    for _ in range(3):  # by the third time, calls are replayed
        agree(WITH_A_DOUBLE[case], SINGLES, double=True)


def test_python_float_and_numpys_do_not_share_a_cached_dtype():
    rng, x = ga.random.default_rng(0), ga.zeros(100)
    for number in (1.5, np.float64(1.5)) * 3:
        made = [x * number, x * ga.sqrt(number), ga.full(2, number), rng.normal(number, 1, 2), rng.gamma(number, 1, 2)]
        assert {y.dtype for y in made} == {x.dtype if type(number) is float else np.dtype(np.float64)}


@pytest.mark.parametrize("number", [1e300, 1e-60])
@pytest.mark.parametrize("case", BEYOND_FLOAT32)
def test_number_beyond_the_range_of_float32_is_kept(case, number):
    agree(BEYOND_FLOAT32[case], number, double=True)


@pytest.mark.parametrize(
    "data",
    [20240305.0, [20240305, 0.5], [[np.nan, -1700000001.25]], [np.int64(20240305), 0.5], [1e300, 20240305.0] * 50],
)
def test_dates_and_times_among_python_floats_are_kept(data):
    assert np.array_equal(ga.array(data).get(), np.array(data), equal_nan=True)


def test_constants_and_fractions_have_the_default_float():
    data = [0.1, 1 / 3, np.pi, 1.496e11, 6.02214076e23, 2.0**40, 16777216.0, np.inf, np.nan]
    assert ga.array(data).dtype == ga.zeros(1).dtype
