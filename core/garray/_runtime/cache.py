"""The engine's one kind of bounded cache. This is the hot path, and is compiled."""

from __future__ import annotations

from collections import deque
from typing import Any


class Cache:
    """Values whose weights add up to at most `capacity`. The oldest go first, so a hit costs only a dictionary's."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.values: dict[Any, Any] = {}
        self._arrivals: deque[tuple[Any, int]] = deque()
        self._weight = 0

    def get(self, key: Any) -> Any:
        return self.values.get(key)

    def put(self, key: Any, value: Any, weight: int = 1) -> Any:
        """Keep the value, and return it. To put a key again adds to its weight."""
        self._weight += weight
        while self._weight > self.capacity and self._arrivals:
            oldest, freed = self._arrivals.popleft()
            self._weight -= freed
            self.values.pop(oldest, None)
        self._arrivals.append((key, weight))
        self.values[key] = value
        return value

    def clear(self) -> None:
        self.values.clear()
        self._arrivals.clear()
        self._weight = 0
