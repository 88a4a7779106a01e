"""What a run says: whom it blames, how to repeat a failure, known failures, and the comparison of two reports."""

import dataclasses
import json
import os
import shlex
import subprocess
import sys

import numpy as np
import pytest

import garray as ga
from garray._command import main
from garray._runtime import devices
from garray.backend import DTYPES, Scalar
from garray_conformance.known import Known
from garray_conformance.planted.device import SoundDevice
from garray_conformance.report import as_html, as_text
from garray_conformance.results import Results
from garray_conformance.runner import ISOLATED, SUITE

OP = "ops/test_scalar.py::test_scalar_op[{}-contiguous]".format
PLUGIN = """
import os
from garray.backend import Apply, Backend, CompilationError, hookimpl
from garray_conformance.planted.device import SoundDevice

class Shaky(SoundDevice):
    def apply(self, op, dtype, *args):
        return 0 - args[0] if op == "negative" else super().apply(op, dtype, *args)

    def prepare(self, kernel, geometry, aligned):
        ops = {(node.op, node.dtype.name) for node in kernel.nodes if isinstance(node, Apply)}
        if ("add", "int8") in ops:
            os.kill(os.getpid(), 9)
        if ("add", "int32") in ops or {("add", "int64"), ("subtract", "int64")} <= ops:
            raise CompilationError("no")
        return super().prepare(kernel, geometry, aligned)

@hookimpl
def garray_backend():
    return Backend(name="shaky", api_version=2, devices=lambda: [Shaky()])
"""


def test_only_the_guilty_op_is_blamed_and_the_printed_command_repeats_it(tmp_path):
    (tmp_path / "shaky-1.dist-info").mkdir()
    (tmp_path / "shaky-1.dist-info" / "METADATA").write_text("Metadata-Version: 2.1\nName: shaky\nVersion: 1\n")
    (tmp_path / "shaky-1.dist-info" / "entry_points.txt").write_text("[garray]\nshaky = shaky\n")
    (tmp_path / "shaky.py").write_text(PLUGIN)
    (tmp_path / "known.toml").write_text(f'[[failure]]\ntest = "{OP("add-int32")}"\nreason = "Our compiler."\n')
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))

    def garray(*arguments):
        command, environment = [sys.executable, "-m", "garray", *arguments], {**os.environ, "PYTHONPATH": path}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=200)

    tests = [OP(f"{op}-{name}") for name in ("int8", "int32", "int64") for op in ("where", "add", "subtract")]
    options = ["--device", "shaky", "-j", "1", "--known", "known.toml", "--report", "r.json"]
    result = garray("conformance", *options, *tests, OP("negative-float32"), OP("add-float32"))
    assert result.returncode == 1, result.stdout + result.stderr
    report = json.loads((tmp_path / "r.json").read_text())
    failures = {failure["test"]: failure["message"] for failure in report["failures"]}
    # No op of int64 is wrong alone, so there all that shared the kernel fail.
    assert set(failures) == {OP("add-int8"), OP("negative-float32"), *tests[6:]}
    assert report["counts"] == {"passed": 5, "failed": 5, "known": 1, "not_supported": 0}
    assert f"Known (1): {OP('add-int32')}: Our compiler." in result.stdout

    assert "v1: float32 = negative(v0)\n    store(x1, v1)" in failures[OP("negative-float32")]
    _, *command = shlex.split(
        next(line for line in failures[OP("negative-float32")].splitlines() if "--evaluate" in line)
    )
    again = garray(*command)
    assert (again.returncode, again.stdout) == (1, "WRONG: 0.0, expected -0.0\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("negative float32 0.0", "-0.0"),
        ("sqrt complex64 -4.0-0.0j", "-2j"),
        ("where uint64 False 1 18446744073709551615", "18446744073709551615"),
        ("signbit float64 -nan", "True"),
        ("to_int8 float32 -3.5", "-3"),
    ],
)
def test_evaluate_on_a_sound_device(text, expected, capsys):
    assert main(["conformance", "--device", "numpy", "--evaluate", text]) == 0
    assert capsys.readouterr().out == f"RIGHT: {expected}, expected {expected}\n"


@pytest.mark.parametrize(
    "text", ["", "exp", "exp int8 1", "exp float32", "exp float32 1 2", "add int8 1 300", "to_x bool 1"]
)
def test_evaluate_refuses_what_is_no_op(text, capsys):
    assert main(["conformance", "--device", "numpy", "--evaluate", text]) == 2
    assert "--evaluate" in capsys.readouterr().err


def summary_of(outcomes, *known, scope="ops"):
    results = Results("garray conformance", [Known(test, "A <reason>.") for test in known])
    for test, (status, text) in outcomes.items():
        results._take(pytest.TestReport(test, ("", 0, ""), {}, status, text, "call"))
    return results.summary(ga.device("numpy"), scope, True)


