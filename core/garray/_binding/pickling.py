"""Pickles: a format version and a NumPy array, and nothing of the device."""

from __future__ import annotations

from typing import Any

from garray._array.array import garray, new_array
from garray._array.coercion import asarray, asnumpy, tape_of
from garray._array.copies import copy_as
from garray._array.dtypes import as_dtype
from garray._record.layout import new_layout

_VERSION = 1


def reduce(array: garray) -> tuple[Any, ...]:
    return _unpickle, (_VERSION, asnumpy(array), array._layout.is_scalar)


def _unpickle(version: int, *state: Any) -> garray:
    """The array, on the current device."""
    if version != _VERSION:
        raise ValueError(f"This pickle has garray's format {version}, and only {_VERSION} is known. Upgrade garray.")
    host, is_scalar = state
    tape = tape_of(None)
    if (
        tape.claim.forked
    ):  # raise at its first use: a pool's worker that cannot unpickle its task leaves the pool hanging
        return new_array(tape, new_layout(host.shape, as_dtype(host.dtype), scalar=is_scalar))
    array = asarray(host)
    return copy_as(array, scalar=True) if is_scalar else array


_unpickle.__module__ = "garray"  # pickles hold this name for ever, wherever the code moves
