"""Memory shared with CuPy, PyTorch, JAX and Numba. Collected only when GARRAY_TEST_DEVICES names cuda."""

import gc
import os
import weakref

import cupy
import numpy as np
import pytest

import garray as ga

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

N = 1000
HOST = np.arange(N, dtype=np.float32)
_SLOW_FILL = """extern "C" __global__ void fill(float* x, float value) {
  for (long long start = clock64(); clock64() - start < 200000000;) {}
  x[threadIdx.x] = value;
}"""


@pytest.fixture(autouse=True)
def cuda():
    with ga.device("cuda:0") as chosen:
        yield chosen
    ga.synchronize()


def slow_fill(array, value):
    """Takes about a tenth of a second on CuPy's current stream, so that a missing wait shows."""
    cupy.RawKernel(_SLOW_FILL, "fill")((1,), (N,), (array, np.float32(value)))


def _torch_in(x):
    import torch

    return torch.from_dlpack(x)


def _torch_by_interface(x):
    import torch

    return torch.as_tensor(x, device="cuda")


def _torch_array():
    import torch

    return torch.arange(N, dtype=torch.float32, device="cuda")


@pytest.mark.parametrize("take", [cupy.from_dlpack, cupy.asarray, ga.as_native, _torch_in, _torch_by_interface])
def test_export_sees_writes_from_both_sides(take):
    x = ga.asarray(HOST) + 1
    earlier, before = x * 2, ga.stats().bytes_downloaded
    theirs = take(x[3:])
    assert ga.stats().bytes_downloaded == before
    x += 1
    assert theirs.tolist() == (HOST + 2)[3:].tolist()
    later = x * 2
    theirs[:] = -1
    assert x.tolist() == [2, 3, 4] + [-1] * (N - 3)
    np.testing.assert_array_equal(earlier, (HOST + 1) * 2)
    np.testing.assert_array_equal(later, (HOST + 2) * 2)


@pytest.mark.parametrize("make", [lambda: cupy.asarray(HOST), _torch_array], ids=["cupy", "torch"])
@pytest.mark.parametrize("take", [ga.from_dlpack, ga.asarray])
@pytest.mark.parametrize("start", [0, 1, 6])
def test_import_sees_writes_from_both_sides(make, take, start, cuda):
    theirs, expected = make(), HOST.copy()
    x = take(theirs[start:-1])
    assert x.device == cuda
    theirs[10] = expected[10] = -5
    x += 1
    expected[start:-1] += 1
    assert theirs.tolist() == expected.tolist()
    np.testing.assert_array_equal(ga.sort(x), np.sort(expected[start:-1]))


@pytest.mark.parametrize("view", [lambda a: a.T, lambda a: a[::-1, 1::2], lambda a: a[1, 2, ...], lambda a: a[:0]])
@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "complex128"])
def test_layouts_and_dtypes(view, dtype):
    host = (np.arange(20) % 7).astype(dtype).reshape(4, 5)
    for take in (ga.from_dlpack, ga.asarray):
        np.testing.assert_array_equal(take(view(cupy.asarray(host))).copy().get(), view(host), strict=True)
    for take in (cupy.from_dlpack, cupy.asarray):
        np.testing.assert_array_equal(take(view(ga.asarray(host))).copy().get(), view(host), strict=True)


def test_overlapping_imports_and_a_round_trip():
    host = np.arange(2**20 + 1, dtype=np.float32)
    theirs = cupy.asarray(host)
    a, b = ga.asarray(theirs[1:]), ga.from_dlpack(theirs[:-1])
    a += b
    host[1:] += host[:-1]
    np.testing.assert_array_equal(theirs.get(), host)
    x = ga.asarray(host)
    x[...] = ga.asarray(cupy.from_dlpack(x)[::-1])
    np.testing.assert_array_equal(x, host[::-1])


@pytest.mark.parametrize("take", [ga.from_dlpack, ga.asarray])
def test_import_waits_for_the_producers_stream(take):
    theirs = cupy.zeros(N, np.float32)
    (ga.asarray(HOST) + 1).get()  # so that no compilation hides a race
    with cupy.cuda.Stream(non_blocking=True) as stream:
        slow_fill(theirs, 7)
        x = take(theirs)
    assert (x + 1).tolist() == [8] * N
    stream.synchronize()


