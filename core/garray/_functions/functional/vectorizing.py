"""Python functions of one element, applied to arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.dtypes import narrowed
from garray._array.transfer import through_host
from garray._functions.creation.arrays import empty

__all__ = ["vectorize"]


def vectorize(
    pyfunc: Callable[..., Any] | None = None,
    otypes: Any = None,
    doc: str | None = None,
    excluded: Iterable[int | str] | None = None,
    cache: bool = False,
    signature: str | None = None,
) -> Callable[..., Any]:
    """`numpy.vectorize`. Python runs only on the host, so each call is a trip through it."""
    if pyfunc is None:
        return lambda function: vectorize(function, otypes, doc, excluded, cache, signature)
    on_host = np.vectorize(pyfunc, otypes, doc, excluded, cache, signature)

    @functools.wraps(pyfunc)
    def vectorized(*args: Any, **keywords: Any) -> Any:
        given = [*args, *keywords.values()]
        beside = [x.dtype for x in given if isinstance(x, garray | np.ndarray)]

        def run(_: Any, *hosts: Any) -> Any:
            copies = iter(hosts)
            values = [next(copies) if isinstance(x, garray) else x for x in given]
            found = on_host(*values[: len(args)], **dict(zip(keywords, values[len(args) :])))
            return tuple(map(kept, found)) if isinstance(found, tuple) else kept(found)

        def kept(part: Any) -> Any:
            return part if otypes is not None else part.astype(narrowed(part.dtype, beside))

        arrays = [x for x in given if isinstance(x, garray)]
        marker = empty(0, device=arrays[0].device if arrays else None)  # says where the results go
        return through_host("a vectorized function", run, marker, *arrays)

    vectorized.__doc__ = doc or pyfunc.__doc__
    return vectorized
