"""How a kernel's space is shared among work items.

Each item handles `width` *lanes* along one axis: adjacent elements where they can be loaded as one, else elements
spread a `step` apart, so that neighbouring items still read neighbouring memory. In a reduction, `parts` items of a
group share a row, and if rows are few, `splits` groups do, with a second kernel to finish.

A `WorkShape` holds only what the source depends on. All else is a number, passed at launch.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from garray.backend import Fold, Gather, Geometry, Kernel, Load, Scatter, Store
from garray_codegen._analysis import cost, passes
from garray_codegen._dialect import Dialect
from garray_codegen._local_sums import most_groups, summed_locally

VARIES = 2
"""The class of a stride that is neither 0 nor 1."""
TILE_ROWS = 32

_ITEMS_PER_UNIT = 4096
"""Twice what a GPU's multiprocessor holds, so that the last groups do not run alone."""
_GROUPS_PER_CORE = 8
_GRAIN = 2**15
"""The fewest instructions that are worth a group of their own on a CPU."""
_FEW_ROWS = 8
_FEWEST_TURNS = 64
_WORTH_SPLITTING = 2**19
"""On a CPU, the fewest instructions for which a row is worth two kernels."""
_COALESCED = 32
_SHORT = 16
_HEAVY = 500
_UNROLLED_COST = 4000
_HELD_ON_CPU = 2**17
"""The bytes of the stack for each value that a row program keeps between passes."""
_LONG_ROW = 1024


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
    """If not 0, a row program makes at most this many turns of its loop, and keeps values between passes."""
    summed_locally: Scatter | None = None
    """If there is one, groups are few, and each work item takes turns that are `sweep` apart."""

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
    def tile_items(self) -> int:
        return 8 if self.group_size > 1 else 1


