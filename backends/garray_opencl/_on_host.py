"""Routines for a CPU device. Its memory is the host's, so NumPy's BLAS and sorts work on the buffers in place."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from garray.backend import Buffer


@contextlib.contextmanager
def mapped(queue: Any, outputs: int, leases: Sequence[Buffer]) -> Iterator[list[Any]]:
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
