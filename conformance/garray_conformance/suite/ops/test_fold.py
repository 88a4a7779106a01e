"""Reductions: every fold, in every shape that a backend may treat in its own way."""

import math

import numpy as np
import pytest

from garray.backend import Gather, Load, Store
from garray_conformance.suite.ops.case import INT64, Case
from garray_conformance.suite.ops.expected import Exactly, summed, widened
from garray_conformance.suite.ops.launching import Prepared
from garray_conformance.suite.ops.memory import (
    BACKWARDS,
    CONTIGUOUS,
    PADDED,
    STRIDED,
    TIGHT,
    TRANSPOSED,
    UNALIGNED,
    Layout,
    Region,
)
from garray_conformance.suite.ops.samples import (
    COMPUTED,
    INEXACT,
    LONG,
    STRIDED_IF_QUICK,
    WIDEST,
    dtypes,
    factors,
    finer,
    ordinary,
    param,
    whole,
)

FOLDS = ("sum", "prod", "min", "max", "argmin", "argmax")

# The shape, how many of its axes are folded, and the input's layout.
SPACES = {
    "rows": ((19, 301), 1, TIGHT),
    "columns": ((37, 301), 1, TRANSPOSED),
    "all": ((1, 20_011), 1, TIGHT),
    "short_rows": ((301, 3), 1, TIGHT),
    "short_columns": ((301, 5), 1, TRANSPOSED),
    "few_columns": ((3, 9001), 1, TRANSPOSED),
    "few_rows": ((3, 9001), 1, UNALIGNED),
    "strided": ((19, 301), 1, STRIDED),
    "backwards": ((19, 301), 1, BACKWARDS),
    "two_folded_axes": ((5, 13, 37), 2, PADDED),
    "two_folded_axes_transposed": ((5, 13, 37), 2, TRANSPOSED),
    "two_kept_axes": ((5, 7, 67), 1, PADDED),
    "all_of_three_axes": ((1, 23, 19, 29), 3, Layout(transposed=True, backwards=(2,))),
    "long_rows": ((6, LONG), 1, TIGHT),
    "large_row": ((1, 2**20 + 7), 1, TIGHT),
    "large_columns": ((5, 100_003), 1, TRANSPOSED),
    "large_number_of_rows": ((66_001, 35), 1, TIGHT),
}
LENGTHS = [2, 7, 8, 9, 31, 32, 33, 63, 64, 65, 255, 256, 257, 1023, 1024, 1025, 4097]


def folds_of(dtype):
    """The front-end turns a sum or a product of bools into `max` or `min`."""
    return FOLDS[2:] if dtype == "bool" else FOLDS


def with_extremes(dtype, rows, length):
    """Rows whose extremes come first, last or twice, so that a lost end or a late tie shows."""
    x, random = whole(dtype, (rows, length)), np.random.default_rng(3)
    if dtype.kind == "b":
        changes = random.integers(length + 1, size=(rows, 1))
        changes[::3], changes[1::3] = length - 1, length
        return (np.arange(length) >= changes) ^ (np.arange(rows)[:, None] % 2 == 1)
    if dtype.kind == "u":
        x += 10
    low, high = (1, np.iinfo(dtype).max - 1) if dtype.kind == "u" else (-9, 9)
    for kind, (extreme, other) in enumerate([(high, low), (low, high)]):
        chosen = np.arange(kind, rows, 3)
        x[chosen[:, None], random.integers(length, size=(chosen.size, 2))] = other
        x[chosen, -1 if kind == 0 else 0] = extreme
    x[2::3, -1], x[2::6, 0] = low, high
    return x


def with_fine_parts(dtype, rows, length):
    return finer(whole(dtype, (rows, length)))


