"""Differences, integrals and interpolation of sampled functions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from garray._array.array import garray
from garray._array.coercion import as_arrays, asarray
from garray._array.copies import copy_as
from garray._array.dtypes import DType, promote, scalar_kind
from garray._array.folds import Axes
from garray._array.instructions import emit, recipe_for
from garray._array.views import broadcast, contiguous, reshaped
from garray._functions.arguments import BOOL, DOUBLE, along, as_keys, cast, float_for, operand, unrounded
from garray._functions.creation.arrays import empty_like
from garray._functions.manipulation.joining import concatenate
from garray._functions.manipulation.reshaping import moveaxis, ravel
from garray._functions.mathematical import reductions
from garray._functions.mathematical.arithmetic import where
from garray._functions.sorting import argsort
from garray._functions.ufuncs.ufunc import real_dtype
from garray._record.layout import Layout, new_layout
from garray._record.program import INT64, Program, Value
from garray._record.recipes import Recipe

__all__ = ["diff", "ediff1d", "gradient", "trapezoid", "interp", "unwrap"]


def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> garray:
    """The `n`th difference along an axis."""
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n!r}")
    x = asarray(operand(a, prepend, append))
    if not n:
        return x
    if not x.ndim:
        raise ValueError("diff requires input that is at least one dimensional")
    axis = normalize_axis_index(axis, x.ndim)
    if prepend is not None or append is not None:
        edge = tuple(1 if other == axis else size for other, size in enumerate(x.shape))
        parts = as_arrays(*(part for part in (prepend, x, append) if part is not None))
        x = concatenate([part if part.ndim else broadcast(part, edge) for part in parts], axis)
    for _ in range(n):
        later, earlier = x[along(axis, slice(1, None))], x[along(axis, slice(-1))]
        x = later != earlier if x.dtype == BOOL else later - earlier
    return x


def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> garray:
    """The differences of the flattened array, between optional first and last values."""
    x = ravel(operand(ary, to_end, to_begin))
    steps = x[1:] - x[:-1]
    if to_begin is None and to_end is None:
        return steps
    parts = as_arrays(*(part for part in (to_begin, steps, to_end) if part is not None))
    return concatenate(parts, None, dtype=x.dtype)


def _derivative(f: garray, spacing: Any, edge_order: int) -> garray:
    """Along the last axis. `spacing` is one step, or the steps between neighbours."""
    out = empty_like(f)
    uneven = isinstance(spacing, garray) and spacing.ndim > 0
    if uneven:
        h, k = spacing[:-1], spacing[1:]
        out[..., 1:-1] = (
            -k / (h * (h + k)) * f[..., :-2] + (k - h) / (h * k) * f[..., 1:-1] + h / (k * (h + k)) * f[..., 2:]
        )
    else:
        out[..., 1:-1] = (f[..., 2:] - f[..., :-2]) / (2.0 * spacing)
    for end, inward in ((0, 1), (-1, -1)):
        first, second = f[..., end], f[..., end + inward]
        h = spacing[end] if uneven else spacing
        if edge_order == 1:
            out[..., end] = ((second - first) if end == 0 else (first - second)) / h
            continue
        k, third = spacing[end + inward] if uneven else spacing, f[..., end + 2 * inward]
        slope = -(2 * h + k) / (h * (h + k)) * first + (h + k) / (h * k) * second - h / (k * (h + k)) * third
        out[..., end] = inward * slope
    return out


def gradient(f: Any, *varargs: Any, axis: Axes = None, edge_order: int = 1) -> Any:
    """Central differences along each axis, given a step or coordinates for each: one array, or a tuple of several."""
    x = operand(f, *varargs)
    dtype = float_for(x.dtype, *varargs)
    x = cast(reductions.from_least(x, None) if dtype == np.float32 else x, dtype)
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    steps = [given if scalar_kind(given) is not None else as_arrays(x, given)[1] for given in varargs] or [1.0]
    if len(steps) == 1 and not getattr(steps[0], "ndim", 0):
        steps *= len(axes)
    if len(steps) != len(axes):
        raise TypeError("invalid number of arguments")
    if edge_order not in (1, 2):
        raise ValueError("'edge_order' must be 1 or 2")
    results = []
    for a, step in zip(axes, steps):
        if x.shape[a] <= edge_order:
            raise ValueError("a numerical gradient needs at least (edge_order + 1) elements along the axis")
        if isinstance(step, garray) and step.ndim:
            if step.shape != (x.shape[a],):
                raise ValueError("distances must be scalars, or 1d and as long as the corresponding dimension")
            if step.dtype.kind in "biu":  # float32 would round them together, and int64 may wrap
                step = cast(step, DOUBLE if float_for(step.dtype, x) == DOUBLE else INT64)
            step = diff(step)
        if isinstance(step, garray):
            step = cast(step, float_for(step.dtype, x))
        results.append(moveaxis(_derivative(moveaxis(x, a, -1), step, edge_order), -1, a))
    return results[0] if len(results) == 1 else tuple(results)


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> garray:
    """The integral along an axis, by the trapezoidal rule."""
    values, *places = as_arrays(*([y] if x is None else [y, x]), beside=[dx])
    inner = normalize_axis_index(axis, values.ndim)
    for place in places:
        dx = diff(place)[(..., *(None,) * (values.ndim - inner - 1))] if place.ndim == 1 else diff(place, axis=axis)
    return reductions.sum(dx * (values[along(inner, slice(1, None))] + values[along(inner, slice(-1))]) / 2.0, axis)


def _between(x: Value, x0: Value, x1: Value, y0: Value, y1: Value) -> Value:
    if y0.dtype.kind == "c":
        real, imag = (_between(x, x0, x1, y0.apply(part), y1.apply(part)) for part in ("real", "imag"))
        return real.apply("complex", imag)
    slope = (y1 - y0) / (x1 - x0).astype(y0.dtype)
    forward, backward = slope * (x - x0).astype(y0.dtype) + y0, y1 - slope * (x1 - x).astype(y0.dtype)
    # An infinite sample makes NaN from one side, or from both.
    y = forward.apply("isnan").where((backward.apply("isnan") & y0.apply("equal", y1)).where(y0, backward), forward)
    y = x.apply("equal", x0).where(y0, y)
    return x.apply("isnan").where(x.astype(y.dtype), y) if x.dtype.kind == "f" else y


def _interpolation(at: Layout, dtype: DType, ends: tuple[bool, bool]) -> Recipe:
    """The inputs are the points, the places twice, the samples, and those of `left` and `right` that `ends` has."""
    program, still = Program("interp", at.shape), (0,) * len(at.shape)
    x, n, true = program.load(at), program.scalar(INT64), program.constant(True, bool)
    after = program.search("right", x, program.constant(0, INT64), n)
    before, last = (after - 1).apply("maximum", 0), after.apply("minimum", n - 1)
    x0, y0 = (program.gather(kind, still, before, true) for kind in (at.dtype, dtype))
    x1, y1 = (program.gather_again(earlier, last, true) for earlier in (x0, y0))
    below, above = (program.walk(dtype, still) if given else y0 for given in ends)
    y = _between(x, x0, x1, y0, y1)
    y = (x < x0).where(below, ((after >= n) & (x > x0)).where(above, y))
    return program.store(y, new_layout(at.shape, dtype, scalar=True))


def _for_interpolation(
    x: Any, xp: Any, arrays: tuple[garray, ...], least: DType, period: float | None
) -> tuple[garray, garray, garray]:
    """The points and the places in one dtype, and the samples in the result's."""
    at, places, samples = arrays
    both = promote(at.dtype, places.dtype)
    if both.kind == "c":
        raise TypeError("x and xp must be real")
    dtype = promote(at.dtype, places.dtype, samples.dtype, least)
    # Integers are subtracted before they are rounded to floats, which keeps apart large ones such as times.
    whole = both if both == np.uint64 else INT64
    common = whole if both.kind in "biu" and period is None else real_dtype(dtype)
    if common == np.float32 and (any(v.dtype.kind in "iu" for v in (at, places)) or garray not in (type(x), type(xp))):
        at, places = unrounded(x, xp, beside=[samples])
        common = DOUBLE if DOUBLE in at.device.info.dtypes else common
    return cast(at, common), cast(places, common), cast(samples, dtype)


