"""Random numbers. They come from a `Generator`, since the module-level functions of `garray.random` take no dtype."""

from __future__ import annotations

from typing import Any

import numpy as np

import garray as ga

_generator = ga.random.default_rng()


def reseed(seed: int | None) -> None:
    global _generator
    _generator = ga.random.default_rng(seed)


def draw(distribution: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> ga.garray:
    if distribution == "uniform":
        return _generator.random(shape, dtype)
    if distribution == "normal":
        return _generator.standard_normal(shape, dtype)
    raise ValueError(f"the distribution must be 'uniform' or 'normal', not {distribution!r}")
