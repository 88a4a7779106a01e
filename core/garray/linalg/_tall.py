"""Shrink a least-squares problem of many rows and few columns to a square one."""

from __future__ import annotations

import numpy as np

from garray._array.array import garray
from garray._array.copies import copy_as
from garray._array.dtypes import promote
from garray._functions.arguments import DOUBLE
from garray._functions.creation.arrays import empty, zeros
from garray._functions.linear_algebra.products import conjugated
from garray._functions.mathematical import reductions
from garray._functions.mathematical.arithmetic import square, where
from garray._functions.mathematical.elementary import sqrt

MANY_ROWS = 2**14
FEW_COLUMNS = 24
_NEGLIGIBLE = float(np.finfo(np.float64).smallest_normal / np.finfo(np.float64).eps)


def is_tall(a: garray, b: garray) -> bool:
    narrow = 0 < a.shape[1] <= FEW_COLUMNS and b.shape[1] <= FEW_COLUMNS
    return narrow and len(a) >= MANY_ROWS and DOUBLE in a.device.info.dtypes


def squared_off(a: garray, b: garray) -> tuple[garray, garray, garray]:
    """In double precision, for `a = Q @ R`: R, Q's adjoint times `b`, and the squared length of the rest of `b`.

    This is modified Gram-Schmidt on both matrices at once, which for least squares is as stable as reflections are
    (Björck, 1967). Each step is a few passes through memory, and Q is never stored.
    """
    (m, n), dtype = a.shape, promote(a.dtype, DOUBLE)
    columns = empty((n + b.shape[1], m), dtype, device=a.device)
    columns[:n], columns[n:] = a.T, b.T
    scales = reductions.max(abs(columns), 1)  # so that no square overflows or underflows
    columns /= where(scales > 0, scales, 1)[:, None]
    r = zeros((n, len(columns)), dtype, device=a.device)
    for k in range(n):
        products = reductions.sum(columns * conjugated(columns[0]), 1)
        length_squared = products[0].real
        shares = where(length_squared <= _NEGLIGIBLE, 0, products / length_squared)
        r[k, k:] = shares * sqrt(length_squared)
        first, columns = copy_as(columns[0]), columns[1:]
        first._tape.realize(first._storage)  # or the product would read it where it was, and so have to be stored
        columns -= shares[1:, None] * first
    r *= scales
    return r[:, :n], r[:, n:], reductions.sum(square(abs(columns) * scales[n:, None]), 1)
