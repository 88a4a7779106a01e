"""The array class: a strided view of a storage, with its operators.

Operators are the record path. They look up a cached recipe and append to the tape in as few Python steps
as will do, at some cost in elegance, and leave every other case to the ufuncs.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from types import GenericAlias
from typing import TYPE_CHECKING, Any
from weakref import ref

import numpy as np

import garray as ga
from garray._array.methods import Methods
from garray._array.protocols import Protocols
from garray._plan.form import Shape, Strides
from garray._record.layout import Layout, layout_of
from garray._record.program import Recipe
from garray._record.storage import Storage
from garray._record.tape import Tape
from garray._runtime.devices import Device, started

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_new = object.__new__
Binary = Callable[["garray", Any], "garray"]


def _unary(name: str) -> Callable[[garray], garray]:
    def method(self: garray) -> garray:
        storage = self._storage
        recipe = storage.tape.recipes.get((name, self._layout))
        if recipe is None:
            return getattr(ga, name)(self)
        return record(storage.tape, recipe, (storage,), (0, self._offset), ())

    return method


def _binary(name: str) -> Binary:
    def method(self: garray, other: Any) -> garray:
        storage = self._storage
        tape = storage.tape
        if type(other) is garray:
            recipe = tape.recipes.get((name, self._layout, other._layout))
            if recipe is not None and other._storage.tape is tape:
                return record(tape, recipe, (storage, other._storage), (0, self._offset, other._offset), ())
        else:
            recipe = tape.recipes.get((name, self._layout, type(other)))
            if recipe is not None and recipe.low <= other <= recipe.high:
                return record(tape, recipe, (storage,), (0, self._offset), (other,))
        return NotImplemented if _defers_to(other) or _repeats(name, self, other) else getattr(ga, name)(self, other)

    return method


def _reflected(name: str) -> Binary:
    def method(self: garray, other: Any) -> garray:
        storage = self._storage
        recipe = storage.tape.recipes.get((name, type(other), self._layout))
        if recipe is not None and recipe.low <= other <= recipe.high:
            return record(storage.tape, recipe, (storage,), (0, self._offset), (other,))
        return NotImplemented if _defers_to(other) or _repeats(name, self, other) else getattr(ga, name)(other, self)

    return method


def _in_place(name: str) -> Binary:
    def method(self: garray, other: Any) -> garray:
        storage, layout, offset = self._storage, self._layout, self._offset
        tape = storage.tape
        whole = layout.nbytes == storage.nbytes
        if type(other) is garray:
            recipe = tape.recipes.get((name, layout, other._layout, layout, whole))
            source = other._storage
            if recipe is not None and source.tape is tape and source is not storage:
                tape.append((recipe, (storage, storage, source), (offset, offset, other._offset), ()))
                return self
        else:
            recipe = tape.recipes.get((name, layout, type(other), layout, whole))
            if recipe is not None and recipe.low <= other <= recipe.high:
                tape.append((recipe, (storage, storage), (offset, offset), (other,)))
                return self
        if _defers_to(other) or _repeats(name, self, other):
            return NotImplemented
        return getattr(ga, name)(self, other, out=None if layout.is_scalar else self)

    return method


def _operators(name: str) -> tuple[Binary, Binary, Binary]:
    return _binary(name), _reflected(name), _in_place(name)


def _defers_to(other: object) -> bool:
    """Whether an operand is something that we cannot make an array of, or that asks to do the operation itself."""
    if isinstance(other, _OPERANDS):
        return False
    if getattr(other, "__array_ufunc__", True) is None or hasattr(other, "__dask_graph__"):
        return True
    return isinstance(other, str | bytes) or not hasattr(other, "__array__")


def _repeats(name: str, x: garray, other: object) -> bool:
    """Whether this is `[0] * n`, which with a NumPy scalar for `n` is Python's repetition."""
    return name == "multiply" and x._layout.is_scalar and isinstance(other, list | tuple)