def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: float | None = None) -> garray:
    """Linear interpolation at `x` of the samples `fp` at the increasing places `xp`."""
    at, places, samples = as_keys(x, xp, fp, beside=(left, right))
    if places.ndim != 1 or places.shape != samples.shape:
        raise ValueError("fp and xp must be one-dimensional and of the same length.")
    if not places.size:
        raise ValueError("array of sample points is empty")
    if not at.dtype is places.dtype is samples.dtype is DOUBLE:
        at, places, samples = _for_interpolation(x, xp, (at, places, samples), float_for(INT64, left, right), period)
    dtype = samples.dtype
    if period is not None:
        if period == 0:
            raise ValueError("period must be a non-zero value")
        period = abs(period)
        at, places, left, right = at % period, places % period, None, None
        order = argsort(places)
        places, samples = places[order], samples[order]
        places = concatenate([places[-1:] - period, places, places[:1] + period])
        samples = concatenate([samples[-1:], samples, samples[:1]])
    ends = [reshaped(asarray(end, dtype, device=at.device), ()) for end in (left, right) if end is not None]
    places, tape = contiguous(places), at._tape
    recipe = recipe_for(tape, _interpolation, at._layout, dtype, (left is not None, right is not None))
    return emit(tape, recipe, [at, places, places, contiguous(samples), *ends], (len(places),))


def unwrap(p: Any, discont: float | None = None, axis: int = -1, *, period: float = 2 * math.pi) -> garray:
    """Add multiples of `period`, so that no step along an axis is larger than `discont`."""
    x = operand(p)
    steps = diff(x, axis=axis)
    dtype = (steps * period).dtype
    half = period / 2 if dtype.kind == "f" else period // 2
    wrapped = (steps + half) % period - half
    if dtype.kind == "f" or period % 2 == 0:
        wrapped = where((wrapped == -half) & (steps > 0), half, wrapped)
    corrections = where(abs(steps) < (period / 2 if discont is None else discont), 0, wrapped - steps)
    result, later = copy_as(x, dtype), along(axis % x.ndim, slice(1, None))
    result[later] = x[later] + reductions.cumsum(corrections, axis)
    return result
