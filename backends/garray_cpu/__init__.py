"""This machine's own processor: kernels built by a C compiler and run on a pool of threads, and NumPy's libraries.

A plugin, reached through its entry point. Nothing in it is API.
"""

from garray.backend import Backend, Device, hookimpl

__all__: list[str] = []


@hookimpl
def garray_backend() -> Backend:
    return Backend(name="cpu", api_version=2, devices=_devices, installed=_installed, numbered=False)


def _installed() -> bool:
    from garray_cpu._compiler import commands

    return bool(commands())


def _devices() -> list[Device]:
    from garray_cpu._device import CpuDevice

    return [CpuDevice()]
