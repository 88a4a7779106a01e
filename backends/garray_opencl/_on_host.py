"""Routines for a CPU device. Its memory is the host's, so NumPy's BLAS and sorts work on the buffers in place."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from garray.backend import Buffer, Routine
from garray_codegen import Calls, Offset
from garray_numpy import numpy_routine


def has_host_routine(name: str, dtype: np.dtype[Any]) -> bool:
    if name == "matmul":
        return dtype.char in "fdFD"
    return name in ("convolve", "sort", "argsort", "partition", "argpartition")


def add_by_numpy(calls: Calls, queue: Any, routine: Routine, admit: Callable[[int], None]) -> None:
    job, outputs = numpy_routine(routine, admit), len(routine.outputs)
    launch, operands = job.load(), outputs + len(routine.inputs)

    def run(leases: Sequence[Buffer], arguments: Sequence[int]) -> None:
        with _mapped(queue, outputs, leases) as buffers:
            launch(buffers, arguments[:operands], (), arguments[operands:])

    calls.library(run, range(operands), [*map(Offset, range(operands)), *job.numbers])


@contextlib.contextmanager
def _mapped(queue: Any, outputs: int, leases: Sequence[Buffer]) -> Iterator[list[Any]]:
    """The buffers as NumPy arrays of bytes. The first are outputs."""
    with contextlib.ExitStack() as mappings:
        buffers = []
        for place, lease in enumerate(leases):
            flags = cl.map_flags.READ | cl.map_flags.WRITE if place < outputs else cl.map_flags.READ
            memory, done = cl.enqueue_map_buffer(
                queue, lease.memory, flags, 0, (lease.memory.size,), np.uint8, is_blocking=False
            )
            mappings.callback(memory.base.release, queue)
            buffers.append(memory)
        done.wait()  # the queue is in order, so the others are mapped too
        yield buffers
