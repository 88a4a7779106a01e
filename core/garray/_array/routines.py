"""The optional ops: a device's own routine where it has one, else a default composed from the required ops."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

import garray as ga
from garray._array.array import garray, new_array
from garray._array.dtypes import DType
from garray._array.folds import fold
from garray._array.indexed import Selection, scatter, search
from garray._array.instructions import common_tape, copy_as, counter, emit, filled, recipe_for
from garray._array.views import contiguous, permuted, reshaped
from garray._plan.form import Access, Shape
from garray._record.layout import Layout, layout_of, new_layout
from garray._record.program import INT64, Recipe
from garray.backend import Routine, Tensor

ScanOp = Literal["sum", "prod", "min", "max"]

_HALF, _SINGLE = np.dtype(np.float16), np.dtype(np.float32)


def has_routine(name: str, x: garray) -> bool:
    return x._storage.tape.device.has_routine(name, x.dtype)


def call_routine(
    name: str, inputs: Sequence[garray], outputs: tuple[tuple[Shape, DType], ...], *options: Any
) -> list[garray]:
    """Record a routine that the device has, on inputs laid out as `Routine` promises, none of them empty."""
    tape = common_tape(inputs)
    recipe = recipe_for(tape, _routine, name, tuple([x._layout for x in inputs]), outputs, options)
    results = [new_array(tape, new_layout(shape, dtype)) for shape, dtype in outputs]
    operands = (*results, *inputs)
    tape.append((recipe, tuple([x._storage for x in operands]), tuple([x._offset for x in operands]), ()))
    return results


def _routine(
    name: str, inputs: tuple[Layout, ...], outputs: tuple[tuple[Shape, DType], ...], options: tuple[Any, ...]
) -> Recipe:
    layouts = (*(new_layout(shape, dtype) for shape, dtype in outputs), *inputs)
    tensors = tuple(Tensor(layout.dtype, layout.shape, layout.strides) for layout in layouts)
    routine = Routine(name, tensors[: len(outputs)], tensors[len(outputs) :], options)
    accesses = tuple(Access(layout.dtype, (), scattered=True) for layout in layouts)
    return Recipe(name, (), accesses, len(accesses), routine=routine, layout=layouts[0])


def scan(op: ScanOp, x: garray, axis: int) -> garray:
    """The running fold along a non-negative axis, in the dtype of `x`."""
    if x.dtype == _HALF:
        return copy_as(scan(op, copy_as(x, _SINGLE), axis), _HALF)
    if not x.size or x.shape[axis] == 1:
        return copy_as(x)
    if x.dtype.kind == "b":
        op = {"sum": "max", "prod": "min"}.get(op, op)  # type: ignore[assignment]
    shape = (math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :]))
    lines = reshaped(contiguous(x), shape)
    if has_routine("scan", x):
        (lines,) = call_routine("scan", [lines], ((shape, x.dtype),), op)
    else:
        combine = {"sum": ga.add, "prod": ga.multiply, "min": ga.minimum, "max": ga.maximum}[op]
        lines = copy_as(lines)
        for reach in _powers_of_two_below(shape[1]):
            combine(lines[:, :-reach], lines[:, reach:], out=lines[:, reach:])
    return reshaped(lines, x.shape)


def sort(name: Literal["sort", "argsort"], x: garray, axis: int) -> garray:
    """The values in order along a non-negative axis, or their places. Stable, with NaN last."""
    dtype = x.dtype if name == "sort" else INT64
    if x.dtype == _HALF:
        return copy_as(sort(name, copy_as(x, _SINGLE), axis), dtype)
    if not x.size:
        return new_array(x._storage.tape, new_layout(x.shape, dtype))
    order = [*(other for other in range(x.ndim) if other != axis), axis]
    moved = contiguous(permuted(x, order))
    rows = reshaped(moved, (x.size // x.shape[axis], x.shape[axis]))
    (rows,) = call_routine(name, [rows], ((rows.shape, dtype),)) if has_routine(name, x) else [_merge_sort(name, rows)]
    return permuted(reshaped(rows, moved.shape), [order.index(other) for other in range(x.ndim)])


def _merge_sort(name: str, rows: garray) -> garray:
    """Merge runs of doubling length. An element's new place is its rank in its own run plus that in its partner."""
    tape, shape, n = rows._storage.tape, rows.shape, rows.shape[1]
    carried = [copy_as(rows), *([counter(tape, shape, (0, 1))] if name == "argsort" else [])]
    for width in _powers_of_two_below(n):
        place = _merged_place(carried[0], width)
        merged = [new_array(tape, new_layout(shape, x.dtype)) for x in carried]
        for target, source in zip(merged, carried):
            scatter("write", Selection(reshaped(target, (rows.size,)), (0,), [place], 0), source, distinct=True)
        carried = merged
    return carried[-1]


