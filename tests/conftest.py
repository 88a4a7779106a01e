"""`device` runs a test on each device named in GARRAY_TEST_DEVICES.

A device that does not work is a failure. The exception is OpenCL outside CI, unless that variable names it: then the
tests that need it are skipped, with the reason. They have `opencl` in their id, or use `working_opencl`.
"""

import functools
import gc
import os
import signal

import pytest

import garray as ga
from garray._array import transfer
from garray._interop import lending
from garray._record.tapes import tape_of
from garray._runtime.trial import fault_of
from garray.backend import DiskCache, LruCache
from garray_codegen._background import Background
from garray_conformance.suite.programs.harness import conditions, forget_jobs

# PoCL would compile each kernel a second time, for its launch's shape, and compiling is most of the tests' time.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
# A test that names no device is about the front-end, and need compile nothing.
os.environ.setdefault("GARRAY_BACKEND", "numpy")

DEVICES = os.environ.get("GARRAY_TEST_DEVICES", "numpy,cpu,opencl").split(",")
OPENCL_IS_REQUIRED = bool(os.environ.get("CI")) or "opencl" in os.environ.get("GARRAY_TEST_DEVICES", "")
collect_ignore = [] if any(name.startswith("cuda") for name in DEVICES) else ["core/interop/test_interop_cuda.py"]


signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with Ctrl-C ignored

_fault_of = functools.cache(fault_of)


def _require_opencl():
    if not OPENCL_IS_REQUIRED and (fault := _fault_of("opencl")):
        pytest.skip(f"OpenCL does not work here: {fault}")


@pytest.fixture(scope="session")
def working_opencl():
    _require_opencl()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if "opencl" in item.nodeid:
        _require_opencl()


def pytest_collection_modifyitems(items):
    """The longest come first, so that the workers end together."""
    items.sort(key=lambda item: item.path.name not in ("test_conformance.py", "test_reports.py"))


def pytest_collection_finish():
    """The tests and all that they have imported are there for good, and the collector need not go over them again."""
    gc.freeze()


def pytest_terminal_summary(terminalreporter):
    reasons = {report.longrepr[2] for report in terminalreporter.stats.get("skipped", [])}
    for reason in sorted(reason for reason in reasons if "OpenCL does not work here" in reason)[:1]:
        terminalreporter.write_line(reason, yellow=True)


@pytest.fixture(autouse=True)
def _fresh_warnings():
    """A trip through the host is warned of once, and no test should depend on which came before it."""
    transfer._warned.clear()


@pytest.fixture(params=DEVICES)
def device(request):
    ga.flush()
    with ga.device(request.param) as chosen:
        yield chosen


@pytest.fixture(params=[name for name in DEVICES if name != "numpy"])
def cold_device(request, tmp_path, monkeypatch):
    """A device that compiles every kernel that it meets, and has none yet: there, a count of compilations can fail."""
    ga.flush()
    with ga.device(request.param) as chosen, conditions(earned=0):
        tape = tape_of(chosen)
        for name, empty in {
            "_disk": DiskCache(tmp_path / "kernels"),
            "_handles": LruCache(1024),
            "_compiling": Background(tape.device.start_compiler, tape.device._save),
        }.items():
            monkeypatch.setattr(tape.device, name, empty)
        forget_jobs(tape)
        yield chosen


@pytest.fixture(params=["as it is", "apart"])
def apart_or_not(request, device, monkeypatch):
    """Each device, and each again as a GPU is: with memory that the host cannot see."""
    if request.param == "apart":
        monkeypatch.setattr(lending, "is_host_memory", lambda tape: False)


@pytest.fixture
def simulation():
    """For tests of the front-end alone, which no backend can change."""
    ga.flush()
    with ga.device("numpy") as chosen:
        yield chosen
