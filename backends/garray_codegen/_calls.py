"""A job as a list of calls: which code, on what grid, with which of the job's buffers, offsets and numbers."""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from garray.backend import Buffer, Job, Start

GridLauncher = Callable[[int, Sequence[Buffer], bytes], None]
"""`launcher(groups, buffers, args)` queues one run of a loaded kernel, as `Launcher` does, in any number of groups."""
Function = Callable[[Sequence[Buffer], Sequence[int]], None]

_CODES = dict(zip(("b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"), "?bhiqBHIQefd"))
_START = """
def make(run, pack, first, end):
    def start(b, o, s, n):
        {}
        run({})
    return start
"""


class Offset(NamedTuple):
    """Among a call's arguments, stands for the offset that an operand of the job has when it is launched."""

    operand: int


class Compiles(Protocol):
    def _begin_compiling(self, source: str) -> None: ...

    def _launcher_for(self, source: str, group_size: int, buffers: int, args_bytes: int) -> GridLauncher: ...


class _Call(NamedTuple):
    buffers: tuple[int, ...]
    arguments: tuple[int | Offset, ...]
    """Places among the job's numbers, and offsets. A kernel's first is its number of groups."""
    function: Function | None
    """A library's; or else the rest describe a kernel."""
    source: str = ""
    group_size: int = 1
    codes: str = ""
    scalars: tuple[np.dtype[Any] | None, ...] = ()


class Calls:
    """Buffers are named by their places: the job's own, and then its scratch. Numbers may be traced sizes."""

    def __init__(self, buffers: int, operands: int) -> None:
        self._buffers, self._operands = buffers, operands
        self._calls: list[_Call] = []
        self._numbers: list[int] = []
        self._scratch: list[int] = []
        self.packed: set[int] = set()
        self.alignment = 1
        self.scalars: tuple[Any, ...] = ()
        """What the kernels of a routine, which is given no scalars, take for theirs."""

    def scratch(self, count: int, dtype: np.dtype[Any]) -> int:
        """A new buffer, which lasts as long as the launch."""
        self._scratch.append(count * dtype.itemsize)
        return self._buffers + len(self._scratch) - 1

    def kernel(
        self,
        source: str,
        grid: tuple[int, int],
        buffers: Sequence[int],
        codes: str,
        arguments: Sequence[int | Offset],
        scalars: tuple[np.dtype[Any] | None, ...] = (),
    ) -> None:
        """`grid` is how many groups, and their size. `Args` has the arguments, in `struct`'s codes, then scalars."""
        places = self._placed((grid[0], *arguments))
        self._calls.append(_Call(tuple(buffers), places, None, source, int(grid[1]), codes, scalars))

    def library(self, function: Function, buffers: Sequence[int], arguments: Sequence[int | Offset]) -> None:
        """A call of `function(buffers, arguments)`."""
        self._calls.append(_Call(tuple(buffers), self._placed(arguments), function))

    def whole(self, job: Job, around: Callable[[Sequence[Buffer]], Any] | None = None) -> None:
        """Another job on the same operands, with no scratch or scalars. The context `around` gives its buffers."""
        start, operands = job.load(), self._operands

        def run(buffers: Sequence[Buffer], arguments: Sequence[int]) -> None:
            if around is None:
                return start(buffers, arguments[:operands], (), arguments[operands:])
            with around(buffers) as seen:
                return start(seen, arguments[:operands], (), arguments[operands:])

        self.library(run, range(self._buffers), [*map(Offset, range(operands)), *job.numbers])

    def _placed(self, arguments: Sequence[int | Offset]) -> tuple[int | Offset, ...]:
        places: list[int | Offset] = []
        for argument in arguments:
            places.append(argument if isinstance(argument, Offset) else len(self._numbers))
            self._numbers += () if isinstance(argument, Offset) else (argument,)
        return tuple(places)

    @property
    def kernels(self) -> dict[str, int]:
        """Each source, with its size of group."""
        return {call.source: call.group_size for call in self._calls if call.function is None}

    def job(self, device: Compiles) -> Job:
        """Its launch counts numbers from the end, so others may be put before them."""
        calls, sources, count = self._calls, list(self.kernels), len(self._numbers)
        every_buffer, own = tuple(range(self._buffers + len(self._scratch))), self.scalars

        def begin() -> None:
            for source in sources:
                device._begin_compiling(source)

        def load() -> Start:
            if len(sources) > 1:
                begin()
            steps = [_loaded(call, device, count, every_buffer) for call in calls]
            if len(steps) == 1 and not own:
                return steps[0]

            def start(buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any], numbers: Any) -> None:
                for step in steps:
                    step(buffers, offsets, own or scalars, numbers)

            return start

        return Job(load, self._numbers, self._scratch, begin, tuple(self.packed), self.alignment)


def _loaded(call: _Call, device: Compiles, numbers: int, every_buffer: tuple[int, ...]) -> Start:
    """This is on the path of every launch, so the picking of its arguments is written out as source."""
    places = [place - numbers for place in call.arguments if not isinstance(place, Offset)]
    first, end = (places[0], places[-1] + 1 or None) if places else (0, 0)
    names = iter(range(len(places)))
    values = [f"o[{p.operand}]" if isinstance(p, Offset) else f"n{next(names)}" for p in call.arguments]
    unpacking = f"[{''.join(f'n{k}, ' for k in range(len(places)))}] = n[first:end]"
    buffers = "b" if call.buffers == every_buffer else f"({''.join(f'b[{place}], ' for place in call.buffers)})"
    if call.function is not None:
        return _written(unpacking, f"{buffers}, ({''.join(f'{v}, ' for v in values)})")(call.function, None, first, end)
    codes = call.codes
    for number, dtype in enumerate(call.scalars):
        if dtype is not None:
            codes += 2 * dtype.char.lower() if dtype.kind == "c" else _CODES[dtype.str[1:]]
            values += [f"s[{number}].real", f"s[{number}].imag"] if dtype.kind == "c" else [f"s[{number}]"]
    layout = struct.Struct(f"{codes}0q")
    run = device._launcher_for(call.source, call.group_size, len(call.buffers), layout.size)
    return _written(unpacking, f"{values[0]}, {buffers}, pack({', '.join(values[1:])})")(run, layout.pack, first, end)


@functools.lru_cache(maxsize=1024)
def _written(unpacking: str, arguments: str) -> Callable[..., Start]:
    scope: dict[str, Any] = {}
    exec(_START.format(unpacking, arguments), scope)
    return scope["make"]
