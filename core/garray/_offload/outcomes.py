"""What NumPy would return, apart from shapes and values. It is asked, with arrays of at most three elements a side.

So a result's type, dtype, order of axes and ownership are NumPy's by construction. A call that NumPy refuses, warns of,
or answers with a view of an argument is left to NumPy. The classes are on the hot path, so this is compiled.
"""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from garray._offload.twins import DeclinedError
from garray._record.layout import Layout, new_layout
from garray_run._callees import SHAPE, Callee
from garray_run._conditions import filtered

_SIDE, _MOST_AXES = 3, 8
_OPTIONS = frozenset((
    "a", "a_max", "a_min", "axes", "axis", "constant_values", "copy", "cval", "ddof", "decimals", "default", "dtype",
    "edge_order", "fill_value", "indexing", "k", "keepdims", "max", "min", "mode", "n", "norm", "optimize", "ord",
    "order", "out", "pad_width", "reps", "s", "shift", "sigma", "size", "truncate", "type", "boundary", "fillvalue",
))  # fmt: skip
"""The arguments by name that are not rare."""


class Result:
    def __init__(
        self, kind: type, dtype: np.dtype[Any], order: tuple[int, ...], is_long: tuple[bool, ...], owns: bool
    ) -> None:
        self.kind, self.dtype, self.owns = kind, dtype, owns
        self.order = order
        """The axes, outermost first."""
        self.is_long = is_long
        """For each axis, whether the miniature had several elements, and so showed its place in the order."""
        self.met: Layout | None = None
        """The layout of the engine's latest result, for which the next three hold."""
        self.layout: Any = None
        self.fits = False
        """Whether `met` lies in memory as `layout`, NumPy's, does."""
        self.strides: tuple[int, ...] | None = None
        """NumPy's, in bytes, unless they are those of C order."""

    def meet(self, met: Layout, dtype: np.dtype[Any]) -> None:
        """`dtype` is the one that the engine holds this result in."""
        if len(met.shape) > 1 and any(n > 1 and not seen for n, seen in zip(met.shape, self.is_long)):
            raise DeclinedError("the order of NumPy's result is not known")
        layout = new_layout(met.shape, dtype, self.order)
        self.strides = None if layout.c_contiguous else tuple(step * self.dtype.itemsize for step in layout.strides)
        self.met, self.layout, self.fits = met, layout, met.dtype == dtype and met.writeable and met.follows(self.order)


class Outcome:
    def __init__(self, results: tuple[Result, ...], sequence: type | None, returns_target: bool) -> None:
        """`sequence` is tuple or list, if NumPy returns several arrays."""
        self.results, self.sequence, self.returns_target = results, sequence, returns_target


def outcome_of(callee: Callee, args: tuple[Any, ...], options: dict[str, Any], target: Any) -> Outcome:
    """Raises `DeclinedError`, or whatever NumPy does."""
    if rare := options.keys() - _OPTIONS - ({"where"} if target is not None else set()):
        raise DeclinedError(f"it has the argument {min(rare)}")
    small: dict[int, Any] = {}
    args, values = _shrunk(args, small), _shrunk(tuple(options.values()), small)
    if callee.measure == SHAPE:
        args = np.minimum(args[0], _SIDE), *args[1:]
    elif callee.function is operator.getitem:
        args = args[0], tuple(map(_first_elements, args[1]))
    with filtered("error"), np.errstate(all="ignore"):
        result = callee.function(*args, **dict(zip(options, values)))
    if target is not None:
        return Outcome((), None, result is small[id(target)])
    sequence = type(result) if type(result) in (tuple, list) else None
    parts = result if sequence else (result,)
    if any(np.may_share_memory(part, x) for part in parts for x in small.values()):
        raise DeclinedError("NumPy gives a view")
    if sequence and any(type(part) is not np.ndarray for part in parts):
        raise DeclinedError("NumPy gives several scalars")
    return Outcome(tuple(map(_described, parts)), sequence, False)


def _shrunk(value: Any, small: dict[int, Any]) -> Any:
    if type(value) in (tuple, list):
        return type(value)([_shrunk(item, small) for item in value])
    if type(value) is range:
        return value[:_SIDE]
    return small.setdefault(id(value), _miniature(value)) if type(value) is np.ndarray else value


def _miniature(array: Any) -> Any:
    """Ones, with the same order of axes, contiguous only if the array is, and broadcast where it is."""
    if array.ndim > _MOST_AXES:
        raise DeclinedError(f"an array has over {_MOST_AXES} axes")
    shape = tuple(min(n, _SIDE) for n in array.shape)
    if array.flags.forc:
        return np.ones(shape, array.dtype, "C" if array.flags.c_contiguous else "F")
    steps = sorted({abs(stride) for stride in array.strides} - {0})
    strides = [stride and 2 * array.itemsize * _SIDE ** steps.index(abs(stride)) for stride in array.strides]
    return np.ndarray(shape, array.dtype, np.ones(2 * array.ndim * _SIDE**array.ndim, array.dtype), 0, strides)


def _first_elements(item: Any) -> Any:
    """A part of a key that is in range in any miniature."""
    if type(item) is slice:
        return slice(None)
    if type(item) is np.ndarray:
        return item if item.dtype.kind == "b" else np.subtract(item, 1, out=item.copy("K"))
    return item if item is None or item is ... else 0


def _described(result: Any) -> Result:
    array = np.asarray(result)
    order = sorted(range(array.ndim), key=lambda axis: -array.strides[axis])
    if array.flags.forc:
        order = sorted(order, reverse=not array.flags.c_contiguous)
    if not array.transpose(order).flags.c_contiguous or not array.flags.writeable:
        raise DeclinedError("NumPy's result has gaps")
    return Result(type(result), array.dtype, tuple(order), tuple(n > 1 for n in array.shape), array.base is None)
