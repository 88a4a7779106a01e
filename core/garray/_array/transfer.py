"""Copies between the host and a device. Both happen at the call."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garray._array.array import announce, garray, host_copy, new_array, observers
from garray._array.copies import copy_as
from garray._array.dtypes import held_as
from garray._record.layout import memory_order, new_layout
from garray._record.tape import Tape
from garray._runtime.site import user_stacklevel

_warned: set[tuple[str, str]] = set()


class HostFallbackWarning(RuntimeWarning):
    """An operation ran on the host, because the device has no routine for it."""

    __module__ = "garray"


def upload(host: NDArray[Any], tape: Tape) -> garray:
    """A copy of a host array, with its dtype and its order of axes."""
    dtype = held_as(host.dtype)
    tape.require([dtype])
    order = memory_order(host.shape, [host.strides])
    array = new_array(tape, new_layout(host.shape, dtype, order))
    if host.size:
        packed = np.require(host.transpose(order), dtype, ["C", "A", "E"])
        if dtype.kind == "b":  # NumPy takes any byte for a bool, but a kernel only 0 and 1
            packed = np.asarray(packed.view(np.uint8) != 0)
        tape.upload(array._storage, packed.reshape(-1).view(np.uint8))
        for watcher in tape.upload_watchers[:]:
            watcher(array)
    return array


def download(array: garray) -> NDArray[Any]:
    if observers:
        announce(array)
    return peek(array)


def peek(array: garray) -> NDArray[Any]:
    """A download that cannot cut a gradient off: its values are printed, checked or rounded, or a rule follows."""
    # A lasting loan may be a mirror, whose writes reach the buffer only when an operation is recorded.
    is_ready = array._is_known or (array._layout.dense and array._storage.lasting_loan is None)
    return host_copy(array if is_ready else copy_as(array))


def read_only(copy: NDArray[Any]) -> NDArray[Any]:
    """A view of a new host array that refuses writes, and whose flag cannot be set to allow them."""
    copy.flags.writeable = False
    if isinstance(copy.base, np.ndarray):
        copy.base.flags.writeable = False
    return copy[...]


def count_fallback(tape: Tape, name: str) -> None:
    if tape.precision is not None:
        raise NotImplementedError(f"{tape.name} has no routine for {name}")
    with tape.lock:
        tape.host_fallbacks += 1
    if (tape.name, name) not in _warned:
        _warned.add((tape.name, name))
        message = (
            f"{name} runs on the host, because the device {tape.name!r} has no routine for it. "
            "stats().host_fallbacks counts these."
        )
        warnings.warn(message, HostFallbackWarning, stacklevel=user_stacklevel())


def through_host(name: str, function: Callable[..., Any], *arrays: garray, options: tuple[Any, ...] = ()) -> Any:
    """Run `function` on host copies and upload the array or tuple that it returns. Counted, and warned of."""
    tape = arrays[0]._storage.tape
    count_fallback(tape, name)
    result = function(*map(peek, arrays))
    parts = tuple(upload(np.asarray(part), tape) for part in (result if isinstance(result, tuple) else (result,)))
    for observer in observers:
        observer.returned(name, options, arrays, parts)
    return parts if isinstance(result, tuple) else parts[0]
