"""The planner's input: instructions stripped of their buffers, offsets and scalar values."""

from __future__ import annotations

import enum
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from garray.backend import SCALAR_OPS, Apply, DeviceInfo, Effect, Fold, Gather, Node, Routine, Scatter, Search, settings

Shape = tuple[int, ...]
Strides = tuple[int, ...]
NoAlias = Mapping[int, frozenset[int]]
"""For some writes, the instructions that feed them and whose other views of the storage share no element with them."""

LONGEST_CHAIN = 32
"""The most elements of a reduction that is written out as a chain of operations."""


class Access(NamedTuple):
    """How an instruction walks one operand."""

    dtype: np.dtype[Any]
    strides: Strides
    scattered: bool = False
    """Whether it may touch any element of the storage, not only those that the strides reach."""


@dataclass(eq=False)
class Form:
    """What an instruction does: a tiny kernel, or a routine. Forms are cached, and compared by identity.

    Accesses are the outputs, then the inputs, then any counters. A kernel has one output, written by
    `effects[0]`. The operand of a `Check` is left for the planner to fill in.
    """

    name: str
    shape: Shape
    accesses: tuple[Access, ...]
    arrays: int
    """How many of the accesses have a storage."""
    nodes: tuple[Node, ...] = ()
    effects: tuple[Effect, ...] = ()
    reduced: tuple[int, ...] = ()
    """The axes that a `Fold` runs over."""
    routine: Routine | None = None
    whole: bool = True
    """Whether it sets every byte of its outputs' storages."""
    scalars: int = 0
    """How many a routine takes. One that is not `whole`, a user's kernel, also takes the fault flag."""

    outputs: int = field(init=False)
    size: int = field(init=False)
    scatters: bool = field(init=False)
    cost: int = field(init=False)
    weight: int = field(init=False)
    """Its share of a kernel's length. Loads and scalars are bounded apart, as arguments."""

    def __post_init__(self) -> None:
        self.outputs = len(self.routine.outputs) if self.routine else 1
        self.size = math.prod(self.shape)
        self.scatters = any(isinstance(effect, Scatter) for effect in self.effects)
        self.cost = sum(map(_cost, self.nodes))
        self.weight = max(1, sum(bool(node.args) for node in self.nodes))

    @property
    def is_map(self) -> bool:
        return not (self.reduced or self.routine or self.scatters)

    @property
    def row_length(self) -> int:
        return math.prod(self.shape[axis] for axis in self.reduced)

    def bytes_walked(self, access: Access) -> int:
        """The distinct bytes that an access touches, at most."""
        elements = math.prod(n for n, stride in zip(self.shape, access.strides) if stride or access.scattered)
        return elements * access.dtype.itemsize


def _cost(node: Node) -> int:
    if isinstance(node, Apply):
        return SCALAR_OPS[node.op].cost * (4 if node.dtype.kind == "c" else 1)
    return {Gather: 8, Search: 100, Fold: 1}.get(type(node), 0)


class Instruction(NamedTuple):
    """A form with its operands numbered. Two operands share a view number if they start at the same place."""

    form: Form
    storages: tuple[int, ...]
    views: tuple[int, ...]
    """For each operand, the place in the run's flat list of offsets of the first operand with its start."""
    scalars: int
    """Where its scalars begin in the run's flat list of them."""


class Need(enum.IntEnum):
    """What is asked of a storage once the instructions have run."""

    DEAD = 0
    REFERENCED = 1
    """Must stay readable, in memory or as pending instructions."""
    WANTED = 2
    """Must be in memory."""


@dataclass(frozen=True)
class Limits:
    """The bounds that a plan keeps to."""

    argument_bytes: int = 4096
    row_length: int = 0
    nodes: int = 200
    """Compilation time grows faster than a kernel's length."""
    operands: int = 32
    broadcast: int = 2**16
    """The fewest elements at which a named broadcast stays pending."""
    renewal: int = 2**21
    """The fewest elements at which a stencil's copy back costs more than the launches that would save it."""
    recompute: int = 2**21
    """How many instructions, over all elements, are worth spending to save a launch."""
    costly: int = 2**62
    """The cost above which a result of up to `cached_bytes` is stored, however little it is made from."""
    cached_bytes: int = 2**25
    allowance: int = 1024
    """How many instructions are planned at first sight between two flushes."""
    live_bytes: int = 2**26
    """How much more memory a plan's temporaries may take at once than they would in program order."""
    disjoint_views: bool = False

    @staticmethod
    def of(info: DeviceInfo, memory_limit: int | None = None) -> Limits:
        operands = min(Limits().operands, info.max_buffers - 1)  # one is for the fault flag
        limits = Limits(info.max_argument_bytes, info.max_row_length, operands=operands, costly=info.store_cost)
        limits = replace(limits, recompute=info.launch_cost, disjoint_views=info.disjoint_views)
        limits = replace(limits, live_bytes=min(limits.live_bytes, (memory_limit or info.memory or 2**62) // 16))
        return replace(limits, allowance=2**62) if settings().fast_math else limits  # there, fusing changes bits
