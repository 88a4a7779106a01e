"""The conformance suite can fail: it must catch faults planted by rule, and subtler ones planted by hand."""

import dataclasses
import random

import numpy as np

from garray.backend import SCALAR_OPS, Check, Job, Load, Search
from garray_conformance.planted.device import SoundDevice
from garray_conformance.planted.faults import FLAWS, OPS, Fault, FaultyDevice, all_faults
from garray_conformance.planted.trials import Trial, first_failures
from garray_conformance.suite.ops.launching import Prepared

OP = "ops/test_scalar.py::test_scalar_op[{}-contiguous]".format
FOLD = "ops/test_fold.py::test_fold[{}]".format
WALK = "ops/test_layout.py::test_walk[float32-{}]".format
ROUTINE = "ops/test_routine.py::test_{}".format
SIZES = "ops/test_layout.py::test_every_size_reaches_its_last_element_and_stops[float32]"


def having(**methods):
    return type("Planted", (SoundDevice,), methods)


def meaning(op, function):
    def apply(self, name, dtype, *args):
        cast = [dtype] * (op == "cast")
        return function(*args, *cast) if name == op else SoundDevice.apply(self, name, dtype, *args)

    return having(apply=apply)


def folding(op, function):
    return having(
        fold=lambda self, name, dtype, x: function(x) if name == op else SoundDevice.fold(self, name, dtype, x)
    )


def rewriting(change):
    """`change(kernel, geometry)` gives the kernel and geometry that the device really runs."""
    return having(prepare=lambda self, k, g, aligned: SoundDevice.prepare(self, *change(k, g.concrete()), aligned))


def launching(replacement):
    """`replacement(launch, buffers, offsets, scalars)` runs in place of each launch."""

    def prepare(self, kernel, geometry, aligned):
        sound = Prepared(SoundDevice(), kernel, geometry)
        return Job(lambda: lambda buffers, offsets, scalars, numbers: replacement(sound, buffers, offsets, scalars))

    return having(prepare=prepare)


def computing(function):
    """`function(sound, routine, *inputs)` gives a routine's results, where `sound(*inputs)` gives the right ones."""

    def routine(self, routine, outputs, *inputs):
        return function(lambda *x: SoundDevice.routine(self, routine, outputs, *x), routine, *inputs)

    return having(routine=routine)


def each_node(kind, change):
    def changed(kernel, geometry):
        nodes = tuple(change(node) if isinstance(node, kind) else node for node in kernel.nodes)
        return dataclasses.replace(kernel, nodes=nodes), geometry

    return rewriting(changed)


def resize(geometry, length):
    return dataclasses.replace(geometry, shape=(*geometry.shape[:-1], length))


def spill(launch, buffers, offsets, scalars):
    launch(buffers, offsets, scalars)
    if buffers[-1].size == 4 * (64 + 1024 + 64):
        buffers[-1].view(np.float32)[offsets[-1] + 1024] = 0


def scribble(launch, buffers, offsets, scalars):
    launch(buffers, offsets, scalars)
    buffers[1].view(np.float32)[offsets[1]] = 0


def one_effect_at_a_time(self, kernel, geometry, aligned):
    launches = [Prepared(SoundDevice(), dataclasses.replace(kernel, effects=(e,)), geometry) for e in kernel.effects]
    return Job(lambda: lambda *args: [launch(*args[:3]) for launch in launches])


def unchecked(kernel, geometry):
    effects = tuple(e for e in kernel.effects if kernel.kind != "reduce" or not isinstance(e, Check))
    return dataclasses.replace(kernel, effects=effects), geometry


def with_32_bit_strides(kernel, geometry):
    strides = tuple(tuple(np.array(each).astype(np.int32).tolist()) for each in geometry.strides)
    return kernel, dataclasses.replace(geometry, strides=strides)


def ignoring_validity(self, op, dtype, *args):
    return args[1] if op == "where" and dtype == np.float32 else SoundDevice.apply(self, op, dtype, *args)


