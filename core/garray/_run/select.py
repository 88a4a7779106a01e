"""Find the part of the tape that a read has to run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from garray._run.entries import Entry, Storage


def split(entries: Sequence[Entry], wanted: Iterable[Storage]) -> tuple[list[Entry], list[Entry]]:
    """The entries that `wanted` depends on, with earlier readers of what those overwrite; and the rest."""
    needed = set(wanted)
    written: set[Storage] = set()
    chosen, rest = [], []
    for entry in reversed(entries):
        if needed.isdisjoint(entry.outputs) and written.isdisjoint(entry.storages):
            rest.append(entry)
        else:
            chosen.append(entry)
            needed.update(entry.storages)
            written.update(entry.outputs)
    return chosen[::-1], rest[::-1]


def without_dead(entries: Sequence[Entry]) -> tuple[list[Entry], set[Storage]]:
    """The entries whose results can still be read, and the storages that those touch."""
    touched: set[Storage] = set()
    alive = []
    for entry in reversed(entries):
        for storage in entry.outputs:
            if storage in touched or storage.is_referenced():
                alive.append(entry)
                touched.update(entry.storages)
                break
    return alive[::-1], touched


def select(entries: Sequence[Entry], wanted: Storage) -> tuple[list[Entry], list[Entry], set[Storage]]:
    """What to run for `wanted`, what stays pending, and the storages that the latter touches.

    Results that share a dead temporary with `wanted`, in the same space, are made along with it: the
    alternative is to store the temporary.
    """
    chosen, rest = split(entries, (wanted,))
    rest, touched = without_dead(rest)
    shared = {
        result: entry.operation.size
        for entry in chosen
        if (result := entry.storages[0]) in touched and entry.operation.pattern.blank.is_map
        if not result.is_referenced()
    }
    if siblings := shared and _siblings(rest, shared):
        wider, others = split(entries, (wanted, *siblings))
        added, largest = [entry.operation for entry in set(wider).difference(chosen)], max(shared.values())
        if all(not operation.pattern.blank.routine and operation.size <= largest for operation in added):
            return wider, *without_dead(others)
    return chosen, rest, touched


def _siblings(rest: Sequence[Entry], shared: dict[Storage, int]) -> list[Storage]:
    spaces = dict(shared)
    found = []
    for entry in rest:
        form, size, result = entry.operation.pattern.blank, entry.operation.size, entry.storages[0]
        if form.routine or form.scatters or size not in map(spaces.get, entry.inputs):
            continue
        if result.is_referenced():
            found.append(result)
        elif form.is_map:
            spaces[result] = size
    return found
