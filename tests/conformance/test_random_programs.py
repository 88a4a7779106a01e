"""The random programs at length in simulation, their kernels under NVRTC, and proof that they can fail."""

import dataclasses
import subprocess
import sys

import numpy as np
import pytest

from garray._plan.fuse import Fuser
from garray._plan.group import Group
from garray._record.tapes import tape_of
from garray._run import select
from garray.backend import Kernel
from garray_codegen._generated import kernel_calls
from garray_conformance.suite.programs import harness
from garray_conformance.suite.programs.exact import Oracle


@pytest.mark.parametrize("start", range(1000, 1400, 100))
def test_fused_unfused_and_numpy_agree(simulation, start):
    for seed in range(start, start + 100):
        harness.check(seed)


@pytest.mark.parametrize("start", range(2000, 2150, 50))
def test_programs_survive_code_that_breaks_in(simulation, start):
    for seed in range(start, start + 50):
        harness.check(seed, unfused=False, intruded=True)


CHAINED_GATHERS = [
    "v0 = xp.asarray(data((9,), 'int64', 1)) % 9",
    "v1 = xp.asarray(data((9,), 'int64', 2))",
    "flush()",
    "read(v1[v0[v0]] + v1[v0])",
]


@pytest.mark.parametrize("disjoint_views", [False, True])
def test_checks_of_one_kernel_may_share_the_flags(simulation, monkeypatch, disjoint_views):
    device, steps = tape_of(simulation).device, []
    monkeypatch.setattr(device, "info", dataclasses.replace(device.info, disjoint_views=disjoint_views))
    assert np.array_equal(harness.run(CHAINED_GATHERS, steps.append), Oracle(CHAINED_GATHERS).reads)
    assert max(len(step.checks) for step in steps) > 1


def test_checks_with_one_flag_between_them_are_caught(simulation):
    steps = []
    harness.run(CHAINED_GATHERS, steps.append)
    step = max(steps, key=lambda step: len(step.checks))
    with pytest.raises(AssertionError, match="a check meets another operand"):
        harness._require_contract(step, [0] * len(step.op.operands))


def ignoring_earlier_readers(entries, wanted):
    needed, chosen = set(wanted), []
    for entry in reversed(entries):
        if entry.storages[0] in needed:
            chosen.insert(0, entry)
            needed.update(entry.storages)
    return chosen, [entry for entry in entries if all(entry is not other for other in chosen)]


PLANTED = {
    "a write overtakes a read": (Fuser, "_hazard_floor", lambda self, number: -1),
    "a kernel stores what it also reads elsewhere": (Group, "may_store", lambda self, touch: True),
    "a kernel reads what it also stores elsewhere": (Fuser, "_sees_old_values", lambda self, number, spot: True),
    "a read leaves earlier readers behind": (select, "split", ignoring_earlier_readers),
}


def first_failure(fault):
    with harness.planted(*PLANTED[fault]), pytest.raises(AssertionError) as failure:
        list(map(harness.check, range(1000)))
    return str(failure.value)


@pytest.mark.parametrize("fault", PLANTED)
def test_planted_fault_is_caught_and_shrunk(simulation, fault):
    program = first_failure(fault).partition("with conditions")[2]
    assert 2 <= program.count("\n") <= 15


def test_printed_program_runs(simulation):
    report = first_failure("a read leaves earlier readers behind")
    source = report[report.index("import garray") :]
    assert subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, check=True).stdout


@pytest.mark.skipif(sys.platform == "darwin", reason="there is no NVRTC for macOS")
def test_kernels_compile_for_cuda(simulation):
    from garray_cuda._compiler import Compiler, cuda_dialect

    dialect = cuda_dialect(multiprocessors=132)
    steps = []
    for seed in range(24):
        lines, bounds = harness.program_for(seed)
        with harness.conditions(**bounds):
            harness.run(lines, steps.append)
    sources = {
        source
        for kernel, geometry in {(step.op, step.geometry) for step in steps if isinstance(step.op, Kernel)}
        for source in kernel_calls(kernel, geometry, dialect, True).kernels
    }
    compiler = Compiler(90)
    assert len(sources) > 50
    assert all(compiler.compile(source).startswith(b"\x7fELF") for source in sources)


def test_signal_at_any_call_of_one_program(simulation):
    """Some come while the handlers that a run has put off are being put back."""
    lines = ["v0 = xp.asarray(data((9,), 'int32', 1))", *["v0 += v0[v0 > 0].sum() % 2", "read(v0)"] * 3]
    expected = Oracle(lines).reads
    for seed in range(150):
        harness.forget_jobs(tape_of(simulation))
        assert np.array_equal(harness.run(lines, intruder=("signal", seed)), expected)
