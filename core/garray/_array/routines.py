"""The optional ops: a device's own routine where it has one, else a default composed from the required ops."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from garray._array.array import garray, new_array
from garray._array.copies import copy_as, filled
from garray._array.dtypes import DType
from garray._array.elementwise import CHOOSE, Elementwise
from garray._array.folds import fold
from garray._array.indexed import Selection, combine, search_runs
from garray._array.instructions import common_tape, counter, recipe_for, record
from garray._array.views import contiguous, permuted, reshaped
from garray._plan.form import LONGEST_CHAIN, Access, Form, Shape
from garray._record.layout import Layout, layout_of, new_layout
from garray._record.program import INT64, Program, Value
from garray._record.recipes import Recipe, Sizes, recipe_of
from garray.backend import Routine, Tensor

ScanOp = Literal["sum", "prod", "min", "max"]

_HALF, _SINGLE = np.dtype(np.float16), np.dtype(np.float32)
_COMBINE = {
    op: Elementwise(f"running {op}", lambda x, y, name=name: Value.apply(x, name, y))
    for op, name in {"sum": "add", "prod": "multiply", "min": "minimum", "max": "maximum"}.items()
}


def has_routine(name: str, x: garray) -> bool:
    return x._storage.tape.device.has_routine(name, x.dtype)


def call_routine(
    name: str, inputs: Sequence[garray], outputs: tuple[tuple[Shape, DType], ...], *options: Any
) -> list[garray]:
    """Record a routine that the device has, on inputs laid out as `Routine` promises, none of them empty."""
    tape = common_tape(inputs)
    layouts = tuple([new_layout(shape, dtype) for shape, dtype in outputs])
    recipe = recipe_for(tape, _routine, name, tuple([x._layout for x in inputs]), layouts, options)
    results = [new_array(tape, layout) for layout in layouts]
    operands = (*results, *inputs)
    tape.append(recipe, tuple([x._storage for x in operands]), tuple([x._offset for x in operands]), ())
    return results


def _routine(name: str, inputs: tuple[Layout, ...], outputs: tuple[Layout, ...], options: tuple[Any, ...]) -> Recipe:
    tensors = tuple(Tensor(layout.dtype, layout.shape, layout.strides) for layout in (*outputs, *inputs))
    routine = Routine(name, tensors[: len(outputs)], tensors[len(outputs) :], options)
    accesses = tuple(Access(tensor.dtype, (), scattered=True) for tensor in tensors)
    return recipe_of(Form(name, (), accesses, len(accesses), routine=routine), outputs[0])


def along_rows(name: str, x: garray, length: int, dtype: DType, *options: Any) -> garray:
    """A routine from `(rows, n)` to `(rows, length)`, on the last axis of an array that is not empty."""
    x = contiguous(x)
    recipe = x._tape.recipes.get((_along_rows, name, x._layout, Sizes((length,)), dtype, options))
    return record(x._tape, recipe, (x._storage,), (0, x._offset), ())


def _along_rows(name: str, x: Layout, length: Shape, dtype: DType, options: tuple[Any, ...]) -> Recipe:
    rows = math.prod(x.shape[:-1])
    recipe = _routine(name, (new_layout((rows, x.shape[-1]), x.dtype),), (new_layout((rows, *length), dtype),), options)
    recipe.layout = new_layout((*x.shape[:-1], *length), dtype)
    return recipe


def scan(op: ScanOp, x: garray, axis: int) -> garray:
    """The running fold along a non-negative axis, in the dtype of `x`."""
    if x.dtype == _HALF:
        return copy_as(scan(op, copy_as(x, _SINGLE), axis), _HALF)
    if not x.size or x.shape[axis] == 1:
        return copy_as(x)
    if x.dtype.kind == "b":
        op = {"sum": "max", "prod": "min"}.get(op, op)  # type: ignore[assignment]
    x = contiguous(x)
    if has_routine("scan", x):
        return record(x._tape, x._tape.recipes.get((_scan, op, x._layout, axis)), (x._storage,), (0, x._offset), ())
    lines = copy_as(reshaped(x, _around(x.shape, axis)))
    for reach in _powers_of_two_below(x.shape[axis]):
        _COMBINE[op](lines[:, :-reach], lines[:, reach:], out=lines[:, reach:])
    return reshaped(lines, x.shape)


def _around(shape: Shape, axis: int) -> Shape:
    return math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])


def _scan(op: ScanOp, x: Layout, axis: int) -> Recipe:
    lines = new_layout(_around(x.shape, axis), x.dtype)
    recipe = _routine("scan", (lines,), (lines,), (op,))
    recipe.layout = new_layout(x.shape, x.dtype)
    return recipe


def sort(name: Literal["sort", "argsort"], x: garray, axis: int) -> garray:
    """The values in order along a non-negative axis, or their places. Stable, with NaN last."""
    dtype = x.dtype if name == "sort" else INT64
    if x.dtype == _HALF:
        return copy_as(sort(name, copy_as(x, _SINGLE), axis), dtype)
    if not x.size:
        return new_array(x._storage.tape, new_layout(x.shape, dtype))
    order = [*(other for other in range(x.ndim) if other != axis), axis]
    moved, n = permuted(x, order), x.shape[axis]
    if has_routine(name, x):
        moved = along_rows(name, moved, n, dtype)
    else:
        moved = reshaped(_merge_sort(name, reshaped(contiguous(moved), (x.size // n, n))), moved.shape)
    return permuted(moved, [order.index(other) for other in range(x.ndim)])


def _merge_sort(name: str, rows: garray) -> garray:
    """Merge runs of doubling length. An element's new place is its rank in its own run plus that in its partner."""
    tape, shape, n = rows._storage.tape, rows.shape, rows.shape[1]
    carried = [copy_as(rows), *([counter(tape, shape, (0, 1))] if name == "argsort" else [])]
    for width in _powers_of_two_below(n):
        place = _merged_place(carried[0], width)
        merged = [new_array(tape, new_layout(shape, x.dtype)) for x in carried]
        for target, source in zip(merged, carried):
            combine("write", Selection(reshaped(target, (rows.size,)), (0,), [place], 0), source)
        carried = merged
    return carried[-1]


