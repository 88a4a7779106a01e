"""What goes wrong with a device costs only speed."""

import os
import shutil

import pytest

LOOP = """
    import os, numpy as np
    u = np.arange(250_000.0)
    for step in range(4):
        v = u * 3 + 1
        u[1:] = v[:-1] - u[1:]
    open("later", "w").close()
    for step in range(4):
        u += np.abs(v - u)
        print(u.sum(), v[-1])
    os.remove("later")
"""

PLUGIN = """
    import dataclasses, os
    import numpy as np
    from garray.backend import Backend, hookimpl
    from garray_numpy._device import NumpyDevice

    class Gpu(NumpyDevice):
        def __init__(self):
            super().__init__()
            lacks = {np.dtype(float), np.dtype(complex)} if os.environ["FAULT"] == "float64" else set()
            self.info = dataclasses.replace(self.info, priority=1000, dtypes=frozenset(self.info.dtypes) - lacks)

        def start(self):
            open("started", "w").close()
            if os.environ["FAULT"] == "start":
                raise RuntimeError("the driver is asleep")

    @hookimpl
    def garray_backend():
        return Backend(name="toy", api_version=2, devices=lambda: [Gpu()])
"""


@pytest.fixture
def project(folder):
    folder.write("main.py", LOOP)
    return folder


def install_gpu(folder, fault):
    folder.write("site-packages/toy.py", PLUGIN)
    folder.write("site-packages/toy-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: toy\nVersion: 1\n")
    folder.write("site-packages/toy-1.dist-info/entry_points.txt", "[garray]\ntoy = toy\n")
    folder.environment["FAULT"] = fault


def test_no_compiler_is_an_error_only_if_cpu_is_named(project):
    project.environment["CC"] = str(project.path / "absent")
    project.profiled("main.py", device=None)
    code, out, err = project.garray("main.py", device="cpu")
    assert (code, out) == (2, "")
    assert "CC" in err


def test_compiler_that_fails_later(project):
    compiler = shutil.which("cc") or shutil.which("gcc") or shutil.which("clang")
    project.write("cc", f'#!/bin/sh\n[ -e "{project.path}/later" ] && exit 1\nexec "{compiler}" "$@"\n')
    (project.path / "cc").chmod(0o755)
    project.environment |= {"CC": str(project.path / "cc"), "GARRAY_CACHE_DIR": str(project.path / "cache")}
    assert project.profiled("main.py", device="cpu")[0] > 0


def test_memory_limit_that_is_too_small(project, device):
    project.environment["GARRAY_MEMORY_LIMIT"] = "3000000"
    assert project.profiled("main.py", device=str(device))[0] > 0


def test_cache_that_cannot_be_written(project):
    project.environment["GARRAY_CACHE_DIR"] = os.path.join(os.devnull, "cache")
    assert project.profiled("main.py", device="cpu")[0] > 0


def test_no_folder_at_all_can_be_written(project):
    project.environment["GARRAY_CACHE_DIR"] = os.path.join(os.devnull, "cache")
    project.write("main.py", f"\n    import os, tempfile\n    tempfile.tempdir = os.devnull{LOOP}")
    project.profiled("main.py", device=None)


def test_gpu_that_will_not_start_is_an_error_only_if_it_is_named(project):
    install_gpu(project, "start")
    assert project.profiled("main.py", device=None)[0] > 0
    assert (project.path / "started").exists()
    code, out, err = project.garray("main.py", device="toy")
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert "asleep" in err


def test_gpu_without_float64_is_not_chosen_for_it(project):
    install_gpu(project, "float64")
    assert project.profiled("main.py", device=None)[0] > 0
    assert not (project.path / "started").exists()
    project.profiled("main.py", device="toy")
