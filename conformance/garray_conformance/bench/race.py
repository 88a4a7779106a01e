"""Run the chosen workloads past the chosen contenders, one measurement at a time."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import platform
import statistics
import sys
import tempfile
from argparse import Namespace
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import garray as ga
from garray_conformance.bench import report
from garray_conformance.bench.catalogue import CATALOGUE
from garray_conformance.bench.contenders import Contender, garray_columns, is_gpu, peer_columns
from garray_conformance.bench.reference import Case, load, prepare

_Cells = dict[tuple[str, str], dict[str, Any]]
"""By workload and contender."""

_BYTES_PER_CHECKER = 4 * 2**30
_CASES_PER_CHECKER = 4


def main(arguments: Namespace) -> int:
    """Return 0 if all garray's results agree with NumPy's, 1 if not, and 2 for a bad argument."""
    try:
        names = _choose(arguments.workloads, arguments.group or ())
        devices = list(dict.fromkeys(map(ga.device, arguments.device or [None])))
        if arguments.json:
            arguments.json.touch()
    except (ValueError, OSError) as error:
        print(f"garray: {error}", file=sys.stderr)
        return 2
    scale = arguments.scale or (1 if is_gpu(devices[0]) else 1 / 16)
    with tempfile.TemporaryDirectory(prefix="garray-bench-") as folder, contextlib.ExitStack() as running:
        ours = garray_columns(devices, arguments.fast_math, arguments.accelerate, Path(folder))
        entrants = ours + peer_columns(arguments.peers, devices[0], Path(folder))
        entrants = [one for one in entrants if any(one.enters(CATALOGUE[name]) for name in names)]
        checkers = _checkers(entrants, names, devices[0])
        for contender in entrants + checkers:
            running.callback(contender.stop)
            contender.start()
        print(f"Making inputs and NumPy's results for {len(names)} workloads at scale {scale:g}.\n", flush=True)
        cases = prepare(names, scale, Path(folder))
        checked = _check_side_by_side(checkers, cases, arguments.timeout)
        results = _race(entrants, cases, checked, scale, arguments.timeout, arguments.json)
    print(report.summary(results))
    cells = [row["cells"].get(one.name, {}) for row in results["rows"] for one in ours]
    return int(any("error" in cell or "wrong" in cell for cell in cells))


def _choose(patterns: Sequence[str], groups: Sequence[str]) -> list[str]:
    """The workloads that are named, and those in the groups that are named."""
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in CATALOGUE):
            raise ValueError(f"no workload is named {pattern!r}. Choose from: {', '.join(CATALOGUE)}.")
    if not (patterns or groups):
        return [name for name, workload in CATALOGUE.items() if workload.group != "sweep"]
    return [
        name
        for name, workload in CATALOGUE.items()
        if workload.group in groups or any(fnmatchcase(name, p) for p in patterns)
    ]


def _checkers(entrants: list[Contender], names: list[str], device: ga.Device) -> list[Contender]:
    """As many processes as the cores and the device's memory allow, for the workloads that are checked apart."""
    workloads = [CATALOGUE[name] for name in names if CATALOGUE[name].checked_apart]
    entered = [one for one in entrants if any(map(one.enters, workloads))]
    room = min(os.cpu_count() or 1, (device.info.memory or 0) // _BYTES_PER_CHECKER)
    each = min(room // max(len(entered), 1), len(workloads) // _CASES_PER_CHECKER)
    return [one.twin() for one in entered for _ in range(max(each, 1))]


def _check_side_by_side(checkers: list[Contender], cases: list[Case], timeout: float) -> _Cells:
    """Nothing is timed meanwhile. This leaves the kernels on disk, for the processes that will be timed."""
    cells: _Cells = {}
    queues: dict[str, SimpleQueue[Case]] = {}
    for name, checker in {one.name: one for one in checkers}.items():
        queues[name] = SimpleQueue()
        for case in reversed(cases):  # the slowest are listed last
            if CATALOGUE[case.name].checked_apart and checker.enters(CATALOGUE[case.name]):
                queues[name].put(case)

    def check(checker: Contender) -> None:
        if "error" not in checker.receive():
            with contextlib.suppress(Empty):
                while case := queues[checker.name].get_nowait():
                    cells[case.name, checker.name] = _cell(checker, case, timeout, times=False)
        checker.stop()

    if checkers:
        print(f"Checking results in {len(checkers)} processes.\n", flush=True)
        with ThreadPoolExecutor(len(checkers)) as pool:
            list(pool.map(check, checkers))
    return cells


def _race(
    entrants: list[Contender], cases: list[Case], checked: _Cells, scale: float, timeout: float, path: Path | None
) -> report.Results:
    contenders, columns = [], {}
    for contender, greeting in [(contender, contender.receive()) for contender in entrants]:
        description = greeting.get("description") or f"cannot start: {greeting['error']}"
        print(f"{contender.name}: {description}")
        if contender.device or "error" not in greeting:
            contenders.append(contender)
            columns[contender.name] = {"description": description, "peer": not contender.device}
    # The best copy on the first device's hardware; a peer's may be the driver's own.
    copiers = [one for one in contenders if one is contenders[0] or one.name in ("cupy", "torch")]
    results: report.Results = {
        "command": " ".join(["garray", *sys.argv[1:]]),
        "host": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}",
        "scale": scale,
        "copy_bandwidth": max(contender.ask(timeout, scale=scale).get("bandwidth", 0) for contender in copiers),
        "columns": columns,
        "rows": [],
    }
    print(report.heading(results), flush=True)
    for case in cases:
        workload = CATALOGUE[case.name]
        rounds = [
            {one.name: _timed(one, case, timeout, checked) for one in contenders if one.enters(workload)}
            for _ in range(workload.turns)
        ]
        cells = {name: _typical([cells[name] for cells in rounds]) for name in rounds[0]}
        results["rows"].append({"name": case.name, "group": workload.group, "bytes": case.nbytes, "cells": cells})
        results["means"], results["growth"] = report.means(results), report.growth(results)
        print(report.last_row(results), flush=True)
        if path:
            path.write_text(json.dumps(results, indent=1) + "\n")
    return results


def _typical(cells: list[dict[str, Any]]) -> dict[str, Any]:
    """The first round's cell with the median time, unless some round went wrong."""
    faulty = next((cell for cell in cells if "seconds" not in cell or "wrong" in cell), None)
    return faulty or cells[0] | {"seconds": statistics.median(cell["seconds"] for cell in cells)}


def _timed(contender: Contender, case: Case, timeout: float, checked: _Cells) -> dict[str, Any]:
    cell = checked.get((case.name, contender.name), {})
    return cell if "error" in cell else cell | _cell(contender, case, timeout, checks=not cell)


def _cell(contender: Contender, case: Case, timeout: float, checks: bool = True, times: bool = True) -> dict[str, Any]:
    for array in load(case.inputs):
        if contender.device and array.dtype not in contender.device.info.dtypes:
            return {"skipped": f"the device has no {array.dtype}"}
    return contender.ask(timeout, case=dataclasses.asdict(case), checks=checks, times=times)
