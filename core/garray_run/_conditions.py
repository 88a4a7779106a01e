"""The state of the process, as far as it decides whether work may be left pending."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import opcode
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType
from typing import Any

SIGNALS = [
    getattr(_signal, f"SIG{name}")
    for name in ("INT", "TERM", "ALRM", "HUP", "USR1", "USR2", "QUIT", "VTALRM", "PROF", "CHLD", "WINCH", "BREAK")
    if hasattr(_signal, f"SIG{name}")
]
_HARMLESS_THREADS = ("tqdm.", "IPython.", "ipykernel.", "garray_", "debugpy.", "_pydevd_bundle.", "pydevd")
"""The packages whose threads never touch the user's arrays."""
_QUIET = frozenset(("ignore", "warn"))
_TOOLS = (*range(6),) if sys.version_info >= (3, 12) else ()
_warnings: Any = warnings
_HAS_CONTEXTS = sys.version_info >= (3, 14)
"""Whether filters and recorders of warnings may belong to a context."""
_HIDDEN_CALLERS = frozenset(
    ("__del__", "weakref", "start_new_thread", "IOBase", "RawIOBase", "BufferedIOBase", "TextIOBase")
)
_GENERATOR, _HANDLER = 0x20, opcode.opmap["PUSH_EXC_INFO"]

has_hidden_callers = False
"""Whether any statement could set off code of the user's: a finalizer, or a thread that `threading` does not know."""


def note_hidden_callers(code: CodeType) -> None:
    """A generator's `finally` is a finalizer too, unless `contextmanager` sees it through to its end."""
    global has_hidden_callers
    has_hidden_callers |= not _HIDDEN_CALLERS.isdisjoint(code.co_names)
    for inner in code.co_consts:
        if type(inner) is CodeType:
            if inner.co_flags & _GENERATOR and "contextmanager" not in code.co_names:
                has_hidden_callers |= _HANDLER in inner.co_code[::2]
            note_hidden_callers(inner)


def is_traced() -> bool:
    """Whether a debugger, a profiler or a measure of coverage is watching. It then sees the original code."""
    if sys.gettrace() is not None or sys.getprofile() is not None:
        return True
    for tool in _TOOLS:
        if sys.monitoring.get_tool(tool) is not None:  # type: ignore[attr-defined,unused-ignore]
            return True
    return False


def refusal(forced: bool) -> str | None:
    """Why the engine may do no work now, if it may not. It gives no floating-point warning, so none must be seen."""
    if "numpy" in sys.modules and not _QUIET.issuperset(sys.modules["numpy"].geterr().values()):
        return "floating-point errors are trapped"
    if _are_warnings_seen(forced):
        return "warnings are raised or recorded"
    return "a tracer is set" if is_traced() else None


class _Watch:
    """The state of the process in which it was last found that nothing watches for floating-point warnings."""

    def __init__(self) -> None:
        self.errors: Any = None
        """NumPy's context variable, which has a new value whenever `errstate` or `seterr` changes anything."""
        self.filters: Any = None
        self.state: tuple[Any, ...] = ()


_watch = _Watch()


def is_unwatched() -> bool:
    """Whether compiled code may run. It gives no floating-point warnings, and calls no tracer or finalizer on time."""
    if has_hidden_callers or is_traced():
        return False
    if _watch.errors is None and "numpy" in sys.modules:
        _watch.errors = _errors_variable()
    errors = _watch.errors and _watch.errors.get()
    state, found = (errors, warnings.showwarning, _recorder()), _filters()
    if state != _watch.state or found != _watch.filters:
        if why_watched() is not None:
            return False
        _watch.state, _watch.filters = state, found[:]
    return True


def why_watched() -> str | None:
    """Why no loop may run compiled now, if none may."""
    return "the program has finalizers or weak references" if has_hidden_callers else refusal(False)


def _errors_variable() -> Any:
    """The context variable in which NumPy keeps its handling of floating-point errors."""
    import contextvars

    before = contextvars.copy_context()
    with sys.modules["numpy"].errstate():
        return next(variable for variable, x in contextvars.copy_context().items() if before.get(variable) is not x)


def _are_warnings_seen(forced: bool) -> bool:
    is_shown = False
    for action, message, category, module, line in _filters():
        if issubclass(RuntimeWarning, category):
            if action == "error":
                return True
            is_shown |= action != "ignore"
            if not (message or module or line):
                if not is_shown:
                    return False
                break
    if forced and not is_shown and "PYTEST_CURRENT_TEST" in os.environ:  # pytest records all tests' for its summary
        return False
    return _recorder().__name__ != "_showwarnmsg_impl" or _warnings.showwarning is not _warnings._showwarning_orig


def _filters() -> list[Any]:
    return _warnings._get_filters() if _HAS_CONTEXTS else _warnings.filters


def _recorder() -> Any:
    """What warnings are handed to."""
    log = _warnings._get_context().log if _HAS_CONTEXTS else None
    return _warnings._showwarnmsg_impl if log is None else log.append


@contextmanager
def filtered(action: str) -> Iterator[None]:
    """As `catch_warnings(action=action)`, which would make Python give the program's earlier warnings again."""
    found, first = _filters(), (action, None, Warning, None, 0)
    found.insert(0, first)
    try:
        yield
    finally:
        found[:] = [entry for entry in found if entry is not first]


def can_be_interrupted() -> bool:
    """Whether code that is not rewritten could run between any two statements: a thread, a handler or a finalizer."""
    if has_hidden_callers:
        return True
    for number in SIGNALS:
        handler = _signal.getsignal(number)
        if callable(handler) and handler is not _signal.default_int_handler:
            return True
    threading = sys.modules.get("threading")
    if threading is None or threading.active_count() == 1:
        return False
    return not all(thread is threading.current_thread() or _is_harmless(thread) for thread in threading.enumerate())


def _is_harmless(thread: Any) -> bool:
    origin = getattr(getattr(thread, "_target", None), "__module__", None) or type(thread).__module__
    return thread.name.startswith("garray-") or origin.startswith(_HARMLESS_THREADS)
