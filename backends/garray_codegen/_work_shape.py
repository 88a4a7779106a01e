"""How a kernel's space is shared among work items.

Each item handles `width` *lanes* along one axis: adjacent elements where they can be loaded as one, else elements
spread a `step` apart, so that neighbouring items still read neighbouring memory. In a reduction, `parts` items of a
group share a row, and if rows are few, `splits` groups do. The last of them, or a second kernel, finishes it.

A *turn* is one iteration of a work item's loop along a row, and a *pass* is the whole of that loop. A *row program*,
such as a softmax, uses a fold's result along the row, and so makes several passes. A lane or a turn is *live* unless
it lies past the end of its axis.

A `WorkShape` holds only what the source depends on. All else is a number, passed at launch.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from garray.backend import Geometry, Kernel, Load, Scatter
from garray_codegen._analysis import cost, is_float_product, passes, updates_in_place
from garray_codegen._dialect import Dialect, has_atomic
from garray_codegen._lanes import TILE_ROWS, Lanes, full_walks, on_a_cpu, on_a_gpu
from garray_codegen._local_sums import most_groups, summed_locally
from garray_codegen._rows import LANE_STEP, LANES_ONE_BY_ONE, Rows, ceil, finishes_at_once, fitted, in_turns

VARIES = 2
"""The class of a stride that is neither 0 nor 1."""
LARGE = 2**22
"""From so many elements, a GPU's kernel is worth compiling for a narrower class of sizes."""
SMALL = 2**18
"""Under so many, a GPU's kernel takes no longer than its launch, so one source serves all lengths and alignments."""

LONG = 2**32
"""From so many instructions, some tenths of a second for one core, a CPU's kernel has checkpoints."""

_GROUPS_PER_CORE = 8
_GRAIN = 2**15
"""The fewest instructions that are worth a group of their own on a CPU."""
_FEW_ROWS = 8
_FEWEST_TURNS = 64
_WORTH_SPLITTING = 2**17
"""On a CPU, a row is split where a map would be shared, or the next map finds its memory in another core's cache."""
_BLOCK_ELEMENTS = 2**15
_WORTH_PREFETCHING = 2**18
"""Fewer elements are likely to be in the core's own cache."""
_HELD_ON_CPU = 2**17
"""The bytes of the stack for each value that a row program keeps between passes."""


class WorkShape(NamedTuple):
    walks: tuple[tuple[int, ...], ...]
    """The stride classes of each distinct walk. Operands with equal strides share one."""
    walk_of: tuple[int, ...]
    kept: int
    wide: bool
    """Whether indices take 64 bits."""
    group_size: int
    lane_axis: int
    width: int
    adjacent: bool
    exact: bool
    """Whether every lane that a loop visits is live: the axis is a multiple of `width`, or the loop stops short."""
    packed: frozenset[int]
    """The operands read or written as aligned vectors."""
    tile_axis: int | None = None
    """The axis along which a transposed operand is contiguous."""
    atomic: bool = False
    split: bool = False
    held_turns: int = 0
    """If not 0, a pass makes at most this many turns of its loop, and a row program keeps values between passes."""
    summed_locally: Scatter | None = None
    """A scatter that is added up in local memory. Groups are then few, and each work item loops in steps of `sweep`."""
    parts: int = 0
    """If not 0, this many work items share a row. Each makes `held_turns` turns, and all but the last are live."""
    batch: int = 1
    """How many turns of a reduction's loop load their elements at once."""
    whole_batches: bool = False
    """Whether only full batches are unrolled, with no test of the bounds. A second loop makes the remaining turns."""
    finishes: bool = False
    """Whether the last group of a split row finishes it, so that there is no second kernel."""
    checkpoints: bool = False
    """Whether its loops have places at which the launch may be abandoned."""
    lane_count: int = 0
    """If not 0, the lane axis has this length, and a CPU's loops over lanes have a fixed count."""
    streamed: frozenset[int] = frozenset()
    """The operands that a CPU's reduction reads along its rows. A number for each says whether to fetch ahead."""

    @property
    def fixed(self) -> dict[str, int]:
        """The numbers that are written into the source."""
        if not self.parts:
            return {}
        spread = dict.fromkeys(() if self.packed else ("step", "turns"), self.parts * self.held_turns)
        return _about_parts(self.parts, self.group_size) | spread

    @property
    def sure_lanes(self) -> int:
        """How many lanes are live wherever they are, though `exact` is false."""
        return 0 if not self.parts else self.width - (1 if self.width <= LANES_ONE_BY_ONE else LANE_STEP)

    @property
    def rank(self) -> int:
        return len(self.walks[0])

    @property
    def strides(self) -> list[tuple[int, ...]]:
        return [self.walks[walk] for walk in self.walk_of]

    @property
    def by_rows(self) -> bool:
        """Whether lanes and neighbouring items go along a row, rather than across rows."""
        return self.lane_axis >= self.kept

    @property
    def has_pieces(self) -> bool:
        """Whether a CPU may take a work item's lanes a piece at a time."""
        return self.kept == self.rank and self.width > 1 and not self.lane_count and self.tile_axis is None

    @property
    def tile_items(self) -> int:
        return 8 if self.group_size > 1 else 1


