"""One device, doing NumPy's operations for the accelerator. This is the hot path, and is compiled."""

from __future__ import annotations

import contextvars
import operator
from typing import Any

import numpy as np

from garray._array.array import garray, host_copy, new_array
from garray._array.copies import assign
from garray._array.known import MOST_KNOWN
from garray._offload import counterparts, draws, indices
from garray._offload.outcomes import Outcome, Result, outcome_of
from garray._offload.replay import Recording, Replay
from garray._offload.rescue import evacuated
from garray._offload.twins import DeclinedError, Twin, Twins, arrived, bytes_for, owner_of
from garray._record.tapes import own_tape
from garray._runtime.devices import Device
from garray.backend import CompilationError
from garray_run._callees import BROADCAST, DRAW, INDEXED, SHAPE, Callee
from garray_run._native import base_of

_ndarray, _garray, _dtype = np.ndarray, garray, np.dtype  # C variables, once compiled
_WRITTEN = Outcome((), None, False)
_MOST_OUTCOMES = 4096
_LONG_TAPE = 80
_MOST_SMALL = 64
"""So many small operations in a row follow their operands to a device. After that, the operands come back."""
_LARGEST_MADE = 2**22, 2**26
"""On the host and elsewhere. The system gives a larger array its zeros only where it is used."""


