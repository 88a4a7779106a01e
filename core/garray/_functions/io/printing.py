"""Arrays as text, by NumPy's own formatter and under NumPy's print options."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy import get_printoptions, printoptions, set_printoptions
from numpy.typing import NDArray

from garray._array.array import garray
from garray._array.transfer import peek
from garray._functions.manipulation.reshaping import ndim

__all__ = [
    "array2string",
    "array_repr",
    "array_str",
    "get_printoptions",
    "printoptions",
    "set_printoptions",
    "binary_repr",
    "base_repr",
    "format_float_positional",
    "format_float_scientific",
]


def _values(a: Any) -> NDArray[Any]:
    return peek(a) if isinstance(a, garray) else np.asarray(a)


def _shown(a: Any, threshold: int | None = None, edgeitems: int | None = None) -> tuple[NDArray[Any], int]:
    """A host array that prints as `a` does under the threshold returned. Of a large array, only the edges."""
    options = get_printoptions()
    threshold = options["threshold"] if threshold is None else threshold
    edge = options["edgeitems"] if edgeitems is None else edgeitems
    if not isinstance(a, garray) or a.size <= threshold or edge < 1:
        return _values(a), threshold
    long = [axis for axis, n in enumerate(a.shape) if n > 2 * edge]
    # Each long axis becomes two, so that one view, and one download, holds all the corners.
    shape: list[int] = []
    strides: list[int] = []
    for axis, (n, stride) in enumerate(zip(a.shape, a._layout.strides)):
        shape += (2, edge) if axis in long else (n,)
        strides += ((n - edge) * stride, stride) if axis in long else (stride,)
    host = _values(a._view(tuple(shape), tuple(strides))).reshape([min(n, 2 * edge) for n in a.shape])
    for axis in long:
        host = np.insert(host, edge, 0, axis)  # what the dots stand for
    return host, 0


def array2string(
    a: Any,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
    separator: str = " ",
    prefix: str = "",
    *,
    threshold: int | None = None,
    edgeitems: int | None = None,
    **options: Any,
) -> str:
    """The elements as text. Takes `numpy.array2string`'s other options too."""
    host, threshold = _shown(a, threshold, edgeitems)
    settings = (max_line_width, precision, suppress_small, separator, prefix)
    return np.array2string(host, *settings, threshold=threshold, edgeitems=edgeitems, **options)


def array_str(
    a: Any, max_line_width: int | None = None, precision: int | None = None, suppress_small: bool | None = None
) -> str:
    """What `str` gives."""
    if ndim(a):
        return array2string(a, max_line_width, precision, suppress_small)
    return str(_values(a)[()])


def array_repr(
    arr: Any, max_line_width: int | None = None, precision: int | None = None, suppress_small: bool | None = None
) -> str:
    """What `repr` gives. A 0-d array that stands for a NumPy scalar shows as that scalar does."""
    if not isinstance(arr, garray):
        return np.array_repr(arr, max_line_width, precision, suppress_small)
    if arr._layout.is_scalar:
        return repr(_values(arr)[()])
    options, prefix = get_printoptions(), "garray("
    width = options["linewidth"] if max_line_width is None else max_line_width
    extras = []
    if arr.size > options["threshold"] or (not arr.size and arr.ndim > 1):
        extras.append(f"shape={arr.shape}")
    if not arr.size or arr.dtype not in (np.bool, np.int64, np.float64, np.complex128):
        extras.append(f"dtype={arr.dtype}")
    text = prefix + array2string(arr, width, precision, suppress_small, ", ", prefix, suffix=")")
    if not extras:
        return text + ")"
    ending = ", ".join(extras) + ")"
    fits = len(text.rpartition("\n")[2]) + len(", ") + len(ending) <= width
    return text + (", " if fits else ",\n" + " " * len(prefix)) + ending


def binary_repr(num: Any, width: int | None = None) -> str:
    """An integer in binary; in two's complement, if it is negative and has a width."""
    return np.binary_repr(operator.index(num), None if width is None else operator.index(width))


def base_repr(number: Any, base: int = 2, padding: int = 0) -> str:
    """An integer in a base from 2 to 36."""
    return np.base_repr(*map(operator.index, (number, base, padding)))


def format_float_positional(x: Any, *args: Any, **options: Any) -> str:
    """A float without an exponent. The options are NumPy's."""
    number: Any = _values(x)[()]
    return np.format_float_positional(number, *args, **options)


def format_float_scientific(x: Any, *args: Any, **options: Any) -> str:
    """A float with an exponent. The options are NumPy's."""
    number: Any = _values(x)[()]
    return np.format_float_scientific(number, *args, **options)
