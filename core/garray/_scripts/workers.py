"""`multiprocessing` for a script, with each of its ways to start a worker."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import garray as ga
from garray._runtime import devices

_refuge: list[ga.Device] = []
"""Where a child that is being forked will make its arrays, if the parent's device will not serve it."""
enabled = False


class OnArrival:
    """Calls a function where it is unpickled. A spawned worker does that before it imports the main script."""

    def __init__(self, function: Callable[..., None], *args: Any) -> None:
        self._call = function, args

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call


def _before_fork() -> None:
    _refuge.clear()
    if enabled and (devices.started or os.environ.get("GARRAY_BACKEND")) and not ga.device().info.survives_fork:
        _refuge.extend(found for found in ga.devices() if found.info.survives_fork)


def _in_child() -> None:
    if _refuge:
        ga.set_device(_refuge[0])


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
