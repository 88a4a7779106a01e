"""The runtime and a kernel, built for 64-bit Arm Linux with the backend's own options, and run under an emulator."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import garray as ga
from garray_cc._compiler import Compiler
from garray_cc._search import zig
from garray_cpu import _runtime

GCC, QEMU = "aarch64-linux-gnu-gcc", "qemu-aarch64"
pytestmark = pytest.mark.skipif(
    not (shutil.which(GCC) and shutil.which(QEMU) and zig()) and not os.environ.get("CI"),
    reason='needs the "cpu" extra, and Debian\'s gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user',
)


@pytest.mark.parametrize("cold_device", ["cpu"], indirect=True)
@pytest.mark.parametrize("name", ["gcc", "zig"])
def test_kernel_runs_on_the_pool_of_threads(cold_device, name, tmp_path, monkeypatch):
    host, launches = np.random.default_rng(0).random((600, 500), np.float32), []
    x = ga.asarray(host)
    ga.flush()
    monkeypatch.setattr(
        x._tape.device, "_launcher_for", lambda source, *_: lambda *launch: launches.append((source, *launch))
    )
    result = ga.sqrt(x * 3 + 1).max(1)
    ga.flush()
    ((source, groups, buffers, args),) = launches

    command = [GCC] if name == "gcc" else [*zig(), "-target", "aarch64-linux-gnu"]
    compiler = Compiler(command, [], "linux", "aarch64")
    runtime, kernel = (compiler.start(text, plain=True).result() for text in (_runtime.source(), source))
    paths = [tmp_path / f"file{number}" for number in range(3 + len(buffers))]
    for path, content in zip(paths, [runtime, kernel, args, *buffers]):
        path.write_bytes(content)
    subprocess.run([GCC, "-w", Path(__file__).with_name("launcher.c"), "-o", tmp_path / "launcher"], check=True)
    emulated = [QEMU, "-L", "/usr/aarch64-linux-gnu", tmp_path / "launcher", *paths[:2], str(groups), *paths[2:]]
    done = subprocess.run(emulated, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr, done.stdout.split()) == (0, "", ["thread"] * 2)

    for path, buffer in zip(paths[3:], buffers):
        buffer[:] = np.fromfile(path, np.uint8)
    np.testing.assert_array_equal(result.get(), np.sqrt(host * 3 + 1).max(1))
