"""`device` runs a test on each device named in GARRAY_TEST_DEVICES. One that cannot start is a failure."""

import os
import signal

import pytest

import garray as ga

# PoCL would compile each kernel a second time, for its launch's shape, and compiling is most of the tests' time.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")

DEVICES = os.environ.get("GARRAY_TEST_DEVICES", "numpy,opencl").split(",")
collect_ignore = [] if any(name.startswith("cuda") for name in DEVICES) else ["core/interop/test_interop_cuda.py"]


signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with Ctrl-C ignored


@pytest.fixture(params=DEVICES)
def device(request):
    ga.flush()
    with ga.device(request.param) as chosen:
        yield chosen


@pytest.fixture
def simulation():
    """For tests of the front-end alone, which no backend can change."""
    ga.flush()
    with ga.device("numpy") as chosen:
        yield chosen
