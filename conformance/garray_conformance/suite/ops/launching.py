"""Launch a kernel or a routine straight on a device, doing for its job what the engine would."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Sequence
from typing import Any
from unittest import mock

from garray.backend import Buffer, Device, Geometry, Job, Kernel, Launch, Routine


class Prepared:
    """A kernel over a geometry, or a routine, that can be called with buffers, offsets and scalars."""

    def __init__(self, device: Device, op: Kernel | Routine, geometry: Geometry | None = None) -> None:
        self._device, self._op, self._geometry = device, op, geometry
        self._jobs = {True: self._describe(True)}
        self._launches: dict[bool, Launch] = {}

    def __call__(self, buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any]) -> None:
        aligned = not any(offsets[operand] % self._jobs[True].alignment for operand in self._jobs[True].packed)
        if aligned not in self._jobs:
            self._jobs[aligned] = self._describe(aligned)
        job = self._jobs[aligned]
        if aligned not in self._launches:
            self._launches[aligned] = job.load()
        scratch = [self._device.allocate(-(-nbytes // 16) * 16) for nbytes in job.scratch]
        self._launches[aligned]([*buffers, *scratch], offsets, scalars, job.numbers)

    def _describe(self, aligned: bool) -> Job:
        if isinstance(self._op, Routine):
            return self._device.prepare_routine(self._op, aligned)
        assert self._geometry is not None
        tiering = sys.modules.get("garray_cpu._tiering")  # `cpu` would leave so little work to NumPy
        with mock.patch.object(tiering, "THRESHOLD", 0) if tiering else contextlib.nullcontext():
            return self._device.prepare(self._op, self._geometry, aligned)
