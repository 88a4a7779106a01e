"""The array class: a strided view of a storage. This is the hot path, and is compiled."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from types import GenericAlias
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from garray._array.methods import Methods
from garray._array.protocols import Protocols
from garray._plan.form import Shape, Strides
from garray._record.layout import Layout, layout_of
from garray._record.tape import Tape
from garray._run.entries import Storage, new_storage
from garray._runtime.devices import Device, started
from garray_run._native import instance_of

FUNCTIONS: dict[str, Callable[..., Any]] = {}
"""The public functions, by name, which `garray._binding` supplies."""

observers: list[Any] = []
"""The gradients that are being recorded, which must know of values that leave the tape."""

_BYTE = np.dtype(np.uint8)


class Unsettled(Protocol):
    """What a mask selects, while its length is not known. `masks.py` has the one kind."""

    def settle(self) -> garray: ...

    def apply(self, function: Any, how: Any, operands: Sequence[Any], out: garray | None) -> garray | None: ...

    def size(self) -> garray | int: ...

    def padded(self, value: int) -> garray: ...


class Fields:
    """What an array is made of. Other modules use `_storage` and `_layout`, which settle a selection by a mask.

    Until it is settled, the `_raw` fields have only its device, dtype and rank.
    """

    __slots__ = (
        "__weakref__", "_base", "_number", "_offset", "_predicate", "_raw_layout", "_raw_storage", "_selected",
        "_token",
    )  # fmt: skip

    _raw_storage: Storage
    _raw_layout: Layout
    _offset: int
    """In elements of the layout's dtype."""
    _base: garray | None
    _token: object
    """The storage's, which shows that it is referenced."""
    _selected: Unsettled | None
    _predicate: Any
    """These two belong to `masks.py`: what it is while unsettled, and what has been found out about it as a mask."""
    _number: Any
    """This belongs to `known.py`: if it is the result of a function of numbers, the scalar that it promotes as."""

    def _settle(self, selected: Unsettled) -> None:
        settled = selected.settle()
        self._raw_storage, self._raw_layout = settled._raw_storage, settled._raw_layout
        self._token, self._selected = settled._token, None

    def _get_storage(self) -> Storage:
        """`_storage` for compiled modules, to which it is a C function. So too `_get_layout`."""
        if self._selected is not None:
            self._settle(self._selected)
        return self._raw_storage

    def _get_layout(self) -> Layout:
        if self._selected is not None:
            self._settle(self._selected)
        return self._raw_layout

    @property
    def _storage(self) -> Storage:
        return self._get_storage()

    @property
    def _layout(self) -> Layout:
        return self._get_layout()

    @property
    def _is_scalar(self) -> bool:
        """Whether it stands for a NumPy scalar."""
        return self._raw_layout.is_scalar

    @property
    def _is_known(self) -> bool:
        """Whether the host has its contents."""
        return self._raw_storage.known is not None

    @property
    def shape(self) -> Shape:
        return self._get_layout().shape

    @shape.setter
    def shape(self, shape: int | Sequence[int]) -> None:
        reshaped = FUNCTIONS["reshape"](self, shape)
        if reshaped._storage is not self._storage:
            raise AttributeError("Incompatible shape for in-place modification. Use `.reshape()` to make a copy.")
        self._raw_layout = reshaped._layout

    @property
    def _tape(self) -> Tape:
        return self._raw_storage.tape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._raw_layout.dtype

    @dtype.setter
    def dtype(self, dtype: DTypeLike) -> None:
        self._become(FUNCTIONS["view"](self, np.dtype(dtype)))

    @property
    def ndim(self) -> int:
        return len(self._raw_layout.shape)

    @property
    def size(self) -> int:
        return self._get_layout().size

    @property
    def itemsize(self) -> int:
        return self._raw_layout.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self._get_layout().nbytes

    def _become(self, view: Any) -> None:
        """Take the layout of a view of the same storage, when an attribute is assigned."""
        if self._raw_layout.is_scalar or type(view) is not _garray:
            raise AttributeError("this array cannot be changed so in place; use the result of `.view()`")
        self._move_to(view._storage, view._layout, view._offset)

    def _move_to(self, storage: Storage, layout: Layout, offset: int) -> None:
        """Change a settled array in place."""
        self._raw_storage, self._raw_layout, self._offset, self._token = storage, layout, offset, storage.token
        self._predicate = None

    def _view(self, shape: Shape, strides: Strides, shift: int = 0, writeable: bool = True) -> garray:
        """Another view of the storage, `shift` elements further on. The caller keeps it within bounds."""
        layout = self._get_layout()
        return viewed(self, layout_of(shape, strides, layout.dtype, writeable and layout.writeable, False), shift)


