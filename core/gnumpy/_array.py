"""gnumpy's array class."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import garray as ga
from gnumpy._convert import NUMBER, axes, integer, integers, on_device, require_float, spread, together
from gnumpy._indexing import as_key, is_basic, is_first_axis_slice, is_whole
from gnumpy._operators import Operators
from gnumpy._random import draw
from gnumpy._reductions import Reductions
from gnumpy._settings import IMPLICIT_CONVERSION


class garray(Operators, Reductions):
    """An array of floats on the device. With `copy=False`, one made from another garray aliases it."""

    __module__ = "gnumpy"

    _first_ndim: int | None = None

    def __init__(self, data: Any, copy: bool = True, ndmin: int = 0, *, dtype: DTypeLike | None = None) -> None:
        if not isinstance(data, garray):
            x = on_device(data)
        elif copy:
            x = data._x.copy()
        else:
            alias = data.reshape(data.shape)
            x, self._loans = alias._x, alias._loans
        require_float(dtype, x.dtype)
        self._x = x.reshape((1,) * (ndmin - x.ndim) + x.shape) if ndmin > x.ndim else x

    # Attributes

    @property
    def shape(self) -> tuple[int, ...]:
        return self._x.shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        ndim = self.ndim
        self._x, self._first_ndim = self._shareable().reshape(integers(shape)), ndim

    @property
    def ndim(self) -> int:
        """As in the original, assigning to `shape` does not change it."""
        return self._x.ndim if self._first_ndim is None else self._first_ndim

    @property
    def size(self) -> int:
        return self._x.size

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._x.dtype

    @property
    def nbytes(self) -> int:
        return self._x.nbytes

    @property
    def nMBytes(self) -> int:
        return self._x.nbytes // 2**20

    # To the host

    def as_numpy_array(self, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        """A NumPy copy."""
        return self._x.get().astype(dtype, order="C", copy=False)

    asarray = as_numpy_array

    def astype(self, dtype: DTypeLike) -> NDArray[Any]:
        """A NumPy copy."""
        return self.as_numpy_array(dtype)

    def item(self) -> float:
        return self._x.item()

    def tolist(self) -> Any:
        return self._x.tolist()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        with ga.implicit_conversion(IMPLICIT_CONVERSION):
            host = np.asarray(self._x, np.float64 if dtype is None else dtype, "C", copy=copy)
        if dtype is None and not copy:  # a write would be meant for this array
            host.flags.writeable = False
        return host

    def __bool__(self) -> bool:
        return self._x.size == 1 and bool(self._x)

    def __float__(self) -> float:
        return float(self._x)

    def __int__(self) -> int:
        return int(self._x)

    def __format__(self, spec: str) -> str:
        return format(self._x.get(), spec) if spec else str(self)

    def __repr__(self) -> str:
        return f"garray({np.array2string(self._x.get(), separator=', ', prefix='garray(')})"

    def __getstate__(self) -> tuple[tuple[int, ...], NDArray[Any]]:
        return self.shape, self._x.get().reshape(-1, 1) if self.size else np.zeros((1, 1), self.dtype)

    def __setstate__(self, state: tuple[tuple[int, ...], NDArray[Any]]) -> None:
        shape, column = state
        self._x = on_device(column.reshape(shape) if math.prod(shape) else np.empty(shape))

    # Copies

    def copy(self) -> garray:
        return wrap(self._x.copy())

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> garray:
        return self.copy()

    def flatten(self) -> garray:
        return wrap(self._x.flatten())

    @property
    def T(self) -> garray:
        return self._lend(self._x.T)

    def transpose(self, *axes: Any) -> garray:
        return self.T if not axes or axes[0] is None else self._lend(ga.transpose(self._x, spread(axes)))

    def transpose_simple(self, nDimsToGroup: int) -> garray:
        """Move the first `nDimsToGroup` axes to the end."""
        order, n = list(range(self._x.ndim)), integer(nDimsToGroup)
        return self.transpose(order[n:] + order[:n])

    def tile(self, reps: Any) -> garray:
        reps = integers(reps)
        return self if len(reps) <= self._x.ndim and set(reps) <= {1} else wrap(ga.tile(self._x, reps))

    def diagonal(self) -> garray:
        return wrap(ga.diagonal(self._x).copy())

    def diagflat(self) -> garray:
        return wrap(ga.diagflat(self._x))

    def diag(self) -> garray:
        """A matrix from a vector, or a matrix's diagonal."""
        return self.diagflat() if self._x.ndim == 1 else self.diagonal()

    # Aliases

    def reshape(self, *shape: Any, order: str = "C") -> garray:
        if order != "C":
            raise ValueError(f"a garray is reshaped only in order 'C', not {order!r}")
        return self._alias(self._shareable().reshape(spread(shape)))

    def reshape_2d(self, n_dimensions_as_rows: int) -> garray:
        """A matrix whose rows run over the first so many axes."""
        n = integer(n_dimensions_as_rows)
        return self.reshape(math.prod(self.shape[:n]), math.prod(self.shape[n:]))

    def ravel(self) -> garray:
        return self.reshape(self.size)

    # Indexing

    def __len__(self) -> int:
        return len(self._x)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        equal = self == value
        return isinstance(equal, garray) and equal.any2()

    def __getitem__(self, key: Any) -> Any:
        if type(key) is slice and key.step is None and type(key.start) is type(key.stop) is int:  # a minibatch
            return self._alias(self._shareable()[key])
        key, ndim = as_key(key), self._x.ndim
        if not is_basic(key):
            return wrap(self._x[key])
        if key and len(key) == ndim and all(type(item) is int for item in key):
            return float(self._x[key])
        if not is_first_axis_slice(key, ndim):
            return wrap(self._x[key].copy())
        view = self._shareable()[key]
        return self if is_whole(key) else self._alias(view)

    def __setitem__(self, key: Any, value: Any) -> None:
        # The original took float arrays as indices here too, but never with a number to assign.
        is_number = isinstance(value, NUMBER)
        key, value = as_key(key, masks=is_number), float(value) if is_number else on_device(value, self._x.device)
        self._writeable()[key] = value

    def sort(self, axis: int = -1, kind: str | None = None) -> None:
        """Sort in place."""
        self[...] = wrap(ga.sort(self._x, axes(axis), kind))

    def nonzero(self) -> tuple[NDArray[np.int64], ...]:
        return tuple(index.get() for index in ga.nonzero(self._x))

    def where(self, *choices: Any) -> Any:
        return choose(self, *choices) if choices else self.nonzero()

    # Mathematics

    def dot(self, other: Any) -> Any:
        return dot(self, other)

    def rand(self, distribution: str = "uniform") -> garray:
        """Random numbers in this array's shape: `"uniform"` from 0 to 1, or `"normal"`."""
        x = self._x
        with x.device:
            return wrap(draw(distribution, x.shape, x.dtype))

    def as_bool(self) -> garray:
        """1.0 wherever it is not zero."""
        return truth(self._x != 0, self._x)

    def isreal(self) -> garray:
        """1.0 wherever it is neither NaN nor infinite."""
        return truth(ga.isfinite(self._x), self._x)

    isnumber = isreal

    def isinf(self) -> garray:
        return truth(ga.isinf(self._x), self._x)

    def isnan(self) -> garray:
        return truth(ga.isnan(self._x), self._x)

    def abs(self) -> garray:
        return wrap(ga.absolute(self._x))

    def exp(self) -> garray:
        return wrap(ga.exp(self._x))

    def log(self) -> garray:
        return wrap(ga.log(self._x))

    def log_1_plus_exp(self) -> garray:
        return wrap(ga.log_1_plus_exp(self._x))

    def logistic(self) -> garray:
        return wrap(ga.logistic(self._x))

    sigmoid = logistic

    def sign(self) -> garray:
        return wrap(ga.sign(self._x))

    def sqrt(self) -> garray:
        return wrap(ga.sqrt(self._x))

    def tanh(self) -> garray:
        return wrap(ga.tanh(self._x))


garray._result_class = garray
wrap, truth = garray._wrap, garray._truth


def dot(a1: Any, a2: Any) -> Any:
    """NumPy's `dot`, on the device. Two vectors give a Python float."""
    x, y = (a1._x, a2._x) if type(a1) is type(a2) is garray else together(a1, a2)
    product = ga.dot(x, y)
    return float(product) if x.ndim == 1 == y.ndim else wrap(product)


def choose(condition: Any, *choices: Any) -> garray:
    if len(choices) != 2:
        raise ValueError("either both or neither of x and y should be given")
    flags, x, y = together(condition, *choices)
    return wrap(ga.where(flags != 0, x, y))
