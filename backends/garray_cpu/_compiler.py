"""Find a C compiler, and build shared libraries with it."""

from __future__ import annotations

import contextlib
import errno
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from garray.backend import CompilationError

CURE = 'Install gcc or clang, or this package\'s "cpu" extra, which brings a compiler; or name one in CC.'
_NO_ROOM = "Free some space, or set TMPDIR to a folder that has some."

_COMMON = (
    *("-std=gnu11", "-shared", "-fPIC", "-w", "-g0", "-fno-strict-aliasing"),
    *("-fno-stack-protector", "-fno-stack-check", "-fno-asynchronous-unwind-tables"),
    # Neither changes a value. Without them, no loop with a square root or a choice in it is vectorised.
    *("-fno-math-errno", "-fno-trapping-math"),
)
_GCC = (
    *("-ftree-loop-vectorize", "-fvect-cost-model=dynamic", "--param=vect-epilogues-nomask=0"),
    *("-funswitch-loops", "-fexpensive-optimizations", "-falign-loops=32", "-pipe", "-fno-use-linker-plugin"),
)
_CLANG = ("-fno-slp-vectorize",)


def commands() -> list[list[str]]:
    """The compilers to try, best first: the one in `CC` alone, else the system's and then ziglang's."""
    if named := shlex.split(os.environ.get("CC", ""), posix=os.name == "posix"):
        return [named]
    found = {os.path.realpath(path): [path] for name in ("clang", "gcc", "cc") if (path := shutil.which(name))}
    return [*reversed(found.values()), *filter(None, [zig()])]


def zig() -> list[str] | None:
    package = find_spec("ziglang")
    return [str(Path(package.origin).with_name("zig")), "cc"] if package and package.origin else None


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix="garray-") as folder:
            yield Path(folder)
    except OSError as error:
        raise CompilationError(f"a temporary folder could not be written to: {error}. {_NO_ROOM}") from None


class Compiler:
    def __init__(self, command: Sequence[str], features: Sequence[str], system: str = sys.platform) -> None:
        """Raises `CompilationError` if the command does not run."""
        found = shutil.which(command[0])
        self.command = [os.path.abspath(found) if found else command[0], *command[1:]]
        with _scratch() as folder:
            banner = self._run(["--version"], folder)
        self.version = banner.strip().partition("\n")[0]
        self._is_gcc = "Free Software Foundation" in banner
        self.options = [
            *_COMMON,
            *(_GCC if self._is_gcc else _CLANG),
            # Unlike the others, Zig builds for the processor that it finds itself on, unless told not to.
            *(["-mcpu=baseline"] if any(Path(word).stem in ("zig", "ziglang") for word in command) else []),
            *(f"-m{feature}" for feature in features),
            # The process has loaded all that a kernel calls, so linking needs none of the C library's files.
            *(["-nostdlib"] if system == "linux" else []),
        ]

    def __str__(self) -> str:
        return " ".join([self.version, *self.command, *self.options])

    def build(self, source: str, plain: bool = False, contract: bool = False) -> bytes:
        """Safe to call from several threads at once.

        `plain` says that the source has only the generator's loops, which gcc's -O2 is slow to make no faster.
        """
        level = "-O1" if plain and self._is_gcc else "-O2"
        contraction = f"-ffp-contract={'fast' if contract else 'off'}"
        with _scratch() as folder:
            (folder / "kernel.c").write_text(source, encoding="utf-8")
            self._run([level, contraction, *self.options, "kernel.c", "-o", "kernel.so"], folder)
            if not (folder / "kernel.so").exists():
                raise CompilationError(f"{shlex.join(self.command)} made no library.")
            return (folder / "kernel.so").read_bytes()

    def _run(self, arguments: Sequence[str], folder: Path) -> str:
        """In a folder of its own, since a compiler may leave files where it runs."""
        # Zig would keep every kernel for ever, in the home folder. It may keep a C library that it has to build.
        links_libc = "-shared" in arguments and "-nostdlib" not in arguments
        caches = ["ZIG_LOCAL_CACHE_DIR"] if links_libc else ["ZIG_LOCAL_CACHE_DIR", "ZIG_GLOBAL_CACHE_DIR"]
        try:
            result = subprocess.run(
                [*self.command, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env={**os.environ, "LC_ALL": "C", **dict.fromkeys(caches, str(folder))},
                cwd=folder,
                text=True,
                errors="replace",
                check=False,
            )
        except OSError as error:
            raise CompilationError(f"{shlex.join(self.command)} could not be run: {error.strerror}.") from None
        if result.returncode:
            log = result.stderr.strip()
            full = any(words in log for words in (os.strerror(errno.ENOSPC), "quota exceeded", "NoSpaceLeft"))
            raise CompilationError(
                f"{shlex.join(self.command)} ended with status {result.returncode}. {log} {_NO_ROOM * full}".strip()
            )
        return result.stdout