def _merged_place(keys: garray, width: int) -> garray:
    tape, n = keys._storage.tape, keys.shape[1]
    column, row_start = counter(tape, keys.shape, (0, 1)), counter(tape, keys.shape, (n, 0))
    partner = _COMBINE["min"]((column & -width) ^ width, n)
    count, second = _COMBINE["min"](n - partner, width), (column & width) != 0
    # Equal keys keep their order: those of the first run go before those of the second.
    rank = search_runs(keys, keys, "left", row_start + partner, CHOOSE(second, 0, count))
    rank = rank + search_runs(keys, keys, "right", row_start + partner, CHOOSE(second, count, 0))
    return row_start + (column & ~width) + rank


def _powers_of_two_below(n: int) -> list[int]:
    return [1 << bit for bit in range((n - 1).bit_length())]


def batched_product(a: garray, b: garray) -> garray:
    """`(batch, m, k)` by `(batch, k, n)`, of one dtype.

    With no batch, `a` may be `(k,)`, or else `b` may; and `a` may have more axes, if it is in C order.
    """
    tape = common_tape((a, b))
    key = ("matmul", a._layout, b._layout)  # as `@` looks for it
    recipe = tape.recipes.find(key)
    if recipe is None:
        shape = (*a.shape[:-1], *b.shape[1:][-1:])
        if a.dtype == _HALF:
            return copy_as(batched_product(copy_as(a, _SINGLE), copy_as(b, _SINGLE)), _HALF)
        if not a.size or not b.size:
            return filled(tape, new_layout(shape, a.dtype), 0)
        if _is_folded(a._layout, b._layout, tape.device.info.folded_products):
            recipe = tape.recipes.make(key, partial(_folded_product, tape.device.info.folded_products))
            return record(tape, recipe, (a._storage, b._storage), (0, a._offset, b._offset), ())
        # A dot product or an outer product is better as a kernel of ours, which fuses.
        if a.shape[-1] == 1 or math.prod(shape[-2:]) == 1 or not has_routine("matmul", a):
            terms = a[..., None] * (b[..., None, :, :] if a.ndim > 1 else b) if b.ndim > 1 else a * b
            return contiguous(fold("sum", terms, -min(b.ndim, 2)))
        if not (_as_matrices(_as_rows(a._layout, b._layout), False) and _as_matrices(b._layout, True)):
            a, b = (x if _as_matrices(x._layout, second) else copy_as(x, order="C") for second, x in enumerate((a, b)))
            return batched_product(a, b)
        recipe = tape.recipes.make(key, partial(_product, tape.device.info.folded_products))
    return record(tape, recipe, (a._storage, b._storage), (0, a._offset, b._offset), ())


