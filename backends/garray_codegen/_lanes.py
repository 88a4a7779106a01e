"""Choose the axis along which a work item takes several elements, how many, and which operands are then vectors."""

from __future__ import annotations

import math
from typing import NamedTuple

from garray.backend import SCALAR_OPS, Apply, Fold, Gather, Geometry, Kernel, Load, Scatter, Search, Store
from garray_codegen._analysis import cost, is_float_product, passes, varying
from garray_codegen._dialect import ORDERED_ON_A_GPU
from garray_codegen._edges import edges_of

TILE_ROWS = 32


_SHORT = 16
_FEW_COLUMNS = 5
"""Up to so many, a CPU does better to go down each column in turn than to take them abreast."""
_ONE_VECTOR = 8
_WORTH_FIXING = 2**16
"""From so many elements, a CPU's kernel is worth compiling for the exact length of a short axis."""
_CHEAP, _HEAVY = 4, 500
_LONG_ROW = 1024
_STENCIL_ROW = 512
"""From this length, a stencil's neighbouring rows are too far apart to meet in a multiprocessor's cache by chance."""
_PAIR_WORDS = 12
"""The registers that each of four lanes may keep for itself while a pairwise fold goes along its row."""


class Lanes(NamedTuple):
    axis: int
    width: int
    adjacent: bool
    packed: frozenset[int] = frozenset()
    tile_axis: int | None = None
    length: int = 0
    """If not 0, the axis has this length, which is written into the source."""


def on_a_cpu(kernel: Kernel, geometry: Geometry, finishing: bool) -> Lanes:
    axis = _lane_axis(kernel, geometry, on_cpu=True)
    if (short := _short_axis(kernel, geometry, axis)) is not None:
        length = int(geometry.shape[short])
        return Lanes(short, _SHORT if short < geometry.kept else length, True, length=length)
    return Lanes(axis, _cpu_width(kernel, geometry, axis, finishing), True, tile_axis=_tile_axis(geometry, axis))


def on_a_gpu(kernel: Kernel, geometry: Geometry, packs: bool, large: bool) -> Lanes:
    axis = _lane_axis(kernel, geometry, on_cpu=False)
    width, tile_axis = _gpu_width(kernel, geometry, axis), _tile_axis(geometry, axis)
    packed = _packable(kernel, geometry, axis, width) if packs else frozenset()
    if large and width > 1 and axis < geometry.kept and not packed and tile_axis is None:
        if is_pairwise(kernel, geometry) and _words_for_a_row(kernel, geometry) <= _PAIR_WORDS:
            return Lanes(axis, 4, adjacent=False)
        if _is_wide_stencil(kernel, geometry):  # down the rows, so that a lane finds in the cache what the last read
            return Lanes(axis - 1, 4, adjacent=True)
    return Lanes(axis, width, bool(packed), packed, tile_axis)


def is_short_product(kernel: Kernel, geometry: Geometry) -> bool:
    return any(map(is_float_product, kernel.nodes)) and geometry.row_length <= ORDERED_ON_A_GPU


def is_pairwise(kernel: Kernel, geometry: Geometry) -> bool:
    """Whether this is a reduction in which all rows read the same memory, as in sums over pairs of points."""
    return bool(geometry.reduced) and not _read_once(kernel, geometry)


def loads(kernel: Kernel, geometry: Geometry, along_row: bool) -> list[Load]:
    """With `along_row`, the loads that are made at each turn. Without, those that are made once for a row."""
    found = [node for node in kernel.nodes if isinstance(node, Load)]
    return [load for load in found if any(geometry.strides[load.operand][geometry.kept :]) == along_row]


def _read_once(kernel: Kernel, geometry: Geometry) -> list[tuple[int, ...]]:
    """The strides of the operands that change both from row to row and along each."""
    walks = [strides for strides, operand in zip(geometry.strides, kernel.operands) if operand.buffer is not None]
    return [strides for strides in walks if strides[-1] and any(strides[: geometry.kept])]


