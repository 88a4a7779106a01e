"""Our own FFTs and solvers, in the work shapes of a GPU whatever the OpenCL device is.

Each distinct kernel takes PoCL a second, so these take each path once. The conformance suite has the sweeps.
"""

import contextlib
import dataclasses
import math

import numpy as np
import pyopencl as cl
import pytest
from numpy.linalg import LinAlgError

import garray as ga
from garray._record.tapes import tapes
from garray._runtime import devices
from garray.backend import Routine, Tensor
from garray_codegen import _routines
from garray_codegen._calls import Calls
from garray_codegen._fixed import LOCAL_BYTES
from garray_conformance.oracle import agree
from garray_cuda._compiler import Compiler, cuda_dialect
from garray_opencl._device import OpenCLDevice, find_devices

pytestmark = pytest.mark.filterwarnings("error::garray.HostFallbackWarning")


class Watched(OpenCLDevice):
    """Counts the kernels that it starts, and has no more local memory than OpenCL promises."""

    started = 0

    def launcher(self, handle, *shape):
        launch = super().launcher(handle, *shape)
        assert handle.get_work_group_info(cl.kernel_work_group_info.LOCAL_MEM_SIZE, self.cl_device) <= LOCAL_BYTES

        def counted(*args):
            self.started += 1
            launch(*args)

        return counted


@contextlib.contextmanager
def gpu_with(**dialect):
    device = Watched(next(iter(find_devices())).cl_device, cpu_shapes=False)
    device.dialect = dataclasses.replace(device.dialect, **dialect)
    try:
        with ga.Device("libraries", device):
            yield device
    finally:
        devices.started.pop("libraries", None)


@pytest.fixture
def gpu(working_opencl):
    with gpu_with(units=2) as device:
        yield device


@pytest.fixture
def cramped(working_opencl):
    """With groups of four, a row of 65 points is a long one."""
    with gpu_with(units=2, group_size=4) as device:
        yield device


