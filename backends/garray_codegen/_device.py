"""A device that compiles generated source: all that the compiled backends have in common."""

from __future__ import annotations

import contextlib
import dataclasses
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from garray.backend import CompilationError, Device, DiskCache, Geometry, Job, Kernel, LruCache, Routine, settings
from garray_codegen import _routines
from garray_codegen._background import Background, Compilation, InThread
from garray_codegen._calls import Calls, CompiledJob, Launcher, Offset
from garray_codegen._dialect import Dialect
from garray_codegen._generated import add_source, kernel_calls
from garray_codegen._user_kernel import buffers_of, user_kernel

_MAX_LOADED = 1024


class CompiledDevice(Device):
    """Subclasses set `info` and `dialect`, and implement the methods below and `Device`'s memory and transfers."""

    runs_procedures = True
    dialect: Dialect
    compiler: str = ""
    """The compiler's version and options, and all else beside `info` that decides a binary. It keys the disk cache."""
    compiles_in_threads: bool = False
    """Whether `compile` may be called from several threads at once. Such a device cannot have a `largest_group`."""

    @abstractmethod
    def compile(self, source: str) -> bytes:
        """Return a binary, or raise `CompilationError`. Unless `settings().fast_math`, no FMA and no flush to zero."""

    @abstractmethod
    def load(self, binary: bytes) -> Any:
        """Return a handle to the binary's `run`."""

    @abstractmethod
    def launcher(self, handle: Any, group_size: int, buffers: int, args_bytes: int) -> Launcher:
        """Return a function that launches a handle, in groups of this size, with so many buffers and such `Args`."""

    def largest_group(self, handle: Any) -> int | None:
        """The most work items in a group of this kernel, if its registers or local memory can set a limit."""
        return None

    def start_compiler(self, source: str) -> Compilation:
        """Begin compiling without waiting, if `compiles_in_threads`. By default this calls `compile` in a thread."""
        return InThread(self.compile, source)

    # Jobs

    def prepare(self, kernel: Kernel, geometry: Geometry, aligned: bool) -> CompiledJob:
        return self._job(lambda: kernel_calls(self.composed(kernel), geometry, self.dialect, aligned))

    def has_routine(self, name: str, dtype: np.dtype[Any]) -> bool:
        return _routines.has_routine(self.dialect, name, dtype)

    def prepare_routine(self, routine: Routine, aligned: bool) -> Job:
        return self._job(lambda: self._routine_calls(routine, aligned))

    def suits_library(self, routine: Routine) -> bool:
        """Whether a vendor's library is likely to beat the generator's kernels at this routine.

        It is not for a thin product or one whose sizes pass 32 bits, a sort of short rows, a partition at few places,
        a solver's small matrices, a scan, a convolution or a procedure.
        """
        return _routines.suits_library(self.dialect, routine, self._has_doubles)

    def add_routine(self, calls: Calls, routine: Routine, aligned: bool) -> None:
        """Add the calls that do a routine. Override this to use a library, and pass on what that does not do."""
        if routine.name == "procedure":
            self._add_procedure(calls, routine)
        else:
            _routines.add_routine(calls, self.dialect, routine, aligned, self._has_doubles)

    @property
    def _has_doubles(self) -> bool:
        return np.dtype(np.float64) in self.info.dtypes

    def _routine_calls(self, routine: Routine, aligned: bool) -> Calls:
        calls = Calls(len(routine.outputs) + len(routine.inputs) + (routine.name == "procedure"))
        self.add_routine(calls, routine, aligned)
        return calls

    def _add_procedure(self, calls: Calls, routine: Routine) -> None:
        procedure, space = routine.options
        source, work = user_kernel(
            dataclasses.replace(routine, options=(self.composed(procedure), space)), self.dialect
        )
        operands = len(routine.outputs) + len(routine.inputs)
        buffers = [place % (operands + 1) for place in buffers_of(procedure)]
        add_source(calls, source, work, buffers, [*map(Offset, range(operands))])

    def _job(self, describe: Callable[[], Calls]) -> CompiledJob:
        """The work is described again whenever a kernel shows that the dialect's groups have to shrink."""
        while True:
            calls = describe()
            if self.compiles_in_threads or all(self._fits(*kernel) for kernel in calls.kernels.items()):
                return calls.job(self)

    def _fits(self, source: str, group_size: int) -> bool:
        largest = self.largest_group(self._loaded(source))
        if largest is None or group_size <= largest:
            return True
        if largest < 2:  # groups of one are a CPU's, with another prelude
            raise CompilationError(
                f"{self.info.name} runs this kernel in groups of up to {largest}, not {group_size}.\n\n{source}"
            )
        self.dialect = dataclasses.replace(self.dialect, group_size=1 << (largest.bit_length() - 1))
        return False

    def source(self, kernel: Kernel, geometry: Geometry) -> str:
        return "\n".join(kernel_calls(self.composed(kernel), geometry, self.dialect, True).kernels)

    def routine_source(self, routine: Routine) -> str:
        return "\n".join(self._routine_calls(routine, True).kernels) if routine.name == "procedure" else repr(routine)

    # Compiling

    def _launcher_for(self, source: str, group_size: int, buffers: int, args_bytes: int) -> Launcher:
        return self.launcher(self._loaded(source), group_size, buffers, args_bytes)

    def _begin_compiling(self, source: str) -> None:
        if self.compiles_in_threads and source not in self._compiling and not self.is_cached(source):
            self.compilations += self._compiling.begin(source)

    def is_cached(self, source: str) -> bool:
        """Whether a source can be used with no compiler. If its binary is only on disk, this loads it."""
        return source in self._handles or self._from_disk(source) is not None

    def is_compiling(self, source: str) -> bool:
        """Whether a job's `begin` has started on a source, and the compiler has not finished."""
        return self._compiling.is_under_way(source)

    def _loaded(self, source: str) -> Any:
        if (handle := self._handles.get(source)) is not None:
            return handle
        binary = self._compiling.take(source)  # one that failed is made again here, which raises its error
        if binary is None:
            if (handle := self._from_disk(source)) is not None:
                return handle
            binary = self.compile(source)
            self._save(source, binary)
            self.compilations += 1
        return self._handles.put(source, self.load(binary))

    def _key(self, source: str) -> str:
        return "\0".join((self.info.name, self.info.driver, self.compiler, str(settings().fast_math), source))

    def _save(self, source: str, binary: bytes) -> None:
        self._disk.put(self._key(source), binary)

    def _from_disk(self, source: str) -> Any:
        if (binary := self._disk.get(self._key(source))) is not None:
            with contextlib.suppress(Exception):  # a driver may refuse its own old binary; any real fault recurs
                return self._handles.put(source, self.load(binary))
        return None

    @cached_property
    def _handles(self) -> LruCache[str, Any]:
        return LruCache(_MAX_LOADED)

    @cached_property
    def _compiling(self) -> Background:
        return Background(self.start_compiler, self._save)

    @cached_property
    def _disk(self) -> DiskCache:
        return DiskCache(settings().cache_dir / "kernels")
