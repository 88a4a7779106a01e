"""Build a kernel by hand, together with its data and its right answers; run it on a device; say what went wrong."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import garray as ga
from garray.backend import (
    SCALAR_OPS,
    Apply,
    Constant,
    Device,
    DeviceInfo,
    Effect,
    Fold,
    Geometry,
    Index,
    Kernel,
    Load,
    Node,
    Operand,
    Scalar,
    Store,
)
from garray_conformance.suite.ops.expected import Array, DType, Exactly, Expected
from garray_conformance.suite.ops.launching import Prepared
from garray_conformance.suite.ops.memory import CONTIGUOUS, TIGHT, Layout, Region
from garray_conformance.suite.ops.samples import ordinary

INT64 = np.dtype(np.int64)
Shape = tuple[int, ...]


def current_device() -> Device:
    """The backend's own object for the device that new arrays go to, started."""
    return ga.device()._start().device


@dataclass(frozen=True)
class Finding:
    """What came of one op."""

    problem: str | None = None
    ulp: float | None = None
    only_stray: bool = False
    """Whether the op's own results were right, and the problem is a write that any op of the kernel could have made."""
    suspicion: str | None = None
    """What went wrong in a kernel that it shared, though it is right alone."""


@dataclass(frozen=True)
class Output:
    buffer: int
    expected: Expected
    op: str = ""
    repeat: Callable[[tuple[int, ...]], str] | None = None
    """Gives a command that computes the element at an index alone."""

    def examine(self, actual: Array) -> Finding:
        wrong, ulp = self.expected.judge(actual)
        if not wrong.any():
            return Finding(None, ulp)
        wanted = np.broadcast_to(self.expected.values, actual.shape)
        places = [tuple(map(int, place)) for place in np.argwhere(wrong)[:4]]
        lines = [f"{self.op or f'buffer {self.buffer}'}: {wrong.sum()} of {wrong.size} results are wrong"]
        for place in places:
            lines.append(f"  at {list(place)}: {actual[place]!s}, expected {wanted[place]!s}")
            lines += [f"    {self.repeat(place)}"] if self.repeat else []
        return Finding("\n".join(lines), ulp)


def launch_and_examine(
    device: Device,
    launch: Prepared,
    regions: Sequence[Region],
    offsets: Sequence[int],
    scalars: Sequence[Any],
    outputs: Sequence[Output],
) -> dict[str, Finding]:
    """A finding for each op among the outputs. A stray write counts against all of them."""
    buffers = [region.upload(device) for region in regions]
    launch(buffers, offsets, scalars)
    written = {output.buffer for output in outputs}
    results = [region.download(device, buffers[n], n in written) for n, region in enumerate(regions)]
    examined = [(output.op, output.examine(results[output.buffer][0])) for output in outputs]
    findings = {}
    for op in dict(examined):
        own = [finding for name, finding in examined if name == op]
        problems = filter(None, [*(finding.problem for finding in own), *(stray for _, stray in results)])
        ulps = [finding.ulp for finding in own if finding.ulp is not None]
        findings[op] = Finding("\n".join(problems) or None, max(ulps, default=None), not any(f.problem for f in own))
    return findings


