"""The contract between garray and a backend. `docs/writing-a-backend.md` is the guide.

A backend imports this module and nothing else of garray.
"""

from garray.backend._array_device import ArrayDevice
from garray.backend._cache import LruCache
from garray.backend._device import DTYPES, Buffer, Device, DeviceInfo, Foreign, Job, Launch, Routine, Tensor
from garray.backend._errors import BackendUnavailableError
from garray.backend._hooks import API_VERSION, Backend, Command, hookimpl
from garray.backend._interpreter import interpreted
from garray.backend._interpreter.quiet import quiet
from garray.backend._kernel import (
    Apply,
    Check,
    Constant,
    Effect,
    Fold,
    Gather,
    Geometry,
    Index,
    Kernel,
    Load,
    Node,
    Operand,
    Scalar,
    Scatter,
    Search,
    Store,
    depends_on_order,
)
from garray.backend._pool import Pool
from garray.backend._procedure import Procedure, Statement
from garray.backend._scalar_ops import SCALAR_OPS, ScalarOp
from garray.backend._settings import Settings, settings
from garray_cc import CompilationError, DiskCache

__all__ = [
    # plugins
    "API_VERSION", "Backend", "Command", "hookimpl",
    # devices
    "DTYPES", "Buffer", "Device", "DeviceInfo", "Foreign", "Launch", "Routine", "Tensor", "Settings", "settings",
    "ArrayDevice", "Job",
    # parts for building a device
    "DiskCache", "LruCache", "Pool", "interpreted", "quiet",
    # kernels
    "Kernel", "Geometry", "Operand", "SCALAR_OPS", "ScalarOp", "depends_on_order",
    "Node", "Load", "Index", "Scalar", "Constant", "Apply", "Gather", "Search", "Fold",
    "Effect", "Store", "Scatter", "Check",
    # users' kernels
    "Procedure", "Statement",
    # errors
    "BackendUnavailableError", "CompilationError",
]  # fmt: skip
