"""The calls that run a generated kernel: one, or two for a split reduction that does not finish itself."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from garray.backend import Geometry, Kernel
from garray_codegen._calls import Calls, Offset
from garray_codegen._dialect import Dialect
from garray_codegen._indices import number_value
from garray_codegen._merging import partial_bytes
from garray_codegen._source import Source, generate
from garray_codegen._split import split_reduction
from garray_codegen._work_shape import Work, share_out

Place = tuple[int, int | Offset]
"""One of a job's buffers, and an offset in it."""


def kernel_calls(kernel: Kernel, geometry: Geometry, dialect: Dialect, aligned: bool) -> Calls:
    buffers = 1 + max(operand.buffer or 0 for operand in kernel.operands)
    calls = Calls(buffers, len(kernel.operands))
    add_kernel(calls, dialect, kernel, geometry, range(buffers), [*map(Offset, range(len(kernel.operands)))], aligned)
    return calls


def add_simple(
    calls: Calls, dialect: Dialect, kernel: Kernel, geometry: Geometry, places: Sequence[Place], aligned: bool
) -> None:
    """For a kernel whose operands have a buffer each, in order, and then any counters, whose buffers are -1."""
    buffers, offsets = [buffer for buffer, _ in places if buffer >= 0], [offset for _, offset in places]
    add_kernel(calls, dialect, kernel, geometry, buffers, offsets, aligned)


def add_kernel(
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
    if work.shape.packed:
        calls.packed.update(o.operand for k in work.shape.packed if isinstance(o := offsets[k], Offset))
        calls.alignment = max(calls.alignment, work.shape.width)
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
