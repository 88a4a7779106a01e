"""Generated kernels in the work shapes of a GPU: on whatever OpenCL device there is, and CUDA's on an emulation."""

import ctypes
import re
import struct
import subprocess
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import garray as ga
from garray._runtime import devices
from garray.backend import DeviceInfo
from garray_codegen import CompiledDevice, _work_shape
from garray_conformance.oracle import agree
from garray_cuda._compiler import cuda_dialect
from garray_opencl._device import OpenCLDevice, find_devices

LARGE = 5000


class EmulatedCuda(CompiledDevice):
    """It has what OpenCL's dialect lacks: shuffles, division by steps, and groups that count their arrivals."""

    compiles_in_threads = True

    def __init__(self, folder):
        self.folder, self.launches, self.dialect = folder, 0, cuda_dialect(8)
        self.info = DeviceInfo(name="emulated CUDA", max_row_length=2**15, ordered_products=32)
        self.compiler = (Path(__file__).parent / "emulation.h").read_text()

    def compile(self, source):
        source = re.sub(r'asm\("(rcp|rsqrt)\.approx.*', r"r = \1(x);", source)
        buffers = source.count("char* __restrict__")
        arguments = "".join(f"((char**)given)[{k}], " for k in range(buffers)) + f"*(Args*)(given + {8 * buffers})"
        entry = 'extern "C" void start(unsigned groups, unsigned size, char* values) { given = values; '
        entry += f"launch([] {{ run({arguments}); }}, groups, size); }}"
        path = self.folder / f"{hash(source)}.built"
        command = ["g++", "-std=c++17", "-w", "-shared", "-fPIC", "-ffp-contract=off", "-xc++", "-", "-o", path]
        subprocess.run(command, input=self.compiler + source + entry, text=True, check=True)
        return path.read_bytes()

    def load(self, binary):
        path = self.folder / f"{hash(binary)}.so"
        if not path.exists():
            path.write_bytes(binary)
        return ctypes.CDLL(path).start

    def launcher(self, handle, group_size, buffers, args_bytes):
        def launch(groups, memory, args):
            self.launches += 1
            handle(groups, group_size, struct.pack(f"{buffers}P", *(buffer.ctypes.data for buffer in memory)) + args)

        return launch

    def allocate(self, nbytes):
        return np.full(nbytes, 0xA5, np.uint8)

    def upload(self, buffer, host):
        buffer[: host.size] = host

    def download(self, buffer, start, host):
        host[:] = buffer[start : start + host.size]

    def synchronize(self):
        pass


@pytest.fixture(scope="module", params=["opencl", "cuda"])
def gpu(request, tmp_path_factory):
    if request.param == "opencl":
        request.getfixturevalue("working_opencl")
        backend = OpenCLDevice(next(iter(find_devices())).cl_device, cpu_shapes=False)
    else:
        backend = EmulatedCuda(tmp_path_factory.mktemp("emulated"))
    with ga.Device("gpu-shapes", backend):
        yield backend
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


def balanced_products(xp, x):
    """Any two of the large factors overflow together."""
    large, small = (xp.asarray(2.0**exponent, x.dtype) for exponent in (100, -100))
    factors = xp.where(xp.arange(x.shape[1]) % 2 == 0, large, small) * xp.where(x > 0, 1, -1).astype(x.dtype)
    return factors.prod(1), factors.cumprod(1), factors[0].prod()


