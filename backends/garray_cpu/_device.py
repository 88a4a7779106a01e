"""The device. Its buffers are NumPy arrays of bytes, and work is done when its launch returns."""

from __future__ import annotations

import contextlib
import functools
import math
import platform
import types
from typing import Any

import garray_cc
from garray.backend import (
    BackendUnavailableError,
    CompilationError,
    DeviceInfo,
    DiskCache,
    Geometry,
    Job,
    Kernel,
    Routine,
    interpreted,
    settings,
)
from garray_codegen import Compilation, CompiledDevice, CompiledJob, Launcher
from garray_cpu import _memory, _processor, _runtime, _tiering
from garray_cpu._dialect import cpu_dialect
from garray_cpu._transforms import Transforms
from garray_numpy import HostDevice, numpy_routine

_MOST_CACHED = 2**30
_BLAS_THREADS = 2**16
"""The terms of a product below which BLAS is taken to use no threads of its own."""
_STORE_COST = 9
"""A division or a square root with other work, or any elementary function, costs more than a trip to the cache."""


class CpuDevice(HostDevice, CompiledDevice):
    compiles_in_threads = True

    def __init__(self) -> None:
        self.dialect = cpu_dialect()
        self.threads = min(settings().threads or _processor.cores(), _runtime.MAX_THREADS)
        self._tiers = _tiering.Tiers(self)
        self._compilers = garray_cc.Compilers()
        self._take_next_compiler()
        self._pool = _memory.HostPool(min(_MOST_CACHED, (self.info.memory or 16 * _MOST_CACHED) // 16))
        self.allocate = self._pool.allocate  # type: ignore[method-assign]  # a call the fewer for every array

    def _take_next_compiler(self, failure: str = "") -> None:
        try:
            self._compiler = compiler = self._compilers.take(failure)
        except CompilationError as error:
            raise BackendUnavailableError(str(error)) from None
        self.compiler = " ".join([platform.system(), platform.machine(), str(compiler)])
        self.info = DeviceInfo(
            name=_processor.name(),
            driver=compiler.version,
            priority=50,
            memory=_processor.memory(),
            max_row_length=2**15,
            repeatable_scatters=True,
            ordered_products=self.dialect.ordered_products,
            store_cost=_STORE_COST,
            survives_fork=True,
            launch_cost=2**15,
            folded_products=2**15,
            disjoint_views=True,
            column_transforms=True,
        )

    def start(self) -> None:
        """The runtime is built as a kernel is, so a compiler that passes this will do."""
        while not hasattr(self, "_runtime"):
            try:
                self._runtime = _runtime.Runtime(self._runtime_library(), self.threads)
            except CompilationError as error:
                self._take_next_compiler(str(error))

    def _runtime_library(self) -> Any:
        source = _runtime.source()
        disk, key = DiskCache(settings().cache_dir / "kernels"), f"{self.compiler}\0{source}"
        if binary := disk.get(key):
            with contextlib.suppress(CompilationError):  # any real fault recurs below
                return garray_cc.load(binary, permanent=True)
        binary = self._compiler.start(source, plain=True).result()
        disk.put(key, binary)
        return garray_cc.load(binary, permanent=True)

    def cached_bytes(self) -> int:
        return self._pool.cached_bytes()

    def free_cache(self) -> None:
        self._pool.clear()

    def compile(self, source: str) -> bytes:
        try:
            return self.start_compiler(source).result()
        except CompilationError as error:
            raise CompilationError(f"{error}\n\n{source}") from None

    def start_compiler(self, source: str) -> Compilation:
        return self._compiler.start(source, plain="#define LANE " in source, contract=settings().fast_math)

    def load(self, binary: bytes) -> _runtime.Code:
        return self._runtime.load(binary)

    def launcher(self, handle: _runtime.Code, group_size: int, buffers: int, args_bytes: int) -> Launcher:
        return types.MethodType(self._runtime.launch, handle)  # quicker than a partial

    def prepare(self, kernel: Kernel, geometry: Geometry, aligned: bool) -> CompiledJob:
        compiled = super().prepare(kernel, geometry, aligned)
        if settings().fast_math or not _tiering.may_be_interpreted(kernel):
            return compiled
        by_numpy = interpreted(kernel, geometry, self._runtime.meaning)
        return self._tiers.job(compiled, by_numpy, _tiering.nanoseconds(kernel, geometry))

    @functools.cached_property
    def _transforms(self) -> Transforms:
        return Transforms(self._runtime)

    def prepare_routine(self, routine: Routine, aligned: bool) -> Job:
        if routine.name.startswith("fft.") and (job := self._transforms.job(routine)):
            return job
        if _uses_blas_threads(routine):
            return numpy_routine(routine, self.admit, before=self._runtime.rest)
        return super().prepare_routine(routine, aligned)


def _uses_blas_threads(routine: Routine) -> bool:
    """If so, our idle threads go to sleep first, and leave their cores to it."""
    if routine.name == "matmul":
        return math.prod(routine.outputs[0].shape) * routine.inputs[0].shape[-1] >= _BLAS_THREADS
    return routine.name.startswith(("linalg", "convolve"))
