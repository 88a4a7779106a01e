"""Load a shared library that is held as bytes."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import time
import weakref
from typing import TYPE_CHECKING

from garray_cc import _files
from garray_cc._cache import cache_folder
from garray_cc._errors import CompilationError

if TYPE_CHECKING:
    from ctypes import CDLL

_PREFIX = "garray-kernel-"
_SECONDS_TO_LOAD = 10
"""A newer file may be one that another process is about to load."""


def load(binary: bytes, permanent: bool = False) -> CDLL:
    """By way of the temporary folder, or, where that is full or mounted `noexec`, the cache's.

    Unless it is permanent, the library is unloaded when the result dies.
    """
    failures = []
    for folder in (_temporary_folder, _private_cache_folder):
        try:
            library = _load_from(folder(), binary)
        except OSError as error:
            failures.append(str(error))
        else:
            if not permanent:
                weakref.finalize(library, _unload, library._handle, library._name).atexit = False
            return library
    raise CompilationError(
        f"compiled code could not be loaded: {'; '.join(failures)}. "
        "Set TMPDIR to a folder that has room and is not mounted noexec."
    )


def _temporary_folder() -> str:
    """`tempfile` is slow to import, so its usual answer is taken, unless the program may have given it another."""
    usual = os.environ.get("TMPDIR") or "/tmp"
    if os.name == "posix" and "tempfile" not in sys.modules and os.access(usual, os.W_OK):
        return usual
    import tempfile

    return tempfile.gettempdir()


def _private_cache_folder() -> str:
    _files.make_private(folder := cache_folder())
    return folder


def _load_from(folder: str, binary: bytes) -> CDLL:
    import ctypes

    path = _files.new_name(folder, _PREFIX, ".so")
    try:
        _files.create(path, binary)
        return ctypes.CDLL(path)
    finally:
        _files.remove(path)
        if os.path.exists(path):  # Windows keeps the file of a library that is loaded
            _sweep(folder)


@functools.cache
def _sweep(folder: str) -> None:
    """Remove the libraries that earlier processes had loaded when they ended. The system refuses any still in use."""
    for entry in os.scandir(folder):
        with contextlib.suppress(OSError):
            if entry.name.startswith(_PREFIX) and entry.stat().st_mtime < time.time() - _SECONDS_TO_LOAD:
                os.unlink(entry.path)


def _unload(handle: int, path: str) -> None:
    """ctypes never does this by itself."""
    getattr(sys.modules["_ctypes"], "FreeLibrary" if os.name == "nt" else "dlclose")(handle)
    _files.remove(path)
