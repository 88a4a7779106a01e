"""The simulation: runs garray's kernels with NumPy, and behaves in every other way as a device does.

It is a plugin, and also lends its memory and its routines to any backend whose buffers the host can see.
"""

from garray.backend import Backend, Device, hookimpl
from garray_numpy._host import HostDevice
from garray_numpy._routines import numpy_routine

__all__ = ["HostDevice", "numpy_routine"]


@hookimpl
def garray_backend() -> Backend:
    return Backend(name="numpy", api_version=2, devices=_devices, numbered=False)


def _devices() -> list[Device]:
    from garray_numpy._device import NumpyDevice

    return [NumpyDevice()]
