"""Copies, assignments and fills. This is the hot path, and is compiled."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from garray._array.array import garray, new_array, viewed
from garray._array.dtypes import DType
from garray._array.instructions import common_tape, lies_apart, record
from garray._array.known import also_known, as_numpy_scalar
from garray._array.scalars import launch_value
from garray._plan.form import Shape, Strides
from garray._record.layout import Layout, axis_order, layout_of, new_layout
from garray._record.program import Program, require_writeable
from garray._record.recipes import Recipe
from garray._record.tape import Tape
from garray._runtime.site import user_stacklevel
from garray.backend import SCALAR_OPS, quiet

_LARGE_JOIN = 2**24


def apart_from(out: garray, source: garray, scattered: bool = False) -> garray:
    """`source`, or a copy if writing `out` could change an element of it before it is read."""
    if source._storage is not out._storage or (
        not scattered and (is_same_view(out, source) or lies_apart(out, source))
    ):
        return source
    return copy_as(source)


def is_same_view(a: garray, b: garray) -> bool:
    if a._get_storage() is not b._get_storage() or a._offset != b._offset:
        return False
    one, other = a._get_layout(), b._get_layout()
    alike = one.dtype == other.dtype and one.shape == other.shape
    return one is other or (alike and one.strides_in(one.shape) == other.strides_in(one.shape))


def copy_as(array: garray, dtype: DType | None = None, order: str = "K", scalar: bool = False) -> garray:
    """A new array with the same values, cast if asked. With `scalar`, a 0-d one stands for a NumPy scalar."""
    storage, layout = array._get_storage(), array._get_layout()
    tape = storage.tape
    if dtype is None:
        dtype = layout.dtype
    else:
        _warn_of_lost_imaginary(layout.dtype, dtype)
        if array._number is not None:  # which the device need not be able to hold
            value = quiet(SCALAR_OPS["cast"].meaning)(as_numpy_scalar(array), dtype).item()
            return also_known(filled(tape, new_layout((), dtype, None, scalar), value), value)
    return record(tape, tape.recipes.get((_copy, layout, dtype, order, scalar)), (storage,), (0, array._offset), ())


def copy_recipe(tape: Tape, layout: Layout) -> Recipe:
    return tape.recipes.get((_copy, layout, layout.dtype, "K", False))


def _copy(layout: Layout, dtype: DType, order: str, scalar: bool) -> Recipe:
    program = Program("copy", layout.shape)
    return program.store(program.load(layout), new_layout(layout.shape, dtype, axis_order(layout, order), scalar))


def assign(out: garray, source: garray) -> None:
    """`out[...] = source`."""
    storage, layout, read, given = out._get_storage(), out._get_layout(), source._get_storage(), source._get_layout()
    tape = storage.tape
    if given.dtype is not layout.dtype:
        _warn_of_lost_imaginary(given.dtype, layout.dtype)
    if source._number is not None:
        fill(out, as_numpy_scalar(source) if layout.dtype.kind in "bc" else as_numpy_scalar(source).real)
    elif read.tape is not tape:
        common_tape((out, source))
    elif read is not storage or lies_apart(out, source):
        recipe = tape.recipes.get((_assignment, layout, layout.nbytes == storage.nbytes, given))
        tape.append(recipe, (storage, read), (out._offset, source._offset), ())
    elif is_same_view(out, source):  # as `x[i] += y` ends by asking
        if not layout.writeable:
            require_writeable(layout)
    else:
        tape.atomically(_assign_copy, out, source)


def _assign_copy(out: garray, source: garray) -> None:
    assign(out, copy_as(source))


def _assignment(out: Layout, fills: bool, source: Layout) -> Recipe:
    require_writeable(out)
    program = Program("assignment", out.shape)
    return program.store(program.walk(source.dtype, stretch(source, out.shape)), out, whole=fills and out.dense)


def stretch(source: Layout, shape: Shape) -> Strides:
    """The strides with which an assignment reads `source` over `shape`. Spare leading axes of one may go."""
    spare = max(0, len(source.shape) - len(shape))
    fits = all(n in (1, wanted) for n, wanted in zip(reversed(source.shape), reversed(shape)))
    if not fits or math.prod(source.shape[:spare]) != 1:
        raise ValueError(f"could not broadcast input array from shape {source.shape} into shape {shape}")
    return source.strides_in(shape)[spare:]


def fill(out: garray, value: Any) -> None:
    """Set every element to a Python or NumPy scalar."""
    storage, layout = out._get_storage(), out._get_layout()
    tape = storage.tape
    recipe = tape.recipes.get((_fill, layout, layout.nbytes == storage.nbytes))
    tape.append(recipe, (storage,), (out._offset,), (launch_value(value, layout.dtype),))


def filled(tape: Tape, layout: Layout, value: Any) -> garray:
    """A new array, which may stand for a scalar, with every element `value`."""
    return record(tape, tape.recipes.get((_fill, layout, None)), (), (0,), (launch_value(value, layout.dtype),))


def _fill(out: Layout, fills: bool | None) -> Recipe:
    """`fills` says whether `out` is all of its storage; None, that it is new."""
    if fills is not None:
        require_writeable(out)
    program = Program("fill", out.shape)
    return program.store(program.scalar(out.dtype), out, whole=fills is not False and out.dense)


def joined(parts: Sequence[Any], axis: int) -> garray | None:
    """The concatenation of small arrays in C order that are alike but along an axis; None for any other parts."""
    model, total = None, 0
    for part in parts:
        if type(part) is not garray:
            return None
        layout = part._layout
        model = layout if model is None else model
        shape, rank = layout.shape, len(model.shape)
        if not (0 <= axis < rank == len(shape) and layout.c_contiguous and layout.dtype is model.dtype):
            return None
        if shape[:axis] != model.shape[:axis] or shape[axis + 1 :] != model.shape[axis + 1 :]:
            return None
        total += shape[axis]
    assert model is not None
    whole = new_layout((*model.shape[:axis], total, *model.shape[axis + 1 :]), model.dtype)
    if whole.nbytes >= _LARGE_JOIN:
        return None
    tape = parts[0]._tape
    out, total = new_array(tape, whole), 0
    for part in parts:
        shape = part._layout.shape
        place = layout_of(shape, whole.strides, whole.dtype, True, False)
        assign(viewed(out, place, total * whole.strides[axis]), part)
        total += shape[axis]
    return out


def _warn_of_lost_imaginary(source: DType, target: DType) -> None:
    if source.kind == "c" and target.kind not in "cb":
        message = "Casting complex values to real discards the imaginary part"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=user_stacklevel())
