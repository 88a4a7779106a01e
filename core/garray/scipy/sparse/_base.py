"""A sparse matrix's state, and how it passes to and from SciPy's."""

from __future__ import annotations

import functools
import importlib.util
import sys
from abc import ABCMeta
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, cast as typed

import numpy as np

import garray as ga
from garray.scipy._arguments import array, held, integer, on_host
from garray.scipy._core import count_trip, shared_with_host
from garray.scipy._host import Declined, Twin, accept, scipy_function, through_host
from garray.scipy._stencils import cast
from garray.scipy.sparse._entries import Entries
from garray.scipy.sparse._handover import hand_over, is_issparse
from garray.scipy.sparse._sharing import change_shared, enrol, is_shared, sharers

Array = ga.garray
Method = TypeVar("Method", bound=Callable[..., Any])
MAJOR = {"csr": 0, "csc": 1}
CLASSES: dict[tuple[str, bool], type[Stored]] = {}
"""By format, and by whether the class is a `_matrix`."""
_MUTATORS = frozenset(
    ("__setitem__", "__setattr__", "setdiag", "eliminate_zeros", "sum_duplicates", "sort_indices", "resize", "prune")
)


def is_scipys(x: Any) -> bool:
    theirs = sys.modules.get("scipy.sparse")
    return theirs is not None and Stored not in type(x).__mro__ and theirs.issparse(x)


def or_on_host(method: Method) -> Method:
    """What a method declines goes to the same method of SciPy's matrix."""

    @functools.wraps(method)
    def public(self: Stored, *args: Any, **options: Any) -> Any:
        try:
            with self.device:
                return method(self, *args, **options)
        except Declined as declined:
            reason = str(declined)
        return self._on_host(method.__name__, args, options, reason)

    return typed(Method, public)


def checked_dtype(dtype: Any) -> np.dtype[Any]:
    accept(np.dtype(dtype).char in "?bBhHiIlLqQfdFD", f"dtype {np.dtype(dtype)}")
    return held(dtype)


def shape_of(shape: Any) -> tuple[int, int]:
    accept(hasattr(shape, "__len__") and len(shape) == 2 and min(map(integer, shape)) >= 0, "that shape")
    return integer(shape[0]), integer(shape[1])


def _indices(value: Any) -> Array:
    found = array(
        np.array(value, int) if isinstance(value, range) or (type(value) is list and not value) else value, "iu"
    )
    accept(found.ndim == 1, "indices that are not a vector")
    return found.astype(np.int64)


def entries_of(value: Any) -> Entries:
    """Of a matrix of ours, one of SciPy's, or a dense one."""
    if isinstance(value, Stored):
        return value._entries
    if not is_scipys(value):
        dense = array(np.asarray(value) if isinstance(value, np.matrix) else value)
        accept(dense.ndim == 2, "an array that is not 2-d")
        checked_dtype(dense.dtype)
        return Entries.of_dense(dense)
    accept(value.ndim == 2, "an array that is not 2-d")
    checked_dtype(value.dtype)
    coo, major = value.tocoo(), MAJOR.get(value.format)
    canonical = major is not None and value.has_canonical_format
    return Entries.of(value.shape, ga.asarray(coo.row), ga.asarray(coo.col), ga.asarray(coo.data), major, canonical)


class _OrScipys(ABCMeta):
    def __instancecheck__(cls, x: Any) -> bool:
        """SciPy's matrices, which libraries return, count as instances of our classes of the same names."""
        return cls in type(x).__mro__ or (
            is_scipys(x) and cls.__name__ in [kind.__name__ for kind in x.__class__.__mro__]
        )


