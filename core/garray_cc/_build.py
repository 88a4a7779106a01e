"""From a source to a loaded library, by way of the cache and whichever compiler works."""

from __future__ import annotations

import contextlib
import functools
import os
import weakref
from typing import TYPE_CHECKING

from garray_cc._cache import DiskCache, cache_folder
from garray_cc._compiler import Compiler, Compilers
from garray_cc._errors import CompilationError
from garray_cc._loader import load

if TYPE_CHECKING:
    from ctypes import CDLL

    from garray_cc._call import Call

_LONG = 900
"""On more lines than this, gcc's -O2 takes twice as long as its -O1, and gives about the same speed."""
_disk = functools.lru_cache(1)(DiskCache)
"""One object serves a folder, since it sweeps at its first write."""


class Build:
    """A library that is found in the cache, or else begins to compile in the background. Only `library` raises.

    If it is dropped, or the program ends, a compiler that is still at work is stopped.
    """

    def __init__(self, source: str, optimise: bool = True) -> None:
        self._source, self._optimise = source, optimise
        self._disk, self._process = _disk(os.path.join(cache_folder(), "kernels")), os.getpid()
        self._key, self._binary = "", None
        self._library: CDLL | None = None
        self._under_way: weakref.finalize[..., Build] | None = None
        with contextlib.suppress(Exception):  # it recurs in `library`
            compilers = Compilers()
            self._key = f"{compilers.fingerprint()}\0{optimise}\0{source}"
            self._binary = self._disk.get(self._key)
            if self._binary is None:
                call = self._start(compilers.take())
                self._under_way = weakref.finalize(self, _give_up, call, self._process, self._disk, self._key)

    def library(self) -> CDLL:
        """Wait for the library, and load it. It is unloaded once both it and this build have died."""
        if self._library is None:
            with contextlib.suppress(CompilationError):  # any real fault recurs below
                self._library = load(self._binary) if self._binary else self._finish()
        if self._library is None:
            self._library = self._from_any_compiler()
        return self._library

    def _start(self, compiler: Compiler) -> Call:
        return compiler.start(self._source, plain=self._source.count("\n") > _LONG, optimise=self._optimise)

    def _finish(self) -> CDLL | None:
        """After a `fork`, the compiler that is under way belongs to the parent."""
        under_way = self._under_way.detach() if self._under_way and self._process == os.getpid() else None
        return self._keep(under_way[2][0].result()) if under_way else None

    def _from_any_compiler(self) -> CDLL:
        compilers, failure = Compilers(), ""
        while True:
            compiler = compilers.take(failure)
            try:
                return self._keep(self._start(compiler).result())
            except CompilationError as error:
                failure = str(error)

    def _keep(self, binary: bytes) -> CDLL:
        library = load(binary)
        self._disk.put(self._key, binary)
        return library


def _give_up(call: Call, process: int, disk: DiskCache, key: str) -> None:
    """What has ended is saved for the next process."""
    if process != os.getpid():
        return
    if call.wait(0):
        with contextlib.suppress(CompilationError):
            disk.put(key, call.result())
    else:
        call.cancel()
