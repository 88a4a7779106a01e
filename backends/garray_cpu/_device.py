"""The device. Its buffers are NumPy arrays of bytes, and work is done when its launch returns."""

from __future__ import annotations

import contextlib
import functools
import os
import platform
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from garray.backend import BackendUnavailableError, Buffer, CompilationError, DeviceInfo, Launch, Routine, settings
from garray_codegen import CompiledDevice, Launcher
from garray_cpu import _loader, _processor, _runtime
from garray_cpu._compiler import CURE, Compiler, commands
from garray_cpu._dialect import cpu_dialect
from garray_cpu._memory import Pool
from garray_numpy._host import HostMemory
from garray_numpy._routines import has_routine, prepare_routine

_MOST_CACHED = 2**30


class CpuDevice(HostMemory, CompiledDevice):
    def __init__(self) -> None:
        self.dialect = cpu_dialect()
        self.threads = min(settings().threads or _processor.cores(), _runtime.MAX_THREADS)
        self._failures: list[str] = []
        self._compilers = self._find_compilers()
        self._take_next_compiler()
        self._pool = Pool(min(_MOST_CACHED, (self.info.memory or 16 * _MOST_CACHED) // 16))
        self.allocate = self._pool.allocate  # type: ignore[method-assign]  # a call the fewer for every array

    def _find_compilers(self) -> Iterator[Compiler]:
        for command in commands():
            try:
                yield Compiler(command, _processor.features())
            except CompilationError as error:
                self._failures.append(str(error))

    def _take_next_compiler(self) -> None:
        compiler = next(self._compilers, None)
        if compiler is None:
            if not self._failures:
                raise BackendUnavailableError(f"no C compiler was found. {CURE}")
            cure = "Correct CC, or unset it." if os.environ.get("CC") else CURE
            raise BackendUnavailableError(f"no C compiler works: {' '.join(self._failures)}\n{cure}")
        self._compiler = compiler
        self.compiler = " ".join([platform.system(), platform.machine(), str(compiler)])
        self.info = DeviceInfo(
            name=_processor.name(),
            driver=compiler.version,
            priority=50,
            memory=_processor.memory(),
            max_row_length=2**15,
            survives_fork=True,
        )

    def start(self) -> None:
        """The runtime is built as a kernel is, so a compiler that passes this will do."""
        while not hasattr(self, "_runtime"):
            try:
                self._runtime = _runtime.Runtime(self._runtime_library(), self.threads)
            except CompilationError as error:
                self._failures.append(str(error))
                self._take_next_compiler()

    def _runtime_library(self) -> Any:
        source = _runtime.source()
        key = f"{self.compiler}\0{source}"
        if binary := self._disk.get(key):
            with contextlib.suppress(CompilationError):  # any real fault recurs below
                return _loader.load(binary)
        binary = self._compiler.build(source, plain=True)
        self._disk.put(key, binary)
        return _loader.load(binary)

    def cached_bytes(self) -> int:
        return self._pool.cached_bytes()

    def free_cache(self) -> None:
        self._pool.clear()

    def compile(self, source: str) -> bytes:
        try:
            return self._compiler.build(source, plain="#define LANE " in source, contract=settings().fast_math)
        except CompilationError as error:
            raise CompilationError(f"{error}\n\n{source}") from None

    def load(self, binary: bytes) -> _runtime.Code:
        return self._runtime.load(binary)

    def launcher(self, handle: _runtime.Code, groups: int, group_size: int, buffers: int, args_bytes: int) -> Launcher:
        """`launch(handle, groups, buffers, args)` is the native entry; it takes any number of groups at each call."""
        return functools.partial(self._runtime.launch, handle, groups)

    def has_routine(self, name: str, dtype: np.dtype[Any]) -> bool:
        return super().has_routine(name, dtype) if name == "scan" else has_routine(name)

    def prepare_routine(self, routine: Routine) -> Launch:
        if routine.name == "scan":
            return super().prepare_routine(routine)
        run, rest = prepare_routine(routine), self._runtime.rest
        if not routine.name.startswith(("matmul", "linalg")):
            return run

        def launch(buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any]) -> None:
            rest()  # BLAS has threads of its own
            run(buffers, offsets, scalars)

        return launch
