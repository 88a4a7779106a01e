"""Launch the kernels of one turn of a loop again and again, with nothing recorded, planned or allocated.

`garray_run/_steady.py` shows that the program's side of each turn is the same, and this module that the engine's is.
A turn's results often take the places of its inputs, as in `u = step(u)`. Those arrays then *rotate*: each turn's
launches are the last one's, with their buffers passed round.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from garray._offload.twins import Twin, Twins
from garray._plan.lower import Step
from garray._record.tape import Tape
from garray._run.interrupts import hold
from garray._run.stages import Run
from garray.backend import Buffer, Kernel, Launch, Routine

Moves = Mapping[Twin, Twin]
"""From the array that a variable held before a turn to the one that it holds after."""

_MOST_LAUNCHES = 1024
_MOST_BYTES = 2**26, 2**30
"""On the host and elsewhere. A replay keeps all of a turn's temporaries at once."""
_LONGEST_PERIOD = 6
_IN_A_GRAPH, _FEWEST_BEFORE_A_GRAPH = 64, 16
"""In launches, and in turns."""


class _Call(NamedTuple):
    launch: Launch
    buffers: Sequence[Buffer]
    offsets: Sequence[int]
    scalars: Sequence[Any]
    numbers: Sequence[int]


class _Reading(NamedTuple):
    """A scalar that the program has read."""

    buffer: Buffer
    start: int
    dtype: Any
    kind: type


class Recording:
    """The launches from now until `stop`. No work is pending at either end."""

    def __init__(self, twins: Twins) -> None:
        self._twins, self._runner = twins, twins.tape.runner
        self._calls: list[_Call] = []
        self._allocations: set[Any] = set()
        self._inputs: set[int] = set()
        self._outputs: set[int] = set()
        """The buffers, by `id`, that are read before they are written; and those that are written."""
        self._operands: list[list[int]] = []
        """For each call, the `id` of each operand's buffer."""
        self._readings: list[_Reading] = []
        self._routines: set[str] = set()
        self._is_spoiled = False
        twins.prune()
        self.state = {twin: twin.array._storage.buffer for twin in twins.by_owner.values() if twin.is_stale}
        """The arrays that the engine has written before."""
        twins.keep(self.state)
        self._runner.wrap_launch = self._wrapped

    def _wrapped(self, run: Run, step: Step, launch: Launch) -> Launch:
        def noted(buffers: Sequence[Buffer], offsets: Sequence[int], *others: Any) -> None:
            launch(buffers, offsets, *others)
            flags = dict(step.checks)  # each launch has its own slots, but these indices are known to be in range
            offsets = [0 if operand in flags else offset for operand, offset in enumerate(offsets)]
            self._calls.append(_Call(launch, buffers, offsets, *others))
            self._allocations.update({run.storages[number].allocation for number in step.storages} - {None})
            own = dict(zip(step.storages, map(id, buffers)))
            self._inputs |= {own[number] for number in step.reads if run.storages[number].has_contents} - self._outputs
            self._outputs |= {own[number] for number in step.writes}
            places = [operand.buffer for operand in step.op.operands] if isinstance(step.op, Kernel) else count()
            self._operands.append([0 if k is None else id(buffers[k]) for k, _ in zip(places, offsets)])
            self._routines.update([step.op.name] if isinstance(step.op, Routine) else [])
            self._is_spoiled |= any(id(one.buffer) == own[number] for one in self._readings for number in step.writes)
            nbytes = sum(allocation.nbytes for allocation in self._allocations)
            if len(self._calls) > _MOST_LAUNCHES or nbytes > _MOST_BYTES[not self._twins.is_on_host]:
                self._is_spoiled, self._calls, self._allocations = True, [], set()

        return launch if self._is_spoiled else noted

    def note_reading(self, x: Any, kind: type) -> None:
        self._readings.append(_Reading(x._storage.buffer, x._offset * x.itemsize, x.dtype, kind))
        self._is_spoiled |= x._is_known

    def stop(self) -> None:
        self._runner.wrap_launch = None
        self._twins.keep(None)

    def rotation(self, moves: Moves, earlier: Recording) -> Moves | None:
        """The moves closed into cycles: an array that has died takes the place of one that is new.

        Those in such a cycle are overwritten in their turn, so each must be dead, or too new to be held elsewhere.
        """
        closed, arrived = dict(moves), set(moves.values())
        if len(arrived) < len(moves) or not moves.keys() <= self.state.keys() or self._is_spoiled:
            return None
        for first in moves.keys() - arrived:
            chain = [moves[first]]
            while chain[-1] in moves:
                chain.append(moves[chain[-1]])
            is_new = chain[-1] not in self.state and all(earlier.state.get(one) is not _buffer(one) for one in chain)
            if first.is_held() or not is_new:
                return None
            closed[chain[-1]] = first
        stayed = all(twin.array is not None and _buffer(twin) is buffer for twin, buffer in self.state.items())
        # What a turn reads and then overwrites must be the loop's own state, and not an upload that it would repeat.
        is_closed = self._inputs & self._outputs <= set(map(id, self.state.values()))
        return closed if stayed and is_closed and all(map(_are_alike, closed, closed.values())) else None

    def follows(self, earlier: Recording, moves: Moves) -> bool:
        """Whether this turn did what the earlier one did, on the arrays to which that one's variables moved."""
        moved = {id(earlier.state.get(old)): self.state.get(new) for old, new in moves.items()}
        state = set(map(id, self.state.values()))
        return len(self._calls) == len(earlier._calls) > 0 and all(
            one.launch is other.launch
            and repr(one[3:]) == repr(other[3:])
            and all(id(b) not in state or moved.get(id(a), a) is b for a, b in zip(one.buffers, other.buffers))
            for one, other in zip(earlier._calls, self._calls)
        )

    def _steps(self, earlier: Recording, walked: Iterable[Twin]) -> list[list[int]] | None:
        """How far each operand moves in a turn. Only those in `walked` may, and then all of one array's alike."""
        steps = [[*map(operator.sub, now.offsets, then.offsets)] for then, now in zip(earlier._calls, self._calls)]
        by_buffer = {pair for buffers, moved in zip(self._operands, steps) for pair in zip(buffers, moved)}
        moving = [buffer for buffer, step in by_buffer if step]
        may_move = {id(self.state[twin]) for twin in walked if twin in self.state}
        is_regular = may_move.issuperset(moving) and len(by_buffer) == len(dict(by_buffer))
        return steps if is_regular and self.state.keys() >= {*walked} else None

    def replay(self, rotation: Moves, earlier: Recording, walked: Iterable[Twin]) -> Replay | None:
        """`walked` are the arrays that are indexed by the loop's variable, as in `u[n + 1] = f(u[n])`."""
        period, steps = math.lcm(*[_cycle_length(rotation, twin) for twin in rotation]), self._steps(earlier, walked)
        if period > _LONGEST_PERIOD or steps is None:
            return None
        passed = {id(_buffer(old)): _buffer(new) for old, new in rotation.items()}
        phases, calls = [], self._calls
        for _ in range(period):
            calls = [call._replace(buffers=[passed.get(id(one), one) for one in call.buffers]) for call in calls]
            phases.append(calls)
        written = [twin for twin, buffer in self.state.items() if id(buffer) in self._outputs]
        for twin in (*rotation, *written):
            twin.note_write()
        held = self._allocations, [twin.owner for twin in rotation]
        steps = steps if any(map(any, steps)) else None
        return Replay(self._twins.tape, phases, steps, self._readings, self._routines, held)


