"""A sound device whose every op is a method that a fault can replace."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import garray as ga
from garray.backend import SCALAR_OPS, ArrayDevice, Buffer, DeviceInfo, Job, Routine, Tensor
from garray_conformance.suite.ops.expected import Array, DType
from garray_conformance.suite.ops.launching import Prepared


class SoundDevice(ArrayDevice):
    info = DeviceInfo(name="planted", max_allocation=2**31, max_row_length=2**15)
    xp = np

    def allocate(self, nbytes: int) -> Buffer:
        return np.empty(nbytes, np.uint8)

    def upload(self, buffer: Buffer, host: NDArray[np.uint8]) -> None:
        np.copyto(buffer[: host.size], host)

    def download(self, buffer: Buffer, start: int, host: NDArray[np.uint8]) -> None:
        np.copyto(host, buffer[start : start + host.size])

    def synchronize(self) -> None:
        pass

    def view(self, buffer: Buffer, dtype: DType) -> Array:
        return buffer.view(dtype)

    def constant(self, value: Array) -> Array:
        return value

    def apply(self, op: str, dtype: DType, *args: Array) -> Array:
        return SCALAR_OPS[op].meaning(*args, *[dtype] * (op == "cast"))

    def fold(self, op: str, dtype: DType, rows: Array) -> Array:
        folded = getattr(np.ascontiguousarray(rows), op)(axis=1)  # along contiguous rows, NumPy adds in pairs
        return folded if op.startswith("arg") else folded.astype(rows.dtype)

    def scatter(self, op: str, dtype: DType, array: Array, places: Array, values: Array) -> None:
        (np.put if op == "write" else getattr(np, op).at)(array, places, values)

    def has_routine(self, name: str, dtype: DType) -> bool:
        return ga.device("numpy")._implementation.has_routine(name, dtype)

    def routine(self, routine: Routine, outputs: Sequence[DType], *inputs: Array) -> list[Array]:
        """The simulation's results, in these dtypes."""
        results = [np.zeros(tensor.shape, dtype) for tensor, dtype in zip(routine.outputs, outputs)]
        arrays = [*results, *(x.copy() for x in inputs)]
        tensors = tuple(Tensor(x.dtype, x.shape, tuple(s // x.itemsize for s in x.strides)) for x in arrays)
        dense = Routine(routine.name, tensors[: len(results)], tensors[len(results) :], routine.options)
        launch = Prepared(ga.device("numpy")._implementation, dense)
        launch([x.reshape(-1).view(np.uint8) for x in arrays], [0] * len(arrays), ())
        return results

    def prepare_routine(self, routine: Routine, aligned: bool) -> Job:
        routine = routine.concrete()

        def launch(buffers: Sequence[Buffer], offsets: Sequence[int], *others: Any) -> None:
            arrays, count = [*map(_array, routine.outputs + routine.inputs, buffers, offsets)], len(routine.outputs)
            for out, result in zip(arrays, self.routine(routine, [x.dtype for x in arrays[:count]], *arrays[count:])):
                out[...] = result

        return Job(lambda: launch)


def _array(tensor: Tensor, buffer: Buffer, offset: int) -> Array:
    size = tensor.dtype.itemsize
    return np.ndarray(tensor.shape, tensor.dtype, buffer, offset * size, [stride * size for stride in tensor.strides])
