"""The simulation: runs garray's kernels with NumPy, and behaves in every other way as a device does.

A plugin, reached through its entry point. Nothing in it is API.
"""

from garray.backend import Backend, Device, hookimpl

__all__: list[str] = []


@hookimpl
def garray_backend() -> Backend:
    return Backend(name="numpy", api_version=1, devices=_devices, numbered=False)


def _devices() -> list[Device]:
    from garray_numpy._device import NumpyDevice

    return [NumpyDevice()]
