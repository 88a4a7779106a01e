"""Draws that NumPy makes on the host, so that they are its very numbers, and that are then uploaded."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from garray._array.array import garray
from garray._array.coercion import TYPED, asnumpy, tape_among
from garray._array.dtypes import narrowed
from garray._array.known import unwrapped
from garray._array.transfer import count_fallback, upload
from garray.backend import DTYPES

T = TypeVar("T", bound=type)

DRAWS = frozenset(
    name for name in (*dir(np.random.Generator), *dir(np.random.RandomState)) if not name.startswith("_")
) - {"bit_generator", "spawn", "seed", "get_state", "set_state", "bytes"}
"""The methods of NumPy's generators that take or give arrays."""


def unless_numpys(cls: T) -> T:
    """Make each public method of a generator give way to its `_numpys`, if it was made from a bit generator."""

    @functools.cache  # an alias stays an alias
    def giving_way(ours: Callable[..., Any]) -> Callable[..., Any]:
        name = ours.__name__

        @functools.wraps(ours)
        def method(generator: Any, /, *args: Any, **kwargs: Any) -> Any:
            if generator._numpys is None:
                return ours(generator, *args, **kwargs)
            numpys = getattr(generator._numpys, name)
            return drawn_on_host(numpys, args, kwargs) if name in DRAWS else numpys(*args, **kwargs)

        return method

    for name, ours in list(vars(cls).items()):
        if callable(ours) and not name.startswith("_") and name != "spawn":
            setattr(cls, name, giving_way(ours))
    return cls


def drawn_on_host(method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Call a method of a NumPy generator. An array comes back as a garray, and a single number as it is."""
    given = (*args, *kwargs.values())
    copies = {id(x): _on_host(x) for x in given if isinstance(x, garray)}
    if copies:
        if any(copy.ndim for copy in copies.values()):
            count_fallback(tape_among(given), f"random.{method.__name__}")
        args = tuple([copies.get(id(x), x) for x in args])
        kwargs = {name: copies.get(id(x), x) for name, x in kwargs.items()}
    result = method(*args, **kwargs)
    if method.__name__ == "shuffle":
        target = given[0] if args else next(x for name, x in zip(kwargs, given) if name == "x")
        if isinstance(target, garray):
            target[...] = copies[id(target)]
    if type(result) is not np.ndarray or result.dtype not in DTYPES:
        return result
    for x in given:
        if result is copies.get(id(x), x):  # it was `out`
            if x is not result:
                x[...] = result
            return x
    return upload(result.astype(narrowed(result.dtype, _dtypes_among(given)), copy=False), tape_among(given))


def _on_host(x: garray) -> Any:
    return asnumpy(x)[()] if x._layout.is_scalar else asnumpy(x)


def _dtypes_among(arguments: tuple[Any, ...]) -> list[np.dtype[Any]]:
    """Those of the arrays, and that of `dtype=`: either can ask for double precision."""
    arrays = [x.dtype for x in map(unwrapped, arguments) if isinstance(x, TYPED)]
    return arrays + [np.dtype(x) for x in arguments if isinstance(x, type | np.dtype) or _names_double(x)]


def _names_double(x: Any) -> bool:
    return isinstance(x, str) and x in ("d", "f8", "float", "float64", "double")
