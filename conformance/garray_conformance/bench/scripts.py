"""Time whole scripts, from start to exit, under `python` and under `garray run`.

    python -m garray_conformance.bench.scripts MANIFEST [--device NAME] [--json FILE] [NAME_OR_KIND ...]

The manifest is a JSON list of `{"name", "kind", "folder", "argv"}`, with folders relative to it. A script may also have
a `"source"`, which is `{"repo", "commit"}`. A *first* run starts from empty caches, and a *later* one from what that
left. Each time is the median of the repeats, which are interleaved.
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

_NUMBER = re.compile(r"[-+]?\d+\.?\d*(?:e[-+]?\d+)?")
_CACHES = "GARRAY_CACHE_DIR", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "POCL_CACHE_DIR"
_RUNS = "python", "first", "later"


class Run(NamedTuple):
    seconds: float
    megabytes: int
    output: str


def timed(command: list[str], folder: Path, environment: dict[str, str]) -> Run:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode:
            raise SystemExit(f"{' '.join(command)} in {folder} ended with {child.returncode}:\n{errors.read()[-3000:]}")
        return Run(seconds, usage.ru_maxrss >> 10, output.read())


def difference(one: str, other: str) -> float | None:
    """The largest relative difference between the numbers in two texts. None if they differ in anything else."""
    if _NUMBER.sub("", one).split() != _NUMBER.sub("", other).split():
        return None
    pairs = zip(map(float, _NUMBER.findall(one)), map(float, _NUMBER.findall(other)))
    return max((abs(a - b) / max(abs(a), abs(b)) for a, b in pairs if a != b), default=0.0)


def measured(script: dict[str, Any], root: Path, options: list[str], repeats: int) -> dict[str, Any]:
    folder, argv = root / script["folder"], script["argv"]
    ours = [shutil.which("garray", path=os.path.dirname(sys.executable)) or "garray", "run", *options, *argv]
    runs: dict[str, list[Run]] = {name: [] for name in _RUNS}
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as caches:
            environment = {**os.environ, "MPLBACKEND": "Agg", **{name: os.path.join(caches, name) for name in _CACHES}}
            for name, command in zip(_RUNS, ([sys.executable, *argv], ours, ours)):
                runs[name].append(timed(command, folder, environment))
    return {
        "name": script["name"],
        "kind": script["kind"],
        "extra": script.get("extra", False),
        "source": script.get("source"),
        "seconds": {name: round(statistics.median(run.seconds for run in runs[name]), 3) for name in _RUNS},
        "megabytes": {name: max(run.megabytes for run in runs[name]) for name in _RUNS},
        "difference": difference(runs["python"][0].output, runs["first"][0].output),
        "repeatable": len({run.output for run in runs["first"] + runs["later"]}) == 1,
        "repeats": repeats,
    }


def _line(row: dict[str, Any]) -> str:
    python, first, later = row["seconds"].values()
    notes = ["SLOWER"] * (first > 1.1 * python + 0.1) + ["NOT REPEATABLE"] * (not row["repeatable"])
    return (
        f"{row['name']:24} {python:6.2f} s  first {python / first:5.2f}x  later {python / later:5.2f}x  "
        f"MB {row['megabytes']['python']}, {max(row['megabytes'].values())}  "
        f"differs by {row['difference']} {' '.join(notes)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("names", nargs="*", help="of scripts or kinds; by default all")
    parser.add_argument("--device")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--json", type=Path, help="where to keep the figures")
    arguments = parser.parse_intermixed_args()
    options = ["--device", arguments.device] if arguments.device else []
    report: dict[str, Any] = {"python": platform.python_version(), "device": arguments.device, "scripts": []}
    for script in json.loads(arguments.manifest.read_text(encoding="utf-8")):
        if not arguments.names or {script["name"], script["kind"]} & {*arguments.names}:
            report["scripts"].append(measured(script, arguments.manifest.parent, options, arguments.repeats))
            print(_line(report["scripts"][-1]), flush=True)
            if arguments.json:
                arguments.json.write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