class Work(NamedTuple):
    shape: WorkShape
    groups: int
    numbers: dict[str, int]
    """By the names that the source gives them."""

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
    lane_axis = _lane_axis(kernel, geometry, on_cpu)
    if on_cpu:
        width = _cpu_width(kernel, geometry, lane_axis, finishing=not may_split)
    else:
        width = _gpu_width(kernel, geometry, lane_axis)
    packed = _packable(kernel, geometry, lane_axis, width) if dialect.packs and aligned and not on_cpu else frozenset()
    shape = WorkShape(
        walks=walks,
        walk_of=walk_of,
        kept=geometry.kept,
        wide=max(reach, math.prod(geometry.shape)) >= 2**30,
        group_size=1 if alone else dialect.group_size,
        lane_axis=lane_axis,
        width=width,
        adjacent=on_cpu or bool(packed),
        exact=on_cpu or width == 1 or (bool(packed) and len(geometry.shape) > 1),
        packed=packed,
        tile_axis=None if geometry.reduced else _tile_axis(geometry, lane_axis),
        atomic=atomic,
    )

    extents = list(geometry.shape)
    extents[lane_axis] = numbers["step"] = _ceil(extents[lane_axis], width)
    if shape.tile_axis is not None:
        extents[lane_axis] = _ceil(extents[lane_axis], shape.tile_items)
        extents[shape.tile_axis] = _ceil(extents[shape.tile_axis], TILE_ROWS)
    numbers |= {f"e{axis}": extent for axis, extent in enumerate(extents)}
    items = math.prod(extents[: shape.kept]) * (1 if shape.tile_axis is None else shape.tile_items * TILE_ROWS)
    turns = math.prod(extents[shape.kept :])
    numbers |= {"items": items, "turns": turns}
    row_program = bool(geometry.reduced) and passes(kernel, geometry.strides, shape.kept) > 1

    if shape.group_size == 1:
        work = math.prod(geometry.shape) * (cost(kernel) + len(kernel.operands))
        wanted = 1 if alone or dialect.units == 1 else max(1, min(dialect.units * _GROUPS_PER_CORE, work // _GRAIN))
        few = items < min(dialect.units, _FEW_ROWS) and work >= _WORTH_SPLITTING
        parts, splits = 1, max(1, min(wanted // items, turns // _FEWEST_TURNS)) if few else 1
        numbers["work"] = min(work, 2**30)
        numbers["stretch"] = _ceil(items, min(items, wanted))
        tiles = _ceil(items, numbers["stretch"])
        room = _HELD_ON_CPU // max(4, *(n.dtype.itemsize for n in kernel.nodes)) // width
        if row_program and turns <= room:
            shape = shape._replace(held_turns=room)
    else:
        parts, splits = _parts_and_splits(shape, items, turns, dialect, may_split) if geometry.reduced else (1, 1)
        if row_program and shape.by_rows:
            held = _turns_to_hold(shape, turns)
            if turns <= held * shape.group_size and held * width * cost(kernel) <= _UNROLLED_COST:
                shape, parts = shape._replace(held_turns=held), _power_of_two_above(_ceil(turns, held))
        tiles = _ceil(items, shape.group_size // parts)
        if local := summed_locally(kernel, geometry, dialect):
            shape, tiles = shape._replace(summed_locally=local), min(tiles, most_groups(geometry.rows, dialect))
            numbers["sweep"] = tiles * shape.group_size
    if row_program or not may_split:
        splits = 1
    numbers["chunk"] = _ceil(_ceil(turns, splits), parts) * parts
    splits = _ceil(turns, numbers["chunk"])
    slots = shape.group_size // parts
    numbers |= {"parts": parts, "tiles": tiles, "splits": splits}
    numbers |= {"part_bits": parts.bit_length() - 1, "slot_bits": slots.bit_length() - 1}
    return Work(shape._replace(split=splits > 1), tiles * splits, numbers)


def _turns_to_hold(shape: WorkShape, turns: int) -> int:
    """More turns for each item spread the cost of merging, but loads that are not vectors then share fewer lines."""
    if turns <= _COALESCED:
        return 2 if shape.packed and turns > 2 else 1
    if turns <= 2 * shape.group_size and not shape.packed:
        return 2
    return 4 if turns <= 4 * shape.group_size else 16


def _parts_and_splits(shape: WorkShape, items: int, turns: int, dialect: Dialect, may_split: bool) -> tuple[int, int]:
    """Enough items to fill the device, while each still has a few turns to make."""
    wanted = _ceil(dialect.units * _ITEMS_PER_UNIT, items)
    if shape.by_rows:
        parts = min(max(_power_of_two_above(wanted), _COALESCED), shape.group_size)
    else:
        # Partial results are few and in the cache, so finishing them gains more from short loops than from wide reads.
        abreast = min(_COALESCED if may_split else 2, _power_of_two_above(items))
        parts = min(_power_of_two_above(wanted), max(1, shape.group_size // abreast))
    parts = min(parts, _power_of_two_above(_ceil(turns, 2 if shape.by_rows else 8)))
    # A second launch costs about as much as 32 turns.
    return parts, min(_ceil(wanted, parts), turns // (8 * parts)) if turns > 32 * parts else 1


def _lane_axis(kernel: Kernel, geometry: Geometry, on_cpu: bool) -> int:
    shape, kept = geometry.shape, geometry.kept
    across = kept - 1 if shape[kept - 1] >= _SHORT else max(range(kept), key=lambda axis: (shape[axis] >= _SHORT, axis))
    if not geometry.reduced:
        return across
    along = len(shape) - 1
    if geometry.rows == 1:
        return along
    # A row too short to fill an item's lanes is still taken along its length if it is to be held between passes.
    if (
        not on_cpu
        and geometry.row_length < 4
        and shape[across] >= _SHORT
        and passes(kernel, geometry.strides, kept) == 1
    ):
        return across
    # Follow the operands that are read once. One that every row shares, or that a row repeats, costs little either way.
    walks = [strides for strides, operand in zip(geometry.strides, kernel.operands) if operand.buffer is not None]
    large = [strides for strides in walks if strides[along] and any(strides[:kept])]
    if not large:
        return across if geometry.rows >= 4 * _SHORT else along
    if sum(0 < abs(strides[kept - 1]) < abs(strides[along]) for strides in large) * 2 > len(large):
        return along if on_cpu and shape[across] < _SHORT else kept - 1 if not on_cpu else across
    return across if on_cpu and shape[along] < 2 * _SHORT and shape[across] >= _SHORT else along


def _gpu_width(kernel: Kernel, geometry: Geometry, axis: int) -> int:
    widest = max(
        (o.dtype.itemsize for o, s in zip(kernel.operands, geometry.strides) if o.buffer is not None and s[axis]),
        default=4,
    )
    thin = len(geometry.shape) > 1 and axis < geometry.kept and geometry.shape[axis] < _SHORT
    # Across rows, every lane of every fold has its own registers, and too many leave the GPU short of work items.
    folds = sum(isinstance(node, Fold) for node in kernel.nodes) if axis < geometry.kept else 0
    return 1 if thin or cost(kernel) > _HEAVY else min(4 if folds <= 2 else 2 if folds <= 4 else 1, 16 // widest)


def _cpu_width(kernel: Kernel, geometry: Geometry, axis: int, finishing: bool) -> int:
    small = len(kernel.nodes) <= 2 * _SHORT  # each value may take a width of the stack, and all should stay in cache
    if not geometry.reduced:
        if _tile_axis(geometry, axis) is not None:
            return 128
        return 512 if small and axis == len(geometry.shape) - 1 else 128
    if axis >= geometry.kept:
        if finishing:  # a few partial results are not worth the compiling of vector loops
            return 1
        compares = any(isinstance(node, Fold) and node.op != "sum" for node in kernel.nodes)
        if compares and small and geometry.shape[axis] >= _LONG_ROW:  # each turn waits long for the last one's results
            return 128
        # A loop that loads bytes may be vectorised 64 at a time, and a shorter one then runs element by element.
        narrowest = min(operand.dtype.itemsize for operand in kernel.operands)
        return 32 if narrowest > 1 and any(isinstance(n, Fold) and n.dtype.itemsize >= 8 for n in kernel.nodes) else 64
    # Down columns, each turn of the loop jumps in memory, so it had better read a whole page.
    columns = any(s[axis] == 1 and s[-1] for s in geometry.strides)
    return 64 if not columns or len(kernel.nodes) > _SHORT else 1024 if len(kernel.nodes) > 4 else 2048


def _packable(kernel: Kernel, geometry: Geometry, axis: int, width: int) -> frozenset[int]:
    """The operands that lie along the lane axis, if all of them can be packed; else none."""
    if width == 1 or (len(geometry.shape) > 1 and geometry.shape[axis] % width):
        return frozenset()
    strides = geometry.strides
    jumping = [step.operand for step in (*kernel.nodes, *kernel.effects) if isinstance(step, Gather | Scatter)]
    loads = [node for node in kernel.nodes if isinstance(node, Load) and strides[node.operand][axis] == 1]
    stores = [effect for effect in kernel.effects if isinstance(effect, Store) and strides[effect.operand][axis] == 1]
    operands = frozenset([load.operand for load in loads] + [store.operand for store in stores])
    fits = not any(strides[operand][axis] for operand in jumping) and not any(load.shift % width for load in loads)
    for operand in operands:
        fits &= kernel.operands[operand].dtype.kind != "c"
        fits &= not any(stride % width for other, stride in enumerate(strides[operand]) if other != axis)
    # Across rows, packing a value that is touched once a row gains nothing, and would cost a class of sizes.
    worthwhile = not geometry.reduced or any(any(strides[operand][geometry.kept :]) for operand in operands)
    return operands if fits and worthwhile else frozenset()


def _tile_axis(geometry: Geometry, lane_axis: int) -> int | None:
    for strides in geometry.strides:
        if abs(strides[lane_axis]) > 1 and 1 in strides[:lane_axis]:
            axis = strides.index(1)
            if min(geometry.shape[axis], geometry.shape[lane_axis]) >= 2 * TILE_ROWS:
                return axis
    return None


def has_atomic(op: str, dtype: np.dtype[Any], dialect: Dialect) -> bool:
    if dtype.kind == "c":  # the parts of a sum are independent
        return op == "add" and dtype.itemsize // 2 <= dialect.atomic_bytes
    in_halves = op == "add" and dtype.kind in "iu"
    return (4 if in_halves else max(4, dtype.itemsize)) <= dialect.atomic_bytes


def _ceil(a: int, b: int) -> int:
    return -(-a // b)


def _power_of_two_above(n: int) -> int:
    return 1 << (n - 1).bit_length()
