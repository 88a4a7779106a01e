"""What the special functions share: SciPy's choice of dtype, and the pieces of their formulas."""

from __future__ import annotations

import functools
import importlib.util
import math
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import cheb2poly

import garray as ga
from garray.scipy._arguments import DOUBLE, SINGLE, is_plain
from garray.scipy._core import DType, Elementwise, Kind, Value, narrowed
from garray.scipy._host import scipy_function, through_host
from garray.scipy.special._coefficients import SERIES


class Special(ga.ufunc[ga.garray]):
    """A ufunc of real numbers that leaves other arguments to SciPy's."""

    __module__ = "garray.scipy.special"

    def __call__(self, *args: Any, **options: Any) -> Any:
        if options or len(args) != self.nin or not all(type(x) is ga.garray and x.dtype.kind != "c" for x in args):
            name = f"scipy.special.{self.__name__}"
            if reason := self._declined(args, options):
                return through_host(f"{name} with {reason}", scipy_function(name, reason), args, options)
            if not options and all(isinstance(x, int | float | np.generic) for x in args):
                if importlib.util.find_spec("scipy"):  # numbers alone are not worth a kernel, and keep their digits
                    return scipy_function(name)(*args)
                args = tuple(np.asarray(x, DOUBLE if DOUBLE in ga.device().info.dtypes else SINGLE) for x in args)
        return super().__call__(*args, **options)

    def _declined(self, args: tuple[Any, ...], options: dict[str, Any]) -> str | None:
        for x in args[: self.nin]:
            if not is_plain(x):
                return f"a {type(x).__name__}"
            if not isinstance(x, float) and (dtype := _dtype(x)).char not in "?bBhHiIlLqQefd":
                return f"dtype {dtype}"
        out = options.get("out")
        if any(isinstance(x, np.ndarray) for x in (*args[self.nin :], *(out if type(out) is tuple else [out]))):
            return "a NumPy array to write into"
        return "that dtype" if options.get("dtype") is not None and options["dtype"] not in (SINGLE, DOUBLE) else None


def _dtype(x: Any) -> DType:
    if isinstance(x, list | tuple) and x:
        return np.result_type(*map(_dtype, x))
    return x.dtype if isinstance(x, ga.garray) else np.asarray(x).dtype


def prefers_double(kinds: Sequence[Kind], dtype: DType | None) -> Sequence[DType]:
    """Some of SciPy's ufuncs use float32 only if every operand is a float32 array."""
    single = all(isinstance(kind, np.dtype) and kind == SINGLE for kind in kinds)
    return [(SINGLE if single else narrowed(DOUBLE, kinds)) if dtype is None else dtype] * len(kinds)


def prefers_single(kinds: Sequence[Kind], dtype: DType | None) -> Sequence[DType]:
    """The others take the first float that holds their operands."""
    common = np.result_type(*(kind if isinstance(kind, np.dtype) else kind(0) for kind in kinds))
    return [narrowed(np.result_type(common, SINGLE), kinds) if dtype is None else dtype] * len(kinds)


def as_most(kinds: Sequence[Kind], dtype: DType | None) -> Sequence[DType]:
    """Most changed from the first way to the second in SciPy 1.18, and ours follow the one that is installed."""
    return (prefers_double if _is_before_1_18() else prefers_single)(kinds, dtype)


@functools.cache
def _is_before_1_18() -> bool:
    return bool(importlib.util.find_spec("scipy")) and np.lib.NumpyVersion(version("scipy")) < "1.18.0rc1"


def special(
    name: str,
    compute: Callable[..., Value],
    doc: str,
    nin: int = 1,
    signature: Callable[[Sequence[Kind], DType | None], Sequence[DType]] = as_most,
) -> Special:
    return Special(name, nin, Elementwise(f"special.{name}", compute, signature), doc=doc)


def series(name: str, x: Value) -> Value:
    """A fitted series, with the terms that the dtype can feel."""
    low, high, terms = SERIES[name]
    floor = np.finfo(x.dtype).eps / 32 * max(map(abs, terms))
    length = 1 + max(n for n, term in enumerate(terms) if abs(term) > floor)
    return polynomial(cheb2poly(terms[:length]).tolist(), x * (2 / (high - low)) - (high + low) / (high - low))


def polynomial(coefficients: Sequence[float], x: Value) -> Value:
    """By Horner's rule. The constant term is first."""
    total = x * coefficients[-1] + coefficients[-2]
    for coefficient in coefficients[-3::-1]:
        total = total * x + coefficient
    return total


def nan_where(condition: Value, x: Value) -> Value:
    infinity = x.program.constant(math.inf, x.dtype)
    return condition.where(infinity - infinity, x)


def equals(x: Value, y: Value | float) -> Value:
    return x.apply("equal", y)


def absolute(x: Value) -> Value:
    return x.apply("absolute")


def exp(x: Value) -> Value:
    return x.apply("exp")


def log(x: Value) -> Value:
    return x.apply("log")


def log1p(x: Value) -> Value:
    return x.apply("log1p")


def sqrt(x: Value) -> Value:
    return x.apply("sqrt")