def normal(shape, dtype):
    real, imag = np.random.default_rng(shape).standard_normal((2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


def double(x):
    return x.astype(np.result_type(x.dtype, np.float64))


def assert_near(actual, truth, roundings):
    """Against the size of the whole."""
    actual = ga.asnumpy(actual)
    assert actual.shape == truth.shape
    assert np.linalg.norm(actual - truth) <= roundings * np.finfo(actual.dtype).eps * np.linalg.norm(truth)


def transform_and_compare(device, name, rows, n, dtype):
    """Returns how many kernels ran. The input starts one element into its buffer."""
    flat = normal((1 + rows * (n // 2 + 1 if name == "irfft" else n),), dtype)
    norm = "forward" if name.startswith("i") else "backward"  # with no scale
    x, before = ga.asarray(flat)[1:].reshape(rows, -1), device.started
    truth = getattr(np.fft, name)(double(flat[1:]).reshape(rows, -1), n, norm=norm)
    assert_near(getattr(ga.fft, name)(x, n, norm=norm), truth, 4)
    return device.started - before


@pytest.mark.parametrize(
    ("name", "n", "dtype"), [("rfft", 1024, "float32"), ("irfft", 12, "complex64"), ("ifft", 35, "complex128")]
)
def test_rows_that_fit_local_memory_take_one_kernel(gpu, name, n, dtype):
    assert transform_and_compare(gpu, name, 201, n, dtype) == 1


@pytest.mark.parametrize(("name", "n"), [("fft", 128), ("irfft", 180)])
def test_rows_whose_halves_fit_local_memory_take_one_kernel(cramped, name, n):
    assert transform_and_compare(cramped, name, 3, n, "complex64") == 1


@pytest.mark.parametrize(
    ("name", "n", "dtype", "kernels"),
    [("rfft", 2 * 7**3, "float32", 4), ("irfft", 9**2, "complex64", 2)],
    ids=["three passes and then the untangling", "odd"],
)
def test_long_rows_take_a_pass_for_each_factor(cramped, name, n, dtype, kernels):
    assert transform_and_compare(cramped, name, 3, n, dtype) == kernels


@pytest.mark.parametrize(("name", "n", "dtype"), [("rfft", 17, "float32"), ("ifft", 127, "complex64")])
def test_prime_lengths_are_convolutions(cramped, name, n, dtype):
    transform_and_compare(cramped, name, 3, n, dtype)


def test_prime_lengths_of_a_size_share_their_kernels(cramped):
    transform_and_compare(cramped, "fft", 1, 127, "complex64")
    loaded = set(cramped._handles)
    transform_and_compare(cramped, "fft", 2, 113, "complex64")
    assert set(cramped._handles) == loaded


def regular(batch, m, n, dtype):
    """Their singular values are near 1, and their rows are out of order so that a solver must pivot."""
    rows = np.random.default_rng(0).permutation(m)
    return (np.eye(m, n) + normal((batch, m, n), dtype) / (6 * math.sqrt(max(m, n))))[:, rows].astype(dtype)


# One small matrix, more than a group takes, and two that do not fit local memory.
STACKS = [(1, 4), (701, 3), (5, 19), (2, 99)]


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_solve(gpu, dtype):
    for batch, n in STACKS:
        a, b = regular(batch, n, n, dtype), normal((batch, n, 3), dtype)
        assert_near(ga.linalg.solve(ga.asarray(a), ga.asarray(b)), np.linalg.solve(double(a), b), 16)
        a[-1, :, 1] = 0
        with pytest.raises(LinAlgError, match="Singular"):
            ga.linalg.inv(ga.asarray(a))


def test_work_items_take_several_rows_of_a_tall_panel(cramped):
    a = regular(1, 91, 91, "float32")
    assert_near(ga.linalg.inv(ga.asarray(a)), np.linalg.inv(double(a)), 16)


def test_scratch_counts_against_the_memory_limit(cramped):
    x = ga.asarray(normal((3, 127), "complex64"))
    memory = tapes(ga.device())[0].memory
    before = memory.peak = memory.in_use
    ga.asnumpy(ga.fft.fft(x))
    assert memory.peak - before >= x.nbytes + 2 * 3 * 256 * x.itemsize


def test_small_matrix_with_more_right_hand_sides_than_fit(gpu):
    a, b = regular(1, 3, 3, "float32")[0], normal((3, 3001), "float32")
    assert_near(ga.linalg.solve(ga.asarray(a), ga.asarray(b)), np.linalg.solve(double(a), b), 16)


@pytest.mark.parametrize("n", [5, 99])
def test_equal_rows_are_singular_and_nan_is_not(gpu, n):
    a = normal((n, n), "float32")
    a[-1] = a[0]
    with pytest.raises(LinAlgError, match="Singular"):
        ga.linalg.inv(ga.asarray(a))
    a[:, 0] = [0] * (n - 1) + [np.nan]
    assert np.isnan(ga.asnumpy(ga.linalg.inv(ga.asarray(a)))).any()


def test_one_small_system_takes_one_kernel(gpu):
    ga.linalg.solve(ga.asarray(regular(1, 4, 4, "float32")[0]), ga.asarray(normal((4,), "float32")))
    assert gpu.started == 1


def test_determinants_do_not_overflow_on_the_way(gpu):
    for batch, n in STACKS:
        a = regular(batch + 1, n, n, "float32")
        a[:, :, 0] *= 1e30
        a[:, :, 1] *= 1e30
        a[:, :, 2] *= 1e-35
        a[-1, :, 1] = 0
        agree(lambda xp, a: (xp.linalg.det(a), xp.linalg.slogdet(a)), a, rtol=1e-6)


def test_determinant_on_a_device_with_no_doubles(gpu):
    gpu.info = dataclasses.replace(gpu.info, dtypes=frozenset(x for x in gpu.info.dtypes if x.char not in "dD"))
    a = regular(3, 5, 5, "complex64") * np.float32(1e5)
    agree(lambda xp, a: (xp.linalg.det(a), xp.linalg.slogdet(a)), a, rtol=2e-6)
    assert not any("f64" in source for source in gpu._handles)


def test_cholesky_reads_the_lower_triangle(gpu):
    for batch, n in STACKS:
        root = regular(batch, n, n, "complex64")
        a = np.tril(root @ root.mT.conj()) + np.triu(np.full_like(root, np.nan), 1)
        assert_near(ga.linalg.cholesky(ga.asarray(a)), np.linalg.cholesky(double(a)), 16)
        a[-1, 1, 1] = 0
        with pytest.raises(LinAlgError, match="not positive definite"):
            ga.linalg.cholesky(ga.asarray(a))


@pytest.mark.parametrize("shape", [(301, 4, 3), (2, 5, 9), (2, 300, 5), (1, 67, 70)])
def test_qr_has_numpys_signs_and_squares_no_large_number(cramped, shape):
    a = regular(*shape, "complex64") * np.float32(1e25)
    a[0, :, 0] = 0
    for mode in ("reduced", "complete"):
        for ours, theirs in zip(ga.linalg.qr(ga.asarray(a), mode), np.linalg.qr(double(a), mode)):
            assert_near(ours, theirs, 256)
    assert_near(ga.linalg.qr(ga.asarray(a), "r"), np.linalg.qr(double(a), "r"), 256)


def described(name, dtype, outputs, inputs, *options):
    """The calls for CUDA. The strides are not used."""
    tensors = [tuple(Tensor(np.dtype(dtype), shape, ()) for shape in shapes) for shapes in (outputs, inputs)]
    routine, count, dialect = Routine(name, *tensors, options), len(outputs) + len(inputs), cuda_dialect(100)
    _routines.add_routine(calls := Calls(count), dialect, routine, aligned=True, doubles=True)
    return calls


@pytest.mark.parametrize(("n", "dtype"), [(4, "float32"), (4, "complex64"), (99, "complex128")])
def test_solvers_compile_for_cuda(n, dtype):
    square, flag = (1, n, n), (1,)
    jobs = [
        described("linalg.solve", dtype, [square, flag], [square, square]),
        described("linalg.det", dtype, [(1,), flag], [square], False),
        described("linalg.cholesky", dtype, [square, flag], [square]),
        described("linalg.qr", dtype, [square, square, flag], [square], "reduced"),
    ]
    assert all(map(Compiler(90).compile, {source for calls in jobs for source in calls.kernels}))


def test_transform_compiles_for_cuda():
    assert all(map(Compiler(90).compile, described("fft.c2c", "complex64", [(1, 23)], [(1, 23)], False).kernels))
