"""Distances between points, as broadcasts and a reduction, which fuse with whatever reads them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import garray as ga
from garray.scipy._arguments import DOUBLE, array, number, result_dtype
from garray.scipy._core import pick
from garray.scipy._host import accept, or_scipy
from garray.scipy._stencils import cast

__all__ = ["cdist", "pdist", "squareform"]

Array = ga.garray


def _canberra(u: Array, v: Array) -> Array:
    scale = abs(u) + abs(v)
    return (abs(u - v) / ga.where(scale == 0, 1, scale)).sum(-1)


def _of_unit_vectors(u: Array, v: Array) -> Array:
    return ga.clip(1 - (u * v).sum(-1), 0, 2)


_METRICS: dict[str, Callable[[Array, Array], Array]] = {
    "euclidean": lambda u, v: ga.sqrt(ga.square(u - v).sum(-1)),
    "sqeuclidean": lambda u, v: ga.square(u - v).sum(-1),
    "cityblock": lambda u, v: abs(u - v).sum(-1),
    "chebyshev": lambda u, v: ga.fmax(abs(u - v), 0).max(-1),
    "hamming": lambda u, v: (u != v).astype(u.dtype).mean(-1),
    "braycurtis": lambda u, v: abs(u - v).sum(-1) / abs(u + v).sum(-1),
    "canberra": _canberra,
    "cosine": _of_unit_vectors,
    "correlation": _of_unit_vectors,
}


def _measure(metric: Any, options: dict[str, Any]) -> Callable[[Array, Array], Array]:
    if metric == "minkowski" and options.keys() <= {"p"}:
        p = number(options.get("p", 2))
        accept(p > 0, "that p")
        named = {1: "cityblock", 2: "euclidean", math.inf: "chebyshev"}.get(p)
        return _METRICS[named] if named else lambda u, v: (abs(u - v) ** p).sum(-1) ** (1 / p)
    accept(isinstance(metric, str) and metric in _METRICS and not options, "that metric or its options")
    return _METRICS[metric]


def _points(metric: Any, *given: Any) -> list[Array]:
    arrays = [array(x, "biuf") for x in given]
    accept(all(x.ndim == 2 and x.shape[1] == arrays[0].shape[1] > 0 for x in arrays), "arrays of those shapes")
    points = [cast(x, result_dtype(DOUBLE, *arrays)) for x in arrays]
    if metric == "correlation":
        points = [x - x.mean(1, keepdims=True) for x in points]
    if metric in ("cosine", "correlation"):
        points = [x / ga.sqrt(ga.square(x).sum(1, keepdims=True)) for x in points]
    return points


def _into(out: Any, result: Array) -> Array:
    if out is None:
        return result
    fits = isinstance(out, ga.garray) and out.shape == result.shape and out.dtype in (result.dtype, DOUBLE)
    accept(fits and out.flags.c_contiguous, "that out")
    out[...] = result
    return out


@or_scipy
def cdist(XA: Any, XB: Any, metric: Any = "euclidean", *, out: Any = None, **kwargs: Any) -> Array:
    """The distance from each row of `XA` to each row of `XB`."""
    measure, (a, b) = _measure(metric, kwargs), _points(metric, XA, XB)
    return _into(out, measure(a[:, None], b))


@or_scipy
def pdist(X: Any, metric: Any = "euclidean", *, out: Any = None, **kwargs: Any) -> Array:
    """The distance between each pair of rows."""
    measure, (x,) = _measure(metric, kwargs), _points(metric, X)
    first, second = ga.triu_indices(len(x), 1)
    return _into(out, measure(pick(x, first), pick(x, second)))


@or_scipy
def squareform(X: Any, force: str = "no", checks: bool = True) -> Array:
    """The matrix of distances from the vector of pairs, or the reverse."""
    x = array(X)
    accept(force.lower() not in ("tomatrix", "tovector") or x.ndim == 1 + (force.lower() == "tovector"), "that force")
    if x.ndim == 2 and x.shape[0] == x.shape[1]:
        accept(not checks or ((x == x.T).all() & ~x.diagonal().any()), "a matrix that is not of distances")
        return pick(x, *ga.triu_indices(len(x), 1))
    n = math.isqrt(2 * x.size) + 1
    accept(x.ndim == 1 and n * (n - 1) == 2 * x.size, "an array of that shape")
    if not x.size:
        return ga.zeros((1, 1), x.dtype)
    rows, columns = ga.indices((n, n), np.int64, sparse=True)
    low, high = ga.minimum(rows, columns), ga.maximum(rows, columns)
    return pick(x, ga.where(low == high, x.size, (low * (2 * n - 3 - low) >> 1) + high - 1))
