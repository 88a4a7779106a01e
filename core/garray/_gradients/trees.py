"""Tuples, lists and dicts of values, nested to any depth. None is a tree with no leaves."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import garray as ga

Array = ga.garray
"""It is tested for first, since `isinstance` is slow to say that a garray is not something."""


def leaves_of(tree: Any) -> list[Any]:
    if type(tree) is Array:
        return [tree]
    if isinstance(tree, dict):
        tree = list(tree.values())
    if isinstance(tree, tuple | list):
        return [leaf for branch in tree for leaf in leaves_of(branch)]
    return [] if tree is None else [tree]


def leaves_like(model: Any, tree: Any, what: str) -> list[Any]:
    """The leaves of a tree that is arranged as the model is. None stands for None at each leaf of its branch."""
    if tree is None or model is None:
        return [None] * len(leaves_of(model))
    if isinstance(model, dict):
        if not isinstance(tree, dict) or tree.keys() != model.keys():
            raise TypeError(f"{what} must have a dict with the keys {list(model)}, where it has {_described(tree)}.")
        return [leaf for key, branch in model.items() for leaf in leaves_like(branch, tree[key], what)]
    if isinstance(model, tuple | list):
        if not isinstance(tree, tuple | list) or len(tree) != len(model):
            raise TypeError(f"{what} must have {_described(model)}, where it has {_described(tree)}.")
        return [leaf for pair in zip(model, tree) for leaf in leaves_like(*pair, what)]
    return [tree]


def _described(tree: Any) -> str:
    return f"a {type(tree).__name__}" + (f" of {len(tree)}" if isinstance(tree, tuple | list | dict) else "")


def with_leaves(model: Any, leaves: Iterable[Any]) -> Any:
    return _rebuilt(model, iter(leaves))


def _rebuilt(model: Any, leaves: Iterator[Any]) -> Any:
    if type(model) is Array or type(model) is object:
        return next(leaves)
    if type(model) is tuple:
        return tuple([_rebuilt(branch, leaves) for branch in model])
    if isinstance(model, dict):
        rebuilt = model.copy()
        rebuilt.update({key: _rebuilt(branch, leaves) for key, branch in model.items()})
        return rebuilt
    if isinstance(model, tuple | list):
        return getattr(model, "_make", type(model))([_rebuilt(branch, leaves) for branch in model])
    return None if model is None else next(leaves)
