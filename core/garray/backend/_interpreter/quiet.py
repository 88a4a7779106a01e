"""NumPy with no warning of bad numbers, as on any device."""

from __future__ import annotations

import contextvars
from collections.abc import Callable
from typing import TypeVar

import numpy as np

T = TypeVar("T")

_CONTEXT = contextvars.Context()
_CONTEXT.run(np.seterr, all="ignore")


def quiet(function: Callable[..., T]) -> Callable[..., T]:
    """The function with NumPy's floating-point warnings off. `np.errstate` would add a microsecond to each call."""
    return lambda *args: _CONTEXT.copy().run(function, *args)
