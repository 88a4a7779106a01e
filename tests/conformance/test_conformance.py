"""The conformance suite on each backend that runs without a GPU. These are the long tests.

Each backend runs the parts that can tell it from the others. The simulation runs all the front-end's tests, `cpu` runs
the generator under the front-end, and a backend that shares those two with them runs the op level.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from garray._scaffold import write_backend
from garray_conformance import suite_on
from garray_conformance.runner import SUITE

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
SOME_DTYPES = "float32 or complex64 or uint64 or test_memory or test_procedure"
THROUGH_THE_FRONT_END = (
    "functions/test_exchange.py",
    "programs/test_contention.py",
    "programs/test_random_programs.py",
)


def passes(device, *options):
    suite_on(device, "-j", "0", *options)()  # these tests are shared among the cores already


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Install a plugin where only this test sees it."""

    def run(project):
        site = tmp_path / "site"
        options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", site]
        subprocess.run([sys.executable, "-m", "pip", "install", *options, project], check=True)
        monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)

    return run


def test_simulation_passes_the_op_level():
    passes("numpy", "ops")


def test_simulation_passes_the_rest():
    passes("numpy", *sorted({path.parent.name for path in SUITE.glob("*/test_*.py")} - {"ops"}))


def test_simulation_passes_at_precision_64(monkeypatch):
    """The op level names every dtype, so the precision cannot change it. SciPy's tests name most."""
    monkeypatch.setenv("GARRAY_PRECISION", "64")
    passes("numpy", "functions", "programs")
    passes("numpy", "--quick", "scipy")


def test_cpu_passes():
    passes("cpu", "--quick")


def test_opencl_passes(monkeypatch):
    """PoCL is slow to compile, and shares the generator with `cpu`, which runs every dtype."""
    monkeypatch.delenv("POCL_EXTRA_BUILD_FLAGS", raising=False)
    passes("opencl", "--quick", "ops", "-k", f"{SOME_DTYPES} or test_sharing")
    passes("opencl", "--quick", "programs/test_user_kernels.py", *THROUGH_THE_FRONT_END)


def test_new_backend_passes_as_it_stands(tmp_path, install):
    install(project := write_backend("fresh", tmp_path))
    assert 'suite_on("fresh", "--quick")' in (project / "tests" / "test_conformance.py").read_text()
    passes("fresh", "--quick", "ops", *THROUGH_THE_FRONT_END)


def test_c_example_passes(install):
    """Its dialect is the generator's default, which `cpu` does not use, and its routines are `HostDevice`'s."""
    install(EXAMPLES / "garray-c")
    passes("c", "--quick", "ops", "-k", SOME_DTYPES)


def test_failing_run_fails_the_test_that_holds_it():
    with pytest.raises(AssertionError, match="abacus does not pass"):
        passes("abacus")
