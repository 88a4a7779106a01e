"""Which device gnumpy's arrays go to, and their one float type."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

import garray as ga
from garray.backend import settings
from gnumpy._settings import CPU_PRECISION, USE_GPU, assigned

_LOWEST_GPU_PRIORITY = 100


class GnumpyGpuUnavailableException(ga.BackendUnavailableError):
    """The GPU that the program or its environment asked for cannot be had."""

    __module__ = "gnumpy"


def usingGpu() -> bool:
    """Whether new arrays go to a GPU. Like making an array, this settles the choice of board."""
    return _is_gpu(current_device())


def current_device() -> ga.Device:
    _choose_board()
    return ga.device()


@functools.cache
def float_type(device: ga.Device) -> np.dtype[Any]:
    bits = CPU_PRECISION if CPU_PRECISION and not _is_gpu(device) else settings().precision
    return np.dtype(f"float{bits}")


def _is_gpu(device: ga.Device) -> bool:
    return device.info.priority >= _LOWEST_GPU_PRIORITY


@functools.cache
def _choose_board() -> None:
    """Apply gnumpy's own choices, once. Where it has none, garray's choice stands."""
    board = assigned.get("board_id_to_use")
    if USE_GPU == "auto" and board is None:
        return
    try:
        named = None if settings().backend in (None, "auto") else ga.device(settings().backend)
    except ga.BackendUnavailableError as error:
        if USE_GPU == "yes":
            raise GnumpyGpuUnavailableException(f"GNUMPY_USE_GPU=yes. {error}") from error
        raise
    candidates = [found for found in ga.devices() if named is None or found.backend == named.backend]
    gpus = [found for found in candidates if _is_gpu(found)]
    if USE_GPU == "no":
        if named and _is_gpu(named):
            raise ValueError(f"GNUMPY_USE_GPU=no, but GARRAY_BACKEND={settings().backend} is a GPU. Unset one of them.")
        ga.set_device(named or next(found for found in candidates if not _is_gpu(found)))
    elif gpus and board is not None:
        ga.set_device(_numbered(gpus, board() if callable(board) else board))
    elif USE_GPU == "yes" and not (gpus and _is_gpu(ga.device())):
        reason = f"GARRAY_BACKEND={settings().backend} is not a GPU" if named else "no GPU could be started"
        raise GnumpyGpuUnavailableException(
            f"GNUMPY_USE_GPU=yes, but {reason}. Run `garray devices` to see why, or set GNUMPY_USE_GPU=auto."
        )


def _numbered(gpus: list[ga.Device], number: int) -> ga.Device:
    """Boards are counted within the best backend, since two backends may both list one card."""
    boards = [found for found in gpus if found.backend == gpus[0].backend]
    if number not in range(len(boards)):
        listed = ", ".join(f"{n} ({found})" for n, found in enumerate(boards))
        raise GnumpyGpuUnavailableException(f"board_id_to_use gave {number!r}, but the boards are: {listed}.")
    return boards[int(number)]
