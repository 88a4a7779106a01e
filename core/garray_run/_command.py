"""The `garray` command's entry point, and `garray run`. The other commands need the engine, and are `garray`'s."""

from __future__ import annotations

import argparse
import functools
import importlib
import os
import sys
from contextlib import nullcontext

HELP = "run a NumPy script with its large work on garray, unchanged"
_FORMATTER = functools.partial(argparse.HelpFormatter, width=100)
"""To ask for the terminal's width would import `shutil` and three compressors at every start."""


def main() -> int:
    if sys.argv[1:2] != ["run"]:
        return importlib.import_module("garray._command").main()
    parser = argparse.ArgumentParser(prog="garray run", description=HELP, formatter_class=_FORMATTER)
    add_arguments(parser)
    return run(parser.parse_args(sys.argv[2:]))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", metavar="NAME", help="such as cuda:1; by default GARRAY_BACKEND, or else the best")
    for flag, meaning in (
        ("--float32", "have the engine compute in float32; the script's dtypes stay NumPy's"),
        ("--fast-random", "draw large random arrays in the engine; the numbers are not NumPy's"),
        ("--force", "send all that can go to the engine there at once, however small or cold"),
        ("--profile", "end with the time of each hot line, where it ran, and why it stayed in NumPy if it did"),
    ):
        parser.add_argument(flag, action="store_true", help=meaning)
    parser.add_argument("-m", dest="module", action="store_true", help="SCRIPT names a module, as in python -m")
    parser.add_argument("argv", nargs=argparse.REMAINDER, metavar="SCRIPT [ARGUMENT ...]")


def run(arguments: argparse.Namespace) -> int:
    """Return an exit code, or let what the program raised end the process."""
    from garray_run import _allocator, _program, _session  # the other commands need none of it

    argv = arguments.argv[arguments.argv[:1] == ["--"] :]
    try:
        if not argv:
            raise ValueError("run needs a script, or -m and a module.")
        _session.configure(arguments.device, arguments.float32, arguments.fast_random, arguments.force)
        _allocator.keep_freed_arrays()
        profiled = importlib.import_module("garray_run._profile").profiled if arguments.profile else nullcontext
        start = _program.prepared(argv, arguments.module)
    except Exception as error:
        is_unread = isinstance(error, OSError) and error.filename
        why = f"can't open file {error.filename!r}: {os.strerror(error.errno)}" if is_unread else error  # type: ignore[attr-defined]
        print(f"garray: {why}", file=sys.stderr)
        return 2
    try:
        with profiled():
            start()
    except BaseException as error:
        _program.report_without_our_frames(error)
        raise
    return 0
