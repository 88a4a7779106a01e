"""Where each operation on arrays goes, and the rule that keeps that safe:

    The host's memory is true whenever code that is not rewritten can run.

A thread is *open* while it has left work with the engine. `settle` closes it. This is the hot path, and is compiled.
"""

from __future__ import annotations

import gc
import os
import threading
from typing import Any

from garray_run import _conditions
from garray_run._answers import answer
from garray_run._callees import CHEAP, DRAW, FUSES, INDEXED, NUMPY_ONLY, PRODUCT, Callee, is_jumpable
from garray_run._devices import tiers
from garray_run._ledger import LARGE, cost_of, ledger
from garray_run._measures import VIEW, elements, form_of
from garray_run._native import itemsize_of, rank_of, thread_id
from garray_run._values import FOREIGN, kinds, largest

_QUICK_POWERS = frozenset((-1, 0.5, 1, 2))
_BY_VECTOR = [2, 1], [1, 2]
_UNIFORM = 3.0
"""As `Callee.cost`, for a draw of one word."""
_LONGEST_STAY, _MOST_TWINS = 2**12, 2**8
"""The collector is off while a thread is open. It gets a turn after so many operations, if so many arrays are alive."""
_OUTPUTS = {"out": None, "output": None, "key": None, "copy": True, "overwrite_input": False, "overwrite_x": False}
"""A callee that is given another value for one of these may write to an argument, or call it."""


class Thread:
    def __init__(self) -> None:
        self.number = thread_id()
        self.stack: list[Any] = []
        """What hooks have handed back, to be popped at once."""
        self.rests: dict[object, Any] = {}
        """For a loop that has just left its hooked form, the `Stint` of its other turns."""
        self.stint: Any = None
        """The one whose stretch is about to begin, or has just ended."""
        self.variables: dict[str, Any] = {}
        """The locals that compiled code has just handed back."""
        self.engine: Any = None
        """None unless the thread is open."""
        self.is_busy = False
        """Whether it is inside the engine. A signal's handler that comes then runs its original form."""
        self.is_careful = False
        """Whether each statement has to complete on the host."""
        self.is_main = threading.current_thread() is threading.main_thread()
        self.refusal: str | None = None
        self.knows_refusal = False
        self.was_collecting = False
        self.operations = 0
        self.steady: Any = None
        """The loop that is being watched or replayed, if there is one."""


class _Local(threading.local):
    def __init__(self) -> None:
        self.thread = Thread()


_local = _Local()
_latest = _local.thread
"""That of the thread that asked last, which is quicker to check than `_local` is to read."""
_lock = threading.RLock()
"""Held by the thread that is open."""
observers: list[Any] = []
"""Each is called with the device that an operation went to and None, or with None and why it stayed in NumPy."""
loop_observers: list[Any] = []
"""Each is called with a file, a line, and how the loop or the function there is run. None is the line in hand."""


def current() -> Thread:
    global _latest
    thread = _latest
    if thread.number != thread_id():
        thread = _latest = _local.thread
    return thread


def settle(thread: Thread) -> None:
    """Foreign code is about to run."""
    thread.knows_refusal = False
    if thread.engine is not None and not thread.is_busy:
        try:
            _close(thread)
        except KeyboardInterrupt:  # it waits until the host's memory is true
            _close(thread)
            raise


def unsteady(thread: Thread, why: str | None) -> None:
    """Stop watching or replaying a loop. The thread has one."""
    steady, thread.steady = thread.steady, None
    steady.why_not = why if steady.replay is None else None
    steady.end()


def interrupt(thread: Thread) -> None:
    """As `settle`, and the ledger hears of it."""
    ledger.interrupt()
    settle(thread)


def leave() -> None:
    """An accelerated function has returned."""
    settle(current())


def _open(thread: Thread) -> None:
    thread.is_careful, thread.was_collecting, thread.operations = _conditions.can_be_interrupted(), gc.isenabled(), 0
    _lock.acquire()
    thread.engine = ledger.engine
    if thread.engine is None:  # another thread has stopped it
        _lock.release()
        thread.is_careful = False
    else:
        gc.disable()


def _close(thread: Thread) -> None:
    engine = thread.engine
    if engine is None:
        return
    thread.is_busy = True
    try:
        if thread.steady is not None:
            unsteady(thread, "it runs code that is not rewritten")
        engine.settle()
    finally:
        thread.is_busy = False
    if engine.failure is not None and engine is ledger.engine:
        ledger.stop(engine.failure, True)
    thread.engine, thread.is_careful = None, False
    try:
        _lock.release()
    finally:  # Ctrl-C is raised as a call returns
        if thread.was_collecting:
            gc.enable()


