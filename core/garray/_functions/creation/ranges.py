"""Evenly spaced numbers."""

from __future__ import annotations

import math
import operator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from garray._array.array import garray
from garray._array.coercion import TYPED, as_arrays, asarray, dtypes_among, narrowed_in_range, tape_among, tape_of
from garray._array.copies import copy_as
from garray._array.dtypes import DType, NotOursError, as_dtype, inexact, kept_in_range, narrowed, promote, scalar_kind
from garray._array.elementwise import Elementwise
from garray._array.instructions import counter
from garray._array.known import MOST_KNOWN, also_known
from garray._array.scalars import launch_value
from garray._functions.conventions import DeviceLike, places
from garray._functions.creation.arrays import array, zeros
from garray._functions.manipulation.reshaping import expand_dims, moveaxis, ndim
from garray._functions.mathematical import arithmetic, reductions
from garray._functions.mathematical.elementary import log10
from garray._functions.mathematical.floating import floor
from garray._record.layout import broadcast_shapes
from garray._record.program import INT64
from garray._record.tape import Tape
from garray._record.tapes import precision
from garray._runtime.devices import started

__all__ = ["arange", "linspace", "logspace", "geomspace"]

_SINGLE = np.dtype(np.float32)
_POINT = 61
_COMPLEX = Elementwise("range of complex numbers", lambda real, imag: real.apply("complex", imag))


def _in_single(tape: Tape, start: float, step: Fraction | float, count: int, last: float | None = None) -> garray:
    """`start + i * step` in float32, rounded once, with no float64: the sum is made in 64-bit fixed point."""
    i = counter(tape, (count,))
    largest = max(abs(start), abs(start + float(step) * max(count - 1, 1)))
    if math.isfinite(step) and 2.0**-126 <= largest < 2.0**128:
        scale = Fraction(2) ** (math.frexp(largest)[1] - 1)
        unit, spare = scale / 2 ** (_POINT - 1), 62 - count.bit_length()
        whole, part = divmod(round(Fraction(step) / unit * 2**spare), 2**spare)
        fixed = i * whole + ((i * part + 2 ** (spare - 1)) >> spare) + round(Fraction(start) / unit)
        values = copy_as(fixed, _SINGLE) * 2.0 ** (1 - _POINT) * float(scale)
    else:
        values = copy_as(i, _SINGLE) * float(step) + start
    # Fixed point would lose an end that is tiny beside the other.
    values = arithmetic.where(i == 0, start, values)
    return values if last is None else arithmetic.where(i == count - 1, last, values)


def _number(x: Any) -> Any:
    if isinstance(x, garray | np.ndarray | np.generic):
        return x.item()
    if scalar_kind(x) is None:
        raise NotOursError(f"arange takes numbers, not {type(x).__name__}")
    return x


