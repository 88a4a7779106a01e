"""Sums, extremes and places of the regions of a labelled array."""

from __future__ import annotations

from typing import Any

import numpy as np

import garray as ga
from garray.scipy._arguments import DOUBLE, SINGLE, on_host, result_dtype
from garray.scipy._core import combine_at, pick
from garray.scipy._host import accept, or_scipy
from garray.scipy._stencils import cast
from garray.scipy.ndimage._conventions import Array, image
from garray.scipy.ndimage._order import neutral

__all__ = [
    *("sum", "sum_labels", "mean", "variance", "standard_deviation", "center_of_mass", "find_objects"),
    *("minimum", "maximum", "median", "minimum_position", "maximum_position", "extrema"),
]


class _Regions:
    """The elements that a measurement takes: one group, by a mask, or one for each label in an index."""

    def __init__(self, input: Any, labels: Any, index: Any) -> None:
        self.x = x = image(input)
        self.float = result_dtype(DOUBLE, x)
        self.wide = DOUBLE if DOUBLE in x.device.info.dtypes else SINGLE
        self.mask: Array | None = None
        self.wanted: Array | None = None
        """The slot of each label in the index."""
        if labels is None:
            return
        labels = image(labels)
        accept(np.broadcast_shapes(labels.shape, x.shape) == x.shape, "labels of that shape")
        labels = ga.broadcast_to(labels, x.shape)
        if index is None or ga.isscalar(index):
            self.mask = labels > 0 if index is None else labels == index
            return
        index = on_host(list(index) if isinstance(index, range) else index)
        accept(index.ndim and x.size, "a 0-d index, or an empty array")
        accept(labels.dtype.kind == "f" or index.dtype.kind != "f" or (index == index.round()).all(), "that index")
        low, high = (int(index.min()), int(index.max())) if index.size and index.dtype.kind != "f" else (0, -1)
        if labels.dtype.kind != "f" and high - low <= x.size and (index.dtype.kind != "f" or not index.size):
            self.size, self.slots = max(high - low + 1, 1), labels.astype(np.int64) - low
            self.mask, self.wanted = (self.slots >= 0) & (self.slots < self.size), ga.asarray(index.astype(int) - low)
        else:
            accept(index.size, "an empty index")
            distinct, wanted = np.unique(index, return_inverse=True)
            known = ga.asarray(distinct)
            self.size, self.slots = len(distinct), ga.searchsorted(known, labels)
            self.mask, self.wanted = (pick(known, self.slots) == labels) & (self.slots < self.size), ga.asarray(wanted)

    def fold(self, op: Any, values: Array, start: Any) -> Array:
        """A result for each slot, or for the one group."""
        if self.wanted is None:
            return op.reduce(values if self.mask is None else ga.where(self.mask, values, start), None, initial=start)
        table = ga.full(self.size, start, values.dtype)
        combine_at(op.__name__, table, self.slots, values, self.mask)
        return table

    def spread(self, table: Array) -> Array:
        """For each element, its group's result."""
        return table if self.wanted is None else pick(table, self.slots)

    def chosen(self, table: Array) -> Array:
        return table if self.wanted is None else pick(table, self.wanted)

    def total(self, values: Array) -> Array:
        return self.fold(ga.add, cast(values, self.wide), 0)

    def count(self) -> Array:
        return self.fold(ga.add, ga.ones(self.x.shape, np.int32 if self.x.size < 2**31 else np.int64), 0)

    def variance(self) -> Array:
        count = self.count().astype(self.wide)
        return self.total(ga.square(self.x - self.spread(self.total(self.x) / count))) / count

    def floats(self, table: Array) -> Array:
        return cast(self.chosen(table), self.float)

    def require_order(self) -> Array:
        """Which groups have elements. SciPy refuses an empty lone group, and treats NaN in its own way."""
        present = self.count() > 0
        accept(self.wanted is not None or present, "no elements")
        accept(self.x.dtype.kind != "f" or not ga.isnan(self.x).any(), "NaN")
        return present

    def extreme(self, op: Any, present: Array) -> Array:
        table = self.fold(op, self.x, neutral(op, self.x.dtype))
        return ga.where(present, table, self.x.dtype.type(0))

    def place_of(self, extreme: Array, present: Array) -> Any:
        """The first of equal extremes, as SciPy finds it in a lone group."""
        places = ga.where(self.x == self.spread(extreme), ga.arange(self.x.size).reshape(self.x.shape), self.x.size)
        first = ga.asnumpy(self.chosen(ga.where(present, self.fold(ga.minimum, places, self.x.size), 0)))
        return (
            list(zip(*np.unravel_index(first.ravel(), self.x.shape)))
            if first.ndim
            else np.unravel_index(first, self.x.shape)
        )


