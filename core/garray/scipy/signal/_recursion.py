"""Filters given by a difference equation."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

import garray as ga
from garray.scipy._arguments import (
    DOUBLE,
    array,
    axis_of,
    constant,
    integer,
    is_differentiated,
    on_host,
    require_finite,
    result_dtype,
)
from garray.scipy._core import DType
from garray.scipy._host import accept, or_scipy
from garray.scipy._stencils import cast
from garray.scipy.signal import _coefficients
from garray.scipy.signal._convolution import slid
from garray.scipy.signal._state_space import system_of

__all__ = ["lfilter", "sosfilt", "filtfilt", "sosfiltfilt"]

Array = ga.garray
Sections = NDArray[Any] | Array
"""They are on the device only if they are being differentiated."""


def continued(x: Array, width: int, how: str | None) -> Array:
    """Lines along the last axis, with `width` more samples at each end."""
    if how is None or not width:
        return x
    if how in ("zeros", "constant"):
        ends = [x[..., :1], x[..., -1:]] if how == "constant" else [ga.zeros(1, x.dtype)] * 2
        before, after = (ga.broadcast_to(end, (*x.shape[:-1], width)) for end in ends)
    else:
        accept(how in ("odd", "even") and width < x.shape[-1], "that padding")
        before, after = x[..., width:0:-1], x[..., -2 : -width - 2 : -1]
        if how == "odd":
            before, after = 2 * x[..., :1] - before, 2 * x[..., -1:] - after
    return ga.concatenate([before, x, after], -1)


def _is_recursive(sections: Sections) -> bool:
    return len(sections) > 1 or bool(sections[0, 1, 1:].any())


def _has_feedback(a: Any) -> bool:
    return bool((len(a) if isinstance(a, list | tuple) else np.size(a)) > 1)


def _dtype_of(value: Any) -> DType:
    if hasattr(value, "dtype"):
        return np.dtype(value.dtype)
    return np.result_type(*map(_dtype_of, value)) if is_differentiated(value) else on_host(value).dtype


class _Lines:
    """A signal as rows along its axis."""

    def __init__(self, x: Any, axis: int, *others: Any) -> None:
        signal = array(x)
        accept(signal.ndim, "a 0-d array")
        self.axis, self.shape = axis_of(axis, signal.ndim), signal.shape
        given = [signal, *(each for each in others if each is not None)]
        common = np.result_type(*(_dtype_of(each) for each in given))
        accept(common.char in "fdFD", f"dtype {common}")
        self.dtype: DType = result_dtype(common, *given)
        self.rows = self.flattened(signal)

    def check_idle_feedback(self, sections: Sections, zi: Any = None) -> None:
        """SciPy feeds NaN back even through coefficients of zero, where we take the filter for a convolution."""
        if not _is_recursive(sections):
            require_finite(self.rows, *([] if zi is None else [array(zi)]))

    def with_length(self, n: int) -> tuple[int, ...]:
        return (*self.shape[: self.axis], n, *self.shape[self.axis + 1 :])

    def flattened(self, x: Array) -> Array:
        return ga.moveaxis(x, self.axis, -1).reshape(math.prod(self.with_length(1)), x.shape[self.axis])

    def restored(self, rows: Array) -> Array:
        others = (*self.shape[: self.axis], *self.shape[self.axis + 1 :])
        return ga.moveaxis(cast(rows, self.dtype).reshape(*others, rows.shape[1]), -1, self.axis)


def _ratio(b: Any, a: Any) -> Sections:
    """A numerator and a denominator as one section."""
    if is_differentiated([b, a]):
        return _coefficients.ratio(b, a)
    top, bottom = np.atleast_1d(on_host(b), on_host(a))
    accept(top.ndim == bottom.ndim == 1 and top.size and bottom.size and bottom[0], "those coefficients")
    accept(np.isfinite(top).all(), "coefficients that are NaN or infinite")
    section = np.zeros((1, 2, max(len(top), len(bottom))), np.result_type(top, bottom, DOUBLE))
    section[0, 0, : len(top)], section[0, 1, : len(bottom)] = top, bottom
    return section / bottom[0]


def _sections(sos: Any) -> Sections:
    if is_differentiated(sos):
        return _coefficients.second_order(sos)
    rows = np.atleast_2d(on_host(sos))
    accept(rows.shape[1:] == (6,) and len(rows) and (rows[:, 3] == 1).all(), "those sections")
    return rows.astype(np.result_type(rows, DOUBLE)).reshape(-1, 2, 3)


def _run(sections: Sections, rows: Array, start: Array | None, dtype: DType, final: bool) -> tuple[Array, Any]:
    if not rows.size:
        return rows.copy(), None if start is None else start.copy()
    if isinstance(sections, Array):
        return _coefficients.run(sections, rows, start)
    if _is_recursive(sections):
        return system_of(sections).run(rows, start, final)
    n, taps = rows.shape[1], sections[0, :1]
    y = slid(rows, constant(taps, dtype), [range(len(rows)), range(n + (taps.size - 1) * (start is not None))], dtype)
    if start is not None:
        y[:, : taps.size - 1] += start
    return y[:, :n], y[:, n:]


@or_scipy
def lfilter(b: Any, a: Any, x: Any, axis: int = -1, zi: Any = None) -> Any:
    """`x` through the filter `b / a`; and, given its first state `zi`, the last."""
    section, lines = _ratio(b, a), _Lines(x, axis, b, a, zi)
    accept(lines.rows.size or (zi is None and _has_feedback(a)), "an empty array")
    if _has_feedback(a):
        lines.check_idle_feedback(section, zi)
    if zi is None:
        return lines.restored(_run(section, lines.rows, None, lines.dtype, False)[0])
    start, shape = array(zi), lines.with_length(section.shape[2] - 1)
    fits = start.ndim == len(shape) and all(n in (1, m) for n, m in zip(start.shape, shape))
    accept(fits and start.shape[lines.axis] == shape[lines.axis], "a zi of that shape")
    y, last = _run(section, lines.rows, lines.flattened(ga.broadcast_to(start, shape)), lines.dtype, True)
    return lines.restored(y), lines.restored(last)


@or_scipy
def sosfilt(sos: Any, x: Any, axis: int = -1, zi: Any = None) -> Any:
    """`x` through second-order sections in series; and, given their first state `zi`, the last."""
    sections, lines = _sections(sos), _Lines(x, axis, sos, zi)
    accept(lines.shape[lines.axis], "an empty axis")
    lines.check_idle_feedback(sections, zi)
    if zi is None:
        return lines.restored(_run(sections, lines.rows, None, lines.dtype, False)[0])
    start = array(zi)
    accept(start.shape == (len(sections), *lines.with_length(2)), "a zi of that shape")
    y, last = _run(sections, lines.rows, ga.hstack([lines.flattened(each) for each in start]), lines.dtype, True)
    return lines.restored(y), ga.stack([lines.restored(each) for each in ga.hsplit(last, len(sections))])


def _there_and_back(sections: Sections, lines: _Lines, padtype: Any, padlen: Any, taps: int) -> Array:
    width = 0 if padtype is None else 3 * taps if padlen is None else integer(padlen)
    accept(padtype != "zeros" and 0 <= width < lines.rows.shape[1] and sections.shape[2] > 1, "that padding")
    if isinstance(sections, Array):
        level = _coefficients.settled(sections)
    else:
        numerator, is_finite = sections[0, 0], not _is_recursive(sections)
        settled = np.cumsum(numerator[:0:-1])[::-1] if is_finite else system_of(sections).settled()
        level = constant(settled, lines.dtype if is_finite else settled.dtype)
    y = continued(lines.rows, width, padtype)
    for _ in range(2):
        y = _run(sections, y, y[:, :1] * level, lines.dtype, False)[0][:, ::-1]
    return lines.restored(y[:, width : y.shape[1] - width])


@or_scipy
def filtfilt(
    b: Any,
    a: Any,
    x: Any,
    axis: int = -1,
    padtype: Any = "odd",
    padlen: Any = None,
    method: str = "pad",
    irlen: Any = None,
) -> Array:
    """`lfilter` forwards and then backwards, which shifts no phase."""
    accept(method == "pad", "that method")
    section, lines = _ratio(b, a), _Lines(x, axis, b, a)
    if _has_feedback(a):
        lines.check_idle_feedback(section)
    return _there_and_back(section, lines, padtype, padlen, section.shape[2])


@or_scipy
def sosfiltfilt(sos: Any, x: Any, axis: int = -1, padtype: Any = "odd", padlen: Any = None) -> Array:
    """`sosfilt` forwards and then backwards, which shifts no phase."""
    sections = _sections(sos)
    taps = 2 * len(sections) + 1 - int((sections[:, :, 2] == 0).sum(0).min())
    lines = _Lines(x, axis, sos)
    lines.check_idle_feedback(sections)
    return _there_and_back(sections, lines, padtype, padlen, taps)
