"""The backward steps of the routines: products, scans, sorts, convolutions and transforms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import garray as ga
from garray._gradients import engine, linalg
from garray._gradients.calls import Call, Rule, Shares
from garray._gradients.kernels import product

Array = ga.garray


def _matmul(call: Call, g: Array) -> Shares:
    """Each share is laid out as its factor is, so that it needs no copy."""

    def product_like(place: int, left: Array, right: Array) -> Array:
        _, rows, columns = call.layouts[place].strides
        return (right.mT @ left.mT).mT if 0 < rows < columns else left @ right

    a, b = call.inputs
    return (
        product_like(0, g, linalg.adjoint(b)) if call.moving[0] else None,
        product_like(1, linalg.adjoint(a), g) if call.moving[1] else None,
    )


def _scan(call: Call, g: Array, op: str) -> Shares:
    if op == "sum":
        return (ga.cumsum(g[:, ::-1], 1)[:, ::-1],)
    (x,), (y,) = call.inputs, call.outputs
    if op == "prod":
        # An element's share is the product before it, times r[i] = g[i] + x[i + 1] * r[i + 1]. Doubling solves that
        # with no division, so zeros are no special case.
        rest, links, reach = g.copy(), ga.roll(x.conj(), -1, 1), 1
        while reach < g.shape[1]:
            rest[:, :-reach] += product(rest[:, reach:], links[:, :-reach])
            links[:, :-reach] *= links[:, reach:]
            reach *= 2
        rest[:, 1:] = product(rest[:, 1:], y[:, :-1].conj())
        return (rest,)
    own = ga.arange(x.size, device=x.device).reshape(x.shape)
    share = ga.zeros(x.size, g.dtype, device=g.device)
    engine.combine_at("add", share, ga.maximum.accumulate(ga.where(x == y, own, own[:, :1]), 1), g)
    return (share.reshape(x.shape),)


def _sort(call: Call, g: Array) -> Shares:
    order = ga.argsort(call.inputs[0], 1, stable=True)
    share = ga.empty(g.size, g.dtype, device=g.device)
    engine.combine_at("write", share, order + ga.arange(0, g.size, g.shape[1], device=g.device)[:, None], g)
    return (share.reshape(g.shape),)


def _partition(call: Call, g: Array) -> Shares:
    return (*_sort(call, ga.take_along_axis(g, ga.argsort(call.outputs[0], 1, stable=True), 1)), None)


def _convolve(call: Call, g: Array, mode: str) -> Shares:
    (n,), (m,) = (layout.shape for layout in call.layouts)
    start = {"full": 0, "same": (m - 1) // 2, "valid": m - 1}[mode]
    full = ga.pad(g, (start, n + m - 1 - start - len(g)))
    return [ga.correlate(full, other) if moves else None for moves, other in zip(call.moving, call.inputs[::-1])]


def _totals(call: Call, g: Array) -> Shares:
    """A GPU adds up a histogram's weights as integers, which have no slope."""
    return None, engine.pick(g, call.inputs[0])


def _transposed_transform(g: Array, kind: str, n: int, axis: int, inverse: bool) -> Array:
    """For one unscaled transform of `n` points."""
    if kind == "c2c":
        return ga.fft.fft(g, axis=axis) if inverse else ga.fft.ifft(g, axis=axis, norm="forward")
    if kind == "r2c":
        return ga.fft.ifft(g, n, axis, norm="forward").real
    share = ga.fft.rfft(g, axis=axis)
    mirrored = ga.moveaxis(share, axis, 0)[1 : (n + 1) // 2]
    mirrored *= 2
    return share


def _transform(kind: str) -> Rule:
    def pullback(call: Call, g: Array, inverse: bool = False) -> Shares:
        n = call.layouts[0].shape[1] if kind == "r2c" else g.shape[1]
        return (_transposed_transform(g, kind, n, 1, inverse),)

    return Rule(pullback)


def _transforms_on_host(call: Call, g: Array, steps: Sequence[tuple[str, int, int]], inverse: bool) -> Shares:
    """Each step first cut or padded its axis."""
    shape, lengths = list(call.layouts[0].shape), []
    for kind, n, axis in steps:
        lengths.append(shape[axis])
        shape[axis] = n // 2 + 1 if kind == "r2c" else n
    for (kind, n, axis), length in zip(steps[::-1], lengths[::-1]):
        g = ga.moveaxis(_transposed_transform(g, kind, n, axis, inverse), axis, 0)[:length]
        g = ga.moveaxis(ga.pad(g, [(0, length - len(g)), *[(0, 0)] * (g.ndim - 1)]), 0, axis)
    return (g,)


RULES: dict[str, Rule] = {
    "matmul": Rule(_matmul, "other inputs", only_records=True),
    "convolve": Rule(_convolve, "other inputs"),
    "totals": Rule(_totals, "other inputs"),
    "scan sum": Rule(_scan, only_records=True),
    "scan": Rule(_scan, "inputs", keeps_outputs=True),
    "sort": Rule(_sort, "inputs"),
    "partition": Rule(_partition, "inputs", keeps_outputs=True),
    **{f"fft.{kind}": _transform(kind) for kind in ("c2c", "r2c", "c2r")},
    "fft": Rule(_transforms_on_host),
    **linalg.RULES,
}


def rule_for(name: str, options: tuple[Any, ...]) -> Rule | None:
    return RULES.get("scan sum" if (name, options) == ("scan", ("sum",)) else name)
