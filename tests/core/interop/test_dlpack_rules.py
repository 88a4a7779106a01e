"""DLPack's rules on copies and on pinned memory, and the stream that `__cuda_array_interface__` names."""

import ctypes

import numpy as np
import pytest

import garray as ga
from garray._runtime import devices
from garray_numpy._device import NumpyDevice
from garray_opencl._device import OpenCLDevice, find_devices

READ_ONLY, IS_COPIED = 1, 2
HOST = np.arange(200, dtype=np.float32)
_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def flags(x, **request):
    capsule = x.__dlpack__(max_version=(1, 0), **request)
    return ctypes.c_uint64.from_address(_pointer(capsule, b"dltensor_versioned") + 24).value


@pytest.fixture(scope="module")
def gpu(working_opencl):
    yield ga.Device("as-gpu", OpenCLDevice(next(iter(find_devices())).cl_device, cpu_shapes=False))
    devices.started.pop("as-gpu", None)


def test_flags_on_the_host_are_numpys(simulation):
    for copy in (None, False, True):
        assert flags(ga.asarray(HOST), copy=copy) == flags(HOST, copy=copy)


def test_every_copy_says_that_it_is_one(gpu):
    x = ga.asarray(HOST, device=gpu)
    assert flags(x) == 0
    assert flags(x, copy=True) == flags(x, dl_device=(1, 0)) == IS_COPIED
    assert flags(ga.broadcast_to(x, (2, 200))) == flags(x.sum()) == IS_COPIED


def test_scalar_is_not_copied_when_that_is_forbidden(simulation, gpu):
    total = ga.asarray(HOST).sum()
    first, second = np.from_dlpack(total, copy=False), np.from_dlpack(total, copy=False)
    assert first == HOST.sum()
    assert np.shares_memory(first, second)
    assert flags(total, copy=False) == READ_ONLY
    assert ga.from_dlpack(total, copy=False) is total
    with pytest.raises(BufferError, match="only as a copy"):
        flags(ga.asarray(HOST, device=gpu).sum(), copy=False)


@pytest.mark.parametrize("kind", [3, 11], ids=["kDLCUDAHost", "kDLROCMHost"])
def test_pinned_memory_is_the_hosts(simulation, kind):
    host = HOST.copy()

    class Pinned:
        def __dlpack_device__(self):
            return kind, 0

        def __dlpack__(self, **request):
            capsule = host.__dlpack__(**request)
            ctypes.c_int32.from_address(_pointer(capsule, b"dltensor_versioned") + 40).value = kind
            return capsule

    ga.from_dlpack(Pinned(), copy=False)[...] += 1
    np.testing.assert_array_equal(host, HOST + 1)


@pytest.mark.parametrize("stream", [None, 0x7000])
def test_interface_names_the_backends_stream_or_waits(stream):
    class OnCuda(NumpyDevice):
        waits = 0

        def dlpack_device(self):
            return 2, 0

        def cuda_stream(self):
            return stream

        def synchronize(self):
            self.waits += 1

    x = ga.asarray(HOST, device=ga.Device("on-cuda", card := OnCuda()))
    del devices.started["on-cuda"]
    assert x.__cuda_array_interface__["stream"] == stream
    assert bool(card.waits) == (stream is None)
