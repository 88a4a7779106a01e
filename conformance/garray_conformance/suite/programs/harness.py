"""Hold a random program to one result under NumPy, fused and unfused, and shrink it if that fails."""

from __future__ import annotations

import contextlib
import dataclasses
import random
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

import garray as ga
from garray._plan.lower import Step
from garray._record import cuts, tape as tapes
from garray._record.tapes import tape_of
from garray._run import recovery
from garray.backend import DTYPES, Check, Effect, Gather, Geometry, Kernel, Launch, Load, Search, Store
from garray_conformance.suite.programs.exact import Oracle, data
from garray_conformance.suite.programs.generator import generate
from garray_conformance.suite.programs.intruders import KINDS, breaking_in

__all__ = ["check", "conditions", "data", "program_for", "run"]

_NAMES = {dtype: dtype.name for dtype in DTYPES}
_TIGHT = {
    "nodes": (1, 3, 8, 20),
    "operands": (2, 3, 6),
    "argument_bytes": (200, 300, 500),
    "row_length": (0, 1, 4),
    "broadcast": (1, 1, 16),
    "recompute": (0, 30),
    "tape_bound": (1, 2, 5),
}


def program_for(seed: int) -> tuple[list[str], dict[str, int]]:
    """A seed's lines, over the current device's dtypes, and the tight bounds to run them under."""
    rng = random.Random(f"bounds {seed}")
    bounds = {name: rng.choice(values) for name, values in _TIGHT.items() if rng.random() < 0.2}
    if rng.random() < 0.4:
        bounds["broadcast"] = 1
    if rng.random() < 0.5:
        bounds["renewal"] = 1
    if rng.random() < 0.3:
        bounds["costly"] = 0
    if rng.random() < 0.5:
        bounds["earned"] = rng.choice((0, 20_000))
    if rng.random() < 0.15:
        bounds["allowance"] = 0
    if rng.random() < 0.5:
        bounds["fewest"] = 1
    return generate(seed, [name for dtype, name in _NAMES.items() if dtype in ga.device().info.dtypes]), bounds


@contextlib.contextmanager
def conditions(
    fusion: bool = True,
    tape_bound: int | None = None,
    earned: int | None = None,
    fewest: int | None = None,
    pinned_bytes: int | None = None,
    launch_cost: int | None = None,
    **limits: int,
) -> Iterator[None]:
    """Run on the current device with bounds tighter than its own, so that small programs reach them.

    `earned` is the work after which the backend `cpu` compiles a kernel. From `fewest` elements, a product by a
    vector is a fold, and a GPU loads vectors. `pinned_bytes` bounds the memory that only pending operations hold, and a
    lower `launch_cost` has selections by a mask packed sooner.
    """
    tape = tape_of(None)
    usual = tape.backlog.plans.limits
    with contextlib.ExitStack() as stack:
        if limits:
            stack.callback(tape.backlog.plans.set_limits, usual)
            tighter: dict[str, Any] = {name: min(value, getattr(usual, name)) for name, value in limits.items()}
            tape.backlog.plans.set_limits(dataclasses.replace(usual, **tighter))
        if earned is not None and (tiering := sys.modules.get("garray_cpu._tiering")) and tape.name == "cpu":
            stack.enter_context(mock.patch.object(tiering, "THRESHOLD", earned))
            stack.callback(forget_jobs, tape)
            forget_jobs(tape)
        if fewest:
            info = dataclasses.replace(tape.device.info, folded_products=fewest)
            stack.enter_context(mock.patch.object(tape.device, "info", info))
        if fewest and hasattr(tape.device, "dialect"):
            stack.enter_context(mock.patch("garray_codegen._work_shape.SMALL", fewest))
            stack.callback(forget_jobs, tape)
            forget_jobs(tape)
        if launch_cost:
            info = dataclasses.replace(tape.device.info, launch_cost=launch_cost)
            stack.enter_context(mock.patch.object(tape.device, "info", info))
        if pinned_bytes:
            stack.enter_context(mock.patch.object(cuts, "MAX_PINNED_BYTES", pinned_bytes))
        if tape_bound:
            stack.enter_context(mock.patch.object(cuts, "SOFT_BOUND", tape_bound))
            tape.drain()  # which starts the count again
        if not fusion:
            tape.watch(tapes.run_at_once)
            stack.callback(tape.unwatch, tapes.run_at_once)
        yield


