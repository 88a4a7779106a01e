"""NumPy's conventions for shapes, axes and indices, which the families that rearrange arrays share."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from garray._array import masks
from garray._array.array import garray
from garray._array.coercion import asarray
from garray._array.copies import copy_as
from garray._array.dtypes import DType, held_as
from garray._array.elementwise import Elementwise
from garray._array.indexed import Selection, gather
from garray._array.instructions import common_tape, counter, emit, recipe_for
from garray._array.transfer import upload
from garray._array.views import reshaped
from garray._plan.form import Shape
from garray._record.layout import dense_strides, new_layout
from garray._record.program import INT64, Program
from garray._record.recipes import Recipe
from garray._record.tape import Tape
from garray._runtime.devices import Device

ShapeLike = SupportsIndex | Sequence[SupportsIndex] | garray
DeviceLike = str | Device | None

_GPU_PRIORITY = 100
_MOST_LISTED = 16
_CLIPPED = Elementwise("clipped index", lambda index, last: index.apply("maximum", 0).apply("minimum", last))


def is_gpu(tape: Tape) -> bool:
    """Whether each element has a thread of its own, and a read leaves them all idle."""
    return tape.device.info.priority >= _GPU_PRIORITY


def as_integers(values: Any) -> tuple[int, ...]:
    """One integer, or a sequence of them, as a tuple."""
    if type(values) is tuple or type(values) is list:
        return tuple(map(operator.index, values))
    if isinstance(values, garray | np.ndarray):
        values = values.tolist()
    return tuple(map(operator.index, values)) if isinstance(values, Sequence) else (operator.index(values),)


def whole(number: Any) -> int:
    """An integer, where NumPy also takes a float such as 2.0 or a bool for one."""
    if isinstance(number, garray | np.ndarray | np.generic):
        number = number.item()
    return int(number) if isinstance(number, float) and number.is_integer() else operator.index(number)


def as_shape(shape: ShapeLike) -> Shape:
    sizes = as_integers(shape)
    if sizes and min(sizes) < 0:
        raise ValueError("negative dimensions are not allowed")
    return sizes


def flat_or_along(x: garray, axis: SupportsIndex | None) -> tuple[garray, int]:
    """The array and a non-negative axis of it, where None means the flattened array."""
    if axis is None:
        return x if x.ndim == 1 else reshaped(x, (x.size,)), 0
    return x, normalize_axis_index(operator.index(axis), x.ndim)


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """The key that applies `index` to one non-negative axis."""
    return (*(slice(None),) * axis, index, ...)


def resized(shape: Shape, axis: int, *sizes: int) -> Shape:
    """`shape` with `sizes` in place of one non-negative axis."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def places(x: garray, shape: Shape, axis: int = 0) -> garray:
    """Each element's index along one axis of `shape`, on the device of `x`. It fuses, and so takes no memory."""
    return counter(x._storage.tape, shape, tuple(int(other == axis) for other in range(len(shape))))


def listed(tape: Tape, host: NDArray[Any]) -> garray:
    """A host array on a device. A few real numbers go as the scalars of a kernel, which fuses and needs no upload."""
    if not 0 < host.size <= _MOST_LISTED or host.dtype.char not in "lqfd":
        return upload(host, tape)
    return emit(tape, recipe_for(tape, _listing, host.shape, held_as(host.dtype)), (), tuple(host.ravel().tolist()))


def _listing(shape: Shape, dtype: DType) -> Recipe:
    program = Program("numbers", shape)
    place, value = program.counter(dense_strides(shape, range(len(shape)))), program.scalar(dtype)
    for number in range(1, math.prod(shape)):
        value = place.apply("equal", number).where(program.scalar(dtype), value)
    return program.store(value, new_layout(shape, dtype))


def cycled(x: garray, shape: Shape) -> garray:
    """A new array, filled with the elements of `x` in C order, over and over. There must be some."""
    flat, total = reshaped(x, (x.size,)), math.prod(shape)
    if total <= flat.size:
        return copy_as(reshaped(flat[:total], shape))
    return gather(Selection(flat, (0,), [counter(flat._storage.tape, shape) % flat.size], 0))


def true_places(a: Any) -> tuple[garray, ...]:
    """What `nonzero` gives, and `where` of a condition alone."""
    mask = asarray(a, bool)
    if not mask.ndim:
        raise ValueError("Calling nonzero on 0d arrays is not allowed. Use atleast_1d(scalar).nonzero() instead.")
    return tuple(masks.nonzero(mask))


def ordered_like(model: garray, result: garray) -> garray:
    """A new result in the C or Fortran order of `model`, so that `ravel` and `reshape` alias it as in NumPy."""
    layout = model._layout
    return asarray(result, order="C" if layout.c_contiguous else "F" if layout.f_contiguous else None)


def beside(x: garray, value: Any, dtype: DType | None = None) -> garray:
    """`value` as an array on the device of `x`. An array on another device is refused."""
    if isinstance(value, garray):
        common_tape((x, value))
        if dtype is None and value.ndim:
            return value
    return asarray(value, dtype, device=x.device)


def host_indices(indices: Any) -> NDArray[Any]:
    """Indices as NumPy's `take` and its kin read them: floats are truncated, unless they come in an array."""
    found = np.asarray(indices)
    return found if isinstance(indices, np.ndarray) or found.dtype.kind != "f" else np.asarray(indices, INT64)


def as_indices(x: garray, indices: Any, size: int, mode: str = "raise", axis: int = 0) -> garray:
    """Indices into `size` elements, on the device of `x`. Those from the host are checked here and now."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"clipmode must be one of 'clip', 'raise', or 'wrap' (got {mode!r})")
    if not isinstance(indices, garray):
        indices = host_indices(indices)
    if indices.dtype.kind not in "biu":
        raise TypeError(f"Cannot cast array data from {indices.dtype!r} to {INT64!r} according to the rule 'safe'")
    if indices.size and not size:
        raise IndexError("cannot take from, or put into, an empty axis")
    if mode == "raise" and isinstance(indices, np.ndarray) and indices.size:
        for extreme in (int(indices.min()), int(indices.max())):
            if not -size <= extreme < size:
                raise IndexError(f"index {extreme} is out of bounds for axis {axis} with size {size}")
    found = beside(x, indices)
    if mode == "raise":
        return copy_as(found, INT64) if found.dtype.kind == "b" else found
    found = asarray(found, INT64)
    return found % size if mode == "wrap" else _CLIPPED(found, size - 1)


def require_cast(source: DType, target: DType, casting: Any) -> None:
    if not np.can_cast(source, target, casting):
        raise TypeError(f"Cannot cast array data from {source!r} to {target!r} according to the rule {casting!r}")


def require_array(x: object, role: str) -> None:
    """What is written in place cannot be host data: the write would go to a copy."""
    if not isinstance(x, garray):
        raise TypeError(f"{role} must be a garray, not {type(x).__name__}")
