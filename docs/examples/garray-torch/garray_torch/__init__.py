"""A garray backend over PyTorch, on the CPU."""

from garray.backend import Backend, hookimpl


@hookimpl
def garray_backend() -> Backend:
    return Backend(name="torch", api_version=2, devices=_devices, numbered=False)


def _devices():
    from garray_torch.device import TorchDevice  # here, since every use of garray loads this module

    return [TorchDevice()]
