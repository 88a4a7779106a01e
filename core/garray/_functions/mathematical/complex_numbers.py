"""The parts of complex numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from garray._array.array import garray, viewed
from garray._array.coercion import asarray
from garray._array.copies import filled
from garray._array.elementwise import Elementwise
from garray._functions.arguments import operand
from garray._functions.mathematical import reductions
from garray._functions.mathematical.elementary import arctan2
from garray._functions.ufuncs.ufunc import numpy_ufunc, real_dtype
from garray._record.layout import layout_of, new_layout
from garray._record.program import Value

__all__ = [
    "real",
    "imag",
    "conjugate",
    "conj",
    "angle",
    "iscomplex",
    "isreal",
    "iscomplexobj",
    "isrealobj",
    "real_if_close",
]

REAL = Elementwise("real", lambda z: z.apply("real"))
IMAG = Elementwise("imag", lambda z: z.apply("imag"))
"""These make new arrays, and so fuse where a view could not."""


def _conjugate(z: Value) -> Value:
    return z.apply("real").apply("complex", -z.apply("imag")) if z.dtype.kind == "c" else z


conjugate = conj = numpy_ufunc("conjugate", _conjugate)


def _part(z: garray, which: int) -> garray:
    layout = z._layout
    if layout.is_scalar:
        return (REAL, IMAG)[which](z)
    strides = tuple(2 * stride for stride in layout.strides)
    halves = layout_of(layout.shape, strides, real_dtype(layout.dtype), layout.writeable, False)
    return viewed(z, halves, z._offset + which)  # offsets now count halves, so this one doubles


def real(val: Any) -> garray:
    """The real part, as a view."""
    z = operand(val)
    return _part(z, 0) if z.dtype.kind == "c" else z


def imag(val: Any) -> garray:
    """The imaginary part: a view of a complex array, or read-only zeros."""
    z = operand(val)
    if z.dtype.kind == "c":
        return _part(z, 1)
    zeros = filled(z._storage.tape, new_layout(z.shape, z.dtype, scalar=z._layout.is_scalar), 0)
    return zeros if z._layout.is_scalar else zeros._view(z.shape, zeros._layout.strides, writeable=False)


def angle(z: Any, deg: bool = False) -> garray:
    """The angle from the positive real axis, in radians or degrees."""
    z = operand(z)
    turn = arctan2(IMAG(z), REAL(z)) if z.dtype.kind == "c" else arctan2(0, z)
    return turn * (180 / np.pi) if deg else turn


def iscomplex(x: Any) -> garray:
    """Where the imaginary part is not zero."""
    return imag(x) != 0


def isreal(x: Any) -> garray:
    """Where the imaginary part is zero."""
    return imag(x) == 0


def iscomplexobj(x: Any) -> bool:
    """Whether the dtype is complex."""
    return x.dtype.kind == "c" if isinstance(x, garray) else bool(np.iscomplexobj(x))


def isrealobj(x: Any) -> bool:
    """Whether the dtype is not complex."""
    return not iscomplexobj(x)


def real_if_close(a: Any, tol: float = 100) -> garray:
    """The real part if every imaginary part is within `tol` epsilons of zero, else `a`. Reads that one answer."""
    z = asarray(a)
    if z.dtype.kind != "c":
        return z
    bound = float(np.finfo(z.dtype).eps) * tol if tol > 1 else tol
    return real(z) if reductions.all(abs(IMAG(z)) < bound) else z
