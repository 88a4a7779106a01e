"""Linear filters.

SciPy works in double precision and truncates to an integer output, so whether a flat area of 100 stays 100 or becomes
99 rests on the order of its additions. For integer outputs we therefore add in the same order, in double precision.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermeval
from numpy.typing import NDArray

import garray as ga
from garray.scipy._arguments import (
    DOUBLE,
    SINGLE,
    along,
    array,
    axes_of,
    axis_of,
    held,
    integer,
    is_differentiated,
    number,
    on_host,
    require_finite,
    result_dtype,
)
from garray.scipy._core import DType
from garray.scipy._host import accept, or_scipy
from garray.scipy._margins import extended
from garray.scipy._stencils import MOST_UNROLLED, cast, fold_runs, on_axis, sum_of_products, weighted_sum
from garray.scipy.ndimage._conventions import (
    Array,
    Output,
    Pass,
    fill_value,
    holds,
    image,
    in_passes,
    margins,
    mirrored,
    mode_of,
    one_each,
    placed,
)

__all__ = [
    *("correlate", "convolve", "correlate1d", "convolve1d", "uniform_filter", "uniform_filter1d"),
    *("gaussian_filter", "gaussian_filter1d", "gaussian_laplace", "gaussian_gradient_magnitude"),
    *("sobel", "prewitt", "laplace"),
]

_EPSILON = np.finfo(float).eps


class _Job:
    """An input, where its result goes, and the dtype in which sums are taken."""

    def __init__(self, input: Any, output: Any, cval: Any, complex_weights: bool = False) -> None:
        self.x = x = image(input, "biufc")
        default = result_dtype(np.promote_types(x.dtype, np.complex64), x) if complex_weights else x.dtype
        self.out, self.cval = Output(output, default, x.shape), fill_value(cval, x)
        self.exact = self.out.dtype.kind in "iu"
        self.work: DType = held(
            DOUBLE
            if self.exact
            else result_dtype(np.result_type(x.dtype, self.out.dtype, SINGLE), x, np.empty(0, self.out.dtype))
        )

    def correlation(self, weights: NDArray[Any], axis: int, mode: Any, origin: Any = 0, mirror: bool = False) -> Pass:
        accept(weights.ndim == 1, "weights of that shape")
        widths = margins(len(weights), origin)
        weights, widths = (weights[::-1], widths[::-1]) if mirror else (weights, widths)
        return Pass(axis, widths, mode_of(mode), lambda x: self._correlated(x, weights, axis))

    def _correlated(self, x: Array, weights: NDArray[Any], axis: int) -> Array:
        size, half = len(weights), len(weights) // 2
        if size > MOST_UNROLLED and not self.exact:
            return weighted_sum(x, on_axis(weights, axis, x.ndim), self.work)
        taps = [cast(x[along(axis, slice(k, x.shape[axis] - size + 1 + k))], self.work) for k in range(size)]
        w, tolerance = weights.tolist(), _EPSILON * min(1, 2 * abs(weights).max())
        for sign, pair in ((1, ga.add), (-1, ga.subtract)):
            if size % 2 and (abs(weights[:half] - sign * weights[:half:-1]) <= tolerance).all():
                terms = (pair(taps[k], taps[-1 - k]) * w[k] for k in range(half))
                return functools.reduce(ga.add, terms, taps[half] * w[half])
        return functools.reduce(ga.add, (taps[k] * w[k] for k in range(size - 1)), taps[-1] * w[-1])

    def _mean(self, axis: int, size: int, mode: Any, origin: Any) -> Pass:
        widths = margins(size, origin)
        return Pass(axis, widths, mode_of(mode), lambda x: fold_runs(ga.add, x, size, axis, self.work) / size)

    def means(self, runs: Sequence[tuple[int, int, Any, Any]]) -> list[Pass]:
        """For each axis, size, mode and origin. SciPy keeps a running sum, so NaN spoils the rest of its line."""
        passes = [self._mean(*run) for run in runs]
        accept(np.isfinite(self.cval) or all(each.mode != "constant" for each in passes), "that cval")
        require_finite(self.x, headroom=max([size for _, size, _, _ in runs], default=1))
        return passes

    def gaussian(
        self, sigma: Any, order: Any, mode: Any, truncate: Any = 4.0, radius: Any = None, axes: Any = None
    ) -> list[Pass]:
        chosen = axes_of(axes, self.x.ndim)
        return [
            self.correlation(
                _gaussian(number(s), integer(n), number(truncate), r if r is None else integer(r)), axis, m
            )
            for axis, s, n, m, r in zip(chosen, *(one_each(each, len(chosen)) for each in (sigma, order, mode, radius)))
            if number(s) > 1e-15
        ]

    def run(self, passes: Sequence[Pass]) -> Array:
        return in_passes(self.x, passes, self.cval, self.out, self.work)

    def finish(self, passes: Sequence[Pass]) -> Array:
        return self.out.deliver(self.run(passes), self.x)

    def over_axes(self, term: Callable[[int, Any], Array], mode: Any, axes: Sequence[int]) -> Array:
        accept(axes, "no axes")
        return functools.reduce(ga.add, map(term, axes, one_each(mode, len(axes))))


@functools.lru_cache(maxsize=64)
def _gaussian(sigma: float, order: int, truncate: float, radius: int | None) -> NDArray[Any]:
    """Weights to correlate with. A derivative of the bell is the bell times a Hermite polynomial."""
    radius = int(truncate * sigma + 0.5) if radius is None else radius
    accept(sigma > 0 and order >= 0 and radius >= 0, "that sigma, order or radius")
    places = np.arange(-radius, radius + 1)
    bell = np.exp(-0.5 / (sigma * sigma) * places**2)
    return bell / bell.sum() * (hermeval(places / sigma, [0] * order + [1]) / sigma**order)


def _weights(weights: Any) -> NDArray[Any]:
    host = on_host(weights)
    accept(np.isfinite(host).all(), "weights that are NaN or infinite")
    return host.astype(np.result_type(host, DOUBLE))


def _with_device_weights(
    input: Any, weights: Any, output: Any, mode: Any, cval: Any, origin: Any, axes: Any, flip: bool
) -> Array:
    """No weight is skipped or paired with its like, since each has a gradient of its own."""
    taps = array(weights)
    job = _Job(input, output, cval, taps.dtype.kind == "c")
    x, mode = job.x, mode_of(mode)
    blank, widths = placed(np.empty(taps.shape, bool), origin, axes_of(axes, x.ndim), x.ndim)
    taps = cast(taps, job.work).reshape(blank.shape)
    taps, widths = (ga.flip(taps), mirrored(blank, widths)[1]) if flip else (taps.conj(), widths)
    if not x.size:
        return job.out.deliver(ga.zeros(x.shape, job.out.dtype))
    padded = extended(cast(x, job.work), widths, mode, job.cval if mode == "constant" else 0)
    return job.out.deliver(sum_of_products(padded, taps))


def _one_axis(input: Any, weights: Any, axis: int, output: Any, mode: Any, cval: Any, origin: int, flip: bool) -> Array:
    if is_differentiated(weights):
        return _with_device_weights(input, weights, output, mode, cval, origin, [axis], flip)
    host = _weights(weights)
    job = _Job(input, output, cval, host.dtype.kind == "c")
    return job.finish([job.correlation(host if flip else host.conj(), axis_of(axis, job.x.ndim), mode, origin, flip)])


def _all_axes(input: Any, weights: Any, output: Any, mode: Any, cval: Any, origin: Any, axes: Any, flip: bool) -> Array:
    if is_differentiated(weights):
        return _with_device_weights(input, weights, output, mode, cval, origin, axes, flip)
    host = _weights(weights)
    job = _Job(input, output, cval, host.dtype.kind == "c")
    x, mode = job.x, mode_of(mode)
    host, widths = placed(np.where(abs(host) > _EPSILON, host, 0), origin, axes_of(axes, x.ndim), x.ndim)
    host, widths = mirrored(host, widths) if flip else (host.conj(), widths)
    if not x.size or not host.any():
        return job.out.deliver(ga.zeros(x.shape, job.out.dtype))
    fill = job.cval if mode == "constant" else 0
    padded = extended(x if holds(x.dtype, fill) else cast(x, job.work), widths, mode, fill)
    whole_numbers = padded.dtype.kind != "f" and (host == host.round()).all()
    return job.out.deliver(weighted_sum(padded, host, job.work, True, in_order=job.exact and not whole_numbers))


@or_scipy
def correlate(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The sum of each window times the weights."""
    return _all_axes(input, weights, output, mode, cval, origin, axes, flip=False)


