"""ndarray's methods. Each hands over to the function of the same name."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import garray as ga
from garray._array.attributes import Attributes

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from garray._array.array import garray
    from garray._array.folds import Axes


class Methods(Attributes):
    __slots__ = ()

    def astype(
        self: Any, dtype: DTypeLike, order: str = "K", casting: str = "unsafe", subok: bool = True, copy: bool = True
    ) -> garray:
        """The array cast to `dtype`."""
        if casting != "unsafe" and not ga.can_cast(self.dtype, dtype, casting):
            raise TypeError(f"Cannot cast array data from {self.dtype} to {dtype} according to the rule {casting!r}")
        if order == "K" or not self.ndim:
            return ga.astype(self, dtype, copy=copy)
        return ga.asarray(self, dtype, order, copy=copy or None)

    def copy(self: Any, order: str = "C") -> garray:
        """A new array with the same contents."""
        return ga.astype(self, self.dtype) if self._layout.is_scalar else ga.copy(self, order)

    def reshape(self: Any, shape: Any, /, *sizes: int, order: str = "C", copy: bool | None = None) -> garray:
        """See `garray.reshape`."""
        return ga.reshape(self, (shape, *sizes) if sizes else shape, order, copy=copy)

    def transpose(self: Any, *axes: Any) -> garray:
        """See `garray.transpose`."""
        return ga.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def flatten(self: Any, order: str = "C") -> garray:
        """A copy in one dimension."""
        flat = ga.ravel(self, order)
        return ga.copy(flat) if flat._storage is self._storage else flat

    def fill(self: Any, value: Any) -> None:
        """Set every element to a scalar."""
        if ga.ndim(value):
            raise ValueError("setting an array element with a sequence.")
        self[...] = value

    def sort(
        self: Any, axis: int = -1, kind: str | None = None, order: None = None, *, stable: bool | None = None
    ) -> None:
        """Sort in place."""
        self[...] = ga.sort(self, operator.index(axis), kind, order, stable=stable)

    def partition(self: Any, kth: Any, axis: int = -1, kind: str = "introselect", order: None = None) -> None:
        """Partition in place."""
        self[...] = ga.partition(self, kth, operator.index(axis), kind, order)

    def compress(self: Any, condition: Any, axis: int | None = None, out: garray | None = None) -> garray:
        """See `garray.compress`."""
        return ga.compress(condition, self, axis, out)

    def clip(self: Any, min: Any = None, max: Any = None, out: garray | None = None, **options: Any) -> garray:
        """See `garray.clip`."""
        return ga.clip(self, min, max, out, **options)

    def conjugate(self: Any) -> garray:
        """The complex conjugate; the array itself, if it is real."""
        return ga.conjugate(self) if self.dtype.kind == "c" else self

    conj = conjugate

    def __round__(self: Any, ndigits: int | None = None) -> Any:
        return round(self.item()) if ndigits is None and not self.ndim else ga.round(self, ndigits or 0)

    def ravel(self: Any, order: str = "C") -> garray:
        """See `garray.ravel`."""
        return ga.ravel(self, order)

    def squeeze(self: Any, axis: Axes = None) -> garray:
        """See `garray.squeeze`."""
        return ga.squeeze(self, axis)

    def swapaxes(self: Any, axis1: int, axis2: int) -> garray:
        """See `garray.swapaxes`."""
        return ga.swapaxes(self, axis1, axis2)

    def diagonal(self: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> garray:
        """See `garray.diagonal`."""
        return ga.diagonal(self, offset, axis1, axis2)

    def repeat(self: Any, repeats: Any, axis: int | None = None) -> garray:
        """See `garray.repeat`."""
        return ga.repeat(self, repeats, axis)

    def take(
        self: Any, indices: Any, axis: int | None = None, out: garray | None = None, mode: str = "raise"
    ) -> garray:
        """See `garray.take`."""
        return ga.take(self, indices, axis, out, mode)

    def put(self: Any, indices: Any, values: Any, mode: str = "raise") -> None:
        """See `garray.put`."""
        ga.put(self, indices, values, mode)

    def choose(self: Any, choices: Any, out: garray | None = None, mode: str = "raise") -> garray:
        """See `garray.choose`."""
        return ga.choose(self, choices, out, mode)

    def nonzero(self: Any) -> tuple[garray, ...]:
        """See `garray.nonzero`."""
        return ga.nonzero(self)

    def argsort(
        self: Any, axis: int | None = -1, kind: str | None = None, order: None = None, *, stable: bool | None = None
    ) -> garray:
        """See `garray.argsort`."""
        return ga.argsort(self, axis, kind, order, stable=stable)

    def argpartition(
        self: Any, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None
    ) -> garray:
        """See `garray.argpartition`."""
        return ga.argpartition(self, kth, axis, kind, order)

    def searchsorted(self: Any, v: Any, side: Any = "left", sorter: Any = None) -> garray:
        """See `garray.searchsorted`."""
        return ga.searchsorted(self, v, side, sorter)

    def round(self: Any, decimals: int = 0, out: garray | None = None) -> garray:
        """See `garray.round`."""
        return ga.round(self, decimals, out)

    def dot(self: Any, other: Any, out: garray | None = None) -> garray:
        """See `garray.dot`."""
        return ga.dot(self, other, out)

    def trace(
        self: Any,
        offset: int = 0,
        axis1: int = 0,
        axis2: int = 1,
        dtype: DTypeLike | None = None,
        out: garray | None = None,
    ) -> garray:
        """See `garray.trace`."""
        return ga.trace(self, offset, axis1, axis2, dtype, out)

    def sum(
        self: Any,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: garray | None = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> garray:
        """See `garray.sum`."""
        return ga.sum(self, axis, dtype, out, keepdims, initial, where)

    def prod(
        self: Any,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: garray | None = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> garray:
        """See `garray.prod`."""
        return ga.prod(self, axis, dtype, out, keepdims, initial, where)

    def min(
        self: Any,
        axis: Axes = None,
        out: garray | None = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> garray:
        """See `garray.min`."""
        return ga.min(self, axis, out, keepdims, initial, where)

    def max(
        self: Any,
        axis: Axes = None,
        out: garray | None = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> garray:
        """See `garray.max`."""
        return ga.max(self, axis, out, keepdims, initial, where)

    def any(
        self: Any, axis: Axes = None, out: garray | None = None, keepdims: bool = False, *, where: Any = True
    ) -> garray:
        """See `garray.any`."""
        return ga.any(self, axis, out, keepdims, where=where)

    def all(
        self: Any, axis: Axes = None, out: garray | None = None, keepdims: bool = False, *, where: Any = True
    ) -> garray:
        """See `garray.all`."""
        return ga.all(self, axis, out, keepdims, where=where)

    def argmin(self: Any, axis: int | None = None, out: garray | None = None, *, keepdims: bool = False) -> garray:
        """See `garray.argmin`."""
        return ga.argmin(self, axis, out, keepdims=keepdims)

    def argmax(self: Any, axis: int | None = None, out: garray | None = None, *, keepdims: bool = False) -> garray:
        """See `garray.argmax`."""
        return ga.argmax(self, axis, out, keepdims=keepdims)

    def mean(
        self: Any,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: garray | None = None,
        keepdims: bool = False,
        *,
        where: Any = True,
    ) -> garray:
        """See `garray.mean`."""
        return ga.mean(self, axis, dtype, out, keepdims, where=where)

    def var(
        self: Any,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: garray | None = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: Any = True,
        mean: Any = None,
    ) -> garray:
        """See `garray.var`."""
        return ga.var(self, axis, dtype, out, ddof, keepdims, where=where, mean=mean)

    def std(
        self: Any,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: garray | None = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: Any = True,
        mean: Any = None,
    ) -> garray:
        """See `garray.std`."""
        return ga.std(self, axis, dtype, out, ddof, keepdims, where=where, mean=mean)

    def cumsum(self: Any, axis: int | None = None, dtype: DTypeLike | None = None, out: garray | None = None) -> garray:
        """See `garray.cumsum`."""
        return ga.cumsum(self, axis, dtype, out)

    def cumprod(
        self: Any, axis: int | None = None, dtype: DTypeLike | None = None, out: garray | None = None
    ) -> garray:
        """See `garray.cumprod`."""
        return ga.cumprod(self, axis, dtype, out)
