"""The parts of ndarray's interface that have no function of their own: `flat`, views of the bytes, and ways out."""

from __future__ import annotations

import functools
import math
import operator
import pickle
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from garray._array.array import garray, viewed
from garray._array.coercion import asarray
from garray._array.dtypes import NotOursError, as_dtype
from garray._array.flags import Flags
from garray._array.known import as_numpy_scalar, is_double, known_number, unwrapped
from garray._array.transfer import download
from garray._functions.conventions import as_shape
from garray._functions.creation.arrays import zeros
from garray._functions.creation.ranges import arange
from garray._functions.indexing.selecting import put
from garray._functions.manipulation.reshaping import matrix_transpose, transpose
from garray._functions.mathematical import complex_numbers
from garray._record.layout import Layout, layout_of
from garray._runtime.devices import Device

__all__ = [
    "T", "mT", "real", "imag", "flat", "flags", "setflags", "view",
    "get", "to_device", "item", "tolist", "tobytes", "tofile", "dump", "dumps", "byteswap", "resize",
    "data", "as_integer_ratio", "numerator", "denominator", "hex", "bit_count",
]  # fmt: skip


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
            put(self.base, arange(len(self), device=self.base.device)[key], value)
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


def _transposed(self: garray) -> garray:
    """A view with the axes reversed."""
    return self if self._layout.is_scalar else transpose(self)


def _part_of_number(x: garray, part: str) -> garray:
    return known_number(getattr(as_numpy_scalar(x), part), is_double(unwrapped(x)))


def _real(self: garray) -> garray:
    """A view of the real part."""
    return _part_of_number(self, "real") if self._number is not None else complex_numbers.real(self)


def _imag(self: garray) -> garray:
    """A view of the imaginary part."""
    return _part_of_number(self, "imag") if self._number is not None else complex_numbers.imag(self)


def _set_real(self: garray, value: Any) -> None:
    complex_numbers.real(self)[...] = value


def _set_imag(self: garray, value: Any) -> None:
    if self.dtype.kind != "c":
        raise TypeError("array does not have imaginary part to set")
    complex_numbers.imag(self)[...] = value


def _set_flat(self: garray, value: Any) -> None:
    Flat(self)[...] = value


T = property(_transposed)
mT = property(matrix_transpose)
real = property(_real, _set_real)
imag = property(_imag, _set_imag)
flat = property(Flat, _set_flat)
flags = property(Flags)


def setflags(self: garray, write: bool | None = None) -> None:
    """Allow or forbid writes through this array."""
    if write is not None:
        self.flags.writeable = write


def view(self: garray, dtype: DTypeLike | None = None, type: Any = None) -> garray:
    """The same memory, read as another dtype if one is given."""
    if type is not None and type is not garray:
        raise NotOursError(f"a garray cannot be viewed as {type}")
    target = as_dtype(self.dtype if dtype is None or dtype is garray else dtype)
    self._storage.tape.require([target])
    offset, misaligned = divmod(self._offset * self.itemsize, target.itemsize)
    result = viewed(self, _reinterpreted(self._layout, target), 0)
    if misaligned and self.size:
        raise ValueError(f"this view does not start at a multiple of {target.itemsize} bytes; view a copy instead")
    result._offset = offset
    return result[()] if self._layout.is_scalar else result


def get(self: garray) -> NDArray[Any]:
    """A NumPy copy."""
    return download(self)


def to_device(self: garray, device: str | Device, /, *, stream: None = None) -> garray:
    """The array on another device; itself, if it is there already."""
    if stream is not None:
        raise ValueError("garray orders work itself and takes no stream")
    return asarray(self, device=device)


def item(self: garray, *args: Any) -> Any:
    """One element as a Python number. Only that element is downloaded."""
    index = args[0] if len(args) == 1 and isinstance(args[0], tuple) else args
    if not index and self.size != 1:
        raise ValueError("can only convert an array of size 1 to a Python scalar")
    if len(index) > 1 and len(index) != self.ndim:
        raise ValueError("incorrect number of indices for array")
    index = tuple(map(operator.index, index))
    return download(self.flat[index[0]] if len(index) == 1 else self[index] if index else self).item()


def tolist(self: garray) -> Any:
    """The elements as nested lists of Python numbers."""
    return download(self).tolist()


def tobytes(self: garray, order: Any = "C") -> bytes:
    """The elements' bytes."""
    return download(self).tobytes(order)


def _data(self: garray) -> memoryview:
    """A read-only copy on the host, for whatever takes a buffer."""
    return download(self).data.toreadonly()


data = property(_data)


def tofile(self: garray, fid: Any, /, sep: str = "", format: str = "%s") -> None:
    """Write the elements to a file, as `numpy.ndarray.tofile` does."""
    download(self).tofile(fid, sep, format)


def byteswap(self: garray, inplace: bool = False) -> garray:
    """The array with the bytes of each number, or of each part of a complex one, in the other order."""
    width = self.itemsize // (2 if self.dtype.kind == "c" else 1)
    as_bytes = self.flatten().view(np.uint8).reshape(-1, width)
    swapped = as_bytes[:, ::-1].flatten().view(self.dtype).reshape(self.shape)
    if inplace:
        self[...] = swapped
        return self
    return swapped[()] if self._layout.is_scalar else swapped


def resize(self: garray, *new_shape: Any, refcheck: bool = True) -> None:
    """Change the shape in place, dropping elements or adding zeros. If the size changes, views are left behind."""
    if new_shape in ((), (None,)):
        return
    shape, layout = as_shape(new_shape[0] if len(new_shape) == 1 else new_shape), self._layout
    if layout.is_scalar or not (layout.c_contiguous or layout.f_contiguous):
        raise ValueError("resize only works on single-segment arrays")
    order = "C" if layout.c_contiguous else "F"
    if math.prod(shape) == self.size:
        self._move_to(self._storage, self.reshape(shape, order=order)._layout, self._offset)
        return
    if layout.nbytes != self._storage.nbytes:  # not `base`, which many new results have
        raise ValueError("cannot resize this array: it does not own its data")
    new = zeros(shape, self.dtype, order, device=self.device)
    kept = min(self.size, new.size)
    new.ravel(order)[:kept] = self.ravel(order)[:kept]
    self._move_to(new._storage, new._layout, 0)
    self._base = None


def as_integer_ratio(self: garray) -> tuple[int, int]:
    """A scalar's exact value, as a fraction."""
    return self.item().as_integer_ratio()


def hex(self: garray) -> str:
    """A float scalar's exact value, as `float.hex` writes it."""
    return self.item().hex()


def bit_count(self: garray) -> int:
    """The number of ones in an integer scalar's absolute value."""
    return self.item().bit_count()


def _fraction_part(name: str, self: garray) -> int:
    if not (self._layout.is_scalar and self.dtype.kind in "iu"):
        raise AttributeError(f"only an integer scalar has a {name}")
    return getattr(self.item(), name)


numerator = property(functools.partial(_fraction_part, "numerator"))
denominator = property(functools.partial(_fraction_part, "denominator"))


def dump(self: garray, file: Any) -> None:
    """Pickle the array to an open file, or to a path."""
    if hasattr(file, "write"):
        pickle.dump(self, file)
    else:
        with open(file, "wb") as opened:
            pickle.dump(self, opened)


def dumps(self: garray) -> bytes:
    """The array, pickled."""
    return pickle.dumps(self)