def with_specials(dtype, rows, length):
    """Rows that hold NaNs, or nothing but what a backend might start its fold from."""
    x = with_extremes(dtype, rows, length)
    if dtype.kind in "iu":
        x[:] = ordinary(dtype, x.shape)
        x[1::4], x[2::4] = np.iinfo(dtype).min, np.iinfo(dtype).max
    elif dtype.kind in "fc":
        x[0::8, length // 3], x[0::8, length // 2], x[1::8, -1], x[2::8, 0] = np.nan, np.nan, np.nan, np.nan
        x[3::8], x[4::8] = -np.inf, np.inf
        x[5::8] -= 20
        x[6::8, 0], x[6::8, -1] = np.inf, -np.inf
        x[7::8] += 20
    return x


def build(device, ops, dtype, shape, reduced, layout, fill):
    kept = shape[:-reduced]
    rows, length = math.prod(kept), math.prod(shape[-reduced:])
    terms = fill(dtype, rows, length).reshape(shape)
    case = Case(shape, reduced)
    for op in ops:
        x = factors(dtype, shape) if op == "prod" else terms
        expected = getattr(x.reshape(rows, length), op)(axis=1, **({"dtype": dtype} if op in FOLDS[:2] else {}))
        expected = Exactly(expected.reshape(kept + (1,) * reduced), either_zero=True)
        case.store(case.fold(op, case.load(x, layout)), expected, op=op)
    return case


def is_quick(name, space):
    """Each space of a dtype costs compilations, but that of long rows is the same kernel as that of short ones."""
    if name == "float32":
        return space != "long_rows"
    if space == "rows":
        return name not in STRIDED_IF_QUICK
    return name in {"strided": STRIDED_IF_QUICK, "long_rows": WIDEST, "columns": ["int8"], "all": ["complex128"]}[space]


@pytest.mark.parametrize(
    ("op", "dtype", "space"),
    [
        param(op, name, space, quick=is_quick(name, space))
        for name in COMPUTED
        for space in (SPACES if name == "float32" else ["rows", "columns", "all", "strided", "long_rows"])
        for op in folds_of(name)
    ],
    indirect=["dtype"],
)
def test_fold(check, op, dtype, space):
    fills = [with_extremes, with_specials, *[with_fine_parts] * (dtype.char in "dD")]
    for fill in fills[:1] if space == "long_rows" else fills:
        check.packed(build, folds_of(dtype), op, dtype, *SPACES[space], fill)


@dtypes(["float32"])
@pytest.mark.parametrize("op", FOLDS)
@pytest.mark.thorough
def test_every_row_length(check, op, dtype):
    for length in LENGTHS:
        check.packed(build, FOLDS, op, dtype, (9, length), 1, TIGHT, with_extremes)


@pytest.mark.parametrize(
    ("op", "dtype", "space"),
    [
        param("sum", name, space, quick=name == "float32")
        for name in INEXACT
        for space in ("large_row", "large_columns", "rows")
    ],
    indirect=["dtype"],
)
def test_sum_keeps_its_bound_at_any_length(check, op, dtype, space):
    shape, _, layout = SPACES[space]
    # Equal terms round the same way each time, which is the worst case for a running sum.
    for x in (np.full(shape, 0.1, dtype), ordinary(dtype, shape) + 1):
        wide, case = widened(x), Case(shape, 1)
        expected = summed(wide.sum(1, keepdims=True), abs(wide).sum(1, keepdims=True), dtype)
        case.store(case.fold(op, case.load(x, layout)), expected)
        check(case)


@dtypes(["float32"])
@pytest.mark.parametrize("space", ["rows", "columns", "all"])
def test_sum_gives_the_same_bits_twice(backend, dtype, space):
    shape, _, layout = SPACES[space]
    case, total = Case(shape, 1), Region(dtype, (shape[0], 1))
    value = case.fold("sum", case.load(ordinary(dtype, shape), layout))
    case.effects.append(Store(case.walk(total), (value,)))
    first, *later = (case.contents(backend, total) for _ in range(4))
    for again in later:
        np.testing.assert_array_equal(again, first)


def total(x):
    return x.sum(-1, keepdims=True, dtype=x.dtype)


ARRANGEMENTS = pytest.mark.parametrize("space", ["rows", "columns", "all", param("short_rows", quick=False)])


@dtypes(["float32"])
@ARRANGEMENTS
def test_fold_beside_stores_in_place(check, dtype, space):
    shape, _, layout = SPACES[space]
    x, weights = whole(dtype, shape), whole(dtype, (shape[0], 1), 1)
    case = Case(shape, 1)
    along, across = case.walk(Region.of(x, layout)), case.walk(Region.of(weights))
    old, weight = case.node(Load(dtype, along)), case.node(Load(dtype, across))
    new = case.apply("multiply", old, weight)
    case.expect(Store(along, (new,)), x * weights)
    case.expect(Store(across, (case.apply("add", weight, weight),)), 2 * weights)
    case.store(case.fold("sum", case.apply("add", new, old)), Exactly(total(x * weights + x), True), STRIDED)
    check(case)


@dtypes(["int64"])
@ARRANGEMENTS
def test_fold_of_gathers_counters_and_broadcasts(check, dtype, space):
    shape, _, layout = SPACES[space]
    table, places = ordinary(dtype, 50), np.random.default_rng(0).integers(50, size=shape)
    case = Case(shape, 1)
    source = case.walk(Region.of(table, TIGHT), (0, 0))
    gathered = case.node(Gather(dtype, source, (case.load(places, layout), case.constant(1, np.dtype(bool)))))
    counted = case.apply("add", gathered, case.index((7, 1), 3))
    case.store(case.fold("sum", counted), total(table[places] + 3 + np.tensordot((7, 1), np.indices(shape), 1)))
    case.store(case.fold("sum", case.scalar(3, INT64)), np.full((shape[0], 1), 3 * shape[1]))
    check(case)


@pytest.fixture
def longest_row(backend):
    if not backend.info.max_row_length:
        pytest.skip("not supported: the device declares no row programs")
    return backend.info.max_row_length


@dtypes(["float32"])
@pytest.mark.parametrize("space", ["rows", "columns", "short_rows", "large_row", "large_columns"])
@pytest.mark.usefixtures("longest_row")
def test_results_are_used_once_a_row_at_any_length(check, dtype, space):
    shape, _, layout = SPACES[space]
    x, before = with_extremes(dtype, *shape), ordinary(dtype, (shape[0], 1))
    case = Case(shape, 1)
    running, value = case.walk(Region.of(before)), case.load(x, layout)
    scaled = case.apply("multiply", case.fold("sum", value), case.scalar(0.25, dtype))
    case.expect(Store(running, (case.apply("add", case.node(Load(dtype, running)), scaled),)), before + total(x) / 4)
    place = case.cast(case.fold("argmax", value), dtype)
    expected = x.argmax(1, keepdims=True).astype(dtype) - x.min(1, keepdims=True)
    case.store(case.apply("subtract", place, case.fold("min", value)), expected)
    check(case)


def row_program(dtype, shape, reduced, layout):
    """The shape of a softmax, in place and in exact arithmetic: two folds, the second of which needs the first."""
    axes = tuple(range(-reduced, 0))
    x = with_extremes(dtype, math.prod(shape[:-reduced]), math.prod(shape[-reduced:])).reshape(shape)
    lowered = x - x.max(axes, keepdims=True)
    totals = lowered.sum(axes, keepdims=True, dtype=dtype)
    case = Case(shape, reduced)
    operand = case.walk(Region.of(x, layout))
    value = case.node(Load(dtype, operand))
    difference = case.apply("subtract", value, case.fold("max", value))
    second = case.fold("sum", difference)
    case.expect(Store(operand, (case.apply("add", difference, second),)), lowered + totals)
    case.store(second, totals)
    return case


@pytest.mark.parametrize(
    ("dtype", "length"),
    [
        *(param("float32", n, quick=n in (2, 32, 33, 257, 1025)) for n in LENGTHS),
        param("float32", "longest"),
        *(param(name, 65, quick=name == "int8") for name in ("int8", "int64", "float64", "complex64")),
    ],
    indirect=["dtype"],
)
def test_row_program(check, longest_row, dtype, length):
    length = min(longest_row, 2**17 if length == "longest" else length)
    for rows in (1, 11):
        check(row_program(dtype, (rows, length), 1, CONTIGUOUS))


@dtypes(["float32"])
@pytest.mark.parametrize("space", ["columns", "strided", "two_folded_axes", "two_kept_axes"])
def test_row_program_in_any_layout(check, longest_row, dtype, space):
    shape, reduced, layout = SPACES[space]
    if math.prod(shape[-reduced:]) > longest_row:
        pytest.skip(f"not supported: the device declares no row programs longer than {longest_row}")
    check(row_program(dtype, shape, reduced, layout))


@dtypes(["float32"])
def test_result_is_stored_all_along_its_row(check, longest_row, dtype):
    x = with_extremes(dtype, 7, min(longest_row, 100))
    case = Case(x.shape, 1)
    case.store(case.fold("max", case.load(x)), np.broadcast_to(x.max(1, keepdims=True), x.shape))
    check(case)


MANY = 2**22
"""From so many elements, a backend may write code for one length of row."""
ROW_LENGTHS = [2, 3, 7, 8, 12, 25, 64, 100, 333, 1001, 1024, 5001, 10_000]


@pytest.mark.parametrize(
    ("dtype", "length"),
    [*(("float32", n) for n in ROW_LENGTHS), ("int8", 20), ("int16", 7), ("float64", 10), ("complex64", 33)],
    indirect=["dtype"],
)
@pytest.mark.thorough
def test_large_number_of_rows_of_each_length(check, backend, dtype, length):
    shape = (MANY // length + 3, length)
    check(build(backend, folds_of(dtype), dtype, shape, 1, TIGHT, with_specials))
    if length <= backend.info.max_row_length:
        for layout in (TIGHT, UNALIGNED, PADDED)[: 3 if length in (3, 12) else 1]:
            check(row_program(dtype, shape, 1, layout))


@dtypes(["float32", "float64"])
@pytest.mark.parametrize("shape", [(2051, 2053), (70_001, 61), (71, 60_001)])
@pytest.mark.thorough
def test_large_fold_over_pairs(check, dtype, shape):
    ours, theirs = whole(dtype, (shape[0], 1), 1), whole(dtype, (1, shape[1]), 2)
    case = Case(shape, 1)
    gap = case.apply("subtract", case.load(ours), case.load(theirs))
    case.store(case.fold("sum", gap), Exactly(total(ours - theirs), either_zero=True))
    case.store(case.fold("argmin", case.apply("absolute", gap)), abs(ours - theirs).argmin(1, keepdims=True))
    check(case)


@dtypes(["float32", "float64"])
@pytest.mark.parametrize("shape", [(1, MANY + 4), (13, 541_001)])
@pytest.mark.thorough
def test_large_fold_of_few_rows(check, backend, dtype, shape):
    check(
        build(backend, ("sum", "min", "argmax"), dtype, shape, 1, TRANSPOSED if shape[0] > 1 else TIGHT, with_extremes)
    )


@dtypes(["float32"])
@pytest.mark.parametrize("shape", [(1, 70_000), (3, 70_001), (8, 40_000), (13, 20_000), (100, 3000), (301, 2000)])
@pytest.mark.thorough
def test_few_long_rows_are_folded_again_and_again(backend, dtype, shape):
    """Whatever a backend keeps between the groups that share a row must be ready for the next launch."""
    layout, launch = TRANSPOSED if shape[0] > 3 else TIGHT, None
    for fill in (with_extremes, with_specials, with_extremes):
        case = build(backend, ("sum", "max", "argmin"), dtype, shape, 1, layout, fill)
        launch = launch or Prepared(backend, case.kernel(), case.geometry())
        assert [finding.problem for finding in case.run(backend, launch).values()] == [None] * 3


@dtypes(["float32", "float64"], quick=["float32"])
def test_division_along_a_row_is_exact_at_every_scale(check, backend, longest_row, dtype):
    """A backend may share one reciprocal along a row, and take a short way with numbers that are not extreme."""
    if not (backend.info.exact_division and backend.info.subnormals):
        pytest.skip("not supported: the device declares no exact division, or no subnormals")
    facts, random, shape = np.finfo(dtype), np.random.default_rng(4), (4000, min(longest_row, 16))
    scales = random.integers(facts.minexp - facts.nmant, facts.maxexp, (2, shape[0], 1))
    scales[0, ::4] = random.integers(facts.minexp - 2, facts.minexp + 2 * facts.nmant, (shape[0] // 4, 1))
    with np.errstate(all="ignore"):
        x = np.ldexp(random.uniform(1, 2, shape) * random.choice([-1, 1], shape), scales[0]).astype(dtype)
        divisors = np.ldexp(random.uniform(1, 2, shape) * random.choice([-1, 1], (shape[0], 1)), scales[1]).astype(
            dtype
        )
        x[::7, 1], x[::101, 0], x[1::101, -1], divisors[2::101], divisors[3::101] = 0, -0.0, np.inf, 0, np.inf
        case = Case(shape, 1)
        value, divisor = case.load(x), case.load(divisors)
        case.store(case.apply("divide", value, case.fold("max", divisor)), x / divisors.max(1, keepdims=True))
        case.store(case.apply("divide", value, divisor), x / divisors)
        case.store(case.apply("sqrt", value), np.sqrt(x))
    check(case)
