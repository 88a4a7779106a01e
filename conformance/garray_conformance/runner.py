"""Run the suite with pytest, in worker processes that a driver may crash, and give the verdict."""

from __future__ import annotations

import os
import shlex
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

import pytest

import garray as ga
from garray.backend import settings
from garray_conformance.compare import compare
from garray_conformance.crashes import Crashes
from garray_conformance.evaluate import evaluate
from garray_conformance.known import read_known
from garray_conformance.report import WRITERS, as_text
from garray_conformance.results import Results

SUITE = Path(__file__).with_name("suite")
ISOLATED = (
    *("-c", os.devnull, f"--rootdir={SUITE}", f"--confcutdir={SUITE}", "--import-mode=importlib"),
    *("--disable-plugin-autoload", "-p", "no:cacheprovider", "--strict-markers"),
)
"""pytest's options, such that nothing of the current folder's, or of other installed plugins, can change the run."""


def run(arguments: Namespace) -> int:
    """Returns 0 if the device passes, 1 if it fails, and 2 if the tests could not be run to their end."""
    try:
        if arguments.compare:
            return compare(*arguments.compare)
        _validate(arguments)
        known = read_known(arguments.known) if arguments.known else []
        device = ga.device(arguments.device)
        if arguments.evaluate is not None:
            with device:
                return evaluate(arguments.evaluate)
    except ValueError as error:
        print(f"garray: {error}", file=sys.stderr)
        return 2
    device._start()  # one clear error, in place of one for each test
    ga.set_device(device)
    os.environ["GARRAY_BACKEND"] = str(device)
    os.environ.pop("PYTEST_ADDOPTS", None)  # meant for some other project's tests
    print(f"Testing {device}: {device.info.name}", flush=True)

    scope = ["--quick"] * arguments.quick + ["--huge"] * arguments.huge + arguments.tests
    scope += ["-k", arguments.keywords] if arguments.keywords else []
    repeat = f"GARRAY_PRECISION={settings().precision} garray conformance --device {device}{' --huge' * arguments.huge}"
    with tempfile.TemporaryDirectory(prefix="garray-conformance-") as folder:
        results = Results(repeat, known, Crashes(Path(folder)))
        status = pytest.main([f"--crashes={folder}", *_pytest_arguments(arguments)], plugins=[results])
    finished = status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
    summary = results.summary(device, shlex.join(scope), finished)
    print(as_text(summary))
    for path in arguments.report:
        path.write_text(WRITERS[path.suffix.lower()](summary), encoding="utf-8")
    return {"passed": 0, "failed": 1, "incomplete": 2}[summary["verdict"]]


def _validate(arguments: Namespace) -> None:
    for path in arguments.report:
        if path.suffix.lower() not in WRITERS:
            raise ValueError(f"--report {path}: the name must end in {' or '.join(WRITERS)}.")
        if path.is_dir() or not path.parent.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise ValueError(f"--report {path}: that file cannot be written.")
    for test in arguments.tests:
        path = (SUITE / test.partition("::")[0]).resolve()
        if not path.exists() or not path.is_relative_to(SUITE.resolve()):
            raise ValueError(f"the suite has no {test!r}. Its parts are ops, functions, programs and scipy.")
    if (arguments.workers or 0) < 0 or not arguments.timeout > 0:
        raise ValueError("-j cannot be negative, and --timeout must be positive.")
    if settings().fast_math:
        raise ValueError("the suite tests exact arithmetic, which GARRAY_FAST_MATH gives up. Unset it.")


def _pytest_arguments(arguments: Namespace) -> list[str]:
    workers = ["-n", "auto", "--maxprocesses=16"] if arguments.workers is None else ["-n", str(arguments.workers)]
    return [
        *ISOLATED,
        *("-p", "xdist", "-q", "--tb=short", "-rN"),
        # Work stealing keeps neighbouring tests, which share kernels, in one worker.
        *(*workers, "--dist=worksteal", "--max-worker-restart=100"),
        # faulthandler's watchdog is a C thread, so it ends a worker that hangs in a driver while holding the GIL.
        *("-o", f"faulthandler_timeout={arguments.timeout}", "-o", "faulthandler_exit_on_timeout=true"),
        *(["-m", "not thorough"] if arguments.quick else []),
        *(["--huge"] if arguments.huge else []),
        *(["-x"] if arguments.stop else []),
        *(["-k", arguments.keywords] if arguments.keywords else []),
        *(f"{SUITE}{os.sep}{test}" for test in arguments.tests or [""]),
    ]
