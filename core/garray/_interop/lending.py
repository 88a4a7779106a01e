"""Handing our memory to other libraries."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garray._array.array import announce, garray
from garray._array.copies import copy_as
from garray._array.loans import CPU, CUDA, EXTENSION, is_host_memory, loans_of
from garray._array.transfer import download
from garray._interop.capsules import marked_as_copy
from garray.backend import Buffer, Tensor


def as_native(x: garray, /) -> Any:
    """The same memory as the backend's own array: a `cupy.ndarray`, a `pyopencl.array.Array` or a `numpy.ndarray`.

    A write from either side is seen by the other. While the result lives, operations on `x` are not deferred.
    """
    if not isinstance(x, garray):
        raise TypeError(f"as_native takes a garray, not {type(x).__name__}")
    if not x._layout.writeable:
        raise ValueError("the array is read-only, which a native array cannot say; pass a copy")
    x = _as_array(x)
    with x._storage.tape.lock:
        address, keep = _lend(x)
        native = x._storage.tape.device.lend(*_place(x), keep)
    if native is not None:
        return native
    if is_host_memory(x._storage.tape):
        return _host_view(x, address, keep)
    raise BufferError(f"{x.device} has no array type of its own; garray.asnumpy(x) makes a copy")


def shared_with_host(x: garray) -> NDArray[Any]:
    """A NumPy array that sees every write to `x`, and whose own writes reach `x`, on any device."""
    if not x.size:
        return download(x)
    announce(x)
    tape = x._storage.tape
    place = _lend(x) if is_host_memory(tape) else tape.atomically(loans_of(tape).mirror, x)
    return _host_view(x, *place)


def dlpack_device(x: garray) -> tuple[int, int]:
    return x._storage.tape.device.dlpack_device() or (EXTENSION, 0)


def to_dlpack(
    x: garray, stream: Any, max_version: tuple[int, int] | None, dl_device: tuple[int, int] | None, copy: bool | None
) -> Any:
    own = x._storage.tape.device.dlpack_device()
    if own is None or (dl_device is not None and tuple(dl_device) != own):
        if dl_device is None or tuple(dl_device) != (CPU, 0) or copy is False:
            raise BufferError(
                f"An array on {x.device} cannot be shared with DLPack device {dl_device or dlpack_device(x)}. "
                "Ask for a copy on the CPU, as numpy.from_dlpack(x, device='cpu') does."
            )
        return marked_as_copy(download(x).__dlpack__(max_version=max_version))
    # Only the host's consumers heed the flag that says read-only, and nobody may write to a scalar.
    on_host, frozen = own[0] == CPU, x._layout.is_scalar or not x._layout.writeable
    if copy is False and frozen and not on_host:
        raise BufferError(f"a read-only array or a scalar on {x.device} can be exported only as a copy")
    copied = copy or (copy is None and (x._layout.is_scalar if on_host else frozen))
    x = copy_as(x) if copied else x
    tape = x._storage.tape
    with tape.lock:
        address, keep = _lend(x)
        if on_host:
            capsule = _host_view(x, address, keep).__dlpack__(stream=stream, max_version=max_version)
        else:
            capsule = tape.device.to_dlpack(*_place(x), keep, stream=stream, max_version=max_version)
    return marked_as_copy(capsule) if copied else capsule


def cuda_array_interface(x: garray) -> dict[str, Any]:
    """The consumer never says when it has finished, so the storage stays shared."""
    if dlpack_device(x)[0] != CUDA:
        raise AttributeError(f"an array on {x.device} has no __cuda_array_interface__")
    address, _ = _lend(x, for_good=True)
    tape = x._storage.tape
    with tape.lock:
        if (stream := tape.device.cuda_stream()) is None:
            tape.device.synchronize()
    return {**_interface(x, address if x.size else 0), "stream": stream}


def _as_array(x: garray) -> garray:
    """Nobody may write to a scalar, so what is lent is a copy."""
    return copy_as(x) if x._layout.is_scalar else x


def _lend(x: garray, for_good: bool = False) -> tuple[int, object]:
    """The address of the first element, and what the borrower must hold."""
    announce(x)
    storage = x._storage
    tape = storage.tape
    with tape.lock:
        tape.realize(storage)
        tape.faults.require_sound(storage)
        base = tape.device.address(storage.buffer)
        if base is None:
            raise BufferError(f"{x.device} does not share its memory; garray.asnumpy(x) makes a copy")
        loans = loans_of(tape)
        loan = loans.share(x, range(base, base + storage.nbytes), for_good)
        loans.publish()
        return base + x._offset * x.itemsize, (loan, x, storage.buffer)


def _place(x: garray) -> tuple[Buffer, int, Tensor]:
    return x._storage.buffer, x._offset if x.size else 0, Tensor(x.dtype, x.shape, x._layout.strides)


def _host_view(x: garray, address: int, keep: object) -> NDArray[Any]:
    return np.asarray(SimpleNamespace(__array_interface__=_interface(x, address), keep=keep))


def _interface(x: garray, address: int) -> dict[str, Any]:
    return {
        "version": 3,
        "data": (address, x._layout.is_scalar or not x._layout.writeable),
        "typestr": x.dtype.str,
        "shape": x.shape,
        "strides": None if x._layout.c_contiguous else x.strides,
    }
