"""What the translator has found out about a loop, within one translation and from running earlier ones."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeVar

from garray_run._loops.values import MISSING, UNBOUND, Type, type_of

T = TypeVar("T")
Types = tuple[Type, ...]


def united(*groups: Iterable[T]) -> tuple[T, ...]:
    """In the order in which they were met, so that the same program gives the same C."""
    return tuple({one: None for group in groups for one in group})


class Lessons:
    """These outlast a translation. They hold none of the program's data."""

    def __init__(self) -> None:
        self.types: dict[Hashable, Types] = {}
        """Those that a variable, an attribute or an expression was found to have, and that its guard turned away."""
        self.lowered: dict[ast.stmt, Sequence[ast.stmt]] = {}
        """The simpler statements that stand for one."""
        self.framed: set[ast.AST] = set()
        """The calls whose callees need a frame that can be handed back."""
        self.in_python: set[ast.stmt] = set()
        """The statements that kept handing back."""


class Slot:
    """A variable. C's own variables hold its tag and words. If it is `mirrored`, each write also goes to memory, where
    the machine finds it, so that handing back costs no code."""

    def __init__(self, name: str, key: Any, is_mirrored: bool) -> None:
        self.name, self.key, self.is_mirrored = name, key, is_mirrored
        self.offset = name.upper()
        """The name of a constant in C."""
        self.size = 1
        self.initial: Types = (UNBOUND,)
        self.is_input = self.is_assigned = False
        """Whether it has a value from Python at the start; and whether compiled code then gives it another."""
        self.is_read = False
        """By compiled code. If not, its type does not matter."""
        self.namespace: dict[str, Any] | None = None
        """Of a global."""
        self.samples: dict[Type, Any] = {}


Environment = dict[Slot, Types]
"""The types that each variable may have at one point of the code, where those are not its `initial` ones."""


class Knowledge:
    """What a pass over the code finds that the code before it needed. Passes repeat until one learns nothing."""

    def __init__(self, lessons: Lessons, samples: dict[Hashable, Any], most_lines: float) -> None:
        """`samples` are the objects that the latest lessons were drawn from."""
        self.lessons, self._samples, self.most_lines = lessons, samples, most_lines
        self.has_grown = False
        self.slots: dict[Hashable, Slot] = {}
        self.heads: dict[Hashable, Environment] = {}
        """At the head of each loop, and at the start and the end of each recursive function."""
        self.types: dict[Hashable, Types] = {}
        self.flags: set[Hashable] = set()

    def slot(self, key: Hashable, is_mirrored: bool = True) -> Slot:
        if key not in self.slots:
            self.slots[key] = Slot(f"v{len(self.slots)}", key, is_mirrored)
        return self.slots[key]

    def widen(self, key: Hashable, types: Iterable[Type]) -> Types:
        before = self.types.get(key, ())
        self.types[key] = after = united(before, types)
        self.has_grown |= len(after) > len(before)
        return after

    def flag(self, key: Hashable) -> None:
        self.has_grown |= key not in self.flags
        self.flags.add(key)

    def forget_samples(self) -> None:
        """They are the program's data."""
        self._samples.clear()
        for slot in self.slots.values():
            slot.samples.clear()

    def note(self, slot: Slot, use: str) -> None:
        self.has_grown |= not getattr(slot, use)
        setattr(slot, use, True)

    def expected(self, key: Hashable, samples: Iterable[Any]) -> dict[Type, Any]:
        """The types to expect of a value that only running gives, each with its sample."""
        found = dict.fromkeys(self.lessons.types.get(key, ()), MISSING)
        for sample in (self._samples.get(key, MISSING), *samples):
            if sample is not MISSING and found.get(one := type_of(sample), MISSING) is MISSING:
                found[one] = sample
        return found


def joined(environments: Sequence[Environment]) -> Environment:
    first, *others = environments
    result = dict(first)
    for other in others:
        for slot in result | other:
            one, two = result.get(slot, slot.initial), other.get(slot, slot.initial)
            result[slot] = one if one == two else united(one, two)
    return result
