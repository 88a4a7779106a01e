"""The stored entries of a sparse matrix. Every format is kept as coordinates, so memory never depends on the shape."""

from __future__ import annotations

import dataclasses
import weakref
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

import garray as ga
from garray.scipy._core import DType, orders_of, pick
from garray.scipy._host import accept
from garray.scipy._stencils import cast
from garray.scipy.sparse._product import Product, counts_of, order_of, product_for

Array = ga.garray


def index_dtype(*sizes: int) -> DType:
    return np.dtype(np.int32 if max(sizes) < 2**31 else np.int64)


@dataclass(eq=False)
class Shared:
    """What a matrix and its transposes have in common."""

    data: Array
    exposed: bool = False
    """Whether the program can reach `data`, and so may write to it at any time."""
    products: dict[bool, Product] = field(default_factory=dict)
    """By whether the matrix is flipped."""
    version: int = 0
    """How often we have written to `data` ourselves."""
    users: list[weakref.ref[Any]] = field(default_factory=list)
    """The matrices that have held it."""
    mirrors: list[tuple[str, Array]] = field(default_factory=list)
    """The `indices` and `indptr` that the program holds, which must follow when `data` is put in another order."""
    shown: dict[str, Array] = field(default_factory=dict)
    """Those of the mirrors that the attributes of those names give."""
    on_host: tuple[NDArray[Any], NDArray[Any]] | None = None
    """The `indices` and `indptr`, kept so that a loop of `A[i, j] = v` downloads once."""

    def written(self) -> None:
        self.products, self.version = {}, self.version + 1

    def expose(self) -> Array:
        if not self.exposed:
            self.exposed, self.products = True, {}
        return self.data


@dataclass(frozen=True, eq=False)
class Entries:
    shape: tuple[int, int]
    coords: tuple[Array, Array]
    shared: Shared
    major: int | None = None
    """The axis whose coordinates never decrease."""
    canonical: bool = False
    """Whether the other axis is in order too, with no coordinate repeated."""
    flipped: bool = False

    @classmethod
    def of(
        cls, shape: Any, rows: Array, columns: Array, data: Array, major: int | None = None, canonical: bool = False
    ) -> Entries:
        dtype = index_dtype(*shape, data.size)
        return cls(tuple(shape), (cast(rows, dtype), cast(columns, dtype)), Shared(data), major, canonical)

    @classmethod
    def of_dense(cls, dense: Array) -> Entries:
        rows, columns = ga.nonzero(dense)
        return cls.of(dense.shape, rows, columns, dense[rows, columns], 0, True)

    @property
    def data(self) -> Array:
        return self.shared.data

    @property
    def T(self) -> Entries:
        major = None if self.major is None else 1 - self.major
        return Entries(self.shape[::-1], self.coords[::-1], self.shared, major, self.canonical, not self.flipped)

    def with_data(self, data: Array) -> Entries:
        return dataclasses.replace(self, shared=Shared(data))

    def _taken(self, places: Array, major: int | None, canonical: bool) -> Entries:
        rows, columns, data = (pick(x, places) for x in (*self.coords, self.data))
        return Entries.of(self.shape, rows, columns, data, major, canonical)

    def without_zeros(self) -> Entries:
        """A zero that is being differentiated stays, since it may have a slope."""
        places = ga.arange(self.data.size) if orders_of(self.data) else ga.flatnonzero(self.data)
        return self._taken(places, self.major, self.canonical)

    def grouped(self, major: int) -> Entries:
        """In order along an axis, with repeated coordinates added up."""
        if (self.major == major and self.canonical) or not self.data.size:
            return dataclasses.replace(self, major=major, canonical=True)
        first, second = self.coords[major], self.coords[1 - major]
        if self.canonical:
            return self._taken(order_of(first, self.shape[major]), major, True)
        if (cells := self.shape[0] * self.shape[1]) < 2**63:
            order = order_of(first.astype(np.int64) * self.shape[1 - major] + second, cells)
        else:
            order = ga.lexsort((second, first))
        ordered = self._taken(order, major, True)
        is_new = ga.ones(len(order), bool)
        is_new[1:] = ga.logical_or(*(x[1:] != x[:-1] for x in ordered.coords))
        if is_new.all():
            return ordered
        merged = ordered._taken(ga.flatnonzero(is_new), major, True)
        totals = ga.zeros_like(merged.data)
        ga.add.at(totals, ga.cumsum(is_new) - 1, ordered.data)
        return merged.with_data(totals)

    def pointers(self, major: int) -> Array:
        """Where each row or column starts, among entries that are in order."""
        counts = counts_of(self.coords[major], self.shape[major])
        return ga.cumulative_sum(counts, dtype=counts.dtype, include_initial=True)

    def dense(self) -> Array:
        result = ga.zeros(self.shape, self.data.dtype)
        ga.add.at(result, self.coords, self.data)
        return result

    def times(self, x: Array, dtype: DType) -> Array:
        """The product with a dense vector or matrix."""
        if not self.data.size or not x.size:
            return ga.zeros((self.shape[0], *x.shape[1:]), dtype)
        shared, key = self.shared, self.flipped
        if key not in shared.products:
            shared.products[key] = product_for(self.shape, *self.coords, self.data, self.major == 0, shared.exposed)
        return shared.products[key](x, dtype)

    def composed(self, other: Entries, dtype: DType) -> Entries:
        """The product with a sparse matrix, before its terms are added up: one entry for each pair that meets."""
        other = other.grouped(0)
        starts, stops = (ga.searchsorted(other.coords[0], self.coords[1], side) for side in ("left", "right"))
        ends = ga.cumsum(stops - starts)
        count = int(ends[-1]) if ends.size else 0
        accept(count <= max(2**24, 64 * (self.data.size + other.data.size)), "so many terms")
        terms = ga.arange(count)
        mine = ga.searchsorted(ends, terms, "right")
        theirs = terms + pick(stops - ends, mine)
        data = cast(pick(self.data, mine), dtype) * cast(pick(other.data, theirs), dtype)
        return Entries.of(
            (self.shape[0], other.shape[1]), pick(self.coords[0], mine), pick(other.coords[1], theirs), data
        )


def joined(shape: tuple[int, int], parts: list[Entries], dtype: DType) -> Entries:
    rows, columns = (ga.concatenate([part.coords[axis] for part in parts]) for axis in (0, 1))
    return Entries.of(shape, rows, columns, ga.concatenate([cast(part.data, dtype) for part in parts]))
