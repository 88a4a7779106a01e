"""Bounded caches, in memory and on disk. Both drop what was least recently used."""

from __future__ import annotations

import contextlib
import hashlib
import os
import stat
import tempfile
from collections import OrderedDict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")

MAX_BYTES = 2**28
_DIGEST = hashlib.sha256().digest_size
_WRITES_BETWEEN_SWEEPS = 64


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


class DiskCache:
    """A folder of files, each named by the hash of its key and holding a checksum and a binary.

    No failure of the disk is raised: a file that cannot be read or written is a miss.
    """

    def __init__(self, folder: Path, max_bytes: int = MAX_BYTES) -> None:
        self.folder, self.max_bytes = folder, max_bytes
        self._writes = 0

    def get(self, key: str) -> bytes | None:
        path = self._path(key)
        try:
            self._require_private()
            content = path.read_bytes()
        except OSError:
            return None
        with contextlib.suppress(OSError):
            os.utime(path)  # the least recently used go first
        binary = content[_DIGEST:]
        return binary if content[:_DIGEST] == _checksum(path, binary) else None

    def put(self, key: str, binary: bytes) -> None:
        path = self._path(key)
        with contextlib.suppress(OSError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._require_private()
            descriptor, draft = tempfile.mkstemp(dir=self.folder)
            try:
                with open(descriptor, "wb") as file:
                    file.write(_checksum(path, binary) + binary)
                os.replace(draft, path)
            finally:
                Path(draft).unlink(missing_ok=True)
            self._writes += 1
            if self._writes % _WRITES_BETWEEN_SWEEPS == 1:
                self._sweep()

    def _path(self, key: str) -> Path:
        return self.folder / hashlib.sha256(key.encode()).hexdigest()

    def _require_private(self) -> None:
        """The files are code that we run, so a folder that someone else can write is not used."""
        status = self.folder.stat()
        if hasattr(os, "getuid") and (status.st_uid != os.getuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)):
            raise PermissionError(self.folder)

    def _sweep(self) -> None:
        files = []
        for entry in os.scandir(self.folder):
            with contextlib.suppress(FileNotFoundError):  # another process may be sweeping too
                files.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
        total = 0
        for _, size, path in sorted(files, reverse=True):
            total += size
            if total > self.max_bytes:
                Path(path).unlink(missing_ok=True)


def _checksum(path: Path, binary: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + binary).digest()
