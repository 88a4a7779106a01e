"""The conformance suite can fail: each fault here is planted in the simulation, and the suite must catch it."""

import dataclasses

import numpy as np
import pytest

import garray as ga
from garray._runtime import devices
from garray.backend import DTYPES, SCALAR_OPS, Check, Load, Scalar, Search
from garray_conformance.results import Results
from garray_conformance.runner import SUITE
from garray_numpy import _interpreter, _routines
from garray_numpy._device import NumpyDevice

OP = "ops/test_scalar.py::test_scalar_op[{}-contiguous]".format
FOLD = "ops/test_fold.py::test_fold[{}]".format
WALK = "ops/test_layout.py::test_walk[float32-{}]".format
SIZES = "ops/test_layout.py::test_every_size_reaches_its_last_element_and_stops[float32]"
FAULTS = {}


def run_suite(implementation, *arguments):
    results, device = Results("garray conformance"), ga.Device("planted", implementation)
    arguments = [str(SUITE / word) if word.startswith(("ops", "functions", "programs")) else word for word in arguments]
    with device:
        options = [
            "-q",
            "-c",
            "/dev/null",
            f"--rootdir={SUITE}",
            "--import-mode=importlib",
            "--disable-plugin-autoload",
        ]
        status = pytest.main([*options, "-p", "no:cacheprovider", *arguments], plugins=[results])
    devices.started.pop("planted", None)
    return results.summary(device, "", status in (0, 1))


def fault(test):
    """The function is given a simulated device and a `MonkeyPatch`, and spoils one so that `test` should fail."""

    def register(plant):
        FAULTS[plant.__name__] = plant, test

    return register


def redefine(patch, op, meaning):
    """Change what the simulation computes, and not the table that the suite reads."""
    patch.setattr(_interpreter, "SCALAR_OPS", {**SCALAR_OPS, op: dataclasses.replace(SCALAR_OPS[op], meaning=meaning)})


def rewrite(device, change):
    """`change(kernel, geometry)` gives the kernel and geometry that the device really runs."""
    prepare = device.prepare
    device.prepare = lambda kernel, geometry: prepare(*change(kernel, geometry))


def intercept(device, replacement):
    """`replacement(launch, kernel, buffers, offsets, scalars)` runs in place of each launch."""
    prepare = device.prepare
    device.prepare = lambda kernel, geometry: lambda *args: replacement(prepare(kernel, geometry), kernel, *args)


def each_node(device, kind, change):
    def changed(kernel, geometry):
        nodes = tuple(change(node) if isinstance(node, kind) else node for node in kernel.nodes)
        return dataclasses.replace(kernel, nodes=nodes), geometry

    rewrite(device, changed)


def resize(geometry, length):
    return dataclasses.replace(geometry, shape=(*geometry.shape[:-1], length))


def refold(patch, op, fold):
    right = _interpreter.fold_block
    patch.setattr(_interpreter, "fold_block", lambda o, x, kept: fold(x) if o == op else right(o, x, kept))


@fault(WALK("unaligned_input"))
def offset_rounded_to_a_vector(device, patch):
    intercept(device, lambda launch, _, buffers, offsets, scalars: launch(buffers, [n & ~3 for n in offsets], scalars))


@fault(WALK("strided_input"))
def stride_ignored(device, patch):
    rewrite(device, lambda k, g: (k, dataclasses.replace(g, strides=tuple((min(s, 1),) for (s,) in g.strides))))


@fault(SIZES)
def tail_dropped_after_a_whole_group(device, patch):
    rewrite(device, lambda k, g: (k, resize(g, g.shape[-1] - (g.shape[-1] == 257))))


@fault(SIZES)
def write_past_the_end(device, patch):
    def spill(launch, kernel, buffers, offsets, scalars):
        launch(buffers, offsets, scalars)
        if buffers[-1].size == 4 * (64 + 1024 + 64):
            buffers[-1].view(np.float32)[offsets[-1] + 1024] = 0

    intercept(device, spill)


@fault(WALK("padded_rows"))
def input_overwritten(device, patch):
    def scribble(launch, kernel, buffers, offsets, scalars):
        launch(buffers, offsets, scalars)
        buffers[1].view(np.float32)[offsets[1]] = 0

    intercept(device, scribble)


@fault("ops/test_layout.py::test_shifted_loads[float32]")
def shift_ignored(device, patch):
    each_node(device, Load, lambda node: Load(node.dtype, node.operand))


@fault("ops/test_layout.py::test_loads_see_memory_as_it_was_before_the_stores")
def loads_sink_below_stores(device, patch):
    def one_effect_at_a_time(kernel, geometry):
        launches = [NumpyDevice().prepare(dataclasses.replace(kernel, effects=(e,)), geometry) for e in kernel.effects]
        return lambda *args: [launch(*args) for launch in launches]

    device.prepare = one_effect_at_a_time


