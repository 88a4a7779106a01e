"""The optional ops, by NumPy's own, for every device whose buffers can be seen as NumPy arrays of bytes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garray.backend import Buffer, Job, Routine, quiet
from garray_numpy import _convolution, _libraries, _sorts

Array = NDArray[Any]
_COMBINE: dict[str, np.ufunc] = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}
_RUN = 64
"""How many floats are added one after another. Rounding error grows with this."""


def _scan(out: Array, x: Array, op: str) -> None:
    outer, n, inner = x.shape
    if op != "sum" or x.dtype.kind not in "fc" or n <= _RUN:
        _COMBINE[op].accumulate(x, axis=1, out=out, dtype=x.dtype)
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
ROUTINES = {name: quiet(function) for name, function in _LOUD.items()}
_ASK_FOR_MEMORY = ("sort", "argsort", "argpartition")
_LINALG_HALVES = 3
"""The memory that NumPy's solvers take while they work, in halves of the operands' own."""


def numpy_routine(routine: Routine, admit: Callable[[int], None], before: Callable[[], None] | None = None) -> Job:
    """A job that does any routine but `procedure` with NumPy, on buffers that are NumPy arrays of bytes.

    `admit` is the device's. `before` is called at each launch, just before NumPy is.
    """
    function, options, tensors = ROUTINES[routine.name], routine.options, routine.outputs + routine.inputs
    options += (admit,) if routine.name in _ASK_FOR_MEMORY else ()
    copies = _LINALG_HALVES * routine.name.startswith("linalg.")
    # The numbers are the bytes that NumPy may allocate, and then each operand's shape and strides in bytes.
    numbers = [copies * sum(math.prod(t.shape) * t.dtype.itemsize for t in tensors) // 2]
    views = []
    for tensor in tensors:
        first, rank = len(numbers), len(tensor.shape)
        numbers += [*tensor.shape, *(stride * tensor.dtype.itemsize for stride in tensor.strides)]
        views.append((slice(first, first + rank), slice(first + rank, len(numbers)), tensor.dtype))

    def launch(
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

    return Job(lambda: launch, numbers)
