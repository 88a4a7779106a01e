"""The random loops in simulation, and proof that each of their checks can fail."""

import dataclasses
import os
import subprocess
import sys
from unittest import mock

import pytest

from garray._plan import fuse
from garray._plan.budget import Budget
from garray._plan.cones import find_deferrable
from garray._record.tapes import tape_of
from garray_conformance.suite.programs import costs
from garray_conformance.suite.programs.harness import planted
from garray_conformance.suite.programs.loops import Loop


@pytest.mark.parametrize("start", range(100, 136, 12))
def test_loops_have_numpys_values_and_bounded_costs(simulation, start):
    for seed in range(start, start + 12):
        costs.check_loop(seed)


BOUNDS = {"live_bytes": 2**16, "pinned_bytes": 2**16, "broadcast": 2**12}
OUTER = "u = xp.outer(xp.arange(n, dtype=dtype), xp.arange(m, dtype=dtype))"
ITERATION = ("u = (u * 3 + 1) % 7", "read(u.max())")
NO_BUDGET = Budget, "charge", lambda *_: None
HISTORY_IS_KEPT = fuse, "find_deferrable", lambda *args: find_deferrable(*args[:-1], frozenset())
PLANTED = {
    "memory": (NO_BUDGET, ("t = t + xp.cumsum(x + i, axis=1)",)),
    "work": (HISTORY_IS_KEPT, ITERATION),
    "values": ((fuse.Fuser, "_hazard_floor", lambda *_: -1), ("w = u + 1\nu[1:] = x[:-1] + i\nt += w * u[::-1]",)),
}


@pytest.mark.parametrize("kind", PLANTED)
def test_planted_fault_is_caught(simulation, kind):
    fault, body = PLANTED[kind]
    loop = Loop((128, 128), "float32", OUTER, body)
    assert costs.fault_of(loop, BOUNDS) is None
    with planted(*fault):
        assert costs.fault_of(loop, BOUNDS).startswith(kind)


def test_ever_longer_kernels_are_caught(simulation):
    with planted(*HISTORY_IS_KEPT), mock.patch.object(costs, "_work", return_value=0):
        assert costs.fault_of(Loop((128, 128), "float32", OUTER, ITERATION), BOUNDS).startswith("code")


def test_compiling_at_every_launch_is_caught(simulation):
    device = tape_of(simulation).device
    prepare = device.prepare

    def forgetful(*args):
        job = prepare(*args)
        start = job.load()

        def compile_and_start(*arguments):
            device.compilations += 1
            start(*arguments)

        return dataclasses.replace(job, load=lambda: compile_and_start)

    loop = Loop((128, 128), "float32", "u = x + 1", ("read(xp.cumsum(xp.cumsum(u * i % 2, axis=0) % 3).max())",))
    assert costs.fault_of(loop, BOUNDS) is None
    with planted(device, "prepare", forgetful), mock.patch.object(device, "compilations", 0):
        assert costs.fault_of(loop, BOUNDS).startswith("compilations")


def test_failure_is_printed_as_a_program_that_runs(simulation):
    with planted(*NO_BUDGET), pytest.raises(AssertionError, match="memory") as failure:
        list(map(costs.check_loop, range(100)))
    source = str(failure.value).partition("\n\n")[2]
    assert subprocess.run([sys.executable, "-c", source], capture_output=True, check=True).stdout


@pytest.mark.parametrize("options", [["--loops"], ["--fused-only"]])
def test_command_shares_seeds_among_processes(options):
    command = [sys.executable, "-m", "garray_conformance.suite.programs", "0", "6", "--jobs", "2", *options]
    output = subprocess.check_output(command, env=os.environ | {"GARRAY_BACKEND": "numpy"}, text=True)
    assert output.startswith("numpy: 6 programs, 0 failed")


def test_products_that_are_added_up_beside_an_iteration_keep_to_the_budget(simulation):
    body = (
        "log.append((xp.cumsum(u, dtype=dtype).reshape(n, m) % 13).max())",
        "t += (u[:, :4] + i) @ x[:4]",
        "u = (u * x + 1) % 7",
    )
    loop = Loop((128, 128), "float32", "u = xp.array(host)", body)
    assert costs.fault_of(loop, {"live_bytes": 2**17, "pinned_bytes": 2**16, "fewest": 1024}) is None
