"""Arrays whose contents the host knows, and so reads without touching a device.

A small array that is made from Python's numbers is *known* until it is written. A *number* is the result of a function
of numbers alone: NumPy computes it, and it promotes as a scalar does. This is the hot path, and is compiled.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garray._array.array import garray, new_array
from garray._array.dtypes import held_as
from garray._record.layout import Layout, new_layout
from garray._record.tape import Tape
from garray._record.tapes import precision, tape_of
from garray.backend import DTYPES, quiet

MOST_KNOWN = 64
"""The most elements of an array that the host keeps."""

_SCALARS = frozenset([dtype.type for dtype in DTYPES])
_NUMBERS = _SCALARS | {bool, int, float, complex}
_garray, _float64, _complex128 = garray, np.float64, np.complex128  # C variables, once compiled
_NUMBER_LAYOUTS: dict[type, Layout] = {}


def known_array(host: NDArray[Any], tape: Tape) -> garray:
    """A copy of a small host array, which is uploaded only if a kernel needs it."""
    dtype = held_as(host.dtype)
    tape.require([dtype])
    return _holding(np.array(host, dtype, order="C").reshape(-1), new_layout(host.shape, dtype), tape)


def also_known(array: garray, contents: Any) -> garray:
    """Tell the host the values of a new array, in C order. Kernels still compute their own, which takes no upload."""
    if array.size:
        array._storage.known = np.array(contents, array.dtype).reshape(-1)[0 if array._is_scalar else ...]
    return array


def known_number(value: Any, of_doubles: bool, tape: Tape | None = None) -> garray:
    """The result of a function of numbers, which is a NumPy scalar and has its dtype.

    `of_doubles` says whether an operand had double precision. If none did, a double result promotes as a Python
    number does, so that `sqrt(2) * ones(3)` has the default float.
    """
    layout = _NUMBER_LAYOUTS.get(type(value))
    if layout is None:
        layout = _NUMBER_LAYOUTS[type(value)] = new_layout((), held_as(value.dtype), scalar=True)
    number = _holding(value, layout, tape_of(None) if tape is None else tape)
    number._number = value
    if not of_doubles and is_double(value) and precision() == 32:
        number._number = float(value) if type(value) is _float64 else complex(value)
    return number


def is_double(number: object) -> bool:
    """Whether it is one of NumPy's scalars of double precision, which Python's own floats are not."""
    return type(number) is _float64 or type(number) is _complex128


def unwrapped(value: Any) -> Any:
    """The Python or NumPy scalar that a number promotes as. Anything else is returned as it is."""
    if type(value) is _garray:
        x = value
        if x._number is not None:
            return x._number
    return value


def as_numpy_scalar(value: Any) -> Any:
    """The NumPy scalar that a number holds, however that promotes. Anything else is returned as it is."""
    return value._storage.known if type(value) is _garray and value._number is not None else value


def of_numbers(function: Callable[..., Any], operands: tuple[Any, ...]) -> garray | None:
    """NumPy's function as a number, if all its operands are numbers or scalars; else None."""
    numbers, tape, of_doubles = [], None, False
    for operand in operands:
        if type(operand) is _garray:
            x = operand
            if x._number is None:
                return None
            operand, tape = x._get_storage().known, x._get_storage().tape
            of_doubles |= is_double(x._number)
        elif type(operand) in _NUMBERS:
            of_doubles |= is_double(operand)
        else:
            return None
        numbers.append(operand)
    result = quiet(function)(*numbers)
    return known_number(result, of_doubles, tape) if type(result) in _SCALARS else None


def _holding(contents: Any, layout: Layout, tape: Tape) -> garray:
    array = new_array(tape, layout)
    if layout.size:
        storage = array._get_storage()
        storage.known = storage.initial = contents
        storage.has_contents = True
        for watcher in tape.upload_watchers[:]:
            watcher(array)
    return array
