"""Assemble a whole source for a kernel and a work shape."""

from __future__ import annotations

import contextlib
import functools
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from garray.backend import Kernel, Load, Scalar, Scatter
from garray_codegen._analysis import operand_of
from garray_codegen._dialect import LOCAL_SUM_BYTES, Dialect
from garray_codegen._edges import edges_of
from garray_codegen._indices import quotient, write_indices
from garray_codegen._lanes import TILE_ROWS
from garray_codegen._library import type_name, with_helpers
from garray_codegen._reduction import ReductionWriter
from garray_codegen._work_shape import VARIES, WorkShape
from garray_codegen._writer import Writer

_MAX_TILES = 4
"""The most transposed operands that are copied to tiles. Each tile takes tens of kilobytes of the stack."""


class Source(NamedTuple):
    text: str
    buffers: int
    numbers: tuple[str, ...]
    """`Args` holds these as indices, then an int64 offset for each operand, then the scalars."""
    scalars: tuple[np.dtype[Any] | None, ...]
    """The dtype of each scalar, by number; None for one that the kernel does not use."""


def assemble(dialect: Dialect, declarations: str, body: str, buffers: int, group_size: int) -> str:
    entry = dialect.entry(buffers, group_size, textwrap.indent(body, "  "))
    text = with_helpers(f"{declarations}\n\n{entry}", dialect.helpers)
    return f"{dialect.prelude.strip()}\n\n{text}\n"


@functools.lru_cache(maxsize=1024)
def generate(kernel: Kernel, shape: WorkShape, dialect: Dialect, partials: frozenset[int]) -> Source:
    edges = edges_of(kernel, shape.strides, shape.lane_axis) if dialect.group_size == 1 and shape.has_pieces else []
    out = Writer(kernel, shape, dialect, partials, edges)
    written = {effect.operand for effect in kernel.effects}
    used = written | {operand_of(node) for node in kernel.nodes}
    for number, operand in enumerate(kernel.operands):
        if operand.buffer is not None and number in used:
            pointer = f"GLOBAL {'' if number in written else 'const '}{type_name(operand.dtype)}*"
            # Added in bytes, or compilers merge it with each index and then address every element in 64-bit steps.
            start = f"buffer{operand.buffer} + a.offset{number} * {operand.dtype.itemsize}"
            out.line(f"{pointer} x{number} = ({pointer})({start});")
    shared = _write_reduction(out) if shape.kept < shape.rank else _write_map(out)
    macros = out.lane_macros()
    if out.on_cpu:
        macros.append(work_macro(out))

    scalars = {node.number: node.dtype for node in kernel.nodes if isinstance(node, Scalar)}
    declarations = "\n".join([args_struct(out, len(kernel.operands), scalars), *macros])
    buffers = 1 + max(operand.buffer for operand in kernel.operands if operand.buffer is not None) + shape.finishes
    text = assemble(dialect, declarations, "\n".join(shared + out.lines), buffers, shape.group_size)
    return Source(text, buffers, tuple(out.numbers), tuple(map(scalars.get, range(max(scalars, default=-1) + 1))))


def work_macro(out: Writer) -> str:
    return f"#define WORK {out.number('work').removeprefix('a.')}"


def args_struct(out: Writer, operands: int, scalars: dict[int, np.dtype[Any]]) -> str:
    fields = [
        *(f"idx\0{name};" for name in out.numbers),
        *(f"i64\0offset{number};" for number in range(operands)),
        *(f"{type_name(scalars[number])}\0scalar{number};" for number in sorted(scalars)),
    ]
    members = textwrap.fill(" ".join(fields), 110, initial_indent="  ", subsequent_indent="  ").replace("\0", " ")
    return f"typedef {'i64' if out.shape.wide else 'i32'} idx;\ntypedef struct {{\n{members}\n}} Args;"


def _stretch_loop(out: Writer, tile: str) -> str:
    stretch, items = out.number("stretch"), out.number("items")
    out.line(f"const idx last = {items} - {tile} * {stretch} < {stretch} ? {items} : ({tile} + 1) * {stretch};")
    return f"for (idx t = {tile} * {stretch}; t < last; t++)"


def item_loop(out: Writer) -> str:
    """The head of a block that runs for each `t` that is this work item's."""
    if out.shape.group_size == 1:
        return _stretch_loop(out, "(idx)group")
    first = f"(idx)group * {out.shape.group_size} + item"
    if out.shape.summed_locally:
        return f"for (idx t = {first}; t < {out.number('items')}; t += {out.number('sweep')})"
    out.line(f"const idx t = {first};")
    return f"if (t < {out.number('items')})"


