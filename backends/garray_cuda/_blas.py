"""Matrix products by cuBLAS. It is called directly: CuPy's wrapper sets its stream at each call, and refuses graphs."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Sequence
from ctypes import c_int, c_longlong, c_size_t, c_void_p
from typing import Any

import cupy
import numpy as np

from garray.backend import Buffer, Tensor
from garray_codegen import Calls, Offset

PREFIXES = {"f": "S", "d": "D", "F": "C", "D": "Z"}
_AS_IT_IS, _TRANSPOSED = 0, 1
_ALLOC_FAILED = 3
_WORKSPACE_BYTES = 2**25
"""What NVIDIA recommends for its largest cards."""


@functools.cache
def _library() -> Any:
    from cuda.pathfinder import load_nvidia_dynamic_lib  # which is how CuPy finds it

    return ctypes.CDLL(load_nvidia_dynamic_lib("cublas").abs_path)


def _function(name: str, *argtypes: Any) -> Callable[..., None]:
    function = _library()[name]
    function.argtypes = argtypes

    def checked(*arguments: Any) -> None:
        if status := function(*arguments):
            raise (MemoryError if status == _ALLOC_FAILED else RuntimeError)(f"{name} failed with status {status}")

    return checked


class Blas:
    """A handle of our own, so that no other library's choice of TF32 reaches it. Use it with its device current."""

    def __init__(self) -> None:
        handle = c_void_p()
        _function("cublasCreate_v2", c_void_p)(ctypes.byref(handle))
        self.handle = handle.value

    def use_stream(self, stream: int) -> None:
        """Any but the default stream is being captured, and a graph cannot use cuBLAS's own workspace."""
        _function("cublasSetStream_v2", c_void_p, c_void_p)(self.handle, stream)
        if stream:
            set_workspace = _function("cublasSetWorkspace_v2", c_void_p, c_void_p, c_size_t)
            set_workspace(self.handle, self._workspace.ptr, _WORKSPACE_BYTES)

    @functools.cached_property
    def _workspace(self) -> Any:
        return cupy.cuda.Memory(_WORKSPACE_BYTES)


def add_product(calls: Calls, blas: Blas, here: Callable[..., Any], out: Tensor, a: Tensor, b: Tensor) -> None:
    """cuBLAS is column-major, so it is asked for the transpose, b' a'."""
    (a_flipped, a_leading), (b_flipped, b_leading) = map(_as_blas_sees_transpose, (a, b))
    factors, itemsize, batched = np.array([1, 0], out.dtype), out.dtype.itemsize, out.shape[0] > 1
    one, zero, head = factors.ctypes.data, factors.ctypes.data + itemsize, (blas.handle, b_flipped, a_flipped)
    matrix = (c_void_p, c_int, *[c_longlong] * batched)
    gemm = _function(
        f"cublas{PREFIXES[out.dtype.char]}gemm{'StridedBatched' if batched else '_v2'}",
        *(c_void_p, *[c_int] * 5, c_void_p, *matrix, *matrix, c_void_p, *matrix, *[c_int] * batched),
    )

    def multiply(buffers: Sequence[Buffer], numbers: Sequence[int], keep: object = factors) -> None:
        c_at, a_at, b_at, batch, m, n, k, a_leading, b_leading, a_step, b_step = numbers
        c_at = buffers[0].ptr + c_at * itemsize
        a_at = buffers[1].ptr + a_at * itemsize
        b_at = buffers[2].ptr + b_at * itemsize
        call: tuple[Any, ...] = (*head, n, m, k, one, b_at, b_leading, a_at, a_leading, zero, c_at, n)
        if batched:
            call = (*call[:9], b_step, a_at, a_leading, a_step, zero, c_at, n, m * n, batch)
        here(gemm, *call)

    sizes = (*out.shape, a.shape[2], a_leading, b_leading, a.strides[0], b.strides[0])
    calls.library(multiply, range(3), (*map(Offset, range(3)), *sizes))


def _as_blas_sees_transpose(matrix: Tensor) -> tuple[int, int]:
    _, rows, columns = matrix.strides
    return (_AS_IT_IS, rows) if columns == 1 and rows >= matrix.shape[2] else (_TRANSPOSED, columns)