def array_on(storage: Storage, layout: Layout, offset: int, base: garray | None) -> garray:
    array = instance_of(Fields, _garray)
    array._raw_storage, array._raw_layout, array._offset, array._base = storage, layout, offset, base
    array._token, array._selected, array._predicate, array._number = storage.token, None, None, None
    return array


def viewed(x: Any, layout: Layout, shift: int) -> garray:
    if x._get_layout().is_scalar:  # a view of a NumPy scalar is a copy
        x = FUNCTIONS["array"](x, x.dtype)
    return array_on(x._raw_storage, layout, x._offset + shift, x if x._base is None else x._base)


def new_array(tape: Tape, layout: Layout) -> garray:
    """An array with a storage of its own and no contents yet."""
    return array_on(new_storage(tape, layout.nbytes), layout, 0, None)


def host_copy(x: Any) -> NDArray[Any]:
    """The contents of an array that is dense, or that the host knows."""
    layout, storage = x._get_layout(), x._get_storage()
    itemsize, known = layout.dtype.itemsize, storage.known
    if not layout.size:
        return np.empty(layout.shape, layout.dtype)
    if known is not None:
        return np.ndarray(layout.shape, layout.dtype, known, x._offset * itemsize, x.strides).copy("K")
    raw = np.empty(layout.nbytes, _BYTE)
    storage.tape.download(storage, x._offset * itemsize, raw)
    return np.ndarray(layout.shape, layout.dtype, raw, 0, None if layout.c_contiguous else x.strides)


def announce(array: garray) -> None:
    """Say that the array's values are about to be seen by the host, another device or another library."""
    for observer in observers[:]:
        observer.leaving(array)


def _lone(x: Any) -> Any:
    """The array on the host if it has one element; else a stand-in that NumPy refuses in the same way."""
    if x._get_layout().is_scalar and isinstance(known := x._raw_storage.known, _REALS):
        return known
    if x._raw_layout.size != 1:
        return np.empty(min(x.size, 2), x.dtype)
    return host_copy(x if x._raw_storage.lasting_loan is None else x.copy())  # recording brings in a mirror's writes


class garray(Fields, Methods, Protocols):
    """An N-dimensional array on a device, used as `numpy.ndarray` is.

    `garray(shape, dtype)` makes one with unset contents; `garray.asarray` makes one from data.
    """

    __module__ = "garray"
    __slots__ = ()

    def __class_getitem__(cls, parameters: Any) -> GenericAlias:
        """For annotations such as `ndarray[Any, dtype[float32]]`."""
        return GenericAlias(cls, parameters)

    def __new__(cls, shape: int | Sequence[int], dtype: DTypeLike | None = None, *, order: str = "C") -> garray:
        if isinstance(shape, Fraction):  # `statistics` makes its exact result into the type of its data
            return FUNCTIONS["positive"](float(shape))
        return FUNCTIONS["empty"](shape, dtype, order)

    @property
    def strides(self) -> Strides:
        """In bytes, as in NumPy."""
        itemsize = self.itemsize
        return tuple([stride * itemsize for stride in self._layout.strides])

    @strides.setter
    def strides(self, strides: Sequence[int]) -> None:
        self._become(FUNCTIONS["as_strided"](self, strides=strides))

    @property
    def base(self) -> garray | None:
        """The array whose memory this one views, or None."""
        return self._base

    @property
    def device(self) -> Device:
        return started[self._tape.name]

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("len() of unsized object")
        return self._layout.shape[0]

    def __iter__(self) -> Iterator[garray]:
        if not self.ndim:
            raise TypeError("iteration over a 0-d array")
        return map(self.__getitem__, range(len(self)))

    def __delitem__(self, key: Any) -> None:
        raise ValueError("cannot delete array elements")

    def __hash__(self) -> int:
        if not self._raw_layout.is_scalar:
            raise TypeError("unhashable type: 'garray'")
        return hash(self.item())

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    # Conversions to Python numbers follow NumPy by being NumPy's.

    def __bool__(self) -> bool:
        return bool(_lone(self))

    def __int__(self) -> int:
        return int(_lone(self))

    def __float__(self) -> float:
        if observers:
            announce(self)
        return float(_lone(self))

    def __complex__(self) -> complex:
        if observers:
            announce(self)
        return complex(_lone(self))

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError("only integer scalar arrays can be converted to a scalar index")
        return operator.index(_lone(self))

    def __trunc__(self) -> int:
        return int(self)

    def __bytes__(self) -> bytes:
        return self.tobytes()

    def is_integer(self) -> bool:
        """Whether a scalar's value is whole."""
        return float(_lone(self)).is_integer()


_garray, _REALS = garray, (np.floating, np.integer)  # C variables, once compiled
