"""Binaries on disk, within a bound. Those that were least recently used are dropped."""

from __future__ import annotations

import contextlib
import os

from garray_cc import _files

try:
    from _blake2 import blake2b  # what `hashlib` exports, without the milliseconds that it takes to load OpenSSL
except ImportError:
    from hashlib import sha256 as _hash
else:

    def _hash(content: bytes) -> blake2b:  # type: ignore[misc]
        return blake2b(content, digest_size=_DIGEST)


MAX_BYTES = 2**28
_DIGEST = 32
_WRITES_BETWEEN_SWEEPS = 64


def cache_folder() -> str:
    """The folder that holds all of garray's caches. It may not exist yet."""
    default = os.path.join(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "garray")
    return os.path.expanduser(os.environ.get("GARRAY_CACHE_DIR") or default)


class DiskCache:
    """A folder of files, each named by the hash of its key and holding a checksum and a binary.

    No failure of the disk is raised: a file that cannot be read or written is a miss. So is any file in a folder that
    someone else can write.
    """

    def __init__(self, folder: str | os.PathLike[str], max_bytes: int = MAX_BYTES) -> None:
        self.folder, self.max_bytes = folder, max_bytes
        self._writes = 0

    def get(self, key: str) -> bytes | None:
        path = self._path(key)
        try:
            _files.require_private(self.folder)
            with open(path, "rb") as file:
                content = file.read()
        except OSError:
            return None
        with contextlib.suppress(OSError):
            os.utime(path)  # the least recently used go first
        binary = content[_DIGEST:]
        return binary if content[:_DIGEST] == _checksum(path, binary) else None

    def put(self, key: str, binary: bytes) -> None:
        path = self._path(key)
        with contextlib.suppress(OSError):
            _files.make_private(self.folder)
            draft = _files.new_name(self.folder)
            try:
                _files.create(draft, _checksum(path, binary) + binary)
                os.replace(draft, path)
            finally:
                _files.remove(draft)
            self._writes += 1
            if self._writes % _WRITES_BETWEEN_SWEEPS == 1:
                self._sweep()

    def _path(self, key: str) -> str:
        return os.path.join(self.folder, _hash(key.encode(errors="surrogatepass")).hexdigest())

    def _sweep(self) -> None:
        files = []
        for entry in os.scandir(self.folder):
            with contextlib.suppress(FileNotFoundError):  # another process may be sweeping too
                files.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
        total = 0
        for _, size, path in sorted(files, reverse=True):
            total += size
            if total > self.max_bytes:
                _files.remove(path)


def _checksum(path: str, binary: bytes) -> bytes:
    return _hash(os.path.basename(path).encode() + binary).digest()
