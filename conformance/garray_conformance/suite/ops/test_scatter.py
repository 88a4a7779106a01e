"""Writes at computed indices, with repeats."""

import numpy as np
import pytest

import garray as ga
from garray.backend import Check, Scatter
from garray_conformance.suite.ops.case import INT64, Case
from garray_conformance.suite.ops.expected import Exactly
from garray_conformance.suite.ops.memory import CONTIGUOUS, FRESH, PADDED, STRIDED, UNALIGNED, Region
from garray_conformance.suite.ops.samples import (
    LONG,
    NAMES,
    STRIDED_IF_QUICK,
    WIDEST,
    dtypes,
    factors,
    finer,
    ordinary,
    param,
    whole,
)

OPS = ("write", "add", "multiply", "minimum", "maximum")
BOOL, INT32 = np.dtype(bool), np.dtype(np.int32)
# How many values go to how many places. An odd count of narrow elements leaves a word that is shared with the guard.
CROWDS = [(3, 9), (301, 211), (2053, 7)]
FORMS = {"contiguous": (CONTIGUOUS, CROWDS), "strided": (STRIDED, CROWDS), "large": (CONTIGUOUS, [(2 * LONG, LONG)])}


def ops_of(dtype):
    return OPS[:1] if dtype == "float16" else OPS


def operands(op, dtype, places, size):
    """What the target starts as, and values that give the same result in any order."""
    if op == "write":
        return ordinary(dtype, size, 1), ordinary(dtype, size, 2)[places]
    if op == "multiply":
        return whole(dtype, size), factors(dtype, places.shape)
    if op == "add":
        make = whole if dtype.kind in "fc" else ordinary
        return make(dtype, size, 1), finer(make(dtype, places.shape, 2))
    start, values = ordinary(dtype, size, 1), ordinary(dtype, places.shape, 2)
    if dtype.kind in "fc":
        start[::7], values[1::1000], values[2::1500], values[3::1500] = np.nan, np.nan, np.inf, -np.inf
    return start, values


def build(device, ops, dtype, layout, count, size):
    random = np.random.default_rng(count)
    places, valid = random.integers(size, size=count), random.random(count) < 0.9
    places[-1], valid[-1] = size - 1, True
    jumps = np.where(valid, places - 2, np.resize([2**40, -(2**40), size - 2, -3], count))
    case = Case((count,))
    for op in ops:
        start, values = operands(op, dtype, places, size)
        expected = start.copy()
        (np.put if op == "write" else getattr(np, op).at)(expected, places[valid], values[valid])
        args = case.load(values, layout), case.load(jumps), case.load(valid)
        target = case.walk(Region.of(start, UNALIGNED), (0,), start=2)
        case.expect(Scatter(target, op, args), Exactly(expected, either_zero=op != "write"), op=op)
    return case


def is_quick(name, form):
    return name in WIDEST if form == "large" else (form == "strided") == (name in STRIDED_IF_QUICK)


@pytest.mark.parametrize(
    ("op", "dtype", "form"),
    [param(op, name, form, quick=is_quick(name, form)) for name in NAMES for form in FORMS for op in ops_of(name)],
    indirect=["dtype"],
)
def test_scatter(check, op, dtype, form):
    layout, crowds = FORMS[form]
    for count, size in crowds:
        check.packed(build, ops_of(dtype), op, dtype, layout, count, size)


@dtypes(["float32", "int64"])
def test_large_crowd_at_one_place(check, dtype):
    case = Case((200_003,))
    args = case.scalar(1, dtype), case.constant(0, INT64), case.constant(1, BOOL)
    case.expect(Scatter(case.walk(Region.of(np.array([5], dtype))), "add", args), np.array([200_008], dtype))
    check(case)


@dtypes(["int32", "uint32", "int64", "uint64"], quick=["int32", "int64"])
def test_large_crowd_of_integers_at_few_places(check, dtype):
    """A GPU may add these up on the chip, as far as they fit."""
    for size in (7, 5003):
        check.packed(build, ["add"], "add", dtype, CONTIGUOUS, 2 * LONG, size)


@dtypes(["float32", "uint8"], quick=["float32"])
def test_scatter_of_rows_with_a_check(check, dtype):
    start, values = whole(dtype, (11, 37)), whole(dtype, (50, 37), 1)
    rows = np.random.default_rng(0).integers(11, size=(50, 1))
    rows[20] = 11
    expected = start.copy()
    np.add.at(expected, np.delete(rows, 20), np.delete(values, 20, axis=0))
    case, target = Case(values.shape), Region.of(start, PADDED)
    row = case.load(rows)
    valid = case.apply("less", row, case.scalar(11, INT64))
    jump = case.apply("multiply", row, case.scalar(target.strides[0], INT64))
    case.expect(Scatter(case.walk(target, (0, 1)), "add", (case.load(values), jump, valid)), expected)
    flag = case.walk(Region.of(np.zeros(1, INT32), FRESH))
    case.expect(Check(flag, (valid, case.scalar(9, INT32))), np.array([9], INT32))
    check(case)


@dtypes(["float32"])
def test_repeatable_scatter_gives_the_same_bits_twice(backend, dtype):
    if not backend.info.repeatable_scatters:
        pytest.skip("not supported: the device declares no repeatable scatters")
    values = ordinary(dtype, 2 * LONG)
    first, second = ga.zeros((2, 3), dtype)
    for totals in (first, second):
        ga.add.at(totals, np.arange(len(values)) % 3, values)
        ga.flush()
    assert first.tobytes() == second.tobytes()
