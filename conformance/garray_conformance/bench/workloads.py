"""The reference workloads: ordinary NumPy programs, written once against a namespace `xp`.

`WORKLOADS[name].inputs(rng, scale)` returns NumPy arrays; `.run(xp, *arrays)` returns a tuple of
arrays. `scale=1` fills an H100; `scale=1/16` suits a CPU. Nothing here knows about garray.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = Any
Arrays = tuple[Any, ...]


@dataclass(frozen=True)
class Workload:
    group: str  # "fused": long chains; "small": bound by per-call cost; "single": one operation
    inputs: Callable[[np.random.Generator, float], Arrays]
    run: Callable[..., Arrays]
    mutates: bool = False  # writes into arrays, which jax.numpy cannot do
    widen: bool = False  # NumPy's float32 sums along this path drift, so the check computes in float64
    tolerance: float | None = None  # for a program in which one rounding can tip a comparison
    reads: bool = False  # each timed call ends by copying its results to the host
    turns: int = 1  # several if its time follows the host's speed, which on a shared host can halve in a second
    operations: int = 1  # the time of a call is divided by this
    sample_seconds: float = 0.02  # how long each of the timed samples lasts
    checked_apart: bool = False  # one of many, which are checked side by side before any is timed
    digest: Callable[[Array], Array] | None = None  # where many results are right: what they have in common
    forward: Callable[..., Arrays] | None = None  # for a value with its gradient: the value alone


def normal(rng: np.random.Generator, *shape: float) -> Array:
    return rng.standard_normal([int(n) for n in shape], dtype=np.float32)


def uniform(rng: np.random.Generator, *shape: float) -> Array:
    return rng.random([int(n) for n in shape], dtype=np.float32)


def national_grid(xp: Any, lat: Array, lon: Array) -> Arrays:
    """OSGB36 degrees to National Grid metres (Ordnance Survey's transverse Mercator series)."""
    a, b, f0 = 6377563.396, 6356256.909, 0.9996012717
    lat0, lon0 = math.radians(49), math.radians(-2)
    e2, n = 1 - b * b / (a * a), (a - b) / (a + b)
    phi, lam = lat * (math.pi / 180), lon * (math.pi / 180) - lon0
    sin, cos, tan = xp.sin(phi), xp.cos(phi), xp.tan(phi)
    w = 1 - e2 * sin**2
    nu = a * f0 / xp.sqrt(w)
    rho = nu * (1 - e2) / w
    eta2 = nu / rho - 1
    minus, plus = phi - lat0, phi + lat0
    arc = (b * f0) * (
        (1 + n + 5 / 4 * n**2 + 5 / 4 * n**3) * minus
        - (3 * n + 3 * n**2 + 21 / 8 * n**3) * xp.sin(minus) * xp.cos(plus)
        + 15 / 8 * (n**2 + n**3) * xp.sin(2 * minus) * xp.cos(2 * plus)
        - 35 / 24 * n**3 * xp.sin(3 * minus) * xp.cos(3 * plus)
    )
    north = (
        arc
        - 100000
        + nu / 2 * sin * cos * lam**2
        + nu / 24 * sin * cos**3 * (5 - tan**2 + 9 * eta2) * lam**4
        + nu / 720 * sin * cos**5 * (61 - 58 * tan**2 + tan**4) * lam**6
    )
    east = (
        400000
        + nu * cos * lam
        + nu / 6 * cos**3 * (nu / rho - tan**2) * lam**3
        + nu / 120 * cos**5 * (5 - 18 * tan**2 + tan**4 + 14 * eta2 - 58 * tan**2 * eta2) * lam**5
    )
    return north, east


def black_scholes(xp: Any, spot: Array, strike: Array, years: Array) -> Arrays:
    rate, vol = 0.02, 0.30

    def cdf(d: Array) -> Array:  # Abramowitz and Stegun 26.2.17
        k = 1 / (1 + 0.2316419 * xp.abs(d))
        poly = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
        tail = 0.3989422804 * xp.exp(-0.5 * d * d) * poly
        return xp.where(d > 0, 1 - tail, tail)

    spread = vol * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (rate + 0.5 * vol * vol) * years) / spread
    n1, n2, discounted = cdf(d1), cdf(d1 - spread), strike * xp.exp(-rate * years)
    return spot * n1 - discounted * n2, discounted * (1 - n2) - spot * (1 - n1)


