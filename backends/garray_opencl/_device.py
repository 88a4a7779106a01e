"""An OpenCL device: one context, and one in-order queue for all but large uploads."""

from __future__ import annotations

import shutil
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from garray.backend import (
    DTYPES,
    BackendUnavailableError,
    Buffer,
    CompilationError,
    DeviceInfo,
    Foreign,
    Routine,
    Tensor,
    settings,
)
from garray_codegen import Calls, CompiledDevice, Launcher
from garray_opencl import _dlpack
from garray_opencl._dialect import opencl_dialect, with_doubles_if_used
from garray_opencl._matmul import add_clblast, suits_clblast
from garray_opencl._memory import buffer_pool
from garray_opencl._on_host import add_by_numpy, has_host_routine
from garray_opencl._sharing import Sharing
from garray_opencl._uploads import OpenCLUploads

_MAX_GROUP = 256
_MAX_QUEUED = 4096
_TOO_OLD = "\nThis driver is older than the processor. Use the cpu backend, or a newer PoCL, such as conda-forge's."


def find_devices() -> Iterator[OpenCLDevice]:
    """GPUs first."""
    found = []
    for platform in _none_if_not_found(cl.get_platforms):
        found += [device for device in _none_if_not_found(platform.get_devices) if _is_usable(device)]
    if not found:
        raise BackendUnavailableError(
            "no OpenCL 1.2 device was found. Install your GPU's OpenCL driver, "
            'or this package\'s "opencl-cpu" extra to run on the CPU.'
        )
    return (OpenCLDevice(device, index=index) for index, device in enumerate(sorted(found, key=_is_cpu)))


def _none_if_not_found(query: Any) -> list[Any]:
    try:
        return query()
    except cl.Error as error:
        if error.code in (cl.status_code.PLATFORM_NOT_FOUND_KHR, cl.status_code.DEVICE_NOT_FOUND):
            return []
        raise


def _is_usable(device: Any) -> bool:
    modern = not device.version.startswith(("OpenCL 1.0", "OpenCL 1.1"))
    has_long = device.profile == "FULL_PROFILE" or "cles_khr_int64" in device.extensions
    return bool(device.available and device.compiler_available and device.endian_little and modern and has_long)


def _is_cpu(device: Any) -> bool:
    return not device.type & (cl.device_type.GPU | cl.device_type.ACCELERATOR)


