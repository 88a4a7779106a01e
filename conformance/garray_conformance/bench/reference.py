"""A workload's inputs, NumPy's results for them, and the check against those."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garray_conformance.bench.catalogue import CATALOGUE
from garray_conformance.bench.workloads import Arrays, Workload

_TOLERANCE = {"float32": 1e-4, "float64": 1e-11}
_BLOCK = 2**18
_BYTES_PER_THREAD = 8 * 2**30
"""About the most that NumPy needs for one workload at scale 1."""


@dataclass(frozen=True)
class Case:
    """A workload's inputs and NumPy's results, in files that each contender's process maps."""

    name: str
    inputs: list[str]
    results: list[str]
    nbytes: int
    """The inputs and the results together: the least memory traffic that a call can have."""


def make_inputs(workload: Workload, scale: float) -> Arrays:
    return workload.inputs(np.random.default_rng(0), scale)


def expected_results(workload: Workload, inputs: Arrays) -> Arrays:
    if workload.widen:
        return tuple(np.asarray(x, np.float32) for x in workload.run(np, *(x.astype(np.float64) for x in inputs)))
    return tuple(map(np.asarray, workload.run(np, *(x.copy() if workload.mutates else x for x in inputs))))


def prepare(names: Sequence[str], scale: float, folder: Path) -> list[Case]:
    """Make every case, as many at once as the cores and the memory allow. Workloads that can share inputs do."""

    def save(label: str, arrays: Arrays) -> list[str]:
        paths = [str(folder / f"{label}-{number}.npy") for number in range(len(arrays))]
        for path, array in zip(paths, arrays):
            np.save(path, array)
        return paths

    def save_inputs(name: str) -> list[str]:
        return save(f"{name}-input", make_inputs(CATALOGUE[name], scale))

    def make_case(name: str) -> Case:
        paths = saved[CATALOGUE[name].inputs].result()
        inputs = load(paths)
        results = expected_results(CATALOGUE[name], inputs)
        return Case(name, paths, save(f"{name}-result", results), sum(x.nbytes for x in (*inputs, *results)))

    with ThreadPoolExecutor(_threads(scale)) as pool:
        makers = {CATALOGUE[name].inputs: name for name in names}
        saved = {maker: pool.submit(save_inputs, name) for maker, name in makers.items()}
        return list(pool.map(make_case, names))


def _threads(scale: float) -> int:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 0
    return max(1, min(os.cpu_count() or 1, int(memory / (_BYTES_PER_THREAD * scale))))


def load(paths: Sequence[str]) -> Arrays:
    return tuple(np.asarray(np.load(path, mmap_mode="c")) for path in paths)


def disagreement(workload: Workload, actual: Arrays, expected: Arrays) -> str | None:
    """How the results differ from NumPy's, or None if they agree.

    A float may be off by the tolerance times the sum of its own size and its array's typical size. Integers must be
    equal, but for the share of them that the workload's own tolerance allows.
    """
    for number, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
            return f"result {number} is {got.dtype} {got.shape}, and NumPy's is {wanted.dtype} {wanted.shape}"
        if workload.digest:
            got, wanted = workload.digest(got), workload.digest(wanted)
        if wanted.dtype.kind in "fc":
            tolerance = workload.tolerance or _TOLERANCE[np.finfo(wanted.dtype).dtype.name]
            wrong, allowed = _count_far(got, wanted, tolerance), 0.0
        else:
            wrong, allowed = int(np.count_nonzero(got != wanted)), (workload.tolerance or 0) * wanted.size
        if wrong > allowed:
            return f"{wrong:,} of the {wanted.size:,} elements of result {number} differ from NumPy's"
    return None


def _count_far(got: NDArray[Any], wanted: NDArray[Any], tolerance: float) -> int:
    got, wanted = got.reshape(-1), wanted.reshape(-1)
    typical = math.sqrt(np.mean(np.square(abs(wanted[:: wanted.size // 10_007 + 1]), dtype=np.float64)))

    def count(start: int) -> int:
        a, b = got[start : start + _BLOCK], wanted[start : start + _BLOCK]
        return b.size - int(np.count_nonzero(np.abs(a - b) <= tolerance * (np.abs(b) + typical)))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return sum(pool.map(count, range(0, wanted.size, _BLOCK)))
