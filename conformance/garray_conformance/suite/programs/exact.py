"""Run a random program's lines with NumPy, refusing any whose answer a correct device might round otherwise.

Every value is kept a small whole number. Then sums are the same in any order and at any precision, so results
can be compared exactly.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LARGEST = 2048
"""float16 holds every whole number up to this."""
_LARGEST_TOTAL = 2**22
_MOST_ELEMENTS = 200_000
_DOUBLES = (np.dtype(np.float64), np.dtype(np.complex128))
VARIABLE = re.compile(r"\bv\d+\b")


class Inexact(Exception):
    """A line has no single right answer."""


def _require_small(values: Any, largest: int = _LARGEST) -> None:
    if values.size > _MOST_ELEMENTS or (values.size and not _sizes(values).max() <= largest):
        raise Inexact


def _sizes(x: Any) -> NDArray[np.float64]:
    return np.abs(x.real, dtype=np.float64) + np.abs(x.imag) if x.dtype.kind == "c" else np.abs(x.astype(np.float64))


def _require_exact_total(total: Any, dtype: np.dtype[Any]) -> None:
    _require_small(total, _LARGEST if dtype == np.float16 else _LARGEST_TOTAL)


class _GuardedNumPy:
    """NumPy, with a check of the partial results wherever their order is free."""

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)

    def sum(self, x: Any, **options: Any) -> Any:
        _require_exact_total(np.sum(_sizes(x), **options), x.dtype)
        return np.sum(x, **options)

    def cumsum(self, x: Any, **options: Any) -> Any:
        self.sum(x, **options)
        return np.cumsum(x, **options)

    def prod(self, x: Any, **options: Any) -> Any:
        _require_exact_total(np.prod(np.maximum(_sizes(x), 1), **options), x.dtype)
        return np.prod(x, **options)

    def matmul(self, a: Any, b: Any) -> Any:
        _require_exact_total(_sizes(a) @ _sizes(b), np.result_type(a, b))
        return np.matmul(a, b)

    def where(self, condition: Any, a: Any, b: Any) -> Any:
        np.add(a, b)  # `where` alone wraps a Python integer that is out of range
        return np.where(condition, a, b)

    def astype(self, x: Any, dtype: str) -> Any:
        if x.dtype.kind == "f" and np.dtype(dtype).kind in "iu" and (x.astype(np.int64).astype(dtype) != x).any():
            raise Inexact  # C leaves this cast undefined
        return x.astype(dtype)


def data(shape: tuple[int, ...], dtype: str, seed: int) -> NDArray[Any]:
    """Small whole numbers that depend on nothing but the arguments."""
    places = np.arange(np.prod(shape, dtype=int)).reshape(shape) + seed
    values = np.asarray((places * places * 31 + places * 17) % 101 % 9 - 4)
    kind = np.dtype(dtype).kind
    return np.asarray({"b": values > 0, "u": values + 4, "c": values + 1j * (places % 3)}.get(kind, values), dtype)


class Oracle:
    """The state of a program under NumPy, and all that it has read."""

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self.reads: list[NDArray[Any]] = []
        self.arrays: dict[str, Any] = {}
        self._names = {"xp": _GuardedNumPy(), "data": data, "copy": copy, "read": self._read, "flush": lambda: None}
        for line in lines:
            self.step(line)

    def _read(self, x: Any) -> None:
        self.reads.append(np.array(x))

    def step(self, line: str) -> None:
        """Run a line. After an exception, what it wrote to is in doubt."""
        before = {name: self.arrays.get(name) for name in VARIABLE.findall(line)}
        if ".at(" in line and not self.arrays[next(iter(before))].flags.writeable:
            raise Inexact  # NumPy's `at` writes to read-only arrays
        with np.errstate(all="ignore"):
            # NumPy misses some overlaps in one dimension, such as `v[::2] = v[:3]`.
            exec(re.sub(r"\] = (.*)", r"] = copy(\1)", line), self._names, self.arrays)
        # The default precision is tested elsewhere: here a double must come from a double.
        doubles = "float64" in line or "complex128" in line
        doubles |= any(x is not None and x.dtype in _DOUBLES for x in map(before.get, _operands(line)))
        for name in before.keys() & self.arrays.keys():
            _require_small(self.arrays[name])
            if self.arrays[name] is not before[name] and self.arrays[name].dtype in _DOUBLES and not doubles:
                raise Inexact


def _operands(line: str) -> list[str]:
    """The variables whose dtype the result can take: a condition's or an index's is not among them."""
    return VARIABLE.findall(re.sub(r"^v\d+ = (xp\.where\(\S+ > 0,)?", "", line))
