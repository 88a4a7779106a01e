"""Connected components: number the runs along the last axis, and join those that touch by union-find in rounds."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

import garray as ga
from garray.scipy._arguments import on_host
from garray.scipy._core import combine_at, pick
from garray.scipy._host import accept, or_scipy
from garray.scipy._margins import extended
from garray.scipy._stencils import shifted
from garray.scipy.ndimage._conventions import Array, Output, image

__all__ = ["label"]


def neighbours(rank: int, connectivity: int) -> NDArray[np.bool]:
    return np.asarray(abs(np.indices([3] * rank) - 1).sum(0) <= connectivity)


def is_connectivity(structure: NDArray[Any], rank: int) -> bool:
    return structure.shape == (3,) * rank and np.array_equal(structure, np.flip(structure))


def components(x: Array, structure: NDArray[Any]) -> tuple[Array, int]:
    """Labels from 1, in the C order of each component's first element, and their count."""
    rank = x.ndim
    padded = extended(x, [(1, 1)] * (rank - 1) + [(2, 1)], "constant")
    accept(padded.size < 2**31, "so large an array")
    window, centre = (*[3] * (rank - 1), 4), (*[1] * (rank - 1), 2)

    def at(offset: Any, back: int = 0) -> Array:
        return shifted(padded, window, [*np.add(centre, offset)[:-1].tolist(), 2 + offset[-1] - back])

    here, in_runs = [0] * rank, bool(structure[(*[1] * (rank - 1), 0)])
    starts = x & ~at(here, 1) if in_runs else x
    run = ga.cumsum(starts.astype(np.int32), dtype=np.int32)  # 0 is the background's
    steps = [int(np.prod(x.shape[axis + 1 :])) for axis in range(rank)]
    later, earlier = [], []
    for offset in (np.argwhere(structure) - 1).tolist():
        if offset < here and (any(offset[:-1]) or not in_runs):
            touch = x & at(offset)
            places = ga.flatnonzero(touch & ~(at(here, 1) & at(offset, 1)) if in_runs else touch)
            later.append(pick(run, places))
            earlier.append(pick(run, places + int(np.dot(offset, steps))))
    nodes = ga.arange(int(run[-1]) + 1, dtype=np.int32)
    root = _roots(nodes.copy(), ga.concatenate(later), ga.concatenate(earlier)) if later else nodes
    numbers = ga.cumsum(root == nodes, dtype=np.int32) - 1
    return ga.where(x, pick(pick(numbers, root), run).reshape(x.shape), 0), int(numbers[-1])


def _roots(parent: Array, a: Array, b: Array) -> Array:
    """The least node that the edges join to each. A round hangs roots under lower ones, and flattens the trees."""
    while a.size:
        combine_at("minimum", parent, ga.maximum(a, b), ga.minimum(a, b), None)
        while True:
            half = pick(parent, pick(parent, parent))
            parent = pick(half, half)
            if ga.array_equal(parent, half):
                break
        a, b = pick(parent, a), pick(parent, b)
        apart = ga.flatnonzero(a != b)
        a, b = pick(a, apart), pick(b, apart)
    return parent


@or_scipy
def label(input: Any, structure: Any = None, output: Any = None) -> Any:
    """A number for each connected region of non-zeros, and how many there are."""
    x = image(input)
    out = Output(output, np.dtype(np.int32), x.shape)
    connected = neighbours(x.ndim, 1) if structure is None else on_host(structure, bool)
    accept(is_connectivity(connected, x.ndim), "that structure")
    labels, count = components(x != 0, connected) if x.size else (ga.zeros(x.shape, np.int32), 0)
    accept(count <= (np.iinfo(out.dtype).max if out.dtype.kind != "f" else 2**24), "more labels than the output holds")
    result = out.deliver(labels)
    return count if result is output else (result, count)
