"""Extending an array past its ends, in `ndimage`'s modes. It is one kernel, which computes its own indices."""

from __future__ import annotations

from collections.abc import Sequence

import garray as ga
from garray._array.instructions import emit, recipe_for
from garray._array.scalars import launch_value
from garray._record.layout import Layout, new_layout
from garray._record.program import INT64, Program, Value
from garray._record.recipes import Recipe, Sizes

Widths = Sequence[tuple[int, int]]

_Axis = tuple[int, str, bool]
"""An axis that has margins, its mode, and whether a margin goes over the data more than once."""
_PERIODIC = "wrap", "reflect", "mirror"


def extended(x: ga.garray, widths: Widths, mode: str | Sequence[str], cval: complex = 0) -> ga.garray:
    """`x` with margins before and after each axis. `cval` must be a value of its dtype."""
    modes = [mode] * x.ndim if isinstance(mode, str) else mode
    shape, axes, scalars = [*x.shape], list[_Axis](), list[complex]()
    for axis, (before, after) in enumerate(widths):
        if before or after:
            n, own = shape[axis], modes[axis]
            own = "nearest" if n == 1 and own in _PERIODIC else own
            axes.append((axis, own, own in _PERIODIC and bool(max(before, after) >= n)))
            scalars += int(before), n, x._layout.strides[axis]
            shape[axis] += int(before + after)
    if not axes:
        return x
    if not x.size:
        return ga.full(shape, cval, x.dtype, device=x.device)
    recipe = recipe_for(x._tape, _extension, x._layout, Sizes(shape), tuple(axes))
    return emit(x._tape, recipe, [x], (*scalars, launch_value(x.dtype.type(cval), x.dtype)))


def _extension(layout: Layout, shape: tuple[int, ...], axes: tuple[_Axis, ...]) -> Recipe:
    program = Program("extension", shape)
    jump, valid = program.constant(0, INT64), program.constant(True, bool)
    for axis, mode, repeats in axes:
        index = program.counter(tuple(int(other == axis) for other in range(len(shape))))
        before, n, stride = (program.scalar(INT64) for _ in range(3))
        inside, step = ~(index < before) & (index < before + n), -before
        if mode == "constant":
            valid &= inside
        else:  # the middle of a row has one jump, and so is a contiguous load
            step = inside.where(step, _source(index - before, n, mode, repeats) - index)
        jump += step * stride
    value = program.gather(layout.dtype, layout.strides, jump, valid)
    return program.store(valid.where(value, program.scalar(layout.dtype)), new_layout(shape, layout.dtype))


def _source(place: Value, n: Value, mode: str, repeats: bool) -> Value:
    """The index in the data that stands for a place, which may be beyond its ends."""
    if mode == "nearest":
        return place.apply("maximum", 0).apply("minimum", n - 1)
    period = n if mode == "wrap" else n * 2 - 2 * (mode == "mirror")
    place = place.apply("remainder", period) if repeats else (place < 0).where(place + period, place)
    if mode == "wrap":
        return (place < n).where(place, place - n)
    return place.apply("minimum", period - (mode == "reflect") - place)
