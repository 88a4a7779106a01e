"""Routines for a CPU device. Its memory is the host's, so NumPy's BLAS and sorts work on the buffers in place."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from garray.backend import Buffer, Launch, Routine
from garray_numpy._routines import prepare_routine


def prepare_on_host(queue: Any, routine: Routine) -> Launch:
    run = prepare_routine(routine)
    access = [cl.map_flags.WRITE_INVALIDATE_REGION] * len(routine.outputs) + [cl.map_flags.READ] * len(routine.inputs)

    def launch(leases: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any]) -> None:
        with contextlib.ExitStack() as mappings:
            buffers = []
            for flags, lease in zip(access, leases):
                memory, mapped = cl.enqueue_map_buffer(
                    queue, lease.memory, flags, 0, (lease.memory.size,), np.uint8, is_blocking=False
                )
                mappings.callback(memory.base.release, queue)
                buffers.append(memory)
            mapped.wait()  # the queue is in order, so the others are mapped too
            run(buffers, offsets, scalars)

    return launch
