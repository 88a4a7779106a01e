"""The `fft` routines, at lengths that libraries treat in different ways."""

import numpy as np
import pytest

from garray_conformance.suite.ops.expected import Within, widened
from garray_conformance.suite.ops.samples import INEXACT, LONG, ordinary, param

# Rows and points: powers of two, products of small primes, and primes, on both sides of where local memory ends.
SHORT = [(1, 1), (3, 2), (2, 3), (301, 8), (5, 60), (3, 127), (2, 1024), (2, 4096), (1, 4099), (2, 8192), (1, LONG)]
WIDE = [(3, 5), (2, 7), (2, 13), (3, 131), (2, 1000), (2, 2310), (3, 8198), (2, 2**16), (1, 2**18), (LONG, 4)]


def cases(op, names):
    return pytest.mark.parametrize(
        ("op", "dtype", "sizes"),
        [param(op, name, sizes, quick=sizes == "short") for name in names for sizes in ("short", "wide")],
        indirect=["dtype"],
    )


def shapes(sizes):
    return SHORT if sizes == "short" else WIDE


def transformed(truth, dtype):
    """A term's error is judged against the root mean square of its row."""
    size = np.sqrt(np.mean(abs(truth) ** 2, axis=1, keepdims=True))
    return Within(truth, 16 * np.log2(4 * truth.shape[1]), size * np.finfo(dtype).eps)


@cases("fft.c2c", INEXACT[2:])
def test_complex_to_complex(routines, op, dtype, sizes):
    for shape in shapes(sizes):
        x = ordinary(dtype, shape)
        routines.expect(op, [x], dtype, transformed(np.fft.fft(widened(x)), dtype), False)
        routines.expect(op, [x], dtype, transformed(np.fft.ifft(widened(x), norm="forward"), dtype), True)


@pytest.mark.parametrize("dtype", INEXACT[2:], indirect=True)
def test_columns_where_they_are_declared(routines, backend, dtype):
    for shape in [(1, 2, 16), (3, 60, 37), (1, 1024, 41), (2, 4099, 17)] if backend.info.column_transforms else []:
        x = ordinary(dtype, shape)
        routines.expect("fft.c2c", [x], dtype, transformed(np.fft.fft(widened(x), axis=1), dtype), False)
        routines.expect("fft.c2c", [x], dtype, transformed(np.fft.ifft(widened(x), None, 1, "forward"), dtype), True)


@cases("fft.r2c", INEXACT[:2])
def test_real_to_complex(routines, op, dtype, sizes):
    for shape in shapes(sizes):
        x = ordinary(dtype, shape)
        routines.expect(op, [x], np.result_type(dtype, np.complex64), transformed(np.fft.rfft(widened(x)), dtype))


@cases("fft.c2r", INEXACT[2:])
def test_complex_to_real(routines, op, dtype, sizes):
    """The first and last terms have imaginary parts, which must be ignored."""
    for rows, n in shapes(sizes):
        x = ordinary(dtype, (rows, n // 2 + 1))
        truth = np.fft.irfft(widened(x), n, norm="forward")
        routines.expect(op, [x], np.finfo(dtype).dtype, transformed(truth, dtype))


@pytest.mark.parametrize("dtype", INEXACT[2:], indirect=True)
def test_all_three_or_none_are_offered(backend, dtype):
    real = np.finfo(dtype).dtype
    offered = [backend.has_routine(*pair) for pair in (("fft.c2c", dtype), ("fft.r2c", real), ("fft.c2r", dtype))]
    assert all(offered) or not any(offered)
