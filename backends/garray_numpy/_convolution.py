"""The `convolve` routine, by NumPy's own."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_PIECE = 2**18
_TAPS_A_PIECE = 32
"""A piece is at least this many times as long as the taps, since the work at its ends is done twice."""


def convolve(out: Array, x: Array, taps: Array, mode: Any) -> None:
    """A piece at a time, because NumPy cannot write into `out`."""
    m = len(taps)
    piece = max(_PIECE, _TAPS_A_PIECE * m)
    if len(out) <= piece:
        out[...] = np.convolve(x, taps, mode)
        return
    left_out = (len(x) + m - 1 - len(out)) // 2
    for start in range(0, len(out), piece):
        part, first = out[start : start + piece], start + left_out
        low = max(0, first - m + 1)
        part[...] = np.convolve(x[low : first + len(part)], taps)[first - low :][: len(part)]
