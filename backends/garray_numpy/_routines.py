"""The optional ops, by NumPy's own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garray.backend import Buffer, Launch, Routine
from garray_numpy import _libraries
from garray_numpy._folds import COMBINE

Array = NDArray[Any]
_RUN = 64
"""How many floats are added one after another. Rounding error grows with this."""


def _scan(out: Array, x: Array, op: str) -> None:
    outer, n, inner = x.shape
    if op != "sum" or x.dtype.kind not in "fc" or n <= _RUN:
        COMBINE[op].accumulate(x, axis=1, out=out, dtype=x.dtype)
        return
    whole = n // _RUN * _RUN
    runs = out[:, :whole].reshape(outer, -1, _RUN, inner)
    np.add.accumulate(x[:, :whole].reshape(runs.shape), axis=2, out=runs)
    totals = np.empty_like(runs[:, :, -1])
    _scan(totals, runs[:, :, -1], op)
    runs[:, 1:] += totals[:, :-1, None]
    np.add(np.add.accumulate(x[:, whole:], axis=1), totals[:, -1:], out=out[:, whole:])


def _sort(out: Array, x: Array) -> None:
    out[...] = x
    # NumPy's fast sort is not stable, but that shows only in the signs of zeros and in NaNs.
    ties_show = x.dtype.kind == "c" or (x.dtype.kind == "f" and (np.isnan(x).any() or np.signbit(x[x == 0]).any()))
    out.sort(axis=1, stable=bool(ties_show))


def _argsort(out: Array, x: Array) -> None:
    out[...] = np.argsort(x, axis=1, stable=True)


def _matmul(out: Array, a: Array, b: Array) -> None:
    np.matmul(a, b, out=out)


_ROUTINES: dict[str, Callable[..., None]] = {
    "scan": _scan,
    "sort": _sort,
    "argsort": _argsort,
    "matmul": _matmul,
    **_libraries.ROUTINES,
}


def has_routine(name: str) -> bool:
    return name in _ROUTINES


def prepare_routine(routine: Routine) -> Launch:
    function, tensors = _ROUTINES[routine.name], routine.outputs + routine.inputs

    def launch(buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any]) -> None:
        arrays = [
            np.ndarray(t.shape, t.dtype, buffer, offset * t.dtype.itemsize, [s * t.dtype.itemsize for s in t.strides])
            for t, buffer, offset in zip(tensors, buffers, offsets)
        ]
        with np.errstate(all="ignore"):
            function(*arrays, *routine.options)

    return launch
