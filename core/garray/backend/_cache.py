"""A bounded cache in memory, which drops what was least recently used."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class LruCache(Generic[K, V]):
    """Up to `capacity` values, of which none is None. `before_eviction` is called before one is dropped for room."""

    def __init__(self, capacity: int, before_eviction: Callable[[], None] | None = None) -> None:
        self._capacity, self._before_eviction = capacity, before_eviction
        self._values: OrderedDict[K, V] = OrderedDict()

    def get(self, key: K) -> V | None:
        value = self._values.get(key)
        if value is not None:
            self._values.move_to_end(key)
        return value

    def put(self, key: K, value: V) -> V:
        """Keep the value, and return it."""
        self._values.pop(key, None)
        if len(self._values) >= self._capacity:
            if self._before_eviction:
                self._before_eviction()
            self._values.popitem(last=False)
        self._values[key] = value
        return value

    def pop(self, key: K) -> V | None:
        return self._values.pop(key, None)

    def clear(self) -> None:
        self._values.clear()

    def values(self) -> list[V]:
        return list(self._values.values())

    def __contains__(self, key: object) -> bool:
        return key in self._values

    def __iter__(self) -> Iterator[K]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)
