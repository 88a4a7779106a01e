"""garray on the workers of `distributed`. Importing this registers its serialization."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Callable, Sequence
from typing import Any

import dask
import numpy as np
from dask.utils import parse_bytes
from distributed import Nanny, Scheduler, SpecCluster
from distributed.core import error_message
from distributed.protocol import dask_deserialize, dask_serialize
from distributed.system import MEMORY_LIMIT
from distributed.threadpoolexecutor import ThreadPoolExecutor

import garray as ga
from garray._array.array import garray
from garray._array.copies import copy_as
from garray._runtime.devices import Device
from garray.backend import settings

_LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
_DASKS_SPILL_TARGET = 0.6


def local_cluster(devices: Sequence[str | Device] | None = None, *, memory_limit: int | str | None = None) -> Any:
    """Start a cluster on loopback with a worker process for each device, for `distributed.Client`.

    By default the devices are all those of the current device's backend and priority; one may be named twice.
    `memory_limit` is each worker's `GARRAY_MEMORY_LIMIT`. A worker that dies is started again.
    """
    if isinstance(devices, str | Device):
        raise TypeError(f"devices is a list, such as [{str(devices)!r}]")
    if devices is None:
        kind = ga.device().backend, ga.device().info.priority
        devices = [found for found in ga.devices() if (found.backend, found.info.priority) == kind]
    if not devices:
        raise ValueError("a cluster needs at least one device")
    limit = settings().memory_limit if memory_limit is None else parse_bytes(memory_limit)
    chosen = [ga.device(name) for name in devices]
    workers = {
        number: {"cls": Nanny, "options": _worker_options(device, chosen, limit)}
        for number, device in enumerate(chosen)
    }
    scheduler = {"cls": Scheduler, "options": {**_LOOPBACK, "port": 0}}
    return SpecCluster(workers, scheduler=scheduler, silence_logs=logging.WARNING)


def _worker_options(device: Device, everyone: list[Device], limit: int | None) -> dict[str, Any]:
    host_bytes = MEMORY_LIMIT // len(everyone)
    device_bytes = limit or (device.info.memory or MEMORY_LIMIT) // everyone.count(device)
    # Dask spills results to disk past a share of the host's memory. Half of the device's is left for working in.
    share = min(_DASKS_SPILL_TARGET, device_bytes / 2 / host_bytes)
    return {
        **_LOOPBACK,
        "nthreads": 1,
        "memory_limit": host_bytes,
        "preload": ["garray.dask"],
        "env": {"GARRAY_BACKEND": str(device), **({"GARRAY_MEMORY_LIMIT": limit} if limit else {})},
        "config": dask.config.merge(dask.config.config, {"distributed": {"worker": {"memory": {"target": share}}}}),
        "silence_logs": logging.WARNING,
    }


def dask_setup(worker: Any) -> None:
    """Make a worker finish each task's work, and raise its errors, inside that task.

    `dask worker --preload garray.dask` calls this.
    """
    # A spawned process imports the main module, which may choose a device, before Dask sets the environment.
    if (name := os.environ.get("GARRAY_BACKEND", "").strip()) not in ("", "auto"):
        ga.set_device(name)
    worker.executors["default"].shutdown(wait=False)
    worker.executors["default"] = _FinishingThreadPoolExecutor(worker.state.nthreads, thread_name_prefix="garray")


class _FinishingThreadPoolExecutor(ThreadPoolExecutor):
    """A worker knows a pool of threads by the end of this name."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
        return super().submit(lambda: _finished(function(*args, **options)))


def _finished(report: Any) -> Any:
    """A worker's report on a task, once the device has done what the task asked."""
    if not isinstance(report, dict) or report.get("op") not in ("task-finished", "task-erred"):
        return report
    start = time.monotonic()
    try:
        ga.synchronize()  # after a task that has failed too, or its flags would be raised in the next
    except Exception as error:
        if report["op"] == "task-finished":
            times = {name: report[name] for name in ("start", "stop", "thread")}
            report = {**error_message(error), **times, "op": "task-erred", "actual_exception": error}
    report["stop"] += time.monotonic() - start
    return report


def _serialize(x: garray) -> tuple[dict[str, Any], list[Any]]:
    header, frames = dask_serialize.dispatch(np.ndarray)(ga.asnumpy(x))
    return {"host": header, "scalar": x._layout.is_scalar}, frames


def _deserialize(header: dict[str, Any], frames: list[Any]) -> garray:
    """The array, on the receiver's own device."""
    x = ga.asarray(dask_deserialize.dispatch(np.ndarray)(header["host"], frames))
    return copy_as(x, scalar=True) if header["scalar"] else x


dask_serialize.register(garray, _serialize)
dask_deserialize.register(garray, _deserialize)
