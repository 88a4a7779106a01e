"""Many turns of an innermost loop with their checks made once, so that the C compiler can vectorise them.

The loop's body is written a second time. What does not change from turn to turn is computed in a *head* before it. An
index that is linear in the turn is checked there too: the burst takes only as many turns as keep it within bounds.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from garray_run._loops.knowledge import Slot
from garray_run._loops.values import Value

_NAMES = re.compile(r"(?<![\w.])[A-Za-z_]\w*|\*\)|\[")
"""Identifiers, and the signs of a read from memory."""
_PURE = re.compile(
    r"[biuf]\d+|__int128|sizeof|address|ABS|FINITE|IS_EXACT|LEAST|RARELY|least|floor_\w+|range_length|slice_bound|"
    r"__builtin_(?!\w+_overflow)\w+"
)
_SIGNS = {"add": "+", "sub": "-"}


class Irregular(Exception):
    """The loop can have no burst."""


class Line(NamedTuple):
    """An integer's value in the first turn, and what each turn adds. Both are small, so that nothing overflows."""

    first: str
    slope: str


class Burst:
    def __init__(self, new_variable: Callable[[str], str], assigned: Collection[Slot], mirrors: str) -> None:
        """`mirrors` names a constant that is 0 if nothing leaves the burst early: no write need then go to memory."""
        self._new_variable, self._assigned, self.mirrors = new_variable, {slot.name for slot in assigned}, mirrors
        self.count, self.turn = new_variable("i64"), new_variable("i64")
        self.head: list[str] = []
        self.values: dict[Slot, Value] = {}
        """What the variables that are assigned hold just now, where that is fixed or linear."""
        self._fixed: set[str] = set()
        self._names: dict[tuple[str, str], str] = {}
        self._lines: dict[str, Line] = {}

    def is_fixed(self, expression: str) -> bool:
        """Whether it is the same in every turn, and safe to compute before the first."""
        return all(
            name in self._fixed
            or _PURE.fullmatch(name)
            or (re.match(r"v\d", name) and name.partition("_")[0] not in self._assigned)
            for name in _NAMES.findall(expression)
        )

    def is_known(self, value: Value) -> bool:
        return all(word in self._lines or self.is_fixed(word) for word in value.words)

    def fix(self, field: str, expression: str) -> str:
        if (field, expression) not in self._names:
            self._fixed.add(name := self._names.setdefault((field, expression), self._new_variable(field)))
            self.head.append(f"{name} = {expression};")
        return self._names[field, expression]

    def unless(self, condition: str) -> None:
        """No burst is to start if this holds."""
        self.head.append(f"if ({condition}) {self.count} = 0;")

    def line_of(self, word: str) -> Line | None:
        return self._lines.get(word) or (Line(word, "0") if self.is_fixed(word) else None)

    def along(self, line: Line, write: Callable[[str, str], str]) -> str:
        """The integer's word. `write` defines a variable in the body."""
        first = self.fix("i64", line.first)
        if line.slope == "0":
            return first
        slope = self.fix("i64", line.slope)
        self._lines[word := write("i64", f"{first} + {slope} * {self.turn}")] = Line(first, slope)
        return word

    def combined(self, name: str, a: str, b: str) -> Line | None:
        """The sum, the difference or the product, if that is linear."""
        one, other = self.line_of(a), self.line_of(b)
        if not (one and other) or not (name in _SIGNS or (name == "mul" and "0" in (one.slope, other.slope))):
            return None
        self.unless(" || ".join(f"!IS_SHORT({word})" for word in (*one, *other) if word != "0"))
        if name == "mul":
            one, other = (one, other) if other.slope == "0" else (other, one)
            line = Line(
                f"(u64){one.first} * {other.first}", "0" if one.slope == "0" else f"(u64){one.slope} * {other.first}"
            )
            self.unless(f"!IS_SHORT({line.slope})")
            return line
        is_level = one.slope == other.slope == "0"
        return Line(
            f"(u64){one.first} {_SIGNS[name]} {other.first}",
            "0" if is_level else f"{one.slope} {_SIGNS[name]} {other.slope}",
        )

    def keeps_within(self, word: str, length: str) -> bool:
        """Whether the integer changes linearly. If so, the burst stops before it leaves `range(length)`."""
        line = self._lines.get(word) if self.is_fixed(length) else None
        if line:
            self.head.append(f"{self.count} = least({self.count}, turns_within({line.first}, {line.slope}, {length}));")
        return line is not None

    def assumed(self, word: str, likely: int) -> str:
        """A fixed integer as a literal, which a vector load needs its stride to be."""
        if not self.is_fixed(word):
            return word
        self.unless(f"{word} != {likely}")
        return str(likely)

    def is_moving(self, word: str) -> bool:
        return word in self._lines
