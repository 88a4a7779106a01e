"""Finding a compiler, surviving a broken one, and building for other systems."""

import ctypes
import functools
import gc
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import garray as ga
from garray.backend import settings
from garray_cc import _compiler, _features, _loader, _processes, _search
from garray_cpu._device import CpuDevice

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the fake compilers are shell scripts")
SUM = "import garray as ga; x = ga.exp(ga.zeros(2**20)).sum(); print(float(x), x.device, x.device.info.driver)"
WITHOUT_ZIG = "import sys; sys.modules['ziglang'] = None; "


def python(program, tmp_path, **environment):
    inherited = {name: value for name, value in os.environ.items() if name not in ("CC", "GARRAY_BACKEND")}
    # No GPU is to be chosen first.
    program = f"import sys; sys.modules['pyopencl'] = sys.modules['cupy'] = None; {program}"
    environment = inherited | {"GARRAY_CACHE_DIR": str(tmp_path / "cache")} | environment
    return subprocess.run(
        [sys.executable, "-c", program], env=environment, cwd=tmp_path, capture_output=True, text=True
    )


def fake_compiler(folder, otherwise):
    path = folder / "cc"
    path.write_text(f'#!/bin/sh\nif [ "$1" = --version ]; then echo fake 1; else {otherwise}; fi\n')
    path.chmod(0o755)
    return str(path)


def test_cpu_is_the_default_where_there_is_no_gpu(tmp_path):
    done = python(SUM, tmp_path)
    assert (done.stdout.split()[:2], done.stderr) == (["1048576.0", "cpu"], "")


def test_with_no_compiler_the_simulation_is_the_default_and_nothing_warns(tmp_path):
    done = python(WITHOUT_ZIG + SUM, tmp_path, PATH=str(tmp_path))
    assert (done.stdout.split()[:2], done.stderr) == (["1048576.0", "numpy"], "")
    done = python(WITHOUT_ZIG + SUM, tmp_path, PATH=str(tmp_path), GARRAY_BACKEND="cpu")
    assert 'no C compiler was found. Install gcc or clang, or this package\'s "cpu" extra' in done.stderr


@pytest.mark.skipif(not _search.zig() and not os.environ.get("CI"), reason='needs the "cpu" extra')
def test_the_extra_stands_in_for_a_system_compiler_that_is_broken(tmp_path):
    fake_compiler(tmp_path, "exit 1")
    done = python(SUM, tmp_path, PATH=str(tmp_path), HOME=str(tmp_path / "home"))
    assert (done.stdout.split()[:3], done.stderr) == (["1048576.0", "cpu", "clang"], "")
    assert {path.name for path in tmp_path.iterdir()} == {"cc", "cache"}, "nothing is left here, or in the home folder"


def test_broken_compiler_is_a_warning_for_the_default_and_a_line_of_garray_devices(tmp_path):
    broken = fake_compiler(tmp_path, "echo no assembler >&2; exit 1")
    done = python(SUM, tmp_path, CC=broken)
    assert done.stdout.split()[:2] == ["1048576.0", "numpy"]
    assert "cpu is installed, but no C compiler works" in done.stderr
    done = python("from garray._command import main; main(['devices'])", tmp_path, CC=broken)
    (line,) = (line for line in done.stdout.splitlines() if line.startswith("cpu"))
    assert all(words in line for words in ("unavailable", "no assembler", "Correct CC"))


