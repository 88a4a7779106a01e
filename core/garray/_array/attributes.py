"""The parts of ndarray's interface that have no function of their own: flags, views of the bytes, and ways out."""

from __future__ import annotations

import operator
import pickle
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

import garray as ga
from garray._plan.axes import may_repeat
from garray._record.layout import Layout, layout_of

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from garray._array.array import garray
    from garray._runtime.devices import Device

_FLAGS = ("c_contiguous", "f_contiguous", "owndata", "writeable", "aligned", "writebackifcopy")
_FLAG_KEYS = {
    **{name.upper(): name for name in (*_FLAGS, "contiguous", "fortran", "forc", "fnc")},
    **dict(zip("CFOWAX", _FLAGS)),
}


class Flags:
    """How an array lies in memory, as `numpy.ndarray.flags` tells it."""

    __slots__ = ("_array",)

    aligned = True
    writebackifcopy = False

    def __init__(self, array: garray) -> None:
        self._array = array

    @property
    def c_contiguous(self) -> bool:
        return self._array._layout.c_contiguous

    @property
    def f_contiguous(self) -> bool:
        return self._array._layout.f_contiguous

    contiguous, fortran = c_contiguous, f_contiguous

    @property
    def forc(self) -> bool:
        return self.f_contiguous or self.c_contiguous

    @property
    def fnc(self) -> bool:
        return self.f_contiguous and not self.c_contiguous

    @property
    def owndata(self) -> bool:
        return self._array._base is None

    @property
    def writeable(self) -> bool:
        return self._array._layout.writeable and not self._array._layout.is_scalar

    @writeable.setter
    def writeable(self, wanted: bool) -> None:
        layout, base = self._array._layout, self._array._base
        if wanted and (
            layout.is_scalar or may_repeat(layout.shape, layout.strides) or not (base is None or base._layout.writeable)
        ):
            raise ValueError("cannot set WRITEABLE flag to True of this array")
        self._array._layout = layout_of(layout.shape, layout.strides, layout.dtype, bool(wanted), layout.is_scalar)

    def __getitem__(self, key: str) -> bool:
        return getattr(self, _FLAG_KEYS[key])

    def __setitem__(self, key: str, value: bool) -> None:
        setattr(self, _FLAG_KEYS[key], value)

    def __repr__(self) -> str:
        return "".join(f"  {name.upper()} : {getattr(self, name)}\n" for name in _FLAGS)


class Flat:
    """An array seen as one line in C order, to read, write or iterate over."""

    def __init__(self, base: garray) -> None:
        self.base, self.index = base, 0

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[garray]:
        return self

    def __next__(self) -> garray:
        if self.index == len(self):
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def _element(self, key: Any) -> tuple[Any, ...] | None:
        """The index of one element, which spares flattening the rest."""
        named = isinstance(key, int | np.integer) and -len(self) <= key < len(self)
        return np.unravel_index(int(key) % len(self), self.base.shape) if named else None

    def __getitem__(self, key: Any) -> garray:
        index = self._element(key)
        return self.base.reshape(-1)[key].copy() if index is None else self.base[index]

    def __setitem__(self, key: Any, value: Any) -> None:
        if (index := self._element(key)) is None:
            ga.put(self.base, ga.arange(len(self), device=self.base.device)[key], value)
        else:
            self.base[index] = value

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return self.copy().__array__(dtype, copy)

    def __eq__(self, other: object) -> garray:  # type: ignore[override]
        return self.copy() == other

    def __ne__(self, other: object) -> garray:  # type: ignore[override]
        return self.copy() != other

    def copy(self) -> garray:
        return self.base.flatten()


