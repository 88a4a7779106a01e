"""Calling NumPy on host copies of the garrays among a call's arguments."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.transfer import count_fallback, download, upload

_PYTHONS_OWN = frozenset((bool, int, float, complex, str))
CONTAINERS = list, tuple, dict
_DEEPEST = 66  # an array's 64 dimensions, inside a call's arguments


def replaced(value: Any, kind: Any, replace: Callable[[Any], Any], depth: int = 0) -> Any:
    """`value`, with each instance of `kind` replaced, in lists, tuples and dictionaries. The rest is not copied."""
    if isinstance(value, kind):
        return replace(value)
    if not isinstance(value, CONTAINERS):
        return value
    if depth > _DEEPEST:
        raise ValueError("the data is nested deeper than an array can be")
    items = value.values() if isinstance(value, dict) else value
    if _PYTHONS_OWN.issuperset(map(type, items)):
        return value
    found = [replaced(item, kind, replace, depth + 1) for item in items]
    if all(new is old for new, old in zip(found, items)):
        return value
    return dict(zip(value, found)) if isinstance(value, dict) else getattr(value, "_make", type(value))(found)


def downloaded(value: Any) -> Any:
    """`value`, with a NumPy array or scalar in the place of each garray."""
    return replaced(value, garray, _as_numpys)


def _as_numpys(x: garray) -> Any:
    return download(x)[()] if x._layout.is_scalar else download(x)


def call_numpy(
    name: str, function: Callable[..., Any], args: tuple[Any, ...], options: dict[str, Any], written: Iterable[Any] = ()
) -> Any:
    """NumPy's result. The garrays among `written` take what it writes, and stand for their copies in the result.

    The other copies are read-only, so that a write which would be lost raises. A trip that copies is counted.
    """
    targets = {id(x) for x in written if isinstance(x, garray)}
    copies: dict[int, tuple[garray, Any]] = {}

    def stand_in(x: garray) -> Any:
        if id(x) not in copies:
            host = _as_numpys(x)
            if isinstance(host, np.ndarray):
                host.flags.writeable = id(x) in targets and x.flags.writeable
            copies[id(x)] = x, host
        return copies[id(x)][1]

    args, options = replaced((args, options), garray, stand_in)
    result = function(*args, **options)
    for tape in {x._storage.tape for x, _ in copies.values() if x._number is None}:
        count_fallback(tape, name)
    for x, host in copies.values() if isinstance(result, np.ndarray) else ():
        if not (host.flags.writeable or result.flags.writeable) and np.may_share_memory(result, host):
            _hand_down(x, host, result)
    originals = {}
    for x, host in map(copies.__getitem__, targets):
        x[...] = upload(host, x._storage.tape)
        originals[id(host)] = x
    return replaced(result, np.ndarray, lambda host: originals.get(id(host), host)) if targets else result


def _hand_down(x: garray, host: Any, view: Any) -> None:
    """Once nothing can see `x`, no write to a view of its copy is lost. So `asmatrix(zeros(n))` can be written."""

    def allow_writes(references: list[weakref.ref[Any]]) -> None:
        for array in [reference() for reference in references]:
            if array is not None:
                array.flags.writeable = True

    if x.flags.writeable and not x._storage.is_lent() and all(s or n == 1 for s, n in zip(view.strides, view.shape)):
        weakref.finalize(x if x.base is None else x.base, allow_writes, [weakref.ref(host), weakref.ref(view)])
