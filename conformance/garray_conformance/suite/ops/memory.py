"""The host's image of a buffer: an array in some layout, with guard bytes in every place that is not its own."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from garray.backend import Buffer, Device
from garray_conformance.suite.ops.expected import Array, DType

_GUARD = 0x7B
"""Repeated, this is a large number in every dtype, so that a stray read shows as well as a stray write."""


@dataclass(frozen=True, kw_only=True)
class Layout:
    before: int = 64
    """Guard elements at the start. An odd number puts the array out of line for vector loads."""
    after: int = 64
    step: int = 1
    """The stride of the axis that is fastest in memory."""
    padding: int = 0
    """Elements between the end of one line and the start of the next."""
    transposed: bool = False
    backwards: tuple[int, ...] = ()
    """The axes whose strides are negative."""

    def strides(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """An axis of one element gets a stride of zero, and so is broadcast."""
        strides, stride = [0] * len(shape), self.step
        for axis in range(len(shape)) if self.transposed else reversed(range(len(shape))):
            if shape[axis] > 1:
                strides[axis] = -stride if {axis, axis - len(shape)} & set(self.backwards) else stride
                stride = stride * shape[axis] + self.padding
        return tuple(strides)


CONTIGUOUS = Layout()
FRESH = Layout(before=0)
TIGHT = Layout(before=0, after=0)
"""No guard at all, so that a memory checker sees a stray read."""
UNALIGNED = Layout(before=65)
STRIDED = Layout(step=3, before=67)
BACKWARDS = Layout(backwards=(0, -1))
TRANSPOSED = Layout(transposed=True)
PADDED = Layout(padding=3)


class Region:
    def __init__(self, dtype: DType, shape: tuple[int, ...], layout: Layout = CONTIGUOUS) -> None:
        self.dtype, self.shape, self.strides = dtype, shape, layout.strides(shape)
        reaches = [(n - 1) * stride for n, stride in zip(shape, self.strides)]
        self.offset = layout.before - sum(reach for reach in reaches if reach < 0)
        nbytes = (layout.before + sum(map(abs, reaches)) + 1 + layout.after) * dtype.itemsize
        self.image = np.full(-(-nbytes // 16) * 16, _GUARD, np.uint8)

    @classmethod
    def of(cls, values: Array, layout: Layout = CONTIGUOUS) -> Region:
        region = cls(values.dtype, values.shape, layout)
        region.view(region.image)[...] = values
        return region

    def view(self, image: Array) -> Array:
        size = self.dtype.itemsize
        return np.ndarray(self.shape, self.dtype, image, self.offset * size, [s * size for s in self.strides])

    def upload(self, device: Device) -> Buffer:
        buffer = device.allocate(self.image.size)
        device.upload(buffer, self.image)
        return buffer

    def download(self, device: Device, buffer: Buffer, written: bool) -> tuple[Array, str | None]:
        """The array as the device has it now, and a complaint if any byte has changed that should not have."""
        image = np.empty_like(self.image)
        device.download(buffer, 0, image)
        return self.examine(image, written)

    def examine(self, image: Array, written: bool) -> tuple[Array, str | None]:
        values, allowed = self.view(image).copy(), self.image.copy()
        if written:
            self.view(allowed)[...] = values
        if np.array_equal(image.view(np.uint64), allowed.view(np.uint64)):
            return values, None
        stray = np.flatnonzero(image != allowed)
        whose = "outside an output" if written else "of an input's buffer"
        return values, (
            f"{stray.size} bytes {whose} were overwritten, the first at position {stray[0] // self.dtype.itemsize} "
            f"({self.dtype}, shape {self.shape}, strides {self.strides}, offset {self.offset})"
        )
