"""Where the C compilers are."""

from __future__ import annotations

import os


def commands() -> list[list[str]]:
    """The compilers to try, best first: the one in `CC` alone, else the system's and then ziglang's."""
    if named := os.environ.get("CC", "").strip():
        words = _words(named)
        return [[which(words[0]) or words[0], *words[1:]]]
    found = {os.path.realpath(path): [path] for name in ("clang", "gcc", "cc") if (path := which(name))}
    return [*reversed(found.values()), *filter(None, [zig()])]


def _words(command: str) -> list[str]:
    import shlex

    try:
        return shlex.split(command, posix=os.name == "posix")
    except ValueError:  # a quote is not closed, so this will be named as a compiler that cannot be run
        return [command]


def zig() -> list[str] | None:
    from importlib.util import find_spec

    package = find_spec("ziglang")
    if not (package and package.origin):
        return None
    path = os.path.join(os.path.dirname(package.origin), "zig")
    return [which(path) or path, "cc"]


def which(name: str) -> str | None:
    """A program's absolute path. `shutil` has this, but is slow to import."""
    suffixes = os.environ.get("PATHEXT", ".EXE").split(os.pathsep) if os.name == "nt" else []
    for folder in [""] if os.path.dirname(name) else os.get_exec_path():
        for suffix in (*suffixes, ""):
            path = os.path.join(folder, name + suffix)
            if os.access(path, os.X_OK) and not os.path.isdir(path):
                return os.path.abspath(path)
    return None
