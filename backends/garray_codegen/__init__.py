"""One C generator for every compiled backend. `docs/writing-a-backend.md` is the guide.

A backend subclasses `CompiledDevice`, which turns kernels and routines into source, caches binaries in memory and on
disk, and packs arguments. The backend supplies a `Dialect`, `compile`, `load` and `launcher`, and memory and transfers.
"""

from garray_codegen._background import Compilation
from garray_codegen._calls import Calls, CompiledJob, Launcher, Offset, Place
from garray_codegen._device import CompiledDevice
from garray_codegen._dialect import Dialect
from garray_codegen._generated import add_kernel
from garray_codegen._uploads import StagedUploads

__all__ = [
    "CompiledDevice", "Dialect", "Launcher", "StagedUploads",
    # for a backend's own routines
    "Calls", "Offset", "Place", "add_kernel",
    # for a backend that decides when to compile
    "Compilation", "CompiledJob",
]  # fmt: skip
