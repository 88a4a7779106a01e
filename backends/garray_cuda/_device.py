"""A CUDA device. All its work goes to the legacy default stream, which other libraries order themselves with."""

from __future__ import annotations

import contextlib
import ctypes
import operator
import os
import struct
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import cupy
import numpy as np
from cupy.cuda import driver, runtime
from numpy.typing import NDArray

from garray.backend import BackendUnavailableError, Buffer, Device, DeviceInfo, Foreign, Routine, Tensor
from garray_codegen import Calls, CompiledDevice, Launcher
from garray_cuda import _blas, _fft, _routines, _sharing
from garray_cuda._compiler import Compiler, cuda_dialect
from garray_cuda._uploads import CudaUploads

_DLPACK_CUDA = 2

_STAGED_BYTES = 2**16
_ADDRESS = operator.attrgetter("ptr")


def find_devices() -> list[CudaDevice]:
    try:
        return [CudaDevice(index) for index in range(runtime.getDeviceCount())]
    except runtime.CUDARuntimeError as error:
        raise BackendUnavailableError(
            f"CUDA found no GPU that it can use ({error}). Check the NVIDIA driver with nvidia-smi, "
            'and use the "cuda12" extra if it is older than version 580.'
        ) from error


def _legacy_stream() -> Any:
    """Given this variable, CuPy takes its null stream to mean each thread's own, so ours must be named outright."""
    if int(os.environ.get("CUPY_CUDA_PER_THREAD_DEFAULT_STREAM", "0")):
        return cupy.cuda.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, _sharing.LEGACY_STREAM)))
    return cupy.cuda.Stream.null


