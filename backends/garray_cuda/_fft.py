"""The `fft.*` routines, by cuFFT. Its plans' memory comes from our pool, and counts as cached."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import cupy
import numpy as np

from garray.backend import (
    Apply,
    Buffer,
    Constant,
    Geometry,
    Index,
    Kernel,
    Load,
    LruCache,
    Node,
    Operand,
    Routine,
    Store,
)
from garray_codegen import Calls, Dialect, Offset, Place, add_kernel
from garray_cuda._requirements import CUFFT_NAMES, require_names

_MAX_PLANS = 16
_ALLOC_FAILED = 2
_INT64, _BOOL = np.dtype(np.int64), np.dtype(bool)
_KINDS = {"FF": "C2C", "fF": "R2C", "Ff": "C2R", "DD": "Z2Z", "dD": "D2Z", "Dd": "Z2D"}
"""By the dtypes of the input and the output."""


class Plans:
    """The latest plans of one device. Use it with that device current."""

    def __init__(self, for_cupy: Callable[[], AbstractContextManager[None]]) -> None:
        self._for_cupy = for_cupy
        self._plans: LruCache[tuple[str, int, int], Any] = LruCache(_MAX_PLANS, before_eviction=self._wait)

    def plan(self, kind: str, n: int, rows: int) -> Any:
        key = kind, n, rows
        if (plan := self._plans.get(key)) is not None:
            return plan
        cufft = cupy.cuda.cufft
        try:
            with self._for_cupy():
                plan = cufft.Plan1d(n, getattr(cufft, f"CUFFT_{kind}"), rows)
        except cufft.CuFFTError as error:
            if error.result == _ALLOC_FAILED:
                raise MemoryError(f"cuFFT has no room for a plan of {rows:,} x {n:,} points") from error
            raise
        return self._plans.put(key, plan)

    def held_bytes(self) -> int:
        return sum(plan.work_area.mem.size for plan in self._plans.values())

    def clear(self) -> None:
        self._wait()
        self._plans.clear()

    def _wait(self) -> None:
        """Queued transforms still read their plans' tables."""
        if self._plans:
            cupy.cuda.runtime.streamSynchronize(0)


def add_fft(
    calls: Calls, dialect: Dialect, routine: Routine, aligned: bool, plans: Plans, here: Callable[..., Any]
) -> None:
    require_names(cupy, CUFFT_NAMES, "Transforms need it, so install a version that has it, such as 14.3.")
    (out,), (x,) = routine.outputs, routine.inputs
    kind, (rows, taken) = _KINDS[x.dtype.char + out.dtype.char], x.shape
    n = out.shape[1] if routine.name == "fft.c2r" else taken
    source: Place = 1, Offset(1)
    if routine.name == "fft.r2c" and aligned:  # cuFFT wants real input aligned as a complex number is
        calls.require_alignment(1, 2)
    elif routine.name != "fft.c2c":  # and it overwrites the input of a transform to real
        source = calls.scratch(rows * taken, x.dtype), 0
        walks = ((taken, 1),) * 2 + ((0, 1),) * (routine.name == "fft.c2r")
        kernel = _with_real_ends(x.dtype, n % 2 == 0) if routine.name == "fft.c2r" else _copy(x.dtype)
        walks += ((0, -1),) * (len(kernel.operands) - len(walks))
        offsets: list[Place] = [source, (1, Offset(1)), *[(-1, 0), (-1, taken - 1)][: len(walks) - 2]]
        add_kernel(calls, dialect, kernel, Geometry((rows, taken), walks), offsets, aligned=False)
    execute = getattr(cupy.cuda.cufft, f"exec{kind}")
    direction = (1 if routine.options[0] else -1,) if routine.name == "fft.c2c" else ()
    out_size, in_size = out.dtype.itemsize, x.dtype.itemsize

    def transform(buffers: Sequence[Buffer], numbers: Sequence[int]) -> None:
        to, start, n, rows = numbers
        execute(
            plans.plan(kind, n, rows).handle,
            buffers[1].ptr + start * in_size,
            buffers[0].ptr + to * out_size,
            *direction,
        )

    calls.library(lambda *arguments: here(transform, *arguments), (0, source[0]), (Offset(0), source[1], n, rows))


def _copy(dtype: np.dtype[Any]) -> Kernel:
    return Kernel((Operand(0, dtype), Operand(1, dtype)), (Load(dtype, 1),), (Store(0, (0,)),))


def _with_real_ends(dtype: np.dtype[Any], even: bool) -> Kernel:
    """cuFFT's result is undefined unless the terms that are their own conjugates are real.

    They are where a counter is zero: one runs up from the first term, and for an even length one down to the last.
    """
    real, counters = np.finfo(dtype).dtype, 1 + even
    nodes: list[Node] = [Load(dtype, 1), Apply(real, "real", (0,)), Apply(dtype, "cast", (1,)), Constant(_INT64, 0)]
    value = 0
    for counter in range(2, 2 + counters):
        first = len(nodes)
        nodes += [
            Index(_INT64, counter),
            Apply(_BOOL, "equal", (first, 3)),
            Apply(dtype, "where", (first + 1, 2, value)),
        ]
        value = first + 2
    operands = (Operand(0, dtype), Operand(1, dtype), *[Operand(None, _INT64)] * counters)
    return Kernel(operands, tuple(nodes), (Store(0, (value,)),))