PROGRAMS = {
    "products in order": (balanced_products, (301, 32)),
    "scaled products": (balanced_products, (3, 1001)),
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


def over_pairs(xp, x):
    gaps = x[:, None] - x[None, :-100]
    return (gaps * gaps).sum(1), gaps.argmax(1)


LARGE_PROGRAMS = {
    "rows that lanes fit": (row_program, (701, 13)),
    "rows that vectors fit": (row_program, (77, 100)),
    "rows across warps": (lambda xp, x: abs(x * 3 - x.sum(1, keepdims=True)).argmin(1), (7, 1100)),
    "odd rows across warps": (row_program, (3, 5001)),
    "columns in whole batches": (lambda xp, x: x.sum(0), (70_001, 5)),
    "pairs": (over_pairs, (1101,)),
    "stencil": (lambda xp, x: x[2:, 1:] - x[:-2, :-1], (21, 600)),
}


def small_numbers(shape):
    return np.random.default_rng(0).integers(-3, 4, shape).astype(np.float32)


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_agrees_with_numpy(gpu, monkeypatch, name):
    monkeypatch.setattr(_work_shape, "SMALL", 0)
    program, shape = PROGRAMS[name]
    agree(program, small_numbers(shape))


def test_small_rows_of_any_length_share_a_kernel(gpu):
    def compilations(n):
        agree(lambda xp, x: x - x.min(1, keepdims=True), small_numbers((5, n)))
        return ga.stats().compilations

    assert len({compilations(n) for n in (17, 32, 33, 70, 301, 1000, 4096)}) == 1


@pytest.mark.parametrize("name", LARGE_PROGRAMS)
def test_program_in_the_shapes_of_large_arrays_agrees_with_numpy(gpu, monkeypatch, name):
    monkeypatch.setattr(_work_shape, "LARGE", LARGE)
    monkeypatch.setattr(_work_shape, "SMALL", 0)
    program, shape = LARGE_PROGRAMS[name]
    agree(program, small_numbers(shape))


@pytest.mark.parametrize("gpu", ["cuda"], indirect=True)
@pytest.mark.parametrize(("shape", "axis"), [((3, 60_001), 1), ((2001, 36), 0)])
def test_split_rows_are_finished_in_one_launch_again_and_again(gpu, shape, axis):
    for shift in range(3):
        x, before = np.roll(small_numbers(shape), shift) * (shift + 1), gpu.launches
        x[shift, -1 - shift] = 99
        agree(lambda xp, x: x.sum(axis) + x.argmax(axis).astype(x.dtype), x)
        assert gpu.launches - before == 1


@pytest.mark.parametrize("gpu", ["cuda"], indirect=True)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_division_and_roots_by_steps_are_exact_for_any_bits(gpu, dtype):
    random, facts = np.random.default_rng(0), np.finfo(dtype)
    a, b = np.frombuffer(random.bytes(40_000 * facts.bits // 8), dtype).reshape(2, -1).copy()
    edges = np.array([0, facts.smallest_subnormal, facts.tiny, 1, 3, facts.max, np.inf, np.nan], dtype)
    a[:256], b[:256] = (side.ravel() for side in np.meshgrid(*[np.r_[edges, -edges]] * 2))
    with np.errstate(all="ignore"):
        results = zip((ga.asarray(a) / ga.asarray(b), ga.sqrt(ga.asarray(a))), (a / b, np.sqrt(a)))
    for actual, expected in results:
        np.testing.assert_array_equal(actual.get(), expected)
        np.testing.assert_array_equal(np.signbit(actual.get()[expected == 0]), np.signbit(expected[expected == 0]))


@pytest.mark.filterwarnings("error::garray.HostFallbackWarning")
@pytest.mark.parametrize("gpu", ["cuda"], indirect=True)
@pytest.mark.parametrize(
    ("name", "program"),
    [
        ("sort", lambda xp, x: xp.sort(x)),
        ("fft.r2c", lambda xp, x: xp.fft.rfft(x)),
        ("linalg.solve", lambda xp, x: xp.linalg.inv(x)),
        ("matmul", lambda xp, x: x @ x),
    ],
)
def test_gpu_that_has_no_routine_of_its_own_gets_the_generators(gpu, name, program):
    x = (np.random.default_rng(0).random((12, 12)) + 12 * np.eye(12)).astype(np.float32)
    with mock.patch.object(gpu, "add_routine", wraps=gpu.add_routine) as add_routine:
        agree(program, x, rtol=1e-5, atol=1e-5)
    assert [call.args[1].name for call in add_routine.call_args_list] == [name]
