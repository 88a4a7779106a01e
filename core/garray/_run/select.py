"""Find the part of the tape that a read has to run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from garray._run.entries import Block, Entry


def split(entries: Sequence[Entry], wanted: Iterable[Block]) -> tuple[list[Entry], list[Entry]]:
    """The entries that `wanted` depends on, with earlier readers of what those overwrite; and the rest."""
    needed = set(wanted)
    written: set[Block] = set()
    chosen, rest = [], []
    for entry in reversed(entries):
        operation, blocks, _, _ = entry
        outputs = blocks[: operation.outputs]
        if needed.isdisjoint(outputs) and written.isdisjoint(blocks):
            rest.append(entry)
        else:
            chosen.append(entry)
            needed.update(blocks)
            written.update(outputs)
    return chosen[::-1], rest[::-1]


def without_dead(entries: Sequence[Entry]) -> tuple[list[Entry], set[Block]]:
    """The entries whose results can still be read, and the blocks that those touch."""
    touched: set[Block] = set()
    alive = []
    for entry in reversed(entries):
        blocks = entry[1]
        for block in blocks[: entry[0].outputs]:
            if block in touched or block.is_referenced():
                alive.append(entry)
                touched.update(blocks)
                break
    return alive[::-1], touched


def select(entries: Sequence[Entry], wanted: Block) -> tuple[list[Entry], list[Entry], set[Block]]:
    """What to run for `wanted`, what stays pending, and the blocks that the latter touches.

    Results that share a dead temporary with `wanted`, in the same space, are made along with it: the
    alternative is to store the temporary.
    """
    chosen, rest = split(entries, (wanted,))
    if not rest:
        return chosen, rest, set()
    rest, touched = without_dead(rest)
    shared = {
        blocks[0]: operation.size
        for operation, blocks, _, _ in chosen
        if blocks[0] in touched and operation.pattern.blank.is_map and not blocks[0].is_referenced()
    }
    if siblings := shared and _siblings(rest, shared):
        wider, others = split(entries, (wanted, *siblings))
        before, largest = set(map(id, chosen)), max(shared.values())
        added = [entry[0] for entry in wider if id(entry) not in before]
        if all(not operation.pattern.blank.routine and operation.size <= largest for operation in added):
            return wider, *without_dead(others)
    return chosen, rest, touched


def _siblings(rest: Sequence[Entry], shared: dict[Block, int]) -> list[Block]:
    spaces = dict(shared)
    found = []
    for operation, blocks, _, _ in rest:
        form = operation.pattern.blank
        if form.routine or form.scatters or operation.size not in map(spaces.get, blocks[1:]):
            continue
        if blocks[0].is_referenced():
            found.append(blocks[0])
        elif form.is_map:
            spaces[blocks[0]] = operation.size
    return found
