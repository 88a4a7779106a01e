"""The optional ops that CUDA's libraries do: cuBLAS, Thrust, and through `_libraries`, cuSOLVER."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

import cupy
import numpy as np
from cupy.cuda import cublas, get_current_stream, thrust

from garray.backend import Apply, Buffer, Geometry, Kernel, Load, Operand, Routine, Scalar, Store, Tensor
from garray_codegen import Calls, Dialect, Offset, Place, add_kernel
from garray_cuda import _libraries

_BLAS_PREFIX = {"f": "s", "d": "d", "F": "c", "D": "z"}
_SORTS = ("sort", "argsort", "partition", "argpartition")


class Card(Protocol):
    """What the routines need of `CudaDevice`."""

    index: int
    dialect: Dialect
    cupy_stream: Any

    def here(self, function: Callable[..., Any], *args: Any) -> Any: ...

    def for_cupy(self) -> AbstractContextManager[None]: ...

    def __hash__(self) -> int: ...


def has_routine(name: str, dtype: np.dtype[Any]) -> bool:
    """Whether cuSOLVER has it. The generator has kernels for all the other routines."""
    return name in _libraries.ROUTINES and dtype.char in _BLAS_PREFIX


def library_takes(routine: Routine) -> bool:
    """Thrust gets only a single row. It would merge several as one, with the row's number as a second key."""
    return routine.name not in _SORTS or routine.inputs[0].shape[0] == 1


def add_routine(calls: Calls, device: Card, routine: Routine, aligned: bool) -> None:
    """Add a call of cuBLAS, Thrust or cuSOLVER."""
    if routine.name == "matmul":
        (out,), (a, b) = routine.outputs, routine.inputs
        _add_gemm(calls, device, out, a, b)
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


@functools.cache
def _blas_handle(device: Card) -> int:
    """A handle of our own, so that no other library's choice of TF32 or pointer mode reaches it."""
    return device.here(cublas.create)


def _add_gemm(calls: Calls, device: Card, out: Tensor, a: Tensor, b: Tensor) -> None:
    """cuBLAS is column-major, so it is asked for the transpose, b' a'."""
    (a_flipped, a_leading), (b_flipped, b_leading) = map(_as_blas_sees_transpose, (a, b))
    factors, itemsize, batched = np.array([1, 0], out.dtype), out.dtype.itemsize, out.shape[0] > 1
    one, zero, head = factors.ctypes.data, factors.ctypes.data + itemsize, (_blas_handle(device), b_flipped, a_flipped)
    gemm = getattr(cublas, f"{_BLAS_PREFIX[out.dtype.char]}gemm{'StridedBatched' * batched}")

    def multiply(buffers: Sequence[Buffer], numbers: Sequence[int], keep: object = factors) -> None:
        c_at, a_at, b_at, batch, m, n, k, a_leading, b_leading, a_step, b_step = numbers
        c_at = buffers[0].ptr + c_at * itemsize
        a_at = buffers[1].ptr + a_at * itemsize
        b_at = buffers[2].ptr + b_at * itemsize
        call: tuple[int, ...] = (*head, n, m, k, one, b_at, b_leading, a_at, a_leading, zero, c_at, n)
        if batched:
            call = (*call[:9], b_step, a_at, a_leading, a_step, zero, c_at, n, m * n, batch)
        if get_current_stream(device.index) is not device.cupy_stream:  # CuPy hands cuBLAS the current stream
            with device.for_cupy():
                gemm(*call)
        else:
            device.here(gemm, *call)

    sizes = (*out.shape, a.shape[2], a_leading, b_leading, a.strides[0], b.strides[0])
    calls.library(multiply, range(3), (*map(Offset, range(3)), *sizes))


def _as_blas_sees_transpose(matrix: Tensor) -> tuple[int, int]:
    _, rows, columns = matrix.strides
    if columns == 1 and rows >= matrix.shape[2]:
        return cublas.CUBLAS_OP_N, rows
    return cublas.CUBLAS_OP_T, columns


def _add_thrust_sort(calls: Calls, device: Card, name: str, keys: Tensor, aligned: bool) -> None:
    """One row. Thrust sorts in place."""
    (_, n), dtype = keys.shape, keys.dtype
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
