"""Filters whose coefficients are being differentiated, and so stay on the device.

Sections have the shape `(count, 2, taps)`: a numerator and a denominator, which begins with 1.
"""

from __future__ import annotations

from typing import Any

import numpy as np

import garray as ga
from garray.scipy._arguments import DOUBLE, array, on_host
from garray.scipy._core import orders_of
from garray.scipy._host import accept
from garray.scipy._stencils import cast
from garray.scipy.signal._convolution import slid
from garray.scipy.signal._state_space import system_of

Array = ga.garray


def _widened(x: Array) -> Array:
    return cast(x, np.result_type(x.dtype, DOUBLE if DOUBLE in x.device.info.dtypes else np.float32))


def _vector(coefficients: Any) -> Array:
    """Python's floats keep all their digits."""
    items = coefficients if isinstance(coefficients, list | tuple) else [coefficients]
    wide = DOUBLE in ga.device().info.dtypes
    parts = [_widened(array(np.asarray(x) if wide and not isinstance(x, Array) else x)) for x in items]
    accept(parts and all(x.ndim <= (items is not coefficients) for x in parts), "those coefficients")
    return ga.hstack(parts)


def ratio(b: Any, a: Any) -> Array:
    top, bottom = _vector(b), _vector(a)
    accept(top.size and bottom.size and bottom[0] != 0, "those coefficients")
    taps = max(len(top), len(bottom))
    return ga.stack([ga.pad(x, (0, taps - len(x))) for x in (top, bottom)])[None] / bottom[0]


def second_order(sos: Any) -> Array:
    is_flat = not np.ndim(sos[0])
    rows = ga.stack([_vector(row) for row in ([sos] if is_flat else sos)])
    accept(rows.shape[1] == 6 and (rows[:, 3] == 1).all(), "those sections")
    return (rows / rows[:, 3:4]).reshape(-1, 2, 3)


def settled(sections: Array) -> Array:
    """The state after a long run of ones."""
    level: Any = 1
    states = []
    for b, a in sections:
        gain = b.sum() / a.sum()
        states.append(level * ga.cumsum((b - gain * a)[:0:-1])[::-1])
        level = level * gain
    return ga.concatenate(states)


def _convolved(rows: Array, taps: Array, length: int) -> Array:
    return slid(rows, taps[None], [range(len(rows)), range(length)], np.result_type(rows.dtype, taps.dtype))


def run(sections: Array, rows: Array, start: Array | None) -> tuple[Array, Array]:
    """The output and the last state. A section's output `y` solves `a * y = b * x + start`, where `*` convolves.

    The recursion needs its coefficients on the host, so it uses `a0`, which is `a` as a constant. Then `y` is a fixed
    point of `a0 * y = b * x + start - (a - a0) * y`, and each round of that makes one more derivative exact.
    """
    n, order, states = rows.shape[1], sections.shape[2] - 1, []
    for k, (b, a) in enumerate(sections):
        drive = _convolved(rows, b, n + order)
        if start is not None:
            drive = drive + ga.pad(start[:, k * order : (k + 1) * order], [(0, 0), (0, n)])
        fixed = ga.stop_gradient(a)
        poles = np.stack([np.eye(1, order + 1)[0], on_host(fixed)])[None]

        def fed_back(x: Array, poles: Any = poles) -> Array:
            return system_of(poles).run(x, None, False)[0] if poles[0, 1, 1:].any() else x

        rows = fed_back(drive[:, :n])
        for _ in range(orders_of(sections)):
            rows = fed_back(drive[:, :n] - _convolved(rows, a - fixed, n))
        states.append((drive - _convolved(rows, a, n + order))[:, n:])
    return rows, ga.hstack(states)
