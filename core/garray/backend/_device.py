"""A device: what it declares, and the few things it does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from garray.backend._kernel import Geometry, Kernel
from garray.backend._procedure import Procedure

if TYPE_CHECKING:
    from garray.backend._compose import Composer

_Program = TypeVar("_Program", Kernel, Procedure)

DTYPES: tuple[np.dtype[Any], ...] = tuple(
    np.dtype(name)
    for name in (
        *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
        *("float16", "float32", "float64", "complex64", "complex128"),
    )
)
"""Every dtype garray has. float16 is only loaded, stored, cast, selected and scattered by `write`."""

Buffer = Any
"""Whatever `Device.allocate` returns. Dropping the last reference frees it, once queued work is done with it."""

Launch = Callable[[Sequence[Buffer], Sequence[int], Sequence[Any], Sequence[int]], None]
"""`launch(buffers, offsets, scalars, numbers)` queues a job's work, with one offset for each operand.

The job's scratch comes after the other buffers. If it raises, it must have changed no buffer that it also reads.
"""


@dataclass(frozen=True, slots=True)
class Job:
    """A device's description of a launch: the code to load, the numbers to pass, and the memory to allocate.

    The sizes that a job is made from may be *symbolic*: they act as integers do, and each comparison of them leaves a
    guard. garray uses the job again, with `numbers` and `scratch` worked out anew, for all sizes that pass the guards.
    So only those two fields may hold what was computed from a size. `int(size)`, `Geometry.concrete` and
    `Routine.concrete` give plain integers, and tie the job to them.
    """

    load: Callable[[], Launch]
    """Finish compiling. Called once, before the first launch."""
    numbers: Sequence[int] = ()
    """What the launch is given as its `numbers`, such as sizes, strides and the grid."""
    scratch: Sequence[int] = ()
    """The bytes of each temporary buffer, which garray allocates for the launch."""
    begin: Callable[[], None] | None = None
    """Start compiling without waiting. Called for all of a plan's jobs before the first is loaded."""
    packed: Sequence[int] = ()
    """The operands whose offsets must be multiples of `alignment`. If one is not, garray asks for an unaligned job."""
    alignment: int = 1
    """A power of two."""


@dataclass(frozen=True, kw_only=True)
class DeviceInfo:
    """What a device declares. The planner obeys it and the conformance suite tests all of it."""

    name: str
    """The hardware, as its driver names it."""
    driver: str = ""
    priority: int = 0
    """Automatic choice takes the highest: 200 for CUDA, about 100 for an OpenCL GPU, 50 for cpu, 10 for simulation."""
    dtypes: frozenset[np.dtype[Any]] = frozenset(DTYPES)
    """Must hold bool, the integers and float32."""
    memory: int | None = None
    """Bytes in all, if known."""
    max_allocation: int = 2**62
    max_argument_bytes: int = 4096
    """Kernels are cut to fit this, reckoning 8 bytes for each buffer, offset, stride, size and real scalar."""
    max_row_length: int = 0
    """Above 0, nodes may use a `Fold`'s result. In rows up to this long they may use it along the row."""
    scatter_copies: int = 1
    """A large scatter that combines into a small array goes to up to this many copies, so that few collide."""
    scatter_bytes: int = 0
    """A contiguous array of 32-bit or 64-bit integers up to this size needs no such copies for its sums."""
    repeatable_scatters: bool = False
    """Whether a `Scatter` that adds floats does so in the same order every time."""
    ordered_products: int = 0
    """Up to so many floats are multiplied in order by a `Fold`, a scan and, with `repeatable_scatters`, a `Scatter`.

    Longer products are scaled, at several times the cost, so that no order can overflow.
    """
    serial_scatters: frozenset[tuple[str, np.dtype[Any]]] = frozenset()
    """The ops and dtypes of a `Scatter` that one work item of many would do alone. Large ones become a sort."""
    store_cost: int = 2**62
    """A result whose `ScalarOp.cost`s add up to more is stored, if it fits a cache, rather than computed twice."""
    exact_division: bool = True
    """Whether float32 division and `sqrt` are correctly rounded."""
    subnormals: bool = True
    """Whether float32 arithmetic keeps subnormal numbers."""
    survives_fork: bool = False
    simulated: bool = False
    """Whether the device is Python on the host, so that running a user's kernel as Python is no fallback."""
    max_buffers: int = 1024
    """The most buffers that a kernel takes. It leaves out the backend's own, such as scratch. At least 8."""
    launch_cost: int = 2**21
    """The sum of `ScalarOp.cost`s, over all elements, that is worth spending again to save a launch."""
    folded_products: int = 2**62
    """A product by a vector with at least so many terms is a `Fold`, which fuses, and not the routine `matmul`."""
    disjoint_views: bool = False
    """Whether a kernel may load from a buffer that it stores to, through operands that miss every stored element."""
    column_transforms: bool = False
    """Whether the routine `fft.c2c` also takes `(outer, n, inner)`, which saves two transposes."""


