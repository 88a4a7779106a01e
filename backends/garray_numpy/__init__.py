"""The simulation: runs garray's kernels with NumPy, and behaves in every other way as a device does."""

from garray.backend import Backend, Device, hookimpl


@hookimpl
def garray_backend() -> Backend:
    return Backend(name="numpy", api_version=1, devices=_devices, numbered=False)


def _devices() -> list[Device]:
    from garray_numpy._device import NumpyDevice

    return [NumpyDevice()]
