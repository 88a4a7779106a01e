"""The process in which one contender is measured: a line of JSON in for each case, and a line of JSON out."""

from __future__ import annotations

import functools
import json
import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from garray_conformance.bench.catalogue import CATALOGUE
from garray_conformance.bench.libraries import OUR_LIBRARIES, PEER_LIBRARIES, Accelerated, Garray, Library
from garray_conformance.bench.reference import Case, disagreement, load
from garray_conformance.bench.workloads import Arrays, Workload

_SLOW = 5
"""A call that lasts as long as this many samples is timed three times, and no more."""
_SHARED_INPUTS = 8
_COPY = Workload("single", lambda rng, scale: (np.ones(int(2**26 * scale), np.float32),), lambda xp, a: (a.copy(),))


def measure(library: Library, case: Case, checks: bool, times: bool) -> dict[str, Any]:
    """Check the first call's results against NumPy's, then time further calls."""
    workload = CATALOGUE[case.name]
    upload = _upload_once if workload.checked_apart else _upload
    call = _bind(library, workload, upload(library, tuple(case.inputs)))
    before, start = library.counts(), time.perf_counter()
    results = call()
    library.wait(results)
    cell: dict[str, Any] = {"first_call": time.perf_counter() - start} if checks and times else {}
    if checks:
        cell |= {name: count - before[name] for name, count in library.counts().items()}
        cell |= _verdict(library, case, results)
    del results
    if checks:
        cell["peak_bytes"] = library.peak_bytes(lambda: library.wait(call()))
    if times:
        cell["seconds"] = _seconds_per_call(library, call, workload.sample_seconds) / workload.operations
    if checks and isinstance(library, Accelerated):  # its first call may have been NumPy's alone
        cell |= _verdict(library, case, call())
    if times and workload.forward and isinstance(library, Garray):
        forward = _bind(library, replace(workload, run=workload.forward), upload(library, tuple(case.inputs)))
        cell["forward_seconds"] = _seconds_per_call(library, forward, workload.sample_seconds)
    return cell


def _verdict(library: Library, case: Case, results: Arrays) -> dict[str, str]:
    wrong = disagreement(CATALOGUE[case.name], tuple(map(library.download, results)), load(case.results))
    return {"wrong": wrong} if wrong else {}


def _upload(library: Library, paths: tuple[str, ...]) -> Arrays:
    return tuple(map(library.upload, load(paths)))


_upload_once = functools.lru_cache(_SHARED_INPUTS)(_upload)


def copy_bandwidth(library: Library, scale: float) -> float:
    """Bytes read and written each second by a copy within the device."""
    (data,) = _COPY.inputs(np.random.default_rng(), scale)
    call = _bind(library, _COPY, (library.upload(data),))
    library.wait(call())
    return 2 * data.nbytes / _seconds_per_call(library, call)


def _bind(library: Library, workload: Workload, arrays: Arrays) -> Callable[[], Arrays]:
    library.wait(arrays)
    program = library.program(workload)

    def call() -> Arrays:
        results = program(*arrays)
        if workload.reads:
            for result in results:
                library.download(result)
        else:
            library.flush()
        return results

    return call


def _seconds_per_call(library: Library, call: Callable[[], Arrays], seconds: float = Workload.sample_seconds) -> float:
    """The median of several samples, each of which is calls back to back and then one wait."""

    def sample(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            results = call()
        library.wait(results)
        return (time.perf_counter() - start) / calls

    warm = time.perf_counter() + library.warm_up_seconds
    while time.perf_counter() < warm:
        sample(1)
    estimate = min(first := sample(1), second := sample(1))
    if estimate > _SLOW * seconds:
        return statistics.median([first, second, sample(1)])
    # Back to back, a call needs memory for a second result, and the driver can stall for it. Judged by that sample,
    # the samples would be a call or two, and would measure the wait.
    calls = math.ceil(seconds / min(estimate, sample(3), sample(3)))
    return statistics.median(sample(calls) for _ in range(5))


def _serve(contender: dict[str, Any]) -> None:
    with os.fdopen(os.dup(1), "w") as replies:
        os.dup2(2, 1)  # drivers and compilers print
        try:
            name, device, gpu = contender["library"], contender["device"], contender["gpu"]
            library = OUR_LIBRARIES[name](device) if name in OUR_LIBRARIES else PEER_LIBRARIES[name](gpu)
            library.wait((library.upload(np.zeros(1, np.float32)),))
            print(json.dumps({"description": library.describe()}), file=replies, flush=True)
            for request in map(json.loads, sys.stdin):
                if "case" in request:
                    reply = measure(library, Case(**request["case"]), request["checks"], request["times"])
                else:
                    reply = {"bandwidth": copy_bandwidth(library, request["scale"])}
                library.release()
                print(json.dumps(reply), file=replies, flush=True)
        except Exception as error:
            # The process ends, since a GPU context may be unusable after a failure.
            print(json.dumps({"error": " ".join(f"{type(error).__name__}: {error}".split())}), file=replies)


if __name__ == "__main__":
    _serve(json.loads(sys.argv[1]))
