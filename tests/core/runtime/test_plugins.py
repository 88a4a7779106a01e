"""Plugins that are wrong in some way, `garray new-backend`, and the `garray conformance` command."""

import ast
import dataclasses
import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import garray_cc
import garray_codegen
import garray_numpy
from garray import backend
from garray._command import main
from garray.backend import _hooks

DOCS = Path(__file__).parents[3] / "docs"
HEADER = """
import ctypes, dataclasses, os, sys
from garray.backend import *
from garray_numpy._device import NumpyDevice

def backend(name, **facts):
    return Backend(**{"name": name, "api_version": 2, "devices": lambda: [NumpyDevice()], **facts})
"""


def hook(value, name="garray_backend"):
    return f"@hookimpl\ndef {name}(): return {value}"


# The entry point's name, its source, and what its line in `garray devices` says.
BROKEN = {
    "future": (hook("backend('future', api_version=3)"), "for backend API 3, and this garray has API 2"),
    "duplicate": (hook("backend('NumPy')"), "already provides a backend named 'NumPy'"),
    "misspelt": (hook("backend('misspelt')", "garray_backends"), "there is no hook garray_backends"),
    "unmarked": ("def garray_backend(): return backend('unmarked')", "marked with @hookimpl"),
    "import": ("raise OSError('no driver,\\n on two lines')", "OSError: no driver, on two lines"),
    "syntax": ("def (", "SyntaxError"),
    "exits": ("sys.exit(3)", "SystemExit: 3"),
    "raises": (hook("1 / 0"), "ZeroDivisionError"),
    "mistyped": (hook("NumpyDevice()"), "must return a Backend"),
    "colon": (hook("backend('a:1')"), "'a:1' cannot name a backend"),
    "listing": (hook("backend('listing', devices=lambda: 1 / 0, installed=lambda: 1 / 0)"), "ZeroDivisionError"),
    "quitting": (hook("backend('quitting', devices=sys.exit)"), "tried to exit"),
    "junk": (hook("backend('junk', devices=lambda: ['gpu'])"), "'gpu' is not a garray.backend.Device"),
    "devices": (hook("Command(name='devices', help='', run=print)", "garray_command"), "already has a command"),
    "options": (
        hook("Command(name='options', help='', run=print, add_arguments=lambda p: 1 / 0)", "garray_command"),
        "ZeroDivisionError",
    ),
}
UNRELIABLE = f"""
class Unreliable(NumpyDevice):
    def allocate(self, nbytes):
        if nbytes == 2**60:
            os.kill(os.getpid(), 9)
        return super().allocate(nbytes)

    def submit(self):
        ctypes.PyDLL(None).sleep(600)  # as a driver may, with the GIL held

{hook("backend('unreliable', devices=lambda: [Unreliable()])")}
"""


def python(folder, plugins, *arguments):
    """Run Python in `folder`, with these plugins installed there."""
    metadata = folder / "plugins-1.dist-info"
    metadata.mkdir(exist_ok=True)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: plugins\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[garray]\n" + "".join(f"{n} = plugin_{n}\n" for n in plugins))
    for name, source in plugins.items():
        (folder / f"plugin_{name}.py").write_text(HEADER + textwrap.dedent(source))
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": path, "GARRAY_BACKEND": ""}
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=200)


def test_each_broken_plugin_gets_one_line_and_harms_nothing_else(tmp_path):
    plugins = {name: source for name, (source, _) in BROKEN.items()} | {"sound": hook("backend('sound')")}
    program = "import garray as ga, garray._command as c; c.main(['devices']); print('sum', int(ga.ones(3).sum()))"
    result = python(tmp_path, plugins, "-c", program)
    assert result.returncode == 0, result.stderr
    lines = [line.split(maxsplit=1) for line in result.stdout.splitlines() if line]
    for name, (_, expected) in BROKEN.items():
        (text,) = [text for first, text in lines if first == name]
        assert expected in text
    assert dict(lines)["numpy"].startswith("simulation")
    assert dict(lines)["sound:0"].startswith("simulation")
    assert dict(lines)["sum"] == "3"


def test_when_every_device_fails_the_error_gives_each_cause(tmp_path):
    program = """if True:
        import garray as ga
        from garray._runtime.plugins import plugins
        for name in set(plugins().backends) - {"stalled", "absent"}:
            del plugins().backends[name]
        ga.ones(3)
    """
    stalled = "class Stalled(NumpyDevice):\n    def start(self): raise OSError('the driver is too old')\n"
    absent = "def listed(): raise BackendUnavailableError('no card was found.')\n"
    plugins = {
        "stalled": stalled + hook("backend('stalled', devices=lambda: [Stalled()])"),
        "absent": absent + hook("backend('absent', devices=listed)"),
        "future": BROKEN["future"][0],
    }
    message = python(tmp_path, plugins, "-c", program).stderr.rpartition("BackendUnavailableError")[2]
    assert all(cause in message for cause in ("the driver is too old", "no card was found", BROKEN["future"][1]))
    assert "pip" not in message