def softmax(xp: Any, x: Array) -> Arrays:
    e = xp.exp(x - xp.max(x, axis=1, keepdims=True))
    return (e / xp.sum(e, axis=1, keepdims=True),)


def layer_norm(xp: Any, x: Array, gain: Array, bias: Array) -> Arrays:
    centred = x - xp.mean(x, axis=1, keepdims=True)
    variance = xp.mean(centred * centred, axis=1, keepdims=True)
    return (centred / xp.sqrt(variance + 1e-5) * gain + bias,)


def nearest_centre(xp: Any, points: Array, centres: Array) -> Arrays:
    distance = xp.sum((points[:, None, :] - centres[None, :, :]) ** 2, axis=2)
    return (xp.argmin(distance, axis=1),)


def n_body(xp: Any, position: Array, mass: Array) -> Arrays:
    dx, dy, dz = (position[:, k][None, :] - position[:, k][:, None] for k in range(3))
    r2 = dx * dx + dy * dy + dz * dz + 0.01
    pull = mass[None, :] / (r2 * xp.sqrt(r2))
    return tuple(xp.sum(d * pull, axis=1) for d in (dx, dy, dz))


def heat(xp: Any, plate: Array) -> Arrays:
    u = plate.copy()
    for _ in range(10):
        u[1:-1, 1:-1] += 0.2 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1])
    return (u,)


def adam(xp: Any, weight: Array, gradient: Array, m: Array, v: Array) -> Arrays:
    m *= 0.9
    m += 0.1 * gradient
    v *= 0.999
    v += 0.001 * gradient * gradient
    weight -= 1e-3 * (m / 0.1) / (xp.sqrt(v / 0.001) + 1e-8)
    return weight, m, v


