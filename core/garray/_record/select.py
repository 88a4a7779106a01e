"""Find the part of the tape that a read has to run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from garray._record.program import Recipe
from garray._record.storage import Storage

Entry = tuple[Recipe, tuple[Storage, ...], tuple[int, ...], tuple[Any, ...]]
"""An instruction on the tape: its form, its operands' storages and offsets (outputs first), and its scalars."""


def split(entries: Sequence[Entry], wanted: Iterable[Storage]) -> tuple[list[Entry], list[Entry]]:
    """The entries that `wanted` depends on, with earlier readers of what those overwrite; and the rest."""
    needed = set(wanted)
    written: set[Storage] = set()
    chosen, rest = [], []
    for entry in reversed(entries):
        storages = entry[1]
        if (
            storages[0] in needed
            or not written.isdisjoint(storages)
            or (entry[0].outputs > 1 and not needed.isdisjoint(storages[: entry[0].outputs]))
        ):
            chosen.append(entry)
            needed.update(storages)
            written.add(storages[0])
            if not entry[0].whole:
                written.update(storages[: entry[0].outputs])
        else:
            rest.append(entry)
    return chosen[::-1], rest[::-1]


def without_dead(entries: Sequence[Entry]) -> tuple[list[Entry], set[Storage]]:
    """The entries whose results can still be read, and the storages that those touch."""
    touched: set[Storage] = set()
    alive = []
    for entry in reversed(entries):
        storages = entry[1]
        for storage in storages[: entry[0].outputs]:
            if storage in touched or storage.owner() is not None:
                alive.append(entry)
                touched.update(storages)
                break
    return alive[::-1], touched


def select(entries: Sequence[Entry], wanted: Storage) -> tuple[list[Entry], list[Entry], set[Storage]]:
    """What to run for `wanted`, what stays pending, and the storages that the latter touches.

    Results that share a dead temporary with `wanted`, in the same space, are made along with it: the
    alternative is to store the temporary.
    """
    chosen, rest = split(entries, (wanted,))
    if not rest:
        return chosen, rest, set()
    rest, touched = without_dead(rest)
    shared = {s[0]: form.size for form, s, _, _ in chosen if s[0] in touched and form.is_map and s[0].owner() is None}
    if siblings := shared and _siblings(rest, shared):
        wider, others = split(entries, (wanted, *siblings))
        before, largest = set(map(id, chosen)), max(shared.values())
        if all(id(entry) in before or (not entry[0].routine and entry[0].size <= largest) for entry in wider):
            return wider, *without_dead(others)
    return chosen, rest, touched


def _siblings(rest: Sequence[Entry], shared: dict[Storage, int]) -> list[Storage]:
    spaces = dict(shared)
    found = []
    for form, storages, _, _ in rest:
        if form.routine or form.scatters or form.size not in map(spaces.get, storages[1:]):
            continue
        if storages[0].owner() is not None:
            found.append(storages[0])
        elif form.is_map:
            spaces[storages[0]] = form.size
    return found
