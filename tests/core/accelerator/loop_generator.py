"""Compares what generated loops print under Python and when they are compiled after their first turn.

    python loop_generator.py FIRST LAST [--jobs N] [--unoptimised]

The seeds run from FIRST to just before LAST. Each script that differs is printed. A script counts as `compiled` if
compiled code was entered, and as `whole` if Python was also left no statement of it.
"""

from __future__ import annotations

import argparse
import difflib
import functools
import multiprocessing
import os
import runpy
import sys
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from garray_run import _dispatch
from garray_run._heat import policy
from garray_run._sources import sources

script_of = runpy.run_path(str(Path(__file__).with_name("loop_writer.py")))["script_of"]
printed = runpy.run_path(str(Path(__file__).with_name("script_generator.py")))["printed"]


class Trial(NamedTuple):
    difference: str
    is_compiled: bool
    left: list[str]
    """What the profile would say was not compiled."""


def tried(folder: str, optimises: bool, seed: int) -> Trial:
    text, path, notes = script_of(seed), os.path.join(folder, f"loop_{seed}.py"), []
    policy.is_eager, policy.optimises, entries = True, optimises, policy.entries
    Path(path).write_text(text)
    _dispatch.loop_observers[:] = [lambda path, line, what: notes.append(what)]
    with warnings.catch_warnings():
        expected, found = printed(text, path, False), printed(text, path, True)
    sources.pop(path, None)
    os.remove(path)
    difference = list(difflib.unified_diff(expected, found, "python", "compiled", n=0, lineterm=""))
    return Trial("\n".join(difference[:12]), policy.entries > entries, [note for note in notes if "since" in note])


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    parser.add_argument("--jobs", type=int, default=1, help="how many processes to use")
    parser.add_argument("--unoptimised", action="store_true", help="compile with -O0, which is quicker")
    arguments = parser.parse_args(argv)
    seeds, totals, reasons = range(arguments.first, arguments.last), Counter(), Counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("spawn")) as pool,
    ):
        run = functools.partial(tried, folder, not arguments.unoptimised)
        for seed, trial in zip(seeds, (pool.map if arguments.jobs > 1 else map)(run, seeds)):
            is_whole = trial.is_compiled and not trial.left
            totals.update(
                scripts=1, differing=int(bool(trial.difference)), compiled=int(trial.is_compiled), whole=int(is_whole)
            )
            reasons.update(set(trial.left))
            if trial.difference:
                print(f"# Seed {seed} differs.\n{trial.difference}\n", flush=True)
    for why, count in reasons.most_common(25):
        print(f"{count:6} {why}")
    print(*[f"{name}={count}" for name, count in totals.items()])
    return int(totals["differing"] > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
