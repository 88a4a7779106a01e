"""Hold a random loop to NumPy's values, to its memory, and to costs that grow no faster than the steps."""

from __future__ import annotations

import math
import random
import textwrap
import tracemalloc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import garray as ga
from garray._plan.lower import Step
from garray._record.tapes import tape_of
from garray.backend import Kernel, Routine
from garray_conformance.suite.programs import harness
from garray_conformance.suite.programs.loops import Loop, generate_loop

FEW, MANY, MOST = 8, 32, 128
_LEEWAY = 1.5
"""From 8 steps to 32, a cost in proportion grows fourfold. One that recomputes its history grows sevenfold or more."""

_TIGHT = {"broadcast": 2**12, "renewal": 2**12, "recompute": 2**12, "fewest": 2**10, "launch_cost": 2**8}


class Cost(NamedTuple):
    """Of a program on the current device."""

    peak: int
    """Bytes, by the device's accounts."""
    work: int
    """Elements times operations, over all launches."""
    code: int
    """Operations, over all the different kernels."""
    compilations: int


def cost_of(program: Callable[[], object]) -> Cost:
    """What a call costs. Work that it leaves pending is not counted, and earlier work that it runs is."""
    memory, steps = tape_of(None).memory, list[Step]()
    highest, before, compilations = memory.peak, memory.in_use, ga.stats().compilations
    memory.peak = before
    try:
        with harness.watching(lambda _, step, start: steps.append(step) or start):  # type: ignore[func-returns-value]
            program()
        peak = memory.peak - before
    finally:
        memory.peak = max(highest, memory.peak)
    kernels = {step.op for step in steps if isinstance(step.op, Kernel)}
    code = sum(len(kernel.nodes) for kernel in kernels)
    return Cost(peak, sum(map(_work, steps)), code, ga.stats().compilations - compilations)


def _work(step: Step) -> int:
    if isinstance(step.op, Routine):
        return sum(math.prod(tensor.shape) for tensor in (*step.op.inputs, *step.op.outputs))
    assert step.geometry is not None
    return math.prod(step.geometry.shape) * len(step.op.nodes)


def peak_under_numpy(program: Callable[[], object]) -> int:
    """The most bytes that a call holds at once."""
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        program()
        return tracemalloc.get_traced_memory()[1] - before
    finally:
        if not was_tracing:
            tracemalloc.stop()


def loop_for(seed: int) -> tuple[Loop, dict[str, int]]:
    """A seed's loop, and bounds that its arrays are large enough to reach."""
    loop, rng = generate_loop(seed, [dtype.name for dtype in ga.device().info.dtypes]), random.Random(f"bounds {seed}")
    nbytes = math.prod(loop.shape) * np.dtype(loop.dtype).itemsize
    bounds = {"live_bytes": rng.choice((1, 2, 4)) * nbytes, "pinned_bytes": rng.choice((1, 2, 4)) * nbytes}
    for name, value in _TIGHT.items():
        if rng.random() < 0.6:
            bounds[name] = value
    return loop, bounds


def fault_of(loop: Loop, bounds: dict[str, int]) -> str | None:
    """What is wrong with a loop's values or its costs, if anything."""
    costs = []
    for steps in (FEW, MANY, MOST):
        try:
            difference, cost, numpys = _trial(loop.source(steps), bounds)
        except Exception as error:
            tape_of(None).withdraw(tape_of(None).entries)  # or they would fail the next program too
            return f"{type(error).__name__}: {error}"
        if difference:
            return f"values: in {steps} steps, {difference}"
        if cost.peak > 2 * numpys + bounds["live_bytes"] + bounds["pinned_bytes"]:
            return f"memory: {cost.peak:,} bytes in {steps} steps, where NumPy takes {numpys:,}"
        costs.append(cost)
        # A cost can jump once, where the tape is first cut. One that grows faster than the steps goes on doing so.
        if steps > FEW and (excess := _excess(loop, costs[0], cost, steps)) is None:
            return None
    return excess


def _trial(source: str, bounds: dict[str, int]) -> tuple[str | None, Cost, int]:
    """How the reads differ from NumPy's, what they cost, and NumPy's peak."""
    expected: list[Any] = []
    actual: list[Any] = []
    code = compile(source, "<loop>", "exec")
    names: dict[str, Any]
    names = {"xp": np, "np": np, "read": lambda x: expected.append(np.asarray(x)), "flush": lambda: None}
    numpys = peak_under_numpy(lambda: exec(code, names)) - names["host"].nbytes  # which a device does not hold
    names = {"xp": ga, "np": np, "read": lambda x: actual.append(ga.asnumpy(x)), "flush": ga.flush}
    ga.flush()
    with harness.conditions(**bounds), harness.without_recovery():  # type: ignore[arg-type]
        try:
            cost = cost_of(lambda: exec(code, names))
        finally:
            names.clear()
    return harness.difference(actual, expected), cost, numpys


def _excess(loop: Loop, few: Cost, many: Cost, steps: int) -> str | None:
    statements = sum(part.count("\n") + 1 for part in loop.body)
    # A short run can share more than a long one, so it counts as at least four operations for each statement.
    least = 4 * FEW * statements
    for name, less, more in (
        ("work", max(few.work, least * math.prod(loop.shape)), many.work),
        ("code", max(few.code, least), many.code),
    ):
        if more > _LEEWAY * steps / FEW * less:
            return f"{name}: {getattr(few, name):,} in {FEW} steps, and {more:,} in {steps}"
    # Kernels on disk would spoil a ratio of compilations.
    if many.compilations > steps * statements:
        return f"compilations: {many.compilations} in {steps} steps of {statements} statements"
    return None


def _shrunk(loop: Loop, bounds: dict[str, int], kind: str) -> Loop:
    for part in loop.body:
        fewer: Sequence[str] = [other for other in loop.body if other is not part]
        if fewer and (fault_of(shorter := loop._replace(body=tuple(fewer)), bounds) or "").startswith(kind):
            loop = shorter
    return loop


def check_loop(seed: int) -> None:
    """Raise `AssertionError`, with a short program to run, if the seed's loop is wrong or costs too much."""
    loop, bounds = loop_for(seed)
    if fault := fault_of(loop, bounds):
        loop = _shrunk(loop, bounds, fault.partition(":")[0])
        raise AssertionError(
            f"loop {seed} on {ga.device()}: {fault_of(loop, bounds) or fault}\n\n"
            f"import numpy as np\nimport garray as xp\nfrom {harness.__name__} import conditions\n"
            f"read, flush = print, xp.flush\n"
            f"with conditions({', '.join(f'{name}={value}' for name, value in bounds.items())}):\n"
            + textwrap.indent(loop.source(MANY), "    ")
        )
