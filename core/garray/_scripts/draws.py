"""`numpy.random` for a script: NumPy's own generators, which libraries share, giving the script garrays."""

from __future__ import annotations

import functools
import inspect
import math
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np

import garray as ga
from garray._functions.rule.host import downloaded
from garray._scripts.ownership import is_users
from garray.random._hosted import DRAWS, drawn_on_host

fast = False
"""Whether large arrays are drawn on the device, from a stream that the script's generator seeds."""

_LARGE = 4096  # a smaller draw takes the host less time than seeding a stream


def replacement(name: str, real: Any) -> Any:
    """What a script gets for one of `numpy.random`'s names."""
    if name in DRAWS or name in ("ranf", "sample"):
        shared, name = np.random.mtrand._rand, name if name in DRAWS else "random_sample"
        return lambda *args, **kwargs: _draw(np.random.RandomState, shared, name, args, kwargs, sys._getframe(1))
    if name == "default_rng":
        return lambda seed=None: _default_rng(seed)
    return {"Generator": Generator, "RandomState": RandomState}.get(name, real)


def _default_rng(seed: Any) -> Any:
    if isinstance(seed, np.random.Generator):
        return seed
    return Generator(np.random.default_rng(downloaded(seed)).bit_generator)


def _draw(kind: type, generator: Any, name: str, args: Any, kwargs: Any, caller: FrameType) -> Any:
    method = getattr(kind, name).__get__(generator)
    # The caller may be a library that was handed the generator, or NumPy in the course of another draw.
    if not is_users(caller) and ga.garray not in map(type, (*args, *kwargs.values())):
        return method(*args, **kwargs)
    if fast and _count(kind.__name__, name, args, kwargs) >= _LARGE:
        seed = int.from_bytes(kind.bytes(generator, 16), "little")  # type: ignore[attr-defined]
        return getattr(getattr(ga.random, kind.__name__)(seed), name)(*args, **kwargs)
    return drawn_on_host(method, args, kwargs)


def _count(kind: str, name: str, args: Any, kwargs: Any) -> int:
    """How many numbers a call draws, as far as its size or its arrays tell."""
    if (parameters := _parameters(kind, name)) is None:
        return 0
    given = dict(zip(parameters, args), **kwargs)
    size = args if name in ("rand", "randn") else given.get("size")
    if size is None and name == "permutation" and isinstance(given.get("x"), int):
        return given["x"]
    if size is None:
        return max(
            (x.size for key, x in given.items() if isinstance(x, ga.garray) and key not in ("a", "p")), default=1
        )
    return math.prod(map(int, size)) if np.iterable(size) else int(size)


@functools.cache
def _parameters(kind: str, name: str) -> list[str] | None:
    method = getattr(getattr(ga.random, kind), name, None)
    return method and list(inspect.signature(method).parameters)[1:]


class _AsNumpys(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        """A generator that a library made is an instance too."""
        return type.__instancecheck__(cls.__bases__[0] if cls in (Generator, RandomState) else cls, instance)


def _for_scripts(kind: type) -> type:
    """A subclass, so that SciPy, pandas and scikit-learn take it as a `random_state`."""

    numpys: Any = kind.__reduce__

    def overriding(name: str) -> Callable[..., Any]:
        @functools.wraps(getattr(kind, name))
        def method(generator: Any, *args: Any, **kwargs: Any) -> Any:
            return _draw(kind, generator, name, args, kwargs, sys._getframe(1))

        return method

    def reduce(generator: Any) -> tuple[Any, ...]:
        """A pickle opens without garray, unless the stream depends on it."""
        make, *rest = numpys(generator)
        return (type(generator) if fast else make, *rest)

    methods = {name: overriding(name) for name in DRAWS if hasattr(kind, name)}
    return _AsNumpys(kind.__name__, (kind,), {**methods, "__reduce__": reduce, "__module__": __name__})


Generator, RandomState = map(_for_scripts, (np.random.Generator, np.random.RandomState))
