"""Choose a C compiler and its options, and build shared libraries with it."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from garray_cc import _features, _search
from garray_cc._errors import CompilationError

if TYPE_CHECKING:
    from garray_cc._call import Call

_CURE = 'Install gcc or clang, or this package\'s "cpu" extra, which brings a compiler; or name one in CC.'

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
_UNOPTIMISED = ("-O0", "-fno-sanitize=undefined")
"""At that level Zig would add checks that trap."""
_UNALIGNED_MOVES = "-Wa,-muse-unaligned-vector-move"
"""On Windows, gcc spills AVX registers with aligned moves to a stack that it has not aligned (GCC bug 54412)."""


class Compiler:
    def __init__(
        self, command: Sequence[str], features: Sequence[str], system: str = sys.platform, machine: str = ""
    ) -> None:
        """Raises `CompilationError` if the command does not run."""
        from garray_cc._call import Call

        self.command = [_search.which(command[0]) or command[0], *command[1:]]
        banner = Call(self.command, ["--version"]).result().decode(errors="replace")
        self.version = banner.strip().partition("\n")[0]
        self._is_gcc = "Free Software Foundation" in banner
        self.options = _options(command, self._is_gcc, features, system, machine or _machine())

    def __str__(self) -> str:
        return " ".join([self.version, *self.command, *self.options])

    def start(self, source: str, plain: bool = False, contract: bool = False, optimise: bool = True) -> Call:
        """Begin to build a library.

        `plain` says that gcc's -O2 would be slow to make the source no faster, as with the generator's loops.
        """
        from garray_cc._call import Call

        level = ["-O1" if plain and self._is_gcc else "-O2"] if optimise else _UNOPTIMISED
        contraction = f"-ffp-contract={'fast' if contract else 'off'}"
        arguments = [*level, contraction, *self.options, "kernel.c", "-o", "kernel.so"]
        return Call(self.command, arguments, source, "kernel.so")


class Compilers:
    """This machine's compilers, best first. None is run until it is taken."""

    def __init__(self) -> None:
        self.commands = _search.commands()
        self._failures: list[str] = []
        self._untried = _that_run(self.commands, self._failures)

    def take(self, failure: str = "") -> Compiler:
        """The next one that runs, given why the last would not do. If none is left, `CompilationError` says why."""
        if failure:
            self._failures.append(failure)
        if compiler := next(self._untried, None):
            return compiler
        if not self._failures:
            raise CompilationError(f"no C compiler was found. {_CURE}")
        cure = "Correct CC, or unset it." if os.environ.get("CC") else _CURE
        raise CompilationError(f"no C compiler works: {' '.join(self._failures)}\n{cure}")

    def fingerprint(self) -> str:
        """All that a binary depends on beside its source, as far as that can be known with no process.

        An upgrade behind a wrapper may go unseen, but what the old compiler built still runs on this processor.
        """
        features, machine = _features.features(), _machine()
        parts: list[object] = [sys.platform, machine, _UNOPTIMISED]
        for command in self.commands:
            programs = [os.stat(path) for path in map(_search.which, command) if path]
            parts += [command, [(status.st_mtime_ns, status.st_size) for status in programs]]
            parts += [_options(command, is_gcc, features, sys.platform, machine) for is_gcc in (True, False)]
        return repr(parts)


def _that_run(commands: Sequence[Sequence[str]], failures: list[str]) -> Iterator[Compiler]:
    for command in commands:
        try:
            yield (compiler := Compiler(command, _features.features()))
            if _UNALIGNED_MOVES in compiler.options:  # which needs binutils 2.38 or later
                yield Compiler(command, [name for name in _features.features() if name in ("sse4.2", "popcnt")])
        except CompilationError as error:
            failures.append(str(error))


def _options(command: Sequence[str], is_gcc: bool, features: Sequence[str], system: str, machine: str) -> list[str]:
    is_zig = any(os.path.splitext(os.path.basename(word))[0] in ("zig", "ziglang") for word in command)
    return [
        *_COMMON,
        *(_GCC if is_gcc else _CLANG),
        # Unlike the others, Zig builds for the processor that it finds itself on, unless told not to.
        *(["-mcpu=baseline"] if is_zig else []),
        *(f"-m{feature}" for feature in features),
        # The process has loaded all that a kernel calls, so linking needs none of the C library's files.
        *(["-nostdlib"] if system == "linux" else []),
        # Atomic operations would otherwise be calls into the compiler's own library, which that leaves out too.
        *(["-mno-outline-atomics"] if (system, machine) == ("linux", "aarch64") else []),
        *([_UNALIGNED_MOVES] if is_gcc and system in ("win32", "cygwin") and "avx" in features else []),
    ]


def _machine() -> str:
    import platform

    return platform.machine()
