"""What a pass over a kernel finds that the code before it needed. Passes repeat until one learns nothing."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

from garray._array.dtypes import DType, Kind
from garray._kernels.flow import Facts
from garray._kernels.source import Source


@dataclass
class Knowledge:
    real: DType
    """The dtype of Python's floats."""
    types: dict[Hashable, Any] = field(default_factory=dict)
    """Of each local, each helper's result, and each expression that takes a branch."""
    annotated: set[Hashable] = field(default_factory=set)
    doubtful: set[Hashable] = field(default_factory=set)
    """The locals that may be read before they are set."""
    carried: dict[Hashable, Facts] = field(default_factory=dict)
    """What may hold at the end of a turn of each loop."""
    written: set[str] = field(default_factory=set)
    captured: dict[Hashable, tuple[Kind, Callable[[], Any]]] = field(default_factory=dict)
    """The numbers from outside. They are read at each call, like arguments."""
    guards: dict[Hashable, Callable[[], bool]] = field(default_factory=dict)
    """What must still be true of the things outside, for the translation to serve another call."""
    lengths: dict[tuple[str, int], int] = field(default_factory=dict)
    """The lengths that it is tied to, by argument and axis."""
    helpers: dict[FunctionType, Source] = field(default_factory=dict)

    def summary(self) -> object:
        types = [*map(repr, self.types.values())]  # a dtype compares equal to the Python type that it resembles
        counts = len(self.annotated), len(self.doubtful), len(self.written), len(self.captured)
        return self.real, types, counts, [*self.carried.values()]
