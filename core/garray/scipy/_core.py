"""The primitives from beneath garray's public names that this package builds on."""

from __future__ import annotations

import garray as ga
from garray._array.dtypes import DType as DType, Kind as Kind, narrowed as narrowed
from garray._array.elementwise import Elementwise as Elementwise
from garray._array.indexed import ScatterOp, Selection, gather
from garray._array.scattering import scatter
from garray._array.transfer import count_fallback
from garray._functions.differentiated import orders_of as orders_of
from garray._interop.lending import shared_with_host as shared_with_host
from garray._record.program import Value as Value
from garray._record.tapes import tape_of


def count_trip(device: ga.Device, name: str) -> None:
    """Count a trip through the host, and warn of the first under this name."""
    count_fallback(tape_of(device), name)


def pick(x: ga.garray, *indices: ga.garray, axis: int = 0) -> ga.garray:
    """`x` at indices for the axes from `axis` on. One that is past the end reads zero, and is no error."""
    if not x.size:
        places = ga.broadcast_shapes(*(index.shape for index in indices))
        return ga.zeros((*x.shape[:axis], *places, *x.shape[axis + len(indices) :]), x.dtype, device=x.device)
    return gather(Selection(x, tuple(range(axis, axis + len(indices))), indices, axis))


def combine_at(op: ScatterOp, table: ga.garray, slots: ga.garray, values: ga.garray, when: ga.garray | None) -> None:
    """`ufunc.at` on a vector, for only the slots that are in range and where `when` is true."""
    scatter(op, Selection(table, (0,), [slots], 0), values, when)
