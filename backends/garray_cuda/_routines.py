"""The optional ops that CUDA's libraries do: cuBLAS, Thrust, and through `_libraries`, cuSOLVER and cuFFT."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import cupy
import numpy as np
from cupy.cuda import cublas, get_current_stream, thrust

from garray.backend import Apply, Buffer, Geometry, Kernel, Launch, Load, Operand, Routine, Scalar, Store, Tensor
from garray_codegen._products import is_tiny, prepare_summed_product
from garray_codegen._sort import prepare_sort
from garray_cuda import _libraries

if TYPE_CHECKING:
    from garray_cuda._device import CudaDevice

_BLAS_PREFIX = {"f": "s", "d": "d", "F": "c", "D": "z"}


def has_routine(name: str, dtype: np.dtype[Any]) -> bool:
    if name == "matmul":
        return dtype.char in _BLAS_PREFIX
    if name in ("sort", "argsort"):
        return dtype.kind != "c"  # our kernels for several rows take only real keys
    return name in _libraries.ROUTINES and dtype in _libraries.DTYPES


def prepare_routine(device: CudaDevice, routine: Routine) -> Launch:
    if routine.name == "matmul":
        (out,), (a, b) = routine.outputs, routine.inputs
        return (_matmul if _suits_cublas(out, a, b) else prepare_summed_product)(device, out, a, b)
    if routine.name in ("sort", "argsort"):
        (keys,) = routine.inputs
        if keys.shape[0] > 1:  # Thrust would merge all the rows as one, with the row's number as a second key
            return prepare_sort(device, keys, places=routine.name == "argsort")
        return _sort(device, routine.name, keys)
    return _on_cupy_arrays(device, routine, _libraries.ROUTINES[routine.name])


def _on_cupy_arrays(device: CudaDevice, routine: Routine, function: Callable[..., None]) -> Launch:
    def launch(buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any]) -> None:
        with device.for_cupy():
            arrays = [
                cupy.ndarray(tensor.shape, tensor.dtype, buffer + offset * tensor.dtype.itemsize)
                for tensor, buffer, offset in zip(routine.outputs + routine.inputs, buffers, offsets)
            ]
            function(*arrays, *routine.options)

    return launch


@functools.cache
def _blas_handle(device: CudaDevice) -> int:
    """Our own, so that no other library's choice of TF32 or pointer mode reaches it."""
    return device.here(cublas.create)


def _suits_cublas(out: Tensor, a: Tensor, b: Tensor) -> bool:
    """Its sizes and leading dimensions are 32-bit."""
    leading = (_as_blas_sees_transpose(matrix)[1] for matrix in (a, b))
    return not is_tiny(out, a) and max(*out.shape, a.shape[2], *leading) < 2**31


def _matmul(device: CudaDevice, out: Tensor, a: Tensor, b: Tensor) -> Launch:
    """cuBLAS is column-major, so it is asked for the transpose, b' a'."""
    (batch, m, n), k, itemsize = out.shape, a.shape[2], out.dtype.itemsize
    (a_flipped, a_leading), (b_flipped, b_leading) = map(_as_blas_sees_transpose, (a, b))
    factors = np.array([1, 0], out.dtype)
    one, zero = factors.ctypes.data, factors.ctypes.data + itemsize
    head = (_blas_handle(device), b_flipped, a_flipped, n, m, k, one)
    gemm = getattr(cublas, f"{_BLAS_PREFIX[out.dtype.char]}gemm{'StridedBatched' * (batch > 1)}")

    def launch(
        buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any], keep: object = factors
    ) -> None:
        c_at = buffers[0].ptr + offsets[0] * itemsize
        a_at = buffers[1].ptr + offsets[1] * itemsize
        b_at = buffers[2].ptr + offsets[2] * itemsize
        call: tuple[int, ...] = (*head, b_at, b_leading, a_at, a_leading, zero, c_at, n)
        if batch > 1:
            call = (*head, b_at, b_leading, b.strides[0], a_at, a_leading, a.strides[0], zero, c_at, n, m * n, batch)
        if get_current_stream(device.index) is not device.cupy_stream:  # CuPy hands cuBLAS the current stream
            with device.for_cupy():
                gemm(*call)
        else:
            device.here(gemm, *call)

    return launch


def _as_blas_sees_transpose(matrix: Tensor) -> tuple[int, int]:
    _, rows, columns = matrix.strides
    if columns == 1 and rows >= matrix.shape[2]:
        return cublas.CUBLAS_OP_N, rows
    return cublas.CUBLAS_OP_T, columns


def _sort(device: CudaDevice, name: str, keys: Tensor) -> Launch:
    """One row, by Thrust, which sorts in place."""
    (_, n), dtype = keys.shape, keys.dtype
    copy = device.prepare(_copy_of_keys(dtype), Geometry((n,), ((1,), (1,))))

    def launch(buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any]) -> None:
        out, source = buffers
        with device.for_cupy():
            work = out if name == "sort" else device.allocate(n * dtype.itemsize)
            copy([work, source], [0, offsets[1]], [math.nan])
            if name == "sort":
                thrust.sort(dtype, work.ptr, 0, (n,))
            else:
                thrust.argsort(dtype, out.ptr, work.ptr, 0, (n,))

    return launch


def _copy_of_keys(dtype: np.dtype[Any]) -> Kernel:
    """Thrust orders real floats by their bits, which would put a negative NaN first. So all NaNs are made one."""
    operands, value = (Operand(0, dtype), Operand(1, dtype)), Load(dtype, 1)
    if dtype.kind != "f":
        return Kernel(operands, (value,), (Store(0, (0,)),))
    nodes = (value, Apply(np.dtype(bool), "isnan", (0,)), Scalar(dtype, 0), Apply(dtype, "where", (1, 2, 0)))
    return Kernel(operands, nodes, (Store(0, (3,)),))
