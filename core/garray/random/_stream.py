"""A stream of random bits: a key for Philox, and the next counter that no draw has used."""

from __future__ import annotations

import operator
import os
import threading
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.coercion import asnumpy

NAME = "Philox4x32-10"

_lock = threading.Lock()
_process = os.getpid()


class Stream:
    """It holds no device memory, so it serves every device."""

    def __init__(self, seed: Any) -> None:
        self._seed(seed)

    def _seed(self, seed: Any) -> None:
        self.process = _process if seed is None else None
        """Where an unseeded stream drew its entropy. In any other process it draws afresh."""
        if not isinstance(seed, np.random.SeedSequence):
            seed = np.random.SeedSequence(asnumpy(seed).tolist() if isinstance(seed, garray) else seed)
        self.seeds: np.random.SeedSequence = seed
        self.key, self.counter = map(int, seed.generate_state(2, np.uint64))

    def take(self, count: int) -> tuple[int, int]:
        """Reserve `count` counters, and return the first with the key."""
        with _lock:
            if self.process is not None and self.process != _process:
                self._seed(None)
            start = self.counter
            self.counter = (start + count) % 2**64
            return start, self.key

    def spawn(self, count: int) -> list[np.random.SeedSequence]:
        self.take(0)
        with _lock:
            return self.seeds.spawn(count)

    @property
    def seed_seq(self) -> np.random.SeedSequence:
        self.take(0)
        return self.seeds

    @property
    def state(self) -> dict[str, Any]:
        """As a bit generator's: assigning it resumes the stream from there."""
        counter, key = self.take(0)
        return {"bit_generator": NAME, "state": {"key": key, "counter": counter}}

    @state.setter
    def state(self, state: dict[str, Any]) -> None:
        if state["bit_generator"] != NAME:
            raise ValueError(f"state must be for a {NAME} stream")
        key, counter = (operator.index(state["state"][name]) % 2**64 for name in ("key", "counter"))
        with _lock:
            self.key, self.counter, self.process = key, counter, None

    def on_host(self) -> np.random.Generator:
        """A NumPy generator for one draw that no device makes, seeded from this stream."""
        return np.random.default_rng(self.take(1))

    def saved(self) -> tuple[np.random.SeedSequence, int, int]:
        counter, key = self.take(0)
        return self.seeds, key, counter

    @classmethod
    def resumed(cls, seeds: np.random.SeedSequence, key: int, counter: int) -> Stream:
        """The stream that was saved, in whatever process."""
        stream = cls(seeds)
        stream.key, stream.counter = key, counter
        return stream


def _after_fork() -> None:
    global _lock, _process
    _lock, _process = threading.Lock(), os.getpid()


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(after_in_child=_after_fork)
