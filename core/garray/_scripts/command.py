"""The command line of `garray run`."""

from __future__ import annotations

import argparse

from garray.backend import Command


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", metavar="NAME", help="such as cuda:1; by default GARRAY_BACKEND, or else the best")
    parser.add_argument("--float32", action="store_true", help="make float32 the default float, not NumPy's float64")
    parser.add_argument(
        "--fast-random", action="store_true", help="draw large random arrays on the device; the numbers are not NumPy's"
    )
    parser.add_argument(
        "--profile", action="store_true", help="end with where the time went, and the lines that waited for the device"
    )
    parser.add_argument("-m", dest="module", action="store_true", help="SCRIPT names a module, as in python -m")
    parser.add_argument("argv", nargs=argparse.REMAINDER, metavar="SCRIPT [ARGUMENT ...]")


def _run(arguments: argparse.Namespace) -> int:
    from garray._scripts import program  # the other commands need none of it

    return program.run(arguments)


RUN = Command(name="run", help="run a NumPy script on garray, unchanged", run=_run, add_arguments=_add_arguments)
