"""Choose how a GPU shares out the rows of a reduction: among the parts of a group, and among groups."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from garray.backend import Fold, Geometry, Kernel
from garray_codegen._analysis import cost, is_along_row, passes, varying
from garray_codegen._dialect import Dialect
from garray_codegen._lanes import Lanes, is_pairwise, is_short_product, loads
from garray_codegen._library import has_helper

LANES_ONE_BY_ONE, LANE_STEP = 8, 4
"""A width above 8 lanes is rounded up to a multiple of 4, or a loop over growing rows would compile for each width."""

_ITEMS_PER_UNIT = 2048
"""The work items that a multiprocessor runs at once. A launch of no more has no tail of groups that run alone."""
_COALESCED = 32
_UNROLLED_COST = 4000
_MOST_LANES = 16
_CROWDED = 8
"""A work item that loads more values than this for each row is given a longer share of the row, to repay them."""
_COUNTERS = 1024
"""The number of counters in the dialect's helper `arrives_last`. Each tile of split rows needs one."""


class Rows(NamedTuple):
    parts: int = 1
    splits: int = 1
    held_turns: int = 0
    batch: int = 1


def fitted(kernel: Kernel, geometry: Geometry, lanes: Lanes, dialect: Dialect) -> tuple[Lanes, Rows] | None:
    """Choose parts and lanes that just cover a row, so that there is no loop. A warp takes several short rows."""
    if geometry.reduced != 1 or lanes.axis != geometry.kept:
        return None
    n = geometry.shape[-1]
    parts = power_of_two_above(ceil(n, 8))
    if parts > _COALESCED:  # merging between warps costs a barrier
        parts = power_of_two_above(ceil(n, 16))
    elif parts < 8 and any(is_along_row(effect, geometry.strides, geometry.kept, ()) for effect in kernel.effects):
        parts = power_of_two_above(ceil(n, 5))  # else each of a warp's stores is spread over too many lines
        if parts <= 2 and not dialect.warp:  # OpenCL's compilers do better with the general shape
            return None
    parts = int(min(parts, dialect.group_size))
    share = ceil(n, parts)
    row_program = passes(kernel, geometry.strides, geometry.kept) > 1
    if share > 16 * (lanes.width if row_program else 1) or share * cost(kernel) > _UNROLLED_COST:
        return None
    if lanes.packed and n >= lanes.width * parts and (parts >= 8 or n % (lanes.width * parts) == 0):
        return lanes, Rows(parts, held_turns=int(ceil(share, lanes.width)))
    held = int(ceil(share, _MOST_LANES))
    width = ceil(share, held)
    width = int(width if width <= LANES_ONE_BY_ONE else ceil(width, LANE_STEP) * LANE_STEP)
    return Lanes(lanes.axis, width, False), Rows(parts, held_turns=held)


def in_turns(
    kernel: Kernel,
    geometry: Geometry,
    lanes: Lanes,
    items: int,
    turns: int,
    dialect: Dialect,
    small: bool,
    large: bool,
    last: bool,
) -> Rows:
    """Share out rows among enough work items to fill the device, while each still has a few turns to make.

    `last` says that this is the second kernel of a split reduction, which folds the partial results.
    """
    by_rows, group = lanes.axis >= geometry.kept, dialect.group_size
    row_program = passes(kernel, geometry.strides, geometry.kept) > 1
    if row_program and by_rows and not small:
        held = _turns_to_hold(turns, bool(lanes.packed), group)
        if turns <= held * group and held * lanes.width * cost(kernel) <= _UNROLLED_COST:
            return Rows(power_of_two_above(ceil(turns, held)), held_turns=held)

    inner = varying(kernel, geometry.strides, range(geometry.kept, len(geometry.shape)), folds_vary=False)
    each, pairwise = cost(kernel, inner), not by_rows and is_pairwise(kernel, geometry)
    streams = max(1, len(loads(kernel, geometry, along_row=True)))
    batch = min(4 if by_rows else 8, 32 // (lanes.width * streams), 256 // (lanes.width * max(1, each)))
    batch = 1 if pairwise else 1 << max(0, batch.bit_length() - 1)
    if not last and is_short_product(kernel, geometry):
        return Rows(batch=batch)
    # Fewer items will do if each has many loads in flight, and are better if each is costly to begin or to merge.
    crowded = pairwise and len(loads(kernel, geometry, along_row=False)) > _CROWDED
    fewer = crowded or (batch * lanes.width >= 16 and not by_rows)
    enough = dialect.units * _ITEMS_PER_UNIT // (2 if fewer else 1)

    parts = power_of_two_above(ceil(enough, items))
    if by_rows:
        parts = min(max(parts, _COALESCED), group)
    else:
        # Partial results are few and in the cache, so finishing them gains more from short loops than from wide reads.
        abreast = 2 if last else group if pairwise and large and not row_program else _COALESCED
        parts = min(parts, max(1, group // min(abreast, power_of_two_above(items))))
    parts = min(parts, power_of_two_above(ceil(turns, 2 if by_rows else 8)))
    # Splitting a row among groups costs about as much as 32 turns of a cheap kernel.
    weight = min(4, max(1, each // 16))
    if last or row_program or turns * weight <= 32 * parts:
        return Rows(parts, batch=batch)
    groups = ceil(items, group // parts)
    return Rows(parts, max(1, min(enough // (groups * group), turns * weight // (8 * parts))), batch=batch)


def finishes_at_once(kernel: Kernel, dialect: Dialect, tiles: int, parts: int, splits: int) -> bool:
    """Whether a split row's last group can merge the partial results, and has few enough of them to be quick."""
    real = all(kernel.nodes[node.args[0]].dtype.kind != "c" for node in kernel.nodes if isinstance(node, Fold))
    able = real and has_helper("arrives_last", np.dtype(np.uint32), dialect.helpers)
    return able and tiles <= _COUNTERS and splits <= 8 * parts


def _turns_to_hold(turns: int, packed: bool, group_size: int) -> int:
    """How many turns a work item keeps in registers.

    More of them spread the cost of merging, but loads that are not vectors then share fewer cache lines.
    """
    if turns <= _COALESCED:
        return 2 if packed and turns > 2 else 1
    if turns <= 2 * group_size and not packed:
        return 2
    return 4 if turns <= 4 * group_size else 16


def ceil(a: int, b: int) -> int:
    return -(-a // b)


def power_of_two_above(n: int) -> int:
    return 1 << (n - 1).bit_length()
