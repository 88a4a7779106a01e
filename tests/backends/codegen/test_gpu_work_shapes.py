"""Generated kernels in the work shapes of a GPU, on whatever OpenCL device there is. A CPU gets other source."""

import numpy as np
import pytest

import garray as ga
from garray._runtime import devices
from garray_conformance.oracle import agree
from garray_opencl._device import OpenCLDevice, find_devices


@pytest.fixture(scope="module", autouse=True)
def gpu_shapes(working_opencl):
    with ga.Device("gpu-shapes", OpenCLDevice(next(iter(find_devices())).cl_device, cpu_shapes=False)):
        yield
    del devices.started["gpu-shapes"]


def row_program(xp, x):
    lowered = x - x.max(1, keepdims=True)
    return lowered * lowered.sum(1, keepdims=True)


def added_at(xp, x):
    table = xp.zeros(7, x.dtype)
    xp.add.at(table, x.astype(xp.int64), x)
    return table


def counted(xp, x):
    table = xp.zeros(5000, xp.int32)
    xp.add.at(table, xp.arange(len(x)) % 4999, x.astype(xp.int32))
    return table


PROGRAMS = {
    "vectors and a tail": (lambda xp, x: x * x + 1, (1027,)),
    "unaligned lanes": (lambda xp, x: x[1:, 1:] - x[:-1, :-1], (9, 71)),
    "tiles": (lambda xp, x: x + x.T, (131, 131)),
    "row held in registers": (row_program, (5, 1000)),
    "short rows": (row_program, (301, 10)),
    "rows of three": (lambda xp, x: x.argmax(1) + x.sum(1).astype(int), (301, 3)),
    "short columns": (row_program, (3, 21, 100)),
    "split columns": (lambda xp, x: (x.sum(0), x.argmin(0)), (3001, 36)),
    "one long row": (lambda xp, x: (x.sum(), x.argmax()), (200_001,)),
    "atomics": (added_at, (5000,)),
    "sums in local memory and beyond it": (counted, (70_001,)),
    "weights in fixed point": (lambda xp, x: xp.histogram(x, 64, (-2, 2), weights=x)[0], (70_001,)),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_agrees_with_numpy(name):
    program, shape = PROGRAMS[name]
    agree(program, np.random.default_rng(0).integers(-3, 4, shape).astype(np.float32))