def _is_folded(a: Layout, b: Layout, fewest: int) -> bool:
    """Whether a product by a vector is one fold. The planner may write a short one out, and that takes one operand."""
    if 1 not in (len(a.shape), len(b.shape)) or a.dtype is not b.dtype or a.dtype.char not in "fdFD":
        return False
    is_large = len(a.shape) == len(b.shape) or (a if b.shape[1:] == () else b).size >= fewest
    return a.shape[-1] == b.shape[0] and a.shape[-1] > LONGEST_CHAIN and is_large


def _folded_product(fewest: int, a: Layout, b: Layout) -> Recipe:
    if not _is_folded(a, b, fewest):  # `@` finds this recipe by its formula, which this check gives its guards
        raise AssertionError
    result = new_layout((*a.shape[:-1], *b.shape[1:]), a.dtype, None, True)
    program = Program("matmul", (*result.shape, a.shape[-1]))
    left = program.load(a)
    right = program.walk(b.dtype, (0,) * (len(a.shape) - 1) + b.strides[::-1])
    return program.reduce(program.fold("sum", left * right), result, (*result.strides, 0), (len(result.shape),))


def _product(fewest: int, a: Layout, b: Layout) -> Recipe:
    if _is_folded(a, b, fewest):  # so that the same product always has the same bits
        raise AssertionError
    left, right = _as_matrices(_as_rows(a, b), False), _as_matrices(b, True)
    assert left
    assert right
    # `@` finds this recipe by its formula without asking anyone, so the formula must guard that the factors match.
    assert left.shape[::2] == right.shape[:2]
    recipe = _routine("matmul", (left, right), (new_layout((*left.shape[:2], right.shape[2]), a.dtype),), ())
    recipe.layout = new_layout((*a.shape[:-1], *b.shape[1:][-1:]), a.dtype)
    return recipe


def _as_rows(a: Layout, b: Layout) -> Layout:
    """The first factor, with its stack as one matrix if the second has none."""
    if len(a.shape) <= 2 or len(b.shape) > 2:
        return a
    assert a.c_contiguous
    return new_layout((math.prod(a.shape[:-1]), a.shape[-1]), a.dtype)


def _as_matrices(layout: Layout, second: int) -> Layout | None:
    """A factor's layout in 3-d, with strides as `Routine` promises for matmul; None if that takes a copy."""
    column = (1,) if second and len(layout.shape) == 1 else ()
    batch, rows, columns = (1, 1, *layout.shape, *column)[-3:]
    batch_stride, row_stride, column_stride = (0, 0, *layout.strides, *column)[-3:]
    if batch > 1 and batch_stride < 0:
        return None
    if (columns == 1 or column_stride == 1) and (rows == 1 or row_stride >= columns):
        strides = (columns if rows == 1 else row_stride), 1
    elif (rows == 1 or row_stride == 1) and (columns == 1 or column_stride >= rows):
        strides = 1, (rows if columns == 1 else column_stride)
    else:
        return None
    return layout_of((batch, rows, columns), (batch_stride if batch > 1 else 0, *strides), layout.dtype, False, False)
