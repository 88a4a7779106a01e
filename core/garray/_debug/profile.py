"""`with ga.profile() as p:` tells where a block's time went, and which of its lines forced work to run."""

from __future__ import annotations

import functools
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from garray._debug.stats import stats
from garray._plan.lower import Step
from garray._record.tape import Tape
from garray._record.tapes import on_start, tapes
from garray._run.stages import Run
from garray._runtime.site import user_line
from garray.backend import Gather, Launch, Routine, Scatter
from garray.backend._device import resized_routine

_active: list[Profile] = []


@dataclass(kw_only=True)
class KernelProfile:
    """All the launches of one fused kernel or library routine."""

    device: str
    kind: str
    """`map`, `reduce`, `scatter`, or the routine's name."""
    operations: tuple[str, ...]
    """The operations that were fused, in program order."""
    source: str = field(repr=False)
    launches: int = 0
    seconds: float = 0
    bandwidth: float = 0
    """Bytes read and written each second in the best launch. The first may include compiling."""


@dataclass(kw_only=True)
class TransferProfile:
    """All the copies in one direction that one line made."""

    direction: str
    line: str
    count: int = 0
    nbytes: int = 0
    seconds: float = 0


@dataclass(kw_only=True)
class Profile:
    """What `profile` measured. It is filled in when the block ends, and prints as a report."""

    kernels: list[KernelProfile] = field(default_factory=list)
    """Slowest first."""
    transfers: list[TransferProfile] = field(default_factory=list)
    forced_reads: dict[str, int] = field(default_factory=dict)
    """For each `file:line` that read a pending result, how many times it did."""
    compilations: int = 0
    seconds: float = 0

    @property
    def host_seconds(self) -> float:
        """The time outside kernels and transfers: your Python, and garray's recording, planning and compiling."""
        return self.seconds - sum(k.seconds for k in self.kernels) - sum(t.seconds for t in self.transfers)

    def __str__(self) -> str:
        kernels = [
            (n, k.device, k.kind, k.launches, _ms(k.seconds), f"{k.bandwidth / 1e9:,.1f}", _listing(k.operations))
            for n, k in enumerate(self.kernels)
        ]
        transfers = [(t.direction, t.count, f"{t.nbytes:,}", _ms(t.seconds), t.line) for t in self.transfers]
        sections = (
            _table(("kernel", "device", "kind", "launches", "ms", "GB/s", "operations fused"), kernels),
            _table(("transfer", "count", "bytes", "ms", "line"), transfers),
            _table(("forced reads", "line"), [(count, line) for line, count in self.forced_reads.items()]),
            f"{_ms(self.seconds)} ms in all: {_ms(sum(k.seconds for k in self.kernels))} in kernels, "
            f"{_ms(sum(t.seconds for t in self.transfers))} in transfers, {_ms(self.host_seconds)} on the host. "
            f"Compilations: {self.compilations:,}.",
        )
        return "\n\n".join(filter(None, sections))


@contextmanager
def profile(*, quiet: bool = False) -> Iterator[Profile]:
    """Measure the block's work, on every device and thread, and print a report unless `quiet`.

    Each launch is waited for so that it can be timed, which makes the block slower than it otherwise is.
    """
    if _active:
        raise RuntimeError("A profile is already running, and they cannot be nested.")
    result, recorder = Profile(), _Recorder()
    _active.append(result)
    try:
        _finish_work()
        compilations, start = stats().compilations, time.perf_counter()
        on_start.append(recorder.attach)
        try:
            for tape in tapes():
                recorder.attach(tape)
            yield result
            _finish_work()
        finally:
            on_start.remove(recorder.attach)
            for tape in tapes():
                with tape.lock:
                    tape.runner.wrap_launch = tape.runner.wrap_transfer = tape.backlog.on_forced_read = None
            result.seconds, result.compilations = time.perf_counter() - start, stats().compilations - compilations
            result.kernels = sorted(recorder.kernels.values(), key=lambda kernel: -kernel.seconds)
            result.transfers = list(recorder.transfers.values())
            result.forced_reads = dict(recorder.forced_reads.most_common())
    finally:
        _active.clear()
    if not quiet:
        print(result)


