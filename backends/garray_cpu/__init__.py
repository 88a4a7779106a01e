"""This machine's own processor: kernels built by a C compiler and run on a pool of threads, and NumPy's libraries.

A plugin, reached through its entry point. Nothing in it is API.
"""

from garray.backend import Backend, Device, hookimpl
from garray_cc import Compilers

__all__: list[str] = []


@hookimpl
def garray_backend() -> Backend:
    return Backend(name="cpu", api_version=2, devices=_devices, installed=_installed, numbered=False)


def _installed() -> bool:
    return bool(Compilers().commands)


def _devices() -> list[Device]:
    from garray_cpu._device import CpuDevice

    return [CpuDevice()]