@pytest.mark.parametrize(
    ("otherwise", "message"),
    [
        ("exit 0", "made no library"),
        ('for last; do :; done; echo junk > "$last"', "could not be loaded"),
        ("echo 'ld: No space left on device' >&2; exit 1", "Free some space, or set TMPDIR"),
        (None, "could not be run: No such file"),
    ],
)
def test_compiler_that_fails_is_named_with_the_cause(otherwise, message, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", fake_compiler(tmp_path, otherwise) if otherwise else str(tmp_path / "cc"))
    with pytest.raises(ga.BackendUnavailableError, match=message):
        CpuDevice().start()


def test_missing_temporary_folder_is_named_with_the_cure(tmp_path, monkeypatch):
    device = CpuDevice()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(ga.CompilationError, match=r"gone.*set TMPDIR"):
        device.compile("int x;")


def test_code_loads_if_either_the_temporary_folder_or_the_cache_allows_it(tmp_path, monkeypatch):
    def noexec(*folders):
        def load(path):
            if any(os.path.dirname(path) == str(folder) for folder in folders):
                raise OSError(f"{path}: failed to map segment from shared object")
            return real(path)

        monkeypatch.setattr(ctypes, "CDLL", load)

    real = ctypes.CDLL
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for folder in (tmp_path, settings().cache_dir):
        noexec(folder)
        CpuDevice().start()
    noexec(tmp_path, settings().cache_dir)
    with pytest.raises(ga.BackendUnavailableError, match=r"failed to map segment.*not mounted noexec"):
        CpuDevice().start()
    assert not list(tmp_path.iterdir())


def test_processors_with_other_instructions_do_not_share_binaries(monkeypatch):
    keys = set()
    for features in (["sse4.2"], ["sse4.2", "avx2"]):
        monkeypatch.setattr(_features, "features", features.copy)
        keys.add(CpuDevice().compiler)
    assert len(keys) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_kernel_is_unloaded_with_its_handle():
    def libraries():
        with open("/proc/self/maps") as maps:
            return len({line.split()[5] for line in maps if "/garray-" in line and ".so" in line})

    device = CpuDevice()
    device.start()
    binary = device.compile("void *functions, *run; long long work_at, work_bytes;")
    gc.collect()
    before = libraries()
    handles = [device.load(binary) for _ in range(5)]
    assert libraries() == before + 5
    handles.clear()
    assert libraries() == before


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_system_that_keeps_a_loaded_library_is_rid_of_it_at_unloading_or_by_the_next_process(tmp_path, monkeypatch):
    def unlink(path, **options):
        if str(path) in Path("/proc/self/maps").read_text():
            raise PermissionError(path)
        real(path, **options)

    device, real = CpuDevice(), os.unlink
    device.start()
    binary = device.compile("void *functions, *run; long long work_at, work_bytes;")
    (left := tmp_path / f"{_loader._PREFIX}left.so").touch()
    os.utime(left, (0, 0))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(os, "unlink", unlink)
    handle = device.load(binary)
    assert [str(path) for path in tmp_path.iterdir()] == [handle.library._name]
    del handle
    assert not list(tmp_path.iterdir())


def test_system_with_no_shell_compiles_too(tmp_path, monkeypatch):
    monkeypatch.setattr(_processes, "Process", _processes.Child)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    device = CpuDevice()
    assert _loader.load(device.compile("int seven(void) { return 7; }")).seven() == 7
    with pytest.raises(ga.CompilationError, match=r"status 1.*nonsense"):
        device.compile("#error nonsense")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("recent", [True, False])
def test_gcc_on_windows_uses_avx_only_with_unaligned_moves(recent, tmp_path, monkeypatch):
    refusal = "" if recent else 'case "$*" in *unaligned*) exit 1;; esac;'
    without_avx = 'for word; do shift; case $word in -mavx*|-Wa*) ;; *) set -- "$@" $word;; esac; done'
    (path := tmp_path / "cc").write_text(f'#!/bin/sh\n{refusal} {without_avx}\nexec gcc "$@"\n')
    path.chmod(0o755)
    monkeypatch.setenv("CC", str(path))
    monkeypatch.setattr(_features, "features", ["avx", "avx2"].copy)
    monkeypatch.setattr(_compiler, "Compiler", functools.partial(_compiler.Compiler, system="win32"))
    (device := CpuDevice()).start()
    assert ("-mavx" in device.compiler, "-muse-unaligned-vector-move" in device.compiler) == (recent, recent)


def test_libraries_are_numpys_with_no_warning_and_no_trip_through_the_host():
    a = np.random.default_rng(0).random((40, 40))
    x, before = ga.asarray(a, device="cpu"), ga.stats().host_fallbacks
    for function in (lambda xp, v: v @ v.T.copy(), lambda xp, v: xp.linalg.eigvalsh(v), lambda xp, v: xp.fft.rfft(v)):
        np.testing.assert_allclose(ga.asnumpy(function(ga, x)), function(np, a), rtol=1e-12, atol=1e-12)
    assert ga.stats().host_fallbacks == before