@fault(OP("maximum-float32"))
def nan_lost_in_maximum(device, patch):
    redefine(patch, "maximum", np.fmax)


@fault(OP("floor_divide-int32"))
def truncating_division(device, patch):
    redefine(patch, "floor_divide", lambda x, y: x // y + ((x % y != 0) & ((x < 0) != (y < 0))))


@fault(OP("left_shift-int32"))
def shift_count_wraps(device, patch):
    redefine(patch, "left_shift", lambda x, y: x << (y & 31))


@fault(OP("multiply-float32"))
def flush_to_zero(device, patch):
    redefine(patch, "multiply", lambda x, y: np.where(abs(x * y) < 2.0**-126, np.copysign(0 * x, x * y), x * y))


@fault(OP("divide-float32"))
def division_by_reciprocal(device, patch):
    redefine(patch, "divide", lambda x, y: np.where((abs(y) > 1e-9) & (abs(y) < 1e9), x * (1 / y), x / y))


@fault(OP("negative-float32"))
def sign_of_zero_lost(device, patch):
    redefine(patch, "negative", lambda x: 0 - x)


@fault(OP("exp-float32"))
def exp_a_few_ulp_out(device, patch):
    redefine(patch, "exp", lambda x: (np.exp(x.astype(float)) * (1 + 4e-7)).astype(x.dtype))


@fault(OP("sqrt-complex64"))
def wrong_side_of_a_branch_cut(device, patch):
    redefine(patch, "sqrt", lambda z: np.sqrt(z + 0j))


@fault(OP("less-int8"))
def true_is_all_ones(device, patch):
    redefine(patch, "less", lambda x, y: ((x < y) * np.uint8(255)).view(bool))


@fault("ops/test_cast.py::test_cast[to_float16-float64-contiguous]")
def double_rounding(device, patch):
    redefine(patch, "cast", lambda x, dtype: (x.astype(np.float32) if dtype == np.float16 else x).astype(dtype))


@fault("ops/test_scalar.py::test_arithmetic_is_neither_contracted_nor_reordered[float32]")
def fused_multiply_add(device, patch):
    redefine(patch, "multiply", lambda x, y: x.astype(float) * y)  # rounded only when the sum is stored


@fault("ops/test_scalar.py::test_scalars_arrive_whole[uint32]")
def scalars_pass_through_a_float(device, patch):
    def narrow(launch, kernel, buffers, offsets, scalars):
        launch(buffers, offsets, [min(int(np.float32(x)), 2**32 - 1) for x in scalars])

    intercept(device, narrow)


@fault("ops/test_indexing.py::test_index")
def index_has_32_bits(device, patch):
    right = _interpreter._Run.positions
    patch.setattr(_interpreter._Run, "positions", lambda *args: right(*args).astype(np.int32).astype(np.int64))


@fault("ops/test_indexing.py::test_gather[float32]")
def gather_clamps_in_place_of_zero(device, patch):
    def clamped(run, operand, jump, valid):
        return run.memory[operand].take(run.positions(operand) + jump, mode="clip")

    patch.setattr(_interpreter._Run, "gather", clamped)


@fault("ops/test_indexing.py::test_search[float32]")
def search_has_one_side(device, patch):
    each_node(device, Search, lambda node: dataclasses.replace(node, side="left"))


@fault("ops/test_indexing.py::test_check_writes_its_code_only_on_failure")
def check_dropped_from_reductions(device, patch):
    def unchecked(kernel, geometry):
        effects = tuple(e for e in kernel.effects if kernel.kind != "reduce" or not isinstance(e, Check))
        return dataclasses.replace(kernel, effects=effects), geometry

    rewrite(device, unchecked)


@fault(FOLD("max-float32-rows"))
def nan_lost_in_max(device, patch):
    refold(patch, "max", lambda x: np.fmax.reduce(x, -1, keepdims=True))


@fault(FOLD("max-int32-rows"))
def max_starts_from_zero(device, patch):
    refold(patch, "max", lambda x: x.max(-1, keepdims=True, initial=0))


@fault(FOLD("argmin-int8-rows"))
def argmin_takes_the_last_tie(device, patch):
    refold(patch, "argmin", lambda x: x.shape[-1] - 1 - x[:, ::-1].argmin(-1, keepdims=True))


@fault(FOLD("sum-float32-large_row"))
def one_term_in_a_million_lost(device, patch):
    rewrite(device, lambda k, g: (k, resize(g, g.shape[-1] - 1)))


@fault("ops/test_fold.py::test_sum_keeps_its_bound_at_any_length[sum-float32-large_row]")
def running_float32_sum(device, patch):
    refold(patch, "sum", lambda x: x.cumsum(-1)[:, -1:])


@fault("ops/test_scatter.py::test_scatter[add-float32]")
def repeat_lost_in_scatter(device, patch):
    patch.setitem(_interpreter._SCATTERS, "add", lambda memory, places, x: memory.put(places, memory[places] + x))


@fault("ops/test_routine.py::test_sort_is_stable_with_nan_last[argsort-float32]")
def unstable_sort(device, patch):
    def argsort(out, x):
        out[...] = x.shape[1] - 1 - np.argsort(x[:, ::-1], axis=1, stable=True)

    patch.setitem(_routines._ROUTINES, "argsort", argsort)


@fault("ops/test_routine.py::test_large_scan_keeps_its_bound[line-scan_sum-float32]")
def running_float32_scan(device, patch):
    patch.setitem(_routines._ROUTINES, "scan", lambda out, x, op: np.cumsum(x, axis=1, out=out))


@fault("ops/test_routine.py::test_matmul[matmul-float32]")
def matmul_with_ten_bit_inputs(device, patch):
    def matmul(out, a, b):
        np.matmul(a.astype(np.float16).astype(a.dtype), b, out=out)

    patch.setitem(_routines._ROUTINES, "matmul", matmul)


@fault("ops/test_memory.py::test_upload_has_copied_when_it_returns")
def upload_reads_the_host_later(device, patch):
    queued = []
    device.upload = lambda buffer, host: queued.append((buffer, host))

    def download(*args):
        while queued:
            NumpyDevice.upload(device, *queued.pop())
        NumpyDevice.download(device, *args)

    device.download = download


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_caught(name, monkeypatch):
    plant, test = FAULTS[name]
    device = NumpyDevice()
    plant(device, monkeypatch)
    summary = run_suite(device, "-x", "-m", "not thorough", test)
    assert summary["verdict"] == "failed"
    # For its wrong values, and not because planting the fault broke something else.
    message = summary["failures"][0]["message"]
    assert any(sign in message for sign in ("results are wrong", "were overwritten", "AssertionError")), message


def test_the_same_tests_pass_with_no_fault():
    assert run_suite(NumpyDevice(), *{test for _, test in FAULTS.values()})["verdict"] == "passed"


def test_failure_names_the_op_and_prints_a_call_that_repeats_it(monkeypatch):
    import garray_conformance

    redefine(monkeypatch, "negative", lambda x: 0 - x)
    summary = run_suite(NumpyDevice(), OP("negative-float32"), OP("subtract-float32"))
    assert summary["table"]["scalar negative"]["float32"]["failed"] == 1
    assert summary["table"]["scalar subtract"]["float32"]["passed"] == 1
    (failure,) = summary["failures"]
    _, wrong, call, *_ = failure["message"].splitlines()
    assert wrong.endswith(": 0.0, expected -0.0")
    assert "v1: float32 = negative(v0)\n    store(x1, v1)" in failure["message"]
    with ga.device("numpy"):
        assert not np.signbit(eval(call, {"garray_conformance": garray_conformance}))
        monkeypatch.undo()
        assert np.signbit(eval(call, {"garray_conformance": garray_conformance}))


@pytest.mark.parametrize(
    ("name", "trait"), [("flush_to_zero", "subnormals"), ("division_by_reciprocal", "exact_division")]
)
def test_what_a_device_declares_is_no_fault(name, trait, monkeypatch):
    plant, test = FAULTS[name]
    device = NumpyDevice()
    device.info = dataclasses.replace(device.info, **{trait: False})
    plant(device, monkeypatch)
    assert run_suite(device, test)["verdict"] == "passed"


class Modest(NumpyDevice):
    """Has no float64 and little room for arguments, and refuses any kernel that oversteps."""

    info = dataclasses.replace(
        NumpyDevice.info,
        dtypes=frozenset(DTYPES) - {np.dtype(np.float64), np.dtype(np.complex128)},
        max_argument_bytes=256,
        max_row_length=64,
    )

    def prepare(self, kernel, geometry):
        assert {part.dtype for part in (*kernel.nodes, *kernel.operands)} <= self.info.dtypes
        buffers = len({operand.buffer for operand in kernel.operands} - {None})
        scalars = sum(1 + (node.dtype.kind == "c") for node in kernel.nodes if isinstance(node, Scalar))
        rank = len(geometry.shape)
        assert 8 * (buffers + len(kernel.operands) * (1 + rank) + rank + scalars) <= self.info.max_argument_bytes
        return super().prepare(kernel, geometry)


def test_modest_device_passes_what_it_declares():
    summary = run_suite(Modest(), "-m", "not thorough", "ops", "programs")
    assert summary["failures"] == []
    assert summary["verdict"] == "passed"
    assert summary["table"]["scalar exp"]["float32"]["passed"]
    assert summary["table"]["scalar exp"]["float64"] == {
        "passed": 0,
        "failed": 0,
        "not_supported": 1,
        "worst_ulp": None,
    }
    assert "the device declares no float64" in summary["not_supported"]
