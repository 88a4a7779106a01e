"""The optional ops, by NumPy's own, for every device whose buffers can be seen as NumPy arrays of bytes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garray.backend import Buffer, Launch, Routine
from garray_numpy import _libraries, _sorts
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


def _matmul(out: Array, a: Array, b: Array) -> None:
    np.matmul(a, b, out=out)


_LOUD: dict[str, Callable[..., None]] = {
    "scan": _scan,
    "sort": _sorts.sort,
    "argsort": _sorts.argsort,
    "matmul": _matmul,
    **_libraries.ROUTINES,
}
_ROUTINES = {name: np.errstate(all="ignore")(function) for name, function in _LOUD.items()}


def has_routine(name: str) -> bool:
    return name in _ROUTINES


def prepare_routine(routine: Routine) -> Launch:
    function, options = _ROUTINES[routine.name], routine.options
    views = [
        (t.shape, t.dtype, t.dtype.itemsize, tuple([stride * t.dtype.itemsize for stride in t.strides]))
        for t in routine.outputs + routine.inputs
    ]

    def launch(buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any]) -> None:
        arrays = [
            np.ndarray(shape, dtype, buffer, offset * itemsize, strides)
            for (shape, dtype, itemsize, strides), buffer, offset in zip(views, buffers, offsets)
        ]
        function(*arrays, *options)

    return launch
