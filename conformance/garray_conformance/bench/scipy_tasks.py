"""Whole tasks written with SciPy. Each library runs them with its own counterpart, and builds their matrices too."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

from garray_conformance.bench.workloads import Array, Arrays, Workload, normal, uniform

_PACKAGES = {"numpy": "scipy", "cupy": "cupyx.scipy", "garray": "garray.scipy"}
_NEIGHBOURS = np.array([[1, 2, 1], [2, 0, 2], [1, 2, 1]], np.float32) / 12


def _module(xp: Any, name: str) -> Any:
    return importlib.import_module(f"{_PACKAGES[xp.__name__]}.{name}")


def edge_detection(xp: Any, picture: Array) -> Arrays:
    """Strong ridges of the gradient, with the weak ones beside them."""
    ndimage = _module(xp, "ndimage")
    smooth = ndimage.gaussian_filter(picture, 2)
    slope = xp.hypot(ndimage.sobel(smooth, 0), ndimage.sobel(smooth, 1))
    ridge = slope > 0.9 * ndimage.maximum_filter(slope, 3)
    return (ndimage.binary_dilation(ridge & (slope > 0.5)) & (slope > 0.25),)


def optical_flow(xp: Any, first: Array, second: Array, weights: Array) -> Arrays:
    """Horn and Schunck's method, and the second frame warped back by it."""
    ndimage = _module(xp, "ndimage")
    a, b = ndimage.gaussian_filter(first, 1.5), ndimage.gaussian_filter(second, 1.5)
    dy, dx, dt = ndimage.sobel(a + b, 0) / 16, ndimage.sobel(a + b, 1) / 16, b - a
    u, v = xp.zeros_like(a), xp.zeros_like(a)
    for _ in range(20):
        u, v = ndimage.convolve(u, weights), ndimage.convolve(v, weights)
        error = (dx * u + dy * v + dt) / (0.01 + dx * dx + dy * dy)
        u, v = u - dx * error, v - dy * error
    rows, columns = xp.indices(a.shape, dtype=a.dtype)
    return u, v, ndimage.map_coordinates(b, xp.stack([rows + v, columns + u]), order=1, mode="nearest")


def denoising(xp: Any, picture: Array) -> Arrays:
    """A median filter, and then Lee's local filter."""
    ndimage = _module(xp, "ndimage")
    clean = ndimage.median_filter(picture, 3)
    mean = ndimage.uniform_filter(clean, 7)
    variance = ndimage.uniform_filter(clean * clean, 7) - mean * mean
    return (mean + variance / (variance + 0.05) * (clean - mean),)


def cell_sizes(xp: Any, picture: Array) -> Arrays:
    """The area and the brightness of each bright spot."""
    ndimage = _module(xp, "ndimage")
    spots = ndimage.binary_opening(picture > 0.6)
    labels, count = ndimage.label(spots)
    index = xp.arange(1, count + 1)
    return tuple(ndimage.sum_labels(x, labels, index).astype(np.float32) for x in (spots.astype(np.float32), picture))


def turning(xp: Any, picture: Array) -> Arrays:
    """Rotate and enlarge by cubic splines."""
    ndimage = _module(xp, "ndimage")
    return (ndimage.zoom(ndimage.rotate(picture, 25, reshape=False, mode="mirror"), 1.25, mode="mirror"),)


def pagerank(xp: Any, sources: Array, targets: Array, rank: Array) -> Arrays:
    n = len(rank)
    degree = xp.bincount(sources, minlength=n).astype(rank.dtype)
    links = _module(xp, "sparse").csr_matrix((1 / degree[sources], (targets, sources)), shape=(n, n))
    for _ in range(50):
        rank = 0.85 * (links @ rank) + (0.15 + 0.85 * xp.where(degree == 0, rank, 0).sum()) / n
    return (rank,)


def poisson(xp: Any, charge: Array) -> Arrays:
    """A hundred steps of conjugate gradients on the five-point Laplacian."""
    sparse, n = _module(xp, "sparse"), len(charge)
    ones = xp.ones(n, charge.dtype)
    line = sparse.diags([-ones[1:], 2 * ones, -ones[1:]], [-1, 0, 1], format="csr")
    identity = sparse.identity(n, charge.dtype, "csr")
    laplacian = sparse.kron(line, identity, "csr") + sparse.kron(identity, line, "csr")
    return (_module(xp, "sparse.linalg").cg(laplacian, charge.ravel(), maxiter=100)[0],)


