"""Walking over arrays from Python. Each step makes a 0-d array, so this is for checks and small arrays."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.coercion import as_arrays, asarray
from garray._array.dtypes import NotOursError
from garray._array.views import broadcast as stretched
from garray._functions.rule.deciding import Rule
from garray._record.layout import axis_order, broadcast_shapes, memory_order

__all__ = ["broadcast", "iterable", "ndenumerate", "nditer"]

_FLAGS = {"multi_index", "c_index", "f_index", "zerosize_ok", "refs_ok"}
_ACCESS = {"readonly", "readwrite", "writeonly"}


def iterable(y: Any) -> bool:
    """Whether it can be iterated over."""
    return y.ndim > 0 if isinstance(y, garray) else np.iterable(y)


def ndenumerate(arr: Any) -> Iterator[tuple[tuple[int, ...], garray]]:
    """Each element's index and value, in C order."""
    x = asarray(arr)
    return ((index, x[index]) for index in np.ndindex(x.shape))


class broadcast:
    """The shape that some arrays broadcast to, and a walk over their elements together."""

    __module__ = "garray"

    def __init__(self, *arrays: Any) -> None:
        self._arrays = [x if isinstance(x, garray) else np.asarray(x) for x in arrays]
        self.shape = broadcast_shapes(*(x.shape for x in self._arrays))
        self.size, self.numiter = math.prod(self.shape), len(arrays)
        self.nd = self.ndim = len(self.shape)
        self.index = 0

    @functools.cached_property
    def iters(self) -> tuple[Any, ...]:
        """Each array's elements, in that shape and in C order."""
        views = (
            stretched(x, self.shape) if isinstance(x, garray) else np.broadcast_to(x, self.shape) for x in self._arrays
        )
        return tuple(view.flat for view in views)

    def reset(self) -> None:
        """Go back to the first elements."""
        self.index = 0
        vars(self).pop("iters", None)

    def __iter__(self) -> broadcast:
        return self

    def __next__(self) -> tuple[Any, ...]:
        if self.index == self.size:
            raise StopIteration
        self.index += 1
        return tuple([next(line) for line in self.iters])


class nditer:
    """0-d views of each element of some arrays, broadcast together."""

    __module__ = "garray"

    def __new__(cls, *args: Any, **options: Any) -> nditer:
        """`nditer(op, flags, op_flags, order=)`. With any other argument or flag, the iterator is NumPy's."""
        return Rule("nditer", object.__new__(cls)._begin, np.nditer).call(args, options)

    def _begin(self, op: Any, flags: Sequence[str] | None = None, op_flags: Any = None, *, order: str = "K") -> nditer:
        given = list(op) if isinstance(op, list | tuple) else [op]
        access = op_flags or ["readonly"]
        access = [access] * len(given) if isinstance(access[0], str) else access
        self._flags = set(flags or ())
        for unknown in (self._flags - _FLAGS) | (set().union(*access) - _ACCESS):
            raise NotOursError(f"garray's nditer does not have the flag {unknown!r}")
        arrays = as_arrays(*given)
        self.shape = broadcast_shapes(*(x.shape for x in arrays))
        self.itersize, self.iterindex = math.prod(self.shape), 0
        if not self.itersize and "zerosize_ok" not in self._flags:
            raise ValueError("Iteration of zero-sized operands is not enabled")
        self._views = []
        for value, x, wanted in zip(given, arrays, access, strict=True):
            if "readonly" not in wanted:
                if not isinstance(value, garray):
                    raise NotOursError("an operand that is written must be a garray")
                if x.shape != self.shape or not x.flags.writeable:
                    raise ValueError("an operand that is written must be writeable, and cannot be broadcast")
            self._views.append(stretched(x, self.shape) if "readonly" in wanted else x)
        strides = [x._layout.strides_in(self.shape) for x in arrays]
        if order == "A":
            order = "F" if all(x.flags.f_contiguous for x in arrays) else "C"
        self._axes = memory_order(self.shape, strides) if order == "K" else axis_order(self._views[0]._layout, order)
        self._backwards = [order == "K" and min(steps) < 0 >= max(steps) for steps in zip(*strides)]
        self._started = False
        return self

    def _index(self) -> tuple[int, ...]:
        if self.finished:
            raise ValueError("Iterator is past the end")
        index, rest = [0] * len(self.shape), self.iterindex
        for axis in reversed(self._axes):
            rest, step = divmod(rest, self.shape[axis])
            index[axis] = self.shape[axis] - 1 - step if self._backwards[axis] else step
        return tuple(index)

    @property
    def finished(self) -> bool:
        """Whether every element has been visited."""
        return self.iterindex >= self.itersize

    @property
    def multi_index(self) -> tuple[int, ...]:
        """The index of the current element."""
        if "multi_index" not in self._flags:
            raise ValueError("Iterator is not tracking a multi-index")
        return self._index()

    @property
    def index(self) -> int:
        """The flat index of the current element, in the order that the flags name."""
        if not self._flags & {"c_index", "f_index"}:
            raise ValueError("Iterator does not have an index")
        return int(np.ravel_multi_index(self._index(), self.shape, order="C" if "c_index" in self._flags else "F"))

    @property
    def value(self) -> Any:
        """The current element, or a tuple with one for each array."""
        return self[0] if len(self._views) == 1 else tuple(self[place] for place in range(len(self._views)))

    def iternext(self) -> bool:
        """Step on, and tell whether there is an element there."""
        self.iterindex += not self.finished
        return not self.finished

    def reset(self) -> None:
        """Go back to the first element."""
        self.iterindex, self._started = 0, False

    def __getitem__(self, place: int) -> garray:
        return self._views[place][(*self._index(), ...)]

    def __setitem__(self, place: int, value: Any) -> None:
        self[place][...] = value

    def __iter__(self) -> nditer:
        return self

    def __next__(self) -> Any:
        if self._started:
            self.iternext()
        self._started = True
        if self.finished:
            raise StopIteration
        return self.value

    def __enter__(self) -> nditer:
        return self

    def __exit__(self, *exception: object) -> None:
        """Writes go straight to the arrays, so there is nothing to write back."""
