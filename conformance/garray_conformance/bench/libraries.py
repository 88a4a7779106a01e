"""Each contender behind one small interface. A process makes only one of them."""

from __future__ import annotations

import functools
import importlib.util
import sys
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import garray as ga
from garray._record.tapes import tapes
from garray_conformance.bench import idioms
from garray_conformance.bench.workloads import Array, Arrays, Workload


class Library:
    """NumPy itself, and the defaults for the others."""

    xp: Any = np
    warm_up_seconds = 0.0

    def describe(self) -> str:
        return f"NumPy {np.__version__}"

    def upload(self, host: NDArray[Any]) -> Array:
        return host.copy()

    def download(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def program(self, workload: Workload) -> Callable[..., Arrays]:
        return functools.partial(workload.run, self.xp)

    def flush(self) -> None:
        """Start the work that has been asked for."""

    def wait(self, results: Arrays) -> None:
        """Return when all work has finished."""

    def counts(self) -> dict[str, int]:
        """Running totals, of which the report gives the first call's part."""
        return {}

    def peak_bytes(self, call: Callable[[], object]) -> int | None:
        """The most memory that the call adds to what is in use, if the library can tell."""
        if self.xp is not np:
            return None
        tracemalloc.start()  # NumPy reports its arrays there
        try:
            call()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    def release(self) -> None:
        """Give cached memory back, so that the next contender can have it."""


class Garray(Library):
    xp = ga

    def __init__(self, device: str) -> None:
        ga.set_device(device)
        self.warm_up_seconds = 0.4 if device == "cpu" else 0.0  # it compiles a kernel once that has been used enough

    def describe(self) -> str:
        info = ga.device().info
        return ", ".join(filter(None, (info.name, info.driver)))

    def upload(self, host: NDArray[Any]) -> Array:
        return ga.asarray(host)

    def download(self, array: Array) -> NDArray[Any]:
        return ga.asnumpy(array)

    def flush(self) -> None:
        ga.flush()

    def wait(self, results: Arrays) -> None:
        ga.synchronize()

    def counts(self) -> dict[str, int]:
        now = ga.stats()
        return {"launches": now.launches, "compilations": now.compilations, "host_fallbacks": now.host_fallbacks}

    def peak_bytes(self, call: Callable[[], object]) -> int:
        memory = tapes(ga.device())[0].memory
        before = memory.peak = memory.in_use
        call()
        return memory.peak - before

    def release(self) -> None:
        ga.free_cache()


class Accelerated(Library):
    """NumPy's own functions and arrays, under `garray.accelerate`. `GARRAY_BACKEND` names the device."""

    first_warm_up_seconds = 3.0
    """The accelerator starts the engine, and compiles a loop, only after enough work."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._warmed: set[str] = set()
        # The accelerator never rewrites garray's own packages, so the same file is loaded as a user's module.
        spec = importlib.util.spec_from_file_location("users_idioms", idioms.__file__)
        assert spec
        assert spec.loader
        self._module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self._module)

    def describe(self) -> str:
        return f"{super().describe()} under garray.accelerate, with {self._device}"

    def program(self, workload: Workload) -> Callable[..., Arrays]:
        name = workload.run.__name__
        self.warm_up_seconds = 0.4 if name in self._warmed else self.first_warm_up_seconds
        self._warmed.add(name)
        return functools.partial(ga.accelerate(getattr(self._module, name)), np)

    def peak_bytes(self, call: Callable[[], object]) -> None:
        """Part of the memory is NumPy's and part the engine's, and nothing counts both."""


class CuPy(Library):
    def __init__(self, gpu: int | None) -> None:
        import cupy

        if gpu is None:
            raise RuntimeError("CuPy has no CPU device")
        self.xp = cupy
        self._device = cupy.cuda.Device(gpu)
        self._device.use()
        self._pool = cupy.get_default_memory_pool()

    def describe(self) -> str:
        return f"CuPy {self.xp.__version__} on CUDA device {self._device.id}"

    def upload(self, host: NDArray[Any]) -> Array:
        array = self.xp.empty(host.shape, host.dtype)
        array.set(host)  # `asarray` would first pin as much host memory
        return array

    def download(self, array: Array) -> NDArray[Any]:
        return self.xp.asnumpy(array)

    def wait(self, results: Arrays) -> None:
        self._device.synchronize()

    def peak_bytes(self, call: Callable[[], object]) -> int:
        self.release()
        before = self._pool.total_bytes()
        call()
        return self._pool.total_bytes() - before

    def release(self) -> None:
        self._pool.free_all_blocks()


class Torch(Library):
    def __init__(self, gpu: int | None, compiled: bool) -> None:
        import torch

        from garray_conformance.bench import torch_namespace

        self.xp, self._torch, self._compiled, self._on_gpu = torch_namespace, torch, compiled, gpu is not None
        if self._on_gpu:
            torch.cuda.set_device(gpu)
        self._device = torch_namespace.device = torch.device("cuda", gpu) if self._on_gpu else torch.device("cpu")
        torch.set_float32_matmul_precision("highest")
        torch.Tensor.copy, torch.Tensor.astype = torch.Tensor.clone, torch.Tensor.to
        if compiled:
            import torch._inductor.compile_fx  # takes seconds, which are no part of any workload's first call

    def describe(self) -> str:
        return f"PyTorch {self._torch.__version__} on {self._device}"

    def upload(self, host: NDArray[Any]) -> Array:
        return self._torch.from_numpy(host).to(self._device, copy=True)

    def download(self, array: Array) -> NDArray[Any]:
        return array.cpu().numpy()

    def program(self, workload: Workload) -> Callable[..., Arrays]:
        if not self._compiled:
            return super().program(workload)
        self._torch.compiler.reset()
        return functools.partial(self._torch.compile(workload.run, fullgraph=True, dynamic=False), self.xp)

    def wait(self, results: Arrays) -> None:
        if self._on_gpu:
            self._torch.cuda.synchronize()

    def peak_bytes(self, call: Callable[[], object]) -> int | None:
        if not self._on_gpu:
            return None
        cuda = self._torch.cuda
        cuda.reset_peak_memory_stats()
        before = cuda.memory_allocated()
        call()
        return cuda.max_memory_allocated() - before

    def release(self) -> None:
        if self._on_gpu:
            self._torch.cuda.empty_cache()


class Jax(Library):
    def __init__(self, gpu: int | None) -> None:
        import jax

        jax.config.update("jax_enable_x64", True)  # Python floats are weak, so float32 programs stay float32
        jax.config.update("jax_default_matmul_precision", "highest")
        self.xp, self._jax = jax.numpy, jax
        self._device = jax.devices("cpu")[0] if gpu is None else jax.devices("gpu")[gpu]

    def describe(self) -> str:
        return f"JAX {self._jax.__version__} on {self._device}"

    def upload(self, host: NDArray[Any]) -> Array:
        return self._jax.device_put(host, self._device)

    def program(self, workload: Workload) -> Callable[..., Arrays]:
        return self._jax.jit(super().program(workload))

    def wait(self, results: Arrays) -> None:
        self._jax.block_until_ready(results)


OUR_LIBRARIES: dict[str, Callable[[str], Library]] = {"garray": Garray, "accelerate": Accelerated}
PEER_LIBRARIES: dict[str, Callable[[int | None], Library]] = {
    "numpy": lambda gpu: Library(),
    "cupy": CuPy,
    "torch": functools.partial(Torch, compiled=False),
    "torch.compile": functools.partial(Torch, compiled=True),
    "jax.jit": Jax,
}
