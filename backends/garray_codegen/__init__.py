"""One C generator for every compiled backend.

A backend subclasses `CompiledDevice`, which turns kernels into source, caches binaries in memory and on disk,
and packs arguments. The backend supplies a `Dialect`, `compile`, `load` and `launcher`, and memory and transfers.
"""

from garray_codegen._device import CompiledDevice, Launcher
from garray_codegen._dialect import Dialect
from garray_codegen._uploads import StagedUploads

__all__ = ["CompiledDevice", "Dialect", "Launcher", "StagedUploads"]
