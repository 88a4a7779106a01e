"""Hardware and settings that the test machines lack: several cards, full or exclusive ones, old ones, an old CuPy.

The stand-in keeps the rules that CuPy's source and CUDA's documentation give for contexts and streams.
"""

import collections
import contextlib
import importlib
import operator
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from cuda.bindings import nvml

import garray as ga
import garray_cuda
from garray._runtime import devices
from garray.backend import Routine, Tensor
from garray_codegen._library import with_helpers
from garray_conformance.suite.ops.launching import Prepared
from garray_cuda._compiler import cuda_dialect
from garray_cuda._requirements import CUFFT_NAMES, PRIVATE_NAMES, THRUST_NAMES

FLOAT32 = np.dtype(np.float32)
LEGACY, PER_THREAD = 1, 2


class Machine:
    """Card n's context is the number n + 1."""

    def __init__(self):
        self.free, self.modes = [10**9, 9 * 10**9, 5 * 10**9], [nvml.ComputeMode.DEFAULT] * 3
        self.contexts, self.context, self.per_thread = set(), 0, False
        self.streams = [self.stream(0)]
        self.blas = collections.defaultdict(lambda: mock.Mock(return_value=0))

    def set_device(self, index):
        self.contexts.add(index)  # as cudaSetDevice does since CUDA 12
        self.context = index + 1

    def stream(self, ptr):
        stream = mock.MagicMock(ptr=ptr)
        stream.__enter__.side_effect = lambda: self.streams.append(stream)
        stream.__exit__.side_effect = lambda *exception: self.streams.pop() and None
        return stream

    def library_stream(self):
        return self.streams[-1].ptr or (PER_THREAD if self.per_thread else LEGACY)

    def cupy(self):
        cupy = mock.MagicMock(__version__="14.1.0")
        cuda, runtime = cupy.cuda, cupy.cuda.runtime
        runtime.CUDARuntimeError = type("CUDARuntimeError", (RuntimeError,), {})
        runtime.getDeviceCount = lambda: 3
        runtime.driverGetVersion = lambda: 13000
        runtime.getDeviceProperties = lambda index: {
            "name": b"card",
            "major": 9,
            "minor": 0,
            "totalGlobalMem": 10**10,
            "multiProcessorCount": 8,
        }
        runtime.setDevice, runtime.deviceGetPCIBusId = self.set_device, str
        runtime.memGetInfo = lambda: (self.free[self.context - 1], 10**10)
        cuda.Device = None  # leaving it sets the device that was current, or card 0
        cuda.driver.ctxGetCurrent = lambda: self.context
        cuda.driver.ctxSetCurrent = lambda context: setattr(self, "context", context)
        cuda.alloc_pinned_memory = bytearray
        cuda.using_allocator = lambda allocator: contextlib.nullcontext()
        cuda.Stream.null = self.streams[0]
        cuda.Stream.from_external = lambda stream: self.stream(stream.__cuda_stream__()[1])
        cuda.get_current_stream = lambda index: self.streams[-1]
        return cupy


@pytest.fixture
def machine(monkeypatch):
    machine = Machine()
    machine.module = cupy = machine.cupy()
    monkeypatch.setattr(garray_cuda, "_installed", lambda: True)
    for name, stand_in in {
        "init_v2": lambda: None,
        "shutdown": lambda: None,
        "device_get_handle_by_pci_bus_id_v2": int,
        "device_get_compute_mode": lambda card: int(machine.modes[card]),
        "device_get_compute_running_processes_v3": lambda card: ["another process"],
        "device_get_memory_info_v2": lambda card: SimpleNamespace(free=machine.free[card]),
    }.items():
        monkeypatch.setattr(nvml, name, stand_in)
    importlib.import_module("garray_cuda._cards")
    stand_ins = {"cupy": cupy, "cupy.cuda": cupy.cuda, "cupyx": mock.MagicMock()}
    with mock.patch.dict(sys.modules, stand_ins), mock.patch.dict(vars(garray_cuda)):
        for name in ("_blas", "_device", "_fft", "_routines", "_libraries", "_sharing", "_uploads"):
            sys.modules.pop(f"garray_cuda.{name}", None)
            vars(garray_cuda).pop(name, None)
        monkeypatch.setattr(importlib.import_module("garray_cuda._blas"), "_library", lambda: machine.blas)
        yield machine


def best():
    return devices._best([ga.Device(f"cuda:{n}", card) for n, card in enumerate(garray_cuda._devices())])


def started(index=0):
    device = garray_cuda._devices()[index]
    device.start()
    return device


def test_choosing_a_card_makes_no_context(machine):
    assert best() == "cuda:1"
    assert not machine.contexts


@pytest.mark.parametrize("mode", [nvml.ComputeMode.EXCLUSIVE_PROCESS, nvml.ComputeMode.PROHIBITED])
def test_card_that_would_refuse_us_is_passed_over(machine, mode):
    machine.modes[1] = mode
    assert best() == "cuda:2"


