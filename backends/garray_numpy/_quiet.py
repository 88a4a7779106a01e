"""NumPy with no warning of bad numbers, as on any device."""

from __future__ import annotations

import contextvars
from collections.abc import Callable

import numpy as np

_CONTEXT = contextvars.Context()
_CONTEXT.run(np.seterr, all="ignore")


def quiet(function: Callable[..., None]) -> Callable[..., None]:
    """`np.errstate` would add a microsecond to every launch."""
    return lambda *args: _CONTEXT.copy().run(function, *args)
