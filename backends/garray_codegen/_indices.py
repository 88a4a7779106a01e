"""Write the arithmetic that turns a work item's number into indices."""

from __future__ import annotations

from collections.abc import Sequence

from garray_codegen._lanes import TILE_ROWS
from garray_codegen._writer import Writer


def write_indices(out: Writer, counter: str, axes: Sequence[int]) -> str:
    """Define `at0`, `at1` and so on for these axes. Returns the condition that they are in range, if tiles overhang."""
    shape = out.shape
    tiled = shape.tile_axis is not None
    digits = {}
    rest = f"{counter} / {shape.tile_items * TILE_ROWS}" if tiled else counter
    for axis in reversed(axes[1:]):
        extent = out.number(f"e{axis}")
        out.line(f"const idx rest{axis} = {quotient(out, rest, f'e{axis}')};")
        digits[axis], rest = f"{rest} - rest{axis} * {extent}", f"rest{axis}"
    digits[axes[0]] = rest
    if shape.tile_axis is not None:
        across, down = shape.lane_axis, shape.tile_axis
        digits[across] = f"({digits[across]}) * {shape.tile_items} + {counter} % {shape.tile_items}"
        digits[down] = f"({digits[down]}) * {TILE_ROWS} + {counter} / {shape.tile_items} % {TILE_ROWS}"
    for axis in axes:
        scaled = axis == shape.lane_axis and shape.adjacent and shape.width > 1
        out.line(f"const idx at{axis} = {f'({digits[axis]}) * {shape.width}' if scaled else digits[axis]};")
        if scaled and shape.lane_count:
            out.line(f"const int lanes = {shape.lane_count};")
        elif scaled and out.on_cpu:
            left = f"{out.number(f'n{axis}')} - at{axis}"
            out.line(f"const int lanes = {left} < {shape.width} ? {left} : {shape.width};")
    if not tiled:
        return ""
    return (
        f"at{across} < {out.number(f'n{across}' if shape.adjacent else 'step')} && at{down} < {out.number(f'n{down}')}"
    )


def quotient(out: Writer, dividend: str, divisor: str) -> str:
    """A division by one of the launch's numbers. GPUs have no integer divider, so 32-bit indices multiply."""
    if out.shape.wide:
        return f"{dividend} / {out.number(divisor)}"
    return f"quotient_u32({dividend}, {out.number(f'{divisor}_magic')}, {out.number(f'{divisor}_shift')})"


def number_value(numbers: dict[str, int], name: str) -> int:
    """The value to pass for a name that the source asked for."""
    if name in numbers:
        return numbers[name]
    divisor, _, part = name.rpartition("_")
    shift = (numbers[divisor] - 1).bit_length()
    magic = 2**32 * ((1 << shift) - numbers[divisor]) // numbers[divisor] + 1
    return shift if part == "shift" else (magic + 2**31) % 2**32 - 2**31
