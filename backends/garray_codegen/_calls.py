"""A job as a list of calls: which code, on what grid, with which of the job's buffers, offsets and numbers."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from itertools import accumulate
from operator import itemgetter
from typing import Any, NamedTuple, Protocol

import numpy as np

from garray.backend import Buffer, Job, Start

GridLauncher = Callable[[int, Sequence[Buffer], bytes], None]
"""`launcher(groups, buffers, args)` queues one run of a loaded kernel, as `Launcher` does, in any number of groups."""
Function = Callable[[Sequence[Buffer], Sequence[int]], None]

_CODES = dict(zip(("b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"), "?bhiqBHIQefd"))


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
        calls, sources, count, operands = self._calls, list(self.kernels), len(self._numbers), self._operands
        every_buffer, own = tuple(range(self._buffers + len(self._scratch))), self.scalars
        # A call is given only its own numbers, or a job of a thousand calls would copy them all a thousand times.
        ends = [*accumulate(sum(not isinstance(place, Offset) for place in call.arguments) for call in calls)]
        shares = [slice(first - count, end - count or None) for first, end in zip([0, *ends], ends)]

        def begin() -> None:
            for source in sources:
                device._begin_compiling(source)

        def load() -> Start:
            if len(sources) > 1:
                begin()
            steps = [_loaded(call, device, end, operands, every_buffer) for call, end in zip(calls, ends)]
            if len(steps) == 1 and not own:
                return steps[0]

            def start(buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any], numbers: Any) -> None:
                for step, share in zip(steps, shares):
                    step(buffers, offsets, own or scalars, numbers[share])

            return start

        return Job(load, self._numbers, self._scratch, begin, tuple(self.packed), self.alignment)


def _picker(places: Sequence[int]) -> Callable[[Sequence[Any]], Sequence[Any]]:
    if len(places) > 1:
        return itemgetter(*places)
    return itemgetter(slice(places[0], places[0] + 1 or None) if places else slice(0))


def _loaded(call: _Call, device: Compiles, numbers: int, operands: int, every_buffer: tuple[int, ...]) -> Start:
    """This is on the path of every launch, so it trades elegance for microseconds."""
    places = [place.operand if isinstance(place, Offset) else place - numbers for place in call.arguments]
    pick_buffers, function = _picker(call.buffers), call.function
    if function is not None:
        pick = _picker(places)
        return lambda buffers, offsets, scalars, numbers: function(pick_buffers(buffers), pick([*offsets, *numbers]))

    used = {number: dtype for number, dtype in enumerate(call.scalars) if dtype is not None}
    in_parts, codes = any(dtype.kind == "c" for dtype in used.values()), call.codes
    for number, dtype in used.items():
        codes += 2 * dtype.char.lower() if dtype.kind == "c" else _CODES[dtype.str[1:]]
        first = operands + number * (1 + in_parts)
        places += (first, first + 1) if dtype.kind == "c" else (first,)
    layout = struct.Struct(f"{codes}0q")
    run = device._launcher_for(call.source, call.group_size, len(call.buffers), layout.size)
    groups, pick, pack, all_buffers = places[0], _picker(places[1:]), layout.pack, call.buffers == every_buffer

    def start(
        buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any], numbers: Sequence[int]
    ) -> None:
        if in_parts:
            scalars = [part for scalar in scalars for part in (scalar.real, scalar.imag)]
        args = pack(*pick([*offsets, *scalars, *numbers]))
        run(numbers[groups], buffers if all_buffers else pick_buffers(buffers), args)

    return start
