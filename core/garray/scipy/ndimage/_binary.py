"""Binary morphology."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

import garray as ga
from garray.scipy._arguments import axes_of, integer, on_host
from garray.scipy._host import accept, or_scipy
from garray.scipy._margins import extended
from garray.scipy.ndimage._conventions import Array, Output, image, mirrored, one_each, placed
from garray.scipy.ndimage._label import components, is_connectivity, neighbours
from garray.scipy.ndimage._order import extreme_of

__all__ = [
    *("generate_binary_structure", "binary_erosion", "binary_dilation", "binary_opening", "binary_closing"),
    *("binary_propagation", "binary_fill_holes", "binary_hit_or_miss"),
]

_BOOL = np.dtype(bool)
_STEPS_A_CHECK = 8


@or_scipy
def generate_binary_structure(rank: int, connectivity: int) -> Any:
    """The neighbours within `connectivity` steps along different axes, on the host, where filters read them."""
    return neighbours(max(integer(rank), 0), max(integer(connectivity), 1))


def _binary(input: Any, output: Any) -> tuple[Array, Output]:
    x = image(input)
    is_array = isinstance(output, ga.garray | np.ndarray)  # SciPy ignores a dtype here
    return x != 0, Output(output if is_array else None, _BOOL, x.shape, "biuf")


def _repeated(
    op: Any, x: Array, structure: Any, iterations: int, mask: Any, border_value: Any, origin: Any, axes: Any
) -> Array:
    """Erode, with `minimum`, or dilate, with `maximum`. Fewer than one iteration means until nothing changes."""
    chosen, iterations, border = axes_of(axes, x.ndim), integer(iterations), bool(integer(border_value))
    footprint = neighbours(len(chosen), 1) if structure is None else on_host(structure, bool)
    footprint, widths = placed(footprint, origin, chosen, x.ndim)
    footprint, widths = mirrored(footprint, widths) if op is ga.maximum else (footprint, widths)
    accept(footprint.any(), "an empty structure")
    if mask is not None:
        mask = image(mask) != 0
        accept(mask.shape == x.shape, "a mask of that shape")
    for step in itertools.count(1) if x.size else ():
        moved = extreme_of(op, extended(x, widths, "constant", border), footprint)
        x, before = moved if mask is None else ga.where(mask, moved, x), x
        if step == iterations or (iterations < 1 and not step % _STEPS_A_CHECK and ga.array_equal(x, before)):
            break
    return x


@or_scipy
def binary_erosion(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """Where the structure fits within the input."""
    x, out = _binary(input, output)
    return out.deliver(_repeated(ga.minimum, x, structure, iterations, mask, border_value, origin, axes))


@or_scipy
def binary_dilation(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """The union of the structure placed at each element of the input."""
    x, out = _binary(input, output)
    return out.deliver(_repeated(ga.maximum, x, structure, iterations, mask, border_value, origin, axes))


@or_scipy
def binary_opening(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """Erosion and then dilation."""
    (x, out), how = _binary(input, output), (structure, iterations, mask, border_value, origin, axes)
    return out.deliver(_repeated(ga.maximum, _repeated(ga.minimum, x, *how), *how))


@or_scipy
def binary_closing(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """Dilation and then erosion."""
    (x, out), how = _binary(input, output), (structure, iterations, mask, border_value, origin, axes)
    return out.deliver(_repeated(ga.minimum, _repeated(ga.maximum, x, *how), *how))


@or_scipy
def binary_propagation(
    input: Any,
    structure: Any = None,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """Dilation within a mask, until nothing changes."""
    x, out = _binary(input, output)
    return out.deliver(_repeated(ga.maximum, x, structure, -1, mask, border_value, origin, axes))


@or_scipy
def binary_fill_holes(
    input: Any, structure: Any = None, output: Any = None, origin: Any = 0, *, axes: Any = None
) -> Any:
    """The input, with the background that cannot be reached from outside it."""
    x, out = _binary(input, output)
    footprint = neighbours(x.ndim, 1) if structure is None else on_host(structure, bool)
    centred = axes is None and not any(one_each(origin, x.ndim))
    if (
        x.size
        and x.ndim > 1
        and centred
        and is_connectivity(footprint, x.ndim)
        and (footprint >= neighbours(x.ndim, 1)).all()
    ):
        regions, _ = components(extended(~x, [(1, 1)] * x.ndim, "constant", True), footprint)
        filled = regions[(slice(1, -1),) * x.ndim] != 1  # the first region is the one around the array
    else:
        filled = ~_repeated(ga.maximum, ga.zeros_like(x), structure, -1, ~x, 1, origin, axes)
    result = out.deliver(filled)
    return None if result is output else result


@or_scipy
def binary_hit_or_miss(
    input: Any,
    structure1: Any = None,
    structure2: Any = None,
    output: Any = None,
    origin1: Any = 0,
    origin2: Any = None,
    *,
    axes: Any = None,
) -> Any:
    """Where one structure fits within the input, and the other within its background."""
    x, out = _binary(input, output)
    hits = neighbours(len(axes_of(axes, x.ndim)), 1) if structure1 is None else on_host(structure1, bool)
    misses = ~hits if structure2 is None else on_host(structure2, bool)
    found = _repeated(ga.minimum, x, hits, 1, None, 0, origin1, axes)
    if misses.any():
        found &= _repeated(ga.minimum, ~x, misses, 1, None, 1, origin1 if origin2 is None else origin2, axes)
    result = out.deliver(found)
    return None if result is output else result
