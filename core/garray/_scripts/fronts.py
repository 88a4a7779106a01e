"""What stands before garray's functions in a script: a call on a few numbers that are on the host stays there.

That is the work of a solver's callback, or of a loop over scalars. NumPy does it sooner than a device could be asked,
and gives the very type that the caller expects.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from garray import garray

_FEW = 2**16
"""A library's array with more elements is worth its upload."""

_MAKE_GARRAYS = frozenset(("array", "zeros", "ones", "empty", "full", "arange", "linspace"))
_GIVE_VIEWS = frozenset((
    "asarray", "asanyarray", "ascontiguousarray", "asfortranarray", "asarray_chkfinite", "require", "reshape", "ravel",
    "squeeze", "expand_dims", "atleast_1d", "atleast_2d", "atleast_3d", "transpose", "permute_dims", "matrix_transpose",
    "swapaxes", "moveaxis", "rollaxis", "flip", "fliplr", "flipud", "rot90", "split", "array_split", "hsplit", "vsplit",
    "dsplit", "unstack", "real", "imag", "diagonal", "broadcast_to", "trim_zeros", "as_strided", "sliding_window_view",
))  # fmt: skip
_GIVE_NUMBERS = frozenset((
    "sum", "prod", "mean", "average", "median", "std", "var", "max", "min", "amax", "amin", "ptp", "argmax", "argmin",
    "nansum", "nanmean", "nanmedian", "nanstd", "nanmax", "nanmin", "percentile", "quantile", "any", "all", "isclose",
    "allclose", "array_equal", "count_nonzero", "round", "around", "clip", "real", "imag", "angle", "sinc", "dot",
    "norm", "interp", "polyval",
))  # fmt: skip
_HAVE_MEMORY = (np.ndarray, memoryview, bytearray)
_SMALL = frozenset((bool, int, float, complex, str, type, type(None), *np.sctypeDict.values()))


def _largest(values: Iterable[Any]) -> float:
    """The size of the largest NumPy array: -1 if there are only numbers, and infinite if there is anything else."""
    largest: float = -1
    for value in values:
        kind = type(value)
        if kind is np.ndarray:
            largest = max(largest, value.size)
        elif kind is list or kind is tuple:
            if not _SMALL.issuperset(map(type, value)):
                largest = max(largest, _largest(value))
        elif kind not in _SMALL and not isinstance(value, np.dtype):
            return math.inf
    return largest


def function_front(name: str, numpys: Callable[..., Any], ours: Callable[..., Any]) -> Callable[..., Any]:
    """A view of a library's array stays on the host at any size, so that writes through it arrive."""
    gives_views = name in _GIVE_VIEWS
    least = _FEW if name in _MAKE_GARRAYS else -1 if name in _GIVE_NUMBERS else 0

    def function(*args: Any, **options: Any) -> Any:
        if not args or type(args[0]) is garray:
            return ours(*args, **options)
        shares = (gives_views or not options.get("copy", True)) and isinstance(args[0], _HAVE_MEMORY)
        if shares or (least < _FEW and least <= _largest((*args, *options.values())) < _FEW):
            return numpys(*args, **options)
        return ours(*args, **options)

    return function


class UfuncFront:
    """To `isinstance`, and as a key in an `__array_ufunc__`'s table, it is NumPy's ufunc."""

    def __init__(self, numpys: np.ufunc, ours: Any) -> None:
        self._numpys, self._ours, self.__doc__ = numpys, ours, numpys.__doc__

    def __call__(self, *args: Any, **options: Any) -> Any:
        if args and type(args[0]) is not garray and _largest((*args, *options.values()) if options else args) < _FEW:
            return self._numpys(*args, **options)
        return self._ours(*args, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ours if hasattr(self._ours, name) else self._numpys, name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return np.ufunc

    def __eq__(self, other: object) -> bool:
        return self._numpys is (other._numpys if type(other) is UfuncFront else other)

    def __hash__(self) -> int:
        return hash(self._numpys)

    def __repr__(self) -> str:
        return repr(self._numpys)

    def __reduce__(self) -> tuple[Any, ...]:
        return UfuncFront, (self._numpys, self._ours)