def arange(
    start: Any = None, stop: Any = None, step: Any = 1, dtype: DTypeLike | None = None, *, device: DeviceLike = None
) -> garray:
    """Numbers from `start` up to `stop`, `step` apart."""
    if stop is None or start is None:
        start, stop = 0, start if stop is None else stop
    given = (start, stop, 1 if step is None else step)
    tape = tape_among(given) if device is None else tape_of(device)
    start, stop, step = numbers = tuple(map(_number, given))
    if any(isinstance(n, complex) for n in numbers):
        raise NotOursError("arange takes real numbers; use linspace for complex ones")
    whole = all(isinstance(n, int) for n in numbers)
    span = -((start - stop) // step) if whole else (stop - start) / step
    if not math.isfinite(span):
        raise ValueError("arange: cannot compute length")
    count = max(math.ceil(span), int(stop != start and span == 0 and (stop > start) == (step > 0)))
    if dtype is not None:
        chosen = as_dtype(dtype)
    elif whole:
        chosen = INT64
    else:
        chosen = narrowed(np.dtype(np.float64), dtypes_among([*map(kept_in_range, given)]))
        if chosen == _SINGLE:
            return _in_single(tape, start, (start + step) - start if count > 1 else 0, count)
    if chosen.kind == "b" and count > 2:
        raise TypeError("arange() is only supported for booleans when the result has at most length 2.")
    # As NumPy does: round the first two to the dtype, and go on by their difference.
    first = launch_value(start if count else 0, chosen)
    second = launch_value(start + step, chosen) if count > 1 else first
    i = counter(tape, (count,))
    if chosen.kind in "biu":
        values = i if (first, second) == (0, 1) else i * _wrapped(second - first) + _wrapped(first)
    else:
        values = copy_as(i, np.promote_types(chosen, _SINGLE)) * (second - first) + first
        values = arithmetic.where(i == 0, first, arithmetic.where(i == 1, second, values))
    values = asarray(values, chosen)
    small_integers = chosen.kind in "iu" and count <= MOST_KNOWN and max(abs(first), abs(second)) < 2**48
    # Loops go over short ranges of integers, and would otherwise read each one from the device.
    return also_known(values, np.arange(count) * (second - first) + first) if small_integers else values


def _wrapped(n: int) -> int:
    return (n + 2**63) % 2**64 - 2**63


def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> Any:
    """`num` evenly spaced numbers from `start` to `stop`."""
    num = operator.index(num)
    if num < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    gaps = num - 1 if endpoint else num
    tape = tape_among((start, stop)) if device is None else tape_of(device)
    here = started[tape.name]
    target = None if dtype is None else as_dtype(dtype)
    with here:
        working = _working_dtype(start, stop, target)
    numbers = scalar_kind(start) is not None and scalar_kind(stop) is not None
    if numbers and target is not None and target.kind in "biu":
        # Flooring turns a difference in the last bit of a float64 into one of a whole unit.
        host, step = np.linspace(start, stop, num, endpoint, retstep=True, dtype=target)
        values, step = asarray(host, device=here), asarray(step, working, device=here)
    elif numbers and precision() == 32 and working in (np.float32, np.complex64):
        ends = complex(start), complex(stop)
        values = _real_line(tape, ends[0].real, ends[1].real, num, gaps)
        if working.kind == "c":
            values = _COMPLEX(values, _real_line(tape, ends[0].imag, ends[1].imag, num, gaps))
        step = (stop - start) / gaps if gaps > 0 else math.nan
    elif numbers and working == np.float64 and gaps > 0 and (step := (float(stop) - float(start)) / gaps):
        i = counter(tape, (num,))  # as `_line`, with the step worked out once
        values = arithmetic.where(i == gaps, float(stop), copy_as(i, working) * step + float(start))
    else:
        first, last = (asarray(x, working, device=here) for x in (start, stop))
        values, step = _line(first, last, num, gaps)
        if target is not None and target.kind in "iu":
            values = floor(values)
    values = asarray(values if axis == 0 else moveaxis(values, 0, axis), target)
    return (values, copy_as(asarray(step, working, device=here), scalar=True)) if retstep else values


def _working_dtype(start: Any, stop: Any, target: DType | None) -> DType:
    if not isinstance(start, TYPED) and not isinstance(stop, TYPED):
        start, stop = kept_in_range(start), kept_in_range(stop)
    arrays = iter(as_arrays(*(x for x in (start, stop) if scalar_kind(x) is None)))
    working = inexact(promote(*(scalar_kind(x) or next(arrays).dtype for x in (start, stop))))
    if target in (np.float64, np.complex128) and precision() == 32:
        return np.promote_types(working, np.float64)
    return working


def _real_line(tape: Tape, start: float, stop: float, num: int, gaps: int) -> garray:
    exact = math.isfinite(stop - start)
    step = (Fraction(stop) - Fraction(start) if exact else stop - start) / max(gaps, 1)
    return _in_single(tape, start, step, num, stop if 0 < gaps < num else None)


def _line(start: garray, stop: garray, num: int, gaps: int) -> tuple[garray, Any]:
    """NumPy's own arithmetic, step for step."""
    delta = stop - start
    i = places(start, (num, *broadcast_shapes(start.shape, stop.shape)))
    counts = copy_as(i, start.dtype)
    if gaps <= 0:
        return counts * delta + start, math.nan
    step = delta / gaps
    underflows = reductions.any(step == 0) if step.ndim else step == 0
    values = arithmetic.where(underflows, counts / gaps * delta, counts * step) + start
    return arithmetic.where(i == gaps, stop, values), step


def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> garray:
    """`base` to each power in `linspace(start, stop, num)`."""
    if not any(isinstance(x, garray) for x in (start, stop, base)):
        return _tabulated(np.logspace(start, stop, num, endpoint, base, dtype, axis), dtype, start, stop, base)
    with started[tape_among((start, stop, base)).name]:
        if scalar_kind(base) is None:
            rank = max(map(ndim, (start, stop, base)))
            start, stop, base = (array(x, copy=None, ndmin=rank) for x in as_arrays(start, stop, base))
            start = start + zeros((), promote(base.dtype, as_dtype(None)))  # the exponents take the base's precision
            base = expand_dims(base, axis)
        return asarray(arithmetic.power(base, linspace(start, stop, num, endpoint, axis=axis)), dtype)


def geomspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: DTypeLike | None = None, axis: int = 0
) -> garray:
    """`num` numbers from `start` to `stop`, each a constant multiple of the last."""
    if not any(isinstance(x, garray) for x in (start, stop)):
        return _tabulated(np.geomspace(start, stop, num, endpoint, dtype, axis), dtype, start, stop)
    first, last = as_arrays(start, stop)
    working = promote(first.dtype, last.dtype, as_dtype(None), *([] if dtype is None else [as_dtype(dtype)]))
    first, last = asarray(first, working), asarray(last, working)
    if reductions.any((first == 0) | (last == 0)):
        raise ValueError("Geometric sequence cannot include zero")
    sign = arithmetic.sign(first)
    values = sign * logspace(log10(first / sign), log10(last / sign), num, endpoint)
    i = places(first, values.shape)
    values = arithmetic.where(i == 0, first, arithmetic.where(i == num - 1, last, values) if endpoint else values)
    return asarray(moveaxis(values, 0, axis), dtype)


def _tabulated(host: Any, dtype: DTypeLike | None, *given: Any) -> garray:
    """NumPy's table for host arguments. A float32 exponent would cost the powers several digits."""
    return asarray(host if dtype is not None else narrowed_in_range(host, dtypes_among(given)))
