"""The methods that reduce an array. Over all of it, most give a Python number."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np

import garray as ga
from gnumpy._convert import axes, operand, require_float
from gnumpy._handle import Handle


class Reductions(Handle):
    """`options` are for `numpy.sum(x)` and its kin, which call these methods with NumPy's keywords."""

    def _fold(self, function: Callable[..., ga.garray], axis: Any, options: dict[str, Any]) -> ga.garray:
        if options:
            require_float(options.pop("dtype", None), self._x.dtype)
            if options.pop("out", None) is not None:
                raise TypeError("gnumpy's reductions take no `out`. Assign the result instead.")
        return function(self._x, axes(axis), **options)

    def _number_or_array(self, function: Callable[..., ga.garray], axis: Any, options: dict[str, Any]) -> Any:
        result = self._fold(function, axis, options)
        if axis is None and not result.shape:
            return float(result)
        return self._truth(result, self._x) if result.dtype.kind == "b" else self._wrap(result)

    def sum(self, axis: Any = None, **options: Any) -> Any:
        return self._number_or_array(ga.sum, axis, options)

    def mean(self, axis: Any = None, **options: Any) -> Any:
        return self._number_or_array(ga.mean, axis, options)

    def max(self, axis: Any = None, **options: Any) -> Any:
        return self._number_or_array(ga.max, axis, options)

    def min(self, axis: Any = None, **options: Any) -> Any:
        return self._number_or_array(ga.min, axis, options)

    def all(self, axis: Any = None, **options: Any) -> Any:
        return True if axis is None and not self._x.size else self._number_or_array(ga.all, axis, options)

    def any(self, axis: Any = None, **options: Any) -> Any:
        return False if axis is None and not self._x.size else self._number_or_array(ga.any, axis, options)

    def all2(self, axis: Any = None) -> Any:
        """`all`, giving an int for the whole array."""
        return int(self.all()) if axis is None else self.all(axis)

    def any2(self, axis: Any = None) -> Any:
        """`any`, giving a bool for the whole array."""
        return bool(self.any()) if axis is None else self.any(axis)

    def prod(self, axis: Any = None, **options: Any) -> Self:
        return self._wrap(self._fold(ga.prod, axis, options))

    def std(self, axis: Any = None, **options: Any) -> Self:
        return self._wrap(self._fold(ga.std, axis, options))

    def argmax(self, axis: Any = None, **options: Any) -> Any:
        """NumPy integers, on the host."""
        return self._fold(ga.argmax, axis, options).get()[()]

    def argmin(self, axis: Any = None, **options: Any) -> Any:
        """NumPy integers, on the host."""
        return self._fold(ga.argmin, axis, options).get()[()]

    def euclid_norm(self) -> Any:
        """The square root of the sum of all the squares, as a NumPy float."""
        return ga.sqrt(ga.sum(self._x * self._x)).get()[()]

    def all_real(self) -> bool:
        """Whether there is no NaN and no infinity."""
        return bool(ga.all(ga.isfinite(self._x)))

    def eq2(self, other: Any) -> bool:
        """Whether the two have the same shape and the same values."""
        values = operand(other, self._x)
        return values is not None and np.shape(values) == self._x.shape and bool(ga.all(self._x == values))
