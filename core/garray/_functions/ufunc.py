"""Ufuncs as objects."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numpy.typing import DTypeLike

from garray._array.array import garray
from garray._array.dtypes import as_dtype
from garray._array.indexed import scatter
from garray._array.indexing import as_values, selection_for


class ufunc:
    """An elementwise function with NumPy's calling conventions."""

    __module__ = "garray"

    def __init__(self, name: str, nin: int, apply: Callable[..., garray]) -> None:
        self.__name__, self.nin, self._apply = name, nin, apply

    def __call__(self, *args: Any, out: garray | None = None, dtype: DTypeLike | None = None) -> garray:
        return self._apply(*args, out=out, dtype=None if dtype is None else as_dtype(dtype))

    def at(self, a: garray, indices: Any, b: Any = None) -> None:
        selection = selection_for(a, indices, f"{self.__name__}.at")
        if isinstance(selection, garray):
            self(selection, b, out=selection)
        else:
            scatter(self.__name__, selection, as_values(b, a))  # type: ignore[arg-type]
