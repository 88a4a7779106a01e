"""Routines for a CPU device. Its memory is the host's, so NumPy's BLAS and sorts work on the buffers in place."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from garray.backend import Buffer, Launch, Routine

Array = NDArray[Any]


def _matmul(out: Array, a: Array, b: Array) -> None:
    np.matmul(a, b, out=out)


def _sort(out: Array, x: Array) -> None:
    out[...] = x
    out.sort(axis=1, stable=_ties_can_differ(x))


def _ties_can_differ(x: Array) -> bool:
    """NumPy's quickest sort is not stable, which shows only among zeros of both signs and among NaNs."""
    if x.dtype.kind != "f":
        return x.dtype.kind == "c"
    return bool(np.isnan(x.min()) or np.signbit(x[x == 0]).any())


def _argsort(out: Array, x: Array) -> None:
    out[...] = np.argsort(x, axis=1, stable=True)


_FUNCTIONS: dict[str, Callable[..., None]] = {"matmul": _matmul, "sort": _sort, "argsort": _argsort}


def prepare_on_host(queue: Any, routine: Routine) -> Launch:
    function, tensors = _FUNCTIONS[routine.name], routine.outputs + routine.inputs
    access = [cl.map_flags.WRITE_INVALIDATE_REGION] * len(routine.outputs) + [cl.map_flags.READ] * len(routine.inputs)
    strides = [[stride * tensor.dtype.itemsize for stride in tensor.strides] for tensor in tensors]

    def launch(leases: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any]) -> None:
        with contextlib.ExitStack() as mappings, np.errstate(all="ignore"):
            arrays = []
            for tensor, steps, flags, lease, offset in zip(tensors, strides, access, leases, offsets):
                memory, mapped = cl.enqueue_map_buffer(
                    queue, lease.memory, flags, 0, (lease.memory.size,), np.uint8, is_blocking=False
                )
                mappings.callback(memory.base.release, queue)
                arrays.append(np.ndarray(tensor.shape, tensor.dtype, memory, offset * tensor.dtype.itemsize, steps))
            mapped.wait()  # the queue is in order, so the others are mapped too
            function(*arrays)

    return launch
