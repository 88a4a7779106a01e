"""Making arrays, and telling their kinds apart."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import garray as ga
from gnumpy._array import garray, wrap
from gnumpy._boards import current_device, float_type
from gnumpy._convert import NUMBER, axes, first_array_in, integer, integers, require_float, spread, together
from gnumpy._random import draw, reseed

__all__ = [
    "as_garray", "as_garray_or_scalar", "as_numpy_array", "is_garray", "is_array",
    "empty", "zeros", "ones", "eye", "diagflat", "tile", "concatenate", "rand", "randn", "seed_rand",
]  # fmt: skip


def as_garray(x: Any) -> garray:
    """`x` itself if it is a garray, else a copy on the device."""
    return x if isinstance(x, garray) else garray(x)


def as_garray_or_scalar(x: Any) -> Any:
    return x if isinstance(x, NUMBER) else as_garray(x)


def as_numpy_array(x: Any) -> NDArray[Any]:
    """A NumPy copy. Garrays, in lists too, become float64."""
    if isinstance(x, garray):
        return x.as_numpy_array()
    with_arrays = isinstance(x, list | tuple) and first_array_in(x)
    return np.array([as_numpy_array(item) for item in x] if with_arrays else x)


def is_garray(x: object) -> bool:
    return isinstance(x, garray)


def is_array(x: object) -> bool:
    return isinstance(x, garray | np.ndarray)


def _dtype(asked: DTypeLike | None = None) -> np.dtype[Any]:
    dtype = float_type(current_device())
    require_float(asked, dtype)
    return dtype


def empty(shape: Any, dtype: DTypeLike | None = None) -> garray:
    return wrap(ga.empty(integers(shape), _dtype(dtype)))


def zeros(shape: Any, dtype: DTypeLike | None = None) -> garray:
    return wrap(ga.zeros(integers(shape), _dtype(dtype)))


def ones(shape: Any, dtype: DTypeLike | None = None) -> garray:
    return wrap(ga.ones(integers(shape), _dtype(dtype)))


def eye(n: int) -> garray:
    return wrap(ga.eye(integer(n), dtype=_dtype()))


def diagflat(a: Any, k: int = 0) -> Any:
    """A garray from a garray, and a NumPy array from anything else."""
    return wrap(ga.diagflat(a._x, integer(k))) if isinstance(a, garray) else np.diagflat(a, integer(k))


def tile(a: Any, reps: Any) -> garray:
    return as_garray(a).tile(reps)


def concatenate(arrays: Iterable[Any], axis: int = 0) -> garray:
    return wrap(ga.concatenate(together(*arrays), axes(axis)))


def _draw(distribution: str, shape: tuple[Any, ...]) -> Any:
    drawn = draw(distribution, spread(shape), _dtype())
    return wrap(drawn) if shape else float(drawn)


def rand(*shape: Any) -> Any:
    """Uniform numbers from 0 to 1; with no shape, one Python float."""
    return _draw("uniform", shape)


def randn(*shape: Any) -> Any:
    """Standard normal numbers; with no shape, one Python float."""
    return _draw("normal", shape)


def seed_rand(seed: int | None = None) -> None:
    """Seed `rand` and `randn`, by default from the system's entropy. NumPy's own stream is left alone."""
    reseed(None if seed is None else integer(seed))