def test_loading_the_plugins_imports_no_test_tool_or_driver(tmp_path):
    program = "import sys, garray as ga; ga.device('numpy'); print(*sys.modules)"
    modules = set(python(tmp_path, {}, "-c", program).stdout.split())
    assert "garray_conformance.command" in modules
    assert not modules & {"pytest", "xdist", "pyopencl", "cupy"}


def test_crash_and_hang_fail_their_own_tests_and_not_the_run(tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option\n")
    (tmp_path / "conftest.py").write_text("raise RuntimeError('belongs to another project')")
    options = ["--device", "unreliable", "-j", "1", "--timeout", "5", "--report", "r.json", "--report", "r.html"]
    result = python(tmp_path, {"unreliable": UNRELIABLE}, "-m", "garray", "conformance", *options, "ops/test_memory.py")
    assert result.returncode == 1, result.stdout + result.stderr
    report = json.loads((tmp_path / "r.json").read_text())
    assert [failure["test"].partition("::")[2] for failure in report["failures"]] == [
        "test_impossible_allocation_raises_memory_error_and_harms_nothing",
        "test_launches_run_in_order_and_keep_their_buffers",
    ]
    assert report["counts"]["passed"] == 8
    assert report["failures"][0]["repeat"] in result.stdout
    assert result.stdout.splitlines()[-1].startswith("FAILED: unreliable:0")
    assert "FAILED: unreliable:0" in (tmp_path / "r.html").read_text()


def test_running_no_test_is_no_pass(tmp_path):
    options = ["--device", "numpy", "-j", "0", "-k", "nothing_is_named_so", "ops/test_memory.py"]
    result = python(tmp_path, {}, "-m", "garray", "conformance", *options)
    assert result.returncode == 2
    assert result.stdout.splitlines()[-1].startswith("INCOMPLETE")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--device", "abacus"], "no such backend"),
        (["--device", "numpy:7"], "no device '7'"),
        (["--report", "r.txt"], "must end in .json or .html"),
        (["--report", "missing/r.json"], "cannot be written"),
        (["opps"], "the suite has no 'opps'"),
        (["-j", "-1"], "cannot be negative"),
    ],
)
def test_bad_options_are_refused_before_any_test_runs(arguments, message, capsys):
    assert main(["conformance", *arguments]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("name", ["", "Metal", "2d", "a b", "a/b", "..", "a-", "a\n", "é", "auto", "numpy", "codegen"])
def test_new_backend_refuses_a_bad_name(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["new-backend", name]) == 2
    assert repr(name) in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_new_backend_never_overwrites(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["new-backend", "web-gpu"]) == 0
    device = tmp_path / "garray-web-gpu" / "garray_web_gpu" / "device.py"
    assert "class WebGpuDevice(ArrayDevice):" in device.read_text()
    device.write_text("mine")
    assert main(["new-backend", "web-gpu"]) == 2
    assert "exists already" in capsys.readouterr().err
    assert device.read_text() == "mine"


def test_guide_mentions_all_of_the_contract():
    names = {*backend.__all__, *garray_codegen.__all__, *(name for name in vars(_hooks) if name.startswith("garray_"))}
    names |= {*garray_numpy.__all__, *garray_cc.__all__}
    for record in (backend.Backend, backend.Command, backend.DeviceInfo, backend.Job, garray_codegen.Dialect):
        names |= {field.name for field in dataclasses.fields(record)}
    for base in (backend.Device, backend.ArrayDevice, garray_codegen.CompiledDevice):
        names |= {name for name in vars(base) if not name.startswith("_")}
    guide = (DOCS / "writing-a-backend.md").read_text()
    code = " ".join(re.findall(r"`([^`\n]+)`", guide))
    assert not names - set(re.findall(r"\w+", code))


@pytest.mark.parametrize(("name", "limit"), [("c", 300), ("torch", 120)])
def test_example_is_short_and_uses_only_public_names(name, limit):
    sources = [path.read_text() for path in (DOCS / "examples" / f"garray-{name}" / f"garray_{name}").glob("*.py")]
    assert 0 < sum(len(source.splitlines()) for source in sources) < limit
    public = {"garray.backend": backend.__all__, "garray_codegen": garray_codegen.__all__}
    public["garray_numpy"] = garray_numpy.__all__
    for node in (node for source in sources for node in ast.walk(ast.parse(source))):
        if isinstance(node, ast.ImportFrom) and re.match(rf"garray(?!_{name}\b)", node.module):
            assert {alias.name for alias in node.names} <= set(public[node.module])
