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
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import garray as ga
from garray_conformance.bench import report
from garray_conformance.bench.catalogue import CATALOGUE
from garray_conformance.bench.contenders import Contender, garray_columns, is_gpu, peer_columns
from garray_conformance.bench.reference import Case, load, prepare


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
        ours = garray_columns(devices, arguments.fast_math, Path(folder))
        entrants = ours + peer_columns(arguments.peers, devices[0], Path(folder))
        entrants = [one for one in entrants if any(one.enters(CATALOGUE[name]) for name in names)]
        for contender in entrants:
            running.callback(contender.stop)
            contender.start()
        print(f"Making inputs and NumPy's results for {len(names)} workloads at scale {scale:g}.\n", flush=True)
        cases = prepare(names, scale, Path(folder))
        results = _race(entrants, cases, scale, arguments.timeout, arguments.json)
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


def _race(
    entrants: list[Contender], cases: list[Case], scale: float, timeout: float, path: Path | None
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
            {one.name: _cell(one, case, timeout) for one in contenders if one.enters(workload)}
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


def _cell(contender: Contender, case: Case, timeout: float) -> dict[str, Any]:
    for array in load(case.inputs):
        if contender.device and array.dtype not in contender.device.info.dtypes:
            return {"skipped": f"the device has no {array.dtype}"}
    return contender.ask(timeout, case=dataclasses.asdict(case))
