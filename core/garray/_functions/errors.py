"""NumPy's floating-point error settings. They govern the host: a device gives NaN or infinity and says nothing."""

from __future__ import annotations

from typing import Any

import numpy as np

__all__ = ["errstate", "geterr", "seterr"]

TRAPPING = ("raise", "call", "print", "log")


def _require_passive(*modes: Any) -> None:
    for mode in modes:
        if mode in TRAPPING:
            raise NotImplementedError(
                f"A device cannot trap floating-point errors, so the mode {mode!r} cannot be honoured. "
                "Use garray.check_numbers() to find where a NaN or an infinity arises."
            )


def errstate(**modes: Any) -> np.errstate:
    """`numpy.errstate`, for the modes "ignore" and "warn"."""
    _require_passive(*modes.values())
    return np.errstate(**modes)


def seterr(all: Any = None, divide: Any = None, over: Any = None, under: Any = None, invalid: Any = None) -> Any:
    """`numpy.seterr`, for the modes "ignore" and "warn"."""
    _require_passive(all, divide, over, under, invalid)
    return np.seterr(all, divide, over, under, invalid)


def geterr() -> Any:
    """`numpy.geterr`."""
    return np.geterr()
