"""Programs that run under `python` and under `garray run`.

A file in `cases/` holds many small programs, each under a line `# --- name`, which share one process. A name that ends
in `(engine)` must launch kernels. A module that sets `CASES` to such a file's name has its tests run with each `case`,
or with each `chosen_case` that its `CHOSEN` names.
"""

import functools
import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest

COMMAND = "import sys; from garray_run._command import main; sys.exit(main())"
"""What the installed command runs. `python -m garray` would import the engine."""

COUNTS = """
    import sys

    def launches():
        return sys.modules["garray"].stats().launches if "garray" in sys.modules else 0

    def replayed():
        from garray_run._devices import tiers
        return sum(tier.latest.replayed_turns for tier in (tiers.cpu, tiers.gpu) if tier.latest)

    def compiled():
        from garray_run._heat import policy
        return policy.entries

    def compile_eagerly(wholly=False):
        "If wholly, what Python is left to run is printed, and so is a difference."
        from garray_run import _dispatch, _heat
        _heat.policy.is_eager = True
        _dispatch.loop_observers[:] = [lambda *note: "since" in note[-1] and print(*note)] * wholly
"""

BATCH = """
    import contextlib, importlib, io, json, sys, traceback, warnings
    import numpy as np
    from counts import compiled, launches, replayed

    def run(names):
        results, is_forced = {}, "--force" in sys.orig_argv
        for name in names:
            if not is_forced:
                sys.modules.pop("promise", None)
                importlib.import_module("promise")
            text, before, error = io.StringIO(), (launches(), replayed(), compiled()), None
            with contextlib.redirect_stdout(text), contextlib.redirect_stderr(text):
                with np.errstate(), warnings.catch_warnings():
                    try:
                        importlib.import_module(f"case_{name}")
                    except BaseException:
                        error = traceback.format_exc()
            counts = {"launches": launches() - before[0], "replayed": replayed() - before[1]}
            counts["compiled"] = compiled() - before[2]
            results[name] = text.getvalue(), error, counts
        print(json.dumps(results))
"""

PROMISE = """
    import numpy as np

    x = np.ones(2**15)
    try:
        for turn in range(10**9):
            x = x * 0.5 + x * 0.25 + x * 0.125 + x / 8 + np.sin(x) * 0
            1 / (3 - turn)
    except ZeroDivisionError:
        pass
"""
"""A loop with so many turns left that it starts the engine, so that a short case meets it as a long one would."""


class Folder:
    """A user's project. What is in its `site-packages` is a library's."""

    def __init__(self, path):
        self.path = path
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if name not in ("GARRAY_PRECISION", "GARRAY_BACKEND", "PYTEST_CURRENT_TEST")
        }
        inherited = [os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
        self.environment["PYTHONPATH"] = os.pathsep.join([*inherited, str(path / "site-packages")])
        self.write("site-packages/counts.py", COUNTS)

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())

    def python(self, *arguments, typed=""):
        """The exit code and the two streams."""
        options = {"cwd": self.path, "env": self.environment, "input": typed, "timeout": 120}
        done = subprocess.run([sys.executable, *arguments], capture_output=True, encoding="utf-8", **options)
        return done.returncode, done.stdout, done.stderr

    def garray(self, *arguments, device="numpy", typed=""):
        return self.python("-c", COMMAND, "run", *(["--device", device] if device else []), *arguments, typed=typed)

    def started(self, *arguments, stdin=None):
        command = [sys.executable, "-c", COMMAND, "run", *arguments]
        return subprocess.Popen(
            command, cwd=self.path, env=self.environment, stdin=stdin, stdout=subprocess.PIPE, encoding="utf-8"
        )

    def output(self, *arguments, device="numpy"):
        """What `garray run` prints, in a run that must go well."""
        code, out, err = self.garray(*arguments, device=device)
        assert (code, err) == (0, "")
        return out

    def agreed(self, *arguments, flags=("--force",), device="numpy", typed=""):
        """The exit code and the two streams, which must be the same under both commands."""
        result = self.garray(*flags, *arguments, device=device, typed=typed)
        assert result == self.python(*arguments, typed=typed)
        return result

    def profiled(self, *arguments, flags=("--force",), device="numpy"):
        """How many operations went to the engine, and the profile, of a run that must go well and print as python's."""
        code, out, err = self.garray("--profile", *flags, *arguments, device=device)
        err, _, profile = err.partition("\ngarray: the hottest lines.")
        assert (code, out, err) == self.python(*arguments)
        assert code == 0, err
        return int(re.search(r"([\d,]+) operations went to the engine", profile)[1].replace(",", "")), profile


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture(scope="module")
def module_folder(tmp_path_factory):
    return Folder(tmp_path_factory.mktemp("project"))


class Case(NamedTuple):
    file: str
    name: str
    needs_engine: bool
    text: str


@functools.cache
def cases_in(file):
    text = (Path(__file__).parent / "cases" / f"{file}.txt").read_text(encoding="utf-8")
    parts = re.split(r"^# --- (\w+)( \(engine\))?(?: \(from 3\.(\d+)\))?\n", text, flags=re.MULTILINE)[1:]
    return [
        Case(file, name, bool(engine), body)
        for name, engine, minor, body in zip(parts[::4], parts[1::4], parts[2::4], parts[3::4])
        if sys.version_info.minor >= int(minor or 0)
    ]


def pytest_generate_tests(metafunc):
    if "compare" not in metafunc.fixturenames:
        return
    cases = cases_in(metafunc.module.CASES)
    if "chosen_case" in metafunc.fixturenames:
        chosen = [case for case in cases if case.name in metafunc.module.CHOSEN]
        metafunc.parametrize("chosen_case", chosen, ids=lambda case: case.name)
    else:
        metafunc.parametrize("case", cases, ids=lambda case: case.name)


@pytest.fixture(scope="session")
def compare(tmp_path_factory):
    """`compare(case, *flags)` asserts that the case ends well, and prints what it does under `python`.

    `among` names the cases that share its process, if not all do. `counted` is what an `(engine)` case must have
    some of: launches, turns that were replayed, or entries to code that was compiled.
    """

    @functools.cache
    def project(file):
        folder = Folder(tmp_path_factory.mktemp(file))
        for case in cases_in(file):
            # With a loop at its top, an imported module is rewritten as a program is.
            folder.write(f"case_{case.name}.py", f"{case.text}\nfor _ in (): pass\n".encode())
        folder.write("site-packages/batch.py", BATCH)
        folder.write("promise.py", PROMISE)
        folder.write("main.py", "import batch, sys\nbatch.run(sys.argv[1:])")
        return folder

    @functools.cache
    def run(file, flags, device, names):
        folder = project(file)
        return folder.garray(*flags, "main.py", *names, device=device) if device else folder.python("main.py", *names)

    @functools.cache
    def results(*arguments):
        code, out, err = run(*arguments)
        assert (code, err) == (0, "")
        return json.loads(out)

    def compare(case, *flags, device="numpy", among=None, counted="launches"):
        everything = tuple(other.name for other in cases_in(case.file))
        expected, error, _ = results(case.file, (), None, everything)[case.name]
        assert error is None, error
        text, error, counts = results(case.file, flags, device, among or everything)[case.name]
        assert error is None, error
        assert text == expected
        assert counts[counted] or not case.needs_engine

    return compare
