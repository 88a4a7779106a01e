"""Compares what generated scripts print under Python and under `garray run --force`, on GARRAY_BACKEND.

    python script_generator.py FIRST LAST [--jobs N]

The seeds run from FIRST to just before LAST. Each script that differs is printed, and the first few are shrunk.
A script's *share* is the part of its lines of array arithmetic for which the engine took an operation.
"""

from __future__ import annotations

import argparse
import contextlib
import difflib
import functools
import gc
import io
import itertools
import multiprocessing
import os
import runpy
import statistics
import sys
import tempfile
import traceback
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import FrameType, ModuleType
from typing import NamedTuple

from garray_run import _conditions, _dispatch, _modules, _session
from garray_run._ledger import ledger
from garray_run._sources import sources

_writer = runpy.run_path(str(Path(__file__).with_name("script_writer.py")))
_MOST_SHRUNK = 3
_numbers = itertools.count()


class Trial(NamedTuple):
    difference: str
    operations: int
    launches: int
    share: float
    replayed: int
    """Turns of loops."""


def printed(text: str, path: str, is_accelerated: bool) -> list[str]:
    module, main, output = ModuleType("__main__"), sys.modules["__main__"], io.StringIO()
    module.__file__, sys.modules["__main__"] = path, module
    code = compile(text, path, "exec", dont_inherit=True)
    gc.disable()  # when a cycle is collected is not Python's promise
    try:
        with contextlib.redirect_stdout(output):
            exec(_modules.hooked(code, text.encode()) if is_accelerated else code, vars(module))
    except Exception as error:
        lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == path]
        print("uncaught", repr(error), lines, file=output)
    finally:
        sys.modules["__main__"] = main
    if _dispatch.current().engine is not None:
        print("work was still pending at the end", file=output)
        _dispatch.settle(_dispatch.current())
    with contextlib.redirect_stdout(io.StringIO()):  # finalizers must not print into the next script's output
        for name in ("last", "table"):
            vars(module).pop(name, None)
        if "asks" in vars(module):
            module.asks.put(None)
            module.worker.join()
        gc.collect(0)
        vars(module).clear()
        gc.enable()
    return output.getvalue().splitlines()


def _launches() -> int:
    return ledger.engine.traffic()[0] if ledger.engine else 0


def _replayed() -> int:
    return ledger.engine.replayed_turns if ledger.engine else 0


def tried(text: str, folder: str) -> Trial:
    path, lines = os.path.join(folder, f"script_{os.getpid()}_{next(_numbers)}.py"), []

    def note_line(device: str | None, why: str | None) -> None:
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_filename != path:
            frame = frame.f_back
        if device and frame:
            lines.append(frame.f_lineno)

    Path(path).write_text(text)
    expected, before, replayed = printed(text, path, False), _launches(), _replayed()
    _conditions.has_hidden_callers = False
    _dispatch.observers.append(note_line)
    try:
        found = printed(text, path, True)
    finally:
        _dispatch.observers.remove(note_line)
        sources.pop(path, None)
        os.remove(path)
    difference = list(difflib.unified_diff(expected, found, "python", "garray run", n=0, lineterm=""))
    work = {number for number, line in enumerate(text.splitlines(), 1) if line.endswith(_writer["WORK"])}
    share = len(work.intersection(lines)) / len(work) if work else 1.0
    return Trial("\n".join(difference[:12]), len(lines), max(0, _launches() - before), share, _replayed() - replayed)


def shrunk(text: str, folder: str) -> str:
    """Without each statement, and all that is indented under it, that the difference does not need."""
    lines = text.splitlines(keepends=True)
    for start in reversed(range(len(lines))):
        indent, end = len(lines[start]) - len(lines[start].lstrip()), start + 1
        while end < len(lines) and lines[end][: indent + 1].isspace():
            end += 1
        if start >= lines.index("try:\n") and not lines[start].startswith("try") and "+= 1\n" not in lines[start]:
            fewer = lines[:start] + [" " * indent + "pass\n"] * (indent > 0) + lines[end:]
            with contextlib.suppress(SyntaxError):
                lines = fewer if tried("".join(fewer), folder).difference else lines
    return "".join(lines)


def _start() -> None:
    _session.configure(os.environ.get("GARRAY_BACKEND") or "cpu", forced=True)


def _trial_of(folder: str, seed: int) -> Trial:
    return tried(_writer["script_of"](seed), folder)


def _trials(seeds: range, jobs: int, folder: str) -> Iterator[Trial]:
    if jobs == 1:
        yield from map(functools.partial(_trial_of, folder), seeds)
    else:
        with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start) as pool:
            yield from list(pool.map(functools.partial(_trial_of, folder), seeds, chunksize=4))


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    parser.add_argument("--jobs", type=int, default=1, help="how many processes to use")
    parser.add_argument("--shrink", type=int, default=_MOST_SHRUNK, help="how many differing scripts to shrink")
    arguments = parser.parse_args(argv)
    seeds, trials, differing = range(arguments.first, arguments.last), [], 0
    _start()
    with tempfile.TemporaryDirectory() as folder:
        for seed, trial in zip(seeds, _trials(seeds, arguments.jobs, folder)):
            trials.append(trial)
            if trial.difference:
                differing += 1
                text, difference = _writer["script_of"](seed), trial.difference
                if differing <= arguments.shrink:
                    text = shrunk(text, folder)
                    difference = tried(text, folder).difference or difference
                print(f"# Seed {seed} differs.\n{text}\n{difference}\n", flush=True)
    shares = sorted(trial.share for trial in trials)
    print(
        f"scripts={len(trials)} differing={differing} idle={sum(not trial.launches for trial in trials)}",
        f"operations={sum(trial.operations for trial in trials)} launches={sum(trial.launches for trial in trials)}",
        f"replaying={sum(trial.replayed > 0 for trial in trials)}",
        f"least_share={shares[0]:.2f} mean_share={statistics.mean(shares):.2f}",
        f"median_share={statistics.median(shares):.2f}",
    )
    return int(differing > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
