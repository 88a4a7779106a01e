"""Operators, subscripts and unpacking, once a hook has their operands. This is the hot path, and is compiled."""

from __future__ import annotations

import gc
from typing import Any

from garray_run._callees import (
    ASSIGN,
    GATHER,
    OPERATORS,
    SCATTER,
    SELECT,
)
from garray_run._dispatch import Thread, attempt, interrupt, reveal, unsteady
from garray_run._ledger import LARGE, ledger
from garray_run._measures import ELEMENT, GATHERED, MASKED, OTHER, VIEW, form_of
from garray_run._native import size_of
from garray_run._values import (
    CONTAINERS,
    FOREIGN,
    kinds,
    largest,
    walked_by,
)

_SMALL = int(LARGE**0.5)
_OF_SEQUENCES = frozenset(("add", "iadd", "mul", "imul"))


def before_unpacking(thread: Thread, pattern: Any, value: Any) -> None:
    kind, is_nested = type(value), pattern.count(None) < len(pattern)
    if kind is tuple or kind is list:
        if is_nested and len(value) != len(pattern):
            interrupt(thread)
        for place in range(len(pattern) if is_nested else 0):
            if thread.engine is not None and pattern[place] is not None:
                before_unpacking(thread, pattern[place], value[place])
    elif kind is kinds.array and largest(value) != FOREIGN:
        if is_nested or value.ndim < 2:
            reveal(thread, value, False)
    elif kind is map and not is_nested:
        _before_mapping(thread, value)
    elif is_nested or kind not in CONTAINERS:
        interrupt(thread)


def _before_mapping(thread: Thread, mapping: Any) -> None:
    """As in `np.meshgrid(*map(range, shape))`."""
    parts, vectors = gc.get_referents(mapping), list[Any]()
    is_conversion = len(parts) == 2 and type(parts[1]) is type and parts[1] in (range, int, float)
    sources = gc.get_referents(parts[0][0]) if is_conversion and walked_by(parts[0][0], vectors) >= 0 else None
    if sources is None or largest(sources) == FOREIGN:
        interrupt(thread)
    else:
        reveal(thread, sources, False)


def _is_small(a: Any) -> bool:
    """So small that not even a product of two is large."""
    return size_of(a) < _SMALL if type(a) is kinds.array else type(a) in kinds.scalars


def operated(thread: Thread, name: str, args: tuple[Any, ...], kept: bool) -> Any:
    """An `Answer`, or None if Python may go ahead. So too for `indexed` and `assigned`."""
    a, b = args[0], args[-1]
    if type(a) is list and thread.steady is not None and name.startswith("i"):
        unsteady(thread, "it changes a list")
    if type(a) is kinds.array or type(b) is kinds.array:
        if thread.engine is None and not ledger.forced and _is_small(a) and _is_small(b):
            return None
        if type(a) in kinds.numbers or type(a) is kinds.array:  # `"%s" % b` and `items += b` are not NumPy's
            callee = OPERATORS[name]
            if callee.writes and type(a) is not kinds.array:
                callee = OPERATORS[name[1:]]
            return attempt(thread, callee, args, None, kept)
    elif (
        thread.engine is None
        or not largest(args)
        or ((type(a) is list or type(a) is tuple) and (type(b) is type(a) or type(b) is int) and name in _OF_SEQUENCES)
    ):
        return None
    interrupt(thread)
    return None


def is_plain_item(container: Any, key: Any) -> bool:
    """Whether getting or setting it runs no code but the interpreter's."""
    kind = type(container)
    if kind is dict:  # a module's variables are not just items
        return not largest(key) and "__name__" not in container
    return (kind is list or kind is tuple or kind in kinds.scalars) and not largest(key)


def indexed(thread: Thread, array: Any, key: Any, kept: bool) -> Any:
    if thread.engine is None and not ledger.forced and type(key) is int:
        return None
    form = form_of(array, key)
    if form == OTHER:
        interrupt(thread)
    elif form != VIEW and (form != ELEMENT or thread.engine is not None):
        return attempt(thread, GATHER if form == GATHERED else SELECT, (array, key), None, kept)
    return None


def assigned(thread: Thread, array: Any, key: Any, value: Any) -> Any:
    if thread.engine is None and not ledger.forced and size_of(array) < LARGE:
        return None
    form = form_of(array, key)
    if form == OTHER:
        interrupt(thread)
        return None
    if form == ELEMENT and thread.engine is None:
        return None
    is_blend = form == MASKED and type(key) is kinds.array and type(value) in kinds.numbers
    return attempt(thread, ASSIGN if form == VIEW or is_blend else SCATTER, (array, key, value), None, True)