class Stored(Twin, metaclass=_OrScipys):
    """The entries are on the device, or, after SciPy has changed them, on the host until they are next needed."""

    format: ClassVar[str]
    _is_matrix: ClassVar[bool]
    _on_device: Entries | None
    _copy: Any
    _copied_version = 0
    _device: ga.Device

    def __init_subclass__(cls, format: str | None = None, matrix: bool = False) -> None:
        if format:
            cls.format, cls._is_matrix, cls.__module__ = format, matrix, "garray.scipy.sparse"
            CLASSES[format, matrix] = cls

    def __new__(
        cls, arg1: Any, shape: Any = None, dtype: Any = None, copy: bool = False, *, maxprint: Any = None
    ) -> Any:
        parts = arg1 if type(arg1) is tuple else (arg1,)
        try:
            with next((x.device for x in parts if isinstance(x, ga.garray | Stored)), ga.device()):
                entries = cls._read(arg1, None if shape is None else shape_of(shape), dtype, copy)
                return cls._of(entries)
        except Declined as declined:
            reason = str(declined)
        name = cls._scipys_name()
        return adopted(
            through_host(f"{name} with {reason}", scipy_function(name, reason), (arg1, shape, dtype, copy), {})
        )

    @classmethod
    def _scipys_name(cls) -> str:
        return f"scipy.sparse.{CLASSES[cls.format, cls._is_matrix].__name__}"

    @classmethod
    def _of(cls, entries: Entries) -> Any:
        self = object.__new__(cls)
        self._device = entries.data.device
        self._become(entries)
        return self

    @classmethod
    def _read(cls, given: Any, shape: tuple[int, int] | None, dtype: Any, copy: bool) -> Entries:
        dtype = None if dtype is None else checked_dtype(dtype)
        if type(given) is not tuple:
            entries = entries_of(given)
            accept(shape in (None, entries.shape), "that shape")
            entries = converted(entries, getattr(given, "format", "coo"), cls.format)
            return (
                entries.with_data(entries.data.astype(dtype or entries.data.dtype))
                if copy or dtype not in (None, entries.data.dtype)
                else entries
            )
        if len(given) == 2 and all(ga.isscalar(n) for n in given):
            nothing = ga.zeros(0, np.int32)
            return Entries.of(shape_of(given), nothing, nothing, ga.zeros(0, dtype), MAJOR.get(cls.format), True)
        accept(
            cls.format != "dia" and (len(given) == 2 or (len(given) == 3 and cls.format in MAJOR)), "those arguments"
        )
        data = array(on_host(given[0]) if dtype is not None and type(given[0]) is list else given[0])
        data = cast(data, checked_dtype(dtype or data.dtype))
        data = data.copy() if copy else data
        if len(given) == 2:
            accept(hasattr(given[1], "__len__") and len(given[1]) == 2, "coordinates that are not a pair")
            coords, sizes, major = [_indices(each) for each in given[1]], list(shape or (None, None)), None
        else:
            major, minor, pointers = MAJOR[cls.format], _indices(given[1]), _indices(given[2])
            accept(
                len(pointers)
                and (pointers[0] == 0) & (pointers[-1] == len(minor)) & (pointers[1:] >= pointers[:-1]).all(),
                "that indptr",
            )
            coords = [ga.searchsorted(pointers[1:], ga.arange(len(minor)), "right"), minor][:: -1 if major else 1]
            sizes = list(shape or [len(pointers) - 1, None][:: -1 if major else 1])
            accept(sizes[major] == len(pointers) - 1, "that shape")
        accept(data.shape == coords[0].shape == coords[1].shape and (data.size or None not in sizes), "those lengths")
        for axis, places in enumerate(coords) if data.size else ():
            low, high = ga.stack([places.min(), places.max()]).tolist()
            size = sizes[axis] = high + 1 if sizes[axis] is None else sizes[axis]
            accept(low >= 0 and high < size, "an index out of range")
        entries = Entries.of(sizes, coords[0], coords[1], data, major)
        entries.shared.exposed = data is given[0]
        if major is not None and entries.shared.exposed:
            kinds = ("int32",) if cls._is_matrix else ("int32", "int64")  # which SciPy keeps without converting
            entries.shared.mirrors = [
                (name, x)
                for name, x in zip(("indices", "indptr"), given[1:])
                if isinstance(x, ga.garray) and x.dtype.name in kinds and x.flags.writeable
            ]
        if major is None and cls.format in MAJOR:
            return entries.with_data(data.copy()).grouped(MAJOR[cls.format])
        return entries

    @property
    def _entries(self) -> Entries:
        if self._on_device is None:
            with self._device:
                self._on_device, self._copied_version = entries_of(self._copy), 0
            enrol(self, self._on_device.shared)
        return self._on_device

    def _become(self, entries: Entries) -> None:
        self._on_device, self._copy = entries, None
        enrol(self, entries.shared)

    def _new(self, entries: Entries, format: str | None = None) -> Any:
        """A matrix of our kind, from entries that suit the format."""
        return CLASSES[format or self.format, self._is_matrix]._of(entries)

    @property
    def device(self) -> ga.Device:
        return self._device

    def to_scipy(self) -> Any:
        """SciPy's own matrix of the same class, with a copy of the data."""
        if self._on_device is None:
            return self._copy.copy()
        entries, kind = self._entries, "matrix" if self._is_matrix else "array"
        data, major = ga.asnumpy(entries.data), MAJOR.get(self.format)
        with self.device:
            if major is not None:
                parts = data, ga.asnumpy(entries.coords[1 - major]), ga.asnumpy(entries.pointers(major))
                return scipy_function(f"scipy.sparse.{self.format}_{kind}")(parts, entries.shape)
        coo = scipy_function(f"scipy.sparse.coo_{kind}")((data, tuple(map(ga.asnumpy, entries.coords))), entries.shape)
        return coo.asformat(self.format)

    def _like(self, result: Any) -> Any:
        with self.device:
            return adopted(result)

    def _held_copy(self) -> Any:
        """SciPy's matrix, kept so that a loop of `A[i, j]` downloads once."""
        shared = self._on_device and self._on_device.shared
        if shared and (self._copy is None or shared.exposed or shared.version != self._copied_version):
            self._copy, self._copied_version = self.to_scipy(), shared.version
        return self._copy

    def _on_host(self, name: str, args: tuple[Any, ...], options: dict[str, Any], reason: str | None = None) -> Any:
        label = f"scipy.sparse.{type(self).__name__}.{name}" + (f" with {reason}" if reason else "")

        def call(theirs: Any) -> Any:
            return through_host(label, getattr(theirs, name), args, options, owner=self)

        if name not in _MUTATORS:
            return call(self._held_copy())
        if self._on_device is not None and is_shared(self._on_device.shared):
            with self.device:
                return change_shared(self, call)
        result = call(self._held_copy())
        self._on_device = None
        return result

    def __getattr__(self, name: str) -> Any:
        """Whatever else SciPy's class has."""
        if name.startswith("_") or not importlib.util.find_spec("scipy"):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}", name=name)
        theirs = scipy_function(self._scipys_name())
        if callable(getattr(theirs((1, 1)), name)):
            return lambda *args, **options: self._on_host(name, args, options)
        value = self._on_host("__getattribute__", (name,), {}, name)
        return ga.broadcast_to(value, value.shape) if isinstance(value, ga.garray) else value  # a write would be lost

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        if not is_issparse(sys._getframe(1).f_back):  # the frame between is `ABCMeta.__instancecheck__`
            return type(self)
        count_trip(self.device, f"a {type(self).__name__} that is given to another library")
        return type(self._go_to_host())

    def _go_to_host(self) -> Any:
        """Hand over this matrix and all that share its memory, which go on sharing. Return SciPy's matrix."""
        if self._on_device is None:
            return hand_over(self, self.to_scipy())
        shared = self._on_device.shared
        family = sorted(sharers(shared), key=lambda pair: pair[0].format not in MAJOR)  # coo can view csr's arrays
        first, flipped = family[0][0].to_scipy(), family[0][1].flipped
        if shared.exposed and self.format != "dia":
            first.data = shared_with_host(shared.data)
        for name, held_by_program in shared.mirrors if first.format in MAJOR else ():
            setattr(first, name, shared_with_host(held_by_program)[: len(getattr(first, name))])
        shared.users, handed = [], {}
        for each, entries in family:
            kind = scipy_function(each._scipys_name())
            handed[id(each)] = hand_over(each, kind(first if entries.flipped == flipped else first.T))
        return handed[id(self)]

    def __copy__(self) -> Any:
        return self._of(self._entries)

    def __reduce__(self) -> tuple[Any, ...]:
        entries = self._entries
        return _restored, (
            type(self),
            entries.shape,
            *entries.coords,
            entries.data.copy(),
            entries.major,
            entries.canonical,
        )


def _restored(kind: type[Stored], *parts: Any) -> Any:
    return kind._of(Entries.of(*parts))


def converted(entries: Entries, source: str, target: str) -> Entries:
    """Entries of one format as those of another."""
    if source == target:
        return entries
    accept(target != "dia", "format dia")
    entries = entries.without_zeros() if source == "dia" else entries
    if target not in MAJOR:
        return entries
    grouped = entries.grouped(MAJOR[target])
    return grouped.with_data(grouped.data.copy()) if grouped.shared is entries.shared else grouped


def adopted(value: Any) -> Any:
    """One of SciPy's matrices as ours, if we have its format and its dtype. Anything else is left as it is."""
    if not is_scipys(value) or value.format not in ("csr", "csc", "coo"):
        return value
    try:
        return CLASSES[value.format, sys.modules["scipy.sparse"].isspmatrix(value)]._of(entries_of(value))
    except Declined:
        return value
