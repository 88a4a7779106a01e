"""pyopencl and PoCL keep caches of their own under the home folder, and neither starts if it cannot write there."""

from __future__ import annotations

import functools
import os
import tempfile

import platformdirs


def avoid_unwritable_home() -> None:
    """Call before pyopencl is imported, which is when it reads its variable."""
    if not _can_write(platformdirs.user_cache_dir("pytools", "pytools")):
        os.environ.setdefault("PYOPENCL_NO_CACHE", "1")
        os.environ.setdefault("POCL_CACHE_DIR", _scratch().name)


def _can_write(folder: str) -> bool:
    try:
        os.makedirs(folder, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """It is removed when the process ends."""
    return tempfile.TemporaryDirectory(prefix="garray-pocl-", ignore_cleanup_errors=True)
