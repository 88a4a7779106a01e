"""NVIDIA GPUs: kernels compiled by NVRTC and launched through CuPy, with its memory pool and libraries.

A plugin, reached through its entry point. Nothing in it is API.
"""

import contextlib
import ctypes
import os
import threading
from importlib.util import find_spec

from garray.backend import Backend, BackendUnavailableError, Device, hookimpl
from garray_cuda._requirements import require

__all__: list[str] = []

_CURE = 'Install this package\'s "cuda13" extra, or "cuda12" if the driver is older than version 580.'


@hookimpl
def garray_backend() -> Backend:
    return Backend(name="cuda", api_version=2, devices=_devices, installed=_installed)


def _installed() -> bool:
    return find_spec("cupy") is not None


def _start_driver() -> None:
    """Listing the cards needs this, which takes as long as importing CuPy and no GIL. CuPy reports any failure."""
    with contextlib.suppress(OSError):
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1").cuInit(0)


def _devices() -> list[Device]:
    if not _installed():
        raise BackendUnavailableError(f"CuPy is not installed. {_CURE}")
    threading.Thread(target=_start_driver, name="garray-cuda").start()
    try:
        import cupy

        require(cupy, _CURE)
        from garray_cuda._device import find_devices
    except ImportError as error:
        raise BackendUnavailableError(f"a library that it needs did not load ({error}). {_CURE}") from error
    return list(find_devices())