@or_scipy
def convolve(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """`correlate`, with the weights mirrored."""
    return _all_axes(input, weights, output, mode, cval, origin, axes, flip=True)


@or_scipy
def correlate1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> Array:
    """`correlate` along one axis."""
    return _one_axis(input, weights, axis, output, mode, cval, origin, flip=False)


@or_scipy
def convolve1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> Array:
    """`convolve` along one axis."""
    return _one_axis(input, weights, axis, output, mode, cval, origin, flip=True)


@or_scipy
def uniform_filter1d(
    input: Any, size: int, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, origin: int = 0
) -> Array:
    """The mean of each run along one axis."""
    job = _Job(input, output, cval)
    return job.finish(job.means([(axis_of(axis, job.x.ndim), integer(size), mode, origin)]))


@or_scipy
def uniform_filter(
    input: Any,
    size: Any = 3,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The mean of each window."""
    job = _Job(input, output, cval)
    chosen = axes_of(axes, job.x.ndim)
    each = zip(chosen, *(one_each(value, len(chosen)) for value in (size, mode, origin)))
    return job.finish(job.means([(axis, int(n), m, o) for axis, n, m, o in each if n > 1]))


@or_scipy
def gaussian_filter1d(
    input: Any,
    sigma: Any,
    axis: int = -1,
    order: int = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    truncate: float = 4.0,
    *,
    radius: Any = None,
) -> Array:
    """A Gaussian blur, or a derivative of it, along one axis."""
    job = _Job(input, output, cval)
    accept(number(sigma) > 1e-15, "that sigma")
    return job.finish(job.gaussian([sigma], [order], [mode], truncate, [radius], [axis]))


@or_scipy
def gaussian_filter(
    input: Any,
    sigma: Any,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    truncate: float = 4.0,
    *,
    radius: Any = None,
    axes: Any = None,
) -> Array:
    """A Gaussian blur, or a derivative of it."""
    job = _Job(input, output, cval)
    return job.finish(job.gaussian(sigma, order, mode, truncate, radius, axes))


def _derivative(job: _Job, sigma: Any, order: int, options: dict[str, Any]) -> Callable[[int, Any], Array]:
    accept(options.keys() <= {"truncate", "radius"}, "those keywords")
    axes = range(job.x.ndim)
    return lambda axis, mode: job.run(job.gaussian(sigma, [order * (k == axis) for k in axes], mode, **options))


@or_scipy
def gaussian_laplace(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> Array:
    """The Laplacian of a Gaussian blur."""
    job = _Job(input, output, cval)
    chosen = axes_of(axes, job.x.ndim)
    sigmas = dict(zip(sorted(chosen) if len(chosen) == job.x.ndim else chosen, one_each(sigma, len(chosen))))
    term = _derivative(job, [sigmas.get(axis, 0) for axis in range(job.x.ndim)], 2, kwargs)
    return job.out.deliver(job.over_axes(term, mode, chosen), job.x)


@or_scipy
def gaussian_gradient_magnitude(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> Array:
    """The length of the gradient of a Gaussian blur."""
    job = _Job(input, output, cval)
    accept(not job.exact, "an integer output")
    slope = _derivative(job, sigma, 1, kwargs)
    squares = job.over_axes(lambda axis, mode: ga.square(slope(axis, mode)), mode, axes_of(axes, job.x.ndim))
    return job.out.deliver(ga.sqrt(squares))


def _edges(input: Any, axis: int, output: Any, mode: Any, cval: Any, middle: float) -> Array:
    job = _Job(input, output, cval)
    axis, modes = axis_of(axis, job.x.ndim), one_each(mode, job.x.ndim)
    smooth = [job.correlation(np.array([1, middle, 1]), k, modes[k]) for k in range(job.x.ndim) if k != axis]
    return job.finish([job.correlation(np.array([-1.0, 0, 1]), axis, modes[axis]), *smooth])


@or_scipy
def sobel(input: Any, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0) -> Array:
    """The difference along an axis, smoothed by 1, 2, 1 along the others."""
    return _edges(input, axis, output, mode, cval, 2.0)


@or_scipy
def prewitt(input: Any, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0) -> Array:
    """The difference along an axis, smoothed by 1, 1, 1 along the others."""
    return _edges(input, axis, output, mode, cval, 1.0)


@or_scipy
def laplace(input: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, *, axes: Any = None) -> Array:
    """The sum of the second differences along the axes."""
    job = _Job(input, output, cval)
    weights, chosen = np.array([1.0, -2, 1]), axes_of(axes, job.x.ndim)
    return job.out.deliver(job.over_axes(lambda axis, m: job.run([job.correlation(weights, axis, m)]), mode, chosen))
