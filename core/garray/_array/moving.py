"""Copies from one device to another."""

from __future__ import annotations

from garray._array.array import announce, garray, new_array
from garray._array.copies import copy_as
from garray._array.dtypes import DType
from garray._array.loans import catch_up
from garray._array.transfer import download, upload
from garray._record.layout import layout_of
from garray._record.tape import Tape
from garray._runtime import devices


def moved(x: garray, target: Tape, dtype: DType | None) -> garray:
    """A copy of `x` on another device, made by the driver if it can, else through the host."""
    source = x._storage.tape
    if x._is_known or not (
        x.size and x.dtype in target.device.info.dtypes and target.device.can_copy_from(source.device)
    ):
        host = download(x)
        return upload(host if dtype is None else host.astype(dtype, copy=False), target)
    announce(x)
    target.require([x.dtype])
    catch_up(x)
    x = x if x._layout.dense else copy_as(x)
    result = new_array(target, layout_of(x.shape, x._layout.strides, x.dtype, True, False))
    names = list(devices.started)  # the order in which a fork takes the locks
    first, second = sorted((source, target), key=lambda tape: names.index(tape.name))
    with first.lock, second.lock:
        source.realize(x._storage)
        source.faults.require_sound(x._storage)
        target.make_room_for(result._storage)
        start = x._offset * x.itemsize
        target.device.copy_from(result._storage.buffer, source.device, x._storage.buffer, start, x.nbytes)
    return result
