"""Folds, scatters and searches from scalar ops on whole arrays, so that they follow the contract in any library."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from garray.backend._kernel import Apply, Constant
from garray.backend._scalar_ops import SCALAR_OPS

if TYPE_CHECKING:
    from garray.backend._compose import Composer

Array = Any
DType = np.dtype[Any]

_COMBINE = {"sum": "add", "prod": "multiply", "min": "minimum", "max": "maximum"}
_INT64 = np.dtype(np.int64)


class Library(Protocol):
    """What these algorithms need of an `ArrayDevice`."""

    xp: Any
    place: Any

    @property
    def _composer(self) -> Composer: ...
    def constant(self, value: NDArray[Any]) -> Array: ...
    def apply(self, op: str, dtype: DType, *args: Array) -> Array: ...
    def take(self, array: Array, places: Array) -> Array: ...
    def put(self, array: Array, places: Array, values: Array) -> None: ...


def count_to(device: Library, n: int) -> Array:
    return device.xp.arange(n, dtype=device.xp.int64, device=device.place)


def _compute(device: Library, op: str, dtype: DType, *args: Array) -> Array:
    """An op on arguments of this dtype, composed if need be."""
    formula = device._composer.formula(op, dtype)
    if formula is None:
        return device.apply(op, SCALAR_OPS[op].result_dtype(dtype), *args)
    values = list(args)
    for node in formula.nodes[len(args) :]:
        if isinstance(node, Constant):
            values.append(device.constant(np.full(1, node.value, node.dtype)))
        elif isinstance(node, Apply):
            values.append(device.apply(node.op, node.dtype, *(values[arg] for arg in node.args)))
    return values[formula.result]


def gather(device: Library, dtype: DType, array: Array, places: Array, valid: Array) -> Array:
    zero, first = device.constant(np.zeros(1, dtype)), device.constant(np.zeros(1, _INT64))
    return device.apply(
        "where", dtype, valid, device.take(array, device.apply("where", _INT64, valid, places, first)), zero
    )


def fold(device: Library, op: str, dtype: DType, rows: Array) -> Array:
    """Neighbours are joined in pairs, which bounds a sum's error and lets the first of a tie win."""
    carried = [rows]
    if op not in _COMBINE:
        carried.append(device.xp.broadcast_to(count_to(device, rows.shape[1]), rows.shape))
    while (n := carried[0].shape[1]) > 1:
        first, second = ([x[:, start : n - n % 2 : 2] for x in carried] for start in (0, 1))
        if op in _COMBINE:
            joined = [_compute(device, _COMBINE[op], dtype, first[0], second[0])]
        else:
            wins = _beats(device, op, dtype, second[0], first[0])
            joined = [device.apply("where", kind, wins, b, a) for kind, a, b in zip((dtype, _INT64), first, second)]
        carried = [device.xp.concat([x, old[:, n - 1 :]], axis=1) if n % 2 else x for x, old in zip(joined, carried)]
    return carried[-1]


def _beats(device: Library, op: str, dtype: DType, later: Array, earlier: Array) -> Array:
    further = _compute(device, "less", dtype, *((later, earlier) if op == "argmin" else (earlier, later)))
    if dtype.kind not in "fc":
        return further
    return (further | _compute(device, "isnan", dtype, later)) & ~_compute(device, "isnan", dtype, earlier)


def scatter(device: Library, op: str, dtype: DType, array: Array, places: Array, values: Array) -> None:
    """Each round doubles how many of a place's values its last entry has taken in."""
    xp, order = device.xp, device.xp.argsort(places, stable=True)
    places, values, reach = places[order], device.take(values, order), 1
    while (same := places[reach:] == places[:-reach]).any():
        joined = _compute(device, op, dtype, values[:-reach], values[reach:])
        values = xp.concat([values[:reach], device.apply("where", dtype, same, joined, values[reach:])])
        reach *= 2
    last = count_to(device, places.shape[0])[xp.concat([places[1:] != places[:-1], places[-1:] >= 0])]
    places = places[last]
    device.put(array, places, _compute(device, op, dtype, device.take(array, places), device.take(values, last)))


def search(device: Library, side: str, dtype: DType, array: Array, value: Array, start: Array, count: Any) -> Array:
    """A binary search at every index at once."""
    low, high = count * 0, count
    while (unsettled := low < high).any():
        middle = (low + high) >> 1
        probe = gather(device, dtype, array, start + middle, unsettled)
        pair = (probe, value) if side == "left" else (value, probe)
        above = _sorts_before(device, dtype, *pair) ^ (side == "right")
        low = device.apply("where", _INT64, unsettled & above, middle + 1, low)
        high = device.apply("where", _INT64, unsettled & ~above, middle, high)
    return low


def _sorts_before(device: Library, dtype: DType, a: Array, b: Array) -> Array:
    """NaN goes last. Among complex numbers, a NaN in the real part counts for more than one in the other."""
    if dtype.kind not in "fc":
        return _compute(device, "less", dtype, a, b)
    real = np.finfo(dtype).dtype
    parts = [[device.apply(op, real, z) for z in (a, b)] for op in ("real", "imag")] if dtype.kind == "c" else [[a, b]]
    nans = [[_compute(device, "isnan", real, x) for x in pair] for pair in parts]
    keys = [(~x & y, x & ~y) for x, y in nans]
    keys += [(_compute(device, "less", real, x, y), _compute(device, "less", real, y, x)) for x, y in parts]
    before = keys.pop()[0]
    for less, greater in reversed(keys):
        before = less | (~greater & before)
    return before