class OpenCLDevice(CompiledDevice):
    def __init__(self, device: Any, cpu_shapes: bool | None = None, index: int = 0) -> None:
        """`cpu_shapes=False` gives a CPU the work shapes of a GPU, so that they can be tested without one."""
        self.cl_device, self.index = device, index
        self.on_cpu = _is_cpu(device) if cpu_shapes is None else cpu_shapes
        self._on_pocl = _is_cpu(device) and device.platform.name == "Portable Computing Language"
        # OpenCL lets a driver keep a second copy of any buffer. PoCL's CPU devices are known not to.
        self._host_memory = self._on_pocl and self.on_cpu
        self._sharing: Sharing | None = None
        extensions = device.extensions.split()
        exact = bool(device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT)
        doubles = (np.dtype(np.float64), np.dtype(np.complex128))
        largest = min(_MAX_GROUP, device.max_work_group_size, device.max_work_item_sizes[0])
        self.dialect = opencl_dialect(
            group_size=1 if self.on_cpu else 1 << (largest.bit_length() - 1),
            units=device.max_compute_units,
            long_atomics="cl_khr_int64_base_atomics" in extensions,
        )
        self.info = DeviceInfo(
            name=device.name.strip(),
            driver=f"{device.platform.name.strip()} {device.driver_version.strip()}",
            priority=0 if _is_cpu(device) else 100 if device.host_unified_memory else 101,
            dtypes=frozenset(dtype for dtype in DTYPES if "cl_khr_fp64" in extensions or dtype not in doubles),
            memory=device.global_mem_size,
            max_allocation=device.max_mem_alloc_size,
            max_argument_bytes=min(4096, device.max_parameter_size),
            max_row_length=2**15,
            repeatable_scatters=self.on_cpu,
            store_cost=9 if self.on_cpu else 2**62,
            scatter_copies=1 if self.on_cpu else 1024,
            scatter_bytes=self.dialect.scatter_bytes,
            ordered_products=self.dialect.ordered_products,
            serial_scatters=self.dialect.serial_scatters,
            folded_products=2**62 if self.on_cpu else 0,
            disjoint_views=True,
            exact_division=exact,
            subnormals=bool(device.single_fp_config & cl.device_fp_config.DENORM),
        )
        fast = ["-cl-mad-enable", "-cl-denorms-are-zero"]
        self._options = [
            "-cl-std=CL1.2",
            "-w",
            *["-DRUSTICL"] * (device.platform.name == "rusticl"),
            *(fast if settings().fast_math else exact * ["-cl-fp32-correctly-rounded-divide-sqrt"]),
        ]
        self.compiler = " ".join([device.platform.version, *self._options])
        self._queued = 0
        self._milestone: Any = None

    def start(self) -> None:
        if self._on_pocl and sys.platform == "linux" and not shutil.which("gcc"):  # it would abort the process
            raise BackendUnavailableError(
                "PoCL links its kernels with the system's tools, and gcc is not installed. Install gcc and libc6-dev."
            )
        try:
            self.context = cl.Context([self.cl_device])
            self.queue = cl.CommandQueue(self.context)
        except cl.Error as error:
            raise BackendUnavailableError(
                f"{self.info.name} could not be started: {error}. Check its driver."
            ) from error
        self.pool = buffer_pool(self.queue)
        self._uploads = OpenCLUploads(self.queue)
        self._sharing = Sharing(self.queue, self._host_memory)

    def allocate(self, nbytes: int) -> Buffer:
        return self.pool.allocate(nbytes)

    def free_memory(self) -> int | None:
        if "cl_amd_device_attribute_query" not in self.cl_device.extensions.split():
            return None  # OpenCL itself has no such query
        return 1024 * int(np.ravel(self.cl_device.global_free_memory_amd)[0])  # in all, then in the largest block

    def cached_bytes(self) -> int:
        return self.pool.cached_bytes() + self._uploads.held_bytes()

    def free_cache(self) -> None:
        self.pool.clear()
        self._uploads.clear()

    def upload(self, buffer: Buffer, host: NDArray[np.uint8]) -> None:
        if host.size >= OpenCLUploads.SMALLEST and not self.on_cpu and self._uploads.upload(buffer, host):
            return
        cl.enqueue_copy(self.queue, buffer.memory, host, is_blocking=True)

    def download(self, buffer: Buffer, start: int, host: NDArray[np.uint8]) -> None:
        cl.enqueue_copy(self.queue, host, buffer.memory, src_offset=start, is_blocking=True)

    def submit(self) -> None:
        self.queue.flush()

    def synchronize(self) -> None:
        self.queue.finish()

    def compile(self, source: str) -> bytes:
        source = with_doubles_if_used(source)
        try:
            with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
                program = cl.Program(self.context, source).build(self._options, cache_dir=False)
        except cl.Error as error:
            log = "\n".join(filter(None, str(error).splitlines()))
            raise CompilationError(f"{log}{_TOO_OLD * ('unknown target CPU' in log)}\n\n{source}") from error
        return bytes(program.get_info(cl.program_info.BINARIES)[0])

    def load(self, binary: bytes) -> Any:
        with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
            kernel = cl.Kernel(cl.Program(self.context, [self.cl_device], [binary]).build(self._options), "run")
        # Left to find out that the last argument is bytes, pyopencl throws and catches for longer than a launch takes.
        kernel.set_arg_types([None] * (kernel.num_args - 1) + [np.void])
        return kernel

    def largest_group(self, handle: Any) -> int:
        return handle.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, self.cl_device)

    def launcher(self, handle: Any, group_size: int, buffers: int, args_bytes: int) -> Launcher:
        queue, local = self.queue, (group_size,)

        def launch(groups: int, leases: Sequence[Buffer], args: bytes) -> None:
            try:
                event = handle(queue, (groups * group_size,), local, *[lease.memory for lease in leases], args)
            except cl.MemoryError as error:  # which is no MemoryError
                raise MemoryError(str(error)) from error
            self._queued += 1
            if self._queued == _MAX_QUEUED:  # a driver's queue has no bound, and each command holds host memory
                self._queued, earlier, self._milestone = 0, self._milestone, event
                if earlier:
                    earlier.wait()

        return launch

    def has_routine(self, name: str, dtype: np.dtype[Any]) -> bool:
        return (self.on_cpu and has_host_routine(name, dtype)) or super().has_routine(name, dtype)

    def add_routine(self, calls: Calls, routine: Routine, aligned: bool) -> None:
        tensors = routine.outputs + routine.inputs
        if self.on_cpu and routine.name not in ("scan", "procedure"):
            add_by_numpy(calls, self.queue, routine, self.admit)
        elif routine.name == "matmul" and self.suits_library(routine) and suits_clblast(*tensors):
            add_clblast(calls, self.queue, *tensors)
        else:
            super().add_routine(calls, routine, aligned)

    def address(self, buffer: Buffer) -> int:
        assert self._sharing
        return self._sharing.address(buffer.memory)

    def dlpack_device(self) -> tuple[int, int]:
        return (_dlpack.CPU, 0) if self._host_memory else (_dlpack.OPENCL, self.index)

    def to_dlpack(self, buffer: Buffer, offset: int, tensor: Tensor, keep: object, **request: Any) -> Any:
        if request["stream"] is not None:
            raise ValueError("DLPack has no streams for OpenCL")
        self.synchronize()
        return _dlpack.exported(self.index, buffer.memory, offset, tensor, keep, request["max_version"])

    def describe_dlpack(self, producer: Any) -> Foreign:
        assert self._sharing
        return self._sharing.describe_dlpack(producer)

    def lend(self, buffer: Buffer, offset: int, tensor: Tensor, keep: object) -> Any:
        assert self._sharing
        return self._sharing.lend(buffer, offset, tensor, keep)

    def describe(self, array: object) -> Foreign | None:
        return self._sharing.describe(array) if self._sharing else None

    def borrow(self, address: int, nbytes: int, owner: object) -> Buffer:
        assert self._sharing
        return self._sharing.borrow(address, nbytes, owner)
