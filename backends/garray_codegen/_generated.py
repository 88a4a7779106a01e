"""The calls that run a generated kernel: one, or two for a split reduction that does not finish itself."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from garray.backend import Geometry, Kernel
from garray_codegen._calls import Calls, Offset, Place
from garray_codegen._dialect import Dialect
from garray_codegen._indices import number_value
from garray_codegen._merging import partial_bytes
from garray_codegen._source import Source, generate
from garray_codegen._split import split_reduction
from garray_codegen._work_shape import Work, share_out


def kernel_calls(kernel: Kernel, geometry: Geometry, dialect: Dialect, aligned: bool) -> Calls:
    buffers = 1 + max(operand.buffer or 0 for operand in kernel.operands)
    calls = Calls(buffers)
    add_generated(
        calls, dialect, kernel, geometry, range(buffers), [*map(Offset, range(len(kernel.operands)))], aligned
    )
    return calls


def add_kernel(
    calls: Calls, dialect: Dialect, kernel: Kernel, geometry: Geometry, places: Sequence[Place], aligned: bool
) -> None:
    """Add the calls that run a kernel of your own making, as one step of a routine.

    Operand `k` must use buffer `k`, and any counters must come last. `places` says where each operand lies among the
    job's buffers, with -1 for a counter's buffer. With `aligned`, each offset must be 0 or an `Offset`.
    """
    buffers, offsets = [buffer for buffer, _ in places if buffer >= 0], [offset for _, offset in places]
    add_generated(calls, dialect, kernel, geometry, buffers, offsets, aligned)


def add_generated(
    calls: Calls,
    dialect: Dialect,
    kernel: Kernel,
    geometry: Geometry,
    buffers: Sequence[int],
    offsets: Sequence[int | Offset],
    aligned: bool,
) -> None:
    """With `aligned`, the job may ask for aligned offsets. One that is a number must then be 0."""
    work = share_out(kernel, geometry, dialect, aligned)
    for operand in work.shape.packed:
        if isinstance(offset := offsets[operand], Offset):
            calls.require_alignment(offset.operand, work.shape.width)
    if work.shape.finishes:
        buffers = [*buffers, calls.scratch(work.numbers["partials"] * partial_bytes(kernel), np.dtype(np.uint8))]
    if work.shape.finishes or not work.shape.split:
        add_source(calls, generate(kernel, work.shape, dialect, frozenset()), work, buffers, offsets)
        return
    split = split_reduction(kernel, geometry, work.numbers["splits"], work.shape.by_rows)
    first = work.with_operands(split.first_geometry)
    first.numbers["split_stride"] = split.split_stride
    second = share_out(split.second, split.second_geometry, dialect, aligned=False, may_split=False)
    partials = frozenset(range(len(kernel.operands), len(split.first.operands)))
    buffers, offsets = [*buffers, calls.scratch(split.scratch_bytes, np.dtype(np.uint8))], [*offsets, *split.offsets]
    add_source(calls, generate(split.first, first.shape, dialect, partials), first, buffers, offsets)
    add_source(calls, generate(split.second, second.shape, dialect, frozenset()), second, buffers, offsets)


def add_source(
    calls: Calls, source: Source, work: Work, buffers: Sequence[int], offsets: Sequence[int | Offset]
) -> None:
    numbers = [number_value(work.numbers, name) for name in source.numbers]
    codes = ("q" if work.shape.wide else "i") * len(numbers) + "q" * len(offsets)
    grid = work.groups, work.shape.group_size
    calls.kernel(source.text, grid, buffers[: source.buffers], codes, [*numbers, *offsets], source.scalars)
