"""Calls of what is not the user's, once a hook has their arguments. This is the hot path, and is compiled."""

from __future__ import annotations

import io
import sys
from types import BuiltinFunctionType, FunctionType
from typing import Any

from garray_run._callees import (
    ARRAY_METHODS,
    CONTAINER_METHODS,
    DRAWS,
    KEEPS,
    LOOKS,
    OF_SCALARS,
    PRINTS,
    READS,
    TIMES,
    VIEWS,
    Callee,
)
from garray_run._dispatch import Thread, attempt, interrupt, reveal, unsteady
from garray_run._values import (
    ITERABLES,
    is_shallow,
    kinds,
    largest,
)


def is_global(function: Any) -> bool:
    """Whether it is a kind of callee that `callee_of` knows, and one that lives as long as its module."""
    kind = type(function)
    if kind in kinds.library_functions:
        return True
    if kind is FunctionType:
        return str(function.__globals__.get("__name__")).startswith(("numpy.", "scipy."))
    if kind is BuiltinFunctionType:
        return function.__self__ is None or type(function.__self__) is type(sys)
    if kind.__module__ == "uarray":  # `scipy.fft`'s
        return True
    return kind is type and function.__module__ in ("builtins", "numpy")


def method_of(owner: Any, function: Any) -> Callee | None:
    kind = type(owner)
    if kind is kinds.array:
        return ARRAY_METHODS.get(function.__name__) if type(function) is BuiltinFunctionType else None
    if kind is list or kind is dict:
        return CONTAINER_METHODS[kind].get(function.__name__) if type(function) is BuiltinFunctionType else None
    if kind in kinds.scalars:
        return OF_SCALARS if owner is not None and type(function) is BuiltinFunctionType else None
    if kinds.is_generator(kind):
        return DRAWS.get(function.__name__)
    return None


def called(thread: Thread, callee: Callee, args: tuple[Any, ...], options: dict[str, Any], kept: bool) -> Any:
    """An `Answer`, or None if the callee may go ahead."""
    kind = callee.kind
    if thread.steady is None or (callee.is_pure and (kind != LOOKS or _have_no_state(args))):
        pass
    elif kind == PRINTS or callee.name == "list.append":
        thread.steady.note_report()
    else:
        unsteady(thread, f"it calls {callee.name}")
    if kind == READS:
        return attempt(thread, callee, args, options, kept)
    if thread.engine is None:
        return None
    if (
        kind == VIEWS
        and args
        and type(args[0]) is kinds.array
        and not (largest(args[1:]) or largest([*options.values()]))
    ):
        is_view = "order" not in options and "copy" not in options and "dtype" not in options
        if not (is_view and (args[0].flags.c_contiguous or not callee.name.endswith(("ravel", "reshape")))):
            reveal(thread, args[0], False)
        is_harmless = not args[0].dtype.hasobject
    elif kind == TIMES:
        is_harmless = thread.engine.finish()
    elif kind == KEEPS:
        is_harmless = callee.function is not isinstance or _is_plain_class(args[-1])
    elif kind == LOOKS:
        is_harmless = not options and _are_only_looked_at(callee, args)
    else:
        is_harmless = not (largest(args) or largest([*options.values()])) and (kind != PRINTS or prints_plainly())
    if thread.is_careful or not is_harmless:
        interrupt(thread)
    return None


def _have_no_state(args: tuple[Any, ...]) -> bool:
    """Whether none is an iterator, or a module's variables."""
    return all(is_shallow(x) and not (type(x) is dict and "__name__" in x) for x in args)


def _are_only_looked_at(callee: Callee, args: tuple[Any, ...]) -> bool:
    if callee.name == "builtins.zip":
        return all(map(_is_walked_plainly, args))
    if callee.name == "builtins.map":
        return len(args) == 2 and is_shallow(args[1])
    if callee.name == "list.extend":
        return type(args[-1]) is list or type(args[-1]) is tuple
    return bool(args) and _is_walked_plainly(args[0]) and not largest(args[1:2])


def _is_walked_plainly(value: Any) -> bool:
    return is_shallow(value) or type(value) in ITERABLES


def _is_plain_class(kinds_asked: Any) -> bool:
    """Whether `isinstance` runs no code of the program's for it."""
    if type(kinds_asked) is tuple:
        return all(map(_is_plain_class, kinds_asked))
    return type(kinds_asked) is type or getattr(kinds_asked, "__module__", None) in ("numbers", "collections.abc")


def prints_plainly() -> bool:
    kind = type(sys.stdout)
    return kind is io.TextIOWrapper or kind is io.StringIO or kind.__module__ == "ipykernel.iostream"