class Engine:
    """Used by one thread at a time."""

    def __init__(self, device: Device, is_single: bool) -> None:
        self._run, self._apply = contextvars.Context().run, self._applied
        self.tape = self._run(own_tape, device, 32 if is_single else 64)
        self.twins = Twins(self.tape, is_single)
        self.tape.before_running = self.twins.before_running
        self.name, self.survives_fork = str(device), device.info.survives_fork
        self.shares_memory = self.twins.is_on_host
        self.unread = garray
        """The type of a result that is a scalar, and has to be `read`."""
        self.failure: str | None = None
        """Why the device is of no more use."""
        self.objection = ""
        """Why the last operation that was declined was."""
        self._backlog = self.tape.backlog
        self._is_single = is_single
        self._outcomes: dict[tuple[Any, ...], Any] = {}
        self.scalar_kind: Any = None
        """The type that NumPy gives the scalar that `apply` has just returned."""
        self._small = self._waits = 0
        self._compilations = self.tape.device.compilations
        self.replay: Replay | None = None
        self._recording: Recording | None = None
        self._exposures = self._exposures_before = self.replayed_turns = self._replayed_launches = 0
        """How often NumPy has been shown what the engine wrote, or has been about to write."""

    # Operations

    def apply(self, callee: Callee, args: tuple[Any, ...], options: Any, target: Any, is_large: bool) -> Any:
        """NumPy's result, or `NotImplemented` if NumPy must do the work after all."""
        self._small = 0 if is_large else self._small + 1
        if self.replay is not None:
            self.end_replay()
        try:
            self.twins.tidy()
            result = self._run(self._apply, callee, args, options, target)
        except Exception as error:  # NumPy raises it too, if it is the program's fault
            self.objection, result = str(error), NotImplemented
            if isinstance(error, MemoryError | CompilationError):
                self._backlog.failure = error.with_traceback(None)
        if self._backlog.failure is not None:
            self._rescue(result)
        return result

    def _applied(self, callee: Callee, args: tuple[Any, ...], options: Any, target: Any) -> Any:
        if callee.ours is None:
            callee.ours = counterparts.of(callee)
        measure = callee.measure
        if measure == DRAW:
            result, wanted, advance = draws.drawn(callee, args, options or {}, self.twins, self._is_single)
            result = self._kept(self._conformed(result, wanted, []), wanted)
            if advance is not None:
                advance()
            return result
        if measure == INDEXED:
            args = (args[0], indices.checked(self, *args), *args[2:])
        elif measure == SHAPE and np.prod(args[0], dtype=float) > _LARGEST_MADE[not self.shares_memory]:
            raise DeclinedError("the array is too large to fill")
        key: list[Any] = [callee]
        by_value = measure != INDEXED and (measure != BROADCAST or callee.is_power)
        operands = self._operands(args, key, by_value, target)
        named = None
        if options:
            key += options
            named = dict(zip(options, self._operands(tuple(options.values()), key, by_value, target)))
        if callee.has_weights and len(args) > 1 and _is_small(args[1]) and not self.twins.find(args[1]).is_stale:  # type: ignore[union-attr]
            operands[1] = args[1]  # SciPy's functions want them on the host
        outcome = _WRITTEN if callee.function is _setitem else self._outcome(tuple(key), callee, args, options, target)
        if target is not None:
            self._write(callee.ours, operands, named, target)
            return target if outcome.returns_target else None
        result = callee.ours(*operands, **named) if named else callee.ours(*operands)
        if outcome.sequence is None:
            return self._kept(self._conformed(result, outcome.results[0], operands), outcome.results[0])
        parts = zip(result, outcome.results, strict=True)
        return outcome.sequence([self._kept(self._conformed(x, one, operands), one) for x, one in parts])

    def _operands(self, values: Any, key: list[Any], by_value: bool, target: Any) -> list[Any]:
        """The engine's arguments. All that NumPy's outcome can depend on is added to `key`."""
        operands: list[Any] = []
        for x in values:
            kind = type(x)
            if kind is _ndarray:
                operand = self.twins.view(x, x is target)
                key.append(operand._get_layout())
                if self._is_single or (operand._base is None and base_of(x) is not None):  # that is not its own layout
                    key.append((x.dtype, x.strides))
                if x.dtype.isbuiltin != 1:  # as if unpickled, or with metadata: a result may get this very object
                    key.append((id(x.dtype), x.dtype))
                operands.append(operand)
            elif kind is tuple or kind is list:
                key.append(len(x))
                operands.append(kind(self._operands(x, key, by_value, None)))
                key.append(kind)
            elif isinstance(x, _dtype):
                key.append((id(x), x))
                operands.append(counterparts.narrowed(x) if self._is_single else x)
            else:
                key.append(kind)
                if (
                    kind is not float
                    and kind is not slice
                    and (by_value or not (kind is int or isinstance(x, _NUMBERS)))
                ):
                    key.append(None if isinstance(x, _INEXACT) else x)
                operands.append(counterparts.narrowed(x) if self._is_single else x)
        return operands

    def _outcome(
        self, key: tuple[Any, ...], callee: Callee, args: tuple[Any, ...], options: Any, target: Any
    ) -> Outcome:
        outcome: Any = self._outcomes.get(key)
        if outcome is None:
            try:
                counterparts.require_like_numpy(callee, args, options or {})
                outcome = outcome_of(callee, args, options or {}, target)
            except Exception as error:
                outcome = str(error)
            if len(self._outcomes) >= _MOST_OUTCOMES:
                self._outcomes.clear()
            self._outcomes[key] = outcome
        if type(outcome) is str:
            raise DeclinedError(outcome)
        return outcome

    def _write(self, ours: Any, operands: list[Any], named: Any, target: Any) -> None:
        """Once the write is on the tape NumPy must not make it again, whatever fails afterwards."""
        storage = self.twins.find(target).array._storage  # type: ignore[union-attr]
        writes = storage.writes
        try:
            ours(*operands, **named) if named else ours(*operands)
        except Exception as error:
            if storage.writes == writes:
                raise
            self._backlog.failure = error.with_traceback(None)

    def _conformed(self, result: Any, wanted: Result, operands: list[Any]) -> garray:
        """The engine's result in memory of its own, laid out as NumPy's would be."""
        if type(result) is not _garray:
            raise DeclinedError("the engine's result is no array")
        x = result
        layout = x._get_layout()
        if layout is not wanted.met:
            dtype = self.twins.dtypes.get(wanted.dtype)
            if (
                dtype is None
                or len(layout.shape) != len(wanted.order)
                or not (layout.dtype == dtype or self._is_single)
            ):
                raise DeclinedError("the engine's result has another dtype or rank")
            wanted.meet(layout, dtype)
        is_new = x._base is None and x._get_storage().nbytes == layout.nbytes
        for operand in operands:
            is_new = is_new and operand is not x
        if (wanted.fits and is_new) or wanted.kind is not _ndarray:
            return x
        copy = new_array(self.tape, wanted.layout)
        assign(copy, x)
        return copy

    def _kept(self, x: Any, wanted: Result) -> Any:
        """A real array that is to hold the result; or, for a scalar, the result itself."""
        if wanted.kind is not _ndarray:
            self.scalar_kind = wanted.kind
            return x
        layout = wanted.layout
        if not x._is_known and layout.size:
            owner = self.twins.add_result(x, layout, wanted.dtype, wanted.strides)
        else:
            owner = _ndarray(layout.shape, wanted.dtype, None, 0, wanted.strides if layout.size else None)
            owner[...] = host_copy(x)
        return owner if wanted.owns else owner.view()

    # Bringing results back

    def read(self, x: garray, kind: type) -> Any:
        value = self.value_of(x)
        if self._recording is not None:
            self._recording.note_reading(x, kind)
            self._exposures_before += value.itemsize
        return kind(value.item() if kind is int or kind is bool else value[()])

    def value_of(self, x: Any) -> Any:
        """An array of one element, on the host."""
        if x._is_known:
            return host_copy(x)
        value = _empty((), x.dtype)
        self._download(x, x._offset * value.itemsize, value.reshape(1).view(np.uint8))
        return value

    def _download(self, x: Any, start: int, data: Any) -> None:
        """With no `data`, the array is only made."""
        storage = x._storage
        if self.failure is None:
            self._waits += 1
            try:
                return self.tape.realize(storage) if data is None else self.tape.download(storage, start, data)
            except Exception as error:
                self._backlog.failure = error.with_traceback(None)
            self._rescue(x)
        return self._backlog.realize(storage) if data is None else self._backlog.download(storage, start, data)

    def fetch(self, twin: Twin) -> None:
        """Make the host's bytes true."""
        storage = twin.array._storage
        self._exposures += twin.is_stale
        if self.replay is not None and twin.is_stale:
            self.end_replay()
        if twin.is_stale and self.shares_memory and (self.tape.entries or storage.span is None):
            self._download(twin.array, 0, None)
        if twin.is_stale and storage.span is None:
            data = bytes_for(twin)
            self._download(twin.array, 0, data)
            arrived(twin, data)
        twin.is_stale = False

    def reveal(self, value: Any, writing: bool) -> bool:
        """Let NumPy read the arrays in a plain value, or write one. False if only settling can."""
        if type(value) is tuple or type(value) is list:
            for item in value:
                if not self.reveal(item, writing):
                    return False
        elif type(value) is _ndarray:
            twin = self.twins.find(value)
            self._exposures += writing
            if writing and self.replay is not None:
                self.end_replay()
            if twin is None:
                return self.failure is None and owner_of(value) is not None
            if writing and twin.array._storage.span is not None and self._is_pending_on(twin.array._storage):
                self._drain()
            self.fetch(twin)
            if writing:
                self.twins.drop(twin)
        return self.failure is None

    def _is_pending_on(self, storage: Any) -> bool:
        for entry in self.tape.entries:
            if storage in entry.storages:
                return True
        return False

    def is_awaited(self, args: Any, target: Any) -> bool:
        """Whether a small operation had better follow its operands to the device."""
        if (self.shares_memory and self._recording is None) or self._small >= _MOST_SMALL:
            return False
        for x in args:
            if type(x) is _ndarray:
                twin = self.twins.find(x)
                if twin is not None and (twin.is_stale or (x is target and x is not twin.owner)):
                    return True
            elif (type(x) is tuple or type(x) is list) and self.is_awaited(x, None):
                return True
        return False

    def cut_if_long(self) -> None:
        """Between turns few temporaries are alive, and every cut meets the same plan."""
        if len(self.tape.entries) >= _LONG_TAPE:
            self._run_tape(self.tape.cut)

    def _drain(self) -> None:
        if self.replay is not None:
            self.end_replay()
        self._waits += bool(self.tape.entries)
        self._run_tape(self.tape.drain)

    def _run_tape(self, run: Any) -> None:
        if self.failure is None and self.tape.entries:
            try:
                run()
            except Exception as error:
                self._backlog.failure = error.with_traceback(None)
            if self._backlog.failure is not None:
                self._rescue(None)

    def finish(self) -> bool:
        """Do the pending work, and leave its results where they are."""
        self._drain()
        if self.failure is None:
            self.tape.device.synchronize()
        return self.failure is None

    def settle(self) -> None:
        """Make all the host's memory true, and forget every copy of it."""
        self.end_replay()
        self.twins.prune()
        self._drain()
        for twin in [*self.twins.by_owner.values()]:
            if twin.array is not None:
                self.fetch(twin)
        self.twins.drop_all()

    def _rescue(self, result: Any) -> None:
        error = self._backlog.failure
        self.failure = f"{self.name} failed with {type(error).__name__}: {str(error).partition(chr(10))[0]}"
        arrays = [twin.array for twin in self.twins.by_owner.values() if twin.is_stale]
        arrays += [result] if type(result) is _garray else []
        self._backlog = evacuated(self.tape, [x._storage for x in arrays])

    # Steady loops

    def record(self) -> Recording:
        """Run the pending work, and note the launches from now on."""
        self.end_replay()
        self._run_tape(self.tape.drain)
        self._recording, self._exposures_before = (
            Recording(self.twins),
            self._exposures + self.tape.runner.bytes_downloaded,
        )
        return self._recording

    def end_recording(self) -> bool:
        """Run the pending work. False if the program has seen or changed contents, but for scalars, since `record`."""
        is_blind = self._exposures + self.tape.runner.bytes_downloaded == self._exposures_before
        if is_blind:
            self._run_tape(self.tape.drain)
        return is_blind and self.failure is None

    def begin_replay(self, replay: Replay) -> None:
        self.end_replay()
        self.replay = replay

    def end_replay(self) -> None:
        """End a recording too."""
        if self._recording is not None:
            self._recording.stop()
            self._recording = None
        if self.replay is not None:
            self.replay.launch()
            self.replayed_turns += self.replay.done
            self._replayed_launches += self.replay.launches
            self.replay = None

    # Counts

    def traffic(self) -> tuple[int, int, int]:
        """Launches, waits for results, and bytes copied."""
        runner = self.tape.runner
        return runner.launches, self._waits, runner.bytes_uploaded + runner.bytes_downloaded

    def novelties(self) -> tuple[int, int]:
        """The operations in new plans, and new kernels. What the disk's caches hold changes neither."""
        return self.tape.backlog.plans.operations_planned, self.tape.runner.jobs_described

    def summary(self) -> str:
        runner, compilations = self.tape.runner, self.tape.device.compilations - self._compilations
        return (
            f"{self.name}: {runner.launches + self._replayed_launches:,} launches, {compilations:,} compilations, "
            f"{runner.bytes_uploaded:,} bytes copied there and {runner.bytes_downloaded:,} back. "
            f"{self.replayed_turns:,} turns of loops were replayed."
        )


def _is_small(x: Any) -> bool:
    return type(x) is _ndarray and x.base is None and x.size <= MOST_KNOWN


_empty, _setitem = np.empty, operator.setitem
_NUMBERS, _INEXACT = (int, complex, np.number, np.bool), (complex, np.inexact)
