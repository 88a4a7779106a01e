"""`garray_cc.Build`, which the accelerator uses without the engine."""

import gc
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from garray_cc import Build, CompilationError, Compilers, _features, _processes, _search

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, and the fake compilers are shell scripts")
SEVEN = "int seven(void) { return 7; }"
CC = shutil.which("cc")


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("GARRAY_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not list(folder.iterdir())


def script(path, before):
    path.write_text(f'#!/bin/sh\nPATH={os.environ["PATH"]}\n[ "$1" = --version ] || {{ {before}; }}\nexec {CC} "$@"\n')
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def hold(tmp_path, monkeypatch):
    """A file for whose removal the compiler waits."""
    (path := tmp_path / "hold").touch()
    monkeypatch.setenv("CC", script(tmp_path / "cc", f"while [ -e {path} ]; do sleep 0.01; done"))
    yield path
    path.unlink(missing_ok=True)


def python(code):
    program = f"import os, sys, garray_cc\nbuild = garray_cc.Build({SEVEN!r})\n{code}"
    done = subprocess.run([sys.executable, "-W", "error", "-c", program], capture_output=True, text=True, timeout=60)
    assert not done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("optimise", [True, False])
@pytest.mark.parametrize("name", ["system", "zig"])
def test_arithmetic_is_as_written_at_either_level(name, optimise, monkeypatch):
    if name == "zig":
        if not _search.zig() and not os.environ.get("CI"):
            pytest.skip('needs the "cpu" extra')
        monkeypatch.setenv("PATH", "")
    source = """
    volatile double a = 1 + 0x1p-30, b = 1 - 0x1p-30, c = -1;
    int is_fused(void) { return a * b + c != 0; }
    int shifted(int n) { return n << 1; }
    #ifdef __OPTIMIZE__
    int optimised;
    #endif
    """
    library = Build(source, optimise).library()
    assert (library.is_fused(), library.shifted(-3), hasattr(library, "optimised")) == (0, -6, optimise)


def test_library_in_the_cache_needs_no_process_and_no_slow_import():
    assert python("print(build.library().seven())") == ["7"]
    slow = {"garray", "subprocess", "tempfile", "shutil", "hashlib", "pathlib"}
    before = subprocess.check_output([sys.executable, "-c", "import numpy, sys; print(*sys.modules)"], text=True)
    seven, *modules = python("print(build.library().seven(), *sys.modules)")
    assert (seven, (set(modules) - set(before.split())) & {*slow, "garray_cc._processes"}) == ("7", set())


def test_key_holds_the_compiler_the_processor_and_the_level(tmp_path, monkeypatch):
    def compilations(**options):
        Build(SEVEN, **options).library()
        return len((tmp_path / "calls").read_text())

    monkeypatch.setenv("CC", script(tmp_path / "cc", f"echo >> {tmp_path}/calls"))
    assert [compilations(), compilations(), compilations(optimise=False)] == [1, 1, 2]
    os.utime(tmp_path / "cc", (0, 0))
    assert compilations() == 3
    monkeypatch.setattr(_features, "features", list)
    monkeypatch.setattr("platform.machine", lambda: "other")
    assert compilations() == 4


@pytest.mark.parametrize("fault", ["exit 1", 'for last; do :; done; echo junk > "$last"; exit'])
def test_next_compiler_stands_in_and_its_library_is_cached(fault, tmp_path, monkeypatch):
    script(tmp_path / "cc", fault)
    script(tmp_path / "gcc", ":")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert Build(SEVEN).library().seven() == 7
    monkeypatch.setattr(_processes, "Process", None)
    assert Build(SEVEN).library().seven() == 7


@pytest.mark.parametrize(
    ("compiler", "source", "message"),
    [("absent", SEVEN, "could not be run"), ("'cc", SEVEN, "Correct CC"), ("cc", "#error nonsense", "nonsense")],
)
def test_only_library_raises(compiler, source, message, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    build = Build(source)
    for _ in range(2):
        with pytest.raises(CompilationError, match=message):
            build.library()


def test_build_that_is_dropped_stops_its_compiler(hold, temporary):
    build = Build(SEVEN)
    assert list(temporary.iterdir())
    del build
    assert not list(temporary.iterdir())


def test_exit_waits_for_no_compiler(hold):
    assert python("") == []


def test_build_that_has_ended_is_cached_even_if_it_is_never_loaded(tmp_path):
    python("build._under_way.peek()[2][0].wait(None)")
    assert len(list((tmp_path / "cache" / "kernels").iterdir())) == 1


def test_child_of_a_fork_leaves_the_parents_compiler_alone(hold):
    code = f"""
if not os.fork():
    sys.exit()
os.wait()
print(len(os.listdir(os.environ["TMPDIR"])), flush=True)
os.unlink({str(hold)!r})
child = os.fork()
os.write(1, b"%d " % build.library().seven())
if child:
    os.wait()
"""
    assert python(code) == ["1", "7", "7"]


def test_library_is_unloaded_when_it_dies():
    library = Build(SEVEN).library()
    name = library._name
    assert (library.seven(), name in Path("/proc/self/maps").read_text()) == (7, True)
    del library
    gc.collect()
    assert name not in Path("/proc/self/maps").read_text()


def test_compilers_are_found_with_no_process(monkeypatch):
    monkeypatch.setattr(_processes, "Process", None)
    assert Compilers().commands[0] == [CC]