def reveal(thread: Thread, value: Any, writing: bool) -> None:
    """NumPy is about to read the arrays in a plain value, or to write one. The thread is open."""
    thread.is_busy = True
    try:
        is_enough = not thread.is_careful and thread.engine.reveal(value, writing)
    finally:
        thread.is_busy = False
    if not is_enough:
        settle(thread)


def between_turns(thread: Thread) -> None:
    """The thread is open, and a long loop has come round."""
    thread.is_busy = True
    try:
        thread.engine.cut_if_long()
    finally:
        thread.is_busy = False
    if thread.engine.failure is not None:
        settle(thread)


def attempt(thread: Thread, callee: Callee, args: tuple[Any, ...], options: dict[str, Any] | None, kept: bool) -> Any:
    """An `Answer` if the engine takes the operation. Otherwise None, and NumPy may go ahead."""
    most, target = largest(args), args[0] if callee.writes and args else None
    if type(callee.function) is kinds.ufunc:
        target = args[-1] if len(args) > callee.function.nin else options.get("out") if options else None
    if options and most != FOREIGN:
        most = _with_options(most, options, target)
    if most == FOREIGN or (target is not None and type(target) is not kinds.array):
        _observe(None, f"{callee.name} has an argument that is no number or plain array", callee.cost > 0)
        interrupt(thread)
        return None
    size = elements(callee, args, options, most)
    if size < LARGE <= most:  # NumPy is about to touch a few elements of a large array
        ledger.end_chain()
    if size >= LARGE or ledger.forced or thread.engine is not None:
        found = _offered(thread, callee, args, options, target, size, kept)
        if found is not None:
            return found
    if thread.engine is not None:
        reveal(thread, (args, [*options.values()]) if options else args, False)
    if thread.engine is not None and target is not None:
        reveal(thread, target, True)
    return None


def _with_options(most: int, options: dict[str, Any], target: Any) -> int:
    for name, value in options.items():
        size = largest(value)
        if size == FOREIGN or (name in _OUTPUTS and value is not target and value is not _OUTPUTS[name]):
            return FOREIGN
        most = size if size > most else most
    return most


def _offered(
    thread: Thread, callee: Callee, args: tuple[Any, ...], options: Any, target: Any, size: int, kept: bool
) -> Any:
    is_large, nbytes = size >= LARGE, float(size) * _itemsize(args)
    cost = cost_of(_weight(callee, args), size, nbytes)
    where = callee.engine
    if callee.measure == DRAW and is_large:
        if ledger.draws_on_device:
            where = FUSES
        elif is_jumpable(callee, args, options):
            where, cost = FUSES, cost_of(_UNIFORM, size, nbytes)
    if thread.engine is None and not thread.knows_refusal and kinds.array is not None:
        thread.refusal, thread.knows_refusal = _conditions.refusal(ledger.forced), True
    if thread.refusal is not None or thread.is_busy:
        return _observe(None, thread.refusal, is_large)
    if is_large:
        ledger.credit(where, size, nbytes, cost)
        if callee.measure == INDEXED and target is not None:  # a write to part of an array is a launch of its own
            ledger.add_launch()
    if where == NUMPY_ONLY or not size:
        return _observe(None, f"the engine does not do {callee.name} as NumPy does", is_large)
    if ledger.forced and ledger.engine is None:
        ledger.expect(1e18, 2e18, 0)
    if thread.engine is not None and (thread.engine is not ledger.engine or _may_hold_garbage(thread)):
        settle(thread)
    engine = ledger.engine
    if engine is None:
        return _observe(None, tiers.why_not(), is_large)
    if not ledger.forced or (size == 1 and callee.measure == INDEXED):  # to move one element is no work to send
        # A turn is replayed only if the engine does it all, so it then takes what it does no slower.
        follows = thread.steady is not None and (not is_large or _has_one_library(callee, args))
        if where != FUSES and engine.shares_memory and not (follows or _is_fold(thread, callee, args)):
            return _observe(None, f"{callee.name} is no faster on {engine.name}", is_large)
        if not is_large and (thread.engine is None or not engine.is_awaited(args, target)):
            return None
    if thread.engine is None:
        thread.refusal = _conditions.refusal(ledger.forced)
        if thread.refusal is None:
            _open(thread)
        if thread.engine is None:
            return None
    if thread.is_careful and target is not None and not _writes_no_more(thread.engine, callee, args, options, target):
        return _observe(None, "another thread may be writing the rest of the array", is_large)
    return _offload(thread, callee, args, options, target, is_large, cost, kept)


