"""Grids of coordinates, and conversions between kinds of index."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from garray._array.array import garray
from garray._array.coercion import as_arrays, asarray, tape_among, tape_of
from garray._array.copies import copy_as
from garray._array.dtypes import NotOursError, as_dtype, default_float, promote
from garray._array.instructions import counter
from garray._array.views import broadcast, reshaped
from garray._functions.arguments import float_for
from garray._functions.conventions import ShapeLike, as_indices, as_shape, resized
from garray._functions.creation.arrays import empty
from garray._functions.creation.ranges import arange, linspace
from garray._functions.indexing.selecting import of_one_dtype, range_check
from garray._functions.manipulation.joining import concatenate
from garray._functions.manipulation.reshaping import broadcast_arrays, broadcast_shapes, size, swapaxes, with_rank
from garray._functions.mathematical.arithmetic import where
from garray._functions.mathematical.complex_numbers import iscomplexobj
from garray._functions.rule.deciding import Rule
from garray._functions.sorting import flatnonzero
from garray._record.program import INT64
from garray._runtime.devices import started

__all__ = [
    "meshgrid",
    "mgrid",
    "ogrid",
    "indices",
    "fromfunction",
    "ix_",
    "r_",
    "c_",
    "unravel_index",
    "ravel_multi_index",
]


def _crossed(lines: Sequence[garray]) -> list[garray]:
    """Each line along an axis of its own."""
    return [reshaped(line, resized((1,) * len(lines), axis, line.size)) for axis, line in enumerate(lines)]


def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[garray, ...]:
    """Coordinate arrays from coordinate vectors."""
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    grids: Sequence[garray] = _crossed(as_arrays(*xi))
    if indexing == "xy" and len(grids) > 1:
        grids = [swapaxes(grid, 0, 1) for grid in grids]
    if not sparse:
        grids = broadcast_arrays(*grids)
    return tuple(copy_as(grid, order="C") if copy else grid for grid in grids)


def _range(item: slice, others: Sequence[Any] = ()) -> garray:
    """`arange`, or `linspace` if the step is imaginary; in double precision, if any of the key's `others` is."""
    start = 0 if item.start is None else item.start
    beside = [x for other in others for x in ((other.start, other.stop) if isinstance(other, slice) else (other,))]
    double = float_for(INT64, *beside) != default_float()
    if iscomplexobj(item.step or 0):
        return linspace(start, item.stop, int(abs(complex(item.step))), dtype=np.float64 if double else None)
    return arange(start, item.stop, item.step, np.float64 if double else None)


def _dense(lines: Sequence[garray]) -> garray:
    """All the grids of these crossed lines in one array, made by selection so that it fuses."""
    shape = (len(lines), *broadcast_shapes(*(line.shape for line in lines)))
    which = counter(lines[0]._storage.tape, shape, (1, *(0,) * len(lines)))
    result = broadcast(lines[0], shape)
    for number, line in enumerate(lines[1:], 1):
        result = where(which == number, line, result)
    return copy_as(result, order="C")


class Grid:
    """Indexed with slices, gives a grid with an axis for each. An imaginary step counts the points, ends included."""

    def __init__(self, sparse: bool) -> None:
        self.sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            return _range(key)
        lines = [_range(item, key) for item in key]
        dtype = promote(*(line.dtype for line in lines))
        crossed = _crossed([asarray(line, dtype) for line in lines])
        return tuple(crossed) if self.sparse else _dense(crossed)


mgrid, ogrid = Grid(sparse=False), Grid(sparse=True)


def indices(dimensions: Sequence[int], dtype: DTypeLike | None = int, sparse: bool = False) -> Any:
    """For each axis of a shape, every element's index along it."""
    lines = _crossed([asarray(counter(tape_of(None), (n,)), as_dtype(dtype)) for n in as_shape(tuple(dimensions))])
    return tuple(lines) if sparse else _dense(lines) if lines else empty(0, dtype)


def fromfunction(
    function: Callable[..., Any], shape: Sequence[int], *, dtype: DTypeLike | None = None, **kwargs: Any
) -> Any:
    """`function`, called once with an array of indices for each axis."""
    return function(*meshgrid(*indices(shape, dtype, sparse=True), indexing="ij"), **kwargs)