@or_scipy
def sum_labels(input: Any, labels: Any = None, index: Any = None) -> Array:
    """The sum of each region."""
    regions = _Regions(input, labels, index)
    if regions.wanted is None:
        return regions.x.sum() if regions.mask is None else regions.x.sum(where=regions.mask)
    return regions.floats(regions.total(regions.x))


@or_scipy
def sum(input: Any, labels: Any = None, index: Any = None) -> Array:
    """`sum_labels`."""
    return sum_labels(input, labels, index)


@or_scipy
def mean(input: Any, labels: Any = None, index: Any = None) -> Array:
    """The mean of each region."""
    regions = _Regions(input, labels, index)
    return regions.floats(regions.total(regions.x) / regions.count())


@or_scipy
def variance(input: Any, labels: Any = None, index: Any = None) -> Array:
    """The variance of each region."""
    regions = _Regions(input, labels, index)
    return regions.floats(regions.variance())


@or_scipy
def standard_deviation(input: Any, labels: Any = None, index: Any = None) -> Array:
    """The standard deviation of each region."""
    regions = _Regions(input, labels, index)
    return regions.floats(ga.sqrt(regions.variance()))


@or_scipy
def center_of_mass(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The centre of each region, as a tuple of numbers."""
    regions = _Regions(input, labels, index)
    x, mass = cast(regions.x, regions.wide), regions.total(regions.x)
    moments = [regions.chosen(regions.total(x * places) / mass) for places in ga.indices(x.shape, sparse=True)]
    centres = ga.asnumpy(ga.stack(moments)).astype(float)
    return tuple(centres) if regions.wanted is None else [tuple(centre) for centre in centres.T]


def _extreme(op: Any, input: Any, labels: Any, index: Any, place: bool) -> Any:
    regions = _Regions(input, labels, index)
    present = regions.require_order()
    table = regions.extreme(op, present)
    return regions.place_of(table, present) if place else regions.chosen(table)


@or_scipy
def minimum(input: Any, labels: Any = None, index: Any = None) -> Array:
    """The least element of each region."""
    return _extreme(ga.minimum, input, labels, index, place=False)


@or_scipy
def maximum(input: Any, labels: Any = None, index: Any = None) -> Array:
    """The greatest element of each region."""
    return _extreme(ga.maximum, input, labels, index, place=False)


@or_scipy
def minimum_position(input: Any, labels: Any = None, index: Any = None) -> Any:
    """Where the least element of each region is, as a tuple of numbers."""
    return _extreme(ga.minimum, input, labels, index, place=True)


@or_scipy
def maximum_position(input: Any, labels: Any = None, index: Any = None) -> Any:
    """Where the greatest element of each region is, as a tuple of numbers."""
    return _extreme(ga.maximum, input, labels, index, place=True)


@or_scipy
def extrema(input: Any, labels: Any = None, index: Any = None) -> tuple[Any, ...]:
    """The minima, the maxima, and their positions."""
    return tuple(
        _extreme(op, input, labels, index, place) for place in (False, True) for op in (ga.minimum, ga.maximum)
    )


@or_scipy
def median(input: Any, labels: Any = None, index: Any = None) -> Array:
    """The median of each region."""
    regions = _Regions(input, labels, index)
    x, present = regions.x if regions.x.dtype.kind == "f" else regions.x.astype(regions.float), regions.require_order()
    if regions.wanted is None:
        return ga.median(x if regions.mask is None else x[regions.mask])
    accept(regions.chosen(present).all(), "a label that is absent")
    slots, counts = ga.where(regions.mask, regions.slots, regions.size), regions.count().astype(np.int64)
    ordered, starts = pick(x.ravel(), ga.lexsort((x.ravel(), slots.ravel()))), ga.cumsum(counts) - counts
    return regions.chosen((pick(ordered, starts + (counts - 1) // 2) + pick(ordered, starts + counts // 2)) / 2)


@or_scipy
def find_objects(input: Any, max_label: int = 0) -> list[Any]:
    """The slices that bound each label from 1 on, or None for one that is absent."""
    x = image(input, "biu")
    accept(x.size and (x.dtype != bool or max_label > 0), "an empty array, or one of bools")
    count = int(x.max() if max_label < 1 else max_label)
    accept(count <= x.size, "labels larger than the array")
    regions = _Regions(x, x, range(1, count + 1))
    places = [ga.broadcast_to(each, x.shape) for each in ga.indices(x.shape, sparse=True)]
    lows, highs = (
        ga.stack([regions.chosen(regions.fold(op, each, start)) for each in places], 1).tolist()
        for op, start in ((ga.minimum, x.size), (ga.maximum, -1))
    )
    return [tuple(map(slice, low, [n + 1 for n in high])) if high[0] >= 0 else None for low, high in zip(lows, highs)]
