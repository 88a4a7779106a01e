"""A job as a list of calls: which code, on what grid, with which of the job's buffers, offsets and numbers."""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from garray.backend import Buffer, Job, Launch

Launcher = Callable[[int, Sequence[Buffer], bytes], None]
"""`launcher(groups, buffers, args)` queues one run of a loaded kernel. `args` is the bytes of its `Args` struct."""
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


Place = tuple[int, int | Offset]
"""The number of one of a job's buffers, and an offset in it, in elements."""


@dataclass(frozen=True, slots=True)
class CompiledJob(Job):
    """What `CompiledDevice.prepare` returns. Its launch reads `numbers` from the end, so others may go before them."""

    sources: tuple[str, ...] = ()
    """Of all the kernels that `load` needs."""


class Compiles(Protocol):
    def _begin_compiling(self, source: str) -> None: ...

    def _launcher_for(self, source: str, group_size: int, buffers: int, args_bytes: int) -> Launcher: ...


class _Call(NamedTuple):
    buffers: tuple[int, ...]
    arguments: tuple[int | Offset, ...]
    """Each is an index into the job's numbers, or an operand's offset. A kernel's first is its number of groups."""
    function: Function | None
    """A library's function. If it is None, the fields below describe a kernel."""
    source: str = ""
    group_size: int = 1
    codes: str = ""
    scalars: tuple[np.dtype[Any] | None, ...] = ()


class Calls:
    """The kernels and library functions that one job calls, in order.

    Buffers are named by number: first the job's own, of which there are `buffers`, and then its scratch. A call's
    integer arguments may be symbolic sizes; the call gets their values for each launch.
    """

    def __init__(self, buffers: int) -> None:
        self._buffers = buffers
        self._calls: list[_Call] = []
        self._numbers: list[int] = []
        self._scratch: list[int] = []
        self._packed: set[int] = set()
        self._alignment = 1
        self.scalars: tuple[Any, ...] = ()
        """If set, the values of the `Scalar` nodes in its kernels. A routine's launch brings none."""

    def scratch(self, count: int, dtype: np.dtype[Any]) -> int:
        """Return the number of a new buffer of so many elements, which lasts as long as the launch."""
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
        """Call a source. `grid` is the number of groups and their size.

        Its `Args` holds the arguments, whose types `codes` gives in `struct`'s notation, and then the scalars.
        """
        places = self._placed((grid[0], *arguments))
        self._calls.append(_Call(tuple(buffers), places, None, source, int(grid[1]), codes, scalars))

    def library(self, function: Function, buffers: Sequence[int], arguments: Sequence[int | Offset]) -> None:
        """Call `function(buffers, arguments)`, with the buffers themselves and with plain integers."""
        self._calls.append(_Call(tuple(buffers), self._placed(arguments), function))

    def require_alignment(self, operand: int, elements: int) -> None:
        """Ask that an operand's offset be a multiple of this power of two. Only an `aligned` job may."""
        self._packed.add(operand)
        self._alignment = max(self._alignment, elements)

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

    def job(self, device: Compiles) -> CompiledJob:
        calls, sources, count = self._calls, tuple(self.kernels), len(self._numbers)
        every_buffer, own = tuple(range(self._buffers + len(self._scratch))), self.scalars

        def begin() -> None:
            for source in sources:
                device._begin_compiling(source)

        def load() -> Launch:
            if len(sources) > 1:
                begin()
            steps = [_loaded(call, device, count, every_buffer) for call in calls]
            if len(steps) == 1 and not own:
                return steps[0]

            def start(buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any], numbers: Any) -> None:
                for step in steps:
                    step(buffers, offsets, own or scalars, numbers)

            return start

        return CompiledJob(load, self._numbers, self._scratch, begin, tuple(self._packed), self._alignment, sources)


def _loaded(call: _Call, device: Compiles, numbers: int, every_buffer: tuple[int, ...]) -> Launch:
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
def _written(unpacking: str, arguments: str) -> Callable[..., Launch]:
    scope: dict[str, Any] = {}
    exec(_START.format(unpacking, arguments), scope)
    return scope["make"]
