"""`garray conformance`. Every use of garray loads this module, so it imports nothing until the command runs."""

from __future__ import annotations

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from garray.backend import Command, hookimpl

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace


@hookimpl
def garray_command() -> Command:
    return Command(
        name="conformance", help="test that a device gives NumPy's answers", run=_run, add_arguments=_add_arguments
    )


def _add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("tests", nargs="*", metavar="TEST", help="a part of the suite, such as ops or ops/test_fold.py (default: all)")
    add("--device", help="such as cuda:1 (default: the one that GARRAY_BACKEND names, else the best)")
    add("--quick", action="store_true", help="leave out the wider sweeps")
    add("--huge", action="store_true", help="add the tests that need more than 4 GiB on the device")
    add("--report", type=Path, action="append", default=[], metavar="FILE", help="write FILE.json or FILE.html")
    add("--known", type=Path, metavar="FILE", help="a TOML file of failures that are known, with their reasons")
    add("--compare", type=Path, nargs=2, metavar=("OLD", "NEW"), help="run nothing, and compare two JSON reports")
    add("--evaluate", metavar="'OP DTYPE X ...'", help="run only one scalar op on these numbers")
    add("-k", dest="keywords", metavar="EXPRESSION", help="only the tests whose names match, as in pytest")
    add("-x", dest="stop", action="store_true", help="stop at the first failure")
    add(
        "-j",
        dest="workers",
        type=int,
        metavar="N",
        help="worker processes (default: one a core, up to 16); with 0, a crash or a hang ends the run",
    )
    add("--timeout", type=float, default=300, metavar="SECONDS", help="when one test counts as hung (default: 300)")


def _run(arguments: Namespace) -> int:
    if not (find_spec("pytest") and find_spec("xdist")):
        print('garray: the suite needs pytest and xdist. Install this package\'s "conformance" extra.', file=sys.stderr)
        return 2
    from garray_conformance.runner import run

    return run(arguments)
