"""Packing bools into bytes."""

from __future__ import annotations

from typing import Any

import numpy as np

from garray._array.array import array_on, garray
from garray._array.coercion import asarray
from garray._array.copies import copy_as
from garray._array.elementwise import Elementwise
from garray._array.views import reshaped
from garray._functions.conventions import along, flat_or_along, places, resized
from garray._functions.manipulation.padding import pad
from garray._functions.manipulation.reshaping import moveaxis, with_rank
from garray._record.layout import new_layout

__all__ = ["packbits", "unpackbits"]

_BYTE, _WORD = np.dtype(np.uint8), np.dtype(np.uint64)
_GATHERING = {"big": 0x8040201008040201, "little": 0x0102040810204080}
"""Times a word of eight bools, each of these has them as the bits of its top byte."""
_PACKED = {
    order: Elementwise(f"packbits {order}", lambda word, by=by: (word * by).apply("right_shift", 56).astype(_BYTE))
    for order, by in _GATHERING.items()
}


def _check_order(bitorder: str) -> None:
    if bitorder not in ("big", "little"):
        raise ValueError("'order' must be either 'little' or 'big'")


def _shifts(x: garray, axis: int, bitorder: str) -> garray:
    """Each bit's place in its byte, along a new axis after `axis`."""
    _check_order(bitorder)
    shifts = places(x, (8,) + (1,) * (x.ndim - axis - 1))
    return copy_as(7 - shifts if bitorder == "big" else shifts, _BYTE)


def packbits(a: Any, /, axis: int | None = None, bitorder: str = "big") -> garray:
    """Each eight elements along an axis as the bits of one uint8."""
    x, axis = flat_or_along(with_rank(asarray(a), 1), axis)
    if x.dtype.kind not in "biu":
        raise TypeError("Expected an input array of integer or boolean data type")
    _check_order(bitorder)
    last = axis == x.ndim - 1
    bits = x if x.dtype.kind == "b" else x != 0
    bits = bits if last else moveaxis(bits, axis, -1)
    if bits.shape[-1] % 8:
        bits = pad(bits, {bits.ndim - 1: (0, -bits.shape[-1] % 8)})
    if bits._offset % 8 or not bits._layout.c_contiguous:
        bits = copy_as(bits, order="C")
    words = new_layout((*bits.shape[:-1], bits.shape[-1] // 8), _WORD)
    packed = _PACKED[bitorder](array_on(bits._storage, words, bits._offset // 8, bits))
    return packed if last else asarray(moveaxis(packed, -1, axis), order="C")


def unpackbits(a: Any, /, axis: int | None = None, count: int | None = None, bitorder: str = "big") -> garray:
    """The bits of each uint8 as eight elements along an axis."""
    x, axis = flat_or_along(with_rank(asarray(a), 1), axis)
    if x.dtype != _BYTE:
        raise TypeError("Expected an input array of unsigned byte data type")
    n = 8 * x.shape[axis]
    if count is not None and count < -n:
        raise ValueError("-count larger than number of elements")
    bits = reshaped((x[along(axis + 1, None)] >> _shifts(x, axis, bitorder)) & 1, resized(x.shape, axis, n))
    return pad(bits, {axis: (0, count - n)}) if count is not None and count > n else bits[along(axis, slice(count))]
