"""`Index`, `Gather`, `Search` and `Check`."""

import numpy as np
import pytest

from garray.backend import Check, Gather, Search
from garray_conformance.suite.ops.case import INT64, Case
from garray_conformance.suite.ops.expected import subnormal
from garray_conformance.suite.ops.memory import FRESH, TIGHT, UNALIGNED, Region
from garray_conformance.suite.ops.samples import COMPUTED, dtypes, ordinary, specials

BOOL, INT32 = np.dtype(bool), np.dtype(np.int32)


@pytest.mark.parametrize(
    ("shape", "strides", "offset"),
    [
        ((1,), (0,), 7),
        ((1031,), (1,), 0),
        ((1031,), (1,), 2**31 - 500),
        ((1031,), (-3,), 5),
        ((1031,), (2**33,), 2**40),
        ((19, 37), (1, 0), 0),
        ((5, 7, 9), (1, 2**31, -5), 0),
    ],
    ids=lambda value: str(value).replace(" ", "").replace("-", "minus"),
)
def test_index(check, shape, strides, offset):
    case = Case(shape)
    case.store(case.index(strides, offset), offset + np.tensordot(strides, np.indices(shape), 1))
    check(case)


def wild(places, valid):
    """Jumps that would fault, or land in a guard, if a device followed those that are not valid."""
    return np.where(valid, places, np.resize([2**40, -(2**40), -1, 2**62, -(2**63)], valid.shape))


@dtypes(quick=["bool", "int16", "float16", "float32", "uint64", "complex128"])
def test_gather(check, dtype):
    table = np.concatenate([specials(dtype), ordinary(dtype, 100)])
    for n in (3, 1031):
        places, valid = np.random.default_rng(n).integers(table.size, size=n), ordinary(BOOL, n)
        case = Case((n,))
        # From the middle, so that jumps are negative too.
        operand = case.walk(Region.of(table, UNALIGNED), (0,), start=50)
        value = case.node(Gather(dtype, operand, (case.load(wild(places - 50, valid)), case.load(valid))))
        case.store(value, np.where(valid, table[places], dtype.type(0)))
        check(case)


@dtypes(["float32"])
@pytest.mark.parametrize("axis", [0, 1])
def test_gather_along_an_axis(check, dtype, axis):
    table, places = ordinary(dtype, (40, 40)), np.random.default_rng(0).integers(40, size=21)
    expected = table.take(places, axis)
    case = Case(expected.shape)
    index = case.load(np.expand_dims(places, 1 - axis))
    jump = case.apply("multiply", index, case.scalar(1 if axis else 40, INT64))
    operand = case.walk(Region.of(table, TIGHT), (40, 0) if axis else (0, 1))
    case.store(case.node(Gather(dtype, operand, (jump, case.constant(1, BOOL)))), expected)
    check(case)


@dtypes(COMPUTED, quick=["bool", "int8", "uint64", "float32", "float64", "complex64"])
def test_search(check, backend, dtype):
    values = np.concatenate([specials(dtype), ordinary(dtype, 100)])
    values = values[backend.info.subnormals | ~subnormal(values)]
    table = np.sort(np.concatenate([values[::2], values[::3]]))
    random = np.random.default_rng(0)
    some = random.integers(table.size, size=values.size)
    runs = [(0 * some, 0 * some + table.size), (some, random.integers(table.size - some + 1)), (some, some % 2)]
    for starts, counts in runs:
        case = Case(values.shape)
        operand = case.walk(Region.of(table, UNALIGNED), (0,))
        args = tuple(map(case.load, (values, starts, counts)))
        for side in ("left", "right"):
            places = [np.searchsorted(table[a : a + n], x, side) for x, a, n in zip(values, starts, counts)]
            case.store(case.node(Search(INT64, operand, side, args)), np.array(places))
        check(case)


@dtypes(["float32"])
def test_search_in_a_run_for_each_row(check, dtype):
    tables, values = np.sort(ordinary(dtype, (7, 33))), ordinary(dtype, (7, 50), 1)
    case = Case(values.shape)
    args = case.load(values), case.constant(0, INT64), case.scalar(33, INT64)
    found = case.node(Search(INT64, case.walk(Region.of(tables, TIGHT), (33, 0)), "left", args))
    case.store(found, np.array([*map(np.searchsorted, tables, values)]))
    check(case)


@pytest.mark.parametrize("folded", [False, True], ids=["map", "reduce"])
@pytest.mark.parametrize("failing", [[], [0], [517], [1030]], ids=["none", "first", "middle", "last"])
def test_check_writes_its_code_only_on_failure(check, folded, failing):
    check(checked(folded, failing))


def test_check_that_fails_everywhere(check):
    check(checked(False, slice(None)))


@pytest.mark.parametrize("failing", [(0,), (1,), (0, 1)], ids=["first", "second", "both"])
def test_checks_that_share_a_buffer_write_their_own_flags(check, failing):
    x = ordinary(INT32, 1031)
    case = Case(x.shape)
    case.store(case.load(x), x)
    flags = Region.of(np.array([5, 5], INT32), FRESH)
    expected = np.array([70 + slot if slot in failing else 5 for slot in range(2)], INT32)
    for slot in range(2):
        ok = np.arange(1031) != (500 if slot in failing else -1)
        case.expect(Check(case.walk(flags, (0,), slot), (case.load(ok), case.scalar(70 + slot, INT32))), expected)
    check(case)


def checked(folded, failing):
    x = ordinary(INT32, (1, 1031) if folded else 1031)
    ok = np.ones(x.shape, bool)
    ok[..., failing] = False
    case = Case(x.shape, reduced=int(folded))
    if folded:
        case.store(case.fold("max", case.load(x)), x.max(keepdims=True))
    else:
        case.store(case.load(x), x)
    flag = case.walk(Region.of(np.array([5], INT32), FRESH))
    case.expect(Check(flag, (case.load(ok), case.scalar(77, INT32))), np.array([5 if ok.all() else 77], INT32))
    return case
