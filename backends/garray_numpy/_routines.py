"""The optional ops, by NumPy's own, for every device whose buffers can be seen as NumPy arrays of bytes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garray.backend import Buffer, Job, Routine
from garray_numpy import _convolution, _libraries, _sorts
from garray_numpy._folds import COMBINE
from garray_numpy._quiet import quiet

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
    "partition": _sorts.partition,
    "argpartition": _sorts.argpartition,
    "matmul": _matmul,
    "convolve": _convolution.convolve,
    **_libraries.ROUTINES,
}
_ROUTINES = {name: quiet(function) for name, function in _LOUD.items()}
_ASK_FOR_MEMORY = ("sort", "argsort", "argpartition")
_LINALG_HALVES = 3
"""The memory that NumPy's solvers take while they work, in halves of the operands' own."""


def has_routine(name: str) -> bool:
    return name in _ROUTINES


def routine_job(routine: Routine, admit: Callable[[int], None], before: Callable[[], None] | None = None) -> Job:
    """`admit` is the device's. The numbers are what NumPy may allocate, and each operand's shape and byte strides."""
    function, options, tensors = _ROUTINES[routine.name], routine.options, routine.outputs + routine.inputs
    options += (admit,) if routine.name in _ASK_FOR_MEMORY else ()
    copies = _LINALG_HALVES * routine.name.startswith("linalg.")
    numbers = [copies * sum(math.prod(t.shape) * t.dtype.itemsize for t in tensors) // 2]
    views = []
    for tensor in tensors:
        first, rank = len(numbers), len(tensor.shape)
        numbers += [*tensor.shape, *(stride * tensor.dtype.itemsize for stride in tensor.strides)]
        views.append((slice(first, first + rank), slice(first + rank, len(numbers)), tensor.dtype))

    def start(
        buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any], numbers: Sequence[int]
    ) -> None:
        if copies:
            admit(numbers[0])
        if before:
            before()
        arrays = [
            np.ndarray(numbers[shape], dtype, buffer, offset * dtype.itemsize, numbers[strides])
            for (shape, strides, dtype), buffer, offset in zip(views, buffers, offsets)
        ]
        function(*arrays, *options)

    return Job(lambda: start, numbers)
