"""Adding the shares of several large slices of an array in one kernel.

`u[:-2] + u[2:]` gives `u` the same share twice, in places that overlap. Added in place, each would be a pass over the
memory. Instead the share is put among zeros once, and the sum is a stencil over that.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import garray as ga
from garray._gradients import engine
from garray._gradients.engine import Layout

Array = ga.garray
Place = tuple[Layout, int]
"""A view's layout, with an adjoint's dtype, and its offset."""


def is_stencil(shares: Mapping[Place, Array], nbytes: int) -> bool:
    """Whether each has at least half of a storage of so many bytes, and some of them are one array."""
    return len(set(map(id, shares.values()))) < len(shares) and all(2 * x.nbytes >= nbytes for x in shares.values())


def terms(shares: Mapping[Place, Array], nbytes: int, tape: engine.Tape) -> Iterator[tuple[Layout, Array]]:
    """For each share, a view of the whole storage and its adjoint."""
    groups: dict[tuple[int, Layout], list[int]] = {}
    for (layout, offset), share in shares.items():
        groups.setdefault((id(share), layout), []).append(offset)
    for (_, layout), offsets in groups.items():
        share, size, last = shares[layout, offsets[0]], nbytes // layout.dtype.itemsize, max(offsets)
        padded = engine.locate(engine.full(tape, (size + last - min(offsets),), layout.dtype, 0.0))[0]
        engine.view(padded, layout, last)[...] = share
        whole = engine.layout((size,), (1,), layout.dtype)
        for offset in offsets:
            yield whole, engine.view(padded, whole, last - offset)
