"""Files that hold code which this process will run, so nobody else may write them."""

from __future__ import annotations

import contextlib
import os
import stat


def require_private(folder: str | os.PathLike[str]) -> None:
    status = os.stat(folder)
    if hasattr(os, "getuid") and (status.st_uid != os.getuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)):
        raise PermissionError(f"others can write to {folder}")


def make_private(folder: str | os.PathLike[str]) -> None:
    os.makedirs(folder, mode=0o700, exist_ok=True)
    require_private(folder)


def new_name(folder: str | os.PathLike[str], prefix: str = "", suffix: str = "") -> str:
    return os.path.abspath(os.path.join(folder, f"{prefix}{os.urandom(8).hex()}{suffix}"))


def create(path: str, content: bytes) -> None:
    """Raises if anything has that name already, a link included."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)


def remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)
