"""Recording an instruction from arrays, and the simplest ones: copy, fill and count."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from garray._array.array import garray, record
from garray._array.dtypes import DType
from garray._plan.form import Shape, Strides
from garray._record.layout import Layout, dense_strides, memory_order, new_layout
from garray._record.program import INT64, Program, Recipe
from garray._record.site import user_stacklevel
from garray._record.tape import Tape

_LARGEST_HALF = float(np.finfo(np.float16).max)


def common_tape(arrays: Sequence[garray]) -> Tape:
    tape = arrays[0]._storage.tape
    for array in arrays:
        if array._storage.tape is not tape:
            raise ValueError(
                f"The operands are on two devices, {tape.name} and {array._storage.tape.name}. "
                "Move one with x.to_device(...)."
            )
    return tape


def recipe_for(tape: Tape, build: Callable[..., Recipe], *args: Hashable) -> Recipe:
    """`build(*args)`, cached on the device."""
    key = (build, *args)
    return tape.recipes.get(key) or tape.remember(key, build(*args))


def emit(tape: Tape, recipe: Recipe, inputs: Sequence[garray], scalars: tuple[Any, ...] = ()) -> garray:
    """Record an instruction that makes a new array."""
    return record(tape, recipe, tuple([x._storage for x in inputs]), (0, *[x._offset for x in inputs]), scalars)


def emit_into(out: garray, recipe: Recipe, inputs: Sequence[garray], scalars: tuple[Any, ...] = ()) -> None:
    """Record an instruction that writes into `out`. The inputs have been through `apart_from`."""
    operands = (out, *inputs)
    out._storage.tape.append(
        (recipe, tuple([x._storage for x in operands]), tuple([x._offset for x in operands]), scalars)
    )


def apart_from(out: garray, source: garray, scattered: bool = False) -> garray:
    """`source`, or a copy if writing `out` could change an element of it before it is read."""
    if source._storage is not out._storage or (not scattered and is_same_view(out, source)):
        return source
    return copy_as(source)


def is_same_view(a: garray, b: garray) -> bool:
    one, other = a._layout, b._layout
    return (
        a._storage is b._storage
        and (a._offset, one.dtype, one.shape) == (b._offset, other.dtype, other.shape)
        and (one is other or one.strides_in(one.shape) == other.strides_in(one.shape))
    )


def fills_storage(array: garray) -> bool:
    """With a dense layout, a write to such an array leaves nothing of what the storage held."""
    return array._layout.nbytes == array._storage.nbytes


def require_writeable(layout: Layout) -> None:
    if layout.is_scalar:
        raise TypeError("this 0-d array stands for a NumPy scalar, so it cannot be written; use garray.array(x)")
    if not layout.writeable:
        raise ValueError("assignment destination is read-only")


def broadcast_shapes(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes), default=0)
    result = []
    for sizes in zip(*((1,) * (rank - len(shape)) + shape for shape in shapes)):
        stretched = set(sizes) - {1}
        if len(stretched) > 1:
            raise ValueError(f"operands could not be broadcast together with shapes {' '.join(map(str, shapes))}")
        result.append(stretched.pop() if stretched else 1)
    return tuple(result)


def launch_value(value: Any, dtype: DType) -> Any:
    """A scalar converted as NumPy's assignment does, errors included, to the Python number that a launch takes."""
    cell = np.empty((), dtype)
    if type(value) in (int, float) and abs(value) <= _LARGEST_HALF:  # `errstate` costs more than all the rest
        cell[()] = value
        return cell.item()
    with np.errstate(over="ignore"):
        cell[()] = value
    return cell.item()


def copy_as(array: garray, dtype: DType | None = None, order: str = "K", scalar: bool = False) -> garray:
    """A new array with the same values, cast if asked. With `scalar`, a 0-d one stands for a NumPy scalar."""
    tape, layout = array._storage.tape, array._layout
    _warn_of_lost_imaginary(layout.dtype, dtype or layout.dtype)
    recipe = recipe_for(tape, _copy, layout, dtype or layout.dtype, order, scalar)
    return record(tape, recipe, (array._storage,), (0, array._offset), ())


def copy_recipe(tape: Tape, layout: Layout) -> Recipe:
    return recipe_for(tape, _copy, layout, layout.dtype, "K", False)


def _copy(layout: Layout, dtype: DType, order: str, scalar: bool) -> Recipe:
    program = Program("copy", layout.shape)
    return program.store(program.load(layout), new_layout(layout.shape, dtype, axis_order(layout, order), scalar))


def axis_order(layout: Layout, order: str) -> list[int]:
    """The axes, outermost first, of a new array like this one in NumPy's `order`."""
    order = order.upper() if isinstance(order, str) else order
    if order not in ("C", "F", "A", "K"):
        raise ValueError(f"order must be one of 'C', 'F', 'A', or 'K' (got {order!r})")
    axes = list(range(len(layout.shape)))
    if order == "K":
        return memory_order(layout.shape, [layout.strides])
    return axes[::-1] if order == "F" or (order == "A" and layout.f_contiguous and not layout.c_contiguous) else axes


def assign(out: garray, source: garray) -> None:
    """`out[...] = source`."""
    tape = common_tape((out, source))
    _warn_of_lost_imaginary(source.dtype, out.dtype)
    source = apart_from(out, source)
    recipe = recipe_for(tape, _assignment, out._layout, fills_storage(out), source._layout)
    if not is_same_view(out, source):  # as `x[i] += y` ends by asking
        emit_into(out, recipe, (source,))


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
    recipe = recipe_for(out._storage.tape, _fill, out._layout, fills_storage(out))
    emit_into(out, recipe, (), (launch_value(value, out.dtype),))


def filled(tape: Tape, layout: Layout, value: Any) -> garray:
    """A new array, which may stand for a scalar, with every element `value`."""
    return emit(tape, recipe_for(tape, _fill, layout, None), (), (launch_value(value, layout.dtype),))


def _fill(out: Layout, fills: bool | None) -> Recipe:
    if fills is not None:
        require_writeable(out)
    program = Program("fill", out.shape)
    return program.store(program.scalar(out.dtype), out, whole=fills is not False and out.dense)


def counter(tape: Tape, shape: Shape, strides: Strides | None = None) -> garray:
    """The int64 array `sum(index[axis] * strides[axis])`; by default each element's place in C order.

    It fuses, so that it takes no memory unless it is kept.
    """
    return emit(tape, recipe_for(tape, _counter, shape, strides), ())


def _counter(shape: Shape, strides: Strides | None) -> Recipe:
    program = Program("counter", shape)
    steps = dense_strides(shape, range(len(shape))) if strides is None else strides
    return program.store(program.counter(steps), new_layout(shape, INT64))


def _warn_of_lost_imaginary(source: DType, target: DType) -> None:
    if source.kind == "c" and target.kind not in "cb":
        message = "Casting complex values to real discards the imaginary part"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=user_stacklevel())
