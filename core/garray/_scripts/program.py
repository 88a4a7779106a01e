"""Running a script or a module as `python` would."""

from __future__ import annotations

import argparse
import builtins
import contextlib
import io
import os
import pkgutil
import runpy
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from types import ModuleType, TracebackType

import garray as ga
from garray._scripts import report, session


def run(arguments: argparse.Namespace) -> int:
    """Return an exit code, or let what the program raised end the process."""
    argv = arguments.argv[arguments.argv[:1] == ["--"] :]
    try:
        if not argv:
            raise ValueError("run needs a script, or -m and a module.")
        root, start = _module(argv) if arguments.module else _script(argv)
        session.configure(arguments.device, 32 if arguments.float32 else None)
    except (ValueError, OSError) as error:
        why = f"can't open file {error.filename!r}: {error.strerror}" if isinstance(error, OSError) else error
        print(f"garray: {why}", file=sys.stderr)
        return 2
    session.begin(root, arguments.fast_random)
    try:
        with report.profiled() if arguments.profile else contextlib.nullcontext():
            try:
                start()
            except SystemExit as end:
                if not end.code:
                    ga.synchronize()
                raise
            ga.synchronize()  # an error that NumPy would have raised must not be lost with unread results
    except BaseException as error:
        _report_without_our_frames(error)
        raise
    return 0


def _module(argv: list[str]) -> tuple[str, Callable[[], None]]:
    _become(["-m", *argv[1:]], os.getcwd())
    # runpy's public functions put the old `__main__` back while threads and `atexit` still need the program's.
    return os.getcwd(), lambda: runpy._run_module_as_main(argv[0])  # type: ignore[attr-defined]


def _script(argv: list[str]) -> tuple[str, Callable[[], None]]:
    path = os.path.join(os.getcwd(), argv[0])
    if pkgutil.get_importer(path):  # a folder or a zip file, with a `__main__.py`
        _become(argv, path)
        return path, lambda: runpy._run_module_as_main("__main__", alter_argv=False)  # type: ignore[attr-defined]
    with io.open_code(path) as file:
        source = file.read()
    root = os.path.dirname(os.path.realpath(path))
    namespace = vars(_become(argv, root))
    namespace.update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
    return root, lambda: exec(compile(source, path, "exec", dont_inherit=True), namespace)


def _become(argv: list[str], root: str) -> ModuleType:
    """Give the process the program's arguments, its search path and an empty `__main__`."""
    sys.argv[:] = argv
    if not sys.flags.safe_path:
        sys.path[0] = root
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    return main


def _report_without_our_frames(error: BaseException) -> None:
    """Python itself reports the error and sets the exit code. `python -X dev` keeps every frame."""
    if sys.flags.dev_mode or isinstance(error, SystemExit):
        return
    hook, trace = sys.excepthook, _trim(error, set())

    def report_error(kind: type[BaseException], raised: BaseException, whole: TracebackType | None) -> None:
        sys.excepthook = hook
        hook(kind, raised.with_traceback(trace), trace) if raised is error else hook(kind, raised, whole)

    sys.excepthook = report_error


def _trim(error: BaseException, seen: set[int]) -> TracebackType | None:
    """Take garray's frames out of an error's traceback, and out of those of the errors that led to it."""
    seen.add(id(error))
    for other in (
        error.__cause__,
        error.__context__,
        *(error.exceptions if isinstance(error, BaseExceptionGroup) else ()),
    ):
        if other is not None and id(other) not in seen:
            _trim(other, seen)
    entries, entry = [], error.__traceback__
    while entry:
        entries.append(entry)
        entry = entry.tb_next
    for old in reversed(entries):
        if old.tb_frame.f_globals.get("__name__", "").partition(".")[0] not in ("garray", "gnumpy"):
            entry = TracebackType(entry, old.tb_frame, old.tb_lasti, old.tb_lineno)
    error.__traceback__ = entry
    return entry