def ix_(*args: Any) -> tuple[garray, ...]:
    """Index arrays that pick the cross product of these vectors."""
    lines = as_arrays(*(x if size(x) or hasattr(x, "dtype") else np.asarray(x, INT64) for x in args))
    if any(line.ndim != 1 for line in lines):
        raise ValueError("Cross index must be 1 dimensional")
    return tuple(_crossed([flatnonzero(line) if line.dtype.kind == "b" else line for line in lines]))


class Joiner:
    """Indexed with arrays, numbers and slices, joins them. A first string gives `"axis, rank, place of a vector"`."""

    def __init__(self, name: str, axis: int, rank: int, place: int) -> None:
        self._defaults = axis, rank, place
        self._rule = Rule(name, self._joined, getattr(np, name).__getitem__)

    def __getitem__(self, key: Any) -> garray:
        return self._rule.call((key,), {})

    def _joined(self, key: Any) -> garray:
        items = key if isinstance(key, tuple) else (key,)
        given: list[int] = []
        if items and isinstance(items[0], str):
            if items[0] in ("r", "c"):
                raise NotOursError("garray has no matrix class. Use '0,2' for a row, or '0,2,0' for a column.")
            given, items = [int(part) for part in items[0].split(",")], items[1:]
        axis, rank, place = (*given, *self._defaults[len(given) :])
        with started[tape_among(items).name]:
            parts = of_one_dtype([_range(item, items) if isinstance(item, slice) else item for item in items])
        return concatenate([_raised(part, rank, place) for part in parts], axis)


def _raised(x: garray, rank: int, place: int) -> garray:
    """`x` with at least `rank` axes, its own starting at `place`."""
    added = rank - x.ndim
    if added <= 0 or not x.ndim:
        return with_rank(x, rank)
    before = place if place >= 0 else place + added + 1
    return reshaped(x, (1,) * before + x.shape + (1,) * (added - before))


r_, c_ = Joiner("r_", 0, 1, -1), Joiner("c_", -1, 2, 0)

_BAD_FLAT_INDEX, _BAD_COORDINATE = "an index is out of bounds for the shape", "invalid entry in coordinates array"
_CHECK_FLAT_INDEX = range_check("unravel_index", _BAD_FLAT_INDEX)
_CHECK_COORDINATE = range_check("ravel_multi_index", _BAD_COORDINATE)


def _inner_first(rank: int, order: str) -> range:
    if order not in ("C", "F"):
        raise ValueError("only 'C' or 'F' order is permitted")
    return range(rank)[:: -1 if order == "C" else 1]


def _require_integers(x: garray) -> None:
    if x.dtype.kind not in "biu":
        raise TypeError("only int indices permitted")


def _uploaded(host: Any) -> garray:
    return copy_as(asarray(host), scalar=True)


def unravel_index(indices: Any, shape: ShapeLike, order: Any = "C") -> tuple[garray, ...]:
    """The coordinates of flat indices."""
    sizes = as_shape(shape)
    if not isinstance(indices, garray):
        return tuple(map(_uploaded, np.unravel_index(indices, sizes, order)))
    _require_integers(indices)
    rest, coordinates = _CHECK_FLAT_INDEX(indices, math.prod(sizes)), {}
    for axis in _inner_first(len(sizes), order):
        rest, coordinates[axis] = divmod(rest, sizes[axis])
    return tuple(coordinates[axis] for axis in range(len(sizes)))


def ravel_multi_index(multi_index: Any, dims: ShapeLike, mode: Any = "raise", order: Any = "C") -> garray:
    """The flat indices of coordinates."""
    sizes = as_shape(dims)
    if not isinstance(multi_index, garray) and not any(isinstance(x, garray) for x in multi_index):
        return _uploaded(np.ravel_multi_index(multi_index, sizes, mode, order))
    coordinates = as_arrays(*multi_index)
    modes = [mode] * len(sizes) if isinstance(mode, str) else mode
    if not len(coordinates) == len(modes) == len(sizes):
        raise ValueError(f"multi_index, and mode if it is a sequence, must be of length {len(sizes)}")
    if math.prod(sizes) >= 2**63:
        raise ValueError("invalid dims: array size defined by dims is larger than the maximum possible size.")
    flat: Any = 0
    for axis in reversed(_inner_first(len(sizes), order)):
        x, n = coordinates[axis], sizes[axis]
        _require_integers(x)
        flat = flat * n + (_CHECK_COORDINATE(x, n) if modes[axis] == "raise" else as_indices(x, x, n, modes[axis]))
    return flat
