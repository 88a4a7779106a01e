"""A device that compiles generated source: all that the compiled backends have in common."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import struct
from abc import abstractmethod
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np

from garray.backend import Buffer, CompilationError, Device, Geometry, Kernel, Launch, Routine, settings
from garray_codegen._cache import DiskCache
from garray_codegen._dialect import Dialect
from garray_codegen._indices import number_value
from garray_codegen._scan import prepare_scan
from garray_codegen._source import Source, generate
from garray_codegen._split import split_reduction
from garray_codegen._user_kernel import buffers_of, user_kernel
from garray_codegen._work_shape import Work, share_out

Launcher = Callable[[Sequence[Buffer], bytes], None]
"""`launcher(buffers, args)` queues one run of a loaded kernel. `args` is the `Args` struct, laid out as C does."""

_MAX_LOADED = 1024


P = ParamSpec("P")
T = TypeVar("T")


class _GroupsNarrowedError(CompilationError):
    """A kernel could not run in groups as large as the dialect's, which are now smaller."""


def refitting(prepare: Callable[P, T]) -> Callable[P, T]:
    """Prepare the same work again whenever the dialect's groups have had to shrink."""

    @functools.wraps(prepare)
    def refitted(*args: P.args, **kwargs: P.kwargs) -> T:
        while True:
            with contextlib.suppress(_GroupsNarrowedError):
                return prepare(*args, **kwargs)

    return refitted


class _Stages(NamedTuple):
    """The one or two sources that run a kernel, and the scratch memory between two."""

    stages: list[tuple[Source, Work]]
    scratch_bytes: int = 0
    scratch_offsets: tuple[int, ...] = ()