@dataclass(frozen=True, slots=True)
class Tensor:
    """The layout of one of a routine's operands. Strides are in elements."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Routine:
    """An optional op. The launch gets a buffer and an offset for each output and then for each input.

    No operand is empty. Outputs are new and C-contiguous, and so are inputs unless this says otherwise.

    - `matmul`: `(batch, m, k)` by `(batch, k, n)`. Each input matrix is row-major or column-major with a
      leading dimension that BLAS accepts, and the batch stride is not negative.
    - `scan`, with option `sum`, `prod`, `min` or `max`: the running fold along axis 1 of `(outer, n, inner)`.
    - `sort`, `argsort`: stable, with NaN last, along axis 1 of `(rows, n)`.
    - `procedure`: a user's kernel, which `Procedure` describes.
    - `partition`, `argpartition`, `convolve`, `linalg.*` and `fft.*`: see `docs/writing-a-backend.md`.
    """

    name: str
    outputs: tuple[Tensor, ...]
    inputs: tuple[Tensor, ...]
    options: tuple[Any, ...] = ()

    def concrete(self) -> Routine:
        """The same with plain integers for sizes, which a launch may keep. See `Job`."""
        return resized_routine(self, lambda sizes: tuple(map(int, sizes)))


@dataclass(frozen=True, slots=True)
class Foreign:
    """Where another library's array lies. `address` is its first element's, and strides are in bytes."""

    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    writeable: bool
    owner: object
    """Keeps the memory alive."""


class Device(ABC):
    """One device. garray calls it from one thread at a time, and work takes effect in the order it is given."""

    info: DeviceInfo
    compilations: int = 0
    """How many times a compiler has run. The backend counts; a hit in a cache does not."""
    runs_procedures: bool = False
    """Whether `prepare_routine` takes the routine `procedure`. If not, users' kernels run on the host, as Python."""

    def start(self) -> None:  # noqa: B027
        """Claim the device, or raise `BackendUnavailableError`. Called once, before any allocation."""

    @abstractmethod
    def allocate(self, nbytes: int) -> Buffer:
        """Return memory aligned for any dtype, or raise `MemoryError`. `nbytes` is a positive multiple of 16."""

    @abstractmethod
    def upload(self, buffer: Buffer, host: NDArray[np.uint8]) -> None:
        """Copy `host` to the start of a new buffer. The caller may change `host` as soon as this returns."""

    @abstractmethod
    def download(self, buffer: Buffer, start: int, host: NDArray[np.uint8]) -> None:
        """Fill `host` from byte `start` of the buffer, after all queued work."""

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for all queued work."""

    @abstractmethod
    def prepare(self, kernel: Kernel, geometry: Geometry, aligned: bool) -> Job:
        """Describe the launch of a map, a reduction or a scatter. Unless `aligned`, the job must have no `packed`."""

    def has_op(self, op: str, dtype: np.dtype[Any]) -> bool:
        """Whether kernels may apply this op of `SCALAR_OPS` to arguments of this dtype. See `composed`."""
        return True

    def composed(self, program: _Program) -> _Program:
        """The same program, with each op that `has_op` declines written in terms of those that it accepts.

        `ArrayDevice` and `CompiledDevice` call this themselves. Raises `CompilationError` if too much is declined.
        """
        if getattr(self.has_op, "__func__", None) is Device.has_op:
            return program
        rewrite: Any = self._composer.kernel if isinstance(program, Kernel) else self._composer.procedure
        return rewrite(program)

    @cached_property
    def _composer(self) -> Composer:
        from garray.backend._compose import Composer  # few devices need its rules, and every program imports this

        return Composer(self.has_op, self.info.dtypes)

    def admit(self, nbytes: int) -> None:  # noqa: B027
        """Call this before a library takes memory of its own, with all that it will then hold. garray supplies it.

        It raises `MemoryError` if that is over the user's limit.
        """

    def has_routine(self, name: str, dtype: np.dtype[Any]) -> bool:
        """Whether `prepare_routine` takes this routine for this dtype of first input. If not, garray does without."""
        return False

    def prepare_routine(self, routine: Routine, aligned: bool) -> Job:
        """As `prepare`, for a routine that `has_routine` accepted, or for `procedure` if `runs_procedures`."""
        raise NotImplementedError(routine.name)

    def source(self, kernel: Kernel, geometry: Geometry) -> str:
        """The text that people are shown for a kernel."""
        return str(kernel)

    def routine_source(self, routine: Routine) -> str:
        """The text that people are shown for a routine."""
        return repr(routine)

    def capture(self, launches: Callable[[], None], routines: Collection[str]) -> Callable[[], None] | None:
        """Return a quicker way to make the same launches again, such as a CUDA graph; or None, without calling them.

        They are of kernels and of the `routines` named, and have all run before. Capturing them must not run them.
        """
        return None

    def submit(self) -> None:  # noqa: B027
        """Start queued work without waiting, if the driver holds it back until told."""

    def free_memory(self) -> int | None:
        """Bytes that the driver has left, if known. Before `start` it helps to choose, and must claim nothing."""
        return None

    def cached_bytes(self) -> int:
        """Bytes of freed buffers that the backend keeps for reuse."""
        return 0

    def free_cache(self) -> None:  # noqa: B027
        """Give those bytes back to the driver."""

    # Sharing memory, all optional. Without these, data comes and goes by copies through the host.

    def address(self, buffer: Buffer) -> int | None:
        """Where a buffer starts: a multiple of 16 that tells overlapping memory apart. None if nothing is shared."""
        return None

    def dlpack_device(self) -> tuple[int, int] | None:
        """DLPack's type and number for the memory. May be called before `start`.

        For `(1, 0)`, the host's memory, `address` and `borrow` are all that garray needs.
        """
        return None

    def cuda_stream(self) -> int | None:
        """For CUDA memory, the stream that the work is on, as `__cuda_array_interface__` numbers it.

        With None, garray waits for the work before it hands out that interface.
        """
        return None

    def lend(self, buffer: Buffer, offset: int, tensor: Tensor, keep: object) -> Any:
        """A view of a buffer as the backend's own kind of array, or None. It and its views must hold `keep`."""
        return None

    def to_dlpack(self, buffer: Buffer, offset: int, tensor: Tensor, keep: object, **request: Any) -> Any:
        """As `lend`, but a capsule, ordered after all queued work. `request` has `stream` and `max_version`."""
        raise BufferError(f"{self.info.name} does not export DLPack")

    def describe(self, array: object) -> Foreign | None:
        """If this is another library's array on this device, order our work after its own and say where it lies.

        May be called before `start`.
        """
        return None

    def describe_dlpack(self, producer: Any) -> Foreign:
        """As `describe`, for a producer on the same DLPack device, unless that is the host."""
        raise BufferError(f"{self.info.name} does not import DLPack")

    def borrow(self, address: int, nbytes: int, owner: object) -> Buffer:
        """A buffer over memory that a `Foreign` described, widened to multiples of 16. It must hold `owner`."""
        raise BufferError(f"{self.info.name} cannot use another library's memory")

    def can_copy_from(self, source: Device) -> bool:
        """Whether `copy_from` takes this device."""
        return False

    def copy_from(self, buffer: Buffer, source: Device, source_buffer: Buffer, start: int, nbytes: int) -> None:
        """Copy from byte `start` of another device's buffer to a new one here, in order with the work of both."""
        raise NotImplementedError


def resized_routine(routine: Routine, resize: Callable[[tuple[Any, ...]], tuple[Any, ...]]) -> Routine:
    """The routine with `resize` applied to each of its shapes and strides, in a fixed order."""
    outputs, inputs = (
        tuple([Tensor(x.dtype, resize(x.shape), resize(x.strides)) for x in tensors])
        for tensors in (routine.outputs, routine.inputs)
    )
    options = routine.options
    if routine.name == "procedure":
        options = options[0], resize(options[1])
    return Routine(routine.name, outputs, inputs, options)