class garray(Methods, Protocols):
    """An N-dimensional array on a device, used as `numpy.ndarray` is.

    `garray(shape, dtype)` makes one with unset contents; `garray.asarray` makes one from data.
    """

    __module__ = "garray"
    __slots__ = ("__weakref__", "_base", "_layout", "_offset", "_storage")

    _storage: Storage
    _layout: Layout
    _offset: int
    """In elements of the layout's dtype."""
    _base: garray | None

    def __class_getitem__(cls, parameters: Any) -> GenericAlias:
        """For annotations such as `ndarray[Any, dtype[float32]]`."""
        return GenericAlias(cls, parameters)

    def __new__(cls, shape: int | Sequence[int], dtype: DTypeLike | None = None, *, order: str = "C") -> garray:
        return ga.empty(shape, dtype, order)

    @property
    def shape(self) -> Shape:
        return self._layout.shape

    @shape.setter
    def shape(self, shape: int | Sequence[int]) -> None:
        reshaped = ga.reshape(self, shape)
        if reshaped._storage is not self._storage:
            raise AttributeError("Incompatible shape for in-place modification. Use `.reshape()` to make a copy.")
        self._layout = reshaped._layout

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._layout.dtype

    @property
    def ndim(self) -> int:
        return len(self._layout.shape)

    @property
    def size(self) -> int:
        return self._layout.size

    @property
    def itemsize(self) -> int:
        return self._layout.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self._layout.nbytes

    @property
    def strides(self) -> Strides:
        """In bytes, as in NumPy."""
        return tuple(stride * self.itemsize for stride in self._layout.strides)

    @property
    def base(self) -> garray | None:
        """The array whose memory this one views, or None."""
        return self._base

    @property
    def device(self) -> Device:
        return started[self._storage.tape.name]

    def _view(self, shape: Shape, strides: Strides, shift: int = 0, writeable: bool = True) -> garray:
        """Another view of the storage, `shift` elements further on. The caller keeps it within bounds."""
        layout = self._layout
        return self._viewed_as(layout_of(shape, strides, layout.dtype, writeable and layout.writeable, False), shift)

    def _viewed_as(self, layout: Layout, shift: int = 0) -> garray:
        source = ga.array(self) if self._layout.is_scalar else self  # a view of a NumPy scalar is a copy
        view = _new(garray)
        view._storage, view._layout, view._offset = source._storage, layout, source._offset + shift
        view._base = source if source._base is None else source._base
        return view

    def __len__(self) -> int:
        if not self._layout.shape:
            raise TypeError("len() of unsized object")
        return self._layout.shape[0]

    def __iter__(self) -> Iterator[garray]:
        if not self._layout.shape:
            raise TypeError("iteration over a 0-d array")
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: Any) -> garray:
        return ga._array.indexing.get_item(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        ga._array.indexing.set_item(self, key, value)

    def __delitem__(self, key: Any) -> None:
        raise ValueError("cannot delete array elements")

    def __hash__(self) -> int:
        if not self._layout.is_scalar:
            raise TypeError("unhashable type: 'garray'")
        return hash(self.item())

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("right_shift")
    __pow__, __rpow__, __ipow__ = _operators("power")
    __matmul__, __rmatmul__ = _binary("matmul"), _reflected("matmul")
    __lt__, __le__, __gt__, __ge__ = map(_binary, ("less", "less_equal", "greater", "greater_equal"))
    __neg__, __pos__, __abs__, __invert__ = map(_unary, ("negative", "positive", "absolute", "invert"))
    _equal, _not_equal = map(_binary, ("equal", "not_equal"))

    def __eq__(self, other: object) -> garray:  # type: ignore[override]
        return self._unlike(False) if other is None or isinstance(other, str) else garray._equal(self, other)

    def __ne__(self, other: object) -> garray:  # type: ignore[override]
        return self._unlike(True) if other is None or isinstance(other, str) else garray._not_equal(self, other)

    def _unlike(self, answer: bool) -> garray:
        return ga.full(self.shape, answer, device=self.device)

    def __divmod__(self, other: Any) -> tuple[garray, garray]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[garray, garray]:
        return other // self, other % self

    def __imatmul__(self, other: Any) -> garray:
        return ga.matmul(self, other, out=self)

    def __contains__(self, value: Any) -> bool:
        return bool(ga.any(self == value))

    # Conversions to Python numbers follow NumPy by being NumPy's.

    def __bool__(self) -> bool:
        return bool(self._lone())

    def __int__(self) -> int:
        return int(self._lone())

    def __float__(self) -> float:
        return float(self._lone())

    def __complex__(self) -> complex:
        return complex(self._lone())

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError("only integer scalar arrays can be converted to a scalar index")
        return operator.index(self._lone())

    def __trunc__(self) -> int:
        return int(self)

    def __bytes__(self) -> bytes:
        return self.tobytes()

    def is_integer(self) -> bool:
        """Whether a scalar's value is whole."""
        return float(self).is_integer()

    def _lone(self) -> Any:
        """The array on the host if it has one element; else a stand-in that NumPy refuses in the same way."""
        return ga.asnumpy(self) if self.size == 1 else np.empty(min(self.size, 2), self.dtype)


_OPERANDS = (garray, int, float, complex, np.ndarray, np.number, np.bool, list, tuple, range)


def new_array(tape: Tape, layout: Layout) -> garray:
    """An array with a storage of its own and no contents yet."""
    array, storage = _new(garray), _new(Storage)
    storage.tape, storage.nbytes, storage.owner = tape, layout.nbytes, ref(array)
    array._storage, array._layout, array._offset, array._base = storage, layout, 0, None
    return array


def record(
    tape: Tape, recipe: Recipe, inputs: tuple[Storage, ...], offsets: tuple[int, ...], scalars: tuple[Any, ...]
) -> garray:
    """Append an instruction that makes a new array. `offsets` begins with the result's 0.

    This is `new_array` and `Tape.append` written out, since it runs for every operation.
    """
    array = _new(garray)
    array._storage = storage = Storage()
    array._layout = layout = recipe.layout
    array._offset = 0
    array._base = None
    storage.tape = tape
    storage.nbytes = layout.nbytes
    storage.owner = ref(array)
    if recipe.size:
        with tape.lock:
            entries = tape.entries
            entries.append((recipe, (storage,) + inputs, offsets, scalars))  # noqa: RUF005
            if len(entries) > tape.bound:
                tape.overflow()
    return array
