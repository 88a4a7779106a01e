"""The conformance suite on each backend that runs without a GPU. These are the long tests."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from garray._scaffold import write_backend
from garray_conformance import suite_on

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "garray-c"


@pytest.fixture
def install_and_test(tmp_path, monkeypatch):
    """Install a plugin where only this test sees it, and run its own tests, which run the quick suite."""

    def run(project):
        site = tmp_path / "site"
        options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", site]
        subprocess.run([sys.executable, "-m", "pip", "install", *options, project], check=True)
        monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
        subprocess.run([sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "tests"], cwd=project, check=True)

    return run


@pytest.mark.parametrize("precision", ["32", "64"])
def test_simulation_passes_the_whole_suite(precision, monkeypatch):
    monkeypatch.setenv("GARRAY_PRECISION", precision)
    suite_on("numpy")()


def test_cpu_passes():
    suite_on("cpu", "--quick")()


def test_opencl_passes():
    suite_on("opencl", "--quick")()


def test_new_backend_passes_as_it_stands(tmp_path, install_and_test):
    install_and_test(write_backend("fresh", tmp_path))


def test_c_example_passes(install_and_test):
    install_and_test(EXAMPLE)
