"""A device over any array library: a kernel is interpreted, one node at a time, over its whole space."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garray.backend import _array_algorithms as algorithms
from garray.backend._device import Buffer, Device, Job
from garray.backend._kernel import (
    Apply,
    Check,
    Constant,
    Effect,
    Fold,
    Gather,
    Geometry,
    Index,
    Kernel,
    Load,
    Node,
    Scalar,
    Scatter,
    Search,
    Store,
)

Array = Any
"""The library's own."""
DType = np.dtype[Any]


class ArrayDevice(Device):
    """Subclasses set `info` and `xp`, and implement the three abstract methods here and `Device`'s memory.

    Arrays must broadcast, and have NumPy's `shape`, `reshape`, `any`, slices with positive steps, and operators on
    int64 and bool.
    """

    xp: Any
    """The library's namespace, with `arange`, `broadcast_to`, `concat` and `argsort` as in the Array API."""
    place: Any = None
    """What `xp.arange` takes as `device`."""

    @abstractmethod
    def view(self, buffer: Buffer, dtype: DType) -> Array:
        """All of a buffer, as a 1-d array that shares its memory."""

    @abstractmethod
    def constant(self, value: NDArray[Any]) -> Array:
        """A NumPy array of one element, as the library's."""

    @abstractmethod
    def apply(self, op: str, dtype: DType, *args: Array) -> Array:
        """An op of `SCALAR_OPS` that `has_op` accepted, whose result has this dtype. It must raise for no value."""

    def take(self, array: Array, places: Array) -> Array:
        """A copy of the elements of a 1-d array at int64 places of any shape, all in range."""
        return array[places]

    def put(self, array: Array, places: Array, values: Array) -> None:
        """Write to a 1-d array at int64 places, shaped as the values. A place repeats only with equal values."""
        array[places] = values

    def fold(self, op: str, dtype: DType, rows: Array) -> Array:
        """`Fold` each row of a 2-d array of this dtype. The default is a tree of scalar ops."""
        return algorithms.fold(self, op, dtype, rows)

    def scatter(self, op: str, dtype: DType, array: Array, places: Array, values: Array) -> None:
        """`Scatter` to a 1-d array, at places that may repeat. The default sorts them, then joins neighbours."""
        if op == "write":
            self.put(array, places, values)
        else:
            algorithms.scatter(self, op, dtype, array, places, values)

    def prepare(self, kernel: Kernel, geometry: Geometry, aligned: bool) -> Job:
        kernel, geometry = self.composed(kernel), geometry.concrete()

        def launch(buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any], numbers: object) -> None:
            _Run(self, kernel, geometry, buffers, offsets, scalars).run()

        return Job(lambda: launch)


@dataclass
class _Run:
    """A value has the geometry's rank, and one element along each axis on which it does not vary."""

    device: ArrayDevice
    kernel: Kernel
    geometry: Geometry
    buffers: Sequence[Buffer]
    offsets: Sequence[int]
    scalars: Sequence[Any]

    def __post_init__(self) -> None:
        view, operands = self.device.view, self.kernel.operands
        self.memory: list[Array] = [
            None if x.buffer is None else view(self.buffers[x.buffer], x.dtype) for x in operands
        ]
        self.ones = (1,) * len(self.geometry.shape)

    def run(self) -> None:
        nodes, effects = self.kernel.nodes, self.kernel.effects
        last_use = {arg: number for number, step in enumerate((*nodes, *effects)) for arg in step.args}
        values: list[Array] = []
        with np.errstate(all="ignore"):
            for number, node in enumerate(nodes):
                values.append(self.evaluate(node, *(values[arg] for arg in node.args)))
                for arg in node.args:
                    if last_use[arg] == number:
                        values[arg] = None
            for effect in effects:
                self.perform(effect, *(values[arg] for arg in effect.args))

    def evaluate(self, node: Node, *args: Array) -> Array:
        device, geometry = self.device, self.geometry
        match node:
            case Apply():
                return device.apply(node.op, node.dtype, *args)
            case Load():
                return self.load(node.operand, node.shift)
            case Index():
                return self.position(node.operand)
            case Scalar():
                return device.constant(np.full(self.ones, self.scalars[node.number], node.dtype))
            case Constant():
                return device.constant(np.full(self.ones, node.value, node.dtype))
            case Gather():
                places = self.position(node.operand) + args[0]
                return algorithms.gather(device, node.dtype, self.memory[node.operand], places, args[1])
            case Search():
                dtype, start = self.kernel.operands[node.operand].dtype, self.position(node.operand) + args[1]
                return algorithms.search(device, node.side, dtype, self.memory[node.operand], args[0], start, args[2])
            case Fold():
                rows = self.filled(args[0]).reshape(geometry.rows, -1)
                folded = device.fold(node.op, self.kernel.nodes[node.args[0]].dtype, rows)
                return folded.reshape(geometry.shape[: geometry.kept] + self.ones[geometry.kept :])

    def perform(self, effect: Effect, *args: Array) -> None:
        device, target = self.device, self.memory[effect.operand]
        match effect:
            case Store():
                value = device.xp.broadcast_to(args[0], self.shape_of(effect.operand))
                if span := self.span(effect.operand):
                    target[span] = value.reshape(-1)
                else:
                    device.put(target, self.position(effect.operand), value)
            case Scatter():
                valid = self.filled(args[2]).reshape(-1)
                chosen = algorithms.count_to(device, valid.shape[0])[valid]
                places = self.position(effect.operand) + args[1]
                places, value = (device.take(self.filled(x).reshape(-1), chosen) for x in (places, args[0]))
                device.scatter(effect.op, self.kernel.operands[effect.operand].dtype, target, places, value)
            case Check() if (~args[0]).any():
                slot = self.offsets[effect.operand]
                target[slot : slot + 1] = args[1].reshape(-1)[:1]

    def load(self, operand: int, shift: int) -> Array:
        """A view where that is safe, since computing every position takes longer than most ops."""
        span = self.span(operand, shift)
        if span and all(effect.operand != operand for effect in self.kernel.effects):
            return self.memory[operand][span].reshape(self.shape_of(operand))
        return self.device.take(self.memory[operand], self.position(operand) + shift)

    def filled(self, value: Array) -> Array:
        return self.device.xp.broadcast_to(value, self.geometry.shape)

    def shape_of(self, operand: int) -> tuple[int, ...]:
        return tuple(n if stride else 1 for n, stride in zip(self.geometry.shape, self.geometry.strides[operand]))

    def span(self, operand: int, shift: int = 0) -> slice | None:
        """The operand's elements, if they lie side by side in C order."""
        shape, start = self.shape_of(operand), self.offsets[operand] + shift
        strides = enumerate(self.geometry.strides[operand])
        dense = all(shape[axis] == 1 or stride == math.prod(shape[axis + 1 :]) for axis, stride in strides)
        return slice(start, start + math.prod(shape)) if dense else None

    def position(self, operand: int) -> Array:
        position = self.device.constant(np.full(self.ones, self.offsets[operand], np.int64))
        for axis, (n, stride) in enumerate(zip(self.geometry.shape, self.geometry.strides[operand])):
            if stride:
                position = position + algorithms.count_to(self.device, n).reshape(-1, *self.ones[axis + 1 :]) * stride
        return position
