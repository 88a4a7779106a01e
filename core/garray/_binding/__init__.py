"""Gives the array class what it needs from the layers above it. `garray._array` only declares those names."""

from __future__ import annotations

from types import ModuleType

from garray import fft, linalg
from garray._array.array import garray
from garray._binding import attributes, dispatch, methods, protocols
from garray.lib import stride_tricks

_OLDER_STANDARDS = ("2021.12", "2022.12", "2023.12", "2024.12")


def bind(namespace: ModuleType) -> None:
    """Complete the class, once the public namespace has its functions."""
    for module in (attributes, methods, protocols):
        for name in module.__all__:
            setattr(garray, name, getattr(module, name))

    def __array_namespace__(self: garray, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, *_OLDER_STANDARDS, namespace.__array_api_version__):
            raise ValueError(f"Version {api_version!r} of the Array API standard is not supported.")
        return namespace

    garray.__array_namespace__ = __array_namespace__  # type: ignore[assignment, method-assign]
    for module in (namespace, linalg, fft, stride_tricks):
        dispatch.COUNTERPARTS[module.__name__.replace("garray", "numpy")] = module