class Case:
    """A kernel in the making. Values are node numbers. An array's axes of one element are broadcast."""

    def __init__(self, shape: tuple[int, ...], reduced: int = 0) -> None:
        self.shape, self.reduced = shape, reduced
        self.regions: list[Region] = []
        self.operands: list[Operand] = []
        self.strides: list[tuple[int, ...]] = []
        self.offsets: list[int] = []
        self.scalars: list[Any] = []
        self.nodes: list[Node] = []
        self.effects: list[Effect] = []
        self.outputs: list[Output] = []
        self._loaded: list[tuple[Array, Layout, int]] = []

    def walk(self, region: Region, strides: tuple[int, ...] | None = None, start: int = 0) -> int:
        """An operand in `region`: by default, the one that meets its elements."""
        if region not in self.regions:
            self.regions.append(region)
        operand = Operand(self.regions.index(region), region.dtype)
        return self._operand(operand, region.strides if strides is None else strides, region.offset + start)

    def _operand(self, operand: Operand, strides: tuple[int, ...], offset: int) -> int:
        self.operands.append(operand)
        self.strides.append((0,) * (len(self.shape) - len(strides)) + strides)
        self.offsets.append(offset)
        return len(self.operands) - 1

    def node(self, node: Node) -> int:
        if node not in self.nodes:
            self.nodes.append(node)
        return self.nodes.index(node)

    def load(self, values: Array, layout: Layout = CONTIGUOUS) -> int:
        for known, its_layout, node in self._loaded:
            if known is values and its_layout == layout:
                return node
        node = self.node(Load(values.dtype, self.walk(Region.of(values, layout))))
        self._loaded.append((values, layout, node))
        return node

    def index(self, strides: tuple[int, ...], offset: int = 0) -> int:
        return self.node(Index(INT64, self._operand(Operand(None, INT64), strides, offset)))

    def scalar(self, value: Any, dtype: DType) -> int:
        self.scalars.append(value)
        return self.node(Scalar(dtype, len(self.scalars) - 1))

    def constant(self, value: int | float, dtype: DType) -> int:
        return self.node(Constant(dtype, value))

    def apply(self, op: str, *args: int) -> int:
        return self.node(Apply(SCALAR_OPS[op].result_dtype(self.nodes[args[-1]].dtype), op, args))

    def cast(self, value: int, dtype: DType) -> int:
        return self.node(Apply(dtype, "cast", (value,)))

    def fold(self, op: Any, value: int) -> int:
        return self.node(Fold(INT64 if op.startswith("arg") else self.nodes[value].dtype, op, (value,)))

    def store(self, value: int, expected: Expected | Array, layout: Layout = CONTIGUOUS, **about: Any) -> None:
        """Store to new memory, shaped as what is expected."""
        expected = Exactly(expected) if isinstance(expected, np.ndarray) else expected
        region = Region(self.nodes[value].dtype, expected.values.shape, layout)
        self.expect(Store(self.walk(region), (value,)), expected, **about)

    def expect(self, effect: Effect, expected: Expected | Array, **about: Any) -> None:
        """Add an effect, after which its operand's whole region must be as expected."""
        buffer = self.operands[effect.operand].buffer
        assert buffer is not None
        self.effects.append(effect)
        self.outputs.append(
            Output(buffer, Exactly(expected) if isinstance(expected, np.ndarray) else expected, **about)
        )

    def argument_bytes(self) -> int:
        """As `DeviceInfo.max_argument_bytes` reckons them, with the room that the planner leaves for the backend."""
        rank = len(self.shape)
        words = len(self.regions) + len(self.operands) * (1 + rank) + 2 * rank + 8
        return 8 * words + sum(max(8, node.dtype.itemsize) for node in self.nodes if isinstance(node, Scalar))

    def excess(self, info: DeviceInfo) -> str | None:
        """What it has more of than the device takes."""
        if (needed := self.argument_bytes()) > info.max_argument_bytes:
            return f"{needed} bytes of arguments"
        return f"{len(self.regions)} buffers" if len(self.regions) > info.max_buffers else None

    def kernel(self) -> Kernel:
        return Kernel(tuple(self.operands), tuple(self.nodes), tuple(self.effects))

    def geometry(self) -> Geometry:
        return Geometry(self.shape, tuple(self.strides), self.reduced)

    def contents(self, device: Device, region: Region) -> Array:
        """Run the kernel and return what is then in one of its regions, unexamined."""
        buffers = [each.upload(device) for each in self.regions]
        Prepared(device, self.kernel(), self.geometry())(buffers, self.offsets, self.scalars)
        return region.download(device, buffers[self.regions.index(region)], written=True)[0]

    def run(self, device: Device, launch: Prepared | None = None) -> dict[str, Finding]:
        kernel, geometry = self.kernel(), self.geometry()
        launch = launch or Prepared(device, kernel, geometry)
        findings = launch_and_examine(device, launch, self.regions, self.offsets, self.scalars, self.outputs)
        for op, finding in findings.items():
            if finding.problem:
                source = device.source(kernel, geometry)
                text = str(kernel) if source == str(kernel) else f"{kernel}\n\n{source}"
                context = f"{geometry}\noffsets {self.offsets}, scalars {self.scalars}\n{text}"
                findings[op] = replace(finding, problem=f"{finding.problem}\n\n{context}")
        return findings


def choice(dtype: DType, shape: Shape, second_shape: Shape, source: Layout, target: Layout) -> Case:
    """Selection, because every dtype has it. Its mask is of another width, as operands often are."""
    a, b, mask = ordinary(dtype, shape, 1), ordinary(dtype, second_shape, 2), ordinary(np.dtype(bool), shape, 3)
    case = Case(shape)
    value = case.apply("where", case.load(mask, TIGHT), case.load(a, source), case.load(b, TIGHT))
    case.store(value, np.where(mask, a, b), target)
    return case