def spectrogram(xp: Any, sound: Array) -> Arrays:
    """In decibels."""
    _, _, power = _module(xp, "signal").spectrogram(sound, 16_000, "hann", 512, 384)
    return (10 * xp.log10(power + 1e-6),)


def band_power(xp: Any, channels: Array, sections: Array) -> Arrays:
    """Filter each channel, and take the power of each stretch of 256 samples."""
    band = _module(xp, "signal").sosfilt(sections, channels)
    return ((band * band).reshape(len(band), -1, 256).mean(axis=2),)


def cosine_shrinkage(xp: Any, picture: Array) -> Arrays:
    fft = _module(xp, "fft")
    terms = fft.dctn(picture, norm="ortho")
    return (fft.idctn(xp.sign(terms) * xp.maximum(xp.abs(terms) - 0.1, 0), norm="ortho"),)


def copula_likelihood(xp: Any, p: Array, z: Array, counts: Array) -> Arrays:
    """A Gaussian copula's terms, and those of a Poisson likelihood."""
    special = _module(xp, "special")
    rate = 0.1 + 9 * special.ndtr(0.6 * special.ndtri(p) + 0.8 * z)
    return (special.xlogy(counts, rate) - rate - special.gammaln(counts + 1),)


def _picture(rng: np.random.Generator, side: float) -> Array:
    """Blocks of several sizes, with noise."""
    n = int(side) // 32 * 32
    layers = (uniform(rng, n // k, n // k).repeat(k, 0).repeat(k, 1) for k in (8, 32))
    return (sum(layers) / 2 + 0.05 * normal(rng, n, n)).astype(np.float32)


def _large_picture(rng: np.random.Generator, scale: float) -> Arrays:
    return (_picture(rng, 4096 * scale**0.5),)


def _frames(rng: np.random.Generator, scale: float) -> Arrays:
    first = _picture(rng, 2048 * scale**0.5)
    return first, np.roll(first, 1, 1), _NEIGHBOURS


def _graph(rng: np.random.Generator, scale: float) -> Arrays:
    """Ten links a page. Those into a page follow a power law."""
    n = int(2e6 * scale)
    targets = rng.permutation(n)[(n * rng.random(10 * n) ** 2).astype(int)]
    return rng.integers(0, n, 10 * n, np.int32), targets.astype(np.int32), np.full(n, 1 / n, np.float32)


def _channels(rng: np.random.Generator, scale: float) -> Arrays:
    sections = importlib.import_module("scipy.signal").butter(4, (0.05, 0.2), "band", output="sos")
    return rng.standard_normal((32, 256 * int(2048 * scale))), sections


def _counts(rng: np.random.Generator, scale: float) -> Arrays:
    n = 2e7 * scale
    return 0.001 + 0.998 * uniform(rng, n), normal(rng, n), rng.poisson(4, int(n)).astype(np.float32)


TASKS = {
    "edge_detection": Workload("scipy", _large_picture, edge_detection, tolerance=1e-4),
    "optical_flow": Workload("scipy", _frames, optical_flow, tolerance=1e-3),
    "denoising": Workload("scipy", _large_picture, denoising),
    "cell_sizes": Workload("scipy", _large_picture, cell_sizes),
    "turning": Workload("scipy", lambda r, s: (_picture(r, 2048 * s**0.5),), turning),
    "pagerank": Workload("scipy", _graph, pagerank),
    "poisson": Workload("scipy", lambda r, s: (r.standard_normal([int(2048 * s**0.5)] * 2),), poisson, tolerance=1e-8),
    "spectrogram": Workload("scipy", lambda r, s: (normal(r, 2**24 * s),), spectrogram),
    "band_power": Workload("scipy", _channels, band_power),
    "cosine_shrinkage": Workload("scipy", _large_picture, cosine_shrinkage),
    "copula_likelihood": Workload("scipy", _counts, copula_likelihood),
}
