"""The fixed kernels (scan, sort, convolve, matmul), in the work shapes of a GPU whatever the OpenCL device is."""

import copy
import dataclasses
import itertools
import os
import re
from unittest import mock

import numpy as np
import pytest

from garray.backend import SCALAR_OPS, Apply, Geometry, Kernel, Load, Operand, Routine, Store, Tensor
from garray_codegen import _convolution, _products, _scan, _sort
from garray_codegen._calls import Calls
from garray_codegen._expressions import operation
from garray_codegen._fixed import FixedKernel
from garray_codegen._source import generate
from garray_codegen._work_shape import share_out
from garray_conformance.suite.ops.launching import Prepared
from garray_cuda._compiler import Compiler, cuda_dialect
from garray_opencl import _matmul
from garray_opencl._device import OpenCLDevice, find_devices

SCANS = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}


@pytest.fixture(scope="module")
def gpu(working_opencl):
    device = OpenCLDevice(next(iter(find_devices())).cl_device, cpu_shapes=False)
    device.start()
    return device


def tensor(x):
    return Tensor(x.dtype, x.shape, tuple(stride // x.itemsize for stride in x.strides))


def run(device, launch, like, *inputs):
    """Each input starts one element into its buffer, and the output's buffer starts full of NaN."""
    buffers = []
    for content in [np.full(like.nbytes, 255, np.uint8), *(np.r_[x.flat[:1], x.ravel("K")] for x in inputs)]:
        buffers.append(device.allocate(content.nbytes // 16 * 16 + 16))
        device.upload(buffers[-1], content.view(np.uint8))
    launch(buffers, [0] + [1] * len(inputs), ())
    result = np.empty(like.shape, like.dtype)
    device.download(buffers[0], 0, result.reshape(-1).view(np.uint8))
    return result


def routine(device, name, like, x, *options):
    return run(device, Prepared(device, Routine(name, (tensor(like),), (tensor(x),), options)), like, x)


def whole(shape, dtype):
    real, imag = np.random.default_rng(0).integers(-3, 4, (2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


@pytest.mark.parametrize(("op", "dtype"), [("sum", "float32"), ("sum", "complex64"), ("max", "int8")])
def test_scan_agrees_with_numpy(gpu, op, dtype):
    for shape in [(1, 2, 1), (1500, 3, 1), (9, 1031, 1), (2, 3840, 1), (2, 3841, 1), (1, 12_001, 1), (2, 1100, 3)]:
        x = whole(shape, dtype)
        np.testing.assert_array_equal(routine(gpu, "scan", x, x, op), SCANS[op].accumulate(x, 1, dtype))


@pytest.mark.parametrize("shape", [(1, 2**20, 1), (1, 2**17, 2)])
def test_scan_error_does_not_grow_with_length(gpu, shape):
    x = np.full(shape, 0.1, np.float32)
    np.testing.assert_allclose(routine(gpu, "scan", x, x, "sum"), x.cumsum(1, float), rtol=64 * 2.0**-23)


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_sorts_are_stable_with_nan_last(gpu, dtype):
    edges = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf] if dtype == "float32" else [-(2**63), 2**63 - 1]
    random = np.random.default_rng(0)
    pool = np.r_[np.array(edges, dtype), (random.standard_normal(50) * 2**40).astype(dtype)]
    for shape in [(3, 1), (70, 33), (2, 1025), (2, 2048), (2, 2049), (2, 3840), (2, 10_001)]:
        x = random.choice(pool, shape)
        order = np.argsort(x, stable=True)
        np.testing.assert_array_equal(routine(gpu, "argsort", order, x), order)
        assert routine(gpu, "sort", x, x).tobytes() == np.take_along_axis(x, order, 1).tobytes()


@pytest.mark.parametrize(
    ("name", "dtype", "shape", "places"),
    [
        ("argpartition", "float32", (3, 5001), [2500, 0, 5000]),
        ("partition", "int64", (1, 20_001), range(9, 20_001, 2000)),
    ],
    ids=["a group for each row", "groups share a row"],
)
def test_partitions_select(gpu, name, dtype, shape, places):
    random, places = np.random.default_rng(0), np.array(places)
    x = (random.standard_normal(shape) * 2 ** random.uniform(0, 50, shape)).astype(dtype)
    x[:, ::7] = np.nan if dtype == "float32" else 5
    like = np.empty(shape, np.int64)
    launch = Prepared(gpu, Routine(name, (tensor(like),), (tensor(x), tensor(places))))
    out = run(gpu, launch, like, x, places)
    out = np.take_along_axis(x, out, 1) if name == "argpartition" else out
    stretches = np.split(out, sorted({*places, *places + 1}), axis=1)
    np.testing.assert_array_equal(np.hstack([*map(np.sort, stretches)]), np.sort(x))
    assert not np.array_equal(out, np.sort(x), equal_nan=True)


def convolved(device, x, taps, mode):
    like = np.convolve(x, taps, mode)
    launch = Prepared(device, Routine("convolve", (tensor(like),), (tensor(x), tensor(taps)), (mode,)))
    return run(device, launch, like, x, taps)


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_convolution_agrees_with_numpy(gpu, mode):
    for n, m in [(1, 1), (70, 9), (2304, 48), (5000, 50), (2500, 2500), (1300, 1201)]:
        x, taps = whole((n,), "float32"), whole((m + 1,), "float32")[1:]
        np.testing.assert_array_equal(convolved(gpu, x, taps, mode), np.convolve(x, taps, mode))


def test_convolution_meets_no_padding(gpu):
    for spoilt, place in [(0, 40), (1, 0), (1, 12)]:
        inputs = [abs(whole((n,), "float32")) + 1 for n in (100, 13)]
        inputs[spoilt][place], inputs[0][80] = np.inf, np.nan
        np.testing.assert_array_equal(convolved(gpu, *inputs, "full"), np.convolve(*inputs))


def test_bytes_are_sorted_in_one_pass(gpu):
    x = np.random.default_rng(0).integers(-128, 128, (2, 5001), np.int8)
    order = np.argsort(x, stable=True)
    np.testing.assert_array_equal(routine(gpu, "argsort", order, x), order)


def prepared(add):
    def prepare(device, out, a, b):
        device = copy.copy(device)
        device.add_routine = lambda calls, routine, aligned: add(calls, device, (out, a, b), aligned)
        return chosen(device, out, a, b)

    return prepare


tiled = prepared(lambda calls, gpu, tensors, aligned: _products.add_tiled(calls, gpu.dialect, *tensors, aligned))
by_clblast = prepared(lambda calls, gpu, tensors, aligned: _matmul.add_clblast(calls, gpu.queue, *tensors))


def chosen(device, out, a, b):
    return Prepared(device, Routine("matmul", (out,), (a, b)))


def multiply_and_compare(device, prepare, dtype, batch, m, k, n, flips):
    a, b = (
        whole((batch, columns, rows), dtype).mT if flip else whole((batch, rows, columns), dtype)
        for flip, (rows, columns) in zip(flips, [(m, k), (k, n)])
    )
    product = np.ascontiguousarray(a @ b)
    launch = prepare(device, tensor(product), tensor(a), tensor(b))
    np.testing.assert_array_equal(run(device, launch, product, a, b), product)


@pytest.mark.parametrize(
    ("dtype", "flips"), [("float32", (False, False)), ("float32", (True, True)), ("complex64", (True, False))]
)
def test_tiled_product_of_small_matrices(gpu, dtype, flips):
    for sizes in [(1, 2, 2, 2), (1, 1, 37, 19), (3, 19, 9, 70)]:
        multiply_and_compare(gpu, tiled, dtype, *sizes, flips)


def test_tiled_product_in_the_largest_tiles(gpu):
    batch = gpu.dialect.units // 4 + 1
    multiply_and_compare(gpu, tiled, "float32", batch, 131, 19, 133, (False, True))


def test_tiled_product_with_wide_offsets(gpu, monkeypatch):
    monkeypatch.setattr(_products, "_NARROW_STRIDE", 0)
    multiply_and_compare(gpu, tiled, "float32", 3, 19, 9, 70, (False, True))


def test_tiled_product_shares_out_a_long_inner_axis(gpu):
    gpu = copy.copy(gpu)
    gpu.dialect, launchers, make = dataclasses.replace(gpu.dialect, units=16), [], gpu.launcher
    gpu.launcher = lambda *args: launchers.append(mock.Mock(wraps=make(*args))) or launchers[-1]
    multiply_and_compare(gpu, chosen, "float32", 2, 5, 2051, 19, (False, False))
    assert launchers[0].call_args.args[0] == 2 * 8  # groups


@pytest.mark.parametrize(
    ("sizes", "flips"),
    [((1, 301, 37, 1), (False, False)), ((1, 1, 3001, 7), (False, False)), ((301, 3, 2, 5), (True, False))],
    ids=["matrix by vector", "vector by matrix", "many small matrices"],
)
def test_thin_product_needs_no_tiles(gpu, sizes, flips, monkeypatch):
    monkeypatch.delattr(_products, "FixedKernel")
    monkeypatch.delattr("garray_opencl._device.add_clblast")
    multiply_and_compare(gpu, chosen, "float32", *sizes, flips)


def test_clblast_product(gpu):
    if not os.environ.get("CI"):
        pytest.importorskip("pyclblast", reason="CLBlast is optional, except in CI")
    for flips in itertools.product([False, True], repeat=2):
        multiply_and_compare(gpu, by_clblast, "float32", 1, 19, 37, 23, flips)


@pytest.mark.parametrize("form", [_scan._in_tiles, _scan._in_series])
@pytest.mark.parametrize(("op", "dtype"), [("sum", "float32"), ("prod", "complex128"), ("max", "bool")])
def test_scans_compile_for_cuda(form, op, dtype):
    dialect, dtype = cuda_dialect(100), np.dtype(dtype)
    chosen = form(dialect, _scan._macros(op, dtype), dtype, 1, 10_000, 1)
    fields = ["n", "chunks", "to", "from", "totals_only", *chosen.numbers]
    assert Compiler(90).compile(chosen.kernel.source(dialect, fields))


@pytest.mark.parametrize("length", [100, 100_000])
@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "float64"])
def test_sorts_compile_for_cuda(dtype, length):
    calls, x = Calls(3), tensor(np.empty((2, length), dtype))
    _sort.add_sort(calls, cuda_dialect(100), Routine("argsort", (x,), (x,)))
    if dtype == "float32":
        _sort.add_sort(calls, cuda_dialect(100), Routine("partition", (x,), (x, tensor(np.arange(3)))))
    assert all(map(Compiler(90).compile, calls.kernels))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_convolution_compiles_for_cuda(dtype):
    calls, x = Calls(3), tensor(np.empty(1000, dtype))
    _convolution.add_convolution(calls, cuda_dialect(100), Routine("convolve", (x,), (x, x), ("same",)), True)
    assert all(map(Compiler(90).compile, calls.kernels))


def test_tiled_product_compiles_for_cuda():
    calls, x = Calls(3), tensor(np.empty((1, 300, 300), np.float32))
    _products.add_product(calls, cuda_dialect(100), x, x, x, True)
    assert all(map(Compiler(90).compile, calls.kernels))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_functions_compile_for_cuda_in_their_own_precision(dtype):
    dtype, lines = np.dtype(dtype), []
    for number, op in enumerate(SCALAR_OPS.values()):
        if "c" in op.kinds and op.result in ("same", "real", "bool"):
            result = {"same": "T", "real": "R", "bool": "b8"}[op.result]
            lines.append(f"(({result}*)buffer0)[{64 * number}] = {operation(op.name, dtype, 'pq'[: op.arity])};")
    body = "\n".join(["//: run", "const T p = ((T*)buffer1)[0], q = ((T*)buffer1)[1];", *lines])
    ptx = Compiler(1000).compile(FixedKernel(body, dtype, {}, 2, 1).source(cuda_dialect(1), ["unused"]))
    assert (b"add.rn.f64" in ptx) == (dtype == np.complex128)


def test_nvrtc_stores_vectors_whole():
    """Stored a member at a time, a softmax takes twice as long."""
    f32, dialect, compiler = np.dtype(np.float32), cuda_dialect(100), Compiler(90)
    kernel = Kernel((Operand(0, f32), Operand(1, f32)), (Load(f32, 1), Apply(f32, "negative", (0,))), (Store(0, (1,)),))
    shape = share_out(kernel, Geometry((2**13, 64), ((128, 1), (64, 1))), dialect, aligned=True).shape
    compiler.options, compiler._native = ("-arch=compute_90", *compiler.options[1:]), False
    ptx = compiler.compile(generate(kernel, shape, dialect, frozenset()).text)
    assert re.findall(rb"st\.global\.\w+", ptx) == [b"st.global.v4"]
