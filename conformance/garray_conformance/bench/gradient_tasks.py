"""Losses with their gradients. Each library differentiates the same code, and NumPy's reference is written by hand."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from garray_conformance.bench.workloads import Array, Arrays, Workload, normal, uniform

_STEPS = 200
_SOFTENING = 0.01


def _task(
    inputs: Callable[[np.random.Generator, float], Arrays],
    loss: Callable[..., Array],
    parameters: int,
    by_hand: Callable[..., Arrays],
    **options: Any,
) -> Workload:
    """The gradient is by the first so many `parameters` among the inputs."""

    def run(xp: Any, *arrays: Array) -> Arrays:
        if xp is np:
            return by_hand(*arrays)
        home = __import__("jax") if xp.__name__ == "jax.numpy" else xp
        value, gradients = home.value_and_grad(functools.partial(loss, xp), tuple(range(parameters)))(*arrays)
        return value, *gradients

    return Workload("gradients", inputs, run, forward=lambda xp, *x: (loss(xp, *x),), **{"widen": True, **options})


def _log_sum_exp(xp: Any, x: Array) -> Array:
    top = xp.max(x, axis=1, keepdims=True)
    return top + xp.log(xp.sum(xp.exp(x - top), axis=1, keepdims=True))


def network(xp: Any, w1: Array, b1: Array, w2: Array, b2: Array, x: Array, target: Array) -> Array:
    return xp.mean((xp.tanh(x @ w1 + b1) @ w2 + b2 - target) ** 2)


def _network_by_hand(w1: Array, b1: Array, w2: Array, b2: Array, x: Array, target: Array) -> Arrays:
    hidden = np.tanh(x @ w1 + b1)
    error = hidden @ w2 + b2 - target
    outer = 2 * error / error.size
    inner = outer @ w2.T * (1 - hidden**2)
    return np.mean(error**2), x.T @ inner, inner.sum(0), hidden.T @ outer, outer.sum(0)


def _network_inputs(rng: np.random.Generator, scale: float) -> Arrays:
    weights = normal(rng, 128, 512) / 12, normal(rng, 512), normal(rng, 512, 16) / 24, normal(rng, 16)
    return *weights, normal(rng, 2**18 * scale, 128), normal(rng, 2**18 * scale, 16)


def embedding(xp: Any, table: Array, weights: Array, words: Array, labels: Array) -> Array:
    logits = xp.mean(table[words], axis=1) @ weights
    return -xp.mean((logits - _log_sum_exp(xp, logits))[xp.arange(labels.shape[0]), labels])


def _embedding_by_hand(table: Array, weights: Array, words: Array, labels: Array) -> Arrays:
    words, chosen = words.astype(int), (np.arange(len(labels)), labels.astype(int))
    context = table[words].mean(1)
    logits = context @ weights
    logits -= _log_sum_exp(np, logits)
    excess = np.exp(logits)
    excess[chosen] -= 1
    excess /= len(labels)
    by_table = np.zeros_like(table)
    np.add.at(by_table, words, (excess @ weights.T / words.shape[1])[:, None])
    return -logits[chosen].mean(), by_table, context.T @ excess


def _embedding_inputs(rng: np.random.Generator, scale: float) -> Arrays:
    n = int(2**17 * scale)
    words, labels = rng.integers(10_000, size=(n, 4)), rng.integers(1000, size=n)
    return normal(rng, 10_000, 64), normal(rng, 64, 1000) / 4, words, labels


def mixture(xp: Any, means: Array, log_scales: Array, logits: Array, x: Array) -> Array:
    z = (x[:, None, :] - means) * xp.exp(-log_scales)
    log_weights = logits - xp.log(xp.sum(xp.exp(logits))) - xp.sum(log_scales, axis=1)
    return -xp.mean(_log_sum_exp(xp, log_weights - 0.5 * xp.sum(z * z, axis=2)))


def _mixture_by_hand(means: Array, log_scales: Array, logits: Array, x: Array) -> Arrays:
    precisions, weights = np.exp(-2 * log_scales), np.exp(logits) / np.exp(logits).sum()
    squares = x**2 @ precisions.T - 2 * x @ (means * precisions).T + (means**2 * precisions).sum(1)
    joint = np.log(weights) - log_scales.sum(1) - 0.5 * squares
    total = _log_sum_exp(np, joint)
    shares = np.exp(joint - total) / len(x)
    mass, first, second = shares.sum(0)[:, None], shares.T @ x, shares.T @ x**2
    spread = second - 2 * means * first + means**2 * mass
    return -total.mean(), (means * mass - first) * precisions, mass - spread * precisions, weights - mass[:, 0]


def _mixture_inputs(rng: np.random.Generator, scale: float) -> Arrays:
    return normal(rng, 16, 8), normal(rng, 16, 8) / 4, normal(rng, 16), normal(rng, 2**21 * scale, 8)


def potential(xp: Any, positions: Array, masses: Array) -> Array:
    apart = positions[:, None, :] - positions[None, :, :]
    return -0.5 * xp.sum(masses[:, None] * masses / xp.sqrt(xp.sum(apart * apart, axis=2) + _SOFTENING))


def _potential_by_hand(positions: Array, masses: Array) -> Arrays:
    apart = positions[:, None, :] - positions[None, :, :]
    squares = (apart * apart).sum(2) + _SOFTENING
    energies = masses[:, None] * masses / np.sqrt(squares)
    return -0.5 * energies.sum(), np.einsum("ij,ijk->ik", energies / squares, apart)


def _laplacian(u: Array) -> Array:
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]


def wave(xp: Any, stiffness: Array, u: Array, target: Array) -> Array:
    if xp.__name__ == "jax.numpy":
        return _wave_in_jax(xp, stiffness, u, target)
    old = u
    for _ in range(_STEPS):
        new = 2 * u - old
        new[1:-1, 1:-1] += stiffness * _laplacian(u)
        old, u = u, new
    return xp.mean((u - target) ** 2)


def _wave_in_jax(xp: Any, stiffness: Array, u: Array, target: Array) -> Array:
    """JAX has no writes, and would take minutes to compile Python's loop."""
    import jax

    def step(state: Arrays, _: None) -> tuple[Arrays, None]:
        old, u = state
        return (u, (2 * u - old).at[1:-1, 1:-1].add(stiffness * _laplacian(u))), None

    return xp.mean((jax.lax.scan(step, (u, u), length=_STEPS)[0][1] - target) ** 2)


