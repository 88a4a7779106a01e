"""The loops that only a CPU gets, at sizes that cut them in awkward places, and the helpers for `vector_math`."""

import dataclasses

import numpy as np
import pytest

import garray as ga
from garray._runtime import devices
from garray_conformance.oracle import agree
from garray_opencl._device import OpenCLDevice, find_devices


def transposed_in_place(xp, x):
    y = x.copy()
    y.T[1:] += x[:-1] * x.T[1:]
    return y


def rows_added_at(xp, x):
    table = xp.zeros((7, x.shape[1]), x.dtype)
    xp.add.at(table, x[:, 0].astype(xp.int64), x)
    return table


def gathers_between_calls(xp, x):
    first = x[x.astype(xp.int64)]
    return x[xp.exp2(abs(first)).astype(xp.int64)] / 3 + xp.sqrt(abs(first)) / 7 + first % 2


def interleaved_rows(xp, x):
    terms = x * x[:, :1] + x[:, :, :1]
    return terms, terms.sum(0), terms.argmin(0)


def rolled_every_way(xp, x):
    """Edges at a row's ends, at the end of a work item's lanes, together, and nowhere."""
    return sum(xp.roll(x, (k, shift), (0, 1)) * k for k, shift in enumerate((1, -1, 512, 513, 513, 1031, -600), 1))


def rolled_in_place(xp, x):
    y = x.copy()
    y += xp.exp2(abs(xp.roll(y, 700))) - xp.roll(y[::-1], -1)
    return y


PROGRAMS = {
    "pieces between edges": (rolled_every_way, (203, 1031)),
    "pieces with calls": (rolled_in_place, (400_003,)),
    "tiles that groups share": (lambda xp, x: x + x.T, (1301, 1301)),
    "tiles of what is written": (transposed_in_place, (701, 701)),
    "more transposes than tiles": (lambda xp, x: sum(x.T[k : k - 6] for k in range(6)) + x[6:], (501, 501)),
    "rows that repeat in a scatter": (rows_added_at, (3000, 301)),
    "scalar loops, vector loops and calls": (gathers_between_calls, (400_003,)),
    "columns wider than the lanes": (lambda xp, x: x.sum(0), (333, 4099)),
    "split rows with ties": (lambda xp, x: (x.argmax(1), x.min(1), x.sum(1)), (3, 500_009)),
    "a short axis taken whole": (lambda xp, x: (x * x[0] + x[:, :1], x.sum(0), x.argmax(0)), (7001, 11)),
    "rows of one vector": (lambda xp, x: x - (x * x[::-1]).sum(1, keepdims=True), (9001, 8)),
    "interleaved rows in blocks": (interleaved_rows, (1201, 7, 8)),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_agrees_with_numpy(name):
    program, shape = PROGRAMS[name]
    with ga.device("cpu"):
        agree(program, np.random.default_rng(0).integers(-3, 4, shape).astype(np.float32))


def test_roll_along_a_row_is_a_loop_that_can_be_vectorised():
    with ga.device("cpu"), ga.profile(quiet=True) as profile:
        agree(lambda xp, x: x + xp.roll(x, 1, 1), np.arange(6e4, dtype=np.float32).reshape(200, 300))
    loops = [line for line in profile.kernels[0].source.partition("run_group")[2].splitlines() if "l++" in line]
    assert ["LANE_LOOP" in line for line in loops] == [True]


def test_vector_math_is_all_that_a_plugin_need_set(working_opencl, request):
    implementation = OpenCLDevice(next(iter(find_devices())).cl_device, cpu_shapes=True)
    implementation.dialect = dataclasses.replace(implementation.dialect, functions="")
    request.addfinalizer(lambda: devices.started.pop("plugin", None))
    x = np.random.default_rng(0).uniform(0.1, 3, 1003).astype(np.float32)
    x[::50] = 1e30
    with ga.Device("plugin", implementation), ga.profile() as profile:
        agree(lambda xp, x: (xp.sin(x), xp.arctan2(x, 2), xp.log(x)), x, rtol=1e-6)
    assert any("vstore8(atan2(" in kernel.source for kernel in profile.kernels)
