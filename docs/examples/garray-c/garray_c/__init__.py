"""A garray backend that runs kernels as C, on one core, through the system compiler."""

import os
import shlex
import shutil

from garray.backend import Backend, BackendUnavailableError, Device, hookimpl


@hookimpl
def garray_backend() -> Backend:
    return Backend(name="c", api_version=2, devices=_devices, installed=_installed, numbered=False)


def _compiler() -> list[str]:
    return shlex.split(os.environ.get("CC", "")) or ["cc"]


def _installed() -> bool:
    return shutil.which(_compiler()[0]) is not None


def _devices() -> list[Device]:
    if not _installed():
        raise BackendUnavailableError(f"there is no compiler {_compiler()[0]!r}. Install gcc or clang, or set CC.")
    from garray_c.device import CDevice

    return [CDevice(_compiler())]
