"""The benchmark's programs give NumPy's results, and cost the launches, compilations and memory that they should."""

import os
import subprocess
import sys

import numpy as np
import pytest

import garray as ga
from garray._record.tapes import tapes
from garray_conformance.bench.catalogue import CATALOGUE
from garray_conformance.bench.contenders import is_gpu
from garray_conformance.bench.reference import disagreement, expected_results, make_inputs
from garray_conformance.bench.workloads import WORKLOADS

SCALE = 1 / 256


def run(workload, inputs):
    """The results, and the most memory that making them added."""
    arrays = [ga.asarray(x) for x in inputs]
    memory = tapes(ga.device())[0].memory
    before = memory.peak = memory.in_use
    results = workload.run(ga, *arrays)
    ga.synchronize()
    return tuple(map(ga.asnumpy, results)), memory.peak - before


@pytest.mark.parametrize("name", [*WORKLOADS, *(name for name in CATALOGUE if CATALOGUE[name].group == "variants")])
def test_workload_matches_numpy_with_no_host_fallback(device, name):
    check(name)


@pytest.mark.parametrize("name", [name for name in CATALOGUE if CATALOGUE[name].group == "idioms"])
@pytest.mark.parametrize("device", ["numpy", "cpu"], indirect=True)
def test_idiom_matches_numpy_with_no_host_fallback(device, name):
    """These try the engine, which no backend changes, with many kernels."""
    check(name)


def check(name):
    workload = CATALOGUE[name]
    inputs = make_inputs(workload, SCALE)
    fallbacks = ga.stats().host_fallbacks
    results, _ = run(workload, inputs)
    assert disagreement(workload, results, expected_results(workload, inputs)) is None
    assert ga.stats().host_fallbacks == fallbacks


def test_sweep_matches_numpy_and_notices_reversed_results():
    small = {name: workload for name, workload in CATALOGUE.items() if name.startswith("1e3.")}
    assert len(small) >= 100
    for name, workload in small.items():
        inputs = make_inputs(workload, 1)
        with ga.device("numpy"):
            results, _ = run(workload, inputs)
        expected = expected_results(workload, inputs)
        assert disagreement(workload, results, expected) is None, name
        if "partition" in name:
            assert disagreement(workload, (results[0][::-1],), expected)


@pytest.mark.parametrize("name", [name for name in CATALOGUE if CATALOGUE[name].group == "libraries"])
def test_library_task_matches_numpy_on_the_simulation(name):
    workload = CATALOGUE[name]
    inputs = make_inputs(workload, SCALE)
    with ga.device("numpy"):
        results, _ = run(workload, inputs)
    assert disagreement(workload, results, expected_results(workload, inputs)) is None


@pytest.mark.parametrize("name", ["national_grid", "black_scholes", "adam"])
def test_elementwise_workload_is_one_launch(device, name):
    launches = ga.stats().launches
    run(WORKLOADS[name], make_inputs(WORKLOADS[name], SCALE))
    assert ga.stats().launches - launches == 1


@pytest.mark.parametrize(("name", "broadcast_bytes"), [("n_body", 1024 * 1024 * 4), ("nearest_centre", 1024 * 128 * 4)])
def test_broadcast_is_never_stored(device, name, broadcast_bytes):
    _, peak = run(WORKLOADS[name], make_inputs(WORKLOADS[name], SCALE))
    assert 0 < peak < broadcast_bytes / 4


@pytest.mark.parametrize("name", [name for name in WORKLOADS if WORKLOADS[name].group == "fused"])
def test_other_sizes_of_the_same_class_compile_nothing(cold_device, name):
    workload, before = WORKLOADS[name], ga.stats().compilations
    inputs = make_inputs(workload, SCALE)
    rows = len(inputs[0])  # several then have 2^18 elements, where a GPU's next class begins, so neither run has all
    longer, shorter = ([x[: rows - fewer] if len(x) == rows else x for x in inputs] for fewer in (16, 32))
    run(workload, longer)
    compilations = ga.stats().compilations
    assert compilations > before
    results, _ = run(workload, shorter)
    assert ga.stats().compilations == compilations
    assert disagreement(workload, results, expected_results(workload, shorter)) is None


def test_other_scalars_compile_nothing(cold_device):
    host = np.arange(1000, dtype=np.float32)
    x, compilations = ga.asarray(host), [ga.stats().compilations]
    for rate, floor in [(0.1, 3), (0.37, 5), (1.0, 0), (-2.5, 1)]:
        np.testing.assert_array_equal(ga.asnumpy(ga.maximum(x * rate, floor)), np.maximum(host * rate, floor))
        compilations.append(ga.stats().compilations)
    assert np.diff(compilations).tolist() == [1, 0, 0, 0]


def test_named_broadcast_costs_a_kilobyte_a_point_at_most(device):
    points = 100_000 if is_gpu(device) else 4000
    hx, hy = np.random.default_rng(0).standard_normal((2, points), np.float32)
    x, y = ga.asarray(hx), ga.asarray(hy)
    memory = tapes(device)[0].memory
    before = memory.peak = memory.in_use
    d = x[:, None] - y[None, :]
    k = ga.exp(-d * d)
    s = k.sum(1)
    result = ga.asnumpy(s)
    assert memory.peak - before < 1000 * points
    some = slice(None, None, points // 50)
    np.testing.assert_allclose(result[some], np.exp(-((hx[some, None] - hy.astype(float)) ** 2)).sum(1), rtol=1e-5)


def compilations_of(program, device, cache):
    """Run a program in a new process, with the given cache of kernels."""
    environment = os.environ | {"GARRAY_BACKEND": str(device), "GARRAY_CACHE_DIR": str(cache)}
    program = f"import garray_cpu._tiering as tiering; tiering.THRESHOLD = 0\n{program}"
    text = f"import numpy as np, garray as ga\n{program}\nprint(ga.stats().compilations)"
    return int(subprocess.run([sys.executable, "-c", text], env=environment, stdout=subprocess.PIPE, check=True).stdout)


def test_ten_thousand_steps_compile_no_more_than_a_thousand(cold_device, tmp_path):
    loop = """
x, y = ga.asarray(np.ones(100, np.float32)), ga.asarray(np.ones(100, np.float32))
for step in range({}):
    x = 0.5 * x + y * (1 + step / 1000)
ga.asnumpy(x)
"""
    few, many = (compilations_of(loop.format(n), cold_device, tmp_path / str(n)) for n in (1000, 10_000))
    assert 0 < many <= few


def test_new_process_with_a_warm_cache_compiles_nothing(cold_device, tmp_path):
    program = """
from garray_conformance.bench.workloads import softmax
ga.asnumpy(softmax(ga, ga.asarray(np.ones((8, 100), np.float32)))[0])
"""
    assert compilations_of(program, cold_device, tmp_path) > 0
    assert compilations_of(program, cold_device, tmp_path) == 0