def test_using_one_card_makes_no_context_on_another(machine):
    device = started(2)
    assert device.free_memory() == machine.free[2]
    assert (machine.contexts, machine.context) == ({2}, 0)
    machine.set_device(1)
    with device.for_cupy():
        assert machine.context == 3
    assert (machine.contexts, machine.context) == ({1, 2}, 2)


def test_only_card_stays_current_so_that_launches_need_not_switch(machine):
    started(0)
    assert machine.context == 1


def test_old_cupy_is_refused(machine):
    machine.module.__version__ = "14.0.1"
    with pytest.raises(ga.BackendUnavailableError, match=r"CuPy 14\.0\.1 is older than 14\.1"):
        garray_cuda._devices()


def test_cupy_that_lacks_a_private_name_is_refused(machine):
    del machine.module.cuda.driver.launchKernel
    with pytest.raises(ga.BackendUnavailableError, match=r"has no cupy\.cuda\.driver\.launchKernel"):
        garray_cuda._devices()


def test_every_private_name_in_use_is_checked():
    source = "".join(path.read_text() for path in Path(garray_cuda.__file__).parent.glob("*.py"))
    assert set(re.findall(r"(?<![\w.])(?:driver|thrust|cublas|cufft)\.\w+", source)) <= {
        *PRIVATE_NAMES,
        *CUFFT_NAMES,
        *THRUST_NAMES,
    }


@pytest.mark.parametrize("name", ["execC2C", "CUFFT_Z2D", "Plan1d.handle", "Plan1d.work_area"])
def test_transform_names_what_cupy_lacks_and_the_rest_still_works(machine, name):
    owner, _, member = f"cufft.{name}".rpartition(".")
    delattr(operator.attrgetter(owner)(machine.module.cuda), member)
    device, rows = started(), Tensor(np.dtype(np.complex64), (1, 8), (8, 1))
    multiply(device, product(64, 64, 64))
    with pytest.raises(ga.BackendUnavailableError, match=rf"has no cupy\.cuda\.cufft\.{name}"):
        Prepared(device, Routine("fft.c2c", (rows,), (rows,), (False,)))


def product(m, k, n, leading=None):
    out, a, b = (Tensor(FLOAT32, (1, *shape), (0, shape[1], 1)) for shape in ((m, n), (m, k), (k, n)))
    return Routine("matmul", (out,), (Tensor(FLOAT32, a.shape, (0, leading or k, 1)), b))


def multiply(device, routine):
    Prepared(device, routine)([SimpleNamespace(ptr=256)] * 3, [0] * 3, ())


@pytest.mark.parametrize("per_thread", [False, True])
def test_libraries_work_on_the_legacy_stream(machine, monkeypatch, per_thread):
    monkeypatch.setenv("CUPY_CUDA_PER_THREAD_DEFAULT_STREAM", str(int(per_thread)))
    machine.per_thread, seen = per_thread, []
    device = started()
    for stream in (contextlib.nullcontext(), machine.stream(0x7000)):
        with stream, device.for_cupy():
            seen.append(machine.library_stream())
    assert seen == [LEGACY, LEGACY]
    assert device.cuda_stream() == LEGACY


def test_cublas_is_back_on_the_default_stream_after_a_capture_that_fails(machine):
    device = started()
    with pytest.raises(ZeroDivisionError):
        device.capture(lambda: 1 / 0, {"matmul"})
    assert [call.args[1] == 0 for call in machine.blas["cublasSetStream_v2"].call_args_list] == [False, True]
    assert device.capture(lambda: 1 / 0, {"fft.c2c"}) is None


def test_cublas_with_no_memory_raises_memory_error(machine):
    machine.blas["cublasSgemm_v2"].return_value = 3
    with pytest.raises(MemoryError):
        multiply(started(), product(64, 64, 64))


@pytest.mark.parametrize("routine", [product(1, 2**31, 1), product(2**31, 9, 1), product(2, 64, 64, leading=2**31)])
def test_product_beyond_32_bits_is_kept_from_cublas(machine, routine):
    multiply(started(), routine)
    machine.blas["cublasSgemm_v2"].assert_not_called()
    assert machine.module.cuda.driver.launchKernel.called


@pytest.mark.parametrize(("architecture", "native"), [(520, False), (600, True)])
def test_doubles_are_added_natively_from_compute_capability_6(architecture, native):
    """NVRTC 13 no longer compiles for the older cards, so the preprocessor is asked."""
    source = with_helpers("add_natively_f64(p, 1);", cuda_dialect(8).functions)
    command = ["gcc", "-E", "-xc", f"-D__CUDA_ARCH__={architecture}", "-"]
    assert ("atomicAdd" in subprocess.check_output(command, input=source, text=True)) == native