def run(
    lines: Sequence[str], on_step: Callable[[Step], None] | None = None, intruder: tuple[str, int] | None = None
) -> list[np.ndarray[Any, Any]]:
    """What the lines read under garray. `intruder` is the kind of code that breaks in, and a seed."""
    reads = []

    def observed(_: object, step: Step, launch: Launch) -> Launch:
        def checked(buffers: Any, offsets: Sequence[int], *others: Any) -> None:
            _require_contract(step, offsets)
            launch(buffers, offsets, *others)

        if on_step:
            on_step(step)
        return checked

    names = {"xp": ga, "data": data, "read": lambda x: reads.append(ga.asnumpy(x)), "flush": ga.flush}
    with without_recovery(), watching(observed):
        try:
            with breaking_in(*intruder, names) if intruder else contextlib.nullcontext():
                exec("\n".join(lines), names)
        finally:
            names.clear()
    return reads


@contextlib.contextmanager
def watching(wrap: Callable[[Any, Step, Launch], Launch]) -> Iterator[None]:
    """Pass each launch on the current device through `wrap(run, step, start)`."""
    runner = tape_of(None).runner
    usual, runner.wrap_launch = runner.wrap_launch, wrap
    try:
        yield
    finally:
        runner.wrap_launch = usual


def forget_jobs(tape: tapes.Tape) -> None:
    """Have every step planned, described and loaded again."""
    tape.backlog.plans.set_limits(tape.backlog.plans.limits)
    tape.runner.jobs.clear()


@contextlib.contextmanager
def planted(owner: object, name: str, faulty: object) -> Iterator[None]:
    """Replace a part of the engine. No plan or job from before is used, and none is kept, in memory or on disk."""
    tape = tape_of(None)
    forget_jobs(tape)
    unshelved = mock.patch.object(tape.backlog.plans.shelf, "remembered", lambda patterns, facts, make: make())
    try:
        with unshelved, mock.patch.object(owner, name, faulty):
            yield
    finally:
        forget_jobs(tape)


def without_recovery() -> contextlib.AbstractContextManager[object]:
    """After a failure the tape tries again piece by piece, which would hide a fault in fusing."""
    return mock.patch.object(recovery, "isolate", _raise_again)


def _raise_again(pending: object, goal: object, cause: Exception, give_up: bool) -> None:
    raise cause


def _require_contract(step: Step, offsets: Sequence[int]) -> None:
    """A device that runs indices in order would hide a race, so look for one in the kernel itself."""
    kernel, geometry = step.op, step.geometry
    if not isinstance(kernel, Kernel) or geometry is None:
        return
    buffers = [operand.buffer for operand in kernel.operands]
    anywhere = {buffers[node.operand] for node in kernel.nodes if isinstance(node, Gather | Search)}
    for effect in kernel.effects:
        buffer = buffers[effect.operand]
        if isinstance(effect, Check):
            assert _has_own_flag(kernel, offsets, effect), f"a check meets another operand in\n{kernel}"
        elif buffers.count(buffer) > 1:
            assert tape_of(None).device.info.disjoint_views, f"a written buffer has two operands in\n{kernel}"
            assert _is_apart(kernel, geometry, offsets, effect), f"a store meets another operand in\n{kernel}"
        assert buffer not in anywhere, f"a written buffer is gathered from in\n{kernel}"
        if not isinstance(effect, Check):
            shifts = [
                getattr(node, "shift", 0) for node in kernel.nodes if getattr(node, "operand", -1) == effect.operand
            ]
            assert not any(shifts), f"a written buffer is read at another index in\n{kernel}"
        if isinstance(effect, Store):
            moves = [bool(stride) or n == 1 for n, stride in zip(geometry.shape, geometry.strides[effect.operand])]
            assert all(moves[: geometry.kept]), f"two rows store to one place in\n{kernel}\n{geometry}"
            assert len(set(moves[geometry.kept :])) < 2, f"a store moves along part of a row in\n{kernel}\n{geometry}"


def _has_own_flag(kernel: Kernel, offsets: Sequence[int], check: Check) -> bool:
    """Whether only checks use its buffer, and no other operand has its element."""
    buffer = kernel.operands[check.operand].buffer
    sharing = {number for number, operand in enumerate(kernel.operands) if operand.buffer == buffer}
    parts = [part for part in (*kernel.nodes, *kernel.effects) if getattr(part, "operand", None) in sharing]
    return all(isinstance(part, Check) for part in parts) and len({offsets[n] for n in sharing}) == len(sharing)