class Work(NamedTuple):
    shape: WorkShape
    groups: int
    numbers: dict[str, int]
    """The launch's numbers, by the names that the source gives them."""

    def with_operands(self, geometry: Geometry) -> Work:
        """The same sharing of the same space, for a geometry that has more operands."""
        walks, walk_of, numbers = _walks(geometry)
        return Work(self.shape._replace(walks=walks, walk_of=walk_of), self.groups, self.numbers | numbers)


def _walks(geometry: Geometry) -> tuple[tuple[tuple[int, ...], ...], tuple[int, ...], dict[str, int]]:
    distinct = list(dict.fromkeys(geometry.strides))
    return (
        tuple(tuple(int(stride) if stride in (0, 1) else VARIES for stride in strides) for strides in distinct),
        tuple(map(distinct.index, geometry.strides)),
        {f"s{walk}_{axis}": stride for walk, strides in enumerate(distinct) for axis, stride in enumerate(strides)},
    )


def share_out(kernel: Kernel, geometry: Geometry, dialect: Dialect, aligned: bool, may_split: bool = True) -> Work:
    """`aligned` says that the offsets of the operands that would be packed are multiples of the width."""
    walks, walk_of, numbers = _walks(geometry)
    numbers |= {f"n{axis}": n for axis, n in enumerate(geometry.shape)}
    reach = max(sum(abs(stride) * n for stride, n in zip(strides, geometry.shape)) for strides in geometry.strides)

    combining = [e for e in kernel.effects if isinstance(e, Scatter) and e.op != "write"]
    atomic = bool(combining) and dialect.group_size > 1
    atomic &= all(has_atomic(e.op, kernel.operands[e.operand].dtype, dialect) for e in combining)
    alone = bool(combining) and not atomic
    on_cpu = dialect.group_size == 1
    large = not (on_cpu or alone) and may_split and len(geometry.shape) > 1 and math.prod(geometry.shape) >= LARGE
    small = not on_cpu and math.prod(geometry.shape) < SMALL
    if on_cpu:
        lanes = on_a_cpu(kernel, geometry, finishing=not may_split)
    else:
        lanes = on_a_gpu(kernel, geometry, dialect.packs and aligned and not small, large)
    fit = fitted(kernel, geometry, lanes, dialect) if large else None
    lanes, rows = fit or (lanes, Rows())
    shape = WorkShape(
        walks=walks,
        walk_of=walk_of,
        kept=geometry.kept,
        wide=max(reach, math.prod(geometry.shape)) >= 2**30,
        group_size=1 if alone else dialect.group_size,
        lane_axis=lanes.axis,
        width=lanes.width,
        adjacent=lanes.adjacent,
        exact=on_cpu or lanes.width == 1 or (bool(lanes.packed) and len(geometry.shape) > 1),
        packed=lanes.packed,
        tile_axis=lanes.tile_axis,
        atomic=atomic,
        lane_count=lanes.length,
        streamed=_streamed(kernel, geometry, lanes) if on_cpu else frozenset(),
        parts=rows.parts if fit else 0,
    )
    numbers |= {f"ahead{operand}": _reads_ahead(geometry, operand) for operand in shape.streamed}

    extents = list(geometry.shape)
    extents[lanes.axis] = numbers["step"] = ceil(extents[lanes.axis], lanes.width)
    if shape.tile_axis is not None:
        extents[lanes.axis] = ceil(extents[lanes.axis], shape.tile_items)
        extents[shape.tile_axis] = ceil(extents[shape.tile_axis], TILE_ROWS)
    numbers |= {f"e{axis}": extent for axis, extent in enumerate(extents)}
    items = math.prod(extents[: shape.kept]) * (1 if shape.tile_axis is None else shape.tile_items * TILE_ROWS)
    turns = math.prod(extents[shape.kept :])
    numbers |= {"items": items, "turns": turns}

    if shape.group_size == 1:
        cores = 1 if alone else dialect.units
        rows, more = _in_stretches(kernel, geometry, lanes, items, turns, cores, may_split)
        numbers |= more
        if on_cpu and dialect.checkpoints and not updates_in_place(kernel) and _instructions(kernel, geometry) >= LONG:
            shape = shape._replace(checkpoints=True)
        tiles = ceil(items, numbers["stretch"])
    else:
        if geometry.reduced and not fit:
            rows = in_turns(kernel, geometry, lanes, items, turns, dialect, small, large, last=not may_split)
        tiles = ceil(items, shape.group_size // rows.parts)
        if local := summed_locally(kernel, geometry, dialect):
            shape, tiles = shape._replace(summed_locally=local), min(tiles, most_groups(geometry.rows, dialect))
            numbers["sweep"] = tiles * shape.group_size
    thin = large and lanes.width == 1 and not shape.by_rows  # so that only a batch puts several loads in flight
    whole = thin and rows.batch > 1 and rows.splits > 1 and turns >= 4 * rows.batch * rows.parts * rows.splits
    grain = rows.parts * (rows.batch if whole else 1)
    numbers["chunk"] = ceil(ceil(turns, rows.splits), grain) * grain
    splits = ceil(turns, numbers["chunk"])
    numbers |= {"tiles": tiles, "splits": splits, **_about_parts(rows.parts, shape.group_size)}
    shape = shape._replace(split=splits > 1, held_turns=rows.held_turns, batch=rows.batch, whole_batches=whole)
    if shape.split and shape.group_size > 1 and finishes_at_once(kernel, dialect, tiles, rows.parts, splits):
        shape = shape._replace(finishes=True)
        numbers["partials"] = ceil(items * splits * (1 if shape.by_rows else lanes.width), 16) * 16
    return Work(shape, tiles * splits, numbers)


def _streamed(kernel: Kernel, geometry: Geometry, lanes: Lanes) -> frozenset[int]:
    """The operands that lie along the rows of a fold, which waits for their memory if it is cheap."""
    if geometry.kept != 1 or geometry.reduced != 1 or lanes.axis != 1 or lanes.width == 1:
        return frozenset()
    read = {node.operand for node in kernel.nodes if isinstance(node, Load)}
    return frozenset(k for k in read if geometry.strides[k][1] == 1)


def _reads_ahead(geometry: Geometry, operand: int) -> int:
    """1 if the operand outgrows the cache and its rows follow one another, so that the next address is known."""
    rows, n = geometry.shape
    return int(rows * n >= _WORTH_PREFETCHING and (rows == 1 or geometry.strides[operand][0] == n))


def _instructions(kernel: Kernel, geometry: Geometry) -> int:
    return math.prod(geometry.shape) * (cost(kernel) + len(kernel.operands))


def _in_stretches(
    kernel: Kernel, geometry: Geometry, lanes: Lanes, items: int, turns: int, cores: int, may_split: bool
) -> tuple[Rows, dict[str, int]]:
    """Share out the space among groups of one work item, each of which takes a stretch of it."""
    work = _instructions(kernel, geometry)
    wanted = 1 if cores == 1 else max(1, min(cores * _GROUPS_PER_CORE, work // _GRAIN))
    numbers = {"work": min(work, 2**30), "stretch": ceil(items, min(items, wanted))}
    if geometry.reduced and passes(kernel, geometry.strides, geometry.kept) > 1:
        room = _HELD_ON_CPU // max(4, *(n.dtype.itemsize for n in kernel.nodes)) // lanes.width
        return Rows(held_turns=room if turns <= room else 0), numbers
    may_split = may_split and not any(map(is_float_product, kernel.nodes))
    if may_split and cores > 1 and lanes.length and items > 1 and (block := _block(kernel, geometry, turns)):
        return Rows(splits=ceil(turns, block)), numbers | {"stretch": items}
    few = may_split and items < min(cores, _FEW_ROWS) and work >= _WORTH_SPLITTING
    return Rows(splits=max(1, min(wanted // items, turns // _FEWEST_TURNS)) if few else 1), numbers


def _block(kernel: Kernel, geometry: Geometry, turns: int) -> int:
    """Where rows are interleaved in memory, how many turns of them all stay in the cache together. Otherwise 0."""
    full = full_walks(kernel, geometry)
    if not geometry.reduced or any(abs(s[-1]) < geometry.rows for s in full):
        return 0
    block = _BLOCK_ELEMENTS // (geometry.rows * len(full))
    return block if _FEWEST_TURNS <= block < turns else 0


def _about_parts(parts: int, group_size: int) -> dict[str, int]:
    return {"parts": parts, "part_bits": parts.bit_length() - 1, "slot_bits": (group_size // parts).bit_length() - 1}
