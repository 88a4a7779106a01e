"""The columns of the table. Each has a process, so that its settings, its caches and its crashes are its own."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import garray as ga
from garray_conformance.bench import GROUPS, PEERS
from garray_conformance.bench.report import ONE_THREAD
from garray_conformance.bench.workloads import Workload

_GPU_PRIORITY = 100
_EAGER_GROUPS = ("fused", "small", "single", "variants", "host")
_PEER_GROUPS = {
    **dict.fromkeys(("numpy", "cupy"), (*_EAGER_GROUPS, "idioms", "libraries", "scipy", "sweep")),
    "torch.compile": ("fused", "variants"),
    "torch": (*_EAGER_GROUPS, "gradients"),
    "jax.jit": ("fused", "single", "variants", "gradients"),
}


@dataclass
class Contender:
    name: str
    library: str
    groups: Sequence[str]
    device: ga.Device | None = None
    """For garray."""
    gpu: int | None = None
    """For a peer: the GPU's number, or None for the CPU."""
    environment: dict[str, str] = field(default_factory=dict)
    _process: subprocess.Popen[str] | None = None

    def enters(self, workload: Workload) -> bool:
        return workload.group in self.groups and not (workload.mutates and self.library == "jax.jit")

    def twin(self) -> Contender:
        """Another process with the same settings, and the same caches on disk."""
        return replace(self, _process=None)

    def start(self) -> None:
        """Begin to start. The first `receive` gives a description, or why it could not."""
        about = json.dumps({"library": self.library, "device": str(self.device), "gpu": self.gpu})
        self._process = subprocess.Popen(
            [sys.executable, "-m", "garray_conformance.bench.worker", about],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | self.environment,
            text=True,
        )

    def ask(self, timeout: float, **request: Any) -> dict[str, Any]:
        if self._process is None:
            self.start()
            if "error" in (greeting := self.receive()):
                return greeting
        assert self._process
        with contextlib.suppress(BrokenPipeError):  # `receive` reports it
            print(json.dumps(request), file=self._process.stdin, flush=True)
        start, deadline = time.monotonic(), threading.Timer(timeout, self._process.kill)
        deadline.start()
        try:
            reply = self.receive()
            late = "error" in reply and time.monotonic() - start >= timeout
            return {"error": f"it took more than {timeout:g} s (see --timeout)"} if late else reply
        finally:
            deadline.cancel()

    def receive(self) -> dict[str, Any]:
        assert self._process
        assert self._process.stdout
        line = self._process.stdout.readline()
        reply = json.loads(line) if line else {"error": f"its process ended with status {self._process.wait()}"}
        if "error" in reply:
            self.stop()
        return reply

    def stop(self) -> None:
        if self._process:
            with contextlib.suppress(BrokenPipeError), self._process:
                self._process.kill()
            self._process = None


def is_gpu(device: ga.Device) -> bool:
    return device.info.priority >= _GPU_PRIORITY


def garray_columns(devices: Sequence[ga.Device], fast_math: bool, accelerate: bool, folder: Path) -> list[Contender]:
    """Every column starts with empty caches, the drivers' too, so that its first calls are cold."""

    def column(name: str, device: ga.Device, groups: Sequence[str], fast: bool, **more: str) -> Contender:
        cache = folder / f"cache-{len(columns)}"
        caches = {name: str(cache / name) for name in ("GARRAY_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH")}
        environment = {"GARRAY_FAST_MATH": str(int(fast)), "PYOPENCL_NO_CACHE": "1", **caches, **more}
        return Contender(name, "garray", groups, device=device, environment=environment)

    columns: list[Contender] = []
    for device in devices:
        columns.append(column(f"garray {device}", device, GROUPS, fast=False))
        if fast_math and device.backend != "numpy":
            columns.append(column(f"fast {device}", device, ("fused", "variants"), fast=True))
        if device == "cpu":
            columns.append(column(ONE_THREAD, device, ("fused",), fast=False, GARRAY_NUM_THREADS="1"))
        if accelerate:
            decorated = column(f"accelerate {device}", device, ("idioms",), fast=False, GARRAY_BACKEND=str(device))
            columns.append(replace(decorated, library="accelerate"))
    return columns


def peer_columns(names: Sequence[str] | None, beside: ga.Device, folder: Path) -> list[Contender]:
    """The peers run on the same kind of hardware as `beside`. CuPy starts with empty caches too."""
    gpu = None
    if is_gpu(beside):
        gpu = int(str(beside).partition(":")[2]) if beside.backend == "cuda" else 0
    if names is None:
        left_out = "cupy" if gpu is None else "numpy"
        names = [name for name in PEERS if name != left_out and find_spec(name.partition(".")[0])]
    environment = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    environment |= {name: str(folder / name) for name in ("CUPY_CACHE_DIR", "CUDA_CACHE_PATH")}
    return [
        Contender(name, name, _PEER_GROUPS.get(name, _EAGER_GROUPS), gpu=gpu, environment=environment)
        for name in dict.fromkeys(names)
    ]
