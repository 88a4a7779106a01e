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
from garray._run.entries import Operation
from garray._runtime.cache import Cache

MAX_RECIPES = 4096


class Sizes(tuple[int, ...]):
    """A shape or strides in a key."""

    __slots__ = ()


class Recipe(Operation):
    """An operation, with what recording it needs."""

    __slots__ = ("checks", "high", "layout", "low", "scalar_dtypes", "tiny")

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
    recipe.serial = recipe.pattern.serial
    recipe.size, recipe.outputs, recipe.layout = form.size, form.outputs, layout
    recipe.checks = len(form.effects[1:])
    recipe.scalar_dtypes, recipe.low, recipe.high, recipe.tiny = (), -math.inf, math.inf, 0
    return recipe


def _numbers_of(recipe: Recipe) -> list[Any]:
    return [*recipe.numbers, *recipe.layout.shape, *recipe.layout.strides, recipe.size]


def _resized(model: Recipe, numbers: list[int]) -> Recipe:
    """A recipe like the model, with other `_numbers_of`. It takes the list over."""
    start, rank = len(model.numbers), len(model.layout.shape)
    shape, strides = tuple(numbers[start : start + rank]), tuple(numbers[start + rank : start + 2 * rank])
    recipe = Recipe.__new__(Recipe)
    recipe.pattern, recipe.numbers, recipe.size = model.pattern, numbers, numbers[start + 2 * rank]
    del numbers[start:]
    recipe.layout = layout_of(shape, strides, model.layout.dtype, model.layout.writeable, model.layout.is_scalar)
    recipe.outputs, recipe.checks, recipe.scalar_dtypes = model.outputs, model.checks, model.scalar_dtypes
    recipe.serial, recipe.low, recipe.high, recipe.tiny = model.serial, model.low, model.high, model.tiny
    return recipe


class Recipes:
    def __init__(self, require: Callable[[Iterable[np.dtype[Any]]], None]) -> None:
        """`require` raises unless the device has these dtypes."""
        self.exact = Cache(MAX_RECIPES // 2)
        self.families = Cache(MAX_RECIPES)
        """By the key without its sizes."""
        self.calls = Cache(MAX_RECIPES)
        """What others keep about whole calls, such as traces."""
        self._require = require

    def clear(self) -> None:
        for cache in (self.exact, self.families, self.calls):
            cache.clear()

    def get(self, key: tuple[Any, ...]) -> Recipe:
        """`key[0](*key[1:])`, cached."""
        recipe = self.find(key)
        return self.make(key, key[0]) if recipe is None else recipe

    def find(self, key: tuple[Any, ...]) -> Recipe | None:
        recipe = self.exact.get(key)
        if recipe is not None:
            return recipe
        sizes: list[int] = []
        family = self.families.get(_outlined(key, sizes))
        found = None if family is None else family.find(sizes)
        return None if found is None else self.exact.put(key, _resized(found[0], found[1]))

    def make(self, key: tuple[Any, ...], build: Callable[..., Recipe]) -> Recipe:
        """Cache and return `build(*key[1:])`."""

        def traced(numbers: list[Any]) -> tuple[Recipe, list[Any]]:
            recipe = build(*_with_sizes(key, iter(numbers))[1:])
            form = recipe.pattern.blank
            self._require([part.dtype for part in (*form.nodes, *form.accesses)])
            return recipe, _numbers_of(recipe)

        sizes: list[int] = []
        outline = _outlined(key, sizes)
        family = self.families.get(outline) or self.families.put(outline, Family())
        model, numbers = family.learn(sizes, traced)
        return self.exact.put(key, _resized(model, numbers))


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