def _reinterpreted(layout: Layout, dtype: np.dtype[Any]) -> Layout:
    old, new = layout.dtype.itemsize, dtype.itemsize
    if old == new:
        return layout_of(layout.shape, layout.strides, dtype, layout.writeable, False)
    if not layout.shape:
        raise ValueError("Changing the dtype of a 0d array is only supported if the itemsize is unchanged")
    *sizes, last = layout.shape
    if layout.size and last != 1 and layout.strides[-1] != 1:
        raise ValueError("To change to a dtype of a different size, the last axis must be contiguous")
    if last * old % new:
        raise ValueError("When changing to a larger dtype, its size must divide that in bytes of the last axis")
    if layout.size and any(stride * old % new for stride, n in zip(layout.strides, sizes) if n != 1):
        raise ValueError(f"the rows of this view are not aligned for {dtype}; view a copy instead")
    strides = tuple(stride * old // new for stride in layout.strides[:-1])
    return layout_of((*sizes, last * old // new), (*strides, 1), dtype, layout.writeable, False)


class Attributes:
    __slots__ = ()

    @property
    def T(self: Any) -> garray:
        """A view with the axes reversed."""
        return self if self._layout.is_scalar else ga.transpose(self)

    @property
    def mT(self: Any) -> garray:
        """A view with the last two axes swapped."""
        return ga.matrix_transpose(self)

    @property
    def real(self: Any) -> garray:
        """A view of the real part."""
        return ga.real(self)

    @real.setter
    def real(self: Any, value: Any) -> None:
        ga.real(self)[...] = value

    @property
    def imag(self: Any) -> garray:
        """A view of the imaginary part."""
        return ga.imag(self)

    @imag.setter
    def imag(self: Any, value: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError("array does not have imaginary part to set")
        ga.imag(self)[...] = value

    @property
    def flat(self: Any) -> Flat:
        """The elements as one line."""
        return Flat(self)

    @flat.setter
    def flat(self: Any, value: Any) -> None:
        Flat(self)[...] = value

    @property
    def flags(self: Any) -> Flags:
        """How the array lies in memory."""
        return Flags(self)

    def setflags(self: Any, write: bool | None = None) -> None:
        """Allow or forbid writes through this array."""
        if write is not None:
            self.flags.writeable = write

    def view(self: Any, dtype: DTypeLike | None = None) -> garray:
        """The same memory, read as another dtype if one is given."""
        if dtype is None or dtype is type(self):
            dtype = self.dtype
        target = ga.result_type(np.dtype(dtype))
        if not np.dtype(dtype).isnative:
            raise TypeError("garray holds numbers in native byte order only")
        self._storage.tape.require([target])
        offset, misaligned = divmod(self._offset * self.itemsize, target.itemsize)
        view = self._viewed_as(_reinterpreted(self._layout, target))
        if misaligned and self.size:
            raise ValueError(f"this view does not start at a multiple of {target.itemsize} bytes; view a copy instead")
        view._offset = offset
        return view[()] if self._layout.is_scalar else view

    def get(self: Any) -> NDArray[Any]:
        """A NumPy copy."""
        return ga.asnumpy(self)

    def to_device(self: Any, device: str | Device, /, *, stream: None = None) -> garray:
        """The array on another device; itself, if it is there already."""
        if stream is not None:
            raise ValueError("garray orders work itself and takes no stream")
        return ga.asarray(self, device=device)

    def item(self: Any, *args: Any) -> Any:
        """One element as a Python number. Only that element is downloaded."""
        index = args[0] if len(args) == 1 and isinstance(args[0], tuple) else args
        if not index and self.size != 1:
            raise ValueError("can only convert an array of size 1 to a Python scalar")
        if len(index) > 1 and len(index) != self.ndim:
            raise ValueError("incorrect number of indices for array")
        index = tuple(map(operator.index, index))
        return ga.asnumpy(self.flat[index[0]] if len(index) == 1 else self[index] if index else self).item()

    def tolist(self: Any) -> Any:
        """The elements as nested lists of Python numbers."""
        return ga.asnumpy(self).tolist()

    def tobytes(self: Any, order: Any = "C") -> bytes:
        """The elements' bytes."""
        return ga.asnumpy(self).tobytes(order)

    def tofile(self: Any, fid: Any, /, sep: str = "", format: str = "%s") -> None:
        """Write the elements to a file, as `numpy.ndarray.tofile` does."""
        ga.asnumpy(self).tofile(fid, sep, format)

    def dumps(self: Any) -> bytes:
        """The array, pickled."""
        return pickle.dumps(self)

    def __repr__(self: Any) -> str:
        return ga.array_repr(self)

    def __str__(self: Any) -> str:
        return ga.array_str(self)

    def __format__(self: Any, spec: str) -> str:
        return object.__format__(self, spec) if self.ndim else format(ga.asnumpy(self)[()], spec)