PASS, FAIL = ("passed", None), ("failed", "wrong")
LACKS = ("skipped", ("", 0, "Skipped: not supported: the device declares no float64"))
EXP, LOG, SIN = OP("exp-float32"), OP("log-float32"), OP("sin-float64")


def test_skip_that_the_device_did_not_declare_is_a_failure():
    assert summary_of({EXP: ("skipped", ("", 0, "Skipped: too slow"))})["verdict"] == "failed"


def test_text_from_a_driver_stays_text_in_the_page():
    markup = '<img src="x"> & Co'
    summary = summary_of({EXP: ("failed", markup)})
    summary["declares"] |= {"name": markup, "driver": markup}
    page = as_html(summary)
    assert page.count("&lt;img src=&quot;x&quot;&gt; &amp; Co") == 3
    assert not any(tag in page for tag in ("<img", "<script", "<link"))


def test_known_failure_is_shown_and_does_not_fail_the_run():
    summary = summary_of({EXP: FAIL, LOG: PASS}, "*[exp-float32-*]")
    assert summary["verdict"] == "passed"
    assert "Known (1): *[exp-float32-*]: A <reason>." in as_text(summary)
    assert "A &lt;reason&gt;." in as_html(summary)
    assert summary_of({EXP: FAIL, LOG: FAIL, SIN: PASS}, EXP)["verdict"] == "failed"


def test_known_failure_that_passes_or_names_no_test_fails_the_run():
    assert "It passes, but is listed" in as_text(summary_of({EXP: PASS, LOG: PASS}, EXP))
    assert summary_of({EXP: PASS, LOG: PASS}, EXP)["verdict"] == "failed"
    assert summary_of({LOG: PASS}, EXP)["verdict"] == "passed"
    assert summary_of({LOG: PASS}, EXP, scope="")["verdict"] == "failed"


@pytest.mark.parametrize(
    "text", [None, "=", "[[failure]]\ntest = 'x'", "[[failures]]\ntest = 'x'\nreason = 'y'", "failure = [1]"]
)
def test_bad_file_of_known_failures_is_refused(text, tmp_path, capsys):
    if text:
        (tmp_path / "known.toml").write_text(text)
    assert main(["conformance", "--known", str(tmp_path / "known.toml")]) == 2
    assert "--known" in capsys.readouterr().err


def test_comparison_says_what_a_new_driver_changed(tmp_path, capsys):
    def compare(old, new):
        paths = [tmp_path / "old.json", tmp_path / "new.json"]
        for path, summary in zip(paths, (old, new)):
            path.write_text(json.dumps(summary))
        return main(["conformance", "--compare", *map(str, paths)]), capsys.readouterr().out.splitlines()

    old, new = summary_of({EXP: FAIL, LOG: PASS, SIN: PASS}, EXP), summary_of({EXP: PASS, LOG: FAIL, SIN: LACKS}, EXP)
    old["declares"]["driver"], new["declares"]["driver"] = "1.0", "2.0"
    status, lines = compare(old, new)
    assert status == 1
    assert {"driver: 1.0 -> 2.0", f"Now fails: {LOG}", f"No longer fails: {EXP}", "scalar sin, float64: ok -> -"} < {
        *lines
    }
    assert compare(old, old) == (0, ["NO WORSE: 0 now fail, 0 no longer do, 0 lost their support"])
    assert compare(old, {"some": "other file"})[0] == 2


class Modest(SoundDevice):
    """Has no float64 and little room for arguments, and refuses any kernel that oversteps."""

    info = dataclasses.replace(
        SoundDevice.info,
        dtypes=frozenset(DTYPES) - {np.dtype(np.float64), np.dtype(np.complex128)},
        max_argument_bytes=256,
        max_row_length=64,
        max_buffers=8,
    )

    def prepare(self, kernel, geometry, aligned):
        assert {part.dtype for part in (*kernel.nodes, *kernel.operands)} <= self.info.dtypes
        buffers = len({operand.buffer for operand in kernel.operands} - {None})
        scalars = sum(1 + (node.dtype.kind == "c") for node in kernel.nodes if isinstance(node, Scalar))
        rank = len(geometry.shape)
        assert buffers <= self.info.max_buffers
        assert 8 * (buffers + len(kernel.operands) * (1 + rank) + rank + scalars) <= self.info.max_argument_bytes
        return super().prepare(kernel, geometry, aligned)


def test_modest_device_passes_what_it_declares():
    results, parts = Results("garray conformance"), [str(SUITE / part) for part in ("ops", "programs")]
    options = ["-q", "-m", "not thorough", "-k", "not large and not long_rows and not linalg"]
    with ga.Device("modest", Modest()) as device:
        pytest.main([*ISOLATED, *options, *parts], plugins=[results])
    del devices.started["modest"]
    summary = results.summary(device, "", True)
    assert summary["failures"] == []
    assert summary["table"]["scalar exp"]["float32"]["passed"]
    assert not summary["table"]["scalar exp"]["float64"]["passed"]
    assert "the device declares no float64" in summary["not_supported"]
