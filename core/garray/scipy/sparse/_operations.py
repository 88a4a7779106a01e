"""What every sparse matrix can do on the device."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import garray as ga
from garray.scipy._arguments import array, axis_of, integer, result_dtype
from garray.scipy._core import DType, pick
from garray.scipy._host import accept
from garray.scipy._stencils import cast
from garray.scipy.sparse._base import MAJOR, Stored, checked_dtype, converted, entries_of, is_scipys, or_on_host
from garray.scipy.sparse._entries import Entries, Shared, joined
from garray.scipy.sparse._sharing import is_shared, place_of

Array = ga.garray


def is_sparse(x: Any) -> bool:
    return isinstance(x, Stored) or is_scipys(x)


def _is_number(x: Any) -> bool:
    return isinstance(x, int | float | complex | np.number) or (isinstance(x, ga.garray | np.ndarray) and not x.ndim)


def common_dtype(a: Array, b: Array) -> DType:
    return a.dtype if a.dtype == b.dtype else result_dtype(np.result_type(a.dtype, b.dtype), a, b)


def _on_host(name: str) -> Callable[..., Any]:
    return lambda self, *args: self._on_host(name, args, {})


class Sparse(Stored):
    ndim = 2
    __array_ufunc__ = None
    """So that an array on the left of an operator leaves it to us."""

    @property
    def shape(self) -> tuple[int, int]:
        return self._on_device.shape if self._on_device else self._copy.shape

    @property
    def dtype(self) -> DType:
        return self._on_device.data.dtype if self._on_device else self._copy.dtype

    @property
    def nnz(self) -> int:
        """The number of stored entries."""
        return self._entries.data.size

    size = nnz

    @property
    def T(self) -> Any:
        entries = self._entries
        if self.format == "dia":  # SciPy's is a copy. Until either is written, one layout serves the products of both
            entries = dataclasses.replace(entries, shared=Shared(entries.data.copy(), products=entries.shared.products))
        return self._new(entries.T, {"csr": "csc", "csc": "csr"}.get(self.format))

    def __repr__(self) -> str:
        return f"<garray {type(self).__name__} of {self.dtype} with {self.nnz} stored elements and shape {self.shape}>"

    def __str__(self) -> str:
        return str(self._held_copy())

    def _mapped(self, function: Callable[[Array], Array]) -> Any:
        return self._new(self._entries.with_data(function(self._entries.data)))

    def _dense(self, x: Array) -> Any:
        """Where SciPy's `_matrix` classes give a `numpy.matrix`, whose `*` is a product, so do we."""
        return np.atleast_2d(ga.asnumpy(x)).view(np.matrix) if self._is_matrix else x

    # Conversions

    def copy(self) -> Any:
        return self._mapped(ga.copy)

    @or_on_host
    def transpose(self, axes: Any = None, copy: bool = False) -> Any:
        accept(axes is None, "axes")
        return self.T.copy() if copy else self.T

    @or_on_host
    def astype(self, dtype: Any, casting: Any = "unsafe", copy: bool = True) -> Any:
        if checked_dtype(dtype) == self.dtype:
            return self.copy() if copy else self
        entries = self._entries.grouped(MAJOR.get(self.format, 0))
        return self._new(entries.with_data(entries.data.astype(dtype, casting=casting)))

    @or_on_host
    def asformat(self, format: str | None, copy: bool = False) -> Any:
        accept(format in (None, self.format, "csr", "csc", "coo"), f"format {format}")
        if format is None or format == self.format:
            return self.copy() if copy else self
        result = self._new(converted(self._entries, self.format, format), format)
        return result.copy() if copy else result

    def tocsr(self, copy: bool = False) -> Any:
        return self.asformat("csr", copy)

    def tocsc(self, copy: bool = False) -> Any:
        return self.asformat("csc", copy)

    def tocoo(self, copy: bool | None = None) -> Any:
        return self.asformat("coo", self.format == "csc" if copy is None else copy)  # SciPy's defaults

    @or_on_host
    def reshape(self, *shape: Any, order: str = "C", copy: bool = False) -> Any:
        sizes = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple | list) else shape
        accept(len(sizes) == 2 and order in ("C", "F") and 0 < (cells := math.prod(self.shape)) < 2**63, "that shape")
        rows, columns = map(integer, sizes)
        rows, columns = (
            cells // columns if rows < 0 < columns else rows,
            cells // rows if columns < 0 < rows else columns,
        )
        accept(rows > 0 and rows * columns == cells, "that shape")
        if (rows, columns) == self.shape:
            return self.copy() if copy else self
        entries = self.tocoo(copy)._entries
        i, j = (cast(x, np.dtype(np.int64)) for x in entries.coords)
        if order == "C":
            i, j = divmod(i * self.shape[1] + j, columns)
        else:
            j, i = divmod(j * self.shape[0] + i, rows)
        reshaped = Entries.of((rows, columns), i, j, entries.shared.expose())
        reshaped.shared.expose()
        return self._new(reshaped, "coo")

    @property
    def real(self) -> Any:
        return self._viewing(self._entries.shared.expose().real) if self.dtype.kind == "c" else self._new(self._entries)

    @property
    def imag(self) -> Any:
        return self._viewing(self._entries.shared.expose().imag) if self.dtype.kind == "c" else self._mapped(ga.imag)

    def _viewing(self, data: Array) -> Any:
        entries = self._entries.with_data(data)
        entries.shared.expose()
        return self._new(entries)

    @or_on_host
    def toarray(self, order: Any = None, out: Any = None) -> Array:
        accept(out is None, "out")
        return ga.asarray(self._entries.dense(), order=order or ("F" if self.format == "csc" else "C"))

    def todense(self, order: Any = None, out: Any = None) -> Any:
        return self._dense(self.toarray(order, out))

    def conjugate(self, copy: bool = True) -> Any:
        return self._mapped(ga.conjugate) if self.dtype.kind == "c" else self.copy() if copy else self

    conj = conjugate

    # Reductions

    def _sums(self, axis: Any, dtype: DType) -> Any:
        if axis is None:
            return self._entries.data.sum(dtype=dtype)
        entries = self._entries if axis_of(axis, 2) else self._entries.T
        totals = entries.times(ga.ones(entries.shape[1], dtype), dtype)
        return totals[:, None] if self._is_matrix and axis_of(axis, 2) else totals

    @or_on_host
    def sum(self, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
        accept(dtype is None and out is None, "dtype or out")
        totals = self._sums(axis, np.zeros(0, self.dtype).sum().dtype)
        return totals if axis is None else self._dense(totals)

    @or_on_host
    def mean(self, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
        accept(dtype is None and out is None and min(self.shape), "dtype, out or an empty axis")
        totals = self._sums(axis, self.dtype if self.dtype.kind in "fc" else result_dtype(np.float64))
        return totals / float(math.prod(self.shape)) if axis is None else self._dense(totals / self.shape[axis])

    @or_on_host
    def diagonal(self, k: int = 0) -> Array:
        (rows, columns), k = self._entries.coords, integer(k)
        result = ga.zeros(max(min(self.shape[0] + min(k, 0), self.shape[1] - max(k, 0)), 0), self.dtype)
        if result.size:
            places = ga.flatnonzero(columns - rows == k)
            ga.add.at(result, pick(columns if k < 0 else rows, places), pick(self._entries.data, places))
        return result

    def trace(self, offset: int = 0) -> Array:
        return self.diagonal(offset).sum()

    # Arithmetic

    def __neg__(self) -> Any:
        return self._mapped(ga.negative)

    @or_on_host
    def __abs__(self) -> Any:
        entries = self._entries.grouped(MAJOR.get(self.format, 0))
        return self._new(entries.with_data(abs(entries.data)))

    def _sum_with(self, other: Any, op: Any, reflected: bool = False) -> Any:
        if _is_number(other):
            accept(other == 0, "a number other than 0")
            return -self if reflected and op is ga.subtract else self.copy()
        if not is_sparse(other):
            dense = array(other)
            accept(dense.shape == self.shape, "an array of another shape")
            return self._dense(op(dense, self.toarray()) if reflected else op(self.toarray(), dense))
        accept(other.shape == self.shape and other.format in ("csr", "csc", "coo", "dia"), "that shape or format")
        first, second = (entries_of(other), self._entries) if reflected else (self._entries, entries_of(other))
        dtype = common_dtype(first.data, second.data)
        accept(op is ga.add or dtype.kind != "b", "dtype bool")
        second = second if op is ga.add else second.with_data(-cast(second.data, dtype))
        left, right = (other, self) if reflected else (self, other)
        format = right.format if left.format == "dia" and (op is ga.add or right.format == "dia") else left.format
        format = format if format in MAJOR or left.format == right.format == "dia" else "csr"
        total = joined(self.shape, [first, second], dtype).grouped(MAJOR.get(format, 0))
        return self._new(total if format == "dia" else total.without_zeros(), format)

    @or_on_host
    def __add__(self, other: Any) -> Any:
        return self._sum_with(other, ga.add)

    @or_on_host
    def __radd__(self, other: Any) -> Any:
        return self._sum_with(other, ga.add, reflected=True)

    @or_on_host
    def __sub__(self, other: Any) -> Any:
        return self._sum_with(other, ga.subtract)

    @or_on_host
    def __rsub__(self, other: Any) -> Any:
        return self._sum_with(other, ga.subtract, reflected=True)

    @or_on_host
    def multiply(self, other: Any) -> Any:
        """The product of each element with a number, or with its match in a dense array."""
        if _is_number(other):
            return self._mapped(lambda data: data * other)
        accept(not is_sparse(other), "a sparse matrix")
        dense = ga.atleast_2d(array(np.asarray(other) if isinstance(other, np.matrix) else other))
        fits = dense.ndim == 2 and all(n in (1, m) for n, m in zip(dense.shape, self.shape))
        accept(fits and dense.size > 1 and self.format != "dia", "that shape or format")
        entries = self._entries.grouped(0) if self.format == "coo" else self._entries
        return self._new(
            entries.with_data(entries.data * pick(ga.broadcast_to(dense, self.shape), *entries.coords)), "coo"
        )

    def __mul__(self, other: Any) -> Any:
        return self @ other if self._is_matrix and not _is_number(other) else self.multiply(other)

    def __rmul__(self, other: Any) -> Any:
        return self.__rmatmul__(other) if self._is_matrix and not _is_number(other) else self.multiply(other)

    @or_on_host
    def __truediv__(self, other: Any) -> Any:
        accept(_is_number(other), "an array")
        dtype = result_dtype(np.float64, self._entries.data) if self.dtype.kind != "c" else self.dtype
        return self._mapped(lambda data: cast(data, dtype) * (1 / other))

    def _in_place(self, other: Any, factor: Callable[[], Any]) -> Any:
        if not _is_number(other):
            return NotImplemented
        shared = self._entries.shared
        shared.data *= factor()
        shared.written()
        return self

    def __imul__(self, other: Any) -> Any:
        return self._in_place(other, lambda: other)

    def __itruediv__(self, other: Any) -> Any:
        return self._in_place(other, lambda: 1 / other)

    def _product(self, first: Entries, second: Entries, formats: tuple[str, str]) -> Any:
        accept(first.shape[1] == second.shape[0] and {*formats} <= {"csr", "csc", "coo", "dia"}, "that shape or format")
        format = formats[0] if formats[0] in MAJOR or formats == ("dia", "dia") else "csr"
        terms = first.composed(second, common_dtype(first.data, second.data)).grouped(MAJOR.get(format, 0))
        return self._new(terms if format == "dia" else terms.without_zeros(), format)

    @or_on_host
    def __matmul__(self, other: Any) -> Any:
        if not isinstance(other, ga.garray) and is_sparse(other):
            return self._product(self._entries, entries_of(other), (self.format, other.format))
        x, entries = array(other), self._entries
        accept(x.ndim in (1, 2) and len(x) == entries.shape[1], "an array of that shape")
        return entries.times(x, checked_dtype(common_dtype(entries.data, x)))

    @or_on_host
    def __rmatmul__(self, other: Any) -> Any:
        if is_sparse(other):
            return self._product(entries_of(other), self._entries, (other.format, self.format))
        x = array(other)
        accept(x.ndim in (1, 2) and x.shape[-1] == self.shape[0], "an array of that shape")
        return (self.T @ x.T).T

    def dot(self, other: Any) -> Any:
        return self * other if _is_number(other) else self @ other

    def __setitem__(self, key: Any, value: Any) -> None:
        entries, place = self._on_device, None
        if entries and self.format in MAJOR and _is_number(value) and is_shared(entries.shared):
            with self.device:
                place = place_of(entries, MAJOR[self.format], key)
        if entries is None or place is None:
            self._on_host("__setitem__", (key, value), {})
            return
        shared, value = (
            entries.shared,
            np.asarray(ga.asnumpy(value) if isinstance(value, ga.garray) else value, self.dtype)[()],
        )
        shared.data[place] = value
        if self._copy is not None and self._copied_version == shared.version:
            self._copy[key] = value
            self._copied_version += 1
        shared.written()

    # Operators that only SciPy has

    __getitem__, __pow__ = _on_host("__getitem__"), _on_host("__pow__")
    __lt__, __le__, __gt__, __ge__ = _on_host("__lt__"), _on_host("__le__"), _on_host("__gt__"), _on_host("__ge__")
    __eq__, __ne__ = _on_host("__eq__"), _on_host("__ne__")
    __bool__, __len__, __round__ = _on_host("__bool__"), _on_host("__len__"), _on_host("__round__")

    def __iter__(self) -> Iterator[Any]:
        return map(self._like, self._on_host("__iter__", (), {}))
