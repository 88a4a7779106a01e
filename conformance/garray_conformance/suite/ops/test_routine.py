"""The optional ops that a device declares: scan, sorts, partitions, matmul and convolve."""

import itertools

import numpy as np
import pytest

from garray.backend import Tensor
from garray_conformance.suite.ops.expected import SUM_BOUND, Exactly, subnormal, summed, widened
from garray_conformance.suite.ops.memory import Layout, Region
from garray_conformance.suite.ops.samples import (
    COMPUTED,
    INEXACT,
    LONG,
    WIDEST,
    factors,
    finer,
    ordinary,
    param,
    specials,
    whole,
)

SCANS = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}


LINES = [*((1, n, 1) for n in (2, 33, 256, 257, 1025, 4097, LONG)), (301, 3, 1), (5, 1031, 1)]
SCANNED = {"lines": LINES, "columns": [(1, 301, 37), (3, 1031, 2), (7, 5, 67)]}


def terms(op, dtype, shape):
    if op in ("sum", "prod"):
        make = factors if op == "prod" else whole if dtype.kind in "fc" else ordinary
        return finer(make(dtype, shape)) if op == "sum" else make(dtype, shape)
    x = ordinary(dtype, shape)
    if dtype.kind == "b":
        x[:] = (np.arange(shape[1])[:, None] >= shape[1] * 0.999) == (op == "max")
    elif dtype.kind in "iu":
        x[:, -1] = getattr(np.iinfo(dtype), op)
    elif shape[1] != LONG:
        x[::2, -shape[1] // 4, ::2] = np.nan
    return x


@pytest.mark.parametrize(
    ("op", "dtype", "shapes"),
    [
        param(
            f"scan_{op}", name, shapes, quick=name in WIDEST if shapes == "lines" else (op, name) == ("sum", "float32")
        )
        for name in COMPUTED
        for op in SCANS
        for shapes in SCANNED
        if name != "bool" or op in ("min", "max")
    ],
    indirect=["dtype"],
)
def test_scan(routines, op, dtype, shapes):
    op = op.removeprefix("scan_")
    for shape in SCANNED[shapes]:
        x = terms(op, dtype, shape)
        routines.expect("scan", [x], dtype, Exactly(SCANS[op].accumulate(x, 1, dtype), either_zero=True), op)


@pytest.mark.parametrize(
    ("op", "dtype"), [param("scan_sum", name, quick=name == "float32") for name in INEXACT], indirect=["dtype"]
)
@pytest.mark.parametrize("shape", [(1, 2**20 + 7, 1), (2, 50_003, 3)], ids=["line", "columns"])
def test_large_scan_keeps_its_bound(routines, op, dtype, shape):
    x = np.full(shape, 0.1, dtype)
    truth = widened(x) * np.arange(1, shape[1] + 1)[:, None]
    routines.expect("scan", [x], dtype, summed(truth, abs(truth), dtype), "sum")


def sort_and_compare(routines, op, x):
    order = np.argsort(x, axis=1, stable=True)
    expected = order if op == "argsort" else np.take_along_axis(x, order, 1)
    routines.expect(op, [x], expected.dtype, Exactly(expected))


@pytest.mark.parametrize(
    ("op", "dtype"),
    [param(op, name, quick=name in (*WIDEST, "float32", "uint8")) for name in COMPUTED for op in ("sort", "argsort")],
    indirect=["dtype"],
)
def test_sort_is_stable_with_nan_last(routines, backend, op, dtype):
    pool = np.concatenate([specials(dtype), ordinary(dtype, 200), finer(whole(dtype, 50))])
    pool = pool[backend.info.subnormals | ~subnormal(pool)]
    for shape in [
        (1, 1),
        (3, 1),
        (1, 2),
        (301, 3),
        (7, 33),
        (1, 256),
        (3, 257),
        (2, 1025),
        (1, 2048),
        (2, 4099),
        (1, LONG),
    ]:
        sort_and_compare(routines, op, np.random.default_rng(0).choice(pool, shape))


@pytest.mark.parametrize(("op", "dtype"), [("sort", "float32"), ("argsort", "float32")], indirect=["dtype"])
def test_large_sort(routines, op, dtype):
    for shape in [(1, 200_003), (66_001, 4)]:
        sort_and_compare(routines, op, ordinary(dtype, shape).round(2))


@pytest.mark.parametrize(
    ("op", "dtype"),
    [param(op, name, quick=name in WIDEST) for name in COMPUTED for op in ("partition", "argpartition")],
    indirect=["dtype"],
)
def test_partition_puts_each_place_in_order(routines, backend, op, dtype):
    pool = np.concatenate([specials(dtype), ordinary(dtype, 200), finer(whole(dtype, 50))])
    pool = pool[backend.info.subnormals | ~subnormal(pool)]
    short = [((3, 1), [0]), ((7, 33), [32, 4, 5, 4, 0]), ((2, 1025), [700])]
    many = [((3, 5001), [5000, 7, 8, 7, 0, *range(100, 5000, step)]) for step in (500, 250)]
    for shape, places in [*short, *many, ((1, LONG), [9, LONG // 2]), ((3, 20_001), [20_000, 0, 777])]:
        x = np.random.default_rng(0).choice(pool, shape)
        (out,) = routines.run(op, [x, np.array(places)], [(shape, dtype if op == "partition" else np.dtype(np.int64))])
        if op == "argpartition":
            routines.judge("the places, sorted", np.sort(out), np.indices(shape)[1])
            out = np.take_along_axis(x, out, 1)
        stretches = np.split(out, sorted({*places, *(place + 1 for place in places)}), axis=1)
        ordered = np.concatenate([np.sort(stretch) for stretch in stretches], axis=1)
        routines.judge("the values, sorted between the places", ordered, Exactly(np.sort(x), either_zero=True))


def matrices(x, column_major, padding, shared):
    """A stack laid out as BLAS takes it. If it is `shared`, one matrix serves the whole batch."""
    stored = x[:1] if shared else x
    stored = stored.transpose(0, 2, 1) if column_major else stored
    batch, lines, length = stored.shape
    padded = np.full((batch, lines, length + padding), 99, x.dtype)
    padded[:, :, :length] = stored
    strides = (1, length + padding) if column_major else (length + padding, 1)
    batch_stride = lines * (length + padding) if batch > 1 else 0
    return Region.of(padded, Layout(before=padding)), Tensor(x.dtype, x.shape, (batch_stride, *strides))


def multiply_and_compare(routines, dtype, sizes, orders=(False, False), padding=0, shared=False):
    batch, m, k, n = sizes
    a, b = ordinary(dtype, (batch, m, k), 1), ordinary(dtype, (batch, k, n), 2)
    if dtype.kind == "b":  # or every result would be true
        a &= np.random.default_rng(3).random(a.shape) < 3 / k
    b[:] = b[:1] if shared else b
    if dtype.kind in "fc":
        expected = summed(widened(a) @ widened(b), abs(a).astype(float) @ abs(b), dtype, max(k, SUM_BOUND))
    else:
        expected = Exactly(a @ b)
    routines.expect(
        "matmul", [matrices(a, orders[0], padding, False), matrices(b, orders[1], padding, shared)], dtype, expected
    )


@pytest.mark.parametrize(
    ("op", "dtype"),
    [param("matmul", name, quick=name in (*WIDEST, "float32", "int32")) for name in COMPUTED],
    indirect=["dtype"],
)
def test_matmul(routines, op, dtype):
    for sizes in [(1, 2, 2, 2), (1, 1, 37, 19), (1, 19, 37, 1), (1, 33, 65, 17), (1, 64, 64, 64), (5, 7, 9, 11)]:
        multiply_and_compare(routines, dtype, sizes)
    for sizes in [(1, 3, 2053, 2), (1, 263, 9, 257), (1, 2, LONG, 3)]:
        multiply_and_compare(routines, dtype, sizes)
    multiply_and_compare(routines, dtype, (2, 19, 37, 23), (True, False), padding=3)


@pytest.mark.parametrize(
    ("op", "dtype"), [param("matmul", name, quick=name == "float32") for name in INEXACT], indirect=["dtype"]
)
def test_matmul_of_thin_matrices(routines, op, dtype):
    for orders in [(False, False), (True, True)]:
        for sizes in [(1, 301, 3, 3), (1, 4, 4, 301), (301, 3, 3, 1), (3, 33, 4099, 9), (1, 1, 9001, 5)]:
            multiply_and_compare(routines, dtype, sizes, orders, padding=1)


@pytest.mark.parametrize(
    ("op", "dtype"),
    [param("matmul", name, quick=name in ("float32", "complex64")) for name in INEXACT],
    indirect=["dtype"],
)
def test_matmul_in_any_layout(routines, op, dtype):
    for orders in itertools.product([False, True], repeat=2):
        for sizes in [(1, 19, 37, 23), (1, 1, 37, 23), (1, 19, 37, 1), (3, 19, 5, 23)]:
            multiply_and_compare(routines, dtype, sizes, orders, padding=3)
        multiply_and_compare(routines, dtype, (3, 19, 5, 23), orders, shared=True)


@pytest.mark.parametrize(("op", "dtype"), [param("convolve", name) for name in INEXACT], indirect=["dtype"])
def test_convolve(routines, op, dtype):
    for n, m in [(1, 1), (9, 2), (50, 50), (2304, 49), (2500, 1100), (33_001, 70), (2**18 + 7, 10)]:
        x, taps = ordinary(dtype, n, 1), ordinary(dtype, m, 2)
        for mode in ("full", "same", "valid"):
            truth, size = np.convolve(widened(x), widened(taps), mode), np.convolve(abs(x), abs(taps), mode)
            routines.expect(op, [x, taps], dtype, summed(truth, size, dtype, max(m, SUM_BOUND)), mode)


@pytest.mark.parametrize(("op", "dtype"), [("convolve", "float32")], indirect=["dtype"])
def test_convolve_spreads_infinity_no_further_than_the_taps(routines, op, dtype):
    for spoilt, place in [(0, 40), (1, 0), (1, 5), (1, 12)]:
        inputs = [abs(whole(dtype, n)) + 1 for n in (100, 13)]
        inputs[spoilt][place] = np.inf
        inputs[0][80] = np.nan
        with np.errstate(invalid="ignore"):
            routines.expect(op, inputs, dtype, Exactly(np.convolve(*inputs)), "full")
