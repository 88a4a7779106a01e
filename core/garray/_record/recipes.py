"""Recipes, and each device's cache of them. This is the hot path, and is compiled.

A key is a tuple: what makes the recipe, and then its arguments. The sizes in it are those of its `Layout`s and `Sizes`,
at any depth. A key that differs from an earlier one only in sizes is answered by a formula, with nothing built.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from garray._plan.families import Family, classified, restored
from garray._plan.form import Form
from garray._plan.pattern import pattern_of
from garray._record.layout import Layout, layout_of, outline_of
from garray._record.slots import Slots, mixed, same
from garray._run.entries import Operation

MAX_RECIPES = 4096


class Sizes(tuple[int, ...]):
    """A shape or strides in a key."""

    __slots__ = ()


class Recipe(Operation):
    """An operation, with what recording it needs."""

    __slots__ = ("checks", "high", "key", "layout", "low", "scalar_dtypes", "seen", "tiny")

    key: tuple[Any, ...]
    """What it is cached under."""
    seen: int
    """The last of the tape's searches for drifting sizes to meet it."""
    layout: Layout
    """The result's."""
    checks: int
    """How many of its last scalars are the codes of faults."""
    scalar_dtypes: Sequence[np.dtype[Any]]
    low: float
    high: float
    tiny: float
    """A Python number from `low` to `high` needs no conversion, if it is zero or no nearer to zero than this."""


def recipe_of(form: Form, layout: Layout) -> Recipe:
    recipe = Recipe.__new__(Recipe)
    recipe.pattern, recipe.numbers = pattern_of(form)
    recipe.serial, recipe.seen = recipe.pattern.serial, 0
    recipe.size, recipe.outputs, recipe.layout = form.size, form.outputs, layout
    recipe.checks = len(form.effects[1:])
    recipe.scalar_dtypes, recipe.low, recipe.high, recipe.tiny = (), -math.inf, math.inf, 0
    return recipe


def _numbers_of(recipe: Recipe) -> list[Any]:
    return [*recipe.numbers, *recipe.layout.shape, *recipe.layout.strides, recipe.size]


def _part(numbers: list[int], start: int, count: int) -> tuple[int, ...]:
    if count == 1:
        return (numbers[start],)
    return (numbers[start], numbers[start + 1]) if count == 2 else tuple(numbers[start : start + count])


def _resized(model: Recipe, numbers: list[int]) -> Recipe:
    """A recipe like the model, with other `_numbers_of`. It takes the list over."""
    start, rank = len(model.numbers), len(model.layout.shape)
    shape, strides = _part(numbers, start, rank), _part(numbers, start + rank, rank)
    recipe = Recipe.__new__(Recipe)
    recipe.pattern, recipe.numbers, recipe.size = model.pattern, numbers, numbers[start + 2 * rank]
    del numbers[start:]
    recipe.layout = layout_of(shape, strides, model.layout.dtype, model.layout.writeable, model.layout.is_scalar)
    recipe.outputs, recipe.checks, recipe.scalar_dtypes = model.outputs, model.checks, model.scalar_dtypes
    recipe.low, recipe.high, recipe.tiny = model.low, model.high, model.tiny
    recipe.serial, recipe.seen = model.serial, 0
    return recipe


class Recipes:
    def __init__(self, require: Callable[[Iterable[np.dtype[Any]]], None]) -> None:
        """`require` raises unless the device has these dtypes."""
        self.exact = Slots()
        self.calls: dict[tuple[Any, ...], Any] = {}
        """What others `keep` about whole calls."""
        self.families: dict[tuple[Any, ...], Family] = {}
        self._makers: set[object] = set()
        """The first part of each key so far, so that a search for what is never cached ends early."""
        self._require = require

    def clear(self) -> None:
        self.exact.clear()
        self.calls.clear()
        self.families.clear()

    def recall(self, maker: object, a: object, b: object) -> Recipe | None:
        """`find((maker, a, b))`, with no tuple made."""
        digest = mixed(mixed(mixed(0, maker), a), b)
        recipe = self.exact.get(digest)
        if recipe is not None:
            key = recipe.key
            if len(key) == 3 and key[1] is a and key[2] is b and (key[0] is maker or key[0] == maker):
                return recipe
        return self._find((maker, a, b), digest)

    def find(self, key: tuple[Any, ...]) -> Recipe | None:
        digest = 0
        for part in key:
            digest = mixed(digest, part)
        return self._find(key, digest)

    def _find(self, key: tuple[Any, ...], digest: int) -> Recipe | None:
        recipe = self.exact.get(digest)
        if recipe is not None and same(recipe.key, key):
            return recipe
        if key[0] not in self._makers:
            return None
        sizes: list[int] = []
        family = self.families.get(_outlined(key, sizes))
        if family is None:
            return None
        found = family.find(sizes)
        if found is None:
            return None
        recipe = _resized(found[0], found[1])
        recipe.key = key
        self.exact.put(digest, recipe)
        return recipe

    def make(self, key: tuple[Any, ...], build: Callable[..., Recipe]) -> Recipe:
        """Cache and return `build(*key[1:])`."""

        def traced(numbers: list[Any]) -> tuple[Recipe, list[Any]]:
            recipe = build(*_with_sizes(key, iter(numbers))[1:])
            form = recipe.pattern.blank
            self._require([part.dtype for part in (*form.nodes, *form.accesses)])
            return recipe, _numbers_of(recipe)

        sizes: list[int] = []
        outline = _outlined(key, sizes)
        if len(self.families) >= MAX_RECIPES:
            self.families.clear()
            self._makers.clear()
        self._makers.add(key[0])
        family = self.families.setdefault(outline, Family())
        model, numbers = family.learn(sizes, traced)
        return self.find(key) or _resized(model, numbers)

    def keep(self, key: tuple[Any, ...], value: Any) -> Any:
        if len(self.calls) >= MAX_RECIPES:
            self.calls.clear()
        self.calls[key] = value
        return value


def _outlined(key: tuple[Any, ...], sizes: list[int]) -> tuple[Any, ...]:
    """The key without its sizes, which are added to `sizes`."""
    parts: list[Any] = []
    for part in key:
        if type(part) is Layout:
            layout = part
            parts.append(outline_of(layout))
            for n in layout.numbers:  # type: ignore[union-attr]
                sizes.append(n)
        elif type(part) is Sizes:
            parts.append(classified(part, sizes))
        elif type(part) is tuple:
            parts.append(_outlined(part, sizes))
        else:
            parts.append(part)
    return tuple(parts)


def _with_sizes(part: Any, sizes: Iterator[Any]) -> Any:
    if type(part) is Layout:
        return outline_of(part).layout(sizes)
    if type(part) is Sizes:
        return restored(classified(part, []), sizes)
    return tuple([_with_sizes(inner, sizes) for inner in part]) if type(part) is tuple else part