def _words_for_a_row(kernel: Kernel, geometry: Geometry) -> int:
    folded = [kernel.nodes[node.args[0]] for node in kernel.nodes if isinstance(node, Fold)]
    return sum(max(1, node.dtype.itemsize // 4) for node in loads(kernel, geometry, along_row=False) + 3 * folded)


def _is_wide_stencil(kernel: Kernel, geometry: Geometry) -> bool:
    if geometry.reduced or not all(isinstance(effect, Store) for effect in kernel.effects):
        return False
    read = {node.operand for node in kernel.nodes if isinstance(node, Load)}
    buffers = [kernel.operands[k].buffer for k in read if geometry.strides[k][-1] == 1 and geometry.strides[k][-2]]
    return len(set(buffers)) < len(buffers) and geometry.shape[-1] >= _STENCIL_ROW and geometry.shape[-2] >= _SHORT


def _lane_axis(kernel: Kernel, geometry: Geometry, on_cpu: bool) -> int:
    shape, kept = geometry.shape, geometry.kept
    across = kept - 1 if shape[kept - 1] >= _SHORT else max(range(kept), key=lambda axis: (shape[axis] >= _SHORT, axis))
    if not geometry.reduced or (not on_cpu and is_short_product(kernel, geometry)):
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
    large = _read_once(kernel, geometry)
    if not large:
        return across if geometry.rows >= 4 * _SHORT else along
    if sum(0 < abs(strides[kept - 1]) < abs(strides[along]) for strides in large) * 2 > len(large):
        if not on_cpu or _FEW_COLUMNS < shape[kept - 1] == shape[across] < _SHORT:
            return kept - 1
        return along if shape[across] < _SHORT else across
    return across if on_cpu and shape[along] < 2 * _SHORT and shape[across] >= _SHORT else along


def full_walks(kernel: Kernel, geometry: Geometry) -> list[tuple[int, ...]]:
    """The strides of the operands that have an element for each index of the space."""
    walks = [strides for strides, operand in zip(geometry.strides, kernel.operands) if operand.buffer is not None]
    return [strides for strides in walks if all(stride or n == 1 for stride, n in zip(strides, geometry.shape))]


def _short_axis(kernel: Kernel, geometry: Geometry, usual: int) -> int | None:
    """An axis of a vector or two along which the large operands lie, such as the last of `(n, 8)`.

    A CPU does better to take that whole than to load and store lanes one by one along the `usual` axis.
    """
    shape = geometry.shape
    if len(shape) == 1 or math.prod(shape) < _WORTH_FIXING or not (full := full_walks(kernel, geometry)):
        return None
    axis = next((axis for axis in range(len(shape)) if all(strides[axis] == 1 for strides in full)), None)
    if axis is None or not _ONE_VECTOR <= shape[axis] <= _SHORT or geometry.kept <= axis < len(shape) - 1:
        return None
    if axis == usual < geometry.kept:
        return axis
    # An elementary function is a call, which needs many lanes to repay it.
    calls = any(isinstance(node, Apply) and SCALAR_OPS[node.op].ulp for node in kernel.nodes)
    jumps = any(isinstance(step, Gather | Scatter | Search) for step in (*kernel.nodes, *kernel.effects))
    if calls or jumps or any(strides[axis] not in (0, 1) for strides in geometry.strides):
        return None
    whole = shape[axis] % _ONE_VECTOR == 0
    if axis >= geometry.kept:  # merging a row's sums costs about as much as loading one operand's lanes one by one
        folds = [node.op for node in kernel.nodes if isinstance(node, Fold)]
        return axis if whole and set(folds) <= {"sum"} and len(full) > len(folds) else None
    # Lanes that fill no vector are computed one by one, which only a cheap kernel can afford.
    narrowest = min(operand.dtype.itemsize for operand in kernel.operands)
    return axis if (whole and narrowest * shape[axis] >= _SHORT) or cost(kernel) <= _CHEAP * len(full) else None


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
    """Each value that varies may take a width of the stack, and all should stay in the cache."""
    if not geometry.reduced:
        if _tile_axis(geometry, axis) is not None or axis != len(geometry.shape) - 1:
            return 128
        laned = varying(kernel, geometry.strides, [axis], False, edges_of(kernel, geometry.strides, axis))
        return 512 if len(laned) <= 2 * _SHORT else 128
    small = len(kernel.nodes) <= 2 * _SHORT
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
    for strides in () if geometry.reduced else geometry.strides:
        if abs(strides[lane_axis]) > 1 and 1 in strides[:lane_axis]:
            axis = strides.index(1)
            if min(geometry.shape[axis], geometry.shape[lane_axis]) >= 2 * TILE_ROWS:
                return axis
    return None