def _has_one_library(callee: Callee, args: tuple[Any, ...]) -> bool:
    """Whether the engine on the host would call what NumPy does: for a transform, or a product of two matrices."""
    name = callee.name.rpartition(".")[2]
    return "fft" in name or (name in ("dot", "matmul") and _ranks(args) == [2, 2])


def _ranks(args: tuple[Any, ...]) -> list[int]:
    return [rank_of(x) for x in args if type(x) is kinds.array]


def _is_fold(thread: Thread, callee: Callee, args: tuple[Any, ...]) -> bool:
    """Whether it is the product of a vector and a matrix that is pending, which then need not be stored."""
    if callee.measure != PRODUCT or thread.engine is None or len(args) != 2:
        return False
    if _ranks(args) not in _BY_VECTOR:
        return False
    twin = thread.engine.twins.find(args[rank_of(args[0]) == 1])
    return twin is not None and twin.is_stale


def _may_hold_garbage(thread: Thread) -> bool:
    """Garbage that holds no array of the engine's takes a thousand times as long to matter."""
    if thread.operations < _LONGEST_STAY or thread.operations % _LONGEST_STAY:
        return False
    return len(thread.engine.twins.by_owner) > _MOST_TWINS or thread.operations > 1000 * _LONGEST_STAY


def _writes_no_more(engine: Any, callee: Callee, args: tuple[Any, ...], options: Any, target: Any) -> bool:
    """Whether the engine would store only the elements that NumPy does. A mask, or a copy that comes back, has more."""
    if callee.measure != INDEXED:
        return not (options and "where" in options) and engine.twins.is_written_alone(target)
    return form_of(target, args[1]) == VIEW and engine.twins.is_written_alone(target[args[1]])


def _offload(
    thread: Thread,
    callee: Callee,
    args: tuple[Any, ...],
    options: Any,
    target: Any,
    is_large: bool,
    cost: float,
    kept: bool,
) -> Any:
    engine = thread.engine
    thread.is_busy = True
    try:
        result = engine.apply(callee, args, options, target, is_large)
    finally:
        thread.is_busy = False
    thread.operations += 1
    if result is NotImplemented:
        if engine.failure is not None:
            settle(thread)
        return _observe(None, engine.failure or engine.objection, is_large)
    _observe(engine.name, None, True)
    if engine is ledger.engine:
        ledger.offloaded(cost)
    if type(result) is engine.unread:
        return answer((engine, result, engine.scalar_kind), _read)
    if engine.failure is not None or (thread.is_careful and (kept or target is not None)):
        settle(thread)
    return answer(result, None)


def _read(unread: tuple[Any, Any, type]) -> Any:
    """A scalar is read only when its `Answer` is used. By then the operands, which the hook held, may be dead."""
    thread, (engine, result, kind) = current(), unread
    thread.is_busy = True
    try:
        value = engine.read(result, kind)
    finally:
        thread.is_busy = False
    if thread.steady is not None:
        thread.steady.note_reading(value)
    if thread.is_careful or engine.failure is not None:
        settle(thread)
    return value


def _weight(callee: Callee, args: tuple[Any, ...]) -> float:
    """NumPy has quick ways with some powers."""
    is_quick = callee.is_power and (type(args[-1]) is int or type(args[-1]) is float) and args[-1] in _QUICK_POWERS
    return CHEAP if is_quick else callee.cost


def _itemsize(args: tuple[Any, ...]) -> int:
    widest = 0
    for x in args:
        if type(x) is kinds.array:
            itemsize = itemsize_of(x)
            widest = itemsize if itemsize > widest else widest
    return widest or 8


def note_loop(path: str | None, line: int, what: str) -> None:
    for observer in loop_observers:
        observer(path, line, what)


def _observe(device: str | None, why: str | None, matters: bool) -> None:
    if matters and observers:
        for observer in observers:
            observer(device, why)


def _after_fork() -> None:
    """The thread that forked was not open, since `fork` is foreign. Another may have been."""
    global _lock
    _lock = threading.RLock()
    current().is_main = True
    for tier in (tiers.cpu, tiers.gpu):
        if tier.engine is not None and not tier.engine.survives_fork:
            if tier is ledger.tier:
                ledger.stop("", True)
            tier.give_up("its driver does not survive a fork", True)
    if tiers.gpu.engine is None:  # a worker must not be the first to claim a GPU that its siblings would all want
        tiers.gpu.give_up("a forked worker starts no driver", True)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
