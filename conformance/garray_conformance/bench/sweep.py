"""NumPy's functions one at a time, at a thousand elements and at ten million, to find the cliffs.

A row is named as `1e7.median` is. The names of a call's parameters pick its inputs, and `scale` is not used.
"""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from garray_conformance.bench.workloads import Array, Arrays, Workload, normal, uniform

_SIZES = {"1e3": 10**3, "1e7": 10**7}
_TURNS = {10**3: 3, 10**7: 1}
_SAMPLE_SECONDS = 0.002


def _matrix(rng: np.random.Generator, n: int) -> Array:
    return uniform(rng, *(side * math.isqrt(n // 1000) for side in (25, 40)))


_INPUTS: dict[str, Callable[[np.random.Generator, int], Array]] = {
    "x": normal,
    "u": uniform,
    "m": _matrix,
    "d": lambda rng, n: rng.random(n),
    "i": lambda rng, n: rng.integers(0, 1000, n),
    "j": lambda rng, n: rng.integers(1, n, n),
    "mask": lambda rng, n: rng.random(n) < 0.5,
    "distinct": lambda rng, n: rng.permutation(n).astype(np.float32),
    "gappy": lambda rng, n: np.where(uniform(rng, n) < 0.1, np.nan, uniform(rng, n)),
    "table": lambda rng, n: uniform(rng, n // 10, 10),
    "points": lambda rng, n: normal(rng, n // 3, 3),
    "grid": lambda rng, n: np.linspace(0, 1, 1000) ** 2,
    "few": lambda rng, n: uniform(rng, 7),
    "taps": lambda rng, n: uniform(rng, 301),
    "two": lambda rng, n: np.full(1, 2.0),  # a parameter in float64, so that every library draws in it
}

_CALLS: dict[str, Callable[..., Any]] = {
    # Elementwise
    "add": lambda xp, x, u: x + u,
    "divide": lambda xp, x: x / 3,
    "power": lambda xp, x, u: (u + 1) ** x,
    "remainder": lambda xp, x: x % 0.75,
    "floor_divide": lambda xp, j: j // 7,
    "gcd": lambda xp, i, j: xp.gcd(i, j),
    "sqrt": lambda xp, u: xp.sqrt(u),
    "exp": lambda xp, x: xp.exp(x),
    "log1p": lambda xp, u: xp.log1p(u),
    "sin": lambda xp, x: xp.sin(x),
    "tanh": lambda xp, x: xp.tanh(x),
    "arctan2": lambda xp, x, u: xp.arctan2(x, u),
    "hypot": lambda xp, x, u: xp.hypot(x, u),
    "logaddexp": lambda xp, x, u: xp.logaddexp(x, u),
    "sinc": lambda xp, x: xp.sinc(x),
    "i0": lambda xp, x: xp.i0(x),
    "round": lambda xp, x: xp.round(x, 2),
    "clip": lambda xp, x: xp.clip(x, -1, 1),
    "where": lambda xp, mask, x, u: xp.where(mask, x, u),
    "select": lambda xp, x, u: xp.select([x < 0, u < 0.5], [u, x], 0),
    "nan_to_num": lambda xp, gappy: xp.nan_to_num(gappy),
    "isclose": lambda xp, x, u: xp.isclose(x, u),
    "astype": lambda xp, x: x.astype(xp.int32),
    "polyval": lambda xp, few, u: xp.polyval(few, u),
    # Reductions and scans
    "sum": lambda xp, u: xp.sum(u),
    "mean": lambda xp, m: xp.mean(m, axis=0),
    "std": lambda xp, x: xp.std(x),
    "var": lambda xp, m: xp.var(m, axis=1),
    "prod": lambda xp, table: xp.prod(table, axis=1),
    "max": lambda xp, x: xp.max(x),
    "ptp": lambda xp, x: xp.ptp(x),
    "argmin": lambda xp, x: xp.argmin(x),
    "argmax": lambda xp, m: xp.argmax(m, axis=0),
    "any": lambda xp, x: xp.any(x > 9),
    "count_nonzero": lambda xp, mask: xp.count_nonzero(mask),
    "average": lambda xp, x, u: xp.average(x + 1, weights=u),
    "nansum": lambda xp, gappy: xp.nansum(gappy),
    "nanmean": lambda xp, gappy: xp.nanmean(gappy),
    "nanstd": lambda xp, gappy: xp.nanstd(gappy),
    "nanmax": lambda xp, gappy: xp.nanmax(gappy),
    "nanargmax": lambda xp, gappy: xp.nanargmax(gappy),
    "allclose": lambda xp, x: xp.allclose(x, x),
    "array_equal": lambda xp, x: xp.array_equal(x, x),
    "cumsum": lambda xp, d: xp.cumsum(d),
    "cumprod": lambda xp, table: xp.cumprod(table, axis=1),
    "reduceat": lambda xp, d: xp.add.reduceat(d, xp.arange(0, len(d), 50)),
    # Calculus and signals
    "diff": lambda xp, x: xp.diff(x),
    "gradient": lambda xp, x: xp.gradient(x),
    "trapezoid": lambda xp, u: xp.trapezoid(u),
    "unwrap": lambda xp, d: xp.unwrap(6 * d),
    "interp": lambda xp, d, grid: xp.interp(d, grid, grid[::-1]),
    "convolve": lambda xp, x, taps: xp.convolve(x, taps),
    "convolve_short": lambda xp, x, few: xp.convolve(x, few, "same"),
    "correlate": lambda xp, x, taps: xp.correlate(x, taps),
    "rfft": lambda xp, x: xp.fft.rfft(x),
    "fft2": lambda xp, m: xp.fft.fft2(m),
    # Creation and rearrangement
    "arange": lambda xp, x: xp.arange(len(x)),
    "linspace": lambda xp, x: xp.linspace(0, 1, len(x), dtype=xp.float64),
    "full_like": lambda xp, x: xp.full_like(x, 3),
    "copy": lambda xp, x: x.copy(),
    "transpose": lambda xp, m: xp.ascontiguousarray(m.T),
    "flip": lambda xp, x: xp.flip(x).copy(),
    "concatenate": lambda xp, x, u: xp.concatenate([x, u]),
    "column_stack": lambda xp, x, u: xp.column_stack([x, u]),
    "tile": lambda xp, x: xp.tile(x[: len(x) // 10], 10),
    "repeat": lambda xp, x: xp.repeat(x[: len(x) // 10], 10),
    "roll": lambda xp, x: xp.roll(x, 5),
    "pad": lambda xp, m: xp.pad(m, 3, "reflect"),
    "triu": lambda xp, m: xp.triu(m),
    "meshgrid": lambda xp, m: xp.meshgrid(m[0], m[:, 0]),
    "delete": lambda xp, x: xp.delete(x, slice(0, None, 10)),
    "packbits": lambda xp, mask: xp.packbits(mask),
    # Indexing and searching
    "take": lambda xp, x, j: xp.take(x, j),
    "take_along_axis": lambda xp, m: xp.take_along_axis(m, (m * 10).astype(xp.int64), 1),
    "choose": lambda xp, i, table: xp.choose(i[: len(table)] % 10, table.T),
    "extract": lambda xp, mask, x: xp.extract(mask, x),
    "nonzero": lambda xp, mask: xp.nonzero(mask[:]),  # a new view, since garray remembers a mask's count
    "argwhere": lambda xp, m: xp.argwhere(m > 0.9),
    "unravel_index": lambda xp, j: xp.unravel_index(j, (len(j) // 100, 100)),
    "searchsorted": lambda xp, d, grid: xp.searchsorted(grid, d),
    "digitize": lambda xp, d, grid: xp.digitize(d, grid),
    # Sorting and sets
    "sort": lambda xp, x: xp.sort(x),
    "sort_rows": lambda xp, m: xp.sort(m, axis=1),
    "argsort": lambda xp, distinct: xp.argsort(distinct),
    "lexsort": lambda xp, i, j: xp.lexsort(xp.stack([j, i])),
    "unique": lambda xp, x: xp.unique(x),
    "unique_counts": lambda xp, i: xp.unique(i, return_counts=True),
    "unique_inverse": lambda xp, i: xp.unique(i, return_inverse=True),
    "isin": lambda xp, i, j: xp.isin(j, i[:100]),
    "intersect1d": lambda xp, x: xp.intersect1d(x, x[::2]),
    "union1d": lambda xp, x, u: xp.union1d(x, u),
    "setdiff1d": lambda xp, x: xp.setdiff1d(x, x[::2]),
    # Statistics
    "median": lambda xp, u: xp.median(u),
    "median_rows": lambda xp, m: xp.median(m, axis=1),
    "nanmedian": lambda xp, gappy: xp.nanmedian(gappy),
    "percentile": lambda xp, d: xp.percentile(d, 90),
    "quantile": lambda xp, d: xp.quantile(d, [0.25, 0.5, 0.75]),
    "bincount": lambda xp, i: xp.bincount(i),
    "bincount_weights": lambda xp, i, d: xp.bincount(i, d),
    "histogram": lambda xp, d: xp.histogram(d, 100),
    "histogram_edges": lambda xp, d, grid: xp.histogram(d, grid),
    "histogram_weights": lambda xp, d: xp.histogram(d, 100, (0, 1), weights=d),
    "histogram2d": lambda xp, d: xp.histogram2d(d, d[::-1], 50),
    "cov": lambda xp, d: xp.cov(d.reshape(10, -1)),
    "corrcoef": lambda xp, d: xp.corrcoef(d.reshape(10, -1)),
    # Linear algebra
    "dot": lambda xp, d: xp.dot(d, d),
    "matvec": lambda xp, m: m @ m[0],
    "outer": lambda xp, m: xp.outer(m[:, 0], m[0]),
    "kron": lambda xp, m: xp.kron(m[::5, ::5], m[:5, :5]),
    "cross": lambda xp, points: xp.cross(points, points[::-1]),
    "einsum": lambda xp, m: xp.einsum("ij,ij->i", m, m),
    "norm": lambda xp, d: xp.linalg.norm(d),
    "lstsq": lambda xp, d: xp.linalg.lstsq(d.reshape(-1, 10), d[: len(d) // 10], rcond=None)[0],
    "polyfit": lambda xp, d: xp.polyfit(d, xp.exp(d), 3),
}

_DRAWS: dict[str, Callable[..., Any]] = {
    "random.normal": lambda xp, two, x: xp.random.normal(two, 0.5, len(x)),
    "random.exponential": lambda xp, two, x: xp.random.exponential(two, len(x)),
    "random.randint": lambda xp, x: xp.random.randint(0, 1000, len(x), dtype=xp.int64),
    "random.gamma": lambda xp, two, x: xp.random.gamma(two, 1.0, len(x)),
    "random.beta": lambda xp, two, x: xp.random.beta(two, two, len(x)),
    "random.poisson": lambda xp, x: xp.random.poisson(50.0, len(x)),
    "random.binomial": lambda xp, x: xp.random.binomial(100, 0.3, len(x)),
    "random.choice": lambda xp, u: xp.random.choice(u, len(u)),
    "random.permutation": lambda xp, u: xp.random.permutation(u),
}

_PARTITIONS: dict[str, Callable[..., Any]] = {
    "partition": lambda xp, distinct: xp.partition(distinct, len(distinct) // 3),
    "argpartition": lambda xp, distinct: xp.argpartition(distinct, len(distinct) // 3),
}


def _moments(draws: Array) -> Array:
    return np.array([draws.mean(dtype=np.float64), draws.std(dtype=np.float64)])


def _sides(partitioned: Array) -> Array:
    """The order on each side is free."""
    k = len(partitioned) // 3
    return np.concatenate([np.sort(side) for side in np.split(partitioned, [k, k + 1])])


@functools.cache
def _maker(names: tuple[str, ...], n: int) -> Callable[[np.random.Generator, float], Arrays]:
    """Rows with the same inputs have the same maker, and so share files."""
    return lambda rng, scale: tuple(_INPUTS[name](rng, n) for name in names)


def _rows(calls: dict[str, Callable[..., Any]], n: int, **checking: Any) -> dict[str, Workload]:
    def row(call: Callable[..., Any]) -> Workload:
        def run(xp: Any, *arrays: Array) -> Arrays:
            results = call(xp, *arrays)
            return tuple(results) if isinstance(results, tuple | list) else (results,)

        names = tuple(inspect.signature(call).parameters)[1:]
        timing: dict[str, Any] = {"sample_seconds": _SAMPLE_SECONDS, "turns": _TURNS[n], "checked_apart": True}
        return Workload("sweep", _maker(names, n), run, **timing, **checking)

    return {name: row(call) for name, call in calls.items()}


SWEEP = {
    f"{label}.{name}": workload
    for label, n in _SIZES.items()
    for name, workload in (
        _rows(_CALLS, n)
        | _rows(_PARTITIONS, n, digest=_sides)
        | _rows(_DRAWS, n, digest=_moments, tolerance=8 / math.sqrt(n))
    ).items()
}
