"""Any OpenCL 1.2 device, through pyopencl.

A plugin, reached through its entry point. Nothing in it is API.
"""

from importlib.util import find_spec

from garray.backend import Backend, BackendUnavailableError, Device, hookimpl

__all__: list[str] = []


@hookimpl
def garray_backend() -> Backend:
    return Backend(name="opencl", api_version=2, devices=_devices, installed=_installed)


def _installed() -> bool:
    return find_spec("pyopencl") is not None


def _devices() -> list[Device]:
    if not _installed():
        raise BackendUnavailableError(
            'pyopencl is not installed. Install this package\'s "opencl" extra, or "opencl-cpu" to run with no GPU.'
        )
    from garray_opencl._caches import avoid_unwritable_home

    avoid_unwritable_home()
    from garray_opencl._device import find_devices

    return list(find_devices())
