"""What a worker leaves behind so that, if it dies, the runner knows whether it was in a kernel of several ops."""

from __future__ import annotations

import contextlib
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path


def family_of(test: str) -> str:
    """What the tests whose ops share kernels have in common: all of their name but the first parameter."""
    return re.sub(r"\[[^-\]]*", "[", test, count=1)


class Crashes:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextlib.contextmanager
    def in_shared_kernel(self, test: str) -> Iterator[None]:
        marker = self._file("running", test)
        marker.touch()
        try:
            yield
        finally:
            marker.unlink()

    def excuse(self, test: str) -> bool:
        """Whether this test crashed in a shared kernel. If so, its family's ops are run alone from now on."""
        marker = self._file("running", test)
        if not marker.exists():
            return False
        marker.replace(self._file("crashed", family_of(test)))
        return True

    def has_crashed(self, test: str) -> bool:
        return self._file("crashed", family_of(test)).exists()

    def _file(self, state: str, name: str) -> Path:
        return self._folder / f"{state}-{hashlib.sha256(name.encode()).hexdigest()}"
