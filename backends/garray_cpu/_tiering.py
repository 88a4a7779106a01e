"""Tiered compilation: NumPy interprets a kernel until it has done enough work to be worth compiling.

The compiler then starts in the background, and the compiled code takes over once it is ready. When that happens depends
on the clock, so only a kernel that has the same bits in both tiers is ever interpreted.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from garray.backend import (
    SCALAR_OPS,
    Apply,
    Buffer,
    Fold,
    Gather,
    Geometry,
    Job,
    Kernel,
    Launch,
    LruCache,
    Scatter,
    Search,
    depends_on_order,
)
from garray_codegen import CompiledDevice, CompiledJob
from garray_cpu._mathematics import FUNCTIONS
from garray_cpu._meanings import casts_as_in_c

THRESHOLD = 20_000_000
"""The nanoseconds that a kernel is reckoned to have lost in NumPy before it is compiled, which takes about 60 ms."""
_LOADING = 40
"""A kernel that is cached on disk is loaded at the threshold divided by this."""
_WORTH_WAITING_FOR = 3
"""A single launch that would lose this many thresholds waits for the compiler."""
_NANOSECONDS_A_CALL, _NANOSECONDS_A_LOOP = 1000, 10
_MAX_COUNTERS = 4096


def may_be_interpreted(kernel: Kernel) -> bool:
    """Whether NumPy gives the bits that the compiled kernel will."""
    return not depends_on_order(kernel.nodes, kernel.effects) and all(
        _is_as_in_c(node, kernel.nodes[node.args[-1]].dtype.kind) for node in kernel.nodes if isinstance(node, Apply)
    )


def _is_as_in_c(node: Apply, kind: str) -> bool:
    """An op is if it is exact, or if both tiers call one function for it. `kind` is that of its arguments."""
    op = SCALAR_OPS[node.op]
    if node.op == "cast":
        return kind not in "fc" or casts_as_in_c(node.dtype)
    if kind == "c":
        return not op.complex_ulp
    return kind != "f" or not op.ulp or node.op in FUNCTIONS


def nanoseconds(kernel: Kernel, geometry: Geometry) -> int:
    """About what one launch loses by running in NumPy. A lone operation loses only the other threads."""
    costs = [
        1 + SCALAR_OPS[part.op].cost // 8 if isinstance(part, Apply) else _COSTS.get(type(part), 0)
        for part in (*kernel.nodes, *kernel.effects)
    ]
    work = math.prod(geometry.shape) * max(1, sum(costs))
    inner = next((strides.index(1) for strides in geometry.strides if 1 in strides), 0)
    loops = math.prod(n for axis, n in enumerate(geometry.shape) if axis != inner)
    overhead = (len(costs) + 4) * _NANOSECONDS_A_CALL + loops * _NANOSECONDS_A_LOOP
    return overhead + (work if sum(map(bool, costs)) > 1 else work // 4)


_COSTS = {Fold: 1, Gather: 4, Scatter: 8, Search: 50}


class Tiers:
    """Counts the nanoseconds that each kernel of one device has lost in NumPy, at all its sizes together."""

    def __init__(self, device: CompiledDevice) -> None:
        self._device = device
        self._spent: LruCache[tuple[str, ...], list[int]] = LruCache(_MAX_COUNTERS)

    def job(self, compiled: CompiledJob, by_numpy: Job, cost: int) -> CompiledJob:
        """One job that begins as `by_numpy`, which loses `cost` at each launch, and becomes `compiled`."""
        if cost >= _WORTH_WAITING_FOR * THRESHOLD:
            return compiled
        sources, count = compiled.sources, len(by_numpy.numbers)
        spent = self._spent.get(sources) or self._spent.put(sources, [0])
        device, begin, load_compiled, load_numpy = self._device, compiled.begin, compiled.load, by_numpy.load

        def load() -> Launch:
            fast: Launch | None = None

            def start(buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any], numbers: Any) -> None:
                nonlocal fast
                if fast is None:
                    spent[0] += numbers[count]
                    due = spent[0] - numbers[count] < THRESHOLD // _LOADING <= spent[0]
                    if due and all(map(device.is_cached, sources)):
                        spent[0] += THRESHOLD
                    if spent[0] >= THRESHOLD and begin:
                        begin()
                    # Past this much, waiting for the compiler costs less than going on in NumPy.
                    overdue = spent[0] >= 2 * _WORTH_WAITING_FOR * THRESHOLD
                    if spent[0] < THRESHOLD or (not overdue and any(map(device.is_compiling, sources))):
                        return load_numpy()(buffers, offsets, scalars, numbers[:count])
                    fast = load_compiled()
                return fast(buffers, offsets, scalars, numbers)

            return start

        return dataclasses.replace(
            compiled, load=load, numbers=[*by_numpy.numbers, cost, *compiled.numbers], begin=None
        )
