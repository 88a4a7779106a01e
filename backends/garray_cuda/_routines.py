"""The optional ops that CUDA's libraries do: cuBLAS, Thrust, and through `_libraries`, cuSOLVER."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

import cupy
import numpy as np

from garray.backend import Apply, Buffer, Geometry, Kernel, Load, Operand, Routine, Scalar, Store, Tensor
from garray_codegen import Calls, Dialect, Offset, Place, add_kernel
from garray_cuda import _blas, _libraries
from garray_cuda._requirements import THRUST_NAMES, require_names

_SORTS = ("sort", "argsort", "partition", "argpartition")


class Card(Protocol):
    """What the routines need of `CudaDevice`."""

    dialect: Dialect

    @property
    def blas(self) -> _blas.Blas: ...

    def here(self, function: Callable[..., Any], *args: Any) -> Any: ...

    def for_cupy(self) -> AbstractContextManager[None]: ...


def has_routine(name: str, dtype: np.dtype[Any]) -> bool:
    """Whether cuSOLVER has it. The generator has kernels for all the other routines."""
    return name in _libraries.ROUTINES and dtype.char in _blas.PREFIXES


def library_takes(routine: Routine) -> bool:
    """Thrust gets only a single row. It would merge several as one, with the row's number as a second key."""
    return routine.name not in _SORTS or routine.inputs[0].shape[0] == 1


def add_routine(calls: Calls, device: Card, routine: Routine, aligned: bool) -> None:
    """Add a call of cuBLAS, Thrust or cuSOLVER."""
    if routine.name == "matmul":
        (out,), (a, b) = routine.outputs, routine.inputs
        _blas.add_product(calls, device.blas, device.here, out, a, b)
    elif routine.name in _SORTS:
        _add_thrust_sort(calls, device, routine.name.replace("partition", "sort"), routine.inputs[0], aligned)
    else:
        _add_on_cupy_arrays(calls, device, routine)


def _add_on_cupy_arrays(calls: Calls, device: Card, routine: Routine) -> None:
    function, options, tensors = _libraries.ROUTINES[routine.name], routine.options, routine.outputs + routine.inputs
    kinds = [(tensor.dtype, len(tensor.shape)) for tensor in tensors]

    def run(buffers: Sequence[Buffer], arguments: Sequence[int]) -> None:
        numbers, arrays = iter(arguments), []
        with device.for_cupy():
            for (dtype, rank), buffer in zip(kinds, buffers):
                start = buffer + next(numbers) * dtype.itemsize
                arrays.append(cupy.ndarray([next(numbers) for _ in range(rank)], dtype, start))
            function(*arrays, *options)

    arguments: list[Any] = [n for k, tensor in enumerate(tensors) for n in (Offset(k), *tensor.shape)]
    calls.library(run, range(len(tensors)), arguments)


def _add_thrust_sort(calls: Calls, device: Card, name: str, keys: Tensor, aligned: bool) -> None:
    """One row. Thrust sorts in place."""
    require_names(cupy, THRUST_NAMES, "Long sorts need it, so install a version that has it, such as 14.3.")
    (_, n), dtype, thrust = keys.shape, keys.dtype, cupy.cuda.thrust
    work: Place = (0 if name == "sort" else calls.scratch(n, dtype)), 0
    copy = _copy_of_keys(dtype), Geometry((n,), ((1,), (1,)))
    calls.scalars = (math.nan,)
    add_kernel(calls, device.dialect, *copy, [work, (1, Offset(1))], aligned)

    def sort(buffers: Sequence[Buffer], shape: Sequence[int]) -> None:
        with device.for_cupy():
            if name == "sort":
                thrust.sort(dtype, buffers[0].ptr, 0, tuple(shape))
            else:
                thrust.argsort(dtype, buffers[0].ptr, buffers[1].ptr, 0, tuple(shape))

    calls.library(sort, (0, work[0]), (n,))


def _copy_of_keys(dtype: np.dtype[Any]) -> Kernel:
    """Thrust orders real floats by their bits, which would put a negative NaN first. So all NaNs are made one."""
    operands, value = (Operand(0, dtype), Operand(1, dtype)), Load(dtype, 1)
    if dtype.kind != "f":
        return Kernel(operands, (value,), (Store(0, (0,)),))
    nodes = (value, Apply(np.dtype(bool), "isnan", (0,)), Scalar(dtype, 0), Apply(dtype, "where", (1, 2, 0)))
    return Kernel(operands, nodes, (Store(0, (3,)),))
