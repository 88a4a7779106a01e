"""One call of a compiler, and what to say if it fails."""

from __future__ import annotations

import errno
import os
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from garray_cc import _processes
from garray_cc._errors import CompilationError

_NO_ROOM = "Free some space, or set TMPDIR to a folder that has some."


class Call:
    """A call of a compiler that has begun. It runs in a folder of its own, since it may leave files where it runs."""

    def __init__(
        self, command: Sequence[str], arguments: Sequence[str], source: str = "", product: str = _processes.OUTPUT
    ) -> None:
        self._name, self._product = shlex.join(command), product
        folder = _folder_with(source)
        # Zig would keep every kernel for ever, in the home folder. It may keep a C library that it has to build.
        links_libc = "-shared" in arguments and "-nostdlib" not in arguments
        places = ["TMPDIR", "TMP", "ZIG_LOCAL_CACHE_DIR", *([] if links_libc else ["ZIG_GLOBAL_CACHE_DIR"])]
        environment = {**os.environ, "LC_ALL": "C", **dict.fromkeys(places, str(folder))}
        try:
            os.stat(command[0])
            self._process = _processes.Process([*command, *arguments], folder, environment, product)
        except BaseException as error:
            shutil.rmtree(folder, ignore_errors=True)
            if isinstance(error, OSError):
                raise CompilationError(f"{self._name} could not be run: {error.strerror}.") from None
            raise
        self.wait, self.cancel = self._process.wait, self._process.cancel

    def result(self) -> bytes:
        try:
            self.wait(None)
        except BaseException:
            self.cancel()
            raise
        status, content = self._process.outcome()
        if status:
            log = content.decode(errors="replace").strip()
            full = any(words in log for words in (os.strerror(errno.ENOSPC), "quota exceeded", "NoSpaceLeft"))
            raise CompilationError(f"{self._name} ended with status {status}. {log} {_NO_ROOM * full}".strip())
        if not content and self._product != _processes.OUTPUT:
            raise CompilationError(f"{self._name} made no library.")
        return content


def _folder_with(source: str) -> Path:
    folder = None
    try:
        folder = Path(tempfile.mkdtemp(prefix="garray-")).absolute()
        (folder / "kernel.c").write_text(source, encoding="utf-8")
    except OSError as error:
        if folder:
            shutil.rmtree(folder, ignore_errors=True)
        raise CompilationError(f"a temporary folder could not be written to: {error}. {_NO_ROOM}") from None
    return folder
