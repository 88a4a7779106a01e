"""A small cache by digest, for the things of which a loop may need a new one at every step.

A dictionary would need a tuple made and hashed for each search. And while one filled, the collector would keep
visiting all that it held. This is the hot path: it is compiled, and trades elegance for microseconds.
"""

from __future__ import annotations

from typing import Any

_SLOTS = 2048
_WAYS = 4
_DIGEST = 2**44 - 1


class _Slot:
    __slots__ = ("digest", "value")

    digest: int
    value: Any


class Slots:
    """Things with one digest may differ, so the caller checks what it gets. A new thing pushes out an old one."""

    def __init__(self) -> None:
        self._slots = [_Slot() for _ in range(_SLOTS + _WAYS)]
        self._turn = 0
        self.clear()

    def clear(self) -> None:
        for slot in self._slots:
            slot.digest, slot.value = -1, None

    def values(self) -> list[Any]:
        return [slot.value for slot in self._slots if slot.value is not None]

    def get(self, digest: int) -> Any:
        first = _first(digest)
        for place in range(first, first + _WAYS):
            slot = self._slots[place]
            if slot.digest == digest:
                return slot.value
        return None

    def put(self, digest: int, value: Any) -> None:
        first = _first(digest)
        for place in range(first, first + _WAYS):
            slot = self._slots[place]
            if slot.digest == digest or slot.value is None:
                break
        else:
            self._turn = (self._turn + 1) % _WAYS
            slot = self._slots[first + self._turn]
        slot.digest, slot.value = digest, value


def _first(digest: int) -> int:
    return (digest ^ digest >> 11 ^ digest >> 22) & (_SLOTS - 1)


def mixed(digest: int, part: object) -> int:
    """A digest with one more part in it."""
    return (digest * 40503 + (hash(part) & _DIGEST)) & _DIGEST


def same(these: tuple[Any, ...], those: tuple[Any, ...]) -> bool:
    if len(these) != len(those):
        return False
    for place in range(len(these)):
        if these[place] is not those[place] and these[place] != those[place]:
            return False
    return True
