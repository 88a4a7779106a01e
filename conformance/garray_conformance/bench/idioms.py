"""Loops as people really write them, at the sizes that they really run. The form is that of `workloads.py`.

Each stands for a kind of program. None is a long chain on one large array, and `scale` is not used.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from garray_conformance.bench.workloads import Array, Arrays, Workload


def substitution(xp: Any, lower: Array, b: Array) -> Arrays:
    """Every step has slices of a new length, and writes one element."""
    x = xp.zeros_like(b)
    for i in range(len(b)):
        x[i] = (b[i] - lower[i, :i] @ x[:i]) / lower[i, i]
    return (x,)


def elimination(xp: Any, matrix: Array) -> Arrays:
    """A shrinking block is updated in place."""
    a = matrix.copy()
    for k in range(len(a) - 1):
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= xp.outer(a[k + 1 :, k], a[k, k + 1 :])
    return (a,)


def decoding(xp: Any, weights: Array, x: Array) -> Arrays:
    """Attention over a history that grows by one row a step."""
    keys = values = x[None]
    for _ in range(300):
        q, k, v = weights @ x
        keys, values = xp.concatenate([keys, k[None]]), xp.concatenate([values, v[None]])
        scores = keys @ q / xp.sqrt(len(q))
        p = xp.exp(scores - scores.max())
        x = xp.tanh(x + p / p.sum() @ values)
    return (x,)


def masked_updates(xp: Any, z: Array, c: Array) -> Arrays:
    """One mask selects on both sides of each assignment."""
    z, steps = z.copy(), xp.zeros(z.shape, dtype=xp.int32)
    for _ in range(30):
        live = z < 50
        z[live] = z[live] * 1.2 + c[live]
        steps[live] += 1
    return z, steps


def survivors(xp: Any, energy: Array, loss: Array) -> Arrays:
    """The arrays' lengths depend on the data, and are new at every step."""
    absorbed = xp.zeros(200, dtype=energy.dtype)
    for step in range(200):
        given = loss * xp.sqrt(energy)
        absorbed[step] = given.sum()
        energy = energy - given
        alive = energy > 0.05
        energy, loss = energy[alive], loss[alive]
    return (absorbed,)


def streaming(xp: Any, cells: Array) -> Arrays:
    """Small constant arrays steer the loop."""
    f = cells.copy()
    dx, dy = xp.array([0, 1, 0, -1, 0]), xp.array([0, 0, 1, 0, -1])
    share = xp.array([2, 1, 1, 1, 1], dtype=f.dtype) / 6
    for _ in range(20):
        for i, x, y in zip(xp.arange(5), dx, dy):
            f[:, :, i] = xp.roll(xp.roll(f[:, :, i], int(x), axis=1), int(y), axis=0)
        density = f.sum(axis=2)
        for i, w in enumerate(share):
            f[:, :, i] += (w * density - f[:, :, i]) / 0.8
    return (f,)


def neighbours(xp: Any, x: Array, y: Array) -> Arrays:
    """One costly pairwise result feeds several reductions and a product."""
    for _ in range(4):
        distance = xp.hypot(x[:, None] - x, y[:, None] - y)
        near, close = distance < 0.2, distance < 0.05
        count = near.sum(axis=1)
        push = (close * xp.exp(-distance)).sum(axis=0)
        x = x + 0.01 * (near.astype(x.dtype) @ x / count - x) + 1e-5 * push
        y = y + 0.001 * distance.mean(axis=1) / distance.max(axis=0)
    return x, y


def frames(xp: Any, sound: Array, window: Array) -> Arrays:
    """A list of small transforms is stacked, and then added back piece by piece."""
    starts = range(0, len(sound) - 1024, 256)
    spectra = xp.stack([xp.fft.rfft(window * sound[s : s + 1024]) for s in starts])
    out = xp.zeros_like(sound)
    for s, spectrum in zip(starts, spectra / (1 + abs(spectra))):
        out[s : s + 1024] += window * xp.fft.irfft(spectrum)
    return (out,)


def oscillators(xp: Any, angle: Array) -> Arrays:
    """A thousand elements, with NumPy's functions used on Python numbers too."""
    speed = xp.zeros_like(angle)
    for step in range(1000):
        drive = 0.3 * xp.cos(0.02 * step) * xp.exp(-step / 500)
        pull = xp.roll(angle, 1) - 2 * angle + xp.roll(angle, -1)
        speed = speed + 0.01 * (pull - xp.sin(angle) - 0.1 * speed + drive)
        angle = angle + 0.01 * speed
    return (angle,)


def conjugate_gradient(xp: Any, b: Array) -> Arrays:
    """Every step reads a number to decide whether to go on."""
    x, r, p = xp.zeros_like(b), b.copy(), b.copy()
    old = (r * r).sum()
    while old > 1e-12:
        q = 4.01 * p
        q[1:] -= p[:-1]
        q[:-1] -= p[1:]
        q[:, 1:] -= p[:, :-1]
        q[:, :-1] -= p[:, 1:]
        step = old / (p * q).sum()
        x += step * p
        r -= step * q
        new = (r * r).sum()
        p, old = r + new / old * p, new
    return (x,)


def analysis(xp: Any, table: Array) -> Arrays:
    """No loop: each line runs once, so the first call is all that counts."""
    z = (table - table.mean(axis=0)) / table.std(axis=0)
    z = z[(abs(z) < 3).all(axis=1)]
    order = xp.argsort(z[:, 0])
    smooth = xp.convolve(z[order, 1], xp.ones(301, dtype=z.dtype) / 301, "valid")
    counts, _ = xp.histogram(z[:, 2], bins=40, range=(-3, 3))
    kinds, sizes = xp.unique(xp.floor(z[:, 3] * 4), return_counts=True)
    return xp.percentile(z, 90, axis=0), xp.corrcoef(z.T), smooth, xp.cumsum(counts), kinds, sizes


def _dominant(rng: np.random.Generator, n: int) -> Array:
    return rng.random((n, n)) + n * np.eye(n)


_INPUTS: dict[Callable[..., Arrays], Callable[[np.random.Generator, float], Arrays]] = {
    substitution: lambda rng, _: (_dominant(rng, 2000), rng.random(2000)),
    elimination: lambda rng, _: (_dominant(rng, 600),),
    decoding: lambda rng, _: (rng.standard_normal((3, 256, 256)) / 32, rng.standard_normal(256)),
    masked_updates: lambda rng, _: (rng.random((800, 800)), rng.random((800, 800))),
    survivors: lambda rng, _: (1 + rng.random(200_000), 0.01 + 0.03 * rng.random(200_000)),
    streaming: lambda rng, _: (rng.random((200, 400, 5)),),
    neighbours: lambda rng, _: (rng.random(1500), rng.random(1500)),
    frames: lambda rng, _: (rng.standard_normal(160_000), np.hanning(1024)),
    oscillators: lambda rng, _: (rng.random(1000),),
    conjugate_gradient: lambda rng, _: (rng.standard_normal((256, 256)),),
    analysis: lambda rng, _: (rng.standard_normal((200_000, 8)),),
}
IDIOMS = {run.__name__: Workload("idioms", inputs, run, mutates=True, turns=3) for run, inputs in _INPUTS.items()}
