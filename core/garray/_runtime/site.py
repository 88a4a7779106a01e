"""Where the user's code called garray."""

from __future__ import annotations

import os
import sys
from contextvars import ContextVar
from types import FrameType
from typing import Any

_PACKAGES = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
INTERNAL = tuple(os.path.join(_PACKAGES, package) + os.sep for package in ("garray", "garray_run", "gnumpy"))
"""The folders whose frames are not the user's."""
draft: ContextVar[Any] = ContextVar("garray_draft", default=None)
"""While a function is being traced, the tape that it records on."""


class Untraceable(BaseException):
    """A function that is being traced has done more than record. It is no `Exception`, so that nothing handles it."""


def user_frame() -> FrameType:
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(INTERNAL):
        frame = frame.f_back
    return frame


def user_line() -> str:
    frame = user_frame()
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def user_stacklevel() -> int:
    """The `stacklevel` with which the caller's `warnings.warn` names the user's line."""
    if draft.get() is not None:
        raise Untraceable
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_code.co_filename.startswith(INTERNAL):
        frame, level = frame.f_back, level + 1
    return level
