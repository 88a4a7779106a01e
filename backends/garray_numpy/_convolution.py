"""The `convolve` routine, by NumPy's own."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_PIECE = 2**18
_TAPS_A_PIECE = 32
"""A piece is at least this many times as long as the taps, since the work at its ends is done twice."""
_SIDE, _BLOCKS = 64, 1024
"""Products give so many results for each block of the signal, and take so many blocks at once."""
_PRODUCT_TAPS = range(64, 2**11)


def convolve(out: Array, x: Array, taps: Array, mode: Any) -> None:
    """A piece at a time, because NumPy cannot write into `out`."""
    m = len(taps)
    if _is_a_product(out, x, taps):
        _by_products(out, x, taps)
        return
    piece = max(_PIECE, _TAPS_A_PIECE * m)
    if len(out) <= piece:
        out[...] = np.convolve(x, taps, mode)
        return
    left_out = (len(x) + m - 1 - len(out)) // 2
    for start in range(0, len(out), piece):
        part, first = out[start : start + piece], start + left_out
        low = max(0, first - m + 1)
        part[...] = np.convolve(x[low : first + len(part)], taps)[first - low :][: len(part)]


def _is_a_product(out: Array, x: Array, taps: Array) -> bool:
    """The zeros round a band would spread an infinity further than the taps do."""
    pays = x.dtype.char in "fd" and len(taps) in _PRODUCT_TAPS and len(out) >= 8 * _SIDE * _SIDE
    return pays and bool(np.isfinite([x.min(), x.max(), taps.min(), taps.max()]).all())


def _by_products(out: Array, x: Array, taps: Array) -> None:
    """With the signal in rows of `_SIDE`, a row of results is a few of those by the blocks of a band matrix."""
    m = len(taps)
    reach = -(-(m - 1) // _SIDE)
    line = np.zeros((reach + 2) * _SIDE, x.dtype)
    line[_SIDE - 1 : _SIDE - 1 + m] = taps[::-1]
    band = np.lib.stride_tricks.sliding_window_view(line[:-1], _SIDE)[:, ::-1].reshape(-1, _SIDE, _SIDE).copy()
    left_out = (len(x) + m - 1 - len(out)) // 2
    for start in range(0, len(out), _SIDE * _BLOCKS):
        part, first = out[start : start + _SIDE * _BLOCKS], start + left_out - m + 1
        rows = -(-len(part) // _SIDE)
        signal = np.zeros((rows + reach, _SIDE), x.dtype)
        given = x[max(first, 0) : first + signal.size]
        signal.reshape(-1)[max(-first, 0) :][: len(given)] = given
        total = signal[:rows] @ band[0]
        for block in range(1, reach + 1):
            total += signal[block : block + rows] @ band[block]
        part[...] = total.reshape(-1)[: len(part)]
