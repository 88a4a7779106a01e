"""SciPy's FFTs, which are NumPy's with other keywords."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import garray as ga
from garray.scipy._arguments import array, axes_of, axis_of, floating, integer
from garray.scipy._host import accept, or_scipy

__all__ = [
    *("fft", "ifft", "rfft", "irfft", "hfft", "ihfft", "fft2", "ifft2", "rfft2", "irfft2"),
    *("fftn", "ifftn", "rfftn", "irfftn", "fftshift", "ifftshift"),
]

Array = ga.garray


def lengths_and_axes(x: Array, s: Any, axes: Any) -> tuple[list[int] | None, tuple[int, ...]]:
    lengths = None if s is None else [integer(n) for n in (s if np.iterable(s) else [s])]
    chosen = axes_of(range(-len(lengths), 0) if axes is None and lengths is not None else axes, x.ndim)
    accept(chosen and (lengths is None or len(lengths) == len(chosen)), "those lengths and axes")
    if lengths is not None:
        lengths = [x.shape[axis] if n == -1 else n for n, axis in zip(lengths, chosen)]
    accept(min(lengths or [x.shape[axis] for axis in chosen]) > 0, "no points")
    return lengths, chosen


def _checked(x: Any, norm: Any, workers: Any, plan: Any) -> Array:
    accept(norm in (None, "backward", "ortho", "forward") and workers != 0 and plan is None, "those options")
    return floating(array(x))


def _one_axis(transform: Callable[..., Array]) -> Callable[..., Array]:
    def function(
        x: Any,
        n: Any = None,
        axis: int = -1,
        norm: Any = None,
        overwrite_x: bool = False,
        workers: Any = None,
        *,
        plan: Any = None,
    ) -> Array:
        x = _checked(x, norm, workers, plan)
        return transform(x, n if n is None else integer(n), axis_of(axis, x.ndim), norm)

    return _named(function, transform)


def _several_axes(transform: Callable[..., Array], default: Any) -> Callable[..., Array]:
    def function(
        x: Any,
        s: Any = None,
        axes: Any = default,
        norm: Any = None,
        overwrite_x: bool = False,
        workers: Any = None,
        *,
        plan: Any = None,
    ) -> Array:
        x = _checked(x, norm, workers, plan)
        lengths, chosen = lengths_and_axes(x, s, axes)
        accept(lengths or x.shape[chosen[-1]] > 1 or not transform.__name__.startswith("irfft"), "one frequency")
        return transform(x, lengths, chosen, norm)

    return _named(function, transform)


def _named(function: Callable[..., Array], model: Callable[..., Array]) -> Callable[..., Array]:
    function.__name__ = function.__qualname__ = model.__name__
    function.__doc__ = model.__doc__
    return or_scipy(function)


fft = _one_axis(ga.fft.fft)
ifft = _one_axis(ga.fft.ifft)
rfft = _one_axis(ga.fft.rfft)
irfft = _one_axis(ga.fft.irfft)
hfft = _one_axis(ga.fft.hfft)
ihfft = _one_axis(ga.fft.ihfft)
fft2 = _several_axes(ga.fft.fft2, (-2, -1))
ifft2 = _several_axes(ga.fft.ifft2, (-2, -1))
rfft2 = _several_axes(ga.fft.rfft2, (-2, -1))
irfft2 = _several_axes(ga.fft.irfft2, (-2, -1))
fftn = _several_axes(ga.fft.fftn, None)
ifftn = _several_axes(ga.fft.ifftn, None)
rfftn = _several_axes(ga.fft.rfftn, None)
irfftn = _several_axes(ga.fft.irfftn, None)


@or_scipy
def fftshift(x: Any, axes: Any = None) -> Array:
    """Move the term of zero frequency to the centre."""
    return ga.fft.fftshift(array(x), axes)


@or_scipy
def ifftshift(x: Any, axes: Any = None) -> Array:
    """The inverse of `fftshift`."""
    return ga.fft.ifftshift(array(x), axes)
