"""Test several ops in one kernel, because compiling is what takes time, and yet blame only the one that is wrong."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Hashable
from dataclasses import replace

from garray.backend import Device
from garray_conformance.suite.ops.case import Case, Finding

_MOST_OPERANDS = 20

Build = Callable[..., Case]
"""`build(device, ops, *arguments)` makes one kernel for all of `ops`, and labels each output with its op."""
Watch = Callable[[], contextlib.AbstractContextManager[None]]
"""Surrounds a shared kernel's run, so that a crash there can be told from a crash of one op."""


def run_packed(
    device: Device, build: Build, ops: tuple[str, ...], op: str, arguments: tuple[Hashable, ...], watch: Watch
) -> Finding | Case:
    """Returns the case itself if even alone it has more arguments than the device takes."""
    shared = None
    while len(ops) > 1:
        with watch():
            shared = _run_if_it_fits(device, build, ops, arguments)
        if shared is not None:
            break
        half = len(ops) // 2
        ops = ops[:half] if op in ops[:half] else ops[half:]
    if isinstance(shared, dict) and not shared[op].problem:
        return shared[op]
    case = build(device, (op,), *arguments)
    if case.excess(device.info):
        return case
    alone = case.run(device)[op]
    if alone.problem or shared is None:
        return alone
    if isinstance(shared, Exception):
        return replace(alone, suspicion=f"one kernel of {', '.join(ops)} raised: {shared}")
    if shared[op].only_stray:
        return replace(alone, suspicion=f"in one kernel of {', '.join(ops)}, {shared[op].problem}")
    return Finding(f"Right alone, but wrong in one kernel with other ops.\n{shared[op].problem}", shared[op].ulp)


@functools.lru_cache(maxsize=256)
def _run_if_it_fits(
    device: Device, build: Build, ops: tuple[str, ...], arguments: tuple[Hashable, ...]
) -> dict[str, Finding] | Exception | None:
    if len(ops) > _MOST_OPERANDS:
        return None
    case = build(device, ops, *arguments)
    if len(case.operands) > _MOST_OPERANDS or case.excess(device.info):
        return None
    try:
        return case.run(device)
    except Exception as error:
        return error.with_traceback(None)
