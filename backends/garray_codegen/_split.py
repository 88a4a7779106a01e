"""Rewrite a reduction whose rows are split among groups as two: one leaves partial results, one finishes them."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

from garray.backend import Apply, Effect, Fold, Geometry, Kernel, Load, Node, Operand, Store
from garray_codegen._analysis import ancestors, is_along_row, varying
from garray_codegen._reduction import EXTREME


class Split(NamedTuple):
    """Both kernels take the original's buffers and then a scratch one, and its offsets and then `offsets`."""

    first: Kernel
    first_geometry: Geometry
    second: Kernel
    second_geometry: Geometry
    offsets: tuple[int, ...]
    scratch_bytes: int
    split_stride: int


def split_reduction(kernel: Kernel, geometry: Geometry, splits: int, by_rows: bool) -> Split:
    kept, rows = geometry.kept, geometry.rows
    inner = varying(kernel, geometry.strides, range(kept, len(geometry.shape)), folds_vary=False)
    along = [effect for effect in kernel.effects if is_along_row(effect, geometry.strides, kept, inner)]
    scratch = 1 + max(operand.buffer or 0 for operand in kernel.operands)
    region = -(-rows * splits // 16) * 16

    operands, offsets, scratch_bytes = list(kernel.operands), [], 0
    first, saves = list(kernel.nodes), list[Effect]()
    loads: list[Node] = []
    partials: dict[int, tuple[int, ...]] = {}
    for number, node in enumerate(kernel.nodes):
        if not isinstance(node, Fold):
            continue
        saved = [number]
        if node.op.startswith("arg"):
            first.append(Apply(kernel.nodes[node.args[0]].dtype, EXTREME, (number,)))
            saved.insert(0, len(first) - 1)
        partials[number] = tuple(range(len(loads), len(loads) + len(saved)))
        for value in saved:
            dtype = first[value].dtype
            saves.append(Store(len(operands), (value,)))
            loads.append(Load(dtype, len(operands)))
            operands.append(Operand(scratch, dtype))
            offsets.append(scratch_bytes // dtype.itemsize)
            scratch_bytes += region * dtype.itemsize

    def later(step: Any, args: Sequence[int] | None = None) -> Any:
        return _with_args(step, [arg + len(loads) for arg in step.args] if args is None else args)

    second = [*loads, *(later(node, partials.get(number)) for number, node in enumerate(kernel.nodes))]
    finishing = [later(effect) for effect in kernel.effects if effect not in along]

    split_stride, stride = (1, splits) if by_rows else (rows, 1)
    row_strides: list[int] = []
    for n in reversed(geometry.shape[:kept]):
        row_strides.insert(0, stride if n > 1 else 0)
        stride *= n
    return Split(
        _pruned(operands, first, [*along, *saves]),
        Geometry(
            geometry.shape, geometry.strides + ((*row_strides, *[0] * geometry.reduced),) * len(loads), geometry.reduced
        ),
        _pruned(operands, second, finishing),
        Geometry(
            (*geometry.shape[:kept], splits),
            tuple((*strides[:kept], 0) for strides in geometry.strides) + ((*row_strides, split_stride),) * len(loads),
            1,
        ),
        tuple(offsets),
        scratch_bytes,
        split_stride,
    )


def _with_args(step: Any, args: Sequence[int]) -> Any:
    return dataclasses.replace(step, args=tuple(args)) if args else step


def _pruned(operands: Sequence[Operand], nodes: Sequence[Node], effects: Sequence[Effect]) -> Kernel:
    whole = Kernel(tuple(operands), tuple(nodes), tuple(effects))
    renumbered = {old: new for new, old in enumerate(ancestors(whole, (arg for e in effects for arg in e.args)))}

    def moved(step: Any) -> Any:
        return _with_args(step, [renumbered[arg] for arg in step.args])

    return Kernel(whole.operands, tuple(moved(nodes[old]) for old in renumbered), tuple(map(moved, effects)))