def _buffer(twin: Twin) -> Buffer:
    return twin.array._storage.buffer


def _are_alike(one: Twin, other: Twin) -> bool:
    a, b = one.owner, other.owner
    return (a.shape, a.strides, a.dtype, a.flags.writeable) == (b.shape, b.strides, b.dtype, b.flags.writeable)


def _cycle_length(rotation: Moves, first: Twin) -> int:
    length, twin = 1, rotation[first]
    while twin is not first:
        length, twin = length + 1, rotation[twin]
    return length


class Replay:
    """Whoever skips a turn adds one to `owed`. The engine calls `launch` before it does anything else."""

    def __init__(
        self,
        tape: Tape,
        phases: list[list[_Call]],
        steps: list[list[int]] | None,
        readings: list[_Reading],
        routines: set[str],
        held: object,
    ) -> None:
        self.period, self.owed, self.done, self.batch = len(phases), 0, 0, 1
        self._tape, self._phases, self._steps, self._routines, self._held = tape, phases, steps, routines, held
        self._readings = [(one, np.empty(1, one.dtype)) for one in readings]
        self._turns_in_a_graph = 1 if readings else self.period * math.ceil(_IN_A_GRAPH / self.period / len(phases[0]))
        self._graphs: list[Callable[[], None] | None] = [None] * self.period
        """By the phase at which each starts."""

    def launch(self) -> None:
        """Launch what is owed."""
        self._tape.atomically(self._launch)

    def read(self) -> list[Any]:
        """Launch what is owed, and return the scalars that the last turn reads."""
        self.launch()
        for reading, value in self._readings:
            self._tape.device.download(reading.buffer, reading.start, value.view(np.uint8))
        return [one.kind(value.item() if one.kind in (int, bool) else value[0]) for one, value in self._readings]

    def _launch(self) -> None:
        hold.ctrl_c()
        graph = self._graphs[self.done % self.period]
        if graph is not None and self.owed >= self.batch:
            graph()
            self._count(self.batch)
        while self.owed:
            self._turns(self.done, 1)
            self._count(1)
            if self._steps is None and self.done == max(2 * self._turns_in_a_graph, _FEWEST_BEFORE_A_GRAPH):
                self._capture()
        self._tape.device.submit()

    def _capture(self) -> None:
        for first in range(self.done, self.done + (self.period if self._turns_in_a_graph == 1 else 1)):
            launches = functools.partial(self._turns, first, self._turns_in_a_graph)
            graph = self._graphs[first % self.period] = self._tape.device.capture(launches, self._routines)
            self.batch = 1 if graph is None else self._turns_in_a_graph

    def _turns(self, first: int, turns: int) -> None:
        for number in range(first, first + turns):
            calls = self._phases[number % self.period]
            if self._steps is None:
                for launch, buffers, offsets, scalars, numbers in calls:
                    launch(buffers, offsets, scalars, numbers)
                continue
            for (launch, buffers, offsets, scalars, numbers), steps in zip(calls, self._steps):
                launch(buffers, [at + (number + 1) * step for at, step in zip(offsets, steps)], scalars, numbers)

    def _count(self, turns: int) -> None:
        self.owed -= turns
        self.done += turns

    @property
    def launches(self) -> int:
        return self.done * len(self._phases[0])