class CompiledDevice(Device):
    """Subclasses set `info` and `dialect`, and implement the methods below and `Device`'s memory and transfers."""

    runs_procedures = True
    dialect: Dialect
    compiler: str = ""
    """The compiler's version and options, and all else beside `info` that decides a binary. It keys the disk cache."""

    @abstractmethod
    def compile(self, source: str) -> bytes:
        """Return a binary, or raise `CompilationError`. Unless `settings().fast_math`, no FMA and no flush to zero."""

    @abstractmethod
    def load(self, binary: bytes) -> Any:
        """Return a handle to the binary's `run`."""

    @abstractmethod
    def launcher(self, handle: Any, groups: int, group_size: int, buffers: int, args_bytes: int) -> Launcher:
        """Return a function that launches a handle in this shape."""

    def largest_group(self, handle: Any) -> int | None:
        """The most work items in a group of this kernel, if its registers or local memory can set a limit."""
        return None

    def prepare(self, kernel: Kernel, geometry: Geometry) -> Launch:
        kernel = self.composed(kernel)
        work = share_out(kernel, geometry, self.dialect, aligned=True)
        packed, mask = tuple(work.shape.packed), work.shape.width - 1
        if not packed:
            return self._launch(kernel, geometry, aligned=True)
        launches: dict[bool, Launch] = {}

        def launch(buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any]) -> None:
            aligned = not any(offsets) or not any(offsets[operand] & mask for operand in packed)
            if aligned not in launches:
                launches[aligned] = self._launch(kernel, geometry, aligned)
            launches[aligned](buffers, offsets, scalars)

        return launch

    def has_routine(self, name: str, dtype: np.dtype[Any]) -> bool:
        return name == "scan" and dtype != np.float16

    @refitting
    def prepare_routine(self, routine: Routine) -> Launch:
        (x,), (op,) = routine.inputs, routine.options
        return prepare_scan(self, op, x.dtype, x.shape)

    def source(self, kernel: Kernel, geometry: Geometry) -> str:
        kernel = self.composed(kernel)
        stages = self._stages(kernel, geometry, share_out(kernel, geometry, self.dialect, aligned=True)).stages
        return "\n".join(source.text for source, _ in stages)

    @refitting
    def prepare_procedure(self, routine: Routine) -> Launch:
        run, places = self._stage_launch(*self._user_kernel(routine)), buffers_of(routine.options[0])
        return lambda buffers, offsets, scalars: run([buffers[place] for place in places], offsets, scalars)

    def routine_source(self, routine: Routine) -> str:
        return self._user_kernel(routine)[0].text if routine.name == "procedure" else repr(routine)

    def _user_kernel(self, routine: Routine) -> tuple[Source, Work]:
        procedure, space = routine.options
        return user_kernel(dataclasses.replace(routine, options=(self.composed(procedure), space)), self.dialect)

    def _stages(self, kernel: Kernel, geometry: Geometry, work: Work) -> _Stages:
        dialect = self.dialect
        if not work.shape.split:
            return _Stages([(generate(kernel, work.shape, dialect, frozenset()), work)])
        split = split_reduction(kernel, geometry, work.numbers["splits"], work.shape.by_rows)
        first = work.with_operands(split.first_geometry)
        first.numbers["split_stride"] = split.split_stride
        second = share_out(split.second, split.second_geometry, dialect, aligned=False, may_split=False)
        partials = frozenset(range(len(kernel.operands), len(split.first.operands)))
        stages = [
            (generate(split.first, first.shape, dialect, partials), first),
            (generate(split.second, second.shape, dialect, frozenset()), second),
        ]
        return _Stages(stages, split.scratch_bytes, split.offsets)

    @refitting
    def _launch(self, kernel: Kernel, geometry: Geometry, aligned: bool) -> Launch:
        work = share_out(kernel, geometry, self.dialect, aligned)
        stages, scratch_bytes, scratch_offsets = self._stages(kernel, geometry, work)
        launches = [self._stage_launch(source, work) for source, work in stages]
        if not scratch_bytes:
            return launches[0]

        def launch(buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any]) -> None:
            buffers, offsets = [*buffers, self.allocate(scratch_bytes)], [*offsets, *scratch_offsets]
            for stage in launches:
                stage(buffers, offsets, scalars)

        return launch

    def _stage_launch(self, source: Source, work: Work) -> Launch:
        values = [number_value(work.numbers, name) for name in source.numbers]
        numbers = struct.pack(f"{len(values)}{'q' if work.shape.wide else 'i'}", *values)
        dtypes = {number: dtype for number, dtype in enumerate(source.scalars) if dtype is not None}
        codes = "".join(
            2 * dtype.char.lower() if dtype.kind == "c" else _CODES[dtype.str[1:]] for dtype in dtypes.values()
        )
        layout = struct.Struct(f"{len(numbers)}s{len(work.shape.walk_of)}q{codes}0q")
        handle = self._fitted(source.text, work.shape.group_size)
        run = self.launcher(handle, work.groups, work.shape.group_size, source.buffers, layout.size)
        pack = layout.pack
        plain = len(source.scalars) if len(codes) == len(dtypes) == len(source.scalars) else -1

        def launch(buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any]) -> None:
            if len(scalars) != plain:
                scalars = [
                    part
                    for number, dtype in dtypes.items()
                    for part in (
                        (scalars[number].real, scalars[number].imag) if dtype.kind == "c" else (scalars[number],)
                    )
                ]
            run(buffers, pack(numbers, *offsets, *scalars))

        return launch

    def _fitted(self, source: str, group_size: int) -> Any:
        """The loaded kernel, if it can run in groups of this size. Call it under `refitting`."""
        handle = self._loaded(source)
        largest = self.largest_group(handle)
        if largest is None or group_size <= largest:
            return handle
        message = f"{self.info.name} runs this kernel in groups of up to {largest}, not {group_size}.\n\n{source}"
        if largest < 2:  # groups of one are a CPU's, with another prelude
            raise CompilationError(message)
        self.dialect = dataclasses.replace(self.dialect, group_size=1 << (largest.bit_length() - 1))
        raise _GroupsNarrowedError(message)

    def _loaded(self, source: str) -> Any:
        handles = self._handles
        if source in handles:
            handles.move_to_end(source)
            return handles[source]
        key = "\0".join((self.info.name, self.info.driver, self.compiler, str(settings().fast_math), source))
        handle = None
        if (binary := self._disk.get(key)) is not None:
            with contextlib.suppress(Exception):  # a driver may refuse its own old binary; any real fault recurs below
                handle = self.load(binary)
        if handle is None:
            binary = self.compile(source)
            self.compilations += 1
            self._disk.put(key, binary)
            handle = self.load(binary)
        handles[source] = handle
        if len(handles) > _MAX_LOADED:
            handles.popitem(last=False)
        return handle

    @cached_property
    def _handles(self) -> OrderedDict[str, Any]:
        return OrderedDict()

    @cached_property
    def _disk(self) -> DiskCache:
        return DiskCache(settings().cache_dir / "kernels")


_CODES = dict(zip(("b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"), "?bhiqBHIQefd"))
