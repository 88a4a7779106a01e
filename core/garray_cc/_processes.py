"""Run a compiler in a temporary folder, with no thread to watch it, and out of sight of the program's `os.wait`."""

from __future__ import annotations

import contextlib
import os
import select
import shutil
import signal
import subprocess
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path

OUTPUT, _LOG = "output", "log"
"""The files that take what a command prints, and its errors."""

_SHELL = "/bin/sh"
_SCRIPT = f"""
folder=$1 product=$2
shift 2
(
    "$@" >{OUTPUT} 2>{_LOG}
    status=$?
    PATH=$PATH:/usr/bin:/bin
    if [ $status != 0 ]; then cat {_LOG}; elif [ -f "$product" ]; then cat "$product" || status=$?; fi >&2
    cd / && rm -rf "$folder" 2>/dev/null
    echo $status
) &
"""


class Orphan:
    """A command that is no child of this process, since the shell that starts it ends at once.

    It removes its own folder, so none is left even if this process is killed. The outcome comes in a file that has no
    name, and then the status through a pipe.
    """

    def __init__(self, command: Sequence[str], folder: Path, environment: Mapping[str, str], product: str) -> None:
        self._folder = folder
        self._outcome, name = tempfile.mkstemp(dir=folder)
        weakref.finalize(self, os.close, self._outcome).atexit = False
        os.unlink(name)
        self._status, status = os.pipe()
        weakref.finalize(self, os.close, self._status).atexit = False
        try:
            with subprocess.Popen(
                [_SHELL, "-c", _SCRIPT, "sh", folder, product, *command],
                stdin=subprocess.DEVNULL,
                stdout=status,
                stderr=self._outcome,
                env=environment,
                cwd=folder,
                process_group=0,
            ) as shell:
                self._group = shell.pid
        finally:
            os.close(status)
        self._poll = select.poll()
        self._poll.register(self._status, select.POLLIN)

    def wait(self, seconds: float | None) -> bool:
        return bool(self._poll.poll(None if seconds is None else 1000 * seconds))

    def outcome(self) -> tuple[int, bytes]:
        """Once it has ended: its status, and its product or else its errors."""
        status = os.read(self._status, 16)
        self._tidy()
        return int(status or -signal.SIGKILL), os.pread(self._outcome, os.fstat(self._outcome).st_size, 0)

    def cancel(self) -> None:
        if not self.wait(0):  # so the group still exists, and its number is not another's
            with contextlib.suppress(OSError):
                os.killpg(self._group, signal.SIGKILL)
            self.wait(1)
        self._tidy()

    def _tidy(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)  # it is still there if the shell was killed
        with contextlib.suppress(ChildProcessError):
            while os.getpid() == 1:  # a container's first process adopts every orphan
                os.waitpid(-self._group, 0)


class Child:
    """The same where there is no shell. That is Windows, which has no `os.wait` either."""

    def __init__(self, command: Sequence[str], folder: Path, environment: Mapping[str, str], product: str) -> None:
        self._folder, self._product = folder, product
        with open(folder / OUTPUT, "wb") as output, open(folder / _LOG, "wb") as log:
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=log, env=environment, cwd=folder
            )

    def wait(self, seconds: float | None) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode is not None

    def outcome(self) -> tuple[int, bytes]:
        path = self._folder / (_LOG if self._process.returncode else self._product)
        content = path.read_bytes() if path.exists() else b""
        shutil.rmtree(self._folder, ignore_errors=True)
        return self._process.returncode, content

    def cancel(self) -> None:
        if os.name == "nt" and not self.wait(0):  # the compiler's own children hold the folder too
            with contextlib.suppress(OSError):
                subprocess.run(["taskkill", "/F", "/T", "/PID", str(self._process.pid)], capture_output=True)
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)


Process = Orphan if os.name == "posix" and os.path.exists(_SHELL) else Child