@pytest.mark.parametrize("take", [cupy.from_dlpack, cupy.asarray])
def test_export_makes_the_consumers_stream_wait(take):
    x = ga.zeros(N)
    slow_fill(ga.as_native(x), 7)
    with cupy.cuda.Stream(non_blocking=True):
        assert take(x).get().tolist() == [7] * N


@pytest.mark.parametrize("take", [cupy.from_dlpack, cupy.asarray, _torch_in])
def test_an_export_outlives_its_array(take):
    theirs = take(ga.asarray(HOST) + 1)[1:]
    gc.collect()
    others = [ga.asarray(np.zeros(N, np.float32)) for _ in range(20)]
    assert theirs.tolist() == (HOST + 1)[1:].tolist()
    assert not others[-1].any()


def test_deferral_resumes_after_dlpack():
    x = ga.asarray(HOST)
    theirs = cupy.from_dlpack(x)
    del theirs
    before = ga.stats().launches
    y = x + 1
    assert ga.stats().launches == before
    assert y[0] == 1


def test_an_import_holds_its_producer_until_our_work_is_done():
    class Producer:
        def __init__(self):
            self.array = cupy.asarray(HOST)
            self.__cuda_array_interface__ = self.array.__cuda_array_interface__

    producer = Producer()
    alive, x = weakref.ref(producer), ga.asarray(producer)
    del producer
    assert alive() is not None
    slow_fill(ga.as_native(x), 7)
    del x
    assert alive() is None
    assert cupy.cuda.Stream.null.done


def test_copies_on_request():
    x = ga.asarray(HOST)
    np.testing.assert_array_equal(np.from_dlpack(x, device="cpu"), HOST)
    cupy.from_dlpack(x, copy=True)[:] = 0
    theirs = cupy.asarray(HOST)
    ga.from_dlpack(theirs, copy=True)[:] = 0
    ga.array(theirs)[:] = 0
    assert x.tolist() == theirs.tolist() == HOST.tolist()
    assert ga.from_dlpack(theirs, device="numpy").device == "numpy"
    assert (x + theirs).tolist() == (2 * HOST).tolist()


def test_jax_both_ways():
    import jax.numpy as jnp

    x = ga.asarray(HOST) + 1
    theirs = jnp.from_dlpack(x)
    assert theirs.unsafe_buffer_pointer() == ga.as_native(x).data.ptr
    doubled = theirs * 2
    for take in (ga.from_dlpack, ga.asarray):
        back = take(doubled)
        assert back.__cuda_array_interface__["data"][0] == doubled.unsafe_buffer_pointer()
        np.testing.assert_array_equal(back + 1, (HOST + 1) * 2 + 1)


def test_numba_both_ways():
    from numba import cuda

    x = ga.asarray(HOST) + 1
    view = cuda.as_cuda_array(x)
    np.testing.assert_array_equal(view.copy_to_host(), HOST + 1)
    view.copy_to_device(2 * HOST)
    np.testing.assert_array_equal(x + 1, 2 * HOST + 1)
    theirs = cuda.to_device(HOST)
    ga.asarray(theirs)[...] += 1
    np.testing.assert_array_equal(theirs.copy_to_host(), HOST + 1)


def test_uploads_copy_at_the_call_and_spare_buffers_in_use(cuda):
    batch, delay = np.empty(5 * 2**20 + 3, np.float32), cupy.empty(N, np.float32)
    results = []
    for step in range(6):
        batch[:] = step
        batch[-1] = -step
        x = ga.asarray(batch)
        slow_fill(delay, 0)
        results.append(x + 1)
        del x
        ga.flush()  # the batch's buffer returns to the pool with its reader still queued
    batch[:] = np.nan
    for step, result in enumerate(results):
        host = result.get()
        assert (host[:-1] == step + 1).all()
        assert host[-1] == 1 - step
    assert cuda._implementation._uploads.held_bytes() > 0
    ga.free_cache()
    assert cuda._implementation._uploads.held_bytes() == 0


def test_peer_copy(cuda):
    """A second handle on the same card takes the path that a second card would."""
    peer = ga.Device("cuda:peer", type(cuda._implementation)(0))
    before = ga.stats().bytes_downloaded
    there = (ga.asarray(HOST) + 1)[3:].to_device(peer)
    assert ga.stats().bytes_downloaded == before
    np.testing.assert_array_equal(there, (HOST + 1)[3:])