def _write_map(out: Writer) -> list[str]:
    transposed = _transposed_loads(out)
    for number, load in transposed.items():
        out.line(f"{type_name(load.dtype)} tile{number}[{TILE_ROWS}][{out.shape.width + 16}];")
    sums = _local_sums(out, out.shape.summed_locally) if out.shape.summed_locally else contextlib.nullcontext()
    with sums, out.block(item_loop(out)), out.when(write_indices(out, "t", range(out.shape.rank))):
        out.checkpoint()
        if transposed:
            _fill_tiles(out, transposed)
        with out.each_piece():
            out.compute((arg for effect in out.kernel.effects for arg in effect.args), out.kind_for(out.kernel.effects))
            out.perform(out.kernel.effects)
    return []


@contextlib.contextmanager
def _local_sums(out: Writer, effect: Scatter) -> Iterator[None]:
    """What goes before and after a group's work. A 64-bit sum takes two words, the low one first."""
    dtype, step = out.kernel.operands[effect.operand].dtype, out.shape.group_size
    out.line(f"LOCAL u32 sums[{LOCAL_SUM_BYTES // 4}];")
    out.line(f"for (int j = item; j < {LOCAL_SUM_BYTES // 4}; j += {step}) sums[j] = 0;")
    out.line("BARRIER();")
    yield
    out.line("BARRIER();")
    with out.block(f"for (int j = item; j < {LOCAL_SUM_BYTES // dtype.itemsize}; j += {step})"):
        total = "sums[j]" if dtype.itemsize == 4 else "sums[2 * j] | (u64)sums[2 * j + 1] << 32"
        out.line(f"const {type_name(dtype)} total = ({type_name(dtype)})({total});")
        with out.when("total"):  # so there is such a place
            out.combine_atomically("add", dtype, f"x{effect.operand} + j", "total")


def _transposed_loads(out: Writer) -> dict[int, Load]:
    shape = out.shape
    if not out.on_cpu or shape.tile_axis is None:
        return {}
    loads = {number: node for number, node in enumerate(out.kernel.nodes) if isinstance(node, Load)}
    transposed = [
        (number, load)
        for number, load in loads.items()
        if shape.strides[load.operand][shape.tile_axis] == 1 and shape.strides[load.operand][shape.lane_axis] == VARIES
    ]
    return dict(transposed[:_MAX_TILES])


def _fill_tiles(out: Writer, loads: dict[int, Load]) -> None:
    """Read a tile along its memory. Its columns may be a power of two apart, and a cache holds few such lines."""
    axis = out.shape.tile_axis
    out.line(f"const int row = t % {TILE_ROWS};")
    with out.block(f"if (row == 0 || t == (idx)group * {out.number('stretch')})"):
        out.line(f"const idx left = {out.number(f'n{axis}')} - at{axis};")
        out.line(f"const int rows = left < {TILE_ROWS} - row ? left : {TILE_ROWS} - row;")
        with out.each_odd_lane(), out.block("for (int k = 0; k < rows; k++)"):
            for number, load in loads.items():
                place = out.position(load.operand, shift=load.shift)
                out.line(f"tile{number}[row + k][l] = x{load.operand}[{place} + k];")
    out.tiles = {number: f"tile{number}[row][l]" for number in loads}


def _write_reduction(out: Writer) -> list[str]:
    """Returns the declarations of shared arrays, which OpenCL wants outermost."""
    shape, rows = out.shape, ReductionWriter(out)
    if shape.split:
        chunk, turns = out.number("chunk"), out.number("turns")
        out.line(f"const idx split = {quotient(out, '(idx)group', 'tiles')};")
        out.line(f"const idx tile = (idx)group - split * {out.number('tiles')};")
        start, end = f"split * {chunk}", f"{turns} - split * {chunk} < {chunk} ? {turns} : (split + 1) * {chunk}"
    else:
        out.line("const idx tile = (idx)group;")
        start, end = "0", out.number("turns")
    if shape.group_size == 1:
        out.line(f"const idx first = {start}, end = {end};")
        with out.block(_stretch_loop(out, "tile")):
            write_indices(out, "t", range(shape.kept))
            rows.write()
        return []
    items, slot_bits = out.number("items"), out.number("slot_bits")
    if shape.by_rows:
        out.line(f"const int part = item & ({out.number('parts')} - 1), slot = item >> {out.number('part_bits')};")
    else:
        out.line(f"const int part = item >> {slot_bits}, slot = item - (part << {slot_bits});")
    out.line("// An item with no row must still meet the barriers. It shadows the last row, and has no effects.")
    out.line(f"const b8 active = (tile << {slot_bits}) + slot < {items};")
    out.line(f"const idx t = active ? (tile << {slot_bits}) + slot : {items} - 1;")
    out.line(f"const idx first = {start} + part, end = {end if shape.parts else f'active ? ({end}) : 0'};")
    write_indices(out, "t", range(shape.kept))
    rows.write()
    return list(rows.merger.shared.values())
