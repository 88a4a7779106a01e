"""Rearranging arrays."""

from __future__ import annotations

import math
import operator

import garray as ga
from garray._array.coercion import as_arrays
from garray._array.dtypes import promote
from garray._array.instructions import assign
from garray._array.views import permuted, reshaped

__all__ = ["transpose", "reshape", "stack"]


def _shape(shape):
    return tuple(map(operator.index, shape)) if isinstance(shape, tuple | list) else (operator.index(shape),)


def transpose(x, axes=None):
    return permuted(x, range(x.ndim)[::-1] if axes is None else axes)


def reshape(x, shape):
    shape = _shape(shape)
    return reshaped(x, tuple(x.size // -math.prod(shape) if n == -1 else n for n in shape))


def stack(arrays):
    arrays = as_arrays(*arrays)
    out = ga.empty((len(arrays), *arrays[0].shape), promote(*(x.dtype for x in arrays)), device=arrays[0].device)
    for i, x in enumerate(arrays):
        assign(out[i, ...], x)
    return out