def _finish_work() -> None:
    """Not `synchronize`, which would store a named broadcast that the program never stores."""
    for tape in tapes():
        with tape.lock:
            tape.cut()
            tape.device.synchronize()


class _Recorder:
    def __init__(self) -> None:
        self.kernels: dict[object, KernelProfile] = {}
        self.transfers: dict[object, TransferProfile] = {}
        self.forced_reads: Counter[str] = Counter()

    def attach(self, tape: Tape) -> None:
        with tape.lock:
            tape.runner.wrap_launch = functools.partial(self._wrap_launch, tape)
            tape.runner.wrap_transfer = self._wrap_transfer
            tape.backlog.on_forced_read = lambda: self.forced_reads.update([user_line()])

    def _wrap_launch(self, tape: Tape, run: Run, step: Step, launch: Launch) -> Launch:
        def timed(*arguments: Any) -> None:
            start = time.perf_counter()
            launch(*arguments)
            tape.device.synchronize()
            seconds = time.perf_counter() - start
            key = tape, resized_routine(step.op, _rank) if isinstance(step.op, Routine) else step.op
            row = self.kernels.get(key)
            if row is None:
                row = self.kernels[key] = _describe(tape, run, step)
            row.launches += 1
            row.seconds += seconds
            row.bandwidth = max(row.bandwidth, _traffic(run, step) / seconds)

        return timed

    def _wrap_transfer(self, direction: str, copy: Callable[..., None]) -> Callable[..., None]:
        def timed(*arguments: Any) -> None:
            start = time.perf_counter()
            copy(*arguments)
            seconds, line = time.perf_counter() - start, user_line()
            row = self.transfers.setdefault((direction, line), TransferProfile(direction=direction, line=line))
            row.count += 1
            row.nbytes += arguments[-1].nbytes
            row.seconds += seconds

        return timed


def _rank(sizes: Sequence[int]) -> tuple[int, ...]:
    """A routine has one row for all its sizes, as a kernel does."""
    return (0,) * len(sizes)


def _describe(tape: Tape, run: Run, step: Step) -> KernelProfile:
    if isinstance(step.op, Routine):
        kind, source = step.op.name, tape.device.routine_source(step.op)
    else:
        assert step.geometry
        kind, source = step.op.kind, tape.device.source(step.op, step.geometry)
    operations = tuple(run.entries[number].operation.pattern.blank.name for number in step.instructions)
    return KernelProfile(device=tape.name, kind=kind, operations=operations, source=source)


def _traffic(run: Run, step: Step) -> int:
    """The bytes that a step must read and write, counting once an element that it meets many times."""
    if isinstance(step.op, Routine):
        return sum(math.prod(t.shape) * t.dtype.itemsize for t in (*step.op.outputs, *step.op.inputs))
    kernel, space = step.op, step.geometry
    assert space
    indexed = {part.operand for part in (*kernel.nodes, *kernel.effects) if isinstance(part, Gather | Scatter)}
    walked: Counter[int] = Counter()
    for number, (operand, strides) in enumerate(zip(kernel.operands, space.strides)):
        if operand.buffer is not None:
            elements = math.prod(size for size, stride in zip(space.shape, strides) if stride or number in indexed)
            walked[step.storages[operand.buffer]] += elements * operand.dtype.itemsize
    return sum(
        min(nbytes, run.storages[storage].nbytes) * ((storage in step.reads) + (storage in step.writes))
        for storage, nbytes in walked.items()
    )


def _ms(seconds: float) -> str:
    return f"{seconds * 1e3:,.3f}"


def _listing(operations: Sequence[str], most: int = 5) -> str:
    counts = Counter(operations)
    names = [f"{name} x{count}" if count > 1 else name for name, count in counts.most_common(most)]
    return f"{len(operations)}: {', '.join(names)}{', ...' * (len(counts) > most)}"


def _table(titles: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Every column but the last is aligned on the right. With no rows there is no table."""
    lines = [[str(cell) for cell in row] for row in (titles, *rows)] if rows else []
    widths = [max(map(len, column)) for column in zip(*lines)]
    return "\n".join("  ".join([*map(str.rjust, line[:-1], widths), line[-1]]) for line in lines)