def _merged_place(keys: garray, width: int) -> garray:
    tape, n = keys._storage.tape, keys.shape[1]
    column, row_start = counter(tape, keys.shape, (0, 1)), counter(tape, keys.shape, (n, 0))
    partner = ga.minimum((column & -width) ^ width, n)
    count, second = ga.minimum(n - partner, width), (column & width) != 0
    # Equal keys keep their order: those of the first run go before those of the second.
    rank = search(keys, keys, "left", row_start + partner, ga.where(second, 0, count))
    rank = rank + search(keys, keys, "right", row_start + partner, ga.where(second, count, 0))
    return row_start + (column & ~width) + rank


def _powers_of_two_below(n: int) -> list[int]:
    return [1 << bit for bit in range((n - 1).bit_length())]


def batched_product(a: garray, b: garray) -> garray:
    """`(batch, m, k)` by `(batch, k, n)`, of one dtype; or, with no batch, `(m, k)` by `(k, n)`."""
    tape = a._storage.tape
    if b._storage.tape is tape and (known := tape.recipes.get(("matmul", a._layout, b._layout))):
        return emit(tape, known, (a, b))
    shape, dtype = (*a.shape[:-1], b.shape[-1]), a.dtype
    if dtype == _HALF:
        return copy_as(batched_product(copy_as(a, _SINGLE), copy_as(b, _SINGLE)), _HALF)
    if not a.size or not b.size:
        return filled(common_tape((a, b)), new_layout(shape, dtype), 0)
    # A dot product or an outer product is better as a kernel of ours, which fuses.
    if a.shape[-1] == 1 or shape[-2:] == (1, 1) or not has_routine("matmul", a):
        return contiguous(fold("sum", a[..., :, :, None] * b[..., None, :, :], -2))
    a, b = (x if _as_matrices(x._layout) else copy_as(x, order="C") for x in (a, b))
    tape, key = common_tape((a, b)), ("matmul", a._layout, b._layout)  # the key under which `@` looks for it
    return emit(tape, tape.recipes.get(key) or tape.remember(key, _product(a._layout, b._layout, shape)), (a, b))


def _product(a: Layout, b: Layout, shape: Shape) -> Recipe:
    inputs = tuple(matrices for layout in (a, b) if (matrices := _as_matrices(layout)))
    recipe = _routine("matmul", inputs, (((1, *shape)[-3:], a.dtype),), ())
    recipe.layout = new_layout(shape, a.dtype)
    return recipe


def _as_matrices(layout: Layout) -> Layout | None:
    """The layout in 3-d, with strides as `Routine` promises for matmul; None if that takes a copy."""
    batch, rows, columns = (1, *layout.shape)[-3:]
    batch_stride, row_stride, column_stride = (0, *layout.strides)[-3:]
    if batch > 1 and batch_stride < 0:
        return None
    if (columns == 1 or column_stride == 1) and (rows == 1 or row_stride >= columns):
        strides = (columns if rows == 1 else row_stride), 1
    elif (rows == 1 or row_stride == 1) and (columns == 1 or column_stride >= rows):
        strides = 1, (rows if columns == 1 else column_stride)
    else:
        return None
    return layout_of((batch, rows, columns), (batch_stride if batch > 1 else 0, *strides), layout.dtype, False, False)
