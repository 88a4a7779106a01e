"""Launch the kernels of one turn of a loop again and again, with nothing recorded, planned or allocated.

`garray_run/_steady.py` shows that the program's side of each turn is the same, and this module that the engine's is.
A turn's results often take the places of its inputs, as in `u = step(u)`. Those arrays then *rotate*: each turn's
launches are the last one's, with their buffers passed round.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from garray._offload.twins import Twin, Twins
from garray._plan.lower import Step
from garray._run.interrupts import hold
from garray._run.stages import Run
from garray.backend import Buffer, Launch

Moves = Mapping[Twin, Twin]
"""From the array that a variable held before a turn to the one that it holds after."""

_MOST_LAUNCHES = 1024
_MOST_BYTES = 2**26, 2**30
"""On the host and elsewhere. A replay keeps all of a turn's temporaries at once."""
_LONGEST_PERIOD = 6
_IN_A_GRAPH = 64
"""About how many launches. A graph is made once twice as many have been replayed."""


class _Call(NamedTuple):
    launch: Launch
    buffers: Sequence[Buffer]
    offsets: Sequence[int]
    scalars: Sequence[Any]
    numbers: Sequence[int]


class Recording:
    """The launches from now until `stop`. No work is pending at either end."""

    def __init__(self, twins: Twins) -> None:
        self._twins, self._runner = twins, twins.tape.runner
        self._calls: list[_Call] = []
        self._allocations: set[Any] = set()
        self._inputs: set[int] = set()
        self._outputs: set[int] = set()
        """The buffers, by `id`, that are read before they are written; and those that are written."""
        self._has_routines = self._is_too_large = False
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
            self._has_routines |= step.geometry is None
            nbytes = sum(allocation.nbytes for allocation in self._allocations)
            if len(self._calls) > _MOST_LAUNCHES or nbytes > _MOST_BYTES[not self._twins.is_on_host]:
                self._is_too_large, self._calls, self._allocations = True, [], set()

        return launch if self._is_too_large else noted

    def stop(self) -> None:
        self._runner.wrap_launch = None
        self._twins.keep(None)

    def rotation(self, moves: Moves, earlier: Recording) -> Moves | None:
        """The moves closed into cycles: an array that has died takes the place of one that is new.

        Those in such a cycle are overwritten in their turn, so each must be dead, or too new to be held elsewhere.
        """
        closed, arrived = dict(moves), set(moves.values())
        if len(arrived) < len(moves) or not moves.keys() <= self.state.keys() or self._is_too_large:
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
            and repr(one[2:]) == repr(other[2:])
            and all(id(b) not in state or moved.get(id(a), a) is b for a, b in zip(one.buffers, other.buffers))
            for one, other in zip(earlier._calls, self._calls)
        )

    def replay(self, rotation: Moves) -> Replay | None:
        period = math.lcm(*[_cycle_length(rotation, twin) for twin in rotation])
        if period > _LONGEST_PERIOD:
            return None
        passed = {id(_buffer(old)): _buffer(new) for old, new in rotation.items()}
        phases, calls = [], self._calls
        for _ in range(period):
            calls = [call._replace(buffers=[passed.get(id(one), one) for one in call.buffers]) for call in calls]
            phases.append(calls)
        written = [twin for twin, buffer in self.state.items() if id(buffer) in self._outputs]
        return Replay(self._twins, phases, {*rotation, *written}, self._allocations, self._has_routines)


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
        self, twins: Twins, phases: list[list[_Call]], written: Iterable[Twin], memory: object, has_routines: bool
    ) -> None:
        self.period, self.owed, self.done, self.batch = len(phases), 0, 0, 1
        self._tape, self._phases = twins.tape, phases
        self._held = memory, [twin.owner for twin in written]
        self._graph: Callable[[], None] | None = None
        self._graph_turns = self.period * math.ceil(_IN_A_GRAPH / (self.period * len(phases[0])))
        self._may_capture = not has_routines
        for twin in written:
            twin.note_write()

    def launch(self) -> None:
        """Launch what is owed."""
        self._tape.atomically(self._launch)

    def _launch(self) -> None:
        hold.ctrl_c()
        if self._graph is not None and self.owed >= self.batch:
            self._graph()
            self._count(self.batch)
        while self.owed:
            self._turn(self.done)
            self._count(1)
        self._tape.device.submit()
        if self._may_capture and self.done == 2 * self._graph_turns:
            self._may_capture, self._graph = False, self._tape.device.capture(self._batch)
            self.batch = 1 if self._graph is None else self._graph_turns

    def _batch(self) -> None:
        for number in range(self._graph_turns):
            self._turn(number)

    def _turn(self, number: int) -> None:
        for launch, buffers, offsets, scalars, numbers in self._phases[number % self.period]:
            launch(buffers, offsets, scalars, numbers)

    def _count(self, turns: int) -> None:
        self.owed -= turns
        self.done += turns

    @property
    def launches(self) -> int:
        return self.done * len(self._phases[0])
