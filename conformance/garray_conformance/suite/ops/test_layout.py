"""Maps over every kind of walk through memory, and at the sizes where vectors and work-groups end."""

import numpy as np
import pytest

from garray.backend import Load, Store
from garray_conformance.suite.ops.case import Case, choice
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
from garray_conformance.suite.ops.samples import NAMES, dtypes, ordinary, param

SIZES = [1, 2, 3, 4, 5, *(2**bits + step for bits in (3, 4, 5, 6, 7, 8, 10) for step in (-1, 0, 1)), 4099]

# The shape, the second input's shape, and the layouts of the first input and of the output.
WALKS = {
    "one_element": ((1,), (1,), UNALIGNED, UNALIGNED),
    "unaligned_input": ((301,), (301,), UNALIGNED, CONTIGUOUS),
    "unaligned_output": ((301,), (301,), CONTIGUOUS, UNALIGNED),
    "strided_input": ((301,), (301,), STRIDED, CONTIGUOUS),
    "strided_output": ((301,), (301,), CONTIGUOUS, STRIDED),
    "backwards_input": ((301,), (301,), BACKWARDS, CONTIGUOUS),
    "backwards_output": ((301,), (301,), CONTIGUOUS, BACKWARDS),
    "broadcast_element": ((301,), (1,), CONTIGUOUS, CONTIGUOUS),
    "broadcast_row": ((19, 64), (1, 64), CONTIGUOUS, CONTIGUOUS),
    "broadcast_column": ((19, 37), (19, 1), CONTIGUOUS, CONTIGUOUS),
    "padded_rows": ((19, 64), (19, 64), PADDED, PADDED),
    "short_rows": ((301, 3), (1, 3), PADDED, CONTIGUOUS),
    "long_rows": ((2, 2053), (2, 1), CONTIGUOUS, PADDED),
    "transposed_input": ((67, 37), (67, 37), TRANSPOSED, CONTIGUOUS),
    "transposed_output": ((67, 37), (67, 37), CONTIGUOUS, TRANSPOSED),
    "rank_3": ((5, 7, 33), (5, 1, 33), Layout(backwards=(1,), padding=1), CONTIGUOUS),
    "rank_4": ((3, 5, 2, 7), (1, 5, 1, 7), Layout(transposed=True, step=2, backwards=(0, 3)), PADDED),
    "rank_8": ((2, 3) * 4, (2, 1) * 4, TRANSPOSED, CONTIGUOUS),
}
EVERY_WIDTH = ("unaligned_input", "padded_rows")
WIDTHS = ("int8", "float16", "float32", "int64", "complex128")


@pytest.mark.parametrize(
    ("dtype", "walk"),
    [
        param(name, walk, quick=name == "float32" or (name in WIDTHS and walk in EVERY_WIDTH))
        for name in NAMES
        for walk in WALKS
        if name in WIDTHS or walk in (*EVERY_WIDTH, "backwards_output")
    ],
    indirect=["dtype"],
)
def test_walk(check, dtype, walk):
    check(choice(dtype, *WALKS[walk]))


@dtypes(quick=WIDTHS)
def test_every_size_reaches_its_last_element_and_stops(check, dtype):
    for n in SIZES:
        check(choice(dtype, (n,), (n,), TIGHT, CONTIGUOUS))


@dtypes(["float32", "uint8"], quick=["float32"])
def test_every_row_length(check, dtype):
    for n in SIZES[1:-4]:
        check(choice(dtype, (5, n), (1, n), TIGHT, PADDED))


@dtypes(["float32"])
@pytest.mark.parametrize("shape", [(2**21 + 3,), (70_001, 5), (3, 70_001), (66_000, 2, 3)], ids=str)
def test_large_space(check, dtype, shape):
    """Past 65,535, where some axes of a GPU's grid end."""
    check(choice(dtype, shape, (1,) * (len(shape) - 1) + shape[-1:], CONTIGUOUS, PADDED))


@dtypes(["float32", "int8"])
def test_one_launch_serves_every_offset(check, backend, dtype):
    """Alignment is a fact of the launch, not of what was prepared."""
    first = choice(dtype, (300,), (300,), CONTIGUOUS, CONTIGUOUS)
    launch = Prepared(backend, first.kernel(), first.geometry())
    for source, target in [(0, 0), (1, 0), (0, 1), (2, 2), (4, 8), (3, 5), (16, 16)]:
        case = choice(dtype, (300,), (300,), Layout(before=source), Layout(before=target))
        check.findings(*case.run(backend, launch).values())


@dtypes(["float32", "int8"], quick=["float32"])
@pytest.mark.parametrize("shape", [(1031,), (19, 37)], ids=str)
def test_loads_see_memory_as_it_was_before_the_stores(check, dtype, shape):
    a, b = ordinary(dtype, shape, 1), ordinary(dtype, shape, 2)
    case = Case(shape)
    first, second = case.walk(Region.of(a, PADDED)), case.walk(Region.of(b))
    x, y = case.node(Load(dtype, first)), case.node(Load(dtype, second))
    case.expect(Store(first, (case.apply("add", x, y),)), a + b)
    case.expect(Store(second, (x,)), a)
    check(case)


@dtypes(["float32", "uint8", "complex64"], quick=["float32", "uint8"])
def test_shifted_loads(check, dtype):
    for n in (5, 64, 1031):
        a = ordinary(dtype, n + 2)
        case = Case((n,))
        operand = case.walk(Region.of(a, TIGHT))
        left, middle, right = (case.node(Load(dtype, operand, shift)) for shift in range(3))
        case.store(case.apply("subtract", case.apply("add", left, right), middle), a[:-2] + a[2:] - a[1:-1])
        check(case)


@dtypes(["float32"])
def test_several_operands_in_one_buffer(check, dtype):
    a = ordinary(dtype, (21, 40))
    case, region = Case((19, 38)), Region.of(a, TIGHT)
    above, below, level = (case.walk(region, start=start) for start in (1, 81, 40))
    vertical = case.apply("add", case.node(Load(dtype, above)), case.node(Load(dtype, below)))
    horizontal = case.apply("add", case.node(Load(dtype, level)), case.node(Load(dtype, level, 2)))
    case.store(
        case.apply("subtract", vertical, horizontal), (a[:-2, 1:-1] + a[2:, 1:-1]) - (a[1:-1, :-2] + a[1:-1, 2:])
    )
    check(case)


@dtypes(["float32"])
def test_fill_reads_nothing(check, dtype):
    case = Case((1031,))
    case.store(case.scalar(0.1, dtype), np.full(case.shape, 0.1, dtype), UNALIGNED)
    check(case)


@dtypes(["int32"])
def test_as_many_operands_as_the_device_declares_room_for(check, backend, dtype):
    count = min(30, backend.info.max_buffers - 1, (backend.info.max_argument_bytes - 104) // 32)
    arrays = [ordinary(dtype, 67, seed) for seed in range(count)]
    case = Case((67,))
    total = case.constant(0, dtype)
    for number, x in enumerate(arrays):
        total = case.apply("add", total, case.apply("multiply", case.load(x, STRIDED), case.scalar(number + 1, dtype)))
    case.store(total, sum(x * (number + 1) for number, x in enumerate(arrays)))
    check(case)