def spoiling_its_input(sound, routine, x):
    results = sound(x)
    x[...] = 0
    return results


class UploadsLater(SoundDevice):
    def __init__(self):
        self.queued = []

    def upload(self, *args):
        self.queued.append(args)

    def download(self, *args):
        while self.queued:
            super().upload(*self.queued.pop())
        super().download(*args)


# Each fault's device, and the start of the name of the quick tests that must catch it.
BY_HAND = {
    "offset rounded to a vector": (
        launching(lambda run, b, o, s: run(b, [n & ~3 for n in o], s)),
        WALK("unaligned_input"),
    ),
    "tail dropped after a whole group": (
        rewriting(lambda k, g: (k, resize(g, g.shape[-1] - (g.shape[-1] == 257)))),
        SIZES,
    ),
    "write past the end at one size": (launching(spill), SIZES),
    "input overwritten": (launching(scribble), WALK("padded_rows")),
    "shift ignored": (each_node(Load, lambda node: Load(node.dtype, node.operand)), "ops/test_layout.py::test_shifted"),
    "loads sink below stores": (having(prepare=one_effect_at_a_time), "ops/test_layout.py::test_loads_see"),
    "NaN lost in maximum": (meaning("maximum", np.fmax), OP("maximum-float32")),
    "truncating division": (
        meaning("floor_divide", lambda x, y: x // y + ((x % y != 0) & ((x < 0) != (y < 0)))),
        OP("floor_divide-int32"),
    ),
    "shift count wraps": (meaning("left_shift", lambda x, y: x << (y & 31)), OP("left_shift-int32")),
    "flush to zero": (
        meaning("multiply", lambda x, y: np.where(abs(x * y) < 2.0**-126, np.copysign(0 * x, x * y), x * y)),
        OP("multiply-float32"),
    ),
    "division by reciprocal": (
        meaning("divide", lambda x, y: np.where((abs(y) > 1e-9) & (abs(y) < 1e9), x * (1 / y), x / y)),
        OP("divide-float32"),
    ),
    "sign of zero lost": (meaning("negative", lambda x: 0 - x), OP("negative-float32")),
    "exp a few ULP out": (
        meaning("exp", lambda x: (np.exp(x.astype(float)) * (1 + 4e-7)).astype(x.dtype)),
        OP("exp-float32"),
    ),
    "wrong side of a branch cut": (meaning("sqrt", lambda z: np.sqrt(z + 0j)), OP("sqrt-complex128")),
    "true is all ones": (meaning("less", lambda x, y: ((x < y) * np.uint8(255)).view(bool)), OP("less-int8")),
    "double rounding": (
        meaning("cast", lambda x, dtype: (x.astype(np.float32) if dtype == np.float16 else x).astype(dtype)),
        "ops/test_cast.py::test_cast[to_float16-float64",
    ),
    "fused multiply-add": (
        meaning("multiply", lambda x, y: x.astype(float) * y),  # rounded only when the sum is stored
        "ops/test_scalar.py::test_arithmetic_is_neither_contracted_nor_reordered[float32]",
    ),
    "scalars pass through a float": (
        launching(lambda run, b, o, scalars: run(b, o, [min(int(np.float32(x)), 2**32 - 1) for x in scalars])),
        "ops/test_scalar.py::test_scalars_arrive_whole[uint32]",
    ),
    "index has 32 bits": (rewriting(with_32_bit_strides), "ops/test_indexing.py::test_index"),
    "gather gives no zero": (having(apply=ignoring_validity), "ops/test_indexing.py::test_gather[float32]"),
    "search has one side": (
        each_node(Search, lambda node: dataclasses.replace(node, side="left")),
        "ops/test_indexing.py::test_search[float32]",
    ),
    "check dropped from reductions": (rewriting(unchecked), "ops/test_indexing.py::test_check_writes"),
    "NaN lost in max": (folding("max", lambda x: np.fmax.reduce(x, -1)), FOLD("max-float32-rows")),
    "max starts from zero": (folding("max", lambda x: x.max(-1, initial=0)), FOLD("max-int32-rows")),
    "argmin takes the last tie": (
        folding("argmin", lambda x: x.shape[1] - 1 - x[:, ::-1].argmin(1)),
        FOLD("argmin-int8-rows"),
    ),
    "one term in a million lost": (folding("sum", lambda x: x[:, :-1].sum(1)), FOLD("sum-float32-large_row")),
    "running float32 sum": (folding("sum", lambda x: x.cumsum(1)[:, -1]), "ops/test_fold.py::test_sum_keeps"),
    "repeat lost in scatter": (
        having(scatter=lambda self, op, dtype, array, places, x: array.put(places, array[places] + x)),
        "ops/test_scatter.py::test_scatter[add-float32",
    ),
    "unstable sort": (
        computing(lambda sound, _, x: [x.shape[1] - 1 - sound(x[:, ::-1])[0]]),
        ROUTINE("sort_is_stable_with_nan_last[argsort-float32]"),
    ),
    "running float32 scan": (computing(lambda _, __, x: [x.cumsum(1)]), ROUTINE("large_scan_keeps_its_bound")),
    "product with ten-bit inputs": (
        computing(lambda sound, _, a, b: sound(a.astype(np.float16).astype(a.dtype), b)),
        ROUTINE("matmul[matmul-float32]"),
    ),
    "product conjugates a column-major operand": (
        computing(lambda sound, routine, a, b: sound(a, b if routine.inputs[1].strides[2] == 1 else b.conj())),
        ROUTINE("matmul_in_any_layout[matmul-complex64]"),
    ),
    "FFT gives zeros above 4,096 points": (
        computing(lambda sound, _, x: sound(x * (x.shape[1] <= 4096))),
        "ops/test_fft.py::test_real",
    ),
    "FFT spoils its input": (computing(spoiling_its_input), "ops/test_fft.py::test_complex_to_real"),
    "Cholesky reads the upper triangle": (
        computing(lambda sound, _, a: sound(a.mT)),
        "ops/test_linalg.py::test_cholesky",
    ),
    "solver hides its failure": (
        computing(lambda sound, _, a, b: [sound(a, b)[0], np.array([False])]),
        "ops/test_linalg.py::test_solve",
    ),
    "upload reads the host later": (UploadsLater, "ops/test_memory.py::test_upload_has_copied"),
}
DECLARED = {"flush to zero": "subnormals", "division by reciprocal": "exact_division"}
SAMPLE = [
    *random.Random(0).sample(list(all_faults()), 36),
    *(Fault("routine sort", "u", "signedness"), Fault("routine matmul", "f", "narrower")),
    *(Fault("fft c2c", "c", "narrower"), Fault("fft r2c", "f", "overrun")),
]


def by_hand(name, **traits):
    kind, start = BY_HAND[name]
    device = kind()
    device.info = dataclasses.replace(device.info, **traits)
    return Trial(device, lambda test: test.startswith(start))


def test_quick_suite_catches_each_fault_and_nothing_else():
    """One test, since collecting the suite takes as long as a dozen trials."""
    faulty = {name: by_hand(name) for name in BY_HAND} | {str(f): Trial(FaultyDevice(f), f.should_fail) for f in SAMPLE}
    starts = tuple(start for _, start in BY_HAND.values() if "[" in start)
    sound = [Trial(SoundDevice(), lambda test: test.startswith(starts) or "cholesky-float32-small" in test)]
    sound += [by_hand(name, **{trait: False}) for name, trait in DECLARED.items()]
    catches = first_failures([*sound, *faulty.values()])
    assert catches[: len(sound)] == [None] * len(sound)
    assert [
        name for name, catch in zip(faulty, catches[len(sound) :], strict=True) if not (catch and catch.quick)
    ] == []


def test_rule_covers_every_op_and_flaw():
    faults = list(all_faults())
    assert {f"scalar {op}" for op in SCALAR_OPS} <= {fault.op for fault in faults} == set(OPS)
    assert {fault.flaw for fault in SAMPLE} == set(FLAWS)