def _wave_by_hand(stiffness: Array, u: Array, target: Array) -> Arrays:
    old, laplacians = u, []
    for _ in range(_STEPS):
        laplacians.append(_laplacian(u))
        old, u = u, 2 * u - old + np.pad(stiffness * laplacians[-1], 1)
    later, back, gradient = np.zeros_like(u), 2 * (u - target) / u.size, np.zeros_like(stiffness)
    while laplacians:
        gradient += back[1:-1, 1:-1] * laplacians.pop()
        later, back = back, 2 * back - later + _laplacian(np.pad(stiffness * back[1:-1, 1:-1], 2))
    return np.mean((u - target) ** 2), gradient


def _wave_inputs(rng: np.random.Generator, scale: float) -> Arrays:
    n = int(2048 * scale**0.5)
    return 0.1 + 0.1 * uniform(rng, n - 2, n - 2), normal(rng, n, n), normal(rng, n, n)


def misfit(xp: Any, p: Array, t: Array, y: Array) -> Array:
    return xp.mean((p[0] * xp.exp(-p[1] * t) * xp.cos(p[2] * t + p[3]) - y) ** 2)


def _misfit_by_hand(p: Array, t: Array, y: Array) -> Arrays:
    decay, phase = np.exp(-p[1] * t), p[2] * t + p[3]
    even, odd = decay * np.cos(phase), decay * np.sin(phase)
    error = p[0] * even - y
    return np.mean(error**2), 2 * np.mean(error * [even, -p[0] * t * even, -p[0] * t * odd, -p[0] * odd], 1)


GRADIENT_TASKS = {
    "grad_network": _task(_network_inputs, network, 4, _network_by_hand),
    "grad_embedding": _task(_embedding_inputs, embedding, 2, _embedding_by_hand),
    "grad_mixture": _task(_mixture_inputs, mixture, 3, _mixture_by_hand),
    "grad_pairwise": _task(
        lambda r, s: (normal(r, 8192 * s**0.5, 3), uniform(r, 8192 * s**0.5)), potential, 1, _potential_by_hand
    ),
    # Two hundred steps in float32 keep fewer digits than one pass does.
    "grad_wave": _task(_wave_inputs, wave, 1, _wave_by_hand, tolerance=1e-3, widen=False),
    "grad_curve_fit": _task(
        lambda r, s: (1 + uniform(r, 4), 3 * uniform(r, 200), normal(r, 200)), misfit, 1, _misfit_by_hand, turns=3
    ),
}