class CudaDevice(CompiledDevice):
    compiles_in_threads = True

    def __init__(self, index: int) -> None:
        self.index = index
        self._context = 0
        self._stream = 0
        """Where kernels are launched: the default stream, or the one that is being captured."""
        properties = runtime.getDeviceProperties(index)
        self._capability = 10 * properties["major"] + properties["minor"]
        version = runtime.driverGetVersion()
        self.dialect = cuda_dialect(properties["multiProcessorCount"])
        self.info = DeviceInfo(
            name=properties["name"].decode(),
            driver=f"CUDA {version // 1000}.{version % 1000 // 10}",
            priority=200,
            memory=properties["totalGlobalMem"],
            max_allocation=properties["totalGlobalMem"],
            max_row_length=2**15,
            scatter_copies=1024,
            scatter_bytes=self.dialect.scatter_bytes,
            ordered_products=self.dialect.ordered_products,
            serial_scatters=self.dialect.serial_scatters,
            folded_products=0,
            disjoint_views=True,
        )

    def start(self) -> None:
        try:
            self._compiler = Compiler(self._capability)
            self.cupy_stream = _legacy_stream()
            with self.current():
                self._pinned = cupy.cuda.alloc_pinned_memory(_STAGED_BYTES)
                self._staged = np.frombuffer(self._pinned, np.uint8, _STAGED_BYTES)
        except RuntimeError as error:
            raise BackendUnavailableError(
                f'{self.info.name} could not be started: {error}. The "cuda13" and "cuda12" extras bring the libraries.'
            ) from error
        if not self._compiler.supports_card:
            raise BackendUnavailableError(
                f'{self._compiler.version} is too new for {self.info.name}. Use the "cuda12" extra.'
            )
        self.compiler = " ".join((self._compiler.version, *self._compiler.options))
        self.pool = cupy.cuda.MemoryPool()
        self._plans = _fft.Plans(self.for_cupy)
        self._uploads = self.here(CudaUploads, self.info.memory)

    def here(self, function: Callable[..., Any], *args: Any) -> Any:
        """Call a function with this device current, and leave the thread's own choice of device as it was."""
        if driver.ctxGetCurrent() == self._context:
            return function(*args)
        with self.current():
            return function(*args)

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        """As `cupy.cuda.Device`, whose exit would make a context on card 0 in a thread that had none."""
        previous = driver.ctxGetCurrent()
        try:
            if self._context:
                driver.ctxSetCurrent(self._context)
            else:
                runtime.setDevice(self.index)
                runtime.free(0)  # makes the context
                self._context = driver.ctxGetCurrent()
            yield
        finally:
            if previous or self.index:  # else the thread was on card 0 already, and may keep its context
                driver.ctxSetCurrent(previous)

    @contextlib.contextmanager
    def for_cupy(self) -> Iterator[None]:
        """Make CuPy's functions use this device, our stream and our pool, within the user's limit."""

        def allocate(nbytes: int) -> Buffer:
            self.admit(max(0, self.pool.used_bytes() - before) + nbytes)
            return self.pool.malloc(nbytes)

        with self.current(), self.cupy_stream, cupy.cuda.using_allocator(allocate):
            before = self.pool.used_bytes()
            yield

    def allocate(self, nbytes: int) -> Buffer:
        if driver.ctxGetCurrent() == self._context:  # `here`, with one call fewer
            return self.pool.malloc(nbytes)  # its OutOfMemoryError is a MemoryError
        return self.here(self.pool.malloc, nbytes)

    def free_memory(self) -> int:
        if self._context:
            return self.here(runtime.memGetInfo)[0]
        from garray_cuda import _cards  # only a choice among several cards needs NVML

        return _cards.free_memory(runtime.deviceGetPCIBusId(self.index))

    def cached_bytes(self) -> int:
        return self.here(self.pool.free_bytes) + self._uploads.held_bytes() + self._plans.held_bytes()

    def free_cache(self) -> None:
        self.here(self._plans.clear)
        self.here(self.pool.free_all_blocks)
        self.here(self._uploads.clear)

    def upload(self, buffer: Buffer, host: NDArray[np.uint8]) -> None:
        if host.size >= CudaUploads.SMALLEST and self.here(self._uploads.upload, buffer, host):
            return
        if host.size <= _STAGED_BYTES:  # the driver stages pageable memory at the call, without waiting for our work
            host = host.copy()  # the caller's may be pinned
            self.here(runtime.memcpyAsync, buffer.ptr, host.ctypes.data, host.size, runtime.memcpyHostToDevice, 0)
        else:
            self.here(runtime.memcpy, buffer.ptr, host.ctypes.data, host.size, runtime.memcpyHostToDevice)

    def download(self, buffer: Buffer, start: int, host: NDArray[np.uint8]) -> None:
        if host.size <= _STAGED_BYTES:
            self.here(self._download_staged, buffer.ptr + start, host)
        else:
            self.here(runtime.memcpy, host.ctypes.data, buffer.ptr + start, host.size, runtime.memcpyDeviceToHost)

    def _download_staged(self, source: int, host: NDArray[np.uint8]) -> None:
        """A small read takes a third less time by way of our own pinned memory than by the driver's."""
        runtime.memcpyAsync(self._pinned.ptr, source, host.size, runtime.memcpyDeviceToHost, 0)
        runtime.streamSynchronize(0)
        host[:] = self._staged[: host.size]

    def synchronize(self) -> None:
        self.here(runtime.streamSynchronize, 0)

    def compile(self, source: str) -> bytes:
        return self._compiler.compile(source)

    def load(self, binary: bytes) -> Any:
        module = cupy.cuda.Module()
        self.here(module.load, binary)
        return self.here(module.get_function, "run")

    def launcher(self, handle: Any, group_size: int, buffers: int, args_bytes: int) -> Launcher:
        # CuPy's kernel objects convert each argument anew. Packing them all in one call is several times quicker.
        layout = struct.Struct(f"{buffers}P{args_bytes}s")
        values = ctypes.create_string_buffer(layout.size)
        addresses = (ctypes.c_void_p * (buffers + 1))(*(ctypes.addressof(values) + 8 * k for k in range(buffers + 1)))
        function, parameters = handle.ptr, ctypes.addressof(addresses)
        pack_into, launch_kernel = layout.pack_into, driver.launchKernel
        current, context = driver.ctxGetCurrent, self._context

        def launch(groups: int, memory: Sequence[Buffer], args: bytes, keep: object = (handle, addresses)) -> None:
            pack_into(values, 0, *map(_ADDRESS, memory), args)
            if current() == context:
                launch_kernel(function, groups, 1, 1, group_size, 1, 1, 0, self._stream, parameters, 0)
            else:
                self.here(launch_kernel, function, groups, 1, 1, group_size, 1, 1, 0, self._stream, parameters, 0)

        return launch

    @cached_property
    def blas(self) -> _blas.Blas:
        return self.here(_blas.Blas)

    def capture(self, launches: Callable[[], None], routines: Collection[str]) -> Callable[[], None] | None:
        if not {"matmul"}.issuperset(routines):  # the other libraries use the default stream
            return None
        with self.current(), contextlib.ExitStack() as stack:
            stream = cupy.cuda.Stream(non_blocking=True)
            if routines:
                stack.callback(self.blas.use_stream, 0)
                self.blas.use_stream(stream.ptr)
            stream.begin_capture()
            try:
                self._stream = stream.ptr
                launches()
            finally:
                self._stream = 0
                graph = stream.end_capture()
        return lambda: self.here(graph.launch, self.cupy_stream)

    def has_routine(self, name: str, dtype: np.dtype[Any]) -> bool:
        return _routines.has_routine(name, dtype) or super().has_routine(name, dtype)

    def add_routine(self, calls: Calls, routine: Routine, aligned: bool) -> None:
        if not (self.suits_library(routine) and _routines.library_takes(routine)):
            super().add_routine(calls, routine, aligned)
        elif routine.name.startswith("fft."):
            _fft.add_fft(calls, self.dialect, routine, aligned, self._plans, self.here)
        else:
            _routines.add_routine(calls, self, routine, aligned)

    def address(self, buffer: Buffer) -> int:
        return buffer.ptr

    def dlpack_device(self) -> tuple[int, int]:
        return _DLPACK_CUDA, self.index

    def cuda_stream(self) -> int:
        return _sharing.LEGACY_STREAM

    def lend(self, buffer: Buffer, offset: int, tensor: Tensor, keep: object) -> Any:
        return self.here(_sharing.lend, self.index, buffer, offset, tensor, keep)

    def to_dlpack(self, buffer: Buffer, offset: int, tensor: Tensor, keep: object, **request: Any) -> Any:
        self.here(_sharing.order_before, request["stream"])
        return self.lend(buffer, offset, tensor, keep).__dlpack__(stream=-1, max_version=request["max_version"])

    def describe(self, array: object) -> Foreign | None:
        interface = getattr(array, "__cuda_array_interface__", None)
        if interface is None or not _sharing.is_on(self.index, interface):
            return None
        with self.current():
            return _sharing.describe(interface, array)

    def describe_dlpack(self, producer: Any) -> Foreign:
        with self.current():
            return _sharing.describe_dlpack(producer)

    def borrow(self, address: int, nbytes: int, owner: object) -> Buffer:
        return self.here(_sharing.borrow, self.index, address, nbytes, owner, self.synchronize)

    def can_copy_from(self, source: Device) -> bool:
        return isinstance(source, CudaDevice)

    def copy_from(self, buffer: Buffer, source: Device, source_buffer: Buffer, start: int, nbytes: int) -> None:
        assert isinstance(source, CudaDevice)
        self.here(runtime.memcpyPeer, buffer.ptr, self.index, source_buffer.ptr + start, source.index, nbytes)