def self_organising_map(xp: Any, nodes: Array, samples: Array, rows: Array, cols: Array) -> Arrays:
    """The scalars change at every step, and the winner's index stays in an array."""
    side, steps = nodes.shape[0], samples.shape[0]
    for t in range(steps):
        decay = math.exp(-4 * t / steps)
        pull = samples[t] - nodes
        winner = xp.argmin(xp.sum(pull * pull, axis=2))
        dr, dc = rows - (winner // side).astype(rows.dtype), cols - (winner % side).astype(cols.dtype)
        closeness = xp.exp((dr * dr + dc * dc) * (-0.5 / (side / 2 * decay) ** 2))
        nodes = nodes + 0.4 * decay * closeness[:, :, None] * pull
    return (nodes,)


def boltzmann_machine(xp: Any, batches: Array, noise: Array, w: Array, hid: Array, vis: Array) -> Arrays:
    """Contrastive divergence with momentum, one step a batch."""
    velocity = xp.zeros_like(w)
    for step in range(batches.shape[0]):
        v1 = batches[step]
        h1 = 1 / (1 + xp.exp(-(v1 @ w + hid)))
        v2 = 1 / (1 + xp.exp(-((noise[step] < h1).astype(w.dtype) @ w.T + vis)))
        h2 = 1 / (1 + xp.exp(-(v2 @ w + hid)))
        velocity = 0.9 * velocity + (v1.T @ h1 - v2.T @ h2) / v1.shape[0]
        w = w + 0.01 * velocity
        hid = hid + 0.01 * xp.mean(h1 - h2, axis=0)
        vis = vis + 0.01 * xp.mean(v1 - v2, axis=0)
    return w, hid, vis


def scatter_add(xp: Any, table: Array, words: Array, rows: Array) -> Arrays:
    out = xp.zeros_like(table)
    xp.add.at(out, words, rows)
    return (out,)


def square(rng: np.random.Generator, scale: float) -> Arrays:
    return (normal(rng, 8192 * scale**0.5, 8192 * scale**0.5),)


def _embedding(rng: np.random.Generator, scale: float) -> Arrays:
    words = rng.integers(0, 50_000, (int(512 * scale), 512))
    return normal(rng, 50_000, 256), words, normal(rng, *words.shape, 256)


def _map_inputs(rng: np.random.Generator, scale: float) -> Arrays:
    axis = np.arange(64, dtype=np.float32)
    return uniform(rng, 64, 64, 3), uniform(rng, 200, 3), axis[:, None].copy(), axis[None, :].copy()


WORKLOADS: dict[str, Workload] = {
    "national_grid": Workload(
        "fused", lambda r, s: (r.normal(54, 1, int(1e7 * s)), r.normal(-1.5, 0.25, int(1e7 * s))), national_grid
    ),
    "black_scholes": Workload(
        "fused",
        lambda r, s: (5 + 25 * uniform(r, 2**26 * s), 1 + 99 * uniform(r, 2**26 * s), 0.25 + 9 * uniform(r, 2**26 * s)),
        black_scholes,
    ),
    "softmax": Workload("fused", lambda r, s: (normal(r, 16384 * s, 4096),), softmax),
    "layer_norm": Workload(
        "fused", lambda r, s: (normal(r, 16384 * s, 4096), normal(r, 4096), normal(r, 4096)), layer_norm
    ),
    "nearest_centre": Workload(
        "fused", lambda r, s: (normal(r, 2**18 * s, 16), normal(r, 128, 16)), nearest_centre, tolerance=1e-4
    ),
    "n_body": Workload("fused", lambda r, s: (normal(r, 16384 * s**0.5, 3), uniform(r, 16384 * s**0.5)), n_body),
    "heat": Workload("fused", square, heat, mutates=True),
    "adam": Workload(
        "fused", lambda r, s: (*(normal(r, 2**26 * s) for _ in range(3)), uniform(r, 2**26 * s)), adam, mutates=True
    ),
    "self_organising_map": Workload("small", _map_inputs, self_organising_map, turns=9),
    "boltzmann_machine": Workload(
        "small",
        lambda r, s: (
            (uniform(r, 20, 128, 784) < 0.2).astype(np.float32),
            uniform(r, 20, 128, 512),
            0.01 * normal(r, 784, 512),
            np.zeros(512, np.float32),
            np.zeros(784, np.float32),
        ),
        boltzmann_machine,
        tolerance=1e-2,
        turns=9,
    ),
    "add": Workload("single", lambda r, s: square(r, s) + square(r, s), lambda xp, a, b: (a + b,)),
    "sum_all": Workload("single", square, lambda xp, a: (xp.sum(a),), widen=True),
    "sum_rows": Workload("single", square, lambda xp, a: (xp.sum(a, axis=1),)),
    "sum_columns": Workload("single", square, lambda xp, a: (xp.sum(a, axis=0),), widen=True),
    "argmax_all": Workload("single", square, lambda xp, a: (xp.argmax(a),)),
    "add_transposed": Workload("single", square, lambda xp, a: (a + a.T,)),
    "cumsum": Workload("single", lambda r, s: (uniform(r, 2**26 * s),), lambda xp, a: (xp.cumsum(a),), widen=True),
    "sort": Workload("single", lambda r, s: (normal(r, 2**24 * s),), lambda xp, a: (xp.sort(a),)),
    "gather": Workload("single", lambda r, s: _embedding(r, s)[:2], lambda xp, table, words: (table[words],)),
    "scatter_add": Workload("single", _embedding, scatter_add, mutates=True),
    "matmul": Workload(
        "single",
        lambda r, s: tuple(uniform(r, 5000 * s**0.5, 5000 * s**0.5) for _ in range(2)),
        lambda xp, a, b: (a @ b,),
    ),
}