def _is_apart(kernel: Kernel, geometry: Geometry, offsets: Sequence[int], effect: Effect) -> bool:
    """Whether it is its buffer's one store, and no other operand meets an element of it."""
    indices = np.indices(geometry.shape).reshape(len(geometry.shape), -1)
    written, *others = (
        offsets[part.operand] + getattr(part, "shift", 0) + np.dot(geometry.strides[part.operand], indices)
        for part in (
            effect,
            *(node for node in kernel.nodes if isinstance(node, Load) and node.operand != effect.operand),
        )
        if kernel.operands[part.operand] == kernel.operands[effect.operand]
    )
    sharing = [operand for operand in kernel.operands if operand.buffer == kernel.operands[effect.operand].buffer]
    plain = isinstance(effect, Store) and len(set(sharing)) == 1
    alone = sum(kernel.operands[other.operand] in sharing for other in kernel.effects) == 1
    return plain and alone and not any(np.isin(written, places).any() for places in others)


def _fault(lines: Sequence[str], options: dict[str, Any], expected: Sequence[Any]) -> str | None:
    try:
        with conditions(**{name: value for name, value in options.items() if name != "intruder"}):
            actual = run(lines, None, options.get("intruder"))
    except Exception as error:
        tape_of(None).withdraw(tape_of(None).entries)  # or they would fail the next program too
        return f"{type(error).__name__}: {error}"
    return difference(actual, expected)


def difference(actual: Sequence[Any], expected: Sequence[Any]) -> str | None:
    """The first read that is not exactly NumPy's, in words."""
    for number, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        if got.dtype != wanted.dtype or not np.array_equal(got, wanted):
            with np.printoptions(threshold=60):
                return f"read {number} gave\n{got!r}\nwhere NumPy gives\n{wanted!r}"
    return None


def _still_fails(lines: Sequence[str], options: dict[str, Any]) -> bool:
    try:
        return _fault(lines, options, Oracle(lines).reads) is not None
    except Exception:  # NumPy refuses what is left
        return False


def _shrink(lines: list[str], options: dict[str, Any]) -> tuple[list[str], dict[str, Any]]:
    while True:
        before = len(lines) + len(options)
        for width in (4, 2, 1):
            for start in reversed(range(len(lines))):
                if _still_fails(fewer := lines[:start] + lines[start + width :], options):
                    lines = fewer
        for name in list(options):
            if _still_fails(lines, others := {key: value for key, value in options.items() if key != name}):
                options = others
        if len(lines) + len(options) == before:
            return lines, options


def check(seed: int, unfused: bool = True, intruded: bool = False) -> None:
    """Raise `AssertionError`, with a short program to run, if the seed's program differs from NumPy."""
    lines, bounds = program_for(seed)
    expected = Oracle(lines).reads
    intrusion = {"intruder": (KINDS[seed % len(KINDS)], seed)} if intruded else {}
    for options in ({**bounds, **intrusion}, {"fusion": False})[: 1 + unfused]:
        if fault := _fault(lines, options, expected):
            # A compiler's message holds the kernel, and each attempt at a shorter program would compile more.
            lines, fewest = (lines, options) if fault.startswith("CompilationError") else _shrink(lines, options)
            arguments = ", ".join(f"{name}={value}" for name, value in fewest.items() if name != "intruder")
            raise AssertionError(
                f"seed {seed} on {ga.device()}{' with an intruder' * ('intruder' in fewest)}: "
                f"{_fault(lines, fewest, Oracle(lines).reads) or fault}\n\n"
                f"import garray as xp\nfrom {__name__} import conditions, data\n"
                f"read, flush = print, xp.flush\nwith conditions({arguments}):\n"
                + textwrap.indent("\n".join(lines), "    ")
            )


class Outcome(NamedTuple):
    """Of one seed, as a worker reports it."""

    device: str
    failure: str | None
    launches: int
    compilations: int


def outcome(checker: Callable[[int], None], seed: int) -> Outcome:
    before, failure = ga.stats(), None
    try:
        checker(seed)
    except AssertionError as error:
        failure = str(error)
    now = ga.stats()
    return Outcome(str(ga.device()), failure, now.launches - before.launches, now.compilations - before.compilations)
