"""`multiprocessing` for a script, with each of its ways to start a worker."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable
from typing import Any

import garray as ga
from garray._runtime import devices

_INHERITED = 2**30
"""The most bytes that are copied from a device for each forked child."""

_refuge: list[ga.Device] = []
"""Where a child that is being forked will make its arrays, if the parent's device will not serve it."""
_copies: list[tuple[ga.garray, list[ga.garray]]] = []
"""Each with the arrays that are to view it in the child."""
_abandoned: list[object] = []
"""Kept, since freeing it would call the driver."""
enabled = False


class OnArrival:
    """Calls a function where it is unpickled. A spawned worker does that before it imports the main script."""

    def __init__(self, function: Callable[..., None], *args: Any) -> None:
        self._call = function, args

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call


def _before_fork() -> None:
    """A driver does not survive, so the child is given another device, with copies of the arrays that it inherits."""
    if not enabled or not (devices.started or os.environ.get("GARRAY_BACKEND")) or ga.device().info.survives_fork:
        return
    _refuge.extend(found for found in ga.devices() if found.info.survives_fork)
    owners: dict[int, tuple[ga.garray, list[ga.garray]]] = {}
    for x in gc.get_objects() if _refuge else ():
        if type(x) is ga.garray and not x.device.info.survives_fork:
            owner = x if x.base is None else x.base
            owners.setdefault(id(owner), (owner, []))[1].append(x)
    room = _INHERITED
    for owner, views in sorted(owners.values(), key=lambda pair: pair[0].nbytes):
        room -= owner.nbytes
        if room >= 0 and owner._layout.dense and not owner._offset and owner.nbytes == owner._storage.nbytes:
            _copies.append((ga.asarray(ga.asnumpy(owner), device=_refuge[0]), views))


def _in_child() -> None:
    if _refuge:
        ga.set_device(_refuge[0])
    for copy, views in _copies:
        for x in views:
            _abandoned.append((x._storage, x._predicate))
            x._raw_storage, x._token, x._predicate = copy._storage, copy._token, None
    _forget()


def _forget() -> None:
    _refuge.clear()
    _copies.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_forget, after_in_child=_in_child)
