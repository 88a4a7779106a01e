"""Catch the copies to the host that NumPy and other libraries make without being seen."""

from __future__ import annotations

import contextlib
import os
import sys
import warnings
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Literal

import numpy as np

from garray._runtime.blocks import block_variable
from garray._runtime.site import INTERNAL
from garray.backend import settings

_entered: ContextVar[str | None] = block_variable("garray_implicit_conversion", None)
_NOT_THE_USERS = (*INTERNAL, os.path.dirname(np.__file__) + os.sep)


class ImplicitConversionWarning(RuntimeWarning):
    """An array was copied to the host because it was passed to something that wants a NumPy array."""

    __module__ = "garray"


@contextlib.contextmanager
def implicit_conversion(mode: Literal["allow", "warn", "refuse"]) -> Iterator[None]:
    """Choose, for this block, what `numpy.asarray(x)` does. Overrides `GARRAY_IMPLICIT_CONVERSION`."""
    if mode not in ("allow", "warn", "refuse"):
        raise ValueError(f"the mode must be 'allow', 'warn' or 'refuse', not {mode!r}")
    token = _entered.set(mode)
    try:
        yield
    finally:
        _entered.reset(token)


def vet_conversion() -> None:
    mode = _entered.get() or settings().implicit_conversion
    if mode == "allow":
        return
    cure = "If the copy is meant, make it with garray.asnumpy(x), or in gnumpy with x.as_numpy_array()."
    if mode == "refuse":
        raise TypeError(f"Implicit conversion of a garray to a NumPy array is set to 'refuse'. {cure}")
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_NOT_THE_USERS):
        frame, level = frame.f_back, level + 1
    warnings.warn(f"A garray was implicitly copied to the host. {cure}", ImplicitConversionWarning, stacklevel=level)
