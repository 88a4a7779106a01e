"""Reductions, as every function that reduces needs them. This is the hot path, and is compiled."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from garray._array.array import garray
from garray._array.copies import copy_as, filled
from garray._array.dtypes import DType
from garray._array.instructions import record
from garray._record.layout import Layout, memory_order, new_layout
from garray._record.program import INT64, Program
from garray._record.recipes import Recipe

FoldOp = Literal["sum", "prod", "min", "max", "argmin", "argmax"]
Axes = int | Sequence[int] | None

_HALF, _SINGLE = np.dtype(np.float16), np.dtype(np.float32)
_IDENTITY = {"sum": 0, "prod": 1}


def axes_of(axis: Axes, ndim: int) -> tuple[int, ...]:
    """An `axis` argument as sorted, distinct, non-negative axes."""
    if axis is None:
        return tuple(range(ndim))
    if type(axis) is int and (-ndim <= axis < ndim or (ndim == 0 and axis in (0, -1))):
        return (axis % ndim,) if ndim else ()
    return tuple(sorted(normalize_axis_tuple(axis, ndim)))


def fold(op: FoldOp, x: garray, axis: Axes = None, keepdims: bool = False, dtype: DType | None = None) -> garray:
    """Fold `x`, cast to `dtype`, over axes. On bools, `sum` is any and `prod` is all."""
    if x._selected is not None and axis is None and not keepdims and op in _IDENTITY:
        x = x._selected.padded(_IDENTITY[op])
    layout, tape = x._layout, x._tape
    axes = axes_of(axis, len(layout.shape))
    dtype = dtype or layout.dtype
    if not layout.size:
        result = _result_layout(layout, axes, keepdims, INT64 if op.startswith("arg") else dtype)
        if op not in _IDENTITY and not math.prod([layout.shape[axis] for axis in axes]):
            raise ValueError(f"zero-size array to reduction operation {op} which has no identity")
        return filled(tape, result, _IDENTITY.get(op, 0))
    recipe = tape.recipes.get((_reduction, op, layout, axes, bool(keepdims), dtype))
    folded = record(tape, recipe, (x._storage,), (0, x._offset), ())
    return copy_as(folded, dtype, "K", True) if dtype.char == "e" and not op.startswith("arg") else folded


def _result_layout(source: Layout, axes: tuple[int, ...], keepdims: bool, dtype: DType) -> Layout:
    stay = [axis for axis in range(len(source.shape)) if keepdims or axis not in axes]
    shape = tuple(1 if axis in axes else source.shape[axis] for axis in stay)
    return new_layout(shape, dtype, memory_order(shape, [tuple(source.strides[axis] for axis in stay)]), scalar=True)


def _reduction(op: FoldOp, source: Layout, axes: tuple[int, ...], keepdims: bool, dtype: DType) -> Recipe:
    program = Program(op, source.shape)
    value = program.load(source).astype(dtype).astype(_SINGLE if dtype == _HALF else dtype)
    if dtype.kind == "b":
        op = {"sum": "max", "prod": "min"}.get(op, op)  # type: ignore[assignment]
    reduced = tuple(axis for axis in axes if source.shape[axis] != 1)
    if reduced:
        value = program.fold(op, value)
    elif op.startswith("arg"):
        value = program.constant(0, INT64)
    result = _result_layout(source, axes, keepdims, value.dtype)
    strides = list(result.strides)
    for axis in axes:
        strides[axis : axis + keepdims] = [0]
    return program.reduce(value, result, tuple(strides), reduced)
